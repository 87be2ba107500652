"""Another table, on which a fit is scored as it stands."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core import checks
from sdrbinary.core.conditions import DataError, warn_of
from sdrbinary.core.sample import Ints, Mask
from sdrbinary.core.threads import serial_blas
from sdrbinary.core.weights import interpret
from sdrbinary.core.wording import not_a_column, quoted, show
from sdrbinary.design import Design, Table, read_arguments
from sdrbinary.design.arguments import response_of
from sdrbinary.design.build import survey_of
from sdrbinary.design.columns import as_labels, as_numbers, is_numeric, places_of
from sdrbinary.design.containers import computed
from sdrbinary.design.factors import in_table_order
from sdrbinary.design.frames import as_frame, has_index, matched, paired_column
from sdrbinary.design.grouping import group_codes, stratum_problems, without_predictors
from sdrbinary.design.response import unstated_weights
from sdrbinary.design.rows import RowSelection, check_not_empty
from sdrbinary.design.table import ResponseRule, Source
from sdrbinary.inference.estimates import Estimate
from sdrbinary.validation.rows import HeldOut
from sdrbinary.validation.scoring import Subgroups, Validation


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


def _cut_as_fitted(design: Design, source: Source, frame: pd.DataFrame) -> pd.Series:
    """For a rule such as ``pd.qcut(x, 2)``, whose classes were intervals of one column in the fitted rows."""
    name, label = source.reads[0], design.sample.label[design.row_map]
    if len(source.reads) == 1 and is_numeric(fitted := design.column(name, "The response")):
        spans = pd.Series(as_numbers(name, fitted)).groupby(label).agg(["min", "max"]).sort_values("min")
        below, above = spans["max"].to_numpy()[:-1], spans["min"].to_numpy()[1:]
        if (below < above).all():
            values, classes = as_numbers(name, frame[name]), as_labels(design.classes)[spans.index]
            response = pd.Series(classes[np.searchsorted(below / 2 + above / 2, values)], frame.index)
            return response.mask(np.isnan(values)).rename(source.label)
    raise ValueError(
        f"The response {show(source.label)} depends on the other rows of the table, so data would be "
        "cut afresh. Write the cut into the formula, or pass the classes of the new rows as y=."
    )


def _computed_response(design: Design, rule: ResponseRule, frame: pd.DataFrame) -> pd.Series:
    """At the cut that the fitted rows gave, if the formula takes it from the rows."""
    source, reads = rule.source, list(rule.source.reads)
    frame = matched(frame, reads, [tuple(reads)], True)
    response = response_of(source, frame, rule.state)
    if in_table_order(source, frame):  # it reads neighbouring rows, as a lead does, and has no cut
        return response
    # A rule that looks at one row at a time gives the rows of a class their label when they are alone too.
    codes, labels = pd.factorize(response)
    for code, label in enumerate(labels[:2]):
        try:
            is_same = set(response_of(source, frame[codes == code], rule.state)) == {label}
        except ValueError:
            is_same = False
        if not is_same:
            return _cut_as_fitted(design, source, frame)
    return response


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
    if y is not None or design.response_rule is None:
        raise ValueError(
            f"data has no column {show(response)} for the response. Pass it, or its name, as y=."
        )
    labels = _computed_response(design, design.response_rule, as_frame(data, "data"))
    return read_arguments(labels if has_index(data) else labels.array, data, **options)


def _labels(response: pd.Series, classes: tuple[Any, ...]) -> Ints:
    codes, values = pd.factorize(response)
    number = places_of(classes)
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
    check_not_empty(table)
    rows = RowSelection(table, weight_type)
    rows.leave_out("predictors", incomplete)
    if not len(used := rows.used):
        raise ValueError("data has no complete row to score.")
    weight, label = rows.weight[used], _labels(table.response.iloc[used], classes)
    cluster, stratum = group_codes(table, used)
    problems = unstated_weights(weight, weight_type)
    if table.strata is not None and table.survey is None:
        problems += stratum_problems(table.strata.iloc[used], cluster, rows.counts[used])
    if problems:
        raise DataError(problems)
    if rows.n_missing:
        warn_of(replace(rows.warning(), remedy=""))
    sample = without_predictors(label, weight, len(classes), np.ones(len(used)), cluster, stratum)
    sample = interpret(replace(sample, survey=survey_of(table, used)), weight_type, False)[0]
    return HeldOut(sample, np.zeros_like(used), sample.sampling), used


def _subgroups(by: Any, data: Any, n_rows: int) -> Subgroups | None:
    if not np.isscalar(by):
        return None if by is None else Subgroups.of(paired_column(by, "by", n_rows, data))
    frame = as_frame(data, "data")
    if by not in frame.columns:
        absent = not_a_column(str(by), list(map(str, frame.columns)))
        raise ValueError(f"by names {absent} For any other column, pass its values.")
    return Subgroups.of(frame[by])


@serial_blas()
def cohort_validation(
    design: Design,
    estimate: Estimate,
    name: str,
    data: Any,
    columns: dict[str, Any],
    *,
    y: Any,
    offset: Any,
    weight_type: str | None,
    by: Any,
) -> Validation:
    """Score a fit on `data`. `columns` are the options for its weights, clusters and strata."""
    data, basis = computed(data), estimate.basis
    covariates, index, incomplete = design.covariates(data, estimate.used, offset)
    rows, used = cohort_rows(cohort_table(design, data, y, columns), design.classes, incomplete, weight_type)
    risks, subgroups = {name: estimate.risk.probabilities(covariates)[used]}, _subgroups(by, data, len(index))
    return Validation(risks, rows, used, index, design.response, design.classes, basis.shape[1:], subgroups)
