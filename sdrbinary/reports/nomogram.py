"""What ``plot("nomogram")`` shows: rulers from each variable to points, and on to the risk."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from sdrbinary.core.rounding import NEGLIGIBLE, TINY
from sdrbinary.core.sample import Floats
from sdrbinary.design import Design
from sdrbinary.formats.labels import MISSING
from sdrbinary.formats.numbers import brief, distinct
from sdrbinary.formats.page import TooComplexError
from sdrbinary.inference.estimates import Estimate
from sdrbinary.reports.parts import ModelParts, Piece
from sdrbinary.reports.plots.axis import Axis
from sdrbinary.reports.plots.nomogram import Nomogram, Ruler
from sdrbinary.reports.plots.style import NO_DIRECTION, Message
from sdrbinary.reports.rulers import (
    Mark,
    backtrack,
    needed,
    plateau,
    roundest,
    ruled,
    stacked,
    ticks_along,
    unsettled,
)
from sdrbinary.reports.variables import SourceVariable, columns_in_units, source_variables

_MOST_TERMS = 30
_POINTS = 100
"""Of the term that matters most."""
_GRID = 400
_FEW_VALUES = 6
"""So few values are each marked."""
_MOST_STACKED = 12
"""The values that are marked on the graph of a curve."""
_TOLERANCE = 0.025
"""In log odds: how far a reader may err by interpolating between the marks of one variable."""
_RISK_TOLERANCE = 0.008
"""The same in risk, for the last ruler."""
_FINEST = 0.001
"""Of the chart's width. Nobody could read a smaller error."""
_OVERHANG = 0.02
"""To end at a round value, a ruler may run past the rows by this share of its length."""
_LEVEL_END = 0.1
"""A ruler stops short of the rows only if its curve is level over this share of their range."""
_SETTLED = 0.006
"""The scale of the total ends where the risk has only this share of its range left to move."""
_ONE_STEP = (
    "Read each predictor's points from the top scale, add them up, and read the risk below their total."
)
_TWO_STEPS = "Add up the index points first: their total is then one of the terms that give points."
_GRAPH = "On a graph, find the value at its right, go across to the curve, and from there up to the points."
_BEYOND = "Within the range of the fitted rows, a value past the end of its line counts as that end."
_RISKS = np.array([500, 100, 900, 10, 990, 300, 700, 50, 950, 200, 800, 400, 600, 20, 980, 150, 5]) / 1000
"""Those that come first are marked first, while there is room."""


def _scale(name: str, lower: float, upper: float) -> Ruler:
    marks = [((tick - lower) / (upper - lower), brief(tick)) for tick in Axis(name, lower, upper).ticks(12)]
    return replace(ruled(name, (0.0, 1.0), [], marks), is_scale=True)


@dataclass(frozen=True, eq=False)
class _Factor:
    """What each level adds to a sum."""

    name: str
    levels: list[str]
    heights: Floats

    def ruler(self, unit: float, _: float) -> Ruler:
        places = (self.heights - self.heights.min()) / unit
        marks = sorted(zip(places.tolist(), self.levels, strict=True))
        return ruled(self.name, (0.0, places.max()), [marks[-1], *marks[:-1]], [])


class _Number:
    """What a number adds to a sum, from a round value below its least to one above its greatest."""

    def __init__(self, name: str, values: Floats, at: Callable[[Floats], Floats], gap: Floats) -> None:
        """`values` are distinct and ascending. `gap` holds what a missing one adds, if any was imputed."""
        self.name, self.at, self.gap, self.is_few = name, at, gap, len(values) <= _FEW_VALUES
        self.slack = np.sqrt(NEGLIGIBLE) * (np.diff(values).min() if len(values) > 1 else 1.0)
        self.is_whole = bool(np.all(np.abs(values - values.round()) < np.sqrt(NEGLIGIBLE)))
        if self.is_few:
            self.grid = np.array([roundest(value - self.slack, value + self.slack) for value in values])
        else:
            ranked = np.interp(np.linspace(0, len(values) - 1, _GRID), np.arange(len(values)), values)
            # A line bends where far values begin.
            outermost = np.r_[values[: _GRID // 8], values[-_GRID // 8 :]]
            steps = np.argsort(np.abs(np.diff(at(values))))[-_GRID // 20 :]
            evenly = np.linspace(values[0], values[-1], _GRID // 4)
            grid = np.r_[ranked, outermost, values[steps], values[steps + 1], evenly]
            grid = distinct(grid.round() if self.is_whole else grid)
            self.grid = np.r_[self._round_end(grid), grid[1:-1], self._round_end(grid[::-1])]
        self.along = at(self.grid)
        self.heights = np.r_[self.along, gap]

    def _round_end(self, grid: Floats) -> float:
        heights, step = self.at(grid), grid[0] - grid[1]
        slope = abs((heights[0] - heights[1]) / step)
        reach = np.sign(step) * _OVERHANG * min(np.ptp(grid), np.ptp(heights) / (slope + TINY))
        return self._round(*sorted([grid[0], grid[0] + reach]))

    def _round(self, low: float, high: float) -> float:
        value = roundest(low - self.slack, high + self.slack)
        return float(round(value)) if self.is_whole else value

    def _ends(self, tolerance: float) -> tuple[float, float]:
        """The values between which it is drawn. A long level end is cut."""

        def round_value_near(k: int) -> float:
            reach = self.grid[k] + _OVERHANG * np.ptp(self.grid) * np.array([-1, 1])
            return self._round(*np.clip(plateau(self.grid, self.along, k, tolerance / 2), *reach))

        first, last = unsettled(self.along, tolerance / 2)
        is_cut = np.abs(self.grid[[first, last]] - self.grid[[0, -1]]) > _LEVEL_END * np.ptp(self.grid)
        is_cut &= np.ptp(self.along) > tolerance / _LEVEL_END
        low = round_value_near(first) if is_cut[0] else self.grid[0]
        return low, round_value_near(last) if is_cut[1] else self.grid[-1]

    def ruler(self, unit: float, tolerance: float) -> Ruler:
        """`unit` is the part of the sum that the chart's width stands for."""
        lowest = self.heights.min()

        def placed(values: list[float] | Floats) -> Floats:
            return (self.at(np.array(values)) - lowest) / unit

        def marks(values: list[float]) -> list[Mark]:
            return list(zip(placed(values).tolist(), map(brief, values), strict=True))

        gap = [(float(height - lowest) / unit, MISSING) for height in self.gap]
        if self.is_few:
            every, span = marks(self.grid.tolist()), (0.0, float(np.ptp(self.heights)) / unit)
            chord = np.interp(self.grid, self.grid[[0, -1]], self.along[[0, -1]])
            is_straight = len(every) > 2 and np.abs(chord - self.along).max() <= tolerance
            return ruled(self.name, span, ([every[0], every[-1]] if is_straight else every) + gap, every)
        ends = self._ends(tolerance)
        values = bends = needed(self.grid, self.along, ends, tolerance, self._round)
        if backtrack(self.along) <= 2 * tolerance:
            # Where far values take up little of the line, its ticks are those of the rest.
            lengths = np.abs(np.diff(placed(values)))
            low, high = values[lengths.argmax() :][:2] if lengths.max() > 2 / 3 * lengths.sum() else ends
            required, optional = marks(values) + gap, ticks_along(low, high, marks, is_whole=self.is_whole)
            line = ruled(self.name, (min(required)[0], max(required)[0]), required, optional)
            if not line.is_stacked:
                return line
        # A graph shows the curve between its marks, so that it needs fewer.
        while len(values) > _MOST_STACKED:
            values = needed(self.grid, self.along, ends, tolerance := 1.3 * tolerance, self._round)
        traced = np.union1d(bends, values)
        curve = np.column_stack([placed(traced), np.interp(traced, values, np.arange(len(values)))])
        return stacked(self.name, marks(values) + gap, curve)


def _through(values: Floats, heights: Floats) -> Callable[[Floats], Floats]:
    """A smooth curve through these points that overshoots none, and runs straight on past the last."""
    from scipy.interpolate import PchipInterpolator

    if len(values) == 1:
        return lambda at: np.full(len(at), heights[0])
    curve = PchipInterpolator(values, heights)

    def at(wanted: Floats) -> Floats:
        inside = np.clip(wanted, values[0], values[-1])
        return np.asarray(curve(inside) + curve(inside, 1) * (wanted - inside))

    return at


def _of_variable(parts: ModelParts, variable: SourceVariable, pieces: list[Piece]) -> _Factor | _Number:
    """All its coded columns together, from rows that hold its values."""
    design, size = parts.design, len(variable.values)
    columns = columns_in_units(design, design.sample.covariates.take(variable.rows), parts.risk.used)
    heights = np.sum([piece.at(columns[piece.name])[:, 0] for piece in pieces], axis=0)
    if isinstance(variable.values, tuple):
        return _Factor(variable.name, [*variable.values, MISSING][: len(heights)], heights)
    return _Number(variable.name, variable.values, _through(variable.values, heights[:size]), heights[size:])


def _of_column(piece: Piece) -> _Number:
    return _Number(piece.name, distinct(piece.values), lambda values: piece.at(values)[:, 0], np.empty(0))


def _variables(parts: ModelParts, pieces: list[Piece]) -> list[_Factor | _Number]:
    """A term that reads several variables keeps a ruler for each of its coded columns."""
    variables = source_variables(parts.design, {piece.term for piece in pieces})
    covered = {term for variable in variables for term in variable.terms}
    columns = [piece for piece in pieces if piece.term not in covered]
    if (count := len(variables) + len(columns)) > _MOST_TERMS:
        raise TooComplexError(
            f'plot("nomogram") has room for {_MOST_TERMS} predictors, and this fit uses {count}. '
            "Fit with max_terms, after a look at term_path(), or use equation()."
        )
    own = (_of_variable(parts, each, [p for p in pieces if p.term in each.terms]) for each in variables)
    return [*own, *map(_of_column, columns)]


def _section(
    parts: ModelParts, name: str, pieces: list[Piece], slope: float
) -> tuple[list[Ruler], Floats, float, float]:
    """The rulers of a sum; each row's total of points; and the sum at no points, and for each further one.

    `slope` is the most that the log odds change for a unit of the sum.
    """
    lines = sorted(_variables(parts, pieces), key=lambda line: -np.ptp(line.heights))
    unit, start = float(np.ptp(lines[0].heights)) + TINY, float(sum(line.heights.min() for line in lines))
    tolerance = max(_TOLERANCE / slope, _FINEST * unit)
    rulers = [_scale(name, 0, _POINTS), *(line.ruler(unit, tolerance) for line in lines)]
    totals = np.sum([piece.at(piece.values)[:, 0] for piece in pieces], axis=0)
    return rulers, (totals - start) * _POINTS / unit, start, unit / _POINTS


def _risk_rulers(parts: ModelParts, log_odds: Callable[[Floats], Floats], totals: Floats) -> list[Ruler]:
    """The scale of the `totals` of points that the rows have, and the risks along it."""
    margin = _OVERHANG * np.ptp(totals) + NEGLIGIBLE
    grid = np.linspace(max(totals.min() - margin, 0), totals.max() + margin, 5 * _GRID)
    risks = expit(log_odds(grid))
    first, last = unsettled(risks, _SETTLED * np.ptp(risks))
    grid = np.linspace(grid[first], grid[last], len(grid))
    places, risks = np.linspace(0, 1, len(grid)), expit(log_odds(grid))

    def crossings(risk: float) -> Floats:
        excess = risks - risk
        k = np.flatnonzero(np.diff(excess > 0))
        return (k + excess[k] / (excess[k] - excess[k + 1])) / (len(grid) - 1)

    def mark(place: float) -> Mark:
        risk = float(np.interp(place, places, risks))
        slack = min(_RISK_TOLERANCE / 2, risk / 10, (1 - risk) / 10)
        return place, brief(roundest(risk - slack, risk + slack))

    def at_round_risk(low: float, high: float) -> float:
        reached = np.interp(np.linspace(low, high), places, risks)
        found = crossings(roundest(reached.min(), reached.max()))
        return float(next(iter(found[(found >= low) & (found <= high)]), (low + high) / 2))

    required = list(map(mark, needed(places, risks, (0.0, 1.0), _RISK_TOLERANCE, at_round_risk)))
    optional = [mark(place) for risk in _RISKS for place in crossings(risk)]
    line = ruled(f"P({parts.design.response} = {parts.design.classes[1]})", (0.0, 1.0), required, optional)
    return [_scale("Total points", grid[0], grid[-1]), replace(line, is_scale=True)]


def _beside_the_link(parts: ModelParts) -> list[Piece]:
    offset = parts.rows.offset
    if offset is None or np.ptp(offset) == 0:
        return parts.beside_link
    added = Piece("offset", "", offset, lambda values: values[:, None] - parts.risk.mean_offset)
    return [*parts.beside_link, added]


def _check_size(parts: ModelParts) -> None:
    free, n_classes = len(parts.places), len(parts.design.classes)
    if n_classes > 2 or (free > 1 and not parts.is_straight):
        why = f"{n_classes} classes" if n_classes > 2 else f"a link of {free} indices"
        smaller = ", or the fit with_dimension(1)" * (n_classes == 2)
        raise TooComplexError(
            f'plot("nomogram") needs two classes and one index at most, and this fit has {why}. '
            f'Use plot("terms") or equation(){smaller}.'
        )


def _chart(rulers: list[Ruler], advice: str) -> Nomogram:
    has_graph = any(ruler.curve is not None for ruler in rulers)
    return Nomogram(tuple(rulers), "\n".join([advice, *[_GRAPH] * has_graph, _BEYOND]))


def nomogram(design: Design, estimate: Estimate) -> Nomogram | Message:
    """A curved link beside other terms takes two steps: the index's own points, and from their total on."""
    parts = ModelParts(design, estimate.refined('plot("nomogram")'))
    if not parts.estimate.refinement.model.d:
        return NO_DIRECTION
    _check_size(parts)
    inside, pieces = list(parts.index_pieces.values()), _beside_the_link(parts)
    rulers: list[Ruler] = []
    if parts.is_straight:
        pieces = [*(piece.times(parts.link_slopes) for piece in inside), *pieces]
        constant = parts.link_at_zero[0]
    else:
        grid, constant = np.linspace(parts.indices.min(), parts.indices.max(), _GRID), 0.0
        steepest = np.abs(np.gradient(parts.link(grid[:, None])[:, 0], grid)).max() + TINY
        rulers, totals, low, rise = _section(parts, "Index points" if pieces else "Points", inside, steepest)
        link = Piece("Total index points", "", totals, lambda at: parts.link(low + rise * at[:, None]))
        if not pieces:
            return _chart(rulers + _risk_rulers(parts, lambda at: link.at(at)[:, 0], totals), _ONE_STEP)
        pieces = [link, *pieces]
    more, totals, start, step = _section(parts, "Points", pieces, 1.0)
    more += _risk_rulers(parts, lambda at: constant + start + step * at, totals)
    return _chart(rulers + more, _TWO_STEPS if rulers else _ONE_STEP)
