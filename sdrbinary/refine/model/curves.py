"""A curve in one column, (R2). Far tails, smooths and monotone transforms are all linear between knots."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from sdrbinary.core.rounding import NEGLIGIBLE, TINY
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine import control

_KNOT_RANKS = (1 - np.cos(np.linspace(0, np.pi, control.KNOTS))) / 2
"""They are symmetric, so negating a column mirrors its knots."""


def located(knots: Floats, values: Floats) -> tuple[Ints, Floats]:
    """For each value: the piece between two knots that holds it, and how far along that piece it lies."""
    place = np.interp(values, knots, np.arange(len(knots)))
    piece = np.minimum(place.astype(np.intp), len(knots) - 2)
    return piece, place - piece


def interpolated(heights: Floats, piece: Ints, fraction: Floats) -> Floats:
    """(…, n) from `heights` (…, knots)."""
    values = (heights[..., 1:] - heights[..., :-1]).take(piece, axis=-1, mode="clip")
    values *= fraction.astype(values.dtype, copy=False)
    return np.add(values, heights.take(piece, axis=-1, mode="clip"), out=values)


@dataclass(frozen=True, eq=False)
class Curve:
    """One function of a column, or several: linear between the knots, and level beyond them."""

    column: int
    knots: Floats
    heights: Floats
    """(…, knots)"""

    def __call__(self, x: Floats) -> Floats:
        """(…, n) from the rows `x` (n, q)."""
        return self.at(x[:, self.column])

    def at(self, values: Floats) -> Floats:
        return interpolated(self.heights, *located(self.knots, values))

    def slope(self, x: Floats) -> Floats:
        """(…, n): that of the piece which holds each row."""
        return (np.diff(self.heights) / np.diff(self.knots)).take(
            located(self.knots, x[:, self.column])[0], -1
        )


@dataclass(frozen=True, eq=False)
class Grid:
    """The knots of a column: some of its values, closest in the tails."""

    column: int
    knots: Floats
    ranks: Floats
    """Their mid-ranks, from 0 to 1."""
    moments: Floats
    """(knots, knots): for two curves on these knots, heightsᵀ moments heights is their mean product."""

    @classmethod
    def of(cls, column: int, values: Floats, weight: Floats) -> "Grid":
        order = values.argsort()
        ordered = values[order]
        firsts = np.flatnonzero(np.append(True, ordered[1:] > ordered[:-1]))
        distinct, mass = ordered[firsts], np.add.reduceat(weight[order], firsts) / weight.sum()
        ranks, at = mass.cumsum() - mass / 2, np.arange(len(distinct))
        if len(distinct) > control.KNOTS:
            at = np.unique(((ranks[1:] + ranks[:-1]) / 2).searchsorted(_KNOT_RANKS + NEGLIGIBLE))
        (piece, fraction), size = located(distinct[at], distinct), len(at)
        # A row lies on two knots, so it adds to one 2 × 2 block on the diagonal.
        shares = np.array([1 - fraction, fraction])
        cells = piece * (size + 1) + np.array([[[0], [1]], [[size], [size + 1]]])
        moments = np.bincount(cells.ravel(), (shares[:, None] * shares * mass).ravel(), size * size)
        return cls(column, distinct[at], ranks[at], moments.reshape(size, size).astype(float))

    def _cosines(self, position: Floats) -> Floats:
        """(waves, any), for positions from 0 to 1. With equal variances they sum to a Brownian motion."""
        order = np.arange(1, control.WAVES + 1)[:, None]
        return np.cos(np.pi * order * position) / order

    @property
    def smooth(self) -> Floats:
        """(features, knots): of a smooth, each of mean zero: the standardised column, then cosines.

        Their position advances by the geometric mean of the steps in value and in rank, so that both the
        bulk and a tail can bend.
        """
        knots, ranks, position = self.knots, self.ranks, np.zeros(len(self.knots))
        position[1:] = np.sqrt((knots[1:] - knots[:-1]) * (ranks[1:] - ranks[:-1])).cumsum()
        heights = np.concatenate([knots[None], self._cosines(position / position[-1])])
        heights -= heights @ self.moments.sum(axis=0)[:, None]
        heights[0] /= np.sqrt(heights[0] @ self.moments @ heights[0])
        return heights

    @property
    def shapes(self) -> Floats:
        """(1 + waves, pieces): log slopes for a transform. The first makes the column normal, (R3)."""
        to_normal = np.log(np.diff(ndtri(self.ranks)) / np.diff(self.knots))
        return np.vstack([to_normal, self._cosines((self.ranks[1:] + self.ranks[:-1]) / 2)])


@dataclass(frozen=True, eq=False)
class Transforms:
    """The increasing transforms of N columns, (R3), padded to one number of knots to be handled at once.

    One weight, which all columns share, moves them from straight lines (−½) to normal scores (+½), since the
    columns of a table tend to be skewed alike. A *bent* column has weights of its own too, for every shape.
    """

    grids: tuple[Grid, ...]
    columns: Ints
    """(N,)"""
    widths: Floats
    """(N, pieces)"""
    shapes: Floats
    """(N, shapes, pieces)"""
    moments: Floats
    """(N, knots, knots)"""

    @classmethod
    def of(cls, grids: tuple[Grid, ...]) -> "Transforms":
        count, size = len(grids), max(len(grid.knots) for grid in grids)
        widths, moments = np.zeros((count, size - 1)), np.zeros((count, size, size))
        shapes = np.zeros((count, 1 + control.WAVES, size - 1))
        for k, grid in enumerate(grids):
            own = len(grid.knots)
            widths[k, : own - 1], shapes[k, :, : own - 1] = np.diff(grid.knots), grid.shapes
            moments[k, :own, :own] = grid.moments
        return cls(grids, np.array([grid.column for grid in grids]), widths, shapes, moments)

    @property
    def n_shapes(self) -> int:
        return self.shapes.shape[1]

    def located(self, x: Floats) -> tuple[Ints, Floats]:
        """(N, n) twice: `located` for each column of the rows `x`."""
        pieces, fractions = zip(*(located(grid.knots, x[:, grid.column]) for grid in self.grids), strict=True)
        return np.array(pieces), np.array(fractions)

    def heights(self, bent: tuple[int, ...], weights: Floats) -> tuple[Floats, Floats]:
        """The transforms (N, knots), of mean 0 and variance 1, and their derivatives (N, shapes, knots).

        `weights` are the shared one, then those of each of the `bent` columns.
        """
        by_column = np.zeros(self.shapes.shape[:2])
        by_column[np.searchsorted(self.columns, bent)] = weights[1:].reshape(-1, self.n_shapes)
        by_column[:, 0] += 0.5 + weights[0]
        log_slopes = np.einsum("js,jsp->jp", by_column, self.shapes)
        steps = self.widths * np.exp(log_slopes - log_slopes.max(axis=1, keepdims=True))
        # Row 0 is the transform, and the others are its derivatives before it is standardised again.
        curves = np.zeros((len(steps), 1 + self.n_shapes, 1 + steps.shape[1]))
        curves[:, 0, 1:], curves[:, 1:, 1:] = steps, steps[:, None] * self.shapes
        curves = np.cumsum(curves, axis=2)
        curves -= curves @ self.moments.sum(axis=2, keepdims=True)
        covariances = curves @ (self.moments @ curves[:, 0, :, None])
        variance = covariances[:, :1] + TINY
        derivatives = (curves[:, 1:] - curves[:, :1] * covariances[:, 1:] / variance) / np.sqrt(variance)
        return curves[:, 0] / np.sqrt(variance[:, 0]), derivatives

    def curve(self, k: int | np.intp, heights: Floats) -> Curve:
        """Of the k-th of the columns, from padded `heights` (…, knots)."""
        grid = self.grids[k]
        return Curve(grid.column, grid.knots, heights[..., : len(grid.knots)])
