"""From the parts of a model to the shortest and roundest tables that keep its risks."""

from bisect import bisect
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import softmax

from sdrbinary.core.rounding import NEGLIGIBLE, TINY
from sdrbinary.core.sample import Floats
from sdrbinary.formats.numbers import distinct, quantiles, rounded
from sdrbinary.formats.page import TooComplexError
from sdrbinary.reports.equation import CONSTANT, FAR, Tables, interpolated
from sdrbinary.reports.parts import Parts, Piece

_TOLERANCE = 0.009
"""In risk: of the link's table and of each sum, at a fineness of one.
Their worst errors seldom fall on the same row."""
_FOR_KNOTS = 0.75
"""The share of a tolerance that leaving knots out may use. Rounding has the rest."""
_STEEPEST = 0.25
"""Of a risk, in its log odds."""
_FLATTEST = 0.01
"""No smaller slope is trusted, since a large error in the log odds would leave the flat part."""
_GRID = {1: 400, 2: 60}
"""By the number of indices: the values of each that are tried, evenly spaced, and as many quantiles."""
_OTHER_ROWS = 50
"""So many rows show what the other parts can add to the link."""
_NEAR = 0.3
"""In standard deviations. Further from every row, a table of two indices is rough."""
_MOST_DIGITS = 15


def _knots(at: Callable[[Floats], Floats], grid: Floats, allowed: Floats) -> Floats:
    """Few round values, between which lines stay within `allowed` of the function `at` on all the `grid`."""
    exact, chosen = at(grid), [0]
    allowed = np.broadcast_to(allowed, exact.shape)

    def is_too_long(first: int, last: int) -> bool:
        rows = slice(first, last + 1)
        along = (grid[rows, None] - grid[first]) / (grid[last] - grid[first])
        chord = exact[first] + along * (exact[last] - exact[first])
        return bool(np.any(np.abs(chord - exact[rows]) > _FOR_KNOTS * allowed[rows]))

    while (first := chosen[-1]) < len(grid) - 1:
        chosen.append(first + 1 + bisect(range(first + 2, len(grid)), False, key=partial(is_too_long, first)))
    gaps = np.diff(grid[chosen]) + TINY
    room = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
    for digits in range(_MOST_DIGITS):
        knots = np.unique(rounded(grid[chosen], room / 10**digits))
        if np.all(np.abs(interpolated(knots, at(knots), grid) - exact) <= allowed):
            break
    return knots


def _frame(values: Floats, rows: list[str] | Floats, name: str, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(values, pd.Index(rows, name=name), columns)


def _line(piece: Piece, step: Floats) -> tuple[Floats, Floats]:
    """The rounded slope of a straight piece, and the constant that goes with it, for errors within `step`."""
    inside = piece.values
    for fence, end in piece.tails:
        inside = np.minimum(inside, fence) if end > fence else np.maximum(inside, fence)
    ends, middle = np.array([inside.min(), inside.max()]), np.array([inside.mean()])
    rise = np.diff(piece.at(ends), axis=0)[0]
    two_digits = np.where(np.abs(rise) > NEGLIGIBLE, np.abs(rise) / 10, np.inf)
    slope = rounded(rise / np.ptp(ends), np.minimum(2 * step, two_digits) / np.ptp(ends))
    return slope, piece.at(middle)[0] - middle * slope


def _far_values(piece: Piece, tail: Floats, slope: Floats, step: Floats) -> Floats:
    """The fence, the end, and what the end adds."""
    added = np.diff(piece.at(tail), axis=0)[0]
    steepness = np.abs(slope) + np.abs(added) / np.ptp(tail) + TINY
    return np.r_[rounded(tail, min(np.min(step / steepness), np.ptp(tail) / 10)), rounded(added, 2 * step)]


def _sum_tables(
    keys: tuple[str, str], pieces: list[Piece], constant: Floats, names: list[str], tolerance: Floats
) -> Tables:
    """A table of the straight pieces, and one for each curve. Each sum has a `tolerance`."""
    lines = [piece for piece in pieces if piece.knots is None]
    curves = [(piece, piece.knots) for piece in pieces if piece.knots is not None]
    # Independent errors add in squares.
    allowed = tolerance / np.sqrt(max(len(curves), 1))
    step = tolerance / np.sqrt(len(pieces) + 1) / 3
    slopes, far, far_names = [], [], []
    for piece in lines:
        slope, own = _line(piece, step)
        slopes.append(slope)
        constant = constant + own
        far += [_far_values(piece, tail, slope, step) for tail in piece.tails]
        far_names += [piece.name] * len(piece.tails)
    rows = [CONSTANT, *(piece.name for piece in lines)]
    tables = {keys[0]: _frame(np.array([rounded(constant, step), *slopes]), rows, "column", names)}
    if far:
        tables[FAR] = _frame(np.array(far), far_names, "column", ["limit", "end", *names])
    for piece, grid in curves:
        knots = _knots(piece.at, grid, allowed)
        tables[f"{keys[1]}({piece.name})"] = _frame(rounded(piece.at(knots), step), knots, piece.name, names)
    return tables


def _risk_slopes(parts: Parts, indices: Floats) -> Floats:
    """(any,): how fast a row's risk can change with the log odds, at these `indices` (any, free)."""
    rows, link = parts.rows, parts.link(indices)
    others = parts.risk.log_odds(rows.covariates) - parts.link(parts.indices)
    ordered = others[np.argsort(others.sum(axis=1), kind="stable")]
    slopes = np.full(len(link), _FLATTEST)
    for other in np.unique(
        ordered[np.linspace(0, rows.n_rows - 1, _OTHER_ROWS).astype(int)].round(2), axis=0
    ):
        risks = softmax(np.vstack([np.zeros(len(link)), (link + other).T]), axis=0)
        slopes = np.maximum(slopes, np.max(risks * (1 - risks), axis=0))
    if indices.shape[1] > 1:  # most of a grid over two indices holds no row
        distance = KDTree(parts.whitened(parts.indices)).query(
            parts.whitened(indices), distance_upper_bound=_NEAR
        )[0]
        slopes[distance > _NEAR] = _FLATTEST
    return slopes


def _grids(parts: Parts, fineness: int) -> list[Floats]:
    size, grids = fineness * _GRID[len(parts.places)], []
    for values in parts.indices.T:
        low, high = parts.link_ends if len(parts.places) == 1 else (values.min(), values.max())
        high = high if high - low > NEGLIGIBLE else low + 1  # the link is level throughout
        bulk = quantiles(values, parts.rows.weight, np.linspace(0, 1, size))
        grids.append(distinct(np.r_[np.linspace(low, high, size), np.clip(bulk, low, high)]))
    return grids


def _link_tables(parts: Parts, outputs: list[str], fineness: int) -> tuple[Tables, Floats]:
    """The tables, and the steepest slope of a risk in each index."""
    grids, names = _grids(parts, fineness), parts.index_names

    def on(axes: list[Floats], function: Callable[[Floats], Floats] = parts.link) -> Floats:
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        return function(points.reshape(-1, len(axes))).reshape(*points.shape[:-1], -1)

    exact, slopes = on(grids), on(grids, partial(_risk_slopes, parts))
    allowed = np.broadcast_to(_TOLERANCE / fineness / slopes, exact.shape)

    def knots_along(k: int) -> Floats:
        def by_value(values: Floats) -> Floats:
            return np.moveaxis(values, k, 0).reshape(values.shape[k], -1)

        return _knots(lambda at: by_value(on([*grids[:k], at, *grids[k + 1 :]])), grids[k], by_value(allowed))

    knots = [knots_along(k) for k in range(len(grids))]
    steepest = np.array([np.max(np.abs(np.gradient(exact, g, axis=k)) * slopes) for k, g in enumerate(grids)])
    heights = rounded(on(knots), _TOLERANCE / fineness / _STEEPEST)
    if len(knots) == 1:
        return {"link": _frame(heights, knots[0], names[0], outputs)}, steepest
    keys = ["link"] if len(outputs) == 1 else [f"link, {output}" for output in outputs]
    rows, columns = (pd.Index(values, name=name) for values, name in zip(knots, names, strict=True))
    return {key: pd.DataFrame(heights[..., k], rows, columns) for k, key in enumerate(keys)}, steepest


def _gaps(parts: Parts, shown: set[str]) -> Tables:
    design = parts.design
    fills: dict[str, float] = {}
    for encoder in (design.encoder, design.adjust_encoder):
        if encoder is not None and encoder.fill is not None:
            pairs = zip(map(str, encoder.coded_names), encoder.fill, strict=True)
            fills |= {name: float(f"{value:.6g}") for name, value in pairs if name in shown}
    return {"gaps": _frame(np.array(list(fills.values())), list(fills), "column", ["value"])} if fills else {}


def tabulated(parts: Parts, fineness: int) -> Tables:
    """A higher `fineness` gives longer tables, whose errors are that many times smaller.

    A straight link is multiplied out, so that it needs no table, whatever the number of indices.
    """
    classes, free = parts.design.classes, len(parts.places)
    outputs = ["log odds"] if len(classes) == 2 else list(map(str, classes[1:]))
    inside, outside = list(parts.index_pieces.values()), [*parts.curves.values(), *parts.adjusting]
    constant, tables = np.full(len(outputs), -parts.risk.mean_offset), {}
    pieces = [*inside, *outside]
    if parts.is_straight:
        constant += parts.link_at_zero
        outside = [*(piece.times(parts.link_slopes) for piece in inside), *outside]
    elif free not in _GRID:
        raise TooComplexError(
            f"equation needs a table of the link, which can have two indices at most; this fit has {free}. "
            "Use predict, or a fit with a smaller d."
        )
    else:
        link, steepest = _link_tables(parts, outputs, fineness)
        in_index = _TOLERANCE / fineness / np.maximum(steepest, _STEEPEST)
        tables = _sum_tables(("index", "index"), inside, np.zeros(free), parts.index_names, in_index) | link
    in_log_odds = np.full(len(outputs), _TOLERANCE / fineness / _STEEPEST)
    tables |= _sum_tables(("linear", "curve"), outside, constant, outputs, in_log_odds)
    if "index" in tables and not tables["linear"].to_numpy().any():
        del tables["linear"]
    return tables | _gaps(parts, {piece.name for piece in pieces})
