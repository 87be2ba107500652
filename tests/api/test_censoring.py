"""The recipe for censored outcomes in docs/studies.md recovers a known five-year risk, in both languages."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sdrbinary as sdr
from tests.r_tools import rscript

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "studies.md").read_text(encoding="utf-8")
SECTION = PAGE[PAGE.index("## Censored outcomes") :]
TRUTH = stats.norm.expect(lambda x: -np.expm1(-5 / 12 * np.exp(x)), lb=-10, ub=10)


@pytest.fixture(scope="module")
def recipe():
    scope = {"np": np, "pd": pd, "sdr": sdr, "rng": np.random.default_rng(1)}
    exec(re.search(r"```python\n(.*?)```", SECTION, re.DOTALL)[1], scope)
    return scope


def test_the_weights_remove_the_bias_of_dropping_censored_rows(recipe):
    assert f"The true mean risk is {TRUTH:.3f}." in SECTION
    assert recipe["risk"] == pytest.approx(TRUTH, abs=0.015)
    assert recipe["cohort"].query("w > 0")["y"].mean() > TRUTH + 0.05


def test_r_gives_the_same(recipe, tmp_path):
    recipe["cohort"][["x", "time"]].assign(status=1 * recipe["cohort"]["status"]).to_csv(
        tmp_path / "cohort.csv"
    )
    code = re.search(r"```r\n(.*?)```", SECTION, re.DOTALL)[1]
    output = rscript(f'cohort <- read.csv("cohort.csv")\n{code}cat(risk)', tmp_path, sys.executable)
    assert float(output.split()[-1]) == pytest.approx(recipe["risk"], abs=0.002)
