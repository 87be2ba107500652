"""The marks on one line of a nomogram: round, apart, and close enough together to interpolate between."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.reports.plots.axis import Axis
from sdrbinary.reports.plots.nomogram import Ruler, mark_width

Mark = tuple[float, str]
"""Its place on a chart of width one, and its text."""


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


def _are_apart(first: Mark, second: Mark) -> bool:
    return abs(first[0] - second[0]) > (mark_width(first[1]) + mark_width(second[1])) / 2


def stacked(name: str, marks: list[Mark], curve: Floats | None = None) -> Ruler:
    """Each mark on a line of its own."""
    places, labels = zip(*marks, strict=True)
    reached = places if curve is None else (*places, *curve[:, 0])
    ends, below = (min(reached), max(reached)), np.zeros(len(marks), dtype=bool)
    return Ruler(name, ends, np.array(places), labels, below, is_stacked=True, curve=curve)


def ruled(name: str, ends: tuple[float, float], required: list[Mark], optional: list[Mark]) -> Ruler:
    """The `required` marks go below the line if they must, or are stacked. The rest need room above it."""
    above: list[Mark] = []
    below: list[Mark] = []

    def has_room(side: list[Mark], mark: Mark) -> bool:
        return all(_are_apart(mark, other) for other in side)

    for mark in required:
        if not has_room(side := above if has_room(above, mark) else below, mark):
            return stacked(name, sorted(required))
        side.append(mark)
    for mark in optional:
        if mark not in required and has_room(above, mark):
            above.append(mark)
    places, labels = zip(*(marks := sorted(above + below)), strict=True)
    return Ruler(name, ends, np.array(places), labels, np.array([mark in below for mark in marks]))


def ticks_along(
    low: float, high: float, marks: Callable[[list[float]], list[Mark]], *, is_whole: bool
) -> list[Mark]:
    """Evenly spaced round values, as many as have room along most of the line. `marks` places them."""
    for most in (12, 6, 3):
        ticks = Axis("", low, high).ticks(most)
        found = marks((ticks[ticks == ticks.round()] if is_whole else ticks).tolist())
        if sum(not _are_apart(*pair) for pair in pairwise(found)) <= len(found) // 3:
            break
    return found


def unsettled(heights: Floats, tolerance: float) -> tuple[int, int]:
    """The places outside which `heights` stay within the `tolerance` of their ends; or else those ends."""
    first = np.argmax(np.abs(heights - heights[0]) > tolerance) - 1
    last = len(heights) - np.argmax(np.abs(heights - heights[-1])[::-1] > tolerance)
    return (int(first), int(last)) if 0 <= first < last < len(heights) else (0, len(heights) - 1)


def backtrack(heights: Floats) -> float:
    """The furthest that `heights` go against their main direction."""
    return float(min(np.max(np.maximum.accumulate(each) - each) for each in (heights, -heights)))


def plateau(grid: Floats, heights: Floats, k: int, tolerance: float) -> tuple[float, float]:
    """The range around `grid[k]` in which a curve stays within the `tolerance` of its height there."""

    def end(values: Floats, distances: Floats) -> float:
        if not (off := int(np.argmax(distances > tolerance))):
            return float(values[-1])
        return float(np.interp(tolerance, distances[off - 1 : off + 1], values[off - 1 : off + 1]))

    distances = np.abs(heights - heights[k])
    return end(grid[k::-1], distances[k::-1]), end(grid[k:], distances[k:])


def needed(
    grid: Floats,
    heights: Floats,
    ends: tuple[float, float],
    tolerance: float,
    choose: Callable[[float, float], float],
) -> list[float]:
    """Values, from one of the `ends` to the other, between which lines stay within `tolerance` of a curve.

    A range is split where it strays most (Douglas and Peucker), at the round value that `choose` finds there.
    """

    def departures(low: float, high: float) -> tuple[Floats, Floats]:
        values = np.r_[low, grid[np.searchsorted(grid, low, "right") : np.searchsorted(grid, high)], high]
        curve = np.asarray(np.interp(values, grid, heights))
        return values, np.abs(curve - np.interp(values, [low, high], curve[[0, -1]]))

    def between(low: float, high: float) -> list[float]:
        values, errors = departures(low, high)
        if errors.max() <= tolerance:
            return []
        middle = choose(*plateau(values, errors, int(errors.argmax()), tolerance / 2))
        return [*between(low, middle), middle, *between(middle, high)] if low < middle < high else []

    kept = [ends[0]]
    for value, following in pairwise([*between(*ends), ends[1]]):
        if departures(kept[-1], following)[1].max() > tolerance:
            kept.append(value)
    return [*kept, ends[1]]
