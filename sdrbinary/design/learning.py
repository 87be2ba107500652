"""Learn how to code a table's terms, and gather every reason to refuse it into one error."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError, Problem
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.core.weights import are_whole
from sdrbinary.design import screening
from sdrbinary.design.columns import as_categorical, as_numbers, is_numeric, is_plain_number
from sdrbinary.design.encoder import Encoder, is_repeatable, products_of
from sdrbinary.design.expressions import State
from sdrbinary.design.factors import Factor, Values, evaluate, in_table_order
from sdrbinary.design.frames import check_unique, pick
from sdrbinary.design.grouping import cluster_problems, nested, stratum_problems
from sdrbinary.design.response import Classes, unstated_weights
from sdrbinary.design.rows import Rows, at
from sdrbinary.design.table import Source, Table, Term, columns_read, sources_of

_OF_FEW_ROWS = ("one class", "small class", "few clusters", "lonely stratum")
"""The problems that dropping rows can cause."""


@dataclass(frozen=True, eq=False)
class Coded:
    """The m rows used, as numbers."""

    rows: Rows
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
    imputed: dict[Hashable, int]
    """The cells, by column, and by transform where that made more."""


class _Learner:
    """A source with a problem is passed over, so that the problems of the others are found too."""

    def __init__(self, table: Table, impute: bool, weight_type: str | None) -> None:
        self.table, self.impute, frame = table, impute, table.predictors
        self.problems: list[Problem] = []
        self.faulty: set[Hashable] = set()
        self.imputed: dict[Hashable, Mask] = {}
        self.values: dict[Hashable, Values] = {}
        self.states: dict[Hashable, State] = dict(table.states or {})
        self.unrepeatable: set[Hashable] = set()
        self.in_offsets = {
            *columns_read(table.terms.all_offsets),
            *(s.label for s in table.terms.all_offsets),
        }
        names, empty = frame.columns.tolist(), frame.isna().to_numpy(dtype=bool)
        self.plain = set(compress(names, map(is_plain_number, frame.dtypes.tolist())))
        # The gaps of a model matrix are told by term, since its columns are not the user's.
        terms = table.terms.predictors + table.terms.adjusting
        owner = {s.label: term.label for term in terms for s in term.sources if table.terms.is_coded}
        gaps: dict[Hashable, Mask] = {}
        for j in np.flatnonzero(empty.any(axis=0)) if empty.any() else ():
            name = owner.get(names[j], names[j])
            gaps[name] = gaps.get(name, False) | empty[:, j]
        self.rows = Rows.of(table, weight_type)
        if not impute:  # imputing makes such a column a constant, as it must for a fold of a table
            self.refuse(screening.empty_column(name) for name, missing in gaps.items() if missing.all())
        bare = [s.label for s in sources_of(terms) if s.expression is None and s.label not in self.faulty]
        bare = [name for name in bare if name not in gaps or not gaps[name].all()]
        self.refuse(screening.screen(pick(frame, bare), self.rows.counts.sum()))
        sources = list(filter(self.is_sound, table.terms.sources))
        is_whole = not gaps and len(self.rows.used) == len(frame)
        computed = [] if is_whole else [source for source in sources if source.expression]
        found = {source.label: in_table_order(source, frame) for source in computed}
        self.ordered = {label: values for label, values in found.items() if values}
        # Such a term has gaps of its own, in other rows than those of the columns that it reads.
        rowwise = set(columns_read(source for source in sources if source.label not in self.ordered))
        for name, missing in gaps.items():
            if not self.ordered or name in rowwise:
                self.note_gaps(name, missing)

    def refuse(self, problems: Iterable[Problem]) -> None:
        if not self.table.is_part:
            self.problems += problems
            self.faulty = {problem.column for problem in self.problems}

    def is_sound(self, source: Source) -> bool:
        return not self.faulty or self.faulty.isdisjoint((source.label, *source.reads))

    def note_gaps(self, name: Hashable, missing: Mask) -> None:
        if name in self.faulty:
            return
        if self.impute and name not in self.in_offsets:
            self.imputed[name] = missing
        else:
            self.rows.leave_out(name, missing)

    def evaluate(self, sources: list[Source]) -> None:
        """Transforms learn from the rows still in use. Where one gives NaN, as log(-1), that is a gap too."""
        used = self.rows.used
        frame, n_observations = at(self.table.predictors, used), self.rows.counts[used].sum()
        for source in filter(self.is_sound, sources):
            name = source.label
            state, whole = self.states.setdefault(name, {}), self.ordered.get(name)
            values = replace(whole, cells=at(whole.cells, used)) if whole else evaluate(source, frame, state)
            self.values[name] = values
            if isinstance(values.cells, pd.Series) and values.missing.all():
                self.refuse([screening.empty_column(name)])
            elif isinstance(values.cells, pd.Series) and not is_numeric(values.cells):
                self.refuse(screening.screen(values.cells.to_frame(name), n_observations))
            undefined = np.zeros(len(self.table.predictors), dtype=bool)
            known = whole is not None or frame[list(source.reads)].notna().all(axis=1).to_numpy()
            undefined[used] = values.missing & known
            self.note_gaps(name, undefined)
        left = np.searchsorted(used, self.rows.used)
        self.values = {
            name: replace(values, cells=at(values.cells, left)) for name, values in self.values.items()
        }

    def factor(self, source: Source, frame: pd.DataFrame, used: Ints, weight: Floats) -> Factor:
        name, whole = source.label, self.table.predictors
        if source.expression is None and name in self.plain:
            return Factor(source, names=(name,))
        if source.expression is None:
            column = whole[name]
            column = column if is_numeric(column) else pd.Series(as_categorical(name, column))
            self.values[name] = Values(at(column, used))
            return Factor.learn(source, {}, self.values[name], weight)
        factor = Factor.learn(source, self.states[name], self.values[name], weight)
        if name in self.ordered or not is_repeatable(factor, frame, self.values[name]):
            self.unrepeatable.add(name)
        elif factor.levels is not None and len(frame) < len(whole):
            with suppress(ValueError):  # a row left out may be one that the transform cannot take
                seen = evaluate(source, whole, factor.state).cells.dropna().unique().tolist()
                others = [level for level in seen if level not in factor.levels + factor.empty]
                factor = replace(factor, empty=(*factor.empty, *others))
        return factor

    def coded(self) -> Coded:
        table, terms, used = self.table, self.table.terms, self.rows.used
        frame, weight = at(table.predictors, used), self.rows.weight[used]
        weight /= weight.max()
        sources = filter(self.is_sound, terms.sources)
        factors = {source.label: self.factor(source, frame, used, weight) for source in sources}
        classes = Classes.of(at(table.response, used), self.rows.counts[used])

        def values(factor: Factor) -> Values:
            return self.values.get(factor.label) or Values(frame[factor.label])

        def block(part: Iterable[Term], spanned: set[frozenset[Hashable]]) -> tuple[Encoder, Floats]:
            sound = [term for term in part if not self.faulty or all(map(self.is_sound, term.sources))]
            if not sound:
                return Encoder(()), np.empty((len(frame), 0))
            products = tuple(products_of(sound, factors, spanned))
            encoder = Encoder(products, unrepeatable=frozenset(self.unrepeatable))
            matrix = encoder.code(frame, len(frame), values)
            self.problems += screening.infinite_columns(matrix, encoder.coded_names, frame.index)
            self.refuse(
                screening.copies_of_response(matrix, encoder.coded_terms, classes.label, table.response_name)
            )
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
        cluster = None if table.cluster is None else pd.factorize(at(table.cluster, used))[0]
        stratum = None if table.strata is None else pd.factorize(at(table.strata, used))[0]
        if cluster is not None and stratum is not None:
            cluster = nested(cluster, stratum)
        self.check_rows(classes, cluster)
        offset = self.total_offset(parts, frame.index, used)
        if self.problems:
            raise DataError(self.problems)
        classes = classes.with_event(table.event)
        check_unique(adjusting[0].names + predictors[0].names)
        imputed = {name: n for name, missing in self.imputed.items() if (n := int(missing[used].sum()))}
        return Coded(self.rows, classes, cluster, stratum, *predictors, *adjusting, offsets, offset, imputed)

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

    def check_rows(self, classes: Classes, cluster: Ints | None) -> None:
        table = self.table
        problems = classes.problems(table.response_name, table.is_part)
        if table.cluster is not None and cluster is not None and not (problems or table.is_part):
            problems = cluster_problems(cluster, classes, table.cluster.name)
        if table.strata is not None and table.survey is None and not (problems or table.is_part):
            used = self.rows.used
            problems = stratum_problems(at(table.strata, used), cluster, self.rows.counts[used])
        too_few = problems and problems[0].kind in _OF_FEW_ROWS
        self.problems += [*problems, self.rows.too_few()] if too_few and self.rows.n_missing else problems


def code_table(table: Table, missing: str, weight_type: str | None) -> Coded:
    learner = _Learner(table, missing == "impute", weight_type)
    rows, computed = learner.rows, [source for source in table.terms.sources if source.expression]
    if computed and len(rows.used):
        learner.evaluate(computed)
    if rows.n_missing and missing == "raise":
        learner.problems.append(rows.dropped.refusal())
    if len(rows.used) == 0:
        raise DataError([*learner.problems, rows.too_few()])
    weight = rows.weight[rows.used]
    if weight_type is None and not table.weights_repeat and are_whole(weight) and weight.max() > 1.5:
        learner.refuse([unstated_weights(weight, "weights")])
    return learner.coded()
