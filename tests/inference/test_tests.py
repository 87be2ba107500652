"""The level and the power of the coordinate tests."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import chi2, kstest, norm

import sdrbinary as sdr
from sdrbinary.inference.quadratic import two_part_test
from tests.inference.designs import drawn, generators, normal
from tests.tables import real_table


def test_the_pvalues_of_needless_columns_are_about_uniform():
    pvalues = []
    for rng in generators(24, 25):
        table = normal(400, 18, rng)
        tests = sdr.wopg(drawn(table["x1"] + table["x2"] ** 2 - 1, rng), table).coordinate_tests()
        assert tests["pvalue"].iloc[:2].max() < 0.01
        pvalues += tests["pvalue"].iloc[2:].tolist()
    assert 0.015 < np.mean(np.array(pvalues) < 0.05) < 0.12
    assert kstest(pvalues, "uniform").statistic < 0.12


def test_a_proxy_for_a_product_is_not_found_to_be_needed():
    pvalues = []
    for rng in generators(25, 10):
        table = normal(1000, 4, rng).eval("x4 = x1 * x2 + 0.3 * x4")
        y = drawn(table["x3"] + table["x1"] * table["x2"], rng)
        pvalues.append(sdr.wopg(y, table, d=1).coordinate_tests().loc["x4", "pvalue"])
    assert np.median(pvalues) > 0.08


def test_a_straight_effect_has_the_evidence_that_logistic_regression_gives_it_and_a_v_is_found():
    ours, theirs, bent = [], [], []
    for rng in generators(26, 12):
        table = normal(400, 5, rng)
        y = drawn(table["x1"] + 0.28 * table["x2"] + 1.2 * table["x3"].abs() - 1, rng)
        pvalues = sdr.wopg(y, table).coordinate_tests()["pvalue"]
        witness = sm.Logit(y, sm.add_constant(table).assign(v=table["x3"].abs())).fit(disp=0)
        ours.append(norm.isf(pvalues["x2"] / 2))
        theirs.append(abs(witness.tvalues["x2"]))
        bent.append(pvalues["x3"])
    assert np.mean(ours) > np.mean(theirs) - 0.25  # a second degree of freedom would cost 0.4
    assert np.median(bent) < 0.01


@pytest.mark.parametrize("error_df", [9, np.inf])
def test_the_two_part_pvalue_is_uniform_whatever_the_scores_covariance(error_df):
    rng = np.random.default_rng(27)
    root = rng.standard_normal((4, 4))
    scores, variances = (
        rng.standard_normal((20_000, 4)) @ root,
        np.broadcast_to(root.T @ root, (20_000, 4, 4)),
    )
    if np.isfinite(error_df):
        draws = rng.standard_normal((20_000, error_df, 4)) @ root
        variances = draws.swapaxes(1, 2) @ draws / error_df
    statistic, df, pvalue = two_part_test(scores, variances, error_df, 2)
    assert kstest(pvalue, "uniform").statistic < 0.015
    assert np.mean(pvalue < 0.05) == pytest.approx(0.05, abs=0.005)
    np.testing.assert_allclose(chi2.sf(statistic, df), pvalue, rtol=1e-6)


def test_the_body_mass_index_of_the_pima_is_needed_as_logistic_regression_finds():
    table = real_table("pima_na").dropna()
    assert sdr.wopg("y ~ .", table).coordinate_tests().loc["mass", "pvalue"] < 0.03  # Logit gives 0.010
