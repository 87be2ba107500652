"""The response's family: from m = K − 1 linear predictors η to the probabilities of K classes, (R1)."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

from sdrbinary.core.rounding import CERTAINTY
from sdrbinary.core.sample import Floats, Ints


class RowFit(NamedTuple):
    """The negative log-likelihood of one observation in each row, and its derivatives in η."""

    loss: Floats
    """(n,)"""
    residual: Floats
    """(m, n): minus the gradient."""
    root: Floats
    """(m, m, n): the lower Cholesky factor of the Hessian, which is the residual's covariance."""


@dataclass(frozen=True, eq=False)
class Multinomial:
    contrasts: Floats
    """(K, m): class k has the log probability contrasts[k] @ η, up to a constant. The rows are the corners
    of a regular simplex with edges of one, so no class is a reference, and for two classes η is the logit."""

    @property
    def n_outputs(self) -> int:
        return self.contrasts.shape[1]

    def predictor_of(self, shares: Floats) -> Floats:
        """(m,): the η at which the classes have these shares."""
        return 2 * np.log(shares) @ self.contrasts

    def log_probabilities(self, eta: Floats) -> Floats:
        """(K, n)"""
        logits = self.contrasts @ eta
        logits -= logits.max(axis=0)
        return logits - np.log(np.exp(logits).sum(axis=0))

    def moments(self, eta: Floats, label: Ints, floor: float = CERTAINTY) -> tuple[Floats, Floats, Floats]:
        """As `fit`, with the Hessian (m, m, n) itself in place of its root."""
        logs, m = self.log_probabilities(eta), self.n_outputs
        probabilities = np.exp(logs)
        mean = self.contrasts.T @ probabilities
        squares = (self.contrasts[:, :, None] * self.contrasts[:, None, :]).reshape(-1, m * m)
        covariance = (squares.T @ probabilities).reshape(m, m, -1) - mean[:, None] * mean
        covariance[np.diag_indices(m)] += floor
        return -logs[label, np.arange(len(label))], self.contrasts.T[:, label] - mean, covariance

    def fit(self, eta: Floats, label: Ints, floor: float = CERTAINTY) -> RowFit:
        """`floor` is added to the variances."""
        loss, residual, covariance = self.moments(eta, label, floor)
        if self.n_outputs == 1:
            return RowFit(loss, residual, np.sqrt(covariance))
        root = np.linalg.cholesky(covariance.transpose(2, 0, 1))
        return RowFit(loss, residual, np.ascontiguousarray(root.transpose(1, 2, 0)))


class Binomial(Multinomial):
    """The same for two classes, in closed form."""

    def moments(self, eta: Floats, label: Ints, floor: float = CERTAINTY) -> tuple[Floats, Floats, Floats]:
        sign = 2.0 * label - 1.0
        margin = sign * eta[0]
        odds = np.exp(-np.abs(margin))  # one exponential serves the loss and both derivatives
        likelier = 1 / (1 + odds)
        return (
            np.log1p(odds) - np.minimum(margin, 0.0),
            (sign * np.where(margin > 0, odds, 1.0) * likelier)[None],
            (odds * likelier * likelier + floor)[None, None],
        )


@cache
def family_of(n_classes: int) -> Multinomial:
    return (Binomial if n_classes == 2 else Multinomial)(-helmert(n_classes).T / np.sqrt(2))
