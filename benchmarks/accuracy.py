"""The accuracy of the default fit: the paper's models, other designs and real tables.

    python -m benchmarks.accuracy

The real tables are read from the folder that SDRBINARY_DATA names. MAVE runs on them if R has it.
"""

import argparse
import itertools
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import sdrbinary as sdr
from benchmarks import mave
from benchmarks.common import (
    data_folder,
    mean_and_error,
    print_table,
    read_table,
    replicate,
    replication_parser,
)
from benchmarks.designs import DESIGNS
from benchmarks.paper_tables import PRINTED
from sdrbinary.core.sample import Floats
from sdrbinary.datasets import Simulated

TABLES = (
    "coimbra",
    "swiss_banknote",
    "saheart",
    "ionosphere",
    "sonar",
    "german_credit",
    "phoneme",
    "magic_gamma",
)


def recovery(draw: Callable[[np.random.Generator], Simulated], rng: np.random.Generator) -> list[float]:
    """The error at the true d, whether d was chosen right, whether the predictors were, and convergence."""
    y, X, basis = draw(rng)
    fit = sdr.wopg(y, X)
    given = fit if fit.d == basis.shape[1] else fit.with_dimension(basis.shape[1])
    exact = np.array_equal(given.params.any(axis=1), basis.any(axis=1))
    return [
        sdr.subspace_distance(given.params, basis),
        fit is given,
        exact,
        fit.converged and given.converged,
    ]


def _paper_model(cell: tuple[str, int, int], rotate: bool, rng: np.random.Generator) -> Simulated:
    return sdr.datasets.make_model(*cell, rotate=rotate, random_state=rng)


def paper(options: argparse.Namespace) -> None:
    def rows() -> Iterator[list[Any]]:
        results = []
        for key, (cell, printed) in enumerate(PRINTED.items()):
            draws = (partial(_paper_model, cell, rotate) for rotate in (False, True))
            plain, rotated = (replicate(options, key, partial(recovery, draw)) for draw in draws)
            results.append((plain, rotated))
            yield [*cell, f"{min(printed):.2f}", *columns(plain, rotated)]
        best = np.mean([min(printed) for printed in PRINTED.values()])
        means = np.mean(results, axis=0)
        yield ["**mean**", "", "", f"{best:.3f}", *columns(means[0], means[1])]
        print(f"\n{np.mean(means[..., 3]):.1%} of the fits converged.")

    def columns(*kinds: Floats) -> list[str]:
        return [text for kind in kinds for text in (mean_and_error(kind[:, 0]), f"{kind[:, 1].mean():.0%}")]

    header = ["model", "n", "p", "paper's best", "error", "d right", "rotated: error", "d right"]
    print_table("The paper's models", header, rows())


def designs(options: argparse.Namespace) -> None:
    def rows() -> Iterator[list[Any]]:
        for key, (name, design) in enumerate(DESIGNS.items()):
            figures = replicate(options, 200 + key, partial(recovery, design.draw), 0.4)
            shares = [f"{share:.0%}" for share in figures[:, 1:3].mean(axis=0)]
            yield [name, design.n, design.p, design.d, mean_and_error(figures[:, 0], 2), *shares]

    print_table("Other designs", ["design", "n", "p", "d", "error", "d right", "predictors right"], rows())


def _split(
    folder: Path, name: str, size: Callable[[int], int], rng: np.random.Generator
) -> tuple[Floats, ...]:
    table = read_table(folder, name).dropna()
    y = pd.factorize(table.pop("y"), sort=True)[0]
    X = pd.get_dummies(table, drop_first=True).to_numpy(float)
    train, test, y_train, y_test = train_test_split(
        X, y, train_size=size(len(y)), stratify=y, random_state=int(rng.integers(2**31))
    )
    varies = np.ptp(train, axis=0) > 0
    scaler = StandardScaler().fit(train[:, varies])
    return scaler.transform(train[:, varies]), scaler.transform(test[:, varies]), y_train, y_test


def _ridge(train: Floats, y: Floats, test: Floats) -> Floats:
    axes = np.linalg.svd(train, full_matrices=False)[2].T  # the same fit, and quick for wide tables
    model = LogisticRegression(solver="newton-cholesky")
    search = GridSearchCV(model, {"C": np.logspace(-3, 3, 13)}, scoring="neg_log_loss")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return search.fit(train @ axes, y).predict_proba(test @ axes)[:, 1]


def _validate(folder: Path, name: str, with_mave: bool, rng: np.random.Generator) -> list[float]:
    train, test, y_train, y_test = _split(folder, name, lambda n: min(n // 2, 800), rng)

    def neighbours_error(directions: Floats) -> float:
        return 1 - KNeighborsClassifier(5).fit(train @ directions, y_train).score(test @ directions, y_test)

    fit = sdr.wopg(y_train, train)
    return [
        neighbours_error(fit.with_dimension(2).params.to_numpy()),
        neighbours_error(mave.run(y_train, train)[1]) if with_mave else np.nan,
        log_loss(y_test, fit.predict(test)),
        log_loss(y_test, _ridge(train, y_train, test)),
    ]


def tables(options: argparse.Namespace) -> None:
    if (folder := data_folder()) is None:
        print("\nSet SDRBINARY_DATA to run the real tables.")
        return

    def rows() -> Iterator[list[Any]]:
        means = []
        for key, name in enumerate(TABLES):
            factor = 1 if len(read_table(folder, name)) < 500 else 0.25  # large tables vary less by split
            trial = partial(_validate, folder, name, mave.available() and not options.no_mave)
            figures = replicate(options, 300 + key, trial, factor)
            means.append(figures.mean(axis=0))
            yield [name, len(figures), *(mean_and_error(column) for column in figures.T)]
        yield ["**mean**", "", *(f"{mean:.3f}" for mean in np.mean(means, axis=0))]

    header = ["table", "splits", "5-NN error", "MAVE's", "log loss", "ridge logistic's"]
    print_table("Real tables", header, rows())


def _rare_or_wide(folder: Path, name: str, rng: np.random.Generator) -> list[float]:
    train, test, y_train, y_test = _split(folder, name, lambda n: round(0.8 * n), rng)
    predictions = sdr.wopg(y_train, train).predict(test).to_numpy(), _ridge(train, y_train, test)
    scores = (lambda p: np.mean((p > 0.5) != y_test), partial(roc_auc_score, y_test))
    return [score(prediction) for score, prediction in itertools.product(scores, predictions)]


def extremes(options: argparse.Namespace) -> None:
    if (folder := data_folder()) is not None:
        rows = (
            [
                name,
                *map(mean_and_error, replicate(options, 400, partial(_rare_or_wide, folder, name), factor).T),
            ]
            for name, factor in (("mammography", 0.1), ("colon_alon", 1))
        )
        print_table("Rare events, and p > n", ["table", "error", "ridge logistic's", "AUC", "ridge's"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (paper, designs, tables, extremes)}
    parser = replication_parser(__doc__, replicates=40)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--no-mave", action="store_true")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
