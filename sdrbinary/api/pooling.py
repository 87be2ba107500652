"""Fits to several imputations of one table, read as one."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import logit

from sdrbinary.api.results import Results
from sdrbinary.core.sample import Floats
from sdrbinary.core.threads import serial_blas
from sdrbinary.core.wording import quoted
from sdrbinary.dask import needs_memory
from sdrbinary.design.frames import has_index
from sdrbinary.effects import contrasts
from sdrbinary.effects.adjusted import adjusted_record
from sdrbinary.effects.findings import EffectTable, Prediction
from sdrbinary.effects.pooled_findings import (
    PooledMarginalEffects,
    average_risks,
    pooled_finding,
    pooled_margins,
    pooled_record,
)
from sdrbinary.effects.pooled_page import pooled_page, rubin_note
from sdrbinary.effects.rubin import pooled
from sdrbinary.effects.wording import AdjustedRecord, df_notes
from sdrbinary.formats.labels import as_index
from sdrbinary.formats.page import Page
from sdrbinary.inference.margins import inside

if TYPE_CHECKING:
    from sdrbinary.formats.statsmodels import PageSummary


@dataclass(frozen=True, eq=False, repr=False)
class Pooled:
    """The result of `pool`. Its methods take the arguments of a fit's, and add `df` and `fmi` to tables.

    Where a method takes rows, a list of tables gives each fit its own.
    """

    fits: tuple[Results, ...]

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.fits[0].classes

    @property
    def nobs(self) -> int:
        return self.fits[0].nobs

    @property
    def dimension(self) -> pd.Series:
        """By d, the share of the fits that chose it."""
        chosen = pd.Series([fit.d for fit in self.fits], name="d")
        return chosen.value_counts(normalize=True).sort_index().rename("share")

    @property
    def selected(self) -> pd.Series:
        """By term, the share of the fits whose directions use it."""
        times = Counter(term for fit in self.fits for term in fit.selected)
        terms = list(dict.fromkeys(self.fits[0]._design.terms))
        return pd.Series([times[term] / len(self.fits) for term in terms], as_index(terms), name="share")

    @cached_property
    def adjusting(self) -> tuple[AdjustedRecord, Floats]:
        """The numbers behind `adjusted`, and the share of missing information of each."""
        return pooled_record([adjusted_record(fit._design, fit._estimate) for fit in self.fits])

    @property
    def notes(self) -> tuple[str, ...]:
        record, missing = self.adjusting
        own = [note for note in record.notes if note not in df_notes(record.estimates)]
        return (*record.doubts, *own, rubin_note(len(self.fits), missing))

    @property
    def adjusted(self) -> pd.DataFrame:
        """A fit's `adjusted`, with the degrees of freedom `df` and the share of missing information `fmi`."""
        (record, missing), table = self.adjusting, self.fits[0].adjusted
        ratios = dict(zip(("odds_ratio", "or_lower", "or_upper"), record.ratios, strict=True))
        columns = {name: getattr(record, name) for name in ("coef", "se", "lower", "upper", "pvalue")}
        columns |= {**ratios, "df": record.df, "fmi": missing.T}
        flat = {name: values.ravel() for name, values in columns.items()}
        return EffectTable.of(pd.DataFrame(flat, table.index), self.notes)

    def _with_rows(self, rows: Any) -> list[tuple[Results, Any]]:
        """Each fit beside its rows. A list of lists is one table."""
        is_several = isinstance(rows, list | tuple) and rows and all(map(_is_rows, rows))
        if is_several and len(rows) != len(self.fits):
            raise ValueError(
                f"A list of tables needs one for each of the {len(self.fits)} fits; got {len(rows)}."
            )
        return list(zip(self.fits, rows if is_several else [rows] * len(self.fits), strict=True))

    @serial_blas()
    def contrast(
        self, name: Hashable, a: Any, b: Any, *, alpha: float = 0.05, by: Hashable = None, data: Any = None
    ) -> pd.DataFrame:
        """The risk difference, risk ratio and odds ratio. The ratios are pooled as logarithms."""
        parts = [
            contrasts.contrast(fit._scenarios(by, rows), name, a, b) for fit, rows in self._with_rows(data)
        ]
        return pooled_finding(parts).table(self.classes, alpha)

    @serial_blas()
    def average_risk(
        self,
        name: Hashable,
        values: Any = None,
        *,
        alpha: float = 0.05,
        by: Hashable = None,
        data: Any = None,
    ) -> pd.DataFrame:
        """Mean risks, pooled as log odds. The default `values` are those of the first fit."""
        tables = (fit._scenarios(by, rows) for fit, rows in self._with_rows(data))
        return pooled_finding(average_risks(tables, name, values)).table(self.classes, alpha)

    def get_margeff(
        self,
        at: str = "overall",
        method: str = "dydx",
        *,
        dummy: bool = True,
        by: Hashable = None,
        data: Any = None,
    ) -> PooledMarginalEffects:
        """Average marginal effects, which also have `fmi`."""
        return pooled_margins(
            [
                fit.get_margeff(at, method, dummy=dummy, by=by, data=rows)
                for fit, rows in self._with_rows(data)
            ]
        )

    def predict(self, X: Any = None, *, offset: Any = None) -> pd.Series | pd.DataFrame:
        """The mean of the fits' probabilities; by default, each for its own imputation of the rows used."""
        first, *others = (fit.predict(rows, offset=offset) for fit, rows in self._with_rows(X))
        if not has_index(first):
            raise needs_memory(
                "A pool's predict", "Give it a pandas frame, or average each fit's lazy predict."
            )
        _check_paired([first.index, *(other.index for other in others)])
        return sum((other.to_numpy() for other in others), first) / len(self.fits)

    def get_prediction(self, X: Any = None, *, offset: Any = None) -> Prediction:
        """The same probabilities, with errors that are pooled on the log odds."""
        parts = [fit.get_prediction(rows, offset=offset) for fit, rows in self._with_rows(X)]
        _check_paired([part.index for part in parts])
        risks = np.mean([part.estimates.value for part in parts], axis=0)
        estimates = pooled([part.estimates for part in parts])[0]
        return replace(parts[0], estimates=replace(estimates, centre=logit(inside(risks))))

    def page(self) -> Page:
        """What the summary is written from."""
        m, response = len(self.fits), self.fits[0]._design.response
        facts = [
            ("Response", f"{response} = {self.classes[1]}" if len(self.classes) == 2 else response),
            ("Imputed tables", str(m)),
            ("Rows", f"{self.nobs:,}"),
            ("Dimension", ", ".join(f"d = {d} in {share:.0%}" for d, share in self.dimension.items())),
        ]
        stopped = sum(not fit.converged for fit in self.fits)
        notes = [f"{stopped} of the fits stopped at an iteration cap."] * bool(stopped) + list(self.notes)
        return pooled_page(
            facts, list(map(str, self.classes)), *self.adjusting, self.selected.to_dict(), notes
        )

    def summary(self) -> "PageSummary":
        """The adjusted effects, the missing information, and how often each d and term was chosen."""
        from sdrbinary.formats.statsmodels import PageSummary

        return PageSummary(self.page())

    def __repr__(self) -> str:
        return f"<{len(self.fits)} pooled fits, {self.nobs:,} rows; see .summary()>"


def _is_rows(value: Any) -> bool:
    """Whether it is a table or a flag for each row, and so no single row of a table."""
    return len(getattr(value, "shape", ())) == 2 or getattr(value, "dtype", None) == np.dtype(bool)


def _check_paired(indexes: Sequence[pd.Index]) -> None:
    """Rows are paired by position. Their labels may differ altogether, as in stacked imputations."""
    first = indexes[0]
    if any(len(own) != len(first) or (not own.equals(first) and own.isin(first).any()) for own in indexes):
        raise ValueError("The imputed tables must have the same rows in the same order, to pool their risks.")


def _identity(fit: Results) -> dict[str, Sequence[Any]]:
    """What must be the same in every fit for their effects to answer one question."""
    design = fit._design
    return {
        "responses": [design.response],
        "classes": design.classes,
        "numbers of rows": [fit.nobs],
        "predictors": sorted(set(design.terms), key=str),
        "adjusting columns": design.adjust_names,
        "offsets": [design.offset_name],
        "kinds of weights": [design.reading.kind if design.weighted else None],
        "numbers of clusters": [design.n_clusters],
        "numbers of strata": [design.n_strata],
    }


def _are_unrelated(first: Results, other: Results) -> bool:
    """Imputations of one table share its observed cells, whereas two samples share no measurement."""
    own, theirs = (fit._design.frame.select_dtypes(float) for fit in (first, other))
    measured = [name for name in own if name in theirs and own[name].nunique() > len(own) / 2]
    if not measured or any(own[name].isin(theirs[name]).any() for name in measured):
        return False
    return not np.allclose(first._design.class_counts, other._design.class_counts)


def pool(fits: Iterable[Results]) -> Pooled:
    """Combine fits to several imputations of one table by Rubin's rules.

    The fits must be refined ones, of one formula and design. Each may have chosen its own d and terms.
    """
    fits = tuple(fits) if np.iterable(fits) else (fits,)  # type: ignore[arg-type]
    if strangers := [type(fit).__name__ for fit in fits if not isinstance(fit, Results)]:
        raise ValueError(f"pool needs a list of fits from wopg; got a {strangers[0]} among them.")
    if len(fits) < 2:
        raise ValueError(f"pool needs the fits of two imputed tables or more; got {len(fits)}.")
    expected = _identity(fits[0])
    for number, fit in enumerate(fits, 1):
        fit._estimate.refined("pool")
        for what, own in _identity(fit).items():
            if list(own) != list(expected[what]):
                raise ValueError(
                    f"The fits do not belong together: their {what} differ. The first has "
                    f"{quoted(expected[what]) or 'none'}, and fit {number} has {quoted(own) or 'none'}."
                )
        if _are_unrelated(fits[0], fit):
            raise ValueError(
                f"The fits do not belong together: the table of fit {number} shares no measurement with the "
                "first's, so they are not imputations of one table."
            )
    return Pooled(fits)
