"""The wOPG working matrix that refinement starts from, solved in a metric learned without regard to axes."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.kernels import median_distance, squared_distances
from sdrbinary.working.published import fit_in_metric, fit_published
from sdrbinary.working.settings import Settings

MAX_AXES = 40
_LANDMARKS = 150
_ROUNDS = 3
_METRIC_POWER = 0.25
"""The metric is M^¼. With M^½, a weak direction collapses before it can be found."""


def _classifier_gradients(points: Floats, sample: Sample, landmarks: Ints) -> Floats:
    """The gradients of a kernel logistic classifier, (13) at the π that balances the classes.

    Only their rough directions matter, so a few steps under a fixed bound on the Hessian are enough.
    """
    rate = sample.event_rate
    weight = sample.weight / np.where(sample.y > 0, 2 * rate, 2 * (1 - rate)) / sample.total
    squared = squared_distances(points, points[landmarks])
    bandwidth = median_distance(squared[landmarks], np.ones((len(landmarks),) * 2))
    kernel = np.exp(squared * (-0.5 / bandwidth**2))
    penalty = (kernel[landmarks] + 1e-6 * np.eye(len(landmarks))) * (0.0035 / np.sqrt(len(points)))
    centred = kernel - weight @ kernel
    root = centred * np.sqrt(weight)[:, None]
    bound = cho_factor(0.25 * (root.T @ root) + penalty, check_finite=False)
    alpha, intercept = np.zeros(len(landmarks)), 0.0
    for _ in range(6):
        residual = weight * ((sample.y > 0) - expit(centred @ alpha + intercept))
        alpha += cho_solve(bound, residual @ centred - penalty @ alpha, check_finite=False)
        intercept += 4 * residual.sum()
    return kernel @ (alpha[:, None] * points[landmarks]) - (kernel @ alpha)[:, None] * points


def starting_fit(sample: Sample, settings: Settings, rng: np.random.Generator) -> WorkingFit:
    if settings.theta is not None:  # a stated θ belongs to the predictors' own axes
        return fit_published(sample, settings, None)
    landmarks = rng.permutation(len(sample.y))[:_LANDMARKS]
    root_weight = np.sqrt(sample.weight)[:, None]
    axes, stretch, points = None, np.ones(sample.x.shape[1]), sample.x
    for _ in range(_ROUNDS):
        spectrum = Spectrum.of_factor(
            _classifier_gradients(points, sample, landmarks) * stretch * root_weight
        )
        share = spectrum.values[:MAX_AXES] / (spectrum.values[0] or 1.0)
        share = share[: max(1, np.count_nonzero(share > 1e-10))].clip(1e-10)
        leading = spectrum.vectors[:, : len(share)]
        axes, stretch = leading if axes is None else axes @ leading, share**_METRIC_POWER
        points = sample.x @ (axes * stretch)
    assert axes is not None
    # As in section 4.2, θ is larger where the pilot sees less; here along its own axes, not the predictors.
    spread = sample.column_variances.mean()
    return fit_in_metric(sample, settings, axes, stretch, np.r_[1.0, spread / stretch**2])
