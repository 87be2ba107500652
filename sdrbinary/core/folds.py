"""Folds that hold every class, never part a cluster, and share out each stratum of a survey."""

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Mask, Sample

_MOST_EXACT_DRAWS = 10**9
"""The limit of NumPy's hypergeometric draws."""


def groups(sample: Sample) -> Ints:
    """(n,): 0, 1, ... for the rows that must stay together: the clusters, or else each row by itself."""
    if sample.cluster is None:
        return np.arange(len(sample.label))
    return np.unique(sample.cluster, return_inverse=True)[1]


def classes_in_order(sample: Sample) -> Ints:
    """The classes by their first row, so that draws made class by class do not depend on the labels."""
    return sample.label[np.sort(np.unique(sample.label, return_index=True)[1])]


def _classes_held(sample: Sample, group: Ints) -> Mask:
    """(groups, K)"""
    held = np.zeros((group.max() + 1, sample.n_classes), dtype=bool)
    held[group, sample.label] = True
    return held


def most_folds(sample: Sample) -> int:
    """The fewest clusters, or rows, in which any class occurs."""
    return int(_classes_held(sample, groups(sample)).sum(axis=0).min())


def _scarcest_class(sample: Sample, group: Ints) -> Ints:
    """(groups,): the scarcest class that each group holds, as its rank from the scarcest."""
    held = _classes_held(sample, group)[:, classes_in_order(sample)]
    return held[:, np.argsort(held.sum(axis=0), kind="stable")].argmax(axis=1)


def _shuffled_strata(sample: Sample, group: Ints, rng: np.random.Generator) -> Ints:
    """(groups,): the stratum of each, numbered at random, so that no stratum is always served first."""
    stratum = np.zeros(group.max() + 1, dtype=np.intp)
    if sample.stratum is not None:
        stratum[group] = rng.permutation(sample.stratum.max() + 1)[sample.stratum]
    return stratum


def _by_stratum(members: Ints, stratum: Ints) -> list[Ints]:
    """Those groups, in a part for each stratum that has any."""
    members = members[np.argsort(stratum[members], kind="stable")]
    return np.split(members, np.flatnonzero(np.diff(stratum[members])) + 1)


def stratified_folds(sample: Sample, folds: int, rng: np.random.Generator) -> Ints:
    """(n,): the fold of each row. A row stays whole, so that no copy of a held-out row is trained on."""
    group = groups(sample)
    scarcest = _scarcest_class(sample, group)
    order = rng.permutation(len(scarcest))
    order = np.concatenate(_by_stratum(order, _shuffled_strata(sample, group, rng)))
    fold = np.empty(len(scarcest), dtype=np.intp)
    for each in range(sample.n_classes):
        members = order[scarcest[order] == each]
        fold[members] = np.arange(len(members)) % folds
    return fold[group]


def whole_draws(sample: Sample) -> Ints:
    """(n,): the observations of each row that may be parted from each other."""
    if sample.cluster is not None:
        return np.ones(len(sample.label), dtype=np.intp)
    return np.maximum(np.rint(sample.draws), 1).astype(np.intp)


def dealt_shares(sample: Sample, folds: int, rng: np.random.Generator) -> Floats:
    """(folds, n): the share of each row's weight that each fold holds out.

    As `stratified_folds`, but the independent observations of a row are dealt out too. An aggregated table
    is then validated as the observations that it stands for, and not on cells that were never seen.
    """
    draws = whole_draws(sample)
    if (draws == 1).all():
        return (stratified_folds(sample, folds, rng) == np.arange(folds)[:, None]).astype(float)
    dealt, left = np.zeros((folds, len(draws))), draws.copy()
    stratum = _shuffled_strata(sample, groups(sample), rng)
    for label in classes_in_order(sample):
        first = 0  # the fold whose turn it is, which carries over from one stratum to the next
        for rows in _by_stratum(np.flatnonzero(sample.label == label), stratum):
            total = draws[rows].sum()
            for fold in range(folds):
                size = total // folds + ((fold - first) % folds < total % folds)
                dealt[fold, rows] = drawn = _draw_without_replacement(left[rows], size, rng)
                left[rows] -= drawn
            first += total
    return dealt / draws


def _draw_without_replacement(counts: Ints, size: int, rng: np.random.Generator) -> Ints:
    if counts.sum() < _MOST_EXACT_DRAWS:
        return rng.multivariate_hypergeometric(counts, size)
    return rng.binomial(counts, min(size / counts.sum(), 1.0))


def training_shares(sample: Sample, share: float, rng: np.random.Generator) -> Floats:
    """(n,): how much of each row a random split trains on. Every class is left something to test on."""
    group, draws = groups(sample), whole_draws(sample)
    scarcest, stratum = _scarcest_class(sample, group), _shuffled_strata(sample, group, rng)
    counts = draws if sample.cluster is None else np.ones(len(scarcest), dtype=np.intp)
    drawn = np.zeros(len(scarcest))
    for first in np.sort(np.unique(scarcest, return_index=True)[1]):
        parts = _by_stratum(np.flatnonzero(scarcest == scarcest[first]), stratum)
        # Rounding the running total gives each stratum its share to within one, and the class its own.
        totals = np.cumsum([counts[members].sum() for members in parts])
        sizes = np.diff(np.minimum(np.rint(share * totals), totals[-1] - 1), prepend=0).astype(np.int64)
        for members, size in zip(parts, sizes, strict=True):
            drawn[members] = _draw_without_replacement(counts[members], size, rng)
    return (drawn / counts)[group]
