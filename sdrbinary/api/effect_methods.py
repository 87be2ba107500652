"""The methods of a fit that give effects and tests."""

from collections.abc import Hashable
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
from sdrbinary.effects.adjusted import adjusted_record
from sdrbinary.effects.findings import EffectTable, MarginalEffects, checked_alpha, class_table
from sdrbinary.effects.marginal import marginal_effects
from sdrbinary.effects.populations import target_of
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.effects.wording import AdjustedRecord
from sdrbinary.formats.labels import as_index
from sdrbinary.inference.margins import Test
from sdrbinary.reports.description import term_tests


@dataclass(frozen=True, eq=False, repr=False)
class EffectMethods(Fitted):
    """In each of them `by` names a variable of the fit, and gives a block of rows for each of its levels.

    `data` has the rows to average over, as a table or as a flag for each row of the fitted one.
    """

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
        found = self._adjusted_record()
        columns = {name: getattr(found, name).T for name in ("coef", "se", "lower", "upper", "pvalue")}
        columns |= dict(zip(("odds_ratio", "or_lower", "or_upper"), found.ratios.swapaxes(1, 2), strict=True))
        if np.isfinite(self._design.sample.sampling.df):
            columns["df"] = found.df.T
        table = class_table(columns, self._design.adjust_names, self._design.classes[1:])
        return EffectTable.of(table, (*found.doubts, *found.notes))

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
        """The average marginal effect on the risk of each of the table's variables, through all its terms.

        A factor has the change from its first level. Unless `dummy` is False, so has a number with two
        values, and a count has that of one more unit. `at` and `method` are statsmodels' arguments, and take
        only their defaults. `by` and `data` are as for `contrast`.
        """
        checks.choice("at", at, ("overall",))
        checks.choice("method", method, ("dydx",))
        return marginal_effects(self._scenarios(by, data), checks.flag("dummy", dummy))

    @serial_blas()
    def contrast(
        self, name: Hashable, a: Any, b: Any, *, alpha: float = 0.05, by: Hashable = None, data: Any = None
    ) -> pd.DataFrame:
        """The risk difference, risk ratio and odds ratio of a variable set to b and not a in every row.

        With `by` there is a block for each level of that variable, and `pvalue_equal` tests that the blocks
        agree. `data` has the rows to average over: a table, or a flag for each row of the fitted one.
        """
        alpha = checked_alpha(alpha)
        return contrasts.contrast(self._scenarios(by, data), name, a, b).table(self._design.classes, alpha)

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
        """The mean risk with a variable set in every row to each of `values`, or its levels or a grid.

        `by` and `data` are as for `contrast`.
        """
        alpha = checked_alpha(alpha)
        return contrasts.average_risk(self._scenarios(by, data), name, values).table(
            self._design.classes, alpha
        )

    def sufficiency_test(self) -> Test:
        """`statistic`, `df` and `pvalue`, for "these d directions carry all that the predictors say"."""
        return self._estimate.refined("sufficiency_test").sufficiency

    def coordinate_tests(self) -> pd.DataFrame:
        """For each predictor, a test of "not needed, given the rest": `statistic`, `df` and `pvalue`.

        A categorical predictor is one term. A constant one has no degrees of freedom and a p-value of one.
        """
        tests = term_tests(self._design, self._estimate)
        table = pd.DataFrame(list(tests.values()), index=as_index(list(tests)))
        return table if (table["df"] % 1).any() else table.astype({"df": int})
