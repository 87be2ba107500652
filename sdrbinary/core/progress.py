"""The one progress bar: of fits, resamples and validation."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Report = Callable[[str], None]
"""Told what a long job is doing now."""

_DELAY = 1.5
_REFRESH = 0.25


class Progress:
    """How far a job has come. Calling it is a `Report`, and costs next to nothing."""

    def __init__(self) -> None:
        self.text, self.done, self.began = "", 0, time.time()

    def __call__(self, text: str) -> None:
        self.text = text

    def advance(self, steps: int) -> None:
        self.done += steps


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _draw(state: Progress, label: str, total: int | None, delay: float, finished: threading.Event) -> None:
    if delay and finished.wait(delay):
        return
    from tqdm import tqdm

    layout: dict[str, Any] = {} if total else {"bar_format": "{desc}: {elapsed}{postfix}"}
    with tqdm(total=total, desc=label, leave=False, **layout) as bar:
        bar.start_t = state.began
        while True:
            bar.n = state.done
            bar.set_postfix_str(state.text)
            if finished.wait(_REFRESH):
                return


@contextmanager
def progress_bar(label: str, progress: bool | None, total: int | None = None) -> Iterator[Progress]:
    """A bar at once if `progress` is True; for None, after a moment and only in a terminal or a notebook.

    A thread draws it, so it appears and keeps time during one long step too. Without a `total` it shows the
    time and the last text reported.
    """
    state, finished = Progress(), threading.Event()
    if not (_watched() if progress is None else progress):
        yield state
        return
    delay = 0.0 if progress else _DELAY
    painter = threading.Thread(target=_draw, args=(state, label, total, delay, finished), daemon=True)
    painter.start()
    try:
        yield state
    finally:
        finished.set()
        painter.join()
