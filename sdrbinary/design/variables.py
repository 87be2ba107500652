"""The user's own variables behind the terms, for effects: set one to another value, and encode again."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Covariates, Floats, Ints
from sdrbinary.design.columns import as_categorical, is_numeric
from sdrbinary.design.encoder import Scaled
from sdrbinary.design.factors import Factor


def _own_levels(factor: Factor) -> tuple[Any, ...] | None:
    """Those of a column of labels or of ``C(column)``, with the one that codes as zeros first."""
    expression = factor.source.expression
    if expression is not None:
        inner = expression.code.removeprefix("C(").replace(",", ")").partition(")")[0]
        if inner not in expression.columns:
            return None
    if factor.levels is None or factor.contrasts is None:
        return factor.levels
    return tuple(factor.levels[k] for k in np.argsort(factor.contrasts.any(axis=1), kind="stable"))


class Variables:
    def __init__(self, frame: pd.DataFrame, predictors: Scaled, adjusting: Scaled | None) -> None:
        self.frame, self.parts = frame, [part for part in (predictors, adjusting) if part is not None]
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
        known = {f.source.reads[0]: levels for f in self._factors if (levels := _own_levels(f)) is not None}
        inputs: dict[Hashable, tuple[Any, ...] | None] = {}
        for name in self.terms_reading:
            if name in known or is_numeric(self.frame[name]):
                inputs[name] = known.get(name)
            elif self.frame[name].dtype.kind not in "mM":
                labels = as_categorical(name, self.frame[name]).remove_unused_categories()
                inputs[name] = tuple(labels.categories.tolist())
        return inputs

    def setter(self, rows: Ints, base: Covariates) -> Callable[..., Covariates]:
        """`base` holds these rows of the frame as they are."""
        frame = self.frame.iloc[rows]

        def changed(part: Scaled, matrix: Floats, name: Hashable, column: pd.Series) -> Floats:
            affected, places = part.only(self.terms_reading[name])
            if not places.any():
                return matrix
            columns = {read: column if read == name else frame[read] for read in affected.encoder.reads}
            coded = affected.encoder.code_new(columns, len(rows))
            matrix = matrix.copy()
            # A value at which a term is undefined is not a gap to be imputed.
            matrix[:, places] = np.nan if np.isnan(coded).all(axis=0).any() else affected(coded)
            return matrix

        def encode(name: Hashable = None, values: Any = None) -> Covariates:
            if name is None:
                return base
            column = pd.Series(values, pd.RangeIndex(len(rows)))
            if isinstance(dtype := frame.dtypes[name], pd.CategoricalDtype):
                column = column.astype(dtype)
            adjust = None if base.adjust is None else changed(self.parts[1], base.adjust, name, column)
            return Covariates(changed(self.parts[0], base.x, name, column), adjust, base.offset)

        return encode
