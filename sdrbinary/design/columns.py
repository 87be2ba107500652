"""What kind of predictor a column is, and the columns that only look like predictors."""

import datetime
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.core.wording import quoted, show

MAX_TEXT_LEVELS = 100
"""Past this, a column must have the categorical dtype to be dummy-coded."""
_FEW_LEVELS = 10
_NUMBER = re.compile(r"\s*[<>≤≥]?\s*[-+−]?[$€£]?(\d[\d.,' \xa0]*|[.,]\d+)([eE][-+]?\d+)?\s*[%€]?\s*")
_MISSING_MARK = re.compile(r"\W*(na|n/a|n\.a|nan|null|none|missing|unknown)?\W*", re.IGNORECASE)
_DATE = re.compile(
    r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?(?P<mark>[-/.])\d\d?(?P=mark)(\d\d|\d{4})"
    r"|\d\d?[- ]?[A-Za-z]{3}[- ]?\d{4})([ T]\d\d?:.*)?\s*"
)
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?id|index|row_?(names?|number)?|unnamed: \d+)|.*[a-z]I[dD]")
_NUMERIC_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


@dataclass(frozen=True)
class Variable:
    """A column of the user's table, as it was when the model was fitted."""

    name: Hashable
    levels: tuple[Any, ...] | None = None
    """None for numbers. The first level is the reference, and has no dummy."""

    @property
    def column_names(self) -> list[Hashable]:
        if self.levels is None:
            return [self.name]
        return [f"{self.name}[T.{level}]" for level in self.levels[1:]] or [self.name]

    def codes(self, column: pd.Series) -> Ints:
        """The position of each value among the levels; -1 where it is missing."""
        codes, found = pd.factorize(column)
        position = {level: k for k, level in enumerate(self.levels or ())}
        unseen = [value for value in found if value not in position]
        if unseen:
            raise ValueError(
                f"Column {show(self.name)} has levels that the fit has not seen: {quoted(unseen)}. "
                f"The known levels are {quoted(position)}."
            )
        return np.array([*(position[value] for value in found), -1], dtype=np.intp)[codes]


def is_numeric(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    return column.dtype.kind in "biuf" or pd.api.types.infer_dtype(column, skipna=True) in _NUMERIC_KINDS


def as_numbers(name: Hashable, column: pd.Series) -> Floats:
    present = column if is_numeric(column) else column.dropna().astype(object)
    if len(present) and not is_numeric(present):
        example = next((value for value in present if isinstance(value, str)), present.iloc[0])
        raise ValueError(f"Column {show(name)} must hold numbers, but it holds {show(example)}.")
    if column.dtype.kind not in "biuf":
        column = column.astype(object).where(column.notna(), np.nan)
    return column.to_numpy(dtype=float, na_value=np.nan)


def sorted_levels(column: pd.Series) -> list[Any]:
    """The values that occur: in the order of the categories if there are any, else sorted."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories().cat.categories.tolist()
    try:
        values = column.dropna().unique().tolist()
    except TypeError as error:
        raise ValueError(
            f"Column {show(column.name)} must hold one number or label in each cell ({error})."
        ) from error
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def _refuse(name: Hashable, what: str, example: Any, remedy: str) -> ValueError:
    return ValueError(f"Column {show(name)} {what}, such as {show(example)}. {remedy}")


def _refuse_dates(name: Hashable, example: Any) -> ValueError:
    remedy = "Drop it, or turn it into a number (days since a start, say) or a category."
    return _refuse(name, "holds dates or times", example, remedy)


def _check_not_numbers(name: Hashable, levels: list[Any], declared: bool) -> None:
    words = [level for level in levels if isinstance(level, str) and not _NUMBER.fullmatch(level)]
    n_numbers = len(levels) - len(words)
    if n_numbers < max(2, len(words)) or not any(isinstance(level, str) for level in levels):
        return
    if declared:
        suspect = len(levels) > _FEW_LEVELS and any(_MISSING_MARK.fullmatch(word) for word in words)
    else:
        # Two values code the same either way, and a few words among few values ("1", "2", "3+") are a scale.
        only_marks = all(_MISSING_MARK.fullmatch(word) for word in words)
        suspect = len(levels) > _FEW_LEVELS or (len(levels) > 2 and only_marks)
    if suspect:
        text = [level for level in levels if isinstance(level, str)]
        example = (words or [level for level in text if "," in level] or text)[0]
        remedy = (
            "Read the file with na_values= or decimal=, or convert the column with pandas.to_numeric. "
            "If the values are labels, convert it with .astype('category')."
        )
        raise _refuse(name, "holds numbers that arrived as text", example, remedy)


def _check_levels(name: Hashable, levels: list[Any], declared: bool, n_observations: float) -> None:
    if not declared and 2 * sum(bool(_DATE.fullmatch(str(level))) for level in levels[:200]) > len(
        levels[:200]
    ):
        raise _refuse_dates(name, levels[len(levels) // 2])
    _check_not_numbers(name, levels, declared)
    if len(levels) >= _FEW_LEVELS and 2 * len(levels) > n_observations:
        what = f"looks like an identifier: it has {len(levels):,} different values"
        raise _refuse(name, what, levels[0], "Drop it, or make it the index.")
    if not declared and len(levels) > MAX_TEXT_LEVELS:
        what = f"looks like an identifier or free text: it has {len(levels):,} different values"
        remedy = "Drop it, or convert it with .astype('category') if you want a dummy for each."
        raise _refuse(name, what, levels[0], remedy)


def is_identifier_name(name: Hashable) -> bool:
    return bool(_IDENTIFIER_NAME.fullmatch(str(name)))


def _distinct_whole_numbers(column: pd.Series) -> bool:
    values = as_numbers(column.name, column)
    return bool((values == np.rint(values)).all()) and column.is_unique


def row_counters(frame: pd.DataFrame) -> list[Hashable]:
    """The integer columns that hold 0, 1, 2, ... or 1, 2, 3, ..., in any order."""
    integers = frame.select_dtypes("integer", exclude="timedelta")
    if len(frame) < 2 * _FEW_LEVELS or integers.empty:
        return []
    low, high = integers.min(), integers.max()
    spans = (low.isin([0, 1]) & (high - low == len(frame) - 1)).to_numpy(dtype=bool, na_value=False)
    return [name for name in integers.columns[spans] if integers[name].is_unique]


def learn_variable(name: Hashable, column: pd.Series, n_observations: float | None = None) -> Variable:
    """Decide how to code a column, from its complete rows."""
    if is_numeric(column):
        if is_identifier_name(name) and len(column) >= _FEW_LEVELS and _distinct_whole_numbers(column):
            what = "looks like an identifier: every row has its own value"
            raise _refuse(name, what, column.iloc[0], "Drop it, or rename it if it is a measurement.")
        return Variable(name)
    declared, first = isinstance(column.dtype, pd.CategoricalDtype), column.iloc[0]
    if not declared and isinstance(first, datetime.date | datetime.time | datetime.timedelta | pd.Period):
        raise _refuse_dates(name, str(first))
    if isinstance(first, complex | np.complexfloating):
        raise _refuse(
            name, "holds complex numbers", first, "Use its real and imaginary parts as two columns."
        )
    levels = sorted_levels(column)
    _check_levels(name, levels, declared, max(len(column), n_observations or 0))
    return Variable(name, tuple(levels))
