"""A copy of the sample in which no wild cell sets the scale of its column."""

from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.sample import Floats, Sample

FENCE = 10.0
"""In robust standard deviations. Gaussian data never reach it, and a t₃ column does once in 1,300 rows."""
_QUANTILE_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Tamed:
    """`sample` has the columns (x − centre) / scale, apart from the rows that were drawn in."""

    sample: Sample
    centre: Floats
    scale: Floats
    n_drawn_in: int = 0

    @classmethod
    def unchanged(cls, sample: Sample) -> "Tamed":
        return cls(sample, np.zeros(sample.x.shape[1]), np.ones(sample.x.shape[1]))


def _robust_scale(x: Floats) -> tuple[Floats, Floats]:
    """The median, and a spread that ignores cells equal to it, so that rare dummies are not outliers."""
    centre = np.median(x, axis=0)
    distance = np.sort(np.abs(x - centre), axis=0)
    ties = np.sum(distance <= 1e-13 * distance[-1], axis=0)
    position = np.minimum(ties + (0.9 * (len(x) - 1 - ties)).astype(int), len(x) - 1)
    spread = np.take_along_axis(distance, position[None], axis=0)[0] / 1.645
    return centre, np.where(spread > 0, spread, np.inf)


def tame(sample: Sample) -> Tamed:
    """Draw each row with a cell beyond the fence straight towards the median, then standardise again.

    Such a row keeps its bearing, which is all that the link can use so far out.
    """
    x = sample.x
    centre, spread = _robust_scale(x[:: 1 + len(x) // _QUANTILE_ROWS])
    wild = np.flatnonzero(((x > centre + FENCE * spread) | (x < centre - FENCE * spread)).any(axis=1))
    if len(wild) == 0:
        return Tamed.unchanged(sample)
    x = x - centre
    x[wild] *= FENCE / np.max(np.abs(x[wild]) / spread, axis=1, keepdims=True)
    share = sample.weight / sample.total
    mean = share @ x
    x -= mean
    scale = np.sqrt(np.einsum("n,nj,nj->j", share, x, x))
    x /= scale
    return Tamed(replace(sample, x=x), centre + mean, scale, len(wild))
