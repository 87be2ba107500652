"""R for the tests. They skip without it, unless SDRBINARY_REQUIRE_R is set."""

import importlib.util
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sdrbinary.core.embedded_r import r_package, rpy2
from vignettes.check_r import install_r_package, run_r

NO_PYTHON = "/nowhere/bin/python"
R_PACKAGES = (
    *("reticulate", "testthat", "jsonlite", "generics", "MASS", "bit64"),
    *("broom", "car", "lmtest", "mice", "rms", "survey", "survival"),
)
"""Those that the R package suggests, which its check needs."""


def _need(found, what):
    if not found:
        (pytest.fail if os.environ.get("SDRBINARY_REQUIRE_R") else pytest.skip)(f"{what} is not installed")


@cache
def _has_r_packages():
    code = f"for (name in c{R_PACKAGES}) find.package(name)"
    return shutil.which("Rscript") and subprocess.run(["Rscript", "-e", code]).returncode == 0


@cache
def _installed():
    folder = tempfile.TemporaryDirectory()
    install_r_package(Path(folder.name))
    return folder


def library():
    """A folder with the R package installed."""
    _need(_has_r_packages(), f"R with {', '.join(R_PACKAGES)}")
    return Path(_installed().name)


def rscript(code, folder, python=NO_PYTHON, **settings):
    (folder / "script.R").write_text(f"library(sdrbinary)\n{code}", encoding="utf-8")
    return run_r("Rscript", "script.R", folder=folder, library=library(), python=python, **settings)


def embedded():
    _need(
        _has_r_packages() and importlib.util.find_spec("rpy2"),
        "R with its test packages and rpy2 (make setup-r)",
    )
    return rpy2().robjects.r


def in_r(code, **values):
    """Evaluate in the embedded R, where the package's inner functions are visible. Frames go as CSV."""
    r = embedded()
    scope = r["new.env"](parent=r_package())
    for name, value in values.items():
        if isinstance(value, pd.DataFrame):
            value = r["read.csv"](text=as_csv(value), **{"check.names": False})
        scope[name] = value
    return r["eval"](r["str2expression"](code), scope)


def as_csv(frame):
    return frame.to_csv(index=False, float_format="%.17g", na_rep="NA")


def flat(*tables):
    """As R's c() would lay them out."""
    return np.concatenate([np.asarray(table, dtype=float).ravel(order="F") for table in tables])


def assert_same(found, *expected, atol=1e-10, rtol=0.0):
    found = np.array(list(found), dtype=float)
    np.testing.assert_allclose(
        np.where(np.isnan(found), np.nan, found), flat(*expected), atol=atol, rtol=rtol
    )


def study(n=300, seed=0):
    """A table for every option: a curved link, a skewed column, gaps, visits, weights and an offset."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((n, 3)), columns=list("abc")).assign(
        size=np.exp(rng.standard_normal(n)),
        g=rng.choice(["u", "v", "w"], n),
        treated=rng.integers(0, 2, n),
        patient=rng.integers(0, n // 4, n),
        w=rng.uniform(0.5, 2, n),
        time=rng.normal(0, 0.3, n),
    )
    odds = (
        2 * frame["a"] + 1.5 * frame["b"] ** 2 - 2 + np.log(frame["size"]) + frame["treated"] + frame["time"]
    )
    latent = odds + 1.5 * (frame["g"] == "v") + rng.logistic(size=n)
    frame = frame.assign(
        y=(latent > 0).astype(int), grade=np.array(["i", "ii", "iii"])[np.digitize(latent, [-1, 2])]
    )
    frame.loc[3:12, "a"], frame.loc[20:25, "g"] = np.nan, None
    return frame


PREDICTORS = "a + b + c + size + g"
