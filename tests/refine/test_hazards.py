"""Inputs on which a fit could be confidently wrong."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import sdrbinary as sdr
from sdrbinary.refine import control
from sdrbinary.refine.search import limits
from tests.refine.designs import drawn, generators, means, rejected, rotated


def small_linear(rng):
    X = rng.standard_normal((200, 8))
    fit = sdr.wopg(drawn(X[:, :4].sum(axis=1) - 1, rng), X)
    direction = fit.params.to_numpy()[:, 0]
    line = X.mean(axis=0) + np.outer(np.linspace(-6, 6, 200), direction / np.linalg.norm(direction))
    return {"risk turns back": np.diff(fit.predict(line)).min() < -1e-9}


def test_a_monotone_risk_does_not_turn_back():
    assert means(small_linear, 12)["risk turns back"] < 0.1


def step(rng):
    X = rng.standard_normal((2000, 6))
    fit = sdr.wopg(drawn(2 * np.sign(X[:, 0] - 0.5), rng), X)
    risk = fit.predict(np.outer([-50, -5, 5, 50], np.eye(6)[0])).to_numpy()
    return {"right side at ±5 and ±50 sd": risk[:2].max() < 0.5 < risk[2:].min(), "d right": fit.d == 1}


def test_beyond_the_data_the_risk_stays_on_its_side():
    assert means(step, 3).min() == 1


def wild_noise(n, is_coded, rng):
    X = rng.standard_normal((n, 6))
    X[:, 4] = np.where(rng.random(n) < 0.05, 999, X[:, 4]) if is_coded else np.exp(2 * X[:, 4])
    fit = sdr.wopg(drawn(1.5 * X[:, 0] - X[:, 1], rng), X)
    return {"d right": fit.d == 1, "it is rejected": rejected(fit, 4)}


@pytest.mark.parametrize("trial", [partial(wild_noise, 5000, True), partial(wild_noise, 50_000, False)])
def test_a_wild_needless_column_is_not_a_finding(trial):
    found = means(trial, 3)
    assert found["d right"] == 1
    assert found["it is rejected"] < 0.5


def wild_cause(is_coded, rng):
    X = rng.standard_normal((5000, 6))
    log_odds, wild = 1.5 * X[:, 0] - X[:, 1], rng.random(5000) < 0.04
    if is_coded:
        X[wild, 0] = 999
    else:
        X[wild, 2], log_odds = 30 + 50 * rng.exponential(size=wild.sum()), log_odds + 5 * wild - 2
    fit = sdr.wopg(y := drawn(log_odds, rng), X)
    return {"d right": fit.d == 1, "error of their mean risk": abs(np.mean((fit.predict(X) - y)[wild]))}


@pytest.mark.parametrize("is_coded", [True, False])
def test_rows_with_a_far_cell_get_the_risk_that_they_have(is_coded):
    found = means(partial(wild_cause, is_coded), 2)
    assert found["d right"] == 1
    assert found["error of their mean risk"] < 0.02


def two_dates(rng):
    admitted, stay = rng.uniform(0, 3650, 6000), rng.standard_normal(6000)
    X, y = (
        np.column_stack([admitted, admitted + 15 + 3 * stay, rng.standard_normal((6000, 3))]),
        drawn(2 * stay, rng),
    )
    logistic = LogisticRegression(C=1e8, solver="newton-cholesky").fit(X[:3000], y[:3000])
    ours = log_loss(y[3000:], sdr.wopg(y[:3000], X[:3000]).predict(X[3000:]))
    return {"log loss above logistic's": ours - log_loss(y[3000:], logistic.predict_proba(X[3000:]))}


def test_a_small_difference_of_two_columns_is_found():
    assert means(two_dates, 2).item() < 0.01


def faint_square(rng):
    X = rng.standard_normal((600, 8))
    fit = sdr.wopg(drawn(X[:, 0] + 0.3 * X[:, 1] ** 2 - 0.3, rng), X)
    return {"it is rejected": rejected(fit, 1), "noise is rejected": rejected(fit, slice(2, None))}


def test_a_faint_square_is_rejected():
    assert means(faint_square, 40)["it is rejected"] > 0.7


def needless_proxy(rng):
    X = rng.standard_normal((2000, 6))
    y = drawn(1.5 * X[:, 0] + X[:, 1], rng)
    X[:, 2], X[:, 0] = X[:, 0] + X[:, 2] / 2, np.exp(1.2 * X[:, 0])
    return {"it is rejected": rejected(sdr.wopg(y, X), 2)}


def test_a_needless_proxy_is_not_rejected_because_the_link_is_approximate():
    assert means(needless_proxy, 12).item() < 0.2


def test_the_reference_level_changes_nothing():
    rng = np.random.default_rng(51)
    frame = pd.DataFrame(rng.standard_normal((600, 2)), columns=["a", "b"]).assign(
        site=rng.choice(list("uvwx"), 600, p=[0.05, 0.15, 0.3, 0.5])
    )
    frame["y"] = drawn(frame["a"] + 0.5 * frame["b"] ** 2 + 1.2 * (frame["site"] == "v"), rng)
    first, second = (
        sdr.wopg("y ~ .", frame.assign(site=pd.Categorical(frame["site"], list(order))))
        for order in ("uvwx", "xvuw")
    )
    pd.testing.assert_frame_equal(first.coordinate_tests(), second.coordinate_tests(), rtol=1e-3)
    np.testing.assert_allclose(first.predict(), second.predict(), atol=1e-4)


def faint_in_tall(is_product, rng, n=400_000, size=1.0):
    X = rng.standard_normal((n, 8))
    first, second, third = X.T[:3]
    log_odds = 0.05 * size * first * second if is_product else first + second + 0.04 * size * (third**2 - 1)
    fit = sdr.wopg(drawn(log_odds, rng), X)
    needed, selected = set(["x1", "x2", "x3"][: 3 - is_product]), set(fit.selected)
    return {
        "found, with one stray at most": fit.d == 2 and needed <= selected and len(selected - needed) <= 1
    }


@pytest.mark.parametrize("is_product", [True, False])
def test_what_only_all_the_rows_show_is_found(is_product):
    assert means(partial(faint_in_tall, is_product, n=200_000, size=1.3), 1).item() == 1


def test_a_faint_direction_is_found_beside_a_step():
    rng = np.random.default_rng(52)
    X = rng.standard_normal((60_000, 4))
    fit = sdr.wopg(drawn(2 * np.sign(X[:, 0]) + 0.15 * X[:, 1] ** 2, rng), X)
    assert (fit.d, fit.selected) == (2, ["x1", "x2"])


def weighted_noise(mean, is_whole, rng):
    weights = mean * np.exp(0.7 * rng.standard_normal(1000) - 0.245)
    fit = sdr.wopg(
        rng.random(1000) < 0.5,
        rng.standard_normal((1000, 8)),
        weights=weights.round() if is_whole else weights,
        weight_type="sampling" if is_whole else None,
    )
    return {"d = 0": fit.d == 0, "noise is rejected": rejected(fit, slice(None))}


@pytest.mark.parametrize(("mean", "is_whole"), [(1, False), (1, True), (3000, True), (1e-3, False)])
def test_survey_weights_invent_nothing(mean, is_whole):
    found = means(partial(weighted_noise, mean, is_whole), 6)
    assert found["d = 0"] > 0.8
    assert found["noise is rejected"] < 0.13


def balanced(is_oversampled, rng):
    X = rng.standard_normal((6000, 8))
    y, train = drawn(X[:, 0] + 0.4 * X[:, 1] - 3.7, rng), np.arange(1000)
    if is_oversampled:
        rows = np.r_[train[y[train] == 0], rng.choice(train[y[train] == 1], np.sum(y[train] == 0))]
        fit = sdr.wopg(y[rows], X[rows])
    else:
        fit = sdr.wopg(y[train], X[train], weights=0.5 / np.bincount(y[train])[y[train]])
    plain, even = (
        roc_auc_score(y[1000:], model.predict(X[1000:])) for model in (sdr.wopg(y[train], X[train]), fit)
    )
    return {"AUC lost": plain - even, "noise is rejected": rejected(fit, slice(2, None))}


@pytest.mark.parametrize("is_oversampled", [True, False])
def test_balancing_the_classes_costs_nothing(is_oversampled):
    found = means(partial(balanced, is_oversampled), 20)
    assert found["AUC lost"] < 0.02
    assert found["noise is rejected"] < 0.25


def aggregated(rng):
    cells = pd.MultiIndex.from_product([range(4)] * 3, names=list("abc")).to_frame(index=False)
    events = rng.binomial(500, expit(0.08 * cells["a"]))
    table = pd.concat(
        [cells.assign(y=1, count=events), cells.assign(y=0, count=500 - events)], ignore_index=True
    )
    fit = sdr.wopg("y ~ .", table, weights="count", weight_type="frequency")
    return {"a faint effect is found": "a" in fit.selected and rejected(fit, 0)}


def test_true_counts_keep_their_power():
    assert means(aggregated, 3).item() == 1


def test_a_common_row_is_not_taken_for_a_copy():
    rng = np.random.default_rng(53)
    X = rng.standard_normal((1500, 3)) * (np.arange(1500) < 1000)[:, None]
    y = drawn(2 * X[:, 0] - 3, rng) * X.any(axis=1)
    rows = np.r_[np.flatnonzero(y == 0), np.repeat(np.flatnonzero(y), 10)]
    reading = sdr.wopg(y[rows], X[rows])._design.reading
    assert reading.kind == "copies"
    assert reading.effective_size > 200


def heavy_weights(rng):
    y, X = rng.random(300) < 0.5, rng.standard_normal((300, 8))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.ConvergenceWarning)
        str(sdr.wopg(y, X, weights=np.full(300, 100), weight_type="frequency").summary())
    return {"d = 0": sdr.wopg(y, X, weights=np.full(300, 100), weight_type="sampling").d == 0}


def test_enormous_counts_of_noise_do_not_crash():
    assert means(heavy_weights, 1).item() == 1


def test_the_risk_rises_along_each_direction():
    rng = np.random.default_rng(54)
    X = rng.standard_normal((2000, 4))
    fit = sdr.wopg(drawn(-1.5 * X[:, 0] + 0.7 * X[:, 1] + X[:, 2] ** 2 - X[:, 2], rng), X)
    assert fit.d == 2
    assert (fit.transform().corrwith(fit.predict()) > 0.05).all()


def wave(frequency, n, d, rng):
    y, X, direction = rotated(lambda a: 3 * np.sin(frequency * a), rng.standard_normal((n, 8)), 1, rng)
    fit = sdr.wopg(y, X, d=d)
    found = fit.d > 0 and sdr.subspace_distance(fit.params.iloc[:, :1], direction) < 0.2
    return {"found": found, "and d right": found and fit.d == 1}


@pytest.mark.parametrize(("frequency", "n", "d"), [(3, 1500, 1), (6, 5000, None)])
def test_a_fast_wave_is_recovered(frequency, n, d):
    shares = means(partial(wave, frequency, n, d), 8)
    assert shares["found"] == 1 and shares["and d right"] > 0.8


def six_squares(rng):
    X = rng.standard_normal((5000, 12))
    return {"d right": sdr.wopg(drawn(np.sum(X[:, :6] ** 2, axis=1) - 6, rng), X).d == 6}


def test_six_squares_take_six_directions():
    assert means(six_squares, 1).item() == 1


def test_a_dimension_set_too_high_does_not_make_noise_significant():
    rng = np.random.default_rng(55)
    X = rng.standard_normal((1200, 12))
    fit = sdr.wopg(rng.random(1200) < expit(X[:, :4].sum(axis=1)), X, d=4, select=False)
    assert fit.coordinate_tests()["pvalue"].iloc[4:].min() > 0.005


def test_a_wide_table_of_related_columns_keeps_its_evidence():
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((50, 2))
    X = 2.5 * factors @ rng.standard_normal((2, 1500)) + rng.standard_normal((50, 1500))
    y = drawn(3 * factors[:, 0], rng)
    assert sdr.wopg(y, X).evidence[1] > sdr.wopg(y, X, select=False).evidence[1] - control.WIDE_PRICE - 1 > 0


def test_a_coarse_fit_of_a_tall_table_does_not_decide_its_dimension(monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_ROWS", 200)  # as coarse as a table ten times as tall
    for rng in generators(56, 4):
        X = rng.standard_normal((100_000, 5))
        assert sdr.wopg(drawn(X[:, 0] - X[:, 1] / 2 - 3, rng), X).d == 1


def test_a_faint_signal_does_not_keep_many_unrelated_columns():
    def kept(rng):
        X = rng.standard_normal((300, 48))
        X[:, :8] += rng.standard_normal((300, 1))
        return {
            "noise": sdr.wopg(drawn(0.15 * X[:, :8].sum(axis=1), rng), X).params.iloc[8:].any(axis=1).sum()
        }

    assert means(kept, 10).item() < 10
