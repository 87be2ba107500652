"""Plain dataclasses as trees, and back again under the check of their annotations.

A tree holds only what R and JSON can both spell: None, flags, numbers, text, arrays of numbers, tuples of
text, lists of trees, and dicts of trees whose keys are the package's own words.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from inspect import signature
from numbers import Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints

Tree = dict[str, Any]
Derived = Mapping[type, Callable[[Any], Tree]]
"""By class: further fields, which a reader in another language would otherwise have to work out."""


class RecordError(ValueError):
    """A tree is not what its place in the record calls for."""


@cache
def _annotations(kind: Any) -> dict[str, Any]:
    """Of the fields of a dataclass or a named tuple."""
    hints = get_type_hints(kind)
    names = [field.name for field in fields(kind) if field.init] if is_dataclass(kind) else kind._fields
    return {name: hints[name] for name in names}


@cache
def _with_defaults(kind: Any) -> set[str]:
    return {name for name, given in signature(kind).parameters.items() if given.default is not given.empty}


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (is_dataclass(kind) or hasattr(kind, "_fields"))


def _is_numbers(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) > 0 and all(isinstance(v, Real) for v in value)


def _axis_labels(index: pd.Index) -> Any:
    return index.to_numpy() if index.dtype.kind == "f" else tuple(map(str, index))


def _record_tree(value: Any, derived: Derived | None) -> Tree:
    """Where a field may hold one of several classes, its own field "record" says which."""
    tree = {}
    kind: Any = type(value)
    for name, annotation in _annotations(kind).items():
        tree[name] = encode(part := getattr(value, name), derived)
        if _is_record(type(part)) and sum(map(_is_record, get_args(annotation))) > 1:
            tree[name] = {"record": type(part).__name__} | tree[name]
    further = derived[kind](value) if derived and kind in derived else {}
    return tree | {name: encode(part) for name, part in further.items()}


def encode(value: Any, derived: Derived | None = None) -> Any:
    """The tree of a value. A dict becomes its "keys" and its "entries", since keys may be a user's text."""
    if value is None or isinstance(value, str | bool | int | float | np.generic):
        return value.item() if isinstance(value, np.generic) else value
    if isinstance(value, np.ndarray) and value.dtype.kind == "U":
        return {"text": tuple(value.ravel().tolist()), "dimensions": np.array(value.shape, dtype=float)}
    if isinstance(value, np.ndarray) or _is_numbers(value):
        return np.asarray(value, dtype=float)
    if _is_record(kind := type(value)):
        return _record_tree(value, derived)
    if isinstance(value, pd.DataFrame):
        return {
            "key": value.index.name and str(value.index.name),
            "rows": _axis_labels(value.index),
            "across": value.columns.name and str(value.columns.name),
            "columns": _axis_labels(value.columns),
            "values": value.to_numpy(dtype=float),
        }
    if isinstance(value, dict):
        return {"keys": encode(tuple(value)), "entries": encode(tuple(value.values()), derived)}
    if not isinstance(value, tuple | list):
        raise TypeError(f"A record cannot hold a {kind.__name__}.")
    if all(isinstance(part, str) for part in value):
        return tuple(map(str, value))
    if all(map(_is_numbers, value)) and len(set(map(len, value))) == 1:
        return np.array(value, dtype=float)
    return [encode(part, derived) for part in value]


def _expected(what: str, place: str) -> RecordError:
    return RecordError(f"{place} must be {what}")


def _array(tree: Any, dtype: Any, place: str) -> Any:
    if dtype is np.str_:
        text = decode(tuple[str, ...], _object(tree, place).get("text"), f"{place}.text")
        shape = decode(tuple[int, ...], tree.get("dimensions"), f"{place}.dimensions")
        if min(shape, default=0) < 0 or np.prod(shape) != len(text):
            raise _expected("as long as its dimensions say", place)
        return np.array(text, dtype=str).reshape(shape)
    if not isinstance(tree, np.ndarray | int | float):
        raise _expected("an array of numbers", place)
    values = np.atleast_1d(np.asarray(tree, dtype=float))
    if dtype is np.float64:
        return values
    if not ((np.abs(values) <= 2**53) & (values == np.round(values))).all():
        raise _expected("an array of whole numbers", place)
    return values.astype(dtype)


def _object(tree: Any, place: str) -> Tree:
    if not isinstance(tree, dict):
        raise _expected("an object", place)
    return tree


def _items(tree: Any, place: str) -> list[Any]:
    """R does not tell a vector of one element from that element."""
    if isinstance(tree, np.ndarray):
        return tree.tolist()
    if isinstance(tree, str | int | float):
        return [tree]
    if not isinstance(tree, tuple | list):
        raise _expected("a list", place)
    return list(tree)


def _sequence(kinds: tuple[Any, ...], tree: Any, place: str) -> tuple[Any, ...]:
    items = _items(tree, place)
    kinds = kinds[:1] * len(items) if kinds[-1] is Ellipsis else kinds
    if len(kinds) != len(items):
        raise _expected(f"a list of {len(kinds)}", place)
    pairs = enumerate(zip(kinds, items, strict=True))
    return tuple(decode(kind, item, f"{place}[{k}]") for k, (kind, item) in pairs)


def _record(kind: Any, tree: Any, place: str) -> Any:
    annotations = _annotations(kind)
    if issubclass(kind, tuple) and not isinstance(tree, dict):
        return kind(*_sequence(tuple(annotations.values()), tree, place))
    tree = _object(tree, place)
    wanted = [name for name in annotations if name in tree or name not in _with_defaults(kind)]
    return kind(**{name: decode(annotations[name], tree.get(name), f"{place}.{name}") for name in wanted})


def _alternative(kinds: tuple[Any, ...], tree: Any, place: str) -> Any:
    if tree is None and NoneType in kinds:
        return None
    name = tree.get("record") if isinstance(tree, dict) else None
    named = [kind for kind in kinds if _is_record(kind) and isinstance(name, str) and kind.__name__ == name]
    *others, last = named or [kind for kind in kinds if kind is not NoneType]
    for kind in others:
        try:
            return decode(kind, tree, place)
        except RecordError:
            continue
    return decode(last, tree, place)


def _frame(tree: Any, place: str) -> pd.DataFrame:
    def axis(labels: str, name: str) -> pd.Index:
        values = decode(tuple[str, ...] | tuple[float, ...], tree.get(labels), f"{place}.{labels}")
        return pd.Index(values, name=decode(str | None, tree.get(name), f"{place}.{name}"))

    values = _array(_object(tree, place).get("values"), np.float64, f"{place}.values")
    index, columns = axis("rows", "key"), axis("columns", "across")
    if values.shape != (len(index), len(columns)):
        raise _expected(f"of shape {len(index), len(columns)}, not {values.shape}", f"{place}.values")
    return pd.DataFrame(values, index, columns)


def _scalar(kind: Any, tree: Any, place: str) -> Any:
    if kind in (str, Hashable):
        if not isinstance(tree, str):
            raise _expected("text", place)
        return tree
    if not isinstance(tree, int | float) or (kind is not float and tree % 1 != 0):
        raise _expected({bool: "true or false", int: "a whole number", float: "a number"}[kind], place)
    return kind(tree)


def decode(kind: Any, tree: Any, place: str) -> Any:
    """The value of type `kind` that `encode` made this tree from. `place` names the tree in a `RecordError`.

    Only the classes that the annotations lead to are built. Further fields of the tree are ignored.
    """
    if kind in (str, Hashable, bool, int, float):
        return _scalar(kind, tree, place)
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _alternative(arguments, tree, place)
    if origin is Literal:
        if not isinstance(tree, str) or tree not in arguments:
            raise _expected(f"one of {', '.join(arguments)}", place)
        return tree
    if origin is np.ndarray:
        return _array(tree, get_args(arguments[1])[0], place)
    if origin in (tuple, list):
        return origin(_sequence(arguments if origin is tuple else (*arguments, ...), tree, place))
    if origin is dict:
        keys = _sequence((arguments[0], ...), _object(tree, place).get("keys"), f"{place}.keys")
        entries = _sequence(
            (arguments[1],) * len(keys) or (str, ...), tree.get("entries"), f"{place}.entries"
        )
        return dict(zip(keys, entries, strict=False))
    if kind is pd.DataFrame:
        return _frame(tree, place)
    if not _is_record(kind):
        raise TypeError(f"A record cannot hold {kind}, the type of {place}.")
    return _record(kind, tree, place)


def positions(places: Any) -> Floats:
    """Places in an array as a record holds them: counted from one."""
    return np.asarray(places, dtype=float) + 1


@dataclass(frozen=True, eq=False)
class FieldReader:
    """An object in a tree, whose fields are checked as they are read."""

    tree: Tree
    place: str = ""

    def _at(self, name: str) -> str:
        return f"{self.place}.{name}" if self.place else name

    def require(self, holds: Any, name: str, what: str) -> None:
        if not holds:
            raise _expected(what, self._at(name))

    def has(self, name: str) -> bool:
        return self.tree.get(name) is not None

    def field(self, name: str, kind: Any) -> Any:
        return decode(kind, self.tree.get(name), self._at(name))

    def part(self, name: str) -> "FieldReader":
        return FieldReader(_object(self.tree.get(name), self._at(name)), self._at(name))

    def parts(self, name: str) -> "list[FieldReader]":
        items = _items(self.tree.get(name), self._at(name))
        places = (f"{self._at(name)}[{k}]" for k in range(len(items)))
        return [FieldReader(_object(item, place), place) for item, place in zip(items, places, strict=True)]

    def array(self, name: str, *shape: int | None, finite: bool = True) -> Floats:
        """None in `shape` stands for any length."""
        values = _array(self.tree.get(name), np.float64, self._at(name))
        fits = values.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, values.shape, strict=True)
        )
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        self.require(fits, name, f"of shape ({wanted}), not ({', '.join(map(str, values.shape))})")
        self.require(not finite or np.isfinite(values).all(), name, "finite")
        return values

    def places(self, name: str, among: int, length: int | None = None) -> Ints:
        """Undoes `positions`."""
        values = self.array(name, length)
        inside = (values >= 1) & (values <= among) & (values % 1 == 0)
        self.require(inside.all(), name, f"whole numbers from 1 to {among}")
        return values.astype(np.intp) - 1
