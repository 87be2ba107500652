"""How R rebuilds each column of a Python fit's model matrix from a raw data frame.

A column is a tree of operations from a fixed list, which R/recipe.R walks. It is data, never R code.
"""

import ast
import functools
import itertools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from sdrbinary.design.encoder import Encoder

Tree = dict[str, Any]
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.USub: "-"}
_FUNCTIONS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos")


class _OnlyInPython(Exception):
    """The expression has a part that R's side of the recipe lacks."""


def _call(operation: str, *arguments: Tree) -> Tree:
    return {"op": operation, "args": list(arguments)}


def _number(value: float) -> Tree:
    return {"op": "number", "value": float(value)}


def _column(name: Any) -> Tree:
    return {"op": "column", "name": str(name)}


def _indicator(name: Any, position: int) -> Tree:
    return {"op": "level", "name": str(name), "value": position + 1}


def _levels(name: Any, levels: Sequence[Any]) -> dict[str, Any]:
    """The kind tells R how to compare: it prints 1.0 as "1" and True as "TRUE"."""
    if all(isinstance(level, bool | np.bool_) for level in levels):
        kind = "logical"
    else:
        kind = "number" if all(isinstance(level, numbers.Real) for level in levels) else "text"
    text = [float(level).hex() if kind == "number" else str(level) for level in levels]
    return {"name": str(name), "kind": kind, "levels": text}


class _Translator:
    """Turns the factors of a formula into trees, and gathers the levels that ``C(...)`` learned."""

    def __init__(self, encoder: Encoder, formula: Any) -> None:
        self.spec, self.context = formula.spec, formula.state.context
        self.variables = {str(variable.name): variable.levels for variable in encoder.variables}
        self.levels = {name: levels for name, levels in self.variables.items() if levels is not None}

    def _name(self, node: ast.expr) -> str:
        match node:
            case ast.Name(name) | ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
                if name in self.variables:
                    return name
        raise _OnlyInPython

    def _tree(self, node: ast.expr) -> Tree:
        match node:
            case ast.Constant(int(value) | float(value)):
                return _number(value)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _call(_OPERATORS[type(operator)], self._tree(left), self._tree(right))
            case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
                return _call(_OPERATORS[type(operator)], self._tree(operand))
            case ast.Call(ast.Attribute(ast.Name(module), name), [inner], []) if name in _FUNCTIONS:
                if self.context.get(module, np if module == "np" else None) is np:
                    return _call(name, self._tree(inner))
            case ast.Call(ast.Name(name), [inner], []) if name != "Q" and name not in self.context:
                return self._transform(name, self._tree(inner), ast.unparse(node))
        if self.variables[name := self._name(node)] is not None:
            raise _OnlyInPython
        return _column(name)

    def _transform(self, name: str, inner: Tree, text: str) -> Tree:
        if name in _FUNCTIONS:
            return _call(name, inner)
        if name == "I":
            return inner
        if name in ("center", "scale") and text in self.spec.transform_state:
            state = self.spec.transform_state[text]
            return _call("/", _call("-", inner, _number(state["center"])), _number(state["scale"] or 1))
        raise _OnlyInPython

    def _factor(self, factor: Any, reduced: bool) -> dict[str, Tree]:
        """The columns of one factor, under formulaic's names for them."""
        from sdrbinary.design.formula import _BACKTICKED

        text = factor.expr
        source = f"Q({text!r})" if factor.eval_method.value == "lookup" else None
        source = source or _BACKTICKED.sub(lambda match: f"Q({match[1]!r})", text)
        node = ast.parse(source.strip(), mode="eval").body
        categories = self.spec.encoder_state.get(text, (None, {}))[1].get("categories")
        if categories is None:
            return {text: self._tree(node)}
        match node:
            case ast.Call(ast.Name("C"), [inner], []) if "C" not in self.context:
                node = inner
        name = self._name(node)
        levels = list(self.levels.setdefault(name, tuple(categories)))
        prefix = "T." if reduced else ""
        return {f"{text}[{prefix}{level}]": _indicator(name, levels.index(level)) for level in categories}

    def columns(self) -> dict[str, Tree]:
        found = {}
        for term in (term for part in self.spec.structure for term in part.scoped_terms if term.factors):
            try:
                factors = [self._factor(f.factor.factor, f.reduced).items() for f in term.factors]
            except _OnlyInPython:
                continue
            for parts in itertools.product(*factors):
                labels, trees = zip(*parts, strict=True)
                found[":".join(labels)] = functools.reduce(functools.partial(_call, "*"), trees)
        return found


def recipe_of(encoder: Encoder) -> dict[str, Any]:
    """A tree for each column; a "supplied" one must come with the new data, under its own name."""
    if encoder.formula is None:
        levels = {str(v.name): v.levels for v in encoder.variables if v.levels is not None}
        trees = {
            str(name): _column(v.name) if v.levels is None else _indicator(v.name, k)
            for v in encoder.variables
            for k, name in enumerate(v.column_names, 1)
        }
    else:
        translator = _Translator(encoder, encoder.formula)
        trees, levels = translator.columns(), translator.levels
    return {
        "factors": [_levels(name, values) for name, values in levels.items()],
        "columns": [trees.get(str(name), {"op": "supplied", "name": str(name)}) for name in encoder.names],
    }
