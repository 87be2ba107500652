"""The record's spelling in JSON. R/json.R reads and writes the same.

An array is ``{"shape": [...], "values": [...]}``, with its first index running fastest, and with the text
"NaN", "Infinity" or "-Infinity" for what JSON has no number for. Such a number alone is an array of no shape.
A vector of text is ``{"strings": [...]}``.
"""

import json
import math
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sdrbinary.record.encoding import RecordError, Tree
from sdrbinary.record.operations import MOST_DEPTH

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_MOST_NESTING = 2 * MOST_DEPTH + 10
"""Each operation of a recipe is an object in a list, and the recipe lies a few levels down."""
_MOST_AXES = 4
_MOST_LENGTH = 1 << 24
"""Of an axis of an empty array, which the size of the file does not bound."""
_NESTED = "it is nested too deep, as no fit's recipe is"


def _spelt(tree: Any) -> Any:
    if isinstance(tree, np.ndarray) or (isinstance(tree, float) and not math.isfinite(tree)):
        flat = np.asarray(tree, dtype=float).ravel(order="F")
        values = flat.tolist()
        for place in np.flatnonzero(~np.isfinite(flat)):
            values[place] = json.dumps(values[place])
        return {"shape": list(np.shape(tree)), "values": values}
    if isinstance(tree, tuple):
        return {"strings": list(tree)}
    if isinstance(tree, dict):
        return {name: _spelt(part) for name, part in tree.items()}
    return list(map(_spelt, tree)) if isinstance(tree, list) else tree


def _array(shape: Any, values: Any, place: str) -> Any:
    is_shape = isinstance(shape, list) and len(shape) <= _MOST_AXES
    if not (is_shape and all(type(n) is float and n.is_integer() and 0 <= n <= _MOST_LENGTH for n in shape)):
        raise RecordError(f"{place} has no valid shape")
    shape = tuple(map(int, shape))
    size, span = math.prod(shape), math.prod(filter(None, shape))
    if not isinstance(values, list) or len(values) != size or span > 1 << 40:
        raise RecordError(f"{place} must have {size:,} values, as its shape {shape} says")
    if any(type(value) is not float and value not in _NOT_FINITE for value in values):
        raise RecordError(f"{place} must hold numbers")
    array = np.array(values, dtype=float)
    return np.ascontiguousarray(array.reshape(shape, order="F")) if shape else float(array[0])


def _unspelt(value: Any, place: str, depth: int) -> Any:
    if depth > _MOST_NESTING:
        raise RecordError(_NESTED)
    if isinstance(value, list):
        return [_unspelt(part, f"{place}[{k}]", depth + 1) for k, part in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"shape", "values"}:
        return _array(value["shape"], value["values"], place)
    if value.keys() == {"strings"}:
        if not isinstance(value["strings"], list) or not set(map(type, value["strings"])) <= {str}:
            raise RecordError(f"{place} must hold text")
        return tuple(value["strings"])
    return {
        name: _unspelt(part, f"{place}.{name[:40]}".lstrip("."), depth + 1) for name, part in value.items()
    }


def _refuse_constant(name: str) -> None:
    raise RecordError(f"it holds a bare {name}, which is not JSON")


def read_json(path: Path) -> Tree:
    """The tree in the file. Every number is read as a float, as R reads it."""
    with path.open("rb") as file:
        start = file.read(256)
        if not start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
            cause = "it is not a JSON object" if start else "it is empty"
            if start.startswith((b"\x1f\x8b", b"X\n")):
                cause += ". An .rds file is for R: there, call write_fit(readRDS(file), path)"
            raise RecordError(cause)
        content = start + file.read()
    try:
        value = json.loads(content.decode("utf-8-sig"), parse_int=float, parse_constant=_refuse_constant)
    except RecursionError:
        raise RecordError(_NESTED) from None
    except (UnicodeDecodeError, json.JSONDecodeError) as error:
        raise RecordError(f"it is cut short, or is not valid JSON in UTF-8 ({error})") from None
    tree = _unspelt(value, "", 0)
    return tree if isinstance(tree, dict) else {}


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A new file beside `path`, which takes its place, and its permissions, only if all goes well."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_json(tree: Tree, path: str | os.PathLike[str]) -> None:
    """A line for each field. The text is ASCII, with escapes, so that no editor or locale can change it."""
    lines = (
        f'"{name}": {json.dumps(_spelt(part), allow_nan=False, separators=(",", ":"))}'
        for name, part in tree.items()
    )
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
