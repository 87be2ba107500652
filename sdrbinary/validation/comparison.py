"""The validation study of section 6, for any table, estimators, classifier and score."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core import checks
from sdrbinary.core.folds import training_shares
from sdrbinary.core.limits import check_size
from sdrbinary.core.sample import copies_of
from sdrbinary.core.wording import count
from sdrbinary.design import Design
from sdrbinary.formats.printed import OneTable
from sdrbinary.reports.plots.choices import plot_comparison
from sdrbinary.validation.parts import Fitter, TableParts, map_parts
from sdrbinary.validation.rows import HeldOut
from sdrbinary.validation.scores import SCORES
from sdrbinary.validation.splits import Split, is_classifier

BASELINE = "no reduction"
_FROM_RANKS = ("error", "auc")
"""The scores that need no probabilities."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(OneTable):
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
        return plot_comparison(self.scores[self.scoring[0]], self._title, ax)

    def _shown(self) -> tuple[str, pd.DataFrame, str]:
        cells = self.table.map("{:.3f}".format).assign(d=self.table["d"].map("{:.1f}".format))
        return f"{self._title} over {count(len(self.errors), 'split')}", cells, ""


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

    def _outcomes(self, scores: list[str], number: int) -> list[list[float]]:
        """For the baseline and each method: the number of columns, then the scores."""
        rng = np.random.default_rng([self.shared.seed, 102, number])
        share = training_shares(self.parts.design.sample, self.train_share, rng)
        split = Split(self.parts, self.shared, share, self.n_neighbors * (self.classifier is None))
        rows, outcomes = HeldOut.of(self.parts.design.sample, split.test, 1 - share[split.test]), []
        for name, method in {BASELINE: None, **self.methods}.items():
            if is_classifier(method):
                columns, risks = split.standardized, split.classified(method, split.coded)
            else:
                columns = split.standardized if method is None else split.reduced(name, method)
                risks = split.risks_from(columns, self.classifier, self.n_neighbors)
            outcomes.append([columns.shape[1], *(SCORES[score](risks, rows)[0] for score in scores)])
        return outcomes

    def compared(self, n_splits: int, run: checks.Run) -> Comparison:
        from sklearn.neighbors import KNeighborsClassifier

        names = list(dict.fromkeys([*self.scoring, "error"]))
        outcomes = np.array(map_parts(partial(self._outcomes, names), n_splits, run, "splits"))
        labels = {"index": pd.RangeIndex(n_splits, name="split"), "columns": [BASELINE, *self.methods]}
        dimensions, *scores = (pd.DataFrame(each, **labels) for each in outcomes.transpose(2, 0, 1))
        classifier = KNeighborsClassifier(self.n_neighbors) if self.classifier is None else self.classifier
        return Comparison(
            dict(zip(names, scores, strict=True)), dimensions.astype(int), self.scoring, classifier
        )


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
    total = int(copies_of(design.sample.draws).sum())
    check_size(total, len(design.names))
    if isinstance(train_size, float) and 0 < train_size < 1:
        return train_size
    return checks.whole("train_size", train_size, 4, total - 2, ", or a share between 0 and 1") / total
