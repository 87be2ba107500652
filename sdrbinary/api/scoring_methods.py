"""The methods of a fit that give the scores and the risks of rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.api.fitting import estimate_of
from sdrbinary.api.likelihood import Fitted
from sdrbinary.api.options import Options
from sdrbinary.core import checks
from sdrbinary.core.sample import Floats, Mask, Sample
from sdrbinary.core.threads import serial_blas
from sdrbinary.dask.lazy import lazily
from sdrbinary.design import Design
from sdrbinary.design.coding import Coding
from sdrbinary.design.containers import is_dask_frame
from sdrbinary.effects.findings import Prediction
from sdrbinary.formats.labels import by_class, by_direction
from sdrbinary.inference.estimates import Estimate, scores_of
from sdrbinary.inference.held_out import HeldOutScores
from sdrbinary.inference.margins import Estimates
from sdrbinary.refine import RiskModel
from sdrbinary.reports import description


def _blanked(values: Floats, incomplete: Mask) -> Floats:
    return np.where(incomplete[:, None], np.nan, values)


def _scores(scores_at: Callable[[Floats], Floats], used: Mask, coding: Coding, table: Any, _: None) -> Any:
    covariates, index, incomplete = coding.covariates(table, used, directions_only=True)
    return by_direction(_blanked(scores_at(covariates.x), incomplete), index)


def _risks(risk: RiskModel, used: Mask, coding: Coding, table: Any, offset: Any) -> Any:
    covariates, index, incomplete = coding.covariates(table, used, offset)
    return by_class(
        _blanked(risk.probabilities(covariates), incomplete), index, coding.classes, "probability"
    )


def _refit(design: Design, options: Options, d: int, part: Sample, varies: Mask) -> Estimate:
    """The whole fit to `part`, which holds only those columns of the sample that vary in it."""
    predictors = replace(design.predictors, kept=design.pad(varies.astype(float)) > 0)
    most = (
        varies.sum() if options.max_terms is None else min(varies.sum(), options.max_terms + len(part.keep))
    )
    options = replace(options, d=min(d, int(most)))
    return estimate_of(replace(design, sample=part, predictors=predictors), options)


class ScoringMethods(Fitted):
    @cached_property
    def _held_out(self) -> HeldOutScores:
        design, estimate = self._design, self._estimate
        refit = partial(_refit, design, self._options, estimate.basis.shape[1])
        return HeldOutScores(design.sample, design.source, estimate, refit, self._run)

    @cached_property
    @serial_blas()
    def _correlations(self) -> Floats:
        return description.correlations(self._design, self._estimate)

    def _scored(self, of_rows: Callable[..., Any], model: Any, X: Any, offset: Any = None) -> Any:
        of_table = partial(of_rows, model, self._estimate.used)
        if is_dask_frame(X):
            return lazily(partial(of_table, self._design.for_new_rows()), X, offset)
        return of_table(self._design, X, offset)

    @property
    def correlations(self) -> pd.DataFrame:
        """p × d: each column's weighted correlation with each score, for the dropped columns too.

        Among correlated predictors a loading can be small, or of either sign, because the others say the
        same. A correlation shows which of them move with the score. It is NaN for a constant column.
        """
        return by_direction(self._correlations.copy(), self._design.names)

    @serial_blas()
    def transform(self, X: Any = None, *, held_out: bool = False) -> pd.DataFrame:
        """Give the scores of rows: ``(X - training mean) @ params``, after any monotone transforms.

        Parameters
        ----------
        X : table, optional
            New rows; by default, the rows used. Columns are matched by name, and only the predictors that
            the directions use are needed. The scores of a Dask frame are lazy.
        held_out : bool, default False
            Score each row used, or each cluster, as if it had been left out of the fit. The fitted rows'
            own scores separate the classes better than new rows would, and these do not. They cost five
            refits, made once, unless the table is so tall that leaving a row out changes nothing.

        Returns
        -------
        pandas.DataFrame
            A column for each direction, with the rows' index. A row with a missing cell has missing scores.

        Examples
        --------
        >>> y, X, _ = sdr.datasets.make_model("I", 200, 5, random_state=0)
        >>> sdr.wopg(y, X, d=1).transform(held_out=True).shape
        (200, 1)
        """
        if checks.flag("held_out", held_out):
            if X is not None:
                raise ValueError(
                    "held_out=True scores the rows of the fit, so it takes no X. New rows are held out "
                    "already: call transform(X)."
                )
            return by_direction(self._held_out.scores[self._design.row_map], self._design.index)
        return self._scored(_scores, scores_of(self._estimate), X)

    @serial_blas()
    def predict(self, X: Any = None, *, offset: Any = None) -> pd.Series | pd.DataFrame:
        """Give the probability of the event.

        Parameters
        ----------
        X : table, optional
            New rows; by default, the rows used. The probabilities of a Dask frame are lazy.
        offset : array_like or float, optional
            That of the new rows, unless the fit reads it from a column of theirs.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            With more than two classes there is a column for each. A row with a missing cell gets NaN.

        Examples
        --------
        >>> y, X, _ = sdr.datasets.make_model("I", 200, 5, random_state=0)
        >>> bool(sdr.wopg(y, X).predict(X[:3]).between(0, 1).all())
        True
        """
        return self._scored(_risks, self._estimate.risk, X, offset)

    @serial_blas()
    def get_prediction(self, X: Any = None, *, offset: Any = None) -> Prediction:
        """Give the probabilities of `predict`, with errors that allow for the directions and the link.

        Parameters
        ----------
        X : table, optional
            New rows; by default, the rows used.
        offset : array_like or float, optional
            That of the new rows, unless the fit reads it from a column of theirs.

        Returns
        -------
        Prediction
            Its ``summary_frame()`` has each risk, its standard error and its interval.
        """
        estimate = self._estimate.refined("get_prediction")
        covariates, index, incomplete = self._design.covariates(X, self._estimate.used, offset)
        risks = _blanked(estimate.risk.probabilities(covariates), incomplete)
        errors = _blanked(estimate.row_errors(estimate.risk, covariates), incomplete)
        df = self._design.sample.sampling.df
        return Prediction(Estimates.of_risks(risks, errors, df), index, self._design.classes)
