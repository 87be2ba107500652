"""The paper's symbols as arrays. Pairs are indexed [i, j]: observation i, expanded around centre j."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def distances(x: Array) -> Array:
    return np.linalg.norm(x[:, None, :] - x[None, :, :], axis=2)


def kernel_bandwidth(x: Array, y: Array) -> float:
    """σ of section 5: the median distance between the classes."""
    return float(np.median(distances(x)[np.ix_(y > 0, y < 0)]))


def kernel_matrix(x: Array, sigma: float) -> Array:
    return np.exp(-(distances(x) ** 2) / (2 * sigma**2))


def class_weights(y: Array, pi: float) -> Array:
    """w_π(y): 1 − π for y = 1, and π for y = −1."""
    return np.where(y > 0, 1 - pi, pi)


def smoothing_weights(x: Array, s: float, k: int | None = None) -> Array:
    """ω[i, j], summing to one. Given k, centre j keeps itself and its k nearest neighbours only."""
    apart = distances(x)
    omega = np.exp(-(apart**2) / (2 * s**2))
    if k is not None:
        omega[apart.argsort(axis=0).argsort(axis=0) > k] = 0.0
    return omega / omega.sum()


def delta(x: Array) -> Array:
    """δ[i, j, ℓ]: one for ℓ = 0, and x[i, ℓ] − x[j, ℓ] after."""
    return np.concatenate([np.ones((len(x), len(x), 1)), x[:, None, :] - x[None, :, :]], axis=2)


def learned_gradients(K: Array, alpha: Array) -> Array:
    """(n, p), from α of shape (n, p + 1): g_ℓ(xᵢ) = kᵢᵀα_ℓ."""
    return K @ alpha[:, 1:]


def naive_gradients(x: Array, sigma: float, alpha: Array) -> Array:
    """(n, p): Σⱼ αⱼ ∇kⱼ(xᵢ), of section 2.2."""
    return np.einsum("j,ij,ijl->il", alpha, kernel_matrix(x, sigma), -delta(x)[:, :, 1:]) / sigma**2


def working_matrix(gradients: list[Array], d: int | None = None) -> Array:
    """(11), from the gradients for each π. Given d, with the weights u(π) of section 2.1."""
    matrices = [g.T @ g / len(g) for g in gradients]
    if d is not None:
        matrices = [M * np.linalg.eigvalsh(M)[-d:].sum() / np.trace(M) for M in matrices]
    return np.mean(matrices, axis=0)
