"""Fits to several imputations of one table, read as one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from sdrbinary.api.effect_methods import EffectQuestions
from sdrbinary.api.loaded import LoadedFit
from sdrbinary.api.results import Results
from sdrbinary.core.wording import quoted
from sdrbinary.dask import needs_memory
from sdrbinary.design.frames import has_index
from sdrbinary.effects.adjusted import AdjustedRecord, pooled_record
from sdrbinary.effects.findings import Prediction
from sdrbinary.effects.rubin import pooled
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.formats.labels import as_index
from sdrbinary.formats.page import Page, TextBlock
from sdrbinary.formats.printed import Printed
from sdrbinary.inference.margins import inside
from sdrbinary.record.stored import needs_refit

_MOST_TERMS = 60
"""In the summary."""
_MOST_UNEVEN = 2
"""An imputed column may define a subset of another size in each table, but not by more than this factor."""


@dataclass(frozen=True, eq=False, repr=False)
class Pooled(Printed, EffectQuestions):
    """Fits to several imputations of one table, from `pool`. Its tables also have `df` and `fmi`.

    Attributes
    ----------
    fits : tuple of Results
        The fit to each table.
    """

    fits: tuple[Results, ...]

    @property
    def classes(self) -> tuple[Any, ...]:
        """The response's labels. Of two, the second is the event."""
        return self.fits[0].classes

    @property
    def nobs(self) -> int:
        """The rows that a fit used, on average."""
        return round(np.mean([fit.nobs for fit in self.fits]))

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
    def _adjusting(self) -> AdjustedRecord:
        return pooled_record([fit._adjusted_record() for fit in self.fits])

    @property
    def notes(self) -> tuple[str, ...]:
        """What the adjusted effects answer, and how they were pooled."""
        return (*self._adjusting.cautions, *self._adjusting.notes)

    @property
    def adjusted(self) -> pd.DataFrame:
        """A fit's `adjusted`, with the degrees of freedom `df` and the share of missing information `fmi`."""
        return self._adjusting.table(self.fits[0]._design.adjust_names, self.classes)

    def _with_rows(self, rows: Any) -> list[tuple[Results, Any]]:
        """Each fit beside its rows. A list of lists is one table."""
        is_several = isinstance(rows, list | tuple) and rows and all(map(_is_rows, rows))
        if is_several and len(rows) != len(self.fits):
            raise ValueError(
                f"A list of tables needs one for each of the {len(self.fits)} fits; got {len(rows)}."
            )
        return list(zip(self.fits, rows if is_several else [rows] * len(self.fits), strict=True))

    def _tables(self, by: Any, data: Any) -> Iterable[Scenarios]:
        return (fit._scenarios(by, rows) for fit, rows in self._with_rows(data))

    def predict(self, X: Any = None, *, offset: Any = None) -> pd.Series | pd.DataFrame:
        """Give the mean of the fits' risks.

        Parameters
        ----------
        X : table or list of tables, optional
            New rows. A list gives each fit its own. By default, each fit's imputation of the rows used.
        offset : float or column, optional
            The new rows' offset, as for a fit's ``predict``.

        Returns
        -------
        Series or DataFrame
            The event's risk, or past two classes a column for each.
        """
        first, *others = (fit.predict(rows, offset=offset) for fit, rows in self._with_rows(X))
        if not has_index(first):
            raise needs_memory(
                "A pool's predict", "Give it a pandas frame, or average each fit's lazy predict."
            )
        _check_paired([first.index, *(other.index for other in others)])
        return sum((other.to_numpy() for other in others), first) / len(self.fits)

    def get_prediction(self, X: Any = None, *, offset: Any = None) -> Prediction:
        """Give the mean of the fits' risks, with errors that are pooled on the log odds.

        Parameters
        ----------
        X : table or list of tables, optional
            New rows. A list gives each fit its own. By default, each fit's imputation of the rows used.
        offset : float or column, optional
            The new rows' offset, as for a fit's ``predict``.

        Returns
        -------
        Prediction
            With `predicted`, `se`, `conf_int` and `summary_frame`.
        """
        parts = [fit.get_prediction(rows, offset=offset) for fit, rows in self._with_rows(X)]
        _check_paired([part.index for part in parts])
        risks = np.mean([part._estimates.value for part in parts], axis=0)
        estimates = pooled([part._estimates for part in parts])[0]
        return replace(parts[0], _estimates=replace(estimates, centre=logit(inside(risks))))

    @property
    def _page(self) -> Page:
        response, sizes = self.fits[0]._design.response, sorted(fit.nobs for fit in self.fits)
        facts = [
            ("Response", f"{response} = {self.classes[1]}" if len(self.classes) == 2 else response),
            ("Imputed tables", str(len(self.fits))),
            ("Rows", " to ".join(dict.fromkeys(f"{size:,}" for size in (sizes[0], sizes[-1])))),
            ("Dimension", ", ".join(f"d = {d} in {share:.0%}" for d, share in self.dimension.items())),
        ]
        blocks = [TextBlock.of_facts(facts)]
        if self._adjusting.columns:
            blocks.append(self._adjusting.block(self.classes))
        shares = self.selected.sort_values(ascending=False, kind="stable")
        chosen = [[str(term), f"{share:.0%}"] for term, share in shares.iloc[:_MOST_TERMS].items()]
        blocks.append(TextBlock("grid", [["Term", "chosen in"], *chosen]))
        stopped = sum(not fit.converged for fit in self.fits)
        notes = [f"{stopped} of the fits stopped at an iteration cap."] * bool(stopped) + list(self.notes)
        notes.append("Directions are not pooled, since each fit chooses its own.")
        notes += [f"The {_MOST_TERMS} terms chosen most often are shown."] * (len(shares) > _MOST_TERMS)
        return Page("Pooled fits", blocks, notes)

    def __repr__(self) -> str:
        return f"<{len(self.fits)} pooled fits, {self.nobs:,} rows; see .summary()>"


def _is_rows(value: Any) -> bool:
    """Whether it is a table or a flag for each row, and so no single row of a table."""
    return len(getattr(value, "shape", ())) == 2 or getattr(value, "dtype", None) == np.dtype(bool)


def _check_paired(indexes: Sequence[pd.Index]) -> None:
    """Rows are paired by position. Their labels may differ altogether, as in stacked imputations."""
    first = indexes[0]
    if any(len(own) != len(first) or (not own.equals(first) and own.isin(first).any()) for own in indexes):
        raise ValueError(
            "The imputed tables must have the same rows in the same order, to pool their risks. Pass such "
            "tables, or one table, as X."
        )


def _identity(fit: Results) -> dict[str, Sequence[Any]]:
    """What must be the same in every fit for their effects to answer one question."""
    design = fit._design
    return {
        "responses": [design.response],
        "classes": design.classes,
        "predictors": sorted(set(design.terms), key=str),
        "adjusting columns": design.adjust_names,
        "offsets": [design.offset_name],
        "kinds of weights": [design.reading.kind if design.weighted else None],
        "designs": ["clusters"] * bool(design.n_clusters) + ["strata"] * bool(design.n_strata),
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

    Parameters
    ----------
    fits : iterable of Results
        Refined fits of one formula and design. Each may have chosen its own d and terms, and may be of a
        subset that an imputed column defines.

    Returns
    -------
    Pooled
        With a fit's effects and risks.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> frame = pd.DataFrame({"lab": rng.normal(size=300), "treated": rng.integers(0, 2, 300)})
    >>> frame["ill"] = frame.lab - frame.treated + rng.logistic(size=300) > 0
    >>> tables = [frame.assign(lab=frame.lab + (frame.index < 50) * rng.normal(size=300)) for _ in range(3)]
    >>> pooled = sdr.pool(sdr.wopg("ill ~ lab", table, adjust="treated") for table in tables)
    >>> pooled.adjusted.columns[-2:].tolist()
    ['df', 'fmi']
    """
    fits = tuple(fits) if np.iterable(fits) else (fits,)  # type: ignore[arg-type]
    if strangers := [type(fit).__name__ for fit in fits if not isinstance(fit, Results)]:
        raise ValueError(f"pool needs a list of fits from wopg; got a {strangers[0]} among them.")
    if any(isinstance(fit, LoadedFit) for fit in fits):
        raise needs_refit("pool")
    if len(fits) < 2:
        raise ValueError(f"pool needs the fits of two imputed tables or more; got {len(fits)}.")
    expected, sizes = _identity(fits[0]), [fit.nobs for fit in fits]
    if max(sizes) > _MOST_UNEVEN * min(sizes):
        raise ValueError(
            f"The fits do not belong together: they have from {min(sizes):,} to {max(sizes):,} rows. "
            "Choose the rows of each imputed table by the same rule."
        )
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
