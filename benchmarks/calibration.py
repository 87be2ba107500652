"""The level of the default fit's coordinate tests, and the coverage of its intervals for loadings and risks.

python -m benchmarks.calibration [--only loadings | risks]
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_diabetes

import sdrbinary as sdr
from benchmarks.common import mean_and_error, print_table, replicate, replication_parser


def trial(model: str, n: int, rng: np.random.Generator) -> list[float]:
    y, X, _ = sdr.datasets.make_model(model, n, 10, random_state=rng)
    rejected = sdr.wopg(y, X).coordinate_tests()["pvalue"].to_numpy() < 0.05

    y, X, basis = sdr.datasets.make_model(model, n, 10, rotate=True, random_state=rng)
    fit = sdr.wopg(y, X, d=2, select=False)
    # The target of the intervals: the basis of the true subspace that is nearest to the fit's.
    scale = (fit.loadings / fit.params).to_numpy()
    truth = np.linalg.qr(basis * scale)[0]
    truth = truth @ orthogonal_procrustes(truth, fit.loadings)[0] / scale
    lower, upper = fit.conf_int()
    covered = ((lower <= truth) & (truth <= upper)).to_numpy()
    return [rejected[2:].mean(), rejected[:2].mean(), covered.mean(), covered[:, 1].mean()]


def rows(options: argparse.Namespace) -> Iterator[list[Any]]:
    for n in (500, 2000):
        for key, model in enumerate(("I", "II", "III", "IV", "V")):
            figures = replicate(options, n + key, partial(trial, model, n))
            yield [model, n, *(mean_and_error(100 * column, 1) for column in figures.T)]


def _normal(rng: np.random.Generator, n: int, p: int) -> pd.DataFrame:
    return pd.DataFrame(rng.standard_normal((n, p))).add_prefix("x")


def _with_noise_factors(rng: np.random.Generator) -> pd.DataFrame:
    factors = {f"f{k}": pd.Categorical(rng.integers(0, 80, 2000)) for k in range(20)}
    return _normal(rng, 2000, 2).assign(**factors)


def _real(load: Callable[..., Any], rng: np.random.Generator) -> pd.DataFrame:
    """A table's own predictors, standardised, in a random order so that other ones matter in each draw."""
    table = load(as_frame=True).data
    table = table[rng.permutation(table.columns)]
    return ((table - table.mean()) / table.std()).set_axis([f"x{j}" for j in range(table.shape[1])], axis=1)


RISKS: dict[str, tuple[Callable[[np.random.Generator], pd.DataFrame], str]] = {
    "straight": (partial(_normal, n=500, p=8), "x0 - x1 + 0.5 * x2"),
    "sine": (partial(_normal, n=1000, p=6), "1.5 * sin(x0 + x1) + 0.25 * x2"),
    "square": (partial(_normal, n=1000, p=6), "(x0 + x1) ** 2 / 2 - 1"),
    "product": (partial(_normal, n=1000, p=6), "x0 * x1 + 0.5 * x2"),
    "planted in the diabetes table": (partial(_real, load_diabetes), "x0 + 0.7 * x1 - 0.5 * x2 - 0.5"),
    "planted in the breast cancer table": (
        partial(_real, load_breast_cancer),
        "1.5 * x0 + x1 + 0.7 * x2 - 0.7",
    ),
    "nearly separated": (partial(_normal, n=400, p=8), "5 * x0 - 4 * x1 + 3 * x2"),
    "57 idle columns": (partial(_normal, n=400, p=60), "x0 - x1 + 0.5 * x2"),
    "20 idle factors of 80 levels": (_with_noise_factors, "x0 - x1"),
    "many faint effects": (
        partial(_normal, n=600, p=10),
        "x0 + 0.3 * x1 + 0.2 * x2 + 0.15 * x3 + 0.1 * (x4 - x5)",
    ),
}
"""By name: the predictors, and the log odds."""


def risk_trial(name: str, rng: np.random.Generator) -> list[float]:
    """The share of rows covered, the median width over that of the same terms and d given, and the sure rows
    (a risk beyond 0.001 or 0.999) whose interval reaches a half."""
    X = RISKS[name][0](rng)
    log_odds = X.eval(RISKS[name][1]).to_numpy()
    y, truth = log_odds + rng.logistic(size=len(X)) > 0, expit(log_odds)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.DataWarning)
        fit = sdr.wopg(y, X)
        given = sdr.wopg(y, X[fit.selected], d=fit.d, select=False) if fit.d else fit
    limits, risk = fit.get_prediction().conf_int(), fit.predict().to_numpy()
    (lower, upper), is_sure = limits.T, np.abs(risk - 0.5) > 0.499
    ratio = np.median(upper - lower) / np.median(np.diff(given.get_prediction().conf_int()))
    return [
        np.mean((lower <= truth) & (truth <= upper)),
        ratio,
        np.sum(is_sure & (lower < 0.5) & (upper > 0.5)),
    ]


def risk_rows(options: argparse.Namespace) -> Iterator[list[Any]]:
    for key, name in enumerate(RISKS):
        share = 0.25 if "factors" in name else 1
        covered, ratio, unsure = replicate(options, key, partial(risk_trial, name), share).T
        widths = f"{np.median(ratio):.2f}", f"{ratio.max():.2f}"
        yield [name, len(covered), mean_and_error(100 * covered, 1), *widths, int(unsure.sum())]


if __name__ == "__main__":
    parser = replication_parser(__doc__, replicates=120)
    parser.add_argument("--only", choices=("loadings", "risks"))
    given = parser.parse_args()
    if given.only != "risks":
        header = ["model", "n", "null rejected", "active rejected", "covered", "second direction alone"]
        print_table("Percentages", header, rows(given))
    if given.only != "loadings":
        header = [
            "design",
            "draws",
            "covered, %",
            "width over the model given",
            "at most",
            "sure rows in doubt",
        ]
        print_table("95% intervals of each row's risk", header, risk_rows(given))
