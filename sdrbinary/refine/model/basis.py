"""The basis of the link, (R2): the scores, Hermite products of them, and Gaussian bumps.

The span of all products up to a total degree is unchanged by rotation and needs no knots, so the likelihood
is a smooth function of the directions. The bumps add what polynomials lack: steps, plateaus and ripples.
"""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine import control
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
    """The features of d whitened scores u: u itself, a product for each row of `powers`, then the bumps."""

    d: int
    degree: int
    """Zero for a linear link, whose only product is the constant."""
    radius: float
    """The products see the scores drawn softly into a ball of about this radius."""
    centres: Floats
    """(bumps, k): the bumps lie along the first k scores, and are level along any others."""
    width: float = 1.0

    @classmethod
    def of(cls, d: int, *, curved: bool) -> "LinkBasis":
        return cls(
            d, 2 + control.EXTRA_DEGREE // d if curved and d else 0, math.sqrt(d + 2), np.empty((0, d))
        )

    @property
    def powers(self) -> Ints:
        return _products(self.d, self.degree)[0]

    @property
    def size(self) -> int:
        return self.d + len(self.powers) + len(self.centres)

    @property
    def gain(self) -> float:
        """Restores about unit variance to Gaussian scores drawn into the ball."""
        return math.sqrt(1 + (self.d + 2) / self.radius**2)

    def with_bumps(self, scores: Floats, count: int) -> "LinkBasis":
        """Bumps spread over the rows of `scores` (d, n), by Lloyd's algorithm from the farthest points."""
        points = scores.T[:: 1 + scores.shape[1] // control.SEARCH_ROWS]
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
        """The curved basis of one more direction, with the same bumps, so that it fits what this does."""
        wider = LinkBasis.of(self.d + 1, curved=True)
        return replace(wider, centres=self.centres, width=self.width) if len(self.centres) else wider

    def _shrinkage(self, scores: Floats) -> Floats:
        return 1 / np.sqrt(self.radius**2 + np.einsum("kn,kn->n", scores, scores))

    def features(self, scores: Floats, extra: int = 0) -> Floats:
        """(size + extra, n), from `scores` (d, n). The extra rows are left for the caller to fill."""
        d, powers = self.d, self.powers
        out = np.empty((self.size + extra, scores.shape[1]))
        out[:d] = scores
        products = out[d : d + len(powers)]
        products[0] = 1.0
        if self.degree:
            values = products[:, None] if d == 1 else np.empty((self.degree + 1, *scores.shape))
            values[0] = 1.0
            drawn = np.multiply(scores, self._shrinkage(scores) * (self.radius * self.gain), out=values[1])
            for k in range(1, self.degree):  # the recurrence of Heₖ/√k!
                following = np.multiply(drawn, values[k], out=values[k + 1])
                following -= math.sqrt(k) * values[k - 1]
                following *= 1 / math.sqrt(k + 1)
            if d > 1:
                np.take(values[:, 0], powers[:, 0], axis=0, out=products, mode="clip")
                for k in range(1, d):
                    products *= values[powers[:, k], k]
        if len(self.centres):
            exponent = squared_distances(self.centres, scores[: self.centres.shape[1]].T)
            exponent *= -0.5 / self.width**2
            # The floor keeps subnormal numbers, which are slow, out of the products that follow.
            np.exp(np.maximum(exponent, -100.0, out=exponent), out=out[d + len(powers) : self.size])
        return out

    def gradient(self, coefficients: Floats, features: Floats) -> Floats:
        """(m, d, n): the gradient in the scores of each row of ``coefficients @ features``."""
        d, m, n = self.d, len(coefficients), features.shape[1]
        scores, products = features[:d], slice(d, d + len(self.powers))
        if not self.degree:
            return np.broadcast_to(coefficients[:, :d, None], (m, d, n))
        lowered = (coefficients[:, products] @ _products(d, self.degree)[1]).transpose(1, 0, 2)
        slope = (lowered.reshape(m * d, -1) @ features[products]).reshape(m, d, n)
        shrinkage = self._shrinkage(scores)
        slope -= scores * (np.einsum("kn,akn->an", scores, slope) * shrinkage**2)[:, None]
        slope *= shrinkage * (self.radius * self.gain)
        slope += coefficients[:, :d, None]
        if len(self.centres):
            bumps = slice(products.stop, self.size)
            heights = coefficients[:, bumps] / self.width**2
            k = self.centres.shape[1]
            slope[:, :k] += (
                (heights[:, None] * self.centres.T).reshape(m * k, -1) @ features[bumps]
            ).reshape(m, k, n)
            slope[:, :k] -= scores[:k] * (heights @ features[bumps])[:, None]
        return slope
