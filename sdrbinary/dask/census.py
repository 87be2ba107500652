"""What the first pass learns of every row: counts, totals and moments, which merge over partitions."""

import operator
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError
from sdrbinary.core.limits import MAX_COLUMNS
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.dask.gathering import (
    Gathered,
    are_labels,
    arrival_times,
    label_codes,
    number_columns,
    stacked,
)
from sdrbinary.dask.moments import ColumnMoments
from sdrbinary.dask.passes import Partitions
from sdrbinary.dask.reading import ChunkReader
from sdrbinary.design.grouping import nested
from sdrbinary.design.response import Classes
from sdrbinary.design.rows import NO_WEIGHT, Dropped, RowSelection
from sdrbinary.design.screening import empty_column

_CHUNK_CELLS = 10_000_000


def combinations(labels: pd.DataFrame) -> tuple[Ints, Ints]:
    """The number of each row's combination of values, in order of appearance, and the first row of each."""
    codes = reduce(nested, (pd.factorize(column)[0] for _, column in labels.items()))
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows used, by class and by cluster or stratum."""

    labels: pd.DataFrame
    """The response, and then the columns of `Roles.groups`. They are numbered, since names could clash."""
    sums: Floats
    """(3, cells): the rows, their weight, and its squares."""

    @classmethod
    def of(cls, labels: pd.DataFrame, sums: Any) -> "Cells":
        codes, first = combinations(labels)
        return cls(labels.take(first).reset_index(drop=True), np.array([np.bincount(codes, s) for s in sums]))

    def __add__(self, other: "Cells") -> "Cells":
        return Cells.of(stacked([self.labels, other.labels]), np.hstack([self.sums, other.sums]))


def _merged(first: Mapping[Hashable, Any], second: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
    return {**first, **{name: first[name] + own if name in first else own for name, own in second.items()}}


def _totals(codes: Ints, levels: list[Any], weight: Floats) -> Counter[Any]:
    totals = np.bincount(codes + 1, weight, len(levels) + 1)[1:]
    return Counter({levels[k]: totals[k] for k in np.flatnonzero(totals)})


@dataclass(frozen=True, eq=False)
class Census:
    n_rows: int
    n_missing: int
    gaps: dict[Hashable, int]
    imputed: dict[Hashable, int]
    lost: Counter[Any]
    """By class, the observations in the rows that were dropped."""
    cells: Cells | None
    """None if no row is used."""
    levels: dict[Hashable, Counter[Any]]
    """For each source of labels, the weight of each."""
    moments: dict[Hashable, ColumnMoments]
    """For each source of numbers."""
    gathered: Gathered

    @property
    def dropped(self) -> Dropped:
        n_used = int(self.cells.sums[0].sum()) if self.cells else 0
        response = str(self.gathered.reader.response.label)
        return Dropped(response, self.n_rows, n_used, self.n_missing, self.gaps)

    def __add__(self, other: "Census") -> "Census":
        cells = [part.cells for part in (self, other) if part.cells]
        return Census(
            self.n_rows + other.n_rows,
            self.n_missing + other.n_missing,
            _merged(self.gaps, other.gaps),
            _merged(self.imputed, other.imputed),
            self.lost + other.lost,
            reduce(operator.add, cells) if cells else None,
            _merged(self.levels, other.levels),
            _merged(self.moments, other.moments),
            self.gathered + other.gathered,
        )


def _cells(reader: ChunkReader, chunk: RowSelection, weight: Floats) -> Cells | None:
    if not len(weight):
        return None
    response = chunk.table.response.iloc[chunk.used]
    classes = Classes.of(response, None)
    if len(classes.labels) > MAX_COLUMNS:  # a measurement, whose values must not pile up
        raise DataError(classes.problems(str(response.name), False))
    columns = [response, *(chunk.frame[name] for name in reader.groups)]
    labels = pd.DataFrame({k: column.reset_index(drop=True) for k, column in enumerate(columns)}, copy=False)
    return Cells.of(labels, (np.ones(len(weight)), weight, weight**2))


def _of_chunk(reader: ChunkReader, by_cells: bool, frame: pd.DataFrame, place: tuple[int, int]) -> Census:
    chunk = reader(frame)
    weight, dropped = chunk.weight[chunk.used], chunk.incomplete & (chunk.weight != 0)
    levels, moments = {}, {}
    for source in reader.sources:
        if are_labels(values := chunk.values(source)):
            levels[source.label] = _totals(*label_codes(source, values), weight)
        elif (found := ColumnMoments.of(number_columns(source, values), weight)).mass.any():
            moments[source.label] = found
    codes, classes = pd.factorize(chunk.table.response[dropped])
    arrival = arrival_times(frame, place, by_cells)
    return Census(
        len(frame),
        int(dropped.sum()),
        chunk.gaps,
        chunk.imputed,
        _totals(codes, classes.tolist(), chunk.counts[dropped]),
        _cells(reader, chunk, weight),
        levels,
        moments,
        Gathered(frame, arrival, reader).thinned(chunk),
    )


def take_census(partitions: Partitions, reader: ChunkReader, by_cells: bool = True) -> Census:
    """One pass, or two for a table whose partitions repeat one another."""
    chunk_rows = max(_CHUNK_CELLS // len(reader.columns), 1)
    census = partitions.total(partial(_of_chunk, reader, by_cells), operator.add, chunk_rows)
    if census is None:
        raise ValueError("The table has no rows.")
    if census.cells is None and not census.n_missing:
        raise ValueError(NO_WEIGHT)
    if census.cells is None:
        empty = [empty_column(name) for name, number in census.gaps.items() if number == census.n_rows]
        raise DataError(empty or [census.dropped.too_few()])
    if by_cells and census.gathered.has_twins and len(census.gathered.frame) < census.n_rows:
        return take_census(partitions, reader, by_cells=False)
    return replace(census, gathered=census.gathered.take(np.argsort(census.gathered.arrival, kind="stable")))
