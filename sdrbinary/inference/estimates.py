"""The two kinds of estimate behind a fit, on the q columns of the sample. Each computes a thing once."""

# mypy takes a cached property for read-only, and so would not let one stand for an attribute.
# mypy: disable-error-code="override"

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.checks import Run
from sdrbinary.core.resamples import DEFAULT_RESAMPLES, resample_count
from sdrbinary.core.sample import Floats, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.threads import serial_blas
from sdrbinary.inference import errors
from sdrbinary.inference.bootstrap import Resamples, run_bootstrap, wald_tests
from sdrbinary.inference.margins import Test
from sdrbinary.inference.refits import Refits, spectrum_of, with_fixed_form
from sdrbinary.inference.risk_errors import RiskErrors
from sdrbinary.inference.stability import LADLE_REFITS, refined_ladle
from sdrbinary.inference.sufficiency import sufficiency_test
from sdrbinary.inference.tests import coordinate_tests
from sdrbinary.refine import Refinement, RiskModel, oriented, unrefined_risk
from sdrbinary.refine.model.columns import LoadingScale
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.ladle import LadleCurves, ladle_count, run_ladle

TermTests = tuple[Floats, Floats, Floats]
"""The statistic, degrees of freedom and p-value of each term of the sample."""


def _log_likelihood(risk: RiskModel, block: Sample) -> Sums:
    risks = risk.probabilities(block.covariates)
    return (block.weight @ np.log(risks[np.arange(block.n_rows), block.label]),)


class Estimate(ABC):
    """What every fit has. The attributes that are costly are cached properties of each kind."""

    name: str
    d: int
    d_rule: str
    """How d was set: "given", "evidence" or "ladle"."""
    ladle: LadleCurves | None = None
    """The one that chose d."""
    evidence: dict[int, float] | None = None
    max_dimension: int | None = None
    """The most directions that the estimator can give, if the columns are not its only limit."""
    source: RowSource
    converged: bool
    optimality: float
    iterations: int
    notes: tuple[str, ...]
    working: WorkingFit
    """The estimator's own working matrix, or for a refinement the paper's, which is made on first use."""
    spectrum: Spectrum
    """Of the working matrix that is reported, whose d leading eigenvectors span `loadings`."""
    loadings: Floats
    """(q, d), orthonormal, for the columns of `loading_scale`."""
    loading_scale: LoadingScale
    basis: Floats
    """(q, d): the same directions as slopes on the sample's columns. Only a factor's rows differ."""
    risk: RiskModel
    predictor: RiskModel
    """The same risks, perhaps without the directions, which then need not be found."""
    freedom: float
    """The effective number of parameters of `risk`."""
    n_boot: int | None = None
    """The resamples behind the errors and the tests, or None if they come from a likelihood."""
    loading_errors: Floats
    basis_errors: Floats
    tests: TermTests

    @cached_property
    @serial_blas()
    def llf(self) -> float:
        """The log-likelihood of `risk`."""
        return float(self.source.sum(partial(_log_likelihood, self.risk))[0])

    @property
    def used(self) -> Mask:
        """(q,): the columns that some direction reads."""
        return np.asarray(self.basis.any(axis=1))

    @property
    def slope_bounds(self) -> Floats:
        """(q,): the largest slope that a loading of one can stand for."""
        return self.loading_scale.bounds(len(self.basis))

    @property
    def errors_at_hand(self) -> bool:
        """Whether the errors and the tests need no further resampling."""
        return self.n_boot is None or "resamples" in vars(self)

    @abstractmethod
    def scores(self, x: Floats) -> Floats: ...
    @abstractmethod
    def at_dimension(self, d: int) -> "Estimate": ...
    @abstractmethod
    def resampled(self, n_boot: int, run: Run) -> Resamples: ...
    @abstractmethod
    def ladle_curves(self, n_boot: Any, run: Run, rule: str) -> LadleCurves:
        """The ladle of `spectrum`, from the default count of resamples if `n_boot` is None."""

    def refined(self, purpose: str) -> "RefinedEstimate":
        """This estimate, or a refusal of `purpose` if it has no likelihood."""
        if isinstance(self, RefinedEstimate):
            return self
        raise ValueError(
            f"{purpose} needs the likelihood of a refined fit, and {self.name} has none. "
            "Fit with wopg, and leave refine at its default."
        )


def _from(path: str) -> Any:
    """An attribute that is read from another when it is first needed."""
    return cached_property(attrgetter(path))


class RefinedEstimate(Estimate):
    """Directions and a link that were fitted together, by penalised likelihood."""

    name = "Refined wOPG"

    def __init__(self, sample: Sample, refinement: Refinement, d_rule: str) -> None:
        self.sample, self.refinement, self.source = sample, refinement, refinement.source
        self.d, self.d_rule, self.evidence = refinement.d, d_rule, refinement.evidence
        self.converged, self.optimality = bool(refinement.converged), refinement.gap
        self.iterations, self.freedom = refinement.model.steps, refinement.model.laplace.freedom
        self.refits = Refits(refinement, sample)

    working = _from("refinement.working")
    notes = _from("refinement.notes")
    loadings = _from("refinement.loadings")
    loading_scale = _from("refinement.problem.loading_scale")
    basis = _from("refinement.basis")
    risk = _from("refinement.risk")
    predictor = _from("refinement.predictor")

    @cached_property
    def spectrum(self) -> Spectrum:
        return spectrum_of(self.refinement)

    @cached_property
    def basis_errors(self) -> Floats:
        return errors.loading_errors(self.refinement, as_slopes=True)

    @cached_property
    def loading_errors(self) -> Floats:
        return errors.loading_errors(self.refinement)

    @cached_property
    def tests(self) -> TermTests:
        return coordinate_tests(self.refinement)

    @cached_property
    def sufficiency(self) -> Test:
        return Test(*map(float, sufficiency_test(self.refinement)))

    @cached_property
    def risk_errors(self) -> RiskErrors:
        return RiskErrors.of(self.refinement)

    @cached_property
    def row_errors(self) -> RiskErrors:
        """Those of a row's risk. A saved fit holds them, so they do not reveal the fitted rows."""
        return self.risk_errors.without_rows(self.refinement)

    def scores(self, x: Floats) -> Floats:
        return self.risk.scores(x)

    def at_dimension(self, d: int) -> "RefinedEstimate":
        return RefinedEstimate(self.sample, self.refinement.at_dimension(d), "given")

    def resampled(self, n_boot: int, run: Run) -> Resamples:
        self.require_every_row("bootstrap")
        working = with_fixed_form(self.refinement, self.sample, self.name)
        return run_bootstrap(self.sample, working, self.loadings, n_boot, run)

    @serial_blas()
    def ladle_curves(self, n_boot: Any, run: Run, rule: str) -> LadleCurves:
        return refined_ladle(self.refits, self.name, resample_count(n_boot, LADLE_REFITS), run, rule)

    def require_every_row(self, purpose: str) -> None:
        """Refuse to measure the spread of a fit on only some of its rows, which would overstate it."""
        if self.sample.n_rows < self.refinement.source.n_rows:
            raise ValueError(
                f"{purpose} refits the table in memory, and this one is held in parts. Use loadings_se, or "
                "fit a pandas frame."
            )


class UnrefinedEstimate(Estimate):
    """The leading eigenvectors of a working matrix. A link and a bootstrap are added on first use."""

    n_boot = DEFAULT_RESAMPLES
    loading_scale = LoadingScale()

    def __init__(
        self,
        sample: Sample,
        working: WorkingFit,
        d: int,
        d_rule: str,
        run: Run,
        ladle: LadleCurves | None = None,
    ) -> None:
        self.sample = self.source = sample
        self.working, self.d, self.d_rule, self.run, self.ladle = working, d, d_rule, run, ladle
        self.name, self.notes, self.spectrum = working.name, working.notes, working.spectrum
        self.converged, self.optimality = bool(working.converged), working.optimality
        self.iterations, self.max_dimension = working.iterations, working.max_dimension

    loadings = _from("basis")
    basis_errors = _from("loading_errors")
    predictor = _from("risk")

    @cached_property
    @serial_blas()
    def basis(self) -> Floats:
        return oriented(self.sample, self.spectrum.basis(self.d))

    @cached_property
    @serial_blas()
    def risk(self) -> RiskModel:
        return unrefined_risk(self.sample, self.working, self.basis, self.run.seed)

    @cached_property
    def freedom(self) -> float:
        return self.risk.freedom + self.d * (len(self.basis) - self.d)

    @cached_property
    def resamples(self) -> Resamples:
        return self.resampled(DEFAULT_RESAMPLES, self.run)

    @cached_property
    def loading_errors(self) -> Floats:
        return self.resamples.bases.std(axis=0, ddof=1) if self.d else self.basis

    @cached_property
    @serial_blas()
    def tests(self) -> TermTests:
        return wald_tests(self.resamples, self.working.spectrum, self.sample.term)

    def scores(self, x: Floats) -> Floats:
        return x @ self.basis

    def at_dimension(self, d: int) -> "UnrefinedEstimate":
        return UnrefinedEstimate(self.sample, _working_at(self.working, d), d, "given", self.run, self.ladle)

    def resampled(self, n_boot: int, run: Run) -> Resamples:
        return run_bootstrap(self.sample, self.working, self.basis, n_boot, run)

    @cached_property
    def _usual_ladle(self) -> LadleCurves:
        return self.ladle or run_ladle(self.working, ladle_count(self.working), self.run)

    def ladle_curves(self, n_boot: Any, run: Run, rule: str) -> LadleCurves:
        count = ladle_count(self.working, n_boot)
        is_usual = (run, count, rule) == (self.run, ladle_count(self.working), "scaled")
        return self._usual_ladle if is_usual else run_ladle(self.working, count, run, rule)


def _working_at(working: WorkingFit, d: int) -> WorkingFit:
    return working.at_dimension(d) if working.at_dimension and d > 0 else working


def unrefined_estimate(sample: Sample, working: WorkingFit, d: int | None, run: Run) -> UnrefinedEstimate:
    """The ladle chooses d if it is None."""
    if d is not None:
        return UnrefinedEstimate(sample, working, d, "given", run)
    ladle = run_ladle(working, ladle_count(working), run)
    return UnrefinedEstimate(sample, _working_at(working, ladle.d), ladle.d, "ladle", run, ladle)


def scores_of(estimate: Estimate) -> Callable[[Floats], Floats]:
    """`estimate.scores`, without the rows that the estimate holds."""
    return estimate.basis.__rmatmul__ if isinstance(estimate, UnrefinedEstimate) else estimate.risk.scores
