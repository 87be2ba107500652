"""Tables with a known log odds, for the tests of effects."""

import numpy as np
import pandas as pd
from scipy.special import expit


def normal(n, p, rng):
    return pd.DataFrame(rng.standard_normal((n, p)), columns=[f"x{j + 1}" for j in range(p)])


def drawn(log_odds, rng):
    return (rng.logistic(size=len(log_odds)) < np.asarray(log_odds)).astype(float)


def true_difference(table, log_odds, name, a, b):
    first, second = (np.mean(expit(log_odds(table.assign(**{name: value})))) for value in (a, b))
    return second - first


def errors_off(row, truth):
    """How far a row's estimate is from the truth, in its own standard errors."""
    return (row.iloc[0] - truth) / row["se"]


def generators(key, count):
    return [np.random.default_rng([key, k]) for k in range(count)]


def assert_standard(deviates):
    """That estimates, in their own errors, have neither a bias nor too wide a spread. Chance fails this about
    once in a thousand times."""
    deviates = np.asarray(deviates)
    assert np.abs(deviates.mean(axis=0)).max() < 3.6 / np.sqrt(len(deviates))
    assert np.sqrt(np.mean(deviates**2, axis=0)).max() < 1 + 2.6 / np.sqrt(len(deviates))
