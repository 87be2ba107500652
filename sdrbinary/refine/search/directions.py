"""The moves that add a free direction, drop one, or start all of them afresh."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import NEGLIGIBLE
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine import control
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.model.parameters import Form
from sdrbinary.refine.model.rows import Block
from sdrbinary.refine.model.space import Space
from sdrbinary.refine.search.guesses import Guesses, SecondMoments, second_moment_sums
from sdrbinary.refine.search.proposal import Move, Proposal, Summand
from sdrbinary.refine.search.residuals import ColumnScores, column_sums


def _both(first: Summand, second: Summand, block: Block) -> Sums:
    return *first(block), *second(block)


def is_affordable(form: Form, outputs: int) -> bool:
    return form.free * form.space.size + outputs * form.n_features <= control.MOST_PARAMETERS


class AddDirection(Move):
    """Among all terms, among the model's own and a few promising ones, and among the correlated ones."""

    def applies(self, leader: Model) -> bool:
        """An interaction can hide from every single direction, so two are always tried."""
        form = self.model.form
        is_due = super().applies(leader) or (form.d == form.free == 1 and leader.d < 2)
        return is_due and form.free < control.MOST_DIRECTIONS

    @cached_property
    def _has_room_for_all(self) -> bool:
        """Whether a curved link on all the columns is worth trying."""
        problem, free = self.stage.problem, self.model.form.free
        is_small = (
            len(problem.term) * max(free + 1, 2) <= control.MOST_PARAMETERS and not problem.moments.is_wide
        )
        return is_small or (free > 0 and not problem.select)

    def summand(self) -> Summand:
        problem, point = self.stage.problem, self.model.point
        regression = problem.moments.with_scores(point.loadings)
        spread = np.sqrt(np.maximum(problem.moments.variances - np.sum(regression**2, axis=1), NEGLIGIBLE))
        pairs = problem.select and point.form.free < 2 and len(problem.term) <= control.MOST_PAIRED
        columns = np.arange(len(problem.term) * self._has_room_for_all)
        return partial(
            _both,
            partial(second_moment_sums, point, columns),
            partial(column_sums, point, regression, spread, problem.numeric, pairs),
        )

    def _term_sets(self, scores: ColumnScores) -> Iterator[tuple[Ints, Ints]]:
        """The terms of a link, and those that only add beside it."""
        problem, form = self.stage.problem, self.model.form
        sets, every, shifted = problem.criterion.sets, np.flatnonzero(problem.allowed), form.shifts.terms
        yield np.setdiff1d(every, shifted), shifted
        if not problem.select:
            return
        required = np.setdiff1d(sets.required, shifted)
        outside = np.setdiff1d(every, np.setdiff1d(problem.criterion.terms_of(form), shifted))
        few = np.unique(np.r_[form.space.terms, required, scores.promising(outside, self.stage.breadth)])
        # Among many strays, a race on all terms overlooks a faint signal in those that are correlated.
        related = np.setdiff1d(np.r_[sets.related, required], shifted)
        if len(few) < len(every) - len(shifted) and (form.free or 2 * len(few) <= len(every)):
            yield few, np.setdiff1d(shifted, few)
        if len(sets.related) and 2 * len(related) <= len(every):
            yield related, shifted

    def _second_moments(self, space: Space, of_all: SecondMoments) -> SecondMoments:
        if self._has_room_for_all:
            return of_all.of_columns(space.columns).along(space.axes)
        sums = self.stage.rows.sum(partial(second_moment_sums, self.model.point, space.columns))
        return SecondMoments(*sums).along(space.axes)

    def _straight_forms(self, terms: Ints, room: int) -> list[Form]:
        """A straight link has use for as many directions as there are outputs: one more, or all of them."""
        form, outputs = self.model.form, len(self.model.point.coefficients)
        if form.free >= outputs or form.link.degree:
            return []
        sizes = sorted({form.free + 1, min(outputs, room, control.MOST_DIRECTIONS)})
        forms = [self.stage.form(form, terms, LinkBasis.of(size, curved=False)) for size in sizes]
        return [each for each in forms if each.free == 1 or is_affordable(each, outputs)]

    def _starts(
        self, terms: Ints, curved: Form, guesses: Guesses, scores: ColumnScores, of_all: SecondMoments
    ) -> Iterator[tuple[Form, Floats]]:
        """Forms on these terms, each with directions (coordinates, any) whose first few are its start."""
        stage, form, space = self.stage, self.model.form, curved.space
        straight = self._straight_forms(terms, space.room)
        is_small = is_affordable(curved, len(self.model.point.coefficients))
        has_room = (
            self._has_room_for_all
            if len(terms) + len(curved.shifts.terms) == len(scores.df)
            else space.axes is None and is_small
        )
        if not has_room:
            yield from (
                (each, guesses.after_known(guesses.by_covariance(scores.slopes))) for each in straight
            )
            return
        second = self._second_moments(space, of_all)
        by_slope, by_curvature = guesses.by_slopes(scores.slopes), guesses.by_curvature(second)
        for guess in (by_slope, by_curvature, *guesses.by_surprise(second)):
            new = guess.directions
            if not (new.shape[1] and (stage.is_first or guess.statistic / 2 > space.size + stage.margin)):
                continue
            if guess is by_slope:
                yield from ((each, guesses.after_known(new)) for each in straight)
            if is_small or not stage.problem.select:
                yield from (
                    (curved, guesses.after_known(new[:, k:])) for k in range(min(stage.effort, new.shape[1]))
                )
                if guess is by_curvature and form.free < 2 <= min(new.shape[1], space.room):
                    # An interaction shows as a pair of directions, which replace any that the model has.
                    pair = stage.form(curved, link=LinkBasis.of(2, curved=True))
                    yield pair, new

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        stage, model, free, split = self.stage, self.model, self.model.form.free, len(SecondMoments._fields)
        of_all = SecondMoments(*sums[:split])
        scores = ColumnScores.of(sums[split:], stage.problem.term, stage.problem.numeric)
        for terms, shifted in self._term_sets(scores):
            curved = stage.form(model.form, terms, LinkBasis.of(free + 1, curved=True), shifted=shifted)
            if curved.free > free:
                space = curved.space
                guesses = Guesses(space, space.from_columns(model.point.loadings))
                for form, start in self._starts(terms, curved, guesses, scores, of_all):
                    if form.free <= start.shape[1]:
                        yield Proposal.of(model, form, space.to_columns(start))
        if free and not model.form.link.degree and stage.problem.select:
            yield from self._interactions(scores)

    def _interactions(self, scores: ColumnScores) -> Iterator[Proposal]:
        """The two terms whose product says most take a curved link, and the others only add."""
        stage, form = self.stage, self.model.form
        for pair in scores.strong_pairs(stage.effort, stage.problem.allowed):
            shifted = np.setdiff1d(form.space.terms, pair)
            smoothed = np.array([j for j in form.smoothed if stage.problem.term[j] not in pair])
            other = stage.form(form, pair, LinkBasis.of(2, curved=True), smoothed, shifted)
            space = other.space
            if other.free == 2 and len(space.terms) == 2 and is_affordable(other, form.family.n_outputs):
                sums = stage.rows.sum(partial(second_moment_sums, self.model.point, space.columns))
                guesses = Guesses(space, np.empty((space.size, 0)))
                start = guesses.by_curvature(SecondMoments(*sums).along(space.axes)).directions
                if start.shape[1] >= 2:
                    yield Proposal.of(self.model, other, space.to_columns(start))


class DropDirection(Move):
    """The last direction may have won only by mending a poor fit of the others."""

    def applies(self, leader: Model) -> bool:
        form = self.model.form
        return super().applies(leader) and form.free > 0 and form.d > 1 and self.stage.is_first

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        stage, point = self.stage, self.model.point
        local = Local(point, stage.rows.block(stage.rows.source.spread(control.SEARCH_ROWS)))
        pulls = np.einsum("abn,bkn->kan", local.variance * np.sqrt(local.weight), local.slope).reshape(
            point.form.free, -1
        )
        by_importance = point.loadings @ np.linalg.eigh(pulls @ pulls.T)[1][:, ::-1]
        link = LinkBasis.of(point.form.free - 1, curved=point.form.link.degree > 0)
        yield Proposal.of(self.model, stage.form(point.form, link=link), by_importance)


@dataclass(frozen=True, eq=False)
class Restart(Move):
    """From given directions, such as the leading eigenvectors of the paper's working matrix."""

    leads: Floats
    """(q + f, any)"""

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        stage, form = self.stage, self.model.form
        every, free = (
            np.setdiff1d(np.flatnonzero(stage.problem.allowed), form.shifts.terms),
            max(form.free, 1),
        )
        if free <= self.leads.shape[1] and not stage.problem.moments.is_wide:
            fresh = stage.form(form, every, LinkBasis.of(free, curved=True))
            if is_affordable(fresh, len(self.model.point.coefficients)):
                yield Proposal.of(self.model, fresh, self.leads)
