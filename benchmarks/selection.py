"""Which terms a fit keeps: noise added to real tables, small and thin signals, and models of five terms.

    python -m benchmarks.selection

The real tables are read from the folder that SDRBINARY_DATA names.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, lars_path
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

import sdrbinary as sdr
from benchmarks import tables
from benchmarks.common import Figures, Generator, drawn, print_table, replicate
from benchmarks.tables import Split

NOISE_COLUMNS = 3
FEW_TERMS = 5
MANY_COLUMNS = 12
SIGNALS = [
    *((100, 8, 1, 1.0, 400), (600, 50, 50, 0.15, 20), (2000, 50, 50, 0.08, 20)),
    *((60, 5, 0, 0.0, 400), (100, 8, 0, 0.0, 400), (200, 20, 0, 0.0, 200)),
    *((60, 500, 0, 0.0, 100), (200, 2000, 0, 0.0, 40)),
]
"""The rows, the columns, how many of them act, the slope of each, and the draws."""


def with_noise(name: str, seed: int, count: int | None) -> Iterator[Figures]:
    rng = np.random.default_rng([seed, *name.encode()])
    for y, X, y_test, X_test in tables.splits(name, seed, count):
        X, X_test = (np.c_[rows, rng.standard_normal((len(rows), NOISE_COLUMNS))] for rows in (X, X_test))
        fit, loss = tables.fitted((y, X, y_test, X_test))
        yield {"noise kept": fit.params.iloc[-NOISE_COLUMNS:].any(axis=1).mean(), "log loss": loss}


def _lasso_loss(split: Split) -> float:
    """Of logistic regression, with scikit-learn's light ridge, on the first columns of the lasso's path."""
    train, test = map(StandardScaler().fit(split[1]).transform, split[1::2])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = lars_path(train, split[0] - split[0].mean(), method="lasso", max_iter=4 * FEW_TERMS)[2] != 0
    first = path[:, np.argmax(path.sum(axis=0) >= min(FEW_TERMS, path.sum(axis=0).max()))]
    model = LogisticRegression(solver="newton-cholesky").fit(train[:, first], split[0])
    return log_loss(split[2], model.predict_proba(test[:, first]))


def few_terms(name: str, seed: int, count: int | None) -> Iterator[Figures]:
    for split in tables.splits(name, seed, count):
        if split[1].shape[1] >= MANY_COLUMNS and split[0].max() == 1:
            yield {
                "full fit": tables.fitted(split)[1],
                "five terms": tables.fitted(split, max_terms=FEW_TERMS)[1],
                "the lasso's five": _lasso_loss(split),
            }


def _finds_a_direction(n: int, p: int, active: int, slope: float, rng: Generator) -> bool:
    X = rng.standard_normal((n, p))
    return sdr.wopg(drawn(slope * X[:, :active].sum(axis=1), rng), X).d > 0


def signals(options: argparse.Namespace) -> None:
    def rows() -> Iterator[list[object]]:
        for key, (*design, draws) in enumerate(SIGNALS):
            settings = argparse.Namespace(**vars(options), replicates=draws)
            yield [
                *design,
                draws,
                f"{replicate(settings, key, partial(_finds_a_direction, *design)).mean():.1%}",
            ]

    print_table("Finding a direction", ["n", "p", "active", "slope", "draws", "d > 0"], rows())


def main() -> None:
    options = tables.parsed_options(__doc__, ["signals", "noise", "few", "genes"])
    for part in options.parts:
        if part == "signals":
            signals(options)
            continue
        kinds = {"noise": ["corpus"], "few": ["corpus", "binary"], "genes": ["wide"]}[part]
        listed = pd.concat([tables.reference(kind)[[]] for kind in kinds])
        tables.report(part, listed, with_noise if part == "noise" else few_terms, options)


if __name__ == "__main__":
    main()
