"""Which terms the refit has for each question: adjusting coefficients, marginal effects, or one variable."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np
from scipy.linalg import orth

from sdrbinary.core.rounding import ROUNDING
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.core.threads import serial_blas
from sdrbinary.design import Design
from sdrbinary.effects.exposure import Balance, Propensity, Shift
from sdrbinary.effects.labels import LabelledSample, group_indicators, level_indicators
from sdrbinary.effects.populations import Population
from sdrbinary.effects.refit import Refit
from sdrbinary.effects.terms import Added, ColumnSummary, Features, number_shapes
from sdrbinary.inference.basis import Basis, Functions
from sdrbinary.inference.estimates import Estimate
from sdrbinary.inference.own_parts import SELECTION_ROWS, Regressand, Selection
from sdrbinary.inference.tests import leading_terms
from sdrbinary.refine import Refinement
from sdrbinary.refine.tangent import Tangent

FEW_LEVELS = 5
"""A variable with at most so many values has a risk of its own at each, and a model of their chances."""
_COLUMNS_OF_ROW = 0.75
"""The least-squares step has room for this many predictors to each informative row."""
_EVENTS_OF_COEFFICIENT = 10
"""With so many, every predictor is taken to convergence, as in logistic regression. With fewer, that would
inflate the estimates (Peduzzi and others, 1996)."""
_MOST_COEFFICIENTS = 1200
"""Of the predictors in a refit, whose steps cost their cube."""
_LEAST_SHIFT = 0.25
"""In log odds. An effect among other rows may differ from the table's by about this much, unless the data
rule that out. So the table says nothing sure of a few odd rows, and is not ignored for them either."""


def _combined(features: Features, weights: Floats, covariates: Covariates) -> Floats:
    return weights @ features(covariates)


def _cross_products(first: Features, second: Features, block: Sample) -> tuple[Floats, Floats]:
    values = first(block.covariates)
    return (values * block.weight) @ values.T, (values * block.weight) @ second(block.covariates).T


def _held(functions: Functions, rows: Covariates) -> Floats:
    known = getattr(rows, "controls", None)
    return functions(rows) if known is None else known


def _by_group(terms: Sequence[Added], n_groups: int) -> list[Added]:
    """Each group's own intercept, and its own departure from each of the `terms`."""
    if not n_groups:
        return []
    indicators = partial(group_indicators, n_groups)
    return [Added.standard(indicators, n_groups), *(term.times(indicators, n_groups) for term in terms)]


class Models:
    """The refits of one fit. Columns are numbered over the q predictors and then the a adjusting ones."""

    def __init__(self, refinement: Refinement, adjusting_terms: Ints) -> None:
        """Terms that `max_terms` has cut, and needless directions, have no say in an effect."""
        self.refinement = whole = refinement.full or refinement
        self.source, self.q = whole.source, len(whole.source.term)
        self.tangent = Tangent.of(whole.problem, whole.supported, self.source, self.source.class_shares)
        self.rows = self.source.spread(SELECTION_ROWS)
        self.basis = Basis(self.tangent, self.rows, adjusting_terms)
        self.columns = ColumnSummary(self.source, self.basis, self.rows)
        self.n_events = np.sort(self.source.effective_sizes)[:-1].sum() / self.tangent.family.n_outputs
        """The observations outside the largest class, for each output."""
        self.adjusting_terms = np.unique(self.basis.term[self.q :])
        self.exposures = np.r_[np.array(self.source.keep, dtype=np.intp), self.adjusting_terms]
        """The terms that the user named, to adjust for or to keep."""

    @property
    def adjusts_for_all(self) -> bool:
        """Whether a refit has room for every predictor. If not, it has those that were chosen."""
        room = _COLUMNS_OF_ROW * self.columns.informative_rows
        return self.q <= min(room, _MOST_COEFFICIENTS / self.tangent.family.n_outputs)

    @property
    def _adjusted_for(self) -> Ints:
        return np.arange(self.q) if self.adjusts_for_all else self.basis.columns_of(self.tangent.confounders)

    @cached_property
    def _stand_ins(self) -> list[Added]:
        """Without room for all predictors: for each exposure, their combination that goes most with it.

        That is the first component of partial least squares. It takes up confounding that is spread over many
        predictors, each too weak to be selected, and widens the errors as far as that cannot be ruled out.
        """
        exposures = self.basis.columns_of(self.exposures)
        if self.adjusts_for_all or not len(exposures):
            return []
        known = np.r_[exposures, np.setdiff1d(self._adjusted_for, exposures)]
        first, second = (
            partial(self.columns.standardised, columns)
            for columns in (known, np.setdiff1d(np.arange(self.q), known))
        )
        gram, cross = self.source.sum(partial(_cross_products, first, second))
        weights = (np.linalg.pinv(gram, ROUNDING, hermitian=True) @ cross)[: len(exposures)]
        weights /= np.linalg.norm(weights, axis=1, keepdims=True) + ROUNDING
        return [Added.standard(partial(_combined, second, weights), len(exposures))]

    def _refit(
        self,
        source: RowSource,
        columns: Ints,
        chosen: Functions,
        free: Sequence[Added],
        last: Sequence[Added] = (),
    ) -> Refit:
        """With these columns, the `chosen` functions and the `free` terms; the other predictors follow.

        One step serves a number as well, but it is far off for a level with few rows.
        """
        lines, curves = chosen.factors[chosen.is_line, -1] - 1, chosen.take(~chosen.is_line)
        every = np.intersect1d(np.r_[columns, lines, self._adjusted_for], np.arange(self.q))
        is_free = np.isin(every, np.r_[columns[self.columns.is_indicator[columns]], lines])
        is_free |= self.q * _EVENTS_OF_COEFFICIENT <= self.n_events
        free = [self.columns.linear(every[is_free]), Added.standard(curves, len(curves)), *free]
        partialled = [self.columns.linear(every[~is_free]), *self._stand_ins, *last]
        return Refit.of(source, self.columns, free, partialled)

    def _shared(
        self, source: RowSource, rows: Sample, variables: Sequence[Ints], barred: Ints, free: Sequence[Added]
    ) -> list[Refit]:
        """One refit as each of some variables, given by their terms, sees it: with its own controls alone.

        The controls are the curves and products that foretell a variable. Another's would only cost it
        precision. The fit is given no further function of the `barred` terms.
        """
        basis, selection = self.basis, Selection(self.basis, rows)
        own = [basis.columns_of(terms) for terms in variables]
        columns = np.concatenate([np.arange(0), *own])
        lines = basis.lines(
            np.union1d(np.r_[columns, self._adjusted_for], np.arange(self.q, len(basis.term)))
        )
        regressands = list(map(Regressand, map(len, own), variables))
        regression = selection.regression(selection.atoms[1 + columns], regressands, lines)
        curves = regression.functions.take(is_curve := ~regression.functions.is_line)
        controls = Added.standard(partial(_held, curves), len(curves))
        omitted = selection.omitted.take(~selection.omitted.reads(barred))
        refit = self._refit(source, columns, omitted, free, [controls])
        parts = np.split(regression.coefficients[:, is_curve], np.cumsum(list(map(len, own)))[:-1])
        return [
            replace(
                refit, controls=orth(part.T).T if len(curves) else None, remark="derived" * each.is_derived
            )
            for part, each in zip(parts, regression.regressands, strict=True)
        ]

    @cached_property
    @serial_blas()
    def of_adjusting(self) -> list[Refit]:
        """For each adjusting term. It is free in the fit, and enters only as the user wrote it."""
        return self._shared(
            self.source, self.rows, list(self.adjusting_terms[:, None]), self.adjusting_terms, []
        )

    def with_room(self, n_groups: int) -> Mask:
        """By term, whether the refit for all marginal effects can free it.

        Without room for all, those are the adjusting terms and the leading ones in use.
        """
        terms = np.unique(self.basis.term)
        room = min(self.n_events, 2 * _MOST_COEFFICIENTS / self.tangent.family.n_outputs) / max(n_groups, 1)
        if self.q <= room / 2:
            return np.ones(len(terms), dtype=bool)
        return np.isin(
            terms, np.r_[leading_terms(self.refinement, self.tangent.terms, room), self.adjusting_terms]
        )

    def of_all(
        self, source: RowSource, rows: Sample, variables: Sequence[Ints], n_groups: int
    ) -> list[Refit]:
        """For the marginal effects of the variables with these terms."""
        linear = self.columns.linear(self.basis.columns_of(np.concatenate(variables)))
        return self._shared(source, rows, variables, np.arange(0), _by_group([linear], n_groups))

    def of_variable(
        self,
        source: RowSource,
        rows: LabelledSample,
        terms: Ints,
        n_levels: int,
        n_groups: int,
        others: Population | None,
    ) -> tuple[Refit, Balance | None, Shift | None]:
        """For the mean risks at any values of the variable with these terms; and what its weights need.

        `n_levels` is one for a number, and `others` are the rows to average over, if not the table's.
        """
        selection, columns = Selection(self.basis, rows), self.basis.columns_of(terms)
        numeric, effect = columns[self.basis.numeric[columns]][:1], self.columns.linear(columns)
        balance, shapes, free, omitted = None, [], [], selection.omitted
        if 1 < n_levels <= FEW_LEVELS:
            n_labels = n_levels + int(rows.level.min() < 0)
            propensity = Propensity.of(selection, rows.level % n_labels, n_labels, terms)
            balance, regression = Balance(n_levels, propensity), propensity.regression
            levels = Added.standard(partial(level_indicators, n_levels), n_levels)
            shapes += [levels] * len(numeric)
            modifiers = [levels.times(propensity.log_odds, n_labels), Added.standard(balance, n_levels)]
        else:
            regression = selection.on_others(selection.atoms[1 + columns], terms)
            modifiers = [effect.times(regression, len(columns))] * (len(columns) <= FEW_LEVELS)
            if len(numeric):
                fitted = [curve for curve in self.refinement.risk.smooths if curve.column == numeric[0]]
                cheap, rough = number_shapes(partial(self.columns.standardised, numeric), fitted, rows)
                shapes, free = [cheap], [rough]
                omitted = omitted.take(~omitted.reads(terms) | omitted.is_product)  # no second curve
        free += [*shapes, *_by_group([effect, *shapes], n_groups)]
        if modifiers and len(regression.functions) > 1:
            free.append(Added.adaptive(modifiers))
        shift = None if others is None else Shift.of(selection, others, terms)
        if shift is not None:
            along = Added.standard(shift.score, 1), effect.times(shift.score, 1)
            free.append(Added.adaptive(along, _LEAST_SHIFT))
        # Lines that foretell the variable are among the partialled ones, if there is room for all of those.
        foretelling = regression.functions.take(~(regression.functions.is_line & self.adjusts_for_all))
        chosen = omitted.extended(foretelling.factors, self.basis.lines(columns).factors)
        remark = "derived" * any(each.is_derived for each in regression.regressands)
        return replace(self._refit(source, columns, chosen, free), remark=remark), balance, shift


_OF_ESTIMATE: WeakKeyDictionary[Estimate, Models] = WeakKeyDictionary()


@serial_blas()
def models_of(design: Design, estimate: Estimate, purpose: str) -> Models:
    """Made once for each estimate. They are kept beside it, so that its pickle does not hold them."""
    if estimate not in _OF_ESTIMATE:
        names = list(dict.fromkeys(design.adjust_terms))
        terms = np.array(list(map(names.index, design.adjust_terms)), dtype=np.intp)
        _OF_ESTIMATE[estimate] = Models(estimate.refined(purpose).refinement, terms)
    return _OF_ESTIMATE[estimate]
