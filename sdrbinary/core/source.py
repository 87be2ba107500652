"""The source of rows: all that the numerical code may ask of a table, in memory or on a cluster.

A `Sample` is the source whose rows are in memory. Each call of `sum` or `subsample` is one pass over the
rows, and the functions that it is given may be sent to other processes, so they must not hold the source.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.sampling import Sampling


class RowSource(Protocol):
    """Its properties need no pass, and mean what they do for a `Sample`."""

    @property
    def n_rows(self) -> int: ...
    @property
    def n_classes(self) -> int: ...
    @property
    def n_adjusting(self) -> int: ...
    @property
    def term(self) -> Ints: ...
    @property
    def keep(self) -> tuple[int, ...]: ...
    @property
    def total(self) -> float: ...
    @property
    def class_shares(self) -> Floats: ...
    @property
    def effective_sizes(self) -> Floats: ...
    @property
    def sampling(self) -> Sampling: ...

    def sum(self, of_block: Callable[[Sample], Sums]) -> Sums:
        """The sum of `of_block` over blocks that hold each row once. A block may lack a class."""

    def subsample(self, size: int, rng: np.random.Generator) -> Sample:
        """At most `size` rows, as balanced between the classes as the data allow."""

    def spread(self, size: int) -> Sample:
        """At most `size` rows that stand for all alike, whatever their class, with their own weights."""


def effective_scale(source: RowSource) -> Floats:
    """(K,): scales each class's weights to its own effective size, (R9), which moves only the intercept.

    So balancing weights, and those of a case–control or case–cohort sample, cost no precision.
    """
    return source.effective_sizes / (source.class_shares * source.total)


def _of_rescaled(of_block: Callable[[Sample], Sums], scale: Floats, block: Sample) -> Sums:
    return of_block(block.scaled_by_class(scale))


class ClassScaled:
    """A source under `effective_scale`, in which the size of a weight says nothing of the class."""

    def __init__(self, source: RowSource) -> None:
        self.source, self.n_rows, self.n_classes = source, source.n_rows, source.n_classes
        self.n_adjusting, self.term, self.keep = source.n_adjusting, source.term, source.keep
        self.effective_sizes = source.effective_sizes

    @property
    def sampling(self) -> Sampling:
        return self.source.sampling

    @property
    def total(self) -> float:
        return float(self.source.effective_sizes.sum())

    @property
    def class_shares(self) -> Floats:
        return self.source.effective_sizes / self.total

    def sum(self, of_block: Callable[[Sample], Sums]) -> Sums:
        return self.source.sum(partial(_of_rescaled, of_block, effective_scale(self.source)))

    def subsample(self, size: int, rng: np.random.Generator) -> Sample:
        return self.source.subsample(size, rng).scaled_by_class(effective_scale(self.source))

    def spread(self, size: int) -> Sample:
        return self.source.spread(size).scaled_by_class(effective_scale(self.source))
