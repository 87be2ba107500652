"""The ways to pass data, reduced to one `Table`."""

import re
import sys
from collections import ChainMap
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdrbinary.core.limits import MAX_CLASSES, check_size
from sdrbinary.core.wording import not_a_column, quoted, show
from sdrbinary.design.columns import as_numbers, is_numeric
from sdrbinary.design.containers import computed
from sdrbinary.design.expressions import State
from sdrbinary.design.factors import evaluate, in_table_order
from sdrbinary.design.frames import (
    as_frame,
    check_unique,
    has_index,
    has_names,
    paired_column,
    pick,
)
from sdrbinary.design.grouping import combined, exact_labels
from sdrbinary.design.response import CENSORED, with_reference
from sdrbinary.design.table import Model, ResponseRule, Source, Table, Term, columns_read, sources_of

if TYPE_CHECKING:
    from sdrbinary.design.formula import FormulaReader

_SIDES = re.compile(r"((?:`[^`]*`|[^~`])*)~(.*)", re.DOTALL)
_SWAPPED = "The arguments look swapped: the response or the formula comes first, as in wopg(y, X)."


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    """Predictors that are already coded as numbers, as the R package passes them in place of X."""

    values: Any
    names: Sequence[str]
    terms: Sequence[str]
    """A label for each column. Columns that share one are tested and dropped together."""
    variables: Mapping[str, pd.Series] = field(default_factory=dict)
    """By term, the user's own variable behind it, where that is not the column itself."""


@dataclass(frozen=True, eq=False)
class SampleWeight:
    """Weights as scikit-learn defines them: a whole number is the same as repeating the row."""

    values: Any


@dataclass(frozen=True, eq=False)
class SurveyStrata:
    """Strata with what a design object knows of them, as the R package passes them. See `Table.survey`."""

    values: Any
    survey: pd.DataFrame


def _caller_scope() -> Mapping[str, Any]:
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("sdrbinary."):
        frame = frame.f_back
    return ChainMap(dict(frame.f_locals), frame.f_globals)


def _same_values(first: pd.Series, second: pd.Series) -> bool:
    both = [column.to_numpy(dtype=object, na_value=None) for column in (first.iloc[:8], second.iloc[:8])]
    if both[0].tolist() != both[1].tolist():
        return False
    return np.array_equal(*(column.to_numpy(dtype=object, na_value=None) for column in (first, second)))


def _is_recoding(option: str, values: pd.Series, column: pd.Series) -> bool:
    """Whether these are the column's weights at another scale, or its groups under other labels."""
    if option in ("cluster", "strata"):
        return np.array_equal(pd.factorize(values)[0], pd.factorize(column)[0])
    if option != "weights" or not (is_numeric(values) and is_numeric(column)):
        return False
    first, second = as_numbers(option, values), as_numbers(option, column)
    return np.allclose(first * np.nansum(second), second * np.nansum(first), atol=0, equal_nan=True)


class UserColumns:
    """The user's table, and which of its columns the response and the options have taken out of the dot."""

    def __init__(self, frame: pd.DataFrame, labelled: Any, named: bool) -> None:
        self.frame, self.labelled, self.named = frame, labelled, named
        self.names: list[Hashable] = frame.columns.tolist()
        check_unique(self.names)
        self.by_text = {str(name): name for name in self.names}
        self.taken: set[Hashable] = set()
        self.scope = _caller_scope()
        self.formula: str | None = None
        self.left: Source | None = None
        self.right = "."

    @cached_property
    def reader(self) -> "FormulaReader":
        from sdrbinary.design.formula import FormulaReader

        return FormulaReader(self.names, self.scope)

    @property
    def dot(self) -> list[Hashable]:
        return [name for name in self.names if name not in self.taken]

    def labels(self, value: Any, option: str) -> list[str]:
        """One name or several. The columns of an array can be given by position, from 0."""
        names: Any = [value] if np.isscalar(value) else value
        if isinstance(names, pd.DataFrame | pd.Series) or not np.iterable(names) or np.ndim(list(names)) > 1:
            raise ValueError(
                f"{option} must be names of columns or a one-sided formula, as in '~ age + sex'; got a "
                f"{type(value).__name__}. Put the columns in the table, and name them."
            )
        by_position = {} if self.named else dict(enumerate(self.by_text))
        return [by_position.get(name, str(name)) for name in names]

    def as_formula(self, value: Any) -> str | None:
        """The right side, unless `value` is a name or names."""
        is_formula = isinstance(value, str) and value not in self.by_text and re.search(r"[~+*:(`]", value)
        return value.strip().removeprefix("~") if is_formula else None

    def take(self, text: str, option: str) -> Hashable:
        if text not in self.by_text:
            raise ValueError(f"{option} names {not_a_column(text, self.by_text)}")
        self.taken.add(self.by_text[text])
        return self.by_text[text]

    def column(self, value: Any, option: str, by_value: bool) -> tuple[pd.Series | None, Hashable | None]:
        """The values of an option, and the column of the table that holds them, if one does."""
        if value is None:
            return None, None
        if isinstance(value, list | tuple) and len(value) == 1 and isinstance(value[0], str):
            value = value[0]
        if isinstance(value, str):
            return self.frame[name := self.take(value, option)], name
        column = paired_column(value, option, len(self.frame), self.labelled)
        # Arrow and NumPy lose a column's name on the way.
        suspects = self.dot if column.name is None else [n for n in self.names if n == column.name]
        for name in suspects if by_value else ():
            own = self.frame[name]
            if _same_values(column, own) or (name == column.name and _is_recoding(option, column, own)):
                self.taken.add(name)
                return column, name
        return column, None

    def grouping(self, value: Any, option: str, by_value: bool) -> pd.Series | None:
        """The labels of clusters or strata. Several columns give one for each combination."""
        several = [value]
        if isinstance(value, list | tuple | pd.Index) and 0 < len(value) != len(self.frame):
            names: dict[Any, str] = {} if self.named else dict(enumerate(self.by_text))
            listed = [names.get(each, each) if np.isscalar(each) else each for each in value]
            if all(isinstance(each, str) or not np.isscalar(each) for each in listed):
                several = listed
        elif len(getattr(value, "shape", ())) == 2:
            frame = as_frame(value, option)
            columns = [column if has_names(value) else column.rename(None) for _, column in frame.items()]
            several = [column if has_index(value) else column.array for column in columns]
        found = [self.column(each, option, by_value)[0] for each in several]
        return None if value is None else combined([exact_labels(column, option) for column in found])

    def take_response(self, left: str) -> None:
        name = left if left in self.by_text else left.strip("`")
        self.left = Source(self.by_text[name]) if name in self.by_text else self.reader.response(left)
        self.taken.update(self.left.reads)


def response_of(source: Source, frame: pd.DataFrame, state: State | None = None) -> pd.Series:
    if source.expression is None:
        return frame[source.label]
    values = in_table_order(source, frame) or evaluate(source, frame, {} if state is None else state)
    response = values.as_column(source.label, frame.index)
    return response if values.contrasts is None else with_reference(response, values.contrasts)


def response_rule(source: Source, frame: pd.DataFrame) -> ResponseRule | None:
    """What these rows fix of a response that is computed."""
    if source.expression is None:
        return None
    anchored = source._replace(expression=source.expression.anchored(frame[list(source.reads)].dropna()))
    rule = ResponseRule(anchored, {})
    evaluate(anchored, frame, rule.state)
    return rule


def _adjusting(
    adjust: Any, columns: UserColumns, plain: list[Term] | None
) -> tuple[list[Term], list[Source]]:
    """The terms and any offsets. `plain` are the terms of a model matrix, which `adjust` names by label."""
    if adjust is None:
        return [], []
    by_label: dict[str, list[Term]] = {}
    for term in plain or map(Term.of_column, columns.names):
        by_label.setdefault(str(term.label), []).append(term)
    terms: list[Term] = []
    offsets: list[Source] = []
    for label in dict.fromkeys(columns.labels(adjust, "adjust")):
        if label in by_label:
            terms += by_label[label]
        elif plain is None and (right := columns.as_formula(label)) is not None:
            found = columns.reader.terms(right)
            if not any(found):
                raise ValueError(f"adjust={label!r} has no terms. Name its columns, since it has no dot.")
            terms, offsets = terms + found[0], offsets + found[1]
        else:
            raise ValueError(f"adjust names {not_a_column(label, by_label)}")
    return terms, offsets


def _key(term: Term) -> frozenset[Hashable]:
    """The same for a:b and b:a."""
    return frozenset(source.label for source in term.sources)


def _kept(keep: Any, columns: UserColumns, predictors: list[Term]) -> frozenset[Hashable]:
    """The terms that `keep` names, by their labels or else by a column that they read."""
    if keep is None:
        return frozenset()
    labels = {str(term.label) for term in predictors}
    right = None if isinstance(keep, str) and keep in labels else columns.as_formula(keep)
    if right is None:
        wanted = dict.fromkeys(columns.labels(keep, "keep"), frozenset[Hashable]())
    else:
        wanted = {str(term.label): _key(term) for term in columns.reader.terms(right)[0]}
    kept: set[Hashable] = set()
    for name, key in wanted.items():
        found = [term for term in predictors if str(term.label) == name or _key(term) == key] or [
            term for term in predictors if name in map(str, columns_read(term.sources))
        ]
        if not found:
            raise ValueError(
                f"keep names {show(name)}, which is not among the predictors of the directions: "
                f"{quoted(dict.fromkeys(term.label for term in predictors))}."
            )
        kept.update(term.label for term in found)
    return frozenset(kept)


def read_model(
    columns: UserColumns,
    adjust: Any,
    keep: Any,
    event: Any,
    offset: Hashable,
    coded: list[Term] | None = None,
) -> Model:
    """`offset` is the column that the option names, or None."""
    adjusting, offsets = _adjusting(adjust, columns, coded)
    columns.taken.update(columns_read([*sources_of(adjusting), *offsets]))
    if columns.right == ".":
        every = coded or map(Term.of_column, columns.names)
        predictors = [term for term in every if term.sources[0].label not in columns.taken]
    else:
        predictors, more = columns.reader.terms(columns.right, columns.dot)
        offsets += more
    if adjusting:
        outside = set(map(_key, adjusting))
        predictors = [term for term in predictors if _key(term) not in outside]
    if not predictors:
        raise ValueError("The table has no predictors.")
    asked = Model(
        tuple(predictors),
        tuple(adjusting),
        tuple(offsets),
        offset_column=None if offset is None else Source(offset),
        keep=_kept(keep, columns, predictors),
        is_coded=coded is not None,
        named=columns.named,
        layout=() if columns.formula else tuple(columns.names),
        formula=columns.formula,
        event=event,
    )
    check_size(len(columns.frame), len(asked.reads))
    # A response that is computed may share its columns with the predictors.
    if (left := columns.left) is not None and left.expression is None and left.label in asked.reads:
        raise ValueError(
            f"The response {show(left.label)} is also among the predictors of {asked.formula!r}."
        )
    return asked


def formula_columns(formula: str, data: Any) -> UserColumns:
    sides = _SIDES.fullmatch(formula)
    if sides is None or not sides[1].strip() or not sides[2].strip():
        raise ValueError(f"A formula needs a response and predictors, as in 'y ~ .'; got {formula!r}.")
    if not has_names(data):
        raise ValueError(f"A formula needs a table with named columns; got a {type(data).__name__}.")
    columns = UserColumns(as_frame(data, "data"), data, True)
    columns.formula, columns.right = formula, sides[2].strip()
    columns.take_response(sides[1].strip())
    return columns


def _read_pair(y: Any, x: Any) -> tuple[UserColumns, pd.Series]:
    frame = as_frame(x, "X")
    check_size(*frame.shape)
    shape = getattr(y, "shape", None) or np.asarray(y, dtype=object).shape
    if frame.shape[1] == 1 and len(shape) == 2 and shape[0] == len(frame) and shape[1] > 1:
        raise ValueError(f"{_SWAPPED} The first has {shape[1]:,} columns, and the second has one.")
    if isinstance(y, np.ndarray) and [y.dtype[name].kind for name in y.dtype.names or ()] == ["b", "f"]:
        raise ValueError(CENSORED)  # the form in which scikit-survival holds one
    response = paired_column(y, "y", len(frame), x)
    two_values = frame.shape[1] == 1 and frame.iloc[:, 0].nunique() == 2
    if two_values and response.nunique() > np.clip(len(frame) / 2, 2, MAX_CLASSES):
        raise ValueError(f"{_SWAPPED} The first has {response.nunique():,} values, and the second has two.")
    if has_index(y) and not has_index(x):
        frame = frame.copy(deep=False)
        frame.index = response.index
    return UserColumns(frame, x if has_index(x) else y, has_names(x)), response


def read_arguments(
    y: Any,
    x: Any,
    data: Any = None,
    weights: Any = None,
    *,
    cluster: Any = None,
    strata: Any = None,
    adjust: Any = None,
    keep: Any = None,
    offset: Any = None,
    event: Any = None,
) -> Table:
    if (x is None) == (data is None):
        raise TypeError("Pass the table once: as in (y, X), ('y ~ .', frame) or ('y ~ .', data=frame).")
    strata, survey = (strata.values, strata.survey) if isinstance(strata, SurveyStrata) else (strata, None)
    y, x, data, cluster, strata = map(computed, (y, x, data, cluster, strata))
    if isinstance(x, str):
        raise ValueError(
            _SWAPPED if "~" in x else "X must be a table, not text. Read a file with pandas first."
        )
    coded, term_variables = None, x.variables if isinstance(x, ModelMatrix) else {}
    if isinstance(y, str):
        columns = formula_columns(y, data if x is None else x)
        assert columns.left is not None
        response = response_of(columns.left, columns.frame)
    elif x is None:
        raise TypeError("data= goes with a formula. With a response, pass the predictors second: (y, X).")
    else:
        if isinstance(x, ModelMatrix):
            coded = [Term(term, (Source(name),)) for name, term in zip(x.names, x.terms, strict=True)]
            index = y.index if has_index(y) else None
            x = pd.DataFrame(np.asarray(x.values, dtype=float), index, list(x.names), copy=False)
        columns, response = _read_pair(y, x)

    # X is a list of predictors, so weights that equal one of them leave it in, as scikit-learn expects.
    repeat, by_value = isinstance(weights, SampleWeight), columns.named and coded is None
    weight_values, _ = columns.column(weights.values if repeat else weights, "weights", isinstance(y, str))
    cluster_values = columns.grouping(cluster, "cluster", by_value)
    strata_values = columns.grouping(strata, "strata", by_value)
    offset_values, offset_name = columns.column(offset, "offset", by_value)
    if len(columns.frame) == 0:
        raise ValueError("The table has no rows.")
    asked = read_model(columns, adjust, keep, event, offset_name, coded)
    return Table(
        response=response,
        predictors=pick(columns.frame, asked.reads),
        asked=asked,
        weights=weight_values,
        cluster=cluster_values,
        strata=strata_values,
        offset=offset_values if offset_name is None else None,
        weights_repeat=repeat,
        survey=survey,
        whole=columns.frame if columns.named and coded is None else None,
        term_variables=term_variables,
        response_rule=columns.left and response_rule(columns.left, columns.frame),
    )
