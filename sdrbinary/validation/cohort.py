"""Another table, on which a fit is scored as it stands."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core import checks
from sdrbinary.core.conditions import DataError, Problem, warn_of
from sdrbinary.core.sample import Ints, Mask, Sample
from sdrbinary.core.weights import are_whole, interpret
from sdrbinary.core.wording import quoted, show
from sdrbinary.design import Design, Table, read_arguments
from sdrbinary.design.build import survey_of
from sdrbinary.design.frames import as_frame
from sdrbinary.design.grouping import nested, stratum_problems
from sdrbinary.design.response import unstated_weights
from sdrbinary.design.rows import Rows
from sdrbinary.validation.rows import HeldOut


class _AsFitted:
    def __repr__(self) -> str:
        return "<as fitted>"


AS_FITTED: Any = _AsFitted()
"""The default of an option that names the same column as the fit's did."""


def _as_fitted(design: Design, option: str, columns: set[str]) -> list[str] | None:
    if option not in design.design_columns:
        return None
    name = design.design_columns[option]
    # Several columns that were combined have their names joined.
    for names in ([str(name)], str(name).split(":")) if name is not None else ():
        if columns.issuperset(names):
            return names
    lacking = "as values" if name is None else f"as {show(name)}, which data lacks"
    raise ValueError(
        f"The fit was given {option} {lacking}. Pass {option}= for the new rows, or {option}=None for none."
    )


def cohort_table(design: Design, data: Any, y: Any, given: dict[str, Any]) -> Table:
    """The response, weights, clusters and strata of `data`. By default they are read as the fit's were."""
    columns = set(map(str, as_frame(data, "data").columns))
    options = {
        option: _as_fitted(design, option, columns) if value is AS_FITTED else value
        for option, value in given.items()
    }
    if y is not None and not isinstance(y, str):
        return read_arguments(y, data, **options)
    response = design.response if y is None else y
    if response in columns:
        return read_arguments(f"`{response}` ~ .", data, **options)
    if y is not None or design.formula is None or response.isidentifier():
        raise ValueError(
            f"data has no column {show(response)} for the response. Pass it, or its name, as y=."
        )
    return read_arguments(f"{response} ~ .", data, **options)


def _labels(response: pd.Series, classes: tuple[Any, ...]) -> Ints:
    codes, values = pd.factorize(response)
    number = {label: k for k, label in enumerate(classes)}
    if unknown := [value for value in values.tolist() if value not in number]:
        raise ValueError(
            f"The response has values that the fit has not seen: {quoted(unknown)}. Its classes are "
            f"{quoted(classes)}."
        )
    return np.array([number[value] for value in values.tolist()], dtype=np.intp)[codes]


def cohort_rows(
    table: Table, classes: tuple[Any, ...], incomplete: Mask, weight_type: str | None
) -> tuple[HeldOut, Ints]:
    """The rows that can be scored, and their positions. `incomplete` marks those that have no risk."""
    if weight_type is not None:
        checks.choice("weight_type", weight_type, ("frequency", "sampling"))
    rows = Rows.of(table, weight_type)
    rows.leave_out("predictors", incomplete)
    if not len(used := rows.used):
        raise ValueError("data has no complete row to score.")
    weight, label = rows.weight[used], _labels(table.response.iloc[used], classes)
    cluster, stratum = (
        None if column is None else pd.factorize(column.iloc[used])[0]
        for column in (table.cluster, table.strata)
    )
    if cluster is not None and stratum is not None:
        cluster = nested(cluster, stratum)
    problems: list[Problem] = []
    if weight_type is None and are_whole(weight) and weight.max() > 1.5:
        problems.append(unstated_weights(weight, "weights"))
    if table.strata is not None and table.survey is None:
        problems += stratum_problems(table.strata.iloc[used], cluster, rows.counts[used])
    if problems:
        raise DataError(problems)
    if rows.n_missing:
        warn_of(replace(rows.warning(), remedy=""))
    everyone, ones = np.arange(len(used)), np.ones(len(used))
    no_columns = np.empty((len(used), 0))
    sample = Sample(no_columns, label, weight, everyone[:0], len(classes), ones, cluster, stratum=stratum)
    sample = interpret(replace(sample, survey=survey_of(table, used)), weight_type, False)[0]
    return HeldOut(sample, np.zeros_like(everyone), sample.sampling), used
