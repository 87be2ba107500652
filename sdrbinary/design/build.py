"""The design: a table prepared for the numerical core, with all that is needed to report on it."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Covariates, Floats, Ints, Mask, Sample
from sdrbinary.core.wording import count, listing, quoted, show
from sdrbinary.design.arguments import Table
from sdrbinary.design.canonical import canonical_rows, standardized
from sdrbinary.design.columns import row_counters
from sdrbinary.design.encoder import Encoder, learn_variables
from sdrbinary.design.frames import check_unique
from sdrbinary.design.response import read_classes, read_weights


@dataclass(frozen=True, eq=False)
class Design:
    """The model matrix has p columns; `sample` holds the q of them that vary."""

    sample: Sample
    encoder: Encoder
    means: Floats
    scales: Floats
    varies: Mask
    standardize: bool
    response: str
    formula: str | None
    classes: tuple[Any, Any]
    """The event is the second."""
    class_counts: tuple[float, float]
    weighted: bool
    index: pd.Index
    """The labels of the rows used."""
    rows: Ints
    """Their positions in the user's table."""
    row_map: Ints
    """Their positions in `sample`."""
    n_rows: int
    """The length of the user's table."""
    n_missing: int
    notes: tuple[str, ...]
    """What was set aside or looks wrong. Each is also given as a warning."""

    @property
    def names(self) -> tuple[Hashable, ...]:
        return self.encoder.names

    @property
    def terms(self) -> tuple[Hashable, ...]:
        return self.encoder.terms

    def terms_of(self, columns: Mask) -> list[Hashable]:
        """The terms that own any of these columns, in order."""
        return list(dict.fromkeys(term for term, chosen in zip(self.terms, columns, strict=True) if chosen))

    def pad(self, values: Floats) -> Floats:
        """From a row per column of the sample to a row per column of the model matrix, with zeros."""
        padded = np.zeros((len(self.varies), *values.shape[1:]))
        padded[self.varies] = values
        return padded

    def per_unit(self, values: Floats) -> Floats:
        """Directions on the sample's scale, per unit of the original predictors."""
        return self.pad(values) / self.scales[:, None]

    def covariates(self, table: Any, used: Mask, offset: Any = None) -> tuple[Covariates, pd.Index, Mask]:
        """New rows, or the rows used, on the sample's scale, with their labels and which are incomplete."""
        if table is None:
            return self.sample.covariates.take(self.row_map), self.index, np.zeros(len(self.rows), dtype=bool)
        frame = self.encoder.match(table)
        matrix = self.encoder.matrix(frame)
        incomplete = self.encoder.incomplete_rows(matrix, frame.index)
        x = np.nan_to_num(((matrix - self.means) / self.scales)[:, self.varies])
        return Covariates(x), frame.index, incomplete


def usable_rows(table: Table) -> tuple[Mask, Floats, dict[Hashable, int]]:
    """The complete rows, the weight of every row, and the number of missing cells by column."""
    empty, no_response = table.predictors.isna().to_numpy(dtype=bool), table.response.isna().to_numpy()
    complete, cells = ~no_response, {}
    if no_response.all():
        raise ValueError(f"The response {show(_response_name(table))} is wholly empty.")
    if empty.any():
        complete &= ~empty.any(axis=1)
        cells = dict(zip(table.predictors.columns, empty.sum(axis=0).tolist(), strict=True))
        void = [name for name, number in cells.items() if number == len(empty)]
        if void:
            raise ValueError(
                f"Every value is missing in {count(len(void), 'column')}, to be dropped: {quoted(void)}."
            )
    cells[_response_name(table)] = cells.get(_response_name(table), 0) + int(no_response.sum())
    weight = np.ones(len(complete)) if table.weights is None else read_weights(table.weights, complete)
    return complete, weight, cells


def _response_name(table: Table) -> str:
    return "y" if table.response.name is None else str(table.response.name)


def _encode(table: Table, frame: pd.DataFrame, n_observations: float) -> tuple[Encoder, Floats]:
    if table.right_side is not None:
        encoder, matrix = table.right_side.learn(frame, n_observations)
    else:
        encoder = Encoder.of_variables(learn_variables(frame, n_observations), table.named)
        encoder = encoder if table.terms is None else replace(encoder, terms=table.terms)
        matrix = encoder.matrix(frame)
    check_unique(encoder.names)
    return encoder, matrix


def _where_missing(cells: dict[Hashable, int]) -> str:
    worst_first = sorted(cells.items(), key=lambda item: -item[1])
    return listing((f"{name}: {number:,}" for name, number in worst_first if number), most=6)


def build_design(table: Table, *, standardize: bool = True, missing: str = "drop") -> Design:
    complete, weight, cells = usable_rows(table)
    rows = np.flatnonzero(complete & (weight > 0))
    n_rows, n_missing = len(complete), int((~complete & (weight != 0)).sum())

    def check_missing() -> None:
        if n_missing and missing == "raise":
            raise ValueError(
                f"There are missing values in {count(n_missing, 'row')} ({_where_missing(cells)}). "
                "Fill them in, or pass missing='drop' to leave those rows out."
            )
        if len(rows) == 0:
            raise ValueError(
                f"Every row has a missing value ({_where_missing(cells)}). Drop the emptiest columns."
            )

    check_missing()
    frame = table.predictors if len(rows) == n_rows else table.predictors.iloc[rows]
    encoder, matrix = _encode(table, frame, float(weight[rows].sum()))
    undefined = encoder.incomplete_rows(matrix, frame.index)  # a transform can make NaN, as log(-1) does
    del frame
    if undefined.any():
        for name, number in zip(encoder.names, np.isnan(matrix).sum(axis=0).tolist(), strict=True):
            cells[name] = cells.get(name, 0) + number
        rows, matrix, n_missing = rows[~undefined], matrix[~undefined], n_missing + int(undefined.sum())
        check_missing()

    weight = weight[rows]
    classes, class_counts, y = read_classes(table.response.iloc[rows], weight)
    z, means, scales, varies = standardized(matrix, weight, standardize)
    del matrix
    if not varies.any():
        raise ValueError(f"Every predictor is constant over the rows used: {quoted(encoder.names)}.")
    order, merged, row_map = canonical_rows(z, y, weight)
    term = pd.factorize(pd.Index(encoder.terms, tupleize_cols=False)[varies])[0]
    sample = Sample(z.take(order, axis=0), (y[order] > 0).astype(np.intp), merged, term)

    notes = []
    if n_missing:
        notes.append(
            f"Dropped {n_missing:,} of {n_rows:,} rows for missing values ({_where_missing(cells)})."
        )
    if not varies.all():
        constant = [name for name, kept in zip(encoder.names, varies, strict=True) if not kept]
        notes.append(f"Constant over the rows used, so given a loading of zero: {quoted(constant)}.")
    if table.named and (counters := row_counters(table.predictors)):
        notes.append(
            f"Used as a predictor, though it numbers the rows like an identifier: {quoted(counters)}."
        )
    index = table.predictors.index
    return Design(
        sample=sample,
        encoder=encoder,
        means=means,
        scales=scales,
        varies=varies,
        standardize=standardize,
        response=_response_name(table),
        formula=table.formula,
        classes=classes,
        class_counts=class_counts,
        weighted=table.weights is not None,
        index=index if len(rows) == n_rows else index[rows],
        rows=rows,
        row_map=row_map,
        n_rows=n_rows,
        n_missing=n_missing,
        notes=tuple(notes),
    )
