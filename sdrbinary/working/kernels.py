"""The Gaussian kernel in low rank, its bandwidth, and nearest neighbours, in time and memory linear in n."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.threads import row_blocks, thread_map

EXACT_NEIGHBOUR_ROWS = 4096
"""Up to this many rows, neighbours are exact; beyond, they are sought in cells of at most this size."""

_BLOCK_ROWS = 2048
_PIVOT_FLOOR = 1e-10


def _squared_norms(points: Floats) -> Floats:
    return np.einsum("ij,ij->i", points, points)


def squared_distances(first: Floats, second: Floats) -> Floats:
    squared = first @ (-2.0 * second.T)
    squared += _squared_norms(first)[:, None]
    squared += _squared_norms(second)
    return np.maximum(squared, 0.0, out=squared)


def median_distance(squared: Floats, weight: Floats) -> float:
    """The weighted median of the distances that are not zero, so that tied rows cannot give a zero width."""
    apart = squared > 1e-12 * squared.mean()
    if not apart.any():
        return 1.0
    squared, weight = squared[apart], weight[apart]
    if weight.min() == weight.max():
        return float(np.median(np.sqrt(squared)))
    order = np.argsort(squared)
    cumulative = np.cumsum(weight[order])
    middle = np.searchsorted(cumulative, cumulative[-1] * (0.5 + np.array([-1e-12, 1e-12])))
    return float(np.sqrt(squared[order[middle]]).mean())


def between_class_distance(sample: Sample) -> float:
    """σ of section 5: the median distance between rows of different classes. Subsample a large table."""
    squared, weight = [], []
    for label in range(1, sample.n_classes):
        rows, earlier = sample.label == label, sample.label < label
        squared.append(squared_distances(sample.x[rows], sample.x[earlier]).ravel())
        weight.append(np.outer(sample.weight[rows], sample.weight[earlier]).ravel())
    return median_distance(np.concatenate(squared), np.concatenate(weight))


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """φ with φ(x)ᵀφ(u) ≈ exp(−‖x − u‖² / 2σ²), so that f = φᵀw has the RKHS norm ‖w‖."""

    landmarks: Floats
    bandwidth: float
    transform: Floats
    """(landmarks, rank): φ(x) = K(x, landmarks) @ transform, in descending order of mean square."""

    @property
    def rank(self) -> int:
        return self.transform.shape[1]

    def describe(self) -> str:
        return f"sigma = {self.bandwidth:.3g}, rank {self.rank}"

    def truncated(self, rank: int) -> "FeatureMap":
        return replace(self, transform=self.transform[:, :rank].copy())

    def _kernel(self, points: Floats) -> Floats:
        exponent = squared_distances(points, self.landmarks)
        exponent *= -0.5 / self.bandwidth**2
        return np.exp(exponent, out=exponent)

    def __call__(self, points: Floats) -> Floats:
        features = np.empty((len(points), self.rank))

        def fill(rows: slice) -> None:
            np.matmul(self._kernel(points[rows]), self.transform, out=features[rows])

        thread_map(fill, row_blocks(len(points), _BLOCK_ROWS))
        return features

    def gradients(self, points: Floats, coefficients: Floats) -> Floats:
        """(n, functions, p): the gradient at each point of φᵀw, for each column w (section 2.2)."""
        alpha = self.transform @ coefficients / self.bandwidth**2
        kernel = self._kernel(points)
        pull = kernel @ (alpha[:, :, None] * self.landmarks[:, None, :]).reshape(len(alpha), -1)
        return (
            pull.reshape(len(points), alpha.shape[1], -1) - (kernel @ alpha)[:, :, None] * points[:, None, :]
        )


def fit_features(sample: Sample, bandwidth: float, n_landmarks: int, rng: np.random.Generator) -> FeatureMap:
    """Pivoted Cholesky of the kernel matrix, a column at a time, rotated to be orthogonal on the sample.

    Pivots are drawn in proportion to what is left of their diagonal entry. Taking the largest instead
    would spend the landmarks on outliers.
    """
    points = sample.x / bandwidth
    n_rows = len(points)
    half_norms = 0.5 * _squared_norms(points)
    priority = sample.weight / rng.standard_exponential(n_rows)
    factor = np.empty((min(n_landmarks, n_rows), n_rows))
    residual = np.ones(n_rows)
    pivots: list[int] = []
    for step in range(len(factor)):
        pivot = int(np.argmax(residual * priority))
        if residual[pivot] == 0.0:
            break
        column = np.exp(np.minimum(points @ points[pivot] - half_norms - half_norms[pivot], 0.0))
        column -= factor[:step, pivot] @ factor[:step]
        factor[step] = column / np.sqrt(residual[pivot])
        residual -= factor[step] ** 2
        residual[pivot] = 0.0
        residual[residual < _PIVOT_FLOOR] = 0.0
        pivots.append(pivot)
    factor = factor[: len(pivots)]
    weighted = factor * np.sqrt(sample.weight)
    rotation = np.linalg.eigh(weighted @ weighted.T)[1][:, ::-1]
    transform = solve_triangular(factor[:, pivots], rotation, check_finite=False)
    return FeatureMap(sample.x[pivots], bandwidth, np.ascontiguousarray(transform))


def nearest_neighbours(points: Floats, count: int, centres: Ints, rng: np.random.Generator) -> Ints:
    """(centres, count + 1): each of those rows, then its `count` nearest others from the nearest on."""
    index = np.empty((len(points), count + 1), dtype=np.intp)
    is_centre = np.bincount(centres, minlength=len(points))

    def search(cell: Ints) -> None:
        wanted = np.flatnonzero(is_centre[cell])
        index[cell[wanted]] = cell[_exact_neighbours(points[cell], count, wanted)]

    cell_size = max(EXACT_NEIGHBOUR_ROWS, 4 * count)
    thread_map(search, _cells(points, np.arange(len(points)), cell_size, rng))
    return index[centres]


def _cells(points: Floats, rows: Ints, size: int, rng: np.random.Generator) -> list[Ints]:
    """Halve the rows along the line through two of them, until no part exceeds `size`."""
    if len(rows) <= size:
        return [rows]
    first, second = points[rng.choice(rows, 2, replace=False)]
    position = points[rows] @ (first - second)
    order = np.argsort(position + _tie_breaks(len(rows), position.std()))
    halves = np.array_split(rows[order], 2)
    return [cell for half in halves for cell in _cells(points, np.sort(half), size, rng)]


def _tie_breaks(count: int, scale: float) -> Floats:
    """Settles ties by row order, where rounding, and so the order of the columns, would."""
    return np.linspace(0.0, 1e-7 * scale, count)


def _exact_neighbours(points: Floats, count: int, wanted: Ints) -> Ints:
    norms = _squared_norms(points)
    # A row's own norm does not affect its ranking, so one product gives the keys.
    targets = np.vstack([-2.0 * points.T, norms + _tie_breaks(len(points), float(np.median(norms)))])
    sources = np.column_stack([points, np.ones(len(points))])[wanted]
    index = np.empty((len(wanted), count + 1), dtype=np.intp)
    for rows in row_blocks(len(wanted), 128):
        keys = sources[rows] @ targets
        keys[np.arange(len(keys)), wanted[rows]] = -np.inf
        nearest = np.argpartition(keys, count, axis=1)[:, : count + 1]
        order = np.argsort(np.take_along_axis(keys, nearest, axis=1), axis=1)
        index[rows] = np.take_along_axis(nearest, order, axis=1)
    return index
