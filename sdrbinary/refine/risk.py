"""The fitted risk, (R1): from a row's covariates to the probability of each class. It holds arrays alone."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.blocks import over_blocks
from sdrbinary.core.rounding import CERTAINTY
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask
from sdrbinary.refine.model.columns import Recoding
from sdrbinary.refine.model.curves import Curve
from sdrbinary.refine.model.family import Multinomial
from sdrbinary.refine.model.link import LinkBasis


@dataclass(frozen=True, eq=False)
class Link:
    """The features of the free scores, held within a box, times the coefficients. It holds the intercept."""

    basis: LinkBasis
    coefficients: Floats
    """(m, basis.size)"""
    lower: Floats
    upper: Floats
    """(free,): beyond the data a curved link stays where they left it."""

    def features(self, whitened: Floats) -> Floats:
        """(basis.size, n) from `whitened` (n, free)."""
        return self.basis.features(np.clip(whitened, self.lower, self.upper).T)

    def __call__(self, whitened: Floats) -> Floats:
        """(m, n)"""
        return self.coefficients @ self.features(whitened)

    def slope(self, whitened: Floats) -> Floats:
        """(m, free, n)"""
        inside = np.clip(whitened, self.lower, self.upper)
        return (
            self.basis.gradient(self.coefficients, inside.T, self.features(inside)) * (inside == whitened).T
        )


@dataclass(frozen=True, eq=False)
class RiskModel:
    """η = link(whitened(x)) + Σ smooth(x) + added(x) + adjust @ a + offset − mean_offset, exactly."""

    family: Multinomial
    recoding: Recoding
    centre: Floats
    """(q + f,): of the recoded columns."""
    index: Floats
    """(q + f, free): gives the whitened scores. It is zero for a column with a smooth."""
    link: Link
    smooths: tuple[Curve, ...]
    """Each has heights (m, knots), whose mean over the rows is zero."""
    additive: Floats
    """(q + f, m): the slopes of η on the recoded columns of the additive terms, and zero for the others."""
    adjust: Floats
    """(m, a)"""
    mean_offset: float
    basis: Floats
    """(q, d): the reported directions, as slopes on the columns."""
    freedom: float
    """The effective number of parameters."""

    @property
    def free(self) -> int:
        return self.index.shape[1]

    @property
    def smoothed(self) -> Ints:
        """The columns with a curve of their own."""
        return np.array([smooth.column for smooth in self.smooths], dtype=np.intp)

    @property
    def used(self) -> Mask:
        """(q,): the columns that the scores and the risk depend on."""
        return np.asarray(self.basis.any(axis=1))

    @property
    def curves(self) -> dict[int, tuple[Floats, Floats]]:
        """By column: the knots and the values of its monotone transform."""
        return {each.column: (each.knots, each.heights) for each in self.recoding.transforms}

    @property
    def monotone(self) -> bool:
        return bool(self.recoding.transforms)

    def scores(self, x: Floats) -> Floats:
        """(n, d): along the reported directions."""
        return self.recoding.transformed(x) @ self.basis

    def whitened(self, x: Floats) -> Floats:
        """(n, free): the scores that the link sees."""
        return self.recoding(x).T @ self.index - self.centre @ self.index

    def added(self, x: Floats) -> Floats:
        """(m, n): what the additive terms add to η. Its mean over the rows is zero."""
        if not self.additive.any():
            return np.zeros((self.additive.shape[1], len(x)))
        return self.additive.T @ self.recoding(x) - (self.centre @ self.additive)[:, None]

    def at_scores(self, scores: Floats) -> tuple[Floats, Floats]:
        """For rows with these reported scores and no far cell: their whitened scores, and their columns.

        Of the columns (n, q), only those with a smooth and the additive terms' sum mean anything.
        """
        x = scores @ np.linalg.pinv(self.basis)
        return x @ self.index[: len(self.basis)] - self.centre @ self.index, x

    def _predictor(self, whitened: Floats, x: Floats) -> Floats:
        return sum((smooth(x) for smooth in self.smooths), self.link(whitened))

    def predictor(self, covariates: Covariates) -> Floats:
        """(m, n): η."""

        def of_block(rows: slice) -> Floats:
            part = covariates.take(rows)
            eta = self._predictor(self.whitened(part.x), part.x) + self.added(part.x)
            if part.adjust is not None:
                eta += self.adjust @ part.adjust.T
            return eta if part.offset is None else eta + (part.offset - self.mean_offset)

        blocks = over_blocks(len(covariates.x), of_block)
        return np.concatenate([np.empty((len(self.adjust), 0)), *blocks], axis=1)

    def log_odds(self, covariates: Covariates) -> Floats:
        """(n, K − 1): of each class against the first."""
        return self.predictor(covariates).T @ (self.family.contrasts[1:] - self.family.contrasts[0]).T

    def probabilities(self, covariates: Covariates) -> Floats:
        """(n, K)"""
        return self.probabilities_of(self.predictor(covariates))

    def probabilities_at(self, scores: Floats) -> Floats:
        """(n, K): at these reported scores, with the adjusting columns and the offset at their means."""
        whitened, x = self.at_scores(scores)
        added = x @ self.additive[: len(self.basis)] - self.centre @ self.additive
        return self.probabilities_of(self._predictor(whitened, x) + added.T)

    def probabilities_of(self, eta: Floats) -> Floats:
        """(n, K). A probability of exactly 0 or 1 would be a claim that no sample supports."""
        return np.clip(np.exp(self.family.log_probabilities(eta)).T, CERTAINTY, 1 - CERTAINTY)
