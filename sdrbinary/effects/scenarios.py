"""The estimand: one of the user's own variables is set in every row of a population, group by group."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Covariates, Floats, Ints
from sdrbinary.core.source import RowSource
from sdrbinary.core.wording import quoted, show
from sdrbinary.design import Design
from sdrbinary.design.columns import level_codes
from sdrbinary.design.variables import Variables
from sdrbinary.effects import wording
from sdrbinary.effects.averages import Estimator, Linear, mean_risk
from sdrbinary.effects.labels import LabelledSample, Levels, class_counts
from sdrbinary.effects.models import FEW_LEVELS, models_of
from sdrbinary.effects.populations import Population, Target
from sdrbinary.effects.refit import Refit
from sdrbinary.inference.basis import quantile_knots
from sdrbinary.inference.estimates import Estimate
from sdrbinary.inference.own_parts import SELECTION_ROWS

_AVERAGED_ROWS = (10_000, 200_000)
"""Effects are averaged over a fifth of a tall table's rows, within these, to cost less than the fit. A survey
has the most, since its clusters' own means are needed."""
_LEVEL_CELLS = 40_000
"""The rows times the levels of a factor, past which each level is averaged over fewer rows."""
_MOST_GROUPS = 50
_GRID_POINTS = 25
_GRID_RANGE = np.array([0.01, 0.99])
"""In quantiles, since a few far values would leave most of a curve without data."""
_POOR_OVERLAP = 0.05
"""The share of the rows that may hardly ever have a level, before that is pointed out."""
_MOST_EXTRAPOLATION = 0.3
"""Setting a number that the other predictors all but fix makes each row's log odds uncertain in its own way.
Past this, a mean risk is so far from linear in the parameters that its interval would cover under 80%."""
_CHECKED_ROWS = 200


class Risks(NamedTuple):
    estimator: Estimator
    risks: list[list[Linear]]
    """By value, and then by group."""
    notes: list[str]
    cautions: list[str]


class Scenarios:
    """A target's rows, or an even spread of very many, with one variable at a time changed."""

    def __init__(
        self, design: Design, estimate: Estimate, variables: Variables, target: Target, by: Any
    ) -> None:
        """`variables` are those of the rows used. `by` is None, a column's name, or a value for each row."""
        self.design, self.variables, self.target = design, variables, target
        self.models = models_of(design, estimate, "An effect on the risk")
        self.used_terms = estimate.refined("").refinement.terms
        covariates, place = target.covariates, target.place
        self._order = estimate.scores(covariates.x)[place], estimate.risk.log_odds(covariates)[place, -1]
        self.groups, self._group, self._target_group = self._grouped(by)
        self.by, self.group_labels = self.groups.name, self.groups.values or ()
        most = np.inf if target.is_survey else len(place) // 5
        self.population = self.thinned(int(np.clip(most, *_AVERAGED_ROWS)))

    # The variables

    def variable(self, name: Any) -> Hashable:
        for known in self.variables.inputs:
            if str(known) == str(name):
                return known
        raise ValueError(
            f"{show(name)} is not a variable of this fit. Its variables are {quoted(self.variables.inputs)}."
        )

    def terms(self, name: Hashable) -> Ints:
        """The numbers of those that read the variable."""
        return np.unique(self.models.basis.term[self.variables.columns(name)])

    def is_dropped(self, name: Hashable) -> bool:
        return not np.isin(self.terms(name), np.r_[self.used_terms, self.models.adjusting_terms]).any()

    def levels(self, name: Hashable, most: int = 2) -> Levels:
        """Those of a factor, or the values of a number that has at most so many."""
        if (levels := self.variables.inputs[name]) is not None:
            return Levels(name, tuple(levels))
        column = self.variables.frame[name]
        if column.iloc[:SELECTION_ROWS].nunique() > most or column.nunique() > most:
            return Levels(name, None)
        return Levels(name, tuple(level_codes(name, column)[1]))

    def _at(self, name: Hashable, value: Any, population: Population) -> Covariates:
        levels = self.variables.inputs[name]
        if levels is None:
            if not isinstance(value, int | float | np.number | np.bool_) or not np.isfinite(value):
                raise ValueError(f"{show(name)} is numeric, so it cannot be set to {show(value)}.")
        elif np.ndim(value) or value not in levels:
            raise ValueError(f"{show(name)} has no level {show(value)}. Its levels are {quoted(levels)}.")
        covariates = population.encode(name, float(value) if levels is None else value)
        if not all(part is None or np.isfinite(part).all() for part in vars(covariates).values()):
            raise ValueError(f"The formula is undefined where {show(name)} is {show(value)}.")
        return covariates

    def quantiles(self, name: Hashable, shares: Floats) -> Floats:
        """Of a number, in the population."""
        values = self.population.frame[name].to_numpy(dtype=float, na_value=np.nan)
        known = ~np.isnan(values)
        return quantile_knots(values[known], self.population.weight[known], shares)[0]

    def grid(self, name: Hashable) -> tuple[Any, ...] | Floats:
        """The levels, or even steps over the bulk of a number's values."""
        if (levels := self.levels(name).values) is not None:
            return levels
        low, high = self.quantiles(name, _GRID_RANGE)
        column = self.variables.frame[name]
        return np.linspace(*((low, high) if low < high else (column.min(), column.max())), _GRID_POINTS)

    # The rows

    def _grouped(self, by: Any) -> tuple[Levels, Ints, Ints]:
        """The groups that occur in the target, and the group of each row used and each target row."""
        target, known = self.target, {str(name): name for name in self.variables.inputs}
        if by is None:
            return Levels(None, None), np.zeros(len(self.design.rows), np.intp), np.zeros_like(target.rows)
        is_variable = np.isscalar(by) and str(by) in known
        column = self.variables.frame[known[str(by)]] if is_variable else self.design.column(by, "by")
        name = "by" if column.name is None else column.name
        if column.nunique() > _MOST_GROUPS:
            raise ValueError(
                f"by={show(name)} has over {_MOST_GROUPS} values. Cut it into a few groups first."
            )
        if target.sample is None and not (np.isscalar(by) and name in target.frame):
            raise ValueError(
                "With another table as data, by must name a column of both it and the fitted table."
            )
        theirs = (column if target.sample is not None else target.frame[name]).iloc[target.rows]
        values = self.variables.inputs[name] if is_variable else None
        values = tuple(values or level_codes(name, column)[1])
        present = np.setdiff1d(Levels(name, values)(theirs), -1)
        if not len(present):
            raise ValueError(f"No row of the data has one of the fit's values of {show(name)}.")
        groups = Levels(name, tuple(values[k] for k in present))
        return groups, groups(column), groups(theirs)

    def thinned(self, most: int) -> Population:
        return Population.of(self.target, self._target_group, self._order, most)

    def labelled(self, levels: Levels | None) -> tuple[RowSource, LabelledSample]:
        """All the rows used, with their groups and these levels; and some that stand for them."""
        design = self.design
        level = np.zeros_like(self._group) if levels is None else levels(self.variables.frame[levels.name])
        source = LabelledSample.of_table(design.sample, design.row_map, design.weights, level, self._group)
        rows = source.spread(SELECTION_ROWS)
        assert isinstance(rows, LabelledSample)
        return source, rows

    def n_groups(self, name: Hashable = None) -> int:
        """The groups that have effects of their own: none if they are a cut of that variable itself."""
        if self.by is None or name is None:
            return len(self.group_labels)
        codes = level_codes(name, self.variables.frame[name])[0]
        pairs = np.unique((codes * (len(self.groups) + 1) + self._group + 1)[codes >= 0])
        is_function = len(pairs) == len(np.unique(codes[codes >= 0]))
        n_runs = 1 + np.count_nonzero(np.diff(pairs % (len(self.groups) + 1)))
        is_cut = self.variables.inputs[name] is not None or n_runs <= 2 * len(self.groups) + 1
        return 0 if is_function and is_cut else len(self.groups)

    def rows_notes(self, what: str) -> list[str]:
        n_rows, target = int(np.sum(self._target_group >= 0)), self.target
        note = wording.rows_note(what, len(self.population.weight), n_rows, target.is_table, target.is_survey)
        return [note, *target.notes]

    # The risks

    def counts(self, source: RowSource, levels: Levels) -> Floats:
        """(groups + 1, levels, K): the observations of each class. The last are those of the whole table."""
        (counts,) = source.sum(partial(class_counts, len(self.groups), len(levels)))
        counts[-1] = counts.sum(axis=0)
        return np.asarray(counts if self.n_groups(levels.name) else np.broadcast_to(counts[-1], counts.shape))

    def under(
        self, refit: Refit, population: Population, levels: Levels, values: Sequence[Any], counts: Floats
    ) -> list[list[Linear]]:
        """By value and then by group, the refit's mean risk with the variable set to that value."""
        if len(levels) > FEW_LEVELS and len(values) * len(population.weight) > _LEVEL_CELLS:
            # Each of many levels has so few rows of its own that a small spread adds little to its error.
            population = self.thinned(max(2 * len(population.weight), _LEVEL_CELLS) // len(values))
        found = []
        for value, level in zip(values, _places(levels, values), strict=True):
            scenario = population.moved(self._at(levels.name, value, population), level)
            risks = [mean_risk(refit, scenario, group) for group in population.groups]
            found.append(list(map(Linear.counted, risks, counts[:, level])) if counts.size else risks)
        return found

    def risks(self, name: Hashable, values: Sequence[Any]) -> Risks:
        """From the variable's own refit."""
        levels, population = self.levels(name, FEW_LEVELS), self.population
        if self.variables.inputs[name] is None and levels.values is not None:
            # A number is taken level by level only if those are what is asked, and its terms tell them apart.
            is_told = len(levels) <= 2 or self.models.basis.numeric[self.variables.columns(name)].any()
            levels = levels if is_told and _places(levels, values).min() >= 0 else Levels(name, None)
        (source, rows), others = self.labelled(levels), None if self.target.is_table else population
        refit, balance, shift = self.models.of_variable(
            source, rows, self.terms(name), len(levels), self.n_groups(name), others
        )
        if levels.values is None:
            some = slice(None, None, 1 + len(population.weight) // _CHECKED_ROWS)
            moved = population.moved(self._at(name, values[0], population))
            if refit.extrapolation(population.rows.take(some), moved.take(some)) > _MOST_EXTRAPOLATION:
                refit = replace(refit, remark="no overlap")
        counts = np.empty(0) if levels.values is None else self.counts(source, levels)
        estimator, risks = Estimator(source, refit), self.under(refit, population, levels, values, counts)
        if balance is None or levels.values is None:
            return Risks(estimator, risks, [], [])
        sizes, efficiencies = counts[-1].sum(axis=1), balance.efficiencies(rows, shift)
        unlikely, situation = balance.unlikely(population), (self.by is not None, self.target.is_table)
        poor = [k for k in np.unique(_places(levels, values)) if unlikely[k] > _POOR_OVERLAP]
        cautions = [wording.overlap_note(name, levels.values[k], unlikely[k], *situation) for k in poor]
        return Risks(
            estimator, risks, [wording.robustness_note(name, levels.values, sizes, efficiencies)], cautions
        )


def _places(levels: Levels, values: Sequence[Any]) -> Ints:
    """The level of each of the values that the user gave, or -1."""
    return levels(pd.Series([value if np.isscalar(value) else str(value) for value in values]))
