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
from sdrbinary.refine.search.proposal import Move, Proposal, Summand
from sdrbinary.refine.search.residuals import ColumnScores, Guesses, column_sums, second_moment_sums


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

    def _term_sets(self, scores: ColumnScores) -> Iterator[Ints]:
        problem, form = self.stage.problem, self.model.form
        sets, every = problem.criterion.sets, np.arange(len(problem.criterion.design_effects))
        yield every
        if not problem.select:
            return
        required, outside = (
            np.flatnonzero(~sets.optional),
            np.setdiff1d(every, problem.criterion.terms_of(form)),
        )
        few = np.unique(np.r_[form.space.terms, required, scores.promising(outside, self.stage.breadth)])
        # Among many strays, a race on all terms overlooks a faint signal in those that are correlated.
        related = np.unique(np.r_[sets.related, required])
        if len(few) < len(every) and (form.free or 2 * len(few) <= len(every)):
            yield few
        if len(sets.related) and 2 * len(related) <= len(every):
            yield related

    def _second_moments(self, form: Form, of_all: Sums) -> Sums:
        space = form.space
        if not self._has_room_for_all:
            hessians, variance, surprise, first, scatter = self.stage.rows.sum(
                partial(second_moment_sums, self.model.point, space.columns)
            )
        else:
            hessians, variance, surprise, first, scatter = of_all
            block = np.ix_(space.columns, space.columns)
            hessians, first, scatter = hessians[:, block[0], block[1]], first[space.columns], scatter[block]
        if (axes := space.axes) is not None:
            hessians, first, scatter = axes.T @ hessians @ axes, first @ axes, axes.T @ scatter @ axes
        return hessians, variance, surprise, first, scatter

    def _among(self, terms: Ints, scores: ColumnScores, of_all: Sums) -> Iterator[Proposal]:
        stage, model, free = self.stage, self.model, self.model.form.free
        outputs = len(model.point.coefficients)
        curved = stage.form(model.form, terms, LinkBasis.of(free + 1, curved=True))
        if curved.free <= free:
            return
        space, is_all = curved.space, len(terms) == len(scores.df)
        guesses = Guesses(space, space.from_columns(model.point.loadings))

        def proposal(form: Form, new: Floats) -> Proposal:
            start = np.hstack([guesses.known[:, : form.free - new.shape[1]], new])
            return Proposal.of(model, form, space.to_columns(start))

        # A straight link has use for as many directions as there are outputs.
        counts = (
            {1, min(outputs, space.room, control.MOST_DIRECTIONS) - free}
            if free < outputs and not model.form.link.degree
            else set()
        )
        straight = [
            stage.form(model.form, terms, LinkBasis.of(free + count, curved=False))
            for count in sorted(counts)
        ]
        straight = [form for form in straight if form.free == 1 or is_affordable(form, outputs)]
        if (
            (not self._has_room_for_all)
            if is_all
            else (space.axes is not None or not is_affordable(curved, outputs))
        ):
            new = guesses.by_covariance(scores.slopes)
            yield from (
                proposal(form, new[:, : form.free - free])
                for form in straight
                if form.free - free <= new.shape[1]
            )
            return
        for kind, (new, statistics) in enumerate(
            guesses.by_moments(scores.slopes, self._second_moments(curved, of_all))
        ):
            if new.shape[1] == 0 or not (stage.is_first or statistics[0] / 2 > space.size + stage.margin):
                continue
            if kind == 0:
                yield from (
                    proposal(form, new[:, : form.free - free])
                    for form in straight
                    if form.free - free <= new.shape[1]
                )
            if is_affordable(curved, outputs) or not stage.problem.select:
                yield from (
                    proposal(curved, new[:, k : k + 1]) for k in range(min(stage.effort, new.shape[1]))
                )
                if kind == 1 and free < 2 <= min(new.shape[1], space.room):
                    yield proposal(stage.form(model.form, terms, LinkBasis.of(2, curved=True)), new[:, :2])

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        problem, split = self.stage.problem, 2 * 2 + 1
        scores = ColumnScores.of(sums[split:], problem.term, problem.numeric)
        for terms in self._term_sets(scores):
            yield from self._among(terms, scores, sums[:split])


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
        every, free = np.arange(len(stage.problem.criterion.design_effects)), max(form.free, 1)
        if free <= self.leads.shape[1] and not stage.problem.moments.is_wide:
            fresh = stage.form(form, every, LinkBasis.of(free, curved=True))
            if is_affordable(fresh, len(self.model.point.coefficients)):
                yield Proposal.of(self.model, fresh, self.leads)
