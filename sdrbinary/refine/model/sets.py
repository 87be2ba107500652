"""The prior on the set of terms, (R7).

Correlated terms tend to measure one thing, and their ridge does better than a choice among them. So terms
fall into families of correlated ones, and the prior chooses families first, then terms within each.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtri, gammaln

from sdrbinary.core.sample import Floats, Ints, Mask, Sample, stride
from sdrbinary.refine import control


def sum_by_term(matrix: Floats, term: Ints) -> Floats:
    """(terms, terms), from a matrix with a row and a column for each column of the sample."""
    order, sizes = np.argsort(term, kind="stable"), np.bincount(term)
    if np.array_equal(term, np.arange(len(term))):
        return matrix
    starts = np.cumsum(sizes) - sizes
    return np.add.reduceat(np.add.reduceat(matrix[np.ix_(order, order)], starts), starts, axis=1)


def correlated_families(sample: Sample, numeric: Mask) -> Ints:
    """By term: its connected component, where two terms are joined if they are clearly correlated."""
    sizes, rows = np.bincount(sample.term), slice(None, None, stride(len(sample.x), control.SEARCH_ROWS))
    family = np.arange(len(sizes))
    if len(sample.term) > control.MOST_PAIRED:
        return 0 * family
    x = sample.x[rows].astype(np.float32)
    x[:, numeric] = np.tanh(x[:, numeric])  # or two far cells in one row would make a correlation
    x -= x.mean(axis=0)
    squares = x * x
    # The larger of two variances: the observed one is not fooled by two rare marks that coincide.
    expected = np.outer(*[np.bincount(sample.term, squares.sum(axis=0))] * 2) / len(x)
    products = sum_by_term((x.T @ x) ** 2, sample.term)
    variance = np.maximum(expected, sum_by_term(squares.T @ squares, sample.term) - products / len(x)) + 1e-30
    kinds, kind = np.unique(sizes, return_inverse=True)
    df = np.outer(kinds, kinds)
    # About one false link is expected. A missed one costs more, since it prices a real term as a stray.
    threshold = (chdtri(df, 1 / len(sizes) ** 2) / df)[np.ix_(kind, kind)]
    joined = products > threshold * variance * max(len(x) / control.FAMILY_ROWS, 1)
    first, second = np.nonzero(joined)
    while not np.array_equal(family[first], family[second]):
        np.minimum.at(family, first, family[second])
        family = family[family]
    return np.unique(family, return_inverse=True)[1]


def _price(size: Ints, total: Ints | int, fixed: float = 0.0) -> Floats:
    """Minus the log prior of `size` things out of `total`, relative to all or none of them."""
    sets = gammaln(total + 1) - gammaln(size + 1) - gammaln(total - size + 1)
    return np.where(
        (size > 0) & (size < total), sets + fixed + control.SIZE_PRICE * np.log(np.maximum(size, 1)), 0.0
    )


@dataclass(frozen=True, eq=False)
class SetPrior:
    optional: Mask
    """By term: whether selection may drop it."""
    family: Ints
    _known: dict[bytes, float] = field(default_factory=dict, init=False)

    def _counts(self, terms: Ints) -> Ints:
        return np.bincount(self.family[terms[self.optional[terms]]], minlength=self.family.max(initial=0) + 1)

    def prices(self, terms: Ints, changed: Ints, sign: int) -> Floats:
        """Of the set `terms`, and after adding (+1) or dropping (−1) each of `changed` in turn."""
        totals, counts, family = (
            self._counts(np.arange(len(self.family))),
            self._counts(terms),
            self.family[changed],
        )
        order = np.argsort(family, kind="stable")
        turn = np.empty(len(family), dtype=np.intp)
        turn[order] = np.arange(len(family)) - np.searchsorted(family[order], family[order])
        before = counts[family] + sign * turn
        within = _price(before + sign, totals[family], control.SUBSET_PRICE) - _price(
            before, totals[family], control.SUBSET_PRICE
        )
        count = int(np.count_nonzero(totals))
        used = np.cumsum(np.r_[np.count_nonzero(counts), 1 * (before + sign > 0) - (before > 0)])
        return np.cumsum(np.r_[_price(counts, totals, control.SUBSET_PRICE).sum(), within]) + _price(
            used, count
        )

    def price(self, terms: Ints) -> float:
        if (key := terms.tobytes()) not in self._known:
            self._known[key] = float(self.prices(terms, terms[:0], 1)[0])
        return self._known[key]

    def breadth_price(self, terms: Ints) -> float:
        """The most that a set pays for holding over half of many families."""
        count, used = (np.count_nonzero(self._counts(some)) for some in (np.arange(len(self.family)), terms))
        # A few strays beside one great family, as among genes, do not make a table of many families.
        many = count * min(2 * count / max(self.optional.sum(), 1), 1) ** 2
        return control.MANY_PRICE * math.log(max(many / control.MANY_FAMILIES, 1)) * (2 * used > count)

    @property
    def related(self) -> Ints:
        """The terms that share their family with another, and those that must stay."""
        return np.flatnonzero((np.bincount(self.family)[self.family] > 1) | ~self.optional)

    def with_families(self, terms: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.family, self.family[terms]))
