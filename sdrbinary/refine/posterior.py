"""The Laplace approximation about one point: the next step, the covariance and the evidence."""

import math
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from sdrbinary.core.sample import Floats
from sdrbinary.refine.likelihood import Expansion, expand
from sdrbinary.refine.prior import Prior, rotation_precision
from sdrbinary.refine.space import Rows

_TUNING_COST = 1.0
_RIDGE_TUNING_COST = 2.5
"""The prior is tuned to the data, not integrated over. This is the price in log evidence, for each direction
of a curved link and for a linear one: about what keeps pure noise at d = 0 nineteen times in twenty."""


class Posterior:
    """The penalised objective about an expansion, with the Cholesky factor of its Hessian."""

    def __init__(self, expansion: Expansion, prior: Prior, data: Rows) -> None:
        point, space = expansion.point, data.space
        d, size = point.basis.d, point.basis.size
        self.expansion, self.prior, self.inverse_variances = expansion, prior, 1 / space.variances
        self.rotation_precision = rotation_precision(data.sample.total)
        self.link_precision = prior.link_precision(point.basis)
        self.ridge = prior.freedom / (self.inverse_variances @ point.frame**2)
        hessian, self.gradient = expansion.information.copy(), expansion.gradient.copy()
        diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
        diagonal[:size] += self.link_precision
        self.gradient[:size] += self.link_precision * point.coefficients
        self.metric = np.eye(0)
        if len(hessian) > size:
            metric = (point.axes.T * self.inverse_variances) @ point.axes
            self.metric = metric[d:, d:]
            for k, tilt in enumerate(point.tilts):
                hessian[tilt, tilt] += self.ridge[k] * self.metric
                self.gradient[tilt] += self.ridge[k] * metric[d:, k]
            for index, (k, j) in point.planes:
                diagonal[index] += self.rotation_precision
                self.gradient[index] += (self.ridge[k] - self.ridge[j]) * metric[k, j]
        diagonal *= 1 + 1e-12  # enormous weights would otherwise round the prior away
        self.factor = lapack.dpotrf(hessian.T, lower=1, overwrite_a=1)[0]
        self.step = -lapack.dpotrs(self.factor, self.gradient, lower=1)[0]
        self.decrement = -float(self.gradient @ self.step)

    def objective(self, expansion: Expansion) -> float:
        point = expansion.point
        penalty = (
            self.link_precision @ point.coefficients**2 + self.inverse_variances @ point.frame**2 @ self.ridge
        )
        return expansion.loss + 0.5 * float(penalty)

    @cached_property
    def covariance(self) -> Floats:
        root = lapack.dtrtri(self.factor, lower=1)[0]
        return root.T @ root

    @cached_property
    def link_freedom(self) -> Floats:
        return 1 - self.link_precision * self.covariance.diagonal()[: len(self.link_precision)]

    @cached_property
    def freedom(self) -> Floats:
        shrunk = [np.vdot(self.covariance[tilt, tilt], self.metric) for tilt in self.expansion.point.tilts]
        return np.maximum(len(self.metric) - self.ridge * shrunk, 0.0)

    def evidence(self) -> float:
        point = self.expansion.point
        log_prior_precision = (
            np.log(self.link_precision).sum()
            + len(self.metric) * np.log(self.ridge).sum()
            + point.basis.d * np.linalg.slogdet(self.metric)[1]
            + len(point.planes) * math.log(self.rotation_precision)
        )
        occam = np.log(self.factor.diagonal()).sum() - 0.5 * log_prior_precision
        penalties = 0.5 * self.link_precision * point.coefficients**2
        if point.basis.degree == 0:
            # Ridge logistic regression: the direction's term is the whole ridge; the slope's would repeat it.
            penalties[: point.basis.d] = _RIDGE_TUNING_COST
        else:
            penalties[: point.basis.d] += _TUNING_COST
        penalty = penalties.sum() + 0.5 * self.freedom.sum()
        return float(self.prior.log_density(point.basis) - self.expansion.loss - penalty - occam)

    def descend(self, data: Rows, *, link_only: bool = False) -> Expansion:
        """Backtrack along the step, by quadratic interpolation, until the objective falls."""
        start, length = self.objective(self.expansion), 1.0
        for _ in range(10):
            trial = expand(data, self.expansion.point.moved(length * self.step), link_only=link_only)
            rise = self.objective(trial) - start
            if rise <= 1e-12 * abs(start) - 0.1 * length * self.decrement:
                break
            length *= max(0.1, 0.5 * length * self.decrement / (rise + length * self.decrement))
        return trial
