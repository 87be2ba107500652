"""The frames and columns of Dask, Polars, Arrow and R in pandas, with what pandas would know of them."""

import sys
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.design.r_frames import from_r


def is_from_r(value: Any) -> bool:
    return hasattr(type(value), "__sexp__")


def _sorted_categories(column: pd.Series) -> pd.Series:
    return column.cat.reorder_categories(column.cat.categories.sort_values())


def _is_dask(value: Any, kind: str) -> bool:
    """Dask is optional and slow to import, and none of its objects can exist until it has been."""
    return isinstance(value, getattr(sys.modules.get("dask.dataframe"), kind, ()))


def is_dask_frame(value: Any) -> bool:
    return _is_dask(value, "DataFrame")


def is_dask_series(value: Any) -> bool:
    return _is_dask(value, "Series")


def computed(value: Any) -> Any:
    """A Dask collection in memory, with its index, by which rows are paired. Anything else is as it was."""
    if not hasattr(type(value), "__dask_graph__"):
        return value
    result = value.compute()
    if isinstance(result, pd.DataFrame):
        return with_sorted_categories(result, accidental_categories(value))
    is_accidental = isinstance(result, pd.Series) and accidental_categories(value.to_frame())
    return _sorted_categories(result) if is_accidental else result


def accidental_categories(lazy: Any) -> list[Hashable]:
    """The columns of a Dask frame whose categories come in the order in which its files show them."""
    dtypes = lazy.dtypes.items()
    unordered = (name for name, kind in dtypes if isinstance(kind, pd.CategoricalDtype) and not kind.ordered)
    return [name for name in unordered if not lazy[name].cat.known or lazy.dtypes[name].categories.empty]


def with_sorted_categories(frame: pd.DataFrame, names: Collection[Hashable]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name in names:
        frame[name] = _sorted_categories(frame[name].astype("category"))
    return frame


def _from_polars(column: Any) -> pd.Series:
    """Polars' own conversion needs pyarrow. `column` is wrapped by narwhals."""
    import narwhals.stable.v2 as nw

    dtype = column.dtype
    if dtype.is_nested() or dtype in (nw.Int128, nw.UInt128):
        return pd.Series(column.to_list(), dtype=object, name=column.name or None)
    if dtype in (nw.Int64, nw.UInt64) and column.null_count():  # a float would lose their last digits
        values = pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    elif dtype == nw.Enum:
        values = pd.Categorical(column.to_numpy(), categories=dtype.categories, ordered=True)
    elif dtype == nw.Categorical:
        # The order of such categories is an accident of the session.
        values = pd.Categorical(column.to_numpy())
    else:
        values = column.to_numpy()
    return pd.Series(values, name=column.name or None, copy=False)


def _from_arrow_column(array: Any) -> pd.Series:
    """The order of a dictionary counts only if it is marked as ordered: else the first rows have set it."""
    import pyarrow as pa

    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    column = array.to_pandas(types_mapper=exact.get if array.null_count else None)
    is_unordered = pa.types.is_dictionary(array.type) and not array.type.ordered
    return _sorted_categories(column) if is_unordered else column


def _from_arrow_table(table: Any) -> pd.DataFrame:
    import pyarrow as pa

    frame = table.to_pandas()
    written = (table.schema.pandas_metadata or {}).get("columns", ())
    declared: Collection[str] = {each["name"] for each in written if each["pandas_type"] == "categorical"}
    for name, array in zip(table.column_names, table.columns, strict=True):
        is_special = pa.types.is_dictionary(array.type) or (
            array.null_count and pa.types.is_integer(array.type)
        )
        if is_special and name in frame and name not in declared:
            frame[name] = _from_arrow_column(array).array
    return frame


def without_arrow(column: pd.Series) -> pd.Series:
    if not isinstance(column.dtype, pd.ArrowDtype):
        return column
    return _from_arrow_column(column.array.__arrow_array__()).set_axis(column.index).rename(column.name)


def from_library(value: Any) -> Any:
    """A frame or a column of another library in pandas; anything else as it is."""
    value = computed(value)
    if isinstance(value, pd.DataFrame | pd.Series | np.ndarray | list | Mapping):
        return value
    if is_from_r(value):
        return from_r(value)
    import narwhals.stable.v2 as nw

    wrapped = nw.from_native(value, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    native = nw.to_native(wrapped, pass_through=True)
    if nw.dependencies.is_polars_dataframe(native):
        return pd.DataFrame({name: _from_polars(wrapped[name]) for name in wrapped.columns}, copy=False)
    if nw.dependencies.is_polars_series(native):
        return _from_polars(wrapped)
    if (pa := nw.dependencies.get_pyarrow()) and isinstance(native, pa.Table | pa.RecordBatch):
        return _from_arrow_table(native)
    if pa and isinstance(native, pa.Array | pa.ChunkedArray):
        return _from_arrow_column(native)
    return native.to_pandas() if hasattr(native, "to_pandas") else native
