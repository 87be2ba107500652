"""The basis of the link, (R4): the free scores, Hermite products of them, and Gaussian bumps.

The span of all products up to a total degree is unchanged by rotation and needs no knots, so the likelihood
is a smooth function of the directions. The bumps add what polynomials lack: steps, plateaus and ripples.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial.hermite_e import herme2poly

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine import control

MOST_DIRECTIONS = 8
"""Of a link, whose products grow with their square. Columns with a curve of their own have no limit."""
_LEAST_EXPONENT = -80.0
"""Of a bump. It keeps out subnormal numbers, which are slow."""


@cache
def _hermite(degree: int) -> Floats:
    """Row k holds the coefficients of Heₖ/√k!, by power."""
    rows = (np.pad(herme2poly(unit), (0, degree - k)) for k, unit in enumerate(np.eye(degree + 1)))
    return np.array([row / math.sqrt(math.factorial(k)) for k, row in enumerate(rows)])


@cache
def _products(free: int, degree: int) -> tuple[Ints, Floats]:
    """The powers of each product, the constant first; and the partial derivatives, from He'ₖ = k Heₖ₋₁."""
    powers = [
        tuple(factors.count(k) for k in range(free))
        for total in range(degree + 1)
        for factors in itertools.combinations_with_replacement(range(free), total)
    ]
    position = {power: index for index, power in enumerate(powers)}
    derivative = np.zeros((free, len(powers), len(powers)))
    for index, power in enumerate(powers):
        for k in np.flatnonzero(power):
            lowered = (*power[:k], power[k] - 1, *power[k + 1 :])
            derivative[k, index, position[lowered]] = math.sqrt(power[k])
    return np.array(powers, dtype=np.intp).reshape(len(powers), free), derivative


@dataclass(frozen=True, eq=False)
class LinkBasis:
    """The features of `free` scores u: u itself, a product for each row of `powers`, then the bumps."""

    free: int
    degree: int
    """Zero for a straight link, whose only product is the constant."""
    centres: Floats
    """(bumps, free)"""
    width: float = 1.0

    @classmethod
    def of(cls, free: int, *, curved: bool) -> "LinkBasis":
        return cls(free, 2 + control.EXTRA_DEGREE // free if curved and free else 0, np.empty((0, free)))

    @cached_property
    def powers(self) -> Ints:
        return _products(self.free, self.degree)[0]

    @cached_property
    def size(self) -> int:
        return self.free + len(self.powers) + len(self.centres)

    @property
    def radius(self) -> float:
        """The products see the scores drawn softly into a ball of about this radius."""
        return math.sqrt(control.REACH * (self.free + 2))

    @property
    def gain(self) -> float:
        """Restores about unit variance to Gaussian scores drawn into the ball."""
        return math.sqrt(1 + 1 / control.REACH)

    def _shrinkage(self, scores: Floats) -> Floats:
        return 1 / np.sqrt(np.square(scores).sum(axis=0, initial=self.radius**2))

    @cached_property
    def _exponents(self) -> Floats:
        """(bumps, free + 2): the coefficients of u, of 1 and of ‖u‖² / 2."""
        halves = np.sum(self.centres**2, axis=1) / 2
        return np.column_stack([self.centres, -halves, -np.ones_like(halves)]) / self.width**2

    def bumps(self, scores: Floats, precision: type = float) -> Floats:
        """(bumps, n), computed in that floating-point type."""
        # −‖u − μ‖² / 2s² as one product, since each further pass over it would cost as much.
        terms: Floats = np.ones((self.free + 2, scores.shape[1]), precision)
        terms[: self.free], terms[-1] = scores, np.square(scores).sum(axis=0) / 2
        exponent: Floats = self._exponents.astype(precision) @ terms
        return np.exp(np.maximum(exponent, _LEAST_EXPONENT, out=exponent), out=exponent)

    def features(self, scores: Floats, extra: int = 0, precision: type = float) -> Floats:
        """(size + extra, n), from `scores` (free, n). The extra rows are left for the caller to fill."""
        free, powers = self.free, self.powers
        out = np.empty((self.size + extra, scores.shape[1]))
        out[:free] = scores
        products = out[free : free + len(powers)]
        products[0] = 1.0
        if self.degree:
            monomials = np.ones((self.degree + 1, scores.size))
            monomials[1] = (scores * (self._shrinkage(scores) * (self.radius * self.gain))).ravel()
            for k in range(1, self.degree):
                np.multiply(monomials[k], monomials[1], out=monomials[k + 1])
            values = _hermite(self.degree).dot(monomials).reshape(self.degree + 1, *scores.shape)
            products[:] = values[powers[:, 0], 0]
            for k in range(1, free):
                products *= values[powers[:, k], k]
        if len(self.centres):
            out[free + len(powers) : self.size] = self.bumps(scores, precision)
        return out

    def gradient(self, coefficients: Floats, scores: Floats, features: Floats) -> Floats:
        """(m, free, n): the gradient in `scores` of each row of ``coefficients @ features``."""
        free, m, n = self.free, len(coefficients), features.shape[1]
        linear, products = coefficients[:, :free, None], slice(free + 1, free + len(self.powers))
        if not self.degree:
            return linear.repeat(n, axis=2)
        lowered = (coefficients[:, products] @ _products(free, self.degree)[1][:, 1:]).transpose(1, 0, 2)
        slope = (lowered.reshape(m * free, -1) @ features[free : products.stop]).reshape(m, free, n)
        shrinkage = self._shrinkage(scores)
        inward = scores * shrinkage
        slope -= inward * (inward * slope).sum(axis=1, keepdims=True)
        slope *= shrinkage * (self.radius * self.gain)
        slope += linear
        if len(self.centres):
            bumps = slice(products.stop, self.size)
            heights = coefficients[:, bumps] / self.width**2
            pulls = (heights[:, None] * self.centres.T).reshape(m * free, -1) @ features[bumps]
            slope += pulls.reshape(m, free, n) - scores * (heights @ features[bumps])[:, None]
        return slope
