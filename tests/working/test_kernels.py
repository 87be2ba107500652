"""Kernel features and neighbours against the full matrices."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from reference import notation
from sdrbinary.working import kernels
from tests.samples import noisy_sample, repeated, sample_of


def rng():
    return np.random.default_rng(0)


def test_features_reproduce_the_kernel_and_are_orthogonal():
    sample = noisy_sample(80, 4, 0)
    features = kernels.fit_features(sample, 2.0, 80, rng())(sample.x)
    np.testing.assert_allclose(features @ features.T, notation.kernel_matrix(sample.x, 2.0), atol=1e-8)
    gram = features.T @ features
    np.testing.assert_allclose(gram, np.diag(np.sort(np.diag(gram))[::-1]), atol=1e-8)


def test_a_low_rank_is_nearly_the_best_of_its_size():
    sample = noisy_sample(300, 6, 0)
    K = notation.kernel_matrix(sample.x, 3.0)
    features = kernels.fit_features(sample, 3.0, 90, rng()).truncated(40)(sample.x)
    assert np.trace(K - features @ features.T) < 1.5 * np.linalg.eigvalsh(K)[:-40].sum()


def test_the_bandwidth_counts_weights_and_skips_ties():
    sample = noisy_sample(20, 3, 0, weight=[1, 3] * 10)
    copies = repeated(sample)
    assert kernels.between_class_distance(sample) == pytest.approx(
        notation.kernel_bandwidth(copies.x, copies.y)
    )
    tied = sample_of(np.array([[0.0], [0.0], [3.0]]), np.array([1, -1, -1]), [100, 100, 1])
    assert kernels.between_class_distance(tied) == pytest.approx(3)


def test_neighbours_match_a_tree():
    x, some = rng().standard_normal((300, 4)), np.arange(1, 300, 2)
    np.testing.assert_array_equal(
        kernels.nearest_neighbours(x, 6, some, rng()), KDTree(x).query(x[some], 7)[1]
    )


def test_tied_neighbours_do_not_depend_on_the_order_of_the_columns():
    x = np.unique(rng().integers(0, 3, (200, 5)), axis=0) / 0.7 - 1.3
    np.testing.assert_array_equal(
        *(kernels.nearest_neighbours(z, 6, np.arange(len(x)), rng()) for z in (x, x[:, ::-1]))
    )


def test_neighbours_in_cells_are_mostly_the_true_ones():
    x = rng().standard_normal((2 * kernels.EXACT_NEIGHBOUR_ROWS + 1, 3))
    found, exact = kernels.nearest_neighbours(x, 5, np.arange(len(x)), rng()), KDTree(x).query(x, 6)[1]
    np.testing.assert_array_equal(found[:, 0], np.arange(len(x)))
    assert 0.8 < np.mean(found == exact) < 1
