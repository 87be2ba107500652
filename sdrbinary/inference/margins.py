"""Estimates with their errors, on the scales on which they are nearly normal."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, stdtr, stdtrit

from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Floats


class Scale(NamedTuple):
    forward: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]


SCALES = {
    "identity": Scale(np.asarray, np.ones_like, np.asarray),
    "log": Scale(np.log, np.reciprocal, np.exp),
    "logit": Scale(logit, lambda risk: 1 / (risk * (1 - risk)), expit),
}
_WITHHELD = ("empty", "no overlap", "undetermined", "few clusters")
"""The remarks under which an estimate that was computed is not given."""


def _finite(df: Any) -> Any:
    """SciPy's Student's t needs finite degrees of freedom."""
    return np.minimum(df, 1 / np.finfo(float).eps)


def critical_value(alpha: float, df: float) -> float:
    """Of a two-sided t interval; `df` may be infinite."""
    return float(-stdtrit(_finite(df), alpha / 2))


def inside(risk: Floats) -> Floats:
    """Risks that rounding has not taken to 0 or 1."""
    return np.clip(risk, TINY, 1 - np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Estimates of any shape. Intervals and tests are made on `scale`, and mapped back."""

    centre: Floats
    error: Floats
    """The standard error of `centre`."""
    df: float | Floats
    """Of Student's t: one for all, or one for each."""
    scale: str = "identity"
    """"identity", "log" or "logit"."""
    remark: NDArray[np.str_] = field(default_factory=lambda: np.array(""))
    """Why an estimate is withheld, which makes it NaN, or is to be read with care."""
    log_odds_ratio: float | Floats = np.nan
    odds_error: float | Floats = np.nan
    """Of two risks that are compared, where only this measure is near enough to normal. It gives the test."""
    anchor: float | Floats = np.nan
    """Where it also gives the interval of their difference: the risk that the odds ratio multiplies."""

    @classmethod
    def stacked(cls, parts: "list[Estimates]") -> "Estimates":
        """Estimates on one scale, along a new first axis."""
        arrays = [part._arrays() for part in parts]
        return replace(parts[0], **{name: np.array([one[name] for one in arrays]) for name in arrays[0]})  # type: ignore[arg-type]

    @classmethod
    def withheld(cls, shape: tuple[int, ...], reason: str) -> "Estimates":
        return cls(np.full(shape, np.nan), np.full(shape, np.nan), np.nan, remark=np.full(shape, reason))

    @classmethod
    def of_risks(cls, risk: Floats, logit_error: Floats, df: float) -> "Estimates":
        return cls(logit(inside(risk)), logit_error, df, "logit")

    def remarked(self, remark: NDArray[np.str_]) -> "Estimates":
        blank = np.where(np.isin(remark, _WITHHELD), np.nan, 1)
        return replace(
            self, centre=self.centre * blank, error=self.error * blank, df=self.df * blank, remark=remark
        )

    def _arrays(self) -> dict[str, Any]:
        fields = vars(self).items()
        return {
            name: np.broadcast_to(values, self.centre.shape) for name, values in fields if name != "scale"
        }

    def take(self, index: Any) -> "Estimates":
        return replace(self, **{name: values[index] for name, values in self._arrays().items()})

    @property
    def value(self) -> Floats:
        return SCALES[self.scale].back(self.centre)

    @property
    def se(self) -> Floats:
        """The standard error of `value`."""
        return self.error / SCALES[self.scale].slope(self.value)

    @property
    def statistic(self) -> Floats:
        """For no effect: a difference of zero or a ratio of one. NaN where nothing can vary."""
        own = self.centre / np.where(self.error > 0, self.error, np.nan)
        return np.where(np.isnan(self.log_odds_ratio), own, self.log_odds_ratio / self.odds_error)

    @property
    def pvalue(self) -> Floats:
        return 2 * stdtr(_finite(self.df), -np.abs(self.statistic))

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        critical, anchor = -stdtrit(_finite(self.df), alpha / 2), np.asarray(self.anchor)

        def limit(errors: Floats) -> Floats:
            with np.errstate(over="ignore"):  # an infinite limit is the honest one for a ratio of tiny risks
                own = SCALES[self.scale].back(self.centre + errors * self.error)
            moved = expit(logit(anchor) + self.log_odds_ratio + errors * self.odds_error)
            return np.where(np.isnan(anchor), own, moved - anchor)

        return limit(-critical), limit(critical)


class Test(NamedTuple):
    """The result of a test. With nothing to test, `df` is zero."""

    statistic: float
    df: float
    pvalue: float
