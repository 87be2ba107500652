"""One split of `compare`: how a reduction or a classifier is fitted on it."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from sdrbinary.core.sample import Floats, Ints, copies_of
from sdrbinary.core.wording import listing
from sdrbinary.validation.parts import Fitter, TableParts, note_convergence


def is_classifier(method: Any) -> bool:
    """One that can also transform, as `WOPG` and discriminant analysis can, is compared as a reduction."""
    return hasattr(method, "fit") and not hasattr(method, "transform")


class Split:
    """One split. Its matrices have a row for each row of the whole sample, coded as the training part was."""

    def __init__(self, parts: TableParts, shared: Fitter, share: Floats, fewest: int) -> None:
        """It trains on that `share` of each row, which must come to `fewest` observations in all."""
        sample = parts.design.sample
        self.parts, self.shared, self.share, self.label = parts, shared, share, sample.label
        # Within a cluster no draws are parted, but counts still vote as that many rows.
        draws, self.every = copies_of(sample.draws), np.arange(len(share))
        self.train = np.repeat(self.every, np.rint(share * draws).astype(np.intp))
        """The row of each training observation."""
        self.weight, self.test = (sample.weight / draws)[self.train], np.flatnonzero(share < 1)
        sizes = np.bincount(self.label[self.train], minlength=sample.n_classes)
        if sizes.min() < 2 or len(self.train) < fewest:
            raise ValueError(
                f"A split leaves {listing(f'{size:,}' for size in sizes)} rows of the classes to train on. "
                f"Each needs 2{f', and together they need n_neighbors = {fewest}' * (fewest > 0)}."
            )
        self.design, rows = parts.trained(share, shared, self.every)
        self.standardized = rows.x

    @cached_property
    def coded(self) -> pd.DataFrame:
        return self.parts.coded(self.design)

    def _unweighted(self) -> Ints:
        """As many training rows, drawn evenly in proportion to their weights, for what takes no weights."""
        steps = np.cumsum(self.weight) / self.weight.mean()
        return self.train[np.searchsorted(steps, np.arange(len(steps)) + 0.5)]

    def _fitted(self, model: Any, columns: pd.DataFrame) -> Any:
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        rows, weights = self._unweighted(), {}
        if has_fit_parameter(model, "sample_weight") and not np.allclose(self.weight, self.weight[0]):
            rows, weights = self.train, {"sample_weight": self.weight / self.weight.mean()}
        return clone(model).fit(columns.iloc[rows].reset_index(drop=True), self.label[rows], **weights)

    def reduced(self, name: str, method: Any) -> Floats:
        """The scores of every row, from a reduction fitted on the training part."""
        if isinstance(method, Fitter):
            return self._own_scores(method)
        coded, rows = self.coded, self._unweighted()
        if hasattr(method, "fit"):
            fit = self._fitted(method, coded)
        else:
            fit = method(self.label[rows], coded.iloc[rows].reset_index(drop=True))
        note_convergence(name, getattr(fit, "converged", True))
        return np.asarray(fit.transform(coded), dtype=float)

    def _own_scores(self, refit: Fitter) -> Floats:
        design, x = self.design, self.standardized
        if (refit.standardize, refit.missing) != (self.shared.standardize, self.shared.missing):
            design, rows = self.parts.trained(self.share, refit, self.every)
            x = rows.x
        return refit(design).scores(x)

    def classified(self, classifier: Any, columns: pd.DataFrame) -> Floats:
        """(test rows, K) probabilities. From a classifier with none, only their order means anything."""
        model, test = self._fitted(classifier, columns), columns.iloc[self.test]
        risks = np.zeros((len(self.test), self.design.sample.n_classes))
        if hasattr(model, "predict_proba"):
            risks[:, model.classes_] = model.predict_proba(test)
        elif hasattr(model, "decision_function"):
            raw = model.decision_function(test)
            raw = raw if raw.ndim == 2 else np.column_stack([np.zeros(len(raw)), raw])
            risks[:, model.classes_] = softmax(raw / (np.abs(raw).max() or 1.0), axis=1)
        else:
            risks[np.arange(len(risks)), model.predict(test)] = 1.0
        return risks

    def risks_from(self, scores: Floats, classifier: Any, n_neighbors: int) -> Floats:
        """(test rows, K), from `classifier` on those columns, or else by the nearest neighbours' vote."""
        from sklearn.neighbors import NearestNeighbors

        classes = np.eye(self.design.sample.n_classes)
        if scores.shape[1] == 0 or not np.ptp(scores[self.train], axis=0).any():
            return np.tile(self.design.sample.class_shares, (len(self.test), 1))
        if classifier is not None:
            return self.classified(classifier, pd.DataFrame(scores))
        search = NearestNeighbors(n_neighbors=n_neighbors).fit(scores[self.train])
        nearest = search.kneighbors(scores[self.test], return_distance=False)
        votes = np.einsum("nj,njk->nk", self.weight[nearest], classes[self.label[self.train][nearest]])
        # One more vote, shared equally, keeps the log loss finite and changes no verdict.
        return (n_neighbors * votes / votes.sum(axis=1, keepdims=True) + 1 / len(classes)) / (n_neighbors + 1)
