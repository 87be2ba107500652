"""How much the rows say: weights that match the likelihood's curvature to the score's variance, (R8)."""

from dataclasses import replace

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Sample


def cluster_sums(cluster: Ints, values: Floats, count: int) -> Floats:
    """(count, any) from `values` (n, any)."""
    from scipy.sparse import csr_array

    return (
        csr_array((np.ones(len(cluster)), (cluster, np.arange(len(cluster)))), (count, len(cluster))) @ values
    )


def with_effective_classes(sample: Sample) -> Sample:
    """Scale each class's sampling weights to its own effective size, which moves only the intercept.

    Balancing weights, and those of a case–control or case–cohort sample, then cost no precision.
    """
    if sample.units is None:
        return sample
    scale = np.bincount(sample.label, sample.weight) / np.bincount(
        sample.label, sample.weight**2 / sample.units
    )
    return replace(sample, weight=sample.weight * scale[sample.label])


def design_effects(sample: Sample) -> Floats:
    """By term: how far the correlation within clusters multiplies the variance of its score.

    That is Moulton's factor, for the correlation of the classes' indicators. It is near one for a term that
    varies freely within clusters, and largest for one that is constant in each.
    """
    sizes = np.bincount(sample.term)
    if sample.cluster is None:
        return np.ones(len(sizes))
    own = sample.weight**2 / sample.draws

    def pairs(values: Floats) -> tuple[Floats, Floats]:
        """For each column: the weighted sum of products over pairs in a cluster, and that of squares."""
        assert sample.cluster is not None
        squares = own @ values**2
        return np.sum(
            cluster_sums(sample.cluster, values * sample.weight[:, None], sample.cluster.max() + 1) ** 2,
            axis=0,
        ) - squares, squares

    products, squares = pairs(np.eye(sample.n_classes)[sample.label] - sample.class_shares)
    (n_pairs,), (n_squares,) = pairs(np.ones((len(own), 1)))
    correlation = np.clip(products.sum() / squares.sum() * n_squares / max(n_pairs, 1e-300), 0.0, 1.0)
    within, alone = (np.bincount(sample.term, sums) for sums in pairs(sample.x))
    return np.maximum(1 + correlation * within / alone, 1.0)
