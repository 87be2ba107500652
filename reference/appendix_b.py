"""Appendix B's two algorithms for (18), in plain NumPy: the baseline for speed.

Each yields α after every pass, for ever; the caller decides when that is accurate enough.
"""

from collections.abc import Callable, Iterator

import numpy as np

from reference.notation import Array, class_weights, delta


def objective(
    x: Array,
    y: Array,
    K: Array,
    omega: Array,
    pi: float,
    lam: float,
    theta: Array,
    loss: Callable[[Array], Array],
    alpha: Array,
) -> float:
    """(18)."""
    margins = y[:, None] * np.einsum("jl,ijl->ij", K @ alpha, delta(x))
    risk = np.sum(omega * class_weights(y, pi)[:, None] * loss(margins))
    return float(risk + lam / 2 * theta @ np.sum(alpha * (K @ alpha), axis=0))


def blockwise_newton(
    x: Array, y: Array, K: Array, omega: Array, pi: float, lam: float, theta: Array
) -> Iterator[Array]:
    """B.1, for the logistic loss: a Newton step (32) in each α_ℓ in turn."""
    i, j = np.nonzero(omega)
    signed = y[i, None] * delta(x)[i, j]
    weight = omega[i, j] * class_weights(y, pi)[i]
    alpha = np.zeros((len(y), len(theta)))
    while True:
        for ell, penalty in enumerate(lam * theta):
            mu = 1 / (1 + np.exp(np.sum((K @ alpha)[j] * signed, axis=1)))
            u = -np.bincount(j, weight * mu * signed[:, ell])
            v = np.bincount(j, weight * mu * (1 - mu) * signed[:, ell] ** 2)
            gradient = K @ (u + penalty * alpha[:, ell])
            hessian = (K * v) @ K + penalty * K
            alpha[:, ell] -= np.linalg.solve(hessian, gradient)  # (32)
        yield alpha.copy()


def coordinate_ascent(
    x: Array, y: Array, K: Array, omega: Array, pi: float, lam: float, theta: Array
) -> Iterator[Array]:
    """B.2, for the hinge loss: the update (40) in each multiplier in turn."""
    i, j = np.nonzero(omega)
    signed = y[i, None] * delta(x)[i, j]
    Psi = (signed / (lam * theta)) @ signed.T * K[np.ix_(j, j)]
    bound = omega[i, j] * class_weights(y, pi)[i]
    u = np.zeros(len(i))
    while True:
        for pair, row in enumerate(Psi):
            u[pair] = min(max(u[pair] + (1 - row @ u) / row[pair], 0.0), bound[pair])
        d = np.column_stack([np.bincount(j, column * u, len(y)) for column in signed.T])
        yield d / (lam * theta)  # (37)
