"""R calling Python, through reticulate. R/python.R is the only caller.

Like `sdrbinary.api`, and unlike the rest of this folder, it is an entry point: nothing imports it.
"""

import multiprocessing
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable
from contextlib import redirect_stderr
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.api import contrasts, estimators, marginal
from sdrbinary.api.populations import Target
from sdrbinary.api.results import Results
from sdrbinary.api.scenarios import Scenarios
from sdrbinary.core.conditions import Problem
from sdrbinary.core.library_path import own_libraries_first
from sdrbinary.core.threads import serial_blas
from sdrbinary.design.arguments import read_arguments
from sdrbinary.design.learning import code_table
from sdrbinary.design.screening import screen
from sdrbinary.reports.records import FitRecord

from .inputs import Request, Variables, column_of
from .packing import Fields, numbers, strings, unpacked
from .record import estimate_fields, inference_fields, ladle_fields, scored

MOST_BYTES = 1 << 30
"""Of the fits that are remembered. The latest is, whatever its size."""
_remembered: list[tuple[Fields, Results]] = []
"""An R object holds no Python object, so a fit is found by its request. The one used last comes last."""
_BROOM_NAMES = {
    **dict.fromkeys(("dy/dx", "risk"), "estimate"),
    **dict.fromkeys(("Std. Err.", "se"), "std.error"),
    "z": "statistic",
    **dict.fromkeys(("Pr(>|z|)", "pvalue"), "p.value"),
    **dict.fromkeys(("Conf. Int. Low", "lower"), "conf.low"),
    **dict.fromkeys(("Cont. Int. Hi.", "upper"), "conf.high"),
}


def _size(fields: Fields) -> int:
    """About what a fit keeps alive: a few copies of its model matrix, its kernels and its curvature."""
    return 4 * len(fields["x"]) + 64 * len(fields["y"]) + (4 << 20)


def _remember(fields: Fields, result: Results) -> Results:
    _remembered[:] = [*(entry for entry in _remembered if entry[0] != fields), (fields, result)]
    while len(_remembered) > 1 and sum(_size(known) for known, _ in _remembered) > MOST_BYTES:
        del _remembered[0]
    return result


def _fitted(request: Request) -> Results:
    return getattr(estimators, request.fields["estimator"])(
        request.response, request.matrix, **request.options
    )


def _recalled(saved: Fields) -> Results:
    """The fit itself if this session remembers it, or else the same again from its numbers and its seed."""
    fields = saved["request"]
    result = next((result for known, result in reversed(_remembered) if known == fields), None)
    if result is None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # they were given the first time
            result = _fitted(Request(fields))
    before, now = unpacked(saved["loadings"]), result.loadings.to_numpy().ravel("F")
    if before.shape != now.shape or not np.allclose(before, now, rtol=0, atol=1e-4):
        raise ValueError("This version of the Python package does not reproduce the saved fit. Fit it again.")
    return _remember(fields, result)


def _record(result: Results, fields: Fields, tests: bool | None) -> FitRecord:
    record = result.record(tests)
    return replace(record, data=replace(record.data, offset=fields["offset_name"]))


def fit(fields: Fields, kept: bytearray, tests: bool | None) -> Fields:
    """`kept` numbers the rows to score. As in glm, those of weight zero are among them."""
    request = Request(fields)
    result = _remember(fields, _fitted(request))
    design, rows = result.design, unpacked(kept).astype(int) - 1
    with serial_blas():
        same = len(rows) == len(design.rows)
        covariates = (
            design.sample.covariates.take(design.row_map) if same else request.covariates(design, rows)
        )
        return {
            **estimate_fields(result, _record(result, fields, tests)),
            "scored": scored(result, covariates),
        }


def screen_columns(
    columns: list[Fields], weights: bytearray | None, index: bytearray, weight_type: str | None
) -> None:
    """Refuse a table by the design step's rules, before R makes its dummies. The response comes first."""
    labels = pd.Index(unpacked(index).astype(int))
    response, *predictors = (column_of(column).set_axis(labels) for column in columns)
    frame, weight = (
        pd.concat(predictors, axis=1),
        None if weights is None else np.nan_to_num(unpacked(weights)),
    )
    has_empty = frame.isna().all().any()  # R cannot code such a factor, even to impute it
    if has_empty or screen(frame, len(frame) if weight is None else max(len(frame), weight.sum())):
        # This names every other fault too.
        table = read_arguments(response, frame, weights=weight)
        code_table(table, "drop" if has_empty else "impute", weight_type)


def inference(saved: Fields) -> Fields | None:
    result = _recalled(saved)
    return inference_fields(result, _record(result, saved["request"], True))


def ladle(saved: Fields, options: Fields) -> Fields:
    return ladle_fields(_recalled(saved).ladle(**options))


def _table(frame: pd.DataFrame, **labels: Fields) -> Fields:
    """With a column for the class, if the rows are in blocks by class."""
    classes = {"class": strings(frame.index.get_level_values(0))} if frame.index.nlevels > 1 else {}
    return {**classes, **labels, **{_BROOM_NAMES.get(name, name): numbers(frame[name]) for name in frame}}


def _rows_of(frame: pd.DataFrame) -> pd.Index:
    return frame.index.get_level_values(-1)


def _scenarios(saved: Fields, variables: Fields) -> tuple[Results, Scenarios]:
    result = _recalled(saved)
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
    terms, levels = zip(*(split.get(row, (row, "")) for row in _rows_of(frame)), strict=True)
    return {
        "table": _table(frame, term=strings(terms), level=strings(levels)),
        "notes": strings(effects.notes),
    }


def contrast(saved: Fields, variables: Fields, term: str, ends: list[Fields], alpha: float) -> Fields:
    scenarios = _scenarios(saved, variables)[1]
    (a,), (b,) = (_values(scenarios, term, end) for end in ends)
    frame = contrasts.contrast(scenarios, term, a, b).table(scenarios.design.classes, alpha)
    return {"table": _table(frame, measure=strings(_rows_of(frame)))}


def _as_given(values: Iterable[Any]) -> Fields:
    values = list(values)
    return strings(values) if isinstance(values[0], str) else numbers(values)


def average_risk(saved: Fields, variables: Fields, term: str, given: Fields | None, alpha: float) -> Fields:
    scenarios = _scenarios(saved, variables)[1]
    found = contrasts.average_risk(scenarios, term, given and _values(scenarios, term, given))
    frame = found.table(scenarios.design.classes, alpha)
    return {"table": _table(frame, value=_as_given(_rows_of(frame)))}


def effect_curve(saved: Fields, variables: Fields, term: str) -> Fields:
    curve = contrasts.effect_curve(_scenarios(saved, variables)[1], term)
    band = {name: numbers(values) for name, values in vars(curve.band).items()}
    return {
        "name": curve.name,
        "values": _as_given(curve.values),
        "band": band,
        "quantiles": numbers(curve.quantiles),
    }


def validation(saved: Fields, options: Fields) -> Fields:
    found = _recalled(saved).validate(**options)
    return {
        "table": _table(found.table, model=strings(found.table.index)),
        "dimensions": numbers(found.dimensions),
        "calibration": [
            {"name": name, "centres": numbers(groups.centres), "rates": numbers(groups.rates[:, 0])}
            for name, groups in found.calibration.groups.items()
        ],
    }


def _condition(raised: BaseException, problems: Iterable[Problem]) -> Fields:
    """R words the `problems` with its own remedies. Where there are none, it shows the message."""
    families = [kind.__name__ for kind in type(raised).__mro__]
    return {
        "classes": strings(families[: families.index("Exception")] or families[:1]),
        "message": str(raised),
        "problems": [
            {
                "kind": found.kind,
                "column": None if found.column is None else str(found.column),
                "facts": found.facts,
                "has_remedy": bool(found.remedy),
            }
            for found in problems
        ],
    }


_EFFECTS = (marginal_effects, contrast, average_risk, effect_curve)
_ACTIONS: dict[str, Callable[..., Any]] = {
    action.__name__: action for action in (fit, screen_columns, inference, ladle, validation, *_EFFECTS)
}


def answer(action: str, *arguments: Any) -> Fields:
    """Run an action, and return its warnings and any error as data, for R to signal as conditions."""
    value, failure = None, None
    # reticulate's own stream calls R, which the thread that draws a progress bar may not do.
    with (
        own_libraries_first(),
        redirect_stderr(sys.__stderr__),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", UserWarning)
        try:
            value = _ACTIONS[action](*arguments)
        except Exception as error:
            failure = _condition(error, getattr(error, "problems", ()))
    heard = [_condition(item.message, getattr(item.message, "problems", ())) for item in caught]  # type: ignore[arg-type]
    return {"value": value, "warnings": heard, "error": failure}


def stop_workers() -> None:
    """R quits without Python's exit handlers, so joblib's workers would hold its output open for minutes."""
    if multiprocessing.active_children():
        from joblib.externals.loky import get_reusable_executor

        get_reusable_executor(reuse=True).shutdown()
