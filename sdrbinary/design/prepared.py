"""The design: a table prepared for the numerical core, with all that is needed to report on it."""

from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataProblem
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.core.weights import Reading
from sdrbinary.core.wording import not_a_column
from sdrbinary.design.columns import are_flags_as_text, as_labels, as_numbers, is_plain_number
from sdrbinary.design.containers import computed
from sdrbinary.design.encoder import Encoder, Scaled
from sdrbinary.design.frames import as_series, has_index, matched, paired_column
from sdrbinary.design.offsets import Offsets
from sdrbinary.design.ranges import Ranges, warn_if_far
from sdrbinary.design.screening import finite
from sdrbinary.design.snapshot import Snapshot
from sdrbinary.design.table import ResponseRule, Table, TermRoles, columns_read
from sdrbinary.design.variables import Variables


def completed(
    x: Floats, places: Mask, adjust: Floats | None, offset: Floats | None, index: pd.Index
) -> tuple[Covariates, Mask]:
    """With `x` at these `places` among the sample's columns, and zeros in the rows that have a gap."""
    parts = [x, adjust, None if offset is None else finite(offset[:, None], ("offset",), index)]
    incomplete = np.logical_or.reduce([np.isnan(part).any(axis=1) for part in parts if part is not None])
    for part in (part for part in parts if part is not None):
        part[incomplete] = 0.0
    if not places.all():
        x, narrow = np.zeros((len(x), len(places))), x
        x[:, places] = narrow
    return Covariates(x, adjust, offset), incomplete


@dataclass(frozen=True, eq=False)
class Design:
    """The model matrix has p columns; `sample` holds the q of them that vary. The rows used are m."""

    sample: Sample
    reading: Reading
    predictors: Scaled
    adjusting: Scaled | None
    offsets: Offsets
    asked: TermRoles
    snapshot: Snapshot
    named: bool
    """Whether the table had column names."""
    layout: tuple[Hashable, ...]
    standardize: bool
    response: str
    formula: str | None
    classes: tuple[Any, ...]
    """Of two, the event is the second."""
    ordered: bool
    """Whether the response declared an order of its classes, which no estimator uses."""
    response_rule: ResponseRule | None
    class_counts: tuple[float, ...]
    """In the user's weights."""
    user_weights: Floats | None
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
    ranges: Ranges
    unread: dict[Hashable, pd.Series]
    """The other columns of the user's table, with all its rows."""
    term_variables: dict[str, pd.Series]
    """For a model matrix from R: by term, the variable behind it in the rows used."""
    design_columns: dict[str, Hashable]
    """For each of "weights", "cluster" and "strata" that was given, the name of its column, or None."""

    # The model matrix

    @property
    def encoder(self) -> Encoder:
        return self.predictors.encoder

    @property
    def names(self) -> tuple[Hashable, ...]:
        return self.encoder.names

    @property
    def terms(self) -> tuple[Hashable, ...]:
        return self.encoder.terms

    @property
    def means(self) -> Floats:
        return self.predictors.means

    @property
    def scales(self) -> Floats:
        return self.predictors.scales

    @property
    def varies(self) -> Mask:
        return self.predictors.kept

    def terms_of(self, columns: Mask) -> list[Hashable]:
        """The terms that own any of these columns, in order."""
        return list(dict.fromkeys(compress(self.terms, columns)))

    def pad(self, values: Floats) -> Floats:
        """From a row per column of the sample to a row per column of the model matrix, with zeros."""
        padded = np.zeros((len(self.varies), *values.shape[1:]))
        padded[self.varies] = values
        return padded

    def per_unit(self, values: Floats) -> Floats:
        """Directions on the sample's scale, per unit of the original predictors."""
        return self.pad(values) / self.scales[:, None]

    def rescaled(self, scales: Floats) -> "Design":
        """With the sample's columns divided by these (q,) scales."""
        if (scales == 1).all():
            return self
        predictors = replace(
            self.predictors, scales=self.scales * np.where(self.varies, self.pad(scales), 1.0)
        )
        return replace(self, sample=replace(self.sample, x=self.sample.x / scales), predictors=predictors)

    # The columns of `sample.adjust`

    @property
    def adjust_encoder(self) -> Encoder | None:
        return self.adjusting.encoder if self.adjusting else None

    @property
    def adjust_names(self) -> tuple[Hashable, ...]:
        return tuple(compress(self.adjusting.encoder.names, self.adjusting.kept)) if self.adjusting else ()

    @property
    def adjust_terms(self) -> tuple[Hashable, ...]:
        return tuple(compress(self.adjusting.encoder.terms, self.adjusting.kept)) if self.adjusting else ()

    @property
    def adjust_means(self) -> Floats:
        return self.adjusting.means[self.adjusting.kept] if self.adjusting else np.zeros(0)

    @property
    def adjust_scales(self) -> Floats:
        return self.adjusting.scales[self.adjusting.kept] if self.adjusting else np.zeros(0)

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
    def offset_name(self) -> str | None:
        return self.offsets.name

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
            terms=self.asked,
            weights=column(self.user_weights, "weights"),
            cluster=column(None if cluster is None else cluster[self.row_map], "cluster"),
            strata=column(None if stratum is None else stratum[self.row_map], "strata"),
            offset=column(self.offsets.values, "offset"),
            layout=self.snapshot.names,
            formula=self.formula,
            is_part=True,
        )

    # The user's own variables

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.frame, self.predictors, self.adjusting, self.offsets)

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
        return matched(table, list(self.snapshot.names), self._layouts, self.named)

    # New rows

    def for_new_rows(self) -> "Design":
        """Without the rows used, so that it is small enough to send to other processes."""
        none, offsets = np.empty(0, dtype=np.intp), self.offsets
        kept = {field.name: getattr(self, field.name) for field in fields(Design)}
        return replace(
            Design(**kept),
            sample=replace(self.sample.take(none), table_sampling=None),
            snapshot=replace(self.snapshot, index=self.index[none], copied={}),
            offsets=replace(offsets, values=np.empty(0)) if offsets.supplied else offsets,
            user_weights=None,
            unread={},
            term_variables={},
            rows=none,
            row_map=none,
        )

    def covariates(
        self,
        table: Any,
        used: Mask,
        offset: Any = None,
        *,
        directions_only: bool = False,
        new_levels: bool = False,
        check_range: bool = True,
    ) -> tuple[Covariates, pd.Index, Mask]:
        """New rows, or for None those used, on the sample's scale, their labels, and which are incomplete.

        Only the terms with a `used` column of the sample are read. Other columns and incomplete rows hold
        zeros. With `new_levels`, a level that the fit has not seen gets the average effect and a warning.
        With `check_range`, so does a cell that a risk depends on and that lies far outside the table.
        """
        if table is None:
            if offset is not None:
                raise ValueError("offset goes with new rows: the rows used have their own.")
            return self.sample.covariates.take(self.row_map), self.index, np.zeros(len(self.rows), dtype=bool)
        table = computed(table)
        in_use, places = self.predictors.only(set(self.terms_of(self.pad(used.astype(float)) > 0)))
        adjusting = None if directions_only or self.sample.adjust is None else self.adjusting
        offsets = () if directions_only else self.offsets.to_read(offset)
        reads = [*in_use.encoder.reads, *(adjusting.encoder.reads if adjusting else ())]
        reads += columns_read(factor.source for factor in offsets)
        frame = matched(table, list(dict.fromkeys(reads)), self._layouts, self.named)
        for name, dtype in zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True):
            if not is_plain_number(dtype) and name in self.ranges and are_flags_as_text(frame[name]):
                frame[name] = as_numbers(name, frame[name])  # as they were at the fit, also to an expression

        def encoded(part: Scaled) -> Floats:
            coded = part.encoder.code_new(frame, len(frame), new_levels)
            return part(finite(coded, part.encoder.coded_names, frame.index))

        x, adjust = encoded(in_use), encoded(adjusting) if adjusting else None
        total = None if directions_only else self.offsets.total(frame, offset, table)
        covariates, incomplete = completed(x, places, adjust, total, frame.index)
        if check_range and not directions_only:
            warn_if_far(frame, self.ranges)
        return covariates, frame.index, incomplete

    @property
    def _layouts(self) -> list[tuple[Hashable, ...]]:
        """An array has the columns of the training table, or only those that the fit reads."""
        read = set(self.snapshot.names)
        return [self.layout, tuple(name for name in self.layout if name in read)]
