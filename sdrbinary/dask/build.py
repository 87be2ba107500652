"""From a Dask frame to its design.

The gathered rows show every level and every kind of bad cell, so the usual code learns the encoding from
them. Whatever is a count, a mean or a variance is then replaced by that of the whole table.
"""

from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.blocks import Sums, added
from sdrbinary.core.conditions import DataError
from sdrbinary.core.sample import Floats, Ints, Sample, copies_of
from sdrbinary.core.source import RowSource
from sdrbinary.core.weights import Reading, are_counts
from sdrbinary.core.wording import quoted
from sdrbinary.dask.arguments import PartitionedTable
from sdrbinary.dask.census import Census, take_census
from sdrbinary.dask.counts import Counts
from sdrbinary.dask.moments import ColumnMoments, rescaled
from sdrbinary.dask.reading import ChunkReader
from sdrbinary.dask.source import Coder, PartitionedSource, chunk_rows, coded
from sdrbinary.design.arguments import response_of, response_rule
from sdrbinary.design.build import build_design
from sdrbinary.design.columns import as_labels
from sdrbinary.design.encoder import Product, Scaled, is_repeatable
from sdrbinary.design.expressions import State
from sdrbinary.design.factors import Factor, Values, evaluate, in_table_order
from sdrbinary.design.frames import pick
from sdrbinary.design.prepared import Design
from sdrbinary.design.rows import RowSelection
from sdrbinary.design.screening import finite, row_counters
from sdrbinary.design.table import Source, Table

_OVERSAMPLED = (
    "Rows of the Dask frame repeat as if they had been oversampled, and copies cannot be merged across "
    "partitions. Fit the original rows, with sampling weights if need be, or give the copies of a row one "
    "cluster. If every row is an independent observation, pass weight_type='frequency'."
)


@dataclass(frozen=True, eq=False)
class PartitionedDesign(Design):
    """Its `sample`, `frame` and `rows` are the gathered rows, weighted to stand for the table."""

    partitioned: PartitionedTable
    remote: PartitionedSource | None
    """None if the table is so small that every row used was gathered."""

    @property
    def source(self) -> RowSource:
        return self.remote or self.sample

    @property
    def class_rows(self) -> Ints:
        return self.remote.counts.rows.astype(np.intp) if self.remote else super().class_rows

    @property
    def n_used(self) -> int:
        return self.remote.n_rows if self.remote else len(self.rows)

    @property
    def weights(self) -> Floats:
        return self.sample.weight / self.reading.scale if self.remote else super().weights

    def rescaled(self, scales: Floats) -> Design:
        design = super().rescaled(scales)
        assert isinstance(design, PartitionedDesign)
        if self.remote is None or design is self:
            return design
        return replace(design, remote=self.remote.rescaled(design.for_new_rows(), scales))


def _refuse_across_rows(labels: list[Hashable]) -> None:
    if labels:
        raise ValueError(
            f"{quoted(labels)} depends on the other rows of the table, which a Dask frame holds in other "
            "partitions. Compute that column before fitting. A predictor can use center(), scale() or poly()."
        )


def _check_row_by_row(sources: list[Source], frame: pd.DataFrame, states: dict[Hashable, State]) -> None:
    def reads_others(source: Source) -> bool:
        if in_table_order(source, frame):
            return True
        values = evaluate(source, frame, state := states.get(source.label, {}))
        return not is_repeatable(Factor.learn(source, state, values, np.ones(len(frame))), frame, values)

    _refuse_across_rows([source.label for source in sources if source.expression and reads_others(source)])


def _learned_states(census: Census) -> dict[Hashable, State]:
    """Transforms learn from the uniform sample, with the extremes of their columns."""
    gathered, states = census.gathered, {}
    chunk = gathered.reader(gathered.frame)
    is_uniform = gathered.arrival[chunk.used] < gathered.cutoffs(chunk)[0]
    for source in gathered.reader.unlearned:
        cells = chunk.frame[list(source.reads)].select_dtypes("number")
        is_extreme = ((cells == cells.min()) | (cells == cells.max())).to_numpy(bool, na_value=False)
        rows = np.union1d(np.flatnonzero(is_uniform), is_extreme.argmax(axis=0))
        states[source.label] = State()
        evaluate(source, chunk.frame.iloc[rows], states[source.label])
    return states


def _census(table: PartitionedTable, missing: str, weight_type: str | None) -> Census:
    """In one pass, or in two if a transform has to learn from the rows before it can be counted."""
    are_copies = weight_type == "frequency" and table.reader.weights is not None
    reader = replace(table.reader, impute=missing == "impute", are_counts=are_copies)
    response = reader.response
    if response.expression and response.expression.is_stateful:
        _refuse_across_rows([response.label])
    census = take_census(table.partitions, reader)
    states = _learned_states(census) if reader.unlearned else {}
    _check_row_by_row([response, *reader.asked.sources], reader(census.gathered.frame).frame, states)
    if states:
        census = take_census(table.partitions, replace(reader, states=states))
    if census.n_missing and missing == "raise":
        raise DataError([census.dropped.refusal()])
    return census


def _known_moments(product: Product, census: Census) -> ColumnMoments | None:
    """Those of a term with one source follow from the census."""
    factor = product.factors[0]
    if len(product.factors) > 1 or (factor.levels is None) != (factor.label in census.moments):
        return None
    if factor.levels is None:
        own = census.moments[factor.label]
        return ColumnMoments(own.mass, product.scale * own.mean, product.scale**2 * own.squares)
    columns = product.columns(lambda _: Values(pd.Series(as_labels(factor.levels or ()))), False)
    return ColumnMoments.of(
        columns.T, np.array([census.levels[factor.label][level] for level in factor.levels])
    )


def _coded_moments(reader: ChunkReader, parts: list[Scaled], frame: pd.DataFrame, _: object) -> Sums | None:
    if not len((chunk := reader(frame)).used):
        return None
    moments = []
    for part in parts:
        matrix = finite(coded(part, chunk), part.encoder.coded_names, chunk.frame.index)
        moments.append(ColumnMoments.of(matrix.T, chunk.weight[chunk.used]))
    return tuple(moments)


def _moments(table: PartitionedTable, census: Census, parts: list[Scaled]) -> Sums:
    """Of each part's coded columns. Those of an interaction take a pass."""
    known = [[_known_moments(product, census) for product in part.encoder.products] for part in parts]
    if all(map(all, known)):
        return tuple(ColumnMoments.joined(filter(None, each)) for each in known)
    size = chunk_rows(sum(len(part.means) for part in parts))
    return table.partitions.total(partial(_coded_moments, census.gathered.reader, parts), added, size) or ()


def _with_shares(part: Scaled, census: Census) -> Scaled:
    """With each level's share of the whole table, by which a level without rows is scored."""

    def counted(factor: Factor) -> Factor:
        if factor.levels is None or factor.label in census.moments:
            return factor
        totals = np.array([census.levels[factor.label][level] for level in factor.levels])
        return replace(factor, shares=totals / totals.sum())

    products = tuple(p._replace(factors=tuple(map(counted, p.factors))) for p in part.encoder.products)
    return replace(part, encoder=replace(part.encoder, products=products))


def _standing_for(rows: Sample, chance: Floats, counts: Counts, reading: Reading) -> Sample:
    """These rows, each gathered with that `chance` (m,), under weights that give the table's class totals."""

    def inflated(values: Floats, totals: Floats) -> Floats:
        return values / chance * (totals / np.bincount(rows.label, values / chance))[rows.label]

    weight = inflated(rows.weight, counts.weights * reading.scale)
    return replace(
        rows, weight=weight, units=None if rows.units is None else inflated(rows.units, counts.rows)
    )


def _remote(
    table: PartitionedTable, census: Census, counts: Counts, chunk: RowSelection, base: Design
) -> dict[str, Any]:
    """The fields in which the table's design differs from `base`, which is that of the gathered `chunk`."""
    gathered, reading = census.gathered, counts.reading
    learned = {"predictors": base.predictors} | (
        {"adjusting": base.adjusting} if base.adjusting.kept.size else {}
    )
    moments, parts = _moments(table, census, list(learned.values())), dict[str, Any]()
    for (name, part), own, scaled in zip(learned.items(), moments, (base.standardize, True), strict=False):
        parts[name] = _with_shares(
            rescaled(part, coded(part, chunk), own, counts.weights.sum(), scaled), census
        )
    coder = Coder(
        replace(gathered.reader, is_complete=not census.gaps),
        replace(base.for_new_rows(), classes=counts.labels, **parts),
        base.sample.term,
        base.sample.keep,
        reading.scale if reading.kind == "sampling" else None,
        counts.clusters,
        counts.strata,
    )
    rows, arrival = replace(coder(chunk), table_sampling=counts.sampling), gathered.arrival[chunk.used]
    uniform, balanced = gathered.cutoffs(chunk)
    in_balance = rows.arrived(gathered.first_copies(chunk), balanced, np.random.default_rng(0))
    latest = np.maximum(uniform, balanced * copies_of(rows.draws))
    # A witness that is in neither sample stands for itself alone.
    chance = np.where(arrival < latest, -np.expm1(-latest), 1.0)
    return parts | {
        "remote": PartitionedSource(
            table.partitions, coder, counts, rows.take(arrival < uniform), in_balance
        ),
        "sample": _standing_for(rows, chance, counts, reading),
        "reading": reading,
        "class_counts": tuple(counts.weights.tolist()),
        "user_weights": None if table.reader.weights is None else base.user_weights,
        "row_map": np.arange(rows.n_rows),
    }


def _ungrouped(table: Table, chunk: RowSelection) -> Table:
    """With the same rows in use, but no clusters or strata: the gathered rows hold too little of each."""
    weight = np.where(chunk.incomplete, 0.0, chunk.weight)
    return replace(table, weights=pd.Series(weight), cluster=None, strata=None)


def partitioned_design(
    table: PartitionedTable, *, standardize: bool, missing: str, weight_type: str | None
) -> PartitionedDesign:
    census = _census(table, missing, weight_type)
    reader, frame = census.gathered.reader, census.gathered.frame
    rows, chunk = reader.table(response_of(reader.response, frame), frame), reader(frame)
    rule = response_rule(reader.response, frame)
    rows = replace(rows, predictors=pick(frame, reader.asked.reads), response_rule=rule)
    weight = chunk.weight[chunk.used]
    counts = Counts(census, rows.response, weight, weight_type)
    is_whole = len(chunk.used) == counts.rows.sum()
    may_be_copies = are_counts(weight_type, weight) and not reader.cluster
    base = build_design(
        rows if is_whole else _ungrouped(rows, chunk),
        standardize=standardize,
        missing=missing,
        weight_type=weight_type if is_whole or may_be_copies else weight_type or "sampling",
    )
    if base.reading.kind == "copies" and not is_whole:
        raise ValueError(_OVERSAMPLED)
    constant = [caution for caution in base.cautions if caution.kind == "constant"]
    counters = row_counters(coded(base.predictors, chunk), base.encoder.coded_names, census.n_rows)
    parts: dict[str, Any] = {field.name: getattr(base, field.name) for field in fields(Design)}
    parts.update(
        {"remote": None} if is_whole else _remote(table, census, counts, chunk, base),
        n_rows=census.n_rows,
        n_missing=census.n_missing,
        imputed=census.imputed,
        cautions=(*counts.warnings, *constant, *counters),
        design_columns=rows.design_columns,
    )
    return PartitionedDesign(**parts, partitioned=table)
