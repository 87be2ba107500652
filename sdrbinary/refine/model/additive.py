"""The terms that add to the link in (R1): smooths, terms that only shift the log odds, and adjusting columns.

The likelihood and the prior see them through one protocol, so a new kind needs no change to either.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine import control
from sdrbinary.refine.model.curves import Curve
from sdrbinary.refine.model.rows import Block

Name = tuple[str, int]
"""Of a log variance: its kind, and the direction, column or term that it belongs to."""

TERM_SPREAD = 1.0
"""The standard deviation of an additive term's log variance about the one that they all share."""


class SharedVariance(NamedTuple):
    """Consecutive features with one prior variance."""

    width: int
    logs: tuple[tuple[Name, tuple[float, float]], ...] = ()
    """The log variances that sum to theirs, each with its normal prior. With none, their prior is flat."""


class AdditiveTerm(Protocol):
    """Some features, each with a coefficient for every output."""

    @property
    def width(self) -> int:
        """The number of features."""

    @property
    def prior(self) -> tuple[SharedVariance, ...]:
        """For the features in order, (R6)."""

    def features(self, block: Block) -> Floats:
        """(width, n)"""

    def fitted(self, coefficients: Floats) -> Curve | Floats:
        """What it is with these `coefficients` (m, width), as the fitted risk describes it."""


class Smooth(Curve):
    """A column's own curve, (R2). Its heights are those of a line, and then of the cosines."""

    @property
    def width(self) -> int:
        return len(self.heights)

    @cached_property
    def prior(self) -> tuple[SharedVariance, ...]:
        line = SharedVariance(1, ((("slopes", 0), control.AMPLITUDE),))
        return line, SharedVariance(self.width - 1, ((("smooth", self.column), control.CURVE_AMPLITUDE),))

    def features(self, block: Block) -> Floats:
        return block.features(self)

    def fitted(self, coefficients: Floats) -> Curve:
        return Curve(self.column, self.knots, coefficients @ self.heights)


@dataclass(frozen=True, eq=False)
class Shifts:
    """The terms that only shift the log odds, each by a linear function of its coded columns."""

    terms: Ints
    """In ascending order."""
    columns: Ints
    """Theirs, term by term."""
    sizes: Ints
    """How many each has."""
    n_columns: int
    """Of the whole table."""
    n_directions: int
    """Those that their slopes span: one for each output, if the columns have room."""

    @classmethod
    def none(cls, n_columns: int) -> "Shifts":
        empty = np.empty(0, dtype=np.intp)
        return cls(empty, empty, empty, n_columns, 0)

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def prior(self) -> tuple[SharedVariance, ...]:
        """Together they have the link's usual variance, of which each term has about an equal share."""
        mean, deviation = control.AMPLITUDE
        shared = ("shifts", 0), (mean - math.log(max(len(self.terms), 1)), deviation)
        return tuple(
            SharedVariance(size, (shared, (("shift", term), (-math.log(size), TERM_SPREAD))))
            for term, size in zip(self.terms.tolist(), self.sizes.tolist(), strict=True)
        )

    def features(self, block: Block) -> Floats:
        return block.coded[self.columns]

    def fitted(self, coefficients: Floats) -> Floats:
        """(q + f, m): the slopes of η on the coded columns."""
        slopes = np.zeros((self.n_columns, len(coefficients)))
        slopes[self.columns] = coefficients.T
        return slopes


@dataclass(frozen=True)
class Adjusting:
    """The columns that `adjust` names."""

    width: int = 0

    @property
    def prior(self) -> tuple[SharedVariance, ...]:
        return (SharedVariance(self.width),)

    def features(self, block: Block) -> Floats:
        assert block.covariates.adjust is not None
        return block.covariates.adjust.T

    def fitted(self, coefficients: Floats) -> Floats:
        """(m, a)"""
        return coefficients
