"""The form of a model, and its parameters in named blocks."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.model.additive import AdditiveTerm, Adjusting, Shifts, Smooth
from sdrbinary.refine.model.curves import Transforms
from sdrbinary.refine.model.family import Multinomial
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.model.space import Space

NO_SHIFTS, NO_ADJUSTING = Shifts.none(0), Adjusting()


@dataclass(frozen=True, eq=False)
class Form:
    """All that the criterion chooses between."""

    family: Multinomial
    space: Space
    """The terms of the free directions."""
    link: LinkBasis
    smooths: tuple[Smooth, ...] = ()
    """The features of each column that has a curve of its own, by column. Its term is not in `space`."""
    shifts: Shifts = NO_SHIFTS
    """The terms that only add. They stand beside a curved link, since a straight one would hold them."""
    adjusting: Adjusting = NO_ADJUSTING
    transforms: Transforms | None = None
    """Those of marginals="monotone"."""
    bent: tuple[int, ...] = ()
    """The columns of `space` whose transforms have weights of their own, in order."""

    @property
    def free(self) -> int:
        return self.link.free

    @property
    def d(self) -> int:
        return self.link.free + len(self.smooths) + self.shifts.n_directions

    @cached_property
    def smoothed(self) -> tuple[int, ...]:
        return tuple(smooth.column for smooth in self.smooths)

    @cached_property
    def additive(self) -> dict[AdditiveTerm, slice]:
        """The places of each additive term's features, which follow those of the link."""
        terms: list[AdditiveTerm] = [*self.smooths, self.shifts, self.adjusting]
        ends = list(itertools.accumulate((term.width for term in terms), initial=self.link.size))
        return dict(zip(terms, map(slice, ends, ends[1:]), strict=True))

    @cached_property
    def n_features(self) -> int:
        return self.additive[self.adjusting].stop

    @property
    def n_parameters(self) -> int:
        """Without the bends."""
        return self.free * self.space.size + self.family.n_outputs * self.n_features

    def of_smooth(self, k: int) -> slice:
        """The features of the k-th smooth."""
        return self.additive[self.smooths[k]]

    @cached_property
    def n_bends(self) -> int:
        """The weights of the transforms: the shared one, then those of each bent column."""
        if self.transforms is None or self.free == 0:
            return 0
        return 1 + len(self.bent) * self.transforms.n_shapes

    @property
    def term_key(self) -> Hashable:
        """Equal for forms with the same terms in the link, and the same shifts."""
        return self.space.terms.tobytes(), self.shifts.terms.tobytes()

    @cached_property
    def key(self) -> Hashable:
        """Equal for forms that differ at most in where their bumps lie."""
        link = self.link
        return self.term_key, link.free, link.degree, len(link.centres), self.smoothed, self.bent


@dataclass(frozen=True, eq=False)
class Point:
    """As a vector: for each of the m outputs its coefficients, then each free direction, then the bends."""

    form: Form
    coefficients: Floats
    """(m, form.n_features): of the link, then of the additive terms."""
    directions: Floats
    """(coordinates, free), with scores of unit covariance."""
    bends: Floats
    """(form.n_bends,)"""
    scores_fixed: bool = False
    """Whether the vector ends after the coefficients."""

    def fitted(self, term: AdditiveTerm) -> Any:
        """One of the form's additive terms, with its coefficients."""
        return term.fitted(self.coefficients[:, self.form.additive[term]])

    @property
    def adjust(self) -> Floats:
        """(m, a)"""
        return self.fitted(self.form.adjusting)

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
    def squares(self) -> Floats:
        """(features,): of the coefficients, summed over the outputs."""
        return (self.coefficients * self.coefficients).sum(axis=0)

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
