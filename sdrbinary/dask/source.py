"""The source of rows for a Dask frame: a sum is a pass, and a subsample comes from the gathered rows."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import pandas as pd

from sdrbinary.core.blocks import BLOCK_ROWS, Sums, added
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.threads import row_blocks
from sdrbinary.dask.counts import Counts, as_keys
from sdrbinary.dask.passes import Partitions
from sdrbinary.dask.reading import ChunkReader
from sdrbinary.design.coding import Coding
from sdrbinary.design.encoder import Scaled
from sdrbinary.design.rows import RowSelection

_CHUNK_CELLS = 1_000_000
"""pandas is slow on a single block, so about this many cells are coded at a time."""
_CHANGED = (
    "The Dask frame gave other rows than in an earlier pass. It is read several times, so its files must not "
    "change, and random steps need a seed. Write it to Parquet, or persist it, and fit again."
)
_looking_up = threading.Lock()
"""An index builds its hash table on first use, which is not safe in threads."""


def chunk_rows(n_columns: int) -> int:
    return BLOCK_ROWS * max(_CHUNK_CELLS // (n_columns * BLOCK_ROWS), 1)


def coded(part: Scaled, chunk: RowSelection) -> Floats:
    """(m, coded columns), with the gaps."""
    return part.encoder.code(chunk.frame, len(chunk.frame), lambda factor: chunk.values(factor.source))


def _scaled(part: Scaled, chunk: RowSelection) -> Floats:
    return part(part.encoder.filled(coded(part, chunk)))


@dataclass(frozen=True, eq=False)
class Coder:
    """From the rows of a partition to a `Sample`. It holds none of them, and goes to every worker."""

    reader: ChunkReader
    coding: Coding
    term: Ints
    keep: tuple[int, ...]
    weight_scale: float | None
    """Sampling weights are multiplied by it. None stands for counts."""
    clusters: pd.Index | None
    strata: pd.Index | None
    """The labels of each, by number."""

    def _numbers(self, keys: pd.Index | None, names: list[Hashable], chunk: RowSelection) -> Ints | None:
        if keys is None:
            return None
        found = as_keys(chunk.frame[names])
        with _looking_up:
            numbers = keys.get_indexer(found)
        if numbers.min() < 0:
            raise ValueError(_CHANGED)
        return np.asarray(numbers, dtype=np.intp)

    def __call__(self, chunk: RowSelection) -> Sample:
        reader, coding, weight = self.reader, self.coding, chunk.weight[chunk.used]
        codes, found = pd.factorize(chunk.table.response.iloc[chunk.used])
        if not set(found.tolist()) <= set(coding.classes):
            raise ValueError(_CHANGED)
        return Sample(
            x=_scaled(coding.predictors, chunk),
            label=np.array([coding.classes.index(label) for label in found.tolist()], dtype=np.intp)[codes],
            weight=weight * (self.weight_scale or 1.0),
            term=self.term,
            n_classes=len(coding.classes),
            units=None if self.weight_scale is None else np.ones(len(weight)),
            cluster=self._numbers(self.clusters, reader.groups, chunk),
            stratum=self._numbers(self.strata, list(reader.strata), chunk),
            adjust=_scaled(coding.adjusting, chunk) if coding.adjusting.kept.any() else None,
            offset=coding.offsets.total(chunk.frame, None, None),
            keep=self.keep,
        )


def _sums(coder: Coder, of_block: Callable[[Sample], Sums], frame: pd.DataFrame, _: object) -> Sums | None:
    """Those of the blocks, and then the number of rows."""
    chunk = coder.reader(frame)
    if not len(chunk.used):
        return None
    sample = coder(chunk)
    blocks = (of_block(sample.take(rows)) for rows in row_blocks(sample.n_rows, BLOCK_ROWS))
    return (*reduce(added, blocks), sample.n_rows)


@dataclass(eq=False)
class PartitionedSource:
    """A `RowSource`. Identical rows are not merged."""

    partitions: Partitions
    coder: Coder
    counts: Counts
    uniform: Sample
    """In random order."""
    balanced: Sample

    def __post_init__(self) -> None:
        rows, counts, cells = self.uniform, self.counts, self.counts.cells
        self.n_classes, self.n_adjusting, self.term, self.keep = (
            rows.n_classes,
            rows.n_adjusting,
            rows.term,
            rows.keep,
        )
        self.n_rows, self.total, self.sampling = (
            int(counts.rows.sum()),
            counts.reading.effective_size,
            counts.sampling,
        )
        self.class_shares, self.effective_sizes = counts.weights / counts.weights.sum(), cells.effective_sizes

    def sum(self, of_block: Callable[[Sample], Sums]) -> Sums:
        size = chunk_rows(len(self.term) + self.n_adjusting)
        sums = self.partitions.total(partial(_sums, self.coder, of_block), added, size)
        if sums is None or sums[-1] != self.n_rows:
            raise ValueError(_CHANGED)
        return sums[:-1]

    def subsample(self, size: int, rng: np.random.Generator) -> Sample:
        return self.balanced.subsample(size, rng)

    def spread(self, size: int) -> Sample:
        if size > self.uniform.n_rows:
            raise ValueError(f"{size:,} rows were asked for, and {self.uniform.n_rows:,} were gathered.")
        return self.uniform.take(slice(size))

    def rescaled(self, coding: Coding, scales: Floats) -> "PartitionedSource":
        """With the columns divided by these (q,) scales, as `coding` has them."""
        uniform, balanced = (replace(rows, x=rows.x / scales) for rows in (self.uniform, self.balanced))
        return replace(self, coder=replace(self.coder, coding=coding), uniform=uniform, balanced=balanced)
