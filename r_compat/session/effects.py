"""The actions that give a variable's effects."""

from collections.abc import Hashable, Iterable
from typing import Any

from sdrbinary.api import contrasts, marginal
from sdrbinary.api.populations import Target
from sdrbinary.api.results import Results
from sdrbinary.api.scenarios import Scenarios

from ..inputs import Request, Variables
from ..packing import Fields, numbers, strings, unpacked
from .recall import recalled
from .tables import rows_of, table_fields


def _scenarios(saved: Fields, variables: Fields) -> tuple[Results, Scenarios]:
    result = recalled(saved)
    own = Variables(Request(saved["request"]), result.design, variables)
    estimate, target = result.estimate.refined("An effect on the risk"), Target.of_table(result.design, own)
    return result, Scenarios(result.design, estimate, own, target, None)


def _values(scenarios: Scenarios, term: str, given: Fields) -> list[Any]:
    is_number = scenarios.variables.inputs[scenarios.variable(term)] is None and given["numbers"] is not None
    return unpacked(given["numbers"]).tolist() if is_number else given["text"]


def marginal_effects(saved: Fields, variables: Fields, alpha: float, dummy: bool) -> Fields:
    scenarios = _scenarios(saved, variables)[1]
    effects = marginal.marginal_effects(scenarios, dummy)
    frame, inputs = effects.summary_frame(alpha), scenarios.variables.inputs
    split: dict[Hashable, tuple[Hashable, str]] = {
        f"{name}[T.{level}]": (name, level) for name, levels in inputs.items() for level in levels or ()
    }
    terms, levels = zip(*(split.get(row, (row, "")) for row in rows_of(frame)), strict=True)
    return {
        "table": table_fields(frame, term=strings(terms), level=strings(levels)),
        "notes": strings(effects.notes),
    }


def contrast(saved: Fields, variables: Fields, term: str, ends: list[Fields], alpha: float) -> Fields:
    scenarios = _scenarios(saved, variables)[1]
    (a,), (b,) = (_values(scenarios, term, end) for end in ends)
    frame = contrasts.contrast(scenarios, term, a, b).table(scenarios.design.classes, alpha)
    return {"table": table_fields(frame, measure=strings(rows_of(frame)))}


def _as_given(values: Iterable[Any]) -> Fields:
    values = list(values)
    return strings(values) if isinstance(values[0], str) else numbers(values)


def average_risk(saved: Fields, variables: Fields, term: str, given: Fields | None, alpha: float) -> Fields:
    scenarios = _scenarios(saved, variables)[1]
    found = contrasts.average_risk(scenarios, term, given and _values(scenarios, term, given))
    frame = found.table(scenarios.design.classes, alpha)
    return {"table": table_fields(frame, value=_as_given(rows_of(frame)))}


def effect_curve(saved: Fields, variables: Fields, term: str) -> Fields:
    curve = contrasts.effect_curve(_scenarios(saved, variables)[1], term)
    band = {name: numbers(values) for name, values in vars(curve.band).items()}
    return {
        "name": curve.name,
        "values": _as_given(curve.values),
        "band": band,
        "quantiles": numbers(curve.quantiles),
    }


ACTIONS = (marginal_effects, contrast, average_risk, effect_curve)
