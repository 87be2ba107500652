"""The user's own variables behind the terms, for effects: set one to another value, and encode again."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Covariates, Floats, Mask
from sdrbinary.core.wording import show
from sdrbinary.design.coding import Coding
from sdrbinary.design.columns import as_categorical, as_numbers, is_numeric
from sdrbinary.design.encoder import Encoder, Scaled
from sdrbinary.design.factors import Factor, Values, evaluate


class AcrossRowsError(ValueError):
    """A variable cannot be set, because a term such as ``lag(x)`` reads it across rows."""


def _own_levels(factor: Factor, frame: pd.DataFrame) -> tuple[Any, ...] | None:
    """Those of a column that a factor turns into labels one for one. The one coded as zeros comes first."""
    expression = factor.source.expression
    if factor.levels is None:
        return None
    if expression is not None:
        inner = expression.code.removeprefix("C(").replace(",", ")").partition(")")[0]
        if inner not in expression.columns:
            column = frame[factor.source.reads[0]].dropna()
            is_own = (
                len(expression.columns) == 1 and is_numeric(column) and column.nunique() == len(factor.levels)
            )
            return tuple(np.sort(column.unique()).tolist()) if is_own and len(factor.levels) > 2 else None
    if factor.contrasts is None:
        return factor.levels
    return tuple(factor.levels[k] for k in np.argsort(factor.contrasts.any(axis=1), kind="stable"))


class Variables:
    """Those of one fit, with the terms that read each."""

    def __init__(self, frame: pd.DataFrame, coding: Coding) -> None:
        """`frame` holds the rows used."""
        self.frame, self.offsets, self.parts = frame, coding.offsets, (coding.predictors, coding.adjusting)
        self.terms_reading: dict[Hashable, set[Hashable]] = {}
        for product in (product for part in self.parts for product in part.encoder.products):
            for name in (name for factor in product.factors for name in factor.source.reads):
                self.terms_reading.setdefault(name, set()).add(product.term)

    @property
    def _factors(self) -> Iterator[Factor]:
        return (factor for part in self.parts for factor in part.encoder.factors.values())

    @cached_property
    def inputs(self) -> dict[Hashable, tuple[Any, ...] | None]:
        """Dates are neither levels nor numbers, and are left out."""
        known = {f.source.reads[0]: levels for f in self._factors if (levels := _own_levels(f, self.frame))}
        inputs: dict[Hashable, tuple[Any, ...] | None] = {}
        for name in self.terms_reading:
            if name in known or is_numeric(self.frame[name]):
                inputs[name] = known.get(name)
            elif self.frame[name].dtype.kind not in "mM":
                labels = as_categorical(name, self.frame[name]).remove_unused_categories()
                inputs[name] = tuple(labels.categories.tolist())
        return inputs

    def _as_trained(self, factor: Factor, columns: Mapping[Hashable, pd.Series]) -> Values:
        """A factor that reads other rows, if on the rows used it is a cubic in its one column, as
        ``(x - x.mean()) ** 2`` is. Its mean then stays that of those rows."""
        name, cells = factor.source.reads[0], evaluate(factor.source, self.frame, factor.state).cells
        if (
            len(factor.source.reads) == 1
            and isinstance(cells, pd.Series)
            and is_numeric(cells)
            and is_numeric(self.frame[name])
        ):
            x, y = as_numbers(name, self.frame[name]), as_numbers(name, cells)
            known = np.isfinite(x + y)
            x, y = x[known], y[known]
            for degree in range(1, min(4, len(np.unique(x)))):
                curve = np.polynomial.Polynomial.fit(x, y, degree)
                if np.abs(curve(x) - y).max() <= 1e-9 * np.ptp(y):
                    return Values(pd.Series(curve(as_numbers(name, columns[name]))))
        raise AcrossRowsError(
            f"{show(name)} cannot be set, because {show(factor.label)} depends on the other rows of the "
            "table. Compute that column before fitting."
        )

    def columns(self, name: Hashable) -> Mask:
        """Of the predictors and then the adjusting columns: those whose terms read the variable."""
        terms = self.terms_reading[name]
        return np.concatenate([part.columns_of(terms)[part.kept] for part in self.parts])

    def _coded(self, encoder: Encoder, frame: pd.DataFrame, name: Hashable, column: pd.Series) -> Floats:
        """The encoder's columns for these rows, with `column` in the place of the variable."""
        columns = {read: column if read == name else frame[read] for read in encoder.reads}

        def values(factor: Factor) -> Values:
            if factor.label in encoder.unrepeatable:
                return self._as_trained(factor, columns)
            return evaluate(factor.source, columns, factor.state)

        return encoder.code(columns, len(frame), values)

    def _offset_change(self, frame: pd.DataFrame, name: Hashable, column: pd.Series) -> Floats:
        change = np.zeros(len(frame))
        for part in (self.offsets.always, self.offsets.replaceable):
            if name in part.reads:
                change += (self._coded(part, frame, name, column) - part.code_new(frame)).sum(axis=1)
        return change

    def _changed(
        self, part: Scaled, matrix: Floats, frame: pd.DataFrame, name: Hashable, column: pd.Series
    ) -> Floats:
        affected, places = part.only(self.terms_reading[name])
        if not places.any():
            return matrix
        coded, matrix = self._coded(affected.encoder, frame, name, column), matrix.copy()
        # A value at which a term is undefined is not a gap to be imputed.
        matrix[:, places] = (
            np.nan if np.isnan(coded).all(axis=0).any() else affected(affected.encoder.filled(coded))
        )
        return matrix

    def setter(self, frame: pd.DataFrame, base: Covariates) -> Callable[..., Covariates]:
        """A function of (name, values) that encodes the rows of `frame` with one variable set, or none.

        `base` holds those rows as they are.
        """
        frame = frame if frame.index.is_unique else frame.reset_index(drop=True)

        def encode(name: Hashable = None, values: Any = None) -> Covariates:
            if name is None:
                return base
            column = pd.Series(values, frame.index)
            if isinstance(dtype := self.frame.dtypes[name], pd.CategoricalDtype):
                column = column.astype(dtype)
            x = self._changed(self.parts[0], base.x, frame, name, column)
            adjust = (
                None
                if base.adjust is None
                else self._changed(self.parts[1], base.adjust, frame, name, column)
            )
            offset = None if base.offset is None else base.offset + self._offset_change(frame, name, column)
            return Covariates(x, adjust, offset)

        return encode
