"""The fitted link: from reduced predictors to the probability of the event."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sdrbinary.core.sample import Floats
from sdrbinary.core.threads import row_blocks, thread_map
from sdrbinary.refine.hermite import HermiteBasis

BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Link:
    """logit P(event) = coefficients · φ / √(1 + ‖doubt @ φ‖²), (R10).

    φ holds the features of (scores − centre) @ whitening.
    """

    centre: Floats
    """(d,)"""
    whitening: Floats
    """(d, basis.d)"""
    basis: HermiteBasis
    coefficients: Floats
    doubt: Floats
    """(any, basis.size): draws the probability towards one half where the link is poorly known."""

    def probability(self, scores: Floats) -> Floats:
        def of_block(rows: slice) -> Floats:
            whitened = self.whitening.T @ (scores[rows] - self.centre).T
            features = np.empty((self.basis.size, whitened.shape[1]))
            self.basis.fill(whitened, features)
            doubt = self.doubt @ features
            return expit(self.coefficients @ features / np.sqrt(1 + np.einsum("kn,kn->n", doubt, doubt)))

        blocks = thread_map(of_block, row_blocks(len(scores), BLOCK_ROWS))
        # A probability of exactly 0 or 1 would be a claim that no sample supports.
        return np.clip(np.concatenate([np.empty(0), *blocks]), 1e-12, 1 - 1e-12)
