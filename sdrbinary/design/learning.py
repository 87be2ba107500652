"""Learn how to code a table's terms, and gather every reason to refuse it into one error."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError, DataProblem
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.design import screening
from sdrbinary.design.columns import as_categorical, as_numbers, is_numeric, is_plain_number
from sdrbinary.design.encoder import Encoder, Product, is_repeatable, products_of
from sdrbinary.design.expressions import State
from sdrbinary.design.factors import Factor, Values, evaluate, in_table_order
from sdrbinary.design.frames import check_unique, pick
from sdrbinary.design.grouping import group_codes, row_problems
from sdrbinary.design.offsets import Offsets
from sdrbinary.design.response import Classes, unstated_weights
from sdrbinary.design.rows import RowSelection, at, check_not_empty
from sdrbinary.design.table import Source, Table, Term, columns_read, sources_of


class CodedTable:
    """The m rows used, as numbers. A source with a problem is passed over, to find those of the others."""

    def __init__(self, table: Table, missing: str, weight_type: str | None) -> None:
        self._select_rows(table, missing == "impute", weight_type)
        rows = self.rows
        if len(used := rows.used):
            computed = (source for source in table.asked.sources if source.expression)
            rows.compute(filter(self._is_sound, computed), partial(self._evaluated, used))
        if rows.n_missing and missing == "raise":
            self.problems.append(rows.dropped.refusal())
        if len(used := rows.used) == 0:
            raise DataError([*self.problems, rows.dropped.too_few()])
        if table.weights is not None and not table.weights_repeat:
            self._refuse(unstated_weights(rows.weight[used], weight_type))

        self.weight = rows.weight[used]
        self.relative = self.weight / self.weight.max()  # so that their scale cannot overflow a sum
        sources = filter(self._is_sound, table.asked.sources)
        self.factors = {source.label: self._factor(source) for source in sources}
        self.classes = Classes.of(at(table.response, used), rows.counts[used])
        # Adjusting terms go first: beside an adjusting g, the predictor f:g needs no columns for g itself.
        spanned: set[frozenset[Hashable]] = set()
        self.adjust_encoder, self.adjust_matrix = self._block(table.asked.adjusting, spanned)
        self.encoder, self.matrix = self._block(table.asked.predictors, spanned)
        self.cluster, self.stratum = group_codes(table, used)
        self.problems += row_problems(rows, self.classes, self.cluster, rows.dropped)
        self.user_offset = (
            None if table.offset is None else as_numbers("offset", at(table.offset, used)).copy()
        )
        self.offset = self._total_offset()
        if self.problems:
            raise DataError(self.problems)
        self.classes = self.classes.with_event(table.asked.event)
        check_unique(self.adjust_encoder.names + self.encoder.names)

    def _select_rows(self, table: Table, impute: bool, weight_type: str | None) -> None:
        """Screen the columns, and note their gaps."""
        self.table, self.impute, frame = table, impute, table.predictors
        self.problems: list[DataProblem] = []
        self.faulty: set[Hashable] = set()
        self.labels: dict[Hashable, Values] = {}
        self.states: dict[Hashable, State] = dict(table.states or {})
        self.unrepeatable: set[Hashable] = set()
        names, empty = frame.columns.tolist(), frame.isna().to_numpy(dtype=bool)
        self.plain = set(compress(names, map(is_plain_number, frame.dtypes.tolist())))
        # The gaps of a model matrix are told by term, since its columns are not the user's.
        terms = table.asked.predictors + table.asked.adjusting
        owner = {s.label: term.label for term in terms for s in term.sources if table.asked.is_coded}
        gaps: dict[Hashable, Mask] = {}
        for j in np.flatnonzero(empty.any(axis=0)) if empty.any() else ():
            name = owner.get(names[j], names[j])
            gaps[name] = gaps.get(name, False) | empty[:, j]
        check_not_empty(table)
        self.rows = RowSelection(table, weight_type, impute)
        if not impute:  # imputing makes such a column a constant, as it must for a fold of a table
            self._refuse(screening.empty_column(name) for name, missing in gaps.items() if missing.all())
        bare = [s.label for s in sources_of(terms) if s.expression is None and s.label not in self.faulty]
        bare = [name for name in bare if name not in gaps or not gaps[name].all()]
        if not table.is_part:
            self._refuse(screening.screen(pick(frame, bare), self.rows.counts.sum()))
        sources = list(filter(self._is_sound, table.asked.sources))
        is_whole = not gaps and len(self.rows.used) == len(frame)
        computed = [] if is_whole else [source for source in sources if source.expression]
        found = {source.label: in_table_order(source, frame) for source in computed}
        self.ordered = {label: values for label, values in found.items() if values}
        # Such a term has gaps of its own, in other rows than those of the columns that it reads.
        rowwise = set(columns_read(source for source in sources if source.label not in self.ordered))
        for name, missing in gaps.items():
            if name not in self.faulty and (not self.ordered or name in rowwise):
                self.rows.note_gaps(name, missing)

    def _refuse(self, problems: Iterable[DataProblem]) -> None:
        if not self.table.is_part:
            self.problems += problems
            self.faulty = {problem.column for problem in self.problems}

    def _is_sound(self, source: Source) -> bool:
        return not self.faulty or self.faulty.isdisjoint((source.label, *source.reads))

    def _evaluated(self, used: Ints, source: Source, frame: pd.DataFrame) -> Values:
        """Transforms learn from these rows, which are those still in use."""
        name = source.label
        state, whole = self.states.setdefault(name, {}), self.ordered.get(name)
        values = whole.take(used) if whole else evaluate(source, frame, state)
        if isinstance(values.cells, pd.Series) and values.missing.all():
            self._refuse([screening.empty_column(name)])
        elif isinstance(values.cells, pd.Series) and not is_numeric(values.cells):
            self._refuse(screening.screen(values.cells.to_frame(name), self.rows.counts[used].sum()))
        # The gaps of a source that is refused must not drop rows.
        return Values(pd.Series(np.zeros(len(frame)))) if name in self.faulty else values

    def _factor(self, source: Source) -> Factor:
        name, whole, frame, weight = source.label, self.table.predictors, self.rows.frame, self.relative
        if source.expression is None and name in self.plain:
            return Factor(source, names=(name,))
        if source.expression is None:
            column = whole[name]
            column = column if is_numeric(column) else pd.Series(as_categorical(name, column))
            self.labels[name] = Values(at(column, self.rows.used))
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

    def _values(self, factor: Factor) -> Values:
        return self.labels.get(factor.label) or self.rows.values(factor.source)

    def _block(self, terms: Iterable[Term], spanned: set[frozenset[Hashable]]) -> tuple[Encoder, Floats]:
        """The encoder of these terms, and their model matrix."""
        table, frame = self.table, self.rows.frame
        sound = [term for term in terms if not self.faulty or all(map(self._is_sound, term.sources))]
        if not sound:
            return Encoder(()), np.empty((len(frame), 0))
        products = tuple(products_of(sound, self.factors, spanned))
        encoder = Encoder(products, unrepeatable=frozenset(self.unrepeatable))
        matrix = encoder.code(frame, len(frame), self._values)
        self.problems += screening.infinite_columns(matrix, encoder.coded_names, frame.index)
        if not table.is_part:
            label, name = self.classes.label, table.response_name
            self._refuse(screening.copies_of_response(matrix, encoder.coded_terms, label, name))
        if self.impute and not self.problems:
            encoder = encoder.imputing(matrix, self.relative)
        return encoder, encoder.filled(matrix)

    def _total_offset(self) -> Floats | None:
        index = self.rows.frame.index
        names = [source.label for source in self.table.asked.all_offsets if source.label in self.factors]
        columns = [
            as_numbers(name, self._values(self.factors[name]).as_column(name, index)) for name in names
        ]
        columns += [] if self.user_offset is None else [self.user_offset]
        if not columns:
            return None
        total = np.sum(columns, axis=0)
        self.problems += screening.infinite_columns(total[:, None], (*names, "offset"), index)
        return total

    @property
    def offsets(self) -> Offsets:
        asked, supplied = self.table.asked, self.user_offset is not None
        products = tuple(
            Product(each.label, (self.factors[each.label],), (True,)) for each in asked.all_offsets
        )
        name = " + ".join([str(each.term) for each in products] + ["given values"] * supplied)
        n_fixed = len(asked.offsets) if supplied or asked.offset_column else 0
        return Offsets(name or None, Encoder(products[:n_fixed]), Encoder(products[n_fixed:]), supplied)
