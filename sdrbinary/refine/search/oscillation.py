"""A start for a link that oscillates too fast for any moment of the predictors to show its direction."""

import math
from collections.abc import Iterator

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import principal_axes
from sdrbinary.core.rounding import TINY, ranked
from sdrbinary.core.sample import Floats
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.search.links import FIRST_BUMPS, with_bumps
from sdrbinary.refine.search.proposal import Move, Proposal
from sdrbinary.working.kernels import nearest_neighbours

_NEIGHBOURS = 10
"""Of each row. Farther ones lie a wave or more away."""
_FREQUENCIES = range(2, 10)
"""In radians for each standard deviation. The link's polynomials find slower ones."""
_NEWTON_STEPS = 10
"""Towards a peak, which is within a few steps of a start or out of its reach."""
_MOST_ROWS = 10_000
"""Neighbours cost about the square of the rows."""


def peak_frequency(z: Floats, residual: Floats) -> tuple[Floats, float]:
    """The ω with the highest peak of |Σ r exp(i ωᵀz)|², for whitened `z` (n, any), and that over Σ r².

    The peak is narrow. Like (18), the guess at it needs no basis: the residuals of neighbours agree least
    when they lie apart along the direction.
    """
    count = min(_NEIGHBOURS, len(z) - 1)
    nearest = nearest_neighbours(z, count, np.arange(len(z)), np.random.default_rng(0))[:, 1:]
    offsets = (z[nearest] - z[:, None]).reshape(-1, z.shape[1])
    # Only their bearings, since neighbours more than half a wave apart would otherwise count most.
    offsets /= np.linalg.norm(offsets, axis=1, keepdims=True) + TINY
    agreement = np.einsum("an,ank->nk", residual, residual[:, nearest]).ravel()
    axes = np.linalg.eigh((offsets.T * (agreement - agreement.mean())) @ offsets)[1]
    waves = np.hstack([axes[:, [0, -1]] * frequency for frequency in _FREQUENCIES])
    for _ in range(_NEWTON_STEPS):
        phase = (z @ waves).astype(np.float32)
        cosines, sines = np.cos(phase), np.sin(phase)
        real, imaginary = residual @ cosines, residual @ sines
        power = np.sum(real**2 + imaginary**2, axis=0)
        best = waves[:, ranked(power)[0]]
        # For Gaussian z the log of the power is a quadratic of unit curvature, and this is Newton's step.
        step = z.T @ ((residual.T @ imaginary) * cosines - (residual.T @ real) * sines) / (power + TINY)
        waves = waves + step / np.maximum(np.linalg.norm(step, axis=0), 1.0)
    return best, float(power.max() / (np.sum(residual**2) + TINY))


class Oscillation(Move):
    def applies(self, leader: Model) -> bool:
        """Where nothing else was found, and the columns are few enough for a row to have near neighbours."""
        rows, is_faint = self.stage.rows, leader.criterion < self.model.criterion + self.stage.wide_margin
        has_neighbours = len(self.stage.problem.term) <= 2 * math.log2(rows.source.n_rows)
        return self.model.d == 0 and is_faint and has_neighbours and rows.source.n_rows <= _MOST_ROWS

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        stage, every = self.stage, np.arange(len(self.stage.problem.criterion.design_effects))
        space = stage.form(self.model.form, every, LinkBasis.of(1, curved=True)).space
        local = Local(self.model.point, stage.rows.spread(_MOST_ROWS))
        values, vectors = principal_axes(space.covariance)
        whitening = vectors / np.sqrt(values)
        z = space.coordinates(local.coded).T @ whitening
        frequency, power = peak_frequency(z, local.residual * local.weight)
        if power > 2 * z.shape[1] + stage.margin and frequency.any():  # noise would not give such a peak
            direction = frequency[:, None] / np.linalg.norm(frequency)
            form = stage.form(self.model.form, every, with_bumps((z @ direction).T, FIRST_BUMPS))
            yield Proposal.of(self.model, form, space.to_columns(whitening @ direction))
