"""The average marginal effect of every variable."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sdrbinary.core.rounding import ROUNDING
from sdrbinary.design.variables import AcrossRowsError
from sdrbinary.effects import wording
from sdrbinary.effects.answer import Answer
from sdrbinary.effects.averages import Estimator, Linear, mean_slope
from sdrbinary.effects.findings import MarginalEffects
from sdrbinary.effects.labels import Levels
from sdrbinary.effects.models import FEW_LEVELS
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.effects.slopes import Rise, cells, small_rise, unit_rise
from sdrbinary.formats.labels import as_index
from sdrbinary.inference.margins import Estimates

_Pairs = list[tuple[Linear, Linear]]


def _is_count(values: np.ndarray) -> bool:
    """Whole numbers from zero or one. An age in years is not one, and has a slope as a measurement does."""
    values = values[~np.isnan(values)]
    return bool(0 <= values.min() <= 1 and np.array_equal(values, np.round(values)))


class _Table:
    """The effects by name. Those from the shared refit wait, so that one pass gives all their errors."""

    def __init__(self, scenarios: Scenarios, dummy: bool) -> None:
        self.scenarios, self.dummy, models = scenarios, dummy, scenarios.models
        has_room, design = models.with_room(scenarios.n_groups()), scenarios.design
        # Nearly all of a wide table's variables lack room, and are not worth a look each.
        lacking = set(design.terms_of(design.pad(np.where(has_room[design.sample.term], 0.0, 1.0)) > 0))
        reading = scenarios.variables.terms_reading
        self.terms = {
            name: scenarios.terms(name) for name in scenarios.variables.inputs if not reading[name] & lacking
        }
        varying = {name: terms for name, terms in self.terms.items() if len(terms)}
        source, rows = scenarios.labelled(None)
        refits = models.of_all(source, rows, list(varying.values()), scenarios.n_groups()) if varying else []
        self.refits, self.population = dict(zip(varying, refits, strict=True)), scenarios.population
        if refits:
            held = replace(self.population.rows, controls=refits[0].terms[-1].features(self.population.rows))
            self.population = replace(self.population, rows=held)
            self.shared = Estimator(source, refits[0])
        spread = cells(rows.covariates).std(axis=0)
        self.cell_scales = np.where(spread > ROUNDING, spread, 1.0)
        self.shape = len(self.population.groups), design.sample.n_classes
        self.names: list[Hashable] = []
        self.done: dict[Hashable, Estimates] = {}
        self.slopes: dict[Hashable, list[Linear]] = {}
        self.changes: dict[Hashable, _Pairs] = {}
        self.discrete: list[Hashable] = []
        self.counts: list[Hashable] = []
        self.notes: list[str] = []

    def _add(self, name: Hashable) -> None:
        labels = self.scenarios.variables.inputs[name]
        rows: list[Hashable] = [f"{name}[T.{level}]" for level in (labels or ())[1:]]
        rows = rows or [name]
        self.names += rows
        try:
            reason = self._estimate(name, rows, labels is not None) if name in self.terms else "no room"
        except AcrossRowsError:
            reason = "other rows"
        if reason:
            self.done.update(dict.fromkeys(rows, Estimates.withheld(self.shape, reason)))

    def _estimate(self, name: Hashable, rows: list[Hashable], is_factor: bool) -> str:
        """The reason that there is no estimate, if there is none."""
        levels = self.scenarios.levels(name)
        if name not in self.refits or (levels.values is not None and len(levels) == 1):
            return "constant"
        if levels.values is not None and (is_factor or self.dummy):
            self._changes(levels, rows)
            return ""
        return self._slope(name)

    def _changes(self, levels: Levels, rows: list[Hashable]) -> None:
        scenarios, name, values = self.scenarios, levels.name, levels.values or ()
        is_exposure = (
            len(levels) <= FEW_LEVELS and np.isin(self.terms[name], scenarios.models.exposures).any()
        )
        if is_exposure or scenarios.n_groups(name) < scenarios.n_groups():
            estimator, risks, notes, cautions = scenarios.risks(name, values)
            self.notes += notes + cautions
        else:
            estimator, counts = self.shared, scenarios.counts(scenarios.labelled(levels)[0], levels)
            risks = scenarios.under(self.refits[name], self.population, levels, values, counts)
        pairs = {row: list(zip(risks[0], own, strict=True)) for row, own in zip(rows, risks[1:], strict=True)}
        if estimator is self.shared:
            self.changes.update(pairs)
        else:
            self._compare(estimator, pairs)
        self.discrete.append(name)

    def _slope(self, name: Hashable) -> str:
        population, encode = self.population, partial(self.population.encode, name)
        values, fitted = (
            frame[name].to_numpy(dtype=float, na_value=np.nan)
            for frame in (population.frame, self.scenarios.variables.frame)
        )
        unit = unit_rise(encode, values) if self.dummy and _is_count(fitted) else None
        rise = unit or small_rise(encode, values, self.cell_scales)
        if not isinstance(rise, Rise):
            return rise
        known = ~np.isnan(values)
        if not all(known[group.rows].any() for group in population.groups):
            return "empty"
        self.counts += [name] * (unit is not None)
        moved = population.moved(rise.before), population.moved(rise.after), rise.step, known
        self.slopes[name] = [mean_slope(self.refits[name], *moved, group) for group in population.groups]
        return ""

    def _file(self, rows: Sequence[Hashable], found: Estimates) -> None:
        groups = self.shape[0]
        self.done.update({row: found.take(slice(k * groups, (k + 1) * groups)) for k, row in enumerate(rows)})

    def _compare(self, estimator: Estimator, pairs: dict[Hashable, _Pairs]) -> None:
        flat = [pair for by_group in pairs.values() for pair in by_group]
        self._file(list(pairs), estimator.compared(flat, ["identity"])[0][0])

    def answer(self) -> Answer:
        scenarios = self.scenarios
        for name in scenarios.variables.inputs:
            self._add(name)
        if self.slopes:
            flat = [slope for by_group in self.slopes.values() for slope in by_group]
            self._file(list(self.slopes), self.shared.estimates(flat)[0])
        if self.changes:
            self._compare(self.shared, self.changes)
        estimates = [self.done[name] for name in self.names]
        question = scenarios.rows_notes("Changes in risk per unit of each variable")
        notes = [*question, *wording.marginal_notes(self.discrete, self.counts), *self.notes]
        cautions = wording.remark_notes(self.names, Estimates.stacked(estimates))
        return Answer(scenarios, as_index(self.names), estimates, notes, cautions)


def marginal_effects(tables: Iterable[Scenarios], dummy: bool) -> MarginalEffects:
    return Answer.pooled(_Table(scenarios, dummy).answer() for scenarios in tables).margins()
