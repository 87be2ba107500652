"""Prepared data: all that the numerical core sees of a user's table."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows with frequency weights.

    The order of the rows depends on nothing arbitrary (row order, column order, units, label coding),
    so code that draws at random over *rows*, and treats columns and classes alike, inherits those
    invariances.
    """

    x: Floats
    """(n, q), centred, of unit variance unless ``standardize=False``; no column is constant."""
    y: Floats
    """(n,): +1 for the event, -1 for the other class."""
    weight: Floats
    """(n,), positive: how many times each row counts."""
    term: Ints
    """(q,): the term 0, 1, ... of each column. The dummies of a categorical predictor share one."""

    @property
    def total(self) -> float:
        """The number of observations that the rows stand for."""
        return float(self.weight.sum())

    @property
    def event_rate(self) -> float:
        return float(self.weight[self.y > 0].sum()) / self.total

    @property
    def log_odds(self) -> float:
        return float(np.log(self.weight[self.y > 0].sum() / self.weight[self.y < 0].sum()))

    @property
    def column_variances(self) -> Floats:
        return np.einsum("i,ij,ij->j", self.weight / self.total, self.x, self.x)

    def take(self, rows: Ints | Mask) -> "Sample":
        return replace(self, x=self.x[rows], y=self.y[rows], weight=self.weight[rows])

    def reweighted(self, weight: Floats) -> "Sample":
        """The same rows under other weights, without those of weight zero."""
        return replace(self, weight=weight).take(weight > 0)

    def subsample(self, size: int, rng: np.random.Generator) -> "Sample":
        """At most `size` rows, in their order, as balanced between the classes as the data allow.

        Each copy of a row is drawn by itself, at a rate that depends on its class alone. That shifts the log
        odds by a constant and leaves the central subspace as it is. Drawing whole rows would not: a heavy row
        would arrive without its twin of the other class.
        """
        if len(self.y) <= size:
            return self
        copies = np.maximum(np.round(self.weight), 1.0)
        uniform = np.empty(len(self.y))
        uniform[rng.permutation(len(self.y))] = (np.arange(len(self.y)) + 0.5) / len(self.y)
        # Copies arrive at exponential times. Each class is cut off when it has rows enough.
        first, cutoff = -np.log1p(-uniform) / copies, np.empty(len(self.y))
        rarer, commoner = sorted((self.y > 0, self.y < 0), key=lambda rows: int(rows.sum()))
        n_rarer = min(int(rarer.sum()), size // 2)
        for rows, count in ((rarer, n_rarer), (commoner, 2 * (size // 2) - n_rarer)):
            cutoff[rows] = np.partition(np.append(first[rows], np.inf), count)[count]
        kept = np.flatnonzero(first < cutoff)
        drawn = 1 + rng.binomial(copies[kept].astype(np.int64) - 1, -np.expm1(first[kept] - cutoff[kept]))
        return replace(self.take(kept), weight=self.weight[kept] * drawn / copies[kept])
