"""The source of rows, and the variance of a sum under its sampling design."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

from sdrbinary.core.blocks import BLOCK_ROWS
from tests.samples import noisy_sample


def variance_of_sums(sample):
    (totals,) = sample.sum(lambda block: (block.totals(sample.sampling, block.x.T * block.weight),))
    return sample.sampling.variance(totals)


def test_a_sum_meets_each_row_once():
    sample = noisy_sample(2 * BLOCK_ROWS + 7, 3, 0)
    count, squares = sample.sum(lambda block: (block.n_rows, block.x.T @ block.x))
    assert count == sample.n_rows
    np.testing.assert_allclose(squares, sample.x.T @ sample.x)


def test_a_subsample_keeps_a_rare_class():
    sample = replace(noisy_sample(5000, 2, 1), label=(np.arange(5000) % 100 == 0).astype(np.intp))
    part = sample.subsample(400, np.random.default_rng(0))
    assert (part.n_rows, part.label.sum()) == (400, 50)


def test_clusters_that_span_blocks_give_the_variance_of_statsmodels():
    n = 2 * BLOCK_ROWS + 7
    sample = replace(noisy_sample(n, 2, 2), cluster=np.arange(n) % 37)
    mean = sm.OLS(sample.x[:, 0], np.ones(n)).fit(cov_type="cluster", cov_kwds={"groups": sample.cluster})
    assert variance_of_sums(sample)[0, 0] == pytest.approx((n * mean.bse[0]) ** 2)
    assert sample.sampling.df == 36


def test_strata_take_their_means_out_of_the_variance():
    stratum = np.arange(300) % 3
    sample = noisy_sample(300, 2, 3)
    sample = replace(sample, x=sample.x + 5 * stratum[:, None], stratum=stratum)
    np.testing.assert_allclose(
        variance_of_sums(sample), sum(100 * np.cov(sample.x[stratum == h].T) for h in range(3))
    )
    assert sample.sampling.df == 297
