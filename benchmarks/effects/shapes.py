"""Effects that are rare, faint or far from straight."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import sdrbinary as sdr
from benchmarks.common import Figures, Generator, drawn
from benchmarks.effects.tools import (
    fitted,
    judged,
    normal,
    true_difference,
    true_slope,
)
from sdrbinary.core.sample import Floats

SHAPES: dict[str, tuple[int, Callable[..., Any], Callable[[Any], Any], float, float]] = {
    "any against none": (
        600,
        lambda rng, n: rng.integers(0, 2, n) * rng.lognormal(1, 1, n),
        lambda v: 0.8 * (v > 0),
        0,
        1,
    ),
    "heavy tails": (600, lambda rng, n: rng.standard_t(1.5, n), lambda v: 0.4 * np.arcsinh(v), -1, 1),
    "a step": (3000, lambda rng, n: rng.uniform(30, 90, n), lambda v: 1.0 * (v > 65), 60, 70),
}


def missed_shape(shape: str, rng: Generator) -> Figures:
    n, values, effect, a, b = SHAPES[shape]
    table = normal(n, 3, rng).assign(v=values(rng, n))

    def log_odds(rows: pd.DataFrame) -> Any:
        return rows["x1"] + effect(rows["v"])

    row = fitted(table, log_odds, rng).contrast("v", a, b).iloc[0]
    return judged(row, true_difference(table, log_odds, "v", a, b))


def faint_curve(size: float, rng: Generator) -> Figures:
    def log_odds(rows: pd.DataFrame) -> Any:
        return rows["x1"] + size * (rows["x2"] ** 2 - 1)

    table = normal(500, 6, rng)
    row = fitted(table, log_odds, rng).contrast("x2", 0, 2).iloc[0]
    return judged(row, true_difference(table, log_odds, "x2", 0, 2))


LINKS = {
    "a curve": lambda X: (X[:, 0] + X[:, 1]) + 0.4 * (X[:, 0] + X[:, 1]) ** 2 + 0.15 * X[:, 2] - 1,
    "a plateau": lambda X: 2.5 * np.tanh(1.5 * X[:, 0] - X[:, 1] + 0.2 * X[:, 2]),
    "an interaction": lambda X: X[:, 0] + X[:, 1] * X[:, 2] + 0.15 * X[:, 3],
}


def curved(link: str, rng: Generator) -> Figures:
    def log_odds(rows: pd.DataFrame) -> Any:
        return LINKS[link](rows.to_numpy())

    table = normal(1000, 8, rng)
    fit, truth = fitted(table, log_odds, rng), [true_slope(table, log_odds, name) for name in table]
    lower, upper = fit.get_margeff().conf_int().T
    figures = {"slopes covered": np.mean(((lower < truth) & (truth < upper))[:4])}
    for name in ("x1", "x3"):
        row = fit.contrast(name, -1, 1).iloc[0]
        figures[f"{name} covered"] = (
            row["lower"] < true_difference(table, log_odds, name, -1, 1) < row["upper"]
        )
    return figures | {
        "noise rejected": np.mean(fit.coordinate_tests()["pvalue"].iloc[4:] < 0.05),
        "sufficiency rejected": fit.sufficiency_test().pvalue < 0.05,
    }


def rare_marker(rng: Generator) -> Figures:
    table = normal(2000, 8, rng).assign(m=(np.arange(2000) < 20) * 1)

    def log_odds(rows: pd.DataFrame) -> Any:
        return rows["x1"] - 3.5 + 2.2 * rows["m"]

    fit, risk = fitted(table, log_odds, rng), np.mean(expit(log_odds(table.assign(m=1))))
    difference = true_difference(table, log_odds, "m", 0, 1)
    return judged(fit.average_risk("m").iloc[1], risk, "risk ") | judged(
        fit.contrast("m", 0, 1).iloc[0], difference
    )


def rare_levels(rng: Generator) -> Figures:
    table = normal(2000, 3, rng).assign(
        site=rng.choice(list("abcdefghijklm"), 2000, p=[0.4, 0.3, 0.2, *[0.01] * 10])
    )
    fit, truth = fitted(table, lambda rows: rows["x1"] - 3.8, rng), np.mean(expit(table["x1"] - 3.8))
    risks, pvalues = fit.average_risk("site"), fit.get_margeff().pvalues[3:]
    return {
        "risks covered": np.mean((risks["lower"] < truth) & (truth < risks["upper"])),
        "levels rejected": np.mean(pvalues < 0.05),
        "some p < 1e-4": np.any(pvalues < 1e-4),
    }


def three_classes(rng: Generator) -> Figures:
    def risks(rows: pd.DataFrame) -> Floats:
        logits = [0 * rows["x1"], rows["x1"] + rows["t"] * (0.4 + rows["x1"]), rows["x2"] - 0.5 * rows["t"]]
        return softmax(np.column_stack(logits), axis=1)

    table = normal(1200, 4, rng)
    table["t"] = drawn(table["x1"], rng)
    y = (rng.random((1200, 1)) > risks(table).cumsum(axis=1)).sum(axis=1)
    rows = sdr.wopg(y, table, adjust="t").contrast("t", 0, 1).xs("risk difference", level=1)
    truth = np.mean(risks(table.assign(t=1)) - risks(table.assign(t=0)), axis=0)
    return {"covered": np.mean((rows["lower"] < truth) & (truth < rows["upper"]))}
