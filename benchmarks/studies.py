"""Levels, coverage and bias in study designs: clusters, sampling weights, adjusting terms and missing cells.

python -m benchmarks.studies
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit
from sklearn.metrics import log_loss

import sdrbinary as sdr
from benchmarks.common import Figures, Generator, Trials, data_folder, drawn, read_table, rejected, run_trials
from sdrbinary.core.sample import Floats


def visits(n_clusters: int, mean_size: float, rng: Generator) -> tuple[Floats, Floats, Floats]:
    """Clusters of unequal sizes; eight columns, the odd ones constant within clusters; a random effect."""
    sizes = np.ceil(mean_size * rng.gamma(2, 0.5, n_clusters)).astype(int)
    cluster = np.repeat(np.arange(n_clusters), sizes)
    X = rng.standard_normal((len(cluster), 8))
    X[:, 1::2] = rng.standard_normal((n_clusters, 4))[cluster]
    return cluster, X, 1.2 * rng.standard_normal(n_clusters)[cluster]


def clustered(n_clusters: int, mean_size: float, d: int, rng: Generator) -> Figures:
    cluster, X, effect = visits(n_clusters, mean_size, rng)
    log_odds = [0, X[:, 0] + 0.7 * X[:, 1], 1.5 * X[:, 0] + 0.7 * X[:, 1] + X[:, 2] ** 2 - 1][d] + effect
    fit = sdr.wopg(drawn(log_odds, rng), X, cluster=cluster)
    return {
        "d right": fit.d == d,
        "cluster-level noise": rejected(fit, [3, 5, 7]),
        "row-level noise": rejected(fit, [4, 6]),
    }


def case_cohort(rng: Generator) -> tuple[Floats, Floats, Floats]:
    """Every case of 20,000, and 4% of the others."""
    X = rng.standard_normal((20_000, 8))
    y = drawn(X[:, 0] + 0.5 * X[:, 1] + 0.4 * X[:, 7] - 4.7, rng)
    kept = (y == 1) | (rng.random(len(y)) < 0.04)
    return y[kept], X[kept], np.where(y[kept] == 1, 1.0, 25.0)


def case_cohort_tests(rng: Generator) -> Figures:
    y, X, weights = case_cohort(rng)
    fit = sdr.wopg(y, X, weights=weights, weight_type="sampling")
    return {
        "d right": fit.d == 1,
        "noise": rejected(fit, slice(2, 7)),
        "mean risk / rate": np.average(fit.predict(), weights=weights) / np.average(y, weights=weights),
    }


def _adjusted(y: Floats, X: Floats, exposure: Floats, **options: Any) -> pd.Series:
    table = pd.DataFrame(X).add_prefix("x").assign(y=y, exposure=exposure)
    return sdr.wopg("y ~ .", table, adjust=["exposure"], **options).adjusted.iloc[0]


def _glm(y: Floats, X: Floats, exposure: Floats, weights: Any = None, **covariance: Any) -> Any:
    design = np.column_stack([exposure, np.ones(len(y)), X])
    return sm.GLM(y, design, sm.families.Binomial(), var_weights=weights).fit(**covariance)


def confounded(is_curved_alike: bool, rng: Generator) -> Figures:
    """The third column is tied closely to the exposure and weakly to the outcome."""
    X = rng.standard_normal((1500, 8))
    index = (X[:, 0] + X[:, 1]) / np.sqrt(2)
    exposure = drawn(2 * X[:, 2] + is_curved_alike * (index**2 - 1), rng)
    y = drawn(0.6 * exposure + index + 0.7 * index**2 + 0.2 * X[:, 2] - 1.2, rng)
    ours = _adjusted(y, X, exposure)
    return {
        "covered": ours["lower"] < 0.6 < ours["upper"],
        "bias": ours["coef"] - 0.6,
        "linear logistic's": _glm(y, X, exposure).params[0] - 0.6,
    }


def against_glm(design: str, rng: Generator) -> Figures:
    if design == "clusters":
        cluster, X, effect = visits(80, 12, rng)
        y, exposure = drawn(X[:, 0] + 0.5 * X[:, 1] + 0.4 * X[:, 7] + effect, rng), X[:, 7]
        ours = _adjusted(y, X[:, :7], exposure, cluster=cluster)
        theirs = _glm(y, X[:, :7], exposure, cov_type="cluster", cov_kwds={"groups": cluster})
    else:
        y, X, weights = case_cohort(rng)
        if design == "survey":
            X, weights = rng.standard_normal((1500, 8)), np.exp(0.7 * rng.standard_normal(1500))
            y = drawn(X[:, 0] + 0.5 * X[:, 1] + 0.4 * X[:, 7], rng)
        ours = _adjusted(y, X[:, :7], X[:, 7], weights=weights, weight_type="sampling")
        theirs = _glm(y, X[:, :7], X[:, 7], weights, cov_type="HC0")
    ratio = ours["se"] / theirs.bse[0]
    return {
        "difference in errors": abs(ours["coef"] - theirs.params[0]) / theirs.bse[0],
        "ratio of errors": ratio,
        "within 15%": abs(ratio - 1) < 0.15,
    }


def _imputed_against_dropped(y: Any, X: Any, train: Any, test: Any) -> tuple[Any, Figures]:
    """Dropping is scored on every test row too: a gap gets its column's mean."""
    filled = np.where(np.isnan(X[test]), np.nanmean(X[train], axis=0), X[test])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.DataWarning)
        imputed, dropped = (sdr.wopg(y[train], X[train], missing=rule) for rule in ("impute", "drop"))
        ours, theirs = imputed.predict(X[test]).to_numpy(), dropped.predict(filled).to_numpy()
    complete = ~np.isnan(X[test]).any(axis=1)
    return imputed, {
        "log loss": log_loss(y[test], ours),
        "dropping": log_loss(y[test], theirs),
        "on complete rows": log_loss(y[test][complete], ours[complete]),
        "dropping, on those": log_loss(y[test][complete], theirs[complete]),
    }


def missing_at_random(rng: Generator) -> Figures:
    X = rng.standard_normal((3600, 10))
    y = drawn(X[:, 0] - 0.7 * X[:, 1] + 0.6 * (X[:, 2] ** 2 - 1), rng)
    X[:, 1:][rng.random((3600, 9)) < 0.22 * expit(X[:, :1])] = np.nan
    fit, figures = _imputed_against_dropped(y, X, slice(600), slice(600, None))
    return figures | {"noise": rejected(fit, slice(3, None))}


def pima(rng: Generator) -> Figures:
    if (folder := data_folder()) is None:
        return {}
    table, order = read_table(folder, "pima_na"), rng.permutation(768)
    return _imputed_against_dropped(
        pd.factorize(table.pop("y"))[0], table.to_numpy(float), order[:537], order[537:]
    )[1]


def sufficiency(model: str, rng: Generator) -> Figures:
    y, X, _ = sdr.datasets.make_model(model, 1000, 10, rotate=bool(rng.integers(2)), random_state=rng)
    return {f"rejected at d = {d}": sdr.wopg(y, X, d=d).sufficiency_test().pvalue < 0.05 for d in (2, 1)}


TRIALS: Trials = {
    "50 clusters of 20, noise": (partial(clustered, 50, 20, 0), 1),
    "50 clusters of 20, d = 1": (partial(clustered, 50, 20, 1), 1),
    "60 clusters of 30, d = 2": (partial(clustered, 60, 30, 2), 0.5),
    "300 clusters of 4, d = 1": (partial(clustered, 300, 3.5, 1), 1),
    "case–cohort": (case_cohort_tests, 1),
    "a weak confounder, curved link": (partial(confounded, False), 2),
    "the same, and the exposure shares the curve": (partial(confounded, True), 2),
    **{
        f"against GLM: {design}": (partial(against_glm, design), 0.3)
        for design in ("clusters", "survey", "case–cohort")
    },
    "10% of cells missing at random": (missing_at_random, 0.5),
    "pima_na": (pima, 0.3),
    **{
        f"sufficiency: model {model}": (partial(sufficiency, model), 0.6)
        for model in ("I", "II", "III", "IV", "V")
    },
}

if __name__ == "__main__":
    run_trials(__doc__, "Study designs", TRIALS, first_key=700, replicates=150)
