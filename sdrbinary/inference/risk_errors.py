"""Standard errors of a row's risk, and of the parts of the model, by the delta method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit, logit

from sdrbinary.core.blocks import over_blocks
from sdrbinary.core.linear_algebra import cholesky
from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Covariates, Floats, Ints, Sample
from sdrbinary.core.threads import serial_blas
from sdrbinary.refine import Refinement, RiskModel
from sdrbinary.refine.covariance import shrinkage_root
from sdrbinary.refine.model.curves import Curve
from sdrbinary.refine.model.family import Multinomial
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.omissions import omitted_variances

MOST_WIDENING = 1.9
"""Of a row's error, by what the dropped terms may add. That is a rough guess, and must not drown what the fit
knows. R/risk.R has it too, so a change needs a new version of the record."""
_PULL_OF_TRUTH = 2.0
"""The prior's pull on the true parameters over that on their estimates, where it has halved them."""
_BOUNDING_ROWS = 4000
"""The rows that bound the errors of extreme risks. More would bound them only a little more tightly."""
_BOUNDING_STEPS, _BOUNDING_TOLERANCE = 8, 0.05
"""Of that fixed point, and on the variances."""
_LEAST_ROWS_PER_COLUMN = 2
"""With fewer, a new row's leverage is commonly over one, which no fitted row's is."""


class Bend(NamedTuple):
    """How the monotone transform of one column moves with the weights that it depends on."""

    derivatives: Curve
    places: Ints
    """Of those weights, among the weights of all transforms."""


def _logit_gradients(family: Multinomial, probabilities: Floats) -> list[Floats]:
    """The gradient (m, n) in η of the logit of each class's `probabilities` (n, K), or of one of two."""
    contrasts, gradients = family.contrasts, []
    for label in range(1 if len(contrasts) == 2 else len(contrasts)):
        others = np.delete(probabilities, label, axis=1)
        rest = others @ np.delete(contrasts, label, axis=0) / others.sum(axis=1, keepdims=True)
        gradients.append((contrasts[label] - rest).T)
    return gradients


def _mean_curvature(logits: Floats, variances: Floats | float) -> Floats:
    """The mean of p(1 − p) over normal logits, by the probit approximation to the logistic curve."""
    flattening = 1 / np.sqrt(1 + np.pi * variances / 8)
    return flattening * expit(flattening * logits) * expit(-flattening * logits)


def compact(root: Floats) -> Floats:
    """A root of the same rootᵀ root, with no more rows than columns, and none that belongs to one cluster."""
    return np.asarray(np.linalg.qr(root, mode="r")) if root.size else root


def reveals_rows(n_columns: int, n_distinct: int, n_observations: float) -> bool:
    """Whether a covariance of so many columns would span the rows, or tell them from any others."""
    return bool(n_distinct <= n_columns or n_observations < _LEAST_ROWS_PER_COLUMN * n_columns)


def _scatter(changes: Floats, coded: Floats, weight: Floats) -> Floats:
    """(columns, k): the variances of `changes` (any, k, columns), as if they were independent.

    They are scaled so that each of the k sums keeps its mean variance over the rows `coded` (columns, n).
    """
    variances = np.sum(changes**2, axis=0)
    actual, independent = np.sum((changes @ coded) ** 2, axis=0) @ weight, variances @ coded**2 @ weight
    return variances.T * actual / (independent + TINY)


def _bends(point: Point) -> tuple[Bend, ...]:
    form, bends = point.form, []
    if (transforms := form.transforms) is None or form.free == 0:
        return ()
    for k in np.flatnonzero(np.isin(transforms.columns, form.space.columns)):
        derivatives, places = point.transforms[1][k, :1], np.zeros(1, dtype=np.intp)
        if transforms.columns[k] in form.bent:
            first = 1 + form.bent.index(transforms.columns[k]) * transforms.n_shapes
            derivatives = np.vstack([derivatives, point.transforms[1][k]])
            places = np.r_[places, first + np.arange(transforms.n_shapes)]
        bends.append(Bend(transforms.curve(k, derivatives), places))
    return tuple(bends)


def _parameter_root(refinement: Refinement, point: Point) -> tuple[Floats, Ints]:
    """The covariance root in the order of `RiskErrors.root`, and the columns of the additive terms."""
    # The prior is learnt from these rows, and among correlated columns it underrates effects that lie in a
    # few of them. So its bias counts twice more: its mean square, and its pull on this estimate, C Λ θ.
    laplace = refinement.model.laplace
    pull = _PULL_OF_TRUTH * laplace.root.T @ (laplace.root @ laplace.expansion.gradient)
    root = np.vstack([refinement.covariance_root, shrinkage_root(laplace), pull])
    space, columns = point.form.space, refinement.problem.columns
    coefficients, shifts = root[:, : point.coefficients.size].copy(), point.form.shifts
    if shifts.width:
        places = point.places(point.form.additive[shifts])
        slopes = np.zeros((shifts.n_columns, len(places), len(root)))
        slopes[shifts.columns] = root[:, places].T
        coefficients[:, places] = columns.to_recoded(slopes)[shifts.columns].T
    directions = root[:, point.direction_block].reshape(len(root), point.form.free, space.size).T
    index = columns.to_recoded(space.to_columns(directions))[space.columns].T.reshape(len(root), -1)
    return compact(np.hstack([coefficients, index, root[:, point.direction_block.stop :]])), shifts.columns


@dataclass(frozen=True, eq=False)
class RiskErrors:
    """The uncertainty of a `RiskModel`, in that model's own parameters. It holds arrays alone."""

    root: Floats
    """The covariance is rootᵀ root. For each output come the coefficients of the link, the smooths, the
    `added` columns and the adjusting ones; then each free direction on `columns`; then the bends."""
    columns: Ints
    """The recoded columns of the free directions."""
    added: Ints
    """Those of the additive terms."""
    smooths: tuple[Curve, ...]
    """The features of each smooth."""
    bends: tuple[Bend, ...]
    omitted: Floats
    """(2,): the variance that the dropped terms add to each output, and to each free score."""
    n_outputs: int
    n_link: int
    n_adjust: int
    """Those of the model: its outputs, its link's features and its adjusting columns."""
    scatter: Floats | None = None
    """(q + f, free + m), only in a summary: the variance that each recoded column's square adds to each free
    score, and to each output. `root` then has no added columns, and has the directions on the free scores."""

    @classmethod
    @serial_blas()
    def of(cls, refinement: Refinement) -> "RiskErrors":
        point, problem = refinement.calibration[0], refinement.problem
        root, added = _parameter_root(refinement, point)
        # A limit on the terms asks for the risk given those few, so the others are no part of its error.
        terms = np.arange(problem.n_terms) if refinement.full is None else refinement.terms
        omitted = omitted_variances(problem, problem.rows(refinement.source), refinement.model, terms)
        form, (outputs, adjusting) = point.form, point.adjust.shape
        errors = cls(
            root,
            form.space.columns,
            added,
            form.smooths,
            _bends(point),
            omitted,
            outputs,
            form.link.size,
            adjusting,
        )
        rows = refinement.source.spread(_BOUNDING_ROWS).scaled_by_class(problem.class_scale)
        return replace(errors, root=errors._bounded_root(refinement.risk, rows))

    @serial_blas()
    def without_rows(self, refinement: Refinement) -> "RiskErrors":
        """These errors, or a summary of them if the covariance of the slopes would reveal the rows.

        The summary is exact for all but the slopes, and for the directions' changes within their own span.
        Of the rest it keeps a variance for each column. It serves for a row's error alone.
        """
        risk, source, n_roots = refinement.risk, refinement.source, len(self.root)
        if not reveals_rows(len(np.union1d(self.columns, self.added)), source.n_rows, source.total):
            return self
        rows, first_direction = source.spread(_BOUNDING_ROWS), self.n_outputs * self._starts[-1]
        coded, root_weight = risk.recoding(rows.x) - risk.centre[:, None], np.sqrt(rows.weight)
        by_output, directions, bends = np.split(
            self.root, [first_direction, first_direction + risk.free * len(self.columns)], axis=1
        )
        before, added, after = np.split(
            by_output.reshape(n_roots, self.n_outputs, -1), self._starts[-3:-1], 2
        )
        directions = directions.reshape(n_roots, risk.free, len(self.columns))
        on_scores = (coded[self.columns] * root_weight) @ np.linalg.pinv(risk.index.T @ coded * root_weight)
        within = directions @ on_scores
        tilts = directions - within @ risk.index[self.columns].T
        scatter = np.zeros((len(coded), risk.free + self.n_outputs))
        scatter[self.columns, : risk.free] = _scatter(tilts, coded[self.columns], rows.weight)
        scatter[self.added, risk.free :] = _scatter(added, coded[self.added], rows.weight)
        # A new row has more leverage than a fitted one, unless the covariance ends at the fitted rows' span.
        if len(self.columns) <= source.n_rows:
            scatter /= max(1 - risk.freedom / source.total, 0.5)
        kept = (np.concatenate([before, after], axis=2), within, bends)
        root, none = compact(np.hstack([each.reshape(n_roots, -1) for each in kept])), self.added[:0]
        return replace(self, root=root, columns=none, added=none, scatter=scatter)

    def _bounded_root(self, risk: RiskModel, rows: Sample) -> Floats:
        """With each row's information averaged over the uncertainty of its logit, where that is more.

        The curvature at the fit takes rows of near-certain class to say nothing. Yet they rule out a risk of
        a half, and without that an interval would run from 0 to 1 just where the fit is surest.
        """
        probabilities = risk.probabilities(rows.covariates)
        gradients = _logit_gradients(risk.family, probabilities)
        pulls = np.hstack([self.root @ each for each, _ in self._jacobians(risk, rows.covariates, gradients)])
        # Two classes have one logit. Of more, the two that a row lies between each hold half its information.
        logits = logit(probabilities[:, : len(gradients)]).T.ravel()
        weight = np.tile(rows.weight, len(gradients)) / min(len(gradients), 2)
        variances, extra = np.sum(pulls**2, axis=0), np.zeros(len(logits))
        for step in range(_BOUNDING_STEPS):
            damping = 0.5 if step else 1.0  # more information means less uncertainty, so plain steps swing
            gain = np.maximum(_mean_curvature(logits, variances) - _mean_curvature(logits, 0.0), 0.0)
            extra += damping * (weight * gain - extra)
            factor = cholesky(np.eye(len(pulls)) + (pulls * extra) @ pulls.T)
            before, variances = variances, np.sum(solve_triangular(factor, pulls, lower=True) ** 2, axis=0)
            if np.allclose(variances, before, rtol=_BOUNDING_TOLERANCE):
                break
        return np.asarray(solve_triangular(factor, self.root, lower=True))

    @cached_property
    def _n_bends(self) -> int:
        return max((int(bend.places.max()) + 1 for bend in self.bends), default=0)

    @cached_property
    def _starts(self) -> list[int]:
        """Where an output's coefficients of each smooth, the added columns and the adjusting ones start."""
        sizes = [
            self.n_link,
            *(len(smooth.heights) for smooth in self.smooths),
            len(self.added),
            self.n_adjust,
        ]
        return np.cumsum(sizes).tolist()

    def n_parameters(self, free: int) -> int:
        """The columns of `root`."""
        coordinates = len(self.columns) if self.scatter is None else free
        return self.n_outputs * self._starts[-1] + free * coordinates + self._n_bends

    def _bend_jacobian(self, risk: RiskModel, pull: Floats, x: Floats) -> Floats:
        """(bends, n), where `pull` (free, n) is the gradient in the free scores."""
        jacobian = np.zeros((self._n_bends, len(x)))
        for derivatives, places in self.bends:
            jacobian[places] += risk.index[derivatives.column] @ pull * derivatives(x)
        return jacobian

    def _jacobians(
        self, risk: RiskModel, rows: Covariates, gradients: list[Floats]
    ) -> Iterator[tuple[Floats, Floats]]:
        """For each of `gradients` (m, n): that of its product with η in the parameters, and in the scores."""
        coded, basis = risk.recoding(rows.x) - risk.centre[:, None], risk.link.basis
        # Beyond its box a curved link is level, and has the error of its edge.
        scores = np.clip(coded.T @ risk.index, risk.link.lower, risk.link.upper).T
        of_link = basis.features(scores)
        slope = basis.gradient(risk.link.coefficients, scores, of_link)
        adjust = np.zeros((self.n_adjust, len(rows.x))) if rows.adjust is None else rows.adjust.T
        features = np.vstack(
            [of_link, *(smooth(rows.x) for smooth in self.smooths), coded[self.added], adjust]
        )
        coordinates = coded[self.columns] if self.scatter is None else risk.index.T @ coded
        for along in gradients:
            pull = np.einsum("an,akn->kn", along, slope)
            parts = [output * features for output in along] + [each * coordinates for each in pull]
            yield np.vstack([*parts, self._bend_jacobian(risk, pull, rows.x)]), pull

    def _of_block(self, risk: RiskModel, rows: Covariates) -> Floats:
        probabilities, errors = risk.probabilities(rows), []
        gradients = _logit_gradients(risk.family, probabilities)
        if self.scatter is not None:
            scattered = self.scatter.T @ (risk.recoding(rows.x) - risk.centre[:, None]) ** 2
        for along, (jacobian, pull) in zip(gradients, self._jacobians(risk, rows, gradients), strict=True):
            omitted = self.omitted[0] * np.sum(along**2, axis=0) + self.omitted[1] * np.sum(pull**2, axis=0)
            own = np.sum((self.root @ jacobian) ** 2, axis=0)
            if self.scatter is not None:
                own += np.sum(np.vstack([pull, along]) ** 2 * scattered, axis=0)
            errors.append(np.sqrt(np.minimum(own + omitted, MOST_WIDENING**2 * own)))
        return np.broadcast_to(np.transpose(errors), probabilities.shape)

    @serial_blas()
    def __call__(self, risk: RiskModel, covariates: Covariates) -> Floats:
        """(n, K): the standard error of the logit of each class's probability."""
        blocks = over_blocks(len(covariates.x), lambda rows: self._of_block(risk, covariates.take(rows)))
        return np.concatenate([np.empty((0, len(risk.family.contrasts))), *blocks])

    def _of_features(self, first: int, values: Floats) -> Floats:
        """(any, m, n): a root for what the features from the `first` on add to η, at `values` (any, n)."""
        width = self._starts[-1]
        by_output = self.root[:, : self.n_outputs * width].reshape(-1, self.n_outputs, width)
        return by_output[:, :, first : first + len(values)] @ values

    def of_link(self, risk: RiskModel, whitened: Floats) -> Floats:
        """(any, m, n): a root for the link at these `whitened` scores (n, free), given the directions."""
        return self._of_features(0, risk.link.features(whitened))

    def of_smooth(self, k: int, values: Floats) -> Floats:
        """(any, m, n): a root for the k-th smooth, at these standardised values of its column."""
        return self._of_features(self._starts[k], self.smooths[k].at(values))

    def of_change(self, risk: RiskModel, x: Floats, base: Floats) -> Floats:
        """(any, m, n): a root for η at the rows `x` (n, q), less η at the rows `base`."""
        outputs = list(np.eye(self.n_outputs)[:, :, None] * np.ones(len(x)))
        after, before = (
            np.array(
                [jacobian for jacobian, _ in self._jacobians(risk, Covariates(rows, None, None), outputs)]
            )
            for rows in (x, base)
        )
        return (self.root @ (after - before)).transpose(1, 0, 2)

    def _of_added(self, centred: Floats) -> Floats:
        """(any, m, n): a root for the additive terms, at these `centred` recoded columns (q + f, n)."""
        return self._of_features(self._starts[len(self.smooths)], centred[self.added])

    def at(self, risk: RiskModel, scores: Floats) -> Floats:
        """(n, K): as a call, at these reported scores, with the adjusting columns at their means."""
        (whitened, x), probabilities = risk.at_scores(scores), risk.probabilities_at(scores)
        centred = np.pad(x, ((0, 0), (0, len(risk.centre) - x.shape[1]))) - risk.centre
        root = self.of_link(risk, whitened) + self._of_added(centred.T)
        root += sum(self.of_smooth(k, x[:, j]) for k, j in enumerate(risk.smoothed))
        errors = [
            np.linalg.norm(np.einsum("ran,an->rn", root, along), axis=0)
            for along in _logit_gradients(risk.family, probabilities)
        ]
        return np.broadcast_to(np.transpose(errors), probabilities.shape)
