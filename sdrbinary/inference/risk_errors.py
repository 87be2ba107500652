"""Standard errors of a row's risk, and of the parts of the model, by the delta method."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.blocks import over_blocks
from sdrbinary.core.rounding import NEGLIGIBLE, TINY
from sdrbinary.core.sample import Covariates, Floats
from sdrbinary.core.threads import serial_blas
from sdrbinary.refine import Refinement, RiskModel
from sdrbinary.refine.model.columns import Columns
from sdrbinary.refine.model.family import Multinomial
from sdrbinary.refine.model.likelihood import Predicted
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.rows import Block


def _logit_gradients(family: Multinomial, probabilities: Floats) -> list[Floats]:
    """The gradient (m, n) in η of the logit of each class's `probabilities` (n, K), or of one of two."""
    contrasts, gradients = family.contrasts, []
    for label in range(1 if len(contrasts) == 2 else len(contrasts)):
        others = np.delete(probabilities, label, axis=1)
        rest = others @ np.delete(contrasts, label, axis=0) / others.sum(axis=1, keepdims=True)
        gradients.append((contrasts[label] - rest).T)
    return gradients


def _omitted_root(refinement: Refinement) -> Floats:
    """(any, parameters): for what the dropped terms may add, which new rows need not hold.

    Half of it shifts η, and half shifts the scores, which moves η by the link's slope.
    """
    (point, scores), link = refinement.calibration, refinement.risk.link
    outputs, features = len(link.coefficients), link.features(scores.T)
    levels = np.eye(outputs)[:, :, None] * np.ones(features.shape[1])
    projection = np.linalg.pinv(features, np.sqrt(np.sqrt(NEGLIGIBLE)))
    roots = []
    for shifts in (levels, link.slope(scores.T).transpose(1, 0, 2) if point.form.free else levels):
        root = np.zeros((len(shifts), point.size))
        root[:, point.places(slice(link.basis.size))] = shifts @ projection
        length = np.vdot(root @ refinement.model.laplace.expansion.information, root)
        roots.append(root * np.sqrt(refinement.omitted_effect / 2 / (length + TINY)))
    return np.vstack(roots)


@dataclass(frozen=True, eq=False)
class RiskErrors:
    columns: Columns
    point: Point
    """The one that predicts."""
    root: Floats
    """Its parameters have the mean squared error rootᵀ root."""

    @classmethod
    @serial_blas()
    def of(cls, refinement: Refinement) -> "RiskErrors":
        root = np.vstack([refinement.covariance_root, _omitted_root(refinement)])
        return cls(refinement.problem.columns, refinement.calibration[0], root)

    @serial_blas()
    def __call__(self, risk: RiskModel, covariates: Covariates) -> Floats:
        """(n, K): the standard error of the logit of each class's probability."""

        def of_block(rows: slice) -> Floats:
            part = covariates.take(rows)
            local, probabilities = (
                Predicted(self.point, Block(self.columns(part.x), part)),
                risk.probabilities(part),
            )
            errors = [
                np.linalg.norm(self.root @ local.jacobian(along), axis=0)
                for along in _logit_gradients(risk.family, probabilities)
            ]
            return np.broadcast_to(np.transpose(errors), probabilities.shape)

        blocks = over_blocks(len(covariates.x), of_block)
        return np.concatenate([np.empty((0, len(risk.family.contrasts))), *blocks])

    def _of_features(self, features: slice, values: Floats) -> Floats:
        """(any, m, n): a root of the covariance of what those features, with `values`, add to η."""
        return self.root[:, self.point.places(features)] @ values

    def of_link(self, risk: RiskModel, whitened: Floats) -> Floats:
        """(any, m, n): a root for the link at these `whitened` scores (n, free), given the directions."""
        return self._of_features(slice(self.point.form.link.size), risk.link.features(whitened))

    def of_smooth(self, k: int, values: Floats) -> Floats:
        """(any, m, n): a root for the k-th smooth, at these standardised values of its column."""
        return self._of_features(self.point.form.of_smooth(k), self.point.form.smooths[k].at(values))

    def at(self, risk: RiskModel, scores: Floats) -> Floats:
        """(n, K): as a call, at these reported scores, with the adjusting columns at their means."""
        (whitened, x), probabilities = risk.at_scores(scores), risk.probabilities_at(scores)
        root = sum(
            (self.of_smooth(k, x[:, j]) for k, j in enumerate(risk.smoothed)), self.of_link(risk, whitened)
        )
        errors = [
            np.linalg.norm(np.einsum("ran,an->rn", root, along), axis=0)
            for along in _logit_gradients(risk.family, probabilities)
        ]
        return np.broadcast_to(np.transpose(errors), probabilities.shape)
