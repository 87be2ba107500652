"""The two kinds of estimate behind a fit, on the q columns of the sample. Each computes a thing once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Protocol

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.checks import Run
from sdrbinary.core.resamples import DEFAULT_RESAMPLES, resample_count
from sdrbinary.core.sample import Floats, Sample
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


class Estimate(Protocol):
    n_boot: ClassVar[int | None]
    """The resamples behind the errors and the tests, or None if they come from a likelihood."""

    @property
    def name(self) -> str: ...
    @property
    def working(self) -> WorkingFit:
        """The estimator's own working matrix, or for a refinement the paper's, which is made on first use."""

    @property
    def spectrum(self) -> Spectrum:
        """Of the working matrix that is reported, whose d leading eigenvectors span `loadings`."""

    @property
    def d_rule(self) -> str:
        """How d was set: "given", "evidence" or "ladle"."""

    @property
    def ladle(self) -> LadleCurves | None:
        """The one that chose d."""

    @property
    def evidence(self) -> dict[int, float] | None: ...
    @property
    def loadings(self) -> Floats:
        """(q, d), orthonormal, for the columns of `loading_scale`."""

    @property
    def loading_scale(self) -> LoadingScale: ...

    @property
    def basis(self) -> Floats:
        """(q, d): the same directions as slopes on the sample's columns. Only a factor's rows differ."""

    @property
    def basis_errors(self) -> Floats: ...

    @property
    def risk(self) -> RiskModel: ...
    @property
    def freedom(self) -> float:
        """The effective number of parameters of `risk`."""

    @property
    def llf(self) -> float:
        """The log-likelihood of `risk`."""

    @property
    def converged(self) -> bool: ...
    @property
    def optimality(self) -> float: ...

    @property
    def iterations(self) -> int: ...

    @property
    def max_dimension(self) -> int | None:
        """The most directions that the estimator can give, if the columns are not its only limit."""

    @property
    def notes(self) -> tuple[str, ...]: ...
    @property
    def loading_errors(self) -> Floats: ...
    @property
    def tests(self) -> TermTests: ...
    @property
    def errors_at_hand(self) -> bool:
        """Whether the errors and the tests need no further resampling."""

    def scores(self, x: Floats) -> Floats: ...
    def at_dimension(self, d: int) -> "Estimate": ...
    def resampled(self, n_boot: int, run: Run) -> Resamples: ...
    def ladle_curves(self, n_boot: Any, run: Run, rule: str) -> LadleCurves:
        """The ladle of `spectrum`, from the default count of resamples if `n_boot` is None."""

    def refined(self, purpose: str) -> "RefinedEstimate":
        """This estimate, or a refusal of `purpose` if it has no likelihood."""


@dataclass(frozen=True, eq=False)
class RefinedEstimate:
    """Directions and a link that were fitted together, by penalised likelihood."""

    sample: Sample
    refinement: Refinement
    d_rule: str
    n_boot: ClassVar[int | None] = None
    ladle = None
    max_dimension = None
    errors_at_hand = True

    @property
    def name(self) -> str:
        return "Refined wOPG"

    @property
    def working(self) -> WorkingFit:
        return self.refinement.working

    @cached_property
    def spectrum(self) -> Spectrum:
        return spectrum_of(self.refinement)

    @property
    def evidence(self) -> dict[int, float]:
        return dict(sorted(self.refinement.evidence.items()))

    @property
    def basis(self) -> Floats:
        return self.refinement.basis

    @property
    def loadings(self) -> Floats:
        return self.refinement.loadings

    @property
    def loading_scale(self) -> LoadingScale:
        return self.refinement.problem.loading_scale

    @cached_property
    def basis_errors(self) -> Floats:
        return errors.loading_errors(self.refinement, as_slopes=True)

    @property
    def risk(self) -> RiskModel:
        return self.refinement.risk

    @property
    def freedom(self) -> float:
        return self.risk.freedom

    @cached_property
    @serial_blas()
    def llf(self) -> float:
        return float(self.refinement.source.sum(partial(_log_likelihood, self.risk))[0])

    @property
    def converged(self) -> bool:
        return bool(self.refinement.converged)

    @property
    def optimality(self) -> float:
        return self.refinement.gap

    @property
    def iterations(self) -> int:
        return self.refinement.model.steps

    @property
    def notes(self) -> tuple[str, ...]:
        return self.refinement.notes

    @cached_property
    @serial_blas()
    def loading_errors(self) -> Floats:
        return errors.loading_errors(self.refinement)

    @cached_property
    @serial_blas()
    def tests(self) -> TermTests:
        return coordinate_tests(self.refinement)

    @cached_property
    @serial_blas()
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

    @cached_property
    def refits(self) -> Refits:
        return Refits(self.refinement, self.sample)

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

    def refined(self, purpose: str) -> "RefinedEstimate":
        return self


@dataclass(frozen=True, eq=False)
class UnrefinedEstimate:
    """The leading eigenvectors of a working matrix. A link and a bootstrap are added on first use."""

    sample: Sample
    working: WorkingFit
    d: int
    d_rule: str
    run: Run
    ladle: LadleCurves | None = None
    n_boot: ClassVar[int | None] = DEFAULT_RESAMPLES
    evidence = None
    loading_scale = LoadingScale()

    @property
    def name(self) -> str:
        return self.working.name

    @property
    def spectrum(self) -> Spectrum:
        return self.working.spectrum

    @cached_property
    @serial_blas()
    def basis(self) -> Floats:
        return oriented(self.sample, self.working.spectrum.basis(self.d))

    @property
    def loadings(self) -> Floats:
        return self.basis

    @property
    def basis_errors(self) -> Floats:
        return self.loading_errors

    @cached_property
    @serial_blas()
    def risk(self) -> RiskModel:
        return unrefined_risk(self.sample, self.working, self.basis, self.run.seed)

    @property
    def freedom(self) -> float:
        return self.risk.freedom + self.d * (len(self.basis) - self.d)

    @cached_property
    @serial_blas()
    def llf(self) -> float:
        return float(self.sample.sum(partial(_log_likelihood, self.risk))[0])

    @property
    def converged(self) -> bool:
        return bool(self.working.converged)

    @property
    def optimality(self) -> float:
        return self.working.optimality

    @property
    def iterations(self) -> int:
        return self.working.iterations

    @property
    def max_dimension(self) -> int | None:
        return self.working.max_dimension

    @property
    def notes(self) -> tuple[str, ...]:
        return self.working.notes

    @cached_property
    def resamples(self) -> Resamples:
        return self.resampled(DEFAULT_RESAMPLES, self.run)

    @property
    def loading_errors(self) -> Floats:
        return self.resamples.bases.std(axis=0, ddof=1) if self.d else self.basis

    @cached_property
    @serial_blas()
    def tests(self) -> TermTests:
        return wald_tests(self.resamples, self.working.spectrum, self.sample.term)

    @property
    def errors_at_hand(self) -> bool:
        return "resamples" in vars(self)

    def scores(self, x: Floats) -> Floats:
        return x @ self.basis

    def at_dimension(self, d: int) -> "UnrefinedEstimate":
        return replace(self, working=_working_at(self.working, d), d=d, d_rule="given")

    def resampled(self, n_boot: int, run: Run) -> Resamples:
        return run_bootstrap(self.sample, self.working, self.basis, n_boot, run)

    @cached_property
    def _usual_ladle(self) -> LadleCurves:
        return self.ladle or run_ladle(self.working, ladle_count(self.working), self.run)

    def ladle_curves(self, n_boot: Any, run: Run, rule: str) -> LadleCurves:
        count = ladle_count(self.working, n_boot)
        is_usual = (run, count, rule) == (self.run, ladle_count(self.working), "scaled")
        return self._usual_ladle if is_usual else run_ladle(self.working, count, run, rule)

    def refined(self, purpose: str) -> RefinedEstimate:
        raise ValueError(
            f"{purpose} needs the likelihood of a refined fit, and {self.name} has none. "
            "Fit with wopg, and leave refine at its default."
        )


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
    return estimate.risk.scores if isinstance(estimate, RefinedEstimate) else estimate.basis.__rmatmul__
