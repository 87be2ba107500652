"""Small tables for the tests of the public interface."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sdrbinary.api.options import COLUMN_OPTIONS
from sdrbinary.design import build_design, read_arguments


def simulated(n=150, p=4, seed=0):
    """A 0/1 response that follows a + b, and a frame with the columns a, b, ..."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p))
    y = (2 * x[:, :2].sum(axis=1) + rng.logistic(size=n) > 0).astype(int)
    return pd.Series(y, name="y"), pd.DataFrame(x, columns=list("abcdefghijklmnopqrst"[:p]))


def mixed(n=150, seed=0):
    """The same in one frame, with a text column that has no effect."""
    y, frame = simulated(n, 3, seed)
    return frame.assign(g=np.random.default_rng(seed + 1).choice(["u", "v", "w"], n), y=y)


def noise(n=200, p=5, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random(n) < 0.4, rng.standard_normal((n, p))


def design_of(y, x, weights=None, **options):
    columns = {name: options.pop(name) for name in COLUMN_OPTIONS if name in options}
    return build_design(read_arguments(y, x, weights=weights, **columns), **options)


def encoded(design, table, **options):
    """The sample's columns for new rows, with NaN in those that are incomplete."""
    covariates, _, incomplete = design.covariates(table, np.ones(design.sample.x.shape[1], bool), **options)
    return np.where(incomplete[:, None], np.nan, covariates.x)


def model_matrix(design):
    """Of the rows used, in their own order and units."""
    return design.pad(design.sample.x[design.row_map].T).T * design.scales + design.means


def assert_same_sample(first, second, atol=1e-12):
    np.testing.assert_allclose(first.sample.x, second.sample.x, atol=atol, rtol=0)
    np.testing.assert_array_equal(first.sample.label, second.sample.label)
    np.testing.assert_array_equal(first.sample.weight, second.sample.weight)


def real_file(name):
    folder = os.environ.get("SDRBINARY_DATA")
    if not folder:
        pytest.skip("SDRBINARY_DATA does not name the folder of real tables")
    return Path(folder) / (f"{name}.csv" if name == "coimbra" else f"{name}.csv.gz")


def real_table(name):
    return pd.read_csv(real_file(name))


def varying_slope_and_wave(classes=2, n=1500, seed=0):
    """The slope of a + b grows with c − d; a skewed column adds a wave; e is an exposure."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((n, 6)), columns=[*"abcde", "wavy"])
    latent = frame.eval("2 * (a + b) * exp(0.7 * (c - d)) + 2 * sin(3 * wavy)") + rng.logistic(size=n)
    return frame.assign(y=np.digitize(latent, [0, 4][: classes - 1]), wavy=np.exp(frame["wavy"] / 2))
