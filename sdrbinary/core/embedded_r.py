"""The R that rpy2 embeds, with the R package loaded into it. rpy2 is imported on first use."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from sdrbinary.core.library_path import library_path_restored

_HOW_TO_INSTALL = (
    "The R bridge needs R on the PATH (on Debian: apt install r-base-dev) and rpy2 (pip install rpy2). "
    "With R older than 4.5, the newest rpy2 installs but does not load; use "
    "pip install rpy2==3.6.6 rpy2-rinterface==3.6.5 rpy2-robjects==3.6.4."
)


@cache
def rpy2() -> Any:
    try:
        with library_path_restored():
            import rpy2.robjects
    except Exception as error:  # a missing or mismatched R raises anything from OSError to cffi's own error
        raise ImportError(f"{_HOW_TO_INSTALL} Loading rpy2 failed with: {error!r}") from error
    return rpy2


@cache
def r_package() -> Any:
    """The R package's functions, loaded from its sources so that it needs no installation.

    They are rpy2's low-level objects, so the conversion rules that a user has activated do not apply.
    """
    r, sources = rpy2().rinterface, Path(str(files("sdrbinary.r_compat")), "sdrbinary").resolve()
    loader = r.baseenv["new.env"](parent=r.baseenv)
    r.baseenv["sys.source"](str(sources / "R" / "embedded.R"), loader)
    return loader["load_sources"](str(sources))
