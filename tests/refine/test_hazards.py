"""Inputs on which a fit can be confidently wrong. benchmarks/hazards.py measures the rates."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import sdrbinary as sdr
from benchmarks import hazards
from benchmarks.hazards import drawn
from sdrbinary.refine import control


def means(trial, count, seed=50):
    return pd.DataFrame([trial(np.random.default_rng([seed, k])) for k in range(count)], dtype=float).mean()


def test_a_monotone_risk_does_not_turn_back():
    assert means(hazards.small_linear, 12)["risk turns back"] < 0.1


def test_beyond_the_data_the_risk_stays_on_its_side():
    assert means(hazards.step, 3).min() == 1


@pytest.mark.parametrize(
    "trial", [partial(hazards.wild_noise, 5000, True), partial(hazards.wild_noise, 50_000, False)]
)
def test_a_wild_needless_column_is_not_a_finding(trial):
    found = means(trial, 3)
    assert found["d right"] == 1
    assert found["it is rejected"] < 0.5


@pytest.mark.parametrize("is_coded", [True, False])
def test_rows_with_a_far_cell_get_the_risk_that_they_have(is_coded):
    found = means(partial(hazards.wild_cause, is_coded), 2)
    assert found["d right"] == 1
    assert found["error of their mean risk"] < 0.02


def test_a_small_difference_of_two_columns_is_found():
    assert means(hazards.two_dates, 2).item() < 0.01


def test_a_faint_square_is_rejected():
    assert means(hazards.faint_square, 12)["it is rejected"] > 0.8


def test_a_needless_proxy_is_not_rejected_because_the_link_is_approximate():
    assert means(hazards.needless_proxy, 12).item() < 0.2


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


@pytest.mark.parametrize("is_product", [True, False])
def test_what_only_all_the_rows_show_is_found(is_product):
    assert means(partial(hazards.faint_in_tall, is_product, n=200_000, size=1.3), 1).item() == 1


def test_a_faint_direction_is_found_beside_a_step():
    rng = np.random.default_rng(52)
    X = rng.standard_normal((60_000, 4))
    fit = sdr.wopg(drawn(2 * np.sign(X[:, 0]) + 0.15 * X[:, 1] ** 2, rng), X)
    assert (fit.d, fit.selected) == (2, ["x1", "x2"])


@pytest.mark.parametrize(("mean", "is_whole"), [(1, False), (1, True), (3000, True), (1e-3, False)])
def test_survey_weights_invent_nothing(mean, is_whole):
    found = means(partial(hazards.weighted_noise, mean, is_whole), 6)
    assert found["d = 0"] > 0.8
    assert found["noise is rejected"] < 0.13


@pytest.mark.parametrize("is_oversampled", [True, False])
def test_balancing_the_classes_costs_nothing(is_oversampled):
    found = means(partial(hazards.balanced, is_oversampled), 5)
    assert found["AUC lost"] < 0.02
    assert found["noise is rejected"] < 0.25


def test_true_counts_keep_their_power():
    assert means(hazards.aggregated, 3).item() == 1


def test_a_common_row_is_not_taken_for_a_copy():
    rng = np.random.default_rng(53)
    X = rng.standard_normal((1500, 3)) * (np.arange(1500) < 1000)[:, None]
    y = drawn(2 * X[:, 0] - 3, rng) * X.any(axis=1)
    rows = np.r_[np.flatnonzero(y == 0), np.repeat(np.flatnonzero(y), 10)]
    reading = sdr.wopg(y[rows], X[rows])._design.reading
    assert reading.kind == "copies"
    assert reading.effective_size > 200


def test_enormous_counts_of_noise_do_not_crash():
    assert means(hazards.heavy_weights, 1).item() == 1


def test_the_risk_rises_along_each_direction():
    rng = np.random.default_rng(54)
    X = rng.standard_normal((2000, 4))
    fit = sdr.wopg(drawn(-1.5 * X[:, 0] + 0.7 * X[:, 1] + X[:, 2] ** 2 - X[:, 2], rng), X)
    assert fit.d == 2
    for direction in (fit.params * X.var(axis=0)[:, None]).to_numpy().T:
        assert fit.predict(X + 0.01 * direction).mean() > fit.predict(X).mean()


@pytest.mark.parametrize(("frequency", "n", "d"), [(3, 1500, 1), (6, 5000, None)])
def test_a_fast_wave_is_recovered(frequency, n, d):
    shares = means(partial(hazards.wave, frequency, n, d), 8)
    assert shares["found"] == 1 and shares["and d right"] > 0.8


def test_six_squares_take_six_directions():
    assert means(hazards.six_squares, 1).item() == 1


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
    assert sdr.wopg(y, X).evidence[1] > sdr.wopg(y, X, select=False).evidence[1] - 3 > 3


def test_a_coarse_fit_of_a_tall_table_does_not_decide_its_dimension(monkeypatch):
    monkeypatch.setattr(control, "SEARCH_ROWS", 200)  # as coarse as a table ten times as tall
    for seed in range(4):
        rng = np.random.default_rng([56, seed])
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
