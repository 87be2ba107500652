"""The record of a fit or of a ladle as an R object, through rpy2."""

import os
from typing import Any

from sdrbinary.core.embedded_r import r_package, rpy2
from sdrbinary.record.encoding import Tree
from sdrbinary.record.fields import ladle_fields
from sdrbinary.record.json_file import replacing
from sdrbinary.working.ladle import LadleCurves

from .packing import packed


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


def to_r(value: Tree | LadleCurves) -> Any:
    """The object in the embedded R, where its methods are registered."""
    fields = _as_r(packed(ladle_fields(value) if isinstance(value, LadleCurves) else value))
    return rpy2().robjects.ListVector(r_package()["new_sdrbinary"](fields))


def to_rds(value: Tree | LadleCurves, path: str | os.PathLike[str]) -> None:
    """Save that object for R's ``readRDS``."""
    record = to_r(value)
    with replacing(path) as draft:
        rpy2().rinterface.baseenv["saveRDS"](record, str(draft))
