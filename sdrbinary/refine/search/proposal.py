"""A proposal is a form with a place to start from. A move makes proposals from a fitted model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import SINGLE
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine import control
from sdrbinary.refine.model.additive import Name, Shifts
from sdrbinary.refine.model.curves import Curve
from sdrbinary.refine.model.fitting import SETTLED_GAIN, Model, flat_point
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.model.parameters import Form, Point
from sdrbinary.refine.model.prior import CoefficientPrior, LoadingPrior, Prior
from sdrbinary.refine.model.problem import Problem
from sdrbinary.refine.model.rows import Block, Rows
from sdrbinary.refine.model.space import Space
from sdrbinary.refine.search import limits

_MARGIN = 3.0
"""Odds of 20 to 1, which a further move seldom reverses."""
_WIDE_MARGIN = 9.0
"""Learning its prior's variances, or meeting more rows, often moves a criterion by several units."""
_SLACK = 1.0
"""About the error of the quadratic approximation behind a promise."""
_BREADTH = 3
"""How many of the most promising candidates of a kind are tried."""
_SKETCH_WAVES = 4
"""The cosines by which a smooth is judged before it is fitted."""

Summand = Callable[[Block], Sums]


@dataclass(frozen=True, eq=False)
class Proposal:
    point: Point
    prior: Prior
    guide: Point | None = None
    """If the coefficients of `point` are still to be found: the fit that they should imitate."""
    is_fresh: bool = False
    """Whether its directions are new, so that it may do better than an earlier fit of the same form."""

    @classmethod
    def of(
        cls,
        model: Model,
        form: Form,
        loadings: Floats | None = None,
        variances: dict[Name, float] | None = None,
    ) -> "Proposal":
        """With all of `model` that `form` can use, or with other `loadings`; and some new log `variances`."""
        old, prior = model.point, model.prior
        is_same = loadings is None and form.free == old.form.free
        known = prior.coefficients.named
        if not is_same:
            known = {
                name: value
                for name, value in known.items()
                if name[0] in ("smooth", "slopes", "bend", "shift", "shifts")
            }
        coefficients = CoefficientPrior.of(form, known | (variances or {}))
        if is_same:
            prior = Prior(
                replace(coefficients, charge=prior.coefficients.charge), prior.loadings.carried(form)
            )
        else:
            prior = Prior(
                coefficients, replace(LoadingPrior.of(form, prior.loadings.tails), power=prior.loadings.power)
            )
        directions = old.directions
        if not (is_same and form.space is old.form.space):
            directions = form.space.from_columns(
                (old.loadings if loadings is None else loadings)[:, : form.free]
            )
        point = flat_point(form, directions, np.zeros(len(old.coefficients)))
        point = replace(point, bends=_carried_bends(old, form))
        if is_same and form.link is old.form.link and form.additive == old.form.additive:
            return cls(replace(point, coefficients=old.coefficients), prior)
        return cls(point, prior, old, loadings is not None)


def _carried_bends(old: Point, form: Form) -> Floats:
    if not (form.n_bends and old.form.n_bends and form.transforms):
        return np.zeros(form.n_bends)
    width = form.transforms.n_shapes
    own = dict(zip(old.form.bent, old.bends[1:].reshape(-1, width), strict=True))
    return np.concatenate([old.bends[:1], *(own.get(column, np.zeros(width)) for column in form.bent)])


@dataclass(frozen=True, eq=False)
class Stage:
    """The search on one set of rows."""

    problem: Problem
    rows: Rows
    is_first: bool
    """On more rows a step costs more and a start matters less, so later stages try fewer."""
    wanted: int | None
    """A dimension that was asked for."""
    effort: int = 1
    """Multiplies how many proposals are tried, and how far they are pursued."""
    _spaces: dict[bytes, Space] = field(default_factory=dict)
    _shifts: dict[bytes, Shifts] = field(default_factory=dict)
    _sketches: dict[int, Curve] = field(default_factory=dict)

    def is_wanted(self, d: int) -> bool:
        """Up to a dimension that was asked for, each d needs its own best model."""
        return self.wanted is not None and d <= self.wanted

    @property
    def seeks_curves(self) -> bool:
        """On more rows that would cost several fits, and a subsample has shown those that matter."""
        return self.rows.source.n_rows <= limits.MOST_SAMPLED

    @cached_property
    def few_rows(self) -> Block:
        """Enough of them for a start."""
        return self.rows.spread(limits.SEARCH_ROWS)

    @property
    def coarseness(self) -> float:
        """A step on a taller table costs this much more, and gains this much more for the same change."""
        return max(1.0, self.rows.source.n_rows / limits.SEARCH_ROWS)

    @property
    def tolerance(self) -> float:
        """A fit has settled when a step gains less than this."""
        return SETTLED_GAIN * self.coarseness / self.effort

    @property
    def least_gain(self) -> float:
        """One model replaces another only if it is better by this."""
        return SETTLED_GAIN * math.sqrt(self.coarseness)

    @property
    def margin(self) -> float:
        """A difference in the criterion that is clear: a model that trails by less is still pursued."""
        return _MARGIN * math.sqrt(self.effort)

    @property
    def wide_margin(self) -> float:
        """The same for a model that has not been fitted yet, or not to these rows."""
        return _WIDE_MARGIN * math.sqrt(self.effort)

    @property
    def slack(self) -> float:
        """A proposal is fitted if its promise falls short of the leader by less than this."""
        return _SLACK * math.sqrt(self.effort)

    @property
    def breadth(self) -> int:
        return _BREADTH * self.effort

    def sketch(self, column: int) -> Curve:
        """A smooth's line and its slower cosines, which hold nearly all of its prior variance."""
        if column not in self._sketches:
            smooth = self.problem.smooth(column)
            heights = smooth.heights[: 1 + self.effort * _SKETCH_WAVES]
            self._sketches[column] = Curve(column, smooth.knots, heights.astype(SINGLE))
        return self._sketches[column]

    def form(
        self,
        like: Form,
        terms: Ints | None = None,
        link: LinkBasis | None = None,
        smoothed: Ints | None = None,
        shifted: Ints | None = None,
    ) -> Form:
        """`like`, with other terms, another link, other smoothed columns or other shifts, made consistent.

        A term has one place: a smooth comes first, and then the place that it is given here. A straight link
        takes in the shifts. The free directions become fewer if their terms cannot hold them.
        """
        problem, link = self.problem, link or like.link
        smooths = like.smooths if smoothed is None else tuple(map(problem.smooth, sorted(map(int, smoothed))))
        in_link, in_shifts = np.zeros((2, problem.n_terms), dtype=bool)
        in_shifts[like.shifts.terms if shifted is None else shifted] = True
        in_link[like.space.terms if terms is None else terms] = link.free > 0
        if shifted is None:
            in_shifts &= ~in_link
        for among in (in_link, in_shifts):
            among &= problem.allowed
            among[problem.term[[smooth.column for smooth in smooths]]] = False
        in_link &= ~in_shifts
        if in_shifts.any() and not (link.degree and np.count_nonzero(in_link) > 1):
            in_link, in_shifts = in_link | in_shifts, np.zeros_like(in_shifts)
            link = link if link.free else LinkBasis.of(1, curved=False)
        terms, shifted = np.flatnonzero(in_link), np.flatnonzero(in_shifts)
        if (key := terms.tobytes()) not in self._spaces:
            self._spaces[key] = problem.moments.space(terms)
        space = self._spaces[key]
        if space.room < link.free:
            smaller = LinkBasis.of(space.room, curved=link.degree > 0)
            return self.form(replace(like, smooths=smooths), terms, smaller, shifted=shifted)
        if (key := shifted.tobytes()) not in self._shifts:
            self._shifts[key] = problem.shifts(shifted)
        bent = tuple(column for column in like.bent if column in space.columns)
        return replace(like, space=space, link=link, smooths=smooths, shifts=self._shifts[key], bent=bent)


@dataclass(frozen=True, eq=False)
class Move(ABC):
    """One kind of change to a fitted model."""

    stage: Stage
    model: Model

    sheds: ClassVar[bool] = False
    """Whether it drops terms, which needs no pass and can save most of a model's price."""

    def applies(self, leader: Model) -> bool:
        """Whether it is worth a look, when `leader` is the best model so far."""
        return self.model.criterion >= leader.criterion - self.stage.margin

    def fits_as_well(self, leader: Model) -> bool:
        """Whether the model could lead if it kept its likelihood, and paid for nothing but its dimensions."""
        return -self.model.laplace.expansion.loss - control.DIMENSION_PRICE * self.model.d > leader.criterion

    def summand(self) -> Summand | None:
        """What it must know of the rows, if anything, so that several moves can share one pass."""
        return None

    @abstractmethod
    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        """From the sum of its `summand`: those that may raise the model's criterion by `needed`."""
