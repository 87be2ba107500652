"""The design: a table prepared for the numerical core, with all that is needed to report on it."""

from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataProblem
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.core.weights import Reading
from sdrbinary.core.wording import not_a_column
from sdrbinary.design.coding import Coding
from sdrbinary.design.columns import as_labels
from sdrbinary.design.containers import computed
from sdrbinary.design.frames import as_series, has_index, matched, paired_column
from sdrbinary.design.snapshot import Snapshot
from sdrbinary.design.table import Model, ResponseRule, Table
from sdrbinary.design.variables import Variables


@dataclass(frozen=True, eq=False)
class Design(Coding):
    """A coding with the m rows that it was learned from."""

    sample: Sample
    reading: Reading
    asked: Model
    snapshot: Snapshot
    standardize: bool
    ordered: bool
    """Whether the response declared an order of its classes, which no estimator uses."""
    response_rule: ResponseRule | None
    class_counts: tuple[float, ...]
    """In the user's weights."""
    user_weights: Floats | None
    user_offset: Floats | None
    """(m,), if the option gave values."""
    rows: Ints
    """(m,): the positions of the rows used in the user's table."""
    row_map: Ints
    """(m,): their positions in `sample`."""
    n_rows: int
    """The length of the user's table."""
    n_missing: int
    imputed: dict[Hashable, int]
    """The cells, by column, and by transform where that made more."""
    cautions: tuple[DataProblem, ...]
    """What was set aside or looks wrong. Each is also given as a warning."""
    unread: dict[Hashable, pd.Series]
    """The other columns of the user's table, with all its rows."""
    term_variables: dict[str, pd.Series]
    """For a model matrix from R: by term, the variable behind it in the rows used."""
    design_columns: dict[str, Hashable]
    """For each of "weights", "cluster" and "strata" that was given, the name of its column, or None."""

    def rescaled(self, scales: Floats) -> "Design":
        """With the sample's columns divided by these (q,) scales."""
        if (scales == 1).all():
            return self
        predictors = replace(
            self.predictors, scales=self.scales * np.where(self.varies, self.pad(scales), 1.0)
        )
        return replace(self, sample=replace(self.sample, x=self.sample.x / scales), predictors=predictors)

    # The rows used

    @property
    def source(self) -> RowSource:
        """Every row used. It is more than `sample` only for a table that stays in its partitions."""
        return self.sample

    @property
    def class_rows(self) -> Ints:
        """The rows of `source` in each class."""
        return np.bincount(self.sample.label)

    @property
    def n_used(self) -> int:
        return len(self.rows)

    @property
    def index(self) -> pd.Index:
        return self.snapshot.index

    @property
    def weighted(self) -> bool:
        return self.user_weights is not None

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.rows)) if self.user_weights is None else self.user_weights

    @property
    def n_clusters(self) -> int | None:
        if self.sample.cluster is None:
            return None
        return self.sample.sampling.n_clusters - int(self.sample.sampling.n_absent)

    @property
    def n_strata(self) -> int | None:
        return None if self.sample.stratum is None else self.sample.sampling.n_strata

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(caution.facts for caution in self.cautions)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The user's columns that the fit reads."""
        return self.snapshot.frame(self.predictors, self.sample.x, self.row_map)

    @property
    def table(self) -> Table:
        """All that is needed to fit these rows, or some of them, again."""

        def column(values: Any, name: str) -> pd.Series | None:
            return None if values is None else pd.Series(values, self.index, name=name)

        cluster, stratum, labels = self.sample.cluster, self.sample.stratum, as_labels(self.classes)
        return Table(
            response=column(
                pd.Categorical.from_codes(self.sample.label[self.row_map], labels), self.response
            ),
            predictors=self.frame,
            asked=self.asked,
            weights=column(self.user_weights, "weights"),
            cluster=column(None if cluster is None else cluster[self.row_map], "cluster"),
            strata=column(None if stratum is None else stratum[self.row_map], "strata"),
            offset=column(self.user_offset, "offset"),
            is_part=True,
        )

    # The user's own variables

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.frame, self)

    def column(self, value: Any, what: str) -> pd.Series:
        """Over the rows used, from the name of a column of the table, or from a value for each row.

        Values are paired by their index if it holds that of the rows used. Otherwise they are taken in order,
        and there must be one for each row of the table, or for each row used.
        """
        if np.isscalar(value):
            if value in self.snapshot.names:
                return self.frame[value]
            if value not in self.unread:
                absent = not_a_column(str(value), [*map(str, (*self.snapshot.names, *self.unread))])
                raise ValueError(f"{what} names {absent} For any other column, pass its values.")
            return self.unread[value].iloc[self.rows]
        column = as_series(value := computed(value), what)
        if has_index(value) and column.index.is_unique and self.index.isin(column.index).all():
            return column.loc[self.index]
        if len(column) != len(self.rows):
            column = paired_column(column, what, self.n_rows, None).iloc[self.rows]
        return column.set_axis(self.index)

    def columns_of(self, table: Any) -> pd.DataFrame:
        """The columns of new rows that `frame` has for the rows used."""
        return matched(table, list(self.snapshot.names), self.layouts, self.named)

    # New rows

    def for_new_rows(self) -> Coding:
        return Coding(**{field.name: getattr(self, field.name) for field in fields(Coding)})

    def _own_rows(self, offset: Any) -> tuple[Covariates, pd.Index, Mask]:
        if offset is not None:
            raise ValueError("offset goes with new rows: the rows used have their own.")
        return self.sample.covariates.take(self.row_map), self.index, np.zeros(len(self.rows), dtype=bool)
