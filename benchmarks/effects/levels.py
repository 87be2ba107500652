"""How often the coordinate tests reject a needless predictor."""

import numpy as np

import sdrbinary as sdr
from benchmarks.common import Figures, Generator
from benchmarks.effects.tools import (
    fitted,
    normal,
    real_predictors,
)


def needless_on_real(name: str, rng: Generator) -> Figures:
    """A real table's predictors, of which only three act."""
    table, active = real_predictors(name, rng)
    fit = fitted(table, lambda rows: 2.5 * (rows[active].rank(pct=True) - 0.5).sum(axis=1), rng)
    effects = fit.get_margeff().summary_frame()["Pr(>|z|)"]
    return {
        "tests rejected": np.mean(fit.coordinate_tests()["pvalue"].drop(active) < 0.05),
        "marginal effects rejected": np.mean(effects.drop(active).dropna() < 0.05),
    }


def proxy(kind: str, rng: Generator) -> Figures:
    """The needless x4 stands in for a product of two others, through its mean or through its spread."""
    table = normal(1500, 4, rng)
    product = table["x1"] * table["x2"] if kind == "mean" else np.sign(table["x1"] * table["x2"])
    table["x4"] = product + 0.3 * table["x4"] if kind == "mean" else np.exp(0.7 * product) * table["x4"]
    fit = fitted(table, lambda rows: rows["x3"] + product, rng)
    return {"x4 rejected": fit.coordinate_tests()["pvalue"].iloc[3] < 0.05}


def paper_level(model: str, rng: Generator) -> Figures:
    y, X, _ = sdr.datasets.make_model(model, 500, 10, random_state=rng)
    fit = sdr.wopg(y, X)
    rejected = fit.coordinate_tests()["pvalue"].to_numpy() < 0.05
    return {"noise rejected": rejected[2:].mean(), "active rejected": rejected[:2].mean()}
