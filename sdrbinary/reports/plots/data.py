"""The parts that the records of several plots share."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.inference.margins import Estimates
from sdrbinary.reports.plots.style import BLUE, VERMILION, Style, literal, series_style

ALPHA = 0.05
"""Of every band and interval that is drawn."""
_ROWS_IN_A_GROUP = 20
_OF_TWO = Style(VERMILION, "o", "--"), Style(BLUE, "+", "-")


@dataclass(frozen=True)
class Outcome:
    response: str
    classes: tuple[str, ...]

    @classmethod
    def of(cls, response: str, classes: Iterable[object]) -> "Outcome":
        return cls(response, tuple(map(str, classes)))

    @property
    def shown(self) -> range:
        """The classes whose risks are drawn: the event alone, or all of more than two."""
        return range(int(len(self.classes) == 2), len(self.classes))

    def style(self, k: int) -> Style:
        return series_style(k) if len(self.classes) > 2 else _OF_TWO[k]

    def label(self, k: int) -> str:
        # The leading space keeps a label that starts with an underscore in the legend.
        if len(self.classes) > 2:
            return f" {literal(self.classes[k], 20)}"
        return f" {literal(self.response)} = {literal(self.classes[k])}"

    @property
    def risk_label(self) -> str:
        return f"P({literal(self.response) if len(self.classes) > 2 else self.label(1).strip()})"


@dataclass(frozen=True, eq=False)
class Band:
    """(m, K) risks, with their limits if the fit has any."""

    risk: Floats
    lower: Floats | None = None
    upper: Floats | None = None

    @classmethod
    def of(cls, estimates: Estimates) -> "Band":
        return cls(estimates.value, *estimates.interval(ALPHA))


@dataclass(frozen=True, eq=False)
class Groups:
    """Observed rates in g groups of about equal weight."""

    centres: Floats
    """(g,)"""
    rates: Floats
    """(g, columns)"""
    sizes: Floats
    """(g,): the sums of the weights."""

    @classmethod
    def along(cls, position: Floats, outcomes: Floats, weight: Floats, most: int = 20) -> "Groups":
        """`outcomes` is (n, columns) of 0 and 1. Rows at one position stay together."""
        values, place = np.unique(position, return_inverse=True)
        mass = np.bincount(place, weight)
        n_groups = int(np.clip(mass.sum() / _ROWS_IN_A_GROUP, 4, most))
        quantile = (np.cumsum(mass) - mass / 2) / mass.sum()
        group = np.unique((n_groups * quantile).astype(int), return_inverse=True)[1]
        sizes = np.bincount(group, mass).astype(float)
        events = np.column_stack([np.bincount(group[place], weight * column) for column in outcomes.T])
        return cls(np.bincount(group, mass * values) / sizes, events / sizes[:, None], sizes)
