"""Pieces of messages."""

from collections.abc import Iterable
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
