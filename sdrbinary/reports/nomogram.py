"""What ``plot("nomogram")`` shows: rulers from each predictor to points, and on to the risk."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
from scipy.special import logit

from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Floats
from sdrbinary.design import Design
from sdrbinary.formats.numbers import brief, distinct, rounded
from sdrbinary.formats.page import TooComplexError
from sdrbinary.reports.parts import Parts, Piece
from sdrbinary.reports.plots.axis import Axis
from sdrbinary.reports.plots.data import Nomogram, Ruler

_MOST_TERMS = 30
_POINTS = 100
"""Of the term that matters most."""
_GRID = 400
_FEW_VALUES = 6
_CHARACTER = 0.011
"""The width of one, on a chart of width one."""
_TURN = 0.03
"""A curve gets a further line where it turns back by this much of the chart's width."""
_RISKS = (
    0.5,
    0.1,
    0.9,
    0.01,
    0.99,
    0.3,
    0.7,
    0.05,
    0.95,
    0.001,
    0.999,
    0.2,
    0.8,
    0.4,
    0.6,
    0.02,
    0.15,
    0.005,
)
"""Those that come first are marked first, while there is room."""


def _ruled(
    name: str, ends: tuple[float, float], marks: list[tuple[float, str]], required: int
) -> list[Ruler]:
    """The first `required` marks go below the line, or on another, if they must. The rest need room."""
    sides: list[list[tuple[float, str]]] = [[]]
    for number, (place, label) in enumerate(marks):
        for side in sides if number < required else sides[:1]:
            if all(abs(place - at) > _CHARACTER * (len(label) + len(text) + 2) / 2 for at, text in side):
                side.append((place, label))
                break
        else:
            sides += [[(place, label)]] * (number < required)
    rulers = []
    for first in range(0, len(sides), 2):
        line = [(*mark, bool(k)) for k, side in enumerate(sides[first : first + 2]) for mark in side]
        places, labels, below = zip(*line, strict=True) if line else ((), (), ())
        rulers.append(
            Ruler("" if first else name, ends, np.array(places), labels, np.array(below, dtype=bool))
        )
    return rulers


def _scale(name: str, lower: float, upper: float) -> Ruler:
    ticks = Axis(name, lower, upper).ticks(12)
    marks = [((tick - lower) / (upper - lower), brief(tick)) for tick in ticks]
    return replace(_ruled(name, (0.0, 1.0), marks, 0)[0], is_scale=True)


def _turns(heights: Floats) -> list[int]:
    """The places where `heights` start, turn back by `_TURN` or more, and end."""
    turns, high, low, rising = [0], 0, 0, None
    for k, height in enumerate(heights):
        high, low = (k if height > heights[high] else high), (k if height < heights[low] else low)
        if rising is not False and heights[high] - height > _TURN:
            turns, low, rising = turns + [high] * (rising is True), k, False
        elif rising is not True and height - heights[low] > _TURN:
            turns, high, rising = turns + [low] * (rising is False), k, True
    return [*turns, len(heights) - 1]


def _level_name(design: Design, pieces: list[Piece], is_on: list[bool]) -> str:
    term = pieces[0].term
    names = [re.sub(r"^\[(?:T\.)?(.*)\]$", r"\1", piece.name.removeprefix(term)) for piece in pieces]
    if any(is_on):
        return ", ".join(name for name, on in zip(names, is_on, strict=True) if on)
    encoders = [encoder for encoder in (design.encoder, design.adjust_encoder) if encoder]
    factors = [factor for each in encoders for factor in each.factors.values() if str(factor.label) == term]
    rest = [str(level) for factor in factors for level in factor.levels or () if str(level) not in names]
    return rest[0] if len(rest) == 1 else "(reference)"


class _Term:
    """The values that one ruler covers, and what each adds to a sum."""

    def __init__(self, parts: Parts, pieces: list[Piece]) -> None:
        self.first, self.labels = pieces[0], None
        self.of_rows = np.sum([piece.at(piece.values)[:, 0] for piece in pieces], axis=0)
        self.is_factor = _are_dummies(pieces)
        if self.is_factor:
            self.name = self.first.term
            patterns, rows = np.unique([p.values > 0.5 for p in pieces], return_index=True, axis=1)
            self.labels = [_level_name(parts.design, pieces, pattern.tolist()) for pattern in patterns.T]
            self.heights = self.of_rows[rows]
            return
        self.name, values = self.first.name, distinct(self.first.values)
        self.axis = Axis.of(self.name, self.first.values, parts.rows.weight)
        self.grid = values if len(values) <= _FEW_VALUES else self.axis.grid(_GRID)
        self.heights = self.first.at(self.grid)[:, 0]
        if len(values) <= _FEW_VALUES:
            self.labels = list(map(brief, rounded(values, np.diff(values).min() / 100)))

    def rulers(self, unit: float) -> list[Ruler]:
        """`unit` is the part of the sum that the chart's width stands for."""
        places = (self.heights - self.heights.min()) / unit
        if self.labels is not None:
            marks = sorted(zip(places.tolist(), self.labels, strict=True))
            # Along a straight line, the ends say where the values between them lie.
            required = len(marks) if self.is_factor or self.first.knots is not None else 2
            return _ruled(self.name, (0.0, places.max()), [marks[-1], *marks[:-1]], required)
        rulers: list[Ruler] = []
        steps = np.gradient(self.grid) * _GRID / 30
        for first, last in pairwise(_turns(places)):
            ends = rounded(self.grid[[first, last]], steps[[first, last]])
            ticks = np.r_[self.axis.ticks(5), self.axis.ticks(12)]
            values = np.r_[ends, ticks[(ticks > ends[0]) & (ticks < ends[1])]]
            at = (self.first.at(values)[:, 0] - self.heights.min()) / unit
            marks = list(zip(at.tolist(), map(brief, values), strict=True))
            span = np.r_[at, places[first : last + 1]]
            name = self.name if not rulers else "(continued)"
            rulers += _ruled(name, (span.min(), span.max()), marks, len(ends))
        return rulers


def _are_dummies(pieces: list[Piece]) -> bool:
    return all(p.name != p.term and np.isin(p.values.round(6), (0, 1)).all() for p in pieces)


def _terms(parts: Parts, pieces: list[Piece]) -> Iterator[_Term]:
    for _, members in groupby(pieces, lambda piece: piece.term):
        group = list(members)
        yield from (_Term(parts, each) for each in ([group] if _are_dummies(group) else [[p] for p in group]))


def _section(parts: Parts, name: str, pieces: list[Piece]) -> tuple[list[Ruler], Floats, float, float]:
    """The rulers of a sum; each row's total of points; and the sum at no points, and for each further one."""
    terms = sorted(_terms(parts, pieces), key=lambda term: -np.ptp(term.heights))
    if len(terms) > _MOST_TERMS:
        raise TooComplexError(
            f'plot("nomogram") has room for {_MOST_TERMS} predictors, and this fit uses {len(terms)}. '
            "Use equation()."
        )
    unit, start = float(np.ptp(terms[0].heights)) + TINY, float(sum(term.heights.min() for term in terms))
    rulers = [_scale(name, 0, _POINTS), *(ruler for term in terms for ruler in term.rulers(unit))]
    totals = np.sum([np.clip(term.of_rows, term.heights.min(), term.heights.max()) for term in terms], axis=0)
    return rulers, (totals - start) * _POINTS / unit, start, unit / _POINTS


def _risk_rulers(parts: Parts, name: str, totals: Piece) -> list[Ruler]:
    """`totals` are of points, and give the log odds."""
    grid = np.linspace(totals.values.min(), totals.values.max(), _GRID)
    log_odds, marks = totals.at(grid)[:, 0], []
    for risk in (*_RISKS, *np.arange(1, 100) / 100):
        excess = log_odds - logit(risk)
        for k in np.flatnonzero(np.diff(excess > 0)):
            marks.append(((k + excess[k] / (excess[k] - excess[k + 1])) / (_GRID - 1), f"{risk:g}"))
        if risk == _RISKS[-1] and len(marks) > _FEW_VALUES:
            break
    label = f"P({parts.design.response} = {parts.design.classes[1]})"
    return [_scale(name, grid[0], grid[-1]), replace(_ruled(label, (0.0, 1.0), marks, 0)[0], is_scale=True)]


def _beside_the_link(parts: Parts) -> list[Piece]:
    pieces, offset = [*parts.curves.values(), *parts.adjusting], parts.rows.offset
    if offset is None or np.ptp(offset) == 0:
        return pieces
    return [
        *pieces,
        Piece("offset", "offset", offset, lambda values: values[:, None] - parts.risk.mean_offset),
    ]


def nomogram(parts: Parts) -> Nomogram:
    """A curved link beside other terms takes two steps: the index's own points, and from their total on."""
    free, n_classes = len(parts.places), len(parts.design.classes)
    if n_classes > 2 or (free > 1 and not parts.is_straight):
        why = f"{n_classes} classes" if n_classes > 2 else f"a link of {free} indices"
        raise TooComplexError(
            f'plot("nomogram") needs two classes and one index at most, and this fit has {why}. '
            'Use plot("terms") or equation().'
        )
    inside, pieces = list(parts.index_pieces.values()), _beside_the_link(parts)
    rulers: list[Ruler] = []
    advice = (
        "Read each predictor's points from the top scale, add them up, and read the risk below their total."
    )
    if parts.is_straight:
        pieces, constant = (
            [*(piece.times(parts.link_slopes) for piece in inside), *pieces],
            parts.link_at_zero,
        )
    else:
        name, constant = "Index points" if pieces else "Points", np.zeros(1)
        rulers, totals, low, rise = _section(parts, name, inside)
        link = Piece("Total index points", "", totals, lambda at: parts.link(low + rise * at[:, None]))
        if not pieces:
            return Nomogram((*rulers, *_risk_rulers(parts, "Total points", link)), advice)
        pieces = [link, *pieces]
        advice = "Add up the index points first: their total is then one of the terms that give points."
    more, totals, start, step = _section(parts, "Points", pieces)
    total = Piece("", "", totals, lambda at: constant + start + step * at[:, None])
    return Nomogram((*rulers, *more, *_risk_rulers(parts, "Total points", total)), advice)
