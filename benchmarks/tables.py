"""The real tables and their splits. They are read from the folder that SDRBINARY_DATA names."""

import argparse
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedShuffleSplit

import sdrbinary as sdr
from benchmarks.common import Figures, data_folder, print_table, read_table
from sdrbinary.core.sample import Ints

Split = tuple[Any, Any, Any, Any]
"""The training responses and rows, then the test ones."""
REFERENCE_SEED = 11
MOST_SPLITS = 6


def reference(kind: str) -> pd.DataFrame:
    if (folder := data_folder()) is None:
        raise SystemExit("Set SDRBINARY_DATA to the folder of real tables.")
    return pd.read_csv(folder / f"{kind}_reference.csv", index_col=0)


def _read(name: str) -> tuple[Ints, pd.DataFrame]:
    table = read_table(data_folder(), name).dropna()
    return pd.factorize(table.pop("y"), sort=True)[0], table


def _rows(y: Ints, seed: int, count: int | None) -> Iterator[tuple[Ints, Ints]]:
    """By default as many splits as the reference has."""
    size = min(int(0.7 * len(y)), 2500 if y.max() == 1 else 800)
    usual = (
        (MOST_SPLITS if size < 400 else 3 if size < 1200 else 2) if y.max() == 1 else (4 if size < 400 else 2)
    )
    splitter = StratifiedShuffleSplit(
        count or usual, train_size=size, test_size=min(len(y) - size, 4000), random_state=seed
    )
    return splitter.split(y, y)


def array_splits(y: Ints, X: Any, seed: int, count: int | None) -> Iterator[Split]:
    for train, test in _rows(y, seed, count):
        varying = X[:, np.ptp(X[train], axis=0) > 0]
        yield y[train], varying[train], y[test], varying[test]


def splits(name: str, seed: int = REFERENCE_SEED, count: int | None = None) -> Iterator[Split]:
    """With the factors dummy-coded."""
    y, table = _read(name)
    return array_splits(y, pd.get_dummies(table, drop_first=True).to_numpy(float), seed, count)


def frame_splits(name: str, seed: int = REFERENCE_SEED, count: int | None = None) -> Iterator[Split]:
    """The same rows with their factors. Test rows of a level that training lacks are left out."""
    y, table = _read(name)
    for train, test in _rows(y, seed, count):
        varying = table.loc[:, table.iloc[train].nunique() > 1]
        factors = varying.select_dtypes(exclude="number")
        for _, factor in factors.items():
            test = test[factor.iloc[test].isin(factor.iloc[train])]
        # Declared, since the only levels that training has may look like numbers.
        training = varying.iloc[train].astype(
            dict.fromkeys(factors.select_dtypes(exclude="bool"), "category")
        )
        yield y[train], training, y[test], varying.iloc[test]


def fitted(split: Split, **options: Any) -> tuple[Any, float]:
    """The fit, and its test log loss."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.DataWarning)
        fit = sdr.wopg(split[0], split[1], **options)
        return fit, log_loss(split[2], fit.predict(split[3]), labels=fit.classes)


def parsed_options(description: str, parts: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--seed", type=int, default=REFERENCE_SEED, help="of the splits and the draws")
    parser.add_argument("--splits", type=int, help="of each table; by default two to six, by its size")
    parser.add_argument("--each", action="store_true", help="print every table, and not only the means")
    parser.add_argument("--jobs", type=int, default=-1)
    return parser.parse_args()


Measure = Callable[[str, int, int | None], Iterable[Figures]]
"""From a table's name, a seed and a count of splits, to the figures of each split."""


def _means(measure: Measure, name: str, options: argparse.Namespace) -> pd.Series:
    return pd.DataFrame(measure(name, options.seed, options.splits), dtype=float).mean()


def report(title: str, known: pd.DataFrame, measure: Measure, options: argparse.Namespace) -> None:
    """For the tables that `known` lists. Its columns hold for the reference's splits alone."""
    rows = Parallel(options.jobs)(delayed(_means)(measure, name, options) for name in known.index)
    table = pd.DataFrame(rows, known.index).dropna(how="all")
    if options.seed == REFERENCE_SEED and options.splits is None:
        table = table.join(known)
    shown = [*(table.iterrows() if options.each else ()), (f"**mean of {len(table)}**", table.mean())]
    print_table(title, ["table", *table], ([name, *(f"{value:.4f}" for value in row)] for name, row in shown))
