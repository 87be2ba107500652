"""A fit that was read from a file."""

import os
from collections.abc import Hashable
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from sdrbinary.api.report_methods import PLOT_KINDS
from sdrbinary.api.resampling import Ladle
from sdrbinary.api.results import Results
from sdrbinary.core import checks
from sdrbinary.core.sample import Floats
from sdrbinary.effects.adjusted import AdjustedRecord
from sdrbinary.effects.findings import Prediction
from sdrbinary.formats.labels import by_class, by_direction, direction_names
from sdrbinary.formats.page import TooComplexError
from sdrbinary.formats.text import as_text
from sdrbinary.inference.margins import Estimates
from sdrbinary.record.encoding import RecordError, Tree
from sdrbinary.record.fields import without_rows
from sdrbinary.record.json_file import read_json
from sdrbinary.record.loading import Stored, StoredRows
from sdrbinary.record.stored import needs_errors, needs_refit
from sdrbinary.record.views import Refusal, with_rugs
from sdrbinary.reports.equation import Equation
from sdrbinary.reports.records import FitRecord
from sdrbinary.reports.summary import summary_of

_INHERITED = (
    *("name", "d", "nobs", "classes", "converged", "optimality", "eigenvalues", "evidence"),
    *("loadings", "params", "selected", "correlations", "loadings_se", "bse", "conf_int", "adjusted"),
    *("sufficiency_test", "coordinate_tests", "llf", "prsquared", "deviance", "df_model", "df_resid"),
    *("aic", "bic", "summary", "notes", "plot", "save", "to_r", "to_rds"),
)
"""What `Results` computes as well from a record as from a fresh fit."""


@dataclass(frozen=True, eq=False, repr=False)
class LoadedFit(Results):
    """A fit that `load` has read. It describes the model and scores new rows, just as the original did.

    What would need the table again, such as effects, validation or a bootstrap, raises a ``ValueError`` that
    says to fit again. Each attribute and method is described under `Results`.
    """

    _stored: Stored

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in _REFUSED]

    @property
    def _summary(self) -> FitRecord:
        return self._stored.summary

    def _rows(self, what: str) -> StoredRows:
        if self._stored.rows is None:
            raise ValueError(
                f"{what} needs the fitted rows, and this fit was saved without them. Fit it again, or save "
                "the original with rows=True."
            )
        return self._stored.rows

    def _fields(self, rows: bool, row_names: bool = False) -> Tree:
        if checks.flag("row_names", row_names):
            raise needs_refit("row_names=True")
        tree = self._stored.tree
        if not checks.flag("rows", rows) or self._stored.rows is None:
            return without_rows(tree)
        return tree | {"rows": tree["rows"] | {"names": None}}

    def _complete_fields(self, rows: bool) -> Tree:
        if rows:
            self._rows("rows=True")
        return self._fields(rows)

    def record(self, tests: bool | None = None) -> FitRecord:
        summary = deepcopy(self._summary)
        has_tests = summary.likelihood is not None if tests is None else checks.flag("tests", tests)
        if tests and summary.inference is None:
            raise needs_errors()
        return summary if has_tests else replace(summary, inference=None)

    @property
    def _correlations(self) -> Floats:
        return self._summary.correlations

    def _adjusted_record(self) -> AdjustedRecord:
        likelihood = self._summary.likelihood
        return deepcopy(likelihood.adjusted) if likelihood else super()._adjusted_record()

    @property
    def working_matrix(self) -> pd.DataFrame:
        if self._estimate.spectrum.vectors is None:
            raise needs_refit("The working matrix of so many columns")
        return super().working_matrix

    @property
    def llnull(self) -> float:
        return self._stored.estimate.llnull

    @property
    def smooths(self) -> list[Hashable]:
        return [self._design.names[j] for j in self._summary.smoothed]

    @property
    def additive(self) -> list[Hashable]:
        additive = set(self._summary.likelihood.additive if self._summary.likelihood else ())
        return [term for term in dict.fromkeys(self._design.terms) if str(term) in additive]

    @property
    def shares(self) -> pd.Series:
        likelihood = self._stored.estimate.refined("shares").summary.likelihood
        assert likelihood is not None
        return pd.Series(likelihood.shares, direction_names(self.d), name="share", copy=True)

    def transform(self, X: Any = None, *, held_out: bool = False) -> pd.DataFrame:
        if X is not None:
            return super().transform(X, held_out=held_out)
        rows = self._rows("transform() without X")
        scores = rows.held_out_scores if checks.flag("held_out", held_out) else rows.scores
        if scores is None:
            raise needs_refit("held_out=True")
        return by_direction(scores.copy(), rows.index)

    def predict(self, X: Any = None, *, offset: Any = None) -> pd.Series | pd.DataFrame:
        if X is not None or offset is not None:
            return super().predict(X, offset=offset)
        rows = self._rows("predict() without X")
        return by_class(rows.risks.copy(), rows.index, self.classes, "probability")

    def get_prediction(self, X: Any = None, *, offset: Any = None) -> Prediction:
        if X is not None or offset is not None or self._summary.likelihood is None:
            return super().get_prediction(X, offset=offset)
        rows = self._rows("get_prediction() without X")
        if rows.logit_errors is None:
            raise needs_refit("get_prediction() without X")
        risks = Estimates.of_risks(rows.risks, rows.logit_errors.copy(), self._design.sample.sampling.df)
        return Prediction(risks, rows.index, self.classes)

    def _view(self, kind: str, purpose: str) -> Any:
        self._estimate.refined(purpose)
        view = getattr(self._stored.views, kind)
        if isinstance(view, Refusal):
            raise TooComplexError(view.refusal)
        return deepcopy(view)

    def equation(self) -> Equation:
        return Equation(self._view("equation", "equation"), self._design)

    def plot_data(self, kind: str = "scores", *, held_out: bool = True, **options: Any) -> Any:  # type: ignore[override]
        """What `plot` draws, for the kinds that the file holds.

        Parameters
        ----------
        kind : str, default "scores"
            As for a fresh fit. "scores", "link" and "biplot" need a fit that was saved with its rows.
        held_out, **options
            Refused unless they are left as they are, since any other plot needs the table.

        Returns
        -------
        object
            A record of `sdrbinary.reports.plots`.
        """
        asked = [name for name, value in options.items() if value is not None] + ["held_out"] * (not held_out)
        if asked or kind in ("effect", "path"):
            raise needs_refit(f"plot({kind!r}{''.join(f', {name}=' for name in asked)})")
        purpose = f'plot("{kind}")'
        if kind in ("loadings", "scree", "cv", "dimension", "ladle"):
            return super().plot_data(kind)
        if kind == "terms":
            rugs = self._stored.rows.views.rugs if self._stored.rows else None
            return with_rugs(self._view(kind, purpose), rugs)
        if kind in ("nomogram", "transforms"):
            return self._view(kind, purpose)
        checks.choice("kind", kind, PLOT_KINDS)
        if (view := getattr(self._rows(purpose).views, kind)) is None:
            raise needs_refit(purpose)
        return deepcopy(view)

    def ladle(self, n_boot: int | None = None, **options: Any) -> Ladle:  # type: ignore[override]
        """The ladle that chose d, for a fit in which one did.

        Parameters
        ----------
        n_boot, **options
            Refused, since another ladle needs the rows.

        Returns
        -------
        Ladle
        """
        if (ladle := self._stored.estimate.ladle) is None or n_boot is not None or options:
            raise needs_refit("ladle")
        return Ladle(**vars(ladle))


def _refusing(name: str) -> Any:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        """A loaded fit does not have the rows that this needs. Fit it again."""
        raise needs_refit(name)

    return refuse if callable(getattr(Results, name)) else property(refuse)


_REFUSED = {name for name in dir(Results) if not name.startswith("_")} - {*_INHERITED, *vars(LoadedFit)}
"""Whatever `Results` gains is refused by name, until it is shown to need no rows."""
for _name in _REFUSED:
    setattr(LoadedFit, _name, _refusing(_name))


def _check_summary(fit: LoadedFit) -> None:
    """The summary reads nearly all of its record, so writing it finds parts that do not belong together."""
    try:
        with np.errstate(all="ignore"):
            as_text(summary_of(fit._summary, 60))
            _ = fit.adjusted
    except (ArithmeticError, AssertionError, LookupError, TypeError, ValueError) as error:
        raise RecordError(f"the parts of its summary do not agree with one another ({error!r})") from error


def load(path: str | os.PathLike[str]) -> LoadedFit:
    """Read a fit that `Results.save`, or R's ``write_fit``, wrote.

    The file is read as data: nothing in it is run or imported.

    Parameters
    ----------
    path : str or path
        The JSON file.

    Returns
    -------
    LoadedFit
        It has the original's attributes, summary, equation, scores, risks and intervals.

    Raises
    ------
    ValueError
        If the file is damaged, is not a saved fit, or comes from a newer release. It names the cause.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> y, X, _ = sdr.datasets.make_model("I", 300, 5, random_state=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sdr.wopg(y, X, d=1).save(pathlib.Path(folder) / "fit.json")
    ...     fit = sdr.load(pathlib.Path(folder) / "fit.json")
    >>> fit.transform(X).shape
    (300, 1)
    """
    try:
        stored = Stored(read_json(Path(path).expanduser()))
        fit = LoadedFit(stored.design, stored.estimate, None, None, stored)  # type: ignore[arg-type]
        _check_summary(fit)
    except RecordError as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}: {error}.") from None
    return fit
