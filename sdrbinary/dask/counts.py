"""The classes, the weights and the sampling design of a whole table, from its census, with their guards."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError, DataProblem
from sdrbinary.core.sample import Floats
from sdrbinary.core.weights import are_counts, interpret
from sdrbinary.dask.census import Census, combinations
from sdrbinary.design.columns import as_labels, level_codes
from sdrbinary.design.grouping import group_codes, row_problems, without_predictors
from sdrbinary.design.response import Classes, unstated_weights
from sdrbinary.design.rows import RowSelection


def _ordered(labels: Any, response: pd.Series) -> pd.Series:
    """These labels as categories, in the order that the gathered `response` gives the classes."""
    found = as_labels(labels)
    order = as_labels(dict.fromkeys([*level_codes(response.name, response)[1], *found.unique()]))
    return pd.Series(pd.Categorical.from_codes(order.get_indexer(found), order), name=response.name)


def as_keys(labels: pd.DataFrame) -> pd.Index:
    return pd.MultiIndex.from_frame(labels) if labels.shape[1] > 1 else pd.Index(labels.iloc[:, 0].to_numpy())


def _distinct(labels: pd.DataFrame) -> pd.Index:
    """In the order in which `group_codes` numbers them."""
    return as_keys(labels.take(combinations(labels)[1]))


def _dropped_warning(census: Census, classes: Classes) -> DataProblem:
    kept = dict(zip(classes.labels, classes.sizes, strict=True))
    labels = tuple(dict.fromkeys([*kept, *census.lost]))
    lost = np.array([census.lost[label] for label in labels], dtype=float)
    sizes = lost + [kept.get(label, 0) for label in labels]
    return census.dropped.warning(Classes(labels, np.arange(len(labels)), sizes), lost)


class Counts:
    """Each cell of the census is read as one row of a table."""

    def __init__(self, census: Census, response: pd.Series, weight: Floats, weight_type: str | None) -> None:
        """`response` and `weight` are those of the gathered rows."""
        assert census.cells is not None
        reader, (n_rows, total, squares) = census.gathered.reader, census.cells.sums
        kind = "frequency" if are_counts(weight_type, weight) else "sampling"
        draws = total if kind == "frequency" else n_rows
        labels = census.cells.labels.iloc[:, 1:].set_axis(as_labels(reader.groups), axis=1)
        table = reader.table(_ordered(census.cells.labels[0].tolist(), response), labels)
        rows = RowSelection(replace(table, weights=pd.Series(draws)), "frequency")
        classes, (cluster, stratum) = Classes.of(table.response, draws), group_codes(table, rows.used)
        problems = unstated_weights(weight, weight_type) + row_problems(
            rows, classes, cluster, census.dropped
        )
        if problems:
            raise DataError(problems)
        classes = classes.with_event(reader.asked.event)
        cells = without_predictors(
            classes.label, total, len(classes.labels), total**2 / squares, cluster, stratum
        )
        self.cells, reading = interpret(cells, kind, False)
        self.labels, self.reading = classes.labels, replace(reading, stated=weight_type is not None)
        self.rows, self.weights = (np.bincount(classes.label, each).astype(float) for each in (n_rows, total))
        """(K,) each. The weights are the user's."""
        self.sampling = replace(self.cells, units=None if self.cells.units is None else n_rows).sampling
        self.clusters = _distinct(labels) if reader.cluster else None
        self.strata = _distinct(labels[list(reader.strata)]) if reader.strata else None
        self.warnings = [_dropped_warning(census, classes)] if census.n_missing else []
