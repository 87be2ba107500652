"""The parameters of a model, in named blocks."""

from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.refine import control
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.smooths import Smooth
from sdrbinary.refine.model.space import Space


@dataclass(frozen=True, eq=False)
class Point:
    """As a vector: for each of the m outputs its link and its adjusting coefficients, then each direction."""

    basis: LinkBasis
    coefficients: Floats
    """(m, basis.size + a)"""
    directions: Floats
    """(coordinates, free), with scores of unit covariance."""
    directions_fixed: bool = False
    """Whether the vector ends before the directions."""

    @property
    def link(self) -> Floats:
        return self.coefficients[:, : self.basis.size]

    @property
    def adjust(self) -> Floats:
        return self.coefficients[:, self.basis.size :]

    @property
    def size(self) -> int:
        return self.coefficients.size + (0 if self.directions_fixed else self.directions.size)

    @property
    def direction_block(self) -> slice:
        return slice(self.coefficients.size, self.size)

    def moved(self, step: Floats, space: Space) -> "Point":
        coefficients = self.coefficients + step[: self.coefficients.size].reshape(self.coefficients.shape)
        if len(step) == self.coefficients.size:
            return replace(self, coefficients=coefficients)
        change = step[self.direction_block].reshape(self.basis.free, -1).T
        return Point(self.basis, coefficients, space.whitened(self.directions + change))

    def with_smooth(self, smooth: Smooth) -> "Point":
        """The same fit, since the new smooth is flat."""
        basis, places = self.basis, [self.basis.d, *[self.basis.size] * control.WAVES]
        coefficients = np.insert(self.coefficients, places, 0.0, axis=1)
        return Point(replace(basis, smooths=(*basis.smooths, smooth)), coefficients, self.directions)

    def shifted(self, intercept: Floats) -> "Point":
        coefficients = self.coefficients.copy()
        coefficients[:, self.basis.d] += intercept
        return replace(self, coefficients=coefficients)
