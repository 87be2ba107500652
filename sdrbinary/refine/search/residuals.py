"""What a model's residuals say of each column, and of each pair."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import gram, principal_axes, sum_by_group
from sdrbinary.core.rounding import NEGLIGIBLE, SINGLE, TINY, ranked
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.refine.model.columns import drawn_in
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.rows import Block


def _signed_square(columns: Floats, weight: Floats) -> Floats:
    """Σ weight × xxᵀ, as two symmetric products, which cost half of one general one."""
    rooted = columns * np.sqrt(np.abs(weight))
    return gram(rooted.compress(weight > 0, axis=1)) - gram(rooted.compress(weight < 0, axis=1))


def column_sums(
    point: Point, regression: Floats, spread: Floats, numeric: Mask, pairs: bool, block: Block
) -> Sums:
    """`regression` (q + f, free) predicts the columns from the scores, and leaves them this `spread`."""
    local = Local.shared(point, block)
    residual, variance = local.residual * local.weight, local.mean_variance * local.weight
    functions = np.vstack([np.ones(len(variance)), local.scores, local.expected])
    modulated = (functions[:, None] * residual).reshape(-1, len(variance))
    bounded = local.single - regression.astype(SINGLE).dot(local.scores.astype(SINGLE))
    bounded[numeric] = drawn_in(bounded[numeric] / spread[numeric, None].astype(SINGLE))
    squares, weights = bounded * bounded, np.vstack([modulated, variance], dtype=SINGLE)
    products = [_signed_square(bounded, output) for output in weights[: len(residual) * pairs]]
    moments = weights @ bounded.T, weights @ squares.T, (squares * squares) @ weights[-1]
    return (
        (functions * variance) @ functions.T,
        modulated @ local.coded.T - (modulated @ local.scores.T) @ regression.T,
        weights.sum(axis=1, dtype=float),
        *(each.astype(float) for each in moments),
        np.array(products),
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
    products: Floats
    """(m, q + f, q + f): the residuals against the product of two columns. May be empty."""
    pairs: Ints
    """(any, 2): the terms whose products stand out, the best first."""
    surprise: Floats
    """Minus the log of the tail probability of each of those."""

    @classmethod
    def of(cls, sums: Sums, term: Ints, numeric: Mask) -> "ColumnScores":
        of_functions, slopes, totals, first, second, fourth, products = sums
        values, vectors = principal_axes(of_functions, math.sqrt(NEGLIGIBLE))

        def whitened(moments: Floats) -> Floats:
            by_function = (vectors / np.sqrt(values)).T @ moments.reshape(len(of_functions), -1)
            return by_function.reshape(-1, moments.shape[1])

        def statistic(moments: Floats, mean_square: Floats, used: Mask) -> Floats:
            mean = moments[-1] / totals[-1]
            score = np.sum(whitened(moments[:-1] - np.outer(totals[:-1], mean)) ** 2, axis=0)
            noise = np.bincount(term, used * (mean_square / totals[-1] - mean**2)) + NEGLIGIBLE
            return np.bincount(term, used * score) / noise * np.bincount(term, used)

        slopes = whitened(slopes)
        total = statistic(first, second[-1], np.ones_like(numeric)) + statistic(second, fourth, numeric)
        df = len(slopes) * np.bincount(term, 1 + numeric).astype(float)
        return cls(slopes, total - df, df, products, *_leading_pairs(products, totals[-1], term))

    def strong_pairs(self, among: Mask) -> Ints:
        """Those of `pairs` that are `among` (pairs,), if their products say more than chance would."""
        return self.pairs[among & (self.surprise > 2 * np.log(len(self.df)))]

    def promising(self, outside: Ints, count: int) -> Ints:
        """The `count` best of these terms, and the `count` best pairs, which alone may say nothing."""
        best = outside[ranked(self.excess[outside] / np.sqrt(self.df[outside]))[:count]]
        best = np.append(best, self.pairs[:count])
        # A factor of many levels is costly to carry through a race, so it must show more than its price.
        return best[(self.df[best] <= 2 * len(self.slopes)) | (self.excess[best] > self.df[best])]


def _leading_pairs(products: Floats, variance: float, term: Ints) -> tuple[Ints, Floats]:
    """The pairs of terms whose χ² statistic is about the largest that one term has by chance, or more."""
    if not products.size:
        return np.empty((0, 2), dtype=np.intp), np.empty(0)
    sizes, outputs = np.bincount(term), len(products)
    statistics = sum_by_group(np.square(products / math.sqrt(variance)).sum(axis=0), term)
    chance = 2 * math.log(len(sizes))
    first, second = np.divmod(np.flatnonzero(statistics > outputs * (1 + chance)), len(sizes))
    statistic, df = statistics[first, second].astype(float), outputs * sizes[first] * sizes[second]
    leading = np.flatnonzero((first < second) & (statistic > df + outputs * chance))
    leading = leading[ranked((statistic / df)[leading])]  # which decides between tails that round to zero
    surprise = -np.log(chdtrc(df[leading], statistic[leading]) + TINY)
    order = ranked(surprise)
    return np.column_stack([first, second])[leading[order]], surprise[order]
