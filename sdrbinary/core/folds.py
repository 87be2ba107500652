"""Folds that hold every class and never part a cluster."""

import numpy as np

from sdrbinary.core.sample import Ints, Mask, Sample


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


def strata(sample: Sample, group: Ints) -> Ints:
    """(groups,): the scarcest class that each group holds, as its rank from the scarcest."""
    held = _classes_held(sample, group)[:, classes_in_order(sample)]
    return held[:, np.argsort(held.sum(axis=0), kind="stable")].argmax(axis=1)


def stratified_folds(sample: Sample, folds: int, rng: np.random.Generator) -> Ints:
    """(n,): the fold of each row. A row stays whole, so that no copy of a held-out row is trained on."""
    group = groups(sample)
    stratum = strata(sample, group)
    order = rng.permutation(len(stratum))
    fold = np.empty(len(stratum), dtype=np.intp)
    fold[order[np.argsort(stratum[order], kind="stable")]] = np.arange(len(stratum)) % folds
    return fold[group]
