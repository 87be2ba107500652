"""Numba's settings for the few inner loops that need it. Importing it is slow, so do that on first use."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Any:
    options: Any = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Numba found no folder that it may write to, so each process compiles for itself
        return njit(**options)(function)
