"""The coordinates in which a model's free directions move: the columns of some terms, or their axes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from sdrbinary.core.linear_algebra import eigh, inverse_root, principal_axes
from sdrbinary.core.rounding import NEGLIGIBLE
from sdrbinary.core.sample import Floats, Ints

_MOST_ADAPTED = 400
"""Past this many columns the loadings get a plain ridge. Adapting it would cost most of a fit's time."""


@dataclass(frozen=True, eq=False)
class Space:
    terms: Ints
    columns: Ints
    n_columns: int
    """Of the whole table."""
    covariance: Floats
    """Of the coordinates."""
    group: Ints
    """The coordinates that share a prior variance: those of a term, or all of them."""
    n_predictors: int
    """How many of the columns are not tails. A tail cannot carry a direction of its own."""
    axes: Floats | None = None
    """(columns, coordinates): the principal axes, which serve where the columns outnumber the rows."""

    @classmethod
    def identity(cls, size: int) -> "Space":
        """Of columns that are whitened scores already."""
        every = np.arange(size)
        return cls(every, every, size, np.eye(size), every, size)

    @property
    def size(self) -> int:
        return len(self.covariance)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats | None]:
        """The log variances along the principal axes, with zero for no variance; and the axes.

        Both are left out where the prior is a plain ridge.
        """
        if self.has_plain_ridge:
            return np.zeros(self.size), None
        values, vectors = eigh(self.covariance)
        return np.log(np.where(values > NEGLIGIBLE * values.max(initial=0.0), values, 1.0)), vectors

    @property
    def has_plain_ridge(self) -> bool:
        """Whether the loadings' prior is a plain ridge. On gene tables one that is adapted predicts worse."""
        return self.axes is not None or self.size > _MOST_ADAPTED

    @cached_property
    def room(self) -> int:
        """The most directions that it holds."""
        if self.axes is not None or self.size == 0:
            return self.size
        if self.has_plain_ridge:
            return self.n_predictors
        rank = lapack.dpstrf(self.covariance, tol=NEGLIGIBLE * self.covariance.diagonal().max())[2]
        return min(self.n_predictors, int(rank))

    def coordinates(self, coded: Floats) -> Floats:
        """(size, any) from `coded` (columns of the table, any)."""
        chosen = coded if len(self.columns) == self.n_columns else coded[self.columns]
        return chosen if self.axes is None else self.axes.T @ chosen

    def whitened(self, directions: Floats) -> Floats:
        """The nearest directions whose scores have unit covariance."""
        return directions.dot(inverse_root(directions.T.dot(self.covariance).dot(directions)))

    def from_columns(self, loadings: Floats) -> Floats:
        """Directions from `loadings`, which have a row for every column of the table."""
        inside = self.coordinates(loadings)
        directions = self.whitened(inside)
        if np.vdot(directions, self.covariance @ directions) > inside.shape[1] - 0.5:
            return directions
        # Some direction lay wholly outside the space, and the longest spare axis takes its place.
        values, vectors = principal_axes(self.covariance)
        nudged = np.sqrt(values)[:, None] * (vectors.T @ directions)
        nudged += np.sqrt(NEGLIGIBLE) * np.cos(np.outer(np.arange(len(values)), np.arange(inside.shape[1])))
        left, _, right = np.linalg.svd(nudged, full_matrices=False)
        return (vectors / np.sqrt(values)) @ left @ right

    def to_columns(self, directions: Floats) -> Floats:
        loadings = np.zeros((self.n_columns, *directions.shape[1:]))
        loadings[self.columns] = directions if self.axes is None else np.tensordot(self.axes, directions, 1)
        return loadings


@dataclass(frozen=True, eq=False)
class Moments:
    """The second moments of the coded columns, from which the space of any set of terms follows."""

    term: Ints
    """(q + f,)"""
    n_predictors: int
    """The columns past this many are tails."""
    matrix: Floats
    """The covariance; or for a wide table F (n, q + f), with FᵀF the covariance."""

    @property
    def is_wide(self) -> bool:
        return len(self.matrix) < len(self.term)

    @cached_property
    def variances(self) -> Floats:
        return np.einsum("nj,nj->j", self.matrix, self.matrix) if self.is_wide else self.matrix.diagonal()

    def with_scores(self, loadings: Floats) -> Floats:
        """(q + f, any): the covariances of the columns with the scores of these loadings."""
        return self.matrix.T @ (self.matrix @ loadings) if self.is_wide else self.matrix @ loadings

    def space(self, terms: Ints) -> Space:
        """`terms` are in ascending order."""
        place = np.full(self.term.max() + 1, -1)
        place[terms] = np.arange(len(terms))
        columns = np.flatnonzero(place[self.term] >= 0)
        group, n_predictors, axes = place[self.term[columns]], int(np.sum(columns < self.n_predictors)), None
        if not self.is_wide:
            covariance = self.matrix[columns[:, None], columns]
        elif len(columns) <= len(self.matrix):
            covariance = (factor := self.matrix[:, columns]).T @ factor
        else:
            values, vectors = principal_axes((factor := self.matrix[:, columns]) @ factor.T)
            covariance, axes = np.diag(values), factor.T @ (vectors / np.sqrt(values))
            group = np.zeros(len(values), dtype=np.intp)
        return Space(terms, columns, len(self.term), covariance, group, n_predictors, axes)
