"""A pass over the partitions of a Dask frame, on whichever scheduler Dask is set to use."""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import pandas as pd

from sdrbinary.core.progress import progress_bar
from sdrbinary.core.threads import row_blocks, serial_blas
from sdrbinary.design.containers import accidental_categories, with_sorted_categories
from sdrbinary.design.frames import as_frame

Total = TypeVar("Total")

_FAN_IN = 4
"""So many results are merged by one task, which has to hold them all."""


def _merged(merge: Callable[[Total, Total], Total], *results: Total | None) -> Total | None:
    present = [result for result in results if result is not None]
    return reduce(merge, present) if present else None


@serial_blas()
def _of_partition(work: Any, size: int, frame: pd.DataFrame, number: int) -> Any:
    of_chunk, merge = work.functions
    total = None
    for rows in row_blocks(len(frame), size):
        total = _merged(merge, total, of_chunk(as_frame(frame.iloc[rows], "data"), (number, rows.start)))
    return total


@serial_blas()
def _of_results(work: Any, *results: Any) -> Any:
    return _merged(work.functions[1], *results)


class _Work:
    """Dask neither searches this for collections nor calls it, and sends it to each worker once."""

    def __init__(self, *functions: Callable[..., Any]) -> None:
        self.functions = functions


class Partitions:
    def __init__(self, frame: Any, progress: bool | None) -> None:
        if names := accidental_categories(frame):
            frame = frame.map_partitions(
                with_sorted_categories, names, meta=frame._meta, enforce_metadata=False
            )
        self.parts, self.progress, self.n_passes = frame.to_delayed(), progress, 0

    def total(
        self,
        of_chunk: Callable[[pd.DataFrame, tuple[int, int]], Total | None],
        merge: Callable[[Total, Total], Total],
        chunk_rows: int,
    ) -> Total | None:
        """One pass. `of_chunk` takes some rows of a partition, with its number and that of their first row.

        The results are merged in a fixed tree, so not even the rounding depends on which worker did what, or
        on whether one was lost. None stands for no rows.
        """
        from dask import delayed

        self.n_passes += 1
        work = delayed(_Work(of_chunk, merge), traverse=False, pure=False)
        leaf, branch = (delayed(function, pure=False) for function in (_of_partition, _of_results))
        level = [leaf(work, chunk_rows, part, number) for number, part in enumerate(self.parts)]
        while len(level) > 1:
            level = [branch(work, *level[some]) for some in row_blocks(len(level), _FAN_IN)]
        with progress_bar(f"Pass {self.n_passes} over {len(self.parts):,} partitions", self.progress):
            return level[0].compute()
