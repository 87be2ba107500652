"""Bases of subspaces: their alignment, and the distance between them."""

import numpy as np
from numpy.typing import ArrayLike

from sdrbinary.core.sample import Floats


def polar(matrix: Floats) -> Floats:
    """The nearest matrix with orthonormal columns."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def aligned(basis: Floats, target: Floats) -> Floats:
    """Orthogonal Procrustes: `basis`, rotated within its span to lie nearest to `target`."""
    return basis @ polar(basis.T @ target)


def _orthonormal(basis: ArrayLike) -> Floats:
    matrix = np.asarray(basis, dtype=float)
    if matrix.ndim not in (1, 2) or not np.isfinite(matrix).all():
        raise ValueError("A basis must be a finite vector, or a finite matrix with a column per direction.")
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.shape[1] == 0:
        return matrix
    vectors, singular, _ = np.linalg.svd(matrix, full_matrices=False)
    return vectors[:, singular > singular[0] * max(matrix.shape) * np.finfo(float).eps]


def subspace_distance(A: ArrayLike, B: ArrayLike) -> float:
    """‖P_A − P_B‖_F, the Frobenius distance between the projections on two column spaces (section 5).

    Parameters
    ----------
    A, B : array
        Each a vector, or a matrix with a row for each predictor and a column for each direction.

    Returns
    -------
    float

    Examples
    --------
    >>> round(sdr.subspace_distance([1, 0], [0, 3]) ** 2, 9)
    2.0
    """
    first, second = _orthonormal(A), _orthonormal(B)
    if len(first) != len(second):
        raise ValueError(f"The bases need a row per predictor, but have {len(first)} and {len(second)} rows.")
    # Residuals, not 2d − 2‖AᵀB‖², which loses half the digits when the subspaces are close.
    overlap = first.T @ second
    return float(
        np.hypot(np.linalg.norm(second - first @ overlap), np.linalg.norm(first - second @ overlap.T))
    )
