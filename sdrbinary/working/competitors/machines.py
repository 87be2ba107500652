"""PRE and PWSVM: the competitors that fit a weighted support vector machine for each π."""

from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.threads import serial_blas
from sdrbinary.core.whitening import Whitener
from sdrbinary.losses import Hinge
from sdrbinary.solvers import MarginProblem, Solution, solve
from sdrbinary.working.classes import require_two_classes
from sdrbinary.working.competitors.moments import between_slices
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.published.class_weights import class_costs, describe_grid, pi_grid
from sdrbinary.working.published.fits import published_study
from sdrbinary.working.published.learners import Classifier
from sdrbinary.working.settings import Settings


@dataclass(frozen=True, eq=False)
class _Machines:
    """PRE if there is a kernel classifier, PWSVM if not."""

    whitener: Whitener
    classifier: Classifier | None
    pis: Floats
    lam: float
    tol: float
    max_iter: int | None
    start: Solution | None = None

    def run(self, weight: Floats) -> tuple[Spectrum, Solution]:
        data, rows = self.whitener(weight), np.flatnonzero(weight)
        if self.classifier is None:
            y = 2.0 * data.label - 1
            cost = data.share[:, None] * class_costs(y, self.pis)
            problem, start = MarginProblem.of_classifier(data.z, y, cost), None  # z has new axes
        else:
            problem = self.classifier.problem(weight[None, :], self.pis, rows)
            start = self.start and self.start.of_centres(rows)
        solution = solve(problem, Hinge(), self.lam, tol=self.tol, max_iter=self.max_iter, start=start)
        if self.classifier is None:
            return Spectrum.of_factor((data.to_columns @ solution.coefficients[:-1, :, 0]).T), solution
        negative_votes = (problem.values(solution.coefficients) < 0).sum(axis=(1, 2))
        return data.spectrum(between_slices(data, negative_votes)), solution

    def resolve(self, weight: Floats) -> Spectrum:
        return self.run(np.asarray(weight, dtype=float))[0]

    def fit(self, name: str, *lines: tuple[str, str]) -> WorkingFit:
        sample = self.whitener.sample
        spectrum, solution = self.run(sample.weight)
        notes = self.whitener.notes
        rank = int(np.sum(spectrum.values > 1e-10 * max(spectrum.values[0], 1e-10)))
        if rank < min(3, len(spectrum.values), len(self.pis)):
            notes += (f"The working matrix has rank {rank}; any direction beyond that is arbitrary.",)
        return WorkingFit(
            name,
            spectrum,
            sample,
            replace(self, start=solution).resolve,
            max_dimension=len(self.pis) if len(self.pis) < sample.x.shape[1] else None,
            converged=solution.optimality <= self.tol,
            optimality=solution.optimality,
            iterations=solution.iterations,
            settings=(*lines, ("Class weights", describe_grid(self.pis))),
            notes=notes,
        )


@serial_blas()
def fit_pre(
    sample: Sample,
    *,
    pi: int | tuple[float, ...] = 9,
    C: float = 1.0,
    kernel_bandwidth: float | None = None,
    rank: int | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    seed: int = 0,
) -> WorkingFit:
    """Probability-enhanced SIR (Shin et al., 2014): slice by how many of the machines call a row negative.

    Each minimises ‖f‖² / 2 + C Σ w_π(yᵢ) [1 − yᵢ f(xᵢ)]₊ with a Gaussian kernel.
    """
    require_two_classes(sample, "pre")
    whitener, lam = Whitener.of(sample), 1 / (C * sample.total)
    rank = rank or int(np.clip(2 * sample.x.shape[1], 400, 1500))  # the penalty hides finer features
    settings = Settings("hinge", "naive", (lam,), pi, kernel_bandwidth=kernel_bandwidth, rank=rank, seed=seed)
    study = published_study(sample, settings)
    machines = _Machines(whitener, study.classifier(sample), study.pis, lam, tol or 1e-4, max_iter)
    return machines.fit("PRE", ("C", f"{C:g}"), ("Kernel", study.features.describe()))


@serial_blas()
def fit_pwsvm(
    sample: Sample,
    *,
    lam: float = 100.0,
    pi: int | tuple[float, ...] = 9,
    tol: float | None = None,
    max_iter: int | None = None,
) -> WorkingFit:
    """The linear principal weighted SVM (Shin et al., 2017): M = Σ ββᵀ over π.

    Each (α, β) minimises βᵀΣβ + (λ / n) Σ w_π(yᵢ) [1 − yᵢ {α + βᵀ(xᵢ − x̄)}]₊. On whitened predictors that
    is (13) with a linear kernel and the penalty 2 / λ.
    """
    require_two_classes(sample, "pwsvm")
    pis = pi_grid(pi, sample.event_rate)
    machines = _Machines(Whitener.of(sample), None, pis, 2 / lam, tol or 1e-6, max_iter)
    return machines.fit("PWSVM", ("lambda", f"{lam:g}"))
