"""Where to look for one more direction: cheap guesses from the residuals of a fitted model."""

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.core.subspace import polar
from sdrbinary.refine.likelihood import Linearised, linearise, sum_over_blocks
from sdrbinary.refine.model import Model
from sdrbinary.refine.space import Rows


def weighted_residuals(local: Linearised) -> Floats:
    """(functions, n): the residuals times simple functions of the scores.

    Under the model, the sums of their products with any one standard variable are about independent N(0, 1).
    """
    d = len(local.slope)
    functions = np.vstack([np.ones(len(local.y)), local.coordinates[:d], np.tanh(local.log_odds / 2)])
    values, vectors = np.linalg.eigh((functions * (local.weight * local.variance)) @ functions.T)
    kept = values > 1e-3 * values[-1]
    return (vectors[:, kept] / np.sqrt(values[kept])).T @ functions * (local.weight * local.residual)


def _slope(outside: Floats, local: Linearised) -> Floats:
    """The direction that most shifts or rescales the present link, by the score statistic."""
    return np.linalg.svd(outside @ weighted_residuals(local).T, full_matrices=False)[0][:, :1]


def _curvature(outside: Floats, local: Linearised) -> Floats:
    """The two principal Hessian directions of the residuals."""
    values, vectors = np.linalg.eigh((outside * (local.weight * local.residual)) @ outside.T)
    return vectors[:, np.argsort(-np.abs(values))[:2]]


def _slab(outside: Floats, local: Linearised) -> Floats:
    """The direction in which the rows that the model gets wrong are most closely gathered."""
    surprise = local.weight * np.maximum(-local.residual * np.tanh(local.log_odds / 2), 0.0)
    surprise /= surprise.sum() or 1.0
    centre = outside @ surprise
    scatter = (outside * surprise) @ outside.T - np.outer(centre, centre)
    concentration = np.linalg.inv(scatter + 0.02 * np.eye(len(centre)))
    shift = concentration @ centre
    return np.linalg.eigh(concentration + np.outer(shift, shift))[1][:, -1:]


def extensions(data: Rows, parent: Model) -> list[Floats]:
    """Frames with one direction more than `parent`, which must lie in the space of `data`."""
    local = linearise(data, parent.point)
    outside = local.coordinates[parent.d :]
    guesses = [_slope(outside, local), _curvature(outside, local)[:, :1]]
    if parent.d > 0:
        guesses.append(_slab(outside, local))
    # Whitening magnifies the noise along axes of little variance, where the prior expects little.
    variances = data.space.variances[:, None]
    trust = variances / (variances + 0.1 * variances.mean())
    frame, rest = parent.point.frame, parent.point.axes[:, parent.d :]
    return [np.hstack([frame, rest @ polar(rest.T @ (trust * (rest @ guess)))]) for guess in guesses]


def is_new(frame: Floats, others: list[Floats]) -> bool:
    """Whether none of `others` spans much the same subspace."""
    return all(np.sum((frame.T @ other) ** 2) < frame.shape[1] - 0.1 for other in others)


def by_importance(data: Rows, model: Model, directions: Floats) -> Floats:
    """An orthonormal basis of the model's `directions`, from the one along which P(event) varies most."""

    def of_block(rows: slice) -> tuple[Floats]:
        local = linearise(data, model.point, rows, link_only=True)
        gradients = local.slope * (np.sqrt(local.weight) * local.variance)
        return (gradients @ gradients.T,)

    (outer_product,) = sum_over_blocks(data.z.shape[1], of_block)
    basis, triangle = np.linalg.qr(directions[model.space.columns])
    ordered = np.zeros_like(directions)
    ordered[model.space.columns] = basis @ np.linalg.eigh(triangle @ outer_product @ triangle.T)[1][:, ::-1]
    return ordered
