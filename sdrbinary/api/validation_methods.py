"""Validation of a fit: on new rows, or by cross-validation beside ridge logistic regression and boosting."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.api.holdout import Parts, map_parts, quiet_estimate
from sdrbinary.api.likelihood import Fitted
from sdrbinary.api.options import Options
from sdrbinary.core import checks
from sdrbinary.core.folds import dealt_shares, most_folds, whole_draws
from sdrbinary.core.sample import Floats
from sdrbinary.core.threads import serial_blas
from sdrbinary.core.wording import listing, not_a_column
from sdrbinary.design import Design
from sdrbinary.design.containers import computed
from sdrbinary.design.frames import as_frame, as_series, has_index, paired_column
from sdrbinary.validation.baselines import boosting_risks, logistic_risks
from sdrbinary.validation.cohort import AS_FITTED, cohort_rows, cohort_table
from sdrbinary.validation.scoring import Subgroups, Validation

_BASELINES = {"logistic": logistic_risks, "boosting": boosting_risks}
_FOLDS = 5


def _one_fold(parts: Parts, options: Options, shares: Floats, fold: int) -> tuple[int, list[Floats]]:
    trained = parts.trained(1 - shares[fold], options)
    estimate = quiet_estimate(options.estimator, trained, options)
    rows = parts.covariates(trained, np.flatnonzero(shares[fold]))
    risks = [estimate.risk.probabilities(rows)]
    for baseline in _BASELINES.values():
        risks.append(baseline(trained.sample, rows, np.random.default_rng([options.run.seed, 104, fold])))
    return estimate.basis.shape[1], risks


def cross_validation(design: Design, options: Options, run: checks.Run, folds: Any) -> Validation:
    """Repeat the fit that `options` describe on the rest of each fold. `run` draws the folds."""
    sample, parts = design.sample, Parts(design, design.table)
    most = (
        most_folds(sample)
        if sample.cluster is not None
        else int(np.bincount(sample.label, whole_draws(sample)).min())
    )
    unit = "observations" if sample.cluster is None else "clusters"
    if most < 2:
        raise ValueError(f"validate needs every class in two {unit} or more, to hold out and to train on.")
    folds = checks.whole("folds", folds, 2, most, f", the {unit} that hold the scarcest class")
    shares = dealt_shares(sample, folds, np.random.default_rng([run.seed, 103]))
    outcomes = map_parts(partial(_one_fold, parts, options, shares), folds, run, "folds")
    dimensions, by_fold = zip(*outcomes, strict=True)
    rows, place, entry = parts.by_table_row(shares)
    by_model = zip([options.estimator, *_BASELINES], zip(*by_fold, strict=True), strict=True)
    risks = {name: np.vstack(each)[entry] for name, each in by_model}
    return Validation(risks, rows, place, design.index, design.response, design.classes, dimensions)


def _named_subgroups(frame: pd.DataFrame, name: Any) -> Subgroups:
    if name not in frame.columns:
        absent = not_a_column(str(name), list(map(str, frame.columns)))
        raise ValueError(f"by names {absent} For any other column, pass its values.")
    return Subgroups.of(frame[name])


def _fitted_subgroups(design: Design, by: Any) -> Subgroups:
    """`by` is a variable of the fit, or has a value for each row of the fitted table."""
    if np.isscalar(by):
        return _named_subgroups(design.frame, by)
    column = as_series(computed(by), "by")
    if has_index(by) and column.index.is_unique and design.index.isin(column.index).all():
        return Subgroups.of(column.loc[design.index])
    return Subgroups.of(paired_column(column, "by", design.n_rows, None).iloc[design.rows])


def _refuse_any(reason: str, **given: bool) -> None:
    if names := [name for name, is_given in given.items() if is_given]:
        raise ValueError(f"validate cannot use {listing(names)} {reason}.")


@dataclass(frozen=True, eq=False, repr=False)
class ValidationMethods(Fitted):
    def validate(
        self,
        folds: int | None = None,
        *,
        data: Any = None,
        by: Any = None,
        y: Any = None,
        weights: Any = AS_FITTED,
        weight_type: str | None = None,
        cluster: Any = AS_FITTED,
        strata: Any = AS_FITTED,
        offset: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Validation:
        """Cross-validate the whole fit, or with `data` score it as it stands on another table.

        Parameters
        ----------
        folds : int, optional
            Five by default. Each fold repeats the coding, the imputation, the choice of d and the selection,
            beside ridge logistic regression and gradient boosting. Folds take whole clusters.
        data : table, optional
            New rows, with their response.
        by : column or column name, optional
            The table of scores gets a block for each of its levels.
        y, weights, weight_type, cluster, strata, offset : optional
            Those of `data`. By default they are read from the columns that the fit read them from.
        random_state, n_jobs, progress : optional
            Of the cross-validation. They default to those of the fit.
        """
        columns = {"weights": weights, "cluster": cluster, "strata": strata}
        if data is not None:
            of_folds = {"folds": folds, "random_state": random_state, "n_jobs": n_jobs, "progress": progress}
            _refuse_any(
                "with data, since nothing is fitted", **{k: v is not None for k, v in of_folds.items()}
            )
            return self._on_new_rows(computed(data), by, y, columns, weight_type, offset)
        _refuse_any(
            "without data, since cross-validation takes the rows as the fit did",
            **{name: value is not AS_FITTED for name, value in columns.items()},
            y=y is not None,
            weight_type=weight_type is not None,
            offset=offset is not None,
        )
        subgroups = None if by is None else _fitted_subgroups(self._design, by)
        run = self._run.overridden(random_state, n_jobs, progress)
        found = cross_validation(self._design, self._options, run, _FOLDS if folds is None else folds)
        return replace(found, by=subgroups)

    @serial_blas()
    def _on_new_rows(
        self, data: Any, by: Any, y: Any, columns: dict[str, Any], weight_type: str | None, offset: Any
    ) -> Validation:
        design, basis = self._design, self._estimate.basis
        covariates, index, incomplete = design.covariates(data, np.asarray(basis.any(axis=1)), offset)
        table = cohort_table(design, data, y, columns)
        rows, used = cohort_rows(table, design.classes, incomplete, weight_type or self._options.weight_type)
        subgroups = None
        if np.isscalar(by):
            subgroups = _named_subgroups(as_frame(data, "data"), by)
        elif by is not None:
            subgroups = Subgroups.of(paired_column(by, "by", len(index), data))
        risks = {self._options.estimator: self._estimate.risk.probabilities(covariates)[used]}
        return Validation(
            risks, rows, used, index, design.response, design.classes, basis.shape[1:], subgroups
        )
