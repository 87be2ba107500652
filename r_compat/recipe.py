"""How R rebuilds the columns that a fit uses from a raw data frame.

A column is a tree of operations from a fixed list, which R/recipe.R walks. It is data, never R code.
"""

import ast
import itertools
from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np

from sdrbinary.core.sample import Mask
from sdrbinary.design import Design
from sdrbinary.design.columns import is_numeric
from sdrbinary.design.encoder import Encoder, Product
from sdrbinary.design.factors import Factor

from .packing import Fields, numbers, positions, strings

Tree = dict[str, Any]
_OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.USub: "-", ast.UAdd: "+"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Invert: "not", ast.BitAnd: "and", ast.BitOr: "or"},
}
_FUNCTIONS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "tanh")


class _OnlyInPython(Exception):
    """The expression has a part that R's side of the recipe lacks."""


def _call(operation: str, *arguments: Tree) -> Tree:
    return {"op": operation, "args": list(arguments)}


def _joined(operation: str, trees: Iterable[Tree]) -> Tree:
    return reduce(lambda left, right: _call(operation, left, right), trees)


def _number(value: Any) -> Tree:
    return {"op": "number", "value": float(value)}


def _column(name: Hashable, operation: str = "column") -> Tree:
    return {"op": operation, "name": str(name)}


def _levels(name: Hashable, levels: Sequence[Any]) -> Fields:
    """The kind tells R how to compare: it prints 1.0 as "1" and True as "TRUE"."""
    if all(isinstance(level, bool | np.bool_) for level in levels):
        kind = "logical"
    else:
        kind = "number" if all(isinstance(level, Real) for level in levels) else "text"
    text = (float(level).hex() if kind == "number" else level for level in levels)
    return {"name": str(name), "kind": kind, "levels": strings(text)}


def _translated(node: ast.expr, factor: Factor) -> Tree:
    expression = factor.source.expression
    assert expression is not None
    scope = expression.scope

    def applied(operation: str, *operands: ast.expr) -> Tree:
        return _call(operation, *(_translated(operand, factor) for operand in operands))

    match node:
        case ast.Constant(int(value) | float(value)):
            return _number(value)
        case ast.Name(name) if name in expression.columns:
            return _column(expression.columns[name])
        case ast.Name(name) if isinstance(scope.get(name), Real):
            return _number(scope[name])
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
            return applied(_OPERATORS[type(op)], left, right)
        case ast.UnaryOp(unary, operand) if type(unary) in _OPERATORS:
            return applied(_OPERATORS[type(unary)], operand)
        case ast.Call(ast.Attribute(ast.Name(module), name), [inner], []) if name in _FUNCTIONS:
            if scope.get(module, np if module == "np" else None) is np:
                return applied(name, inner)
        case ast.Call(ast.Name("I"), [inner], []):
            return _translated(inner, factor)
        case ast.Call(ast.Name(name), [inner], []) if name in _FUNCTIONS and not callable(scope.get(name)):
            return applied(name, inner)
        case ast.Call(ast.Name("center" | "scale" as name), [inner, *_]) if not callable(scope.get(name)):
            state = factor.state[ast.unparse(node)]
            centred = _call("-", _translated(inner, factor), _number(state["center"] or 0))
            return _call("/", centred, _number(state["scale"] or 1))
    raise _OnlyInPython


class _Writer:
    """Writes trees, and gathers the levels that they refer to."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.levels: dict[Hashable, Fields] = {}

    def _of_labels(self, factor: Factor, reduced: bool) -> list[Tree]:
        expression, name = factor.source.expression, factor.label
        if expression is not None:
            match ast.parse(expression.code, mode="eval").body:
                case ast.Call(ast.Name("C"), [ast.Name(alias), *_]) if alias in expression.columns:
                    name = expression.columns[alias]
                case _:
                    raise _OnlyInPython
        self.levels.setdefault(factor.label, _levels(name, (*(factor.levels or ()), *factor.empty)))
        coding = factor.coding(reduced)
        coding = np.vstack([coding, *[np.asarray(factor.shares) @ coding] * len(factor.empty)])
        read = {**_column(name, "coded"), "factor": list(self.levels).index(factor.label) + 1}
        return [{**read, "values": numbers(column)} for column in coding.T]

    def of_factor(self, factor: Factor, reduced: bool) -> list[Tree]:
        source = factor.source
        if factor.levels is not None:
            return self._of_labels(factor, reduced)
        if source.expression is None:
            return [_column(source.label)]
        if not all(is_numeric(self.design.frame[name]) for name in source.reads):
            raise _OnlyInPython
        tree = _translated(ast.parse(source.expression.code, mode="eval").body, factor)
        return [_call("given", tree, *map(_column, source.reads))]

    def _of_product(self, product: Product) -> list[Tree]:
        try:
            parts = list(map(self.of_factor, product.factors, product.reduced))
        except _OnlyInPython:
            return [_column(name, "supplied") for name in product.names]
        scale = [] if product.scale == 1 else [_number(product.scale)]
        return [_joined("*", [*trees[::-1], *scale]) for trees in itertools.product(*parts[::-1])]

    def of_encoder(self, encoder: Encoder, kept: Mask) -> list[Tree]:
        coded = [tree for product in encoder.products for tree in self._of_product(product)]
        trees = coded
        if encoder.fill is not None:
            trees = [
                _call("filled", tree, _number(fill)) for tree, fill in zip(coded, encoder.fill, strict=True)
            ]
        for place in encoder.indicators:
            own = (term == encoder.terms[place] for term in encoder.coded_terms)
            trees.insert(place, _call("absent", *itertools.compress(coded, own)))
        return list(itertools.compress(trees, kept))


def recipe_of(design: Design, used: Mask) -> Fields:
    """A tree for each column of the terms in use, then for each adjusting one. `used` marks sample columns.

    A "supplied" column must come with the new data, under its own name.
    """
    writer, (in_use, places) = (
        _Writer(design),
        design.predictors.only(set(design.terms_of(design.pad(used.astype(float)) != 0))),
    )
    trees = writer.of_encoder(in_use.encoder, in_use.kept)
    if design.adjusting is not None:
        trees += writer.of_encoder(design.adjusting.encoder, design.adjusting.kept)
    adjusting = len(design.names) + np.arange(len(design.adjust_names))
    return {
        "columns": trees,
        "position": positions(np.r_[np.flatnonzero(design.varies)[places], adjusting]),
        "factors": list(writer.levels.values()),
        "positional": strings((*design.names, *design.adjust_names) if design.named else design.layout),
    }


def offset_recipe(design: Design) -> Fields | None:
    """`offset` in R's predict stands for the `replaceable` part, which has no tree if given as values."""
    offsets, writer = design.offsets, _Writer(design)
    if offsets.name is None:
        return None

    def summed(factors: Sequence[Factor]) -> Tree | None:
        trees = []
        for factor in factors:
            try:
                trees += writer.of_factor(factor, True)
            except _OnlyInPython:
                trees.append(_column(factor.label, "supplied"))
        return _joined("+", trees) if trees else None

    always = offsets.to_read(0.0)
    return {"always": summed(always), "replaceable": summed(offsets.factors[len(always) :])}
