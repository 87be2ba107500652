"""The method of a fit that scores it on rows that it has not seen."""

from typing import Any

from sdrbinary.api.fitting import refit_of
from sdrbinary.api.likelihood import Fitted
from sdrbinary.core import checks
from sdrbinary.core.wording import listing
from sdrbinary.validation.cohort import AS_FITTED, cohort_validation
from sdrbinary.validation.folds import cross_validation
from sdrbinary.validation.scoring import Validation


def _refuse_any(reason: str, unset: Any, **options: Any) -> None:
    if names := [name for name, value in options.items() if value is not unset]:
        raise ValueError(f"validate cannot use {listing(names)} {reason}.")


class ValidationMethods(Fitted):
    def validate(
        self,
        folds: int | None = None,
        *,
        data: Any = None,
        by: Any = None,
        compare: bool | None = None,
        y: Any = None,
        weights: Any = AS_FITTED,
        weight_type: str | None = None,
        cluster: Any = AS_FITTED,
        strata: Any = AS_FITTED,
        offset: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Validation:
        """Cross-validate the whole fit, or with `data` score it as it stands on another table.

        Parameters
        ----------
        folds : int, optional
            Five by default. Each fold repeats the coding, the imputation, the choice of d and the selection.
        data : table, optional
            New rows, with their response.
        by : column or column name, optional
            The table of scores gets a block for each of its levels.
        compare : bool, optional
            False leaves out the ridge regression and the boosting that cross-validation sets beside the fit.
        y, weights, weight_type, cluster, strata, offset : optional
            Those of `data`. By default they are read as the fit read them. None stands for no weights,
            clusters or strata.
        random_state, n_jobs, progress : optional
            Of the cross-validation. They default to those of the fit.

        Returns
        -------
        Validation

        Examples
        --------
        >>> y, X, _ = sdr.datasets.make_model("IV")
        >>> fit = sdr.wopg(y[:300], X[:300])
        >>> fit.validate(3).table.index.tolist()
        ['wopg', 'logistic', 'boosting']
        >>> bool(fit.validate(data=X[300:], y=y[300:]).table.loc["wopg", "auc"] > 0.8)
        True
        """
        columns, options = {"weights": weights, "cluster": cluster, "strata": strata}, self._options
        compare = data is None if compare is None else checks.flag("compare", compare)
        if data is not None:
            of_folds = {"folds": folds, "random_state": random_state, "n_jobs": n_jobs, "progress": progress}
            _refuse_any("with data, since nothing is fitted", None, **of_folds, compare=compare or None)
            of_rows = {"y": y, "offset": offset, "weight_type": weight_type or options.weight_type, "by": by}
            return cohort_validation(
                self._design, self._estimate, options.estimator, data, columns, **of_rows
            )
        reason = "without data, since cross-validation takes the rows as the fit did"
        _refuse_any(reason, AS_FITTED, **columns)
        _refuse_any(reason, None, y=y, weight_type=weight_type, offset=offset)
        run = self._run.overridden(random_state, n_jobs, progress)
        return cross_validation(self._design, refit_of(options), run, folds, compare, by)
