"""Links for prediction. Directions flatter the rows that chose them, so links are fitted to held-out scores."""

import numpy as np

from sdrbinary.refine.likelihood import Linearised, linearise, over_blocks
from sdrbinary.refine.link import Link
from sdrbinary.refine.model import MAX_DIMENSION, Model, enriched, start_model
from sdrbinary.refine.space import Predictors, Rows
from sdrbinary.sample import Floats, Sample
from sdrbinary.threads import serial_blas


def _held_out_steps(local: Linearised, model: Model) -> Floats:
    """(parameters, n): the change in the fit when one copy of a row is left out, by one Newton step, (R8)."""
    pull = model.covariance @ local.jacobian
    leverage = np.minimum(local.variance * np.einsum("kn,kn->n", pull, local.jacobian), 0.99)
    return pull * (-local.residual / (1 - leverage))


def held_out_scores(data: Rows, model: Model) -> Floats:
    """(n, d): each row's whitened scores, along the directions that the other rows would have given."""

    def of_block(rows: slice) -> Floats:
        local = linearise(data, model.point, rows)
        steps, outside = _held_out_steps(local, model), local.coordinates[model.d :]
        shifts = [np.einsum("kn,kn->n", steps[tilt], outside) for tilt in model.point.tilts]
        return (local.coordinates[: model.d] + shifts).T

    return np.concatenate(over_blocks(data.z.shape[1], of_block))


def held_out_loss(data: Rows, model: Model) -> float:
    """The leave-one-out log loss, summed over the rows."""

    def of_block(rows: slice) -> float:
        local = linearise(data, model.point, rows)
        log_odds = local.log_odds + np.einsum("kn,kn->n", _held_out_steps(local, model), local.jacobian)
        return float(local.weight @ np.logaddexp(0.0, -local.y * log_odds))

    return sum(over_blocks(data.z.shape[1], of_block))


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
