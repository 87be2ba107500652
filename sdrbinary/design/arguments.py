"""The ways to pass data, reduced to one: a response, the columns to read, and weights."""

import re
import sys
from collections import ChainMap
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdrbinary.core.limits import check_size
from sdrbinary.core.wording import quoted, show
from sdrbinary.design.frames import as_frame, as_series, check_paired, check_unique, has_index, has_names

if TYPE_CHECKING:
    from sdrbinary.design.formula import RightSide

_SIDES = re.compile(r"((?:`[^`]*`|[^~`])*)~(.*)", re.DOTALL)
_SWAPPED = "The arguments look swapped: the response or the formula comes first, as in wopg(y, X)."


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    """Predictors that are already coded as numbers, as the R package passes them in place of X."""

    values: Any
    names: Sequence[str]
    terms: Sequence[str]
    """A label for each column. Columns that share one are tested and dropped together."""


@dataclass(frozen=True, eq=False)
class Table:
    """The user's data, paired row by row but not yet checked cell by cell."""

    response: pd.Series
    predictors: pd.DataFrame
    weights: pd.Series | None
    named: bool
    formula: str | None = None
    right_side: "RightSide | None" = None
    """Present only where there are transforms or interactions."""
    terms: tuple[Hashable, ...] | None = None


def _caller_scope() -> Mapping[str, Any]:
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("sdrbinary."):
        frame = frame.f_back
    return ChainMap(dict(frame.f_locals), frame.f_globals)


def _read_weights(weights: Any, frame: pd.DataFrame, source: Any) -> tuple[pd.Series | None, set[str]]:
    """The weights, and the name of the column that holds them, if one does."""
    if weights is None:
        return None, set()
    if isinstance(weights, str):
        if weights not in frame.columns:
            raise ValueError(f"weights={weights!r} is not a column. The columns are {quoted(frame.columns)}.")
        return frame[weights], {weights}
    column = as_series(weights, "weights")
    check_paired(weights, source, (len(column), len(frame)), "weights")
    return column, {str(column.name)} if _is_column_of(column, frame) else set()


def _is_column_of(column: pd.Series, frame: pd.DataFrame) -> bool:
    if column.name is None or column.name not in frame.columns:
        return False
    return column.reset_index(drop=True).equals(frame[column.name].reset_index(drop=True))


def _pick(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    position = {str(name): j for j, name in enumerate(frame.columns)}
    return frame if list(names) == list(position) else frame.iloc[:, [position[name] for name in names]]


def _from_formula(formula: str, data: Any, weights: Any) -> Table:
    sides = _SIDES.fullmatch(formula)
    if sides is None or not sides[1].strip() or not sides[2].strip():
        raise ValueError(f"A formula needs a response and predictors, as in 'y ~ .'; got {formula!r}.")
    if not has_names(data):
        raise ValueError(f"A formula needs a table with named columns; got a {type(data).__name__}.")
    frame = as_frame(data, "data")
    check_unique(frame.columns)
    left, right, columns = sides[1].strip(), sides[2].strip(), list(map(str, frame.columns))
    if left.strip("`") in columns:
        response, in_response = frame.iloc[:, columns.index(left.strip("`"))], {left.strip("`")}
    else:
        from sdrbinary.design.formula import evaluate_response

        response, in_response = evaluate_response(left, frame, _caller_scope())
    weight_column, in_weights = _read_weights(weights, frame, data)
    dot = [name for name in columns if name not in in_response and name not in in_weights]
    if right == ".":
        check_size(len(frame), len(dot))
        return Table(response, _pick(frame, dot), weight_column, True, formula)

    from sdrbinary.design.formula import RightSide

    side = RightSide(right, columns, dot, _caller_scope())
    check_size(len(frame), len(side.columns))
    if str(response.name) in side.columns:
        raise ValueError(f"The response {show(response.name)} is also among the predictors of {formula!r}.")
    return Table(
        response, _pick(frame, side.columns), weight_column, True, formula, None if side.is_plain else side
    )


def _from_pair(y: Any, x: Any, weights: Any) -> Table:
    terms = None
    if isinstance(x, ModelMatrix):
        terms, x = (
            tuple(x.terms),
            pd.DataFrame(np.asarray(x.values, dtype=float), columns=x.names, copy=False),
        )
    frame = as_frame(x, "X")
    check_size(*frame.shape)
    check_unique(frame.columns)
    shape = getattr(y, "shape", None) or np.asarray(y, dtype=object).shape
    if frame.shape[1] == 1 and len(shape) == 2 and shape[0] == len(frame) and shape[1] > 1:
        raise ValueError(f"{_SWAPPED} The first has {shape[1]:,} columns, and the second has one.")
    response = as_series(y, "y")
    check_paired(y, x, (len(response), len(frame)), "y")
    if frame.shape[1] == 1 and frame.iloc[:, 0].nunique() == 2 and response.nunique() > 2:
        raise ValueError(f"{_SWAPPED} The first has {response.nunique():,} values, and the second has two.")
    if has_names(x) and _is_column_of(response, frame):
        raise ValueError(f"The response {show(response.name)} is also a column of X. Drop it from X.")
    weight_column, in_weights = _read_weights(weights, frame, x if has_index(x) else y)
    if isinstance(weights, str):
        frame = frame.drop(columns=list(in_weights))
    if has_index(y) and not has_index(x):
        frame = pd.DataFrame(frame, copy=False)
        frame.index = response.index
    return Table(response, frame, weight_column, has_names(x), terms=terms)


def read_arguments(y: Any, x: Any, data: Any = None, weights: Any = None) -> Table:
    if (x is None) == (data is None):
        raise TypeError("Pass the table once: as in (y, X), ('y ~ .', frame) or ('y ~ .', data=frame).")
    if isinstance(x, str):
        raise ValueError(
            _SWAPPED if "~" in x else "X must be a table, not text. Read a file with pandas first."
        )
    if isinstance(y, str):
        table = _from_formula(y, data if x is None else x, weights)
    elif x is None:
        raise TypeError("data= goes with a formula. With a response, pass the predictors second: (y, X).")
    else:
        table = _from_pair(y, x, weights)
    if 0 in table.predictors.shape:
        raise ValueError(f"The table has no {'rows' if len(table.predictors) == 0 else 'predictors'}.")
    return table
