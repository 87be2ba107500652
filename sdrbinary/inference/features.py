"""The terms that a refit adds to a fit, each under a weak prior: columns, curves and products."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from sdrbinary.core.rounding import ROUNDING, TINY, ranked
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.inference.linearised import curvature_weights
from sdrbinary.refine import Refinement, control
from sdrbinary.refine.tangent import Tangent

Features = Callable[[Covariates], Floats]
"""From n rows to (features, n)."""


def joined(covariates: Covariates) -> Floats:
    """(n, q + a): the predictors, then the adjusting columns. Columns are numbered so throughout."""
    return covariates.x if covariates.adjust is None else np.hstack([covariates.x, covariates.adjust])


def bounded(tangent: Tangent, covariates: Covariates) -> Floats:
    """The same, with the predictors' far cells drawn in."""
    return joined(Covariates(tangent.bounded(covariates.x), covariates.adjust))


def distribution(values: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The distinct values, and the share of the weight below each, with half of its own."""
    distinct, place = np.unique(values, return_inverse=True)
    mass = np.bincount(place, weight)
    return distinct, (np.cumsum(mass) - mass / 2) / mass.sum()


def leading_terms(refinement: Refinement, terms: Ints, most_columns: float) -> Ints:
    """As many of `terms` as have that many columns: those that the user kept, and then by their loadings."""
    source, sizes = refinement.source, np.bincount(refinement.source.term)
    order = terms[ranked(np.bincount(source.term, np.sum(refinement.basis**2, axis=1))[terms].astype(float))]
    order = order[np.argsort(~np.isin(order, source.keep), kind="stable")]
    order = order[sizes[order] <= most_columns]
    return order[np.cumsum(sizes[order]) <= most_columns]


@dataclass(frozen=True, eq=False)
class Added:
    """Some terms of a refit. Each has a coefficient for every output."""

    features: Features
    precision: Floats
    """(r, r): of the prior on one output's coefficients."""

    @classmethod
    def standard(cls, features: Features, count: int) -> "Added":
        """Of indicators, or of features with about unit variance."""
        return cls(features, np.eye(count) / control.PRIOR_SCALE**2)

    def times(self, other: Features, count: int) -> "Added":
        """Each of these terms times each of `count` indicators or standard features."""
        return Added(partial(_products, other, self.features), block_diag(*[self.precision] * count))


def _products(first: Features, second: Features, covariates: Covariates) -> Floats:
    return (first(covariates)[:, None] * second(covariates)).reshape(-1, len(covariates.x))


def stacked(terms: Sequence[Added], covariates: Covariates) -> Floats:
    return np.vstack([np.empty((0, len(covariates.x))), *(term.features(covariates) for term in terms)])


def _centred(tangent: Tangent, columns: Ints, mean: Floats, covariates: Covariates) -> Floats:
    return (bounded(tangent, covariates)[:, columns] - mean).T


def _splines(tangent: Tangent, columns: Ints, knots: Floats, covariates: Covariates) -> Floats:
    """The curved part of the natural cubic spline with `knots` (3, columns, 1), which is straight outside."""
    values, (low, middle, high) = bounded(tangent, covariates)[:, columns].T, knots
    first, second, third = (np.maximum(values - knot, 0) for knot in knots)
    first, second, third = (part * part**2 for part in (first, second, third))
    curve = (first - second) / (middle - low) - (second - third) / (high - middle)
    return curve / (high - low)


@dataclass(frozen=True, eq=False)
class _Range:
    """The least and the greatest values, which `+` gathers over blocks."""

    low: Floats
    high: Floats

    def __add__(self, other: "_Range") -> "_Range":
        return _Range(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


def _column_sums(tangent: Tangent, block: Sample) -> tuple[Floats, Floats, _Range, Floats]:
    values, members = bounded(tangent, block.covariates), block.label == np.arange(block.n_classes)[:, None]
    low = np.array([values[rows].min(axis=0, initial=np.inf) for rows in members])
    high = np.array([values[rows].max(axis=0, initial=-np.inf) for rows in members])
    doubt = curvature_weights(tangent, block)
    sizes = np.array([doubt.sum(), doubt @ (doubt / block.draws)])
    return (members * block.weight) @ values, block.weight @ values**2, _Range(low, high), sizes


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """What one pass tells of the q + a columns, with far cells drawn in."""

    tangent: Tangent
    term: Ints
    """Each adjusting column counts as a term."""
    mean: Floats
    variance: Floats
    class_means: Floats
    low: Floats
    high: Floats
    """These three are (K, q + a)."""
    informative_rows: float
    """Kish's effective size under the weights of the likelihood: only rows in doubt tell anything."""

    @classmethod
    def of(cls, source: RowSource, tangent: Tangent) -> "ColumnSummary":
        sums, squares, limits, (doubt, doubt_squared) = source.sum(partial(_column_sums, tangent))
        mean = sums.sum(axis=0) / source.total
        return cls(
            tangent,
            np.r_[source.term, source.term.max() + 1 + np.arange(source.n_adjusting)],
            mean,
            np.maximum(squares / source.total - mean**2, TINY),
            sums / (source.total * source.class_shares[:, None]),
            limits.low,
            limits.high,
            float(doubt**2 / doubt_squared),
        )

    @property
    def is_indicator(self) -> Mask:
        """Only a column with two values has the greatest variance that its mean and its range allow."""
        greatest = (self.mean - self.low.min(axis=0)) * (self.high.max(axis=0) - self.mean)
        return self.variance > (1 - ROUNDING) * greatest

    @property
    def span(self) -> Floats:
        return self.high.max(axis=0) - self.low.min(axis=0)

    def separates(self, columns: Ints) -> Mask:
        """Whether each of one term's columns, or the level at which all are low, tells two classes apart."""
        low, high = self.low[:, columns], self.high[:, columns]
        found = np.asarray(high.min(axis=0) <= low.max(axis=0))
        if self.is_indicator[columns].all():
            others = (self.class_means[:, columns] - low.min(axis=0)) @ (1 / self.span[columns])
            found |= np.any(np.abs(others - 1) < ROUNDING)
        return found

    def standardised(self, columns: Ints, covariates: Covariates) -> Floats:
        """(columns, n)"""
        scale = np.sqrt(self.variance[columns])[:, None]
        return _centred(self.tangent, columns, self.mean[columns], covariates) / scale

    def linear(self, columns: Ints) -> Added:
        """These columns. The levels of a factor get the same prior, whichever of them is the reference."""
        term, indicator = self.term[columns], self.is_indicator[columns]
        together = (term[:, None] == term) & indicator[:, None] & indicator
        scale = np.where(indicator, self.span[columns], np.sqrt(self.variance[columns])) / control.PRIOR_SCALE
        precision = (np.eye(len(columns)) - together / (together.sum(axis=1) + 1)) * np.outer(scale, scale)
        return Added(partial(_centred, self.tangent, columns, self.mean[columns]), precision)

    def curves(self, columns: Ints, spread: Sample) -> Added:
        """A curve for each of these columns that has three values or more among the rows of `spread`."""
        knots = np.empty((len(columns), 0))
        if len(columns):
            shares = [control.SMALL_SHARE**2, 0.5, 1 - control.SMALL_SHARE**2]
            values = bounded(self.tangent, spread.covariates)[:, columns]
            knots = np.array([np.interp(shares, *distribution(v, spread.weight)[::-1]) for v in values.T])
        kept = np.all(np.diff(knots) > 0, axis=1) & ~self.is_indicator[columns]
        if not kept.any():
            return self.linear(columns[kept])
        splines = partial(_splines, self.tangent, columns[kept], knots[kept].T[:, :, None])
        return Added(splines, np.diag(self.variance[columns[kept]]) / control.PRIOR_SCALE**2)
