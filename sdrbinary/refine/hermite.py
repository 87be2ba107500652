"""The basis of the link (R1): products of Hermite polynomials in softly clipped scores.

The span of all products up to a total degree is unchanged by rotation and needs no knots, so the
likelihood is a smooth function of the directions alone.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from sdrbinary.core.sample import Floats, Ints

CLIP_RADIUS = 3.5
"""Scores are drawn into a ball of about this radius, so outliers meet a linear link, not a polynomial."""


@dataclass(frozen=True, eq=False)
class HermiteBasis:
    """The features of d whitened scores u: u itself, then a product for each row of `powers`."""

    d: int
    degree: int
    powers: Ints
    """By rising total degree, the constant first: a lower degree's basis is a prefix of this one."""
    derivative: Floats
    """(d, products, products): the coefficients of each partial derivative, from He'ₖ = k Heₖ₋₁."""

    def __reduce__(self) -> tuple[object, tuple[int, int]]:
        return hermite_basis, (self.d, self.degree)

    @property
    def size(self) -> int:
        return self.d + len(self.powers)

    @property
    def gain(self) -> float:
        """Restores about unit variance to clipped Gaussian scores."""
        return math.sqrt(1 + (self.d + 2) / CLIP_RADIUS**2)

    def fill(self, scores: Floats, out: Floats) -> Floats:
        """Write the features of `scores` (d, n) to `out` (size, n); return each row's clipping factor."""
        factor = 1 / np.sqrt(1 + np.einsum("kn,kn->n", scores, scores) / CLIP_RADIUS**2)
        out[: self.d] = scores
        products = out[self.d :]
        if len(products) == 1:
            products[:] = 1.0
            return factor
        values = np.empty((self.degree + 1, *scores.shape))
        values[0] = 1.0
        clipped = np.multiply(scores, factor * self.gain, out=values[1])
        for k in range(1, self.degree):  # the recurrence of Heₖ/√k!
            following = np.multiply(clipped, values[k], out=values[k + 1])
            following -= math.sqrt(k) * values[k - 1]
            following *= 1 / math.sqrt(k + 1)
        np.take(values[:, 0], self.powers[:, 0], axis=0, out=products, mode="clip")
        for k in range(1, self.d):
            products *= values[self.powers[:, k], k]
        return factor

    def gradient(self, coefficients: Floats, features: Floats, factor: Floats) -> Floats:
        """(d, n): the gradient of ``coefficients @ features`` in the scores."""
        scores = features[: self.d]
        slope = (self.derivative @ coefficients[self.d :]) @ features[self.d :]
        slope -= scores * (np.einsum("kn,kn->n", scores, slope) * (factor / CLIP_RADIUS) ** 2)
        slope *= factor * self.gain
        slope += coefficients[: self.d, None]
        return slope


@cache
def hermite_basis(d: int, degree: int) -> HermiteBasis:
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
            derivative[k, position[lowered], index] = math.sqrt(power[k])
    return HermiteBasis(d, degree, np.array(powers, dtype=np.intp).reshape(len(powers), d), derivative)
