"""The actions that give a variable's effects."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.design import Design
from sdrbinary.design.encoder import Encoder
from sdrbinary.design.r_frames import factor_of
from sdrbinary.design.variables import Variables
from sdrbinary.effects import contrasts, marginal
from sdrbinary.effects.populations import Target
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.reports.plots.risks import EffectCurve

from ..inputs import Request, column_of
from ..packing import Fields, numbers, positions, strings, unpacked
from .recall import recalled
from .tables import rows_of, table_fields

_R_NAMES = {
    "use contrast": "use risk_contrast",
    " as data": " as newdata",
    "pvalue_equal": "p.value.equal",
}


class _VariablesInR(Variables):
    """The user's own variables in some `rows` of R's table, from what `python_variables` wrote."""

    def __init__(self, request: Request, design: Design, fields: Fields, rows: Ints) -> None:
        self.fields, self.each = fields, {one["name"]: one for one in fields["each"]}
        self.places = {name: j for j, name in enumerate(request.fields["columns"])}
        self.by_level: dict[tuple[int, ...], Floats] = {}
        self.inputs = {name: tuple(one["levels"] or ()) or None for name, one in self.each.items()}
        columns: dict[Hashable, Any] = {
            name: unpacked(one["values"])[rows] for name, one in self.each.items()
        }
        for name, levels in self.inputs.items():
            if levels:
                columns[name] = factor_of(columns[name], levels)
        super().__init__(pd.DataFrame(columns, rows), design)
        self.terms_reading = {
            name: {request.fields["terms"][int(j) - 1] for j in unpacked(one["columns"])}
            for name, one in self.each.items()
        }

    def _asked(self, action: str, rows: Any, name: Hashable, values: Any, *more: Any) -> Floats:
        """(rows, any), with the variable at these `values`. An undefined cell is NaN."""
        values = strings(values) if self.inputs[name] else numbers(values)
        reply = self.fields[action](positions(rows), list(self.each).index(name) + 1, values, *more)
        if isinstance(reply, str):
            raise ValueError(reply)
        cells = unpacked(reply).reshape(len(rows), -1, order="F")
        return np.where(np.isinf(cells), np.nan, cells)

    def _coded(self, encoder: Encoder, frame: pd.DataFrame, name: Hashable, column: pd.Series) -> Floats:
        wanted, one = tuple(self.places[label] for label in encoder.coded_names), self.each[name]
        if one["plain"] and len(wanted) == 1:
            return column.to_numpy(float)[:, None]
        if not (levels := self.inputs[name]):
            return self._asked("encode", frame.index, name, column, positions(wanted))
        if not one["alone"]:
            return self._asked("encode", frame.index, name, column.iloc[:1], positions(wanted))
        # Terms that read nothing else are the same in every row, so one call gives every level's.
        if wanted not in self.by_level:
            rows = frame.index[:1].repeat(len(levels))
            self.by_level[wanted] = self._asked("encode", rows, name, levels, positions(wanted))
        return np.broadcast_to(self.by_level[wanted][levels.index(column.iloc[0])], (len(frame), len(wanted)))

    def _offset_change(self, frame: pd.DataFrame, name: Hashable, column: pd.Series) -> Floats:
        return self._asked(
            "offset_change", frame.index, name, column.iloc[:1] if self.inputs[name] else column
        )[:, 0]


def _target(request: Request, design: Design, own: Variables, fields: Fields) -> Target:
    if fields["variables"] is None:
        flags = None if fields["flags"] is None else unpacked(fields["flags"])[design.rows] > 0
        return Target.of_table(design, own, flags)
    cells = unpacked(fields["matrix"]).reshape(-1, len(request.fields["columns"]) + 1, order="F")
    cells = np.where(np.isinf(cells), np.nan, cells)
    others = _VariablesInR(request, design, fields["variables"], np.arange(len(cells)))
    covariates = request.coded(design, cells[:, :-1], None if design.sample.offset is None else cells[:, -1])
    return Target.of_others(design, others, others.frame, covariates, np.any(np.isnan(covariates.x), axis=1))


def scenarios_of(asked: Fields) -> Scenarios:
    """From what `effect_fields` of R/findings.R wrote. An action gets one for each fit of a pool."""
    saved, rows = asked["saved"], asked["rows"]
    result, request = recalled(saved), Request(saved["request"])
    design, by = result._design, rows["by"]
    own = _VariablesInR(request, design, rows["variables"], design.rows)
    if rows["groups"] is not None:
        by = column_of(rows["groups"]).iloc[design.rows].set_axis(design.index)
    return Scenarios(design, result._estimate, own, _target(request, design, own, rows["target"]), by)


def _in_r(text: str) -> str:
    for ours, theirs in _R_NAMES.items():
        text = text.replace(ours, theirs)
    return text


def _findings(frame: pd.DataFrame, by: Hashable, notes: Iterable[str], **labels: Fields) -> Fields:
    """The groups come first, in a column named after `by`."""
    table = table_fields((frame if by is None else frame.droplevel(0)).rename(columns=_in_r), **labels)
    if by is not None:
        table = {"by" if by in table else str(by): _as_given(frame.index.get_level_values(0)), **table}
    return {"table": table, "notes": strings(map(_in_r, notes))}


def _values(scenarios: Scenarios, term: str, given: Fields) -> list[Any]:
    is_number = scenarios.variables.inputs[scenarios.variable(term)] is None and given["numbers"] is not None
    return unpacked(given["numbers"]).tolist() if is_number else given["text"]


def marginal_effects(asked: list[Fields], alpha: float, dummy: bool) -> Fields:
    tables = list(map(scenarios_of, asked))
    scenarios, effects = tables[0], marginal.marginal_effects(tables, dummy)
    frame, inputs = effects.summary_frame(alpha), scenarios.variables.inputs
    split: dict[Hashable, tuple[Hashable, str]] = {
        f"{name}[T.{level}]": (name, level) for name, levels in inputs.items() for level in levels or ()
    }
    terms, levels = zip(*(split.get(row, (row, "")) for row in rows_of(frame)), strict=True)
    return _findings(frame, scenarios.by, effects.notes, term=strings(terms), level=strings(levels))


def contrast(asked: list[Fields], term: str, ends: list[Fields], alpha: float) -> Fields:
    tables = list(map(scenarios_of, asked))
    scenarios = tables[0]
    (a,), (b,) = (_values(scenarios, term, end) for end in ends)
    frame = contrasts.contrast(tables, term, a, b).table(alpha)
    return _findings(frame, scenarios.by, frame.attrs["notes"], measure=strings(rows_of(frame)))


def _as_given(values: Iterable[Any]) -> Fields:
    values = list(values)
    return strings(values) if isinstance(values[0], str) else numbers(values)


def average_risk(asked: list[Fields], term: str, given: Fields | None, alpha: float) -> Fields:
    tables = list(map(scenarios_of, asked))
    scenarios = tables[0]
    frame = contrasts.average_risk(tables, term, given and _values(scenarios, term, given)).table(alpha)
    return _findings(frame, scenarios.by, frame.attrs["notes"], value=_as_given(rows_of(frame)))


def effect_curve(asked: list[Fields], term: str) -> Fields:
    curve = EffectCurve.of(scenarios_of(asked[0]), term)
    band = {name: numbers(values) for name, values in vars(curve.band).items()}
    return {
        "name": curve.name,
        "values": _as_given(curve.values),
        "band": band,
        "quantiles": numbers(curve.quantiles),
    }


ACTIONS = (marginal_effects, contrast, average_risk, effect_curve)
