"""The moves that drop terms from the free directions, and add terms to them."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
from scipy.linalg import solve_triangular

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import cholesky, members_by_size
from sdrbinary.core.rounding import NEGLIGIBLE, ranked
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.search import limits
from sdrbinary.refine.search.proposal import Move, Proposal, Summand
from sdrbinary.refine.search.scoring import Candidates, loading_variances, term_sums

_NEW_VARIANCES = np.geomspace(1.0, 1e-3, 4)
"""Of a new term's loadings, relative to the others', since it may be far smaller than they are."""
_MOST_TERM_LOADINGS = 200
"""A term with more is not scored for a place in a curved link, which would cost their square."""


class DropTerms(Move):
    """The weakest terms, or the weakest families, as many as the Savage–Dickey ratio advises."""

    sheds = True

    def applies(self, leader: Model) -> bool:
        form = self.model.form
        has_terms = form.space.axes is None and 0 < form.free < form.space.size
        return has_terms and self.stage.problem.select and self.fits_as_well(leader)

    def _covariance(self, columns: Ints) -> Floats:
        """(batch, columns × free, columns × free): of the loadings of each batch of `columns`."""
        root = self.model.laplace.tilt_root.transpose(2, 1, 0)
        flat = root[columns].reshape(len(columns), -1, root.shape[2])
        floor = NEGLIGIBLE * np.tile(loading_variances(self.model), columns.shape[1])
        return flat @ flat.transpose(0, 2, 1) + np.diag(floor)

    @cached_property
    def _effects(self) -> Floats:
        """By coordinate."""
        space = self.model.form.space
        return self.stage.problem.criterion.design_effects[space.terms][space.group]

    def _need(self, unit: Ints) -> Floats:
        """By term: the Wald statistic of its `unit`, less twice its degrees of freedom."""
        excess, of_column = np.zeros(unit.max() + 1), unit[self.model.form.space.group]
        for columns in members_by_size(of_column, np.unique(unit)):
            values = self.model.point.directions[columns].reshape(len(columns), -1, 1)
            wald = np.sum(values * np.linalg.solve(self._covariance(columns), values), (1, 2))
            excess[of_column[columns[:, 0]]] = wald / self._effects[columns].mean(axis=1) - 2 * values[0].size
        return excess[unit]

    def _gains(self, weakest: Ints) -> Floats:
        """Of dropping the first k of these terms, for each k."""
        model, criterion = self.model, self.stage.problem.criterion
        space, loadings, variances = model.form.space, model.point.directions, loading_variances(model)
        order = np.concatenate([np.flatnonzero(space.group == group) for group in weakest])
        ends = np.cumsum(np.bincount(space.group)[weakest]) - 1
        # In this order, one Cholesky factor gives each loading's distribution when the earlier ones are zero.
        factor = cholesky(self._covariance(order[None])[0])
        distance = solve_triangular(factor, loadings[order].ravel(), lower=True, check_finite=False)
        occam = -np.log(np.minimum(factor.diagonal().reshape(len(order), -1) ** 2 / variances, 1.0))
        ratio = np.cumsum(
            np.sum(self._effects[order, None] * occam - distance.reshape(occam.shape) ** 2, axis=1)
        )
        # The loadings that stay are larger than the average, and gain from a prior of their own size.
        left = (space.size - 1 - ends)[:, None]
        squares = np.sum(loadings**2, axis=0) - np.cumsum(loadings[order] ** 2, axis=0)[ends]
        larger = np.maximum(squares / variances / left, 1.0)
        gains = (ratio[ends] + np.sum(left * (larger - 1 - np.log(larger)), axis=1)) / 2
        prices = criterion.sets.changes(criterion.terms_of(model.form), space.terms[weakest], -1)
        return gains - self._effects.mean() * prices

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        form, sets = self.model.form, self.stage.problem.criterion.sets
        space, family = form.space, sets.family[form.space.terms]
        orders = [ranked(-self._need(np.arange(len(family))))]
        if 1 < len(np.unique(family)) < len(family):
            by_family = orders[0][np.argsort(family[orders[0]], kind="stable")]
            orders.append(by_family[ranked(-self._need(family)[by_family])])
        for order in orders:
            weakest = order[sets.optional[space.terms[order]]]
            columns = np.bincount(space.group, np.arange(space.size) < space.n_predictors)
            weakest = weakest[np.cumsum(columns[weakest]) <= space.n_predictors - form.free]
            gains = self._gains(weakest) if len(weakest) else np.empty(0)
            for count in ranked(gains)[: self.stage.effort]:
                if gains[count] > needed:
                    yield Proposal.of(
                        self.model, self.stage.form(form, np.delete(space.terms, weakest[: count + 1]))
                    )


class AddTerms(Move):
    """The outsiders with the strongest score statistics; the whole families of those inside; or all terms."""

    def applies(self, leader: Model) -> bool:
        """A further direction may only be making up for a term that an earlier stage dropped."""
        is_near = super().applies(leader) or (self.model.d == leader.d - 1 and not self.stage.is_first)
        return self.model.form.free > 0 and is_near and len(self._outside) > 0

    @cached_property
    def _outside(self) -> Ints:
        """The terms that the link lacks and has room for, shifts among them."""
        criterion, form = self.stage.problem.criterion, self.model.form
        loadings = form.free * (form.space.size + np.bincount(criterion.term))
        has_room = (loadings <= limits.MOST_PARAMETERS) | (form.free == 1)
        if form.link.degree:  # a large factor can come in as a shift, or by its product with another term
            has_room &= form.free * np.bincount(criterion.term) <= _MOST_TERM_LOADINGS
        has_room[np.r_[form.space.terms, criterion.term[list(form.smoothed)]]] = False
        return np.flatnonzero(has_room & self.stage.problem.allowed)

    @cached_property
    def _groups(self) -> list[Ints]:
        return members_by_size(self.stage.problem.term, self._outside)

    def summand(self) -> Summand:
        return partial(term_sums, self.model.point, self._groups)

    def _ratios(self, sums: Sums) -> Floats:
        """(outside, any): the log Bayes factor of each, at each of `_NEW_VARIANCES` times the usual one."""
        problem, usual = self.stage.problem, loading_variances(self.model)
        ratios = np.zeros((len(problem.criterion.design_effects), len(_NEW_VARIANCES)))
        for columns, candidates in zip(self._groups, Candidates.of_batches(self.model, sums), strict=True):
            terms = problem.term[columns[:, 0]]
            fit, occam = candidates.gains(usual.repeat(columns.shape[1]), _NEW_VARIANCES)
            ratios[terms] = fit - problem.criterion.design_effects[terms, None] * occam
        return ratios[self._outside]

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        stage, form, criterion = self.stage, self.model.form, self.stage.problem.criterion
        sets, inside, outside = criterion.sets, criterion.terms_of(form), self._outside
        ratios, effect = self._ratios(sums), criterion.design_effects[inside].mean()
        is_shift = np.isin(outside, form.shifts.terms)
        if (interacting := outside[is_shift & (ratios[:, :2].max(axis=1) > max(needed, 0.0))]).size:
            yield Proposal.of(self.model, stage.form(form, np.union1d(form.space.terms, interacting)))
        outside, ratios = outside[~is_shift], ratios[~is_shift]
        # Correlated outsiders each claim the same gain, so the set grows by a bounded factor at a time.
        singly = ratios[:, :2].max(axis=1)
        best = ranked(singly)[: len(inside) + stage.breadth]
        gains = np.cumsum(singly[best]) - effect * sets.changes(inside, outside[best], 1)
        added = [
            outside[best[: count + 1]] for count in ranked(gains)[: stage.effort] if gains[count] > needed
        ]
        for terms in (sets.with_families(inside), np.flatnonzero(stage.problem.allowed)):
            # Beside small loadings, the present ones lie far out in their t, and pay for that.
            tails = 2 * len(inside) * np.log(_NEW_VARIANCES)
            together = np.max(ratios[np.isin(outside, terms)].sum(axis=0) + tails)
            is_small = form.free * np.isin(criterion.term, terms).sum() <= limits.MOST_PARAMETERS
            if (
                len(terms) > len(inside)
                and is_small
                and together - effect * (sets.price(terms) - sets.price(inside)) > needed
            ):
                added.append(np.setdiff1d(terms, form.shifts.terms))
        for terms in added:
            yield Proposal.of(self.model, stage.form(form, np.union1d(form.space.terms, terms)))
