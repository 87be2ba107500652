"""The fitted risk: from a row's covariates to the probability of each class. It holds plain arrays alone."""

from dataclasses import dataclass, field

import numpy as np

from sdrbinary.core.sample import Covariates, Floats, Mask
from sdrbinary.core.threads import row_blocks, thread_map
from sdrbinary.refine.columns import Curves, Recoding, along_curves
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.family import Multinomial, family_of

_BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Link:
    """The features of the scores, held within a box, times the coefficients; then moderated and shifted."""

    basis: LinkBasis
    coefficients: Floats
    """(m, basis.size)"""
    lower: Floats
    upper: Floats
    """(basis.d,): beyond the data a curved link stays where they left it."""
    moderation: tuple[float, float] = (1.0, 0.0)
    """a and b of (R10): a class that trails the likeliest by h in log odds trails it by h / √(a + b h²). That
    rises with h, so it never reverses a ranking."""
    shift: Floats = field(default_factory=lambda: np.zeros(1))
    """(m,): from the classes' shares under the weights of the fit to those under the user's."""

    def features(self, whitened: Floats) -> Floats:
        """From `whitened` (n, basis.d)."""
        return self.basis.features(np.clip(whitened, self.lower, self.upper).T)

    def __call__(self, whitened: Floats) -> Floats:
        """(m, n)"""
        contrasts = family_of(len(self.coefficients) + 1).contrasts
        logits = contrasts @ self.coefficients @ self.features(whitened)
        gaps = logits.max(axis=0) - logits
        gaps /= np.sqrt(self.moderation[0] + self.moderation[1] * gaps**2)
        return self.shift[:, None] - 2 * contrasts.T @ gaps


@dataclass(frozen=True, eq=False)
class RiskModel:
    """η = link((recoding(x) − centre) @ index) + adjust @ a + offset − mean_offset, (R1)."""

    family: Multinomial
    recoding: Recoding
    centre: Floats
    """(q + f,)"""
    index: Floats
    """(q + f, link.basis.d): gives the whitened scores."""
    link: Link
    adjust: Floats
    """(m, a)"""
    mean_offset: float
    basis: Floats
    """(q, d): the reported directions."""
    freedom: float
    """The effective number of parameters."""

    @property
    def used(self) -> Mask:
        """(q,): the columns that the scores and the risk depend on."""
        return np.asarray(self.basis.any(axis=1))

    @property
    def curves(self) -> Curves:
        return self.recoding.curves

    @property
    def monotone(self) -> bool:
        return bool(self.curves)

    def scores(self, x: Floats) -> Floats:
        """(n, d): along the reported directions."""
        return along_curves(x, self.curves) @ self.basis

    def whitened(self, x: Floats) -> Floats:
        return (self.recoding(x) - self.centre) @ self.index

    def whitened_at(self, scores: Floats) -> Floats:
        """For rows with these reported scores, and no far cell."""
        return scores @ (self.basis.T @ self.index[: len(self.basis)]) - self.centre @ self.index

    def predictor(self, covariates: Covariates) -> Floats:
        """(m, n): η."""

        def of_block(rows: slice) -> Floats:
            part = covariates.take(rows)
            eta = self.link(self.whitened(part.x))
            if part.adjust is not None:
                eta += self.adjust @ part.adjust.T
            return eta if part.offset is None else eta + (part.offset - self.mean_offset)

        blocks = thread_map(of_block, row_blocks(len(covariates.x), _BLOCK_ROWS))
        return np.concatenate([np.empty((len(self.adjust), 0)), *blocks], axis=1)

    def log_odds(self, covariates: Covariates) -> Floats:
        """(n, K − 1): of each class against the first."""
        return self.predictor(covariates).T @ (self.family.contrasts[1:] - self.family.contrasts[0]).T

    def probabilities(self, covariates: Covariates) -> Floats:
        """(n, K)"""
        return self._probabilities(self.predictor(covariates))

    def probabilities_at(self, scores: Floats) -> Floats:
        """(n, K): at these reported scores, with the adjusting columns and the offset at their means."""
        return self._probabilities(self.link(self.whitened_at(scores)))

    def _probabilities(self, eta: Floats) -> Floats:
        # A probability of exactly 0 or 1 would be a claim that no sample supports.
        return np.clip(np.exp(self.family.log_probabilities(eta)).T, 1e-12, 1 - 1e-12)
