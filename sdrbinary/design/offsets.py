"""The known part of the log odds, for new rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.design.columns import as_numbers
from sdrbinary.design.factors import Columns, Factor, evaluate
from sdrbinary.design.frames import paired_column
from sdrbinary.design.table import Table


def _values(factor: Factor, columns: Columns) -> Floats:
    return factor.columns(evaluate(factor.source, columns, factor.state), True)[:, 0]


def check_offset(offset: Any, has_offset: bool, needs_values: bool) -> None:
    """Refuse new rows that bring an `offset` which the fit has no use for, or lack one that it needs."""
    if offset is None and needs_values:
        raise ValueError("The fit has an offset, so new rows need theirs: pass offset=, or 0 for none.")
    if offset is not None and not has_offset:
        raise ValueError("offset was given for new rows, but the fit has no offset.")


def given_offset(offset: Any, n_rows: int, labelled: Any) -> Floats:
    """From None, one number, or a column that is paired with `labelled`."""
    values = np.full(n_rows, offset or 0) if offset is None or np.isscalar(offset) else offset
    return as_numbers("offset", paired_column(values, "offset", n_rows, labelled))


@dataclass(frozen=True, eq=False)
class Offsets:
    of_formula: tuple[Factor, ...]
    of_option: tuple[Factor, ...]
    """The column that `offset` named, if it did."""
    values: Floats | None
    """Those of the rows used, if `offset` gave values."""

    @classmethod
    def of(cls, table: Table, factors: Mapping[Hashable, Factor], used: Ints) -> "Offsets":
        every = tuple(factors[source.label] for source in table.terms.all_offsets)
        values = None if table.offset is None else as_numbers("offset", table.offset.iloc[used]).copy()
        return cls(every[: len(table.terms.offsets)], every[len(table.terms.offsets) :], values)

    @property
    def factors(self) -> tuple[Factor, ...]:
        return self.of_formula + self.of_option

    @property
    def supplied(self) -> bool:
        """Whether values must come with new rows."""
        return self.values is not None

    @property
    def name(self) -> str | None:
        labels = [str(factor.label) for factor in self.factors] + ["given values"] * self.supplied
        return " + ".join(labels) or None

    def to_read(self, offset: Any) -> tuple[Factor, ...]:
        """What new rows must hold. Their `offset` stands for the option's, or without one the formula's."""
        check_offset(offset, self.name is not None, self.supplied)
        if offset is None:
            return self.factors
        return self.of_formula if self.of_option or self.supplied else ()

    def total(self, frame: pd.DataFrame, offset: Any, labelled: Any) -> Floats | None:
        """With NaN where missing."""
        parts = [_values(factor, frame) for factor in self.to_read(offset)]
        if offset is not None:
            parts.append(given_offset(offset, len(frame), labelled))
        return np.sum(parts, axis=0) if parts else None

    def change(self, frame: pd.DataFrame, name: Hashable, column: pd.Series) -> Floats:
        """How the offset of these rows moves when the variable `name` is set to `column`."""
        change = np.zeros(len(frame))
        for factor in (factor for factor in self.factors if name in factor.source.reads):
            columns = {read: frame[read] for read in factor.source.reads}
            change += _values(factor, {**columns, name: column}) - _values(factor, columns)
        return change
