"""Whatever container a table arrives in, as a pandas object. Nothing here changes its input."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sdrbinary.core.limits import check_size
from sdrbinary.core.wording import count, quoted
from sdrbinary.design.columns import as_labels
from sdrbinary.design.containers import computed, from_library, is_from_r, without_arrow


def has_index(value: Any) -> bool:
    return isinstance(value, pd.DataFrame | pd.Series)


def has_names(table: Any) -> bool:
    """Whether the columns came with names, or are known by position alone."""
    if isinstance(table, np.ndarray):
        return table.dtype.names is not None
    if sparse.issparse(table):  # one sparse format is a dict
        return False
    if isinstance(table, list):
        return bool(table) and isinstance(table[0], Mapping)
    return isinstance(table, pd.DataFrame | Mapping) or hasattr(type(table), "columns") or is_from_r(table)


def check_unique(names: Iterable[Hashable]) -> None:
    repeated = [name for name, times in Counter(map(str, names)).items() if times > 1]
    if repeated:
        raise ValueError(f"Duplicate column names: {quoted(repeated)}. Give each column a name of its own.")


def _as_array(value: Any, what: str) -> np.ndarray:
    if sparse.issparse(value):
        check_size(value.shape[0], value.shape[-1] if value.ndim > 1 else 1)
        return value.toarray()
    if isinstance(value, np.ma.MaskedArray):
        return value
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"The rows of {what} have different lengths.") from error
    if array.dtype.kind in "US" and not isinstance(value, np.ndarray):
        return np.asarray(value, dtype=object)  # NumPy has turned any numbers beside the text into text
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def as_frame(table: Any, what: str) -> pd.DataFrame:
    """Columns without names are called x1, x2, ..."""
    table = from_library(table)
    if isinstance(table, pd.Series):
        table = table.to_frame("x1" if table.name is None else table.name)
    elif isinstance(table, Mapping) and has_names(table):
        one_row = all(np.isscalar(value) or value is None for value in table.values())
        table = pd.DataFrame([table] if one_row else {k: from_library(v) for k, v in table.items()})
    elif isinstance(table, list | np.ndarray) and has_names(table):
        table = pd.DataFrame(table)
    if isinstance(table, pd.DataFrame):
        if not any(isinstance(dtype, pd.ArrowDtype) for dtype in table.dtypes):
            return table
        return pd.concat([without_arrow(column) for _, column in table.items()], axis=1)
    array = _as_array(table, what)
    if array.ndim not in (1, 2):
        got = f"an array of shape {array.shape}" if array.ndim else f"a {type(table).__name__}"
        raise ValueError(f"{what} must be a table, with a row per observation; got {got}.")
    array = array[:, None] if array.ndim == 1 else array
    check_size(*array.shape)
    return pd.DataFrame(array, columns=as_labels(f"x{j + 1}" for j in range(array.shape[1])), copy=False)


def as_series(column: Any, what: str) -> pd.Series:
    if np.isscalar(column) or column is None:
        raise ValueError(f"{what} must hold one value per row; got {type(column).__name__} {column!r:.40}.")
    if isinstance(column, pd.Index | pd.api.extensions.ExtensionArray):
        column = pd.Series(column)
    elif type(column) is np.ndarray and column.ndim == 1 and not has_names(column):
        column = pd.Series(_as_array(column, what), copy=False)
    column = from_library(column)
    if isinstance(column, pd.Series):
        return without_arrow(column)
    frame = as_frame(column, what)
    if frame.shape[1] != 1:
        raise ValueError(f"{what} must be a single column, but its shape is {frame.shape}.")
    return frame.iloc[:, 0] if has_names(column) else frame.iloc[:, 0].rename(None)


def paired_column(values: Any, what: str, n_rows: int, labelled: Any) -> pd.Series:
    """Refuse to pair rows by position when their number, or the index of `labelled`, says otherwise."""
    values = computed(values)
    column = as_series(values, what)
    if len(column) != n_rows:
        raise ValueError(
            f"{what} and the predictors have different lengths: {len(column):,} and {n_rows:,} rows."
        )
    if has_index(values) and has_index(labelled) and not values.index.equals(labelled.index):
        raise ValueError(
            f"The indexes of {what} and the predictors disagree, so their rows may not belong together. "
            f"Align them with {what}.reindex(X.index), or pass {what}.to_numpy() to pair rows by position."
        )
    return column


def pick(frame: pd.DataFrame, names: Iterable[Hashable]) -> pd.DataFrame:
    """These columns, without a copy if they stand side by side. 1 and "1" are one name."""
    wanted, present = list(names), frame.columns.tolist()
    if wanted == present:
        return frame
    position = {str(name): j for j, name in enumerate(present)}
    columns = [position[str(name)] for name in wanted]
    run = slice(columns[0], columns[0] + len(columns)) if columns else slice(0)
    return frame.iloc[:, run] if wanted == present[run] else frame.take(columns, axis=1)


def matched(
    table: Any, needed: list[Hashable], layouts: list[tuple[Hashable, ...]], named: bool
) -> pd.DataFrame:
    """The `needed` columns of new data. Without names, they are laid out as one of the `layouts`."""
    known = {str(name) for name in layouts[0]}
    if isinstance(table, pd.Series):
        by_name = str(table.name) in known or (len(known) == 1 and not known <= set(map(str, table.index)))
        if not by_name:
            table = table.to_frame().T.infer_objects()  # a row of a frame
        named_now = not by_name or table.name is not None
    else:
        named_now = has_names(table)
    frame = as_frame(table, "X")
    given = set(map(str, frame.columns.tolist()))
    # Of a fit on an array, x1 is the first column. In a frame with the names x0, x1, ... it is not.
    if not (named_now and (named or given <= known or known <= given)):
        if frame.shape[1] == 1 and not named_now and len(layouts[0]) > 1 and np.ndim(table) == 1:
            frame = frame.T.reset_index(drop=True)  # a single row
        layout = next((names for names in layouts if len(names) == frame.shape[1]), None)
        if layout is None:
            raise ValueError(
                f"The new data have {count(frame.shape[1], 'column')}, but the fit reads "
                f"{len(layouts[0]):,}: {quoted(layouts[0])}."
            )
        frame, given = _renamed(frame, layout), set(map(str, layout))
    if absent := [name for name in needed if str(name) not in given]:
        raise ValueError(f"The new data lack {count(len(absent), 'column')}: {quoted(absent)}.")
    wanted = set(map(str, needed))
    check_unique(name for name in frame.columns.tolist() if str(name) in wanted)
    return _renamed(pick(frame, needed), needed)


def _renamed(frame: pd.DataFrame, names: Iterable[Hashable]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    frame.columns = as_labels(names)
    return frame
