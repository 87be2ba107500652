"""The results class that every estimator returns."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.api.report_methods import ReportMethods
from sdrbinary.api.saving_methods import SavingMethods
from sdrbinary.api.validation_methods import ValidationMethods
from sdrbinary.core import checks
from sdrbinary.core.conditions import ConvergenceWarning, warn
from sdrbinary.core.sample import Floats
from sdrbinary.formats.labels import as_index, by_direction, direction_names
from sdrbinary.inference.estimates import RefinedEstimate
from sdrbinary.reports import description
from sdrbinary.reports.notes import convergence_note
from sdrbinary.working.fit import WorkingFit


@dataclass(frozen=True, eq=False, repr=False)
class Results(ReportMethods, ValidationMethods, SavingMethods):
    """A fitted reduction. It is immutable: every table that it returns is a fresh copy.

    The p predictors are the columns of the model matrix, so a categorical one counts once for each dummy.
    """

    @property
    def name(self) -> str:
        """Which estimator ran."""
        return self._estimate.name

    @property
    def d(self) -> int:
        """The number of directions."""
        return self._estimate.basis.shape[1]

    @property
    def _working(self) -> WorkingFit:
        return self._estimate.working

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self._design.n_used

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels. Of two, the second is the event."""
        return self._design.classes

    @property
    def converged(self) -> bool:
        """Whether every solve met its tolerance."""
        return self._estimate.converged

    @property
    def optimality(self) -> float:
        """The largest relative gradient norm or duality gap at which a solve stopped."""
        return self._estimate.optimality

    @property
    def eigenvalues(self) -> Floats:
        """All p eigenvalues of the working matrix, descending."""
        return description.eigenvalues(self._design, self._estimate)

    @property
    def working_matrix(self) -> pd.DataFrame:
        """p × p. For a refined fit, the mean outer product of the gradients of its risks, of rank d."""
        spectrum, names = self._estimate.spectrum, as_index(self._design.names)
        root = self._design.pad(spectrum.vectors * np.sqrt(spectrum.values))
        return pd.DataFrame(root @ root.T, index=names, columns=names, copy=False)

    @property
    def loadings(self) -> pd.DataFrame:
        """p × d, orthonormal, on the standardised scale. The risk tends to rise along each column."""
        return by_direction(self._design.pad(self._estimate.loadings), self._design.names)

    @property
    def params(self) -> pd.DataFrame:
        """The same directions, per unit of the original predictors."""
        return by_direction(self._design.per_unit(self._estimate.basis), self._design.names)

    @property
    def selected(self) -> list[Hashable]:
        """The names of the predictors that the directions use; a categorical one appears once."""
        return self._design.terms_of(np.asarray(self._design.pad(self._estimate.basis).any(axis=1)))

    @property
    def smooths(self) -> list[Hashable]:
        """The names of the columns with a curve of their own. Each is a direction by itself."""
        return [self._design.names[j] for j in description.smoothed_columns(self._design, self._estimate)]

    @property
    def additive(self) -> list[Hashable]:
        """The terms that only add to the log odds. For two classes their sum is one direction."""
        if not isinstance(self._estimate, RefinedEstimate):
            return []
        columns = np.isin(self._design.sample.term, self._estimate.refinement.additive)
        return self._design.terms_of(self._design.pad(columns.astype(float)) > 0)

    @property
    def shares(self) -> pd.Series:
        """How much each direction of a refined fit moves the risks: descending, and summing to one."""
        shares = self._estimate.refined("shares").refinement.shares
        return pd.Series(shares, direction_names(self.d), name="share", copy=True)

    @property
    def evidence(self) -> pd.Series | None:
        """For a refined fit, the log evidence of each d that was tried, relative to d = 0."""
        if (evidence := self._estimate.evidence) is None:
            return None
        return pd.Series(evidence, name="evidence", dtype=float).rename_axis("d")

    def with_dimension(self, d: int) -> "Results":
        """Fit again with d directions, reusing what does not depend on d.

        Parameters
        ----------
        d : int
            The number of directions.

        Returns
        -------
        Results
            A new fit.
        """
        d = checks.dimension(d, self._design.varies, self._estimate.max_dimension, self.name)
        return announced(
            replace(self, _estimate=self._estimate.at_dimension(d), _options=replace(self._options, d=d))
        )

    def __repr__(self) -> str:
        p = len(self._design.names)
        return f"<{self.name}: d = {self.d}, {self.nobs:,} rows, p = {p:,}; see .summary()>"


def announced(fit: Results) -> Results:
    """The fit, after a warning if a solver stopped short."""
    if not fit.converged:
        warn(convergence_note(fit.optimality), ConvergenceWarning)
    return fit
