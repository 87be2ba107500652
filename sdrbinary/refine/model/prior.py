"""The Gaussian priors on the parameters, (R6), and the update of their variances, (R8)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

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
    is_link: Mask
    """By feature or bend: whether it is a function of the free scores."""

    @cached_property
    def is_link_amplitude(self) -> Mask:
        """By name."""
        return np.array([name in LINK_AMPLITUDES for name in self.names])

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
    is_link = [bool(row) for row in rows]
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


@dataclass(frozen=True, eq=False)
class Usage:
    """For some parameters: each one's square over its prior variance, and how far the data determine it."""

    size: Floats
    freedom: Floats


def _newton_step(design: Floats, usage: Usage, precision: Floats, deviation: Floats) -> Floats:
    """Towards (R8), for log variances that are `deviation` from their prior mean."""
    curvature = (design.T * (usage.size + usage.freedom)) @ design / 4 + np.diag(precision)
    gradient = (usage.size - usage.freedom) @ design / 2 - precision * deviation
    return lapack.dposv(curvature, gradient)[1]


def _price(design: Floats, freedom: Floats, precision: Floats, deviation: Floats) -> float:
    """Minus the log of a prior on log variances, once they are integrated out by Laplace's method."""
    curvature = (design.T * freedom) @ design / 2 + np.diag(precision)
    occam = np.log(lapack.dpotrf(curvature)[0].diagonal() ** 2 / precision).sum() / 2
    return float(precision @ deviation**2 / 2 + occam)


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
        return np.exp(-self.layout.design @ self.logs - self.layout.flat)

    def updated(self, usage: Usage, charge: float, pace: float) -> "CoefficientPrior":
        """A steeper link pins the directions down more tightly, at a cost in evidence.

        So `charge` degrees of freedom are added to the link's own, and shared among its features by size.
        The log variances move by the share `pace` of their step.
        """
        layout, logs, size = self.layout, self.logs, usage.size
        of_link = size * layout.is_link
        freedom = usage.freedom + charge * of_link / (of_link.sum() + TINY)
        while len(logs):
            step = _newton_step(layout.design, Usage(size, freedom), layout.precision, logs - layout.mean)
            logs, size = logs + step, size * np.exp(-layout.design @ step)
            if not np.abs(step).max() > 0.5:
                break
        return CoefficientPrior(layout, self.logs + pace * (logs - self.logs), charge)

    def price(self, usage: Usage) -> float:
        """The penalty and the price of the variances, without what the charge has added to either."""
        layout = self.layout
        if not layout.names:
            return float(usage.size.sum() / 2)
        own = usage.freedom @ layout.is_link + TINY
        share = own / (own + self.charge)
        deviation = self.logs - layout.mean
        deviation -= math.log(share) * layout.is_link_amplitude
        penalty = usage.size @ np.where(layout.is_link, share, 1.0) / 2
        return float(penalty) + _price(layout.design, usage.freedom**2, layout.precision, deviation)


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
    def whitening(self) -> Floats:
        """A with M = AᵀA, whose rows belong to the principal axes."""
        logs, vectors = self.space.spectrum
        if vectors is None:
            return np.eye(len(logs))
        return np.exp(-self.power / 2 * logs)[:, None] * vectors.T / np.sqrt(self.relevance)[self.space.group]

    @cached_property
    def metric(self) -> Floats:
        """M"""
        return self.whitening if self.space.has_plain_ridge else self.whitening.T @ self.whitening

    def log_determinant(self, dual: Floats) -> float:
        """Of M on the directions that are uncorrelated with the scores, for `dual` = ΣB."""
        logs, vectors = self.space.spectrum
        relevance = self.relevance[self.space.group]
        spread = dual if vectors is None else (vectors.T * np.sqrt(relevance)) @ dual
        inner = (spread.T * np.exp(self.power * logs)) @ spread
        return float(
            2 * np.log(cholesky(inner).diagonal()).sum() - self.power * logs.sum() - np.log(relevance).sum()
        )

    @property
    def _selects(self) -> bool:
        return len(self.relevance) > 1 and math.isfinite(self.tails) and not self.space.has_plain_ridge

    def _power_design(self, freedom: Floats) -> Floats:
        """α is a log variance with this design, which is centred since the ridge has the mean."""
        logs = self.space.spectrum[0]
        return logs - logs @ freedom / (freedom.sum() + TINY)

    def updated(
        self, directions: Floats, by_direction: Floats, by_axis: Floats, by_column: Floats
    ) -> "LoadingPrior":
        """From the degrees of freedom of the loadings, summed in three ways."""
        counts, relevance, whitened = by_direction + 1, self.relevance, self.whitening @ directions
        ridge = counts / np.sum(whitened**2, axis=0)
        size = whitened**2 @ ridge
        freedom = by_axis * (size.sum() / (by_axis.sum() + TINY))
        mean, spread = control.AXIS_POWER
        design, precision = self._power_design(freedom), spread**-2
        gradient = (size - freedom) @ design / 2 - precision * (self.power - mean)
        power = self.power + gradient / ((size + freedom) @ design**2 / 4 + precision)
        if self._selects:
            group = self.space.group
            size = np.maximum(np.bincount(group, (directions * (self.whitening.T @ whitened)) @ ridge), 0.0)
            target = (self.tails + relevance * size) / (self.tails + np.bincount(group, by_column))
            relevance = target * (1 / target).sum() / len(target)
        return LoadingPrior(self.space, counts, relevance, float(power), self.tails)

    def price(self, by_axis: Floats) -> float:
        """The penalty, and the price of α and of the relevances."""
        mean, spread = control.AXIS_POWER
        information = (self._power_design(by_axis) * by_axis * spread) ** 2 / len(self.counts)
        deviation = (self.power - mean) / spread
        price = ((self.counts - 1).sum() + deviation**2 + math.log1p(information.sum() / 2)) / 2
        if self._selects:
            price += self.tails / 2 * np.sum(np.log(self.relevance) + 1 / self.relevance - 1)
        return float(price)


@dataclass(frozen=True, eq=False)
class Prior:
    coefficients: CoefficientPrior
    loadings: LoadingPrior

    @classmethod
    def of(cls, form: Form, tails: float) -> "Prior":
        return cls(CoefficientPrior.of(form, {}), LoadingPrior.of(form, tails))
