"""The moves that add a free direction, drop one, or start all of them afresh."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import NEGLIGIBLE, ranked
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine import control
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local, slope_moments
from sdrbinary.refine.model.link import MOST_DIRECTIONS, LinkBasis
from sdrbinary.refine.model.parameters import Form
from sdrbinary.refine.model.rows import Block
from sdrbinary.refine.model.space import Space
from sdrbinary.refine.search import limits
from sdrbinary.refine.search.guesses import Guess, Guesses, SecondMoments, second_moment_sums
from sdrbinary.refine.search.proposal import Move, Proposal, Summand
from sdrbinary.refine.search.residuals import ColumnScores, column_sums

_ALWAYS_PAIRED = 200
"""Up to this many columns, their pairs cost little beside a fit."""
_FEW_FIRST_TERMS = 0.5
"""A set of promising terms gets its own starts for a first direction if it has at most this share of all."""
_FEW_TERMS = 0.75
"""The same for a further direction. A larger set would only repeat the starts on all the terms."""
_NEARLY_STRAIGHT = 0.5
"""The variance of the link's slope along a direction, over its squared mean."""
_MOSTLY = 0.7
"""The share of a term's squared loadings that one direction must hold, to take the term with it."""
_ONE_COLUMN = 0.8
"""The share of a column's variance that the scores must hold, for one direction to be about that column."""


def _both(first: Summand, second: Summand, block: Block) -> Sums:
    return *first(block), *second(block)


def is_affordable(form: Form) -> bool:
    return form.n_parameters <= limits.MOST_PARAMETERS


@dataclass(frozen=True, eq=False)
class AddDirection(Move):
    """Among all terms, among the model's own and a few promising ones, and among the correlated ones."""

    _guessed: dict[Space, Guesses] = field(default_factory=dict, init=False)

    def applies(self, leader: Model) -> bool:
        """An interaction can hide from every single direction, so two are always tried."""
        form = self.model.form
        is_due = super().applies(leader) or (form.d == form.free == 1 and leader.d < 2)
        return is_due and form.free < MOST_DIRECTIONS

    @cached_property
    def _has_room_for_all(self) -> bool:
        """Whether a curved link on all the columns is worth trying."""
        problem, free = self.stage.problem, self.model.form.free
        is_small = (
            len(problem.term) * max(free + 1, 2) <= limits.MOST_PARAMETERS and not problem.moments.is_wide
        )
        return is_small or (free > 0 and not problem.select)

    def summand(self) -> Summand:
        problem, point = self.stage.problem, self.model.point
        regression = problem.moments.with_scores(point.loadings)
        spread = np.sqrt(np.maximum(problem.moments.variances - np.sum(regression**2, axis=1), NEGLIGIBLE))
        # Most pairs show beside the first directions, so a table of many columns looks no further.
        pairs = problem.select and len(problem.term) <= (
            control.MOST_PAIRED if point.form.free < 2 else _ALWAYS_PAIRED
        )
        columns = np.arange(len(problem.term) * self._has_room_for_all)
        return partial(
            _both,
            partial(second_moment_sums, point, columns),
            partial(column_sums, point, regression, spread, problem.numeric, pairs),
        )

    def _term_sets(self, scores: ColumnScores) -> Iterator[tuple[Ints, Ints]]:
        """The terms of a link, and those that only add beside it."""
        problem, form = self.stage.problem, self.model.form
        sets, shifted = problem.criterion.sets, form.shifts.terms
        is_open = problem.allowed.copy()
        is_open[shifted] = False
        yield np.flatnonzero(is_open), shifted
        if not problem.select:
            return
        required, is_outside = sets.required[is_open[sets.required]], problem.allowed.copy()
        is_outside[form.space.terms] = is_outside[problem.term[list(form.smoothed)]] = False
        promising = scores.promising(np.flatnonzero(is_outside), self.stage.breadth)
        few = np.unique(np.concatenate([form.space.terms, required, promising]))
        if len(few) <= (_FEW_TERMS if form.free else _FEW_FIRST_TERMS) * is_open.sum():
            yield few, np.setdiff1d(shifted, few)
        # Among many strays, a race on all terms overlooks a faint signal in those that are correlated.
        if len(sets.related):
            related = np.setdiff1d(np.append(sets.related, required), shifted)
            if 2 * len(related) <= problem.allowed.sum():
                yield related, shifted

    def _second_moments(self, space: Space, of_all: SecondMoments) -> SecondMoments:
        if self._has_room_for_all:
            return of_all.of_columns(space.columns).along(space.axes)
        sums = self.stage.rows.sum(partial(second_moment_sums, self.model.point, space.columns))
        return SecondMoments(*sums).along(space.axes)

    def _has_room(self, form: Form) -> bool:
        """Whether a curved `form` is worth the second moments of its columns."""
        if len(form.space.terms) + len(form.shifts.terms) == self.stage.problem.n_terms:
            return self._has_room_for_all
        return form.space.axes is None and is_affordable(form)

    def _is_clear(self, guess: Guess, space: Space) -> bool:
        """On more rows a fit is costly, so there a guess must stand out from noise."""
        is_large = guess.statistic / 2 > space.size + self.stage.margin
        return guess.directions.shape[1] > 0 and (self.stage.is_first or is_large)

    def _guesses(self, space: Space) -> Guesses:
        if space not in self._guessed:
            self._guessed[space] = Guesses(space, space.from_columns(self.model.point.loadings))
        return self._guessed[space]

    def _straight_starts(self, terms: Ints, scores: ColumnScores) -> Iterator[tuple[Form, Floats]]:
        """With one more direction, with those wanted, or with one for each output, which is the most."""
        stage, form = self.stage, self.model.form
        if form.link.degree or form.free >= form.family.n_outputs:
            return
        curved = stage.form(form, terms, LinkBasis.of(form.free + 1, curved=True))
        if curved.free <= form.free:
            return
        guesses = self._guesses(curved.space)
        if not self._has_room(curved):
            new = guesses.by_covariance(scores.slopes)
        elif self._is_clear(guess := guesses.by_slopes(scores.slopes), curved.space):
            new = guess.directions
        else:
            return
        most = min(form.family.n_outputs, curved.space.room, MOST_DIRECTIONS)
        for size in sorted({form.free + 1, most, min(max(stage.wanted or 0, form.free + 1), most)}):
            straight = stage.form(form, terms, LinkBasis.of(size, curved=False))
            if straight.free == 1 or is_affordable(straight):
                yield straight, guesses.after_known(new)

    def _curved_starts(
        self, terms: Ints, shifted: Ints, scores: ColumnScores, of_all: SecondMoments
    ) -> Iterator[tuple[Form, Floats]]:
        stage, problem, form = self.stage, self.stage.problem, self.model.form
        is_factor = problem.is_factor[terms]
        if problem.select and not form.link.degree and 1 < np.count_nonzero(~is_factor) < len(terms):
            # A factor most often only adds, and in a link it would pay for its levels in every direction.
            shifted = np.union1d(shifted, terms[is_factor])
        curved = stage.form(form, terms, LinkBasis.of(form.free + 1, curved=True), shifted=shifted)
        if (
            curved.free <= form.free
            or not self._has_room(curved)
            or (problem.select and not is_affordable(curved))
        ):
            return
        space, guesses = curved.space, self._guesses(curved.space)
        second = self._second_moments(space, of_all)
        by_curvature = guesses.by_curvature(second)
        for guess in (guesses.by_slopes(scores.slopes), by_curvature, *guesses.by_surprise(second)):
            if self._is_clear(guess, space):
                new = guess.directions
                for k in range(min(stage.effort, new.shape[1])):
                    yield curved, guesses.after_known(new[:, k:])
                if guess is by_curvature and form.free < 2 <= min(new.shape[1], space.room):
                    # An interaction shows as a pair of directions, which replace any that the model has.
                    yield stage.form(curved, link=LinkBasis.of(2, curved=True)), new

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        problem, split = self.stage.problem, len(SecondMoments._fields)
        of_all = SecondMoments(*sums[:split])
        scores = ColumnScores.of(sums[split:], problem.term, problem.numeric)
        for terms, shifted in self._term_sets(scores):
            # Each start has directions (coordinates, any), of which the form takes the first few.
            starts = (
                *self._straight_starts(terms, scores),
                *self._curved_starts(terms, shifted, scores, of_all),
            )
            for form, start in starts:
                if form.free <= start.shape[1]:
                    yield Proposal.of(self.model, form, form.space.to_columns(start))
        if scores.pairs.size and (self.model.d or problem.is_factor.any()):
            yield from self._interactions(scores)

    def _interactions(self, scores: ColumnScores) -> Iterator[Proposal]:
        """The two terms whose product says most get a direction each. A straight link's others only add."""
        stage, problem, form = self.stage, self.stage.problem, self.model.form
        curved = form.space.terms if form.link.degree else form.space.terms[:0]
        is_new = problem.allowed.copy()
        is_new[curved] = False
        first, second = scores.pairs.T
        among = problem.allowed[first] & problem.allowed[second] & (is_new[first] | is_new[second])
        for pair in scores.strong_pairs(among)[: stage.effort]:
            down, across = (problem.term == term for term in pair)
            cross = scores.products[:, down][:, :, across].astype(float)
            left, _, right = np.linalg.svd(
                cross[np.argmax(np.sum(cross**2, axis=(1, 2)))], full_matrices=False
            )
            new = np.zeros((len(problem.term), 2))
            new[down, 0], new[across, 1] = left[:, 0], right[0]
            start = np.hstack(
                [self.model.point.loadings[:, : form.free * bool(len(curved))], new[:, is_new[pair]]]
            )
            terms, link = np.union1d(curved, pair), LinkBasis.of(start.shape[1], curved=True)
            # A plain product would pay for higher powers that it does not need. They can be added later.
            link = replace(link, degree=max(form.link.degree and link.degree, 2))
            shifted = np.setdiff1d(
                np.r_[form.shifts.terms, form.space.terms] if form.d else np.arange(problem.n_terms), terms
            )
            smoothed = np.array([j for j in form.smoothed if problem.term[j] not in pair])
            other = stage.form(form, terms, link, smoothed, shifted)
            if other.free == link.free <= MOST_DIRECTIONS and is_affordable(other):
                yield Proposal.of(self.model, other, start)


class DropDirection(Move):
    """The last direction may have won only by mending a poor fit of the others."""

    def applies(self, leader: Model) -> bool:
        form = self.model.form
        return (
            super().applies(leader)
            and form.free > 0
            and form.d > 1
            and (self.stage.is_first or form.free > 2)
        )

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        stage, point = self.stage, self.model.point
        local = Local.shared(point, stage.few_rows)
        pulls = np.einsum("abn,bkn->kan", local.variance * np.sqrt(local.weight), local.slope).reshape(
            point.form.free, -1
        )
        by_importance = point.loadings @ np.linalg.eigh(pulls @ pulls.T)[1][:, ::-1]
        link = LinkBasis.of(point.form.free - 1, curved=point.form.link.degree > 0)
        yield Proposal.of(self.model, stage.form(point.form, link=link), by_importance)
        if link.degree and stage.problem.select:
            yield from self._straightened(local, link)
        if point.form.link.degree and stage.problem.select:
            yield from self._smoothed(link)

    def _straightened(self, local: Local, link: LinkBasis) -> Iterator[Proposal]:
        """If the link is nearly straight along a direction, the terms that are mostly in it become shifts."""
        point, form = self.model.point, self.model.form
        mean, covariance = slope_moments(local.slope, local.weight * local.mean_variance)
        variances, axes = np.linalg.eigh(covariance)
        squares, term = (point.loadings @ axes) ** 2, self.stage.problem.term
        is_mostly_in_it = np.bincount(term, squares[:, 0]) > _MOSTLY * np.bincount(term, squares.sum(axis=1))
        if variances[0] < _NEARLY_STRAIGHT * np.sum((mean @ axes[:, 0]) ** 2):
            shifted = np.r_[form.shifts.terms, np.flatnonzero(is_mostly_in_it)]
            other = self.stage.form(form, link=link, shifted=shifted)
            if other.shifts.width > max(form.shifts.width, 1):  # one column alone would be a smooth
                yield Proposal.of(self.model, other, point.loadings @ axes[:, :0:-1])

    def _smoothed(self, link: LinkBasis) -> Iterator[Proposal]:
        """Each column that the directions nearly hold may have a curve of its own instead."""
        problem, point, form = self.stage.problem, self.model.point, self.model.form
        covariances = problem.moments.with_scores(point.loadings)
        explained = np.sum(covariances**2, axis=1) / problem.moments.variances * problem.numeric
        for column in form.space.columns[ranked(explained[form.space.columns])[: form.free]].tolist():
            if explained[column] > _ONE_COLUMN:
                others = point.loadings @ np.linalg.svd(covariances[[column]])[2][1:].T
                # If no other direction is left, the shifts take a straight link.
                start = np.hstack([others, point.fitted(form.shifts)])
                smoothed = np.array([*form.smoothed, column])
                # All of the link's curvature may have been that column's.
                for each in (link, LinkBasis.of(1, curved=False))[: 1 + (link.free == 1)]:
                    smaller = self.stage.form(form, link=each, smoothed=smoothed)
                    yield Proposal.of(self.model, smaller, start)


@dataclass(frozen=True, eq=False)
class Restart(Move):
    """From given directions, such as the leading eigenvectors of the paper's working matrix."""

    leads: Floats
    """(q + f, any)"""

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        stage, form = self.stage, self.model.form
        every = np.setdiff1d(np.flatnonzero(stage.problem.allowed), form.shifts.terms)
        free = max(form.free, 1)
        if free <= self.leads.shape[1] and not stage.problem.moments.is_wide:
            fresh = stage.form(form, every, LinkBasis.of(free, curved=True))
            if is_affordable(fresh):
                yield Proposal.of(self.model, fresh, self.leads)
