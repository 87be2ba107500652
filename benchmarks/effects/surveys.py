"""Effects under clusters, strata and sampling weights."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats

import sdrbinary as sdr
from benchmarks.common import Figures, Generator, drawn
from benchmarks.effects.tools import (
    fitted,
    judged,
    normal,
)


def exposed_clusters(exposed: int, rng: Generator) -> Figures:
    cluster, effect = np.arange(1000) % 20, rng.normal(0, 0.6, 20)
    table = normal(1000, 3, rng).assign(t=(cluster < exposed) * 1)
    fit = fitted(table, lambda rows: rows["x1"] + effect[cluster], rng, adjust="t", cluster=cluster)
    pvalue = fit.adjusted["pvalue"].item()
    return {
        "withheld": np.isnan(pvalue),
        "rejected": pvalue < 0.05,
        "contrast rejected": fit.contrast("t", 0, 1)["pvalue"].iloc[0] < 0.05,
    }


def survey(n_strata: int, rng: Generator) -> Figures:
    """Two clusters in each stratum, and weights that vary within and between them. Neither t nor x3 acts."""
    cluster = rng.integers(0, 2 * n_strata, 2000)
    table, effect = (
        normal(2000, 4, rng),
        rng.normal(0, 0.4, 2 * n_strata) + rng.normal(0, 0.5, n_strata).repeat(2),
    )
    table["t"] = drawn(0.5 * table["x1"] + rng.normal(0, 0.7, 2 * n_strata)[cluster], rng)
    weights = rng.lognormal(0, 0.5, 2000) * rng.lognormal(0, 0.4, n_strata)[cluster // 2]
    design = {"cluster": cluster, "strata": cluster // 2, "weights": weights}
    fit = fitted(
        table, lambda rows: rows["x1"] + 0.5 * rows["x2"] + effect[cluster] - 1, rng, adjust="t", **design
    )
    return {
        "adjusted rejected": fit.adjusted["pvalue"].item() < 0.05,
        "contrast rejected": fit.contrast("t", 0, 1)["pvalue"].iloc[0] < 0.05,
        "marginal rejected": np.mean(fit.get_margeff().pvalues[2:4] < 0.05),
        "coordinates rejected": np.mean(fit.coordinate_tests()["pvalue"].iloc[2:] < 0.05),
    }


def uneven_survey(rng: Generator) -> Figures:
    """Fifteen clusters of very unequal sizes, beside the usual sandwich on clusters less coefficients."""
    cluster = np.repeat(np.arange(15), np.ceil(rng.lognormal(2.7, 1, 15)).astype(int))
    table = normal(len(cluster), 2, rng)
    table["t"] = rng.standard_normal(15)[cluster] + rng.standard_normal(len(cluster))
    y, weights = (
        drawn(table["x1"] + rng.normal(0, 0.7, 15)[cluster], rng),
        rng.lognormal(0, 0.2, len(cluster)),
    )
    ours = sdr.wopg(y, table, adjust="t", cluster=cluster, weights=weights).adjusted.iloc[0]
    rows = sm.add_constant(table).to_numpy()
    usual = sm.GLM(np.asarray(y), rows, sm.families.Binomial(), var_weights=weights).fit()
    influence = pd.Series(rows @ usual.normalized_cov_params[-1] * weights * (y - usual.mu))
    error = np.sqrt(15 * influence.groupby(cluster).sum().var())
    return {
        "rejected": ours["pvalue"] < 0.05,
        "by the usual sandwich": abs(usual.params[-1]) > stats.t.ppf(0.975, 15 - rows.shape[1]) * error,
    }


def population_risk(rng: Generator) -> Figures:
    """The survey's clusters differ in a predictor, and the population's risk at t = 0 is a half."""
    cluster, table = np.arange(2400) // 60, normal(2400, 2, rng).assign(t=rng.integers(0, 2, 2400))
    table["x1"] += 0.6 * rng.standard_normal(40)[cluster]
    design = {"cluster": cluster, "strata": cluster // 4, "weights": rng.uniform(1, 3, 2400)}
    fit = fitted(table, lambda rows: rows["x1"] + 0.5 * rows["t"], rng, adjust="t", **design)
    return judged(fit.average_risk("t", 0).iloc[0], 0.5)
