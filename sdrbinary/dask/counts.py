"""The classes, the weights and the sampling design of a whole table, from its census, with their guards."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError, DataProblem
from sdrbinary.core.sample import Floats
from sdrbinary.core.sampling import Sampling
from sdrbinary.core.weights import Reading, are_counts, interpret
from sdrbinary.dask.census import Census, combinations
from sdrbinary.dask.source import as_keys
from sdrbinary.design.columns import as_labels, level_codes
from sdrbinary.design.grouping import group_codes, row_problems, without_predictors
from sdrbinary.design.response import Classes, unstated_weights
from sdrbinary.design.rows import RowSelection


def _ordered(labels: Any, response: pd.Series) -> pd.Series:
    """These labels as categories, in the order that the gathered `response` gives the classes."""
    found = as_labels(labels)
    order = as_labels(dict.fromkeys([*level_codes(response.name, response)[1], *found.unique()]))
    return pd.Series(pd.Categorical.from_codes(order.get_indexer(found), order), name=response.name)


def _keys(labels: pd.DataFrame) -> pd.Index:
    """The distinct rows, in the order in which `group_codes` numbers them."""
    return as_keys(labels.take(combinations(labels)[1]))


@dataclass(frozen=True, eq=False)
class Counts:
    census: Census
    classes: Classes
    rows: Floats
    weights: Floats
    effective_sizes: Floats
    """(K,) each. The weights are the user's."""
    reading: Reading
    sampling: Sampling
    clusters: pd.Index | None
    strata: pd.Index | None

    @classmethod
    def of(cls, census: Census, response: pd.Series, weight: Floats, weight_type: str | None) -> "Counts":
        """Each cell is read as one row of a table. `response` and `weight` are those of the gathered rows."""
        assert census.cells is not None
        roles, (n_rows, total, squares) = census.gathered.reader.roles, census.cells.sums
        kind = "frequency" if are_counts(weight_type, weight) else "sampling"
        draws = total if kind == "frequency" else n_rows
        labels = census.cells.labels.iloc[:, 1:].set_axis(as_labels(roles.groups), axis=1)
        classes_of_cells = _ordered(census.cells.labels[0].tolist(), response)
        table = roles.rows_of(classes_of_cells, labels, pd.Series(draws))
        rows, classes = RowSelection(table, "frequency"), Classes.of(table.response, draws)
        cluster, stratum = group_codes(table, rows.used)
        if problems := unstated_weights(weight, weight_type) + row_problems(
            rows, classes, cluster, census.dropped
        ):
            raise DataError(problems)
        classes = classes.with_event(roles.event)
        cells = without_predictors(
            classes.label, total, len(classes.labels), total**2 / squares, cluster, stratum
        )
        cells, reading = interpret(cells, kind, False)
        return cls(
            census,
            classes,
            np.bincount(classes.label, n_rows).astype(float),
            np.bincount(classes.label, total).astype(float),
            cells.effective_sizes,
            replace(reading, stated=weight_type is not None),
            replace(cells, units=None if cells.units is None else n_rows).sampling,
            _keys(labels) if roles.cluster else None,
            _keys(labels[list(roles.strata)]) if roles.strata else None,
        )

    def warnings(self) -> list[DataProblem]:
        """That of the dropped rows, if there are any."""
        if not self.census.n_missing:
            return []
        kept = dict(zip(self.classes.labels, self.classes.sizes, strict=True))
        labels = tuple(dict.fromkeys([*kept, *self.census.lost]))
        lost = np.array([self.census.lost[label] for label in labels], dtype=float)
        sizes = lost + [kept.get(label, 0) for label in labels]
        return [self.census.dropped.warning(Classes(labels, np.arange(len(labels)), sizes), lost)]
