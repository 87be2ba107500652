"""One policy for threads.

The matrices here are small or thin, and BLAS threads slow them down. So BLAS runs on one thread, and
large jobs are split over as many Python threads as BLAS had been allowed. That allowance already follows
OMP_NUM_THREADS, threadpoolctl and joblib's limits inside its workers, so nothing is oversubscribed.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_limiting = threading.Lock()
_allowance = 1
_local = threading.local()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy brings its own BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread; also a decorator.

    The limit is process-wide, and threadpoolctl lets only the thread that set it lift it. So the first to
    enter does both, and entries that overlap it do nothing.
    """
    global _allowance
    with ExitStack() as stack:
        if _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            # A BLAS built without threads, as some other packages bring, says nothing of the allowance.
            threaded = [each for each in _blas().info() if each.get("threading_layer") != "disabled"]
            _allowance = min((library["num_threads"] for library in threaded), default=1)
            stack.enter_context(_blas().limit(limits=1))
        yield


def _mark_worker(abandoned: threading.Event) -> None:
    _local.abandoned = abandoned


def stop_if_interrupted() -> None:
    """Call from long loops. Ctrl-C reaches the main thread alone, which then waits for its workers."""
    if hasattr(_local, "abandoned") and _local.abandoned.is_set():
        raise CancelledError


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``map`` in order, over threads. It pays for items of a millisecond or more that release the GIL."""
    with serial_blas():
        workers = 1 if hasattr(_local, "abandoned") else min(_allowance, len(items))
        if workers <= 1:
            return [function(item) for item in items]
        abandoned = threading.Event()
        pool = ThreadPoolExecutor(workers, initializer=_mark_worker, initargs=(abandoned,))
        try:
            return list(pool.map(function, items))
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def row_blocks(n_rows: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, n_rows, size)]
