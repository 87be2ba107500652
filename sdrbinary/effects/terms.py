"""The terms that a refit adds to a fit: columns, the shapes of a number, and products."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr, ndtri

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import NEGLIGIBLE, ROUNDING, TINY
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.effects.labels import Labelled, LabelledSample
from sdrbinary.inference.basis import Basis, bounded, quantile_knots
from sdrbinary.inference.linearised import curvature_weights
from sdrbinary.refine.model.curves import Curve
from sdrbinary.refine.tangent import Tangent

Features = Callable[[Any], Floats]
"""From n rows, which may be `Labelled`, to (features, n)."""
_Shape = Callable[[Floats], Any]

WEAK_PRIOR = 2.5
"""In log odds, of a level or of a standard deviation. It is flat in effect, but finite under separation."""
_MOST_COMPARED = 1200
"""Columns whose own variances are found, at the cost of their cube."""
_BEND_KNOTS = np.array([0.01, 0.5, 0.99])
_ROUGH_KNOTS = np.linspace(0, 1, 17)
"""As shares of the rows. A step is placed to within a sixteenth of them."""
_SCORE_KNOTS = ndtr(np.linspace(-2.4, 2.4, 13))
_DISTINCT_SCORES = 0.1
"""A number's normal scores are a free shape if a line leaves this share of their variance, as it does where
the number is skewed or has heavy tails."""
_DISTINCT_BEND = 0.7
"""A bend is then free only if they leave this share of it. For a skewed number they are a bend themselves."""
_SPIKE = (0.1, 1.5)
"""A value has a term of its own if it holds this share of the rows, and this many times the next one's."""


@dataclass(frozen=True, eq=False)
class Added:
    """Some terms of a refit. Each has a coefficient for every output."""

    features: Features
    precision: Floats
    """(r, r): of the prior on one output's coefficients."""
    least_share: float = 1.0
    """Under one, that is only the widest prior, and the data choose a share of its variance down to this."""
    centre: Floats | float = 0.0
    """(r, m): the prior's mean."""

    @classmethod
    def standard(cls, features: Features, count: int) -> "Added":
        """Of indicators, or of features with about unit variance."""
        return cls(features, np.eye(count) / WEAK_PRIOR**2)

    @classmethod
    def adaptive(cls, terms: Sequence["Added"], least_scale: float = 0.0) -> "Added":
        """Together, under a prior whose scale the data choose, from `least_scale` to that of the weak one."""
        precision = block_diag(*(term.precision for term in terms))
        return cls(partial(stacked, terms), precision, min(least_scale / WEAK_PRIOR, 1) ** 2)

    def times(self, other: Features, count: int) -> "Added":
        """Each of these terms times each of `count` indicators or standard features."""
        features = partial(_products, other, self.features)
        return replace(self, features=features, precision=block_diag(*[self.precision] * count))


def _products(first: Features, second: Features, covariates: Covariates) -> Floats:
    return (first(covariates)[:, None] * second(covariates)).reshape(-1, len(covariates.x))


def stacked(terms: Sequence[Added], covariates: Covariates) -> Floats:
    features = (term.features(covariates) for term in terms if len(term.precision))
    return np.vstack([np.empty((0, len(covariates.x))), *features])


def _centred(tangent: Tangent, columns: Ints, mean: Floats, covariates: Covariates) -> Floats:
    return (bounded(tangent, covariates)[:, columns] - mean).T


def _bend(knots: Floats, values: Floats) -> Floats:
    """The curved part of the natural cubic spline with three knots, which is straight outside them."""
    (low, middle, high), (first, second, third) = knots, np.maximum(values - knots[:, None], 0) ** 3
    return ((first - second) / (middle - low) - (second - third) / (high - middle)) / (high - low)


def _spike(value: float, values: Floats) -> Floats:
    return (np.abs(values - value) < ROUNDING).astype(float)


def _shapes(standard: Features, functions: Sequence[_Shape], rows: Labelled) -> Floats:
    """Functions of one standardised column. They are zero where its variable has a gap."""
    values = standard(rows)[0]
    return np.array([function(values) for function in functions]) * (rows.level >= 0)


def number_shapes(standard: Features, fitted: Sequence[Curve], rows: LabelledSample) -> tuple[Added, Added]:
    """Beside its line, the ways in which a number may act: the cheap shapes, and all the rest, (E4).

    `standard` gives its standardised column. The rest is a random walk in its ranks. It takes the place of
    the rough part of any curve that was `fitted`, which overshoots beside a step, and is at least as rough.
    """
    known = rows.take(rows.level >= 0)
    values, share = standard(known.covariates)[0], known.weight / known.total
    distinct, first, place = np.unique(values, return_index=True, return_inverse=True)
    mass = np.bincount(place, share)
    cheap: list[_Shape] = []
    if mass.max() >= max(_SPIKE[0], _SPIKE[1] * np.sort(mass)[-2:][0]):
        cheap.append(partial(_spike, distinct[mass.argmax()]))
    knots, ranks = quantile_knots(values, share, _SCORE_KNOTS)
    scores = partial(np.interp, xp=knots, fp=ndtri(ranks))
    bend = np.interp(_BEND_KNOTS, np.cumsum(mass) - mass / 2, distinct)

    def left(shape: _Shape, others: Sequence[_Shape]) -> float:
        """The variance of a shape that the constant and the `others` leave."""
        design = np.array([np.ones_like(distinct), *(other(distinct) for other in others), shape(distinct)])
        triangle = np.asarray(np.linalg.qr((design * np.sqrt(mass)).T, "r"))
        return float(triangle[-1, -1] ** 2) if len(distinct) >= len(design) else 0.0

    plain: list[_Shape] = [np.asarray, *cheap]
    if left(scores, plain) > _DISTINCT_SCORES * left(scores, []):
        cheap.append(scores)
    if np.all(np.diff(bend) > 0):
        curve = partial(_bend, bend)
        cheap += [curve] * (left(curve, [plain[0], *cheap]) > _DISTINCT_BEND * left(curve, plain))
    knots = np.unique(quantile_knots(values, share, _ROUGH_KNOTS)[0])
    ramps = [partial(np.interp, xp=ends, fp=[0.0, 1.0]) for ends in pairwise(knots)]
    rough = Added.adaptive([Added.standard(partial(_shapes, standard, ramps), len(ramps))])
    for own in fitted:
        rises = np.diff(own(known.x[first[np.searchsorted(distinct, knots)]])).T
        smooth = np.diff([knots, *(shape(knots) for shape in cheap)]).T
        jagged = rises - smooth @ np.linalg.lstsq(smooth, rises, rcond=None)[0]
        rough = replace(Added.adaptive([rough], np.sqrt(np.mean(jagged**2))), centre=-jagged)
    return Added.standard(partial(_shapes, standard, cheap), len(cheap)), rough


def _column_sums(tangent: Tangent, block: Sample) -> Sums:
    """The extremes are lists, which `+` joins."""
    values, members = bounded(tangent, block.covariates), block.label == np.arange(block.n_classes)[:, None]
    low = np.array([values[rows].min(axis=0, initial=np.inf) for rows in members])
    high = np.array([values[rows].max(axis=0, initial=-np.inf) for rows in members])
    weight = curvature_weights(tangent, block)
    sizes = np.array([weight.sum(), weight @ (weight / block.draws)])
    return (members * block.weight) @ values, block.weight @ values**2, [low], [high], sizes


def _own_variances(tangent: Tangent, rows: Sample) -> Floats:
    """Of what the other columns leave of each, among the rows whose class is in doubt.

    A column that the others fix exactly, or that has too many others, gets its whole variance there.
    """
    values, weight = bounded(tangent, rows.covariates), curvature_weights(tangent, rows)
    values = (values - weight @ values / weight.sum()) * np.sqrt(weight / weight.sum())[:, None]
    whole = np.sum(values**2, axis=0) + TINY
    if len(whole) > min(rows.n_rows / 2, _MOST_COMPARED):
        return whole
    values /= np.sqrt(whole)
    left = 1 / np.linalg.inv(values.T @ values + NEGLIGIBLE * np.eye(len(whole))).diagonal()
    return whole * np.where(left > ROUNDING, left, 1)


class ColumnSummary:
    """What one pass tells of the q + a columns, with far cells drawn in."""

    def __init__(self, source: RowSource, basis: Basis, rows: Sample) -> None:
        """The `rows` stand for the table."""
        self.tangent, self.term = basis.tangent, basis.term
        sums, squares, lows, highs, (total, squared) = source.sum(partial(_column_sums, self.tangent))
        self.informative_rows = float(total**2 / squared)
        """Kish's effective size under the weights of the likelihood: a row of certain class tells nothing."""
        self.mean = sums.sum(axis=0) / source.total
        self.class_means = sums / (source.total * source.class_shares[:, None])
        self.variance = np.maximum(squares / source.total - self.mean**2, TINY)
        self.own_variance = _own_variances(self.tangent, rows)
        class_low, class_high = np.min(lows, axis=0), np.max(highs, axis=0)
        self.low, high = class_low.min(axis=0), class_high.max(axis=0)
        self.span, self._splits = high - self.low, class_high.min(axis=0) <= class_low.max(axis=0)
        self.is_indicator = self.variance > (1 - ROUNDING) * (self.mean - self.low) * (high - self.mean)
        """Only a column with two values has the greatest variance that its mean and its range allow."""

    def separates(self, columns: Ints) -> Mask:
        """Whether each of one term's columns, or the level at which all are low, tells two classes apart."""
        found = self._splits[columns]
        if self.is_indicator[columns].all():
            others = (self.class_means[:, columns] - self.low[columns]) @ (1 / self.span[columns])
            found |= np.any(np.abs(others - 1) < ROUNDING)
        return found

    def standardised(self, columns: Ints, covariates: Covariates) -> Floats:
        """(columns, n)"""
        scale = np.sqrt(self.variance[columns])[:, None]
        return _centred(self.tangent, columns, self.mean[columns], covariates) / scale

    def linear(self, columns: Ints) -> Added:
        """These columns. The levels of a factor get the same prior, whichever of them is the reference.

        A number's prior is weak on the scale of its own variance, which is all that the data speak through:
        that of two dates is in their difference. If it separates the classes, the prior alone must bound it.
        """
        term, indicator = self.term[columns], self.is_indicator[columns]
        together = (term[:, None] == term) & indicator[:, None] & indicator
        variance = np.where(self._splits, self.variance, self.own_variance)[columns]
        scale = np.where(indicator, self.span[columns], np.sqrt(variance)) / WEAK_PRIOR
        precision = (np.eye(len(columns)) - together / (together.sum(axis=1) + 1)) * np.outer(scale, scale)
        return Added(partial(_centred, self.tangent, columns, self.mean[columns]), precision)
