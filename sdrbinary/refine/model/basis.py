"""The basis of the link, (R2): the scores, Hermite products of them, and Gaussian bumps.

The span of all products up to a total degree is unchanged by rotation and needs no knots, so the likelihood
is a smooth function of the directions. The bumps add what polynomials lack: steps, plateaus and ripples.
"""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.refine import control
from sdrbinary.refine.model.smooths import Smooth, waves
from sdrbinary.working.kernels import squared_distances


@cache
def _products(d: int, degree: int) -> tuple[Ints, Floats]:
    """The powers of each product, the constant first; and the partial derivatives, from He'ₖ = k Heₖ₋₁."""
    powers = [
        tuple(factors.count(k) for k in range(d))
        for total in range(degree + 1)
        for factors in itertools.combinations_with_replacement(range(d), total)
    ]
    position = {power: index for index, power in enumerate(powers)}
    derivative = np.zeros((d, len(powers), len(powers)))
    for index, power in enumerate(powers):
        for k in np.flatnonzero(power):
            lowered = (*power[:k], power[k] - 1, *power[k + 1 :])
            derivative[k, index, position[lowered]] = math.sqrt(power[k])
    return np.array(powers, dtype=np.intp).reshape(len(powers), d), derivative


@dataclass(frozen=True, eq=False)
class LinkBasis:
    """The features of d scores u: u itself, a product for each row of `powers`, the bumps, then the waves.

    The first scores are `free`: whitened combinations of the columns, which the products and the bumps see.
    Each of the others is one column, with a smooth that adds to the link.
    """

    free: int
    degree: int
    """Zero for a linear link, whose only product is the constant."""
    radius: float
    """The products see the scores drawn softly into a ball of about this radius."""
    centres: Floats
    """(bumps, k): the bumps lie along the first k scores, and are level along any others."""
    width: float = 1.0
    smooths: tuple[Smooth, ...] = ()
    taper: float = 0.0
    """The free scores and their products are multiplied by exp(taper × the last of them, as drawn in)."""

    @classmethod
    def of(cls, free: int, *, curved: bool, smooths: tuple[Smooth, ...] = ()) -> "LinkBasis":
        degree = 2 + control.EXTRA_DEGREE // free if curved and free else 0
        return cls(free, degree, math.sqrt(free + 2), np.empty((0, free)), smooths=smooths)

    @property
    def d(self) -> int:
        return self.free + len(self.smooths)

    @property
    def smoothed(self) -> Ints:
        """The column of each smooth."""
        return np.array([smooth.column for smooth in self.smooths], dtype=np.intp)

    @property
    def powers(self) -> Ints:
        return _products(self.free, self.degree)[0]

    @property
    def first_wave(self) -> int:
        return self.d + len(self.powers) + len(self.centres)

    @cached_property
    def size(self) -> int:
        return self.first_wave + control.WAVES * len(self.smooths)

    @cached_property
    def is_steered(self) -> Mask:
        """By feature: whether it moves with the free directions."""
        steered = np.arange(self.size) < self.first_wave
        steered[self.free : self.d + 1] = False
        return steered

    def of_smooth(self, k: int) -> Ints:
        """The features of the k-th smooth: its column, then its waves."""
        return np.r_[self.free + k, self.first_wave + control.WAVES * k + np.arange(control.WAVES)]

    @property
    def gain(self) -> float:
        """Restores about unit variance to Gaussian scores drawn into the ball."""
        return math.sqrt(1 + (self.free + 2) / self.radius**2)

    def with_bumps(self, scores: Floats, count: int) -> "LinkBasis":
        """Bumps spread over the rows of `scores` (d, n), by Lloyd's algorithm from the farthest points."""
        points = scores[: self.free].T[:: 1 + scores.shape[1] // control.SEARCH_ROWS]
        # Without the outermost rows, on which the farthest points would be spent.
        inner = points[np.argsort(np.einsum("nk,nk->n", points, points))[: max(len(points) - count // 2, 1)]]
        chosen, distance = [0], np.sum((inner - inner[0]) ** 2, axis=1)
        while len(chosen) < count and distance.max() > 1e-9:
            chosen.append(int(np.argmax(distance)))
            distance = np.minimum(distance, np.sum((inner - inner[chosen[-1]]) ** 2, axis=1))
        centres = inner[chosen]
        for _ in range(3):
            nearest = squared_distances(points, centres).argmin(axis=1)
            sums = np.column_stack([np.bincount(nearest, column, len(centres)) for column in points.T])
            centres = (sums + centres) / (np.bincount(nearest, minlength=len(centres)) + 1)[:, None]
        gaps = np.sort(squared_distances(centres, centres), axis=1)[:, min(1, len(centres) - 1)]
        return replace(self, centres=centres, width=math.sqrt(np.median(gaps)) or 1.0)

    def widened(self) -> "LinkBasis":
        """With one more free direction, curved, and with the same bumps, so that it fits what this does."""
        wider = LinkBasis.of(self.free + 1, curved=True, smooths=self.smooths)
        return replace(wider, centres=self.centres, width=self.width) if len(self.centres) else wider

    def _shrinkage(self, scores: Floats) -> Floats:
        return 1 / np.sqrt(self.radius**2 + np.einsum("kn,kn->n", scores, scores))

    def features(self, scores: Floats, extra: int = 0) -> Floats:
        """(size + extra, n), from `scores` (d, n). The extra rows are left for the caller to fill."""
        free, powers = self.free, self.powers
        out = np.empty((self.size + extra, scores.shape[1]))
        out[: self.d] = scores
        for k, smooth in enumerate(self.smooths):
            out[self.of_smooth(k)[1:]] = waves(smooth.position(scores[free + k]))
        scores, products = scores[:free], out[self.d : self.d + len(powers)]
        products[0] = 1.0
        if self.degree:
            values = products[:, None] if free == 1 else np.empty((self.degree + 1, *scores.shape))
            values[0] = 1.0
            drawn = np.multiply(scores, self._shrinkage(scores) * (self.radius * self.gain), out=values[1])
            for k in range(1, self.degree):  # the recurrence of Heₖ/√k!
                following = np.multiply(drawn, values[k], out=values[k + 1])
                following -= math.sqrt(k) * values[k - 1]
                following *= 1 / math.sqrt(k + 1)
            if self.taper:
                out[:free] *= (factor := np.exp(self.taper * drawn[-1]))
                values[:, 0] *= factor
            if free > 1:
                np.take(values[:, 0], powers[:, 0], axis=0, out=products, mode="clip")
                for k in range(1, free):
                    products *= values[powers[:, k], k]
                products[0] = 1.0
        if len(self.centres):
            exponent = squared_distances(self.centres, scores[: self.centres.shape[1]].T)
            exponent *= -0.5 / self.width**2
            # The floor keeps subnormal numbers, which are slow, out of the products that follow.
            np.exp(
                np.maximum(exponent, -100.0, out=exponent), out=out[self.d + len(powers) : self.first_wave]
            )
        return out

    def gradient(self, coefficients: Floats, scores: Floats, features: Floats) -> Floats:
        """(m, free, n): the gradient in the free `scores` of each row of ``coefficients @ features``."""
        free, m, n = self.free, len(coefficients), features.shape[1]
        linear, products = coefficients[:, :free, None], slice(self.d + 1, self.d + len(self.powers))
        if not self.degree:
            return np.broadcast_to(linear, (m, free, n))
        lowered = (coefficients[:, products] @ _products(free, self.degree)[1][:, 1:]).transpose(1, 0, 2)
        slope = (lowered[:, :, 1:].reshape(m * free, -1) @ features[products]).reshape(m, free, n)
        shrinkage = self._shrinkage(scores)
        factor = np.exp(self.taper * self.radius * self.gain * shrinkage * scores[-1]) if self.taper else 1.0
        slope += lowered[:, :, :1] * factor
        if self.taper:
            tapered = (
                coefficients[:, :free] @ features[:free] + coefficients[:, products] @ features[products]
            )
            slope[:, -1] += self.taper * tapered
        slope -= scores * (np.einsum("kn,akn->an", scores, slope) * shrinkage**2)[:, None]
        slope *= shrinkage * (self.radius * self.gain)
        slope += linear * factor
        if len(self.centres):
            bumps = slice(products.stop, self.first_wave)
            heights = coefficients[:, bumps] / self.width**2
            k = self.centres.shape[1]
            slope[:, :k] += (
                (heights[:, None] * self.centres.T).reshape(m * k, -1) @ features[bumps]
            ).reshape(m, k, n)
            slope[:, :k] -= scores[:k] * (heights @ features[bumps])[:, None]
        return slope

    def smooth_gradient(self, coefficients: Floats, smoothed: Floats) -> Floats:
        """(m, smooths, n): the same in the other scores."""
        slope = np.empty((len(coefficients), *smoothed.shape))
        for k, smooth in enumerate(self.smooths):
            own = coefficients[:, self.of_smooth(k)]
            slope[:, k] = own[:, :1] + smooth.slope(own[:, 1:], smoothed[k])
        return slope
