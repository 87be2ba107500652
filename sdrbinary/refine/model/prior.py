"""The Gaussian priors on the link and the directions, (R4), and the update of their variances, (R6)."""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.refine import control
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.space import Space

_AMPLITUDES = 3
"""A prior's `shape` begins with those of the linear part, the quadratic products and the bumps."""


@cache
def _design(free: int, degree: int, n_bumps: int, n_smooths: int, n_waves: int) -> Floats:
    """From a prior's `shape` to the log variances of the basis. The intercept's row is zero."""
    powers = LinkBasis(free, degree, 1.0, np.empty((0, free))).powers[1:]
    units = np.eye(_AMPLITUDES + 2 * free + n_smooths)
    linear, quadratic, bumps = units[:_AMPLITUDES, None]
    by_score, smooths = np.split(units[_AMPLITUDES:], [2 * free])
    products = quadratic + np.hstack([powers - 2 / max(free, 1), powers == 0]) @ by_score
    return np.vstack(
        [
            linear.repeat(free, 0),
            smooths,
            0 * linear,
            products,
            bumps.repeat(n_bumps, 0),
            smooths.repeat(n_waves, 0),
        ]
    )


@cache
def _hyperprior(free: int, pairs: tuple[tuple[float, float], ...]) -> Floats:
    mean, deviation = np.transpose(pairs)
    mean[1] -= math.log(max(math.comb(free + 1, 2) / 3, 1))  # the quadratic products share their amplitude
    return np.array([mean, deviation**-2])


def _parts(basis: LinkBasis) -> tuple[Floats, Floats, Floats]:
    """The design, and the mean and the precision of `shape`."""
    free, n_smooths = basis.free, len(basis.smooths)
    pairs = (control.AMPLITUDE,) * _AMPLITUDES + (control.DECAY,) * free + ((0.0, control.ABSENCE_SD),) * free
    mean, precision = _hyperprior(free, pairs + (control.SMOOTH_AMPLITUDE,) * n_smooths)
    return _design(free, basis.degree, len(basis.centres), n_smooths, control.WAVES), mean, precision


@dataclass(frozen=True, eq=False)
class Freedom:
    """How far the data, and not the prior, determine the parameters: each counts from 0 to 1."""

    coefficients: Floats
    """(basis.size + a,), summed over the outputs."""
    directions: Floats
    """(free,)"""
    groups: Floats
    """For each group of coordinates, summed over the directions."""

    @property
    def total(self) -> float:
        return float(self.coefficients.sum() + self.directions.sum())


@dataclass(frozen=True, eq=False)
class Prior:
    shape: Floats
    """Logs of: the three amplitudes; for each free direction, the factor of each further power, then the
    factor of products without it; the variance of each smooth."""
    loadings: Floats
    """(free,): how many of each direction's loadings the data determine, which sets its ridge."""
    relevance: Floats
    """The relative variance of each group's loadings."""
    tails: float
    """The degrees of freedom of the Student's t that `relevance` makes of the loadings."""
    charge: float = 0.0
    """The directions' degrees of freedom that the link's variances were last charged with."""

    @classmethod
    def initial(cls, basis: LinkBasis, space: Space, tails: float) -> "Prior":
        loadings = np.full(basis.free, max(space.size - basis.free, 1.0))
        if space.power:
            return cls(_parts(basis)[1], loadings, space.covariance.diagonal() ** space.power, math.inf)
        return cls(_parts(basis)[1], loadings, np.ones(space.group.max(initial=-1) + 1), tails)

    def on_basis(self, basis: LinkBasis) -> "Prior":
        """The variances that `basis` has no use for return to their means."""
        design, mean, _ = _parts(basis)
        return replace(self, shape=np.where(design.any(axis=0), self.shape, mean))

    @property
    def bump_variance(self) -> float:
        return math.exp(self.shape[2])

    def with_bump_variance(self, variance: float) -> "Prior":
        return replace(self, shape=np.r_[self.shape[:2], math.log(variance), self.shape[3:]])

    def with_smooth_variances(self, logs: Floats) -> "Prior":
        return replace(self, shape=np.r_[self.shape[: _AMPLITUDES + 2 * len(self.loadings)], logs])

    @property
    def smooth_variances(self) -> Floats:
        """Their logs."""
        return self.shape[_AMPLITUDES + 2 * len(self.loadings) :]

    def precision(self, point: Point) -> Floats:
        """(basis.size + a,): of each output's coefficients."""
        basis = point.basis
        precision = np.full(point.coefficients.shape[1], 1 / control.FLAT_VARIANCE)
        precision[: basis.size] = np.exp(-(_parts(basis)[0] @ self.shape))
        precision[basis.d] = 1 / control.FLAT_VARIANCE
        return precision

    def log_density(self, basis: LinkBasis, share: float = 1.0) -> float:
        """Of the variances, relative to their mode.

        The amplitudes are judged as they would be without the charge, which has left them `share` of that.
        """
        design, mean, precision = _parts(basis)
        shape = self.shape.copy()
        shape[:_AMPLITUDES] -= math.log(share) * design[:, :_AMPLITUDES].any(axis=0)
        density = -0.5 * float(precision @ (shape - mean) ** 2)
        if len(self.relevance) > 1 and np.isfinite(self.tails):
            surprise = self.tails * (np.log(self.relevance) + 1 / self.relevance - 1)
            density -= 0.5 * float(np.sum(surprise))
        return density

    def updated(self, point: Point, space: Space, freedom: Freedom, charge: float) -> "Prior":
        """A step towards each variance = its coefficients' squares / their degrees of freedom.

        A steeper link pins the directions down more tightly, at a cost in evidence. So `charge` degrees of
        freedom are added to the link's own, shared among its terms by their size.
        """
        basis = point.basis
        design, mean, precision = _parts(basis)
        size = (self.precision(point) * np.sum(point.coefficients**2, axis=0))[: basis.size]
        steered = size * basis.is_steered
        counted = freedom.coefficients[: basis.size] + charge * steered / (steered.sum() + 1e-300)
        shape = self.shape
        for _ in range(5):  # each step multiplies a variance by e² at most
            curvature = 0.25 * (design.T * (size + counted)) @ design + np.diag(precision)
            step = np.linalg.solve(curvature, 0.5 * (size - counted) @ design - precision * (shape - mean))
            shape, size = shape + step, size * np.exp(-(design @ step))
            if np.abs(step).max() < 0.3:
                break
        if point.directions_fixed or basis.d == 0:
            return replace(self, shape=shape)
        loadings, relevance = (
            freedom.directions + 1,
            self.relevance,
        )
        if len(relevance) > 1 and np.isfinite(self.tails):
            squares = point.directions**2
            ridge = loadings / ((1 / relevance)[space.group] @ squares)
            target = (self.tails + np.bincount(space.group, squares @ ridge)) / (self.tails + freedom.groups)
            relevance = target * np.mean(1 / target)
        return Prior(shape, loadings, relevance, self.tails, charge)
