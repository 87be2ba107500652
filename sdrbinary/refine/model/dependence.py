"""How far the dependence within clusters multiplies the variance of each term's score, (R9)."""

import numpy as np
from scipy.special import expit, logit

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import principal_axes
from sdrbinary.core.rounding import CERTAINTY, TINY
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.sampling import GroupSums
from sdrbinary.refine import control
from sdrbinary.refine.model.columns import Columns


def _pair_sums(values: Floats, sample: Sample) -> Sums:
    """For each row of `values` (any, n): its weighted sums by cluster, and its weighted sum of squares."""
    assert sample.cluster is not None
    return GroupSums.of(sample.cluster, (values * sample.weight).T), values**2 @ (
        sample.weight**2 / sample.draws
    )


def _pairs(sums: Sums, n_clusters: int) -> tuple[Floats, Floats]:
    """From `_pair_sums`: the sums of products over the pairs of draws in a cluster, and those of squares."""
    by_cluster, squares = sums
    return np.sum(by_cluster.dense(n_clusters) ** 2, axis=0) - squares, squares


def _residuals(sample: Sample, coded: Floats, happened: Floats, n_clusters: int) -> Floats:
    """(n,): of a ridge logistic regression of one class, as they would be with the row's cluster left out.

    A fit to the cluster itself would take up part of its dependence, and all of it if predictors are many.
    """
    assert sample.cluster is not None
    columns = coded if sample.adjust is None else np.vstack([coded, sample.adjust.T])
    if len(columns) > sample.n_rows:
        values, vectors = principal_axes(columns.T @ columns)
        columns = (vectors * np.sqrt(values)).T
    design = np.vstack([np.ones(sample.n_rows), columns])
    # The slopes together have the link's usual variance.
    ridge = np.r_[1 / control.FLAT_VARIANCE, np.full(len(columns), len(coded) / np.exp(control.AMPLITUDE[0]))]
    offset = (
        0.0 if sample.offset is None else sample.offset - np.average(sample.offset, weights=sample.weight)
    )
    coefficients = np.zeros(len(design))
    coefficients[0] = logit(np.clip(np.average(happened, weights=sample.weight), CERTAINTY, 1 - CERTAINTY))
    while True:
        risk = expit(coefficients @ design + offset)
        variance = sample.weight * risk * (1 - risk)
        covariance = np.linalg.inv((design * variance) @ design.T + np.diag(ridge))
        gradient = design @ (sample.weight * (happened - risk)) - ridge * coefficients
        step = covariance @ gradient
        if not step @ gradient > 1:
            break
        coefficients += step / max(1.0, np.sqrt(np.mean((step @ design) ** 2)))
    pulls = GroupSums.of(sample.cluster, (design * variance).T).dense(n_clusters)
    mass = pulls[:, 0] + TINY
    leverage = np.einsum("gj,gj->g", pulls @ covariance, pulls) / mass
    residual = happened - expit((coefficients + step) @ design + offset)
    shift = (
        np.bincount(sample.cluster, sample.weight * residual, n_clusters) / mass * leverage / (1 - leverage)
    )
    return residual + risk * (1 - risk) * shift[sample.cluster]


def residual_correlation(sample: Sample, coded: Floats, n_clusters: int) -> float:
    """ρ: of the residuals of two rows in a cluster. It is at most that of the classes themselves."""

    def correlation(residuals: Floats) -> float:
        products, squares = _pairs(
            _pair_sums(np.vstack([np.ones(sample.n_rows), residuals]), sample), n_clusters
        )
        return float(products[1:].sum() / (squares[1:].sum() + TINY) * squares[0] / max(products[0], TINY))

    classes = np.eye(sample.n_classes)[int(sample.n_classes == 2) :, sample.label]
    residuals = np.array([_residuals(sample, coded, happened, n_clusters) for happened in classes])
    plain = classes - (classes @ sample.weight / sample.total)[:, None]
    return float(np.clip(min(correlation(residuals), correlation(plain)), 0.0, 1.0))


def column_pair_sums(columns: Columns, class_scale: Floats, sample: Sample) -> Sums:
    return _pair_sums(columns(sample.x), sample.scaled_by_class(class_scale))


def design_effects(pair_sums: Sums, term: Ints, correlation: float, n_clusters: int) -> Floats:
    """By term, Moulton's factor: near one if it varies freely within clusters, and largest if not at all."""
    within, alone = (np.bincount(term, sums) for sums in _pairs(pair_sums, n_clusters))
    return np.maximum(1 + correlation * within / (alone + TINY), 1.0)
