"""The coverage of effects and the level of tests, where selection, shrinkage or the model could mislead.

python -m benchmarks.effects

The designs on real predictors need SDRBINARY_DATA.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, softmax

import sdrbinary as sdr
from benchmarks.common import Figures, Generator, Trials, data_folder, drawn, read_table, run_trials
from sdrbinary.core.sample import Floats

LogOdds = Callable[[pd.DataFrame], Any]


def normal(n: int, p: int, rng: Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.standard_normal((n, p)), columns=[f"x{j + 1}" for j in range(p)])


def fitted(table: pd.DataFrame, log_odds: LogOdds, rng: Generator, **options: Any) -> Any:
    return sdr.wopg("y ~ .", table.assign(y=drawn(log_odds(table), rng)), **options)


def true_difference(table: pd.DataFrame, log_odds: LogOdds, name: str, a: Any, b: Any) -> float:
    first, second = (np.mean(expit(log_odds(table.assign(**{name: value})))) for value in (a, b))
    return float(second - first)


def judged(row: pd.Series, truth: float, what: str = "") -> Figures:
    """Of a row of a table with limits. A withheld estimate counts neither as covered nor as missed."""
    if np.isnan(row["lower"]):
        return {f"{what}withheld": 1}
    covered = row["lower"] < truth < row["upper"]
    return {f"{what}covered": covered, f"{what}error": row.iloc[0] - truth, f"{what}withheld": 0}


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


def exposure_with_gaps(rng: Generator) -> Figures:
    def log_odds(rows: pd.DataFrame) -> Any:
        return rows["x1"] + 0.45 * (rows["t"] == "yes")

    table = normal(1000, 3, rng)
    table["t"] = np.where(drawn(table["x1"], rng), "yes", "no")
    seen = table.assign(y=drawn(log_odds(table), rng), t=table["t"].mask(rng.random(1000) < 0.3))
    row = sdr.wopg("y ~ .", seen, adjust="t", missing="impute").contrast("t", "no", "yes").iloc[0]
    return judged(row, true_difference(table, log_odds, "t", "no", "yes"))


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


def outside_groups(rng: Generator) -> Figures:
    """The groups are no term of the fit, and the effect is in one of them alone."""
    table, is_old = normal(1000, 3, rng), rng.random(1000) < 0.4
    table["t"] = drawn(table["x1"], rng)
    fit = fitted(table, lambda rows: rows["x1"] + is_old * (0.8 * rows["t"] - 0.5), rng, adjust="t")
    rows = fit.contrast("t", 0, 1, by=is_old).xs("risk difference", level=1)
    truth = true_difference(table[is_old], lambda rows: rows["x1"] + 0.8 * rows["t"] - 0.5, "t", 0, 1)
    return judged(rows.loc[True], truth) | {"null rejected": rows.loc[False, "pvalue"] < 0.05}


def population_risk(rng: Generator) -> Figures:
    """The survey's clusters differ in a predictor, and the population's risk at t = 0 is a half."""
    cluster, table = np.arange(2400) // 60, normal(2400, 2, rng).assign(t=rng.integers(0, 2, 2400))
    table["x1"] += 0.6 * rng.standard_normal(40)[cluster]
    design = {"cluster": cluster, "strata": cluster // 4, "weights": rng.uniform(1, 3, 2400)}
    fit = fitted(table, lambda rows: rows["x1"] + 0.5 * rows["t"], rng, adjust="t", **design)
    return judged(fit.average_risk("t", 0).iloc[0], 0.5)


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


def faint_curve(size: float, rng: Generator) -> Figures:
    def log_odds(rows: pd.DataFrame) -> Any:
        return rows["x1"] + size * (rows["x2"] ** 2 - 1)

    table = normal(500, 6, rng)
    row = fitted(table, log_odds, rng).contrast("x2", 0, 2).iloc[0]
    return judged(row, true_difference(table, log_odds, "x2", 0, 2))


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


def true_slope(table: pd.DataFrame, log_odds: LogOdds, name: str) -> float:
    return true_difference(table, log_odds, name, table[name] - 1e-5, table[name] + 1e-5) / 2e-5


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


def real_predictors(name: str, rng: Generator) -> tuple[pd.DataFrame, Any]:
    """At most 1,500 rows of a real table's predictors, and the names of three numeric ones."""
    folder = data_folder()
    assert folder is not None
    table = read_table(folder, name).drop(columns="y").dropna()
    table = table.sample(min(len(table), 1500), random_state=rng).reset_index(drop=True)
    numbers = [column for column in table.select_dtypes("number") if table[column].nunique() > 10]
    return table, rng.choice(numbers, 3, replace=False)


def planted(name: str, rng: Generator) -> Figures:
    """Three real predictors drive an exposure and the response through their ranks."""
    table, active = real_predictors(name, rng)
    a, b, c = (3.5 * (table[column].rank(pct=True) - 0.5) for column in active)
    table["t"] = drawn(0.6 * a + 0.5 * b - 0.5, rng)

    def log_odds(rows: pd.DataFrame) -> Any:
        return 0.7 * a + 0.3 * b + 0.5 * c + rows["t"] * (0.5 + 0.5 * b) - 0.7

    fit = fitted(table, log_odds, rng, adjust="t")
    return judged(fit.contrast("t", 0, 1).iloc[0], true_difference(table, log_odds, "t", 0, 1))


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


def quietly(trial: Callable[[Generator], Figures], rng: Generator) -> Figures:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.DataWarning)
        return trial(rng)


_REAL = ("saheart", "german_credit", "ionosphere") if data_folder() else ()
_DESIGNS: dict[str, Callable[[Generator], Figures]] = {
    "plain logistic": partial(plain, 0.7),
    "plain logistic, strongly confounded": partial(plain, 1.3),
    "a rare marker": rare_marker,
    "a needless factor with rare levels": rare_levels,
    **{f"a faint curve, {size}": partial(faint_curve, size) for size in (0.1, 0.2)},
    "a modified effect": modified,
    "a product confounds": product_confounds,
    **{
        f"30 confounders in {n} × {p}": partial(many_confounders, n, p)
        for n, p in ((400, 100), (300, 200), (300, 400))
    },
    **{f"{count} of 20 clusters exposed": partial(exposed_clusters, count) for count in (1, 2, 3, 10)},
    "a survey of 15 strata": partial(survey, 15),
    "a survey of 15 uneven clusters": uneven_survey,
    "subgroups alike": partial(subgroups, 0),
    "subgroups that differ": partial(subgroups, 0.8),
    **{f"link: {link}": partial(curved, link) for link in LINKS},
    "three classes": three_classes,
    **{f"planted in {name}": partial(planted, name) for name in _REAL},
    **{f"needless in {name}": partial(needless_on_real, name) for name in _REAL},
    **{f"a proxy by its {kind}": partial(proxy, kind) for kind in ("mean", "spread")},
    **{f"level on model {model}": partial(paper_level, model) for model in ("I", "III", "V")},
    "power": power,
    **{f"a number follows {shape}": partial(confounded_number, shape, 600) for shape in CONFOUNDERS},
    **{f"shape: {shape}": partial(missed_shape, shape) for shape in SHAPES},
    "an exposure with gaps": exposure_with_gaps,
    "five new rows": partial(new_rows, 5, 0),
    "500 new rows, with another effect": partial(new_rows, 500, 0.25),
    "groups outside the fit": outside_groups,
    "a population's risk": population_risk,
    "max_terms": few_terms,
    "additive factors": additive_factors,
    **{f"ratio if lognormal, {spread}": partial(skewed, spread) for spread in (0.5, 1)},
    **{f"cost at {n} × {p}": partial(cost, n, p) for n, p in ((500, 10), (5000, 20), (100_000, 10))},
}
TRIALS: Trials = {
    name: (partial(quietly, trial), {"cost": 0.025, "ratio": 0.1}.get(name.split()[0], 1))
    for name, trial in _DESIGNS.items()
}

if __name__ == "__main__":
    run_trials(__doc__, "Effects and tests", TRIALS, first_key=900, replicates=200)
