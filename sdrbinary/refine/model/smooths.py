"""A curve in one column, (R2): cosines of the column's position between its least and its greatest value."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.refine import control

_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 14))) / 2
"""Symmetric, and never midway between two ranks, so that negating a column mirrors its knots."""


def quantile_knots(column: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Up to 14 of the column's values, closest in the tails, and their mid-ranks from 0 to 1."""
    values, place = np.unique(column, return_inverse=True)
    mass = np.bincount(place, weight) / weight.sum()
    rank = np.cumsum(mass) - mass / 2
    at = np.unique(np.searchsorted((rank[1:] + rank[:-1]) / 2, _LEVELS))
    return values[at], rank[at]


def wave_scales() -> Floats:
    return np.arange(1.0, control.WAVES + 1) ** -1.5


def waves(position: Floats) -> Floats:
    """(…, WAVES, n) from `position` (…, n): cos(k × position) / k^1.5."""
    out = np.empty((control.WAVES + 1, *position.shape))
    out[0], out[1] = 1.0, np.cos(position)
    for k in range(1, control.WAVES):  # Chebyshev's recurrence
        out[k + 1] = 2 * out[1] * out[k] - out[k - 1]
    return np.moveaxis(out[1:], 0, -2) * wave_scales()[:, None]


@dataclass(frozen=True, eq=False)
class Smooth:
    column: int
    knots: Floats
    positions: Floats
    """Of the knots, from 0 to π. Linear between them, and level beyond."""

    @classmethod
    def of(cls, column: int, values: Floats, weight: Floats) -> "Smooth":
        """A step is the geometric mean of those in value and in rank, so the bulk and a tail can bend."""
        knots, rank = quantile_knots(values, weight)
        along = np.r_[0.0, np.cumsum(np.sqrt(np.diff(knots) * np.diff(rank)))]
        return cls(column, knots, np.pi * along / max(along[-1], 1e-300))

    def position(self, values: Floats) -> Floats:
        return np.interp(values, self.knots, self.positions)

    def slope(self, coefficients: Floats, values: Floats) -> Floats:
        """(m, n): of ``coefficients @ waves``."""
        rates = np.r_[0.0, np.diff(self.positions) / np.diff(self.knots), 0.0]
        order = np.arange(1.0, control.WAVES + 1)[:, None]
        sines = np.sin(order * self.position(values)) * order * wave_scales()[:, None]
        return -(coefficients @ sines) * rates[np.searchsorted(self.knots, values)]
