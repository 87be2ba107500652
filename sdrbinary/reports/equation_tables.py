"""From the parts of a model to the shortest and roundest tables that keep its risks."""

from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from sdrbinary.core.rounding import NEGLIGIBLE, TINY
from sdrbinary.core.sample import Covariates, Floats
from sdrbinary.formats.labels import MISSING
from sdrbinary.formats.numbers import distinct, quantiles, rounded
from sdrbinary.formats.page import TooComplexError
from sdrbinary.reports.equation import CONSTANT, FAR, FAR_LINEAR, EquationRecord, Tables, interpolated
from sdrbinary.reports.parts import ModelParts, Piece
from sdrbinary.reports.variables import columns_in_units

_TOLERANCE = 0.009
"""In risk: of the link's table and of each sum, at a fineness of one.
Their worst errors seldom fall on the same row."""
_FOR_KNOTS = 0.75
"""The share of a tolerance that leaving knots out may use. Rounding has the rest."""
_STEEPEST = 0.25
"""Of a risk, in its log odds."""
_FLATTEST = 0.01
"""No smaller slope is trusted, since a large error in the log odds would leave the flat part."""
_GRID = {1: 400, 2: 40}
"""By the number of indices: the values of each that are tried, evenly spaced, and as many quantiles."""
_OTHER_ROWS = 50
"""So many rows show what the other parts can add to the link."""
_CLOSE = 0.008
"""The error in risk that 99% of the rows stay within. It leaves room under 0.01 for new rows."""
_FAIR = 0.017
"""The largest error on unusual rows. It leaves room under 0.02 for others like them."""
_UNUSUAL_ROWS = 1000
_FINENESS = (1, 2, 3)
_LONG = 60
"""The rows of tables that fill a page."""
_FEW_TERMS = 8
"""An equation of so few terms is long for its look-up tables, which fewer terms would not shorten."""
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
    keys: tuple[str, str, str], pieces: list[Piece], constant: Floats, names: list[str], tolerance: Floats
) -> Tables:
    """Under the `keys`: the straight pieces, each curve, and the far values. Each sum has a `tolerance`."""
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
        tables[keys[2]] = _frame(np.array(far), far_names, "column", ["limit", "end", *names])
    for piece, grid in curves:
        knots = _knots(piece.at, grid, allowed)
        tables[f"{keys[1]}({piece.name})"] = _frame(rounded(piece.at(knots), step), knots, piece.name, names)
    return tables


def _risk_slopes(parts: ModelParts, indices: Floats) -> Floats:
    """(any,): how fast a row's risk can change with the log odds, at these `indices` (any, free)."""
    rows, link = parts.rows, parts.link(indices)
    others = parts.risk.log_odds(rows.covariates) - parts.link(parts.indices)
    ordered = others[np.argsort(others.sum(axis=1), kind="stable")]
    slopes = np.full(len(link), _FLATTEST)
    others = ordered[np.linspace(0, rows.n_rows - 1, _OTHER_ROWS).astype(int)]
    for other in np.unique(others.round(2), axis=0):
        risks = softmax(np.vstack([np.zeros(len(link)), (link + other).T]), axis=0)
        slopes = np.maximum(slopes, np.max(risks * (1 - risks), axis=0))
    return slopes


def _grids(parts: ModelParts, fineness: int) -> list[Floats]:
    size, grids = fineness * _GRID[len(parts.places)], []
    for values, (low, high) in zip((parts.indices @ parts.link_axes).T, parts.link_ends.T, strict=True):
        high = high if high - low > NEGLIGIBLE else low + 1  # the link is level throughout
        bulk = quantiles(values, parts.rows.weight, np.linspace(0, 1, size))
        grids.append(distinct(np.r_[np.linspace(low, high, size), np.clip(bulk, low, high)]))
    return grids


def _link_tables(parts: ModelParts, outputs: list[str], fineness: int) -> tuple[Tables, Floats]:
    """The tables, and the steepest slope of a risk in each index.

    A grid lies along the link's own axes. The link's edges would cross any other aslant, at many knots.
    """
    grids, names, back = _grids(parts, fineness), parts.index_names, np.linalg.inv(parts.link_axes)

    def on(axes: list[Floats], function: Callable[[Floats], Floats] = parts.link) -> Floats:
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        return function(points.reshape(-1, len(axes)) @ back).reshape(*points.shape[:-1], -1)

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


def _gaps(parts: ModelParts, shown: set[str]) -> Tables:
    design = parts.design
    fills: dict[str, float] = {}
    for encoder in (design.encoder, design.adjusting.encoder):
        if encoder.fill is not None:
            pairs = zip(map(str, encoder.coded_names), encoder.fill, strict=True)
            fills |= {name: float(f"{value:.6g}") for name, value in pairs if name in shown}
    return {"gaps": _frame(np.array(list(fills.values())), list(fills), "column", ["value"])} if fills else {}


def _tabulated(parts: ModelParts, fineness: int) -> Tables:
    """A higher `fineness` gives longer tables, whose errors are that many times smaller.

    A straight link is multiplied out, so that it needs no table, whatever the number of indices.
    """
    classes, free = parts.design.classes, len(parts.places)
    outputs = ["log odds"] if len(classes) == 2 else list(map(str, classes[1:]))
    inside, outside = list(parts.index_pieces.values()), parts.beside_link
    constant, tables = np.full(len(outputs), -parts.risk.mean_offset), {}
    pieces = [*inside, *outside]
    if parts.is_straight:
        constant += parts.link_at_zero
        outside = [*(piece.times(parts.link_slopes) for piece in inside), *outside]
    elif free not in _GRID:
        raise TooComplexError(
            f"equation needs a table of the link, which can have two indices at most; this fit has {free}. "
            "Use predict, or a fit with a smaller d or with max_terms."
        )
    else:
        link, steepest = _link_tables(parts, outputs, fineness)
        inside = [piece.times(parts.link_axes) for piece in inside]
        in_index = _TOLERANCE / fineness / np.maximum(steepest, _STEEPEST)
        tables = _sum_tables(("index", "index", FAR), inside, np.zeros(free), parts.index_names, in_index)
        tables |= link
    in_log_odds = np.full(len(outputs), _TOLERANCE / fineness / _STEEPEST)
    keys = "linear", "curve", FAR_LINEAR if tables else FAR
    tables |= _sum_tables(keys, outside, constant, outputs, in_log_odds)
    if "index" in tables and not tables["linear"].to_numpy().any():
        del tables["linear"]
    return tables | _gaps(parts, {piece.name for piece in pieces})


def _with_levels(parts: ModelParts, record: EquationRecord) -> EquationRecord:
    """From the rounded coefficients, so that the levels and the columns give the very same risk."""
    if (linear := record.tables.get("linear")) is None:
        return record
    design, levels, replaced = parts.design, {}, []
    pieces = [*parts.index_pieces.values(), *parts.beside_link]
    term_of = {piece.name: piece.term for piece in pieces if piece.name in linear.index}
    for factor in parts.factors(term_of.values()):
        columns = columns_in_units(design, design.sample.covariates.take(factor.rows), record.used)
        own = [name for name, term in term_of.items() if term in factor.terms]
        coding, slopes = np.column_stack([columns[name] for name in own]), linear.loc[own].to_numpy()
        added = rounded(coding @ slopes, _TOLERANCE / 100)
        names = [*map(str, factor.values), MISSING][: len(added)]
        levels[factor.name] = _frame(added, names, factor.name, list(linear.columns))
        replaced += own
    return replace(record, levels=levels, level_columns=tuple(replaced))


def _unusual_rows(parts: ModelParts) -> Covariates:
    """Each term from another row, so that these reach the corners of the table's range, where no row lies."""
    rows, rng = parts.rows, np.random.default_rng(0)
    base = rows.covariates.take(rng.integers(rows.n_rows, size=_UNUSUAL_ROWS))
    x = np.zeros_like(base.x)
    for term in np.unique(rows.term[parts.risk.used]):
        own = np.flatnonzero(rows.term == term)
        # Half of them are spread evenly over the range, and so are often in its tails.
        order = np.argsort(rows.x[:, own[0]], kind="stable")
        values = rows.x[order, own[0]]
        evenly = np.searchsorted(values, rng.uniform(values[0], values[-1], _UNUSUAL_ROWS // 2))
        at_random = rng.integers(rows.n_rows, size=_UNUSUAL_ROWS // 2)
        x[:, own] = rows.x[np.ix_(order[np.r_[evenly, at_random]], own)]
    return replace(base, x=x)


def equation_record(parts: ModelParts) -> EquationRecord:
    """The shortest tables that are close enough, on the fit's own rows and on unusual ones."""
    design, probes = parts.design, (parts.rows.covariates, _unusual_rows(parts))
    classes, exact = tuple(map(str, design.classes)), list(map(parts.risk.probabilities, probes))
    for fineness in _FINENESS:
        tables = _tabulated(parts, fineness)
        record = EquationRecord(tables, parts.risk.used, design.response, classes, design.offset_name)
        own, unusual = (
            np.abs(record.risks(design, rows) - risks).max(axis=1)
            for rows, risks in zip(probes, exact, strict=True)
        )
        usual, worst = quantiles(own, parts.rows.draws, [0.99])[0], max(own.max(), unusual.max())
        if usual <= _CLOSE and worst <= _FAIR:
            break
    notes = [
        f"The risks are within {np.ceil(1000 * usual) / 1000:.3f} of the fit's own for 99% of its rows. The "
        f"worst error found anywhere in their range is {np.ceil(1000 * worst) / 1000:.3f}."
    ]
    if "index2" in tables.get("index", ()):
        notes.append(
            "These two indices span the same plane as the fit's own, but are turned to suit the grid."
        )
    if parts.adjusting:
        notes.append("These coefficients are for prediction. Report an effect from the fit's summary.")
    if sum(map(len, tables.values())) > _LONG and len(set(parts.rows.term[parts.risk.used])) > _FEW_TERMS:
        notes.append("A fit with max_terms has a shorter equation; term_path() shows what that would lose.")
    return _with_levels(parts, replace(record, notes=tuple(notes)))
