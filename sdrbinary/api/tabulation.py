"""From the parts of a model to the shortest and roundest tables that keep its risks."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import softmax

from sdrbinary.api.parts import Parts, Piece, quantiles
from sdrbinary.core.rounding import NEGLIGIBLE, TINY
from sdrbinary.core.sample import Floats
from sdrbinary.reports.equation import CONSTANT, Tables, interpolated

_TOLERANCE = 0.004
"""In risk: of the link's table, and of each sum. Their worst errors seldom fall on the same row."""
_FOR_KNOTS = 0.75
"""The share of a tolerance that leaving knots out may use. Rounding has the rest."""
_STEEPEST = 0.25
"""Of a risk, in its log odds."""
_FLATTEST = 0.01
"""No smaller slope is trusted, since a large error in the log odds would leave the flat part."""
_GRID = {1: 400, 2: 80}
"""By the number of indices: the values of each that are tried, evenly spaced, and as many quantiles."""
_OTHER_ROWS = 100
"""So many rows show what the other parts can add to the link."""
_MOST_DIGITS = 15


def _rounded(values: Floats, steps: Floats | float) -> Floats:
    """Each to the largest power of ten that is within its step."""
    decimals = np.broadcast_to(-np.floor(np.log10(steps)), values.shape).astype(int)
    pairs = zip(values.ravel().tolist(), decimals.ravel().tolist(), strict=True)
    return np.reshape([round(value, digits) + 0.0 for value, digits in pairs], values.shape)


def _knots(at: Callable[[Floats], Floats], grid: Floats, allowed: Floats) -> Floats:
    """Few round values, between which lines stay within `allowed` of the function `at` on all the `grid`."""
    exact, chosen = at(grid), np.array([0, len(grid) - 1])

    def excess(knots: Floats, heights: Floats) -> Floats:
        return np.max(np.abs(interpolated(knots, heights, grid) - exact) / allowed, axis=1)

    while (errors := excess(grid[chosen], exact[chosen])).max() > _FOR_KNOTS:
        chosen = np.union1d(chosen, [errors.argmax()])
    gaps = np.diff(grid[chosen]) + TINY
    room = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
    for digits in range(_MOST_DIGITS):
        knots = np.unique(_rounded(grid[chosen], room / 10**digits))
        if excess(knots, at(knots)).max() <= (1 + _FOR_KNOTS) / 2:
            break
    return knots


def _frame(values: Floats, rows: list[str] | Floats, name: str, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(values, pd.Index(rows, name=name), columns)


def _sum_tables(
    keys: tuple[str, str], pieces: list[Piece], constant: Floats, names: list[str], slope: Floats
) -> Tables:
    """The straight pieces in a table, and each of the others in one. The risk has that `slope` in each sum."""
    lines = [piece for piece in pieces if piece.knots is None]
    curves = [(piece, piece.knots) for piece in pieces if piece.knots is not None]
    # Independent errors add in squares.
    allowed = _TOLERANCE / slope / np.sqrt(max(len(curves), 1))
    step = _TOLERANCE * (1 - _FOR_KNOTS) / slope / np.sqrt(len(pieces) + 1)
    coefficients = []
    for piece in lines:
        reach = np.abs(piece.values - piece.mean).max()
        two_digits = np.where(np.abs(piece.slope) * reach > NEGLIGIBLE, np.abs(piece.slope) / 10, np.inf)
        coefficients.append(_rounded(piece.slope, np.minimum(2 * step / reach, two_digits)))
        constant = constant - piece.mean * coefficients[-1]
    rows = [CONSTANT, *(piece.name for piece in lines)]
    tables = {keys[0]: _frame(np.array([_rounded(constant, 2 * step), *coefficients]), rows, "column", names)}
    for piece, grid in curves:
        knots = _knots(piece.at, grid, allowed)
        tables[f"{keys[1]}({piece.name})"] = _frame(
            _rounded(piece.at(knots), 2 * step), knots, piece.name, names
        )
    return tables


def _risk_slopes(parts: Parts, link: Floats) -> Floats:
    """(any,): how fast a risk can change with the log odds where the link is `link` (any, K − 1)."""
    rows = parts.rows
    others = parts.risk.log_odds(rows.covariates) - parts.link(parts.indices)
    ordered = others[np.argsort(others.sum(axis=1), kind="stable")]
    slopes = np.full(len(link), _FLATTEST)
    for other in np.unique(
        ordered[np.linspace(0, rows.n_rows - 1, _OTHER_ROWS).astype(int)].round(2), axis=0
    ):
        risks = softmax(np.vstack([np.zeros(len(link)), (link + other).T]), axis=0)
        slopes = np.maximum(slopes, np.max(risks * (1 - risks), axis=0))
    return slopes


def _grids(parts: Parts) -> list[Floats]:
    size, grids = _GRID[len(parts.places)], []
    for values in parts.indices.T:
        ends = parts.link_ends if len(parts.places) == 1 else (values.min(), values.max())
        bulk = quantiles(values, parts.rows.weight, np.linspace(0, 1, size))
        grid = np.unique(np.r_[np.linspace(*ends, size), np.clip(bulk, *ends)])
        grids.append(grid[np.r_[True, np.diff(grid) > np.sqrt(NEGLIGIBLE) * np.ptp(grid)]])
    return grids


def _link_tables(parts: Parts, outputs: list[str]) -> tuple[Tables, Floats]:
    """The tables, and the steepest slope of a risk in each index."""
    grids, names = _grids(parts), parts.index_names

    def on(axes: list[Floats]) -> Floats:
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        return parts.link(points.reshape(-1, len(axes))).reshape(*points.shape[:-1], -1)

    exact = on(grids)
    slopes = _risk_slopes(parts, exact.reshape(-1, len(outputs))).reshape(*exact.shape[:-1], 1)
    allowed = np.broadcast_to(_TOLERANCE / slopes, exact.shape)

    def knots_along(k: int) -> Floats:
        def by_value(values: Floats) -> Floats:
            return np.moveaxis(values, k, 0).reshape(values.shape[k], -1)

        return _knots(lambda at: by_value(on([*grids[:k], at, *grids[k + 1 :]])), grids[k], by_value(allowed))

    knots = [knots_along(k) for k in range(len(grids))]
    steepest = np.array([np.max(np.abs(np.gradient(exact, g, axis=k)) * slopes) for k, g in enumerate(grids)])
    heights = _rounded(on(knots), _TOLERANCE / _STEEPEST)
    if len(knots) == 1:
        return {"link": _frame(heights, knots[0], names[0], outputs)}, steepest
    keys = ["link"] if len(outputs) == 1 else [f"link, {output}" for output in outputs]
    rows, columns = (pd.Index(values, name=name) for values, name in zip(knots, names, strict=True))
    return {key: pd.DataFrame(heights[..., k], rows, columns) for k, key in enumerate(keys)}, steepest


def _gaps(parts: Parts, shown: set[str]) -> Tables:
    design, fills = parts.design, {}
    for encoder in (design.encoder, design.adjust_encoder):
        if encoder is not None and encoder.fill is not None:
            pairs = zip(map(str, encoder.coded_names), encoder.fill, strict=True)
            fills |= {name: float(f"{value:.6g}") for name, value in pairs if name in shown}
    return {"gaps": _frame(np.array(list(fills.values())), list(fills), "column", ["value"])} if fills else {}


def tabulated(parts: Parts) -> Tables:
    """A straight link is multiplied out, so that any number of indices needs no table of its own."""
    classes, free = parts.design.classes, len(parts.places)
    outputs = ["log odds"] if len(classes) == 2 else list(map(str, classes[1:]))
    inside, outside = list(parts.index_pieces.values()), [*parts.curves.values(), *parts.adjusting]
    constant, tables = np.full(len(outputs), -parts.risk.mean_offset), {}
    pieces = [*inside, *outside]
    if parts.is_straight:
        constant += parts.link(np.zeros((1, free)))[0]
        outside = [*(piece.times(parts.link_slopes) for piece in inside), *outside]
    elif free not in _GRID:
        raise ValueError(
            f"equation needs a table of the link, which can have two indices at most; this fit has {free}. "
            "Use predict, or a fit with fewer directions from with_dimension."
        )
    else:
        link, steepest = _link_tables(parts, outputs)
        slope = np.maximum(steepest, _STEEPEST)
        tables = _sum_tables(("index", "index"), inside, np.zeros(free), parts.index_names, slope) | link
    tables |= _sum_tables(("linear", "curve"), outside, constant, outputs, np.full(len(outputs), _STEEPEST))
    if "index" in tables and not tables["linear"].to_numpy().any():
        del tables["linear"]
    return tables | _gaps(parts, {piece.name for piece in pieces})
