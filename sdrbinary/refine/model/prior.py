"""The Gaussian priors on the parameters, (R6), and the update of their variances, (R8)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from sdrbinary.core.linear_algebra import cholesky
from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Floats, Mask
from sdrbinary.refine import control
from sdrbinary.refine.model.additive import Name, SharedVariance
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.model.parameters import Form
from sdrbinary.refine.model.space import Space

LINK_AMPLITUDES = (("linear", 0), ("products", 0), ("bumps", 0))


@dataclass(frozen=True, eq=False)
class Layout:
    """How the log variances of the features, then of the bends, follow from a few estimated ones."""

    names: tuple[Name, ...]
    design: Floats
    """(features + bends, names). The rows of the intercept and of the adjusting columns are zero."""
    mean: Floats
    precision: Floats
    """Of the prior on each of `names`."""
    is_link: Floats
    """By feature or bend: one if it is a function of the free scores, and otherwise zero."""

    @cached_property
    def is_link_amplitude(self) -> Mask:
        """By name."""
        return np.array([name in LINK_AMPLITUDES for name in self.names])

    @cached_property
    def _prior_curvature(self) -> Floats:
        return np.diag(self.precision)

    def curvature(self, information: Floats) -> Floats:
        """Of the log posterior of `names`, from the `information` on each row of `design`."""
        return (self.design.T * information).dot(self.design) + self._prior_curvature

    @cached_property
    def flat(self) -> Floats:
        """By feature or bend: the log variance that it has without any of `names`."""
        return np.where(self.design.any(axis=1), 0.0, math.log(control.FLAT_VARIANCE))


@lru_cache(maxsize=1024)
def cached_layout(
    free: int, degree: int, bumps: int, additive: tuple[SharedVariance, ...], bent: tuple[int, ...] | None
) -> Layout:
    powers = LinkBasis(free, degree, np.empty((0, free))).powers[1:]
    priors: dict[Name, tuple[float, float]] = {}
    rows: list[dict[Name, float]] = []

    def add(count: int, name: Name, prior: tuple[float, float]) -> None:
        if count:
            priors[name] = prior
            rows.extend({name: 1.0} for _ in range(count))

    add(free, ("linear", 0), control.AMPLITUDE)
    rows.append({})
    # The quadratic products share their amplitude, so that more directions do not make a wilder link.
    sharing = math.log(max(math.comb(free + 1, 2) / math.comb(3, 2), 1))
    add(len(powers), ("products", 0), (control.AMPLITUDE[0] - sharing, control.AMPLITUDE[1]))
    for k in range(free if degree else 0):
        priors["decay", k] = control.DECAY
        if free > 1:
            priors["absence", k] = (0.0, control.ABSENCE_SD)
        for row, power in zip(rows[free + 1 :], powers[:, k], strict=True):
            row["decay", k], row["absence", k] = power - 2 / free, float(power == 0)
    add(bumps, ("bumps", 0), control.AMPLITUDE)
    is_link = [float(bool(row)) for row in rows]
    for width, logs in additive:
        priors.update(logs)
        rows.extend([{name: 1.0 for name, _ in logs}] * width)
    if bent is not None:
        add(1, ("shared bend", 0), control.CURVE_AMPLITUDE)
        for column in bent:
            add(1 + control.WAVES, ("bend", column), control.CURVE_AMPLITUDE)
    design = np.array([[row.get(name, 0.0) for name in priors] for row in rows]).reshape(len(rows), -1)
    mean, deviation = np.reshape(list(priors.values()), (-1, 2)).T
    return Layout(
        tuple(priors), design, mean, deviation**-2.0, np.pad(is_link, (0, len(rows) - len(is_link)))
    )


def layout_of(form: Form) -> Layout:
    link, additive = form.link, tuple(part for term in form.additive for part in term.prior)
    return cached_layout(
        link.free, link.degree, len(link.centres), additive, form.bent if form.n_bends else None
    )


class Usage(NamedTuple):
    """For some parameters: each one's square over its prior variance, and how far the data determine it."""

    size: Floats
    freedom: Floats


class LoadingFreedom(NamedTuple):
    """How far the data, and not the prior, determine the loadings, summed in four ways."""

    by_direction: Floats
    by_axis: Floats
    by_column: Floats
    total: float


@dataclass(frozen=True, eq=False)
class CoefficientPrior:
    """Independent normals on the coefficients of the features, and on the bends."""

    layout: Layout
    logs: Floats
    """The log variance of each of the layout's names."""
    charge: float = 0.0
    """The directions' degrees of freedom that the link's variances were last charged with."""

    @classmethod
    def of(cls, form: Form, known: dict[Name, float]) -> "CoefficientPrior":
        """Those log variances that are not `known` start at their means."""
        layout = layout_of(form)
        logs = [known.get(name, mean) for name, mean in zip(layout.names, layout.mean, strict=True)]
        return cls(layout, np.array(logs))

    @property
    def named(self) -> dict[Name, float]:
        return dict(zip(self.layout.names, self.logs.tolist(), strict=True))

    @cached_property
    def precision(self) -> Floats:
        """(features + bends,)"""
        return np.exp(-self.layout.flat - self.layout.design.dot(self.logs))

    def updated(self, usage: Usage, charge: float, pace: float) -> "CoefficientPrior":
        """A steeper link pins the directions down more tightly, at a cost in evidence.

        So `charge` degrees of freedom are added to the link's own, and shared among its features by size.
        The log variances move by the share `pace` of their step.
        """
        layout, logs, size = self.layout, self.logs, usage.size
        of_link = size * layout.is_link
        freedom = usage.freedom + of_link * charge / (of_link.sum() + TINY)
        while len(logs):  # Newton's steps towards (R8)
            gradient = (size - freedom).dot(layout.design) / 2 - layout.precision * (logs - layout.mean)
            step = lapack.dposv(layout.curvature((size + freedom) / 4), gradient)[1]
            logs = logs + step
            if not np.abs(step).max() > 0.5:
                break
            size = size * np.exp(-layout.design.dot(step))
        return CoefficientPrior(layout, self.logs + pace * (logs - self.logs), charge)

    def price(self, usage: Usage) -> float:
        """The penalty and the price of the variances, without what the charge has added to either."""
        layout = self.layout
        if not layout.names:
            return float(usage.size.sum() / 2)
        own = usage.freedom.dot(layout.is_link) + TINY
        share = own / (own + self.charge)
        deviation = self.logs - layout.mean - math.log(share) * layout.is_link_amplitude
        penalty = usage.size.sum() - (1 - share) * usage.size.dot(layout.is_link)
        # The log variances are integrated out by Laplace's method.
        pivots = lapack.dpotrf(layout.curvature(usage.freedom**2 / 2))[0].diagonal()
        occam = np.log(pivots**2 / layout.precision).sum()
        return float(penalty + (layout.precision * deviation).dot(deviation) + occam) / 2


@dataclass(frozen=True, eq=False)
class LoadingPrior:
    """Each direction's loadings have a covariance proportional to R^½ Σ^α R^½, whose inverse is M."""

    space: Space
    counts: Floats
    """(free,): how many of each direction's loadings the data determine, which sets its ridge."""
    relevance: Floats
    """By group of coordinates: the diagonal of R."""
    power: float
    """α"""
    tails: float
    """The degrees of freedom of the Student's t that `relevance` makes of the loadings. May be infinite."""

    @classmethod
    def of(cls, form: Form, tails: float) -> "LoadingPrior":
        space = form.space
        counts = np.full(form.free, max(space.size - form.free, 1.0))
        return cls(space, counts, np.ones(space.group.max(initial=-1) + 1), control.AXIS_POWER[0], tails)

    def carried(self, form: Form) -> "LoadingPrior":
        """For other terms, with as many directions. A new term starts as the least relevant."""
        old, new, fresh = self.space, form.space, self.of(form, self.tails)
        relevance = fresh.relevance
        if not (old.has_plain_ridge or new.has_plain_ridge) and form.free:
            relevance[:] = self.relevance.min()
            relevance[np.isin(new.terms, old.terms)] = self.relevance[np.isin(old.terms, new.terms)]
            relevance *= np.mean(1 / relevance)
        counts = np.clip(self.counts + max(new.size - old.size, 0) / 2, 1.0, new.size - form.free + 1)
        return replace(fresh, counts=counts, relevance=relevance, power=self.power)

    @cached_property
    def _deviations(self) -> tuple[Floats, Floats]:
        """The diagonal of R^½, by coordinate; and that of Σ^(α/2), by principal axis."""
        return np.sqrt(self.relevance)[self.space.group], np.exp(self.power / 2 * self.space.spectrum[0])

    @cached_property
    def whitening(self) -> Floats:
        """A with M = AᵀA, whose rows belong to the principal axes."""
        vectors, (by_coordinate, by_axis) = self.space.spectrum[1], self._deviations
        return np.eye(len(by_axis)) if vectors is None else vectors.T / (by_axis[:, None] * by_coordinate)

    @cached_property
    def metric(self) -> Floats:
        """M"""
        return self.whitening if self.space.has_plain_ridge else self.whitening.T.dot(self.whitening)

    def log_determinant(self, dual: Floats) -> float:
        """Of M on the directions that are uncorrelated with the scores, for `dual` = ΣB."""
        vectors, (by_coordinate, by_axis) = self.space.spectrum[1], self._deviations
        spread = dual.T if vectors is None else (dual.T * by_coordinate).dot(vectors) * by_axis
        pivots = cholesky(spread.dot(spread.T)).diagonal()
        return 2 * float(np.log(pivots).sum() - np.log(by_coordinate * by_axis).sum())

    @property
    def _selects(self) -> bool:
        return len(self.relevance) > 1 and math.isfinite(self.tails) and not self.space.has_plain_ridge

    def _power_design(self, freedom: Floats) -> Floats:
        """α is a log variance with this design, which is centred since the ridge has the mean."""
        logs = self.space.spectrum[0]
        return logs - logs.dot(freedom) / (freedom.sum() + TINY)

    def updated(self, directions: Floats, freedom: LoadingFreedom, pace: float) -> "LoadingPrior":
        """With each variance moved towards (R8), by the share `pace` of its step."""
        counts, relevance = self.counts + pace * (freedom.by_direction + 1 - self.counts), self.relevance
        squares = np.square(whitened := self.whitening.dot(directions))
        ridge = counts / squares.sum(axis=0)
        size = squares.dot(ridge)
        expected = freedom.by_axis * size.sum() / (freedom.by_axis.sum() + TINY)
        mean, spread = control.AXIS_POWER
        design, precision = self._power_design(expected), spread**-2
        gradient = (size - expected).dot(design) / 2 - precision * (self.power - mean)
        power = self.power + pace * gradient / ((size + expected).dot(design * design) / 4 + precision)
        if self._selects:
            group, by_column = self.space.group, (directions * self.whitening.T.dot(whitened)).dot(ridge)
            size = np.maximum(np.bincount(group, by_column), 0.0)
            target = (self.tails + relevance * size) / (self.tails + np.bincount(group, freedom.by_column))
            target = relevance + pace * (target - relevance)
            relevance = target * ((1 / target).sum() / len(target))
        return LoadingPrior(self.space, counts, relevance, float(power), self.tails)

    def price(self, by_axis: Floats) -> float:
        """The penalty, and the price of α and of the relevances."""
        mean, spread = control.AXIS_POWER
        slopes, deviation = self._power_design(by_axis) * by_axis, (self.power - mean) / spread
        information = slopes.dot(slopes) * spread**2 / len(self.counts)
        price = (self.counts.sum() - len(self.counts) + deviation**2 + math.log1p(information / 2)) / 2
        if self._selects:
            price += self.tails / 2 * (np.log(self.relevance) + 1 / self.relevance - 1).sum()
        return float(price)


@dataclass(frozen=True, eq=False)
class Prior:
    coefficients: CoefficientPrior
    loadings: LoadingPrior

    @classmethod
    def of(cls, form: Form, tails: float) -> "Prior":
        return cls(CoefficientPrior.of(form, {}), LoadingPrior.of(form, tails))
