"""The columns that only look like predictors. These rules serve R too."""

import datetime
import re
from collections.abc import Hashable
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from sdrbinary.core.conditions import DataError, DataProblem, Kind
from sdrbinary.core.limits import MAX_CLASSES
from sdrbinary.core.sample import Floats, Ints, stride
from sdrbinary.core.wording import quoted, show
from sdrbinary.design.canonical import blocks_of, is_varying
from sdrbinary.design.columns import as_numbers, is_declared, is_numeric, is_plain_number, level_codes

MAX_TEXT_LEVELS = 100
"""Past this, a column must have the categorical dtype to be dummy-coded."""
_FEW_LEVELS = 10
_FEW_ROWS = 20
"""Under this, a column can count the rows or repeat the response by chance."""
_COINCIDENCE = 1e-3
"""A term may equal the response, if the chance that some term does so by accident is more than this."""
_GLANCE = 64
"""The rows that rule out most columns before all are read."""
_PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_NUMBER = re.compile(r"\s*[<>≤≥]?\s*[-+−]?[$€£]?(\d[\d.,' \xa0]*|[.,]\d+)([eE][-+]?\d+)?\s*[%€]?\s*")
_MISSING_MARK = re.compile(r"\W*(na|n/a|n\.a|nan|null|none|missing|unknown)?\W*", re.IGNORECASE)
_DATE = re.compile(
    r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?(?P<mark>[-/.])\d\d?(?P=mark)(\d\d|\d{4})"
    r"|\d\d?[- ]?[A-Za-z]{3}[- ]?\d{4})([ T]\d\d?:.*)?\s*"
)
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?id|index|row_?(names?|number)?|unnamed: \d+)|.*[a-z]I[dD]")
_AS_TEXT = "holds numbers that arrived as text"
_WORDING: dict[Kind, tuple[str, str]] = {
    "dates": ("holds dates or times", "Drop it, or turn it into a number, such as the days since a start."),
    "complex": ("holds complex numbers", "Use its real and imaginary parts as two columns."),
    "identifier": ("looks like an identifier: it has {:,} different values", "Drop it."),
    "named as identifier": (
        "looks like an identifier: every row has its own value",
        "Drop it, or rename it if it is a measurement.",
    ),
    "many levels": (
        "looks like an identifier or free text: it has {:,} different values",
        "Drop it, or convert it with .astype('category') if you want a dummy for each.",
    ),
    "stray text": (
        _AS_TEXT,
        "Correct such cells, or make them missing: read the file with na_values=, or convert the column with "
        "pandas.to_numeric(column, errors='coerce').",
    ),
    "formatted numbers": (
        _AS_TEXT,
        "Read the file with decimal= or thousands=, or remove the symbols and use pandas.to_numeric.",
    ),
    "text numbers": (_AS_TEXT, "Convert it with pandas.to_numeric, or drop it if it is an identifier."),
    "text scale": (
        _AS_TEXT,
        "Convert it with pandas.to_numeric, or with .astype('category') if the values are labels.",
    ),
}


def _problem(kind: Kind, name: Hashable, example: Any, n_levels: int = 0) -> DataProblem:
    what, remedy = _WORDING[kind]
    return DataProblem(
        kind, name, f"Column {show(name)} {what.format(n_levels)}, such as {show(example)}.", remedy
    )


def empty_column(name: Hashable) -> DataProblem:
    return DataProblem("empty", name, f"Every value is missing in column {show(name)}.", "Drop it.")


def _numbers_as_text(levels: list[Any], declared: bool, too_many: bool) -> tuple[Kind, Any] | None:
    """The kind of fault and a cell that shows it."""
    text = [level for level in levels if isinstance(level, str)]
    words = [level for level in text if not _NUMBER.fullmatch(level)]
    # Many different words beside the numbers make a code, as on tickets, which no conversion would mend.
    if not text or len(levels) - len(words) < max(2, len(words)) or len(words) > _FEW_LEVELS:
        return None
    marks = [word for word in words if _MISSING_MARK.fullmatch(word)]
    if declared:
        suspect = len(levels) > _FEW_LEVELS and (too_many or bool(marks))
    else:
        # Two values code the same either way, and a few words among few values ("1", "2", "3+") are a scale.
        suspect = len(levels) > _FEW_LEVELS or (len(levels) > 2 and marks == words)
    if not suspect:
        return None
    formatted = [level for level in text if _NUMBER.fullmatch(level) and not _PLAIN_NUMBER.fullmatch(level)]
    if formatted:
        return "formatted numbers", formatted[0]
    return ("stray text", words[0]) if words else ("text numbers" if too_many else "text scale", text[0])


def _label_problem(name: Hashable, column: pd.Series, n_observations: float) -> DataProblem | None:
    declared, (codes, levels) = is_declared(column), level_codes(name, column)
    times = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
    levels = list(compress(levels, times))
    if not levels:
        return empty_column(name)
    if not declared:
        if isinstance(levels[0], datetime.date | datetime.time | datetime.timedelta | pd.Period):
            return _problem("dates", name, str(levels[0]))
        if 2 * sum(bool(_DATE.fullmatch(str(level))) for level in levels[:200]) > len(levels[:200]):
            return _problem("dates", name, levels[len(levels) // 2])
    observed = times.sum() * max(1, n_observations / len(column))
    too_many = len(levels) >= _FEW_LEVELS and 2 * len(levels) > observed
    if found := _numbers_as_text(levels, declared, too_many):
        return _problem(found[0], name, found[1])
    if too_many or (not declared and len(levels) > MAX_TEXT_LEVELS):
        return _problem("identifier" if too_many else "many levels", name, levels[0], len(levels))
    return None


def _distinct_whole_numbers(values: Floats) -> bool:
    values = values[~np.isnan(values)]
    return bool((values == np.rint(values)).all()) and len(pd.unique(values)) == len(values) >= _FEW_LEVELS


def column_problem(name: Hashable, column: pd.Series, n_observations: float) -> DataProblem | None:
    if column.dtype.kind == "c":
        return _problem("complex", name, column.iloc[0])
    if not is_numeric(column):
        try:
            return _label_problem(name, column, n_observations)
        except DataError as error:
            return error.problems[0]
    if _IDENTIFIER_NAME.fullmatch(str(name)) and _distinct_whole_numbers(as_numbers(name, column)):
        return _problem("named as identifier", name, column.dropna().iloc[0])
    return None


def screen(frame: pd.DataFrame, n_observations: float) -> list[DataProblem]:
    """A problem for each column that is no predictor. `n_observations` is the rows, or their total count."""
    # Plain numbers need no inspection, and taking thousands of columns out of a frame is slow.
    found = (
        column_problem(name, frame.iloc[:, j], n_observations)
        for j, (name, dtype) in enumerate(zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True))
        if not is_plain_number(dtype) or _IDENTIFIER_NAME.fullmatch(str(name))
    )
    return [problem for problem in found if problem]


def infinite_columns(matrix: Floats, names: tuple[Hashable, ...], index: pd.Index) -> list[DataProblem]:
    first: dict[Hashable, Hashable] = {}
    for rows in blocks_of(matrix):
        if (infinite := np.isinf(matrix[rows])).any():
            for j in np.flatnonzero(infinite.any(axis=0)):
                first.setdefault(names[j], index[rows.start + infinite[:, j].argmax()])
    remedy = "Replace infinite values with finite ones, or with NaN to mark them as missing."
    return [
        DataProblem("infinite", name, f"Column {show(name)} is infinite in row {show(row)}.", remedy)
        for name, row in first.items()
    ]


def finite(matrix: Floats, names: tuple[Hashable, ...], index: pd.Index) -> Floats:
    """The matrix, unless a cell is infinite."""
    if problems := infinite_columns(matrix, names, index):
        raise DataError(problems)
    return matrix


def row_counters(matrix: Floats, names: tuple[Hashable, ...], n_rows: int) -> list[DataProblem]:
    """The columns that number the `n_rows` of a table, in any order, and with a few rows filtered out."""
    head, top = matrix[:_GLANCE], 1.5 * n_rows
    if len(matrix) < _FEW_ROWS:
        return []
    suspects = np.flatnonzero(((head == np.rint(head)) & (head >= 0) & (head < top)).all(axis=0))
    suspects = suspects[np.diff(np.sort(head[:, suspects], axis=0), axis=0).all(axis=0)]
    found = [
        names[j] for j in suspects if np.ptp(matrix[:, j]) < top and _distinct_whole_numbers(matrix[:, j])
    ]
    facts = f"Used as a predictor, though it numbers the rows like an identifier: {quoted(found)}."
    return [DataProblem("row counter", found[0], facts)] if found else []


def copies_of_response(
    matrix: Floats, terms: tuple[Hashable, ...], label: Ints, name: str
) -> list[DataProblem]:
    """The terms that are the response under other labels."""
    if len(label) < _FEW_ROWS or label.max() >= MAX_CLASSES:
        return []
    of_class = matrix[[np.argmax(label == k) for k in range(label.max() + 1)]]
    some = slice(None, None, stride(len(label), _GLANCE))
    follows = (matrix[some] == of_class[label[some]]).all(axis=0)
    follows &= is_varying(of_class.min(axis=0), of_class.max(axis=0))
    # The chance that a term with the classes' sizes follows them, under any labels.
    sizes = np.bincount(label)
    log_chance = gammaln(len(sizes) + 1) + gammaln(sizes + 1).sum() - gammaln(len(label) + 1)
    if not follows.any() or log_chance + np.log(len(set(terms))) > np.log(_COINCIDENCE):
        return []
    problems = []
    for term in dict.fromkeys(terms[j] for j in np.flatnonzero(follows)):
        columns = [j for j, other in enumerate(terms) if other == term]
        values = of_class[:, columns]
        if len(np.unique(values, axis=0)) == len(values) and (matrix[:, columns] == values[label]).all():
            facts = f"The response {show(name)} is also a column of the predictors, as {show(term)}."
            problems.append(DataProblem("response in predictors", term, facts, "Drop that column."))
    return problems
