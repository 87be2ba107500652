"""From a table to its design: code it, standardise it, merge and order its rows, and read its weights."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError, DataProblem
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.core.sampling import Survey
from sdrbinary.core.weights import are_whole, interpret
from sdrbinary.core.wording import quoted
from sdrbinary.design.adjusting import collinear_columns, constant_column, matched_sets
from sdrbinary.design.canonical import canonical_rows, extremes, standardized
from sdrbinary.design.columns import is_ordered
from sdrbinary.design.encoder import Scaled
from sdrbinary.design.grouping import without_lonely_strata
from sdrbinary.design.learning import CodedTable
from sdrbinary.design.prepared import Design
from sdrbinary.design.ranges import ranges_of
from sdrbinary.design.rows import at
from sdrbinary.design.screening import row_counters
from sdrbinary.design.snapshot import Snapshot
from sdrbinary.design.table import Table, columns_read


def _numbered(terms: tuple[Hashable, ...], kept: Mask) -> tuple[Ints, list[Hashable]]:
    """The number of each kept column's term, and the terms in that order."""
    numbers: dict[Hashable, int] = {}
    term = [numbers.setdefault(label, len(numbers)) for label in compress(terms, kept)]
    return np.array(term, dtype=np.intp), list(numbers)


def _adjusting(coded: CodedTable, x: Floats, names: list[Hashable]) -> tuple[Scaled, Floats | None]:
    """Indicators of gaps that add nothing are left out, as is any such column in a part of a table."""
    encoder, rows, weight = coded.adjust_encoder, coded.rows, coded.relative
    if not encoder.names:
        return Scaled(encoder, np.zeros(0), np.zeros(0), np.zeros(0, dtype=bool)), None
    if not rows.table.is_part:
        n_observations = rows.counts[rows.used].sum()
        if problems := matched_sets(coded.adjust_matrix, encoder.terms, n_observations):
            raise DataError(problems)
    z, means, scales, varies = standardized(coded.adjust_matrix, weight, True)
    optional = np.full(len(varies), rows.table.is_part)
    optional[encoder.indicators] = True
    varying = list(compress(encoder.names, varies))
    independent, problems = collinear_columns(
        z, varying, _numbered(encoder.terms, varies)[0], optional[varies], x, names
    )
    problems += map(constant_column, compress(encoder.names, ~varies & ~optional))
    if problems:
        raise DataError(problems)
    varies[varies] = independent
    return Scaled(encoder, means, scales, varies), z[:, independent] if independent.any() else None


def _cautions(coded: CodedTable, varies: Mask) -> list[DataProblem]:
    rows, names = coded.rows, coded.encoder.names
    cautions = [rows.warning()] if rows.n_missing else []
    if constant := list(compress(names, ~varies)):
        facts = f"Constant over the rows used, so given a loading of zero: {quoted(constant)}."
        cautions.append(DataProblem("constant", constant[0], facts))
    return cautions + row_counters(coded.matrix, names, len(rows.weight))


def _unread(table: Table) -> dict[Hashable, pd.Series]:
    """They are not copied, since a formula may read a few columns of a large table."""
    if table.whole is None:
        return {}
    read = set(table.predictors.columns.tolist())
    return {name: table.whole[name] for name in table.whole.columns.tolist() if name not in read}


def survey_of(table: Table, rows: Ints) -> Survey | None:
    """With the strata in the order in which these rows first show them."""
    if table.survey is None or table.strata is None:
        return None
    known = table.survey.loc[table.strata.iloc[rows].unique().tolist()]
    return Survey(known["drawn"].to_numpy(), known["fraction"].to_numpy())


def canonical_order(rows: Sample, adjust_terms: tuple[Hashable, ...]) -> tuple[Ints, Ints]:
    """Of standardised `rows`: the distinct ones in order, and the place of each row among those."""
    relative, parts = rows.weight / rows.weight.max(), [(rows.x, rows.term)]
    if rows.adjust is not None:
        parts.append((rows.adjust, _numbered(adjust_terms, np.ones(len(adjust_terms), dtype=bool))[0]))
    if rows.offset is not None:
        spread = standardized(rows.offset[:, None], relative, True)[0]
        parts.append((spread, np.arange(spread.shape[1])))
    groupings = [codes for codes in (rows.cluster, rows.stratum) if codes is not None]
    return canonical_rows(parts, rows.label, groupings, relative)


def merged_rows(rows: Sample, x: Floats, order: Ints, row_map: Ints) -> Sample:
    """`rows` in their `canonical_order`, with the predictors `x`, which are in that order already."""
    merged = replace(replace(rows, x=rows.x[:, :0]).take(order), x=x)
    cluster, stratum = (
        None if codes is None else pd.factorize(codes)[0] for codes in (merged.cluster, merged.stratum)
    )
    weight, units = np.bincount(row_map, rows.weight).astype(float), _units(row_map, rows.weight)
    return replace(merged, weight=weight, units=units, cluster=cluster, stratum=stratum)


def build_design(
    table: Table, *, standardize: bool = True, missing: str = "drop", weight_type: str | None = None
) -> Design:
    coded = CodedTable(table, missing, weight_type)
    rows, asked, classes, encoder, weights = (
        coded.rows,
        table.asked,
        coded.classes,
        coded.encoder,
        coded.weight,
    )
    if coded.offset is not None and len(classes.labels) > 2:
        raise ValueError(f"offset needs a response of two classes, but this one has {classes.found()}.")
    ends = extremes(coded.matrix)
    x, means, scales, varies = standardized(coded.matrix, coded.relative, standardize, ends)
    if not varies.any():
        facts = f"Every predictor is constant over the rows used: {quoted(encoder.names)}."
        dropped = [rows.dropped.too_few()] if rows.n_missing else []
        raise DataError([DataProblem("constant", None, facts), *dropped])
    cautions = [] if table.is_part else _cautions(coded, varies)
    predictors = Scaled(encoder, means, scales, varies)
    computed = columns_read(source for source in asked.sources if source.expression)
    snapshot = Snapshot.of(rows.frame, predictors, coded.matrix, computed)
    ranges = ranges_of(rows.frame, encoder, *ends)
    del coded.matrix, rows.frame  # frees a copy of the table

    term, labels = _numbered(encoder.terms, varies)
    if constant := asked.keep.difference(labels) if not table.is_part else None:
        raise ValueError(f"keep names {quoted(constant)}, which is constant over the rows used.")
    adjusting, adjust = _adjusting(coded, x, list(compress(encoder.names, varies)))
    sample = Sample(
        x=x,
        label=classes.label,
        weight=weights,
        term=term,
        n_classes=len(classes.labels),
        cluster=coded.cluster,
        stratum=coded.stratum,
        adjust=adjust,
        offset=coded.offset,
        keep=tuple(number for number, label in enumerate(labels) if label in asked.keep),
    )
    offsets, user_offset = coded.offsets, coded.user_offset
    del x, coded
    order, row_map = canonical_order(sample, tuple(compress(adjusting.encoder.terms, adjusting.kept)))
    # The two copies of the table are a fit's peak of memory, so the first goes before anything else is made.
    x, sample = sample.x.take(order, axis=0), replace(sample, x=np.empty((sample.n_rows, 0)))
    sample = merged_rows(sample, x, order, row_map)
    sample = replace(sample, survey=survey_of(table, rows.used[order]))
    sample, reading = interpret(sample, weight_type, table.weights is None or are_whole(weights))
    return Design(
        sample=without_lonely_strata(sample) if table.is_part else sample,
        reading=reading,
        predictors=predictors,
        adjusting=adjusting,
        offsets=offsets,
        asked=asked,
        snapshot=snapshot,
        named=asked.named,
        layouts=asked.layouts,
        standardize=standardize,
        response=table.response_name,
        classes=classes.labels,
        ordered=is_ordered(table.response),
        response_rule=table.response_rule,
        ranges=ranges,
        unread=_unread(table),
        term_variables={term: at(column, rows.used) for term, column in table.term_variables.items()},
        class_counts=tuple(np.bincount(classes.label, weights).tolist()),
        user_weights=None if table.weights is None else weights,
        user_offset=user_offset,
        rows=rows.used,
        row_map=row_map,
        n_rows=len(table.predictors),
        n_missing=rows.n_missing,
        imputed=rows.imputed,
        cautions=tuple(cautions),
        design_columns=table.design_columns,
    )


def _units(row_map: Ints, weights: Floats) -> Floats:
    """(Σw)² / Σw² over the rows that were merged into each."""
    if row_map.max() + 1 == len(row_map):
        return np.ones(len(row_map))
    parts = weights / np.bincount(row_map, weights)[row_map]
    return np.round(1 / np.bincount(row_map, parts**2), 9)
