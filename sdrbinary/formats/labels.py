"""The labels of the tables that a fit returns."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints

DROPPED = "dropped"
"""In place of the loading of a predictor that the fit does not use."""
CURVE = "curve"
"""In place of the loading of one that has a curve of its own."""
ADDS = "adds"
"""In place of the loadings of a term that only adds to the log odds."""
MISSING = "missing"
"""A gap, among the levels or the values of a variable."""


def pvalue_text(value: float) -> str:
    return "" if np.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def shortened(name: str, longest: int) -> str:
    return name if len(name) <= longest else f"{name[: longest - 3]}..."


def readable(column: str, term: str) -> str:
    """For a figure: "site: west" in place of a dummy's name, "site[T.west]", or in R "sitewest"."""
    level = re.fullmatch(rf"{re.escape(term)}(?:\[T\.(.*)\]|(\w.*))", column)
    return f"{term}: {level[1] or level[2] or ''}" if level else column


def direction_names(d: int) -> list[str]:
    return [f"dir{k + 1}" for k in range(d)]


def as_index(names: Sequence[Hashable] | pd.Index) -> pd.Index:
    return names if isinstance(names, pd.Index) else pd.Index(list(names), tupleize_cols=False)


def row_names(table: pd.DataFrame) -> list[str]:
    """As text, with the levels of a nested index joined."""
    return [": ".join(map(str, row)) if table.index.nlevels > 1 else str(row) for row in table.index]


def by_direction(values: Floats, rows: Sequence[Hashable] | pd.Index) -> pd.DataFrame:
    return pd.DataFrame(values, index=as_index(rows), columns=direction_names(values.shape[1]), copy=False)


def leading_rows(loadings: Floats, most: int) -> Ints:
    """Every row if they fit, else the largest of those that are not zero, in their own order."""
    if len(loadings) <= most:
        return np.arange(len(loadings))
    size = (loadings**2).sum(axis=1)
    return np.sort(np.argsort(-size, kind="stable")[: min(most, np.count_nonzero(size))])


def by_class(
    values: Floats, rows: pd.Index, classes: Sequence[Hashable], name: str
) -> pd.Series | pd.DataFrame:
    """(n, K) values: the event's as a Series, or a column for each of more than two classes."""
    if len(classes) == 2:
        return pd.Series(values[:, 1], index=rows, name=name)
    return pd.DataFrame(values, index=rows, columns=as_index(classes))
