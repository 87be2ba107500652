"""Cross-validation of a whole fit, beside ridge logistic regression and gradient boosting."""

from dataclasses import dataclass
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
from sdrbinary.design import Design
from sdrbinary.inference.baselines import boosting_risks, logistic_risks
from sdrbinary.inference.scores import SCORES, HeldOut, log_loss
from sdrbinary.reports.plots.validation import Calibration, calibration, plot_calibration

_BASELINES = {"logistic": logistic_risks, "boosting": boosting_risks}
_SCORES = ("log_loss", "auc", "brier", "calibration_slope")


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """The result of ``fit.validate()``."""

    table: pd.DataFrame
    """A row for the fit, "logistic" and "boosting". The columns are ``log_loss``, ``auc``, ``brier``,
    ``calibration_slope`` and ``log_loss_change`` (from the fit's), each followed by its standard error."""
    dimensions: tuple[int, ...]
    """The d of each fold's fit."""
    calibration: Calibration

    def plot(self, ax: Any = None) -> Any:
        """Draw the observed rate against the held-out probability, by tenths, and return the axes."""
        return plot_calibration(self.calibration, ax)

    def __repr__(self) -> str:
        cells = {
            name: [f"{row[name]:.3f} ({row[f'{name}_se']:.3f})" for _, row in self.table.iterrows()]
            for name in self.table.columns[::2]
        }
        return (
            f"{len(self.dimensions)}-fold cross-validation, with standard errors; "
            f"d = {', '.join(map(str, self.dimensions))}\n{pd.DataFrame(cells, self.table.index).to_string()}"
        )


def _one_fold(parts: Parts, options: Options, shares: Floats, fold: int) -> tuple[int, list[Floats]]:
    trained = parts.trained(1 - shares[fold], options)
    estimate = quiet_estimate(options.estimator, trained, options)
    rows = parts.covariates(trained, np.flatnonzero(shares[fold]))
    risks = [estimate.risk.probabilities(rows)]
    for baseline in _BASELINES.values():
        risks.append(baseline(trained.sample, rows, np.random.default_rng([options.run.seed, 104, fold])))
    return estimate.basis.shape[1], risks


def _table(risks: dict[str, Floats], rows: HeldOut) -> pd.DataFrame:
    reference, table = log_loss(next(iter(risks.values())), rows), {}
    for name, risk in risks.items():
        scored = {score: SCORES[score](risk, rows) for score in _SCORES}
        scored["log_loss_change"] = scored["log_loss"][0] - reference[0], scored["log_loss"][1] - reference[1]
        table[name] = {
            column: number
            for score, (value, influence) in scored.items()
            for column, number in ((score, value), (f"{score}_se", rows.standard_error(influence)))
        }
    return pd.DataFrame.from_dict(table, orient="index")


def validate_fit(design: Design, options: Options, run: checks.Run, folds: Any) -> Validation:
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
    risks = dict(
        zip([options.estimator, *_BASELINES], map(np.vstack, zip(*by_fold, strict=True)), strict=True)
    )
    rows = parts.held_out(shares)
    shown = calibration(risks, rows.label, rows.weight, design.response, design.classes)
    return Validation(_table(risks, rows), dimensions, shown)


@dataclass(frozen=True, eq=False, repr=False)
class ValidationMethods(Fitted):
    run: checks.Run
    refit: Options
    """The options of the fit, with which `validate` repeats it."""

    def validate(
        self,
        folds: int = 5,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Validation:
        """Cross-validate the whole fit, beside ridge logistic regression and gradient boosting.

        Each fold repeats the coding, the imputation, the choice of d and the selection. Folds take whole
        clusters, and scores are weighted. The other options default to those of the fit.
        """
        return validate_fit(
            self.design, self.refit, self.run.overridden(random_state, n_jobs, progress), folds
        )
