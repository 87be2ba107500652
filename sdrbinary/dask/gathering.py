"""The rows that come to the client: a uniform sample, a balanced one, and a witness of all that is rare.

Each row has an exponential arrival time, and each sample is the rows that arrive first. So the rows gathered
from two parts of a table hold those of both parts together.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError
from sdrbinary.core.limits import MAX_COLUMNS, check_size
from sdrbinary.core.sample import Floats, Ints, Mask, balanced_cutoffs, copies_of
from sdrbinary.dask.reading import ChunkReader
from sdrbinary.design.columns import as_numbers, is_declared, is_numeric, level_codes
from sdrbinary.design.factors import Values
from sdrbinary.design.grouping import nested
from sdrbinary.design.rows import RowSelection
from sdrbinary.design.screening import screen
from sdrbinary.design.table import Source, columns_read

UNIFORM_ROWS = 100_000
"""For knots, plots and the averages of effects. It must cover any table that the search holds in memory."""
BALANCED_ROWS = 128_000
"""The largest subsample that the search asks for."""
_ROWS_OF_LEVEL = 200
_ROWS_OF_TERM = 20_000
"""Each level brings the first of these, unless its term would then bring more than the second."""
_REPEATS_IN_CHUNK = 0.001
_REPEATS_GATHERED = 0.05
"""Past these shares of repeated rows, arrival times cannot come from the cells."""


def arrival_times(frame: pd.DataFrame, place: tuple[int, int], by_cells: bool) -> Floats:
    """From a hash of each row's cells, so that neither the order of the rows nor the partitions matter.

    The copies of a row must arrive one by one, though. Where rows repeat, the times are drawn at random,
    with the chunk's `place` as the seed.
    """
    with suppress(TypeError):  # a cell that cannot be hashed is refused by name later
        if by_cells:
            digest = pd.util.hash_pandas_object(frame, index=False).to_numpy()
            if len(pd.unique(digest)) >= (1 - _REPEATS_IN_CHUNK) * len(digest):
                return -np.log1p(-((digest >> np.uint64(12)) + 0.5) / 2**52)
    return np.random.default_rng(place).standard_exponential(len(frame))


def are_labels(values: Values) -> bool:
    return isinstance(values.cells, pd.Series) and not is_numeric(values.cells)


def number_columns(source: Source, values: Values) -> list[Floats]:
    cells = values.cells
    columns = [cells] if isinstance(cells, pd.Series) else [column for _, column in cells.items()]
    return [as_numbers(source.label, column) for column in columns]


def label_codes(source: Source, values: Values) -> tuple[Ints, list[object]]:
    """As `level_codes`. A column that could never be coded is refused at once, before its levels pile up."""
    column = values.cells
    if column.dtype.kind != "c":
        codes, levels = level_codes(source.label, column)
        if len(levels) <= MAX_COLUMNS or (n_levels := len(pd.unique(codes))) <= MAX_COLUMNS:
            return codes, levels
    if problems := screen(column.to_frame(source.label), len(column)):
        raise DataError(problems)
    check_size(0, n_levels - 1)
    return codes, levels


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Categories keep their order if the frames agree on it, and are sorted if not."""
    frames = [frame.copy(deep=False) for frame in frames]
    for name in frames[0].select_dtypes("category"):
        found = [frame[name].cat.categories for frame in frames if is_declared(frame[name])]
        if not all(categories.equals(found[0]) for categories in found):
            dtype = pd.CategoricalDtype(level_codes(name, pd.Series(found[0].append(found[1:])))[1])
            for frame in frames:
                frame[name] = frame[name].astype("category").cat.set_categories(dtype.categories, False)
    return pd.concat(frames)


def _earliest(group: Ints, arrival: Floats, is_taken: Mask) -> Ints:
    """The first rows of each group, unless those that are taken already hold enough of it."""
    sizes = np.bincount(group)
    wanted = np.clip(_ROWS_OF_TERM // np.count_nonzero(sizes), 1, _ROWS_OF_LEVEL)
    rows = np.flatnonzero((np.bincount(group[is_taken], minlength=len(sizes)) < wanted)[group])
    rows = rows[np.lexsort([arrival[rows], group[rows]])]
    return rows[np.arange(len(rows)) - np.searchsorted(group[rows], group[rows]) < wanted]


def _witnesses(reader: ChunkReader, chunk: RowSelection, arrival: Floats, is_taken: Mask) -> Iterator[Ints]:
    """Among the rows used: those with each level or cell of an interaction, a gap, and a column's extremes.

    With these, the gathered rows have the table's encoding, its constant columns, its infinite cells and its
    kind of weights.
    """
    terms, codes, weight = reader.asked, {}, chunk.weight[chunk.used]
    yield np.array([weight.argmax(), np.abs(np.rint(weight) / weight - 1).argmax()])
    interactions = [term for term in terms.predictors + terms.adjusting if len(term.sources) > 1]
    crossed = {source.label for term in interactions for source in term.sources}
    for source in [*reader.sources, *map(Source, columns_read(reader.unlearned))]:
        if are_labels(values := chunk.values(source)):
            if source in reader.sources:
                codes[source.label] = label_codes(source, values)[0] + 1
                yield _earliest(codes[source.label], arrival, is_taken)
            continue
        for column in number_columns(source, values):
            gaps = np.isnan(column)
            known = np.where(gaps, column[gaps.argmin()], column) if gaps.any() else column
            yield np.array([gaps.argmax(), gaps.argmin(), known.argmin(), known.argmax()])
            if source.label in crossed:
                codes[source.label] = np.where(gaps, 2, column != 0)
            if np.isin(column[:_ROWS_OF_LEVEL], (0, 1)).all():  # a rare flag is much like a rare level
                yield _earliest((column == 1).astype(np.intp), arrival, is_taken)
    for term in interactions:
        if parts := [codes[source.label] for source in term.sources if source.label in codes]:
            yield _earliest(reduce(nested, parts), arrival, is_taken)


def _left_out(reader: ChunkReader, frame: pd.DataFrame, chunk: RowSelection) -> Iterator[Ints]:
    """Rows that are not used, with each of their labels: a fit can score a level that it has only seen."""
    if len(chunk.used) < len(frame):
        rows = np.delete(np.arange(len(frame)), chunk.used)
        yield rows[:1]
        for source in reader.sources:
            is_labelled = source.expression is not None and source.expression.code.startswith("C(")
            for name in (name for name in source.reads if is_labelled or not is_numeric(frame[name])):
                codes = level_codes(name, frame[name].iloc[rows])[0]
                yield rows[np.unique(codes, return_index=True)[1][:MAX_COLUMNS]]


@dataclass(frozen=True, eq=False)
class Gathered:
    frame: pd.DataFrame
    arrival: Floats
    """Of each row, were it a single observation."""
    reader: ChunkReader

    @property
    def has_twins(self) -> bool:
        """Whether many rows arrived together, because each had a copy in another partition."""
        return len(pd.unique(self.arrival)) < (1 - _REPEATS_GATHERED) * len(self.arrival)

    def take(self, rows: Ints) -> "Gathered":
        return replace(self, frame=self.frame.take(rows), arrival=self.arrival[rows])

    def first_copies(self, chunk: RowSelection) -> Floats:
        """(m,): when the first copy of each row used arrives."""
        arrival = self.arrival[chunk.used]
        return arrival / copies_of(chunk.weight[chunk.used]) if self.reader.are_counts else arrival

    def cutoffs(self, chunk: RowSelection) -> tuple[float, Floats]:
        """When the uniform sample is full, and (m,) when the balanced one is full of each row's class."""
        label = pd.factorize(chunk.table.response.iloc[chunk.used])[0]
        uniform = balanced_cutoffs(self.arrival[chunk.used], np.zeros_like(label), UNIFORM_ROWS)[0]
        return uniform, balanced_cutoffs(self.first_copies(chunk), label, BALANCED_ROWS)[label]

    def thinned(self, chunk: RowSelection) -> "Gathered":
        """Without the rows that no sample needs. `chunk` is the reading of `frame`."""
        kept = np.zeros(len(self.frame), dtype=bool)
        if len(chunk.used):
            arrival, (uniform, balanced) = self.arrival[chunk.used], self.cutoffs(chunk)
            # The row at a cutoff is in no sample, but it stays to mark where the cutoff is.
            is_uniform = arrival <= uniform
            kept[chunk.used] = is_uniform | (self.first_copies(chunk) <= balanced)
            for rows in _witnesses(self.reader, chunk, arrival, is_uniform):
                kept[chunk.used[rows]] = True
        for rows in _left_out(self.reader, self.frame, chunk):
            kept[rows] = True
        return self.take(np.flatnonzero(kept))

    def __add__(self, other: "Gathered") -> "Gathered":
        frame, arrival = stacked([self.frame, other.frame]), np.r_[self.arrival, other.arrival]
        both = Gathered(frame, arrival, self.reader)
        return both if len(frame) <= UNIFORM_ROWS else both.thinned(self.reader(frame))
