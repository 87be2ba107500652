"""The two routes from data to gradients: differentiate a classifier (13), or learn the gradient (18).

A learner holds what does not depend on the weights of the rows, so folds and resamples are only other
weights. It rebuilds the features when asked, which keeps fits small.
"""

from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Sample, stride
from sdrbinary.core.threads import row_blocks
from sdrbinary.solvers import MarginProblem
from sdrbinary.working.kernels import FeatureMap, median_distance, nearest_neighbours
from sdrbinary.working.published.class_weights import class_costs


@dataclass(frozen=True, eq=False)
class Classifier:
    """(13), with its sum divided by n so that λ has the scale that it has in (18)."""

    sample: Sample
    """In the coordinates of the kernel."""
    features: FeatureMap
    to_columns: Floats
    """Maps a gradient in these coordinates to one in the predictors."""

    @property
    def centres(self) -> Ints:
        return np.arange(len(self.sample.y))

    def problem(self, weights: Floats, pis: Floats, centres: Ints) -> MarginProblem:
        """A task for each row of `weights` and each π, on the rows `centres`."""
        features, y = self.features(self.sample.x[centres]), self.sample.y[centres]
        shares = (weights / weights.sum(axis=1, keepdims=True)).T[centres]
        cost = shares[:, :, None] * class_costs(y, pis)[:, None, :]
        features -= shares.mean(axis=1) @ features
        return MarginProblem.of_classifier(features, y, cost.reshape(len(y), -1))

    def gradients(self, problem: MarginProblem, coefficients: Floats, centres: Ints, block: slice) -> Floats:
        """(rows, tasks, coordinates), at one block of the problem's centres."""
        return self.features.gradients(self.sample.x[centres[block]], coefficients[:-1, :, 0])


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs (i, j) of (18), and their smoothing weights."""

    centres: Ints
    """The rows j, ascending."""
    nearest: Ints | None
    """(centres, k + 1), each centre first; None for all pairs."""
    bandwidth: float

    @classmethod
    def find(
        cls,
        sample: Sample,
        n_centres: int | None,
        count: int | None,
        bandwidth: float | None,
        multiple: float,
        rng: np.random.Generator,
    ) -> "Pairs":
        """`count` neighbours of `n_centres` rows; None is all. s defaults to `multiple` median distances."""
        n_rows = len(sample.y)
        centres = np.arange(n_rows) if n_centres is None else np.sort(rng.permutation(n_rows)[:n_centres])
        pairs = cls(centres, None, 1.0)
        if count is not None and count < n_rows - 1:
            pairs = replace(pairs, nearest=nearest_neighbours(sample.x, count, centres, rng))
        if bandwidth is None:
            squared = _squared_lengths(sample.x, centres, pairs.around(centres, n_rows))
            weight = np.broadcast_to(sample.weight[centres, None], squared.shape)
            bandwidth = multiple * median_distance(squared, weight)
        return replace(pairs, bandwidth=bandwidth)

    def around(self, centres: Ints, n_rows: int) -> Ints:
        if self.nearest is None:
            return np.broadcast_to(np.arange(n_rows), (len(centres), n_rows))
        return self.nearest[np.searchsorted(self.centres, centres)]


def _squared_lengths(points: Floats, centres: Ints, partners: Ints) -> Floats:
    squared = np.empty(partners.shape)
    for rows in row_blocks(len(centres), max(1, 2**17 // (partners.shape[1] * points.shape[1]))):
        offsets = points[partners[rows]] - points[centres[rows], None, :]
        squared[rows] = np.einsum("jkp,jkp->jk", offsets, offsets)
    return squared


@dataclass(frozen=True, eq=False)
class GradientLearner:
    """(18), with the weights ω / n² normalised to sum to one."""

    sample: Sample
    """In the coordinates of the kernel."""
    features: FeatureMap
    to_columns: Floats
    pairs: Pairs
    coordinates: Floats
    """The predictors times `to_columns`: the coordinates of the Taylor expansion, in which θ is one."""
    theta_zero: float

    @classmethod
    def build(
        cls, sample: Sample, features: FeatureMap, pairs: Pairs, x: Floats, frame: Floats, theta_zero: float
    ) -> "GradientLearner":
        """`frame` takes the predictors `x` to coordinates in which θ is one.

        The penalty is then the same in every rotation of them. Choose the one that decorrelates the
        offsets, which Newton's preconditioner needs.
        """
        coordinates = x @ frame
        centres = pairs.centres[:: stride(len(pairs.centres), 2000)]
        partners = pairs.around(centres, len(x))[:, :50]
        offsets = (coordinates[partners] - coordinates[centres, None, :]).reshape(-1, frame.shape[1])
        rotation = np.linalg.eigh(offsets.T @ offsets)[1]
        return cls(sample, features, frame @ rotation, pairs, coordinates @ rotation, theta_zero)

    @property
    def centres(self) -> Ints:
        return self.pairs.centres

    def smoothing_weights(self, centres: Ints) -> Floats:
        """ω_s(xᵢ − xⱼ), without its constant."""
        partners = self.pairs.around(centres, len(self.sample.y))
        squared = _squared_lengths(self.sample.x, centres, partners)
        return np.exp(np.maximum(-0.5 * squared / self.pairs.bandwidth**2, -200.0))

    def problem(self, weights: Floats, pis: Floats, centres: Ints) -> MarginProblem:
        """A task for each row of `weights` and each π, around the rows `centres`."""
        partners = self.pairs.around(centres, len(self.sample.y))
        offsets = np.empty((*partners.shape, 1 + self.coordinates.shape[1]))
        offsets[:, :, 0] = self.theta_zero**-0.5
        np.subtract(self.coordinates[partners], self.coordinates[centres, None, :], out=offsets[:, :, 1:])
        offsets *= self.sample.y[partners][:, :, None]

        # Partners share out a centre's weight. So copies of a row neither crowd out its neighbours nor
        # count quadratically; for unit weights, and for all pairs, this is (18) as written.
        mass = weights[:, partners]
        mass *= (weights[:, centres] / np.maximum(mass.sum(axis=2), 1e-300))[:, :, None]
        mass *= self.smoothing_weights(centres)
        mass /= mass.sum(axis=(1, 2), keepdims=True)
        by_class = class_costs(self.sample.y, pis)[partners].transpose(0, 2, 1)
        cost = np.multiply(mass.transpose(1, 0, 2)[:, :, None, :], by_class[:, None, :, :], order="C")
        features = self.features(self.sample.x[centres])
        return MarginProblem(features, offsets, cost.reshape(len(centres), -1, partners.shape[1]))

    def gradients(self, problem: MarginProblem, coefficients: Floats, centres: Ints, block: slice) -> Floats:
        """(rows, tasks, coordinates), at one block of the problem's centres."""
        return np.tensordot(problem.features[block], coefficients[:, :, 1:], axes=1)


Learner = Classifier | GradientLearner
