"""Pieces of messages."""

import difflib
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np


def show(value: Any) -> str:
    """A value as the user would type it, so that stray spaces are visible."""
    text = repr(value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value)
    return text if len(text) <= 60 else text[:57] + "..."


def listing(items: Iterable[str], most: int = 8, total: int | None = None) -> str:
    every = list(items)
    hidden = (total or len(every)) - most
    rest = f" and {hidden:,} more" if hidden > 0 else ""
    return ", ".join(every[:most]) + rest


def quoted(values: Iterable[Any]) -> str:
    return listing(map(show, values))


def count(number: float, noun: str) -> str:
    return f"{number:,.10g} {noun}{'' if number == 1 else 's'}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    by_fold = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(name.casefold(), by_fold, 1)
    return "".join(f" Did you mean {by_fold[match]!r}?" for match in close)


def not_a_column(name: str, columns: Collection[str]) -> str:
    guess = did_you_mean(name, columns)
    return f"{show(name)}, which is not a column.{guess} The columns are {quoted(columns)}."
