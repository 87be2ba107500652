"""Which rows are used: those of some weight, whose cells are all there or can be imputed."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import betainc

from sdrbinary.core.conditions import DataError, DataProblem
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.core.weights import are_counts
from sdrbinary.core.wording import count, listing, show
from sdrbinary.design.factors import Values
from sdrbinary.design.response import Classes, valid_weights
from sdrbinary.design.table import Source, Table, columns_read

_UNEVEN = 0.01
"""The tail probability under which a class's part of the dropped rows is not put down to chance."""
NO_WEIGHT = "The weights are all zero or missing, so no row is left to fit."


def check_not_empty(table: Table) -> None:
    """A whole table needs some response and some weight, as a partition of one does not."""
    if table.response.isna().all():
        facts = f"The response {show(table.response_name)} is wholly empty."
        raise DataError([DataProblem("one class", table.response_name, facts)])
    if table.weights is not None and not (valid_weights(table.weights) > 0).any():
        raise ValueError(NO_WEIGHT)


class RowSelection:
    """The rows of a table or of a partition, of which more are left out as their gaps are found."""

    def __init__(self, table: Table, weight_type: str | None, impute: bool = False) -> None:
        self.table, self.impute = table, impute
        self.weight = self.counts = np.broadcast_to(1.0, len(table.response))
        """The counts are the observations in each row: its weight if that can be a count, or else one."""
        self.incomplete = np.zeros(len(self.weight), dtype=bool)
        self.gaps: dict[Hashable, int] = {}
        """The missing cells behind that, by column or term."""
        self._imputed: dict[Hashable, Mask] = {}
        self._computed: dict[Hashable, Values] = {}
        needed = {
            "y": table.response,
            "cluster": table.cluster,
            "strata": table.strata,
            "offset": table.offset,
        }
        for what, column in needed.items():
            if column is not None:
                self.leave_out(what if column.name is None else column.name, column.isna().to_numpy())
        if table.weights is not None:
            self.weight = valid_weights(table.weights)
            if are_counts(weight_type, self.weight):
                self.counts = np.nan_to_num(self.weight, nan=1.0)
            self.leave_out("weights", np.isnan(self.weight))

    def leave_out(self, name: Hashable, missing: Mask) -> None:
        if missing.any():
            self.incomplete = self.incomplete | missing
            self.gaps[name] = self.gaps.get(name, 0) + int(missing.sum())
            for stale in ("used", "frame"):
                vars(self).pop(stale, None)

    def note_gaps(self, name: Hashable, missing: Mask) -> None:
        """Those of a column or an expression. They are imputed if that was asked for, but in an offset."""
        offsets = self.table.asked.all_offsets
        if not self.impute or name in {*columns_read(offsets), *(source.label for source in offsets)}:
            self.leave_out(name, missing)
        elif missing.any():
            self._imputed[name] = missing

    def compute(self, sources: Iterable[Source], values_of: Callable[[Source, pd.DataFrame], Values]) -> None:
        """Evaluate expressions on the rows in use. Where one gives NaN, as log(-1), that is a gap too."""
        used, frame = self.used, self.frame
        for source in sources:
            self._computed[source.label] = values = values_of(source, frame)
            undefined = np.zeros(len(self.weight), dtype=bool)
            known = values.reads_neighbours or frame[list(source.reads)].notna().all(axis=1).to_numpy()
            undefined[used] = values.missing & known
            self.note_gaps(source.label, undefined)
        if len(self.used) < len(used):
            left = np.searchsorted(used, self.used)
            self._computed = {name: values.take(left) for name, values in self._computed.items()}

    def values(self, source: Source) -> Values:
        """On the rows used."""
        return self._computed[source.label] if source.expression else Values(self.frame[source.label])

    @cached_property
    def used(self) -> Ints:
        return np.flatnonzero(~self.incomplete & (self.weight > 0))

    @cached_property
    def frame(self) -> pd.DataFrame:
        return at(self.table.predictors, self.used)

    @property
    def imputed(self) -> dict[Hashable, int]:
        """The cells of the rows used, by column, and by transform where that made more."""
        return {name: n for name, missing in self._imputed.items() if (n := int(missing[self.used].sum()))}

    @property
    def n_missing(self) -> int:
        return int((self.incomplete & (self.weight != 0)).sum())

    @property
    def dropped(self) -> "Dropped":
        return Dropped(self.table.response_name, len(self.weight), len(self.used), self.n_missing, self.gaps)

    def warning(self) -> DataProblem:
        known = (self.weight != 0) & self.table.response.notna().to_numpy()
        classes = Classes.of(self.table.response[known], self.counts[known])
        lost = np.bincount(classes.label, (self.counts * self.incomplete)[known])
        return self.dropped.warning(classes, lost.astype(float))


@dataclass(frozen=True)
class Dropped:
    """How many rows were left out, and what to tell the user of them."""

    response: str
    n_rows: int
    n_used: int
    n_missing: int
    gaps: Mapping[Hashable, int]

    @property
    def _where(self) -> str:
        worst_first = sorted(self.gaps.items(), key=lambda item: -item[1])
        return listing((f"{name}: {number:,}" for name, number in worst_first), most=6)

    def refusal(self) -> DataProblem:
        facts = f"There are missing values in {count(self.n_missing, 'row')} ({self._where})."
        return DataProblem(
            "missing refused", None, facts, "Fill them in, or pass missing='drop' or 'impute'."
        )

    def too_few(self) -> DataProblem:
        left = f"{self.n_used:,} of {self.n_rows:,} rows are left"
        facts = f"{f'Only {left}' if self.n_used else 'Every row has a missing value'} ({self._where})."
        emptiest = max(self.gaps, key=self.gaps.__getitem__)
        remedy = "Drop the columns with most missing values, or pass missing='impute'."
        return DataProblem("too few complete", emptiest, facts, "" if emptiest == self.response else remedy)

    def warning(self, classes: Classes, lost: Floats) -> DataProblem:
        """It says so if the observations `lost` (K,) hold too much or too little of one of the `classes`."""
        facts = f"Dropped {self.n_missing:,} of {self.n_rows:,} rows for missing values ({self._where})."
        share, left, tiny = lost.sum() / classes.sizes.sum(), classes.sizes - lost, 1e-300
        tails = np.minimum(betainc(lost + tiny, left + 1, share), betainc(left + tiny, lost + 1, 1 - share))
        k = 1 if len(tails) == 2 else int(np.argmin(tails))
        if share == 0 or tails.min() * (len(tails) - 1) > _UNEVEN:
            return DataProblem("dropped", None, facts)
        label = f"{self.response} = {classes.labels[k]}"
        facts += (
            f" They are {_percent(share)} of the table and hold {_percent(lost[k] / classes.sizes[k])} of "
            f"{f'its events ({label}' if len(tails) == 2 else f'one class ({label}'}: {lost[k]:,.10g} of "
            f"{classes.sizes[k]:,.10g}), so the rows left may mislead."
        )
        return DataProblem("dropped unevenly", None, facts, "missing='impute' keeps such rows.")


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 or share == 0 else f"{share:.2%}"


def at(values: pd.Series | pd.DataFrame, rows: Ints) -> pd.Series | pd.DataFrame:
    """Of rows in their order, with no copy if they are all."""
    return values if len(rows) == len(values) else values.iloc[rows]
