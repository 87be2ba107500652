"""Python calling R, through rpy2.

Calls go through rpy2's low-level interface, so the conversion rules that a user has activated do not apply.
"""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .libraries import library_path_restored

if TYPE_CHECKING:
    import pandas as pd

    from sdrbinary.api.results import Results
    from sdrbinary.api.resampling import Ladle

R_PACKAGE = Path(__file__).resolve().parent / "sdrbinary"
"""The sources of the R package."""

_HOW_TO_INSTALL = (
    "The R bridge needs R on the PATH (on Debian: apt install r-base-dev) and rpy2 (pip install rpy2). "
    "With R older than 4.5, the newest rpy2 installs but does not load; use "
    "pip install rpy2==3.6.6 rpy2-rinterface==3.6.5 rpy2-robjects==3.6.4."
)


@cache
def _rpy2() -> Any:
    try:
        with library_path_restored():
            import rpy2.robjects
    except Exception as error:  # a missing or mismatched R raises anything from OSError to cffi's own error
        raise ImportError(f"{_HOW_TO_INSTALL} Loading rpy2 failed with: {error!r}") from error
    return rpy2


@cache
def _package() -> Any:
    """The R package's code, loaded from its sources so that it needs no installation."""
    r = _rpy2().rinterface
    loader = r.baseenv["new.env"](parent=r.baseenv)
    r.baseenv["sys.source"](str(R_PACKAGE / "R" / "embedded.R"), loader)
    return loader["load_sources"](str(R_PACKAGE))


def _as_r(value: Any) -> Any:
    r = _rpy2().rinterface
    match value:
        case None:
            return r.NULL
        case bytearray():
            return r.ByteSexpVector.from_memoryview(memoryview(value)) if value else r.baseenv["raw"]()
        case dict():
            fields = r.ListSexpVector([_as_r(item) for item in value.values()])
            return r.baseenv["names<-"](fields, r.StrSexpVector(list(value)))
        case [str(), *_]:
            return r.StrSexpVector(value)
        case list():
            return r.ListSexpVector([_as_r(item) for item in value])
    return r.baseenv["identity"](value)


def to_r(value: "Results | Ladle") -> Any:
    """A fit or a ladle as an object in the embedded R, where its methods are registered."""
    from .record import fields_of

    return _rpy2().robjects.ListVector(_package()["new_sdrbinary"](_as_r(fields_of(value))))


def to_rds(value: "Results | Ladle", path: str | os.PathLike[str]) -> None:
    """Save a fit or a ladle for R's ``readRDS``."""
    record, target = to_r(value), Path(path).expanduser().absolute()
    target.open("ab").close()  # a bad path raises Python's own OSError
    _rpy2().rinterface.baseenv["saveRDS"](record, str(target))


def _series(column: Any) -> Any:
    import numpy as np
    import pandas as pd

    (kind,), values, levels = column
    numbers = np.array(values.memoryview()) if len(values) else np.empty(0)
    if kind in ("factor", "character"):
        labels = pd.Categorical.from_codes(np.nan_to_num(numbers).astype(int) - 1, list(levels))
        return labels if kind == "factor" else np.asarray(labels, dtype=object)
    missing = np.isnan(numbers)
    numbers[missing] = np.nan  # R's NA is a signalling NaN, which makes NumPy warn
    if kind == "time":
        return pd.to_datetime(numbers, unit="s")
    if kind == "double":
        return numbers
    plain, nullable = {"logical": (bool, "boolean"), "integer": (int, "Int64")}[kind]
    return pd.array(numbers, dtype="Float64").astype(nullable) if missing.any() else numbers.astype(plain)


def from_r(table: Any) -> "pd.DataFrame":
    """An R data frame, matrix or vector as a DataFrame, with its factor levels, row names and NAs."""
    import pandas as pd

    problem, names, rows, columns = _package()["flatten_table"](table)
    if len(problem):
        raise ValueError(problem[0])
    frame = pd.DataFrame(dict(enumerate(map(_series, columns))), index=pd.Index(list(rows)))
    return frame.set_axis(list(names), axis="columns")
