"""The classes, the weights and the sampling design of a whole table, from its census, with their guards."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError, Problem
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.sampling import Sampling
from sdrbinary.core.weights import Reading
from sdrbinary.dask.census import Census, combinations
from sdrbinary.dask.source import as_keys
from sdrbinary.design.columns import as_labels, level_codes
from sdrbinary.design.grouping import cluster_problems, stratum_problems
from sdrbinary.design.response import Classes, unstated_weights
from sdrbinary.design.rows import Dropped
from sdrbinary.design.screening import empty_column


def _dropped(census: Census) -> Dropped:
    response = str(census.gathered.reader.roles.response.label)
    n_used = int(census.cells.sums[0].sum()) if census.cells else 0
    return Dropped(response, census.n_rows, n_used, census.n_missing, census.gaps)


def check_rows_left(census: Census, missing: str) -> None:
    if census.cells is None and not census.n_missing:
        raise ValueError("The weights are all zero or missing, so no row is left to fit.")
    if census.cells is None:
        empty = [empty_column(name) for name, number in census.gaps.items() if number == census.n_rows]
        raise DataError(empty or [_dropped(census).too_few()])
    if census.n_missing and missing == "raise":
        raise DataError([_dropped(census).refusal()])


def _ordered(labels: Any, response: pd.Series) -> pd.Series:
    """These labels as categories, in the order that the gathered `response` gives the classes."""
    found = as_labels(labels)
    order = as_labels(dict.fromkeys([*level_codes(response.name, response)[1], *found.unique()]))
    return pd.Series(pd.Categorical.from_codes(order.get_indexer(found), order), name=response.name)


def _numbered(labels: pd.DataFrame, names: list[Hashable]) -> tuple[Ints, pd.Index]:
    codes, first = combinations(labels[names])
    return codes, as_keys(labels[names].take(first))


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
    def of(cls, census: Census, response: pd.Series, weight_type: str | None) -> "Counts":
        """`response` is that of the gathered rows. The rule for weights is that of `core.weights`."""
        assert census.cells is not None
        roles, sums = census.gathered.reader.roles, census.cells.sums
        are_counts = weight_type == "frequency" or (weight_type is None and census.are_whole)
        draws = sums[1] if are_counts else sums[0]
        classes = Classes.of(_ordered(census.cells.labels[0].tolist(), response), draws)
        labels = census.cells.labels.iloc[:, 1:].set_axis(as_labels(roles.groups), axis=1)
        cluster, clusters = _numbered(labels, roles.groups) if roles.cluster else (None, None)
        stratum, strata = _numbered(labels, list(roles.strata)) if roles.strata else (None, None)

        problems = classes.problems(str(roles.response.label), False)
        if cluster is not None and not problems:
            problems = cluster_problems(cluster, classes, ":".join(map(str, roles.cluster)))
        if roles.strata and not problems:
            problems = stratum_problems(roles.grouping("strata", labels), cluster, draws)
        if problems and census.n_missing:
            problems.append(_dropped(census).too_few())
        if weight_type is None and census.are_whole and census.heaviest > 1.5:
            problems.insert(0, unstated_weights(np.array([census.heaviest]), "weights"))
        if problems:
            raise DataError(problems)

        classes = classes.with_event(roles.event)
        rows, weights, squares = (np.bincount(classes.label, each).astype(float) for each in sums)
        total, is_stated = float(weights.sum()), weight_type is not None
        size = total if are_counts else float(total**2 / squares.sum())
        reading = Reading("frequency" if are_counts else "sampling", is_stated, size / total, size)
        # Each cell is as one row of so many draws, which is all that the design depends on.
        cells = Sample(
            np.empty((len(draws), 0)),
            classes.label,
            sums[1],
            np.empty(0, dtype=np.intp),
            len(classes.labels),
            None if are_counts else draws,
            cluster,
            stratum=stratum,
        )
        effective_sizes = weights if are_counts else weights**2 / squares
        return cls(census, classes, rows, weights, effective_sizes, reading, cells.sampling, clusters, strata)

    def warnings(self) -> list[Problem]:
        """That of the dropped rows, if there are any."""
        if not self.census.n_missing:
            return []
        kept = dict(zip(self.classes.labels, self.classes.sizes, strict=True))
        labels = tuple(dict.fromkeys([*kept, *self.census.lost]))
        lost = np.array([self.census.lost[label] for label in labels], dtype=float)
        sizes = lost + [kept.get(label, 0) for label in labels]
        return [_dropped(self.census).warning(Classes(labels, np.arange(len(labels)), sizes), lost)]
