"""Effects of the user's own variables: set each to other values, encode again, and average the risk."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from sdrbinary.api.estimates import RefinedEstimate
from sdrbinary.api.findings import MarginalEffects, checked_alpha, reported_table
from sdrbinary.core.sample import Covariates, Floats, Ints
from sdrbinary.core.wording import quoted, show
from sdrbinary.design import Design
from sdrbinary.inference.margins import MEASURES, Estimates, Margins, slope_step, spread_rows
from sdrbinary.reports.account import effect_notes

_GRID_POINTS = 25
_GRID_RANGE = (0.01, 0.99)
"""In quantiles, since a few far values would leave most of a curve without data."""


class Variables(Protocol):
    """The user's own variables behind the rows used. The design has them, unless R made its matrix."""

    @property
    def inputs(self) -> Mapping[Hashable, Sequence[Any] | None]:
        """The levels of each, or None for a number."""

    @property
    def frame(self) -> pd.DataFrame: ...
    def scenarios(self, rows: Ints) -> Callable[..., Covariates]:
        """A function of (name, values) that encodes these rows with one variable set, or none."""


class Scenarios:
    """The rows used, or an even spread of very many, with one variable at a time changed."""

    def __init__(self, design: Design, estimate: RefinedEstimate, variables: Variables | None = None) -> None:
        self.variables: Variables = variables or design
        sample, place = design.sample, design.row_map
        scores, log_odds = estimate.scores(sample.x), estimate.risk.log_odds(sample.covariates)[:, -1]
        self.design, (self.rows, weight) = design, spread_rows(scores[place], log_odds[place], design.weights)
        self.encode = self.variables.scenarios(self.rows)
        self.margins = Margins(estimate.effects, self.encode(), weight, len(self.rows) < len(place))

    def variable(self, name: Any) -> Hashable:
        for known in self.variables.inputs:
            if str(known) == str(name):
                return known
        raise ValueError(
            f"{show(name)} is not a variable of this fit. Its variables are {quoted(self.variables.inputs)}."
        )

    def _numbers(self, name: Hashable) -> Floats:
        return self.variables.frame[name].to_numpy(dtype=float, na_value=np.nan)

    def levels(self, name: Hashable) -> tuple[Any, ...] | None:
        """Those of a factor, or the values of a number that has only one or two."""
        if (levels := self.variables.inputs[name]) is not None:
            return tuple(levels)
        values = self._numbers(name)
        low, high = np.nanmin(values), np.nanmax(values)
        if ((values > low) & (values < high)).any():
            return None
        return tuple(
            pd.unique(self.variables.frame[name].iloc[[np.nanargmin(values), np.nanargmax(values)]]).tolist()
        )

    def at(self, name: Hashable, value: Any) -> Covariates:
        levels = self.variables.inputs[name]
        if levels is None:
            if not isinstance(value, int | float | np.number | np.bool_) or not np.isfinite(value):
                raise ValueError(f"{show(name)} is numeric, so it cannot be set to {show(value)}.")
        elif np.ndim(value) or value not in levels:
            raise ValueError(f"{show(name)} has no level {show(value)}. Its levels are {quoted(levels)}.")
        covariates = self.encode(name, float(value) if levels is None else value)
        if not all(np.isfinite(part).all() for part in (covariates.x, covariates.adjust) if part is not None):
            raise ValueError(f"The formula is undefined where {show(name)} is {show(value)}.")
        return covariates

    def _slope(self, name: Hashable) -> Estimates:
        values = self._numbers(name)[self.rows]
        step = slope_step(values)
        return self.margins.slope(self.encode(name, values + step), step, ~np.isnan(values))

    def _changes(self, name: Hashable, levels: tuple[Any, ...]) -> list[Estimates]:
        return self.margins.changes(self.at(name, levels[0]), (self.at(name, level) for level in levels[1:]))

    def marginal_effects(self, dummy: bool) -> MarginalEffects:
        design, discrete = self.design, []
        effects: dict[Hashable, Estimates] = {}
        # Nearly all of a wide table's, which are then not worth encoding.
        unestimated = set(design.terms_of(design.pad(np.where(self.margins.effects.estimated, 0.0, 1.0)) > 0))
        for name, labels in self.variables.inputs.items():
            levels = self.levels(name) if dummy or labels is not None else None
            rows = [name] if labels is None else [f"{name}[T.{level}]" for level in labels[1:]]
            if name in unestimated or (levels is not None and len(levels) == 1):
                effects.update(dict.fromkeys(rows or [name], self.margins.blank))
            elif levels is None:
                effects[name] = self._slope(name)
            else:
                effects.update(zip(rows, self._changes(name, levels), strict=True))
                discrete.append(name)
        blank = [name for name, effect in effects.items() if np.isnan(effect.centre).all()]
        notes = effect_notes(discrete, blank, len(self.rows), len(design.rows))
        estimates = Estimates.stacked(list(effects.values()))
        return MarginalEffects(tuple(effects), estimates, design.response, design.classes, notes)

    def contrast(self, name: Any, a: Any, b: Any, alpha: float) -> pd.DataFrame:
        name, alpha = self.variable(name), checked_alpha(alpha)
        found = self.margins.contrast(self.at(name, a), self.at(name, b)).values()
        parts = np.array([(e.value, e.se, *e.interval(alpha), e.pvalue) for e in found])
        columns = dict(zip(("estimate", "se", "lower", "upper", "pvalue"), parts.swapaxes(0, 1), strict=True))
        return reported_table(columns, MEASURES, self.design.classes)

    def quantiles(self, name: Hashable, levels: Floats) -> Floats:
        values = self._numbers(name)[self.rows]
        known = np.flatnonzero(~np.isnan(values))
        order = known[np.argsort(values[known])]
        mass = np.cumsum(self.margins.weight[order])
        return values[order[np.searchsorted(mass, levels * mass[-1])]]

    def grid(self, name: Hashable) -> tuple[Any, ...] | Floats:
        """The levels, or even steps over the bulk of a number's values."""
        if (levels := self.levels(name)) is not None:
            return levels
        low, high = self.quantiles(name, np.array(_GRID_RANGE))
        values = self._numbers(name)
        low, high = (low, high) if low < high else (np.nanmin(values), np.nanmax(values))
        return np.linspace(low, high, _GRID_POINTS)

    def risks(self, name: Hashable, values: Sequence[Any] | Floats) -> Estimates:
        return self.margins.risks(self.at(name, value) for value in values)

    def risk_table(self, name: Any, values: Any, alpha: float) -> pd.DataFrame:
        name, alpha = self.variable(name), checked_alpha(alpha)
        values = self.grid(name) if values is None else list(values) if np.ndim(values) else [values]
        if len(values) == 0:
            raise ValueError("values must hold at least one value.")
        risks = self.risks(name, values)
        lower, upper = risks.interval(alpha)
        columns = {"risk": risks.value, "se": risks.se, "lower": lower, "upper": upper}
        return reported_table(columns, pd.Index(list(values), name=name), self.design.classes)
