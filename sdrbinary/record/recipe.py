"""The recipe: how the columns that a fit uses are rebuilt from a raw table, as a tree for each."""

import itertools
from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from sdrbinary.core.sample import Mask
from sdrbinary.design import Design
from sdrbinary.design.columns import is_numeric
from sdrbinary.design.encoder import Encoder, Product
from sdrbinary.design.factors import Factor
from sdrbinary.record.encoding import Tree, positions
from sdrbinary.record.operations import MOST_DEPTH
from sdrbinary.record.translation import InexpressibleError, Translator, call, column, joined, number


def _levels(name: Hashable, levels: Sequence[Any], is_computed: bool) -> Tree:
    """The kind tells how to compare: R prints 1.0 as "1" and True as "TRUE". Hexadecimal text is exact."""
    if all(isinstance(level, bool | np.bool_) for level in levels) and not is_computed:
        kind, text = "logical", map(str, levels)
    elif all(isinstance(level, Real | np.bool_) for level in levels):
        exact = (int(level) if isinstance(level, Integral) else float(level).hex() for level in levels)
        kind, text = "number", map(str, exact)
    else:
        kind, text = "text", map(str, levels)
    return {"name": str(name), "kind": kind, "levels": tuple(text)}


def _depth(tree: Tree) -> int:
    return 1 + max(map(_depth, tree.get("args", ())), default=0)


def supplied_in(tree: Tree) -> list[str]:
    """The columns that the tree cannot rebuild."""
    own = [tree["name"]] if tree["op"] == "supplied" else []
    return own + [name for argument in tree.get("args", ()) for name in supplied_in(argument)]


class _Writer:
    """Writes trees, and gathers the levels that they refer to."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.levels: dict[Hashable, Tree] = {}

    def _translator(self, factor: Factor) -> Translator:
        return Translator(factor, lambda name: not is_numeric(self.design.frame[name]))

    def _of_labels(self, factor: Factor, reduced: bool) -> list[Tree]:
        is_column = factor.source.expression is None
        origin = {"name": str(factor.label)} if is_column else self._translator(factor).of_labels()
        known = (*(factor.levels or ()), *factor.empty)
        self.levels.setdefault(
            factor.label, _levels(origin.get("name", factor.label), known, "args" in origin)
        )
        coding = factor.coding(reduced)
        coding = np.vstack([coding, *[np.asarray(factor.shares) @ coding] * len(factor.empty)])
        read = {"op": "coded", **origin, "factor": list(self.levels).index(factor.label) + 1}
        return [{**read, "values": values} for values in coding.T]

    def _of_factor(self, factor: Factor, reduced: bool) -> list[Tree]:
        if factor.levels is not None:
            return self._of_labels(factor, reduced)
        if factor.source.expression is None:
            return [column(factor.label)]
        return self._translator(factor).of_numbers()

    def of_product(self, product: Product) -> list[Tree]:
        try:
            parts = list(map(self._of_factor, product.factors, product.reduced))
            if max(_depth(trees[0]) for trees in parts) + len(parts) + 1 >= MOST_DEPTH:
                raise InexpressibleError
        except InexpressibleError:
            return [column(name, "supplied") for name in product.names]
        scale = [] if product.scale == 1 else [number(product.scale)]
        return [joined("*", [*trees[::-1], *scale]) for trees in itertools.product(*parts[::-1])]

    def of_encoder(self, encoder: Encoder, kept: Mask) -> list[Tree]:
        trees = [tree for product in encoder.products for tree in self.of_product(product)]
        indicators = [call("absent", *(trees[j] for j in columns)) for columns in encoder.marks.values()]
        if encoder.fill is not None:
            trees = [call("filled", tree, number(x)) for tree, x in zip(trees, encoder.fill, strict=True)]
        return list(itertools.compress(encoder.with_indicators(trees, indicators), kept))


def offset_fields(design: Design) -> Tree | None:
    """`offset` in predict stands for the `replaceable` part, which has no tree if it was given as values."""

    def summed(encoder: Encoder) -> Tree | None:
        trees = _Writer(design).of_encoder(encoder, np.ones(len(encoder.names), dtype=bool))
        return joined("+", trees) if trees else None

    offsets = design.offsets
    return (
        None
        if offsets.name is None
        else {"always": summed(offsets.always), "replaceable": summed(offsets.replaceable)}
    )


def recipe_fields(design: Design, used: Mask) -> Tree:
    """`used` marks the columns of the sample that the fit depends on.

    There is a tree for each column of the terms in use, then for each adjusting one. A "supplied" column must
    come with the new data, under its own name.
    """
    writer, (in_use, places), offsets = _Writer(design), design.in_use(used), design.offsets
    trees = [
        tree for part in (in_use, design.adjusting) for tree in writer.of_encoder(part.encoder, part.kept)
    ]
    adjusting = len(design.names) + np.arange(len(design.adjust_names))
    encoders = in_use.encoder, design.adjusting.encoder, offsets.always, offsets.replaceable
    read = {str(name) for encoder in encoders for name in encoder.reads}
    ranges = {str(name): ends for name, ends in design.ranges.items() if str(name) in read}
    return {
        "columns": trees,
        "position": positions(np.r_[np.flatnonzero(design.varies)[places], adjusting]),
        "factors": list(writer.levels.values()),
        "positional": tuple(
            map(str, (*design.names, *design.adjust_names) if design.named else design.layouts[0])
        ),
        "layouts": [tuple(map(str, layout)) for layout in design.layouts],
        "named": bool(design.named),
        "ranges": {"names": tuple(ranges), "ends": np.reshape(list(ranges.values()), (-1, 2))},
    }
