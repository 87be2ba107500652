"""A fitted model as inference sees it: its log odds, their derivatives, and its prior. It holds no row."""

from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.sample import Covariates, Floats, Ints, Mask
from sdrbinary.core.source import RowSource
from sdrbinary.refine.columns import Columns
from sdrbinary.refine.model.family import Multinomial
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Predicted
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.space import Space
from sdrbinary.refine.prepared import Prepared


@dataclass(frozen=True, eq=False)
class Tangent:
    """Near the fit, a change δ in its P parameters gives η + Jᵀδ and the penalty gᵀδ + ½ δᵀΛδ.

    Everything is under the user's weights, and takes covariates on the scale of the training sample.
    """

    family: Multinomial
    columns: Columns
    space: Space
    point: Point
    precision: Floats
    """(P, P): Λ."""
    penalty_gradient: Floats
    """(P,): g."""
    freedom: float
    """The effective number of parameters."""
    confounders: Ints
    """The terms that predict an adjusting column."""

    @classmethod
    def of(cls, prepared: Prepared, model: Model, source: RowSource) -> "Tangent":
        laplace, family = model.laplace, model.data.family
        shift = family.predictor_of(source.class_shares / prepared.sample.class_shares)
        hessian = np.tril(laplace.factor) @ np.tril(laplace.factor).T
        return cls(
            family,
            prepared.columns,
            model.space,
            model.point.shifted(shift),
            (hessian - laplace.expansion.information) * prepared.cluster_effect,
            (laplace.gradient - laplace.expansion.gradient) * prepared.cluster_effect,
            laplace.freedom.total,
            prepared.confounders,
        )

    @property
    def terms(self) -> Ints:
        """Those that the model uses."""
        return self.space.terms

    @property
    def numeric(self) -> Mask:
        """(q,): the columns that are measurements, and so could act through a curve."""
        return self.columns.numeric[: len(self.columns.recoding.lower)]

    @property
    def adjusting(self) -> Ints:
        """(m, a): the places of the adjusting coefficients among the parameters."""
        places = np.arange(self.point.coefficients.size).reshape(self.point.coefficients.shape)
        return places[:, self.point.basis.size :]

    @property
    def adjusting_coefficients(self) -> Floats:
        """(m, a)"""
        return self.point.adjust

    def bounded(self, x: Floats) -> Floats:
        """(n, q): the columns with their far cells drawn in, so that no row dominates a sum."""
        return np.clip(x, self.columns.recoding.lower, self.columns.recoding.upper)

    def at(self, covariates: Covariates) -> Predicted:
        """Of these rows: `eta`, `scores`, `slope`, `jacobian`, `summed` and `outer_product`."""
        coded = replace(covariates, x=self.columns(covariates.x))
        return Predicted(self.point, self.space.coordinates(coded.x), coded)
