"""The marks on one line of a nomogram: round, apart, and close enough together to interpolate between."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.reports.plots.data import Ruler

Mark = tuple[float, str]
"""Its place on a chart of width one, and its text."""
_CHARACTER = 0.0115
"""The width of one, on that chart."""
_LONGEST = 40
"""A longer label is cut when it is drawn."""
_MOST_HALVINGS = 12


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits between these, ends included."""
    if low <= 0 <= high:
        return 0.0
    first = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(first, first - 15, -1):
        for step in (10.0**power, 10.0**power / 2):
            if low <= (value := round(step * round((low + high) / 2 / step), 1 - power)) <= high:
                return value
    return low


def ruled(name: str, ends: tuple[float, float], required: list[Mark], optional: list[Mark]) -> list[Ruler]:
    """The `required` marks go below the line, or on another, if they must. The rest need room above it."""

    def has_room(side: list[Mark], place: float, label: str) -> bool:
        widths = (min(len(label), _LONGEST) + min(len(text), _LONGEST) + 2 for _, text in side)
        return all(
            abs(place - at) > _CHARACTER * width / 2 for (at, _), width in zip(side, widths, strict=True)
        )

    sides: list[list[Mark]] = [[]]
    for mark in required:
        if (side := next((side for side in sides if has_room(side, *mark)), None)) is None:
            sides.append(side := [])
        side.append(mark)
    for mark in optional:
        if mark not in required and has_room(sides[0], *mark):
            sides[0].append(mark)
    rulers = []
    for first in range(0, len(sides), 2):
        line = sorted((*mark, bool(k)) for k, side in enumerate(sides[first : first + 2]) for mark in side)
        places, labels, below = zip(*line, strict=True) if line else ((), (), ())
        rulers.append(
            Ruler("" if first else name, ends, np.array(places), labels, np.array(below, dtype=bool))
        )
    return rulers


def turns(heights: Floats, tolerance: float) -> list[int]:
    """The places where `heights` start, turn back by more than the `tolerance`, and end."""
    found, high, low, rising = [0], 0, 0, None
    for k, height in enumerate(heights):
        high, low = (k if height > heights[high] else high), (k if height < heights[low] else low)
        if rising is not False and heights[high] - height > tolerance:
            found, low, rising = found + [high] * (rising is True), k, False
        elif rising is not True and height - heights[low] > tolerance:
            found, high, rising = found + [low] * (rising is False), k, True
    return [*found, len(heights) - 1]


def needed(
    grid: Floats,
    heights: Floats,
    ends: tuple[float, float],
    tolerance: float,
    choose: Callable[[float, float], float],
) -> list[float]:
    """Values, from one of the `ends` to the other, between which lines stay within `tolerance` of a curve.

    `choose` gives a round value within a range.
    """

    def is_straight(low: float, high: float) -> bool:
        inside = slice(np.searchsorted(grid, low, "right"), np.searchsorted(grid, high))
        chord = np.interp(grid[inside], [low, high], np.interp([low, high], grid, heights))
        return bool(np.all(np.abs(chord - heights[inside]) <= tolerance))

    def between(low: float, high: float, halvings: int) -> list[float]:
        if not halvings or is_straight(low, high):
            return []
        # The middle is that of the grid, which is dense where the rows are.
        ranks = np.interp([low, high], grid, np.arange(len(grid)))
        middle = choose(*np.interp(ranks @ [[0.75, 0.25], [0.25, 0.75]], np.arange(len(grid)), grid))
        if not low < middle < high:
            return []
        return [*between(low, middle, halvings - 1), middle, *between(middle, high, halvings - 1)]

    kept = [ends[0]]
    for value, following in pairwise([*between(*ends, _MOST_HALVINGS), ends[1]]):
        if not is_straight(kept[-1], following):
            kept.append(value)
    return [*kept, ends[1]]
