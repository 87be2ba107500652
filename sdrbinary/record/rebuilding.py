"""Following a recipe: from the columns of new rows to those of the model matrix."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.design.columns import as_matrix, places_of
from sdrbinary.design.factors import Factor
from sdrbinary.design.frames import pick
from sdrbinary.design.table import Source
from sdrbinary.record.encoding import FieldReader, RecordError
from sdrbinary.record.operations import MOST_DEPTH, OPERATIONS, piecewise


class Node(NamedTuple):
    """A checked tree. It reads the column `name`, or else applies its operation to its `arguments`."""

    operation: str
    arguments: tuple["Node", ...] = ()
    name: str | None = None
    constants: Any = None

    def walk(self) -> Iterator["Node"]:
        yield self
        for argument in self.arguments:
            yield from argument.walk()


def _number_level(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdigit() else float.fromhex(text)


def read_factor(fields: FieldReader) -> Factor:
    kind = fields.field("kind", Literal["text", "number", "logical"])
    texts = fields.field("levels", tuple[str, ...])
    convert: Any = {"text": str, "number": _number_level, "logical": lambda text: text.lower() == "true"}[
        kind
    ]
    try:
        return Factor(Source(fields.field("name", str)), levels=tuple(map(convert, texts)))
    except (ValueError, OverflowError) as error:
        raise RecordError(f"{fields.place} must have a name, and levels of the kind {kind}") from error


def read_node(fields: FieldReader, factors: tuple[Factor, ...], depth: int = 0) -> Node:
    if depth > MOST_DEPTH:
        raise RecordError(f"its recipe is nested more than {MOST_DEPTH} deep")
    operation, parts = fields.field("op", str), fields.parts("args") if fields.has("args") else []
    arguments = tuple(read_node(part, factors, depth + 1) for part in parts)
    match operation, len(arguments):
        case "number", 0:
            return Node(operation, constants=fields.field("value", float))
        case "column", 0:
            return Node(operation, name=fields.field("name", str))
        case "among", 0:
            return Node(operation, (), fields.field("name", str), fields.field("labels", tuple[str, ...]))
        case "coded", 0 | 1:
            place = int(fields.places("factor", len(factors), 1)[0])
            values = np.append(fields.array("values", len(factors[place].levels or ())), np.nan)
            return Node(
                operation, arguments, None if arguments else fields.field("name", str), (place, values)
            )
        case "piecewise", 1:
            edges = fields.array("edges", None)
            fields.require(len(edges) > 1 and (edges[1:] > edges[:-1]).all(), "edges", "increasing")
            return Node(operation, arguments, constants=(edges, fields.array("values", len(edges) - 1, None)))
    known = OPERATIONS.get(operation)
    fields.require(known, "op", f"one of the recipe's operations, not {operation[:40]!r}")
    fields.require(known and known.least <= len(arguments) <= known.most, "args", f"those of {operation!r}")
    return Node(operation, arguments)


def _spelt(label: Any, known: Any) -> Any:
    """A label that is not text stands for the text that Python or R prints for it, if that is known."""
    if isinstance(label, str) or label in known:
        return label
    is_flag = isinstance(label, bool | np.bool_)
    in_r = str(label).upper() if is_flag else f"{float(label):.15g}" if isinstance(label, Real) else None
    return next((text for text in (str(label), in_r) if text in known), label)


class _Rows:
    """Some new rows. Each column is read once, and each factor is coded once."""

    def __init__(self, recipe: "Recipe", frame: pd.DataFrame) -> None:
        self.frame, self.factors = frame, recipe.factors
        self.numbers, self.places = as_matrix(pick(frame, recipe.number_places)), recipe.number_places
        self.codes: dict[int, Ints] = {}

    def _level_codes(self, node: Node, factor: Factor) -> Ints:
        cells = self.frame[node.name] if node.name is not None else self(node.arguments[0])
        codes, found = pd.factorize(cells)
        place = places_of(factor.levels or ())
        labels = [_spelt(label, place) for label in found.tolist()]
        if not all(label in place for label in labels):
            factor.codes(pd.Series(labels, dtype=object), False)  # the refusal of a fresh fit
        return np.array([*(place[label] for label in labels), -1], dtype=np.intp)[codes]

    def __call__(self, node: Node) -> Floats:
        match node.operation:
            case "number":
                return np.full(len(self.frame), node.constants)
            case "column":
                return self.numbers[:, self.places[str(node.name)]]
            case "among":
                codes, found = pd.factorize(self.frame[node.name])
                flags = [_spelt(label, node.constants) in node.constants for label in found.tolist()]
                return np.array([*flags, np.nan])[codes]
            case "coded":
                place, values = node.constants
                if place not in self.codes:
                    self.codes[place] = self._level_codes(node, self.factors[place])
                return values[self.codes[place]]
            case "piecewise":
                return piecewise(self(node.arguments[0]), *node.constants)
        return np.asarray(OPERATIONS[node.operation].function(*map(self, node.arguments)), dtype=float)


@dataclass(frozen=True, eq=False)
class Recipe:
    """Some trees, each of which gives a column. For new rows it stands in for an `Encoder`."""

    nodes: tuple[Node, ...]
    names: tuple[Hashable, ...]
    terms: tuple[Hashable, ...]
    factors: tuple[Factor, ...]

    def take(self, columns: Sequence[bool] | Mask) -> "Recipe":
        names, terms = tuple(compress(self.names, columns)), tuple(compress(self.terms, columns))
        return Recipe(tuple(compress(self.nodes, columns)), names, terms, self.factors)

    @cached_property
    def _leaves(self) -> list[Node]:
        return [each for node in self.nodes for each in node.walk() if each.name is not None]

    @cached_property
    def reads(self) -> list[str]:
        """The columns that new rows must hold."""
        return list(dict.fromkeys(str(leaf.name) for leaf in self._leaves))

    @cached_property
    def number_places(self) -> dict[str, int]:
        """Those that hold numbers, each with its place among them."""
        names = dict.fromkeys(str(leaf.name) for leaf in self._leaves if leaf.operation == "column")
        return {name: place for place, name in enumerate(names)}

    @cached_property
    def _as_they_are(self) -> tuple[list[bool], list[int]]:
        """Which trees only pass a column on, and the places of those columns."""
        plain = [node.operation == "column" for node in self.nodes]
        return plain, [self.number_places[str(node.name)] for node in compress(self.nodes, plain)]

    def code_new(self, frame: pd.DataFrame, new_levels: bool = False) -> Floats:
        """(rows, trees), with NaN where a value is missing. It may share memory with `frame`."""
        rows, (plain, places) = _Rows(self, frame), self._as_they_are
        if all(plain) and len(places) == len(self.number_places):
            return rows.numbers
        matrix = np.empty((len(self.nodes), len(frame)))
        matrix[plain] = rows.numbers.T[places]
        with np.errstate(all="ignore"):  # NaN and infinity are for the caller to name
            for place in np.flatnonzero(np.logical_not(plain)):
                matrix[place] = rows(self.nodes[place])
        return matrix.T
