"""What the default fit finds in simulated tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import ortho_group
from sklearn.metrics import log_loss

import sdrbinary as sdr
from benchmarks.designs import DESIGNS, Design, parabola
from sdrbinary.datasets import make_model
from sdrbinary.refine import control


@pytest.mark.parametrize("model", ["I", "II", "III", "IV", "V"])
def test_the_papers_models_plain_and_rotated(model):
    y, X, basis = make_model(model, 1000, 10, random_state=31)
    fit = sdr.wopg(y, X)
    assert (fit.d, fit.selected, fit.converged) == (2, ["x1", "x2"], True)
    assert sdr.subspace_distance(fit.params, basis) < 1e-10
    assert fit.evidence.idxmax() == 2
    assert list(fit.evidence.index) == [0, 1, 2, 3]
    y, X, basis = make_model(model, 1000, 10, rotate=True, random_state=31)
    assert sdr.subspace_distance(sdr.wopg(y, X).params, basis) < 0.7


@pytest.mark.parametrize(
    ("name", "bound"),
    [
        ("d = 1, periodic", 0.2),
        ("d = 3", 0.7),
        ("exclusive or", 0.4),
        ("4 active of 100, product", 0.3),
        ("gross errors in 0.3% of cells", 0.6),
        ("3% events", 0.7),
    ],
)
def test_other_designs(name, bound):
    y, X, basis = DESIGNS[name].draw(np.random.default_rng(32))
    fit = sdr.wopg(y, X)
    assert fit.d == basis.shape[1]
    assert sdr.subspace_distance(fit.params, basis) < bound


@pytest.mark.parametrize("loss", ["hinge", "exponential", "lum", "psi"])
def test_every_loss_leads_to_the_same_refinement(loss):
    y, X, _ = make_model("IV", 300, 5, rotate=True, random_state=33)
    fit, usual = sdr.wopg(y, X, loss=loss), sdr.wopg(y, X)
    assert not np.allclose(fit._working.spectrum.values, usual._working.spectrum.values)
    assert sdr.subspace_distance(fit.params, usual.params) < 0.05


def test_a_stated_theta_shapes_the_start():
    y, X, _ = make_model("IV", 200, 3, random_state=33)
    spectrum = sdr.wopg(y, X, theta=[1, 1, 1e6, 1])._working.spectrum
    diagonal = spectrum.vectors**2 @ spectrum.values
    assert diagonal[1] < 1e-4 * diagonal[0]


@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 1000))
def test_rotating_the_predictors_rotates_the_answer(seed):
    y, X, _ = make_model("IV", 300, 6, random_state=seed)
    X, rotation = X * np.linspace(1, 3, 6), ortho_group.rvs(6, random_state=seed)
    fit, turned = (sdr.wopg(y, x, select=False, standardize=False) for x in (X, X @ rotation))
    assert fit.d == turned.d > 0
    assert sdr.subspace_distance(rotation.T @ fit.params, turned.params) < 1e-6


def test_one_wild_cell_does_not_hide_its_predictor():
    y, X, _ = make_model("IV", 400, 5, random_state=34)
    spoilt = X.copy()
    spoilt[0, 0] = 1e8
    fit = sdr.wopg(y, spoilt)
    assert fit.selected == ["x1", "x2"]
    assert np.mean(np.abs(fit.predict(X) - sdr.wopg(y, X).predict(X))) < 0.02
    assert "median distances" in " ".join(fit.notes)


def test_a_categorical_predictor_is_kept_or_dropped_whole():
    rng = np.random.default_rng(35)
    frame = pd.DataFrame(rng.standard_normal((1500, 6))).add_prefix("x")
    frame["used"], frame["unused"] = rng.choice(list("abcd"), (2, 1500))
    frame["y"] = 2 * frame["x0"] + 2 * (frame["used"] == "c") + rng.logistic(size=1500) > 0
    fit = sdr.wopg("y ~ .", frame)
    assert fit.selected == ["x0", "used"]
    assert (fit.params.filter(regex="^used", axis=0) != 0).all(axis=None)
    assert fit.coordinate_tests().loc["unused", "df"] == 3


def test_all_rows_count_past_the_subsamples(monkeypatch):
    monkeypatch.setattr(control, "SEARCH_ROWS", 300)
    rng = np.random.default_rng(36)
    X, slopes = rng.standard_normal((30_000, 8)), np.r_[2.0, 0.15, np.zeros(6)]
    probability = expit(X @ slopes - 3)
    fit = sdr.wopg(rng.random(30_000) < probability, X)
    assert fit.selected == ["x1", "x2"]
    assert sdr.subspace_distance(fit.params, slopes) < 0.04
    assert np.mean(np.abs(fit.predict() - probability)) < 0.006


def test_a_linear_model_agrees_with_logistic_regression():
    rng = np.random.default_rng(37)
    X = rng.standard_normal((4000, 5)) * [1, 10, 0.1, 1, 1]
    y = rng.random(4000) < expit(X @ [1, 0.1, -5, 0, 0])
    fit, logit = sdr.wopg(y, X, select=False), sm.Logit(y, sm.add_constant(X)).fit(disp=0)
    assert fit.d == 1
    assert np.mean(np.abs(fit.predict() - logit.predict())) < 0.01
    np.testing.assert_allclose((fit.params / fit.bse).abs().iloc[3:, 0], np.abs(logit.tvalues[4:]), atol=0.15)
    for column in (3, 4):  # the test is that of the column and its square
        rest, own = sm.add_constant(np.delete(X, column, axis=1)), X[:, [column]] ** [1, 2]
        ratio = 2 * (sm.Logit(y, np.hstack([rest, own])).fit(disp=0).llf - sm.Logit(y, rest).fit(disp=0).llf)
        assert fit.coordinate_tests().iloc[column, :2].tolist() == [pytest.approx(ratio, abs=0.6), 2]


def test_null_predictors_are_rejected_at_about_the_level():
    draws = (make_model("I", 500, 20, random_state=seed) for seed in range(40, 52))
    pvalues = np.array([sdr.wopg(y, X, d=2).coordinate_tests()["pvalue"] for y, X, _ in draws])
    assert pvalues[:, :2].max() < 0.01
    assert 0.01 < np.mean(pvalues[:, 2:] < 0.05) < 0.1
    assert np.mean(pvalues[:, 2:]) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("estimator", [sdr.wopg, sdr.sir])
def test_probabilities_stay_honest_when_the_directions_overfit(estimator):
    design, rng = Design(lambda a: 1.5 * a, d=1, n=3120, p=50), np.random.default_rng(38)
    losses = [
        log_loss(y[120:], estimator(y[:120], X[:120], d=1).predict(X[120:]))
        for y, X, _ in (design.draw(rng) for _ in range(6))
    ]
    assert np.mean(losses) < np.log(2)


def test_probabilities_beat_logistic_regression_where_the_truth_is_curved():
    y, X, _ = Design(parabola, n=3500).draw(np.random.default_rng(39))
    linear = sm.Logit(y[:500], sm.add_constant(X[:500])).fit(disp=0).predict(sm.add_constant(X[500:]))
    assert log_loss(y[500:], sdr.wopg(y[:500], X[:500]).predict(X[500:])) < log_loss(y[500:], linear) - 0.08


def test_a_signal_too_faint_for_the_subsample_is_still_found(monkeypatch):
    monkeypatch.setattr(control, "SEARCH_ROWS", 100)
    rng = np.random.default_rng(41)
    X, noise = rng.standard_normal((12_000, 3)), rng.logistic(size=12_000)
    assert sdr.wopg(0.12 * X[:, 0] + noise > 0, X).d == 1
    assert sdr.wopg(noise > 0, X).d == 0


def test_a_subsample_of_repeated_rows_is_a_sample_of_the_observations(monkeypatch):
    monkeypatch.setattr(control, "SEARCH_ROWS", 300)
    rng = np.random.default_rng(42)
    X, slopes = rng.choice([-1.0, 1.0], (60_000, 10)), np.linspace(0.1, 0.4, 10)
    fit = sdr.wopg(X @ slopes + rng.logistic(size=60_000) > 0, X)
    assert fit.d == 1
    assert sdr.subspace_distance(fit.params, slopes) < 0.08


def test_small_but_certain_effects_are_kept_beside_a_dominant_one():
    rng = np.random.default_rng(43)
    frame = pd.DataFrame(rng.standard_normal((12_000, 3)), columns=list("abc"))
    frame["site"] = rng.choice([f"s{k}" for k in range(40)], 12_000)
    y = 2 * frame["a"] + 1.6 * (frame["site"] == "s3") + rng.logistic(size=12_000) > 0
    assert {"a", "site"} <= set(sdr.wopg(y, frame).selected)
    X = rng.standard_normal((6000, 41))
    assert len(sdr.wopg(X @ np.r_[2, np.full(40, 0.06)] + rng.logistic(size=6000) > 0, X).selected) == 41


def with_a_wavy_column(n, rng):
    """A slope on three of eight columns, and a wave in a skewed fourth."""
    z = rng.standard_normal((n, 8))
    log_odds = z[:, :3].sum(axis=1) + 1.5 * np.sin(2.5 * z[:, 3])
    return rng.random(n) < expit(log_odds), np.where(np.arange(8) == 3, np.exp(z), z), log_odds


def test_a_curve_in_one_column_takes_one_direction_and_is_named():
    y, X, log_odds = with_a_wavy_column(4000, np.random.default_rng(42))
    fit = sdr.wopg(y[:1000], X[:1000])
    truth = np.column_stack([np.arange(8) < 3, np.arange(8) == 3]).astype(float)
    assert fit.d == 2 and sdr.subspace_distance(fit.params, truth) < 0.2
    assert log_loss(y[1000:], fit.predict(X[1000:])) < log_loss(y[1000:], expit(log_odds[1000:])) + 0.015
    assert "link(index) + curve(x4)" in " ".join(str(fit.summary()).split())
    assert fit.coordinate_tests()["pvalue"].iloc[:4].max() < 1e-6
    risk = fit._estimate.risk
    scores = risk.scores(fit._design.sample.x)
    inside = np.all(risk.recoding(fit._design.sample.x)[8:] == 0, axis=0)
    np.testing.assert_allclose(
        risk.probabilities_at(scores)[inside], risk.probabilities(fit._design.sample.covariates)[inside]
    )


@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(st.permutations(range(8)), st.sampled_from(["linear", "monotone"]))
def test_smooths_and_curves_ignore_the_columns_order_units_and_signs(order, marginals):
    y, X, _ = with_a_wavy_column(600, np.random.default_rng(44))
    moved = 7 - 3 * X[:, order]
    first, second = (sdr.wopg(y, table, marginals=marginals) for table in (X, moved))
    assert first._estimate.risk.smooths
    np.testing.assert_allclose(first.predict(X), second.predict(moved), atol=1e-4)


def test_the_criterion_decides_how_many_columns_have_a_curve():
    rng = np.random.default_rng(45)
    X = rng.uniform(-2, 2, (3000, 8))
    fit = sdr.wopg(np.sin(2.5 * X[:, :6] + np.arange(6)).sum(axis=1) + rng.logistic(size=3000) > 0, X)
    assert fit.d == 6
    assert fit.selected == [f"x{k}" for k in range(1, 7)]


def test_the_risk_has_no_cliff_within_a_long_tail():
    rng = np.random.default_rng(46)
    X = np.column_stack([rng.lognormal(sigma=1.6, size=3000), rng.standard_normal(3000)])
    fit = sdr.wopg(0.6 * np.log1p(X[:, 0]) + X[:, 1] - 1 + rng.logistic(size=3000) > 0, X)
    assert fit._estimate.risk.recoding.tails
    along = np.column_stack([np.arange(5, 100, 0.25), np.zeros(380)])
    assert np.abs(np.diff(fit.predict(along))).max() < 0.02


def test_a_skewed_column_that_does_little_has_a_small_loading():
    anes = sm.datasets.anes96.load_pandas().data.drop(columns="logpopul")
    loadings = sdr.wopg("vote ~ .", anes, select=False, d=1).loadings.abs().iloc[:, 0]
    assert loadings.idxmax() == "PID"
    assert loadings["popul"] < 0.2


@pytest.mark.parametrize("name", ["skewed, lognormal", "gross errors in 0.3% of cells"])
def test_far_cells_do_not_hide_a_second_direction(name):
    draws = (DESIGNS[name].draw(np.random.default_rng([47, k])) for k in range(8))
    assert np.mean([sdr.wopg(y, X).d >= 2 for y, X, _ in draws]) > 0.8
