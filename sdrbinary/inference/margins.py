"""From scenarios to effects on the risk, with intervals by the delta method.

A scenario is the covariates of some rows with one variable changed. Its risk is averaged over those rows.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from sdrbinary.core.sample import Covariates, Floats, Ints, Mask

MOST_ROWS = 10_000
"""Effects are averaged over at most so many rows."""
MEASURES = ("risk difference", "risk ratio", "odds ratio")

_STEP = 1e-6
"""Of a finite difference, in standard deviations."""
_JUMP = 1e-2
"""A column that moves by more standard deviations than this in one step has crossed a threshold."""


class Averager(Protocol):
    """The fitted model, as `inference.effects.Effects` gives it."""

    @property
    def df(self) -> float: ...

    def average(self, covariates: Covariates, weight: Floats) -> tuple[Floats, Floats]: ...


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


def spread_rows(log_odds: Floats, weight: Floats, most: int = MOST_ROWS) -> tuple[Ints, Floats]:
    """The rows to average over and their weights: all, or `most` at even steps of the (n, K − 1) log odds.

    Effects vary mostly with the risk, so these stand for the table far better than a random sample.
    """
    if len(weight) <= most:
        return np.arange(len(weight)), weight
    order = np.lexsort((log_odds.max(axis=1), log_odds.argmax(axis=1)))
    mass = np.cumsum(weight[order])
    rows, times = np.unique(
        order[np.searchsorted(mass, (np.arange(most) + 0.5) * mass[-1] / most)], return_counts=True
    )
    return rows, times.astype(float)


def slope_step(values: Floats) -> float:
    """A small step for a variable: a power of two, so that it adds exactly even to values near 1e9."""
    least = 2 * np.spacing(np.nanmax(np.abs(values)))
    return float(2 ** np.ceil(np.log2(max(_STEP * np.nanstd(values), least))))


def _smooth_part(before: Floats, after: Floats) -> Floats:
    """`after`, without the jumps of terms such as I(age > 50), which have no slope."""
    changed = np.flatnonzero((after != before).any(axis=0))
    smooth = np.abs(after[:, changed] - before[:, changed]) <= _JUMP * np.maximum(
        before[:, changed].std(axis=0), 1
    )
    if smooth.all():
        return after
    after = after.copy()
    after[:, changed] = np.where(smooth, after[:, changed], before[:, changed])
    return after


class Margins:
    """Effects averaged over the m rows of `observed`. Every estimate has a last axis for the K classes."""

    def __init__(self, effects: Averager, observed: Covariates, weight: Floats) -> None:
        self.effects, self.observed, self.weight = effects, observed, weight
        self._observed_average = effects.average(observed, weight)

    def _compare(self, a: tuple[Floats, Floats], b: tuple[Floats, Floats], scale: str) -> Estimates:
        forward, slope, _ = _SCALES[scale]
        (risk_a, root_a), (risk_b, root_b) = (_inside(a[0]), a[1]), (_inside(b[0]), b[1])
        root = slope(risk_b)[:, None] * root_b - slope(risk_a)[:, None] * root_a
        reported = "identity" if scale == "identity" else "log"
        return Estimates(
            forward(risk_b) - forward(risk_a), np.linalg.norm(root, axis=1), self.effects.df, reported
        )

    def slope(self, moved: Covariates, step: float, known: Mask | None = None) -> Estimates:
        """The mean derivative of the risk, from the rows with a variable raised by `step`.

        `known` marks the rows that have a value of it. The result is NaN if it acts only through thresholds.
        """
        before = self.observed
        adjust = None if moved.adjust is None else _smooth_part(np.asarray(before.adjust), moved.adjust)
        after = Covariates(_smooth_part(before.x, moved.x), adjust, before.offset)
        weight = self.weight if known is None or known.all() else self.weight * known
        base = self._observed_average if weight is self.weight else self.effects.average(before, weight)
        change = self._compare(base, self.effects.average(after, weight), "identity")
        unmoved = np.array_equal(after.x, before.x) and (
            adjust is None or np.array_equal(adjust, np.asarray(before.adjust))
        )
        per_unit = np.nan if unmoved else 1 / step
        return Estimates(change.centre * per_unit, change.error * per_unit, change.df)

    def changes(self, reference: Covariates, others: Iterable[Covariates]) -> list[Estimates]:
        """The risk difference of each other scenario from the reference."""
        base = self.effects.average(reference, self.weight)
        return [self._compare(base, self.effects.average(other, self.weight), "identity") for other in others]

    def contrast(self, a: Covariates, b: Covariates) -> dict[str, Estimates]:
        """Scenario b against a, by each of `MEASURES`. The odds are of a class against all the others."""
        first, second = self.effects.average(a, self.weight), self.effects.average(b, self.weight)
        return {
            measure: self._compare(first, second, scale)
            for measure, scale in zip(MEASURES, ("identity", "log", "logit"), strict=True)
        }

    def risks(self, scenarios: Iterable[Covariates]) -> Estimates:
        """(scenarios, K): the mean risk under each."""
        risk, root = map(
            np.array, zip(*(self.effects.average(s, self.weight) for s in scenarios), strict=True)
        )
        error = np.linalg.norm(root, axis=2) * _SCALES["logit"].slope(_inside(risk))
        return Estimates.of_risks(risk, error, self.effects.df)
