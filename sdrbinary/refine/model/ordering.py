"""A basis of a fitted subspace that a reader can use: orthonormal, by importance, and signed."""

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.space import sum_over_blocks


def by_importance(model: Model, loadings: Floats) -> Floats:
    """An orthonormal basis of `loadings`, which are the model's on any scale of the columns.

    The probabilities vary most along the first direction. Along each, the last class's rises on average.
    """
    family = model.data.family

    def of_block(rows: slice) -> tuple[Floats, Floats]:
        local = Local(model.data, model.point, rows)
        probabilities = np.exp(family.log_probabilities(local.eta))
        deviations = family.contrasts[:, :, None] - family.contrasts.T @ probabilities
        gradients = np.einsum("cn,can,akn->kcn", probabilities, deviations, local.every_slope, optimize=False)
        flat = (gradients * np.sqrt(local.weight)).reshape(model.d, len(probabilities) * len(local.weight))
        return flat @ flat.T, gradients[:, -1] @ local.weight

    outer_product, rise = sum_over_blocks(len(model.data.sample.x), of_block)
    used = loadings.any(axis=1)
    basis, triangle = np.linalg.qr(loadings[used])
    rotation = np.linalg.eigh(triangle @ outer_product @ triangle.T)[1][:, ::-1]
    ordered = np.zeros((len(loadings), basis.shape[1]))
    ordered[used] = basis @ (rotation * np.where(rise @ triangle.T @ rotation < 0, -1.0, 1.0))
    return ordered
