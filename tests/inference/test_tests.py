"""The level of the coordinate tests, from both sides."""

import numpy as np
from scipy.stats import kstest

import sdrbinary as sdr
from benchmarks import effects as study
from benchmarks.effects import drawn, normal


def test_the_pvalues_of_needless_columns_are_about_uniform():
    pvalues = []
    for seed in range(25):
        rng = np.random.default_rng([24, seed])
        table = normal(400, 18, rng)
        tests = sdr.wopg(drawn(table["x1"] + table["x2"] ** 2 - 1, rng), table).coordinate_tests()
        assert tests["pvalue"].iloc[:2].max() < 0.01
        pvalues += tests["pvalue"].iloc[2:].tolist()
    assert 0.015 < np.mean(np.array(pvalues) < 0.05) < 0.12
    assert kstest(pvalues, "uniform").statistic < 0.12


def test_a_proxy_for_a_product_is_not_found_to_be_needed():
    assert sum(study.proxy("mean", np.random.default_rng([25, k]))["x4 rejected"] for k in range(10)) <= 3
