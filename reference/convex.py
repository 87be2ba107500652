"""(13), (18), the dual (39) and PWSVM, handed to cvxpy as the paper writes them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from reference.notation import Array, class_weights, delta

Loss = Callable[[Any], Any]


def logistic(m: Any) -> Any:
    return cp.logistic(-m)


def hinge(m: Any) -> Any:
    return cp.pos(1 - m)


def exponential(m: Any) -> Any:
    return cp.exp(-m)


def lum(a: float = 1.0, c: float = 1.0) -> Loss:
    """The large-margin unified loss, whose two pieces cvxpy cannot splice.

    Its tail has slope −1 at the joint, so it is the least over t of tail(t) + [t − m]₊. The variable t joins
    the minimisation.
    """

    def loss(m: Any) -> Any:
        t = cp.Variable(m.shape)
        return cp.power(((1 + c) * t - c + a) / a, -a) / (1 + c) + cp.pos(t - m)

    return loss


class Fit(NamedTuple):
    alpha: Array
    objective: float
    intercept: float = 0.0


def _solve(objective: Any, constraints: list[Any], tol: float) -> float:
    problem = cp.Problem(objective, constraints)
    problem.solve(cp.CLARABEL, tol_gap_abs=tol / 100, tol_gap_rel=tol, tol_feas=tol)
    if problem.status != cp.OPTIMAL:
        raise RuntimeError(f"cvxpy stopped with the status {problem.status!r}.")
    return float(np.asarray(problem.value))


def solve_naive(y: Array, K: Array, pi: float, lam: float, loss: Loss, tol: float = 1e-8) -> Fit:
    """(13)."""
    intercept, alpha = cp.Variable(), cp.Variable(len(y))
    risk = class_weights(y, pi) @ loss(cp.multiply(y, intercept + K @ alpha))
    penalty = len(y) * lam / 2 * cp.quad_form(alpha, cp.psd_wrap(K))
    objective = _solve(cp.Minimize(risk + penalty), [], tol) / len(y)
    return Fit(np.asarray(alpha.value), objective, float(np.asarray(intercept.value)))


def solve_learned(
    x: Array,
    y: Array,
    K: Array,
    omega: Array,
    pi: float,
    lam: float,
    theta: Array,
    loss: Loss,
    tol: float = 1e-8,
) -> Fit:
    """(18), over the pairs with ω > 0."""
    n, p = x.shape
    i, j = np.nonzero(omega)
    alpha = cp.Variable((n, p + 1))
    values = cp.Variable((n, p + 1))  # values[j, ℓ] = α_ℓᵀkⱼ; naming it keeps the problem sparse
    taylor = cp.sum(cp.multiply(values[j], delta(x)[i, j]), axis=1)  # (17)
    risk = (omega[i, j] * class_weights(y, pi)[i]) @ loss(cp.multiply(y[i], taylor))
    penalty = lam / 2 * sum(theta[ell] * cp.quad_form(alpha[:, ell], cp.psd_wrap(K)) for ell in range(p + 1))
    # Interior-point solvers want weights of about one.
    objective = _solve(cp.Minimize(len(i) * (risk + penalty)), [values == K @ alpha], tol) / len(i)
    return Fit(np.asarray(alpha.value), objective)


def solve_hinge_dual(
    x: Array, y: Array, K: Array, omega: Array, pi: float, lam: float, theta: Array, tol: float = 1e-8
) -> Fit:
    """(39), with Ψ written out, and α from (37)."""
    i, j = np.nonzero(omega)
    signed = y[i, None] * delta(x)[i, j]
    Psi = (signed / (lam * theta)) @ signed.T * K[np.ix_(j, j)]
    bound = omega[i, j] * class_weights(y, pi)[i]
    share = cp.Variable(len(i))  # u = bound · share
    scaled = cp.psd_wrap(Psi * np.outer(bound, bound))
    dual = bound @ share - cp.quad_form(share, scaled) / 2
    objective = _solve(cp.Maximize(len(i) * dual), [share >= 0, share <= 1], tol) / len(i)
    d = np.zeros((len(y), len(theta)))
    np.add.at(d, j, signed * (bound * np.asarray(share.value))[:, None])
    return Fit(d / (lam * theta), objective)


def solve_pwsvm(x: Array, y: Array, pi: float, lam: float) -> Array:
    """The normal β of the linear principal weighted SVM (Shin et al., 2017)."""
    centred = x - x.mean(axis=0)
    alpha, beta = cp.Variable(), cp.Variable(x.shape[1])
    risk = class_weights(y, pi) @ hinge(cp.multiply(y, alpha + centred @ beta))
    _solve(cp.Minimize((cp.sum_squares(centred @ beta) + lam * risk) / len(y)), [], 1e-8)
    return np.asarray(beta.value)
