"""The user's data and the terms asked of them, before anything is learned from the cells."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from sdrbinary.core.sample import Ints
from sdrbinary.design.expressions import Expression, State


class Source(NamedTuple):
    """A column, or an expression of columns."""

    label: Hashable
    expression: Expression | None = None

    @property
    def reads(self) -> tuple[Hashable, ...]:
        return (self.label,) if self.expression is None else tuple(self.expression.columns.values())


class Term(NamedTuple):
    """A product of sources. Those that share a label are selected and tested together."""

    label: Hashable
    sources: tuple[Source, ...]
    scale: float = 1.0

    @classmethod
    def of_column(cls, name: Hashable) -> "Term":
        return cls(name, (Source(name),))


def sources_of(terms: Iterable[Term]) -> list[Source]:
    return list({source.label: source for term in terms for source in term.sources}.values())


def columns_read(sources: Iterable[Source]) -> list[Hashable]:
    return list(dict.fromkeys(name for source in sources for name in source.reads))


@dataclass(frozen=True, eq=False)
class Model:
    """What a call asks for: the part that each column plays. It is known from the columns' names alone."""

    predictors: tuple[Term, ...]
    adjusting: tuple[Term, ...] = ()
    offsets: tuple[Source, ...] = ()
    """Those of the formula."""
    offset_column: Source | None = None
    """That of the option, if it names a column."""
    keep: frozenset[Hashable] = frozenset()
    """Labels of predictors."""
    is_coded: bool = False
    """Whether the columns are those of a `ModelMatrix`."""
    named: bool = True
    """Whether the table had column names."""
    layout: tuple[Hashable, ...] = ()
    """The columns of X as it was passed, by which an array of new rows is read. A formula has none."""
    formula: str | None = None
    event: Any = None
    """The label of the event, if the user named it."""

    @property
    def all_offsets(self) -> tuple[Source, ...]:
        return self.offsets if self.offset_column is None else (*self.offsets, self.offset_column)

    @cached_property
    def sources(self) -> list[Source]:
        return sources_of((*self.predictors, *self.adjusting, Term("offset", self.all_offsets)))

    @cached_property
    def reads(self) -> list[Hashable]:
        return columns_read(self.sources)

    @property
    def layouts(self) -> list[tuple[Hashable, ...]]:
        layout, read = self.layout or tuple(self.reads), set(self.reads)
        return [layout, tuple(name for name in layout if name in read)]


class ResponseRule(NamedTuple):
    """How to compute the response of new rows, with all that it took from the fitted rows held fixed."""

    source: Source
    state: State


@dataclass(frozen=True, eq=False)
class Table:
    """Columns paired row by row, but not yet checked cell by cell."""

    response: pd.Series
    predictors: pd.DataFrame
    """Every column that the terms read."""
    asked: Model
    weights: pd.Series | None = None
    cluster: pd.Series | None = None
    strata: pd.Series | None = None
    offset: pd.Series | None = None
    """Only one that was passed as values."""
    is_part: bool = False
    """Whether these are some rows of a table that has passed the guards, which a part need not pass."""
    weights_repeat: bool = False
    """Whether a whole-number weight is known to mean that its row is repeated, as in scikit-learn."""
    survey: pd.DataFrame | None = None
    """By the label of each stratum, the `drawn` and `fraction` of a `Survey`."""
    states: dict[Hashable, State] | None = None
    """By source, what its transforms have already learned from other rows."""
    response_rule: ResponseRule | None = None
    """If the formula computes the response."""
    whole: pd.DataFrame | None = None
    """The user's table, with the columns that the fit does not read."""
    term_variables: Mapping[str, pd.Series] = field(default_factory=dict)
    """Those of a `ModelMatrix`."""

    @property
    def response_name(self) -> str:
        return "y" if self.response.name is None else str(self.response.name)

    @property
    def design_columns(self) -> dict[str, Hashable]:
        columns = {"weights": self.weights, "cluster": self.cluster, "strata": self.strata}
        return {option: column.name for option, column in columns.items() if column is not None}

    def take(self, rows: Ints) -> "Table":
        names = ("response", "predictors", "weights", "cluster", "strata", "offset")
        parts = {name: getattr(self, name).take(rows) for name in names if getattr(self, name) is not None}
        return replace(self, is_part=True, survey=None, whole=None, term_variables={}, **parts)
