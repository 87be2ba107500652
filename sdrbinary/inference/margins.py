"""Estimates with their errors, on the scales on which they are nearly normal."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, stdtr, stdtrit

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


def _finite(df: Any) -> Any:
    """SciPy's Student's t needs finite degrees of freedom."""
    return np.minimum(df, 1 / np.finfo(float).eps)


def critical_value(alpha: float, df: float) -> float:
    """Of a two-sided t interval; `df` may be infinite."""
    return float(-stdtrit(_finite(df), alpha / 2))


def inside(risk: Floats) -> Floats:
    """Risks that rounding has not taken to 0 or 1."""
    return np.clip(risk, np.finfo(float).tiny, 1 - np.finfo(float).eps)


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
    borrowed: float | Floats = np.nan
    """Where not NaN, a statistic for the same hypothesis from a scale on which it is nearer to normal."""
    remark: NDArray[np.str_] = field(default_factory=lambda: np.array(""))
    """Why an estimate is withheld, which makes it NaN, or "separated" if only the prior keeps it finite."""

    @classmethod
    def stacked(cls, parts: "list[Estimates]") -> "Estimates":
        """Estimates on one scale, along a new first axis."""
        centre, error, df, borrowed, remark = zip(*(part._arrays() for part in parts), strict=True)
        arrays = map(np.array, (centre, error, df))
        return cls(*arrays, parts[0].scale, np.array(borrowed), np.array(remark))  # type: ignore[call-arg, arg-type]

    @classmethod
    def withheld(cls, shape: tuple[int, ...], reason: str) -> "Estimates":
        return cls(np.full(shape, np.nan), np.full(shape, np.nan), np.nan, remark=np.full(shape, reason))

    @classmethod
    def of_risks(cls, risk: Floats, logit_error: Floats, df: float) -> "Estimates":
        return cls(logit(inside(risk)), logit_error, df, "logit")

    def _arrays(self) -> tuple[Any, ...]:
        return tuple(np.broadcast_arrays(self.centre, self.error, self.df, self.borrowed, self.remark))

    def take(self, index: Any) -> "Estimates":
        centre, error, df, borrowed, remark = (values[index] for values in self._arrays())
        return Estimates(centre, error, df, self.scale, borrowed, remark)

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
        return np.where(np.isnan(self.borrowed), own, self.borrowed)

    @property
    def pvalue(self) -> Floats:
        return 2 * stdtr(_finite(self.df), -np.abs(self.statistic))

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        margin, back = -stdtrit(_finite(self.df), alpha / 2) * self.error, SCALES[self.scale].back
        with np.errstate(over="ignore"):  # an infinite limit is the honest one for a ratio of tiny risks
            return back(self.centre - margin), back(self.centre + margin)
