"""Size limits, checked before anything of that size is allocated."""

MAX_COLUMNS = 25_000
"""After dummy coding. A p × p matrix takes 5 GB at this size."""
MAX_CELLS = 1_000_000_000
"""Rows times columns. Preparing a table holds two copies of it, of 8 GB each at this size."""
MEMORY_LIMIT = 8 * 2**30
"""Of the unrefined estimators."""
MAX_CLASSES = 20
"""Each class has a link of its own, and a response with more values is more likely a measurement."""
MIN_CLUSTERS = 10
MIN_CLUSTERS_OF_CLASS = 3
"""A fold can then hold out one, and leave two to show how they differ."""


class TooLargeError(MemoryError, ValueError):
    """A table past a size limit: a want of memory, and also an input that the caller can change."""


def check_size(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise TooLargeError(
            f"The table is too large: it has {n_columns:,} predictor columns, and the limit is "
            f"{MAX_COLUMNS:,}. Each p × p matrix would need {8e-9 * n_columns**2:,.1f} GB of memory. "
            "Screen the predictors or take their principal components first."
        )
    if n_rows * n_columns > MAX_CELLS:
        raise TooLargeError(
            f"The table is too large: {n_rows:,} rows × {n_columns:,} columns would need "
            f"{8e-9 * n_rows * n_columns:,.1f} GB of memory for each copy, and the limit is {MAX_CELLS:,} "
            "cells. Fit on a sample of the rows or on fewer columns, and score new rows in batches."
        )


def refuse_above_memory_limit(numbers: int, job: str, remedy: str) -> None:
    """Call before allocating, with an estimate of how many float64 values the job holds at its peak."""
    if 8 * numbers > MEMORY_LIMIT:
        raise MemoryError(
            f"This fit is too large: {job} would need about {8 * numbers / 2**30:,.1f} GB of memory, and the "
            f"limit is {MEMORY_LIMIT // 2**30} GB. Use {remedy}."
        )
