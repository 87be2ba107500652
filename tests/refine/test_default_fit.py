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
from sdrbinary.datasets import make_model
from sdrbinary.refine.search import limits
from tests.refine.designs import drawn, generators, normal, parabola, rotated


@pytest.mark.parametrize("model", ["I", "II", "III", "IV", "V"])
@pytest.mark.parametrize(("rotate", "bound"), [(False, 1e-10), (True, 0.55)])
def test_the_papers_models(model, rotate, bound):
    errors = []
    for rng in generators(31, 3):
        y, X, basis = make_model(model, 1000, 10, rotate=rotate, random_state=rng)
        fit = sdr.wopg(y, X)
        assert fit.converged and fit.evidence.idxmax() == fit.d
        errors.append(sdr.subspace_distance(fit.params, basis))
    assert np.median(errors) < bound


@pytest.mark.parametrize(
    ("log_odds", "d", "n", "bound"),
    [
        (lambda a: 3 * np.sin(2.5 * a), 1, 600, 0.2),
        (lambda a, b, c: 2 * a + 2.5 * b * c, 3, 800, 0.6),
        (lambda a, b: 3 * np.tanh(3 * a) * np.tanh(3 * b), 2, 600, 0.35),
        (lambda a, b: 2 * a + b**2 - 7, 2, 3000, 0.6),
    ],
    ids=["periodic", "three directions", "exclusive or", "rare events"],
)
def test_other_designs(log_odds, d, n, bound):
    draws = (rotated(log_odds, rng.standard_normal((n, 12)), d, rng) for rng in generators(32, 3))
    errors = [sdr.subspace_distance(sdr.wopg(y, X).params, basis) for y, X, basis in draws]
    assert np.median(errors) < bound


def test_a_product_of_two_sums_is_found_among_a_hundred_columns():
    def selected(rng):
        X = rng.standard_normal((600, 100))
        return sdr.wopg(drawn(1.5 * (X[:, 0] + X[:, 1]) * (X[:, 2] - X[:, 3]), rng), X).selected

    assert sum(selected(rng) == ["x1", "x2", "x3", "x4"] for rng in generators(30, 4)) >= 3


@pytest.mark.parametrize("loss", ["hinge", "exponential", "lum", "psi"])
def test_every_loss_leads_to_the_same_refinement(loss):
    y, X, _ = make_model("IV", 300, 5, rotate=True, random_state=33)
    fit, usual = sdr.wopg(y, X, loss=loss, refine=True), sdr.wopg(y, X)
    assert not np.allclose(fit._working.spectrum.values, usual._working.spectrum.values)
    assert sdr.subspace_distance(fit.params, usual.params) < 0.05


def test_a_stated_theta_shapes_the_start():
    y, X, _ = make_model("IV", 200, 3, random_state=33)
    spectrum = sdr.wopg(y, X, theta=[1, 1, 1e6, 1], refine=True)._working.spectrum
    diagonal = spectrum.vectors**2 @ spectrum.values
    assert diagonal[1] < 1e-4 * diagonal[0]


@pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")
def test_a_stated_theta_does_not_stop_a_refit_that_loses_a_column():
    y, X, _ = make_model("IV", 200, 4, random_state=33)
    X[:, 3] = np.arange(200) == 0
    assert sdr.wopg(y, X, theta=[1, 1, 1, 2, 1], refine=True).stability(16).dimension.idxmax() == 2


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
    assert "Cells of x1 that" in " ".join(fit.notes)


def test_a_categorical_predictor_is_kept_or_dropped_whole():
    rng = np.random.default_rng(35)
    frame = pd.DataFrame(rng.standard_normal((1500, 6))).add_prefix("x")
    frame["used"], frame["unused"] = rng.choice(list("abcd"), (2, 1500))
    frame["y"] = 2 * frame["x0"] + 2 * (frame["used"] == "c") + rng.logistic(size=1500) > 0
    fit = sdr.wopg("y ~ .", frame)
    assert fit.selected == ["x0", "used"]
    assert (fit.params.filter(regex="^used", axis=0) != 0).all(axis=None)
    assert (fit.params.filter(regex="^unused", axis=0) == 0).all(axis=None)


def test_all_rows_count_past_the_subsamples(monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_ROWS", 300)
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


def test_null_predictors_are_rejected_at_about_the_level():
    draws = (make_model("I", 500, 20, random_state=seed) for seed in range(40, 52))
    pvalues = np.array([sdr.wopg(y, X, d=2).coordinate_tests()["pvalue"] for y, X, _ in draws])
    assert np.median(pvalues[:, :2], axis=0).max() < 0.01
    assert 0.01 < np.mean(pvalues[:, 2:] < 0.05) < 0.1
    assert np.mean(pvalues[:, 2:]) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("estimator", [sdr.wopg, sdr.sir])
def test_probabilities_stay_honest_when_the_directions_overfit(estimator):
    draws = (rotated(lambda a: 2 * a, rng.standard_normal((3120, 50)), 1, rng) for rng in generators(38, 6))
    losses = [log_loss(y[120:], estimator(y[:120], X[:120], d=1).predict(X[120:])) for y, X, _ in draws]
    assert np.mean(losses) < np.log(2)


@pytest.mark.parametrize(
    ("n", "p", "d", "bound"), [(60, 300, 1, 0.77), (60, 300, 2, 0.74), (100, 20, 1, 0.8)]
)
def test_directions_forced_on_noise_predict_about_the_base_rate(n, p, d, bound):
    losses = []
    for rng in generators(48, 12):
        X, y = rng.standard_normal((n + 1000, p)), rng.permutation(n + 1000) % 2
        fit = sdr.wopg(y[:n], X[:n], d=d)
        assert d > 1 or np.corrcoef(fit.predict(), y[:n])[0, 1] > 0
        losses.append(log_loss(y[n:], fit.predict(X[n:])))
    assert np.mean(losses) < bound


def test_the_summary_says_when_the_risks_follow_a_smaller_d():
    rng = np.random.default_rng(49)
    X = rng.standard_normal((150, 300))
    fit = sdr.wopg(drawn(3 * X[:, 0], rng), X)
    assert "The data support only" not in str(fit.summary())
    assert f"The data support only d = {fit.d}," in str(fit.with_dimension(fit.d + 1).summary())


def test_probabilities_beat_logistic_regression_where_the_truth_is_curved():
    rng = np.random.default_rng(39)
    y, X, _ = rotated(parabola, rng.standard_normal((3500, 12)), 2, rng)
    linear = sm.Logit(y[:500], sm.add_constant(X[:500])).fit(disp=0).predict(sm.add_constant(X[500:]))
    assert log_loss(y[500:], sdr.wopg(y[:500], X[:500]).predict(X[500:])) < log_loss(y[500:], linear) - 0.08


def test_a_signal_too_faint_for_the_subsample_is_still_found(monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_ROWS", 100)
    rng = np.random.default_rng(41)
    X, noise = rng.standard_normal((12_000, 3)), rng.logistic(size=12_000)
    assert sdr.wopg(0.12 * X[:, 0] + noise > 0, X).d == 1
    assert sdr.wopg(noise > 0, X).d == 0


def test_a_subsample_of_repeated_rows_is_a_sample_of_the_observations(monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_ROWS", 300)
    rng = np.random.default_rng(42)
    X, slopes = rng.choice([-1.0, 1.0], (60_000, 10)), np.linspace(0.1, 0.4, 10)
    fit = sdr.wopg(X @ slopes + rng.logistic(size=60_000) > 0, X)
    assert fit.d == 1
    assert sdr.subspace_distance(fit.params, slopes) < 0.08


def test_small_but_certain_effects_are_kept_beside_a_dominant_one():
    rng = np.random.default_rng(43)
    frame = pd.DataFrame(rng.standard_normal((12_000, 3)), columns=list("abc"))
    frame["site"] = rng.choice([f"s{k}" for k in range(40)], 12_000)
    y = 2 * frame["a"] + 2.5 * (frame["site"] == "s3") + rng.logistic(size=12_000) > 0
    assert {"a", "site"} <= set(sdr.wopg(y, frame).selected)
    X = rng.standard_normal((12_000, 41))
    assert len(sdr.wopg(X @ np.r_[2, np.full(40, 0.06)] + rng.logistic(size=12_000) > 0, X).selected) == 41


def with_a_wavy_column(n, rng):
    """A slope on three of eight columns, and a wave in a skewed fourth."""
    z = rng.standard_normal((n, 8))
    log_odds = z[:, :3].sum(axis=1) + 1.5 * np.sin(2.5 * z[:, 3])
    return rng.random(n) < expit(log_odds), np.where(np.arange(8) == 3, np.exp(z), z), log_odds


def test_a_curve_in_one_column_takes_one_direction_and_is_named():
    y, X, log_odds = with_a_wavy_column(6000, np.random.default_rng(42))
    fit = sdr.wopg(y[:2500], X[:2500])
    truth = np.column_stack([np.arange(8) < 3, np.arange(8) == 3]).astype(float)
    assert fit.d == 2 and sdr.subspace_distance(fit.params, truth) < 0.3
    assert log_loss(y[2500:], fit.predict(X[2500:])) < log_loss(y[2500:], expit(log_odds[2500:])) + 0.015
    assert "link(index) + curve(x4)" in " ".join(str(fit.summary()).split())
    assert fit.coordinate_tests()["pvalue"].iloc[:4].max() < 1e-6
    risk = fit._estimate.risk
    scores = risk.scores(fit._design.sample.x)
    inside = np.all(risk.recoding(fit._design.sample.x)[8:] == 0, axis=0)
    np.testing.assert_allclose(
        risk.probabilities_at(scores)[inside], risk.probabilities(fit._design.sample.covariates)[inside]
    )


def test_an_additive_risk_beside_a_factor_is_reported_as_one():
    def is_additive(rng):
        table = normal(5000, 6, rng).assign(u=rng.uniform(-1, 1, 5000), g=rng.choice(list("abcd"), 5000))
        log_odds = table.eval("(x0 + x1 + x2) / 2 + abs(x3) + sin(4 * u)") + 0.3 * table["g"].map(
            "abcd".index
        )
        fit = sdr.wopg(drawn(log_odds - 1.2, rng), table)
        return (fit.d, set(fit.smooths)) == (3, {"x3", "u"})

    assert sum(map(is_additive, generators(44, 15))) >= 13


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


@pytest.mark.parametrize("is_skewed", [True, False])
def test_far_cells_do_not_hide_a_second_direction(is_skewed):
    def dimension(rng):
        X = rng.standard_normal((600, 12))
        y, X, _ = rotated(parabola, (np.exp(X) - 1.65) / 1.5 if is_skewed else X, 2, rng)
        return sdr.wopg(y, X if is_skewed else np.where(rng.random(X.shape) < 0.003, 100 * X, X)).d

    assert np.mean([dimension(rng) >= 2 for rng in generators(47, 8)]) > 0.7


def with_a_count(n, rng):
    """The risk rises with a count of which a few cells are far, as with positive lymph nodes."""
    frame = pd.DataFrame({"nodes": rng.negative_binomial(0.3, 0.3 / 2.3, n), "age": rng.standard_normal(n)})
    frame.loc[:2, "nodes"] = [70, 80, 90]
    return frame.assign(y=drawn(0.9 * np.log1p(frame["nodes"]) + 0.3 * frame["age"] - 1, rng))


@pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")
@pytest.mark.parametrize("marginals", ["linear", "monotone"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_far_tail_does_not_turn_a_rising_risk_back_and_is_level_past_the_last_row(marginals, sign):
    risks = []
    for rng in generators(49, 3):
        frame = with_a_count(2000, rng).eval(f"nodes = {sign} * nodes")
        fit = sdr.wopg("y ~ .", frame, marginals=marginals)
        risks.append(fit.predict(pd.DataFrame({"nodes": sign * np.array([3, 90, 150, 1e6]), "age": 0.0})))
    few, last, beyond, far_beyond = np.median(risks, axis=0)
    assert last > few + 0.1
    assert beyond == pytest.approx(last, abs=0.03) and far_beyond == pytest.approx(last, abs=0.03)


@pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")
@pytest.mark.parametrize("curvature", [0, 1])
def test_the_reference_level_changes_no_other_terms_loading(curvature):
    rng = np.random.default_rng(29)
    frame = pd.DataFrame(rng.standard_normal((1500, 2)), columns=["a", "b"])
    level = np.r_[["stray"], rng.choice(["u", "v", "w"], 1499, p=[0.1, 0.3, 0.6])]
    index = frame["a"] + 0.6 * frame["b"] + (level == "v")
    frame["y"] = drawn(index + curvature * (index**2 - 2), rng)
    fits = [
        sdr.wopg("y ~ .", frame.assign(g=pd.Categorical(level, np.roll(np.unique(level), k))))
        for k in range(3)
    ]
    for fit in fits[1:]:
        np.testing.assert_allclose(fit.loadings[:2], fits[0].loadings[:2], atol=1e-3)
        np.testing.assert_allclose(fit.loadings_se[:2], fits[0].loadings_se[:2], atol=1e-3)
    assert fits[0].loadings_se.iloc[0, 0] < 0.1
