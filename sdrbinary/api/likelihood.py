"""How well a fit describes its own rows, under statsmodels' names."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, log_expit

from sdrbinary.api.options import Options
from sdrbinary.core.blocks import Sums
from sdrbinary.core.checks import Run
from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.threads import serial_blas
from sdrbinary.design import Design
from sdrbinary.formats.labels import by_class
from sdrbinary.inference.estimates import Estimate


def _row_llf(risks: Floats, rows: Sample) -> Floats:
    return np.log(np.take_along_axis(risks, rows.label[:, None], axis=1)[:, 0])


def _null_sums(intercept: float, block: Sample) -> Sums:
    """The score and the log-likelihood of an intercept beside the offset."""
    assert block.offset is not None
    log_odds = intercept + block.offset
    return block.weight @ (block.label - expit(log_odds)), block.weight @ log_expit(block.y * log_odds)


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """The likelihood and the residuals. Sampling weights sum to the effective size; clusters do not enter."""

    _design: Design
    _estimate: Estimate
    _run: Run
    _options: Options
    """With them `validate` repeats the fit."""

    @property
    def llf(self) -> float:
        """The log-likelihood of the probabilities that `predict` gives."""
        return self._estimate.llf

    @cached_property
    def llnull(self) -> float:
        """The log-likelihood of the intercepts alone, beside any offset, as in statsmodels."""
        source, sample, offset = self._design.source, self._design.sample, self._design.sample.offset
        if offset is None:
            return float(source.total * source.class_shares @ np.log(source.class_shares))

        def score(intercept: float) -> float:
            return float(source.sum(partial(_null_sums, intercept))[0])

        intercept = brentq(score, sample.log_odds - offset.max() - 1, sample.log_odds - offset.min() + 1)
        return float(source.sum(partial(_null_sums, intercept))[1])

    @property
    def prsquared(self) -> float:
        """McFadden's pseudo R²."""
        return 1 - self.llf / self.llnull

    @property
    def deviance(self) -> float:
        """Minus twice `llf`."""
        return -2 * self.llf

    @property
    def df_model(self) -> float:
        """The effective number of parameters, without the intercepts."""
        return self._estimate.freedom - (self._design.sample.n_classes - 1)

    @property
    def df_resid(self) -> float:
        """The effective number of rows, less that of the parameters."""
        return self._design.source.total - self._estimate.freedom

    @property
    def aic(self) -> float:
        """Akaike's criterion. It charges for the effective parameters, and not for choosing the model."""
        return self.deviance + 2 * self._estimate.freedom

    @property
    def bic(self) -> float:
        """Schwarz's criterion, with the same parameters as `aic`."""
        return self.deviance + float(np.log(self._design.source.total)) * self._estimate.freedom

    @cached_property
    @serial_blas()
    def _risks(self) -> Floats:
        """(distinct rows, K)"""
        return self._estimate.risk.probabilities(self._design.sample.covariates)

    def _residuals_of(self, name: str) -> Floats:
        """(distinct rows, K): observed minus predicted, for the attribute of that name."""
        sample = self._design.sample
        return np.eye(sample.n_classes)[sample.label] - self._risks

    def _by_row(self, values: Floats, name: str) -> pd.Series | pd.DataFrame:
        return by_class(values[self._design.row_map], self._design.index, self._design.classes, name)

    @property
    def resid_response(self) -> pd.Series | pd.DataFrame:
        """Observed minus predicted. More than two classes get a column each."""
        return self._by_row(self._residuals_of("resid_response"), "resid_response")

    @property
    def resid_pearson(self) -> pd.Series | pd.DataFrame:
        """The same, over the standard deviation of one observation."""
        residuals = self._residuals_of("resid_pearson")
        return self._by_row(residuals / np.sqrt(self._risks * (1 - self._risks)), "resid_pearson")

    @property
    def resid_dev(self) -> pd.Series:
        """The root of each row's deviance: negative for the first of two classes, unsigned with more."""
        sample, last = self._design.sample, self._residuals_of("resid_dev")[:, -1]
        size = np.sqrt(-2 * _row_llf(self._risks, sample))
        residuals = np.copysign(size, last) if sample.n_classes == 2 else size
        return pd.Series(residuals[self._design.row_map], index=self._design.index, name="resid_dev")

    resid_deviance = resid_dev
    """The name that statsmodels' GLM has for it."""
