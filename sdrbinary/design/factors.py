"""The values of one source, and what is learned from them: its levels, or the state of its transforms."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError, DataProblem, warn_of
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.core.wording import quoted, show
from sdrbinary.design.columns import as_categorical, as_numbers, is_numeric, level_codes, places_of
from sdrbinary.design.expressions import Labels, State
from sdrbinary.design.spelling import misspelt
from sdrbinary.design.table import Source

Columns: TypeAlias = pd.DataFrame | Mapping[Hashable, pd.Series]


@dataclass(frozen=True, eq=False)
class Values:
    """A source on some rows: numbers with NaN, or labels with gaps."""

    cells: pd.DataFrame | pd.Series
    """Several columns of numbers, or one column of anything."""
    contrasts: Any = None
    reads_neighbours: bool = False
    """Whether they come from other rows, as those of ``lag(x)`` do, and so have gaps of their own."""

    def take(self, rows: Ints) -> "Values":
        return replace(self, cells=self.cells.iloc[rows])

    @property
    def missing(self) -> Mask:
        return np.asarray(np.atleast_2d(self.cells.isna().to_numpy().T).any(axis=0))

    def as_column(self, name: Hashable, index: pd.Index) -> pd.Series:
        if isinstance(self.cells, pd.DataFrame):
            raise ValueError(f"{show(name)} must give one column, but it gives {self.cells.shape[1]}.")
        return self.cells.set_axis(index).rename(name)


def _unseen(name: Hashable, unseen: list[Any], known: Any, remedy: str = "") -> DataError:
    facts = (
        f"Column {show(name)} has levels that the fit has not seen: {quoted(unseen)}. "
        f"The known levels are {quoted(known)}."
    )
    return DataError([DataProblem("unseen level", name, facts, remedy)])


def _cells(result: Any, label: Hashable, n_rows: int) -> pd.DataFrame | pd.Series:
    """From whatever an expression gave."""
    if isinstance(result, Labels):
        column = Values(_cells(result.data, label, n_rows)).as_column(label, pd.RangeIndex(n_rows))
        labels = as_categorical(label, column)
        if result.levels is not None:
            if unseen := [level for level in labels.dropna().unique() if level not in list(result.levels)]:
                raise _unseen(label, unseen, result.levels)
            labels = labels.set_categories(list(result.levels))
        return pd.Series(labels)
    about = getattr(result, "__formulaic_metadata__", None)
    result = getattr(result, "__wrapped__", result)
    if isinstance(result, dict) or np.ndim(result) == 2:
        cells = pd.DataFrame(result, columns=about and about.column_names)
        # The columns are centred later, so a basis that sums to one would be collinear.
        cells = cells.drop(columns=about.drop_field) if about and about.spans_intercept else cells
    else:
        cells = pd.Series(result)
        cells = cells.astype("category") if about and about.kind.value == "categorical" else cells
    if len(cells) != n_rows:
        raise ValueError(f"{show(label)} gives {len(cells):,} values for {n_rows:,} rows.")
    return cells.reset_index(drop=True)


def _applied(source: Source, columns: Columns, state: State) -> Values:
    assert source.expression is not None
    result = source.expression(columns, state)
    cells = _cells(result, source.label, len(columns[source.reads[0]]))
    return Values(cells, result.contrasts if isinstance(result, Labels) else None)


def evaluate(source: Source, columns: Columns, state: State) -> Values:
    """An expression is missing wherever a column that it reads is: a comparison would make that False."""
    if source.expression is None:
        return Values(columns[source.label])
    read = {name: columns[name] for name in source.reads}
    known = np.logical_and.reduce([column.notna().to_numpy() for column in read.values()])
    if not known.any():
        return Values(pd.Series(np.full(len(known), np.nan)))
    values = _applied(source, {name: column[known] for name, column in read.items()}, state)
    cells = values.cells
    if not known.all():
        if isinstance(cells, pd.Series) and cells.dtype.kind in "biu":
            cells = cells.astype(object)  # so that they do not turn into floats
        cells = cells.set_axis(np.flatnonzero(known)).reindex(range(len(known)))
    return replace(values, cells=cells)


def in_table_order(source: Source, frame: pd.DataFrame) -> Values | None:
    """An expression that reads neighbouring rows, as ``lag(x)`` does, on all rows. None for any other.

    Leaving out a row before it is evaluated would make it read the wrong neighbour.
    """
    known = frame[list(source.reads)].dropna()
    if source.expression is None or known.empty:
        return None
    shuffle, state = np.random.default_rng(0).permutation(len(known)), State()
    try:
        before = _applied(source, known, state).cells.iloc[shuffle]
        after = _applied(source, known.iloc[shuffle], state).cells
    except ValueError:
        return None  # a row that is left out may be one that the transform cannot take
    if isinstance(before, pd.Series) and not is_numeric(before):
        is_same = np.array_equal(*(pd.factorize(cells)[0] for cells in (before, after)))
    else:
        first, second = (cells.to_numpy(dtype=float, na_value=np.nan) for cells in (before, after))
        size = np.abs(first[np.isfinite(first)]).max(initial=0)
        is_same = np.allclose(first, second, rtol=0, atol=1e-8 * size, equal_nan=True)
    return None if is_same else replace(_applied(source, frame, {}), reads_neighbours=True)


@dataclass(frozen=True, eq=False, slots=True)
class Factor:
    """A source as it was when the model was fitted."""

    source: Source
    state: State = field(default_factory=dict)
    names: tuple[Hashable, ...] = ()
    """Its columns: for labels, those of the reduced coding."""
    levels: tuple[Any, ...] | None = None
    """Those that had rows, or None for numbers."""
    shares: Floats | None = None
    """Of each level, in the weight of the rows."""
    empty: tuple[Any, ...] = ()
    """Levels that were declared, or seen only in rows left out. They get the average over the others."""
    contrasts: Floats | None = None
    """(levels, names). None stands for a dummy of each level but the first."""

    @property
    def label(self) -> Hashable:
        return self.source.label

    @classmethod
    def learn(cls, source: Source, state: State, values: Values, weight: Floats) -> "Factor":
        name, cells = source.label, values.cells
        if isinstance(cells, pd.DataFrame):
            return cls(source, state, tuple(f"{name}[{column}]" for column in cells.columns))
        if is_numeric(cells):
            return cls(source, state, (name,))
        codes, known = level_codes(name, cells)
        totals = np.bincount(codes + 1, weight, len(known) + 1)[1:]
        levels, empty = tuple(compress(known, totals > 0)), tuple(compress(known, totals == 0))
        names = tuple(f"{name}[T.{level}]" for level in levels[1:])
        factor = cls(source, state, names or (name,), levels, totals[totals > 0] / totals.sum(), empty)
        return factor if values.contrasts is None or not names else factor._contrasted(values.contrasts)

    def _contrasted(self, contrasts: Any) -> "Factor":
        from formulaic.transforms import ContrastsRegistry

        contrasts = contrasts() if isinstance(contrasts, type) else contrasts
        if not hasattr(contrasts, "get_coding_matrix"):
            contrasts = ContrastsRegistry.custom(contrasts)
        levels = list(self.levels or ())
        coding, pattern = contrasts.get_coding_matrix(levels), contrasts.get_factor_format(levels)
        names = tuple(pattern.format(name=self.label, field=column) for column in coding.columns)
        return replace(self, names=names, contrasts=coding.to_numpy(dtype=float))

    def column_names(self, reduced: bool) -> tuple[Hashable, ...]:
        if reduced or self.levels is None:
            return self.names
        return tuple(f"{self.label}[{level}]" for level in self.levels)

    def coding(self, reduced: bool) -> Floats:
        """(levels, columns)"""
        if reduced and self.contrasts is not None:
            return self.contrasts
        return np.eye(len(self.levels or ()), len(self.column_names(reduced)), -int(reduced))

    def codes(self, column: pd.Series, new_levels: bool) -> Ints:
        """The place of each label among the levels: one past them for the average, and -1 for a gap."""
        levels = self.levels or ()
        place = {**dict.fromkeys(self.empty, len(levels)), **places_of(levels)}
        codes, found = pd.factorize(column)
        labels = found.tolist()
        if unseen := [label for label in labels if label not in place]:
            typing_errors = misspelt(unseen, [*self.empty, *levels])
            if typing_errors or not new_levels:
                guesses = [f"Is {show(new)} meant to be {show(old)}?" for new, old in typing_errors.items()]
                raise _unseen(self.label, unseen, levels, " ".join(guesses[:3]))
            facts = f"Gave the average effect of {show(self.label)} to its new levels: {quoted(unseen)}."
            warn_of(DataProblem("new level", self.label, facts))
        return np.array([*(place.get(label, len(levels)) for label in labels), -1], dtype=np.intp)[codes]

    def columns(self, values: Values, reduced: bool, new_levels: bool = False) -> Floats:
        """(rows, columns), with NaN where missing."""
        cells, width = values.cells, len(self.column_names(reduced))
        if isinstance(cells, pd.DataFrame):
            return np.column_stack([as_numbers(self.label, column) for _, column in cells.items()])
        if self.shares is None:
            return np.broadcast_to(as_numbers(self.label, cells)[:, None], (len(cells), width))
        coding = self.coding(reduced)
        return np.vstack([coding, self.shares @ coding, np.full(width, np.nan)])[
            self.codes(cells, new_levels)
        ]
