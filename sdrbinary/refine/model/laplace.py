"""The Laplace approximation about one point: the next step, the covariance and the complexity, (R5)."""

import math
from functools import cache, cached_property

import numpy as np
from scipy.linalg import lapack

from sdrbinary.core.sample import Floats
from sdrbinary.refine import control
from sdrbinary.refine.model.likelihood import Expansion, expand, is_costly
from sdrbinary.refine.model.prior import Freedom, Prior
from sdrbinary.refine.model.space import Rows


@cache
def _symmetriser(d: int) -> Floats:
    """Projects a flattened d × d matrix on its symmetric part."""
    return (np.eye(d * d) + np.eye(d * d).reshape(d, d, -1).transpose(1, 0, 2).reshape(d * d, d * d)) / 2


def _cholesky(matrix: Floats) -> Floats:
    """Enormous weights can round the prior away, so the diagonal is raised until there is a factor."""
    diagonal = matrix.diagonal().copy()
    for exponent in range(-13, 1):
        matrix.reshape(-1)[:: len(matrix) + 1] = diagonal * (1 + 10.0**exponent)
        factor, failed = lapack.dpotrf(matrix.T, lower=1)
        if not failed:
            return factor
    raise np.linalg.LinAlgError("The refinement's Hessian is not finite.")


class Laplace:
    """The penalised objective about an expansion, with the Cholesky factor of its Hessian.

    A change δ in the directions B has a part B a within their span, with a = BᵀΣδ, and a tilt out of it. The
    ridge acts on the tilt. The symmetric part of a would undo the whitening, so it is held at zero; the rest
    is a rotation.
    """

    def __init__(
        self, expansion: Expansion, prior: Prior, data: Rows, precision: Floats | None = None
    ) -> None:
        """`precision` replaces the prior's own for the coefficients."""
        point, self.expansion, self.prior, self.data = expansion.point, expansion, prior, data
        self.precision = prior.precision(point) if precision is None else precision
        self.moves = point.size > point.coefficients.size
        hessian, self.gradient = expansion.information.copy(), expansion.gradient.copy()
        link = slice(point.coefficients.size)
        hessian.reshape(-1)[:: len(hessian) + 1][link] += np.tile(self.precision, len(point.coefficients))
        self.gradient[link] += (self.precision * point.coefficients).ravel()
        self.log_prior_precision = len(point.coefficients) * np.log(self.precision).sum()
        if self.moves:
            self._add_directions(hessian[point.direction_block, point.direction_block])
        self.factor = _cholesky(hessian)
        self.step = -lapack.dpotrs(self.factor, self.gradient, lower=1)[0]
        self.decrement = -float(self.gradient @ self.step)
        """The squared length of the step, in standard errors."""

    def _add_directions(self, hessian: Floats) -> None:
        point, space, total = self.expansion.point, self.data.space, self.data.sample.total
        directions, (size, d) = point.directions, point.directions.shape
        self.metric = (1 / self.prior.relevance)[space.group]
        pulled, self.dual = self.metric[:, None] * directions, space.covariance @ directions
        inner = directions.T @ pulled
        self.ridge = self.prior.loadings / inner.diagonal()
        self.gradient[point.direction_block] += (pulled * self.ridge).T.ravel()
        half = (0.5 * self.dual @ inner - pulled) @ self.dual.T
        self.tilt_metric = half + half.T
        self.tilt_metric.reshape(-1)[:: size + 1] += self.metric
        # Two stands in for the uniform prior on an angle. With many rows, a rotation that the link undoes
        # is a valley too narrow and curved for Newton's steps, so it is held more firmly.
        rigid, rotation = 1e4 * total, 2 * max(1.0, total / (10 * control.SEARCH_ROWS)) ** 2
        within = np.zeros((d, d, d, size))
        for k in range(d):
            within[k, :, k] = self.dual.T
            hessian[k * size : (k + 1) * size, k * size : (k + 1) * size] += self.ridge[k] * self.tilt_metric
        flat = within.reshape(d * d, -1)
        hessian += flat.T @ ((rigid - rotation) * (_symmetriser(d) @ flat) + rotation * flat)
        self.log_prior_precision += (
            (size - d) * np.log(self.ridge).sum()
            + d
            * (
                np.log(self.metric).sum()
                + np.linalg.slogdet(self.dual.T @ (self.dual / self.metric[:, None]))[1]
            )
            + math.comb(d + 1, 2) * math.log(rigid)
            + math.comb(d, 2) * math.log(rotation)
        )

    def objective(self, expansion: Expansion) -> float:
        point = expansion.point
        penalty = float(np.sum(point.coefficients**2 @ self.precision))
        if self.moves:
            penalty += float(self.metric @ point.directions**2 @ self.ridge)
        return expansion.loss + 0.5 * penalty

    @cached_property
    def root(self) -> Floats:
        """The covariance is rootᵀ root."""
        return lapack.dtrtri(self.factor, lower=1)[0]

    @cached_property
    def tilt_root(self) -> Floats:
        """(any, d, coordinates): the same for the tilts alone."""
        point = self.expansion.point
        block = self.root[point.direction_block, point.direction_block].reshape(
            -1, self.data.space.size, order="C"
        )
        tilts = block - (block @ self.dual) @ point.directions.T
        return tilts.reshape(-1, *point.directions.shape[::-1])

    @cached_property
    def freedom(self) -> Freedom:
        point, space = self.expansion.point, self.data.space
        link = self.root[:, : point.coefficients.size]
        variances = np.einsum("ij,ij->j", link, link).reshape(point.coefficients.shape)
        coefficients = np.maximum(np.sum(1 - self.precision * variances, axis=0), 0.0)
        if not self.moves:
            return Freedom(coefficients, np.zeros(point.basis.free), np.zeros(len(self.prior.relevance)))
        shrunk = np.einsum("ikj,ikj->kj", self.tilt_root, self.tilt_root) * self.ridge[:, None] * self.metric
        directions = np.maximum(space.size - point.basis.free - shrunk.sum(axis=1), 0.0)
        return Freedom(
            coefficients,
            directions,
            np.bincount(space.group, np.maximum(1 - shrunk, 0.0).sum(axis=0)).astype(float),
        )

    @property
    def charge(self) -> float:
        """The directions' degrees of freedom that the link pays for.

        Doubling the link multiplies the information on the directions by 2^(2 − saturation).
        """
        return min(max(1 - self.expansion.saturation / 2, 0.5), 1.0) * float(self.freedom.directions.sum())

    def complexity(self) -> float:
        """What the log marginal likelihood loses to the log-likelihood at the fit."""
        point, freedom = self.expansion.point, self.freedom
        sizes = self.precision * np.sum(point.coefficients**2, axis=0)
        tuned = np.zeros(len(sizes), dtype=bool)
        tuned[: point.basis.size] = point.basis.is_steered
        # The charge has tightened the link's prior, and that part of its penalty is the directions' own.
        own = freedom.coefficients[tuned].sum() + 1e-9
        share = own / (own + self.prior.charge * self.moves)
        penalty = (
            share * sizes[tuned].sum() + sizes[~tuned].sum() + self.moves * (self.prior.loadings - 1).sum()
        )
        occam = np.log(self.factor.diagonal()).sum() - 0.5 * self.log_prior_precision
        if point.basis.degree:
            # Where few rows are left in doubt, the curvature at the fit misses the limits that the rest set.
            loadings = freedom.directions.sum()
            occam += control.CROWDING * loadings**3 / (self.expansion.loss + loadings + 1e-9) ** 2
        return float(0.5 * penalty + occam - self.prior.log_density(point.basis, share))

    def descend(self) -> Expansion:
        """Backtrack along the step, by quadratic interpolation, until the objective falls; or stay put."""
        start, length, size = self.objective(self.expansion), 1.0, len(self.step)
        # After a step of under a standard error a parameter, a costly Hessian is still good enough.
        costly = is_costly(self.data, self.expansion.point)
        earlier = self.expansion if costly and self.decrement < size and self.expansion.age < 4 else None
        while length * self.decrement > 1e-13 * abs(start) and length > 1e-8:
            trial = expand(
                self.data,
                self.expansion.point.moved(length * self.step, self.data.space),
                earlier,
                rough=costly,
            )
            rise = self.objective(trial) - start
            if rise <= -0.1 * length * self.decrement:
                return trial
            length *= max(0.1, 0.5 * length * self.decrement / (rise + length * self.decrement))
        return self.expansion
