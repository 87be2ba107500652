"""The values of one column, as numbers or as labels."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError, DataProblem
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.core.wording import show

_FLAGS_AS_TEXT = {"False": False, "True": True}
"""Dask turns a column of flags with gaps into text, so either form stands for the other."""
_NUMERIC_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def is_plain_number(dtype: Any) -> bool:
    """Whether NumPy holds the column, so that many such can be read at once."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def is_declared(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def is_ordered(column: pd.Series) -> bool:
    return is_declared(column) and bool(column.dtype.ordered)


def is_numeric(column: pd.Series) -> bool:
    if is_declared(column):
        return False
    return column.dtype.kind in "biuf" or pd.api.types.infer_dtype(column, skipna=True) in _NUMERIC_KINDS


def are_flags_as_text(column: pd.Series) -> bool:
    return not is_numeric(column) and bool(column.dropna().isin(_FLAGS_AS_TEXT).all())


def as_numbers(name: Hashable, column: pd.Series) -> Floats:
    if is_plain_number(column.dtype):
        return column.to_numpy(dtype=float)
    present = column if is_numeric(column) else column.dropna().astype(object)
    if len(present) and not is_numeric(present):
        if are_flags_as_text(present):
            return column.astype(object).map(_FLAGS_AS_TEXT).to_numpy(dtype=float, na_value=np.nan)
        example = next((value for value in present if isinstance(value, str)), present.iloc[0])
        raise ValueError(f"Column {show(name)} must hold numbers, but it holds {show(example)}.")
    if column.dtype.kind not in "biuf":
        column = column.astype(object).where(column.notna(), np.nan)
    return column.to_numpy(dtype=float, na_value=np.nan)


def as_matrix(frame: pd.DataFrame) -> Floats:
    """`as_numbers` of every column. It may share memory with `frame`."""
    if all(map(is_plain_number, frame.dtypes.tolist())):  # taking thousands out one by one is slow
        return frame.to_numpy(dtype=float)
    return np.column_stack([as_numbers(name, column) for name, column in frame.items()])


def level_codes(name: Hashable, column: pd.Series) -> tuple[Ints, list[Any]]:
    """The declared categories, or else the sorted values, and the place of each cell among them, or -1."""
    if is_declared(column):
        return column.array.codes.astype(np.intp), column.array.categories.tolist()
    try:
        codes, found = column.array.factorize()
        values = found.tolist()
        order = sorted(range(len(values)), key=lambda k: (isinstance(values[k], str), values[k]))
    except TypeError as error:
        facts = f"Column {show(name)} must hold one number or label in each cell ({error})."
        raise DataError(
            [DataProblem("nested", name, facts, "Drop it, or spread it over columns.")]
        ) from error
    return np.append(np.argsort(order), -1).astype(np.intp)[codes], [values[k] for k in order]


def places_of(levels: Iterable[Any]) -> dict[Any, int]:
    """The position of each level, by which labels from elsewhere are looked up."""
    places = {level: k for k, level in enumerate(levels)}
    for text, flag in _FLAGS_AS_TEXT.items():
        if (place := places.get(text, places.get(flag))) is not None:
            places = {text: place, flag: place, **places}
    return places


def as_labels(values: Iterable[Any]) -> pd.Index:
    """An index that leaves its values as they are."""
    return pd.Index(np.fromiter(values, dtype=object), dtype=object, copy=False)


def as_categorical(name: Hashable, column: pd.Series) -> pd.Categorical:
    codes, levels = level_codes(name, column)
    return pd.Categorical.from_codes(codes, as_labels(levels), validate=False)


def folded(label: Any) -> str | float:
    """What is left of a label without its case, its spaces and the way that a number was written."""
    text = "".join(str(label).casefold().split())
    try:
        return float(text) if text[-1:].isdigit() and "_" not in text else text
    except ValueError:
        return text
