"""Cross-validation of a whole fit, beside the baselines."""

from functools import partial
from typing import Any

import numpy as np

from sdrbinary.core import checks
from sdrbinary.core.folds import dealt_shares, most_folds, whole_draws
from sdrbinary.core.sample import Floats
from sdrbinary.design import Design
from sdrbinary.validation.baselines import boosting_risks, logistic_risks
from sdrbinary.validation.parts import Fitter, TableParts, map_parts
from sdrbinary.validation.scoring import Subgroups, Validation

_BASELINES = {"logistic": logistic_risks, "boosting": boosting_risks}
_FOLDS = 5


def _one_fold(
    parts: TableParts, refit: Fitter, compare: bool, shares: Floats, fold: int
) -> tuple[int, dict[str, Floats]]:
    trained, rows = parts.trained(1 - shares[fold], refit, np.flatnonzero(shares[fold]))
    estimate = refit(trained)
    risks = {refit.name: estimate.predictor.probabilities(rows)}
    for name, baseline in _BASELINES.items() if compare else ():
        risks[name] = baseline(trained.sample, rows, np.random.default_rng([refit.seed, 104, fold]))
    return estimate.d, risks


def cross_validation(
    design: Design, refit: Fitter, run: checks.Run, folds: Any, compare: bool, by: Any
) -> Validation:
    """Refit the rest of each fold, and with `compare` the baselines too. `run` draws the folds."""
    subgroups = None if by is None else Subgroups.of(design.column(by, "by"))
    sample, parts = design.sample, TableParts(design)
    if sample.cluster is None:
        unit, most = "observations", int(np.bincount(sample.label, whole_draws(sample)).min())
    else:
        unit, most = "clusters", most_folds(sample)
    if most < 2:
        raise ValueError(f"validate needs every class in two {unit} or more, to hold out and to train on.")
    folds = _FOLDS if folds is None else folds
    folds = checks.whole("folds", folds, 2, most, f", the {unit} that hold the scarcest class")
    shares = dealt_shares(sample, folds, np.random.default_rng([run.seed, 103]))
    outcomes = map_parts(partial(_one_fold, parts, refit, compare, shares), folds, run, "folds")
    dimensions, by_fold = zip(*outcomes, strict=True)
    rows, place, entry = parts.by_table_row(shares)
    risks = {name: np.vstack([each[name] for each in by_fold])[entry] for name in by_fold[0]}
    return Validation(
        risks, rows, place, design.index, design.response, design.classes, dimensions, subgroups
    )
