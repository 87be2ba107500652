"""Inputs on which a fit can be confidently wrong. Each trial returns what should be true, or small.

python -m benchmarks.hazards
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import sdrbinary as sdr
from benchmarks.common import Trials, run_trials
from sdrbinary.core.sample import Floats

Generator = np.random.Generator
Figures = dict[str, float]


def drawn(log_odds: Floats, rng: Generator) -> Floats:
    return 1 * (rng.random(len(log_odds)) < expit(log_odds))


def rejected(fit: Any, columns: Any) -> float:
    return float(np.mean(fit.coordinate_tests()["pvalue"].to_numpy()[columns] < 0.05))


def unit_vector(p: int, rng: Generator) -> Floats:
    vector = rng.standard_normal(p)
    return vector / np.linalg.norm(vector)


def small_linear(rng: Generator) -> Figures:
    X = rng.standard_normal((200, 8))
    fit = sdr.wopg(drawn(X[:, :4].sum(axis=1) - 1, rng), X)
    direction = fit.params.to_numpy()[:, 0]
    line = X.mean(axis=0) + np.outer(np.linspace(-6, 6, 200), direction / np.linalg.norm(direction))
    return {"risk turns back": np.diff(fit.predict(line)).min() < -1e-9}


def step(rng: Generator) -> Figures:
    X = rng.standard_normal((2000, 6))
    fit = sdr.wopg(drawn(2 * np.sign(X[:, 0] - 0.5), rng), X)
    risk = fit.predict(np.outer([-50, -5, 5, 50], np.eye(6)[0])).to_numpy()
    return {"right side at ±5 and ±50 sd": risk[:2].max() < 0.5 < risk[2:].min(), "d right": fit.d == 1}


def wild_noise(n: int, is_coded: bool, rng: Generator) -> Figures:
    X = rng.standard_normal((n, 6))
    X[:, 4] = np.where(rng.random(n) < 0.05, 999, X[:, 4]) if is_coded else np.exp(2 * X[:, 4])
    fit = sdr.wopg(drawn(1.5 * X[:, 0] - X[:, 1], rng), X)
    return {"d right": fit.d == 1, "it is rejected": rejected(fit, 4)}


def wild_cause(is_coded: bool, rng: Generator) -> Figures:
    X = rng.standard_normal((5000, 6))
    log_odds, wild = 1.5 * X[:, 0] - X[:, 1], rng.random(5000) < 0.04
    if is_coded:
        X[wild, 0] = 999
    else:
        X[wild, 2], log_odds = 30 + 50 * rng.exponential(size=wild.sum()), log_odds + 5 * wild - 2
    fit = sdr.wopg(y := drawn(log_odds, rng), X)
    return {"d right": fit.d == 1, "error of their mean risk": abs(np.mean((fit.predict(X) - y)[wild]))}


def two_dates(rng: Generator) -> Figures:
    admitted, stay = rng.uniform(0, 3650, 6000), rng.standard_normal(6000)
    X, y = (
        np.column_stack([admitted, admitted + 15 + 3 * stay, rng.standard_normal((6000, 3))]),
        drawn(2 * stay, rng),
    )
    logistic = LogisticRegression(C=1e8, solver="newton-cholesky").fit(X[:3000], y[:3000])
    ours = log_loss(y[3000:], sdr.wopg(y[:3000], X[:3000]).predict(X[3000:]))
    return {"log loss above logistic's": ours - log_loss(y[3000:], logistic.predict_proba(X[3000:]))}


def faint_square(rng: Generator) -> Figures:
    X = rng.standard_normal((600, 8))
    fit = sdr.wopg(drawn(X[:, 0] + 0.3 * X[:, 1] ** 2 - 0.3, rng), X)
    return {"it is rejected": rejected(fit, 1), "noise is rejected": rejected(fit, slice(2, None))}


def needless_proxy(rng: Generator) -> Figures:
    X = rng.standard_normal((2000, 6))
    y = drawn(1.5 * X[:, 0] + X[:, 1], rng)
    X[:, 2], X[:, 0] = X[:, 0] + X[:, 2] / 2, np.exp(1.2 * X[:, 0])
    return {"it is rejected": rejected(sdr.wopg(y, X), 2)}


def faint_in_tall(is_product: bool, rng: Generator, n: int = 400_000, size: float = 1.0) -> Figures:
    X = rng.standard_normal((n, 8))
    first, second, third = X.T[:3]
    log_odds = 0.05 * size * first * second if is_product else first + second + 0.04 * size * (third**2 - 1)
    fit = sdr.wopg(drawn(log_odds, rng), X)
    return {"d and predictors right": fit.d == 2 and fit.selected == ["x1", "x2", "x3"][: 3 - is_product]}


def weighted_noise(mean: float, is_whole: bool, rng: Generator) -> Figures:
    weights = mean * np.exp(0.7 * rng.standard_normal(1000) - 0.245)
    fit = sdr.wopg(
        rng.random(1000) < 0.5,
        rng.standard_normal((1000, 8)),
        weights=weights.round() if is_whole else weights,
        weight_type="sampling" if is_whole else None,
    )
    return {"d = 0": fit.d == 0, "noise is rejected": rejected(fit, slice(None))}


def balanced(is_oversampled: bool, rng: Generator) -> Figures:
    X = rng.standard_normal((6000, 8))
    y, train = drawn(X[:, 0] + 0.4 * X[:, 1] - 3.7, rng), np.arange(1000)
    if is_oversampled:
        rows = np.r_[train[y[train] == 0], rng.choice(train[y[train] == 1], np.sum(y[train] == 0))]
        fit = sdr.wopg(y[rows], X[rows])
    else:
        fit = sdr.wopg(y[train], X[train], weights=0.5 / np.bincount(y[train])[y[train]])
    plain, even = (
        roc_auc_score(y[1000:], model.predict(X[1000:])) for model in (sdr.wopg(y[train], X[train]), fit)
    )
    return {"AUC lost": plain - even, "noise is rejected": rejected(fit, slice(2, None))}


def aggregated(rng: Generator) -> Figures:
    cells = pd.MultiIndex.from_product([range(4)] * 3, names=list("abc")).to_frame(index=False)
    events = rng.binomial(500, expit(0.08 * cells["a"]))
    table = pd.concat(
        [cells.assign(y=1, count=events), cells.assign(y=0, count=500 - events)], ignore_index=True
    )
    fit = sdr.wopg("y ~ .", table, weights="count", weight_type="frequency")
    return {"a faint effect is found": "a" in fit.selected and rejected(fit, 0)}


def few_values(rng: Generator) -> Figures:
    x = rng.integers(0, 40, 3000)
    fit = sdr.wopg(rng.random(3000) < np.where((x > 12) & (x < 28), 0.95, 0.05), x)
    return {"read as independent": fit._design.reading.kind == "frequency"}


def heavy_weights(rng: Generator) -> Figures:
    y, X = rng.random(300) < 0.5, rng.standard_normal((300, 8))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.ConvergenceWarning)
        str(sdr.wopg(y, X, weights=np.full(300, 100), weight_type="frequency").summary())
    return {"d = 0": sdr.wopg(y, X, weights=np.full(300, 100), weight_type="sampling").d == 0}


def wave(frequency: float, n: int, d: int | None, rng: Generator) -> Figures:
    X, direction = rng.standard_normal((n, 8)), unit_vector(8, rng)
    fit = sdr.wopg(drawn(3 * np.sin(frequency * X @ direction), rng), X, d=d)
    found = fit.d > 0 and sdr.subspace_distance(fit.params.iloc[:, :1], direction) < 0.2
    return {"found": found, "and d right": found and fit.d == 1}


def six_squares(rng: Generator) -> Figures:
    X = rng.standard_normal((5000, 12))
    return {"d right": sdr.wopg(drawn(np.sum(X[:, :6] ** 2, axis=1) - 6, rng), X).d == 6}


TRIALS: Trials = {
    "a linear link, n = 200": (small_linear, 1),
    "a step": (step, 0.5),
    "999 in 5% of a needless column": (partial(wild_noise, 5000, True), 1),
    "a needless lognormal column, n = 100,000": (partial(wild_noise, 100_000, False), 0.3),
    "999 in 4% of a cause": (partial(wild_cause, True), 0.5),
    "a far tail that adds 5": (partial(wild_cause, False), 0.5),
    "two dates whose difference matters": (two_dates, 0.3),
    "0.3 x² beside a slope, n = 600": (faint_square, 1),
    "a needless proxy of a skewed cause": (needless_proxy, 1),
    "0.04 x² beside two slopes, n = 400,000": (partial(faint_in_tall, False), 0.05),
    "0.05 x₁x₂ alone, n = 400,000": (partial(faint_in_tall, True), 0.05),
    "noise, survey weights of mean 1": (partial(weighted_noise, 1, False), 1),
    "noise, whole weights of mean 1": (partial(weighted_noise, 1, True), 1),
    "noise, whole weights of mean 3,000": (partial(weighted_noise, 3000, True), 1),
    "4% events, balancing weights": (partial(balanced, False), 0.5),
    "4% events, oversampled": (partial(balanced, True), 0.5),
    "counts of an aggregated table": (aggregated, 0.3),
    "noise, every weight 100": (heavy_weights, 0.1),
    "3 sin(3u), n = 1,500, d = 1 given": (partial(wave, 3, 1500, 1), 0.4),
    "3 sin(6u), n = 5,000": (partial(wave, 6, 5000, None), 0.4),
    "the sum of six squares, n = 5,000": (six_squares, 0.08),
    "independent rows of 40 values": (few_values, 0.3),
}

if __name__ == "__main__":
    run_trials(__doc__, "Hazards", TRIALS, first_key=600, replicates=100)
