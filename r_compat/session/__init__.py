"""R calling Python, through reticulate. R/python.R is the only caller.

Like `sdrbinary.api`, and unlike the rest of this folder, it is an entry point: nothing imports it.
"""

import multiprocessing
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr
from typing import Any

from sdrbinary.core.conditions import DataProblem
from sdrbinary.core.library_path import own_libraries_first
from sdrbinary.core.threads import serial_blas

from ..packing import Fields, packed, strings
from . import effects, fits, reading, studies

HANDLER_CALLS_R = "rpytools.signals" in sys.modules
"""Whether reticulate's handler of Ctrl-C is the one that asks R for its state."""


@contextmanager
def _interruptible() -> Iterator[None]:
    """Keep that handler from running R code.

    R may act on the interrupt in the middle of that code, and then jumps over Python's frames, which
    corrupts the session. So Python stops at once, and leaves R's interrupt pending.
    """
    if not HANDLER_CALLS_R:
        yield
        return
    handling = vars(sys.modules["rpytools.signals"])
    asks_r, handling["_callback"] = handling["_callback"], lambda reset: True
    try:
        yield
    except KeyboardInterrupt:
        raise InterruptedError("Interrupted.") from None
    finally:
        handling["_callback"] = asks_r


def _condition(raised: BaseException, problems: Iterable[DataProblem]) -> Fields:
    """R words the `problems` with its own remedies. Where there are none, it shows the message."""
    families = [kind.__name__ for kind in type(raised).__mro__]
    return {
        "classes": strings(families[: families.index("Exception")] or families[:1]),
        "message": str(raised),
        "problems": [
            {
                "kind": found.kind,
                "column": None if found.column is None else str(found.column),
                "facts": found.facts,
                "has_remedy": bool(found.remedy),
            }
            for found in problems
        ],
    }


_ACTIONS: dict[str, Callable[..., Any]] = {
    action.__name__: action for module in (fits, reading, effects, studies) for action in module.ACTIONS
}


def answer(action: str, *arguments: Any) -> Fields:
    """Run an action, and return its warnings and any error as data, for R to signal as conditions."""
    value, failure = None, None
    # reticulate's own stream calls R, which the thread that draws a progress bar may not do.
    with (
        own_libraries_first(),
        serial_blas(),
        redirect_stderr(sys.__stderr__),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", UserWarning)
        try:
            with _interruptible():
                value = _ACTIONS[action](*arguments)
        except Exception as error:
            failure = _condition(error, getattr(error, "problems", ()))
    heard = [_condition(item.message, getattr(item.message, "problems", ())) for item in caught]  # type: ignore[arg-type]
    return {"value": packed(value), "warnings": heard, "error": failure}


def stop_workers() -> None:
    """R quits without Python's exit handlers, so joblib's workers would hold its output open for minutes."""
    if multiprocessing.active_children():
        from joblib.externals.loky import get_reusable_executor

        get_reusable_executor(reuse=True).shutdown()
