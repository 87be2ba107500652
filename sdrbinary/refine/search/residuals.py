"""What a model's residuals say of each column, and of each pair."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import principal_axes, sum_by_group
from sdrbinary.core.rounding import NEGLIGIBLE, TINY, ranked
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.refine.model.columns import drawn_in
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.rows import Block


def _signed_square(columns: Floats, weight: Floats) -> Floats:
    """Σ weight × xxᵀ, as two symmetric products, which cost half of one general one."""
    rooted = columns * np.sqrt(np.abs(weight))
    positive, negative = (rooted.compress(rows, axis=1) for rows in (weight > 0, weight < 0))
    return positive @ positive.T - negative @ negative.T


def column_sums(
    point: Point, regression: Floats, spread: Floats, numeric: Mask, pairs: bool, block: Block
) -> Sums:
    """`regression` (q + f, free) predicts the columns from the scores, and leaves them this `spread`."""
    local = Local.shared(point, block)
    residual, variance = local.residual * local.weight, local.mean_variance * local.weight
    functions = np.vstack([np.ones(len(variance)), local.scores, local.expected])
    modulated = (functions[:, None] * residual).reshape(-1, len(variance))
    # What follows is a screen, for which single precision is enough, and twice as fast.
    bounded: Any = local.coded.astype(np.float32)
    bounded -= regression.astype(np.float32) @ local.scores.astype(np.float32)
    bounded[numeric] = drawn_in(bounded[numeric] / spread[numeric, None].astype(np.float32))
    squares, weights = bounded * bounded, np.vstack([modulated, variance]).astype(np.float32)
    products = [_signed_square(bounded, output) for output in weights[: len(residual) * pairs]]
    moments = weights @ bounded.T, weights @ squares.T, (squares * squares) @ weights[-1], products
    return (
        (functions * variance) @ functions.T,
        modulated @ local.coded.T - (modulated @ local.scores.T) @ regression.T,
        weights.sum(axis=1, dtype=float),
        *(np.array(each, dtype=float) for each in moments),
    )


@dataclass(frozen=True, eq=False)
class ColumnScores:
    """The residuals, times simple functions of the scores, against each column and its square.

    The functions are whitened, so that under the model each sum is about an independent standard normal.
    """

    slopes: Floats
    """(any, q + f): against what the scores leave of each column."""
    excess: Floats
    df: Floats
    """By term: how far its χ² statistic exceeds its degrees of freedom, and those."""
    pairs: Floats
    """(terms, terms): the mean squared statistic against the products of two terms' columns. May be empty."""
    products: Floats
    """(m, q + f, q + f): those statistics, by column."""

    @classmethod
    def of(cls, sums: Sums, term: Ints, numeric: Mask) -> "ColumnScores":
        gram, slopes, totals, first, second, fourth, products = sums
        values, vectors = principal_axes(gram, math.sqrt(NEGLIGIBLE))

        def whitened(moments: Floats) -> Floats:
            by_function = (vectors / np.sqrt(values)).T @ moments.reshape(len(gram), -1)
            return by_function.reshape(-1, moments.shape[1])

        def statistic(moments: Floats, mean_square: Floats, used: Mask) -> Floats:
            mean = moments[-1] / totals[-1]
            score = np.sum(whitened(moments[:-1] - np.outer(totals[:-1], mean)) ** 2, axis=0)
            noise = np.bincount(term, used * (mean_square / totals[-1] - mean**2)) + NEGLIGIBLE
            return np.bincount(term, used * score) / noise * np.bincount(term, used)

        slopes, sizes = whitened(slopes), np.bincount(term)
        total = statistic(first, second[-1], np.ones_like(numeric)) + statistic(second, fourth, numeric)
        df = len(slopes) * np.bincount(term, 1 + numeric).astype(float)
        pairs = np.empty(0)
        if products.size:
            products = products / math.sqrt(totals[-1])
            pairs = np.triu(sum_by_group(np.sum(products**2, axis=0), term) / np.outer(sizes, sizes), 1)
            pairs /= len(products)
        return cls(slopes, total - df, df, pairs, products)

    def strong_pairs(self, count: int, among: Mask, sizes: Ints) -> list[Ints]:
        """The `count` best pairs `among` (terms, terms), if their products say more than chance would."""
        first, second = np.nonzero(among & (self.pairs > 1 + 2 * np.log(len(sizes)) / np.outer(sizes, sizes)))
        df = len(self.products) * sizes[first] * sizes[second]
        surprise = -np.log(chdtrc(df, df * self.pairs[first, second]) + TINY)
        best = ranked(surprise)[:count]
        return [np.array([first[k], second[k]]) for k in best if surprise[k] > 2 * np.log(len(sizes))]

    def promising(self, outside: Ints, count: int) -> Ints:
        """The `count` best of these terms, and the `count` best pairs, which alone may say nothing."""
        best = outside[ranked(self.excess[outside] / np.sqrt(self.df[outside]))[:count]]
        if self.pairs.size:
            flat = self.pairs.ravel()
            last = -min(count, len(flat))
            leading = np.flatnonzero(flat >= np.partition(flat, last)[last] / 2)  # to sort only a few
            paired = np.unravel_index(leading[ranked(flat[leading])[:count]], self.pairs.shape)
            best = np.r_[best, np.ravel(paired)]
        # A factor of many levels is costly to carry through a race, so it must show more than its price.
        return np.unique(best[(self.df[best] <= 2 * len(self.slopes)) | (self.excess[best] > self.df[best])])
