"""The results class that every estimator returns."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdrbinary.api import description
from sdrbinary.api.contrasts import effect_curve
from sdrbinary.api.effects import EffectMethods
from sdrbinary.api.equation import Equation
from sdrbinary.api.findings import Prediction, checked_alpha
from sdrbinary.api.lazy import lazy_risks, lazy_scores
from sdrbinary.api.plot_data import PlotData
from sdrbinary.api.resampling import Bootstrap, Ladle
from sdrbinary.api.stability import Stability
from sdrbinary.api.validation import ValidationMethods
from sdrbinary.core import checks
from sdrbinary.core.conditions import ConvergenceWarning, warn
from sdrbinary.core.resamples import MAX_RESAMPLES, resample_count
from sdrbinary.core.sample import Floats, Mask
from sdrbinary.core.threads import serial_blas
from sdrbinary.design.containers import is_dask_frame
from sdrbinary.inference.margins import Estimates
from sdrbinary.reports import account
from sdrbinary.reports.labels import as_index, by_class, by_direction, direction_names
from sdrbinary.reports.plots import draw
from sdrbinary.reports.records import Facts, FitRecord
from sdrbinary.reports.summary import summary_of
from sdrbinary.working.fit import WorkingFit

if TYPE_CHECKING:
    from sdrbinary.reports.formats.statsmodels import PageSummary


@dataclass(frozen=True, eq=False, repr=False)
class Results(EffectMethods, ValidationMethods):
    """A fitted reduction. It is immutable: every table that it returns is a fresh copy.

    The p predictors are the columns of the model matrix, so a categorical one counts once for each dummy.
    """

    # The estimate

    @property
    def name(self) -> str:
        """Which estimator ran."""
        return self.estimate.name

    @property
    def d(self) -> int:
        """The number of directions."""
        return self.estimate.basis.shape[1]

    @property
    def d_rule(self) -> str:
        """How d was set: "given", "evidence" or "ladle"."""
        return self.estimate.d_rule

    @property
    def working(self) -> WorkingFit:
        return self.estimate.working

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self.design.n_used

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels. Of two, the second is the event."""
        return self.design.classes

    @property
    def converged(self) -> bool:
        """Whether every solve met its tolerance."""
        return self.estimate.converged

    @property
    def optimality(self) -> float:
        """The largest relative gradient norm or duality gap at which a solve stopped."""
        return self.estimate.optimality

    @property
    def eigenvalues(self) -> Floats:
        """All p eigenvalues of the working matrix, descending."""
        return description.eigenvalues(self.design, self.estimate)

    @property
    def working_matrix(self) -> pd.DataFrame:
        """p × p. For a refined fit, the mean outer product of the gradients of its risks, of rank d."""
        spectrum, names = self.estimate.spectrum, as_index(self.design.names)
        root = self.design.pad(spectrum.vectors * np.sqrt(spectrum.values))
        return pd.DataFrame(root @ root.T, index=names, columns=names, copy=False)

    @property
    def loadings(self) -> pd.DataFrame:
        """p × d, orthonormal, on the standardised scale. The risk rises, on average, along each column."""
        return by_direction(self.design.pad(self.estimate.basis), self.design.names)

    @property
    def params(self) -> pd.DataFrame:
        """The same directions, per unit of the original predictors."""
        return by_direction(self.design.per_unit(self.estimate.basis), self.design.names)

    @property
    def selected(self) -> list[Hashable]:
        """The names of the predictors that the directions use; a categorical one appears once."""
        return self.design.terms_of(np.asarray(self.design.pad(self.estimate.basis).any(axis=1)))

    @property
    def smooths(self) -> list[Hashable]:
        """The names of the columns with a curve of their own. Each is a direction by itself."""
        return [self.design.names[j] for j in description.smoothed_columns(self.design, self.estimate)]

    @property
    def shares(self) -> pd.Series:
        """How much each direction of a refined fit moves the risks: descending, and summing to one."""
        shares = self.estimate.refined("shares").refinement.shares
        return pd.Series(shares, direction_names(self.d), name="share", copy=True)

    @property
    def evidence(self) -> pd.Series | None:
        """For a refined fit, the log evidence of each d that was tried, relative to d = 0."""
        evidence = self.estimate.evidence
        return (
            None if evidence is None else pd.Series(evidence, name="evidence", dtype=float).rename_axis("d")
        )

    def with_dimension(self, d: int) -> "Results":
        """A new fit with d directions, reusing what does not depend on d."""
        d = checks.dimension(d, self.design.varies, self.working.max_dimension, self.working.name)
        return announced(
            replace(self, estimate=self.estimate.at_dimension(d), refit=replace(self.refit, d=d))
        )

    # New rows

    @property
    def _used(self) -> Mask:
        return np.asarray(self.estimate.basis.any(axis=1))

    @serial_blas()
    def transform(self, X: Any = None) -> pd.DataFrame:
        """``(X - training mean) @ params``, after any monotone transforms; by default for the rows used.

        Columns are matched by name, the index is kept, and a row with a missing cell gets missing scores.
        Only the predictors that the directions use are needed. The scores of a Dask frame are lazy.
        """
        if is_dask_frame(X):
            return lazy_scores(self.design, self.estimate, X)
        covariates, index, incomplete = self.design.covariates(X, self._used, directions_only=True)
        return by_direction(_blanked(self.estimate.scores(covariates.x), incomplete), index)

    @serial_blas()
    def predict(self, X: Any = None, *, offset: Any = None) -> pd.Series | pd.DataFrame:
        """The probability of the event, for new rows or by default for the rows used.

        With more than two classes there is a column for each. `offset` is that of the new rows, unless the
        fit reads it from a column of theirs. The probabilities of a Dask frame are lazy.
        """
        if is_dask_frame(X):
            return lazy_risks(self.design, self.estimate, X, offset)
        covariates, index, incomplete = self.design.covariates(X, self._used, offset)
        risks = _blanked(self.estimate.risk.probabilities(covariates), incomplete)
        return by_class(risks, index, self.classes, "probability")

    @serial_blas()
    def get_prediction(self, X: Any = None, *, offset: Any = None) -> Prediction:
        """The same probabilities, with errors and intervals that allow for the directions and the link."""
        estimate = self.estimate.refined("get_prediction")
        covariates, index, incomplete = self.design.covariates(X, self._used, offset)
        risks = _blanked(estimate.risk.probabilities(covariates), incomplete)
        errors = _blanked(estimate.risk_errors(estimate.risk, covariates), incomplete)
        df = self.design.sample.sampling.df
        return Prediction(Estimates.of_risks(risks, errors, df), index, self.classes)

    # The uncertainty of the directions

    def ladle(
        self,
        n_boot: int | None = None,
        *,
        rule: str = "scaled",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Ladle:
        """The ladle estimate of d (section 4.1), from `n_boot` resamples of the working matrix.

        By default a refined fit takes 10 whole refits, which `stability` shares. Another takes 200 resamples,
        or fewer past 10,000 rows. The rule "paper" has the paper's range and scale. The other options default
        to those of the fit.
        """
        run = self.run.overridden(random_state, n_jobs, progress)
        return Ladle(**vars(self.estimate.laddled(n_boot, run, rule)))

    def stability(
        self,
        n_draws: int = 50,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Stability:
        """The whole fit again on subsamples: how often it has each d and each term, and how far it moves.

        A d that was given stays as it is. The other options default to those of the fit.
        """
        estimate, is_given = self.estimate.refined("stability"), self.d_rule == "given"
        estimate.require_every_row("stability")
        n_draws = checks.whole("n_draws", n_draws, 2, MAX_RESAMPLES)
        run = self.run.overridden(random_state, n_jobs, progress)
        refits = estimate.refits.first(n_draws, self.d if is_given else None, run, "Stability")
        return Stability.of(self.design, estimate.refits.own, refits, is_given)

    def bootstrap(
        self,
        n_boot: int | None = None,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Bootstrap:
        """How far the subspace, the eigenvalues and the loadings move over `n_boot` (200) resamples.

        d, the tuning, the selected predictors and the curves stay fixed; `stability` chooses them again. The
         other options default to those of the fit.
        """
        run = self.run.overridden(random_state, n_jobs, progress)
        resamples = self.estimate.resampled(resample_count(n_boot), run)
        return Bootstrap(self.design, self.estimate.basis, resamples, self.estimate.n_boot is None)

    @property
    def loadings_se(self) -> pd.DataFrame:
        """Standard errors of `loadings`, NaN where dropped: from the likelihood, or a bootstrap run once."""
        return by_direction(description.loading_errors(self.design, self.estimate), self.design.names)

    @property
    def bse(self) -> pd.DataFrame:
        """Standard errors of `params`, conditional on d and on the selected predictors."""
        return self.loadings_se.div(self.design.scales, axis=0)

    def conf_int(self, alpha: float = 0.05) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The limits of 1 − alpha intervals, each shaped like `params`, and within ±1 as loadings."""
        limits = description.loading_limits(self.design, self.estimate, checked_alpha(alpha))
        lower, upper = (
            by_direction(limit / self.design.scales[:, None], self.design.names) for limit in limits
        )
        return lower, upper

    # Reports

    @serial_blas()
    def record(self, tests: bool | None = None) -> FitRecord:
        """What the summary is written from. By default it has tests unless they need a bootstrap."""
        return description.fit_record(
            self, self.estimate.n_boot is None if tests is None else checks.flag("tests", tests)
        )

    @property
    def facts(self) -> Facts:
        """The (label, value) lines at the head of the summary."""
        return account.facts(self.record())

    @property
    def notes(self) -> tuple[str, ...]:
        """Anything that calls for doubt, and then what was set aside or approximated."""
        return account.notes(self.record())

    def summary(self, *, tests: bool | None = None, max_rows: int | None = 60) -> "PageSummary":
        """A statsmodels summary, with ``as_text()``, ``as_html()``, ``as_latex()`` and ``as_csv()``.

        `tests` adds standard errors and tests. By default a refined fit has them, and another does not, since
        it needs a bootstrap. Past `max_rows` predictors, only the 20 with the largest loadings are shown.
        """
        from sdrbinary.reports.formats.statsmodels import PageSummary

        max_rows = checks.whole_or_none("max_rows", max_rows, 1)
        return PageSummary(summary_of(self.record(tests), max_rows))

    @serial_blas()
    def equation(self) -> Equation:
        """The model as tables in the original units, from which a reader can work out a row's risk."""
        return Equation.of(description.parts_of(self.design, self.estimate.refined("equation")))

    @serial_blas()
    def plot_data(self, kind: str = "scores", *, term: Hashable | None = None) -> Any:
        """What `plot` draws, as a record of `sdrbinary.reports.plots.data`."""
        data = PlotData(self.design, self.estimate, self.run.seed)
        kinds = {
            "scores": data.scores,
            "link": data.link,
            "terms": data.terms,
            "nomogram": data.nomogram,
            "loadings": data.loadings,
            "effect": lambda: effect_curve(self._scenarios(), term),
            "transforms": data.transforms,
            "scree": data.scree,
            "cv": data.cv,
            "dimension": lambda: data.evidence() or self.ladle(),
            "ladle": lambda: self.ladle(),
        }
        if (checks.choice("kind", kind, list(kinds)) == "effect") != (term is not None):
            raise ValueError(
                'plot("effect") needs the name of a variable as term, and no other kind takes one.'
            )
        return kinds[kind]()

    def plot(self, kind: str = "scores", ax: Any = None, *, term: Hashable | None = None) -> Any:
        """Draw a plot, and return the axes.

        The kinds are "scores", "link", "terms", "nomogram", "loadings", "effect" (of the variable `term`),
        "transforms", "scree", "cv", "dimension" and "ladle". "terms" has a panel for each index and each
        curve, so it takes and returns an array of axes.
        """
        return draw(self.plot_data(kind, term=term), ax)

    def to_r(self, *, rows: bool = True, row_names: bool = False) -> Any:
        """This fit as an object of class ``sdrbinary`` in the embedded R.

        `rows` includes each row's scores, class and weight, and `row_names` its label.
        """
        from sdrbinary.r_compat.export import to_r

        return to_r(self, rows=rows, row_names=row_names)

    def to_rds(self, path: str | os.PathLike[str], *, rows: bool = True, row_names: bool = False) -> None:
        """Save that object for R's ``readRDS``."""
        from sdrbinary.r_compat.export import to_rds

        to_rds(self, path, rows=rows, row_names=row_names)

    def __repr__(self) -> str:
        return (
            f"<{self.name}: d = {self.d}, {self.nobs:,} rows, p = {len(self.design.names):,}; see .summary()>"
        )


def _blanked(values: Floats, incomplete: Mask) -> Floats:
    return np.where(incomplete[:, None], np.nan, values)


def announced(fit: Results) -> Results:
    """The fit, after a warning if a solver stopped short."""
    if not fit.converged:
        warn(account.convergence_note(fit.optimality), ConvergenceWarning)
    return fit
