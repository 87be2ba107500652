"""Clusters, sampling weights, adjusting terms, curves and classes, against simulation and statsmodels."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.metrics import log_loss

import sdrbinary as sdr
from benchmarks import classes, studies
from benchmarks.hazards import drawn
from tests.refine.test_hazards import means


@pytest.mark.parametrize("d", [0, 1])
def test_clusters_invent_no_direction_and_keep_the_level(d):
    found = means(partial(studies.clustered, 50, 20, d), 12)
    assert found["d right"] > 0.8
    assert max(found["cluster-level noise"], found["row-level noise"]) < 0.15


def test_a_case_cohort_sample_gives_the_cohorts_risk():
    found = means(studies.case_cohort_tests, 8)
    assert found["d right"] > 0.8
    assert found["noise"] < 0.2
    assert found["mean risk / rate"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("design", ["clusters", "survey", "case–cohort"])
def test_an_adjusted_coefficient_agrees_with_statsmodels(design):
    found = means(partial(studies.against_glm, design), 2)
    assert found["difference in errors"] < 0.4
    assert found["ratio of errors"] == pytest.approx(1, abs=0.1)


def test_curvature_does_not_bias_an_adjusted_coefficient():
    found = means(partial(studies.confounded, True), 6)
    assert abs(found["bias"]) < found["linear logistic's"] / 3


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


def test_imputing_predicts_better_than_dropping():
    found = means(studies.missing_at_random, 3)
    assert found["log loss"] < found["dropping"]


def test_the_test_of_sufficiency_sees_a_missing_direction():
    found = means(partial(studies.sufficiency, "III"), 3)
    assert found["rejected at d = 1"] == 1
    assert found["rejected at d = 2"] < 0.5


def test_a_curve_in_a_cluster_level_column_is_not_read_into_the_random_effects():
    assert means(partial(studies.clustered, 60, 30, 2), 15)["d right"] > 0.8


def test_adjusting_columns_do_not_make_row_level_noise_cheaper_in_clusters():
    rng = np.random.default_rng(63)
    cluster, X, effect = studies.visits(50, 20, rng)
    table = pd.DataFrame(np.c_[X, rng.standard_normal((len(X), 5))], columns=list("abcdefghvwxyz"))
    assert sdr.wopg(drawn(effect, rng), table, cluster=cluster, adjust=list("vwxyz")).d == 0


def test_curves_straighten_skewed_columns_and_leave_straight_ones():
    rng = np.random.default_rng(61)
    z = rng.standard_normal((5000, 4))
    y, X = drawn(1.5 * z[:, :3].sum(axis=1), rng), np.column_stack([np.exp(z[:, :2]), z[:, 2:]])
    linear, curved = (sdr.wopg(y[:1000], X[:1000], marginals=kind) for kind in ("linear", "monotone"))
    assert curved.d == 1
    assert np.corrcoef(curved.transform(X)["dir1"], z[:, :3].sum(axis=1))[0, 1] > 0.985
    assert log_loss(y[1000:], curved.predict(X[1000:])) < log_loss(y[1000:], linear.predict(X[1000:])) - 0.005
    assert all(np.all(np.diff(values) > 0) for _, values in curved._estimate.risk.curves.values())


@pytest.mark.parametrize("design", classes.DESIGNS)
def test_several_classes_share_one_subspace(design):
    found = means(partial(classes.trial, design), 1)
    assert found["d right"] == 1
    assert found["error"] < 0.75 * found["best of SIR, SAVE and DR"]


@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(st.permutations(range(4)))
def test_renaming_the_classes_leaves_the_subspace(order):
    y, X, _ = classes.draw("a curved grid, 4 classes", np.random.default_rng(62), n=400)
    first, second = sdr.wopg(y, X), sdr.wopg(np.array(order)[y], X)
    assert sdr.subspace_distance(first.params, second.params) < 1e-4
    np.testing.assert_allclose(first.predict(), second.predict()[order], atol=1e-4)
