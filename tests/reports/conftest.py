"""Fits whose parts are known, shared by the tests of what a reader sees."""

import numpy as np
import pandas as pd
import pytest

import sdrbinary as sdr


def _table(n=2500, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": 1000 + 50 * rng.standard_normal(n),
            "b": rng.standard_normal(n) / 1000,
            "age": rng.uniform(20, 80, n),
            "noise": rng.standard_normal(n),
            "g": rng.choice(["u", "v", "w"], n),
        }
    )
    index = (frame["a"] - 1000) / 50 - 1000 * frame["b"] + (frame["g"] == "w")
    return frame, index, 1.5 * np.cos((frame["age"] - 20) / 10), rng.logistic(size=n)


@pytest.fixture(scope="session")
def additive():
    """A table with one straight index and a curve in age, and its fit."""
    frame, index, curve, noise = _table()
    frame = frame.assign(y=(index + curve + noise > 0).astype(int))
    return frame, sdr.wopg("y ~ .", frame)


@pytest.fixture(scope="session")
def bent():
    """The same with a link that turns back."""
    frame, index, curve, noise = _table()
    frame = frame.assign(y=(3 * np.tanh(index**2 / 3) - 1.5 + curve + noise > 0).astype(int))
    return frame, sdr.wopg("y ~ .", frame)


@pytest.fixture(scope="session")
def shifted():
    """A link that turns back, beside a factor whose levels u to z add 0, 1.5, 0, -1, 0.5 and 0."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((3000, 2)), columns=["a", "b"])
    code = rng.integers(6, size=3000)
    log_odds = 0.7 * (frame["a"] + frame["b"]) ** 2 - 1.5 + np.array([0, 1.5, 0, -1, 0.5, 0])[code]
    frame = frame.assign(g=np.array(list("uvwxyz"))[code], y=(log_odds + rng.logistic(size=3000) > 0) * 1)
    return frame, sdr.wopg("y ~ .", frame)
