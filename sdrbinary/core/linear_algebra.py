"""The pieces of linear algebra that several steps share."""

import numpy as np
from scipy.linalg import lapack

from sdrbinary.core.rounding import NEGLIGIBLE
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.core.threads import thread_map

_LARGE_PRODUCT = 5e8
"""A product of this many multiplications is worth two threads."""


def gram(rows: Floats) -> Floats:
    """`rows` times its transpose. A large one is always summed in two halves, so the rounding is the same."""
    if len(rows) * rows.size < _LARGE_PRODUCT:
        return rows.dot(rows.T)
    first, second = thread_map(lambda half: half @ half.T, np.array_split(rows, 2, axis=1))
    return np.add(first, second, out=first)


def eigh(matrix: Floats) -> tuple[Floats, Floats]:
    """As NumPy's, without its checks, which take longer than a small matrix does."""
    if not len(matrix):
        return np.empty(0), matrix
    values, vectors, failed = lapack.dsyevd(matrix, lower=1)
    if failed:
        raise np.linalg.LinAlgError("The eigenvalues did not converge.")
    return values, vectors


def principal_axes(covariance: Floats, least: float = NEGLIGIBLE) -> tuple[Floats, Floats]:
    """The variances (r,), descending, and the axes (q, r) of a covariance, down to `least` of the largest."""
    values, vectors = eigh(covariance)
    rank = np.count_nonzero(values > least * values[-1:])
    return values[::-1][:rank], vectors[:, ::-1][:, :rank]


def inverse_root(covariance: Floats) -> Floats:
    """The symmetric matrix that whitens, and is zero along axes of no variance."""
    if covariance.size == 1 and covariance[0, 0] > 0:
        return covariance**-0.5
    values, vectors = principal_axes(covariance)
    return (vectors / np.sqrt(values)).dot(vectors.T)


def matrix_root(covariance: Floats) -> Floats:
    """R with RᵀR = `covariance`, once any negative eigenvalue is raised to zero."""
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(np.maximum(values, 0.0))).T


def cholesky(matrix: Floats) -> Floats:
    """The lower factor. Huge weights can round a prior away, so the diagonal is raised until there is one."""
    diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
    for exponent in range(-13, 1):
        diagonal *= 1 + 10.0**exponent
        factor, failed = lapack.dpotrf(matrix.T, lower=1)
        if not failed:
            return factor
    raise np.linalg.LinAlgError("The Hessian is not finite.")


def sum_by_group(matrix: Floats, group: Ints) -> Floats:
    """(groups, groups): the sums of the blocks of a matrix whose rows and columns fall into groups."""
    if np.array_equal(group, np.arange(len(group))):
        return matrix
    order, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    return np.add.reduceat(np.add.reduceat(matrix[np.ix_(order, order)], starts), starts, axis=1)


def members_by_size(group: Ints, groups: Ints) -> list[Ints]:
    """The members of `groups`, as one (groups, members) array for each size, for batched linear algebra."""
    order, sizes = group.argsort(kind="stable"), np.bincount(group)
    first, own = sizes.cumsum() - sizes, sizes[groups]
    return [order[first[groups[own == size], None] + np.arange(size)] for size in sorted(set(own.tolist()))]
