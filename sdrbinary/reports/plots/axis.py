"""An axis that shows the bulk of some values, whatever their outliers and their skew."""

import math
import textwrap
from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.rounding import NEGLIGIBLE
from sdrbinary.core.sample import Floats
from sdrbinary.formats.numbers import quantiles, rounded

MARGIN = 0.04
"""The share of its length that is drawn beyond each end."""
_TAIL = 0.025
"""An axis reaches at most half as far again as the values between this quantile and its mirror."""
_SKEWED = 10.0
"""In typical spreads: a longer axis would flatten the bulk. That of a normal sample has about six."""
_REMARK_WIDTH = 48


@dataclass(frozen=True)
class Axis:
    label: str
    lower: float
    upper: float
    centre: float = 0.0
    width: float = math.inf
    """It is linear within about this distance of `centre`, and logarithmic further out."""

    @classmethod
    def of(cls, label: str, values: Floats, weight: Floats) -> "Axis":
        centre = float(quantiles(values, weight, [0.5])[0])
        distance = np.abs(values - centre)
        if not (apart := distance > NEGLIGIBLE * distance.max()).any():
            return cls(label, centre - 1, centre + 1)
        # Values at the centre are left out of the spread, so that a mostly-zero column has one.
        width = 2 * float(quantiles(distance[apart], weight[apart], [0.5])[0])
        axis = cls(label, 0.0, 0.0)._around(values, weight)
        if axis.upper - axis.lower > _SKEWED * width:
            return cls(label, 0.0, 0.0, centre, width)._around(values, weight)
        return axis

    def _around(self, values: Floats, weight: Floats) -> "Axis":
        low, high = self.place(quantiles(values, weight, [_TAIL, 1 - _TAIL]))
        reach = (high - low) / 2 if high - low > NEGLIGIBLE * np.ptp(self.place(values)) else math.inf
        lower, upper = np.clip(self.value(np.array([low - reach, high + reach])), values.min(), values.max())
        return replace(self, lower=float(lower), upper=float(upper))

    @property
    def is_linear(self) -> bool:
        return math.isinf(self.width)

    def place(self, values: Floats) -> Floats:
        """Where values are drawn."""
        return values if self.is_linear else np.arcsinh((values - self.centre) / self.width)

    def value(self, places: Floats) -> Floats:
        return places if self.is_linear else self.centre + self.width * np.sinh(places)

    def held(self, values: Floats) -> Floats:
        """With those beyond an end moved to it."""
        return np.clip(values, self.lower, self.upper)

    def grid(self, size: int, margin: float = 0.0) -> Floats:
        """(size,): values that are drawn evenly, from end to end and that share of the length further."""
        low, high = self.place(np.array([self.lower, self.upper]))
        return self.value(np.linspace(low - margin * (high - low), high + margin * (high - low), size))

    def ticks(self, most: int = 7) -> Floats:
        """Round values between the ends."""
        if self.is_linear:
            rough = (self.upper - self.lower) / most
            steps = np.array([1, 2, 5, 10]) * 10.0 ** math.floor(math.log10(rough))
            step = steps[steps >= rough][0]
            ticks = rounded(step * np.arange(math.floor(self.lower / step), self.upper / step + 1), step)
        else:
            grid = self.grid(most)
            ticks = np.unique(rounded(grid, np.gradient(grid)))
        slack = NEGLIGIBLE * (self.upper - self.lower)
        return ticks[(ticks >= self.lower - slack) & (ticks <= self.upper + slack)]

    def remarked(self, *remarks: str, n_beyond: int = 0) -> "Axis":
        """With these `remarks` under its label, and what a reader must know of how the values are drawn."""
        own = "tails compressed" * (not self.is_linear), f"{n_beyond:,} far out, at the edge" * (n_beyond > 0)
        if not (said := "; ".join(filter(None, (*remarks, *own)))):
            return self
        return replace(self, label=f"{self.label}\n{textwrap.fill(f'({said})', _REMARK_WIDTH)}")
