"""The columns that a fit reads from a partition, as a table whose rows `design` chooses."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from sdrbinary.design.arguments import response_of, response_rule
from sdrbinary.design.expressions import State
from sdrbinary.design.factors import evaluate
from sdrbinary.design.frames import pick
from sdrbinary.design.grouping import combined, exact_labels
from sdrbinary.design.rows import RowSelection
from sdrbinary.design.table import Source, Table, TermRoles, columns_read


@dataclass(frozen=True, eq=False)
class Roles:
    """The part that each column of a partition plays."""

    response: Source
    terms: TermRoles
    weights: Hashable | None
    cluster: tuple[Hashable, ...]
    strata: tuple[Hashable, ...]
    layout: tuple[Hashable, ...]
    formula: str | None
    event: Any

    @property
    def columns(self) -> list[Hashable]:
        weights = () if self.weights is None else (self.weights,)
        return list(
            dict.fromkeys([*columns_read([*self.terms.sources, self.response]), *weights, *self.groups])
        )

    @property
    def groups(self) -> list[Hashable]:
        """The columns whose values name a cluster within its stratum."""
        return list(dict.fromkeys(self.strata + self.cluster))

    def weight_of(self, frame: pd.DataFrame) -> pd.Series | None:
        return None if self.weights is None else frame[self.weights]

    def grouping(self, option: str, frame: pd.DataFrame) -> pd.Series | None:
        names = getattr(self, option)
        return combined([exact_labels(frame[name], option) for name in names]) if names else None

    def rows_of(self, response: pd.Series, frame: pd.DataFrame, weights: pd.Series | None) -> Table:
        cluster, strata = self.grouping("cluster", frame), self.grouping("strata", frame)
        return Table(response, frame, self.terms, weights, cluster, strata)

    def table(self, frame: pd.DataFrame, states: Mapping[Hashable, State]) -> Table:
        """Of the gathered rows, from which the encoding is learned."""
        return replace(
            self.rows_of(response_of(self.response, frame), frame, self.weight_of(frame)),
            predictors=pick(frame, columns_read(self.terms.sources)),
            layout=self.layout,
            formula=self.formula,
            states=dict(states),
            event=self.event,
            response_rule=response_rule(self.response, frame),
        )


@dataclass(frozen=True, eq=False)
class ChunkReader:
    roles: Roles
    impute: bool
    are_counts: bool
    """Whether a row's weight is the number of its copies."""
    states: Mapping[Hashable, State] = field(default_factory=dict)
    """Of the transforms that learn from the rows. Until they have learned, their sources are passed over."""
    is_complete: bool = False
    """Whether an earlier pass found no gap that leaves a row out, so that none need be looked for."""

    @cached_property
    def unlearned(self) -> list[Source]:
        computed = (source for source in self.roles.terms.sources if source.label not in self.states)
        return [source for source in computed if source.expression and source.expression.is_stateful]

    @cached_property
    def sources(self) -> list[Source]:
        return [source for source in self.roles.terms.sources if source not in self.unlearned]

    def __call__(self, frame: pd.DataFrame) -> RowSelection:
        roles = self.roles
        response = evaluate(roles.response, frame, {}).as_column(roles.response.label, frame.index)
        ungrouped = replace(roles, cluster=(), strata=())  # the groups matter here only for their gaps
        table = (ungrouped if self.is_complete else roles).rows_of(response, frame, roles.weight_of(frame))
        rows = RowSelection(table, "frequency" if self.are_counts else "sampling", self.impute)
        for name in () if self.is_complete else columns_read(roles.terms.sources):
            rows.note_gaps(name, frame[name].isna().to_numpy())
        rows.compute(
            (source for source in self.sources if source.expression),
            lambda source, used: evaluate(source, used, dict(self.states.get(source.label, {}))),
        )
        return rows
