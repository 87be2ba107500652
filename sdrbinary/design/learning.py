"""Learn how to code a table's terms, and gather every reason to refuse it into one error."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError, DataProblem
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.design import screening
from sdrbinary.design.columns import as_categorical, as_numbers, is_numeric, is_plain_number
from sdrbinary.design.encoder import Encoder, is_repeatable, products_of
from sdrbinary.design.expressions import State
from sdrbinary.design.factors import Factor, Values, evaluate, in_table_order
from sdrbinary.design.frames import check_unique, pick
from sdrbinary.design.grouping import group_codes, row_problems
from sdrbinary.design.response import Classes, unstated_weights
from sdrbinary.design.rows import RowSelection, at, check_not_empty
from sdrbinary.design.table import Source, Table, Term, columns_read, sources_of


@dataclass(frozen=True, eq=False)
class Coded:
    """The m rows used, as numbers."""

    rows: RowSelection
    classes: Classes
    cluster: Ints | None
    """Nested in the strata: one label in two of them is two clusters."""
    stratum: Ints | None
    encoder: Encoder
    matrix: Floats
    """(m, p)"""
    adjust_encoder: Encoder
    adjust_matrix: Floats
    """(m, a)"""
    offsets: dict[Hashable, Factor]
    offset: Floats | None
    """(m,): the total."""


class _Learner:
    """A source with a problem is passed over, so that the problems of the others are found too."""

    def __init__(self, table: Table, impute: bool, weight_type: str | None) -> None:
        self.table, self.impute, frame = table, impute, table.predictors
        self.problems: list[DataProblem] = []
        self.faulty: set[Hashable] = set()
        self.labels: dict[Hashable, Values] = {}
        self.states: dict[Hashable, State] = dict(table.states or {})
        self.unrepeatable: set[Hashable] = set()
        names, empty = frame.columns.tolist(), frame.isna().to_numpy(dtype=bool)
        self.plain = set(compress(names, map(is_plain_number, frame.dtypes.tolist())))
        # The gaps of a model matrix are told by term, since its columns are not the user's.
        terms = table.terms.predictors + table.terms.adjusting
        owner = {s.label: term.label for term in terms for s in term.sources if table.terms.is_coded}
        gaps: dict[Hashable, Mask] = {}
        for j in np.flatnonzero(empty.any(axis=0)) if empty.any() else ():
            name = owner.get(names[j], names[j])
            gaps[name] = gaps.get(name, False) | empty[:, j]
        check_not_empty(table)
        self.rows = RowSelection(table, weight_type, impute)
        if not impute:  # imputing makes such a column a constant, as it must for a fold of a table
            self.refuse(screening.empty_column(name) for name, missing in gaps.items() if missing.all())
        bare = [s.label for s in sources_of(terms) if s.expression is None and s.label not in self.faulty]
        bare = [name for name in bare if name not in gaps or not gaps[name].all()]
        if not table.is_part:
            self.refuse(screening.screen(pick(frame, bare), self.rows.counts.sum()))
        sources = list(filter(self.is_sound, table.terms.sources))
        is_whole = not gaps and len(self.rows.used) == len(frame)
        computed = [] if is_whole else [source for source in sources if source.expression]
        found = {source.label: in_table_order(source, frame) for source in computed}
        self.ordered = {label: values for label, values in found.items() if values}
        # Such a term has gaps of its own, in other rows than those of the columns that it reads.
        rowwise = set(columns_read(source for source in sources if source.label not in self.ordered))
        for name, missing in gaps.items():
            if name not in self.faulty and (not self.ordered or name in rowwise):
                self.rows.note_gaps(name, missing)

    def refuse(self, problems: Iterable[DataProblem]) -> None:
        if not self.table.is_part:
            self.problems += problems
            self.faulty = {problem.column for problem in self.problems}

    def is_sound(self, source: Source) -> bool:
        return not self.faulty or self.faulty.isdisjoint((source.label, *source.reads))

    def evaluated(self, used: Ints, source: Source, frame: pd.DataFrame) -> Values:
        """Transforms learn from these rows, which are those still in use."""
        name = source.label
        state, whole = self.states.setdefault(name, {}), self.ordered.get(name)
        values = whole.take(used) if whole else evaluate(source, frame, state)
        if isinstance(values.cells, pd.Series) and values.missing.all():
            self.refuse([screening.empty_column(name)])
        elif isinstance(values.cells, pd.Series) and not is_numeric(values.cells):
            self.refuse(screening.screen(values.cells.to_frame(name), self.rows.counts[used].sum()))
        # The gaps of a source that is refused must not drop rows.
        return Values(pd.Series(np.zeros(len(frame)))) if name in self.faulty else values

    def compute(self) -> None:
        if len(used := self.rows.used):
            computed = (source for source in self.table.terms.sources if source.expression)
            self.rows.compute(filter(self.is_sound, computed), partial(self.evaluated, used))

    def factor(self, source: Source, frame: pd.DataFrame, used: Ints, weight: Floats) -> Factor:
        name, whole = source.label, self.table.predictors
        if source.expression is None and name in self.plain:
            return Factor(source, names=(name,))
        if source.expression is None:
            column = whole[name]
            column = column if is_numeric(column) else pd.Series(as_categorical(name, column))
            self.labels[name] = Values(at(column, used))
            return Factor.learn(source, {}, self.labels[name], weight)
        values = self.rows.values(source)
        factor = Factor.learn(source, self.states[name], values, weight)
        if values.reads_neighbours or not is_repeatable(factor, frame, values):
            self.unrepeatable.add(name)
        elif factor.levels is not None and len(frame) < len(whole):
            with suppress(ValueError):  # a row left out may be one that the transform cannot take
                seen = evaluate(source, whole, factor.state).cells.dropna().unique().tolist()
                others = [level for level in seen if level not in factor.levels + factor.empty]
                factor = replace(factor, empty=(*factor.empty, *others))
        return factor

    def coded(self) -> Coded:
        table, terms, used = self.table, self.table.terms, self.rows.used
        frame, weight = self.rows.frame, self.rows.weight[used]
        weight /= weight.max()
        sources = filter(self.is_sound, terms.sources)
        factors = {source.label: self.factor(source, frame, used, weight) for source in sources}
        classes = Classes.of(at(table.response, used), self.rows.counts[used])

        def values(factor: Factor) -> Values:
            return self.labels.get(factor.label) or self.rows.values(factor.source)

        def block(part: Iterable[Term], spanned: set[frozenset[Hashable]]) -> tuple[Encoder, Floats]:
            sound = [term for term in part if not self.faulty or all(map(self.is_sound, term.sources))]
            if not sound:
                return Encoder(()), np.empty((len(frame), 0))
            products = tuple(products_of(sound, factors, spanned))
            encoder = Encoder(products, unrepeatable=frozenset(self.unrepeatable))
            matrix = encoder.code(frame, len(frame), values)
            self.problems += screening.infinite_columns(matrix, encoder.coded_names, frame.index)
            if not table.is_part:
                name = table.response_name
                self.refuse(screening.copies_of_response(matrix, encoder.coded_terms, classes.label, name))
            if self.impute and not self.problems:
                encoder = encoder.imputing(matrix, weight)
            return encoder, encoder.filled(matrix)

        # Adjusting terms go first: beside an adjusting g, the predictor f:g needs no columns for g itself.
        spanned: set[frozenset[Hashable]] = set()
        adjusting, predictors = block(terms.adjusting, spanned), block(terms.predictors, spanned)
        offsets = {
            source.label: factors[source.label] for source in terms.all_offsets if source.label in factors
        }
        parts = {name: values(factor).as_column(name, frame.index) for name, factor in offsets.items()}
        cluster, stratum = group_codes(table, used)
        self.problems += row_problems(self.rows, classes, cluster, self.rows.dropped)
        offset = self.total_offset(parts, frame.index, used)
        if self.problems:
            raise DataError(self.problems)
        classes = classes.with_event(table.event)
        check_unique(adjusting[0].names + predictors[0].names)
        return Coded(self.rows, classes, cluster, stratum, *predictors, *adjusting, offsets, offset)

    def total_offset(self, parts: dict[Hashable, pd.Series], index: pd.Index, used: Ints) -> Floats | None:
        columns = [
            as_numbers(source.label, parts[source.label])
            for source in self.table.terms.all_offsets
            if source.label in parts
        ]
        if self.table.offset is not None:
            columns.append(as_numbers("offset", at(self.table.offset, used)))
        if not columns:
            return None
        total = np.sum(columns, axis=0)
        self.problems += screening.infinite_columns(total[:, None], (next(iter(parts), "offset"),), index)
        return total


def code_table(table: Table, missing: str, weight_type: str | None) -> Coded:
    learner = _Learner(table, missing == "impute", weight_type)
    learner.compute()
    rows = learner.rows
    if rows.n_missing and missing == "raise":
        learner.problems.append(rows.dropped.refusal())
    if len(rows.used) == 0:
        raise DataError([*learner.problems, rows.too_few()])
    if table.weights is not None and not table.weights_repeat:
        learner.refuse(unstated_weights(rows.weight[rows.used], weight_type))
    return learner.coded()
