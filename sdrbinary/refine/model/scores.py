"""The score of a model, and its variance over the independent units: rows, draws or clusters."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Floats, Sample
from sdrbinary.refine.model.information import cluster_sums
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.space import Rows, sum_over_blocks


def n_clusters(sample: Sample) -> int:
    return 0 if sample.cluster is None else int(sample.cluster.max()) + 1


def is_simple(sample: Sample) -> bool:
    """Whether the likelihood's curvature is the variance of its score."""
    return sample.units is None and sample.cluster is None


@dataclass(frozen=True, eq=False)
class ScoreVariance:
    expected: Floats
    """If the model is right, and the rows are independent."""
    observed: Floats
    """From the residuals, if the rows are independent."""
    by_cluster: Floats
    """(clusters, parameters): each one's score."""

    @classmethod
    def with_moments(cls, data: Rows, point: Point) -> tuple[Floats, Floats, "ScoreVariance"]:
        """The score and the information too."""
        sample, count = data.sample, n_clusters(data.sample)

        def of_block(rows: slice) -> tuple[Floats, ...]:
            local = Local(data, point, rows)
            scores, draws = local.jacobian(local.residual * local.weight), sample.draws[rows]
            score, by_cluster = scores.sum(axis=1), np.empty((0, point.size))
            if sample.cluster is not None:
                by_cluster = cluster_sums(sample.cluster[rows], scores.T, count)
            scores /= np.sqrt(draws)
            information = local.information(local.weight)
            expected = information if sample.units is None else local.information(local.weight**2 / draws)
            return score, information, expected, scores @ scores.T, by_cluster

        score, information, *variance = sum_over_blocks(len(sample.x), of_block)
        return score, information, cls(*variance)

    def sandwiched(self, freedom: float, size: float) -> Floats:
        """The middle of the sandwich, allowing for a fit with `freedom` parameters to `size` observations."""
        count = len(self.by_cluster)
        middle = self.by_cluster.T @ self.by_cluster * (count / (count - 1)) if count else self.observed
        return middle * size / max(size - freedom, size / 2)


def covariance_root(data: Rows, point: Point, root: Floats, information: Floats) -> Floats:
    """R with RᵀR = C (V + Λ) C, (R13), from the root of the posterior covariance C = (H + Λ)⁻¹."""
    if is_simple(data.sample):
        return root
    explained = root @ information @ root.T
    middle = ScoreVariance.with_moments(data, point)[2].sandwiched(
        np.trace(explained), data.sample.draws.sum()
    )
    values, vectors = np.linalg.eigh(np.eye(len(root)) - explained + root @ middle @ root.T)
    return (vectors * np.sqrt(np.maximum(values, 0.0))).T @ root
