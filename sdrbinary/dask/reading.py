"""The columns that a fit reads from a partition, as a table whose rows `design` chooses."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from sdrbinary.design.expressions import State
from sdrbinary.design.factors import evaluate
from sdrbinary.design.grouping import combined, exact_labels
from sdrbinary.design.rows import RowSelection
from sdrbinary.design.table import Model, Source, Table


@dataclass(frozen=True, eq=False)
class ChunkReader:
    """The part that each column of a partition plays."""

    response: Source
    asked: Model
    weights: Hashable | None
    cluster: tuple[Hashable, ...]
    strata: tuple[Hashable, ...]
    impute: bool = False
    are_counts: bool = False
    """Whether a row's weight is the number of its copies."""
    states: dict[Hashable, State] = field(default_factory=dict)
    """Of the transforms that learn from the rows. Until they have learned, their sources are passed over."""
    is_complete: bool = False
    """Whether an earlier pass found no gap that leaves a row out, so that none need be looked for."""

    @property
    def columns(self) -> list[Hashable]:
        weights = () if self.weights is None else (self.weights,)
        return list(dict.fromkeys([*self.asked.reads, *self.response.reads, *weights, *self.groups]))

    @property
    def groups(self) -> list[Hashable]:
        """The columns whose values name a cluster within its stratum."""
        return list(dict.fromkeys(self.strata + self.cluster))

    @cached_property
    def unlearned(self) -> list[Source]:
        computed = (source for source in self.asked.sources if source.label not in self.states)
        return [source for source in computed if source.expression and source.expression.is_stateful]

    @cached_property
    def sources(self) -> list[Source]:
        return [source for source in self.asked.sources if source not in self.unlearned]

    def table(self, response: pd.Series, frame: pd.DataFrame, grouped: bool = True) -> Table:
        cluster, strata = (
            combined([exact_labels(frame[name], option) for name in names]) if names and grouped else None
            for option, names in (("cluster", self.cluster), ("strata", self.strata))
        )
        return Table(
            response, frame, self.asked, frame.get(self.weights), cluster, strata, states=self.states
        )

    def __call__(self, frame: pd.DataFrame) -> RowSelection:
        response = evaluate(self.response, frame, {}).as_column(self.response.label, frame.index)
        table = self.table(response, frame, grouped=not self.is_complete)  # here only the groups' gaps matter
        rows = RowSelection(table, "frequency" if self.are_counts else "sampling", self.impute)
        for name in () if self.is_complete else self.asked.reads:
            rows.note_gaps(name, frame[name].isna().to_numpy())
        rows.compute(
            (source for source in self.sources if source.expression),
            lambda source, used: evaluate(source, used, dict(self.states.get(source.label, {}))),
        )
        return rows
