"""Resamples that follow the sampling design: whole clusters, within strata, and never without a class."""

from dataclasses import replace
from typing import Any

import numpy as np

from sdrbinary.core.checks import whole
from sdrbinary.core.folds import classes_in_order, groups, most_folds, training_shares
from sdrbinary.core.sample import Floats, Ints, Sample

DEFAULT_RESAMPLES = 200
MAX_RESAMPLES = 100_000
FEWEST_UNITS = 3
"""Of each class. With fewer, most resamples would be alike."""


def resample_count(n_boot: Any, default: int = DEFAULT_RESAMPLES, name: str = "n_boot") -> int:
    return default if n_boot is None else whole(name, n_boot, 2, MAX_RESAMPLES, ", or None")


def check_clusters(sample: Sample) -> None:
    if sample.cluster is not None and (fewest := most_folds(sample)) < FEWEST_UNITS:
        raise ValueError(
            f"Resamples draw whole clusters, so each class must occur in {FEWEST_UNITS} or more; one occurs "
            f"in {fewest}. Give d, and do without errors and tests, or use more clusters."
        )


def check_units(sample: Sample) -> None:
    """Refuse a table whose subsamples could lack a class."""
    check_clusters(sample)
    if (fewest := np.bincount(sample.label, sample.draws).min()) < FEWEST_UNITS:
        raise ValueError(
            f"Refits on subsamples need {FEWEST_UNITS} rows or more of each class; one has {fewest:.0f}."
        )


def resample_weight(sample: Sample, seed: int, number: int) -> Floats:
    """(n,): the weights of the rows in resample `number`, drawn with replacement. It holds every class."""
    rng = np.random.default_rng([seed, 101, number])
    if sample.cluster is None and sample.stratum is None and sample.survey is None:
        return _within_classes(sample, rng)
    while True:
        weight = _within_strata(sample, rng)
        if np.bincount(sample.label, weight, sample.n_classes).all():
            return weight


def _within_classes(sample: Sample, rng: np.random.Generator) -> Floats:
    """Each class keeps its number of draws. A draw brings its own weight, and is no likelier for it."""
    drawn = np.zeros(sample.n_rows)
    for label in classes_in_order(sample):
        rows = sample.label == label
        total = sample.draws[rows].sum()
        size = max(round(total), 2)
        drawn[rows] = rng.multinomial(size, sample.draws[rows] / total) * (total / size)
    return drawn * (sample.weight / sample.draws)


def _within_strata(sample: Sample, rng: np.random.Generator) -> Floats:
    """One unit fewer than each stratum has, which makes the variance of a total unbiased (Rao and Wu, 1988).

    A stratum with a single unit keeps it. A survey's units that have no row here are drawn too, and its
    sampling fractions draw the weights towards their own values.
    """
    group, survey = groups(sample), sample.survey
    units = sample.draws if sample.cluster is None else np.ones(group.max() + 1)
    stratum = np.zeros(len(units), dtype=np.intp)
    stratum[group] = 0 if sample.stratum is None else sample.stratum
    order, drawn = np.argsort(stratum, kind="stable"), np.empty(len(units))
    for members in np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1):
        own, present = stratum[members[0]], units[members].sum()
        total, fraction = (
            (present, 0.0) if survey is None else (max(survey.drawn[own], present), survey.fraction[own])
        )
        size = max(round(total) - 1, 1)
        counts = rng.multinomial(size, np.append(units[members], total - present) / total)[:-1]
        drawn[members] = units[members] + np.sqrt(1 - fraction) * (counts * total / size - units[members])
    return sample.weight * (drawn / units)[group]


def _renumbered(values: Ints | None) -> Ints | None:
    return None if values is None else np.unique(values, return_inverse=True)[1]


def as_table(part: Sample) -> Sample:
    """Some rows as a table of their own, whose clusters and strata are numbered without gaps."""
    return replace(part, cluster=_renumbered(part.cluster), stratum=_renumbered(part.stratum), survey=None)


def subsample_of_units(sample: Sample, share: float, seed: int, number: int) -> Sample:
    """Subsample `number`: that share of the independent units of each class and stratum, each at most once.

    A criterion that chooses a model would read a unit that is drawn twice as twice the evidence.
    """
    kept = training_shares(sample, share, np.random.default_rng([seed, 103, number]))
    units = None if sample.units is None else sample.units * kept
    return as_table(replace(sample, units=units).reweighted(sample.weight * kept))
