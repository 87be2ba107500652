"""The actions that give a variable's effects."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.effects import contrasts, marginal
from sdrbinary.effects.pooled_findings import average_risks, pooled_finding, pooled_margins
from sdrbinary.effects.populations import Target
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.reports.effect_curve import effect_curve as curve_of

from ..inputs import Request, Variables
from ..packing import Fields, numbers, strings, unpacked
from .recall import recalled
from .tables import rows_of, table_fields

_R_NAMES = {
    "use contrast": "use risk_contrast",
    "them as data": "them as newdata",
    "pvalue_equal": "p.value.equal",
}


def _target(request: Request, own: Variables, fields: Fields) -> Target:
    design = own.design
    if fields["variables"] is None:
        flags = None if fields["flags"] is None else unpacked(fields["flags"])[design.rows] > 0
        return Target.of_table(design, own, flags)
    rows = np.arange(fields["variables"]["size"])
    others = Variables(request, design, fields["variables"], rows)
    covariates = others.scenarios(rows)()
    incomplete = np.isnan(covariates.x.sum(axis=1))
    return Target.of_others(design, others, replace(covariates, x=np.nan_to_num(covariates.x)), incomplete)


def scenarios_of(asked: Fields) -> Scenarios:
    """From what `effect_fields` of R/findings.R wrote. An action gets one for each fit of a pool."""
    saved, rows = asked["saved"], asked["rows"]
    result, request = recalled(saved), Request(saved["request"])
    own = Variables(request, result._design, rows["variables"], result._design.rows)
    estimate = result._estimate.refined("An effect on the risk")
    return Scenarios(result._design, estimate, own, _target(request, own, rows["target"]), rows["by"])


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


def _table(parts: list[contrasts.Finding], scenarios: Scenarios, alpha: float) -> pd.DataFrame:
    return (pooled_finding(parts) if len(parts) > 1 else parts[0]).table(scenarios.design.classes, alpha)


def _values(scenarios: Scenarios, term: str, given: Fields) -> list[Any]:
    is_number = scenarios.variables.inputs[scenarios.variable(term)] is None and given["numbers"] is not None
    return unpacked(given["numbers"]).tolist() if is_number else given["text"]


def marginal_effects(asked: list[Fields], alpha: float, dummy: bool) -> Fields:
    tables = list(map(scenarios_of, asked))
    scenarios = tables[0]
    parts = [marginal.marginal_effects(table, dummy) for table in tables]
    effects = pooled_margins(parts) if len(parts) > 1 else parts[0]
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
    frame = _table([contrasts.contrast(table, term, a, b) for table in tables], scenarios, alpha)
    return _findings(frame, scenarios.by, frame.attrs["notes"], measure=strings(rows_of(frame)))


def _as_given(values: Iterable[Any]) -> Fields:
    values = list(values)
    return strings(values) if isinstance(values[0], str) else numbers(values)


def average_risk(asked: list[Fields], term: str, given: Fields | None, alpha: float) -> Fields:
    tables = list(map(scenarios_of, asked))
    scenarios = tables[0]
    frame = _table(average_risks(tables, term, given and _values(scenarios, term, given)), scenarios, alpha)
    return _findings(frame, scenarios.by, frame.attrs["notes"], value=_as_given(rows_of(frame)))


def effect_curve(asked: list[Fields], term: str) -> Fields:
    curve = curve_of(scenarios_of(asked[0]), term)
    band = {name: numbers(values) for name, values in vars(curve.band).items()}
    return {
        "name": curve.name,
        "values": _as_given(curve.values),
        "band": band,
        "quantiles": numbers(curve.quantiles),
    }


ACTIONS = (marginal_effects, contrast, average_risk, effect_curve)
