"""R's data frames, matrices and vectors, as rpy2 holds them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.embedded_r import r_package
from sdrbinary.core.sample import Floats


def factor_of(codes: Floats, levels: Sequence[Any], ordered: bool = False) -> pd.Categorical:
    """R's codes count from one, and are NaN where the value is missing."""
    return pd.Categorical.from_codes(np.nan_to_num(codes).astype(int) - 1, list(levels), ordered)


def column_values(kind: str, numbers: Floats, levels: Sequence[str]) -> Any:
    """From the three parts that `flatten_column` of the R package gives."""
    if kind in ("factor", "character"):
        labels = factor_of(numbers, levels)
        return labels if kind == "factor" else np.asarray(labels, dtype=object)
    missing = np.isnan(numbers)
    numbers = np.where(missing, np.nan, numbers)  # R's NA is a signalling NaN, which makes NumPy warn
    if kind == "time":
        return pd.to_datetime(numbers, unit="s")
    if kind == "double":
        return numbers
    plain, nullable = {"logical": (bool, "boolean"), "integer": (int, "Int64")}[kind]
    return pd.array(numbers, dtype="Float64").astype(nullable) if missing.any() else numbers.astype(plain)


def _series(column: Any) -> Any:
    (kind,), values, levels = column
    return column_values(kind, np.array(values.memoryview()) if len(values) else np.empty(0), levels)


def from_r(table: Any) -> pd.DataFrame:
    """An R data frame, matrix or vector as a DataFrame, with its factor levels, row names and NAs."""
    problem, names, rows, columns = r_package()["flatten_table"](table)
    if len(problem):
        raise ValueError(problem[0])
    frame = pd.DataFrame(dict(enumerate(map(_series, columns))), index=pd.Index(list(rows)))
    return frame.set_axis(list(names), axis="columns")
