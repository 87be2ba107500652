"""Effects that vary, averaged over subgroups and over other rows."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import Figures, Generator, drawn
from benchmarks.effects.tools import (
    fitted,
    judged,
    normal,
    true_difference,
    true_slope,
)


def modified(rng: Generator) -> Figures:
    def log_odds(rows: pd.DataFrame) -> Any:
        return rows["x1"] + 0.5 * rows["x2"] + rows["t"] * (0.7 + 1.5 * rows["x1"])

    table = normal(1500, 6, rng)
    table["t"] = drawn(1.5 * table["x1"] - 1.5, rng)
    fit, figures = fitted(table, log_odds, rng, adjust="t"), {}
    for what, rows in (
        ("", None),
        ("treated ", table[table["t"] == 1]),
        ("x1 < 0.5 ", table[table["x1"] < 0.5]),
    ):
        truth = true_difference(table if rows is None else rows, log_odds, "t", 0, 1)
        figures |= judged(fit.contrast("t", 0, 1, data=rows).iloc[0], truth, what)
    return figures


def subgroups(difference: float, rng: Generator) -> Figures:
    def log_odds(rows: pd.DataFrame) -> Any:
        is_b = rows["g"] == "b"
        return rows["x1"] + (0.5 + difference * is_b) * rows["t"] + (0.3 + difference * is_b / 2) * rows["x2"]

    table = normal(1500, 4, rng).assign(g=rng.choice(list("abc"), 1500))
    table["t"] = drawn(0.8 * table["x1"], rng)
    fit, figures = fitted(table, log_odds, rng, adjust="t"), {}
    for name, a, b in (("t", 0, 1), ("x2", -1, 1)):
        rows = fit.contrast(name, a, b, by="g").xs("risk difference", level=1)
        truth = np.array([true_difference(part, log_odds, name, a, b) for _, part in table.groupby("g")])
        figures[f"{name} covered"] = np.mean((rows["lower"] < truth) & (truth < rows["upper"]))
        figures[f"{name} found to differ"] = rows["pvalue_equal"].iloc[0] < 0.05
    slopes = fit.get_margeff(by="g").summary_frame().xs("x2", level=1)
    truth = np.array([true_slope(part, log_odds, "x2") for _, part in table.groupby("g")])
    return figures | {"slopes covered": np.mean((slopes.iloc[:, 4] < truth) & (truth < slopes.iloc[:, 5]))}


def outside_groups(rng: Generator) -> Figures:
    """The groups are no term of the fit, and the effect is in one of them alone."""
    table, is_old = normal(1000, 3, rng), rng.random(1000) < 0.4
    table["t"] = drawn(table["x1"], rng)
    fit = fitted(table, lambda rows: rows["x1"] + is_old * (0.8 * rows["t"] - 0.5), rng, adjust="t")
    rows = fit.contrast("t", 0, 1, by=is_old).xs("risk difference", level=1)
    truth = true_difference(table[is_old], lambda rows: rows["x1"] + 0.8 * rows["t"] - 0.5, "t", 0, 1)
    return judged(rows.loc[True], truth) | {"null rejected": rows.loc[False, "pvalue"] < 0.05}


def new_rows(count: int, modification: float, rng: Generator) -> Figures:
    """They are unusual in x3, which does nothing, or modifies the effect."""

    def log_odds(rows: pd.DataFrame) -> Any:
        return rows["x1"] + 0.5 * rows["x2"] + (0.45 + modification * rows["x3"]) * rows["t"]

    table = normal(2000 + count, 4, rng)
    table["t"] = drawn(table["x1"], rng)
    new = table[2000:].assign(x3=table["x3"] + (2.5 if count < 10 else 1))
    row = fitted(table[:2000], log_odds, rng, adjust="t").contrast("t", 0, 1, data=new).iloc[0]
    found = judged(row, true_difference(new, log_odds, "t", 0, 1))
    return found | {"absolute error": abs(found["error"])}
