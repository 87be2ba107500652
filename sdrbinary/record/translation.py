"""The expressions of a formula, such as ``log(dose)`` or ``bs(age, df=4)``, as trees of operations."""

import ast
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats
from sdrbinary.design.factors import Factor, evaluate
from sdrbinary.design.table import Source
from sdrbinary.record.encoding import Tree
from sdrbinary.record.operations import UNARY, piecewise

_OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.USub: "-", ast.UAdd: "+"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Invert: "not", ast.BitAnd: "and", ast.BitOr: "or", ast.Mod: "mod", ast.FloorDiv: "div"},
}
_NUMPY = {
    **{(name, 1): name for name in UNARY},
    **{("minimum", 2): "minimum", ("maximum", 2): "maximum", ("power", 2): "^", ("where", 3): "where"},
}
"""By name and number of arguments."""
_BASES = ("bs", "cr", "cs", "cc", "poly")
_ROUNDING = 1e-14
"""Beside a piece's largest coefficient, a smaller one is rounding, which would grow beyond the knots."""
_AGREEMENT = 1e-11
"""A basis that its polynomials miss by more, in proportion to its size, is not piecewise polynomial."""


class InexpressibleError(Exception):
    """The expression has a part that the operations lack."""


def call(operation: str, *arguments: Tree) -> Tree:
    return {"op": operation, "args": list(arguments)}


def joined(operation: str, trees: Iterable[Tree]) -> Tree:
    return reduce(lambda left, right: call(operation, left, right), trees)


def number(value: Any) -> Tree:
    return {"op": "number", "value": float(value)}


def column(name: Hashable, operation: str = "column") -> Tree:
    return {"op": operation, "name": str(name)}


def _polynomials(basis: Callable[[Floats], Floats], edges: Floats, degree: int) -> list[Floats]:
    """For each column of `basis`, the coefficients of `piecewise`: those through Chebyshev's nodes."""
    nodes = np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    middles, halves = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2
    x = middles[:, None] + halves[:, None] * nodes
    places = (x - middles[:, None]) / halves[:, None]  # the nodes as rounding has left them
    values = basis(x.ravel()).reshape(*x.shape, -1)
    coefficients = np.linalg.solve(places[:, :, None] ** np.arange(degree + 1), values)
    coefficients[np.abs(coefficients) < _ROUNDING * np.abs(coefficients).max(axis=1, keepdims=True)] = 0.0
    by_column, probes = list(coefficients.transpose(2, 0, 1)), np.r_[edges, middles + halves / 3]
    found, wanted = np.transpose([piecewise(probes, edges, each) for each in by_column]), basis(probes)
    if not (np.abs(found - wanted) <= _AGREEMENT * np.abs(wanted).max(axis=0)).all():
        raise InexpressibleError
    return by_column


class Translator:
    """Of one factor's expression. `is_labels` tells whether a column of the table holds labels."""

    def __init__(self, factor: Factor, is_labels: Callable[[Hashable], bool]) -> None:
        assert factor.source.expression is not None
        self.factor, self.expression, self.is_labels = factor, factor.source.expression, is_labels
        self.root = ast.parse(self.expression.code, mode="eval").body

    def _is_built_in(self, name: str) -> bool:
        return not callable(self.expression.scope.get(name))

    def _is_numpy(self, name: str) -> bool:
        return self.expression.scope.get(name, np if name == "np" else None) is np

    def _applied(self, operation: str, *operands: ast.expr) -> Tree:
        return call(operation, *map(self._tree, operands))

    def _among(self, alias: str, labels: list[ast.expr]) -> Tree:
        texts = [label.value if isinstance(label, ast.Constant) else None for label in labels]
        if alias not in self.expression.columns or not all(isinstance(text, str) for text in texts):
            raise InexpressibleError
        return column(self.expression.columns[alias], "among") | {"labels": tuple(texts)}

    def _of_call(self, node: ast.Call) -> Tree:
        match node:
            case ast.Call(ast.Attribute(ast.Name(module), name), arguments, []) if self._is_numpy(module):
                if (name, len(arguments)) in _NUMPY:
                    return self._applied(_NUMPY[name, len(arguments)], *arguments)
                if (name, len(arguments)) == ("clip", 3):
                    value, lower, upper = map(self._tree, arguments)
                    return call("minimum", call("maximum", value, lower), upper)
                if (name, len(arguments)) == ("square", 1):
                    return call("^", self._tree(arguments[0]), number(2))
            case ast.Call(ast.Attribute(ast.Name(alias), "isin"), [ast.List(labels) | ast.Tuple(labels)], []):
                return self._among(alias, labels)
            case ast.Call(ast.Name("I"), [inner], []):
                return self._tree(inner)
            case ast.Call(ast.Name(name), [inner], []) if name in UNARY and self._is_built_in(name):
                return self._applied(name, inner)
            case ast.Call(ast.Name("center" | "scale" | "standardize" as name), [inner, *_]) if (
                self._is_built_in(name)
            ):
                state = self.factor.state[ast.unparse(node)]
                centred = call("-", self._tree(inner), number(state["center"] or 0))
                return call("/", centred, number(state["scale"] or 1))
        raise InexpressibleError

    def _tree(self, node: ast.expr) -> Tree:
        columns, scope = self.expression.columns, self.expression.scope
        match node:
            case ast.Constant(int(value) | float(value)):
                return number(value)
            case ast.Name(name) if name in columns and not self.is_labels(columns[name]):
                return column(columns[name])
            case ast.Name(name) if name not in columns and isinstance(scope.get(name), Real):
                return number(scope[name])
            case ast.Attribute(ast.Name(module), "pi" | "e" | "inf" as name) if self._is_numpy(module):
                return number(getattr(np, name))
            case ast.Compare(
                ast.Name(alias), [ast.Eq() | ast.NotEq() as test], [ast.Constant(str()) as label]
            ):
                among = self._among(alias, [label])
                return among if isinstance(test, ast.Eq) else call("not", among)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                return self._applied(_OPERATORS[type(op)], left, right)
            case ast.UnaryOp(unary, operand) if type(unary) in _OPERATORS:
                return self._applied(_OPERATORS[type(unary)], operand)
            case ast.Call():
                return self._of_call(node)
        raise InexpressibleError

    def _of_basis(self, node: ast.Call, name: str) -> list[Tree]:
        """A spline or a polynomial basis is a polynomial between its knots, whatever its parametrisation."""
        x, state = self._tree(node.args[0]), self.factor.state[ast.unparse(node)]
        code = ast.unparse(ast.Call(node.func, [ast.Name("_x"), *node.args[1:]], node.keywords))
        source = Source(self.factor.label, replace(self.expression, code=code, columns={"_x": "_x"}))

        def basis(values: Floats) -> Floats:
            try:
                return evaluate(source, {"_x": pd.Series(values)}, {code: state}).cells.to_numpy(dtype=float)
            except ValueError as error:  # its other arguments read the table, or it ends at its knots
                raise InexpressibleError from error

        if name == "poly":
            degree = len(self.factor.names)
            if not state:  # raw powers
                return [call("^", x, number(power + 1)) for power in range(degree)]
            spread = np.sqrt(state["norms2"][1] / state["norms2"][0])
            edges = state["alpha"][0] + np.array([-2.0, 2.0]) * spread
        else:
            knots = np.unique(state["knots"])
            degree = state["knots"].count(knots[0]) - 1 if name == "bs" else 3
            edges = np.r_[2 * knots[0] - knots[1], knots, 2 * knots[-1] - knots[-2]]
            if name == "cc":
                first, period, edges = number(knots[0]), number(np.ptp(knots)), knots
                x = call("+", first, call("mod", call("-", x, first), period))
        return [
            call("piecewise", x) | {"edges": edges, "values": each}
            for each in _polynomials(basis, edges, degree)
        ]

    def _where_known(self, tree: Tree) -> Tree:
        """An expression is missing wherever a column that it reads is."""
        reads = self.factor.source.reads
        read = (
            column(name, "among") | {"labels": ()} if self.is_labels(name) else column(name) for name in reads
        )
        return call("given", tree, *read)

    def of_numbers(self) -> list[Tree]:
        """A tree for each of the factor's columns."""
        match self.root:
            case ast.Call(ast.Name(name), [_, *_]) if name in _BASES and self._is_built_in(name):
                return list(map(self._where_known, self._of_basis(self.root, name)))
        return [self._where_known(self._tree(self.root))]

    def of_labels(self) -> Tree:
        """Where the labels of ``C(...)`` come from: the `name` of a column, or `args` that give numbers."""
        match self.root:
            case ast.Call(ast.Name("C"), [ast.Name(alias), *_]) if alias in self.expression.columns:
                return {"name": str(self.expression.columns[alias])}
            case ast.Call(ast.Name("C"), [inner, *_]):
                return {"args": [self._where_known(self._tree(inner))]}
        raise InexpressibleError
