"""The validation study of section 6, for any table, estimators, classifier and score."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core import checks
from sdrbinary.core.folds import training_shares
from sdrbinary.core.limits import check_size
from sdrbinary.core.sample import Floats
from sdrbinary.core.wording import count, listing
from sdrbinary.design import Design
from sdrbinary.formats.html import block_as_html
from sdrbinary.formats.page import TextBlock
from sdrbinary.validation.parts import Fitter, TableParts, map_parts
from sdrbinary.validation.scores import SCORES
from sdrbinary.validation.splits import Split, is_classifier

BASELINE = "no reduction"
_FROM_RANKS = ("error", "auc")
"""The scores that need no probabilities."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    scores : dict of DataFrame
        For each score asked for, and for "error": a row for each split and a column for each method, after
        the baseline "no reduction".
    dimensions : DataFrame
        The number of columns that the classifier saw, in the same shape.
    scoring : tuple of str
        The scores that were asked for.
    classifier : scikit-learn classifier
        The one that was given, or one with the default vote's `n_neighbors`.
    """

    scores: dict[str, pd.DataFrame]
    dimensions: pd.DataFrame
    scoring: tuple[str, ...]
    classifier: Any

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
        """Draw a box plot of the first score, as in the paper's Figure 3.

        Parameters
        ----------
        ax : matplotlib axes, optional

        Returns
        -------
        matplotlib axes
        """
        from sdrbinary.reports.plots import plot_comparison

        return plot_comparison(self.scores[self.scoring[0]], self._title, ax)

    @property
    def _caption(self) -> str:
        return f"{self._title} over {count(len(self.errors), 'split')}"

    def __repr__(self) -> str:
        table = self.table.to_string(float_format="{:.3f}".format, formatters={"d": "{:.1f}".format})
        return f"{self._caption}\n{table}"

    def _repr_html_(self) -> str:
        table = self.table
        rows = [
            [name, *(f"{value:.3f}" for value in row[:-1]), f"{row[-1]:.1f}"]
            for name, *row in table.itertuples()
        ]
        return block_as_html(TextBlock("grid", [["", *table.columns], *rows], self._caption))


@dataclass(frozen=True, eq=False)
class Study:
    """Each method is a `Fitter`, or whatever else `compare` takes."""

    parts: TableParts
    shared: Fitter
    methods: dict[str, Any]
    scoring: tuple[str, ...]
    classifier: Any
    n_neighbors: int
    train_share: float

    @property
    def _computed(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.scoring, "error"]))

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
        design = self.parts.trained(share, self.shared)
        x = self.parts.covariates(design, np.arange(len(share))).x
        weight = (sample.weight / draws)[train]
        return Split(self.parts, self.shared, share, design, x, train, weight, np.flatnonzero(share < 1))

    def _outcomes(self, number: int) -> list[list[float]]:
        """For the baseline and each method: the number of columns, then the scores."""
        rng = np.random.default_rng([self.shared.seed, 102, number])
        share = training_shares(self.parts.design.sample, self.train_share, rng)
        split, rows, outcomes = self._split(share), self.parts.held_out(1 - share[None]), []
        for name, method in {BASELINE: None, **self.methods}.items():
            if is_classifier(method):
                columns, risks = split.standardized, split.classified(method, split.coded)
            else:
                columns = split.standardized if method is None else split.reduced(name, method)
                risks = split.risks_from(columns, self.classifier, self.n_neighbors)
            outcomes.append([columns.shape[1], *(SCORES[score](risks, rows)[0] for score in self._computed)])
        return outcomes

    def compared(self, n_splits: int, run: checks.Run) -> Comparison:
        from sklearn.neighbors import KNeighborsClassifier

        outcomes = np.array(map_parts(self._outcomes, n_splits, run, "splits"))
        labels = {"index": pd.RangeIndex(n_splits, name="split"), "columns": [BASELINE, *self.methods]}
        dimensions, *scores = (pd.DataFrame(each, **labels) for each in outcomes.transpose(2, 0, 1))
        classifier = KNeighborsClassifier(self.n_neighbors) if self.classifier is None else self.classifier
        by_name = dict(zip(self._computed, scores, strict=True))
        return Comparison(by_name, dimensions.astype(int), self.scoring, classifier)


def label_of(method: Any) -> str:
    if isinstance(method, partial):
        return f"{label_of(method.func)}({', '.join(f'{k}={v!r}' for k, v in method.keywords.items())})"
    return method if isinstance(method, str) else getattr(method, "__name__", None) or repr(method)


def read_scoring(scoring: Any, classifiers: list[Any]) -> tuple[str, ...]:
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


def train_share(design: Design, train_size: Any) -> float:
    total = int(np.maximum(np.rint(design.sample.draws), 1).sum())
    check_size(total, len(design.names))
    if isinstance(train_size, float) and 0 < train_size < 1:
        return train_size
    return checks.whole("train_size", train_size, 4, total - 2, ", or a share between 0 and 1") / total
