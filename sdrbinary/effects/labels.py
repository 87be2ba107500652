"""Rows that carry their level of the variable asked about, and their group, from the user's columns."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Covariates, Floats, Ints, Mask, Sample
from sdrbinary.design.columns import is_numeric, level_codes, places_of

_SAME_NUMBER = 1e-7
"""Of a number's range. Values that were recovered from standardised columns differ by less."""


@dataclass(frozen=True, eq=False)
class Levels:
    """Those of one column. A number with many values has None, and then its rows are all at level 0."""

    name: Hashable
    values: tuple[Any, ...] | None

    def __len__(self) -> int:
        return 1 if self.values is None else len(self.values)

    def __call__(self, column: pd.Series) -> Ints:
        """(n,): each cell's level, or -1 for a gap or another value."""
        if self.values is None:
            return -column.isna().to_numpy(np.intp)
        codes, found = level_codes(self.name, column)
        if is_numeric(column) and all(isinstance(value, float) for value in self.values):
            distance = np.abs(np.subtract.outer(np.array(found, dtype=float), self.values))
            is_near = distance.min(axis=1) <= _SAME_NUMBER * np.ptp(self.values)
            return np.append(np.where(is_near, distance.argmin(axis=1), -1), -1)[codes]
        places = places_of(self.values)
        return np.array([*(places.get(value, -1) for value in found), -1], dtype=np.intp)[codes]


@dataclass(frozen=True, eq=False, kw_only=True)
class Labelled(Covariates):
    level: Ints
    group: Ints
    """(n,) each: from 0, or -1 for none."""
    controls: Floats | None = None
    """(any, n): a refit's controls, if they are known. Setting a variable does not move its own."""

    def take(self, rows: Ints | Mask | slice) -> "Labelled":
        controls = None if self.controls is None else self.controls[:, rows]
        taken = vars(super().take(rows))
        return Labelled(**taken, level=self.level[rows], group=self.group[rows], controls=controls)


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelledSample(Sample):
    level: Ints
    group: Ints

    @classmethod
    def of(cls, rows: Sample, level: Ints, group: Ints) -> "LabelledSample":
        return cls(
            **{name: getattr(rows, name) for name in Sample.__dataclass_fields__}, level=level, group=group
        )

    @classmethod
    def of_table(
        cls, merged: Sample, place: Ints, weight: Floats, level: Ints, group: Ints
    ) -> "LabelledSample":
        """From the `place` in `merged`, the weight and the labels of each of a table's rows.

        Rows that were merged as identical are parted again if their labels differ.
        """
        whole, labels = replace(merged, table_sampling=merged.sampling), np.empty((2, merged.n_rows), np.intp)
        labels[:, place] = level, group
        if np.array_equal(labels[:, place], [level, group]):
            return cls.of(whole, *labels)
        keys = (place * (level.max() + 2) + level + 1) * (group.max() + 2) + group + 1
        _, first, part = np.unique(keys, return_index=True, return_inverse=True)

        def shares(values: Any) -> Floats:
            return values / np.bincount(place[first], values)[place[first]]

        rows, mass = whole.take(place[first]), np.bincount(part, weight)
        units = None if rows.units is None else rows.units * shares(mass**2 / np.bincount(part, weight**2))
        return cls.of(
            replace(rows, weight=rows.weight * shares(mass), units=units), level[first], group[first]
        )

    @property
    def covariates(self) -> Labelled:
        return Labelled(self.x, self.adjust, self.offset, level=self.level, group=self.group)

    def take(self, rows: Ints | Mask | slice) -> "LabelledSample":
        taken = super().take(rows)
        assert isinstance(taken, LabelledSample)
        return replace(taken, level=self.level[rows], group=self.group[rows])


def level_indicators(count: int, rows: Labelled) -> Floats:
    """(count, n)"""
    return (rows.level == np.arange(count)[:, None]).astype(float)


def group_indicators(count: int, rows: Labelled) -> Floats:
    """(count, n)"""
    return (rows.group == np.arange(count)[:, None]).astype(float)


def class_counts(n_groups: int, n_levels: int, block: Any) -> tuple[Floats]:
    """(groups + 1, levels, K): the observations in a `LabelledSample`. Those in no group come last."""
    counts = np.zeros((n_groups + 1, n_levels + 1, block.n_classes))
    np.add.at(counts, (block.group, block.level, block.label), block.draws)
    return (counts[:, :-1],)
