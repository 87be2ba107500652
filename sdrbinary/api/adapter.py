"""wOPG as a scikit-learn transformer and classifier."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from sdrbinary.api.estimators import wopg
from sdrbinary.core import checks
from sdrbinary.core.conditions import DataWarning, warn
from sdrbinary.core.limits import check_size
from sdrbinary.core.sample import Covariates, Floats, Mask
from sdrbinary.core.threads import serial_blas
from sdrbinary.core.wording import count
from sdrbinary.design.arguments import SampleWeight
from sdrbinary.design.columns import is_ordered
from sdrbinary.design.containers import computed
from sdrbinary.design.frames import as_frame, as_series, has_index, has_names
from sdrbinary.formats.labels import direction_names


class WOPG(ClassifierMixin, TransformerMixin, BaseEstimator):
    """`wopg` as a scikit-learn transformer and classifier.

    Parameters
    ----------
    d, event, standardize, weight_type, missing, random_state, n_jobs, progress, refine, select, max_terms
        As for `wopg`.
    cluster, strata, adjust, keep, offset
        As for `wopg`, but as names of columns of X, so that they follow the rows into each fold.
    marginals, loss, gradient, lam, pi, n_neighbors, kernel_bandwidth, smoothing_bandwidth, theta, folds
        As for `wopg`.
    pi_weighting, rank, tol, max_iter
        As for `wopg`.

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
        The steps of the refinement's last fit, or the iterations of the solve behind the working matrix.
    classes_ : ndarray
        The labels in sorted order, whichever is the event.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> y, X, _ = sdr.datasets.make_model("IV")
    >>> model = sdr.WOPG(d=2).fit(X, y)
    >>> model.transform(X).shape, model.predict_proba(X).shape
    ((500, 2), (500, 2))
    """

    missing: str
    # A fit with an offset cannot be scored without it, so a routed one goes wherever it is needed.
    __metadata_request__fit: ClassVar = {"offset": True}
    __metadata_request__score: ClassVar = {"offset": True}

    @checks.names_its_options
    def __init__(
        self,
        d: int | None = None,
        *,
        event: Any = None,
        standardize: bool = True,
        weight_type: str | None = None,
        cluster: Any = None,
        strata: Any = None,
        missing: str = "drop",
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
        refine: bool | None = None,
        select: bool = True,
        max_terms: int | None = None,
        adjust: Any = None,
        keep: Any = None,
        offset: Any = None,
        marginals: str = "linear",
        loss: Any = None,
        gradient: str | None = None,
        lam: Any = None,
        pi: Any = None,
        n_neighbors: int | str | None = None,
        kernel_bandwidth: float | None = None,
        smoothing_bandwidth: float | str | None = None,
        theta: Any = None,
        folds: int | None = None,
        pi_weighting: bool | None = None,
        rank: int | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self.__dict__.update((name, value) for name, value in locals().items() if name != "self")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "raise"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "results_")

    def _checked(self, X: Any, reset: bool) -> Any:
        """Arrays get scikit-learn's checks. Tables keep their types, and are matched by name when new."""
        if has_names(X):
            frame = as_frame(X, "X")
            is_text = all(isinstance(name, str) for name in frame.columns)
            is_by_name = reset or self.results_._design.named
            if reset or not is_by_name:
                seen = frame if is_text else np.empty((0, frame.shape[1]))
                validate_data(self, seen, reset=reset, skip_check_array=True)
            # A fit on an array knows its columns by position alone.
            return frame if is_by_name else frame.set_axis(list(self.results_._design.layouts[0]), axis=1)
        if len(getattr(X, "shape", ())) == 2:
            check_size(*X.shape)
        if isinstance(X, list | tuple):
            X = np.array(
                X, dtype=object if any(isinstance(v, str) for row in X for v in np.ravel(row)) else None
            )
        has_text = (
            isinstance(X, np.ndarray) and X.dtype.kind in "OU" and any(isinstance(v, str) for v in X.flat)
        )
        dtype = None if has_text else "numeric"
        return validate_data(self, X, reset=reset, dtype=dtype, accept_sparse="csr", ensure_all_finite=False)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        cluster: Any = None,
        strata: Any = None,
        offset: Any = None,
    ) -> "WOPG":
        """Fit the reduction.

        Parameters
        ----------
        X, y : table and column
            The predictors, which may hold text, and the classes.
        sample_weight : column, optional
            Unless `weight_type` says otherwise, a whole number is the same as repeating the row.
        cluster, strata, offset : column, optional
            A value for each row, in place of the parameter.

        Returns
        -------
        WOPG
            This estimator.
        """
        self.__dict__.pop("results_", None)  # so that a fit that fails leaves none behind
        if y is None:
            raise ValueError("WOPG requires y to be passed, but the target y is None.")
        X, y = computed(X), computed(y)
        table, labels = self._checked(X, reset=True), column_or_1d(y, warn=True)
        response = pd.Series(labels, name=getattr(y, "name", None))
        present = response.dropna().infer_objects()
        if present.dtype.kind == "O" and not all(isinstance(label, str) for label in present):
            type_of_target(present.to_numpy(), input_name="y", raise_unknown=True)
        options = self.get_params(deep=False)
        for name, values in (("cluster", cluster), ("strata", strata), ("offset", offset)):
            if values is not None and options[name] is not None:
                raise ValueError(f"{name} was given both as a parameter and to fit. Give it once.")
            options[name] = options[name] if values is None else values
        declared = as_series(y, "y") if hasattr(y, "dtype") and not isinstance(y, np.ndarray) else response
        if is_ordered(declared) and present.nunique() > 2:  # so that the summary can speak of the order
            response = pd.Series(declared.array, name=response.name)
        paired = response.set_axis(y.index) if has_index(y) and has_index(X) else response.array
        self.results_ = wopg(paired, table, weights=SampleWeight(sample_weight), **options)
        classes = np.array(self.results_.classes, dtype=labels.dtype)
        self._class_order = np.argsort(classes)
        self.classes_ = classes[self._class_order]
        self.d_, self.n_iter_ = self.results_.d, self.results_._estimate.iterations
        self.components_ = self.results_.params.to_numpy().T.copy()
        return self

    def _covariates(
        self, X: Any, offset: Any = None, directions_only: bool = False
    ) -> tuple[Covariates, Mask]:
        """A fold may hold a level that the others lack, so that is a warning here and no error."""
        check_is_fitted(self)
        design, used = self.results_._design, self.results_._estimate.used
        if design.offsets.supplied and offset is None and not directions_only:
            raise ValueError(
                "The fit was given an offset, so new rows need theirs: pass offset=, or 0 for none. "
                "scikit-learn's named scorers cannot pass it, so for those put it in X, and name its column "
                "as the parameter offset."
            )
        covariates, _, incomplete = design.covariates(
            self._checked(computed(X), reset=False),
            used,
            offset,
            directions_only=directions_only,
            new_levels=True,
        )
        if self.missing == "raise" and incomplete.any():
            raise ValueError("X contains NaN, and missing='raise'. Pass missing='drop' or 'impute'.")
        return covariates, incomplete

    @serial_blas()
    def transform(self, X: Any) -> Floats:
        """The scores of new rows.

        Parameters
        ----------
        X : table

        Returns
        -------
        ndarray
            A column for each direction, with NaN in rows that lack a predictor in use.
        """
        covariates, incomplete = self._covariates(X, directions_only=True)
        scores = self.results_._estimate.scores(covariates.x) if self.d_ else np.zeros((len(incomplete), 1))
        return np.where(incomplete[:, None], np.nan, scores)

    @serial_blas()
    def predict_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """The probability of each class.

        Parameters
        ----------
        X : table
        offset : column or float, optional
            That of the new rows, unless the fit reads it from X.

        Returns
        -------
        ndarray
            A column for each of `classes_`. A row that lacks a predictor gets the base rates, with a warning.
        """
        covariates, incomplete = self._covariates(X, offset)
        risks = self.results_._estimate.risk.probabilities(covariates)
        if incomplete.any():
            warn(f"Gave the base rate to {count(incomplete.sum(), 'row')} with missing values.", DataWarning)
        risks = np.where(incomplete[:, None], self.results_._design.sample.class_shares, risks)
        return risks[:, self._class_order]

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """The most probable class.

        Parameters
        ----------
        X, offset
            As for `predict_proba`.

        Returns
        -------
        ndarray
        """
        likeliest = self.predict_proba(X, offset=offset).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The share of rows whose class `predict` gets right.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        offset
            As for `predict_proba`.

        Returns
        -------
        float
        """
        return float(accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the scores.

        Parameters
        ----------
        input_features : sequence, optional
            Checked against the fitted columns.

        Returns
        -------
        ndarray
            dir1, dir2, ...
        """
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
