"""What ``fit.equation()`` returns: a model as tables of rounded numbers, and what they give for a row.

| table | holds |
|---|---|
| "index" | a constant, then a coefficient for each column, for each index |
| "index(x)" | what the column x adds to each index, where that is no straight line |
| "far values" | for a column of "index", or else of "linear": where its line ends, and what lies beyond |
| "far values, linear" | the same for a column of "linear", beside an index |
| "link" | the log odds at values of the index; of two indices, a grid for each class but the first |
| "linear" | a constant, then a coefficient for each column, in log odds |
| "curve(x)" | what the column x adds to the log odds |
| "gaps" | the value that stands for a missing one |
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from sdrbinary.core.sample import Covariates, Floats, Mask
from sdrbinary.design import Design
from sdrbinary.formats.labels import by_class
from sdrbinary.formats.numbers import aligned, plain
from sdrbinary.formats.page import Page, TextBlock
from sdrbinary.formats.printed import Printed
from sdrbinary.reports.variables import columns_in_units

Tables = dict[str, pd.DataFrame]
CONSTANT, FAR, FAR_LINEAR = "(constant)", "far values", "far values, linear"
_MOST_COLUMNS = 8
"""A wider table is printed in parts."""


def interpolated(knots: Floats, heights: Floats, values: Floats) -> Floats:
    """(n, any) from `heights` (knots, any): linear between the knots, and level beyond them."""
    return np.column_stack([np.interp(values, knots, column) for column in heights.T])


def _looked_up(table: pd.DataFrame, values: Floats) -> Floats:
    return interpolated(table.index.to_numpy(float), table.to_numpy(), values)


def _sum(tables: Tables, lines: str, curves: str, columns: Mapping[str, Floats], n_rows: int) -> Floats:
    """Of the table `lines`, if there is one, and of the tables of `curves`."""
    total = np.zeros((n_rows, 1))
    if lines in tables:
        constant, *slopes = tables[lines].to_numpy()
        terms = (
            np.outer(columns[name], slope)
            for name, slope in zip(tables[lines].index[1:], slopes, strict=True)
        )
        total = sum(terms, total + constant)
    own = (table for key, table in tables.items() if key.startswith(f"{curves}("))
    return sum((_looked_up(table, columns[table.index.name]) for table in own), total)


def _within_limits(
    tables: Tables, key: str, columns: Mapping[str, Floats]
) -> tuple[dict[str, Floats], Floats]:
    """The columns with their far values moved to the limits, and what those values add."""
    inside, added = dict(columns), np.zeros((1, 1))
    for name, (limit, end, *extra) in tables[key].iterrows() if key in tables else ():
        added = added + np.outer(np.clip((columns[name] - limit) / (end - limit), 0, 1), extra)
        inside[name] = (np.minimum if end > limit else np.maximum)(inside[name], limit)
    return inside, added


def _link(tables: Tables, indices: Floats) -> Floats:
    if indices.shape[1] == 1:
        return _looked_up(tables["link"], indices[:, 0])
    found = []
    for grid in (table for key, table in tables.items() if key.startswith("link")):
        across = interpolated(grid.columns.to_numpy(float), np.eye(grid.shape[1]), indices[:, 1])
        found.append(np.sum(_looked_up(grid, indices[:, 0]) * across, axis=1))
    return np.column_stack(found)


def _log_odds(tables: Tables, columns: Mapping[str, Floats], n_rows: int) -> Floats:
    """(n, K − 1), but for any offset, from the `columns` of the model matrix by name."""
    columns, added = _within_limits(tables, FAR, columns)
    columns, beside = _within_limits(tables, FAR_LINEAR, columns)
    total = beside + _sum(tables, "linear", "curve", columns, n_rows)
    if "index" in tables:
        return total + _link(tables, added + _sum(tables, "index", "index", columns, n_rows))
    return total + added


def _caption(key: str, table: pd.DataFrame) -> str:
    if key.startswith("link") and table.columns.name:
        axes = f"{table.index.name} down and {table.columns.name} across"
        return f"{key}: the log odds, with {axes}"
    if key.startswith("levels("):
        return f"{key}: add the row's level to the log odds"
    if key.endswith(")"):
        return f"{key}: look up, and add to the {'log odds' if key.startswith('curve') else 'index'}"
    return {
        "index": "index: multiply each value by its coefficient, and add up with the constant",
        FAR: f"{FAR}: a value past its limit counts as the limit, and adds a share of the amount shown, "
        "which grows from none at the limit to all at the end",
        FAR_LINEAR: f"{FAR_LINEAR}: a value past its limit counts as the limit, and adds to the log odds a "
        "share of the amount shown, which grows from none at the limit to all at the end",
        "link": "link: look up the index, which gives the log odds",
        "linear": "linear: multiply each value by its coefficient, and add all to the log odds",
        "gaps": "gaps: use these for missing values, and set the row marked [missing] to 1",
    }[key]


def _blocks(key: str, table: pd.DataFrame) -> list[TextBlock]:
    is_lookup, blocks = table.index.dtype.kind == "f", []
    names = list(map(plain, table.index)) if is_lookup else list(table.index)
    for first in range(0, table.shape[1], _MOST_COLUMNS):
        part = table.iloc[:, first : first + _MOST_COLUMNS]
        header = [name if isinstance(name, str) else plain(name) for name in part.columns]
        is_aligned = is_lookup or key.startswith("levels(")
        cells = [aligned(column) if is_aligned else list(map(plain, column)) for column in part.to_numpy().T]
        rows = [[table.index.name, *header], *map(list, zip(names, *cells, strict=True))]
        blocks.append(TextBlock("grid", rows, _caption(key, table) + ", continued" * (first > 0)))
    return blocks


def _sum_in_words(tables: Tables, offset: str | None) -> str:
    indices = [f"link({', '.join(tables['index'].columns)})"] if "index" in tables else []
    others = [key for key in tables if key == "linear" or key.startswith(("curve(", "levels("))]
    return " + ".join([*indices, *others, *([] if offset is None else ["offset"])])


@dataclass(frozen=True, eq=False)
class EquationRecord:
    """All of an equation but the way to read new rows."""

    tables: dict[str, pd.DataFrame]
    used: Mask
    """(q,): the columns of the sample that it reads."""
    response: str
    classes: tuple[str, ...]
    offset: str | None
    """Its name."""
    levels: dict[str, pd.DataFrame] = field(default_factory=dict)
    """By factor: what its columns of "linear" come to at each level."""
    level_columns: tuple[str, ...] = ()
    """Those columns, in whose place the levels are printed."""
    notes: tuple[str, ...] = ()

    def risks(self, design: Design, covariates: Covariates) -> Floats:
        """(n, K)"""
        total = _log_odds(self.tables, columns_in_units(design, covariates, self.used), len(covariates.x))
        if covariates.offset is not None:
            total += covariates.offset[:, None]
        return softmax(np.pad(total, ((0, 0), (1, 0))), axis=1)

    @property
    def printed_tables(self) -> Tables:
        tables: Tables = {}
        for key, table in self.tables.items():
            if key in ("linear", "gaps"):
                table = table[~table.index.isin(self.level_columns)]
            tables |= {key: table} if len(table) else {}
            if key == "linear":
                tables |= {f"levels({name})": levels for name, levels in self.levels.items()}
        return tables

    @property
    def page(self) -> Page:
        classes, tables, notes = self.classes, self.printed_tables, list(self.notes)
        if len(classes) == 2:
            risk = f"P({self.response} = {classes[1]}) = 1 / (1 + exp(-log odds))"
        else:
            risk = f"exp(a class's log odds) / (1 + the sum of those), where {classes[0]} has log odds of 0"
        facts = [("Log odds", _sum_in_words(tables, self.offset)), ("Risk", risk)]
        facts += [] if self.offset is None else [("Offset", self.offset)]
        if any(table.index.dtype.kind == "f" for table in tables.values()):
            notes.insert(
                0, "To look up a value, interpolate linearly. Beyond a table's ends, take the nearer end."
            )
        names = (name for key in ("index", "linear") if key in tables for name in tables[key].index)
        if any("[" in str(name) for name in names):
            notes.append("A column such as g[T.b] is 1 where g is b, and 0 elsewhere.")
        blocks = [block for key, table in tables.items() for block in _blocks(key, table)]
        return Page("The risk, step by step", [TextBlock.of_facts(facts), *blocks], notes)


@dataclass(frozen=True, eq=False, repr=False)
class Equation(Printed):
    """The result of ``fit.equation()``: the model as tables of rounded numbers, in the original units.

    Printing it gives the tables with instructions, so that a reader can work out a risk by hand.
    """

    _record: EquationRecord
    _design: Design
    """It only reads new rows into columns."""

    @property
    def tables(self) -> Tables:
        """The DataFrames that give the risk, by name: "index", "link", "linear", "curve(x)" and so on."""
        return self._record.tables

    @property
    def levels(self) -> Tables:
        """For each factor in the table "linear", a DataFrame of what its rows there come to at each level."""
        return self._record.levels

    @property
    def notes(self) -> tuple[str, ...]:
        """How near the tables' risks are to the fit's, and how to use them."""
        return tuple(self._page.notes)

    @property
    def _page(self) -> Page:
        return self._record.page

    def predict(self, X: Any = None, *, offset: Any = None) -> pd.Series | pd.DataFrame:
        """Work out risks from the tables alone.

        Parameters
        ----------
        X : table, optional
            New rows. By default, the rows of the fit.
        offset : array_like or float, optional
            That of the new rows, unless the fit reads it from a column of theirs.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            As from the fit's `predict`.
        """
        covariates, index, incomplete = self._design.covariates(X, self._record.used, offset)
        risks = np.where(incomplete[:, None], np.nan, self._record.risks(self._design, covariates))
        return by_class(risks, index, self._design.classes, "probability")
