"""The checks of the estimators' options, and which estimator a call to `wopg` asks for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from sdrbinary.core import checks
from sdrbinary.core.checks import Run
from sdrbinary.losses import resolve_loss

Check = Callable[[str, Any], Any]
"""From the name and the value to the value to use."""


def _word_or(word: str, check: Callable[..., Any]) -> Check:
    def checked(name: str, value: Any) -> Any:
        return value if isinstance(value, str) and value == word else check(name, value, other=f", {word!r}")

    return checked


def _loss(_: str, value: Any) -> Any:
    resolve_loss(value)
    return value


COLUMN_OPTIONS = ("weights", "cluster", "strata", "adjust", "keep", "offset", "event")
"""These hold data or name its parts, so they are read with the table and are no part of `Options`."""
LIKELIHOOD_OPTIONS = {"adjust": None, "keep": None, "offset": None, "max_terms": None, "marginals": "linear"}
"""Those that need the refinement's likelihood, each with the value that asks for nothing."""
_PAPER: dict[str, Check] = {
    "loss": _loss,
    "gradient": partial(checks.choice, valid=("learned", "naive")),
    "lam": lambda _, value: checks.lam_grid(value),
    "pi": lambda _, value: checks.class_weights(value),
    "n_neighbors": _word_or("all", partial(checks.whole_or_none, low=1)),
    "kernel_bandwidth": checks.positive_or_none,
    "smoothing_bandwidth": _word_or("paper", checks.positive_or_none),
    "theta": lambda _, value: value,  # its length depends on the table
    "folds": partial(checks.whole_or_none, low=2),
    "pi_weighting": checks.flag,
    "rank": partial(checks.whole_or_none, low=1),
}
"""The options of `wopg` that only the paper's estimator reads. None leaves one at its usual value."""
_STOPPING: dict[str, Check] = {
    "tol": partial(checks.positive_or_none, below=1),
    "max_iter": partial(checks.whole_or_none, low=1),
}
_OF_COMPETITORS: dict[str, Check] = {
    "residuals": checks.flag,
    "C": checks.positive,
    "lam": checks.positive,
    "pi": _PAPER["pi"],
    "kernel_bandwidth": checks.positive_or_none,
    **_STOPPING,
}


def likelihood_options(given: Mapping[str, Any]) -> list[str]:
    """Those among the given options that ask for something which only the refined fit can do."""
    return [
        name
        for name, idle in LIKELIHOOD_OPTIONS.items()
        if (value := given.get(name)) is not None and not (isinstance(value, str) and value == idle)
    ]


def lacks_likelihood(estimator: str, names: list[str]) -> ValueError:
    return ValueError(
        f"{estimator} has no likelihood, so it cannot honour {' or '.join(names)}. The default wopg can."
    )


@dataclass(frozen=True)
class Options:
    """How to fit a table. With it, `api.fitting` repeats a fit on any rows."""

    estimator: str
    d: Any
    """Its range depends on the table."""
    standardize: bool
    missing: str
    weight_type: str | None
    run: Run
    own: dict[str, Any]
    """The arguments of the estimator's working matrix."""
    refine: bool = False
    select: bool = False
    marginals: str = "linear"
    max_terms: int | None = None
    unrefined_by: tuple[str, ...] = ()
    """The paper's options that chose its estimator, where `refine` was left open."""

    @classmethod
    def checked(cls, estimator: str, given: Mapping[str, Any]) -> "Options":
        """`given` has a value for each option of the estimator."""
        if (weight_type := given["weight_type"]) is not None:
            checks.choice("weight_type", weight_type, ("frequency", "sampling"))
        shared = (
            estimator,
            given["d"],
            checks.flag("standardize", given["standardize"]),
            checks.choice("missing", given["missing"], ("drop", "raise", "impute")),
            weight_type,
            Run.checked(given["random_state"], given["n_jobs"], given["progress"]),
        )
        if estimator != "wopg":
            own = {name: check(name, given[name]) for name, check in _OF_COMPETITORS.items() if name in given}
            return cls(*shared, own)
        named = [name for name in _PAPER | _STOPPING if given[name] is not None]
        paper = tuple(name for name in named if name in _PAPER)
        is_open = given["refine"] is None
        options = cls(
            *shared,
            own={name: (_PAPER | _STOPPING)[name](name, given[name]) for name in named},
            refine=not paper if is_open else checks.flag("refine", given["refine"], ", or None"),
            select=checks.flag("select", given["select"]),
            marginals=checks.choice("marginals", given["marginals"], ("linear", "monotone")),
            max_terms=checks.whole_or_none("max_terms", given["max_terms"], 1),
            unrefined_by=paper if is_open else (),
        )
        # The paper's estimator selects nothing, so select=False is in doubt only where refine is.
        unselected = ["select"] if is_open and not options.select else []
        options.require_refinement([*likelihood_options(given), *unselected])
        if options.max_terms is not None and not options.select:
            raise ValueError("max_terms drops terms, which select=False forbids. Leave one of them out.")
        if options.marginals == "monotone" and not options.standardize:
            raise ValueError(
                "marginals='monotone' gives each predictor a scale of its own, so it needs standardize=True."
            )
        return options

    @property
    def unrefined_name(self) -> str:
        """What messages call an estimator that is not the refined one."""
        if self.unrefined_by:
            return f"The paper's estimator, which {' and '.join(self.unrefined_by)} asked for,"
        return "wopg with refine=False" if self.estimator == "wopg" else self.estimator

    def require_refinement(self, names: list[str]) -> None:
        """Refuse these options by name, unless this is the refined fit."""
        if self.refine or not names:
            return
        if not self.unrefined_by:
            raise lacks_likelihood(self.unrefined_name, names)
        paper, refined = " and ".join(self.unrefined_by), " and ".join(names)
        raise ValueError(
            f"The call names {paper}, of the paper's estimator, and {refined}, of the refined fit. For the "
            f"refined fit, pass refine=True: it takes only its start from {paper}. For the paper's "
            f"estimator (refine=False), leave out {refined}."
        )
