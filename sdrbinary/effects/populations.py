"""The rows that effects are averaged over: those used, some of them, or another table's."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Covariates, Floats, Ints, Mask
from sdrbinary.design import Design
from sdrbinary.effects.exposure import Patterns


class Variables(Protocol):
    """The user's own variables behind some rows. The design has those of the rows used, unless R made its
    matrix."""

    @property
    def inputs(self) -> Mapping[Hashable, Sequence[Any] | None]:
        """The levels of each, or None for a number."""

    @property
    def frame(self) -> pd.DataFrame:
        """A row for each row, and at least the numeric variables."""

    def scenarios(self, rows: Ints) -> Callable[..., Covariates]:
        """A function of (name, values) that encodes these rows with one variable set, or none."""


@dataclass(frozen=True, eq=False)
class Target:
    """Some rows of `variables`, with their weights."""

    variables: Variables
    rows: Ints
    weight: Floats
    covariates: Covariates
    place: Ints
    """Of each of the rows among the `covariates`."""
    is_table: bool = False
    """Whether these are all the rows used."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of_table(cls, design: Design, variables: Variables, chosen: Mask | None = None) -> "Target":
        """The rows used, or the `chosen` ones of them."""
        rows = np.arange(len(design.rows)) if chosen is None else np.flatnonzero(chosen)
        if not len(rows):
            raise ValueError("data chooses none of the rows that the fit used.")
        is_table = len(rows) == len(design.rows)
        return cls(
            variables, rows, design.weights[rows], design.sample.covariates, design.row_map[rows], is_table
        )

    @classmethod
    def of_others(
        cls, design: Design, variables: Variables, covariates: Covariates, incomplete: Mask
    ) -> "Target":
        """Another table's rows. If they all occur in the fitted table, they keep their weights."""
        rows, notes = np.flatnonzero(~incomplete), []
        if not len(rows):
            raise ValueError("data has no complete row to average over.")
        if incomplete.any():
            notes.append(f"Left out {incomplete.sum():,} of the rows given, for missing values.")
        weight = np.ones(len(rows))
        if design.weighted:
            patterns = Patterns.of_rows(design.sample.covariates)
            own, found = patterns(design.sample.covariates)[design.row_map], patterns(covariates)[rows]
            if np.all(found >= 0):
                weight = np.bincount(own, design.weights)[found] / np.bincount(own)[found]
            else:
                notes.append("The rows given are not all the fitted table's, so they count equally.")
        return cls(variables, rows, weight, covariates, rows, False, tuple(notes))


@dataclass(frozen=True, eq=False)
class _NewRows:
    design: Design
    frame: pd.DataFrame
    covariates: Covariates

    @property
    def inputs(self) -> Mapping[Hashable, Sequence[Any] | None]:
        return self.design.inputs

    def scenarios(self, rows: Ints) -> Callable[..., Covariates]:
        return self.design.variables.setter(self.frame.iloc[rows], self.covariates.take(rows))


def _chosen(design: Design, mask: Any) -> Mask:
    """For the rows used, from a flag for each row of the user's table. A missing flag is false."""
    if isinstance(mask, pd.Series) and mask.index.is_unique and design.index.isin(mask.index).all():
        return mask.loc[design.index].astype("boolean").to_numpy(bool, na_value=False)
    if len(mask) != design.n_rows:
        raise ValueError(f"data has {len(mask):,} flags, but the fitted table has {design.n_rows:,} rows.")
    return pd.array(np.ravel(mask), "boolean").to_numpy(bool, na_value=False)[design.rows]


def target_of(design: Design, data: Any) -> Target:
    """`data` is None, a table, or a flag for each row of the fitted table."""
    if data is None:
        return Target.of_table(design, design)
    if len(getattr(data, "shape", ())) < 2 and pd.api.types.infer_dtype(np.ravel(data)) == "boolean":
        return Target.of_table(design, design, _chosen(design, data))
    if design.offsets.supplied:
        raise ValueError(
            "The fit's offset was given as values, which data lacks. Give data as a flag for each row of the "
            "fitted table, or name the offset's column when fitting."
        )
    covariates, _, incomplete = design.covariates(data, np.ones(design.sample.x.shape[1], dtype=bool))
    return Target.of_others(
        design, _NewRows(design, design.columns_of(data), covariates), covariates, incomplete
    )
