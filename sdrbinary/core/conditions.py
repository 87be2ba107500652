"""The errors and warnings that the package gives about data."""

import sys
import warnings
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    # Of one column:
    "empty",
    "infinite",
    "dates",
    "complex",
    "nested",
    "identifier",
    "named as identifier",
    "many levels",
    "stray text",
    "formatted numbers",
    "text numbers",
    "text scale",
    "response in predictors",
    "constant adjusting",
    "collinear adjusting",
    "matched sets",
    "unseen level",
    # Of the response:
    "one class",
    "small class",
    "similar classes",
    "continuous",
    "many classes",
    # Of the rows:
    "missing refused",
    "too few complete",
    "few clusters",
    "lonely stratum",
    "unstated weights",
    # Warnings:
    "dropped",
    "dropped unevenly",
    "constant",
    "row counter",
    "new level",
    "outside range",
]


@dataclass(frozen=True)
class DataProblem:
    """Something wrong with a table. `facts` hold in any language; R words its own remedy from `kind`."""

    kind: Kind
    column: Hashable | None
    facts: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.facts} {self.remedy}".rstrip()


class DataError(ValueError):
    """A table that cannot be used, with all that was found wrong with it."""

    def __init__(self, problems: Iterable[DataProblem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return str(self.problems[0])
        return "\n- ".join([f"The table has {len(self.problems):,} problems:", *map(str, self.problems)])


class DataWarning(UserWarning):
    """Part of a table was set aside or looks wrong, such as rows with gaps or far outside the fitted range.

    Attributes
    ----------
    kind : str
        "dropped", "dropped unevenly", "constant", "row counter", "new level" or "outside range".
    problems : tuple
        The same as data, each with a `kind`, a `column`, the `facts` and a `remedy`.
    """

    kind: Kind | None = None
    problems: tuple[DataProblem, ...] = ()


class ConvergenceWarning(UserWarning):
    """A solver reached its iteration cap before its tolerance."""


_caught: ContextVar[list[Warning] | None] = ContextVar("caught", default=None)


@contextmanager
def collected() -> Iterator[list[Warning]]:
    """List this package's warnings instead of giving them. Unlike a filter, it leaves other threads alone."""
    caught: list[Warning] = []
    token = _caught.set(caught)
    try:
        yield caught
    finally:
        _caught.reset(token)


def warn(message: str | Warning, category: type[Warning]) -> None:
    """Warn, pointing at the first caller outside this package."""
    if (caught := _caught.get()) is not None:
        caught.append(message if isinstance(message, Warning) else category(message))
        return
    frame, level = sys._getframe(), 1
    inner = ("sdrbinary.", "contextlib")  # which wraps the methods that limit BLAS's threads
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith(inner):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of(problem: DataProblem) -> None:
    warning = DataWarning(str(problem))
    warning.kind, warning.problems = problem.kind, (problem,)
    warn(warning, DataWarning)
