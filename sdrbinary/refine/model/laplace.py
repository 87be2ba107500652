"""The Laplace approximation about one point: the next step, the covariance and the complexity, (R7)."""

import math
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from sdrbinary.core.linear_algebra import cholesky
from sdrbinary.core.rounding import NEGLIGIBLE, TINY
from sdrbinary.core.sample import Floats
from sdrbinary.refine import control
from sdrbinary.refine.model.likelihood import Expansion
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.prior import Prior, Usage

_STIFF_ROWS = 20_000
"""Past this many rows, a rotation of the directions is held ever more firmly."""


@cache
def _symmetriser(d: int) -> Floats:
    """Projects a flattened d × d matrix on its symmetric part."""
    return (np.eye(d * d) + np.eye(d * d).reshape(d, d, -1).transpose(1, 0, 2).reshape(d * d, d * d)) / 2


class LoadingFreedom(NamedTuple):
    """How far the data, and not the prior, determine the loadings, summed in three ways."""

    by_direction: Floats
    by_axis: Floats
    by_column: Floats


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
        self.decrement = -float(self.gradient @ self.step)
        """The squared length of the step, in standard errors."""

    def _add_directions(self, hessian: Floats) -> None:
        point, prior = self.point, self.prior.loadings
        directions, (size, d) = point.directions, point.directions.shape
        pulled, self.dual = prior.metric @ directions, point.form.space.covariance @ directions
        inner = directions.T @ pulled
        self.ridge = prior.counts / inner.diagonal()
        self.gradient[point.direction_block] += (pulled * self.ridge).T.ravel()
        half = 0.5 * self.dual @ inner - pulled
        tilt_metric = np.hstack([half, self.dual]) @ np.hstack([self.dual, half]).T
        tilt_metric += prior.metric
        # Two stands in for the uniform prior on an angle. With many rows, a rotation that the link undoes
        # is a valley too narrow and curved for Newton's steps, so it is held more firmly.
        rotation = 2 * max(1.0, self.total / _STIFF_ROWS) ** 2
        rigid = rotation + self.total / math.sqrt(NEGLIGIBLE)
        within = np.zeros((d, d, d, size))
        for k in range(d):
            within[k, :, k] = self.dual.T
            hessian[k * size : (k + 1) * size, k * size : (k + 1) * size] += self.ridge[k] * tilt_metric
        flat = within.reshape(d * d, -1)
        hessian += flat.T @ ((rigid - rotation) * (_symmetriser(d) @ flat) + rotation * flat)
        self.log_prior_precision += (
            (size - d) * np.log(self.ridge).sum()
            + d * prior.log_determinant(self.dual)
            + math.comb(d + 1, 2) * math.log(rigid)
            + math.comb(d, 2) * math.log(rotation)
        )

    def objective(self, expansion: Expansion) -> float:
        """The penalised loss of a nearby point, under this prior."""
        point = expansion.point
        penalty = float(point.squares @ self.precision)
        if point.moves:
            penalty += np.vdot(point.directions * self.ridge, self.prior.loadings.metric @ point.directions)
            penalty += self.bend_precision @ point.bends**2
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
        return (block - (block @ self.dual) @ point.directions.T).reshape(-1, *point.directions.shape[::-1])

    @cached_property
    def _freedom(self) -> tuple[Floats, Floats]:
        """Of each feature, summed over the outputs; and of each bend."""
        point, variances = self.point, np.einsum("ij,ij->j", self.root, self.root)
        of_features = 1 - self.precision * variances[: point.coefficients.size].reshape(
            point.coefficients.shape
        )
        of_bends = 1 - self.bend_precision * variances[point.direction_block.stop :]
        return np.maximum(of_features.sum(axis=0), 0.0), np.maximum(of_bends, 0.0)

    @cached_property
    def usage(self) -> Usage:
        """Of the features, then of the bends."""
        point, features = self.point, self.point.form.n_features
        size, freedom = np.zeros((2, len(self.prior.coefficients.precision)))
        size[:features] = self.precision * point.squares
        freedom[:features] = self._freedom[0]
        if len(self.bend_precision):
            size[features:], freedom[features:] = self.bend_precision * point.bends**2, self._freedom[1]
        return Usage(size, freedom)

    @cached_property
    def loading_freedom(self) -> LoadingFreedom:
        """The diagonal of I − CΛ, in the coordinates and along their principal axes."""
        if not self.point.moves:
            return LoadingFreedom(*np.zeros((len(LoadingFreedom._fields), 0)))
        (size, free), whitening = self.point.directions.shape, self.prior.loadings.whitening
        tilts = (self.tilt_root * np.sqrt(self.ridge)[:, None]).reshape(-1, size)
        if not self.point.form.space.has_plain_ridge:
            whitened = tilts @ whitening.T
            by_column = np.einsum("ij,ij->j", tilts, whitened @ whitening)
        else:
            whitened, by_column = tilts, np.zeros(size)
        shrunk = np.einsum("ikj,ikj->kj", *[whitened.reshape(-1, free, size)] * 2)
        return LoadingFreedom(
            np.maximum(size - free - shrunk.sum(axis=1), 0.0),
            np.maximum(free - shrunk.sum(axis=0), 0.0),
            np.maximum(free - by_column, 0.0),
        )

    @property
    def freedom(self) -> float:
        """The effective number of parameters."""
        return float(sum(part.sum() for part in (*self._freedom, self.loading_freedom.by_direction)))

    def updated_prior(self, point: Point, pace: float = 1.0) -> Prior:
        """With each variance moved towards (R8), for the parameters of a nearby point."""
        size, features = self.usage.size.copy(), point.form.n_features
        size[:features] = self.precision * point.squares
        if not point.moves:
            return Prior(
                self.prior.coefficients.updated(Usage(size, self.usage.freedom), 0.0, pace),
                self.prior.loadings,
            )
        size[features:] = self.bend_precision * point.bends**2
        # Doubling the link multiplies the information on the directions by 2^(2 − saturation).
        charge = (
            min(max(1 - self.expansion.saturation / 2, 0.5), 1.0) * self.loading_freedom.by_direction.sum()
        )
        return Prior(
            self.prior.coefficients.updated(Usage(size, self.usage.freedom), float(charge), pace),
            self.prior.loadings.updated(point.directions, *self.loading_freedom),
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
            loadings = self.loading_freedom.by_direction.sum()
            weight = control.CROWDING if point.form.link.degree else control.STRAIGHT_CROWDING
            complexity += weight * loadings * (loadings / (self.expansion.loss + loadings + TINY)) ** 2
        return float(complexity)
