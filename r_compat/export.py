"""A fit or a ladle as an R object, through rpy2."""

import os
from pathlib import Path
from typing import Any

from sdrbinary.core.embedded_r import r_package, rpy2

from .record import fields_of


def _as_r(value: Any) -> Any:
    r = rpy2().rinterface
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


def to_r(value: Any, **options: bool) -> Any:
    """The object in the embedded R, where its methods are registered. `fields_of` takes the options."""
    fields = _as_r(fields_of(value, **options))
    return rpy2().robjects.ListVector(r_package()["new_sdrbinary"](fields))


def to_rds(value: Any, path: str | os.PathLike[str], **options: bool) -> None:
    """Save that object for R's ``readRDS``."""
    record, target = to_r(value, **options), Path(path).expanduser().absolute()
    target.open("ab").close()  # a bad path raises Python's own OSError
    rpy2().rinterface.baseenv["saveRDS"](record, str(target))
