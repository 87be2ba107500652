"""Bell and McCaffrey's correction, against its definition in full matrices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdrbinary.core.sampling import Sampling


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(3, 6), min_size=2, max_size=5), st.integers(0, 1000))
def test_the_variance_is_unbiased_and_the_degrees_of_freedom_are_satterthwaites(sizes, seed):
    rng, stratum = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    sampling, expected = Sampling(np.array(sizes, dtype=float), stratum), rng.uniform(0.5, 2, len(stratum))
    absorbed = np.linalg.qr(rng.standard_normal((len(stratum), 2)))[0]
    factors, df = sampling.small_sample(expected, absorbed)
    scale = factors * np.sqrt(expected)
    centring = sampling.centred(np.eye(len(stratum)))
    covariance = (
        centring @ (np.outer(scale, scale) * (np.eye(len(stratum)) - absorbed @ absorbed.T)) @ centring.T
    )
    assert np.trace(covariance) == pytest.approx(expected.sum())
    assert df == pytest.approx(np.trace(covariance) ** 2 / np.sum(covariance**2))


def test_a_plain_mean_of_equal_clusters_is_students():
    sampling = Sampling(np.array([12.0]), np.zeros(12, dtype=np.intp))
    factors, df = sampling.small_sample(np.ones(12), np.full((12, 1), 12**-0.5))
    np.testing.assert_allclose([*factors, df], [*[1] * 12, 11])
