"""Simulated tables whose truth is known."""

import numpy as np
import pandas as pd


def generators(seed, count):
    return (np.random.default_rng([seed, k]) for k in range(count))


def means(trial, count, seed=50):
    """Of the named figures that `trial` returns for each of `count` generators."""
    return pd.DataFrame(map(trial, generators(seed, count)), dtype=float).mean()


def drawn(log_odds, rng):
    return np.asarray(log_odds + rng.logistic(size=len(log_odds)) > 0).astype(int)


def normal(n, p, rng):
    return pd.DataFrame(rng.standard_normal((n, p))).add_prefix("x")


def rotated(log_odds, X, d, rng):
    """y, X and the basis, with `log_odds` a function of d random directions."""
    basis = np.linalg.qr(rng.standard_normal((X.shape[1], d)))[0]
    return drawn(log_odds(*(X @ basis).T), rng), X, basis


def parabola(a, b):
    return 2 * a + 1.5 * (b**2 - 1)


def rejected(fit, columns):
    """The share of those columns' tests that reject at 5%."""
    return np.mean(fit.coordinate_tests()["pvalue"].to_numpy()[columns] < 0.05)
