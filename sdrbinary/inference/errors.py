"""Standard errors of the loadings, from the likelihood of a refined fit."""

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.core.threads import serial_blas
from sdrbinary.refine import Refinement


def _loading_spread(refinement: Refinement) -> tuple[Floats, Floats]:
    """A root (any, q, d) of the loadings' covariance to first order, and their errors (q, d)."""
    point, (q, d) = refinement.model.point, refinement.basis.shape
    space, errors, whole = point.form.space, np.full((q, d), np.nan), np.zeros((0, q, d))
    if q == d:
        return whole, np.zeros((q, d))  # the whole space is not an estimate
    refined = refinement.reduction.basis
    errors[refined.any(axis=1), : refined.shape[1]] = 0.0  # a column with a smooth is a direction exactly
    if point.form.free == 0:
        return whole, errors
    places, used = refinement.reduction.free_places, refinement.risk.index[:q].any(axis=1)
    inside, index = refined[np.ix_(used, places)], refinement.risk.index[:q][used]
    to_basis = np.linalg.pinv(inside.T @ index)
    directions = refinement.covariance_root[:, point.direction_block].reshape(-1, len(places), space.size).T
    root = to_basis.T @ refinement.problem.columns.to_recoded(space.to_columns(directions))[:q][used]
    root -= np.tensordot(inside, np.tensordot(inside.T, root, 1), 1)
    variance, stray = np.sum(root**2, axis=2), np.tensordot(root, root, ((0, 2), (0, 2)))
    if space.axes is not None:  # the rows say nothing of the other axes, which keep their prior variance
        unseen = np.maximum(1 - np.sum(space.axes[space.columns < q] ** 2, axis=1), 0.0)
        prior = (to_basis.T * np.mean(index**2, axis=0)) @ to_basis
        variance, stray = variance + np.outer(unseen, prior.diagonal()), stray + unseen.sum() * prior
    # Two terms of second order. A weak direction looks better determined than it is, since noise has
    # steepened its link; and a loading near ±1 has no error of first order, but shrinks as the others stray.
    variance *= 1 + np.minimum(stray.diagonal(), 1.0)
    errors[np.ix_(used, places)] = np.sqrt(np.minimum(variance + (0.5 * inside @ stray) ** 2, 1.0))
    whole = np.zeros((root.shape[2], q, d))
    whole[np.ix_(np.arange(len(whole)), used, places)] = root.transpose(2, 0, 1)
    return whole, errors


@serial_blas()
def loading_errors(refinement: Refinement) -> Floats:
    """(q, d): the root-mean-square error of each loading, (R15); NaN for one that was not estimated.

    A subspace does not fix its basis, so the error is measured from the true subspace's nearest basis.
    """
    return _loading_spread(refinement)[1]


@serial_blas()
def loading_root(refinement: Refinement) -> Floats:
    """(any, q, d): R such that Σ_r R[r, i, j] R[r, k, l] is the covariance of loadings (i, j) and (k, l).

    The correlations are of first order, and the variances are the squares of `loading_errors`. A loading that
    was not estimated has zeros, and one with no error of first order is independent of the others.
    """
    root, errors = _loading_spread(refinement)
    errors, spread = np.nan_to_num(errors), np.linalg.norm(root, axis=0)
    has_first_order = spread > np.sqrt(np.finfo(float).eps) * errors
    rows, directions = np.nonzero(~has_first_order & (errors > 0))
    own = np.zeros((len(rows), *errors.shape))
    own[np.arange(len(rows)), rows, directions] = errors[rows, directions]
    return np.concatenate([root * (errors / np.where(has_first_order, spread, np.inf)), own])
