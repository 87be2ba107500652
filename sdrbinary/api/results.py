"""The results class that every estimator returns."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdrbinary.api.resampling import Bootstrap, Ladle
from sdrbinary.core import checks
from sdrbinary.core.conditions import ConvergenceWarning, warn
from sdrbinary.core.sample import Floats
from sdrbinary.core.threads import serial_blas
from sdrbinary.design import Design
from sdrbinary.inference.bootstrap import run_bootstrap, wald_tests
from sdrbinary.inference.draws import resample_count
from sdrbinary.inference.ladle import LadleCurves, ladle_count, run_ladle
from sdrbinary.refine import Refinement, fix_signs, unrefined_link
from sdrbinary.refine.link import Link
from sdrbinary.reports.labels import as_index, by_direction
from sdrbinary.working.fit import WorkingFit

if TYPE_CHECKING:
    from sdrbinary.reports.summary import FitSummary


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A fitted reduction. It is immutable: every table that it returns is a fresh copy.

    The p predictors are the columns of the model matrix, so a categorical one counts once for each dummy.
    """

    design: Design
    working: WorkingFit
    refinement: Refinement | None
    d: int
    """The number of directions."""
    d_rule: str
    """How d was set: "given", "evidence" or "ladle"."""
    run: checks.Run
    deciding_ladle: LadleCurves | None = None

    # The estimate

    @cached_property
    def _basis(self) -> Floats:
        return self.refinement.basis if self.refinement else fix_signs(self.working.spectrum.basis(self.d))

    @property
    def name(self) -> str:
        """Which estimator ran."""
        return (
            f"Refined {self.working.name}".replace("Naive", "naive") if self.refinement else self.working.name
        )

    @property
    def nobs(self) -> int:
        """The number of rows used. ``design.sample.total`` is the sum of their weights."""
        return len(self.design.rows)

    @property
    def classes(self) -> tuple[Any, Any]:
        """The two labels. The second is the event."""
        return self.design.classes

    @property
    def converged(self) -> bool:
        """Whether every solve met its tolerance."""
        return bool(self.working.converged and (self.refinement is None or self.refinement.converged))

    @property
    def optimality(self) -> float:
        """The largest relative gradient norm or duality gap at which a solve stopped."""
        return max(self.working.optimality, self.refinement.optimality if self.refinement else 0.0)

    @property
    def eigenvalues(self) -> Floats:
        """All p eigenvalues of the working matrix, descending."""
        values = self.working.spectrum.values
        return np.pad(values, (0, len(self.design.names) - len(values)))

    @property
    def working_matrix(self) -> pd.DataFrame:
        """p × p. For a refined fit, it is the wOPG matrix that the refinement started from."""
        spectrum, names = self.working.spectrum, as_index(self.design.names)
        root = self.design.pad(spectrum.vectors * np.sqrt(spectrum.values))
        return pd.DataFrame(root @ root.T, index=names, columns=names, copy=False)

    @property
    def loadings(self) -> pd.DataFrame:
        """p × d, orthonormal, on the standardised scale. The largest entry of each column is positive."""
        return by_direction(self.design.pad(self._basis), self.design.names)

    @property
    def params(self) -> pd.DataFrame:
        """The same directions, per unit of the original predictors."""
        return by_direction(self.design.per_unit(self._basis), self.design.names)

    @property
    def selected(self) -> list[Hashable]:
        """The names of the predictors that the directions use; a categorical one appears once."""
        return self.design.terms_of(np.asarray(self.design.pad(self._basis).any(axis=1)))

    @property
    def evidence(self) -> pd.Series | None:
        """For a refined fit, the log evidence of each d that was tried, relative to d = 0."""
        if self.refinement is None:
            return None
        return pd.Series(self.refinement.evidence, name="evidence", dtype=float).sort_index().rename_axis("d")

    def with_dimension(self, d: int) -> "Results":
        """A new fit with d directions, reusing what does not depend on d."""
        if self.refinement is not None:
            refinement = self.refinement.at_dimension(checks.dimension(d, self.design.varies))
            fit = replace(self, working=refinement.working, refinement=refinement, d=int(d), d_rule="given")
        else:
            d = checks.dimension(d, self.design.varies, self.working.max_dimension, self.working.name)
            fit = replace(self, working=working_at(self.working, d), d=d, d_rule="given")
        return announced(fit)

    # New rows

    @cached_property
    def link(self) -> Link:
        """The smooth map from scores to probabilities. An unrefined fit makes it on first use."""
        if self.refinement is not None:
            return self.refinement.link
        return unrefined_link(self.design.sample, self.working, self._basis, self.run.seed)

    @serial_blas()
    def transform(self, X: Any = None) -> pd.DataFrame:
        """``(X - training mean) @ params``, for new rows or by default for the rows used.

        Columns are matched by name, the index is kept, and a row with a missing cell gets missing scores.
        """
        scores, index, _ = self.design.project(X, self._basis)
        return by_direction(scores, index)

    @serial_blas()
    def predict(self, X: Any = None) -> pd.Series:
        """The probability of the event, ``classes[1]``, for new rows or by default for the rows used."""
        scores, index, incomplete = self.design.project(X, self._basis)
        probability = np.where(incomplete, np.nan, self.link.probability(scores))
        return pd.Series(probability, index=index, name="probability", copy=False)

    # Inference

    @cached_property
    def _default_ladle(self) -> Ladle:
        curves = self.deciding_ladle or run_ladle(self.working, ladle_count(self.working), self.run)
        return Ladle(**vars(curves))

    def ladle(
        self,
        n_boot: int | None = None,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Ladle:
        """The ladle estimate of d (section 4.1), from `n_boot` resamples.

        The default is 200, or fewer past 10,000 rows. The other options default to those of the fit.
        """
        run, n_boot = self.run.overridden(random_state, n_jobs, progress), ladle_count(self.working, n_boot)
        if run == self.run and n_boot == ladle_count(self.working):
            return self._default_ladle
        return Ladle(**vars(run_ladle(self.working, n_boot, run)))

    def bootstrap(
        self,
        n_boot: int | None = None,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Bootstrap:
        """How far the subspace, the eigenvalues and the loadings move over `n_boot` (200) resamples.

        d, the tuning and the selected predictors stay fixed. The other options default to those of the fit.
        """
        run = self.run.overridden(random_state, n_jobs, progress)
        refit = None if self.refinement is None else self.refinement.resolve
        draws = run_bootstrap(self.design.sample, self.working, self._basis, refit, resample_count(n_boot), run)
        return Bootstrap.of(self.design, self._basis, draws)

    @cached_property
    def _default_bootstrap(self) -> Bootstrap:
        return self.bootstrap()

    @cached_property
    def _loadings_se(self) -> Floats:
        if self.d == 0:
            return self.design.pad(self._basis)
        if self.refinement is None:
            return self._default_bootstrap.loadings_se.to_numpy()
        with serial_blas():
            return self.design.pad(self.refinement.standard_errors())

    @property
    def loadings_se(self) -> pd.DataFrame:
        """Standard errors of `loadings`: from the likelihood if refined, else from a bootstrap run once."""
        return by_direction(self._loadings_se.copy(), self.design.names)

    @property
    def bse(self) -> pd.DataFrame:
        """Standard errors of `params`, conditional on d and on the selected predictors."""
        return self.loadings_se.div(self.design.scales, axis=0)

    def conf_int(self, alpha: float = 0.05) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and upper limits of 1 − alpha normal intervals, each shaped like `params`."""
        margin = -NormalDist().inv_cdf(checks.positive("alpha", alpha, below=1) / 2) * self.bse
        return self.params - margin, self.params + margin

    @cached_property
    def _tests(self) -> tuple[Floats, Floats, Floats]:
        with serial_blas():
            return (
                self.refinement.coordinate_tests()
                if self.refinement
                else wald_tests(self._default_bootstrap.resamples, self.working.spectrum, self.design.sample.term)
            )

    def coordinate_tests(self) -> pd.DataFrame:
        """For each predictor, a test of "not needed, given the rest": `statistic`, `df` and `pvalue`.

        A categorical predictor is one term. A constant one has no degrees of freedom and a p-value of one.
        """
        every = as_index(list(dict.fromkeys(self.design.terms)))
        table = pd.DataFrame({"statistic": 0.0, "df": 0.0, "pvalue": 1.0}, index=every)
        rows = every.get_indexer(as_index(self.design.terms_of(self.design.varies)))
        table.iloc[rows] = np.column_stack(self._tests)
        return table if (table["df"] % 1).any() else table.astype({"df": int})

    # Reports

    @property
    def facts(self) -> tuple[tuple[str, str], ...]:
        """The (label, value) lines at the head of the summary."""
        from sdrbinary.reports.account import facts

        return facts(self)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was set aside or approximated, and anything that calls for doubt."""
        from sdrbinary.reports.account import notes

        return notes(self)

    def summary(self, *, tests: bool | None = None, max_rows: int | None = 60) -> "FitSummary":
        """A statsmodels summary, with ``as_text()``, ``as_html()`` and ``as_latex()``.

        `tests` adds standard errors and tests. By default a refined fit has them, and another does not, since
        it needs a bootstrap. Past `max_rows` predictors, only the 20 with the largest loadings are shown.
        """
        from sdrbinary.reports.summary import summarize

        tests = self.refinement is not None if tests is None else checks.flag("tests", tests)
        return summarize(self, tests, checks.whole_or_none("max_rows", max_rows, 1))

    def plot(self, kind: str = "scores", ax: Any = None) -> Any:
        """Draw "scores", "link", "loadings", "scree", "cv", "dimension" or "ladle", and return the axes."""
        from sdrbinary.reports.plots import plot_fit

        return plot_fit(self, kind, ax)

    def to_r(self) -> Any:
        """This fit as an object of class ``sdrbinary`` in the embedded R."""
        from sdrbinary.r_compat.export import to_r

        return to_r(self)

    def to_rds(self, path: str | os.PathLike[str]) -> None:
        """Save that object for R's ``readRDS``."""
        from sdrbinary.r_compat.export import to_rds

        to_rds(self, path)

    def __repr__(self) -> str:
        return (
            f"<{self.name}: d = {self.d}, {self.nobs:,} rows, p = {len(self.design.names):,}; see .summary()>"
        )


def working_at(working: WorkingFit, d: int) -> WorkingFit:
    return working.at_dimension(d) if working.at_dimension and d > 0 else working


def announced(fit: Results) -> Results:
    """The fit, after a warning if a solver stopped short."""
    if not fit.converged:
        from sdrbinary.reports.account import convergence_note

        warn(convergence_note(fit), ConvergenceWarning)
    return fit
