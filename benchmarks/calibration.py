"""The level of the default fit's coordinate tests, and the coverage of its intervals.

python -m benchmarks.calibration
"""

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import orthogonal_procrustes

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


if __name__ == "__main__":
    header = ["model", "n", "null rejected", "active rejected", "covered", "second direction alone"]
    print_table("Percentages", header, rows(replication_parser(__doc__, replicates=120).parse_args()))
