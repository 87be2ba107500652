"""Guesses at a further direction, from the moments of a model's residuals."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import principal_axes
from sdrbinary.core.rounding import NEGLIGIBLE, TINY
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.rows import Block
from sdrbinary.refine.model.space import Space


def second_moment_sums(point: Point, columns: Ints, block: Block) -> Sums:
    """Of these columns: weighted by each output's residual, and by how surprising a row's class is."""
    local = Local.shared(point, block)
    x, residual = local.coded[columns], local.residual * local.weight
    surprise = -np.einsum("an,an->n", residual, local.expected)
    wrong, surprise = x[:, surprise > 0], surprise[surprise > 0]
    hessians = np.array([(x * output) @ x.T for output in residual])
    return (
        hessians,
        local.mean_variance @ local.weight,
        surprise.sum(),
        wrong @ surprise,
        (wrong * surprise) @ wrong.T,
    )


class SecondMoments(NamedTuple):
    """The sum of `second_moment_sums`."""

    hessians: Floats
    """(m, columns, columns)"""
    variance: float
    """Of the residuals, summed over the rows."""
    surprise: float
    first: Floats
    scatter: Floats
    """The moments of order 0, 1 and 2 of the surprising rows."""

    def of_columns(self, columns: Ints) -> "SecondMoments":
        down, across = np.ix_(columns, columns)
        return self._replace(
            hessians=self.hessians[:, down, across],
            first=self.first[columns],
            scatter=self.scatter[down, across],
        )

    def along(self, axes: Floats | None) -> "SecondMoments":
        if axes is None:
            return self
        return self._replace(
            hessians=axes.T @ self.hessians @ axes,
            first=self.first @ axes,
            scatter=axes.T @ self.scatter @ axes,
        )


class Guess(NamedTuple):
    directions: Floats
    """(coordinates, any), the best first."""
    statistic: float
    """The χ² statistic of the first."""


class Guesses:
    """Further directions within a space that holds the directions `known`."""

    def __init__(self, space: Space, known: Floats) -> None:
        self.space, self.known, self.dual = space, known, space.covariance @ known

    def _outside(self, directions: Floats) -> Floats:
        """Their parts that are uncorrelated with the known ones."""
        return directions - self.known @ (self.dual.T @ directions)

    def after_known(self, new: Floats) -> Floats:
        return np.hstack([self.known, new])

    @cached_property
    def _whitening(self) -> Floats:
        """(coordinates, any): directions that are uncorrelated with the known ones, and with each other.

        Each variance is taken halfway to their mean. That keeps a guess off the axes of little variance,
        such as a tail's, where noise looks largest.
        """
        values, vectors = principal_axes(self.space.covariance - self.dual @ self.dual.T)
        return self._outside(vectors) / np.sqrt((values + values.sum() / max(len(values), 1)) / 2)

    def by_covariance(self, slopes: Floats) -> Floats:
        """(coordinates, any): where a heavy ridge would point. A wide regression would fit noise."""
        return self._outside(np.linalg.svd(self.space.coordinates(slopes.T), full_matrices=False)[0])

    def by_slopes(self, slopes: Floats) -> Guess:
        """Those that most shift or rescale the link."""
        pulls = self._whitening.T @ self.space.coordinates(slopes.T)
        left, singular, _ = np.linalg.svd(pulls, full_matrices=False)
        return Guess(self._whitening @ left, singular.max(initial=0.0) ** 2)

    def by_curvature(self, second: SecondMoments) -> Guess:
        """The residuals' principal Hessian directions."""
        hessians = self._whitening.T @ second.hessians @ self._whitening
        values, vectors = principal_axes(np.sum(hessians @ hessians, axis=0))
        return Guess(self._whitening @ vectors, values.max(initial=0.0) / (2 * second.variance + TINY))

    def by_surprise(self, second: SecondMoments) -> Iterator[Guess]:
        """Those in which the surprising rows gather most, if the model has any."""
        if not (self.known.shape[1] and second.surprise > 0):
            return
        whitening = self._whitening
        centre = whitening.T @ second.first / second.surprise
        shift, distance = np.outer(centre, centre), 1 + centre @ centre
        spread = whitening.T @ second.scatter @ whitening / second.surprise - shift
        turn = np.eye(len(centre)) - shift / (distance + np.sqrt(distance))  # (I + shift)^(−½)
        # Where the surprising rows have no spread at all, no one direction stands out.
        values, vectors = principal_axes(turn @ spread @ turn, math.sqrt(NEGLIGIBLE))
        vectors = vectors[:, values > math.sqrt(NEGLIGIBLE)][:, ::-1]
        yield Guess(whitening @ turn @ vectors, 0.0)
