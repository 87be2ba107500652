"""The Python expressions of a formula, such as ``log(dose)``, evaluated on columns."""

import ast
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.design.columns import as_numbers, is_numeric

State = dict[str, dict[str, Any]]
"""What each stateful call, such as ``scale(x)``, learned from the training rows, by its source."""
_LOGICAL = (ast.Invert, ast.BitAnd, ast.BitOr, ast.BitXor)


@dataclass(frozen=True, eq=False)
class Labels:
    """What ``C(...)`` gives. The arguments are those of formulaic's."""

    data: Any
    contrasts: Any = None
    levels: Any = None


def _as_number(value: Any) -> Any:
    """NumPy adds booleans by "or", and will not subtract them."""
    return value.astype(float) if getattr(value, "dtype", None) == np.dtype(bool) else value


def _as_truth(value: Any) -> Any:
    """Columns of flags arrive as 0 and 1, however they were stored."""
    return value.astype(bool) if hasattr(value, "dtype") and np.isin(value, (0, 1)).all() else value


def _stateful_call(function: Callable[..., Any], data: Any, /, *args: Any, **kwargs: Any) -> Any:
    """In ``scale(log(x))`` one NaN would spread to every row, so the state comes from the others."""
    if not kwargs["_state"] and np.ndim(data) == 1 and 0 < pd.isna(data).sum() < len(data):
        function(data[pd.notna(data)], *args, **kwargs)
    return function(data, *args, **kwargs)


def _operand(operator: ast.AST, node: ast.expr) -> ast.expr:
    name = "_as_truth" if isinstance(operator, _LOGICAL) else "_as_number"
    return ast.Call(ast.Name(name, ast.Load()), [node], [])


class _Rewriter(ast.NodeTransformer):
    """Converts the operands of operators, and sends each call of a function by name through `_call`."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return ast.BinOp(_operand(node.op, node.left), node.op, _operand(node.op, node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return ast.UnaryOp(node.op, _operand(node.op, node.operand))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        key = ast.unparse(node)
        self.generic_visit(node)
        if isinstance(node.func, ast.Name):
            arguments: list[ast.expr] = [ast.Constant(node.func.id), ast.Constant(key)]
            node.func = ast.Call(ast.Name("_call", ast.Load()), arguments, [])
        return node


@lru_cache(maxsize=256)
def _compiled(code: str) -> Any:
    tree = ast.fix_missing_locations(_Rewriter().visit(ast.parse(code, mode="eval")))
    return compile(tree, "<formula>", "eval")


def portable(scope: dict[str, Any]) -> Any:
    """For `Expression.outside`."""
    from joblib import wrap_non_picklable_objects

    return wrap_non_picklable_objects(SimpleNamespace(scope=scope))


class _Summaries(ast.NodeTransformer):
    """Replaces each call that sums rows up, as ``x.median()`` does, by a name for its value on them."""

    def __init__(self, expression: "Expression", rows: pd.DataFrame) -> None:
        self.expression, self.rows = expression, rows
        self.values: dict[str, Any] = {}

    def visit_Call(self, node: ast.Call) -> ast.AST:
        try:
            value = replace(self.expression, code=ast.unparse(node))(self.rows, {})
        except ValueError:  # it may read the variable of a lambda
            return self.generic_visit(node)
        is_array = isinstance(value, np.ndarray | pd.Series | pd.DataFrame)
        if not (value.shape[:1] != (len(self.rows),) if is_array else pd.api.types.is_scalar(value)):
            return self.generic_visit(node)
        self.values[name := f"_summary_{len(self.values)}_"] = value
        return ast.Name(name, ast.Load())


@dataclass(frozen=True, eq=False)
class Expression:
    text: str
    """As the user wrote it."""
    code: str
    """The same, with a valid Python name for each column."""
    columns: dict[str, Hashable]
    """The column behind each of those names."""
    outside: Any
    """Holds `scope`, in a form in which lambdas and modules pickle."""

    @property
    def scope(self) -> dict[str, Any]:
        """What it takes from the caller."""
        return self.outside.scope

    @property
    def is_stateful(self) -> bool:
        """Whether it calls a transform that learns from the rows, as ``scale`` does."""
        from formulaic.transforms import TRANSFORMS

        calls = (node.func for node in ast.walk(ast.parse(self.code)) if isinstance(node, ast.Call))
        names = {function.id for function in calls if isinstance(function, ast.Name)} - {"C"}
        functions = (own if callable(own := self.scope.get(name)) else TRANSFORMS.get(name) for name in names)
        return any(getattr(function, "__is_stateful_transform__", False) for function in functions)

    def anchored(self, rows: pd.DataFrame) -> "Expression":
        """The same, but that its medians, means and other summaries are always those of these rows."""
        summaries = _Summaries(self, rows)
        code = ast.unparse(summaries.visit(ast.parse(self.code, mode="eval")))
        return replace(self, code=code, outside=portable(self.scope | summaries.values))

    def _argument(self, name: Hashable, column: pd.Series) -> pd.Series:
        if not is_numeric(column):
            return column.reset_index(drop=True)
        # Small integers overflow in products. Labels stay whole, to be named 2 and not 2.0.
        is_labels = self.code.startswith("C(") and not column.hasnans
        kind = pd.api.types.infer_dtype(column) if is_labels else "floating"
        dtype = {"integer": np.int64, "boolean": bool}.get(kind)
        return pd.Series(column.to_numpy(dtype) if dtype else as_numbers(name, column), copy=False)

    def __call__(self, columns: Mapping[Hashable, pd.Series], state: State) -> Any:
        """Evaluate on these rows. An empty `state` is filled; a full one is followed."""
        from formulaic.transforms import TRANSFORMS

        def function_named(name: str, key: str) -> Callable[..., Any]:
            if name == "C":
                return Labels
            own = self.scope.get(name)
            function = own if callable(own) and name != "I" else TRANSFORMS.get(name) or eval(name, {})
            extra: dict[str, Any] = {"extrapolation": "extend"} if function is TRANSFORMS["bs"] else {}
            if getattr(function, "__is_stateful_transform__", False):
                return partial(_stateful_call, function, _state=state.setdefault(key, {}), **extra)
            return function

        helpers = {"_call": function_named, "_as_number": _as_number, "_as_truth": _as_truth}
        values = {alias: self._argument(name, columns[name]) for alias, name in self.columns.items()}
        try:
            with np.errstate(all="ignore"):  # NaN and infinity are for the caller to name
                return eval(_compiled(self.code), {**TRANSFORMS, **self.scope, **values, **helpers})
        except Exception as error:
            raise ValueError(f"{self.text!r} cannot be evaluated. {type(error).__name__}: {error}") from error
