"""Let a process reuse the memory that it frees, while it works through blocks of rows.

Dask starts its workers with MALLOC_TRIM_THRESHOLD_ set. glibc then hands every array of a block back to the
system and takes fresh pages for the next, which makes a pass over twice as slow.
"""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
"""As in malloc.h."""
_DEFAULT_MMAP_THRESHOLD = 128 * 2**10
_LARGEST_REUSED = 32 * 2**20
"""Left to itself, glibc raises its mmap threshold as far as this, and trims past twice as much."""

_counting = threading.Lock()
_entered = 0


def _set_thresholds(trim: int, mmap: int) -> None:
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_TRIM_THRESHOLD, trim)
    libc.mallopt(_M_MMAP_THRESHOLD, mmap)


@contextmanager
def reused_memory() -> Iterator[None]:
    """Also a decorator. The last thread to leave restores the settings, and frees what was held."""
    global _entered
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not trim.isdigit() or "MALLOC_MMAP_THRESHOLD_" in os.environ or platform.libc_ver()[0] != "glibc":
        yield
        return
    with _counting:
        _entered += 1
        _set_thresholds(2 * _LARGEST_REUSED, _LARGEST_REUSED)
    try:
        yield
    finally:
        with _counting:
            _entered -= 1
            if not _entered:
                _set_thresholds(int(trim), _DEFAULT_MMAP_THRESHOLD)
                ctypes.CDLL(None).malloc_trim(0)
