"""The prior on the set of terms, (R10): a beta-binomial on families, and another within each family.

Correlated terms tend to measure one thing, and their ridge does better than a choice among them. So terms
fall into families of correlated ones, and a family tends to be taken whole.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import betaln, chdtri

from sdrbinary.core.linear_algebra import gram, sum_by_group
from sdrbinary.core.rounding import SINGLE, TINY
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.refine import control
from sdrbinary.refine.model.columns import drawn_in


def correlated_families(coded: Floats, term: Ints, numeric: Mask) -> Ints:
    """By term: its connected component, where two terms are joined if they are clearly correlated."""
    sizes, n = np.bincount(term), coded.shape[1]
    if len(term) > control.MOST_PAIRED:
        return np.zeros(len(sizes), dtype=np.intp)
    x = coded.astype(SINGLE)
    x[numeric] = drawn_in(x[numeric])  # two far cells in one row would make a correlation
    x -= x.mean(axis=1, keepdims=True)
    squares = x * x
    products, totals = sum_by_group(np.square(gram(x)), term), np.bincount(term, squares.sum(axis=1))
    # About one false link is expected. A missed one costs more, since it prices a real term as a stray.
    kinds, kind = np.unique(sizes, return_inverse=True)
    df = np.outer(kinds, kinds)
    threshold = chdtri(df, 1 / len(sizes) ** 2) / df * max(n / control.FAMILY_ROWS, 1)
    first, second = np.nonzero(products > np.outer(totals * (threshold.min() / n), totals))
    # The larger of two variances: the observed one is not fooled by two rare levels that coincide.
    by_term = csr_array((np.ones(len(term), dtype=SINGLE), (term, np.arange(len(term))))) @ squares
    paired, places = np.unique(np.r_[first, second][np.tile(first != second, 2)], return_inverse=True)
    first, second = paired[(places := places.reshape(2, -1))]
    observed = ((own := by_term[paired]) @ own.T)[places[0], places[1]] - products[first, second] / n
    variance = np.maximum(totals[first] * totals[second] / n, observed)
    joined = products[first, second] > threshold[kind[first], kind[second]] * variance
    ends = np.array([first[joined], second[joined]], dtype=np.int32)  # SciPy 1.11's graphs take no others
    links = csr_array((joined[joined], tuple(ends)), shape=products.shape)
    return connected_components(links, directed=False)[1].astype(np.intp)


def beta_binomial_price(size: Ints | int, total: Ints | int, shape: float) -> Floats:
    """Minus the log prior of one set of `size` out of `total`, each in it with a Beta(1, shape) chance."""
    return betaln(1, shape) - betaln(1 + size, shape + total - size)


def _nonempty_price(size: Ints | int, total: Ints | int, shape: float) -> Floats:
    """The same, given that the set is not empty; and zero for an empty one."""
    return np.where(
        size > 0, beta_binomial_price(size, total, shape) + np.log(total / (total + shape) + TINY), 0.0
    )


def _member_price(size: Ints, total: Ints) -> Floats:
    return _nonempty_price(size, total, control.MEMBER_SHAPE)


@dataclass(frozen=True, eq=False)
class SetPrior:
    optional: Mask
    """By term: whether selection may drop it."""
    family: Ints
    required: Ints
    """The terms that every model with a direction holds."""
    is_wide: bool = False
    """Whether the columns outnumber the rows."""

    def _counts(self, terms: Ints) -> Ints:
        return np.bincount(self.family[terms[self.optional[terms]]], minlength=self.family.max() + 1)

    @cached_property
    def _totals(self) -> Ints:
        return self._counts(np.arange(len(self.family)))

    def _family_price(self, used: Ints | int) -> Floats:
        """With this shape each further family lowers the prior, so real terms do not pull the noise in."""
        n_families = max(int(np.count_nonzero(self._totals)), 1)
        return _nonempty_price(used, n_families, n_families)

    @cached_property
    def _dense_price(self) -> float:
        if self.is_wide:
            return control.WIDE_PRICE
        n_terms, n_families = max(int(self._totals.sum()), 1), max(int(np.count_nonzero(self._totals)), 1)
        return control.DENSE_PRICE + control.RELATED_PRICE * (1 / n_families - 1 / n_terms)

    def _or_dense(self, price: Floats, size: Ints | int) -> Floats:
        """The set of all terms has a further chance, that of a signal which is spread over them."""
        return np.where(size == self._totals.sum(), -np.logaddexp(-price, -self._dense_price), price)

    def _sparse_price(self, counts: Ints) -> Floats:
        return _member_price(counts, self._totals).sum() + self._family_price(int(np.count_nonzero(counts)))

    def price(self, terms: Ints) -> float:
        counts = self._counts(terms)
        return float(self._or_dense(self._sparse_price(counts), counts.sum()))

    def changes(self, terms: Ints, changed: Ints, sign: int) -> Floats:
        """The rise in the price of `terms` once the first k of `changed` are added (+1) or dropped (−1)."""
        counts, family = self._counts(terms), self.family[changed]
        order = np.argsort(family, kind="stable")
        turn = np.empty(len(family), dtype=np.intp)
        turn[order] = np.arange(len(family)) - np.searchsorted(family[order], family[order])
        before, totals = counts[family] + sign * turn, self._totals[family]
        within = np.cumsum(_member_price(before + sign, totals) - _member_price(before, totals))
        used = np.count_nonzero(counts) + np.cumsum(np.r_[0, 1 * (before + sign > 0) - (before > 0)])
        prices = _member_price(counts, self._totals).sum() + np.r_[0.0, within] + self._family_price(used)
        prices = self._or_dense(prices, counts.sum() + sign * np.arange(len(prices)))
        return prices[1:] - prices[0]

    @property
    def related(self) -> Ints:
        """The terms that share their family with another."""
        return np.flatnonzero(np.bincount(self.family)[self.family] > 1)

    def with_families(self, terms: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.family, self.family[terms]))
