"""The Laplace approximation about one point: the next step, the covariance and the complexity, (R7)."""

import math
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import lapack

from sdrbinary.core.linear_algebra import cholesky
from sdrbinary.core.rounding import NEGLIGIBLE, TINY
from sdrbinary.core.sample import Floats
from sdrbinary.refine import control
from sdrbinary.refine.model.likelihood import Expansion
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.prior import LoadingFreedom, Prior, Usage

_STIFF_ROWS = 20_000
"""Past this many rows, a rotation of the directions is held ever more firmly."""


@lru_cache(maxsize=64)
def _stiffness(d: int, rigid: float, rotation: float) -> Floats:
    """(d, d, d, d): a precision of `rigid` on a matrix's symmetric part, and of `rotation` on the rest."""
    same = np.eye(d * d).reshape(d, d, d, d)
    return ((rigid + rotation) * same + (rigid - rotation) * same.transpose(1, 0, 2, 3)) / 2


class Laplace:
    """The penalised objective about an expansion, with the Cholesky factor of its Hessian.

    A change δ in the directions B has a part B a within their span, with a = BᵀΣδ, and a tilt out of it. The
    ridge acts on the tilt. The symmetric part of a would undo the whitening, so it is held at zero; the rest
    is a rotation.
    """

    def __init__(self, expansion: Expansion, prior: Prior, total: float) -> None:
        """`total` is the weight of the rows."""
        point, self.expansion, self.prior, self.total = expansion.point, expansion, prior, total
        self.point, features = point, point.form.n_features
        own, outputs = prior.coefficients.precision, len(point.coefficients)
        self.precision = own[:features]
        """Of each output's coefficients."""
        self.bend_precision = own[features:] if point.moves else own[:0]
        hessian, self.gradient = expansion.information.copy(), expansion.gradient.copy()
        diagonal, link = hessian.reshape(-1)[:: len(hessian) + 1], point.coefficients.size
        diagonal[:link].reshape(outputs, -1)[...] += self.precision
        self.gradient[:link] += (self.precision * point.coefficients).ravel()
        self.log_prior_precision = outputs * np.log(self.precision).sum()
        if point.moves:
            self._add_directions(hessian[point.direction_block, point.direction_block])
        if len(self.bend_precision):
            diagonal[point.direction_block.stop :] += self.bend_precision
            self.gradient[point.direction_block.stop :] += self.bend_precision * point.bends
            self.log_prior_precision += np.log(self.bend_precision).sum()
        self.factor = cholesky(hessian)
        self.step = -lapack.dpotrs(self.factor, self.gradient, lower=1)[0]
        self.decrement = -float(self.gradient.dot(self.step))
        """The squared length of the step, in standard errors."""

    def _add_directions(self, hessian: Floats) -> None:
        point, prior = self.point, self.prior.loadings
        directions, (size, d) = point.directions, point.directions.shape
        pulled, self.dual = prior.metric.dot(directions), point.form.space.covariance.dot(directions)
        inner = directions.T.dot(pulled)
        self.ridge = prior.counts / inner.diagonal()
        self.gradient[point.direction_block] += (pulled * self.ridge).T.ravel()
        # Two stands in for the uniform prior on an angle. With many rows, a rotation that the link undoes
        # is a valley too narrow and curved for Newton's steps, so it is held more firmly.
        rotation = 2 * max(1.0, self.total / _STIFF_ROWS) ** 2
        rigid = rotation + self.total / math.sqrt(NEGLIGIBLE)
        # The tilts have the metric (I − ΣB Bᵀ) M (I − B BᵀΣ), which is M less a symmetric part of low rank.
        half = self.dual.dot(inner / 2) - pulled
        tilt_metric = np.concatenate([half, self.dual], 1).dot(np.concatenate([self.dual, half], 1).T)
        tilt_metric += prior.metric
        within = _stiffness(d, rigid, rotation).reshape(-1, d).dot(self.dual.T).reshape(d, d, -1)
        for k, ridge in enumerate(self.ridge.tolist()):
            own = slice(k * size, (k + 1) * size)
            hessian[own] += self.dual.dot(within[k])
            hessian[own, own] += ridge * tilt_metric
        self.log_prior_precision += (
            (size - d) * np.log(self.ridge).sum()
            + d * prior.log_determinant(self.dual)
            + math.comb(d + 1, 2) * math.log(rigid)
            + math.comb(d, 2) * math.log(rotation)
        )

    def objective(self, expansion: Expansion) -> float:
        """The penalised loss of a nearby point, under this prior."""
        point = expansion.point
        penalty = float(point.squares.dot(self.precision))
        if point.moves:
            pulled = self.prior.loadings.metric.dot(point.directions)
            penalty += np.vdot(point.directions * self.ridge, pulled)
        if len(self.bend_precision):
            penalty += self.bend_precision.dot(point.bends**2)
        return expansion.loss + 0.5 * penalty

    @cached_property
    def root(self) -> Floats:
        """The covariance is rootᵀ root."""
        return lapack.dtrtri(self.factor, lower=1)[0]

    @cached_property
    def tilt_root(self) -> Floats:
        """(any, free, coordinates): the same for the tilts alone."""
        point = self.point
        block = self.root[point.direction_block.start :, point.direction_block]
        block = block.reshape(-1, point.form.space.size, order="C")
        within = block.dot(self.dual).dot(point.directions.T)
        return np.subtract(block, within, out=within).reshape(-1, *point.directions.shape[::-1])

    def _sizes(self, point: Point) -> Floats:
        """Of the features, then of the bends: the squares of a nearby point over their prior variances."""
        sizes = np.zeros(len(self.prior.coefficients.precision))
        sizes[: len(self.precision)] = self.precision * point.squares
        if len(self.bend_precision):
            sizes[len(self.precision) :] = self.bend_precision * point.bends**2
        return sizes

    @cached_property
    def usage(self) -> Usage:
        """Of the features, summed over the outputs; then of the bends."""
        point, variances = self.point, np.einsum("ij,ij->j", self.root, self.root)
        outputs, features = point.coefficients.shape
        freedom, by_output = np.zeros(len(self.prior.coefficients.precision)), variances[: outputs * features]
        freedom[:features] = outputs - self.precision * by_output.reshape(outputs, -1).sum(axis=0)
        if len(self.bend_precision):
            freedom[features:] = 1 - self.bend_precision * variances[point.direction_block.stop :]
        return Usage(self._sizes(point), np.maximum(freedom, 0.0))

    @cached_property
    def loading_freedom(self) -> LoadingFreedom:
        """The diagonal of I − CΛ, in the coordinates and along their principal axes."""
        if not self.point.moves:
            return LoadingFreedom(np.zeros(0), np.zeros(0), np.zeros(0), 0.0)
        (size, free), tilts = self.point.directions.shape, self.tilt_root
        whitened, by_column = tilts, np.zeros(size)
        if not self.point.form.space.has_plain_ridge:
            whitening = self.prior.loadings.whitening
            flat = tilts.reshape(-1, size).dot(whitening.T)
            whitened, pulled = flat.reshape(tilts.shape), flat.dot(whitening).reshape(tilts.shape)
            by_column = self.ridge.dot(np.einsum("akj,akj->kj", tilts, pulled))
        shrunk = np.einsum("akj,akj->kj", whitened, whitened) * self.ridge[:, None]
        by_direction = np.maximum(size - free - shrunk.sum(axis=1), 0.0)
        by_axis, by_column = np.maximum(free - shrunk.sum(axis=0), 0.0), np.maximum(free - by_column, 0.0)
        return LoadingFreedom(by_direction, by_axis, by_column, float(by_direction.sum()))

    @property
    def freedom(self) -> float:
        """The effective number of parameters."""
        return float(self.usage.freedom.sum()) + self.loading_freedom.total

    @property
    def score_freedom(self) -> float:
        """Of those, the ones that move the scores: the loadings and the bends."""
        return float(self.usage.freedom[len(self.precision) :].sum()) + self.loading_freedom.total

    def updated_prior(self, point: Point, pace: float = 1.0) -> Prior:
        """With each variance moved towards (R8), for the parameters of a nearby point."""
        freedom, loadings = self.loading_freedom, self.prior.loadings
        # Doubling the link multiplies the information on the directions by 2^(2 − saturation).
        charge = min(max(1 - self.expansion.saturation / 2, 0.5), 1.0) * freedom.total
        return Prior(
            self.prior.coefficients.updated(Usage(self._sizes(point), self.usage.freedom), charge, pace),
            loadings.updated(point.directions, freedom, pace) if point.moves else loadings,
        )

    @cached_property
    def complexity(self) -> float:
        """What the log marginal likelihood loses to the log-likelihood at the fit."""
        point = self.point
        complexity = np.log(self.factor.diagonal()).sum() - 0.5 * self.log_prior_precision
        complexity += self.prior.coefficients.price(self.usage)
        if point.moves:
            complexity += self.prior.loadings.price(self.loading_freedom.by_axis)
        if point.moves and (point.form.link.degree or point.form.space.axes is not None):
            # Where few rows are uncertain, the curvature at the fit misses the limits that the rest set.
            loadings = self.loading_freedom.total
            weight = control.CROWDING if point.form.link.degree else control.STRAIGHT_CROWDING
            complexity += weight * loadings * (loadings / (self.expansion.loss + loadings + TINY)) ** 2
        return float(complexity)
