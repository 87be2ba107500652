"""How well a fit describes its own rows, under statsmodels' names."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, log_expit

from sdrbinary.api.estimates import Estimate
from sdrbinary.core.sample import Floats
from sdrbinary.core.threads import serial_blas
from sdrbinary.design import Design
from sdrbinary.reports.labels import by_class


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """The likelihood and the residuals. Sampling weights sum to the effective size; clusters do not enter."""

    design: Design
    estimate: Estimate

    @cached_property
    @serial_blas()
    def _risks(self) -> Floats:
        """(distinct rows, K)"""
        return self.estimate.risk.probabilities(self.design.sample.covariates)

    @property
    def _happened(self) -> Floats:
        sample = self.design.sample
        return np.eye(sample.n_classes)[sample.label]

    @property
    def _row_llf(self) -> Floats:
        return np.log(np.take_along_axis(self._risks, self.design.sample.label[:, None], axis=1)[:, 0])

    @property
    def llf(self) -> float:
        """The log-likelihood of the probabilities that `predict` gives."""
        return float(self.design.sample.weight @ self._row_llf)

    @property
    def llnull(self) -> float:
        """The log-likelihood of the intercepts alone, beside any offset, as in statsmodels."""
        sample, offset = self.design.sample, self.design.sample.offset
        if offset is None:
            return float(sample.total * sample.class_shares @ np.log(sample.class_shares))

        def score(intercept: float) -> float:
            return float(sample.weight @ (sample.label - expit(intercept + offset)))

        intercept = brentq(score, sample.log_odds - offset.max() - 1, sample.log_odds - offset.min() + 1)
        return float(sample.weight @ log_expit(sample.y * (intercept + offset)))

    @property
    def prsquared(self) -> float:
        """McFadden's pseudo R²."""
        return 1 - self.llf / self.llnull

    @property
    def deviance(self) -> float:
        return -2 * self.llf

    @property
    def df_model(self) -> float:
        """The effective number of parameters, without the intercepts."""
        return self.estimate.freedom - (self.design.sample.n_classes - 1)

    @property
    def df_resid(self) -> float:
        return self.design.sample.total - self.estimate.freedom

    @property
    def aic(self) -> float:
        """It charges for the effective parameters, and not for the search that chose d and the predictors."""
        return self.deviance + 2 * self.estimate.freedom

    @property
    def bic(self) -> float:
        return self.deviance + float(np.log(self.design.sample.total)) * self.estimate.freedom

    def _by_row(self, values: Floats, name: str) -> pd.Series | pd.DataFrame:
        return by_class(values[self.design.row_map], self.design.index, self.design.classes, name)

    @property
    def resid_response(self) -> pd.Series | pd.DataFrame:
        """Observed minus predicted. More than two classes get a column each."""
        return self._by_row(self._happened - self._risks, "resid_response")

    @property
    def resid_pearson(self) -> pd.Series | pd.DataFrame:
        """The same, over the standard deviation of one observation."""
        spread = np.sqrt(self._risks * (1 - self._risks))
        return self._by_row((self._happened - self._risks) / spread, "resid_pearson")

    @property
    def resid_dev(self) -> pd.Series:
        """The root of each row's deviance: negative for the first of two classes, unsigned with more."""
        sample = self.design.sample
        residuals = np.sqrt(-2 * self._row_llf) * (sample.y if sample.n_classes == 2 else 1)
        return pd.Series(residuals[self.design.row_map], index=self.design.index, name="resid_dev")

    resid_deviance = resid_dev
    """The name that statsmodels' GLM has for it."""
