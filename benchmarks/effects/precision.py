"""What effects and tests cost where logistic regression is right: in error, in power and in time."""

import time
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit

import sdrbinary as sdr
from benchmarks.common import Figures, Generator, drawn
from benchmarks.effects.tools import (
    normal,
    true_difference,
)


def logistic_error(witness: Any, table: pd.DataFrame, name: str, a: float, b: float) -> float:
    """That of the same risk difference from plain logistic regression."""
    gradients = []
    for value in (a, b):
        rows = sm.add_constant(table).assign(**{name: value}).to_numpy()
        risk = expit(rows @ witness.params.to_numpy())
        gradients.append(risk * (1 - risk) @ rows / len(rows))
    change = gradients[1] - gradients[0]
    return float(np.sqrt(change @ witness.cov_params().to_numpy() @ change))


def plain(confounding: float, rng: Generator) -> Figures:
    """Logistic regression is right. Errors are given as ratios to its own."""
    table = normal(1000, 6, rng)
    table["t"] = drawn(confounding * (table["x1"] - 0.6 * table["x3"] - 1), rng)

    def log_odds(rows: pd.DataFrame) -> Any:
        return rows["x1"] - 0.5 * rows["x2"] + 0.15 * rows["x3"] + 0.5 * rows["t"] - 0.5

    y, figures = drawn(log_odds(table), rng), {}
    fit, witness = sdr.wopg(y, table, adjust="t"), sm.Logit(y, sm.add_constant(table)).fit(disp=0)
    for name, a, b in (("t", 0, 1), ("x2", *table["x2"].quantile([0.25, 0.75])), ("x3", 0, 1)):
        row, truth = fit.contrast(name, a, b).iloc[0], true_difference(table, log_odds, name, a, b)
        figures[f"{name} covered"] = row["lower"] < truth < row["upper"]
        figures[f"{name} ratio"] = row["se"] / logistic_error(witness, table, name, a, b)
    return figures | {
        "adjusted ratio": fit.adjusted["se"].item() / witness.bse["t"],
        "marginal ratio": np.mean(fit.get_margeff().margeff_se / witness.get_margeff(dummy=True).margeff_se),
    }


def skewed(spread: float, rng: Generator) -> Figures:
    """Logistic regression is right in a lognormal number. The error across its quartiles, over that one's."""
    table = normal(1000, 3, rng).assign(v=rng.lognormal(0, spread, 1000))
    y, ends = (
        drawn(table["x1"] + 0.5 * table["v"] / table["v"].std() - 1, rng),
        table["v"].quantile([0.25, 0.75]),
    )
    witness = sm.Logit(y, sm.add_constant(table)).fit(disp=0)
    return {
        "ratio": sdr.wopg(y, table).contrast("v", *ends)["se"].iloc[0]
        / logistic_error(witness, table, "v", *ends)
    }


def power(rng: Generator) -> Figures:
    """Of the coordinate test, against a straight effect and against a V."""
    table = normal(400, 6, rng)
    y, bent = (
        drawn(table["x1"] + effect, rng) for effect in (0.28 * table["x2"], 0.9 * table["x2"].abs() - 0.7)
    )
    pvalues = sdr.wopg(y, table).coordinate_tests()["pvalue"]
    return {
        "straight": pvalues["x2"] < 0.05,
        "by Logit": sm.Logit(y, sm.add_constant(table)).fit(disp=0).pvalues["x2"] < 0.05,
        "V": sdr.wopg(bent, table).coordinate_tests().loc["x2", "pvalue"] < 0.05,
        "noise rejected": np.mean(pvalues.iloc[2:] < 0.05),
    }


def cost(n: int, p: int, rng: Generator) -> Figures:
    """In the fit's own time, of a first contrast of two levels, of five, and of a number."""
    table = normal(n, p, rng)
    table["t"] = drawn(table["x1"], rng)
    table["g"] = pd.qcut(table["x2"] + rng.logistic(size=n), 5, labels=list("abcde"))
    y, figures = drawn(table["x1"] + 0.5 * table["x2"] + 0.5 * table["t"], rng), {}
    for name, a, b in (("t", 0, 1), ("g", "a", "e"), ("x2", -1, 1)):
        start = time.process_time()
        fit, middle = sdr.wopg(y, table, adjust="t"), time.process_time()
        fit.contrast(name, a, b)
        figures[name] = (time.process_time() - middle) / (middle - start)
    return figures
