"""Values in the forms that every version of rpy2 and of reticulate converts correctly.

Those are dicts, lists, scalars and bytes. NumPy arrays, missing values and lists of one string are not.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats

Fields = dict[str, Any]


def _doubles(values: Any) -> bytearray:
    return bytearray(np.asarray(values, dtype=float).tobytes(order="F"))


def numbers(values: Any) -> Fields:
    """A vector or a matrix, for `unpack` in R/record.R."""
    return {"doubles": _doubles(values), "shape": _doubles(np.shape(values))}


def positions(values: Any) -> Fields:
    """R counts from one."""
    return numbers(np.asarray(values) + 1)


def strings(values: Iterable[object]) -> Fields:
    return {"strings": [str(value) for value in values]}


def packed(tree: Any) -> Any:
    """A tree of `sdrbinary.record.encoding`, in those forms."""
    if isinstance(tree, np.ndarray):
        return numbers(tree)
    if isinstance(tree, tuple):
        return strings(tree)
    if isinstance(tree, dict):
        return {name: packed(part) for name, part in tree.items()}
    return list(map(packed, tree)) if isinstance(tree, list) else tree


def unpacked(doubles: bytearray) -> Floats:
    """What R's `pack` wrote."""
    values = np.frombuffer(doubles)
    missing = np.isnan(values)
    return np.where(missing, np.nan, values) if missing.any() else values  # R's NA makes NumPy warn
