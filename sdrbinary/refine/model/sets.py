"""The prior on the set of terms, (R10): a beta-binomial on families, and another within each family.

Correlated terms tend to measure one thing, and their ridge does better than a choice among them. So terms
fall into families of correlated ones, and a family tends to be taken whole.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import betainc, betaln, chdtri

from sdrbinary.core.linear_algebra import sum_by_group
from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.refine import control


def correlated_families(x: Floats, term: Ints) -> Ints:
    """By term: its connected component, where two terms are joined if they are clearly correlated.

    `x` (columns, n) has no far cells, since two in one row would make a correlation.
    """
    sizes, n = np.bincount(term), x.shape[1]
    if len(term) > control.MOST_PAIRED:
        return np.zeros(len(sizes), dtype=np.intp)
    x = x - x.mean(axis=1, keepdims=True)
    squares = x * x
    # The larger of two variances: the observed one is not fooled by two rare levels that coincide.
    expected = np.outer(*[np.bincount(term, squares.sum(axis=1))] * 2) / n
    products = sum_by_group((x @ x.T) ** 2, term)
    variance = np.maximum(expected, sum_by_group(squares @ squares.T, term) - products / n) + TINY
    kinds, kind = np.unique(sizes, return_inverse=True)
    df = np.outer(kinds, kinds)
    # About one false link is expected. A missed one costs more, since it prices a real term as a stray.
    threshold = (chdtri(df, 1 / len(sizes) ** 2) / df)[np.ix_(kind, kind)]
    joined = products > threshold * variance * max(n / control.FAMILY_ROWS, 1)
    return connected_components(joined, directed=False)[1].astype(np.intp)


def beta_binomial_price(size: Ints | int, total: Ints | int, shape: float) -> Floats:
    """Minus the log prior of one set of `size` out of `total`, each in it with a Beta(1, shape) chance."""
    return betaln(1, shape) - betaln(1 + size, shape + total - size)


def _nonempty_price(size: Ints | int, total: Ints | int, shape: float) -> Floats:
    """The same, given that the set is not empty; and zero for an empty one."""
    return np.where(
        size > 0, beta_binomial_price(size, total, shape) + np.log(total / (total + shape) + TINY), 0.0
    )


def _capped_price(size: Ints | int, total: Ints | int, shape: float, cap: float) -> Floats:
    """`_nonempty_price` with the chance at most `cap`."""
    mass = betainc(1, shape, cap) - shape / (shape + total) * betainc(1, shape + total, cap)
    inside = betainc(1 + size, shape + total - size, cap)
    price = beta_binomial_price(size, total, shape) - np.log((inside + TINY) / (mass + TINY) + TINY)
    return np.where(size > 0, price, 0.0)


def _member_price(size: Ints, total: Ints) -> Floats:
    price = _capped_price(size, total, control.MEMBER_SHAPE, control.MEMBER_CAP)
    return np.where(
        size == total,
        -np.logaddexp(-price + np.log1p(-np.exp(-control.MEMBER_ALL)), -control.MEMBER_ALL),
        price - np.log1p(-np.exp(-control.MEMBER_ALL)) * (size > 0),
    ) * (total > 0)


@dataclass(frozen=True, eq=False)
class SetPrior:
    optional: Mask
    """By term: whether selection may drop it."""
    family: Ints
    n_rows: int
    required: Ints
    """The terms that every model with a direction holds."""

    def _counts(self, terms: Ints) -> Ints:
        return np.bincount(self.family[terms[self.optional[terms]]], minlength=self.family.max() + 1)

    @cached_property
    def _totals(self) -> Ints:
        return self._counts(np.arange(len(self.family)))

    @cached_property
    def _family_shape(self) -> float:
        """It grows with the effective number of families. Few rows miss real ties, and so overstate that."""
        count, squares = int(self._totals.sum()), int(self._totals @ self._totals)
        effective = count * min(count, self.n_rows) / max(squares, 1)
        return float(min(max(effective, 1) / control.MANY_FAMILIES, control.FAMILY_SHAPE))

    def _family_price(self, used: Ints | int) -> Floats:
        total = int(np.count_nonzero(self._totals))
        price = _capped_price(used, total, control.FAM_SHAPE or self._family_shape, control.FAMILY_CAP)
        return np.where(used == total, -np.logaddexp(-price, -control.FAMILY_ALL), price)

    def price(self, terms: Ints) -> float:
        counts = self._counts(terms)
        return float(
            _member_price(counts, self._totals).sum() + self._family_price(int(np.count_nonzero(counts)))
        )

    def changes(self, terms: Ints, changed: Ints, sign: int) -> Floats:
        """The rise in the price of `terms` once the first k of `changed` are added (+1) or dropped (−1)."""
        counts, family = self._counts(terms), self.family[changed]
        order = np.argsort(family, kind="stable")
        turn = np.empty(len(family), dtype=np.intp)
        turn[order] = np.arange(len(family)) - np.searchsorted(family[order], family[order])
        before, totals = counts[family] + sign * turn, self._totals[family]
        within = np.cumsum(_member_price(before + sign, totals) - _member_price(before, totals))
        used = int(np.count_nonzero(counts))
        after = used + np.cumsum(1 * (before + sign > 0) - (before > 0))
        return within + self._family_price(after) - self._family_price(used)

    @property
    def related(self) -> Ints:
        """The terms that share their family with another."""
        return np.flatnonzero(np.bincount(self.family)[self.family] > 1)

    def with_families(self, terms: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.family, self.family[terms]))
