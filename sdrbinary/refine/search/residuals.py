"""What a model's residuals say of each column, and of each pair."""

import math
from dataclasses import dataclass

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import principal_axes, sum_by_group
from sdrbinary.core.rounding import NEGLIGIBLE, ranked
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.refine.model.columns import drawn_in
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.rows import Block


def column_sums(
    point: Point, regression: Floats, spread: Floats, numeric: Mask, pairs: bool, block: Block
) -> Sums:
    """`regression` (q + f, free) predicts the columns from the scores, and leaves them this `spread`."""
    local = Local(point, block)
    residual, variance = local.residual * local.weight, local.mean_variance * local.weight
    functions = np.vstack([np.ones(len(variance)), local.scores, local.expected])
    modulated = (functions[:, None] * residual).reshape(-1, len(variance))
    left = local.coded - regression @ local.scores
    bounded = left.copy()
    bounded[numeric] = drawn_in(left[numeric] / spread[numeric, None])
    squares, weights = bounded * bounded, np.vstack([modulated, variance])
    products = np.array([(bounded * output) @ bounded.T for output in residual]) if pairs else np.zeros(0)
    return (
        (functions * variance) @ functions.T,
        modulated @ left.T,
        weights.sum(axis=1),
        weights @ bounded.T,
        weights @ squares.T,
        (squares * squares) @ variance,
        products,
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
            pairs = np.triu(sum_by_group(np.sum(products**2, axis=0), term) / np.outer(sizes, sizes), 1)
            pairs /= len(products) * totals[-1]
        return cls(slopes, total - df, df, pairs)

    def strong_pairs(self, count: int, allowed: Mask) -> list[Ints]:
        """Of the `count` best pairs, those whose product says more than the best would by chance."""
        if not self.pairs.size:
            return []
        flat = (self.pairs * np.outer(allowed, allowed)).ravel()
        strong = np.flatnonzero(flat > 2 * math.log(np.count_nonzero(allowed) ** 2))
        return list(np.transpose(np.unravel_index(strong[ranked(flat[strong])[:count]], self.pairs.shape)))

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
