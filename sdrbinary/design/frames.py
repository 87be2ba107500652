"""Whatever container a table arrives in, as a pandas object. Nothing here changes its input."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.limits import check_size
from sdrbinary.core.wording import quoted


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def has_index(value: Any) -> bool:
    return isinstance(value, pd.DataFrame | pd.Series)


def has_names(table: Any) -> bool:
    """Whether the columns came with names, or are known by position alone."""
    if isinstance(table, np.ndarray):
        return table.dtype.names is not None
    if _library(table) == "scipy":  # one sparse format is a dict
        return False
    if isinstance(table, list):
        return bool(table) and isinstance(table[0], Mapping)
    return isinstance(table, pd.DataFrame | Mapping) or hasattr(table, "columns") or _library(table) == "rpy2"


def check_unique(names: Iterable[Hashable]) -> None:
    repeated = [name for name, times in Counter(map(str, names)).items() if times > 1]
    if repeated:
        raise ValueError(f"Duplicate column names: {quoted(repeated)}. Give each column a name of its own.")


def _from_polars(column: Any) -> pd.Series:
    # Through NumPy, because Polars' own conversion needs pyarrow.
    values = column.to_numpy()
    if hasattr(column.dtype, "categories") and type(column.dtype).__name__ == "Enum":
        values = pd.Categorical(values, categories=column.dtype.categories.to_list())
    elif type(column.dtype).__name__ == "Categorical":
        values = pd.Categorical(values)
    return pd.Series(values, name=column.name or None, copy=False)


def _as_array(value: Any, what: str) -> np.ndarray:
    if _library(value) == "scipy":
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
    if isinstance(table, pd.DataFrame):
        return table
    if _library(table) == "rpy2":
        from sdrbinary.design.r_frames import from_r

        return from_r(table)
    if _library(table) == "polars" and hasattr(table, "get_columns"):
        return pd.DataFrame({column.name: _from_polars(column) for column in table.get_columns()}, copy=False)
    if _library(table) == "pyarrow" and has_names(table):
        return table.to_pandas()
    if isinstance(table, pd.Series) or (_library(table) == "polars" and hasattr(table, "dtype")):
        column = as_series(table, what)
        return column.to_frame("x1" if column.name is None else column.name)
    if isinstance(table, Mapping) and has_names(table):
        return pd.DataFrame([table] if all(np.ndim(v) == 0 for v in table.values()) else dict(table))
    if isinstance(table, list | np.ndarray) and has_names(table):
        return pd.DataFrame(table)
    array = _as_array(table, what)
    if array.ndim not in (1, 2):
        got = f"an array of shape {array.shape}" if array.ndim else f"a {type(table).__name__}"
        raise ValueError(f"{what} must be a table, with a row per observation; got {got}.")
    array = array[:, None] if array.ndim == 1 else array
    check_size(*array.shape)
    return pd.DataFrame(array, columns=[f"x{j + 1}" for j in range(array.shape[1])], copy=False)


def as_series(column: Any, what: str) -> pd.Series:
    if isinstance(column, pd.Series):
        return column
    if isinstance(column, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(column)
    if _library(column) == "polars" and hasattr(column, "dtype"):
        return _from_polars(column)
    if np.isscalar(column) or column is None:
        raise ValueError(f"{what} must hold one value per row; got {type(column).__name__} {column!r:.40}.")
    frame = as_frame(column, what)
    if frame.shape[1] != 1:
        raise ValueError(f"{what} must be a single column, but its shape is {frame.shape}.")
    return frame.iloc[:, 0] if has_names(column) else frame.iloc[:, 0].rename(None)


def check_paired(column: Any, table: Any, lengths: tuple[int, int], what: str) -> None:
    """Refuse to pair rows by position when their number or their labels say otherwise."""
    if lengths[0] != lengths[1]:
        raise ValueError(
            f"{what} and the predictors have different lengths: {lengths[0]:,} and {lengths[1]:,} rows."
        )
    if has_index(column) and has_index(table) and not column.index.equals(table.index):
        raise ValueError(
            f"The indexes of {what} and the predictors disagree, so their rows may not belong together. "
            f"Align them with {what}.reindex(X.index), or pass {what}.to_numpy() to pair rows by position."
        )
