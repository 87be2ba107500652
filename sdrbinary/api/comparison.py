"""The validation study of section 6, for any table, estimators, classifier and score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.api.contestants import BASELINE, Split, is_classifier, label_of, read_methods
from sdrbinary.api.estimators import options_of
from sdrbinary.api.fitting import prepare
from sdrbinary.api.holdout import Parts, map_parts
from sdrbinary.api.options import Options
from sdrbinary.core import checks
from sdrbinary.core.checks import names_its_options
from sdrbinary.core.folds import training_shares
from sdrbinary.core.limits import check_size
from sdrbinary.core.sample import Floats
from sdrbinary.core.wording import count, listing
from sdrbinary.dask import is_partitioned, needs_memory
from sdrbinary.design import Design, read_arguments
from sdrbinary.validation.scores import SCORES

_FROM_RANKS = ("error", "auc")
"""The scores that need no probabilities."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare`."""

    scores: dict[str, pd.DataFrame]
    """For each score asked for, and for "error": a row for each split and a column for each method, the
    baseline first."""
    dimensions: pd.DataFrame
    """The number of columns that the classifier saw, in the same shape."""
    scoring: tuple[str, ...]
    classifier: Any
    """The scikit-learn classifier that was given, or one with the default vote's `n_neighbors`."""

    @property
    def errors(self) -> pd.DataFrame:
        """The share of test rows misclassified."""
        return self.scores["error"]

    @property
    def table(self) -> pd.DataFrame:
        """By method: the first score's mean, its paired change from the baseline, the others, and the mean d.

        The standard errors describe the choice of splits, not the sampling of the table.
        """
        first, *others = self.scoring
        lead = self.scores[first]
        change = lead.sub(lead[BASELINE], axis=0)
        columns = {first: lead.mean(), "se": lead.sem(), "change": change.mean(), "change_se": change.sem()}
        for name in others:
            columns |= {name: self.scores[name].mean(), f"{name}_se": self.scores[name].sem()}
        return pd.DataFrame({**columns, "d": self.dimensions.mean()})

    @property
    def _title(self) -> str:
        name = type(self.classifier).__name__
        if name == "KNeighborsClassifier":
            name = f"{self.classifier.n_neighbors}-NN"
        return f"Test {self.scoring[0].replace('_', ' ').replace('auc', 'AUC')} of {name}"

    def plot(self, ax: Any = None) -> Any:
        """Draw a box plot of the first score, as in the paper's Figure 3, and return the axes."""
        from sdrbinary.reports.plots import plot_comparison

        return plot_comparison(self.scores[self.scoring[0]], self._title, ax)

    def __repr__(self) -> str:
        table = self.table.to_string(float_format="{:.3f}".format, formatters={"d": "{:.1f}".format})
        return f"{self._title} over {count(len(self.errors), 'split')}\n{table}"


@dataclass(frozen=True, eq=False)
class _Contest:
    parts: Parts
    options: Options
    methods: dict[str, Any]
    scoring: tuple[str, ...]
    classifier: Any
    n_neighbors: int
    train_share: float

    def _split(self, share: Floats) -> Split:
        sample = self.parts.design.sample
        # Within a cluster no draws are parted, but counts still vote as that many rows.
        draws = np.maximum(np.rint(sample.draws), 1)
        train = np.repeat(np.arange(len(share)), np.rint(share * draws).astype(np.intp))
        sizes = np.bincount(sample.label[train], minlength=sample.n_classes)
        if sizes.min() < 2 or (self.classifier is None and len(train) < self.n_neighbors):
            raise ValueError(
                f"A split leaves {listing(f'{size:,}' for size in sizes)} rows of the classes to train on. "
                f"Each needs 2, and together they need n_neighbors = {self.n_neighbors}."
            )
        design = self.parts.trained(share, self.options)
        x = self.parts.covariates(design, np.arange(len(share))).x
        weight = (sample.weight / draws)[train]
        return Split(self.parts, self.options, share, design, x, train, weight, np.flatnonzero(share < 1))

    def __call__(self, number: int) -> list[list[float]]:
        """For the baseline and each method: the number of columns, then the scores."""
        rng = np.random.default_rng([self.options.run.seed, 102, number])
        share = training_shares(self.parts.design.sample, self.train_share, rng)
        split, rows, outcomes = self._split(share), self.parts.held_out(1 - share[None]), []
        for name, method in {BASELINE: None, **self.methods}.items():
            if is_classifier(method):
                columns, risks = split.standardized, split.classified(method, split.coded)
            else:
                columns = split.standardized if method is None else split.reduced(name, method)
                risks = split.risks_from(columns, self.classifier, self.n_neighbors)
            outcomes.append([columns.shape[1], *(SCORES[score](risks, rows)[0] for score in self.scoring)])
        return outcomes


def _train_share(design: Design, train_size: Any) -> float:
    total = int(np.maximum(np.rint(design.sample.draws), 1).sum())
    check_size(total, len(design.names))
    if isinstance(train_size, float) and 0 < train_size < 1:
        return train_size
    return checks.whole("train_size", train_size, 4, total - 2, ", or a share between 0 and 1") / total


def _read_scoring(scoring: Any, classifiers: list[Any]) -> tuple[str, ...]:
    given = [scoring] if isinstance(scoring, str) or not np.iterable(scoring) else list(scoring) or [None]
    names = tuple(dict.fromkeys(checks.choice("scoring", name, list(SCORES)) for name in given))
    for classifier in classifiers:
        if not (hasattr(classifier, "fit") and hasattr(classifier, "predict")):
            raise ValueError(f"{label_of(classifier):.80} is not a scikit-learn classifier.")
        for name in names:
            if name not in _FROM_RANKS and not hasattr(classifier, "predict_proba"):
                raise ValueError(
                    f"scoring={name!r} needs probabilities, and {label_of(classifier)} has no predict_proba. "
                    "Use 'error' or 'auc', or wrap it in CalibratedClassifierCV."
                )
    return names


@names_its_options
def compare(
    y: Any,
    X: Any = None,
    *,
    data: Any = None,
    methods: Any = None,
    d: int | None = 2,
    classifier: Any = None,
    scoring: str | Sequence[str] = "error",
    n_splits: int = 100,
    train_size: float | int = 0.5,
    n_neighbors: int | None = None,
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
    y, X, data, standardize, weights, weight_type, cluster, strata, missing, random_state, n_jobs, progress
        As for `wopg`.
    methods : list, or dict by name, optional
        Each is a name ("wopg", the published "wopg-lr" and "wopg-svm", "sir", "save", "phd", "dr", "pre",
        "pwsvm"; by default all that suit the classes), one of those functions, a ``functools.partial`` of
        one, a scikit-learn transformer, any function of ``(y, X)`` that returns an object with ``transform``,
        or a scikit-learn classifier, which is scored as it is. The last three get the classes as 0, 1, ...
        and the dummy-coded table, and `d` does not apply to them.
    d : int or None
        The number of directions, or as many as a method can give. None lets each choose.
    classifier : scikit-learn classifier, optional
        What is fitted on the scores. By default the nearest neighbours vote.
    scoring : str or list
        "error", "log_loss", "auc", "brier", "calibration_slope" or "calibration_intercept". The first
        leads the table and the plot.
    n_splits : int
    train_size : float or int
        The share or the number of rows to train on.
    n_neighbors : int, optional
        How many neighbours vote, five by default.
    """
    d = checks.whole_or_none("d", d, 0)
    shared = {"standardize": standardize, "missing": missing, "weight_type": weight_type}
    options = options_of("wopg", d=d, random_state=random_state, n_jobs=n_jobs, progress=progress, **shared)
    n_splits = checks.whole("n_splits", n_splits, 1, 100_000)
    if classifier is not None and n_neighbors is not None:
        raise ValueError("n_neighbors belongs to the default classifier; set it on your own classifier.")
    n_neighbors = checks.whole_or_none("n_neighbors", n_neighbors, 1) or 5
    if is_partitioned(y, X, data):
        raise needs_memory("compare")
    table = read_arguments(y, X, data, weights, cluster=cluster, strata=strata)
    design = prepare(table, options)
    if design.sample.offset is not None:
        raise ValueError("compare cannot honour an offset, as its classifiers take none. Use fit.validate().")
    methods = read_methods(methods, design.sample.n_classes)
    classifiers = [*filter(is_classifier, methods.values()), *([] if classifier is None else [classifier])]
    scoring = _read_scoring(scoring, classifiers)
    computed = tuple(dict.fromkeys([*scoring, "error"]))
    contest = _Contest(
        Parts(design, table.take(design.rows)),
        options,
        methods,
        computed,
        classifier,
        n_neighbors,
        _train_share(design, train_size),
    )
    outcomes = np.array(map_parts(contest, n_splits, options.run, "splits"))
    labels = {"index": pd.RangeIndex(n_splits, name="split"), "columns": [BASELINE, *methods]}
    dimensions, *scores = (pd.DataFrame(each, **labels) for each in outcomes.transpose(2, 0, 1))
    if classifier is None:
        from sklearn.neighbors import KNeighborsClassifier

        classifier = KNeighborsClassifier(n_neighbors)
    return Comparison(dict(zip(computed, scores, strict=True)), dimensions.astype(int), scoring, classifier)
