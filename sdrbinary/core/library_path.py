"""Keeps R's library path from the worker processes that Python starts.

R exports LD_LIBRARY_PATH with the system's folder in it. Under that path, a Python that is not the system's
loads the system's libpython, and then fails to import ssl.
"""

import os
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager

_NAME = "LD_LIBRARY_PATH"


@contextmanager
def library_path_restored() -> Iterator[None]:
    before = os.environ.get(_NAME)
    try:
        yield
    finally:
        os.environ.pop(_NAME, None)
        os.environ.update({} if before is None else {_NAME: before})


@contextmanager
def own_libraries_first() -> Iterator[None]:
    with library_path_restored():
        folders = [sysconfig.get_config_var("LIBDIR"), os.environ.get(_NAME)]
        os.environ[_NAME] = os.pathsep.join(filter(None, folders))
        yield
