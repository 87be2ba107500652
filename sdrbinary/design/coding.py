"""How any table becomes the sample's columns. A fresh fit, a Dask worker and a loaded fit all use this."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Covariates, Floats, Mask
from sdrbinary.design.columns import are_flags_as_text, as_numbers, is_plain_number
from sdrbinary.design.containers import computed
from sdrbinary.design.encoder import Encoder, Scaled
from sdrbinary.design.frames import matched
from sdrbinary.design.offsets import Offsets
from sdrbinary.design.ranges import Ranges, warn_if_far
from sdrbinary.design.screening import finite


@dataclass(frozen=True, eq=False)
class Coding:
    """The model matrix has p columns, of which a sample holds the q that vary. This holds no row."""

    predictors: Scaled
    adjusting: Scaled
    offsets: Offsets
    response: str
    classes: tuple[Any, ...]
    """Of two, the event is the second."""
    layouts: list[tuple[Hashable, ...]]
    """The columns that an array may have: those of the training table, or only those that the fit reads."""
    named: bool
    """Whether the training table had column names."""
    ranges: Ranges

    # The model matrix

    @property
    def encoder(self) -> Encoder:
        return self.predictors.encoder

    @property
    def names(self) -> tuple[Hashable, ...]:
        return self.encoder.names

    @property
    def terms(self) -> tuple[Hashable, ...]:
        return self.encoder.terms

    @property
    def means(self) -> Floats:
        return self.predictors.means

    @property
    def scales(self) -> Floats:
        return self.predictors.scales

    @property
    def varies(self) -> Mask:
        return self.predictors.kept

    def terms_of(self, columns: Mask) -> list[Hashable]:
        """The terms that own any of these columns, in order."""
        return list(dict.fromkeys(compress(self.terms, columns)))

    def pad(self, values: Floats) -> Floats:
        """From a row per column of the sample to a row per column of the model matrix, with zeros."""
        padded = np.zeros((len(self.varies), *values.shape[1:]))
        padded[self.varies] = values
        return padded

    def per_unit(self, values: Floats) -> Floats:
        """Directions on the sample's scale, per unit of the original predictors."""
        return self.pad(values) / self.scales[:, None]

    # The adjusting columns that a sample holds

    @property
    def adjust_names(self) -> tuple[Hashable, ...]:
        return tuple(compress(self.adjusting.encoder.names, self.adjusting.kept))

    @property
    def adjust_terms(self) -> tuple[Hashable, ...]:
        return tuple(compress(self.adjusting.encoder.terms, self.adjusting.kept))

    @property
    def adjust_means(self) -> Floats:
        return self.adjusting.means[self.adjusting.kept]

    @property
    def adjust_scales(self) -> Floats:
        return self.adjusting.scales[self.adjusting.kept]

    @property
    def offset_name(self) -> str | None:
        return self.offsets.name

    # New rows

    def for_new_rows(self) -> "Coding":
        """Small enough to send to other processes."""
        return self

    @cached_property
    def _parts_in_use(self) -> dict[bytes, tuple[Scaled, Mask]]:
        """On a wide table, finding them takes longer than scoring a row."""
        return {}

    def in_use(self, used: Mask) -> tuple[Scaled, Mask]:
        """The terms with a `used` column of the sample, and all of their columns there."""
        if (key := used.tobytes()) not in self._parts_in_use:
            self._parts_in_use[key] = self.predictors.only(
                set(self.terms_of(self.pad(used.astype(float)) > 0))
            )
        return self._parts_in_use[key]

    def _warn_if_far(self, frame: pd.DataFrame) -> None:
        warn_if_far(frame, self.ranges)

    def _own_rows(self, offset: Any) -> tuple[Covariates, pd.Index, Mask]:
        raise ValueError("A loaded fit has no rows of its own to score. Pass new ones.")

    def covariates(
        self,
        table: Any,
        used: Mask,
        offset: Any = None,
        *,
        directions_only: bool = False,
        new_levels: bool = False,
        check_range: bool = True,
    ) -> tuple[Covariates, pd.Index, Mask]:
        """New rows, or for None those used, on the sample's scale, their labels, and which are incomplete.

        Only the terms with a `used` column of the sample are read. Other columns and incomplete rows hold
        zeros. With `new_levels`, a level that the fit has not seen gets the average effect and a warning.
        With `check_range`, so does a cell that a risk depends on and that lies far outside the table.
        """
        if table is None:
            return self._own_rows(offset)
        table, (in_use, places) = computed(table), self.in_use(used)
        is_adjusted = not directions_only and self.adjusting.kept.any()
        encoders = [in_use.encoder, *[self.adjusting.encoder] * bool(is_adjusted)]
        encoders += () if directions_only else self.offsets.to_read(offset)
        reads = dict.fromkeys(name for encoder in encoders for name in encoder.reads)
        frame = matched(table, list(reads), self.layouts, self.named)
        for name, dtype in zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True):
            if not is_plain_number(dtype) and name in self.ranges and are_flags_as_text(frame[name]):
                frame[name] = as_numbers(name, frame[name])  # as they were at the fit, also to an expression

        def encoded(part: Scaled) -> Floats:
            return part(finite(part.encoder.code_new(frame, new_levels), part.encoder.names, frame.index))

        x, adjust = encoded(in_use), encoded(self.adjusting) if is_adjusted else None
        total = None if directions_only else self.offsets.total(frame, offset, table)
        parts = [x, adjust, None if total is None else finite(total[:, None], ("offset",), frame.index)]
        incomplete = np.logical_or.reduce([np.isnan(part).any(axis=1) for part in parts if part is not None])
        for part in (part for part in parts if part is not None):
            part[incomplete] = 0.0
        if not places.all():
            x = np.zeros((len(frame), len(places)))
            x[:, places] = parts[0]
        if check_range and not directions_only:
            self._warn_if_far(frame)
        return Covariates(x, adjust, total), frame.index, incomplete
