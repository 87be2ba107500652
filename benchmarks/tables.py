"""Real tables: the information kept beside ridge regression and boosting, added noise, and several classes.

    python -m benchmarks.tables

The tables, and the reference losses on the same splits, are read from the folder that SDRBINARY_DATA names.
To try further tables, name another folder of that layout.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

import sdrbinary as sdr
from benchmarks.common import data_folder, print_table, read_table
from sdrbinary.core.sample import Floats

Split = tuple[Floats, Floats, Floats, Floats]
NOISE_COLUMNS = 40
REFERENCE_SEED = 11
MOST_SPLITS = 6


def reference(kind: str) -> pd.DataFrame:
    if (folder := data_folder()) is None:
        raise SystemExit("Set SDRBINARY_DATA to the folder of real tables.")
    return pd.read_csv(folder / f"{kind}_reference.csv", index_col=0)


def splits(
    name: str,
    padding: np.random.Generator | None = None,
    seed: int = REFERENCE_SEED,
    count: int | None = None,
) -> Iterator[Split]:
    """By default the reference's own: training responses and rows, then test ones. `padding` adds noise."""
    table = read_table(data_folder(), name).dropna()
    y = pd.factorize(table.pop("y"), sort=True)[0]
    X = pd.get_dummies(table, drop_first=True).to_numpy(float)
    size = min(int(0.7 * len(y)), 2500 if y.max() == 1 else 800)
    usual = (
        (MOST_SPLITS if size < 400 else 3 if size < 1200 else 2) if y.max() == 1 else (4 if size < 400 else 2)
    )
    splitter = StratifiedShuffleSplit(
        count or usual, train_size=size, test_size=min(len(y) - size, 4000), random_state=seed
    )
    for train, test in splitter.split(X, y):
        wide = X[:, np.ptp(X[train], axis=0) > 0]
        if padding is not None:
            wide = np.hstack(
                [wide, padding.permuted(X[:, padding.integers(X.shape[1], size=NOISE_COLUMNS)], axis=0)]
            )
        yield y[train], wide[train], y[test], wide[test]


def fitted(split: Split, **options: Any) -> tuple[Any, float]:
    """The fit, and its test log loss."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.DataWarning)
        fit = sdr.wopg(split[0], split[1], **options)
    return fit, log_loss(split[2], fit.predict(split[3]), labels=fit.classes)


def information_kept(name: str, **options: Any) -> list[float]:
    """The log loss; the share that is kept of what the better of ridge and boosting finds; and d."""
    loss, d = np.mean([(loss, fit.d) for fit, loss in map(partial(fitted, **options), splits(name))], axis=0)
    row = reference("binary").loc[name]
    return [loss, min((row["null"] - loss) / (row["null"] - min(row["ridge"], row["boost"])), 1.0), d]


def _both_marginals(name: str) -> list[float]:
    return information_kept(name) + information_kept(name, marginals="monotone")


def with_noise(name: str, seed: int) -> list[float]:
    """The noise columns selected, the log loss with them, and that without."""
    padded = [
        (fit.params.iloc[-NOISE_COLUMNS:].any(axis=1).sum(), loss)
        for fit, loss in map(fitted, splits(name, np.random.default_rng([seed, *name.encode()])))
    ]
    return [*np.mean(padded, axis=0), information_kept(name)[0]]


def several_classes(name: str) -> list[float]:
    """The 5-NN error on two whitened directions, the log loss, and d."""

    def of_split(split: Split) -> list[float]:
        fit, loss = fitted(split)
        train, test = np.split(
            fit.with_dimension(2).transform(np.vstack(split[1::2])).to_numpy(), [len(split[0])]
        )
        whitening = np.linalg.inv(np.linalg.cholesky(np.cov(train.T))).T
        return [
            1 - KNeighborsClassifier(5).fit(train @ whitening, split[0]).score(test @ whitening, split[2]),
            loss,
            fit.d,
        ]

    return list(np.mean([of_split(split) for split in splits(name)], axis=0))


def _report(
    title: str, header: list[str], names: pd.Index, measure: Callable[[str], list[float]], jobs: int
) -> None:
    table = pd.DataFrame(Parallel(jobs)(map(delayed(measure), names)), names)
    rows = [*table.iterrows(), ("**mean**", table.mean())]
    print_table(title, ["table", *header], ([name, *(f"{value:.3f}" for value in row)] for name, row in rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--parts", nargs="+", choices=["kept", "noise", "classes"], default=["kept", "noise", "classes"]
    )
    parser.add_argument("--seed", type=int, default=2029, help="of the permutations")
    parser.add_argument("--jobs", type=int, default=-1)
    options, binary = parser.parse_args(), reference("binary")
    if "kept" in options.parts:
        header = ["log loss", "kept", "d", "monotone: log loss", "kept", "d"]
        _report("Information kept", header, binary.index, _both_marginals, options.jobs)
    if "noise" in options.parts:
        header, names = (
            ["noise selected", "log loss", "without noise"],
            binary.index[binary["columns"] <= NOISE_COLUMNS],
        )
        _report(
            "With 40 permuted columns", header, names, partial(with_noise, seed=options.seed), options.jobs
        )
    if "classes" in options.parts:
        header = ["5-NN error", "log loss", "d"]
        _report("Several classes", header, reference("multiclass").index, several_classes, options.jobs)


if __name__ == "__main__":
    main()
