"""Exposures that follow what acts, in ways that a fit may miss."""

from typing import Any

import numpy as np
import pandas as pd

import sdrbinary as sdr
from benchmarks.common import Figures, Generator, drawn
from benchmarks.effects.tools import (
    LogOdds,
    fitted,
    judged,
    normal,
    real_predictors,
    true_difference,
)

CONFOUNDERS: dict[str, LogOdds] = {
    "a product": lambda rows: rows["x1"] * rows["x2"],
    "a square": lambda rows: rows["x1"] ** 2 - 1,
    "a wave": lambda rows: 1.4 * np.sin(2 * rows["x1"]),
    "a product of three": lambda rows: rows["x1"] * rows["x2"] * rows["x4"],
}


def confounded_number(shape: str, n: int, rng: Generator) -> Figures:
    """The number t has no effect, and follows what does. It is first an adjusting term, and then not."""
    table = normal(n, 5, rng)
    table["t"] = CONFOUNDERS[shape](table) + 0.7 * rng.standard_normal(n)
    y = drawn(0.65 * CONFOUNDERS[shape](table) + 0.5 * table["x3"], rng)
    adjusted, fit = sdr.wopg(y, table, adjust="t").adjusted.iloc[0], sdr.wopg(y, table)
    return {
        "odds ratio": adjusted["odds_ratio"],
        "adjusted rejected": adjusted["pvalue"] < 0.05,
        "contrast rejected": fit.contrast("t", -1, 1)["pvalue"].iloc[0] < 0.05,
        "marginal rejected": fit.get_margeff().pvalues[-1] < 0.05,
        "test rejected": fit.coordinate_tests().loc["t", "pvalue"] < 0.05,
    }


def product_confounds(rng: Generator) -> Figures:
    def log_odds(rows: pd.DataFrame) -> Any:
        return 0.5 * rows["x1"] * rows["x2"] + rows["x3"] + 0.4 * rows["t"]

    table = normal(1500, 6, rng)
    table["t"] = drawn(table["x1"] * table["x2"], rng)
    row = fitted(table, log_odds, rng, adjust="t").contrast("t", 0, 1).iloc[0]
    return judged(row, true_difference(table, log_odds, "t", 0, 1))


def many_confounders(n: int, p: int, rng: Generator) -> Figures:
    def log_odds(rows: pd.DataFrame) -> Any:
        return 1.5 * rows.iloc[:, :30].sum(axis=1) / np.sqrt(30)

    table = normal(n, p, rng)
    fit = fitted(table.assign(t=drawn(log_odds(table), rng)), log_odds, rng, adjust="t")
    return judged(fit.adjusted.iloc[0], 0) | judged(fit.contrast("t", 0, 1).iloc[0], 0, "contrast ")


def exposure_with_gaps(rng: Generator) -> Figures:
    def log_odds(rows: pd.DataFrame) -> Any:
        return rows["x1"] + 0.45 * (rows["t"] == "yes")

    table = normal(1000, 3, rng)
    table["t"] = np.where(drawn(table["x1"], rng), "yes", "no")
    seen = table.assign(y=drawn(log_odds(table), rng), t=table["t"].mask(rng.random(1000) < 0.3))
    row = sdr.wopg("y ~ .", seen, adjust="t", missing="impute").contrast("t", "no", "yes").iloc[0]
    return judged(row, true_difference(table, log_odds, "t", "no", "yes"))


def few_terms(rng: Generator) -> Figures:
    """`max_terms` cuts three strong terms, of which one confounds t. Neither t nor x6 acts."""

    def log_odds(rows: pd.DataFrame) -> Any:
        return rows[["x1", "x2", "x3", "x4", "x5"]] @ [1.2, 1, 0.8, 0.8, 0.6]

    table = normal(800, 6, rng)
    table["t"], table["x6"] = drawn(table["x4"], rng), table["x6"] + table["x5"]
    fit = fitted(table, log_odds, rng, adjust="t", max_terms=2)
    return judged(fit.contrast("x4", -1, 1).iloc[0], true_difference(table, log_odds, "x4", -1, 1)) | {
        "adjusted rejected": fit.adjusted["pvalue"].item() < 0.05,
        "test rejected": fit.coordinate_tests().loc["x6", "pvalue"] < 0.05,
        "found insufficient": fit.sufficiency_test().pvalue < 0.05,
    }


def additive_factors(rng: Generator) -> Figures:
    """The factors f and g add to the log odds of a product. The needless t follows f and the needless h."""
    table = normal(1200, 3, rng).assign(**{name: rng.choice(list("abcde"), 1200) for name in "fgh"})
    shifts = dict(zip("abcde", (-0.8, -0.4, 0, 0.4, 0.8), strict=True))
    table["t"] = drawn(table["f"].map(shifts) + table["h"].map(shifts), rng)

    def log_odds(rows: pd.DataFrame) -> Any:
        return rows["x1"] * rows["x2"] + rows["f"].map(shifts) + 0.5 * rows["g"].map(shifts)

    fit = fitted(table, log_odds, rng)
    found = judged(fit.contrast("g", "a", "e").iloc[0], true_difference(table, log_odds, "g", "a", "e"))
    return found | {
        "contrast rejected": fit.contrast("t", 0, 1)["pvalue"].iloc[0] < 0.05,
        "tests rejected": np.mean(fit.coordinate_tests().loc[["x3", "h", "t"], "pvalue"] < 0.05),
        "sufficiency rejected": fit.sufficiency_test().pvalue < 0.05,
    }


def planted(name: str, rng: Generator) -> Figures:
    """Three real predictors drive an exposure and the response through their ranks."""
    table, active = real_predictors(name, rng)
    a, b, c = (3.5 * (table[column].rank(pct=True) - 0.5) for column in active)
    table["t"] = drawn(0.6 * a + 0.5 * b - 0.5, rng)

    def log_odds(rows: pd.DataFrame) -> Any:
        return 0.7 * a + 0.3 * b + 0.5 * c + rows["t"] * (0.5 + 0.5 * b) - 0.7

    fit = fitted(table, log_odds, rng, adjust="t")
    return judged(fit.contrast("t", 0, 1).iloc[0], true_difference(table, log_odds, "t", 0, 1))
