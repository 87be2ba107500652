"""Prepared samples for the tests of the numerical core."""

import numpy as np

from sdrbinary.core.sample import Sample
from sdrbinary.datasets import make_model


def sample_of(x, y, weight=None):
    weight = np.ones(len(y)) if weight is None else np.asarray(weight, dtype=float)
    centred = x - np.average(x, axis=0, weights=weight)
    return Sample(centred, (np.asarray(y) > 0).astype(np.intp), weight, np.arange(x.shape[1]))


def model_sample(model="I", n=200, p=5, seed=0):
    y, x, basis = make_model(model, n, p, random_state=seed)
    return sample_of(x, y), basis


def noisy_sample(n, p, seed, weight=None):
    """A curved boundary with overlapping classes."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p))
    return sample_of(x, 2 * x[:, 0] + x[:, -1] ** 2 - 1 + 0.5 * rng.logistic(size=n), weight)


def classes_sample(n, p, seed):
    """Four classes, from the noisy signs of the first two columns."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p))
    label = (x[:, :2] + 0.3 * rng.logistic(size=(n, 2)) > [0, 0.3]) @ [1, 2]
    return Sample(x - x.mean(axis=0), label.astype(np.intp), np.ones(n), np.arange(p), 4)


def repeated(sample):
    """Whole-number weights as copies of the rows."""
    copies = sample.take(np.repeat(np.arange(len(sample.y)), sample.weight.astype(int)))
    return copies.reweighted(np.ones(len(copies.y)))


def relative_error(found, expected):
    assert np.linalg.norm(expected) > 1e-4, "the expected value is about zero, which proves nothing"
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)
