"""A model as tables of rounded numbers: what they give for a row, and how they are printed.

| table | holds |
|---|---|
| "index" | a constant, then a coefficient for each column, for each index |
| "index(x)" | what the column x adds to each index, where that is no straight line |
| "far values" | for a column of "index", or else of "linear": where its line ends, and what lies beyond |
| "link" | the log odds at values of the index; of two indices, a grid for each class but the first |
| "linear" | a constant, then a coefficient for each column, in log odds |
| "curve(x)" | what the column x adds to the log odds |
| "gaps" | the value that stands for a missing one |
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats
from sdrbinary.formats.numbers import plain
from sdrbinary.formats.page import Block, Page

Tables = dict[str, pd.DataFrame]
CONSTANT, FAR = "(constant)", "far values"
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


def _within_limits(tables: Tables, columns: Mapping[str, Floats]) -> tuple[dict[str, Floats], Floats]:
    """The columns with their far values moved to the limits, and what those values add."""
    inside, added = dict(columns), np.zeros((1, 1))
    for name, (limit, end, *extra) in tables[FAR].iterrows() if FAR in tables else ():
        added = added + np.outer(np.clip((columns[name] - limit) / (end - limit), 0, 1), extra)
        inside[name] = (np.minimum if end > limit else np.maximum)(inside[name], limit)
    return inside, added


def _link(tables: Tables, indices: Floats) -> Floats:
    if indices.shape[1] == 1:
        return _looked_up(tables["link"], indices[:, 0])
    by_class = []
    for grid in (table for key, table in tables.items() if key.startswith("link")):
        across = interpolated(grid.columns.to_numpy(float), np.eye(grid.shape[1]), indices[:, 1])
        by_class.append(np.sum(_looked_up(grid, indices[:, 0]) * across, axis=1))
    return np.column_stack(by_class)


def log_odds(tables: Tables, columns: Mapping[str, Floats], n_rows: int) -> Floats:
    """(n, K − 1), but for any offset, from the `columns` of the model matrix by name."""
    columns, added = _within_limits(tables, columns)
    total = _sum(tables, "linear", "curve", columns, n_rows)
    if "index" in tables:
        return total + _link(tables, added + _sum(tables, "index", "index", columns, n_rows))
    return total + added


def _aligned(values: Floats) -> list[str]:
    """With as many decimals each."""
    decimals = max(len(plain(value).partition(".")[2]) for value in values)
    return [f"{value + 0.0:.{decimals}f}" for value in values]


def _caption(key: str, table: pd.DataFrame) -> str:
    if key.startswith("link") and table.columns.name:
        return f"{key}: the log odds, with {table.index.name} down and {table.columns.name} across"
    if key.endswith(")"):
        return f"{key}: look up, and add to the {'log odds' if key.startswith('curve') else 'index'}"
    return {
        "index": "index: multiply each value by its coefficient, and add up with the constant",
        FAR: f"{FAR}: a value past its limit counts as the limit, and adds a share of the amount shown, "
        "which grows from none at the limit to all at the end",
        "link": "link: look up the index, which gives the log odds",
        "linear": "linear: multiply each value by its coefficient, and add all to the log odds",
        "gaps": "gaps: use these for missing values, and set the row marked [missing] to 1",
    }[key]


def _blocks(key: str, table: pd.DataFrame) -> list[Block]:
    is_lookup, blocks = table.index.dtype.kind == "f", []
    names = list(map(plain, table.index)) if is_lookup else list(table.index)
    for first in range(0, table.shape[1], _MOST_COLUMNS):
        part = table.iloc[:, first : first + _MOST_COLUMNS]
        header = [name if isinstance(name, str) else plain(name) for name in part.columns]
        cells = [_aligned(column) if is_lookup else list(map(plain, column)) for column in part.to_numpy().T]
        rows = [[table.index.name, *header], *map(list, zip(names, *cells, strict=True))]
        blocks.append(Block("grid", rows, _caption(key, table) + ", continued" * (first > 0)))
    return blocks


def _sum_in_words(tables: Tables, offset: str | None) -> str:
    indices = [f"link({', '.join(tables['index'].columns)})"] if "index" in tables else []
    others = [key for key in tables if key == "linear" or key.startswith("curve(")]
    return " + ".join([*indices, *others, *([] if offset is None else ["offset"])])


def equation_page(
    tables: Tables, response: str, classes: tuple[str, ...], offset: str | None, notes: list[str]
) -> Page:
    if len(classes) == 2:
        risk = f"P({response} = {classes[1]}) = 1 / (1 + exp(-log odds))"
    else:
        risk = f"exp(a class's log odds) / (1 + the sum of those), where {classes[0]} has log odds of 0"
    facts = [("Log odds", _sum_in_words(tables, offset)), ("Risk", risk)]
    facts += [] if offset is None else [("Offset", offset)]
    if any(table.index.dtype.kind == "f" for table in tables.values()):
        notes = [
            "To look up a value, interpolate linearly. Beyond a table's ends, take the nearer end.",
            *notes,
        ]
    blocks = [block for key, table in tables.items() for block in _blocks(key, table)]
    return Page("The risk, step by step", [Block.of_facts(facts), *blocks], notes)
