"""The average marginal effect of every variable."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from sdrbinary.core.rounding import ROUNDING
from sdrbinary.design.variables import AcrossRowsError
from sdrbinary.effects import wording
from sdrbinary.effects.averages import Averages, Linear
from sdrbinary.effects.findings import MarginalEffects
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.effects.slopes import Rise, small_rise, unit_rise
from sdrbinary.inference.features import joined
from sdrbinary.inference.margins import Estimates
from sdrbinary.refine import control

_Pairs = list[tuple[Linear, Linear]]


def _is_count(values: np.ndarray) -> bool:
    """Whole numbers from zero or one. An age in years is not one, and has a slope as a measurement does."""
    values = values[~np.isnan(values)]
    return bool(0 <= values.min() <= 1 and np.array_equal(values, np.round(values)))


class _Table:
    """The effects by name. Those from the shared refit wait, so that one pass gives all their errors."""

    def __init__(self, scenarios: Scenarios, dummy: bool) -> None:
        self.scenarios, self.dummy, design = scenarios, dummy, scenarios.design
        self.shared, self.estimated = scenarios.effects.of_all(scenarios.averaged.population.groups)
        self.shape = len(scenarios.averaged.is_spread), design.sample.n_classes
        q = design.sample.x.shape[1]
        # Nearly all of a wide table's, which are then not worth encoding.
        self.left_out = set(design.terms_of(design.pad(np.where(self.estimated[:q], 0.0, 1.0)) > 0))
        self.names: list[Hashable] = []
        self.done: dict[Hashable, Estimates] = {}
        self.slopes: dict[Hashable, list[Linear]] = {}
        self.changes: dict[Hashable, _Pairs] = {}
        self.discrete: list[Hashable] = []
        self.counts: list[Hashable] = []
        self.notes: list[str] = []
        self.doubts: list[str] = []

    def add(self, name: Hashable) -> None:
        labels = self.scenarios.variables.inputs[name]
        rows: list[Hashable] = [f"{name}[T.{level}]" for level in (labels or ())[1:]]
        rows = rows or [name]
        self.names += rows
        try:
            reason = "no room" if name in self.left_out else self._estimate(name, rows, labels is not None)
        except AcrossRowsError:
            reason = "other rows"
        if reason:
            self.done.update(dict.fromkeys(rows, Estimates.withheld(self.shape, reason)))

    def _estimate(self, name: Hashable, rows: list[Any], is_factor: bool) -> str:
        """The reason that there is no estimate, if there is none."""
        levels = self.scenarios.levels(name)
        if levels is not None and len(levels) == 1:
            return "constant"
        if levels is not None and (is_factor or self.dummy):
            return self._changes(name, rows, levels)
        return self._slope(name)

    def _changes(self, name: Hashable, rows: list[Any], levels: Sequence[Any]) -> str:
        scenarios, averages = self.scenarios, self.shared
        changed = scenarios.changed(name, levels[:2])
        if len(levels) <= control.FEW and scenarios.effects.is_exposure[changed].any():
            averages, notes, doubts = scenarios.averages_for(name, levels)
            self.notes += notes
            self.doubts += doubts
        elif not self.estimated[changed].all():
            return "no room"
        first, *others = scenarios.risks(averages, name, levels)
        pairs = {row: list(zip(first, risks, strict=True)) for row, risks in zip(rows, others, strict=True)}
        if averages is self.shared:
            self.changes.update(pairs)
        else:
            self._compare(averages, pairs)
        self.discrete.append(name)
        return ""

    def _slope(self, name: Hashable) -> str:
        scenarios, averaged = self.scenarios, self.scenarios.averaged
        values, encode = scenarios.numbers(name, averaged=True), partial(averaged.encode, name)
        unit = unit_rise(encode, values) if self.dummy and _is_count(scenarios.numbers(name)) else None
        rise = unit or small_rise(encode, values, scenarios.cell_scales)
        if not isinstance(rise, Rise):
            return rise
        moves = np.abs(joined(rise.after) - joined(rise.before)).max(axis=0)
        if not self.estimated[moves > ROUNDING**2].all():
            return "no room"
        known = ~np.isnan(values)
        if not all(known[members].any() for members, _, _ in averaged.groups()):
            return "empty"
        self.counts += [name] * (unit is not None)
        self.slopes[name] = [
            self.shared.slope(
                rise.before.take(rows), rise.after.take(rows), rise.step[rows], weight * known[rows], spread
            )
            for rows, weight, spread in averaged.groups()
        ]
        return ""

    def _file(self, rows: Sequence[Hashable], found: Estimates) -> None:
        groups = self.shape[0]
        self.done.update({row: found.take(slice(k * groups, (k + 1) * groups)) for k, row in enumerate(rows)})

    def _compare(self, averages: Averages, pairs: dict[Hashable, _Pairs]) -> None:
        flat = [pair for by_group in pairs.values() for pair in by_group]
        self._file(list(pairs), averages.compared(flat, ["identity"])[0][0])

    def estimates(self) -> Estimates:
        """(effects, groups, K)"""
        if self.slopes:
            flat = [slope for by_group in self.slopes.values() for slope in by_group]
            self._file(list(self.slopes), self.shared.estimates(flat)[0])
        if self.changes:
            self._compare(self.shared, self.changes)
        return Estimates.stacked([self.done[name] for name in self.names])


def marginal_effects(scenarios: Scenarios, dummy: bool) -> MarginalEffects:
    table, design = _Table(scenarios, dummy), scenarios.design
    for name in scenarios.variables.inputs:
        table.add(name)
    estimates = table.estimates()
    notes = (
        *scenarios.rows_notes("Changes in risk per unit of each variable"),
        *wording.marginal_notes(table.discrete, table.counts),
        *table.notes,
        *table.doubts,
        *wording.remark_notes(table.names, estimates),
        *wording.width_notes(scenarios.effects.adjusts_for_all),
        *wording.df_notes(estimates),
        wording.AGAINST_TESTS,
    )
    groups, effects = np.indices(estimates.centre.shape[1::-1]).reshape(2, -1)
    return MarginalEffects(
        tuple(table.names),
        estimates.take((effects, groups)),
        design.response,
        design.classes,
        notes,
        scenarios.by,
        scenarios.group_labels,
    )
