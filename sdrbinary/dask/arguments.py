"""The arguments of a fit to a Dask frame, read from the names of its columns without a pass."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from sdrbinary.dask.passes import Partitions
from sdrbinary.dask.reading import ChunkReader
from sdrbinary.design.arguments import UserColumns, formula_columns, read_model
from sdrbinary.design.containers import is_dask_frame, is_dask_series
from sdrbinary.design.frames import paired_column


@dataclass(frozen=True, eq=False)
class PartitionedTable:
    frame: Any
    """The Dask frame, with a column for each argument that came as a series."""
    partitions: Partitions
    """Of the columns that the fit reads."""
    reader: ChunkReader


def needs_memory(what: str, remedy: str = "") -> ValueError:
    return ValueError(
        f"{what} needs every row in memory, and a Dask frame stays in its partitions. "
        + (remedy or "Use frame.compute(), or a sample such as frame.sample(frac=0.01).compute().")
    )


def is_aligned(column: Any, frame: Any) -> bool:
    """Whether it is a Dask series whose partitions can be paired with the frame's."""
    return is_dask_series(column) and column.divisions == frame.divisions


def is_partitioned(y: Any, x: Any, data: Any) -> bool:
    """Whether the table is a Dask frame with its response. One whose response lies elsewhere is collected."""
    if isinstance(y, str):
        return (x is None) != (data is None) and is_dask_frame(data if x is None else x)
    return data is None and is_dask_frame(x) and is_aligned(y, x)


def _is_same(first: Any, second: Any) -> bool:
    """Whether two Dask series come from the same steps."""
    return bool(first.simplify()._name == second.simplify()._name)


def _with_column(frame: pd.DataFrame, column: pd.Series, name: Hashable, option: str) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    frame[name] = paired_column(column, option, len(frame), frame).array
    return frame


def _as_read(lazy: Any) -> Any:
    """With its partitions fixed. Dask fuses those of a read by the columns taken, which would unpair them."""
    from dask.dataframe import from_delayed

    parts = lazy.simplify().to_delayed(optimize_graph=False)
    return from_delayed(parts, lazy._meta, lazy.divisions, verify_meta=False)


def with_column(frame: Any, column: Any, name: str, option: str) -> Any:
    """A Dask frame with an aligned series as one more column, paired partition by partition."""
    from dask.dataframe.dask_expr._expr import are_co_aligned

    # Dask takes two reads of the same files for one, and then fuses them differently.
    inputs = [
        {step._name for step in lazy.expr.walk() if not step.dependencies()} for lazy in (frame, column)
    ]
    if inputs[0] == inputs[1] and are_co_aligned(frame.expr, column.expr):
        return frame.assign(**{name: column})
    meta = _with_column(frame._meta, column._meta, name, option)
    return _as_read(frame).map_partitions(
        _with_column, _as_read(column), name, option, meta=meta, enforce_metadata=False
    )


class _Frame:
    """A Dask frame that takes in the series that were passed beside it."""

    def __init__(self, frame: Any) -> None:
        self.frame = self.given = frame

    def name_of(self, value: Any, option: str, may_be_own: bool = True) -> Hashable:
        """That of the column which `value` names or holds."""
        if isinstance(value, str):
            return value
        if not is_aligned(value, self.given):
            raise ValueError(
                f"With a Dask frame, {option} must be the name of one of its columns, or a Dask series with "
                f"the same partitions; got a {type(value).__name__}. Assign it to a column, and name that."
            )
        name = option if value.name is None else value.name
        if may_be_own and name in self.given.columns and _is_same(self.given[name], value):
            return name
        name = str(name)
        while name in map(str, self.frame.columns):
            name = f"{name}'"
        self.frame = with_column(self.frame, value, name, option)
        return name

    def names_of(self, value: Any, option: str) -> list[Hashable]:
        if is_dask_frame(value):
            value = [value[name] for name in value.columns]
        is_list = isinstance(value, list | tuple | pd.Index) and 0 < len(value) <= len(self.given.columns)
        if is_list:
            return [self.name_of(each, option) for each in value]
        return [] if value is None else [self.name_of(value, option)]


def read_partitioned(
    y: Any, frame: Any, progress: bool | None, *, adjust: Any, keep: Any, event: Any = None, **options: Any
) -> PartitionedTable:
    """`options` are the weights, the cluster, the strata and the offset."""
    whole = _Frame(frame)
    given = {option: whole.names_of(value, option) for option, value in options.items()}
    if isinstance(y, str):
        columns = formula_columns(y, whole.frame._meta)
    else:
        name = whole.name_of(y, "y", may_be_own=False)
        columns = UserColumns(whole.frame._meta, None, True)
        columns.take_response(str(name))
    names = {option: tuple(columns.take(str(name), option) for name in given[option]) for option in given}
    for option in ("weights", "offset"):
        if len(names[option]) > 1:
            raise ValueError(f"{option} must be a single column; got {len(names[option])}.")
    weights, offset = (next(iter(names[option]), None) for option in ("weights", "offset"))
    asked = read_model(columns, adjust, keep, event, offset)
    asked = asked if asked.formula else replace(asked, layout=tuple(frame.columns))
    assert columns.left is not None
    reader = ChunkReader(columns.left, asked, weights, names["cluster"], names["strata"])
    return PartitionedTable(whole.frame, Partitions(whole.frame[reader.columns], progress), reader)
