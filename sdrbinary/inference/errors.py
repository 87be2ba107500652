"""Standard errors of the loadings and of a row's risk, from the likelihood of a refined fit."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Covariates, Floats, Ints, stride
from sdrbinary.core.threads import serial_blas
from sdrbinary.refine import Refinement, RiskModel
from sdrbinary.refine.model.likelihood import Predicted
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.scores import covariance_root
from sdrbinary.refine.model.space import over_blocks

_BIAS_ROWS = 2000


def _roots(refinement: Refinement) -> tuple[Floats, Floats]:
    """The covariance's root, for the coefficients (any, m × width) and the index (q + f, free, any)."""
    model = refinement.exact
    point, laplace = model.point, model.laplace
    root = covariance_root(model.data, point, laplace.root, laplace.expansion.information)
    directions = root[:, point.direction_block].reshape(len(root), model.free, model.space.size).T
    return root[:, : point.coefficients.size], refinement.prepared.columns.to_recoded(
        model.space.to_columns(directions)
    )


def _loading_spread(refinement: Refinement) -> tuple[Floats, Floats]:
    """A root (any, q, d) of the loadings' covariance to first order, and their errors (q, d)."""
    model, (q, d) = refinement.model, refinement.basis.shape
    errors, used = np.full((q, d), np.nan), refinement.basis[:, : model.d].any(axis=1)
    if q == d:
        return np.zeros((0, q, d)), np.zeros((q, d))  # the whole space is not an estimate
    if model.d == 0:
        return np.zeros((0, q, d)), errors
    inside, index = refinement.basis[used, : model.d], refinement.risk.index[:q][used]
    to_basis = np.linalg.pinv(inside.T @ index)
    root = to_basis[: model.free].T @ _roots(refinement)[1][:q][used]
    root -= np.tensordot(inside, np.tensordot(inside.T, root, 1), 1)
    variance, stray = np.sum(root**2, axis=2), np.tensordot(root, root, ((0, 2), (0, 2)))
    if (
        model.space.axes is not None
    ):  # the rows say nothing of the other axes, which keep their prior variance
        unseen = np.maximum(1 - np.sum(model.space.axes[model.space.columns < q] ** 2, axis=1), 0.0)
        prior = (to_basis.T * np.mean(index**2, axis=0)) @ to_basis
        variance, stray = variance + np.outer(unseen, prior.diagonal()), stray + unseen.sum() * prior
    # Two terms of second order. A weak direction looks better determined than it is, since noise has
    # steepened its link; and a loading near ±1 has no error of first order, but shrinks as the others stray.
    variance *= 1 + np.minimum(stray.diagonal(), 1.0)
    errors[used, : model.d] = np.sqrt(np.minimum(variance + (0.5 * inside @ stray) ** 2, 1.0))
    whole = np.zeros((root.shape[2], q, d))
    whole[:, used, : model.d] = root.transpose(2, 0, 1)
    return whole, errors


@serial_blas()
def loading_errors(refinement: Refinement) -> Floats:
    """(q, d): the root-mean-square error of each loading, (R12); NaN for one that was not estimated.

    A subspace does not fix its basis, so the error is measured from the true subspace's nearest basis.
    """
    return _loading_spread(refinement)[1]


@serial_blas()
def loading_root(refinement: Refinement) -> Floats:
    """(any, q, d): R such that Σ_r R[r, i, j] R[r, k, l] is the covariance of loadings (i, j) and (k, l).

    The correlations are of first order, and the variances are the squares of `loading_errors`. A loading that
    was not estimated has zeros, and one with no error of first order is independent of the others.
    """
    root, errors = _loading_spread(refinement)
    errors, spread = np.nan_to_num(errors), np.linalg.norm(root, axis=0)
    has_first_order = spread > np.sqrt(np.finfo(float).eps) * errors
    rows, directions = np.nonzero(~has_first_order & (errors > 0))
    own = np.zeros((len(rows), *errors.shape))
    own[np.arange(len(rows)), rows, directions] = errors[rows, directions]
    return np.concatenate([root * (errors / np.where(has_first_order, spread, np.inf)), own])


@dataclass(frozen=True, eq=False)
class RiskErrors:
    """The standard error of the logit of each class's probability, by the delta method."""

    columns: Ints
    """The rows of the risk's index that are not zero."""
    root: Floats
    """The covariance is rootᵀ root, of: for each output its link and adjusting coefficients, then for each
    free direction those rows of the index."""

    @classmethod
    @serial_blas()
    def of(cls, refinement: Refinement) -> "RiskErrors":
        (coefficients, index), columns = _roots(refinement), refinement.model.space.columns
        given = cls(
            columns,
            np.hstack([coefficients, index[columns].transpose(2, 1, 0).reshape(len(coefficients), -1)]),
        )
        return cls(columns, np.vstack([given.root, given._bias(refinement)]))

    def _predicted(self, risk: RiskModel, covariates: Covariates) -> Predicted:
        basis, coded = risk.link.basis, (risk.recoding(covariates.x) - risk.centre)[:, self.columns].T
        free, smoothed = np.hsplit(risk.index[self.columns], [basis.free])
        point = Point(basis, np.hstack([risk.link.coefficients, risk.adjust]), free)
        return Predicted(point, coded, covariates, smoothed.T @ coded)

    def _bias(self, refinement: Refinement) -> Floats:
        """Rows for the root that allow for shrinkage and selection, by the distance to the corrected fit.

        The part that the link can express is one row. The rest comes from dropped terms, and what it has
        beyond its own noise is added to the intercepts' variance.
        """
        risk, correction, sample = refinement.risk, refinement.correction, refinement.start.sample
        part = sample.take(np.arange(0, len(sample.x), stride(len(sample.x), _BIAS_ROWS)))
        own, corrected = self._predicted(risk, part.covariates), correction.predicted(part.covariates)
        outputs, width = own.point.coefficients.shape
        root = np.sqrt(
            part.weight * np.sum(risk.family.fit(corrected.eta, part.label).root ** 2, axis=(0, 1))
        )
        root /= np.linalg.norm(root) + 1e-300
        distance, variances = (corrected.eta - risk.predictor(part.covariates)) * root, np.zeros(2)
        for output, unit in enumerate(np.eye(outputs)):
            jacobian = corrected.jacobian(along := np.outer(unit, root))
            distance[output] += correction.step @ jacobian
            variances += (
                np.sum((correction.root @ jacobian) ** 2),
                np.sum((self.root @ own.jacobian(along)) ** 2),
            )
        features = own.features * root
        fitted = np.linalg.solve(features @ features.T + 1e-4 * np.eye(width), features @ distance.T).T
        # Terms are dropped when they look small, so less than all of their noise is taken off.
        noise = max(variances[0] - 1.5 * variances[1], 0.0)
        excess = max(np.sum((distance - fitted @ features) ** 2) - noise, 0.0) / outputs
        rows = np.zeros((1 + outputs, self.root.shape[1]))
        rows[0, : fitted.size] = fitted.ravel()
        rows[1 + np.arange(outputs), np.arange(outputs) * width + own.point.basis.d] = np.sqrt(excess)
        return rows

    @serial_blas()
    def __call__(self, risk: RiskModel, covariates: Covariates) -> Floats:
        """(n, K)"""
        contrasts = risk.family.contrasts

        def of_block(rows: slice) -> Floats:
            part = covariates.take(rows)
            local = self._predicted(risk, part)
            probabilities, errors = risk.probabilities(part).T, []
            for label in range(1 if len(contrasts) == 2 else len(contrasts)):
                others = np.arange(len(contrasts)) != label
                rest = contrasts[others].T @ probabilities[others] / probabilities[others].sum(axis=0)
                errors.append(
                    np.linalg.norm(self.root @ local.jacobian(contrasts[label][:, None] - rest), axis=0)
                )
            return np.broadcast_to(np.transpose(errors), probabilities.T.shape)

        return np.concatenate([np.empty((0, len(contrasts))), *over_blocks(len(covariates.x), of_block)])

    def at(self, risk: RiskModel, scores: Floats) -> Floats:
        """(n, K): for the link itself at these reported scores, with the adjusting columns at their means."""
        outputs, size = risk.link.coefficients.shape
        root = self.root[:, : outputs * (size + risk.adjust.shape[1])].reshape(len(self.root), outputs, -1)
        by_output = root[:, :, :size] @ risk.link.features(risk.whitened_at(scores))
        probabilities, contrasts = risk.probabilities_at(scores), risk.family.contrasts
        along = (contrasts - (probabilities @ contrasts)[:, None]) / (1 - probabilities)[:, :, None]
        return np.linalg.norm(np.einsum("ran,nka->rnk", by_output, along), axis=0)
