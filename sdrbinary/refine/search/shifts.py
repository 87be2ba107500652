"""The moves that let terms only shift the log odds beside a curved link, and that drop such terms."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import members_by_size
from sdrbinary.core.rounding import SINGLE, ranked
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.model.additive import Name
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.rows import Block
from sdrbinary.refine.search import limits
from sdrbinary.refine.search.directions import is_affordable
from sdrbinary.refine.search.proposal import Move, Proposal, Summand
from sdrbinary.refine.search.scoring import (
    Candidates,
    candidate_sums,
    dropping_gain,
    each_output,
    leaving_gains,
)

_TERM_VARIANCES = np.array([0.02, 0.1, 0.5])
"""Of what a term adds to the log odds. Candidates are scored at the one that suits them best together."""


def _shift_sums(point: Point, groups: list[Ints], block: Block) -> Sums:
    local = Local.shared(point, block)
    return candidate_sums(
        local, each_output(local), *(block.coded[columns].astype(SINGLE) for columns in groups)
    )


class _ChangeShifts(Move):
    def _best_prefix(
        self, terms: Ints, gains: Floats, needed: float, variances: dict[Name, float] | None = None
    ) -> Iterator[Proposal]:
        """The terms with the highest `gains`, as many as promise most, join the shifts or leave them."""
        stage, form, criterion = self.stage, self.model.form, self.stage.problem.criterion
        order, promises = ranked(gains), []
        # Prices are costly to find, and favour none or all, so only a few counts are tried.
        for count in sorted(
            {1, *(max(int(np.sum(gains > bar)), 1) for bar in (stage.margin, 0.0, -stage.slack))}
        ):
            other = stage.form(form, shifted=np.setxor1d(form.shifts.terms, terms[order[:count]]))
            if other.key != form.key and other.free == form.free and is_affordable(other):
                price = criterion.price(other) - criterion.price(form)
                promises.append((gains[order[:count]].sum() - price, other))
        for promise, other in sorted(promises, key=lambda each: -each[0])[: stage.effort]:
            if promise > needed:
                yield Proposal.of(self.model, other, variances=variances)


class AddShifts(_ChangeShifts):
    """Terms leave the free directions, or join the model, to add to the link."""

    def applies(self, leader: Model) -> bool:
        """A further direction may only be holding terms that add."""
        form = self.model.form
        is_near = super().applies(leader) or (
            self.stage.is_first and form.free < leader.form.free and leader.d > 2
        )
        has_room = (
            form.space.axes is None
            and len(form.space.terms) > 1
            and self.stage.problem.select
            and self.stage.seeks_curves
        )
        return is_near and form.link.degree > 0 and has_room and len(self._groups) > 0

    @cached_property
    def _groups(self) -> list[Ints]:
        problem, form = self.stage.problem, self.model.form
        room = (limits.MOST_PARAMETERS - self.model.point.size) / form.family.n_outputs
        is_candidate = problem.allowed & (np.bincount(problem.term) <= room)
        is_candidate[problem.criterion.terms_of(form)] = False
        is_candidate[form.space.terms] = form.space.n_predictors > form.free and len(form.space.terms) > 2
        return members_by_size(problem.term, np.flatnonzero(is_candidate))

    def summand(self) -> Summand:
        return partial(_shift_sums, self.model.point, self._groups)

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        problem, model = self.stage.problem, self.model
        terms, by_variance = np.concatenate([problem.term[columns[:, 0]] for columns in self._groups]), []
        for columns, candidates in zip(self._groups, Candidates.of_batches(model, sums), strict=True):
            scales = _TERM_VARIANCES / columns.shape[1]
            fit, occam = candidates.gains(np.ones(candidates.score.shape[1]), scales)
            loss, saved = leaving_gains(model, candidates, columns, scales)
            by_variance.append(
                fit - loss - problem.criterion.design_effects[problem.term[columns[:, :1]]] * (occam - saved)
            )
        gains = np.vstack(by_variance)
        best = np.maximum(gains, 0.0).sum(axis=0).argmax()
        shared = model.prior.coefficients.named.get(("shifts", 0), np.log(_TERM_VARIANCES[best]))
        logs = np.log(_TERM_VARIANCES[best] / np.bincount(problem.term)[terms]) - shared
        variances = {("shifts", 0): shared} | {
            ("shift", term): log for term, log in zip(terms.tolist(), logs, strict=True)
        }
        gains = gains[:, best]
        # A newcomer must pay for its place in the set, and a term of the link has paid.
        is_new = ~np.isin(terms, model.form.space.terms)
        for among in (~is_new, is_new):
            if among.any() and gains[among].max() > min(needed, 0.0):
                yield from self._best_prefix(terms[among], gains[among], needed, variances)


class DropShifts(_ChangeShifts):
    """The weakest of the terms that only add, by the Savage–Dickey ratio."""

    sheds = True

    def applies(self, leader: Model) -> bool:
        optional = self.stage.problem.criterion.sets.optional
        return bool(optional[self.model.form.shifts.terms].any()) and self.fits_as_well(leader)

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        point, laplace, criterion = self.model.point, self.model.laplace, self.stage.problem.criterion
        shifts, gains = point.form.shifts, []
        ends = point.form.additive[shifts].start + np.cumsum(shifts.sizes)
        for term, own in zip(shifts.terms, map(slice, ends - shifts.sizes, ends), strict=True):
            values, root = point.coefficients[:, own].ravel(), laplace.root[:, point.places(own).ravel()]
            loss, saved = dropping_gain(
                values, root.T @ root, np.full(len(values), 1 / laplace.precision[own.start])
            )
            gains.append(criterion.design_effects[term] * saved - loss)
        optional = criterion.sets.optional[shifts.terms]
        yield from self._best_prefix(shifts.terms[optional], np.array(gains)[optional], needed)
