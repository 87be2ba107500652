"""Standard errors of the loadings, from the likelihood of a refined fit."""

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.core.threads import serial_blas
from sdrbinary.refine import Refinement


def _spread(refinement: Refinement, as_slopes: bool) -> tuple[Floats, Floats]:
    """A root (any, q, d) of the covariance to first order, and the errors (q, d): of loadings, or slopes."""
    point, (q, d) = refinement.model.point, refinement.basis.shape
    space, errors, whole = point.form.space, np.full((q, d), np.nan), np.zeros((0, q, d))
    if q == d:
        return whole, np.zeros((q, d))  # the whole space is not an estimate
    reduction, scale = refinement.reduction, refinement.problem.loading_scale
    report = scale.slopes if as_slopes else np.asarray
    refined = reduction.loadings
    errors[refined.any(axis=1), : refined.shape[1]] = 0.0  # a column with a smooth is a direction exactly
    roots, linear = refinement.covariance_root, []
    if point.form.free:
        tilts = roots[:, point.direction_block].reshape(-1, point.form.free, space.size).T
        linear.append((reduction.free_places, point.loadings, space.to_columns(tilts), space.axes))
    if (shifts := point.form.shifts).width:
        changes = np.zeros((space.n_columns, len(point.coefficients), len(roots)))
        changes[shifts.columns] = roots[:, point.places(point.form.additive[shifts])].T
        linear.append((reduction.additive_places, point.fitted(shifts), changes, None))
    whole = np.zeros((len(roots), q, d))
    for places, coded, changes, axes in linear:
        index, root = (
            scale.loadings(refinement.problem.columns.to_recoded(each)[:q]) for each in (coded, changes)
        )
        inside, used = refined[:, places], index.any(axis=1)
        to_basis = np.linalg.pinv(inside.T @ index)
        root = to_basis.T @ root
        root -= np.tensordot(inside, np.tensordot(inside.T, root, 1), 1)
        stray, root = np.tensordot(root, root, ((0, 2), (0, 2))), report(root)
        variance = np.sum(root[used] ** 2, axis=2)
        if axes is not None:  # the rows say nothing of the other axes, which keep their prior variance
            unseen = np.maximum(1 - np.sum(axes[space.columns < q] ** 2, axis=1), 0.0)
            prior = (to_basis.T * np.mean(index[used] ** 2, axis=0)) @ to_basis
            variance, stray = variance + np.outer(unseen, prior.diagonal()), stray + unseen.sum() * prior
        # Two terms of second order. A weak direction looks better determined than it is, since noise has
        # steepened its link; and a loading near ±1 has no error of first order, but shrinks as others stray.
        variance *= 1 + np.minimum(stray.diagonal(), 1.0)
        variance += (0.5 * report(inside)[used] @ stray) ** 2
        errors[np.ix_(used, places)] = np.minimum(
            np.sqrt(variance), scale.bounds(q)[used, None] if as_slopes else 1.0
        )
        whole[:, :, places] = root.transpose(2, 0, 1)
    return whole, errors


@serial_blas()
def loading_errors(refinement: Refinement, *, as_slopes: bool = False) -> Floats:
    """(q, d): the root-mean-square error of each loading, (R15); NaN for one that was not estimated.

    A subspace does not fix its basis, so the error is measured from the true subspace's nearest basis.
    With `as_slopes` it is that of the refinement's `basis`, which differs only for a factor.
    """
    return _spread(refinement, as_slopes)[1]


@serial_blas()
def loading_root(refinement: Refinement, *, as_slopes: bool = False) -> Floats:
    """(any, q, d): R such that Σ_r R[r, i, j] R[r, k, l] is the covariance of loadings (i, j) and (k, l).

    The correlations are of first order, and the variances are the squares of `loading_errors`. A loading that
    was not estimated has zeros, and one with no error of first order is independent of the others.
    """
    root, errors = _spread(refinement, as_slopes)
    errors, spread = np.nan_to_num(errors), np.linalg.norm(root, axis=0)
    has_first_order = spread > np.sqrt(np.finfo(float).eps) * errors
    rows, directions = np.nonzero(~has_first_order & (errors > 0))
    own = np.zeros((len(rows), *errors.shape))
    own[np.arange(len(rows)), rows, directions] = errors[rows, directions]
    return np.concatenate([root * (errors / np.where(has_first_order, spread, np.inf)), own])
