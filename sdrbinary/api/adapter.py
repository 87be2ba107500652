"""wOPG as a scikit-learn transformer and classifier."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from sdrbinary.api.estimators import wopg
from sdrbinary.core.conditions import DataWarning, warn
from sdrbinary.core.limits import check_size
from sdrbinary.core.sample import Floats
from sdrbinary.core.wording import count
from sdrbinary.design.columns import sorted_levels
from sdrbinary.design.frames import as_frame, has_index, has_names
from sdrbinary.design.response import class_listing
from sdrbinary.reports.labels import direction_names


class WOPG(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Sufficient dimension reduction for two classes. The parameters are the options of `sdrbinary.wopg`.

    Attributes
    ----------
    results_ : sdrbinary.Results
        The full fit, with its summary, tests and plots.
    d_ : int
        The number of directions. If it is 0, `transform` gives one column of zeros, so that the next step of
        a pipeline has something to fit.
    components_ : ndarray of shape (d_, p)
        The directions, per unit of the (dummy-coded) predictors.
    n_iter_ : int
        The iterations of the solve behind the working matrix.
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.
    """

    def __init__(
        self,
        d: int | None = None,
        *,
        loss: Any = "logistic",
        gradient: str = "learned",
        refine: bool = True,
        select: bool = True,
        lam: Any = None,
        pi: Any = 9,
        standardize: bool = True,
        missing: str = "drop",
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
        n_neighbors: int | str | None = None,
        kernel_bandwidth: float | None = None,
        smoothing_bandwidth: float | str | None = None,
        theta: Any = None,
        folds: int | None = None,
        pi_weighting: bool = False,
        rank: int | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self.d = d
        self.loss = loss
        self.gradient = gradient
        self.refine = refine
        self.select = select
        self.lam = lam
        self.pi = pi
        self.standardize = standardize
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress
        self.n_neighbors = n_neighbors
        self.kernel_bandwidth = kernel_bandwidth
        self.smoothing_bandwidth = smoothing_bandwidth
        self.theta = theta
        self.folds = folds
        self.pi_weighting = pi_weighting
        self.rank = rank
        self.tol = tol
        self.max_iter = max_iter

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "drop"
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        """Arrays get scikit-learn's checks. Tables keep their types, and are matched by name when new."""
        if not has_names(X):
            if len(getattr(X, "shape", ())) == 2:
                check_size(*X.shape)
            return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
        frame = as_frame(X, "X")
        if reset:
            named = all(isinstance(name, str) for name in frame.columns)
            validate_data(self, frame if named else np.empty((0, frame.shape[1])), skip_check_array=True)
        return frame

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "WOPG":
        """Fit. `sample_weight` holds frequencies: 2 means the row twice."""
        if y is None:
            raise ValueError("WOPG requires y to be passed, but the target y is None.")
        table, labels = self._checked(X, reset=True), column_or_1d(y, warn=True)
        response = pd.Series(labels, name=getattr(y, "name", None))
        present = response.dropna().infer_objects()
        if len(sorted_levels(present)) > 2:
            kind = type_of_target(present.to_numpy(), input_name="y", raise_unknown=True)
            raise ValueError(
                f"Only binary classification is supported. The type of the target is {kind}: "
                f"{class_listing(present)}."
            )
        if has_index(y) and has_index(X):
            response.index = y.index
        self.results_ = wopg(
            response if has_index(y) and has_index(X) else labels,
            table,
            weights=sample_weight,
            **self.get_params(deep=False),
        )
        self.classes_ = np.array(self.results_.classes, dtype=labels.dtype)
        self.d_, self.n_iter_ = self.results_.d, self.results_.working.iterations
        self.components_ = self.results_.params.to_numpy().T.copy()
        return self

    def _refuse_missing(self, values: Floats) -> None:
        if self.missing == "raise" and np.isnan(values).any():
            raise ValueError("X contains NaN, and missing='raise'. Impute first, or pass missing='drop'.")

    def transform(self, X: Any) -> Floats:
        """The scores, with NaN in rows that have a missing cell."""
        check_is_fitted(self)
        table = self._checked(X, reset=False)
        if self.d_ == 0:
            scores = 0 * self.results_.predict(table).to_numpy()[:, None]
        else:
            scores = self.results_.transform(table).to_numpy(copy=True)
        self._refuse_missing(scores)
        return scores

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class. A row with a missing cell gets the base rates, with a warning."""
        check_is_fitted(self)
        event = self.results_.predict(self._checked(X, reset=False)).to_numpy()
        self._refuse_missing(event)
        if (incomplete := np.isnan(event)).any():
            warn(f"Gave the base rate to {count(incomplete.sum(), 'row')} with missing values.", DataWarning)
            event = np.where(incomplete, self.results_.design.sample.event_rate, event)
        return np.column_stack([1 - event, event])

    def predict(self, X: Any) -> NDArray[Any]:
        """The more probable class."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """dir1, dir2, ..."""
        check_is_fitted(self)
        if input_features is not None:
            if not np.array_equal(input_features, getattr(self, "feature_names_in_", input_features)):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to number of features ({self.n_features_in_}), "
                    f"got {len(input_features)}"
                )
        return np.array(direction_names(max(self.d_, 1)), dtype=object)
