"""The log-likelihood of logit P(event) = g(Aᵀz), and its expansion in the link and the frame together.

The parameters, in order: the link's coefficients; for each direction, its tilt towards each axis outside
the frame; for each pair of directions, a rotation in their plane. Equations are those of docs/refinement.md.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TypeVar

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.core.subspace import polar
from sdrbinary.core.threads import row_blocks, thread_map
from sdrbinary.refine.hermite import HermiteBasis
from sdrbinary.refine.space import Rows

Result = TypeVar("Result")

BLOCK_ROWS = 2048
THREADED_ROWS = 8192


@dataclass(frozen=True, eq=False)
class Point:
    """A value of the parameters."""

    frame: Floats
    """(rank, d), orthonormal."""
    basis: HermiteBasis
    coefficients: Floats

    @cached_property
    def axes(self) -> Floats:
        """(rank, rank), orthogonal, starting with the frame."""
        axes = np.linalg.qr(self.frame, mode="complete")[0]
        axes[:, : self.basis.d] = self.frame
        return axes

    @cached_property
    def tilts(self) -> list[slice]:
        """Where each direction's tilts stand among the parameters."""
        rank, d = self.frame.shape
        return [
            slice(self.basis.size + k * (rank - d), self.basis.size + (k + 1) * (rank - d)) for k in range(d)
        ]

    @cached_property
    def planes(self) -> list[tuple[int, tuple[int, int]]]:
        """Where each rotation stands among the parameters, and its two directions."""
        rank, d = self.frame.shape
        return list(enumerate(itertools.combinations(range(d), 2), self.basis.size + d * (rank - d)))

    @property
    def size(self) -> int:
        rank, d = self.frame.shape
        return self.basis.size + d * (rank - d) + len(self.planes)

    def moved(self, step: Floats) -> "Point":
        """After a step in every parameter, or in the link's alone."""
        d, size = self.basis.d, self.basis.size
        if len(step) == size:
            return Point(self.frame, self.basis, self.coefficients + step)
        change = np.eye(*self.frame.shape)
        for k, tilt in enumerate(self.tilts):
            change[d:, k] = step[tilt]
        for index, (k, j) in self.planes:
            change[j, k], change[k, j] = step[index], -step[index]
        return Point(polar(self.axes @ change), self.basis, self.coefficients + step[:size])


@dataclass(frozen=True, eq=False)
class Linearised:
    """What some rows contribute at a point. `residual` and `variance` are for one copy of a row."""

    rows: slice
    y: Floats
    weight: Floats
    coordinates: Floats
    """(rank, n), along the point's axes: the scores come first."""
    log_odds: Floats
    slope: Floats
    """(d, n): the gradient of the link."""
    jacobian: Floats
    """(parameters, n): the gradient of the log odds, (R2)."""
    loss: Floats
    residual: Floats
    variance: Floats


def linearise(data: Rows, point: Point, rows: slice = slice(None), *, link_only: bool = False) -> Linearised:
    basis, y = point.basis, data.sample.y[rows]
    coordinates = (point.frame if link_only else point.axes).T @ data.z[:, rows]
    scores = coordinates[: basis.d]
    jacobian = np.empty((basis.size if link_only else point.size, len(y)))
    features = jacobian[: basis.size]
    factor = basis.fill(scores, features)
    log_odds = point.coefficients @ features
    slope = basis.gradient(point.coefficients, features, factor)
    if not link_only:
        for k, tilt in enumerate(point.tilts):
            np.multiply(slope[k], coordinates[basis.d :], out=jacobian[tilt])
        for index, (k, j) in point.planes:
            jacobian[index] = slope[k] * scores[j] - slope[j] * scores[k]
    margin = y * log_odds
    odds = np.exp(-np.abs(margin))  # one exponential serves the loss and both derivatives
    likelier = 1 / (1 + odds)
    loss = np.log1p(odds) - np.minimum(margin, 0.0)
    residual = y * np.where(margin > 0, odds, 1.0) * likelier
    variance = odds * likelier * likelier
    weight = data.sample.weight[rows]
    return Linearised(rows, y, weight, coordinates, log_odds, slope, jacobian, loss, residual, variance)


def over_blocks(n_rows: int, function: Callable[[slice], Result]) -> list[Result]:
    """`function` of each block of rows. The blocks do not depend on the number of threads."""
    blocks = row_blocks(n_rows, BLOCK_ROWS)
    return thread_map(function, blocks) if n_rows >= THREADED_ROWS else [function(rows) for rows in blocks]


def sum_over_blocks(n_rows: int, function: Callable[[slice], tuple[Floats, ...]]) -> tuple[Floats, ...]:
    """The sum of `function` over blocks of rows, holding only a few partial sums at a time."""
    blocks = row_blocks(n_rows, BLOCK_ROWS)

    def add(first: tuple[Floats, ...], second: tuple[Floats, ...]) -> tuple[Floats, ...]:
        return tuple(map(np.add, first, second))

    def add_up(some: list[slice]) -> tuple[Floats, ...]:
        return reduce(add, map(function, some))

    if n_rows < THREADED_ROWS:
        return add_up(blocks)
    shares = min(len(blocks), 8)
    return reduce(add, thread_map(add_up, [blocks[k::shares] for k in range(shares)]))


@dataclass(frozen=True, eq=False)
class Expansion:
    """The negative log-likelihood at a point, with its gradient and Gauss–Newton Hessian, (R3)."""

    point: Point
    loss: float
    gradient: Floats
    information: Floats
    saturation: float
    """The mean of η·tanh(η/2) over the rows that inform the directions: 0 for a flat link, 1 for a step."""


def expand(data: Rows, point: Point, *, link_only: bool = False) -> Expansion:
    def of_block(rows: slice) -> tuple[Floats, ...]:
        local = linearise(data, point, rows, link_only=link_only)
        jacobian, curvature = local.jacobian, local.weight * local.variance
        gradient = -(jacobian @ (local.weight * local.residual))
        jacobian *= np.sqrt(curvature)
        steepness = curvature * np.einsum("kn,kn->n", local.slope, local.slope)
        saturation = steepness @ (local.log_odds * (local.y - 2 * local.residual))
        return (
            np.array([local.weight @ local.loss, saturation, steepness.sum()]),
            gradient,
            jacobian @ jacobian.T,
        )

    (loss, saturation, steepness), gradient, information = sum_over_blocks(data.z.shape[1], of_block)
    return Expansion(point, loss, gradient, information, saturation / steepness if steepness > 0 else 0.0)
