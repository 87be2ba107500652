"""Checks of the options. Each error gives the valid values."""

import functools
import inspect
import math
import numbers
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

import numpy as np

from sdrbinary.core.sample import Mask
from sdrbinary.core.wording import did_you_mean

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
MAX_CLASS_WEIGHTS = 999


def _invalid(name: str, valid: str, value: Any) -> ValueError:
    return ValueError(f"{name} must be {valid}; got {value!r:.80}.")


def option_names(function: str, given: Iterable[str], options: Collection[str]) -> None:
    """Answer a misspelt keyword with the valid ones, which Python's own TypeError leaves out."""
    for name in given:
        if name not in options:
            raise TypeError(
                f"{function}() has no option {name!r}.{did_you_mean(name, options)} "
                f"The options are {', '.join(options)}."
            )


def names_its_options(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    parameters = inspect.signature(function).parameters
    options = [name for name, parameter in parameters.items() if parameter.kind is parameter.KEYWORD_ONLY]
    called = function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        option_names(called, (name for name in kwargs if name not in parameters), options)
        return function(*args, **kwargs)

    return checked


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def choice(name: str, value: Any, valid: Sequence[str]) -> Any:
    if not isinstance(value, str) or value not in valid:
        raise _invalid(name, f"one of {', '.join(map(repr, valid))}", value)
    return value


def flag(name: str, value: Any, other: str = "") -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _invalid(name, f"True or False{other}", value)
    return bool(value)


def whole(name: str, value: Any, low: int, high: float = math.inf, other: str = "") -> int:
    """2.0 passes, since R has no need of integers."""
    if not (_is_number(value) and value == int(value) and low <= value <= high):
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise _invalid(name, f"a whole number {span}{other}", value)
    return int(value)


def whole_or_none(name: str, value: Any, low: int, other: str = "") -> int | None:
    return None if value is None else whole(name, value, low, other=f"{other}, or None")


def positive(name: str, value: Any, other: str = "", below: float = math.inf) -> float:
    if not (_is_number(value) and 0 < value < below):
        span = "a positive number" if below == math.inf else f"a number strictly between 0 and {below:g}"
        raise _invalid(name, span + other, value)
    return float(value)


def positive_or_none(name: str, value: Any, other: str = "", below: float = math.inf) -> float | None:
    return None if value is None else positive(name, value, f"{other}, or None", below)


def _values(value: Any) -> list[Any]:
    is_sequence = np.iterable(value) and not isinstance(value, str)
    return (list(value) if is_sequence else []) or [value]


def lam_grid(lam: Any) -> tuple[float, ...] | None:
    if lam is None:
        return None
    return tuple(sorted({positive("lam", value, ", a sequence of them, or None") for value in _values(lam)}))


def class_weights(pi: Any) -> int | tuple[float, ...]:
    if not np.iterable(pi) and not (_is_number(pi) and 0 < pi < 1):
        return whole("pi", pi, 1, MAX_CLASS_WEIGHTS, ", or class weights strictly between 0 and 1")
    other = f" in each place, or a count from 1 to {MAX_CLASS_WEIGHTS}"
    weights = sorted(positive("pi", value, other, below=1) for value in _values(pi))
    whole("The length of pi", len(weights), 1, MAX_CLASS_WEIGHTS)
    return tuple(weights)


def penalty_factors(theta: Any, varies: Mask) -> tuple[float, ...] | None:
    """θ₀ and a value for each column that the core sees."""
    if theta is None:
        return None
    values = _values(theta)
    valid = len(values) == len(varies) + 1 and all(
        isinstance(v, numbers.Real) and float(v) > 0 for v in values
    )
    factors = np.array(values, dtype=float)[np.r_[True, varies]] if valid else np.array([np.inf])
    if np.isinf(factors[0]) or np.isinf(factors[1:]).all():
        valid_values = (
            f"None, or {len(varies) + 1} positive numbers: a finite one for the classifier, then one for "
            "each predictor column (infinity leaves a column out, and one at least must stay)"
        )
        raise _invalid("theta", valid_values, theta)
    return tuple(factors.tolist())


def dimension(d: Any, varies: Mask, limit: int | None = None, estimator: str = "") -> int:
    most = int(varies.sum())
    if limit is not None and limit < most:
        directions = "one direction" if limit == 1 else f"{limit} directions"
        return whole("d", d, 0, limit, f", because {estimator} can give only {directions} here")
    return whole("d", d, 0, most, f", the number of predictor columns{'' if varies.all() else ' that vary'}")


@dataclass(frozen=True)
class Run:
    """How resampling runs."""

    seed: int = 0
    n_jobs: int | None = None
    progress: bool | None = None

    @classmethod
    def checked(cls, random_state: Any, n_jobs: Any, progress: Any) -> "Run":
        if isinstance(random_state, np.random.RandomState):
            seed = int(random_state.randint(2**31 - 1))
        elif random_state is None or isinstance(random_state, np.random.Generator):
            seed = int(np.random.default_rng(random_state).integers(2**31 - 1))
        else:
            seed = whole("random_state", random_state, 0, other=", a NumPy generator, or None")
        if n_jobs is not None and not (_is_number(n_jobs) and n_jobs == int(n_jobs) != 0):
            raise _invalid("n_jobs", "a positive whole number, -1 for every core, or None", n_jobs)
        return cls(seed, n_jobs and int(n_jobs), None if progress is None else flag("progress", progress))

    def overridden(self, random_state: Any, n_jobs: Any, progress: Any) -> "Run":
        """None keeps the fit's own setting."""
        return self.checked(
            self.seed if random_state is None else random_state,
            self.n_jobs if n_jobs is None else n_jobs,
            self.progress if progress is None else progress,
        )
