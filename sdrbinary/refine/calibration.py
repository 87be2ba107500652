"""Links for prediction. Directions flatter the rows that chose them, so links are fitted to held-out scores."""

import numpy as np

from sdrbinary.refine.likelihood import linearise, over_blocks
from sdrbinary.refine.link import Link
from sdrbinary.refine.model import MAX_DIMENSION, Model, enriched, start_model
from sdrbinary.refine.space import Predictors, Rows
from sdrbinary.sample import Floats, Sample
from sdrbinary.threads import serial_blas


def held_out_scores(data: Rows, model: Model) -> Floats:
    """(n, d): each row's whitened scores had one copy of it been left out, by one Newton step, (R8)."""
    point = model.point

    def of_block(rows: slice) -> Floats:
        local = linearise(data, point, rows)
        pull = model.covariance @ local.jacobian
        leverage = np.minimum(local.variance * np.einsum("kn,kn->n", pull, local.jacobian), 0.99)
        scores = local.coordinates[: model.d].copy()
        for k, tilt in enumerate(point.tilts):
            shift = np.einsum("kn,kn->n", pull[tilt], local.coordinates[model.d :])
            scores[k] -= shift * local.residual / (1 - leverage)
        return scores.T

    return np.concatenate(over_blocks(data.z.shape[1], of_block))


@serial_blas()
def fit_link(scores: Floats, y: Floats, weight: Floats, seed: int = 0) -> Link:
    """The penalised smooth link of the class on `scores` (n, d)."""
    centre = np.average(scores, axis=0, weights=weight) if scores.size else np.empty(0)
    sample = Sample(scores - centre, y, weight, np.arange(len(centre)))
    space = Predictors(sample).everything
    data = Rows.of(sample, space)
    leading = np.eye(len(centre), min(space.rank, MAX_DIMENSION))
    model = enriched(data, start_model(data, space.frame(leading)))
    return Link(centre, model.directions, model.point.basis, model.point.coefficients)
