"""The actions that validate a fit, and that pool several."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sdrbinary.api import pooling
from sdrbinary.design import read_arguments
from sdrbinary.validation.cohort import cohort_rows
from sdrbinary.validation.scoring import Subgroups, Validation

from ..inputs import Request, column_of
from ..packing import Fields, numbers, strings, unpacked
from .recall import recalled


def _columns(frame: pd.DataFrame) -> Fields:
    return {name: numbers(column) for name, column in frame.items()}


def _scores(frame: pd.DataFrame) -> Fields:
    """Any groups come first, and then the models."""
    labels = {"model": strings(frame.index.get_level_values(-1))}
    if frame.index.nlevels > 1:
        name = frame.index.names[0]
        labels = {
            "by" if name in (*labels, *frame) else name: strings(frame.index.get_level_values(0)),
            **labels,
        }
    return {**labels, **_columns(frame)}


def _validation_fields(found: Validation) -> Fields:
    decision = found._decision if len(found._classes) == 2 else None
    roc = found.roc_curve
    return {
        "table": _scores(found.table),
        "by_class": None if decision else _scores(found.by_class),
        "dimensions": numbers(found.dimensions),
        "predictions": numbers(found.predictions),
        "calibration": [
            {"name": name, "centres": numbers(groups.centres), "rates": numbers(groups.rates[:, 0])}
            for name, groups in found._calibration.groups.items()
        ],
        "calibration_curve": _columns(found.calibration_curve),
        "roc_curve": {roc.index.name: numbers(roc.index), **_columns(roc.rename(columns=str))},
        "net_benefit": decision and _columns(found.net_benefit().reset_index()),
        "decision_curve": decision and _columns(found.net_benefit(decision.thresholds).reset_index()),
        "benefit_limits": decision and numbers(decision.limits),
    }


def validation(saved: Fields, options: Fields, by: Fields | None) -> Fields:
    # R's rows have no labels that Python shares, so they are paired by position.
    fit = recalled(saved)
    groups = None if by is None else column_of(by).iloc[fit._design.rows]
    subgroups = None if groups is None else Subgroups.of(groups)
    return _validation_fields(replace(fit.validate(**options), _by=subgroups))


def new_rows_validation(fields: Fields, by: Fields | None) -> Fields:
    """R has predicted the new rows, and sends their risks in place of a model matrix."""
    request, classes = Request(fields), tuple(fields["levels"])
    risks, options = unpacked(fields["x"]).reshape(-1, len(classes), order="F"), request.options
    weight_type = options.pop("weight_type")
    table = read_arguments(request.response, risks, **options)
    rows, used = cohort_rows(table, classes, np.asarray(np.isnan(risks).any(axis=1)), weight_type)
    subgroups = None if by is None else Subgroups.of(column_of(by))
    scored, index = {fields["estimator"]: risks[used]}, table.response.index
    return _validation_fields(
        Validation(scored, rows, used, index, fields["response"], classes, (fields["d"],), subgroups)
    )


def pool(saved: list[Fields]) -> Fields:
    pooled = pooling.pool(map(recalled, saved))
    record = pooled._adjusting
    adjusting = {"coefficients": record.estimates.centre, "covariance": record.covariance}
    adjusting |= {"df": pooled.adjusted["df"], "fmi": pooled.adjusted["fmi"]}
    return {
        "adjusting": {name: numbers(values) for name, values in adjusting.items()},
        "dimension": {"d": numbers(pooled.dimension.index), "share": numbers(pooled.dimension)},
        "selected": {"term": strings(pooled.selected.index), "share": numbers(pooled.selected)},
        "summary": strings(pooled.summary().as_text().splitlines()),
    }


ACTIONS = (validation, new_rows_validation, pool)
