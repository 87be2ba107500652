"""The two entry points: what each does about the metric, θ and the effort."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sdrbinary.core.folds import classes_in_order
from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.threads import serial_blas
from sdrbinary.losses import Loss, Psi, resolve_loss
from sdrbinary.working.classes import contrasts, summed
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.published.learners import Learner
from sdrbinary.working.published.study import Effort, KernelSample, row_space
from sdrbinary.working.published.tuning import TuningPlan
from sdrbinary.working.settings import Settings

_PILOT_LAM_FACTOR = 0.1
"""The λ that classifies best smooths away weak directions, which θ would then suppress for good."""

_TALL_ROWS = 5000
"""Beyond this many rows the default rank and precision fall, to bound time and memory."""

_LIGHT_CENTRES = 120
_LIGHT = Effort(
    rank=24,
    classifier_rank=36,
    search_rank=36,
    bandwidth_rows=60,
    centres=None,
    smoothing=1.0,
    tol=(5e-2, 2e-2),
    resample_tol=(5e-2, 2e-2),
    search_tol=(0.2, 0.1),
    search=TuningPlan(3, 1, first=-3, step=1, patience=1, at_least=-4, lowest=-4, highest=-2),
)


def _thorough(n_rows: int, n_columns: int, loss: Loss) -> Effort:
    # The base spans every quadratic in up to 23 predictors; (13) keeps every linear function up to 750.
    base = int(np.clip(12 * n_columns, 80, 300))
    tall = n_rows > _TALL_ROWS
    tall_gap = 1e-3 if isinstance(loss, Psi) else 4e-3  # ψ creeps to its minimum, and would stop short
    rank = base if tall else base * 5 // 2
    return Effort(
        rank=rank,
        classifier_rank=int(np.clip(2 * n_columns, min(rank * 5 // 2, 1000), 1500)),
        search_rank=base,
        bandwidth_rows=1000,
        centres=None,
        smoothing=1 / 3.5,  # the paper's rule comes to between 1/2.5 and 1/4.2 on its own designs
        tol=(3e-3, tall_gap) if tall else (3e-4, 5e-5),
        resample_tol=(1e-2, 3e-3),
        search_tol=(5e-2, 2e-2),
        search=TuningPlan(5, 3, first=-2, step=0.5, patience=2, at_least=-3.5, lowest=-7, highest=0),
    )


def published_study(sample: Sample, settings: Settings) -> KernelSample:
    metric = row_space(sample.x, np.ones(sample.x.shape[1]))
    effort = _thorough(len(sample.y), metric.shape[1], resolve_loss(settings.loss))
    return KernelSample.prepare(sample, settings, metric, effort)


@serial_blas()
def fit_published(sample: Sample, settings: Settings, d: int | None) -> WorkingFit:
    """The published estimator. For d = None, θ and u(π) take a provisional dimension from the pilot."""
    return summed(sample, [_fit_two_classes(part, settings, d) for part in contrasts(sample)])


def _fit_two_classes(sample: Sample, settings: Settings, d: int | None) -> WorkingFit:
    study = published_study(sample, settings)
    if settings.gradient == "naive" or settings.theta is not None:
        return _Published(study).at_dimension(d)
    estimator, _ = study.tune(study.classifier, None)
    pilot, solution = replace(estimator, lam=_PILOT_LAM_FACTOR * estimator.lam).run(sample.weight)
    study = replace(study, features=study.features.truncated(study.effort.rank))  # (18) needs no more
    return _Published(study, pilot, solution.optimality, solution.optimality <= estimator.tol).at_dimension(d)


@dataclass(frozen=True, eq=False)
class _Published:
    """What a published fit keeps from one d to another."""

    study: KernelSample
    pilot: Spectrum | None = None
    pilot_optimality: float = 0.0
    pilot_converged: bool = True

    @serial_blas()
    def at_dimension(self, d: int | None) -> WorkingFit:
        study, settings = self.study, self.study.settings
        dimension = d or min(2, study.sample.x.shape[1])
        if settings.gradient == "naive":
            fit = study.fit(study.classifier, dimension)
        else:
            theta_zero, scale = self._penalty(dimension)
            frame = row_space(study.sample.x, scale)
            fit = study.fit(partial(study.gradient_learner, frame=frame, theta_zero=theta_zero), dimension)
        return replace(
            fit,
            at_dimension=self.at_dimension if self.pilot is not None or settings.pi_weighting else None,
            converged=fit.converged and self.pilot_converged,
            optimality=max(fit.optimality, self.pilot_optimality),
        )

    def _penalty(self, d: int) -> tuple[float, Floats]:
        """θ₀, and 1 / √θ for each predictor, which stays finite where a loading is zero."""
        if self.pilot is None:
            theta = np.array(self.study.settings.theta)
            return float(theta[0]), theta[1:] ** -0.5
        # Section 4.2. The mean variance is one after standardising; without, it makes θ follow the units.
        leverage = np.sum(self.pilot.basis(min(d, len(self.pilot.values))) ** 2, axis=1)
        return 1.0, np.sqrt(leverage / self.study.sample.column_variances.mean())


@serial_blas()
def fit_in_metric(
    sample: Sample, settings: Settings, axes: Floats, stretch: Floats, theta: Floats
) -> WorkingFit:
    """A quick solve of (18), or of (13), on the coordinates x @ axes.

    `axes` (q, m) is orthonormal; `stretch` (m,) scales those coordinates for the kernel and the neighbours;
    `theta` (m + 1,) holds the penalty factors of f and of each coordinate of the gradient. The classes share
    the features, the pairs, and the λ that suits the commonest.
    """
    centres = max(_LIGHT_CENTRES, len(sample.label) // (2 * sample.n_classes))
    study = KernelSample.prepare(sample, settings, axes * stretch, replace(_LIGHT, centres=centres))
    build: Callable[[Sample], Learner] = study.classifier
    if settings.gradient == "learned":
        build = partial(study.gradient_learner, frame=axes / np.sqrt(theta[1:]), theta_zero=theta[0])
    d = min(2, axes.shape[1])
    if sample.n_classes == 2:
        return study.fit(build, d)
    learner, fits = build(sample), []
    order = classes_in_order(sample)
    for label in order[np.argsort(-sample.class_shares[order].round(9), kind="stable")]:
        part = replace(study, sample=sample.against_rest(label), settings=settings)
        relabelled = replace(learner, sample=learner.sample.against_rest(label))
        fits.append(part.fit(build, d, relabelled))
        settings = replace(settings, lam=(fits[0].tuning.chosen,)) if fits[0].tuning else settings
    fit = summed(sample, fits)
    return replace(
        fit, settings=tuple({**dict(fit.settings), "lambda": dict(fits[0].settings)["lambda"]}.items())
    )
