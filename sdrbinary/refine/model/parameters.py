"""The form of a model, and its parameters in named blocks."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.model.curves import Curve, Transforms
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.model.space import Space


@dataclass(frozen=True, eq=False)
class Form:
    """All that the criterion chooses between."""

    space: Space
    """The terms of the free directions."""
    link: LinkBasis
    smooths: tuple[Curve, ...] = ()
    """The features of each column that has a curve of its own, by column. Its term is not in `space`."""
    transforms: Transforms | None = None
    """Those of marginals="monotone"."""
    bent: tuple[int, ...] = ()
    """The columns of `space` whose transforms have weights of their own, in order."""

    @property
    def free(self) -> int:
        return self.link.free

    @property
    def d(self) -> int:
        return self.link.free + len(self.smooths)

    @cached_property
    def smoothed(self) -> tuple[int, ...]:
        return tuple(smooth.column for smooth in self.smooths)

    @cached_property
    def n_features(self) -> int:
        """Those of the link, then those of each smooth."""
        return self.link.size + sum(len(smooth.heights) for smooth in self.smooths)

    def of_smooth(self, k: int) -> slice:
        """The features of the k-th smooth."""
        width = len(self.smooths[k].heights)
        return slice(self.link.size + k * width, self.link.size + (k + 1) * width)

    @cached_property
    def n_bends(self) -> int:
        """The weights of the transforms: the shared one, then those of each bent column."""
        if self.transforms is None or self.free == 0:
            return 0
        return 1 + len(self.bent) * self.transforms.n_shapes

    @cached_property
    def key(self) -> Hashable:
        """Equal for forms that differ at most in where their bumps lie."""
        link = self.link
        return self.space.terms.tobytes(), link.free, link.degree, len(link.centres), self.smoothed, self.bent


@dataclass(frozen=True, eq=False)
class Point:
    """As a vector: for each of the m outputs its coefficients, then each free direction, then the bends."""

    form: Form
    coefficients: Floats
    """(m, form.n_features + a): of the link, the smooths and the adjusting columns."""
    directions: Floats
    """(coordinates, free), with scores of unit covariance."""
    bends: Floats
    """(form.n_bends,)"""
    scores_fixed: bool = False
    """Whether the vector ends after the coefficients."""

    @property
    def adjust(self) -> Floats:
        return self.coefficients[:, self.form.n_features :]

    @property
    def moves(self) -> bool:
        """Whether the vector holds directions."""
        return self.form.free > 0 and not self.scores_fixed

    @cached_property
    def direction_block(self) -> slice:
        return slice(self.coefficients.size, self.coefficients.size + self.moves * self.directions.size)

    @cached_property
    def size(self) -> int:
        return self.direction_block.stop + self.moves * len(self.bends)

    @cached_property
    def loadings(self) -> Floats:
        """(q + f, free): the directions, with a row for each coded column."""
        return self.form.space.to_columns(self.directions)

    @cached_property
    def transforms(self) -> tuple[Floats, Floats]:
        """Their heights and derivatives, as `Transforms.heights` gives them."""
        assert self.form.transforms is not None
        return self.form.transforms.heights(self.form.bent, self.bends)

    def places(self, features: slice) -> Ints:
        """(m, features): where the coefficients of some features lie in the vector."""
        return np.arange(self.coefficients.size).reshape(self.coefficients.shape)[:, features]

    def moved(self, step: Floats) -> "Point":
        coefficients = self.coefficients + step[: self.coefficients.size].reshape(self.coefficients.shape)
        if not self.moves:
            return Point(self.form, coefficients, self.directions, self.bends, self.scores_fixed)
        change = step[self.direction_block].reshape(self.form.free, -1).T
        directions = self.form.space.whitened(self.directions + change)
        return Point(self.form, coefficients, directions, self.bends + step[self.direction_block.stop :])

    def shifted(self, intercept: Floats) -> "Point":
        coefficients = self.coefficients.copy()
        coefficients[:, self.form.free] += intercept
        return replace(self, coefficients=coefficients)
