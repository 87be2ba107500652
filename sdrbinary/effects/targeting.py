"""The targeted step (van der Laan and Rubin, 2006), which makes a mean risk doubly robust, (E2).

In each cell, which is one level of the exposure standing for one group, the refit's intercept is fitted again
under the balancing weights. The mean risk is then right if either the refit or the model of the exposure is.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Covariates, Floats, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.effects.exposure import Balance
from sdrbinary.effects.refit import Refit
from sdrbinary.refine import control


def _cell_sums(refit: Refit, balance: Balance, shifts: Floats, block: Sample) -> Sums:
    rows, (count, m) = refit.at(block.covariates), shifts.shape
    eta, weights = rows.eta(refit.point), balance(block.covariates).reshape(count, -1) * block.weight
    score, pull = np.empty((count, m)), np.empty((count, m, len(refit.point)))
    information = np.empty((count, m, m))
    for cell, (shift, weight) in enumerate(zip(shifts, weights, strict=True)):
        _, residual, root = refit.tangent.family.fit(eta + shift[:, None], block.label)
        variance = np.einsum("abn,cbn->acn", root, root) * weight
        score[cell], information[cell] = residual @ weight, variance.sum(axis=2)
        pull[cell] = [rows.summed(row) for row in variance]
    counts = ((weights > 0) * block.draws) @ np.eye(block.n_classes)[block.label]
    return score, information, pull, counts, weights.sum(axis=1), weights**2 @ (1 / block.draws)


@dataclass(frozen=True, eq=False)
class Targeting:
    """The C cells are numbered by group and then by level. One that lacks a class gets no step."""

    balance: Balance
    shifts: Floats
    """(C, m): of the intercepts."""
    inverse: Floats
    """(C, m, m): of the information on them, or zero."""
    pull: Floats
    """(C, m, parameters): how their scores fall as the refit's parameters rise."""
    counts: Floats
    """(C, K): the observations of each class."""
    effective_sizes: Floats
    """(C,): Kish's, under the balancing weights."""

    @classmethod
    def of(cls, source: RowSource, refit: Refit, balance: Balance) -> "Targeting":
        shifts = np.zeros((balance.present.size, refit.tangent.family.n_outputs))
        while True:
            score, information, pull, counts, total, squares = source.sum(
                partial(_cell_sums, refit, balance, shifts)
            )
            complete: Mask = counts.all(axis=1)
            inverse = np.zeros_like(information)
            inverse[complete] = np.linalg.inv(information[complete])
            step = np.einsum("cab,cb->ca", inverse, score)
            # For a logistic loss, a Newton step shortened to the logarithm of its length cannot overshoot.
            length = np.linalg.norm(step, axis=1, keepdims=True) + TINY
            shifts = shifts + step * (np.log1p(length) / length)
            if not length.max() ** 2 > control.REFIT_TOLERANCE:
                sizes = total**2 / np.where(squares > 0, squares, 1)
                return cls(balance, shifts, inverse, pull, counts, sizes)

    def loadings(self, by_cell: Floats, covariates: Covariates) -> Floats:
        """(m, k, n): those on the residuals, from the loadings (k, C, m) of k estimates on the cells."""
        return by_cell.transpose(2, 0, 1) @ self.balance(covariates).reshape(len(self.shifts), -1)
