"""Effects of the user's own variables: set each to other values, encode again, and average the risk."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.rounding import ROUNDING
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask
from sdrbinary.core.wording import quoted, show
from sdrbinary.design import Design
from sdrbinary.effects import wording
from sdrbinary.effects.averages import Averages, Linear, spread_rows
from sdrbinary.effects.exposure import Patterns
from sdrbinary.effects.populations import Target, Variables
from sdrbinary.effects.refits import Overlap, Population, effects_of
from sdrbinary.effects.slopes import cells
from sdrbinary.inference.estimates import RefinedEstimate
from sdrbinary.inference.features import joined
from sdrbinary.refine import control

_SPREAD_ROWS = 10_000
_MOST_ROWS = 200_000
"""Effects are averaged over a fifth of a tall table's rows, within these, to cost less than the fit."""
_LEAST_ROWS = 50
_MOST_GROUPS = 50
_GRID_POINTS = 25
_GRID_RANGE = (0.01, 0.99)
"""In quantiles, since a few far values would leave most of a curve without data."""


@dataclass(frozen=True, eq=False)
class Averaged:
    """The rows that stand for a target, group after group."""

    rows: Ints
    population: Population
    is_spread: tuple[bool, ...]
    """For each group, whether its rows are only some of the target's."""
    encode: Callable[..., Covariates]

    def groups(self) -> Iterator[tuple[slice, Floats, bool]]:
        for members, is_spread in zip(self.population.members, self.is_spread, strict=True):
            yield members, self.population.weight[members], is_spread


class Scenarios:
    """A target's rows, or an even spread of very many, with one variable at a time changed."""

    def __init__(
        self, design: Design, estimate: RefinedEstimate, variables: Variables, target: Target, by: Any
    ) -> None:
        """`variables` are those of the rows used, and `by` names one of them, or is None."""
        self.design, self.variables, self.target = design, variables, target
        self.effects = effects_of(estimate)
        covariates, place = target.covariates, target.place
        self._order = estimate.scores(covariates.x)[place], estimate.risk.log_odds(covariates)[place, -1]
        self.by = None if by is None else self.variable(by, "by")
        self._groups, self.group_labels, self._members = self._grouped()
        self.averaged = self.thinned(int(np.clip(len(place) // 5, _SPREAD_ROWS, _MOST_ROWS)))

    # The variables

    def variable(self, name: Any, role: str = "") -> Hashable:
        if role and np.ndim(name):
            raise TypeError(f"{role} must be the name of one variable of the fit.")
        for known in self.variables.inputs:
            if str(known) == str(name):
                return known
        raise ValueError(
            f"{role and role + '='}{show(name)} is not a variable of this fit. Its variables are "
            f"{quoted(self.variables.inputs)}."
        )

    def numbers(self, name: Hashable, averaged: bool = False) -> Floats:
        """In the rows used, or in those that are averaged over."""
        column = (self.target.variables if averaged else self.variables).frame[name]
        return (column.iloc[self.averaged.rows] if averaged else column).to_numpy(
            dtype=float, na_value=np.nan
        )

    def levels(self, name: Hashable, most: int = 2) -> tuple[Any, ...] | None:
        """Those of a factor, or the values of a number that has at most so many."""
        if (levels := self.variables.inputs[name]) is not None:
            return tuple(levels)
        column = self.variables.frame[name]
        if column.iloc[:_SPREAD_ROWS].nunique() > most:
            return None
        values = pd.Series(column.dropna().unique()).sort_values()
        return tuple(values.tolist()) if len(values) <= most else None

    def at(self, name: Hashable, value: Any, encode: Callable[..., Covariates]) -> Covariates:
        levels = self.variables.inputs[name]
        if levels is None:
            if not isinstance(value, int | float | np.number | np.bool_) or not np.isfinite(value):
                raise ValueError(f"{show(name)} is numeric, so it cannot be set to {show(value)}.")
        elif np.ndim(value) or value not in levels:
            raise ValueError(f"{show(name)} has no level {show(value)}. Its levels are {quoted(levels)}.")
        covariates = encode(name, float(value) if levels is None else value)
        if not all(part is None or np.isfinite(part).all() for part in vars(covariates).values()):
            raise ValueError(f"The formula is undefined where {show(name)} is {show(value)}.")
        return covariates

    @cached_property
    def _used(self) -> Callable[..., Covariates]:
        """Encodes a spread of the rows used, which shows what a variable does to the columns."""
        count = len(self.design.rows)
        return self.variables.scenarios(np.arange(0, count, -(-count // _SPREAD_ROWS)))

    def _patterns(self, name: Hashable, levels: Sequence[Any]) -> Patterns | None:
        return Patterns.of_levels(self.at(name, level, self._used) for level in levels)

    @cached_property
    def cell_scales(self) -> Floats:
        scales = cells(self._used()).std(axis=0)
        return np.where(scales > ROUNDING, scales, 1.0)

    # The rows

    def _grouped(self) -> tuple[Patterns | None, tuple[Any, ...], list[Ints]]:
        """What recognises the groups that occur in the target, their labels, and their places in it."""
        if self.by is None:
            return None, (), [np.arange(len(self.target.rows))]
        levels = self.levels(self.by, _MOST_GROUPS)
        if levels is None or len(levels) > _MOST_GROUPS:
            raise ValueError(
                f"by={show(self.by)} has over {_MOST_GROUPS} values. Cut it into a few groups first."
            )
        patterns = self._patterns(self.by, levels)
        if patterns is None or len(levels) < 2:
            raise ValueError(
                f"by={show(self.by)} needs a term of its own in the fit, which tells its values apart."
            )
        group = patterns(self.target.covariates)[self.target.place]
        present = np.unique(group[group >= 0])
        if not len(present):
            raise ValueError(f"No row of the data has one of the fit's values of {show(self.by)}.")
        labels, members = tuple(levels[k] for k in present), [np.flatnonzero(group == k) for k in present]
        return Patterns(patterns.columns, patterns.keys[present]), labels, members

    def thinned(self, most: int) -> Averaged:
        """With at most about so many rows."""
        target, (scores, log_odds), rows, weights = self.target, self._order, [], []
        for members in self._members:
            room = max(most // len(self._members), _LEAST_ROWS)
            kept, weight = spread_rows(scores[members], log_odds[members], target.weight[members], room)
            rows.append(target.rows[members[kept]])
            weights.append(weight * (target.weight[members].sum() / weight.sum()))
        slices = tuple(slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, rows)]).tolist()))
        encode = target.variables.scenarios(np.concatenate(rows))
        population = Population(encode(), np.concatenate(weights), slices, self._groups, target.is_table)
        is_spread = tuple(len(kept) < len(members) for kept, members in zip(rows, self._members, strict=True))
        return Averaged(np.concatenate(rows), population, is_spread, encode)

    def rows_notes(self, what: str) -> list[str]:
        n_rows = sum(map(len, self._members))
        note = wording.rows_note(what, len(self.averaged.rows), n_rows, self.target.is_table)
        return [note, *self.target.notes]

    # The risks

    def changed(self, name: Hashable, values: Sequence[Any]) -> Mask:
        """(q + a,): the columns that move when the variable is set to these values."""
        observed = joined(self._used())
        moves = (np.abs(joined(self.at(name, value, self._used)) - observed).max(axis=0) for value in values)
        return np.asarray(np.max(list(moves), axis=0) > ROUNDING)

    def averages_for(self, name: Hashable, values: Sequence[Any]) -> tuple[Averages, list[str], list[str]]:
        """The refit for one variable at these values; the notes on it; and any doubts about overlap."""
        levels, population = self.levels(name, control.FEW) or (), self.averaged.population
        is_modelled = 1 < len(levels) <= control.FEW and all(np.ndim(v) == 0 and v in levels for v in values)
        changed = self.changed(name, levels if is_modelled else [values[0], values[-1]])
        averages = self.effects.of_variable(
            changed, self._patterns(name, levels) if is_modelled else None, population
        )
        if averages.targeting is None:
            return averages, [], []
        overlap = Overlap.of(averages.targeting, population)
        doubts = wording.overlap_notes(name, levels, overlap)
        return averages, [wording.robustness_note(name, levels, overlap)], doubts

    def risks(self, averages: Averages, name: Hashable, values: Sequence[Any]) -> list[list[Linear]]:
        """By value and then by group, the mean risk with the variable set to that value."""
        averaged, are_levels = self.averaged, self.levels(name, control.FEW) is not None
        if are_levels and len(values) > _GRID_POINTS:
            # Each of many levels has so few rows of its own that a small spread adds little to its error.
            averaged = self.thinned(len(averaged.rows) * 2 // len(values))
        found, heads = [], []
        for value in values:
            scenario = self.at(name, value, averaged.encode)
            heads.append(scenario.take(np.linspace(0, len(scenario.x) - 1, control.FEW).astype(np.intp)))
            found.append(
                [
                    averages.risk(scenario.take(members), weight, is_spread, group)
                    for group, (members, weight, is_spread) in enumerate(averaged.groups())
                ]
            )
        levels = Patterns.of_levels(heads) if are_levels and averages.targeting is None else None
        if levels is not None and len(levels.columns):
            for row, counts in zip(found, levels.class_counts(averages.source), strict=True):
                row[:] = [risk.counted(counts) if counts.any() else risk for risk in row]
        return found

    def quantiles(self, name: Hashable, levels: Floats) -> Floats:
        values = self.numbers(name, averaged=True)
        known = np.flatnonzero(~np.isnan(values))
        order = known[np.argsort(values[known], kind="stable")]
        mass = np.cumsum(self.averaged.population.weight[order])
        return values[order[np.searchsorted(mass, levels * mass[-1])]]

    def grid(self, name: Hashable) -> tuple[Any, ...] | Floats:
        """The levels, or even steps over the bulk of a number's values."""
        if (levels := self.levels(name)) is not None:
            return levels
        low, high = self.quantiles(name, np.array(_GRID_RANGE))
        values = self.numbers(name)
        low, high = (low, high) if low < high else (np.nanmin(values), np.nanmax(values))
        return np.linspace(low, high, _GRID_POINTS)
