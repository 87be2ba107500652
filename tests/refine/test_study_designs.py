"""Clusters, sampling weights, adjusting terms, curves and classes, against simulation and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.metrics import log_loss

import sdrbinary as sdr
from tests.refine.designs import drawn, generators, means, normal, rejected


def visits(n_clusters, size, rng):
    """Each row's cluster, a table whose odd columns are the clusters' own, and a random effect."""
    cluster, table = rng.integers(n_clusters, size=n_clusters * size), normal(n_clusters * size, 8, rng)
    table.iloc[:, 1::2] = rng.standard_normal((n_clusters, 4))[cluster]
    return cluster, table, 1.2 * rng.standard_normal(n_clusters)[cluster]


@pytest.mark.parametrize(
    ("log_odds", "d"), [("0 * x0", 0), ("x0 + 0.7 * x1", 1), ("1.5 * x0 + 0.7 * x1 + x2**2 - 1", 2)]
)
def test_clusters_invent_no_direction_and_keep_the_level(log_odds, d):
    def trial(rng):
        cluster, table, effect = visits(50, 24, rng)
        fit = sdr.wopg(drawn(table.eval(log_odds) + effect, rng), table, cluster=cluster)
        return {"d right": fit.d == d, "noise": rejected(fit, slice(3, None))}

    found = means(trial, 10)
    assert found["d right"] >= 0.7
    assert found["noise"] < 0.17


def case_cohort(rng):
    """Every case of 20,000, and 4% of the others, with their weights."""
    table = normal(20_000, 8, rng)
    y = drawn(table.eval("x0 + 0.5 * x1 + 0.4 * x7 - 4.7"), rng)
    kept = (y == 1) | (rng.random(len(y)) < 0.04)
    return y[kept], table[kept], np.where(y[kept], 1.0, 25.0)


def test_a_case_cohort_sample_gives_the_cohorts_risk():
    def trial(rng):
        y, table, weights = case_cohort(rng)
        fit = sdr.wopg(y, table, weights=weights, weight_type="sampling")
        ratio = np.average(fit.predict(), weights=weights) / np.average(y, weights=weights)
        return {"d right": fit.d == 1, "noise": rejected(fit, slice(2, 7)), "mean risk over the rate": ratio}

    found = means(trial, 8)
    assert found["d right"] > 0.7
    assert found["noise"] < 0.2
    assert found["mean risk over the rate"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("is_clustered", [True, False])
def test_an_adjusted_coefficient_agrees_with_statsmodels(is_clustered):
    def trial(rng):
        if is_clustered:
            cluster, table, effect = visits(80, 12, rng)
            y, weights = drawn(table.eval("x0 + 0.5 * x1 + 0.4 * x7") + effect, rng), None
            options, robust = {"cluster": cluster}, {"cov_type": "cluster", "cov_kwds": {"groups": cluster}}
        else:
            y, table, weights = case_cohort(rng)
            options, robust = {"weights": weights, "weight_type": "sampling"}, {"cov_type": "HC0"}
        ours = sdr.wopg(y, table, adjust="x7", **options).adjusted.loc["x7"]
        glm = sm.GLM(y, sm.add_constant(table), sm.families.Binomial(), var_weights=weights).fit(**robust)
        return {"gap": abs(ours["coef"] - glm.params["x7"]), "ours": ours["se"], "theirs": glm.bse["x7"]}

    found = means(trial, 4)
    assert found["gap"] < 0.5 * found["theirs"]
    assert found["ours"] == pytest.approx(found["theirs"], rel=0.15)


def test_curvature_does_not_bias_an_adjusted_coefficient():
    def trial(rng):
        table = normal(1500, 8, rng)
        index = table.eval("x0 + x1") / np.sqrt(2)
        table["t"] = drawn(2 * table["x2"] + index**2 - 1, rng)
        y = drawn(0.6 * table["t"] + index + 0.7 * index**2 + 0.2 * table["x2"] - 1.2, rng)
        straight = sm.Logit(y, sm.add_constant(table)).fit(disp=0).params["t"]
        return {"ours": sdr.wopg(y, table, adjust="t").adjusted.loc["t", "coef"], "straight": straight}

    bias = means(trial, 6) - 0.6
    assert abs(bias["ours"]) < bias["straight"] / 3


def test_a_weak_confounder_stays_and_predict_is_near_the_reported_coefficient():
    rng = np.random.default_rng(60)
    frame = pd.DataFrame(rng.standard_normal((800, 8))).add_prefix("x")
    frame = frame.assign(dose=2 * frame["x1"] + rng.standard_normal(800), known=rng.standard_normal(800))
    frame["y"] = drawn(2 * frame["x0"] + 0.3 * frame["dose"] + frame["known"], rng)
    fit = sdr.wopg("y ~ .", frame, adjust=["dose"], offset="known", keep=["x7"])
    assert fit.selected == ["x0", "x1", "x7"]
    for column, slope in (("dose", fit.adjusted.loc["dose", "coef"]), ("known", 1)):
        change = logit(fit.predict(frame.assign(**{column: frame[column] + 1}))) - logit(fit.predict(frame))
        np.testing.assert_allclose(change, slope, rtol=0.1)


@pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")
def test_imputing_predicts_better_than_dropping():
    def trial(rng):
        X = rng.standard_normal((3400, 10))
        y = drawn(X[:, 0] - 0.7 * X[:, 1] + 0.6 * (X[:, 2] ** 2 - 1), rng)
        X[:400, 1:][rng.random((400, 9)) < 0.4 * expit(X[:400, :1])] = np.nan
        fits = {rule: sdr.wopg(y[:400], X[:400], missing=rule) for rule in ("impute", "drop")}
        return {rule: log_loss(y[400:], fit.predict(X[400:])) for rule, fit in fits.items()}

    found = means(trial, 5)
    assert found["impute"] < found["drop"]


def test_the_test_of_sufficiency_sees_a_missing_direction():
    def trial(rng):
        y, X, _ = sdr.datasets.make_model("III", 1000, 10, random_state=rng)
        return {d: sdr.wopg(y, X, d=d).sufficiency_test().pvalue for d in (1, 2)}

    pvalues = means(trial, 4)
    assert pvalues[1] < 0.02 and pvalues[2] > 0.1


def test_adjusting_columns_do_not_make_row_level_noise_cheaper_in_clusters():
    def dimension(rng):
        cluster, table, effect = visits(50, 20, rng)
        table[list("vwxyz")] = rng.standard_normal((len(table), 5))
        return sdr.wopg(drawn(effect, rng), table, cluster=cluster, adjust=list("vwxyz")).d

    assert np.mean([dimension(rng) == 0 for rng in generators(63, 8)]) > 0.7


def test_curves_straighten_skewed_columns_and_leave_straight_ones():
    def trial(rng):
        z = rng.standard_normal((5000, 4))
        y, X = drawn(1.5 * z[:, :3].sum(axis=1), rng), np.column_stack([np.exp(z[:, :2]), z[:, 2:]])
        linear, curved = (sdr.wopg(y[:1000], X[:1000], marginals=kind) for kind in ("linear", "monotone"))
        assert all(np.all(np.diff(values) > 0) for _, values in curved._estimate.risk.curves.values())
        return {
            "d": curved.d,
            "correlation": np.corrcoef(curved.transform(X)["dir1"], z[:, :3].sum(axis=1))[0, 1],
            "gain": np.subtract(*(log_loss(y[1000:], fit.predict(X[1000:])) for fit in (linear, curved))),
        }

    found = means(trial, 4)
    assert found["d"] < 1.3 and found["correlation"] > 0.975 and found["gain"] > 0.004


def bands(a, b):
    return [3 * np.cos(2.5 * a + shift) + 2 * b * np.sin(shift) for shift in (0, 2.1, 4.2)]


def grid(a, b):
    return [2.5 * (s * (a + np.sin(2 * b)) + t * (b**2 - 0.7 + a / 2)) for s in (-1, 1) for t in (-1, 1)]


def with_classes(log_odds, n, rng):
    X, basis = rng.standard_normal((n, 10)), np.linalg.qr(rng.standard_normal((10, 2)))[0]
    logits = np.array(log_odds(*(X @ basis).T))
    return np.argmax(logits + rng.gumbel(size=logits.shape), axis=0), X, basis


@pytest.mark.parametrize("log_odds", [bands, grid])
def test_several_classes_share_one_subspace(log_odds):
    def trial(rng):
        y, X, basis = with_classes(log_odds, 1000, rng)
        rivals = (rival(y, X, d=2) for rival in (sdr.sir, sdr.save, sdr.dr))
        ours, *theirs = (sdr.subspace_distance(fit.params, basis) for fit in (sdr.wopg(y, X), *rivals))
        return {"ours": ours, "best of theirs": min(theirs)}

    errors = means(trial, 2)
    assert errors["ours"] < errors["best of theirs"]


@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(st.permutations(range(4)))
def test_renaming_the_classes_leaves_the_subspace(order):
    y, X, _ = with_classes(grid, 400, np.random.default_rng(62))
    first, second = sdr.wopg(y, X), sdr.wopg(np.array(order)[y], X)
    assert sdr.subspace_distance(first.params, second.params) < 1e-4
    np.testing.assert_allclose(first.predict(), second.predict()[order], atol=1e-4)
