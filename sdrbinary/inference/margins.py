"""From scenarios to effects on the risk, with intervals by the delta method.

A scenario is the covariates of some rows with one variable changed. Its risk is averaged over those rows.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from sdrbinary.core.sample import Covariates, Floats, Ints, Mask
from sdrbinary.inference.effects import Effects

MEASURES = ("risk difference", "risk ratio", "odds ratio")

_ROWS = (10_000, 200_000)
"""Effects are averaged over a fifth of the rows, within these bounds, so that they cost less than the fit."""
_PARTS = 8
"""Sampled rows are averaged in so many parts, whose spread shows the error of sampling."""
_STEP = 1e-6
"""Of a finite difference, in standard deviations."""
_JUMP = 1e-2
"""A column that moves by more standard deviations than this in one step has crossed a threshold."""
_Average = tuple[Floats, Floats]
"""The mean risk of each class, and a root of its covariance."""


class _Scale(NamedTuple):
    """One on which estimates are nearly normal."""

    forward: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]


_SCALES = {
    "identity": _Scale(np.asarray, np.ones_like, np.asarray),
    "log": _Scale(np.log, np.reciprocal, np.exp),
    "logit": _Scale(logit, lambda risk: 1 / (risk * (1 - risk)), expit),
}


def critical_value(alpha: float, df: float) -> float:
    """Of a two-sided t interval; `df` may be infinite."""
    return float(-stdtrit(min(df, 1e10), alpha / 2))


@dataclass(frozen=True, eq=False)
class Estimates:
    """Estimates of any shape. Intervals and tests are made on `scale`, and mapped back."""

    centre: Floats
    error: Floats
    """The standard error of `centre`."""
    df: float
    scale: str = "identity"
    """"identity", "log" or "logit"."""

    @classmethod
    def stacked(cls, parts: "list[Estimates]") -> "Estimates":
        """Estimates on one scale, along a new first axis."""
        centre, error = np.array([p.centre for p in parts]), np.array([p.error for p in parts])
        return cls(centre, error, parts[0].df, parts[0].scale)

    @classmethod
    def of_risks(cls, risk: Floats, logit_error: Floats, df: float) -> "Estimates":
        return cls(logit(_inside(risk)), logit_error, df, "logit")

    @property
    def value(self) -> Floats:
        return _SCALES[self.scale].back(self.centre)

    @property
    def se(self) -> Floats:
        """The standard error of `value`."""
        return self.error / _SCALES[self.scale].slope(self.value)

    @property
    def statistic(self) -> Floats:
        """For no effect: a difference of zero or a ratio of one. NaN where nothing can vary."""
        return self.centre / np.where(self.error > 0, self.error, np.nan)

    @property
    def pvalue(self) -> Floats:
        return 2 * stdtr(min(self.df, 1e10), -np.abs(self.statistic))

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        margin, back = critical_value(alpha, self.df) * self.error, _SCALES[self.scale].back
        with np.errstate(over="ignore"):  # an infinite limit is the honest one for a ratio of tiny risks
            return back(self.centre - margin), back(self.centre + margin)


def _inside(risk: Floats) -> Floats:
    return np.clip(risk, np.finfo(float).tiny, 1 - np.finfo(float).eps)


def spread_rows(
    scores: Floats, log_odds: Floats, weight: Floats, most: int | None = None
) -> tuple[Ints, Floats]:
    """The rows to average over and their weights: all, or `most` at even steps through the weight.

    The steps run through a grid on the leading `scores` (n, d), and in each cell along the `log_odds` (n,).
    Effects vary mostly with those, so these rows stand for the table far better than a random sample.
    """
    most = most or int(np.clip(len(weight) // 5, *_ROWS))
    if len(weight) <= most:
        return np.arange(len(weight)), weight
    leading = scores[:, :3].T
    cuts = np.linspace(0, 1, round(most ** (1 / (len(leading) + 1))) + 1)[1:-1]
    order = np.lexsort([log_odds, *(np.searchsorted(np.quantile(score, cuts), score) for score in leading)])
    mass = np.cumsum(weight[order])
    return order[np.searchsorted(mass, (np.arange(most) + 0.5) * mass[-1] / most)], np.ones(most)


def slope_step(values: Floats) -> float:
    """A small step for a variable, but far over the rounding error of its values, however large they are."""
    return float(max(_STEP * np.nanstd(values), 1000 * np.spacing(np.nanmax(np.abs(values)))))


def _smooth_part(before: Any, after: Any) -> Any:
    """`after`, without the jumps of terms such as I(age > 50); `before` itself if nothing else has moved."""
    if before is None:
        return None
    changed = np.flatnonzero((after != before).any(axis=0))
    old, new = before[:, changed], after[:, changed]
    smooth = np.where(np.abs(new - old) <= _JUMP * old.std(axis=0), new, old)
    if np.array_equal(smooth, old):
        return before
    if not np.array_equal(smooth, new):
        after = after.copy()
        after[:, changed] = smooth
    return after


class Margins:
    """Effects averaged over the m rows of `observed`. Every estimate has a last axis for the K classes.

    It is NaN if its scenario changes a column that has no estimate, as the dropped ones of a wide table.
    """

    def __init__(self, effects: Effects, observed: Covariates, weight: Floats, sampled: bool = False) -> None:
        """`sampled` rows stand for a taller table, and every error then allows for that too."""
        self.effects, self.observed, self.weight, self.sampled = effects, observed, weight, sampled
        # Each run of neighbours is dealt out at random, since a fixed order would beat against the grid.
        self._part = (
            np.random.default_rng(0)
            .random((len(weight) // _PARTS + 1, _PARTS))
            .argsort()
            .ravel()[: len(weight)]
        )
        self._observed_average = self._average(observed, weight)

    def _average(self, scenario: Covariates, weight: Floats) -> _Average:
        unknown = ~self.effects.estimated
        if not np.array_equal(scenario.x[:, unknown], self.observed.x[:, unknown]):
            return self._undefined
        if not self.sampled:
            return self.effects.average(scenario, weight)
        parts = [np.flatnonzero((self._part == number) & (weight > 0)) for number in range(_PARTS)]
        averages = (self.effects.average(scenario.take(part), weight[part]) for part in parts if len(part))
        risks, roots = map(np.array, zip(*averages, strict=True))
        spread = (risks - risks.mean(axis=0)).T / np.sqrt(_PARTS * (_PARTS - 1))
        return risks.mean(axis=0), np.hstack([roots.mean(axis=0), spread])

    @property
    def _undefined(self) -> _Average:
        risk, root = self._observed_average
        return np.full_like(risk, np.nan), np.full_like(root, np.nan)

    def _compare(self, a: _Average, b: _Average, scale: str = "identity", per: float = 1.0) -> Estimates:
        forward, slope, _ = _SCALES[scale]
        risk_a, risk_b = _inside(a[0]), _inside(b[0])
        root = slope(risk_b)[:, None] * b[1] - slope(risk_a)[:, None] * a[1]
        change, error = forward(risk_b) - forward(risk_a), np.linalg.norm(root, axis=1)
        return Estimates(
            change / per, error / per, self.effects.df, "identity" if scale == "identity" else "log"
        )

    @cached_property
    def blank(self) -> Estimates:
        return self._compare(self._undefined, self._undefined)

    def slope(self, moved: Covariates, step: float, known: Mask | None = None) -> Estimates:
        """The mean derivative of the risk, from the rows with a variable raised by `step`.

        `known` marks the rows that have a value of it. The result is NaN if it acts only through thresholds.
        """
        before = self.observed
        x, adjust = _smooth_part(before.x, moved.x), _smooth_part(before.adjust, moved.adjust)
        if x is before.x and adjust is before.adjust:
            return self.blank
        weight = self.weight if known is None or known.all() else self.weight * known
        base = self._observed_average if weight is self.weight else self._average(before, weight)
        return self._compare(base, self._average(Covariates(x, adjust, before.offset), weight), per=step)

    def changes(self, reference: Covariates, others: Iterable[Covariates]) -> list[Estimates]:
        """The risk difference of each other scenario from the reference."""
        base = self._average(reference, self.weight)
        return [self._compare(base, self._average(other, self.weight)) for other in others]

    def contrast(self, a: Covariates, b: Covariates) -> dict[str, Estimates]:
        """Scenario b against a, by each of `MEASURES`. The odds are of a class against all the others."""
        first, second = self._average(a, self.weight), self._average(b, self.weight)
        return {
            measure: self._compare(first, second, scale)
            for measure, scale in zip(MEASURES, ("identity", "log", "logit"), strict=True)
        }

    def risks(self, scenarios: Iterable[Covariates]) -> Estimates:
        """(scenarios, K): the mean risk under each."""
        risk, root = map(np.array, zip(*(self._average(s, self.weight) for s in scenarios), strict=True))
        error = np.linalg.norm(root, axis=2) * _SCALES["logit"].slope(_inside(risk))
        return Estimates.of_risks(risk, error, self.effects.df)
