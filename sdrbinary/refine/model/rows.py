"""The rows of a source as a model sees them: coded, and weighted by how much each tells."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from sdrbinary.core.blocks import BLOCK_ROWS, Sums, added, sum_over_blocks
from sdrbinary.core.rounding import SINGLE
from sdrbinary.core.sample import Covariates, Floats, Ints, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.core.threads import row_blocks
from sdrbinary.refine.model.columns import Columns
from sdrbinary.refine.model.curves import Curve, Transforms
from sdrbinary.refine.model.family import Multinomial
from sdrbinary.refine.model.space import Space

_MOST_KEPT_ROWS = 40_000
"""Up to this many, a coded copy of the rows saves time and costs little memory."""


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows. What does not depend on the parameters is computed once."""

    coded: Floats
    """(q + f, n)"""
    covariates: Covariates
    label: Ints = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    weight: Floats = field(default_factory=lambda: np.empty(0))
    precision: type = float
    """Of a link's bumps."""
    latest: list[Any] = field(default_factory=list)
    """What `Local.shared` last made of it. That refers to a copy without this list, to make no cycle."""
    _known: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, sample: Sample, columns: Columns, class_scale: Floats) -> "Block":
        weight = sample.weight * class_scale[sample.label]
        return cls(columns(sample.x), sample.covariates, sample.label, weight)

    def _once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def coordinates(self, space: Space) -> Floats:
        if space.axes is None:
            return space.coordinates(self.coded)
        return self._once(space, lambda: space.coordinates(self.coded))

    def features(self, smooth: Curve) -> Floats:
        return self._once(smooth, lambda: smooth(self.covariates.x))

    def observed(self, family: Multinomial) -> Floats:
        """(m, n): the contrasts of each row's class."""
        return self._once(family, lambda: family.contrasts.T.take(self.label, axis=1))

    def located(self, transforms: Transforms) -> tuple[Ints, Floats]:
        return self._once(transforms, lambda: transforms.located(self.covariates.x))


def _of_sample(of_block: Callable[[Block], Sums], columns: Columns, scale: Floats, sample: Sample) -> Sums:
    # Over many rows single precision loses nothing beside the sampling error, and saves a third of a pass.
    return of_block(replace(Block.of(sample, columns, scale), precision=SINGLE))


@dataclass(frozen=True, eq=False)
class Rows:
    source: RowSource
    columns: Columns
    class_scale: Floats
    """(K,): multiplies the weights in each class, (R9)."""

    @cached_property
    def class_totals(self) -> Floats:
        return self.source.class_shares * self.source.total * self.class_scale

    @cached_property
    def total(self) -> float:
        return float(self.class_totals.sum())

    @property
    def class_shares(self) -> Floats:
        return self.class_totals / self.total

    @property
    def is_tall(self) -> bool:
        """Whether it is too tall to keep a coded copy of, so that each sum is a pass over the source."""
        return self.source.n_rows > _MOST_KEPT_ROWS

    @cached_property
    def _blocks(self) -> list[Block]:
        sample = self.source.spread(self.source.n_rows)
        return [self.block(sample.take(rows)) for rows in row_blocks(sample.n_rows, BLOCK_ROWS)]

    def block(self, sample: Sample) -> Block:
        return Block.of(sample, self.columns, self.class_scale)

    def spread(self, size: int) -> Block:
        """At most `size` rows, evenly spaced."""
        is_whole = self.source.n_rows <= min(size, BLOCK_ROWS)
        return self._blocks[0] if is_whole else self.block(self.source.spread(size))

    def sum(self, of_block: Callable[[Block], Sums]) -> Sums:
        if self.is_tall:
            return self.source.sum(partial(_of_sample, of_block, self.columns, self.class_scale))
        if len(blocks := self._blocks) == 1:
            return of_block(blocks[0])
        return sum_over_blocks(self.source.n_rows, lambda rows: of_block(blocks[rows.start // BLOCK_ROWS]))

    def sum_each(self, functions: list[Callable[[Block], Sums]]) -> list[Sums]:
        """The sums of several functions, in one pass."""
        if not functions:
            return []
        return [each.sums for each in self.sum(partial(_each, functions))]


@dataclass(frozen=True)
class _Nested:
    sums: Sums

    def __add__(self, other: "_Nested") -> "_Nested":
        return _Nested(added(self.sums, other.sums))


def _each(functions: list[Callable[[Block], Sums]], block: Block) -> Sums:
    return tuple(_Nested(function(block)) for function in functions)
