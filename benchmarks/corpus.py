"""Accuracy on real tables: the corpus, gene tables and several classes; and how firm the fits are.

    python -m benchmarks.corpus

The tables are read from the folder that SDRBINARY_DATA names. The corpus's losses of ridge regression and
boosting are those of the default splits; `--seed` draws fresh ones. Judge a change to the estimator on this,
on `python -m benchmarks.selection` and on `python -m benchmarks.accuracy` together.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import tables
from benchmarks.common import Figures
from benchmarks.tables import Split


def losses(
    name: str,
    seed: int,
    count: int | None,
    splits: Callable[..., Iterator[Split]] = tables.splits,
    **options: Any,
) -> Iterator[Figures]:
    """The time is the processor's, for a fit with its predictions."""
    for split in splits(name, seed, count):
        start = time.process_time()
        fit, loss = tables.fitted(split, **options)
        kept = len(fit.selected) / split[1].shape[1]
        yield {"log loss": loss, "d": fit.d, "terms kept": kept, "seconds": time.process_time() - start}


def gene_losses(name: str, seed: int, count: int | None) -> Iterator[Figures]:
    """Beside ridge regression on the same splits."""
    ridge = make_pipeline(StandardScaler(), LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000))
    count = count or tables.MOST_SPLITS
    pairs = zip(losses(name, seed, count), tables.splits(name, seed, count), strict=True)
    for figures, (y, X, y_test, X_test) in pairs:
        yield figures | {"ridge": log_loss(y_test, ridge.fit(X, y).predict_proba(X_test))}


def _neighbours_error(model: Any, split: Split) -> float:
    """Of five nearest neighbours, on the model's whitened scores."""
    train, test = (np.asarray(model.transform(rows)) for rows in split[1::2])
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(train.T))).T
    return 1 - KNeighborsClassifier(5).fit(train @ whitening, split[0]).score(test @ whitening, split[2])


def two_directions(name: str, seed: int, count: int | None) -> Iterator[Figures]:
    if name == "digits":
        splits = tables.array_splits(*load_digits(return_X_y=True)[::-1], seed, count)
    else:
        splits = tables.splits(name, seed, count)
    for split in splits:
        ours = _neighbours_error(tables.fitted(split, d=2)[0], split)
        theirs = _neighbours_error(LinearDiscriminantAnalysis(n_components=2).fit(split[1], split[0]), split)
        yield {"5-NN error": ours, "LDA's": theirs, "trails it by over 0.05": ours > theirs + 0.05}


def firmness(name: str, seed: int, count: int | None) -> Iterator[Figures]:
    for y, X, *test in tables.splits(name, seed, count or 1):
        risk = tables.fitted((y, X, *test))[0].predict(X)
        kept = np.random.default_rng(seed).permutation(len(y))[len(y) // 100 :]
        reseeded = np.abs(tables.fitted((y, X, *test), random_state=seed + 1)[0].predict(X) - risk)
        thinned = np.abs(tables.fitted((y[kept], X[kept], *test))[0].predict(X) - risk)
        yield {
            "another seed moves a risk by over 0.1": reseeded.max() > 0.1,
            "1% fewer rows move one by over 0.2": thinned.max() > 0.2,
            "their mean change in risk": thinned.mean(),
        }


def main() -> None:
    corpus, wide, classes = map(tables.reference, ("corpus", "wide", "multiclass"))
    parts = {
        "corpus": (corpus[["ridge", "boost"]], losses),
        "monotone": (corpus[[]], partial(losses, marginals="monotone")),
        "frames": (corpus[[]], partial(losses, splits=tables.frame_splits)),
        "wide": (wide[[]], gene_losses),
        "classes": (classes[[]], losses),
        "two": (pd.DataFrame(index=[*classes.index, "digits"]), two_directions),
        "firmness": (corpus[[]], firmness),
    }
    options = tables.parsed_options(__doc__, parts)
    for part in options.parts:
        tables.report(part, *parts[part], options)


if __name__ == "__main__":
    main()
