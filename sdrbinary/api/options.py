"""The one list of options, from which the estimators, `WOPG` and R take their names, defaults and checks."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from sdrbinary.core import checks
from sdrbinary.core.checks import Run
from sdrbinary.losses import resolve_loss


class Option(NamedTuple):
    default: Any = None
    check: Callable[[str, Any], Any] | None = None
    """From the name and the value to the value to use. None if it can only be checked against the table."""


def _one_of(*valid: str) -> Option:
    return Option(valid[0], partial(checks.choice, valid=valid))


def _word_or(word: str, check: Callable[..., Any]) -> Option:
    def checked(name: str, value: Any) -> Any:
        return value if isinstance(value, str) and value == word else check(name, value, other=f", {word!r}")

    return Option(None, checked)


def _weight_type(name: str, value: Any) -> str | None:
    return None if value is None else checks.choice(name, value, ("frequency", "sampling"))


def _loss(_: str, value: Any) -> Any:
    resolve_loss(value)
    return value


COLUMN_OPTIONS = ("weights", "cluster", "strata", "adjust", "keep", "offset")
"""These hold data or name columns, so they are read with the table and are no part of `Options`."""
_SHARED = {
    "d": Option(),
    "standardize": Option(True, checks.flag),
    "weights": Option(),
    "weight_type": Option(None, _weight_type),
    "cluster": Option(),
    "strata": Option(),
    "missing": _one_of("drop", "raise", "impute"),
    "random_state": Option(0),
    "n_jobs": Option(),
    "progress": Option(),
}
_REFINED = {
    "adjust": Option(),
    "keep": Option(),
    "offset": Option(),
    "marginals": _one_of("linear", "monotone"),
}
_PI = {"pi": Option(9, lambda _, value: checks.class_weights(value))}
_BANDWIDTH = {"kernel_bandwidth": Option(None, checks.positive_or_none)}
_STOPPING = {
    "tol": Option(None, partial(checks.positive_or_none, below=1)),
    "max_iter": Option(None, partial(checks.whole_or_none, low=1)),
}
_OWN: dict[str, dict[str, Option]] = {
    "wopg": {
        **_REFINED,
        "refine": Option(True, checks.flag),
        "select": Option(True, checks.flag),
        "loss": Option("logistic", _loss),
        "gradient": _one_of("learned", "naive"),
        "lam": Option(None, lambda _, value: checks.lam_grid(value)),
        **_PI,
        "n_neighbors": _word_or("all", partial(checks.whole_or_none, low=1)),
        **_BANDWIDTH,
        "smoothing_bandwidth": _word_or("paper", checks.positive_or_none),
        "theta": Option(),
        "folds": Option(None, partial(checks.whole_or_none, low=2)),
        "pi_weighting": Option(False, checks.flag),
        "rank": Option(None, partial(checks.whole_or_none, low=1)),
        **_STOPPING,
    },
    "sir": {},
    "save": {},
    "dr": {},
    "phd": {"residuals": Option(True, checks.flag)},
    "pre": {"C": Option(1.0, checks.positive), **_PI, **_BANDWIDTH, **_STOPPING},
    "pwsvm": {"lam": Option(100.0, checks.positive), **_PI, **_STOPPING},
}


def defaults_of(estimator: str) -> dict[str, Any]:
    return {name: option.default for name, option in (_SHARED | _OWN[estimator]).items()}


def signature_with_options(
    function: Callable[..., Any], estimator: str, without: Collection[str] = ()
) -> inspect.Signature:
    """That of `function`, with the estimator's options in place of its ``**options``."""
    signature = inspect.signature(function)
    *named, _ = signature.parameters.values()
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults_of(estimator).items()
        if name not in signature.parameters and name not in without
    ]
    return signature.replace(parameters=[*named, *options])


@dataclass(frozen=True)
class Options:
    """How to fit a table. With it, `api.fitting` repeats a fit on any rows."""

    estimator: str
    d: Any
    """Its range depends on the table."""
    standardize: bool
    missing: str
    weight_type: str | None
    refine: bool
    select: bool
    marginals: str
    run: Run
    own: dict[str, Any]
    """The arguments of the estimator's working matrix."""

    @classmethod
    def checked(cls, estimator: str, /, **given: Any) -> "Options":
        checks.option_names(
            estimator, (name for name in given if name not in _REFINED), defaults_of(estimator)
        )
        values = {}
        for name, (default, check) in (_SHARED | _REFINED | _OWN[estimator]).items():
            values[name] = (
                given.get(name, default) if check is None else check(name, given.get(name, default))
            )
        columns = {name: values.pop(name) for name in COLUMN_OPTIONS}
        options = cls(
            estimator=estimator,
            refine=values.pop("refine", False),
            select=values.pop("select", False),
            run=Run.checked(*(values.pop(name) for name in ("random_state", "n_jobs", "progress"))),
            **{
                name: values.pop(name) for name in ("d", "standardize", "missing", "weight_type", "marginals")
            },
            own=values,
        )
        monotone = options.marginals == "monotone"
        options.require_refinement(
            **{name: columns[name] is not None for name in columns if name in _REFINED}, marginals=monotone
        )
        if monotone and not options.standardize:
            raise ValueError(
                "marginals='monotone' gives each predictor a scale of its own, so it needs standardize=True."
            )
        return options

    def require_refinement(self, **asked: bool) -> None:
        """Refuse by name those of the options that were asked for, unless this is the refined fit."""
        if not self.refine and (names := [name for name, is_asked in asked.items() if is_asked]):
            who = "wopg with refine=False" if self.estimator == "wopg" else self.estimator
            raise ValueError(
                f"{who} has no likelihood, so it cannot honour {' or '.join(names)}. The default wopg can."
            )
