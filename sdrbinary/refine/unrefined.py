"""A link and signs for the directions of any other estimator."""

from dataclasses import replace

import numpy as np

from sdrbinary.core.folds import most_folds, stratified_folds
from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.subspace import aligned
from sdrbinary.core.threads import serial_blas
from sdrbinary.refine import control
from sdrbinary.refine.calibration import fit_on_scores, is_flattered, moderated_link, rows_of_scores
from sdrbinary.refine.columns import Recoding
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.fitting import Model, flat_point
from sdrbinary.refine.model.information import with_effective_classes
from sdrbinary.refine.model.prior import Prior
from sdrbinary.refine.risk import RiskModel
from sdrbinary.working.fit import WorkingFit

_FOLDS = 5


def oriented(sample: Sample, basis: Floats) -> Floats:
    """`basis`, with signs such that the last class's least-squares fit rises along each direction."""
    root = np.sqrt(sample.weight)
    slopes = np.linalg.lstsq(sample.x @ basis * root[:, None], sample.y * root, rcond=None)[0]
    return basis * np.where(slopes < 0, -1.0, 1.0) + 0.0  # adding zero clears the sign of −0


def best_link(sample: Sample, scores: Floats) -> Model:
    """The better of a straight link and a curved one, on whitened `scores`."""
    data, d, models = rows_of_scores(sample, scores), scores.shape[1], []
    flat = flat_point(data).coefficients
    for basis in (LinkBasis.of(d, curved=curved) for curved in (False, True)):
        coefficients = np.zeros((len(flat), basis.size + flat.shape[1] - 1))
        coefficients[:, d] = flat[:, 0]
        models.append(
            fit_on_scores(sample, scores, basis, coefficients, Prior.initial(basis, data.space, np.inf))
        )
    return max(models, key=lambda model: model.criterion)


def _cross_validated_scores(sample: Sample, working: WorkingFit, basis: Floats, seed: int) -> Floats:
    scores, (q, d) = sample.x @ basis, basis.shape
    if (
        len(working.sample.x) == len(sample.x)
        and is_flattered(sample, d * (q - d))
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
    effective, scores = with_effective_classes(sample), _cross_validated_scores(sample, working, basis, seed)
    share = effective.weight / effective.total
    if basis.shape[1]:
        fences = Recoding.of(scores, np.ones(basis.shape[1], dtype=bool))
        scores = np.clip(scores, fences.lower, fences.upper)
    mean = share @ scores
    spectrum = Spectrum.of_factor((scores - mean) * np.sqrt(share)[:, None])
    kept = np.flatnonzero(spectrum.values > 1e-12 * spectrum.values.max(initial=0.0))[
        : control.MOST_DIRECTIONS
    ]
    whitening = spectrum.vectors[:, kept] / np.sqrt(spectrum.values[kept])
    model = best_link(effective, (scores - mean) @ whitening)
    family = model.data.family
    link = moderated_link(model)
    link = replace(link, shift=family.predictor_of(sample.class_shares / effective.class_shares))
    freedom = model.laplace.freedom.total
    return RiskModel(
        family,
        Recoding.none(len(basis)),
        basis @ mean,
        basis @ whitening,
        link,
        model.point.adjust,
        0.0,
        basis,
        freedom,
    )
