"""What ``plot("terms")`` shows: each index, curve and additive factor in log odds, with its limits."""

from dataclasses import replace
from typing import Any

import numpy as np

from sdrbinary.core.rounding import ranked
from sdrbinary.core.sample import Floats
from sdrbinary.design import Design
from sdrbinary.formats.labels import readable, shortened
from sdrbinary.formats.numbers import quantiles
from sdrbinary.inference.estimates import Estimate
from sdrbinary.reports.levels import level_effects
from sdrbinary.reports.parts import ADDITIVE, ModelParts
from sdrbinary.reports.plots.axis import Axis
from sdrbinary.reports.plots.style import NO_DIRECTION, Message
from sdrbinary.reports.plots.terms import LEVEL_ARRAYS, LevelEffects, Panel, TermPanels

_POINTS = 70
_NAMED = 3
_MOST_LEVELS = 16
"""Of a panel."""
_JOINED_NAME = 18
_LABEL_WIDTH = 40
_LONGEST_NAME = 34
_SLICES = {"low": 0.1, "high": 0.9}
"""The quantiles of a second index at which the link is drawn too."""


def _percentiles(axis: Axis, values: Floats, weight: Floats) -> Floats:
    """Those that lie on the axis, for a rug."""
    found = quantiles(values, weight, np.arange(1, 100) / 100)
    return found[axis.held(found) == found]


def _index_label(parts: ModelParts, k: int) -> str:
    """With its largest loadings, so that the panel can be read without the summary."""
    loadings = parts.estimate.loadings[:, parts.places[k]]
    used = np.flatnonzero(loadings)
    used = used[ranked(np.abs(loadings[used]))]
    if (only := parts.only_column(k)) is not None:
        return shortened(only.name, _LONGEST_NAME)
    named = {j: parts.index_pieces[j] for j in used[:_NAMED].tolist()}
    terms = [
        f"{shortened(readable(piece.name, piece.term), _LONGEST_NAME)} ({loadings[j]:.2f}),"
        for j, piece in named.items()
    ]
    lines = [f"{parts.index_names[k]}, with the loadings"]
    for term in terms + [f"and {len(used) - _NAMED:,} more"] * (len(used) > _NAMED):
        if len(lines) > 1 and len(lines[-1]) + len(term) < _LABEL_WIDTH:
            lines[-1] += f" {term}"
        else:
            lines.append(term)
    return "\n".join(lines).removesuffix(",")


def _index_panel(parts: ModelParts, k: int) -> Panel:
    values, weight, names = parts.readings(k), parts.rows.weight, parts.index_names
    axis = Axis.of(_index_label(parts, k), values, weight)
    grid = axis.grid(_POINTS + 2 * len(parts.risk.link.basis.centres))  # each bump can be a wave
    indices, slices = parts.along_index(k, grid), {}
    if len(names) == 2 and len(parts.design.classes) == 2:
        for word, level in _SLICES.items():
            moved = indices.copy()
            moved[:, 1 - k] = quantiles(parts.indices[:, 1 - k], weight, [level])
            slices[f"{names[1 - k]} {word}"] = parts.link(moved)[:, 0]
    log_odds = parts.link(indices)
    root = parts.estimate.risk_errors.of_link(parts.risk, parts.whitened(indices))
    limits = parts.limits(log_odds, parts.log_odds_errors(root))
    held = f"the other {'index' if len(names) == 2 else 'indices'} at the median" * (len(names) > 1)
    title = "link(index)" if len(names) == 1 else f"link, along {names[k]}"
    percentiles = _percentiles(axis, values, weight)
    return Panel(title, "Log odds", axis.remarked(held), grid, log_odds, *limits, slices, percentiles)


def _curve_panel(parts: ModelParts, place: int) -> Panel:
    curve, weight = parts.curves[place], parts.rows.weight
    column = int(np.flatnonzero(parts.risk.basis[:, place])[0])
    axis = Axis.of(shortened(curve.name, _LONGEST_NAME), curve.values, weight)
    assert curve.knots is not None
    grid = np.union1d(axis.grid(_POINTS // 2), axis.held(curve.knots))
    smooth = parts.risk.smoothed.tolist().index(column)
    root = parts.estimate.risk_errors.of_smooth(smooth, parts.standardized(column, grid))
    log_odds, axis = curve.at(grid), axis.remarked()
    limits = parts.limits(log_odds, parts.log_odds_errors(root))
    percentiles = _percentiles(axis, curve.values, weight)
    return Panel(
        f"curve({curve.name})", "Added to the log odds", axis, grid, log_odds, *limits, {}, percentiles
    )


def _joined(tables: list[LevelEffects]) -> LevelEffects:
    if len(tables) == 1:
        return tables[0]
    tables = [table.labelled(_JOINED_NAME) for table in tables]
    arrays: dict[str, Any] = {
        name: np.vstack([getattr(table, name) for table in tables]) for name in LEVEL_ARRAYS
    }
    return replace(tables[0], name=ADDITIVE, levels=sum((table.levels for table in tables), ()), **arrays)


def _level_panels(parts: ModelParts) -> tuple[LevelEffects, ...]:
    """Terms share a panel while it has room. The terms of a straight link are in its index's panel too."""
    groups: list[list[LevelEffects]] = []
    for table in level_effects(parts, _MOST_LEVELS):
        shown = replace(
            table.shortened(_MOST_LEVELS), is_in_index=parts.is_straight and not parts.additive_pieces
        )
        sizes = [sum(len(each.labelled().levels) for each in (*group, shown)) for group in groups]
        roomy = [group for group, size in zip(groups, sizes, strict=True) if size <= _MOST_LEVELS]
        if roomy:
            roomy[0].append(shown)
        else:
            groups.append([shown])
    return tuple(map(_joined, groups))


def term_panels(design: Design, estimate: Estimate) -> TermPanels | Message:
    """In the order of the directions. The bands take the directions as given."""
    parts = ModelParts(design, estimate.refined('plot("terms")'))
    if not parts.estimate.refinement.model.d:
        return NO_DIRECTION
    panels = {int(place): _index_panel(parts, k) for k, place in enumerate(parts.places)}
    panels |= {place: _curve_panel(parts, place) for place in parts.curves}
    first, *others = map(str, design.classes)
    of = f"{design.response} = {others[0]}" if len(others) == 1 else f"each class against {first}"
    ordered = tuple(panels[k] for k in sorted(panels))
    return TermPanels(f"The log odds of {of}", tuple(others), ordered, _level_panels(parts))
