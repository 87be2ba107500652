"""Prepared data: all that the numerical core sees of a user's table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdrbinary.core.blocks import BLOCK_ROWS, Sums, sum_over_blocks
from sdrbinary.core.sampling import Sampling, Survey, Totals

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Covariates:
    """What a risk depends on, for any rows, on the scale of the training sample."""

    x: Floats
    """(n, q)"""
    adjust: Floats | None = None
    """(n, a)"""
    offset: Floats | None = None
    """(n,)"""

    def take(self, rows: Ints | Mask | slice) -> "Covariates":
        return Covariates(self.x[rows], _at(self.adjust, rows), _at(self.offset, rows))


def _at(values: Any, rows: Ints | Mask | slice) -> Any:
    return None if values is None else values[rows]


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows with weights, in memory: a `RowSource`, or one block of its rows.

    The order of the rows depends on nothing arbitrary (row order, column order, units, the coding of labels
    and factors), so code that draws at random over *rows*, and treats columns and classes alike, inherits
    those invariances.
    """

    x: Floats
    """(n, q), centred, of unit variance unless ``standardize=False``; no column is constant."""
    label: Ints
    """(n,): the class, from 0. Of two classes, 1 is the event."""
    weight: Floats
    """(n,), positive. Sampling weights are scaled to sum to the effective sample size."""
    term: Ints
    """(q,): the term 0, 1, ... of each column. The dummies of a categorical predictor share one."""
    n_classes: int = 2
    units: Floats | None = None
    """(n,): under sampling weights, the independent draws merged into each row, (Σw)² / Σw². None if the
    weights are counts, and so are that number themselves."""
    cluster: Ints | None = None
    """(n,): from 0, in order of first appearance. Rows that share a value are not independent."""
    adjust: Floats | None = None
    """(n, a), centred and of unit variance: columns that add to the log odds, outside the directions."""
    offset: Floats | None = None
    """(n,): a known part of the log odds, for two classes."""
    keep: tuple[int, ...] = ()
    """The terms that selection may not drop."""
    stratum: Ints | None = None
    """(n,): from 0, a survey's sampling strata. Each cluster lies within one."""
    survey: Survey | None = None
    table_sampling: Sampling | None = None
    """If these rows were gathered from a larger table, its design, by which they are numbered."""

    @cached_property
    def y(self) -> Floats:
        """(n,): +1 for the event, or the last class, and -1 for the rest."""
        return np.where(self.label == self.n_classes - 1, 1.0, -1.0)

    @property
    def covariates(self) -> Covariates:
        return Covariates(self.x, self.adjust, self.offset)

    @property
    def draws(self) -> Floats:
        """(n,): how many independent observations each row holds, clusters aside."""
        return self.weight if self.units is None else self.units

    @cached_property
    def total(self) -> float:
        """The number of observations that the rows are worth, clusters aside."""
        return float(self.weight.sum())

    @cached_property
    def class_shares(self) -> Floats:
        return np.bincount(self.label, self.weight, self.n_classes) / self.total

    @property
    def event_rate(self) -> float:
        return float(self.class_shares[-1])

    @property
    def log_odds(self) -> float:
        return float(np.log(self.class_shares[-1] / self.class_shares[:-1].sum()))

    @property
    def column_variances(self) -> Floats:
        return np.einsum("i,ij,ij->j", self.weight / self.total, self.x, self.x)

    @property
    def n_rows(self) -> int:
        return len(self.label)

    @property
    def n_adjusting(self) -> int:
        return 0 if self.adjust is None else self.adjust.shape[1]

    @cached_property
    def effective_sizes(self) -> Floats:
        """(K,): Kish's (Σw)² / Σw² over the draws of each class, which for counts is their sum."""
        squares = np.bincount(self.label, self.weight**2 / self.draws, self.n_classes)
        return (self.class_shares * self.total) ** 2 / squares

    @cached_property
    def sampling(self) -> Sampling:
        """The design, if these are all the rows. Its clusters and strata must be numbered without gaps."""
        if self.table_sampling is not None:
            return self.table_sampling
        if self.survey is not None:
            return replace(self, survey=None).sampling.within(self.survey)
        stratum = np.zeros(self.n_rows, dtype=np.intp) if self.stratum is None else self.stratum
        if self.cluster is None:
            return Sampling(np.bincount(stratum, self.draws).astype(float), None, self.units is not None)
        cluster_stratum = np.zeros(self.cluster.max() + 1, dtype=np.intp)
        cluster_stratum[self.cluster] = stratum
        return Sampling(np.bincount(cluster_stratum).astype(float), cluster_stratum, self.units is not None)

    def totals(self, sampling: Sampling, contributions: Floats) -> Totals:
        """What these rows, a block of a table with that design, add to the variance of sums (k, n)."""
        return sampling.totals(contributions, self.draws, self.cluster, self.stratum)

    def sum(self, of_block: Callable[["Sample"], Sums]) -> Sums:
        if self.n_rows <= BLOCK_ROWS:
            return of_block(self)
        return sum_over_blocks(self.n_rows, lambda rows: of_block(self.take(rows)))

    def spread(self, size: int) -> "Sample":
        return self if self.n_rows <= size else self.take(slice(None, None, -(-self.n_rows // size)))

    def take(self, rows: Ints | Mask | slice) -> "Sample":
        by_row = ("x", "label", "weight", "units", "cluster", "adjust", "offset", "stratum")
        return replace(self, **{name: _at(getattr(self, name), rows) for name in by_row})

    def reweighted(self, weight: Floats) -> "Sample":
        """The same rows under other weights, without those of weight zero."""
        return replace(self, weight=weight).take(weight > 0)

    def scaled(self, factor: float) -> "Sample":
        """With the weights times `factor`, and as many draws as before."""
        return self if factor == 1 else replace(self, weight=factor * self.weight, units=self.draws)

    def scaled_by_class(self, factors: Floats) -> "Sample":
        """The same, with one of `factors` (K,) for each class."""
        return replace(self, weight=self.weight * factors[self.label], units=self.draws)

    def against_rest(self, label: int) -> "Sample":
        """Two classes: `label` is the event."""
        return replace(self, label=(self.label == label).astype(np.intp), n_classes=2)

    def subsample(self, size: int, rng: np.random.Generator) -> "Sample":
        """At most `size` rows, in their order, as balanced between the classes as the data allow.

        Each copy of a row is drawn by itself, at a rate that depends on its class alone. That shifts the log
        odds by a constant and leaves the central subspace as it is. Drawing whole rows would not: a heavy row
        would arrive without its twin of the other class.
        """
        if len(self.y) <= size:
            return self
        uniform = np.empty(len(self.y))
        uniform[rng.permutation(len(self.y))] = (np.arange(len(self.y)) + 0.5) / len(self.y)
        # Copies arrive at exponential times. Each class is cut off when it has rows enough.
        first = -np.log1p(-uniform) / copies_of(self.draws)
        return self.arrived(first, balanced_cutoffs(first, self.label, size)[self.label], rng)

    def arrived(self, first: Floats, cutoff: Floats, rng: np.random.Generator) -> "Sample":
        """The copies that arrive before each row's `cutoff` (n,), if the `first` (n,) arrives then."""
        kept = np.flatnonzero(first < cutoff)
        copies = copies_of(self.draws[kept])
        drawn = 1 + rng.binomial(copies.astype(np.int64) - 1, -np.expm1(first[kept] - cutoff[kept]))
        part, share = self.take(kept), drawn / copies
        return replace(
            part, weight=part.weight * share, units=None if part.units is None else part.units * share
        )


def copies_of(draws: Floats) -> Floats:
    return np.maximum(np.round(draws), 1.0)


def balanced_cutoffs(arrival: Floats, label: Ints, size: int) -> Floats:
    """By class, the `arrival` (n,) of the first row that finds no room among `size`, or else infinity.

    The rarest classes are taken whole, and the others share the remaining room equally.
    """
    sizes = np.bincount(label)
    ranked = np.sort(sizes)
    most = np.max((size - np.cumsum(ranked) + ranked) // np.arange(len(sizes), 0, -1))
    counts = enumerate(np.minimum(sizes, most))
    return np.array([np.partition(np.append(arrival[label == k], np.inf), n)[n] for k, n in counts])


def stride(n_rows: int, most: int) -> int:
    """The step between evenly spaced rows that leaves at most `most` of them."""
    return 1 + n_rows // most
