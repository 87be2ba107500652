"""Which refit answers which question: adjusting coefficients, marginal effects, or one variable's effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from sdrbinary.core.rounding import ROUNDING
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask, Sample
from sdrbinary.core.threads import serial_blas
from sdrbinary.effects.averages import Averages, Linear
from sdrbinary.effects.exposure import Balance, Chances, Patterns, resemblance
from sdrbinary.effects.refit import Refit
from sdrbinary.effects.targeting import Targeting
from sdrbinary.inference.estimates import RefinedEstimate
from sdrbinary.inference.features import Added, ColumnSummary, Features, leading_terms
from sdrbinary.inference.margins import Estimates
from sdrbinary.refine import Refinement, control
from sdrbinary.refine.control import MOST_PARAMETERS, SUMMARY_ROWS


@dataclass(frozen=True, eq=False)
class Population:
    """The rows that effects are averaged over, as they were observed."""

    rows: Covariates
    weight: Floats
    members: tuple[slice, ...]
    """The rows of each group."""
    groups: Patterns | None
    """Recognises each group's rows in the table. None for one group of all."""
    is_table: bool
    """Whether the rows stand for the table that was fitted."""


@dataclass(frozen=True, eq=False)
class Overlap:
    """Each array is (groups, levels)."""

    counts: Floats
    effective_sizes: Floats
    """Of those rows, once they are weighted to stand for the whole group."""
    unlikely: Floats
    """The share of the group in which the level has under a tenth of its usual chance."""

    @classmethod
    def of(cls, targeting: Targeting, population: Population) -> "Overlap":
        is_rare = targeting.balance.chances.relative(population.rows) < control.SMALL_SHARE
        unlikely = np.array(
            [np.average(is_rare[:, rows], 1, population.weight[rows]) for rows in population.members]
        )
        sizes = targeting.counts.sum(axis=1), targeting.effective_sizes
        return cls(sizes[0].reshape(unlikely.shape), sizes[1].reshape(unlikely.shape), unlikely)

    @property
    def is_poor(self) -> Mask:
        return self.unlikely > control.SMALL_SHARE / 2


def _combined(features: Features, weights: Floats, covariates: Covariates) -> Floats:
    return weights @ features(covariates)


def _cross_products(first: Features, second: Features, block: Sample) -> tuple[Floats, Floats]:
    values = first(block.covariates)
    return (values * block.weight) @ values.T, (values * block.weight) @ second(block.covariates).T


def _chance_of_target(likeness: Chances, covariates: Covariates) -> Floats:
    return likeness.relative(covariates)[1:] * likeness.shares[1]


class Effects:
    """Columns are numbered over the q predictors and then the a adjusting ones."""

    def __init__(self, refinement: Refinement) -> None:
        self.refinement, self.source, self.tangent = refinement, refinement.source, refinement.tangent
        self.columns = ColumnSummary.of(self.source, self.tangent)
        self.q, self.n_outputs = len(self.source.term), self.tangent.family.n_outputs
        self._chances: dict[tuple[bytes, bytes], Chances] = {}

    @cached_property
    def _spread(self) -> Sample:
        return self.source.spread(SUMMARY_ROWS)

    def _of_terms(self, terms: Sequence[int] | Ints) -> Ints:
        return np.flatnonzero(np.isin(self.columns.term, terms))

    @property
    def adjusts_for_all(self) -> bool:
        """Whether a refit has room for every predictor. If not, it has those that the fit kept."""
        return self.q <= min(control.ROOM * self.columns.informative_rows, MOST_PARAMETERS / self.n_outputs)

    @cached_property
    def is_exposure(self) -> Mask:
        """(q + a,): the columns that the user named, to adjust for or to keep."""
        return np.r_[
            np.isin(self.source.term, self.source.keep), np.ones(self.source.n_adjusting, dtype=bool)
        ]

    @cached_property
    def _stand_ins(self) -> list[Added]:
        """Without room for all predictors: for each exposure, their combination that goes most with it.

        That is the first component of partial least squares. It takes up confounding that is spread over many
        predictors, each too weak to be selected, and widens the errors as far as that cannot be ruled out.
        """
        exposures = np.flatnonzero(self.is_exposure)
        if self.adjusts_for_all or not len(exposures):
            return []
        known = np.r_[exposures, np.setdiff1d(self._of_terms(self.tangent.confounders), exposures)]
        first, second = (
            partial(self.columns.standardised, columns)
            for columns in (known, np.setdiff1d(np.arange(self.q), known))
        )
        gram, cross = self.source.sum(partial(_cross_products, first, second))
        weights = (np.linalg.pinv(gram, ROUNDING, hermitian=True) @ cross)[: len(exposures)]
        weights /= np.linalg.norm(weights, axis=1, keepdims=True) + ROUNDING
        return [Added.standard(partial(_combined, second, weights), len(exposures))]

    def _refit(self, columns: Ints, free: Sequence[Added] = ()) -> Refit:
        """With these columns and the `free` terms unshrunk, and with the other predictors partialled out."""
        columns, confounders = columns[columns < self.q], self._of_terms(self.tangent.confounders)
        others = np.setdiff1d(np.arange(self.q) if self.adjusts_for_all else confounders, columns)
        curved = np.setdiff1d(confounders[self.tangent.numeric[confounders]], columns)
        partialled = [
            self.columns.linear(others),
            self.columns.curves(curved, self._spread),
            *self._stand_ins,
        ]
        return Refit.of(self.source, self.columns, [self.columns.linear(columns), *free], partialled)

    @cached_property
    def _adjusting_refit(self) -> Refit:
        return self._refit(np.arange(0))

    @serial_blas()
    def adjusted(self, terms: Ints) -> tuple[Estimates, Floats]:
        """The log odds (a, K − 1) against the first class, per unit of each adjusting column; and their
        covariance. `terms` (a,) says which columns code one factor."""
        refit, places, fewest = self._adjusting_refit, self.tangent.adjusting, np.empty(len(terms))
        for term in np.unique(terms):
            fewest[terms == term] = np.where(
                self.columns.separates(self.q + np.flatnonzero(terms == term)), 0, np.inf
            )
        contrasts = self.tangent.family.contrasts[1:] - self.tangent.family.contrasts[0]
        values = contrasts @ (self.tangent.adjusting_coefficients + (refit.point + refit.step)[places])
        parts = [
            Linear(value, contrasts @ (place[:, None] == np.arange(len(refit.step))), contrasts[:, :0], count)
            for value, place, count in zip(values.T, places.T, fewest, strict=True)
        ]
        return Averages(self.source, refit).estimates(parts)

    def _by_group(self, terms: list[Added], groups: Patterns | None) -> list[Added]:
        """Each group's own intercept, and its own departure from each of the `terms`."""
        if groups is None:
            return []
        count = len(groups)
        return [
            Added.standard(groups.indicators, count),
            *(term.times(groups.indicators, count) for term in terms),
        ]

    @serial_blas()
    def of_all(self, groups: Patterns | None) -> tuple[Averages, Mask]:
        """One refit for the marginal effects of all variables, and the columns (q + a,) that it has freed.

        Without room for all, those are the adjusting columns and the leading ones in use.
        """
        sizes, copies = np.sort(self.source.effective_sizes), 1 if groups is None else len(groups)
        room, every = (
            min(sizes[:-1].sum(), 2 * MOST_PARAMETERS) / self.n_outputs / copies,
            np.arange(len(self.columns.term)),
        )
        is_free = np.ones(len(every), dtype=bool)
        if self.q > room / 2:
            is_free[: self.q] = np.isin(
                self.source.term, leading_terms(self.refinement, self.tangent.terms, room)
            )
        refit = self._refit(every[is_free], self._by_group([self.columns.linear(every[is_free])], groups))
        return Averages(self.source, refit), is_free

    @serial_blas()
    def of_variable(self, changed: Mask, levels: Patterns | None, population: Population) -> Averages:
        """The refit for the variable that sets the `changed` columns. With its `levels`, it is targeted."""
        columns = self._of_terms(self.columns.term[changed])
        others, groups = ~np.isin(np.arange(len(changed)), columns), population.groups
        if groups is not None and not others[groups.columns].any():
            groups = None  # they are the variable's own levels, which the balancing weights tell apart
        is_number = np.r_[self.tangent.numeric, ~self.columns.is_indicator[self.q :]]
        linear = self.columns.linear(columns)
        curve = self.columns.curves(columns[is_number[columns]][:1], self._spread)
        free = [curve, *self._by_group([linear, curve], groups)]
        if levels is None:
            if not population.is_table:
                likeness = resemblance(self._spread, population.rows, population.weight, others)
                free += [linear.times(partial(_chance_of_target, likeness), 1)] * (likeness.model is not None)
            return Averages(self.source, self._refit(columns, free))
        balance = self._balance(levels, others, groups, population)
        free += [term.times(levels.indicators, len(levels)) for term in balance.chances.modifiers()]
        refit = self._refit(columns, free)
        return Averages(self.source, refit, Targeting.of(self.source, refit, balance))

    def _balance(
        self, levels: Patterns, others: Mask, groups: Patterns | None, population: Population
    ) -> Balance:
        rows, key = self._spread, (others.tobytes(), levels.keys.tobytes())
        label = levels(rows.covariates)
        if key not in self._chances:
            self._chances[key] = Chances.of(rows, label, len(levels), others)
        indicators = levels.indicators(population.rows)
        present = np.array([indicators[:, members].any(axis=1) for members in population.members])
        present[~present.any(axis=1)] = True
        likeness = None
        if not population.is_table:
            alike = rows.take(np.isin(label, np.nonzero(present)[1]))
            likeness = resemblance(alike, population.rows, population.weight, others)
        return Balance(levels, self._chances[key], present, groups, likeness)


_OF_ESTIMATE: WeakKeyDictionary[RefinedEstimate, Effects] = WeakKeyDictionary()


@serial_blas()
def effects_of(estimate: RefinedEstimate) -> Effects:
    """Made once for each estimate, since its refits are costly."""
    if estimate not in _OF_ESTIMATE:
        _OF_ESTIMATE[estimate] = Effects(estimate.refinement)
    return _OF_ESTIMATE[estimate]
