"""Some rows of a partition: which of them are used, and the values of the sources there.

The rules are those of `design.learning`, but nothing is learned or refused for the rows being few.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.design.arguments import response_of, response_rule
from sdrbinary.design.expressions import State
from sdrbinary.design.factors import Values, evaluate
from sdrbinary.design.frames import pick
from sdrbinary.design.grouping import combined, exact_labels
from sdrbinary.design.response import valid_weights
from sdrbinary.design.rows import at
from sdrbinary.design.table import Source, Table, Terms, columns_read


@dataclass(frozen=True, eq=False)
class Roles:
    """The part that each column of a partition plays."""

    response: Source
    terms: Terms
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

    def grouping(self, option: str, frame: pd.DataFrame) -> pd.Series | None:
        names = getattr(self, option)
        return combined([exact_labels(frame[name], option) for name in names]) if names else None

    def table(self, frame: pd.DataFrame, states: Mapping[Hashable, State]) -> Table:
        return Table(
            response=response_of(self.response, frame),
            predictors=pick(frame, columns_read(self.terms.sources)),
            terms=self.terms,
            weights=None if self.weights is None else frame[self.weights],
            cluster=self.grouping("cluster", frame),
            strata=self.grouping("strata", frame),
            layout=self.layout,
            formula=self.formula,
            states=dict(states),
            event=self.event,
            response_rule=response_rule(self.response, frame),
        )


@dataclass(frozen=True, eq=False)
class Chunk:
    """n rows, of which m are used."""

    response: pd.Series
    weight: Floats
    """(n,) each, with their gaps."""
    incomplete: Mask
    used: Ints
    frame: pd.DataFrame
    """The rows used."""
    computed: dict[Hashable, Values]
    """The expressions on those rows."""
    gaps: dict[Hashable, int]
    imputed: dict[Hashable, int]

    def values(self, source: Source) -> Values:
        return self.computed[source.label] if source.expression else Values(self.frame[source.label])


@dataclass(frozen=True, eq=False)
class Reader:
    roles: Roles
    impute: bool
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

    def _needed_gaps(self, frame: pd.DataFrame, response: pd.Series, weight: Floats) -> dict[Hashable, Mask]:
        """Those that are never imputed."""
        roles = self.roles
        gaps = {roles.response.label: response.isna().to_numpy(), "weights": np.isnan(weight)}
        for option, names in (("cluster", roles.cluster), ("strata", roles.strata)):
            if names:
                missing = [exact_labels(frame[name], option).isna().to_numpy() for name in names]
                gaps[":".join(map(str, names))] = np.logical_or.reduce(missing)
        return gaps

    def __call__(self, frame: pd.DataFrame) -> Chunk:
        roles, offsets = self.roles, self.roles.terms.all_offsets
        response = evaluate(roles.response, frame, {}).as_column(roles.response.label, frame.index)
        weight = np.ones(len(frame)) if roles.weights is None else valid_weights(frame[roles.weights])
        gaps = {} if self.is_complete else self._needed_gaps(frame, response, weight)
        imputed: dict[Hashable, Mask] = {}
        in_offsets = {*columns_read(offsets), *(source.label for source in offsets)}

        def note(name: Hashable, missing: Mask) -> None:
            if missing.any():
                (imputed if self.impute and name not in in_offsets else gaps)[name] = missing

        def incomplete() -> Mask:
            return np.logical_or.reduce([np.zeros(len(frame), dtype=bool), *gaps.values()])

        for name in () if self.is_complete else columns_read(roles.terms.sources):
            note(name, frame[name].isna().to_numpy())
        tried = np.flatnonzero(~incomplete() & (weight > 0))
        rows, computed = at(frame, tried), {}
        for source in (source for source in self.sources if source.expression):
            computed[source.label] = values = evaluate(source, rows, dict(self.states.get(source.label, {})))
            undefined = np.zeros(len(frame), dtype=bool)
            undefined[tried] = values.missing & rows[list(source.reads)].notna().all(axis=1).to_numpy()
            note(source.label, undefined)
        lacking = incomplete()
        left = np.flatnonzero(~lacking[tried])
        used = tried[left]
        return Chunk(
            response,
            weight,
            lacking,
            used,
            at(rows, left),
            {label: Values(at(values.cells, left)) for label, values in computed.items()},
            {name: int(missing.sum()) for name, missing in gaps.items() if missing.any()},
            {name: int(missing[used].sum()) for name, missing in imputed.items()},
        )
