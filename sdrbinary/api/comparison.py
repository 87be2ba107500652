"""The validation study of section 6, for any table and any estimators."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.api import estimators
from sdrbinary.core import checks
from sdrbinary.core.checks import Run, names_its_options
from sdrbinary.core.conditions import ConvergenceWarning, DataWarning, warn
from sdrbinary.core.folds import classes_in_order
from sdrbinary.core.limits import check_size
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.core.wording import count
from sdrbinary.design import Design, ModelMatrix, read_arguments
from sdrbinary.design.canonical import standardized
from sdrbinary.inference.draws import map_numbered

BASELINE = "no reduction"
METHODS: dict[str, Callable[..., Any]] = {
    "wopg": estimators.wopg,
    "wopg-lr": partial(estimators.wopg, refine=False),
    "wopg-svm": partial(estimators.wopg, refine=False, loss="hinge"),
    **{name: getattr(estimators, name) for name in ("sir", "save", "phd", "dr", "pre", "pwsvm")},
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare`."""

    errors: pd.DataFrame
    """The test error, with a row for each split and a column for each method, the baseline first."""
    dimensions: pd.DataFrame
    """The number of columns that the classifier saw, in the same shape."""
    n_neighbors: int

    @property
    def table(self) -> pd.DataFrame:
        """By method: the mean error, its paired difference from the baseline, and the mean d.

        The standard errors describe the choice of splits, not the sampling of the table.
        """
        change = self.errors.sub(self.errors[BASELINE], axis=0)
        columns = {"error": self.errors.mean(), "se": self.errors.sem()}
        return pd.DataFrame(
            {**columns, "change": change.mean(), "change_se": change.sem(), "d": self.dimensions.mean()}
        )

    def plot(self, ax: Any = None) -> Any:
        """Draw a box plot of the errors, as in the paper's Figure 3, and return the axes."""
        from sdrbinary.reports.plots import plot_comparison

        return plot_comparison(self.errors, f"Test error of {self.n_neighbors}-NN", ax)

    def __repr__(self) -> str:
        table = self.table.to_string(float_format="{:.3f}".format, formatters={"d": "{:.1f}".format})
        return f"Test error of {self.n_neighbors}-NN over {count(len(self.errors), 'split')}\n{table}"


def _label(method: Any) -> str:
    if isinstance(method, partial):
        return f"{_label(method.func)}({', '.join(f'{k}={v!r}' for k, v in method.keywords.items())})"
    return method if isinstance(method, str) else getattr(method, "__name__", None) or repr(method)


def _read_methods(methods: Any) -> dict[str, Any]:
    if methods is None:
        return dict(METHODS)
    if isinstance(methods, Mapping):
        pairs = [(str(name), method) for name, method in methods.items()]
    else:
        alone = isinstance(methods, str) or hasattr(methods, "fit") or not np.iterable(methods)
        pairs = [(_label(method), method) for method in ([methods] if alone else methods)]
    labels = [BASELINE, *(name for name, _ in pairs)]
    if not pairs or len(set(labels)) < len(labels):
        raise ValueError(f"methods needs one method or more, each under its own name; got {labels[1:]}.")
    return {
        name: method
        if callable(method) or hasattr(method, "fit")
        else METHODS[checks.choice("A method", method, list(METHODS))]
        for name, method in pairs
    }


@dataclass(frozen=True, eq=False)
class _Study:
    design: Design
    frame: pd.DataFrame
    """The user's columns, for each row of the design's sample."""
    methods: dict[str, Any]
    d: int | None
    train_counts: tuple[int, ...]
    n_neighbors: int
    seed: int

    def split(self, number: int) -> tuple[Ints, Ints]:
        """Training and test rows. A row of weight 2 counts as two observations, which may part."""
        sample, rng = self.design.sample, np.random.default_rng([self.seed, 102, number])
        counts, drawn = np.rint(sample.weight).astype(np.intp), np.zeros(len(sample.y), dtype=np.intp)
        for label, size in zip(classes_in_order(sample), self.train_counts, strict=True):
            rows = sample.label == label
            drawn[rows] = rng.multivariate_hypergeometric(counts[rows], size)
        places = np.arange(len(counts))
        return np.repeat(places, drawn), np.repeat(places, counts - drawn)

    def matrices(self, train: Ints, test: Ints) -> tuple[Floats, Floats]:
        # The levels come from the whole table, so that a rare one in the test rows is not an error.
        encoder = self.design.encoder
        if encoder.formula is not None:
            encoder = replace(
                encoder, formula=encoder.formula.relearned(self.frame.iloc[train], encoder.variables)
            )
        matrix = encoder.matrix(self.frame)
        return matrix[train], matrix[test]

    def reduce(self, method: Any, y: Any, train: pd.DataFrame, n_varying: int) -> Any:
        """Fit one method, and return something with a `transform`."""
        if hasattr(method, "fit"):
            from sklearn.base import clone

            return clone(method).fit(train, y)
        function = method.func if isinstance(method, partial) else method
        if function not in METHODS.values():
            return method(y, train)
        stated = method.keywords if isinstance(method, partial) else {}
        most = 1 if function is estimators.sir else n_varying
        shared = {"d": self.d and min(self.d, most), "standardize": self.design.standardize}
        table = ModelMatrix(train.to_numpy(), list(train.columns), list(map(str, self.design.terms)))
        return function(
            y, table, **{**shared, "random_state": self.seed, "n_jobs": 1, "progress": False, **stated}
        )

    def error(self, train: Floats, test: Floats, y_train: Floats, y_test: Floats) -> float:
        from sklearn.neighbors import NearestNeighbors

        if train.shape[1] == 0 or not np.ptp(train, axis=0).any():
            votes = np.full(len(y_test), y_train.sum())
        else:
            nearest = (
                NearestNeighbors(n_neighbors=self.n_neighbors)
                .fit(train)
                .kneighbors(test, return_distance=False)
            )
            votes = y_train[nearest].sum(axis=1)
        return float(np.mean(1 - np.sign(votes) * y_test) / 2)  # a tied vote is half an error

    def __call__(self, number: int) -> list[tuple[float, int, bool]]:
        rows = self.split(number)
        matrices, signs = self.matrices(*rows), [self.design.sample.y[part] for part in rows]
        _, means, scales, varies = standardized(matrices[0], np.ones(len(rows[0])), self.design.standardize)
        plain = [((matrix - means) / scales)[:, varies] for matrix in matrices]
        outcomes = [(self.error(plain[0], plain[1], *signs), int(varies.sum()), True)]
        frames = [pd.DataFrame(matrix, columns=list(map(str, self.design.names))) for matrix in matrices]
        y = (signs[0] > 0).astype(int)
        for method in self.methods.values():
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DataWarning)  # a rare level is constant in some splits
                warnings.simplefilter("ignore", ConvergenceWarning)  # counted, and given once
                fit = self.reduce(method, y, frames[0], int(varies.sum()))
            train, test = (np.asarray(fit.transform(frame), dtype=float) for frame in frames)
            outcomes.append(
                (self.error(train, test, *signs), train.shape[1], getattr(fit, "converged", True))
            )
        return outcomes


def _train_counts(design: Design, train_size: Any, n_neighbors: int) -> tuple[int, ...]:
    sample = design.sample
    if np.abs(sample.weight - np.rint(sample.weight)).max() > 1e-9:
        raise ValueError("compare splits observations, so its weights must be whole numbers.")
    total = round(sample.total)
    check_size(total, len(design.names))
    if isinstance(train_size, float) and 0 < train_size < 1:
        share = train_size
    else:
        share = checks.whole("train_size", train_size, 4, total - 2, ", or a share between 0 and 1") / total
    sizes = [round(sample.weight[sample.label == k].sum()) for k in classes_in_order(sample)]
    counts = tuple(min(round(share * size), size - 1) for size in sizes)
    if min(counts) < 2 or sum(counts) < n_neighbors:
        raise ValueError(
            f"The classes have {sizes[0]:,} and {sizes[1]:,} rows, which leaves {counts[0]:,} and "
            f"{counts[1]:,} to train on. Each needs 2, and together they need n_neighbors = {n_neighbors}."
        )
    return counts


@names_its_options
def compare(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    methods: Any = None,
    d: int | None = 2,
    n_splits: int = 100,
    train_size: float | int = 0.5,
    n_neighbors: int = 5,
    standardize: bool = True,
    weights: Any = None,
    missing: str = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Compare reductions by the test error of a nearest-neighbour classifier on their scores.

    The rows are split at random within each class. Scaling, tuning and the choice of d see the training rows
    only. The baseline is the same classifier on all the predictors.

    Parameters
    ----------
    y, X, data, standardize, weights, missing, random_state, n_jobs, progress
        As for `wopg`. Weights must be whole numbers.
    methods : list, or dict by name, optional
        Each is a name ("wopg", the published "wopg-lr" and "wopg-svm", "sir", "save", "phd", "dr", "pre",
        "pwsvm"; by default all), one of those functions, a ``functools.partial`` of one, a scikit-learn
        transformer, or any function of ``(y, X)`` that returns an object with ``transform``. The last two get
        a 0/1 response and the dummy-coded table, and set their own dimension.
    d : int or None
        The number of directions, or as many as a method can give. None lets each choose.
    n_splits : int
    train_size : float or int
        The share or the number of rows to train on.
    n_neighbors : int
        The K of the classifier.
    """
    run, methods = Run.checked(random_state, n_jobs, progress), _read_methods(methods)
    d, n_splits = checks.whole_or_none("d", d, 0), checks.whole("n_splits", n_splits, 1, 100_000)
    n_neighbors = checks.whole("n_neighbors", n_neighbors, 1)
    table = read_arguments(y, X, data, weights)
    design = estimators.prepare(table, standardize, missing)
    frame = table.predictors.iloc[design.rows[np.unique(design.row_map, return_index=True)[1]]]
    study = _Study(
        design, frame, methods, d, _train_counts(design, train_size, n_neighbors), n_neighbors, run.seed
    )
    outcomes = np.array(map_numbered(study, n_splits, run, "Splits"))
    labels = {"index": pd.RangeIndex(n_splits, name="split"), "columns": [BASELINE, *methods]}
    errors, dimensions, converged = (pd.DataFrame(outcomes[:, :, k], **labels) for k in range(3))
    for name, failures in (converged == 0).sum().items():
        if failures:
            warn(
                f"{name} stopped at an iteration cap in {failures} of {n_splits} splits.", ConvergenceWarning
            )
    return Comparison(errors, dimensions.astype(int), n_neighbors)
