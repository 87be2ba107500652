"""The steps that every wOPG fit shares: features, pairs, λ, and the account of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sdrbinary.core.folds import most_folds
from sdrbinary.core.limits import refuse_above_memory_limit
from sdrbinary.core.sample import Floats, Sample
from sdrbinary.losses import Hinge, Loss, Psi, loss_name, resolve_loss
from sdrbinary.working.fit import Tuning, WorkingFit
from sdrbinary.working.kernels import EXACT_NEIGHBOUR_ROWS, FeatureMap, between_class_distance, fit_features
from sdrbinary.working.published.class_weights import describe_grid, pi_grid
from sdrbinary.working.published.learners import Classifier, GradientLearner, Learner, Pairs
from sdrbinary.working.published.tuning import TuningPlan, cross_validate, lam_unit
from sdrbinary.working.published.working_matrix import TunedLearner
from sdrbinary.working.settings import Settings

TUNING_ROWS = 2000
DEFAULT_NEIGHBOURS = 10


@dataclass(frozen=True)
class Effort:
    """The defaults that trade time for precision. Pairs of tolerances are (gradient norm, duality gap)."""

    rank: int
    """Kernel features for (18)."""
    classifier_rank: int
    """Kernel features for (13), which has one function to fit and can afford more."""
    search_rank: int
    """Kernel features in cross-validation and in resamples of (18), which need less precision."""
    bandwidth_rows: int
    centres: int | None
    """The most rows around which (18) is expanded, or None for all. Any row may be a neighbour."""
    smoothing: float
    """The default s, as a multiple of the median distance within a pair."""
    tol: tuple[float, float]
    resample_tol: tuple[float, float]
    search_tol: tuple[float, float]
    search: TuningPlan


def representative(sample: Sample, size: int, seed: int) -> Sample:
    """At most `size` rows, rich in the rarer classes, and weighted back to the sample's class shares."""
    part = sample.subsample(size, np.random.default_rng(seed))
    if part is sample:
        return sample
    return replace(part, weight=part.weight * (sample.class_shares / part.class_shares)[part.label])


def row_space(x: Floats, scale: Floats) -> Floats:
    """diag(scale), or for a wide table the n combinations of its columns in which the rows of x differ."""
    if x.shape[1] <= len(x):
        return np.diag(scale)
    return scale[:, None] * np.linalg.qr((x * scale).T)[0]


@dataclass(frozen=True, eq=False)
class KernelSample:
    """A sample, with the kernel features that its fits share."""

    sample: Sample
    settings: Settings
    effort: Effort
    loss: Loss
    metric: Floats
    """The kernel and the neighbour search see x @ metric."""
    features: FeatureMap

    @classmethod
    def prepare(cls, sample: Sample, settings: Settings, metric: Floats, effort: Effort) -> "KernelSample":
        loss, pis = resolve_loss(settings.loss), pi_grid(settings.pi, sample.event_rate)
        if settings.rank is not None:
            effort = replace(effort, rank=settings.rank, classifier_rank=settings.rank)
        if settings.folds is not None:
            effort = replace(effort, search=replace(effort.search, folds=settings.folds))
        _refuse_if_too_large(len(sample.y), metric.shape[1], len(pis), settings, effort)

        def drawn(size: int) -> Sample:
            part = representative(sample, size, settings.seed)
            return replace(part, x=part.x @ metric)

        bandwidth = settings.kernel_bandwidth or between_class_distance(drawn(effort.bandwidth_rows))
        # The leading features of a larger set approximate the kernel better than a set of their own size.
        n_landmarks = max(effort.classifier_rank, effort.rank * 3 // 2)
        rng = np.random.default_rng([settings.seed, 1])
        features = fit_features(drawn(max(TUNING_ROWS, n_landmarks)), bandwidth, n_landmarks, rng)
        return cls(sample, settings, effort, loss, metric, features.truncated(effort.classifier_rank))

    @cached_property
    def pis(self) -> Floats:
        return pi_grid(self.settings.pi, self.sample.event_rate)

    def classifier(self, sample: Sample) -> Classifier:
        return Classifier(replace(sample, x=sample.x @ self.metric), self.features, self.metric)

    def gradient_learner(self, sample: Sample, frame: Floats, theta_zero: float) -> GradientLearner:
        """`frame` takes the predictors to coordinates in which θ is one."""
        in_metric = replace(sample, x=sample.x @ self.metric)
        bandwidth = self.settings.smoothing_bandwidth
        if isinstance(bandwidth, str):
            bandwidth = float(np.sqrt(np.median(sample.column_variances)))
        rng = np.random.default_rng([self.settings.seed, 2])
        pairs = Pairs.find(
            in_metric,
            self.effort.centres,
            _neighbour_count(self.settings),
            bandwidth,
            self.effort.smoothing,
            rng,
        )
        features = self.features.truncated(self.effort.rank)
        return GradientLearner.build(in_metric, features, pairs, sample.x, frame, theta_zero)

    def tolerance(self, pair: tuple[float, float]) -> float:
        return pair[isinstance(self.loss, Hinge | Psi)]

    @cached_property
    def _tuning_rows(self) -> Sample:
        return representative(self.sample, TUNING_ROWS, self.settings.seed)

    @cached_property
    def folds(self) -> int:
        """No more than the rarer class has rows or clusters, so that every fold holds both classes."""
        return min(self.effort.search.folds, most_folds(self._tuning_rows))

    def tune(
        self, build: Callable[[Sample], Learner], grid: tuple[float, ...] | None, built: Learner | None = None
    ) -> tuple[TunedLearner, Tuning | None]:
        """The estimator on all rows, at the λ that `grid` states or that cross-validation chooses."""
        learner, tuning = built or build(self.sample), None
        if grid is not None and (len(grid) == 1 or self.folds < 2):
            lam = sorted(grid)[len(grid) // 2]
        elif self.folds < 2:
            lam = 1e-3 * lam_unit(self.sample.y, self.sample.weight, self.pis)
        else:
            part = self._tuning_rows
            search, rough = (
                replace(self.effort.search, folds=self.folds),
                self.tolerance(self.effort.search_tol),
            )
            on_part = learner if part is self.sample else build(part)
            on_part = replace(on_part, features=on_part.features.truncated(self.effort.search_rank))
            tuning = cross_validate(on_part, self.loss, self.pis, grid, search, rough, self.settings.seed)
            lam = tuning.chosen
        tol = self.settings.tol or self.tolerance(self.effort.tol)
        return TunedLearner(learner, self.loss, self.pis, lam, tol, self.settings.max_iter), tuning

    def fit(self, build: Callable[[Sample], Learner], d: int, built: Learner | None = None) -> WorkingFit:
        """Tune and solve. `d` matters to the weights u(π) only; `built` is ``build(sample)``, if at hand."""
        estimator, tuning = self.tune(build, self.settings.lam, built)
        estimator = replace(estimator, weighting_dimension=d if self.settings.pi_weighting else None)
        spectrum, solution = estimator.run(self.sample.weight)
        resample_tol = self.settings.tol or self.tolerance(self.effort.resample_tol)
        route = "Naive wOPG" if isinstance(estimator.learner, Classifier) else "wOPG"
        return WorkingFit(
            name=f"{route} ({loss_name(self.loss)} loss)",
            spectrum=spectrum,
            sample=self.sample,
            resolve=estimator.for_resamples(
                solution, resample_tol, self.settings.rank or self.effort.search_rank
            ).resolve,
            tunings=(tuning,) if tuning else (),
            converged=solution.optimality <= estimator.tol,
            optimality=solution.optimality,
            iterations=solution.iterations,
            settings=self._lines(estimator, tuning),
            notes=self._notes(estimator, tuning),
        )

    def _lines(self, estimator: TunedLearner, tuning: Tuning | None) -> tuple[tuple[str, str], ...]:
        learner = estimator.learner
        lines = [
            ("lambda", f"{estimator.lam:.3g} ({f'{self.folds}-fold CV' if tuning else 'fixed'})"),
            ("Class weights", describe_grid(self.pis)),
            ("Kernel", learner.features.describe()),
        ]
        if isinstance(learner, GradientLearner):
            nearest = learner.pairs.nearest
            count = "all" if nearest is None else nearest.shape[1] - 1
            if len(learner.centres) < len(self.sample.y):
                lines.append(("Centres", f"{len(learner.centres):,} of {len(self.sample.y):,} rows"))
            lines.append(("Neighbours", f"{count}, s = {learner.pairs.bandwidth:.3g}"))
        return tuple(lines)

    def _notes(self, estimator: TunedLearner, tuning: Tuning | None) -> tuple[str, ...]:
        learner, n_rows, notes = estimator.learner, len(self.sample.y), []
        if tuning is None and len(self.settings.lam or ()) != 1:
            alone = "has a single distinct row" if self.sample.cluster is None else "lies in one cluster"
            notes.append(f"One class {alone}, so lambda could not be cross-validated.")
        if tuning is not None and n_rows > TUNING_ROWS:
            notes.append(f"The penalty lambda was tuned on {TUNING_ROWS:,} rows; the estimate uses all rows.")
        if tuning is not None and self.settings.lam and tuning.chosen in tuning.grid[[0, -1]]:
            notes.append("The best lambda is at the edge of the given grid; a wider grid may do better.")
        if isinstance(learner, GradientLearner):
            if learner.pairs.nearest is not None and n_rows > EXACT_NEIGHBOUR_ROWS:
                notes.append(f"Neighbours were sought within cells of at most {EXACT_NEIGHBOUR_ROWS:,} rows.")
            if self.settings.smoothing_bandwidth is not None:
                isolated = np.mean(learner.smoothing_weights(learner.centres).sum(axis=1) < 1.001)
                if isolated > 0.5:
                    notes.append(
                        f"At this smoothing bandwidth {isolated:.0%} of the rows have no neighbour of any "
                        "weight, and say nothing about the gradient; the default bandwidth avoids that."
                    )
        return tuple(notes)


def _neighbour_count(settings: Settings) -> int | None:
    return None if isinstance(settings.n_neighbors, str) else settings.n_neighbors or DEFAULT_NEIGHBOURS


def _refuse_if_too_large(n_rows: int, width: int, n_pis: int, settings: Settings, effort: Effort) -> None:
    pairs, blocks = 1, 1
    if settings.gradient == "learned":
        pairs, blocks = min((_neighbour_count(settings) or n_rows) + 1, n_rows), width + 1
    tuned = 0 if len(settings.lam or ()) == 1 else min(n_rows, TUNING_ROWS)
    row_tasks = max(n_rows * n_pis, tuned * min(effort.search.folds, tuned) * effort.search.n_pis)
    rank = min(effort.classifier_rank, n_rows)
    numbers = n_rows * (2 * rank + 2 * pairs * blocks) + row_tasks * (10 * pairs + 2 * blocks) + 6 * rank**2
    numbers += (2 * n_pis + 6) * width**2  # M(π) for each π
    refuse_above_memory_limit(
        numbers,
        f"solving {n_rows * pairs:,} pairs, {width:,} predictors, {n_pis} class weights and rank {rank:,}",
        f"a smaller {'n_neighbors, ' if pairs > 1 else ''}pi or rank, a subsample, or wopg with its defaults",
    )
