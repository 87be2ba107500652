"""The fit corrected for shrinkage and selection, (R14), from which effects are read.

One Newton step is taken in a larger model, where every predictor has loadings and a linear term of its own,
under a prior that is weak and centred on the fit. To first order the result does not depend on which
predictors were dropped, or on how hard the others were shrunk.
"""

from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.sample import Covariates, Floats, Ints, Sample
from sdrbinary.refine import control
from sdrbinary.refine.columns import Columns, soft_squares
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.laplace import Laplace
from sdrbinary.refine.model.likelihood import Predicted, expand
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.scores import covariance_root
from sdrbinary.refine.model.space import Predictors, Rows, Space
from sdrbinary.refine.prepared import Prepared


@dataclass(frozen=True, eq=False)
class Enlargement:
    """The further terms of the larger model, which it treats as adjusting columns."""

    linear: Ints
    squared: Ints

    def __call__(self, coded: Covariates) -> Covariates:
        own = [] if coded.adjust is None else [coded.adjust]
        return replace(
            coded, adjust=np.hstack([*own, coded.x[:, self.linear], soft_squares(coded.x[:, self.squared])])
        )


@dataclass(frozen=True, eq=False)
class Correction:
    columns: Columns
    enlargement: Enlargement
    space: Space
    point: Point
    step: Floats
    root: Floats
    """The covariance of the corrected parameters is rootᵀ root."""

    @classmethod
    def of(cls, prepared: Prepared, model: Model, original: Sample) -> "Correction":
        """Under the weights of `original`, so that it agrees with a weighted regression."""
        coded, point, d = prepared.sample, model.point, model.free
        room = min(
            (1 - coded.class_shares.max()) * coded.total * prepared.cluster_effect / 2,
            control.MOST_LOADINGS / 2,
        )
        terms = np.union1d(model.space.terms, prepared.confounders)
        if coded.x.shape[1] * max(d, 1) <= room:
            terms = np.unique(coded.term)
        columns = np.flatnonzero(np.isin(coded.term, terms))
        has_room = len(columns) * max(d, 1) <= 2 * room
        confounds = np.isin(coded.term, prepared.confounders)
        enlargement = Enlargement(
            columns if has_room else np.flatnonzero(confounds),
            np.flatnonzero(confounds & prepared.columns.numeric),
        )
        space = Predictors(coded).space(terms) if d and len(terms) > len(model.space.terms) else model.space
        sample = replace(coded, weight=original.weight, adjust=enlargement(coded.covariates).adjust)
        data, width = Rows(sample, space), point.coefficients.shape[1]
        added = len(enlargement.linear) + len(enlargement.squared)
        point = Point(
            point.basis,
            np.pad(point.coefficients, ((0, 0), (0, added))),
            space.from_columns(model.free_loadings),
        )
        point = point.shifted(data.family.predictor_of(original.class_shares / coded.class_shares))
        prior, precision = model.prior, np.ones(width + added)
        precision[:width] = prior.precision(model.point)
        if has_room:
            precision[:d] = precision[model.d]
            prior = replace(prior, loadings=np.ones(d), relevance=np.ones(space.group.max(initial=-1) + 1))
        expansion = expand(data, point)
        root = Laplace(expansion, prior, data, precision).root
        step = -(root @ expansion.gradient) @ root
        return cls(
            prepared.columns,
            enlargement,
            space,
            point,
            step,
            covariance_root(data, point, root, expansion.information),
        )

    def predicted(self, covariates: Covariates) -> Predicted:
        """At the fit itself: `step` is to be applied through the derivatives."""
        coded = self.enlargement(replace(covariates, x=self.columns(covariates.x)))
        return Predicted(self.point, self.space.coordinates(coded.x), coded)

    def adjusting(self, count: int) -> tuple[Floats, Floats]:
        """The coefficients (m, a) of the first `count` adjusting columns, and their root (any, m, a)."""
        shape, first = self.point.coefficients.shape, self.point.basis.size
        size, own = self.point.coefficients.size, slice(first, first + count)
        corrected = self.point.coefficients + self.step[:size].reshape(shape)
        return corrected[:, own], self.root[:, :size].reshape(-1, *shape)[:, :, own]
