"""The scores and risks of a Dask frame, as Dask objects that are computed a partition at a time."""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import collected
from sdrbinary.core.threads import row_blocks, serial_blas
from sdrbinary.dask.arguments import is_aligned, with_column
from sdrbinary.dask.source import chunk_rows

_OFFSET = "<offset>"
"""The column in which an offset travels with its partition."""


@serial_blas()
def _of_partition(frame: pd.DataFrame, of_rows: Callable[..., Any], offset: Any) -> Any:
    if is_column := offset == _OFFSET:
        frame, offset = frame.drop(columns=_OFFSET), frame[_OFFSET]
    with collected() as caught:
        blocks = row_blocks(max(len(frame), 1), chunk_rows(frame.shape[1]))
        parts = [of_rows(frame.iloc[rows], offset.iloc[rows] if is_column else offset) for rows in blocks]
    for warning in caught:
        # A cluster's worker would only log it.
        getattr(sys.modules.get("distributed"), "warn", warnings.warn)(warning, type(warning))
    return pd.concat(parts)


def lazily(of_rows: Callable[..., Any], frame: Any, offset: Any) -> Any:
    """`of_rows` takes a table and an offset. It goes to the workers, so it must hold no training row.

    A column that is lacking is found at once, and a bad cell when the result is computed.
    """
    if is_aligned(offset, frame):
        frame, offset = with_column(frame, offset, _OFFSET, "offset"), _OFFSET
    elif not (offset is None or np.isscalar(offset)):
        raise ValueError(
            "With a Dask frame, offset must be one number, or a Dask series with the same partitions."
        )
    scorer = partial(_of_partition, of_rows=of_rows, offset=offset)
    return frame.map_partitions(scorer, meta=scorer(frame._meta), enforce_metadata=False)
