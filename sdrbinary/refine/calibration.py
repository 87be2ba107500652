"""Links for prediction. Directions flatter the rows that chose them, so links see held-out scores."""

from dataclasses import replace

import numpy as np
from scipy.special import entr

from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.subspace import aligned
from sdrbinary.core.threads import serial_blas
from sdrbinary.refine.hermite import hermite_basis
from sdrbinary.refine.likelihood import Linearised, linearise, over_blocks
from sdrbinary.refine.link import Link
from sdrbinary.refine.model import MAX_DIMENSION, Model, enriched, start_model
from sdrbinary.refine.outliers import tame
from sdrbinary.refine.space import Predictors, Rows
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.published.tuning import stratified_folds

_FOLDS = 5
_DOUBT_RANK = 40
_SMALL_TABLE = 200


def _held_out_steps(local: Linearised, model: Model) -> Floats:
    """(parameters, n): the change in the fit when one copy of a row is left out, by one Newton step, (R9)."""
    pull = model.covariance @ local.jacobian
    leverage = np.minimum(local.variance * np.einsum("kn,kn->n", pull, local.jacobian), 0.99)
    return pull * (-local.residual / (1 - leverage))


def held_out_scores(data: Rows, model: Model) -> Floats:
    """(n, d): each row's whitened scores, along the directions that the other rows would have given."""

    def of_block(rows: slice) -> Floats:
        local = linearise(data, model.point, rows)
        steps, outside = _held_out_steps(local, model), local.coordinates[model.d :]
        scores = local.coordinates[: model.d].copy()
        for k, tilt in enumerate(model.point.tilts):
            scores[k] += np.einsum("kn,kn->n", steps[tilt], outside)
        return scores.T

    return np.concatenate(over_blocks(data.z.shape[1], of_block))


def held_out_loss(data: Rows, model: Model) -> float:
    """The leave-one-out log loss, summed over the rows."""

    def of_block(rows: slice) -> float:
        local = linearise(data, model.point, rows)
        log_odds = local.log_odds + np.einsum("kn,kn->n", _held_out_steps(local, model), local.jacobian)
        return float(local.weight @ np.logaddexp(0.0, -local.y * log_odds))

    return sum(over_blocks(data.z.shape[1], of_block))


def _is_flattered(sample: Sample, n_loadings: int) -> bool:
    """With few loadings for the rows, holding a row out changes nothing that a link would notice."""
    return n_loadings > 0.005 * min(sample.event_rate, 1 - sample.event_rate) * sample.total


def _link(sample: Sample, model: Model, centre: Floats, whitening: Floats) -> Link:
    """Averaging the logistic over a normal of variance v divides its argument by about √(1 + πv/8).

    The posterior is normal where the classes overlap. Where they separate, its spread is all towards a
    steeper link and is no cause for doubt. So v is scaled by the share of the null deviance that remains.
    It is raised for a small table, where the choice of the model, which v leaves out, is itself in doubt.
    """
    basis, rate = model.point.basis, sample.event_rate
    overlap = model.loss / (sample.total * (entr(rate) + entr(1 - rate)))
    spread = Spectrum.of_matrix(model.covariance[: basis.size, : basis.size])
    variances = spread.values * overlap * (1 + _SMALL_TABLE / sample.total)
    doubt = (spread.vectors * np.sqrt(variances * np.pi / 8)).T[:_DOUBT_RANK]
    return Link(centre, whitening, basis, model.point.coefficients, np.ascontiguousarray(doubt))


def fit_link(scores: Floats, sample: Sample) -> Link:
    """The penalised smooth link of the classes of `sample` on `scores` (n, d)."""
    d = scores.shape[1]
    if d == 0:
        return Link(
            np.empty(0), np.empty((0, 0)), hermite_basis(0, 1), np.array([sample.log_odds]), np.empty((0, 1))
        )
    tamed = tame(replace(sample, x=scores, term=np.arange(d)))
    mean = tamed.sample.weight @ tamed.sample.x / sample.total
    sample = replace(tamed.sample, x=tamed.sample.x - mean)
    data = Rows.of(sample, Predictors(sample).everything)
    model = enriched(
        data, start_model(data, data.space.frame(np.eye(d, min(data.space.rank, MAX_DIMENSION))))
    )
    whitening = model.directions / tamed.scale[:, None]
    return _link(sample, model, tamed.centre + mean * tamed.scale, whitening)


def refined_link(data: Rows, model: Model) -> Link:
    """A link on the model's whitened scores."""
    if model.d == 0 or _is_flattered(data.sample, model.d * (model.space.rank - model.d)):
        return fit_link(held_out_scores(data, model), data.sample)
    return _link(data.sample, model, np.zeros(model.d), np.eye(model.d))


@serial_blas()
def unrefined_link(sample: Sample, working: WorkingFit, basis: Floats, seed: int) -> Link:
    """A link on ``sample.x @ basis``, where `basis` holds the leading directions of `working`."""
    scores, (q, d) = sample.x @ basis, basis.shape
    whole = len(working.sample.y) == len(sample.y)
    if (
        whole
        and _is_flattered(sample, d * (q - d))
        and min(np.sum(sample.y > 0), np.sum(sample.y < 0)) >= _FOLDS
    ):
        fold = stratified_folds(sample.y, _FOLDS, np.random.default_rng(seed))
        for held in (fold == k for k in range(_FOLDS)):
            others = working.resolve(np.where(held, 0.0, sample.weight)).basis(d)
            scores[held] = sample.x[held] @ aligned(others, basis)
    return fit_link(scores, sample)
