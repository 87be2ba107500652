"""The methods of a fit that give effects and tests."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.api.likelihood import Fitted
from sdrbinary.core import checks
from sdrbinary.core.threads import serial_blas
from sdrbinary.dask import PartitionedDesign
from sdrbinary.dask.scenarios import PartitionedScenarios
from sdrbinary.effects import contrasts
from sdrbinary.effects.adjusted import AdjustedRecord, adjusted_record
from sdrbinary.effects.findings import MarginalEffects, checked_alpha
from sdrbinary.effects.marginal import marginal_effects
from sdrbinary.effects.populations import target_of
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.formats.labels import as_index
from sdrbinary.inference.margins import Test
from sdrbinary.reports.description import term_tests


class EffectQuestions(ABC):
    """Effects come from a refit in which the variable asked about is free: see docs/effects.md."""

    @abstractmethod
    def _tables(self, by: Any, data: Any) -> Iterable[Scenarios]:
        """The rows that effects are averaged over: one table's, or those of each imputed one."""

    @serial_blas()
    def get_margeff(
        self,
        at: str = "overall",
        method: str = "dydx",
        *,
        dummy: bool = True,
        by: Hashable = None,
        data: Any = None,
    ) -> MarginalEffects:
        """Give the average marginal effect on the risk of each variable, through all its terms.

        Parameters
        ----------
        at, method : str
            As in statsmodels. They take only their defaults, "overall" and "dydx".
        dummy : bool, default True
            Whether a number with two values gets its change, and a count that of one more unit. Otherwise
            they get their slopes. A factor always gets the change from its first level.
        by : column name or column, optional
            Any column of the fitted table, or a value for each of its rows, with at most 50 values. Each
            value gets a block of rows, and an effect of its own.
        data : table or column of bool, optional
            The rows to average over: a table, or a flag for each row of the fitted one. By default, all.
            A pool also takes a list, with one for each fit.

        Returns
        -------
        MarginalEffects
            With statsmodels' `margeff`, `margeff_se`, `pvalues`, `conf_int` and `summary`.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> frame = pd.DataFrame({"age": rng.uniform(20, 80, 500), "treated": rng.integers(0, 2, 500)})
        >>> frame["ill"] = 0.05 * (frame.age - 50) - frame.treated + rng.logistic(size=500) > 0
        >>> fit = sdr.wopg("ill ~ age", frame, adjust="treated")
        >>> fit.get_margeff().names
        ('age', 'treated')
        """
        checks.choice("at", at, ("overall",))
        checks.choice("method", method, ("dydx",))
        return marginal_effects(self._tables(by, data), checks.flag("dummy", dummy))

    @serial_blas()
    def contrast(
        self, name: Hashable, a: Any, b: Any, *, alpha: float = 0.05, by: Hashable = None, data: Any = None
    ) -> pd.DataFrame:
        """Compare the mean risks with a variable set to b, and to a, in every row.

        Parameters
        ----------
        name : str
            A variable of the fit, as the table names it.
        a, b : number or label
            The values to compare: b against a.
        alpha : float, default 0.05
            One less the level of the intervals.
        by : column name or column, optional
            Any column of the fitted table, or a value for each of its rows, with at most 50 values. Each
            value gets a block of rows, and an effect of its own.
        data : table or column of bool, optional
            The rows to average over: a table, or a flag for each row of the fitted one. By default, all.
            A pool also takes a list, with one for each fit.

        Returns
        -------
        DataFrame
            The risk difference, risk ratio and odds ratio, with `se`, limits and `pvalue`. With `by`,
            `pvalue_equal` tests that the groups agree. Its notes are printed, and kept in ``attrs``.
            A pool's also has `df` and `fmi`.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> frame = pd.DataFrame({"age": rng.uniform(20, 80, 500), "treated": rng.integers(0, 2, 500)})
        >>> frame["ill"] = 0.05 * (frame.age - 50) - frame.treated + rng.logistic(size=500) > 0
        >>> fit = sdr.wopg("ill ~ age", frame, adjust="treated")
        >>> fit.contrast("treated", 0, 1, by=frame.age > 50).loc[True].index.tolist()
        ['risk difference', 'risk ratio', 'odds ratio']
        """
        alpha = checked_alpha(alpha)
        return contrasts.contrast(self._tables(by, data), name, a, b).table(alpha)

    @serial_blas()
    def average_risk(
        self,
        name: Hashable,
        values: Any = None,
        *,
        alpha: float = 0.05,
        by: Hashable = None,
        data: Any = None,
    ) -> pd.DataFrame:
        """Give the mean risk with a variable set to each of some values in every row.

        Parameters
        ----------
        name : str
            A variable of the fit, as the table names it.
        values : scalar or sequence, optional
            By default its levels, or 25 values from its 1st to its 99th percentile.
        alpha : float, default 0.05
            One less the level of the intervals.
        by : column name or column, optional
            Any column of the fitted table, or a value for each of its rows, with at most 50 values. Each
            value gets a block of rows, and an effect of its own.
        data : table or column of bool, optional
            The rows to average over: a table, or a flag for each row of the fitted one. By default, all.
            A pool also takes a list, with one for each fit.

        Returns
        -------
        DataFrame
            For each value, `risk`, `se`, `lower` and `upper`. Its notes are printed, and kept in ``attrs``.
            A pool's also has `df` and `fmi`.
        """
        alpha = checked_alpha(alpha)
        return contrasts.average_risk(self._tables(by, data), name, values).table(alpha)


@dataclass(frozen=True, eq=False, repr=False)
class EffectMethods(Fitted, EffectQuestions):
    def _tables(self, by: Any, data: Any) -> Iterable[Scenarios]:
        return [self._scenarios(by, data)]

    def _scenarios(self, by: Hashable = None, data: Any = None) -> Scenarios:
        """The rows that effects are averaged over, ready to have a variable set."""
        design = self._design
        if isinstance(design, PartitionedDesign) and design.remote:
            return PartitionedScenarios(design, self._estimate, by, data)
        return Scenarios(design, self._estimate, design.variables, target_of(design, data, by), by)

    def _adjusted_record(self) -> AdjustedRecord:
        return adjusted_record(self._design, self._estimate)

    @property
    def adjusted(self) -> pd.DataFrame:
        """For each adjusting column, its log odds ratio per unit and that odds ratio, with 95% limits.

        With more than two classes there is a block for each class, against the first. With clusters or
        strata, `df` has the degrees of freedom of each.
        """
        design, has_df = self._design, np.isfinite(self._design.sample.sampling.df)
        return self._adjusted_record().table(design.adjust_names, design.classes, has_df)

    def sufficiency_test(self) -> Test:
        """Test that the d directions carry all that the predictors say of the response.

        Returns
        -------
        Test
            A named tuple of `statistic`, `df` and `pvalue`. With nothing left to test, `df` is zero.
        """
        return self._estimate.refined("sufficiency_test").sufficiency

    def coordinate_tests(self) -> pd.DataFrame:
        """Test each term, selected or not, for "not needed, given the rest".

        Returns
        -------
        DataFrame
            By term, `statistic`, `df` and `pvalue`. A factor is one term. A constant one has no degrees of
            freedom and a p-value of one.
        """
        tests = term_tests(self._design, self._estimate)
        table = pd.DataFrame(list(tests.values()), index=as_index(list(tests)))
        return table if (table["df"] % 1).any() else table.astype({"df": int})
