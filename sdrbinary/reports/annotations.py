"""What a user adds to a plot of the rows: new rows, colours and names."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.design import Design
from sdrbinary.design.columns import as_numbers, is_numeric, level_codes
from sdrbinary.design.containers import from_library
from sdrbinary.design.frames import as_series
from sdrbinary.reports.plots.points import Colouring
from sdrbinary.reports.plots.style import COLOURS


class NewRows(NamedTuple):
    x: Floats
    """On the sample's scale."""
    labels: pd.Index
    complete: Mask


@dataclass(frozen=True, eq=False)
class Annotations:
    """Its arrays run over the rows used, and then over the new rows."""

    design: Design
    data: Any = None
    color: Any = None
    labels: Any = None

    @property
    def are_given(self) -> bool:
        return self.data is not None or self.marks_rows

    @property
    def marks_rows(self) -> bool:
        return self.color is not None or not (self.labels is None or self.labels is False)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        """The columns that the new rows have by name."""
        table = from_library(self.data)
        return table if isinstance(table, pd.DataFrame) else pd.DataFrame()

    def new_rows(self, columns: Mask) -> NewRows:
        """They need only these `columns` of the sample."""
        if self.data is None:
            return NewRows(np.empty((0, len(columns))), self.design.index[:0], np.empty(0, dtype=bool))
        covariates, index, incomplete = self.design.covariates(self.data, columns, directions_only=True)
        return NewRows(covariates.x, index, ~incomplete)

    def new_classes(self, n_new: int) -> Ints:
        """Negative where the new rows do not say."""
        if self.design.response not in self._frame:
            return np.full(n_new, -1, dtype=np.intp)
        places = {label: k for k, label in enumerate(self.design.classes)}
        return np.array([places.get(label, -1) for label in self._frame[self.design.response]], dtype=np.intp)

    def _column(self, value: Any, what: str, n_new: int) -> pd.Series:
        """A column that only the fitted rows have, or only the new ones, has gaps for the others."""
        design, n_used = self.design, len(self.design.rows)
        if np.isscalar(value):
            is_new = value in self._frame and value not in (*design.snapshot.names, *design.unread)
            column = self._frame[value] if is_new else design.column(value, what)
        else:
            column = as_series(value, what)
            is_new = len(column) == n_new and n_new not in (0, n_used, design.n_rows)
            column = column if is_new else design.column(value, what)
        if n_new and not is_new and column.name in self._frame:
            column = pd.concat([column, self._frame[column.name]])
        places = pd.RangeIndex(n_used * is_new, n_used * is_new + len(column))
        column = column.astype(object) if column.dtype.kind in "biu" else column  # or gaps would make floats
        return column.set_axis(places).reindex(pd.RangeIndex(n_used + n_new))

    def colouring(self, n_new: int) -> Colouring | None:
        if self.color is None:
            return None
        column = self._column(self.color, "color", n_new)
        name = "" if column.name is None else str(column.name).strip()
        if is_numeric(column) and column.nunique() > 2:
            return Colouring(name, as_numbers(name, column))
        codes, levels = level_codes(name, column)
        if len(levels) > len(COLOURS):
            raise ValueError(
                f"color has {len(levels):,} levels, and only {len(COLOURS)} colours can be told apart. Merge "
                "the rare levels, or pass the column as labels."
            )
        return Colouring(name, np.where(codes < 0, np.nan, codes), tuple(map(str, levels)))

    def names(self, new_index: pd.Index) -> np.ndarray | None:
        """Text, which is empty for a row that is not named."""
        labels, design = self.labels, self.design
        if labels is None or labels is False:
            return None
        index = np.array([*map(str, design.index), *map(str, new_index)], dtype=object)
        if labels is True:
            return index
        if not np.isscalar(labels) and len(wanted := as_series(labels, "labels")) < len(design.rows):
            is_named = np.r_[design.index.isin(wanted), new_index.isin(wanted)]
            if (wanted.isin(design.index) | wanted.isin(new_index)).all():
                return np.where(is_named, index, "")
        column = self._column(labels, "labels", len(new_index))
        if pd.api.types.infer_dtype(column, skipna=True) == "boolean":
            return np.where(column.isin([True]), index, "")
        return np.where(column.isna(), "", np.array(list(map(str, column)), dtype=object))
