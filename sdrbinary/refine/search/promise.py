"""What further parameters promise a fitted model, by a quadratic approximation to its criterion."""

from collections.abc import Callable

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.space import sum_over_blocks

SCALES = 10.0 ** -np.arange(4.0)
"""The prior variances at which new parameters are tried, relative to the widest."""


def promise(score: Floats, information: Floats) -> tuple[Floats, Floats]:
    """For parameters of unit prior variance at each of the scales: the gain in fit, and Occam's price."""
    values, vectors = np.linalg.eigh(information)
    values = np.maximum(values, 0.0)[..., None] * SCALES
    squares = np.einsum("...ij,...i->...j", vectors, score)[..., None] ** 2 * SCALES
    return 0.5 * np.sum(squares / (1 + values), axis=-2), 0.5 * np.log1p(values).sum(axis=-2)


def promise_of_features(
    model: Model,
    features_of: Callable[[Local, slice], Floats],
    widest: float,
    hyperprior: tuple[float, float],
) -> tuple[Floats, Floats]:
    """(groups, scales): `promise` for adding each group of features (groups, any, rows) to the link.

    It is net of what the model's own parameters can do, and the price includes that of the log variance.
    """
    data, outputs = model.data, len(model.point.link)

    def of_block(rows: slice) -> tuple[Floats, ...]:
        local = Local(data, model.point, rows)
        features = features_of(local, rows)
        flat = features.reshape(-1, len(local.weight)).T
        weighted = np.einsum("abn,cbn->acn", local.root, local.root) * local.weight
        return (
            (local.residual * local.weight) @ flat,
            np.array([local.jacobian(along) @ flat for along in weighted]),
            np.array([(features * weighted[a, a]) @ features.transpose(0, 2, 1) for a in range(outputs)]),
        )

    score, cross, information = sum_over_blocks(len(data.sample.x), of_block)
    shared = (model.laplace.root @ cross).reshape(outputs, -1, *information.shape[1:3])
    information -= shared.transpose(0, 2, 3, 1) @ shared.transpose(0, 2, 1, 3)
    score = (score - model.laplace.step @ cross).reshape(information.shape[:3])
    fit, occam = promise(score * np.sqrt(widest), information * widest)
    surprise = 0.5 * ((np.log(widest * SCALES) - hyperprior[0]) / hyperprior[1]) ** 2
    return fit.sum(axis=0), occam.sum(axis=0) + surprise
