"""`compare`: check its options, and turn the names of methods into fits that validation can repeat."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sdrbinary.api import estimators
from sdrbinary.api.fitting import prepare, refit_of
from sdrbinary.api.options import COLUMN_OPTIONS, Options
from sdrbinary.core import checks
from sdrbinary.core.checks import names_its_options
from sdrbinary.dask import is_partitioned, needs_memory
from sdrbinary.design import read_arguments
from sdrbinary.validation.comparison import BASELINE, Comparison, Study, label_of, read_scoring, train_share
from sdrbinary.validation.parts import TableParts
from sdrbinary.validation.splits import is_classifier

_OWN = {name: getattr(estimators, name) for name in ("wopg", "sir", "save", "phd", "dr", "pre", "pwsvm")}
METHODS: dict[str, Callable[..., Any]] = {
    "wopg": estimators.wopg,
    "wopg-lr": partial(estimators.wopg, refine=False),
    "wopg-svm": partial(estimators.wopg, refine=False, loss="hinge"),
    **_OWN,
}
_FOR_TWO_CLASSES = ("phd", "pre", "pwsvm")


def _read_methods(methods: Any, n_classes: int) -> dict[str, Any]:
    if methods is None:
        return {
            name: each for name, each in METHODS.items() if n_classes == 2 or name not in _FOR_TWO_CLASSES
        }
    if isinstance(methods, Mapping):
        pairs = [(str(name), method) for name, method in methods.items()]
    else:
        alone = isinstance(methods, str) or hasattr(methods, "fit") or not np.iterable(methods)
        pairs = [(label_of(method), method) for method in ([methods] if alone else methods)]
    labels = [BASELINE, *(name for name, _ in pairs)]
    if not pairs or len(set(labels)) < len(labels):
        raise ValueError(f"methods needs one method or more, each under its own name; got {labels[1:]}.")
    return {
        name: method
        if callable(method) or hasattr(method, "fit")
        else METHODS[checks.choice("A method", method, list(METHODS))]
        for name, method in pairs
    }


def _options_of(name: str, method: Any, shared: Options, n_classes: int) -> Options | None:
    """Of one of this package's estimators: those that it states, and else the shared ones."""
    function, stated = (method.func, method.keywords) if isinstance(method, partial) else (method, {})
    if function not in _OWN.values():
        return None
    if about_table := [option for option in stated if option in (*COLUMN_OPTIONS, "weight_type", "data")]:
        raise ValueError(f"{name}: a method cannot set {about_table[0]}, since all share one table.")
    d = shared.d and min(shared.d, n_classes - 1) if function is estimators.sir else shared.d
    given = {"d": d, "standardize": shared.standardize, "missing": shared.missing}
    given = {**given, "random_state": shared.run.seed, **stated}
    checks.whole_or_none("d", given["d"], 0)
    options = estimators.options_of(function.__name__, **given)
    if options.refine and shared.max_terms is not None:
        return estimators.options_of("wopg", **{"max_terms": shared.max_terms, **given})
    return options


def _with_refits(methods: dict[str, Any], shared: Options, n_classes: int) -> dict[str, Any]:
    own = {
        name: found
        for name, method in methods.items()
        if (found := _options_of(name, method, shared, n_classes))
    }
    if shared.max_terms is not None and not any(options.refine for options in own.values()):
        raise ValueError("max_terms limits the refined fit, and none of the methods is one. Add 'wopg'.")
    return methods | {name: refit_of(options, name) for name, options in own.items()}


@names_its_options
def compare(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    methods: Any = None,
    d: int | None = 2,
    max_terms: int | None = None,
    classifier: Any = None,
    scoring: str | Sequence[str] = "error",
    n_splits: int = 100,
    train_size: float | int = 0.5,
    n_neighbors: int | None = None,
    event: Any = None,
    standardize: bool = True,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    missing: str = "drop",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Compare reductions by how well a classifier does on their scores, over random splits.

    The rows, or whole clusters, are split within each class and stratum. Coding, scaling, tuning and the
    choice of d see the training rows only. The baseline is the same classifier on all the predictors.

    Parameters
    ----------
    y, X, data, event, standardize, weights, weight_type, cluster, strata, missing
        As for `wopg`.
    random_state, n_jobs, progress
        As for `wopg`.
    methods : list, or dict by name, optional
        Each is a name ("wopg", the published "wopg-lr" and "wopg-svm", "sir", "save", "phd", "dr", "pre",
        "pwsvm"; by default all that suit the classes), one of those functions, a ``functools.partial`` of
        one, a scikit-learn transformer, any function of ``(y, X)`` that returns an object with ``transform``,
        or a scikit-learn classifier, which is scored as it is. The last three get the classes as 0, 1, ...
        and the dummy-coded table, and `d` does not apply to them.
    d : int or None
        The number of directions, or as many as a method can give. None lets each choose.
    max_terms : int, optional
        As for `wopg`, in each method that is its refined fit.
    classifier : scikit-learn classifier, optional
        What is fitted on the scores. By default the nearest neighbours vote.
    scoring : str or list
        "error", "log_loss", "auc", "brier", "calibration_slope" or "calibration_intercept". The first
        leads the table and the plot.
    n_splits : int
        The number of random splits.
    train_size : float or int
        The share or the number of rows to train on.
    n_neighbors : int, optional
        How many neighbours vote, five by default. The probabilities count one more vote, shared equally.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> y, X, _ = sdr.datasets.make_model("IV", n=200, p=4)
    >>> sdr.compare(y, X, methods=["wopg", "sir"], n_splits=3).table.index.tolist()
    ['no reduction', 'wopg', 'sir']
    """
    d = checks.whole_or_none("d", d, 0)
    shared = {
        "standardize": standardize,
        "missing": missing,
        "weight_type": weight_type,
        "max_terms": max_terms,
    }
    options = estimators.options_of(
        "wopg", d=d, random_state=random_state, n_jobs=n_jobs, progress=progress, **shared
    )
    n_splits = checks.whole("n_splits", n_splits, 1, 100_000)
    if classifier is not None and n_neighbors is not None:
        raise ValueError("n_neighbors belongs to the default classifier; set it on your own classifier.")
    n_neighbors = checks.whole_or_none("n_neighbors", n_neighbors, 1) or 5
    if is_partitioned(y, X, data):
        raise needs_memory("compare")
    table = read_arguments(y, X, data, weights, cluster=cluster, strata=strata, event=event)
    design = prepare(table, options)
    if design.sample.offset is not None:
        raise ValueError("compare cannot honour an offset, as its classifiers take none. Use fit.validate().")
    methods = _read_methods(methods, design.sample.n_classes)
    classifiers = [*filter(is_classifier, methods.values()), *([] if classifier is None else [classifier])]
    scoring = read_scoring(scoring, classifiers)
    methods = _with_refits(methods, options, design.sample.n_classes)
    parts, share = TableParts(design, table.take(design.rows)), train_share(design, train_size)
    study = Study(parts, refit_of(options), methods, scoring, classifier, n_neighbors, share)
    return study.compared(n_splits, options.run)
