"""Which terms stay, which only add, and what a larger d keeps."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

import sdrbinary as sdr
from tests.refine.designs import drawn, generators, means, normal
from tests.tables import real_table


@pytest.mark.parametrize("name", ["saheart", "german_credit"])
def test_noise_added_to_a_real_table_is_seldom_kept(name):
    table = real_table(name)
    padded = (table.join(normal(len(table), 3, rng).add_prefix("noise_")) for rng in generators(70, 8))
    kept = [sum(term.startswith("noise_") for term in sdr.wopg("y ~ .", each).selected) for each in padded]
    assert np.mean(kept) / 3 < 0.3


def test_a_signal_spread_thinly_over_many_columns_is_found():
    rng = np.random.default_rng(71)
    X = rng.standard_normal((1000, 50))
    fit = sdr.wopg(drawn(0.15 * X.sum(axis=1), rng), X)
    assert np.corrcoef(fit.transform()["dir1"], X.sum(axis=1))[0, 1] > 0.8


def test_one_strong_predictor_is_found_in_a_hundred_rows():
    def trial(rng):
        table = normal(100, 8, rng)
        return {"found": "x0" in sdr.wopg(drawn(table["x0"], rng), table).selected}

    assert means(trial, 60).item() > 0.74


@pytest.mark.parametrize(("n", "p", "count"), [(60, 5, 60), (60, 500, 20), (150, 1500, 4)])
def test_noise_seldom_gets_a_direction(n, p, count):
    fits = (sdr.wopg(rng.random(n) < 0.5, rng.standard_normal((n, p))) for rng in generators(72, count))
    assert np.mean([fit.d > 0 for fit in fits]) < 0.12


def test_two_directions_of_many_classes_do_as_well_as_discriminant_analysis():
    X, y = load_digits(return_X_y=True)
    train, test = np.split(np.random.default_rng(73).permutation(len(y)), [500])
    X = X[:, np.ptp(X[train], axis=0) > 0]
    models = (
        sdr.wopg(y[train], X[train], d=2),
        LinearDiscriminantAnalysis(n_components=2).fit(X[train], y[train]),
    )
    ours, theirs = (
        KNeighborsClassifier(5).fit(scores[train], y[train]).score(scores[test], y[test])
        for scores in (scale(model.transform(X)) for model in models)
    )
    assert ours > theirs - 0.05


def test_a_second_direction_on_a_wide_table_keeps_what_the_first_had():
    def trial(rng):
        factors = rng.standard_normal((2050, 3))
        X = factors @ rng.standard_normal((3, 400)) + 2 * rng.standard_normal((2050, 400))
        y = drawn(4 * factors[:, 0], rng)
        one = sdr.wopg(y[:50], X[:50], d=1)
        two = one.with_dimension(2)
        assert set(one.selected) <= set(two.selected)
        return {fit.d: np.corrcoef(fit.predict(X[50:]), y[50:])[0, 1] for fit in (one, two)}

    correlations = means(trial, 4)
    assert correlations[2] > 0.92 * correlations[1]


def with_factors(n, rng):
    """The table, and what its three factors add to the log odds."""
    table, added = normal(n, 4, rng), np.zeros(n)
    for levels in (4, 8, 12):
        code = rng.integers(levels, size=n)
        table[f"f{levels}"] = [f"v{k}" for k in code]
        added += np.linspace(-0.9, 0.9, levels)[code]
    return table, added


def test_factors_that_only_add_stay_out_of_the_indices():
    rng = np.random.default_rng(75)
    table, added = with_factors(5000, rng)
    y, factors = drawn(table.eval("x0 * x1 + 0.5 * x2") + added, rng), ["f4", "f8", "f12"]
    fit, told = sdr.wopg(y, table), sdr.wopg(y, table, adjust=factors)
    assert set(factors) <= set(fit.additive) <= {*factors, "x2", "x3"}
    assert (fit.loadings.filter(like="f", axis=0).any() * 1).sum() == 1
    assert fit.aic < told.aic + 10


def test_a_factor_that_changes_a_slope_is_not_additive():
    rng = np.random.default_rng(76)
    table, added = with_factors(4000, rng)
    slope = table["f4"].map({"v0": -1.0, "v1": 0.0, "v2": 1.0, "v3": 2.0})
    fit = sdr.wopg(drawn(slope * table["x0"] + added, rng), table)
    assert {"x0", "f4"} <= set(fit.selected) - set(fit.additive)
    assert {"f8", "f12"} <= set(fit.additive)


def test_a_product_that_an_adjusting_term_hides_is_found():
    def trial(rng):
        table = normal(2500, 5, rng)
        table["t"] = table.eval("x0 * x1") + 0.7 * rng.standard_normal(len(table))
        fit = sdr.wopg(drawn(table.eval("0.7 * x0 * x1 + 0.5 * x2"), rng), table, adjust="t")
        return {"found": {"x0", "x1"} <= set(fit.selected) - set(fit.additive)}

    assert means(trial, 4).item() > 0.7


def test_the_terms_of_a_straight_link_are_all_additive():
    rng = np.random.default_rng(77)
    table = pd.DataFrame({"a": rng.integers(2, size=600), "b": rng.integers(2, size=600)})
    fit = sdr.wopg(drawn(table.eval("1.5 * a - 1.5 * b"), rng), table)
    assert (fit.d, fit.additive) == (1, ["a", "b"])


def test_the_colon_genes_get_a_direction():
    assert sdr.wopg("y ~ .", real_table("colon_alon")).d == 1
