"""The methods of a fit that say how firm its directions are."""

from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.api.likelihood import Fitted
from sdrbinary.api.resampling import Bootstrap, Ladle
from sdrbinary.core import checks
from sdrbinary.core.resamples import MAX_RESAMPLES, resample_count
from sdrbinary.effects.findings import checked_alpha
from sdrbinary.formats.labels import as_index, by_direction
from sdrbinary.inference.margins import critical_value
from sdrbinary.reports import description
from sdrbinary.reports.stability import Stability, stability_of


class UncertaintyMethods(Fitted):
    def ladle(
        self,
        n_boot: int | None = None,
        *,
        rule: str = "scaled",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Ladle:
        """Estimate d by the ladle of the paper's section 4.1, from resamples of the working matrix.

        Parameters
        ----------
        n_boot : int, optional
            The number of resamples. By default a refined fit takes 10 whole refits, which `stability`
            shares. Another takes 200 resamples, or fewer past 10,000 rows.
        rule : {"scaled", "paper"}, default "scaled"
            "paper" has the paper's range of k and its scale for the eigenvalues.
        random_state, n_jobs, progress : optional
            They default to those of the fit.

        Returns
        -------
        Ladle
            Its ``d`` is the estimate, and its ``plot()`` shows how clear that is.

        Examples
        --------
        >>> y, X, _ = sdr.datasets.make_model("IV")
        >>> sdr.wopg(y, X).ladle().d
        2
        """
        run = self._run.overridden(random_state, n_jobs, progress)
        return Ladle(**vars(self._estimate.ladle_curves(n_boot, run, rule)))

    def stability(
        self,
        n_draws: int = 50,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Stability:
        """Repeat the whole fit on subsamples, to see how often it has each d and each term.

        A d that was given stays as it is.

        Parameters
        ----------
        n_draws : int, default 50
            The number of subsamples, each with three quarters of the rows or of the clusters.
        random_state, n_jobs, progress : optional
            They default to those of the fit.

        Returns
        -------
        Stability
            The share of each d and of each term, and how far the directions move.
        """
        estimate, is_given = self._estimate.refined("stability"), self._estimate.d_rule == "given"
        estimate.require_every_row("stability")
        n_draws = checks.whole("n_draws", n_draws, 2, MAX_RESAMPLES)
        run = self._run.overridden(random_state, n_jobs, progress)
        refits = estimate.refits.first(
            n_draws, estimate.basis.shape[1] if is_given else None, run, "Stability"
        )
        return stability_of(self._design, estimate.refits.own, refits, is_given)

    def term_path(self, max_terms: int = 20) -> pd.DataFrame:
        """The terms in the order that best repeats the fit's risks, and how much the first few keep.

        Parameters
        ----------
        max_terms : int, default 20
            The most terms to list. Only terms that the fit uses are listed; for a fit with the option
            `max_terms`, those that it would use without it.

        Returns
        -------
        DataFrame
            Indexed by term, in order of entry. Its column ``kept`` is the share of the fit's gain over the
            base rate, or over the adjusting terms and the offset, that the terms so far keep.

        Examples
        --------
        >>> y, X, _ = sdr.datasets.make_model("IV")
        >>> sdr.wopg(y, X).term_path().columns.tolist()
        ['kept']
        """
        length, design = checks.whole("max_terms", max_terms, 1), self._design
        steps = self._estimate.refined("term_path").refinement.path(length)
        names = design.terms_of(design.varies)
        index = as_index([names[step.term] for step in steps]).rename("term")
        return pd.DataFrame({"kept": [step.kept for step in steps]}, index, dtype=float)

    def bootstrap(
        self,
        n_boot: int | None = None,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Bootstrap:
        """Measure how far the subspace, the eigenvalues and the loadings move over resamples.

        d, the tuning, the selected predictors and the curves stay fixed; `stability` chooses them again.

        Parameters
        ----------
        n_boot : int, default 200
            The number of resamples.
        random_state, n_jobs, progress : optional
            They default to those of the fit.

        Returns
        -------
        Bootstrap
            The resampled values, and their spread.
        """
        run = self._run.overridden(random_state, n_jobs, progress)
        resamples = self._estimate.resampled(resample_count(n_boot), run)
        return Bootstrap(self._design, self._estimate, resamples)

    @property
    def loadings_se(self) -> pd.DataFrame:
        """Standard errors of `loadings`, NaN where dropped: from the likelihood, or a bootstrap run once."""
        return by_direction(description.loading_errors(self._design, self._estimate), self._design.names)

    @property
    def bse(self) -> pd.DataFrame:
        """Standard errors of `params`, conditional on d and on the selected predictors."""
        design, estimate = self._design, self._estimate
        errors = description.where_used(design, estimate.basis, estimate.basis_errors)
        return by_direction(errors / design.scales[:, None], design.names)

    def conf_int(self, alpha: float = 0.05) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Give confidence intervals for `params`.

        Parameters
        ----------
        alpha : float, default 0.05
            One less the level.

        Returns
        -------
        lower, upper : DataFrame
            Each is shaped like `params`, and lies within what loadings of unit length allow.
        """
        design, estimate = self._design, self._estimate
        margin = critical_value(checked_alpha(alpha), design.sample.sampling.df) * self.bse
        # Loadings have unit length, so cutting the limits at what that allows costs no coverage.
        bounds = design.per_unit(estimate.slope_bounds[:, None])
        slopes = by_direction(design.per_unit(estimate.basis), design.names)
        lower, upper = np.maximum(slopes - margin, -bounds), np.minimum(slopes + margin, bounds)
        return lower, upper
