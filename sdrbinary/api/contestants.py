"""What `compare` can set side by side, and how each is fitted on one split."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from sdrbinary.api import estimators
from sdrbinary.api.holdout import Parts, note_convergence, quiet_estimate
from sdrbinary.api.options import COLUMN_OPTIONS, Options
from sdrbinary.core import checks
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.design import Design

BASELINE = "no reduction"
_OWN = {name: getattr(estimators, name) for name in ("wopg", "sir", "save", "phd", "dr", "pre", "pwsvm")}
METHODS: dict[str, Callable[..., Any]] = {
    "wopg": estimators.wopg,
    "wopg-lr": partial(estimators.wopg, refine=False),
    "wopg-svm": partial(estimators.wopg, refine=False, loss="hinge"),
    **_OWN,
}
_FOR_TWO_CLASSES = ("phd", "pre", "pwsvm")


def label_of(method: Any) -> str:
    if isinstance(method, partial):
        return f"{label_of(method.func)}({', '.join(f'{k}={v!r}' for k, v in method.keywords.items())})"
    return method if isinstance(method, str) else getattr(method, "__name__", None) or repr(method)


def is_classifier(method: Any) -> bool:
    """One that can also transform, as `WOPG` and discriminant analysis can, is compared as a reduction."""
    return hasattr(method, "fit") and not hasattr(method, "transform")


def read_methods(methods: Any, n_classes: int) -> dict[str, Any]:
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


@dataclass(frozen=True, eq=False)
class Split:
    """One split. Its matrices have a row for each row of the whole sample, coded as the training part was."""

    parts: Parts
    options: Options
    share: Floats
    design: Design
    """Of the training part."""
    standardized: Floats
    train: Ints
    """The row of each training observation."""
    weight: Floats
    """The weight of each of those."""
    test: Ints

    @property
    def label(self) -> Ints:
        return self.parts.design.sample.label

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
        function, stated = (method.func, method.keywords) if isinstance(method, partial) else (method, {})
        if function in _OWN.values():
            return self._own_scores(name, function.__name__, stated)
        coded, rows = self.coded, self._unweighted()
        if hasattr(method, "fit"):
            fit = self._fitted(method, coded)
        else:
            fit = method(self.label[rows], coded.iloc[rows].reset_index(drop=True))
        note_convergence(name, getattr(fit, "converged", True))
        return np.asarray(fit.transform(coded), dtype=float)

    def _own_scores(self, name: str, estimator: str, stated: dict[str, Any]) -> Floats:
        if about_table := [option for option in stated if option in (*COLUMN_OPTIONS, "weight_type")]:
            raise ValueError(f"{name}: a method cannot set {about_table[0]}, since all share one table.")
        shared, most = self.options, self.design.sample.n_classes - 1
        given: dict[str, Any] = {
            "standardize": shared.standardize,
            "missing": shared.missing,
            "random_state": shared.run.seed,
        }
        given["d"] = shared.d and min(shared.d, most) if estimator == "sir" else shared.d
        options = estimators.options_of(estimator, **given | stated)
        checks.whole_or_none("d", options.d, 0)
        design, x = self.design, self.standardized
        if (options.standardize, options.missing) != (shared.standardize, shared.missing):
            design = self.parts.trained(self.share, options)
            x = self.parts.covariates(design, np.arange(len(x))).x
        return quiet_estimate(name, design, options).scores(x)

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
