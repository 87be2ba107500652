"""A link and signs for the directions of any other estimator."""

from dataclasses import replace

import numpy as np

from sdrbinary.core.folds import most_folds, stratified_folds
from sdrbinary.core.linear_algebra import principal_axes
from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.source import effective_scale
from sdrbinary.core.subspace import aligned
from sdrbinary.core.threads import serial_blas
from sdrbinary.refine.calibration import fit_on_scores, may_overfit, risk_parts
from sdrbinary.refine.model.columns import Recoding
from sdrbinary.refine.model.family import family_of
from sdrbinary.refine.model.fitting import Model, flat_point
from sdrbinary.refine.model.link import MOST_DIRECTIONS, LinkBasis
from sdrbinary.refine.model.parameters import Form
from sdrbinary.refine.model.space import Space
from sdrbinary.refine.reduction import rising_signs
from sdrbinary.refine.risk import RiskModel
from sdrbinary.working.fit import WorkingFit

_FOLDS = 5
"""Behind the held-out scores. Each costs a fit."""


def oriented(sample: Sample, basis: Floats) -> Floats:
    """`basis`, with signs such that the last class's least-squares fit rises along each direction."""
    # Adding zero clears the sign of −0.
    return basis * rising_signs(sample.x @ basis, sample.y, sample.weight) + 0.0


def _best_link(sample: Sample, scores: Floats) -> Model:
    """The better of a straight link and a curved one, on whitened `scores` (d, n)."""
    family = family_of(sample.n_classes)
    intercept, models = family.predictor_of(sample.class_shares), []
    for curved in (False, True):
        form = Form(family, Space.identity(len(scores)), LinkBasis.of(len(scores), curved=curved))
        models.append(
            fit_on_scores(sample, scores, form, flat_point(form, np.empty(0), intercept).coefficients, {})
        )
    return max(models, key=lambda model: model.criterion)


def _cross_validated_scores(sample: Sample, working: WorkingFit, basis: Floats, seed: int) -> Floats:
    scores, (q, d) = sample.x @ basis, basis.shape
    if (
        len(working.sample.x) == len(sample.x)
        and may_overfit(sample.class_shares * sample.total, d * (q - d))
        and most_folds(sample) >= _FOLDS
    ):
        fold = stratified_folds(sample, _FOLDS, np.random.default_rng(seed))
        for held in (fold == k for k in range(_FOLDS)):
            others = working.resolve(np.where(held, 0.0, sample.weight)).basis(d)
            scores[held] = sample.x[held] @ aligned(others, basis)
    return scores


@serial_blas()
def unrefined_risk(sample: Sample, working: WorkingFit, basis: Floats, seed: int) -> RiskModel:
    """The risk along `basis`, which holds the leading directions of `working`."""
    scores, family = _cross_validated_scores(sample, working, basis, seed), family_of(sample.n_classes)
    weight = sample.weight * effective_scale(sample)[sample.label]
    effective = replace(sample, x=sample.x[:, :0], weight=weight)
    if basis.shape[1]:
        fences = Recoding.of(scores, np.ones(basis.shape[1], dtype=bool))
        scores = np.clip(scores, fences.lower, fences.upper)
    mean = np.average(scores, axis=0, weights=weight)
    values, vectors = principal_axes((scores - mean).T * (weight / effective.total) @ (scores - mean))
    whitening = (vectors / np.sqrt(values))[:, :MOST_DIRECTIONS]
    whitened = ((scores - mean) @ whitening).T
    model = _best_link(effective, whitened)
    point = model.point
    link, _ = risk_parts(
        point.shifted(family.predictor_of(sample.class_shares / effective.class_shares)), whitened
    )
    recoding, index = Recoding.none(len(basis)), basis @ whitening
    additive, freedom = np.zeros((len(basis), family.n_outputs)), model.laplace.freedom
    return RiskModel(
        family, recoding, basis @ mean, index, link, (), additive, point.adjust, 0.0, basis, freedom
    )
