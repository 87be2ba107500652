"""Clusters and strata: from the user's labels to numbers, and the designs that give no variance."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataProblem
from sdrbinary.core.limits import MIN_CLUSTERS, MIN_CLUSTERS_OF_CLASS
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.wording import count, quoted, show
from sdrbinary.design.response import Classes
from sdrbinary.design.rows import Dropped, RowSelection, at
from sdrbinary.design.table import Table

_OF_FEW_ROWS = ("one class", "small class", "few clusters", "lonely stratum")
"""The problems that dropping rows can cause."""


def nested(inner: Ints, outer: Ints) -> Ints:
    """(n,): a number from 0 for each pair of codes that occurs."""
    return pd.factorize(outer.astype(np.int64) * (inner.max() + 1) + inner)[0]


def exact_labels(column: pd.Series, option: str) -> pd.Series:
    """Refuse identifiers that are too long for the floats that hold them."""
    if column.dtype.kind == "f":
        values = column.dropna().to_numpy()
        if (np.spacing(np.abs(values)) > 1).any():
            raise ValueError(
                f"{option} holds floats as large as {np.abs(values).max():.3g}, which have lost their last "
                "digits, so different labels may have become one. Read the column as text, or as 'Int64'."
            )
    return column


def combined(columns: Sequence[pd.Series]) -> pd.Series:
    """A label for each combination of values, which is missing where any of them is."""
    if len(columns) == 1:
        return columns[0]
    codes, levels = zip(*map(pd.factorize, columns), strict=True)
    number = np.zeros(len(codes[0]), dtype=np.intp)
    for each in codes:
        number = nested(each + 1, number)
    first = np.unique(number, return_index=True)[1]
    # The labels are for messages. Their text need not be distinct, so each is a tuple.
    parts = ([*values.tolist(), None] for values in levels)
    labels = zip(
        *([part[k] for k in each[first]] for part, each in zip(parts, codes, strict=True)), strict=True
    )
    number[np.min(codes, axis=0) < 0] = -1
    categories = pd.Index(list(labels), dtype=object, tupleize_cols=False)
    name = ":".join(str(column.name) for column in columns if column.name is not None)
    return pd.Series(pd.Categorical.from_codes(number, categories), columns[0].index, name=name or None)


def cluster_problems(cluster: Ints, classes: Classes, name: Any) -> list[DataProblem]:
    """Errors and tests rest on the spread between clusters, which a handful cannot show."""
    n_clusters, n_classes = int(cluster.max()) + 1, len(classes.labels)
    held = np.bincount(pd.unique(cluster * n_classes + classes.label) % n_classes)
    if n_clusters < MIN_CLUSTERS:
        facts = f"cluster has {count(n_clusters, 'different value')}, and needs at least {MIN_CLUSTERS}."
        remedy = "With so few, give each its own log odds: name the column in adjust, as a factor."
        return [DataProblem("few clusters", name, facts, remedy)]
    if held.min() < MIN_CLUSTERS_OF_CLASS:
        facts = (
            f"The class {show(classes.labels[held.argmin()])} occurs in only {count(held.min(), 'cluster')}, "
            f"and each needs at least {MIN_CLUSTERS_OF_CLASS}."
        )
        return [DataProblem("few clusters", name, facts)]
    return []


def stratum_problems(strata: pd.Series, cluster: Ints | None, counts: Floats) -> list[DataProblem]:
    """A variance comes from the spread within each stratum. `counts` are the observations in each row."""
    stratum, labels = pd.factorize(strata)
    if cluster is None:
        sizes = np.bincount(stratum, counts)
    else:
        sizes = np.bincount(stratum[np.unique(cluster, return_index=True)[1]])
    if not (lonely := labels[sizes < 2].tolist()):
        return []
    facts = (
        f"Each of the strata needs two sampling units ({'rows' if cluster is None else 'clusters'}) to give "
        f"a variance, but among the rows used these have one: {quoted(lonely)}."
    )
    return [DataProblem("lonely stratum", strata.name, facts, "Merge each with a similar stratum.")]


def group_codes(table: Table, used: Ints) -> tuple[Ints | None, Ints | None]:
    """The cluster and the stratum of these rows. One label in two strata is two clusters."""
    cluster, stratum = (
        None if column is None else pd.factorize(at(column, used))[0]
        for column in (table.cluster, table.strata)
    )
    return cluster if cluster is None or stratum is None else nested(cluster, stratum), stratum


def without_predictors(
    label: Ints, weight: Floats, n_classes: int, units: Floats, cluster: Ints | None, stratum: Ints | None
) -> Sample:
    """Rows of which only the classes and the sampling design matter."""
    no_columns = np.empty((len(label), 0))
    return Sample(no_columns, label, weight, label[:0], n_classes, units, cluster, stratum=stratum)


def row_problems(
    rows: RowSelection, classes: Classes, cluster: Ints | None, dropped: Dropped
) -> list[DataProblem]:
    """What is wrong with the classes, or else with the clusters, or else with the strata of the rows used."""
    table = rows.table
    problems = classes.problems(table.response_name, table.is_part)
    if table.cluster is not None and cluster is not None and not (problems or table.is_part):
        problems = cluster_problems(cluster, classes, table.cluster.name)
    if table.strata is not None and table.survey is None and not (problems or table.is_part):
        problems = stratum_problems(at(table.strata, rows.used), cluster, rows.counts[rows.used])
    too_few = problems and problems[0].kind in _OF_FEW_ROWS and dropped.n_missing
    return [*problems, dropped.too_few()] if too_few else problems


def without_lonely_strata(sample: Sample) -> Sample:
    """A split may leave a stratum one unit. Such strata are collapsed into one, as is usual in surveys."""
    if sample.stratum is None:
        return sample
    sizes = sample.sampling.sizes
    lonely = np.round(sizes, 6) <= 1
    if not lonely.any():
        return sample
    lonely[np.argsort(np.round(sizes, 6), kind="stable")[:2]] |= lonely.sum() == 1
    return replace(sample, stratum=pd.factorize(np.where(lonely[sample.stratum], -1, sample.stratum))[0])
