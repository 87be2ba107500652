"""The methods of a fit that give the scores and the risks of rows."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdrbinary.api.likelihood import Fitted
from sdrbinary.core.sample import Floats, Mask
from sdrbinary.core.threads import serial_blas
from sdrbinary.dask.lazy import lazy_risks, lazy_scores
from sdrbinary.design.containers import is_dask_frame
from sdrbinary.effects.findings import Prediction
from sdrbinary.formats.labels import by_class, by_direction
from sdrbinary.inference.margins import Estimates

if TYPE_CHECKING:
    pass


def _blanked(values: Floats, incomplete: Mask) -> Floats:
    return np.where(incomplete[:, None], np.nan, values)


class ScoringMethods(Fitted):
    @property
    def _used(self) -> Mask:
        return np.asarray(self._estimate.basis.any(axis=1))

    @serial_blas()
    def transform(self, X: Any = None) -> pd.DataFrame:
        """``(X - training mean) @ params``, after any monotone transforms; by default for the rows used.

        Columns are matched by name, the index is kept, and a row with a missing cell gets missing scores.
        Only the predictors that the directions use are needed. The scores of a Dask frame are lazy.
        """
        if is_dask_frame(X):
            return lazy_scores(self._design, self._estimate, X)
        covariates, index, incomplete = self._design.covariates(X, self._used, directions_only=True)
        return by_direction(_blanked(self._estimate.scores(covariates.x), incomplete), index)

    @serial_blas()
    def predict(self, X: Any = None, *, offset: Any = None) -> pd.Series | pd.DataFrame:
        """The probability of the event, for new rows or by default for the rows used.

        With more than two classes there is a column for each. `offset` is that of the new rows, unless the
        fit reads it from a column of theirs. The probabilities of a Dask frame are lazy.
        """
        if is_dask_frame(X):
            return lazy_risks(self._design, self._estimate, X, offset)
        covariates, index, incomplete = self._design.covariates(X, self._used, offset)
        risks = _blanked(self._estimate.risk.probabilities(covariates), incomplete)
        return by_class(risks, index, self._design.classes, "probability")

    @serial_blas()
    def get_prediction(self, X: Any = None, *, offset: Any = None) -> Prediction:
        """The same probabilities, with errors and intervals that allow for the directions and the link."""
        estimate = self._estimate.refined("get_prediction")
        covariates, index, incomplete = self._design.covariates(X, self._used, offset)
        risks = _blanked(estimate.risk.probabilities(covariates), incomplete)
        errors = _blanked(estimate.risk_errors(estimate.risk, covariates), incomplete)
        df = self._design.sample.sampling.df
        return Prediction(Estimates.of_risks(risks, errors, df), index, self._design.classes)
