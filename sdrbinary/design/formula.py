"""Formulas, through formulaic. This module is imported only for those that go beyond ``y ~ .``."""

import ast
import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec, SimpleFormula
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser.types import Factor, Term
from formulaic.transforms import TRANSFORMS
from formulaic.utils.stateful_transforms import stateful_eval
from joblib import wrap_non_picklable_objects

from sdrbinary.core.limits import check_size
from sdrbinary.core.sample import Floats
from sdrbinary.core.wording import count, quoted, show
from sdrbinary.design.columns import Variable, as_numbers, is_numeric, learn_variable
from sdrbinary.design.encoder import Encoder, learn_variables

_BACKTICKED = re.compile(r"`([^`]*)`")
_LABELS = re.compile(r"C\(\s*(\w+|`[^`]*`)\s*[,)]")
_DOT_PRODUCT = re.compile(r"\(?\s*(?<![\w`)])\.\s*\)?\s*(?:(?:\*\*|\^)\s*(\d+)|[*:]\s*\.(?!\w))")


@contextmanager
def _explained(text: str) -> Iterator[None]:
    """Give formulaic's complaints as ValueError, and leave NaN and infinity for the caller to name."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except DataMismatchWarning as error:
        found = str(error).split(". They are being cast")[0].split(": ", 1)[-1]
        raise ValueError(f"A term of {text!r} has levels that the fit has not seen: {found}.") from error
    except (FormulaicError, SyntaxError) as error:
        plain = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        raise ValueError(f"The formula {text!r} cannot be used. {plain}") from error


def _names_in(expression: str) -> tuple[set[str], set[str]]:
    """The names that a Python expression reads, and those that it calls."""
    tree = ast.parse(_BACKTICKED.sub(lambda match: f"Q({match[1]!r})", expression).strip(), mode="eval")
    calls = [
        node for node in ast.walk(tree) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    ]
    functions = {call.func for call in calls}
    read = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in functions}
    called = {ast.unparse(function) for function in functions}
    read |= {ast.literal_eval(call.args[0]) for call in calls if ast.unparse(call.func) == "Q"}
    return read, called


def _by_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=str)


def _absent(name: str, columns: Sequence[str]) -> ValueError:
    return ValueError(
        f"The formula names {show(name)}, which is not a column. The columns are {quoted(columns)}. "
        "Put backticks around a name that has spaces or symbols."
    )


def evaluate_response(
    text: str, frame: pd.DataFrame, context: Mapping[str, Any]
) -> tuple[pd.Series, set[str]]:
    """A left side that is not simply a column, and the columns that it reads."""
    expression, columns = text.removeprefix("{").removesuffix("}"), list(map(str, frame.columns))
    try:
        read, called = _names_in(expression)
    except SyntaxError:
        raise _absent(text, columns) from None
    used = read.intersection(columns)
    if not used:
        raise _absent(text.strip("`"), columns)
    data = _by_text(frame)[sorted(used)]
    scope = {**TRANSFORMS, **{name: context[name] for name in read | called if name in context}, **data}
    try:
        values = stateful_eval(expression, scope, None, None, None)
        response = pd.Series(getattr(values, "__wrapped__", values), index=frame.index, name=text)
    except Exception as error:
        raise ValueError(f"The response {text!r} cannot be evaluated: {error}") from error
    # A comparison would turn a missing value into False.
    missing = data.isna().any(axis=1).to_numpy()
    return (response.astype(object).mask(missing) if missing.any() else response), used


@dataclass(frozen=True, eq=False)
class FittedFormula:
    """Transforms and interactions, with the state that they learned from the training rows."""

    text: str
    state: Any
    """formulaic's `spec`, and the `context` that it takes from the caller. Lambdas in it pickle."""
    as_is: frozenset[str]
    """Columns that reach formulaic unconverted: the labels in ``C(...)``, text and dates."""
    unrepeatable: tuple[str, ...] = ()
    """Columns of the model matrix whose value in one row depends on the other rows."""

    @property
    def spec(self) -> Any:
        return self.state.spec

    def evaluate(self, frame: pd.DataFrame, variables: Sequence[Variable]) -> Any:
        data: dict[str, Any] = {}
        for variable, (_, column) in zip(variables, frame.items(), strict=True):
            name = str(variable.name)
            if variable.levels is not None:
                data[name] = pd.Categorical.from_codes(variable.codes(column), list(variable.levels))
            elif name not in self.as_is:
                data[name] = as_numbers(name, column)  # floats, since small integers overflow in products
            elif isinstance(column.dtype, pd.CategoricalDtype):
                data[name] = column.cat.remove_unused_categories().array
            else:
                data[name] = column.to_numpy(dtype=object if column.dtype.kind == "O" else None)
        with _explained(self.text):
            return self.spec.get_model_matrix(pd.DataFrame(data, copy=False), context=self.state.context)

    def relearned(self, frame: pd.DataFrame, variables: Sequence[Variable]) -> "FittedFormula":
        """The same columns and levels, with the centres, scales and knots of these rows."""
        blank = replace(self, state=_state(self.spec.update(transform_state={}), self.state.context))
        return replace(self, state=_state(blank.evaluate(frame, variables).model_spec, self.state.context))

    def matrix(self, frame: pd.DataFrame, variables: Sequence[Variable]) -> Floats:
        if self.unrepeatable:
            raise ValueError(
                f"New rows cannot be scored, because {quoted(self.unrepeatable)} depends on the other rows "
                "of the table. Use center(), scale() or poly(), which remember the training rows, or "
                "compute the column before fitting."
            )
        width = len(self.spec.column_names) - 1
        check_size(len(frame), width)
        complete = frame.notna().all(axis=1).to_numpy()
        if len(frame) and complete.all():
            return _without_intercept(self.evaluate(frame, variables), self.text)
        matrix = np.full((len(frame), width), np.nan)
        if complete.any():
            matrix[complete] = self.matrix(frame[complete], variables)
        return matrix


def _state(spec: Any, context: Mapping[str, Any]) -> Any:
    return wrap_non_picklable_objects(SimpleNamespace(spec=spec, context=context))


def _without_intercept(model_matrix: Any, text: str) -> Floats:
    try:
        return np.asarray(model_matrix, dtype=float)[:, 1:]
    except (TypeError, ValueError) as error:
        raise ValueError(f"A term of {text!r} gives neither numbers nor labels: {error}") from error


class RightSide:
    """The parsed right side of a formula."""

    def __init__(
        self, text: str, columns: Sequence[str], dot: Sequence[str], context: Mapping[str, Any]
    ) -> None:
        for match in _DOT_PRODUCT.finditer(text):  # refused before the terms are spelled out
            check_size(0, math.comb(len(dot), min(int(match[1] or 2), len(dot) // 2)))
        with _explained(text):
            parsed = Formula(text, _context={"__formulaic_variables_available__": list(dot)})
            if not isinstance(parsed, SimpleFormula):
                raise ValueError(f"The right side of a formula must be a single sum of terms; got {text!r}.")
            self.terms = [term for term in parsed if term.degree > 0]
            factors = list(dict.fromkeys(factor for term in self.terms for factor in term.factors))
            python = {f.expr: _names_in(f.expr) for f in factors if f.eval_method.value == "python"}
        self.text = text
        self.bare = [factor.expr for factor in factors if factor.eval_method.value == "lookup"]
        known = set(columns)
        for name in self.bare:
            if name not in known:
                raise _absent(name, columns)
        self.reads = {expression: sorted(read & known) for expression, (read, _) in python.items()}
        self.columns = list(dict.fromkeys([*self.bare, *(n for names in self.reads.values() for n in names)]))
        for expression, (read, _) in python.items():
            if not read & known:
                unknown = sorted(read - context.keys() - TRANSFORMS.keys())
                raise _absent((unknown or sorted(read) or [expression])[0], columns)
        outside = {name for read, called in python.values() for name in (read - known) | called}
        self.context = {name: context[name] for name in outside if name in context}

    @property
    def is_plain(self) -> bool:
        """Whether it only picks columns."""
        return not self.reads and all(len(term.factors) == 1 for term in self.terms)

    def _width(self, frame: pd.DataFrame, variables: Sequence[Variable], n_observations: float) -> int:
        """About how many columns the terms will make, from the levels of their categorical factors."""
        dummies = {str(v.name): len(v.column_names) for v in variables}
        for expression in self.reads:
            labels = _LABELS.match(expression)
            if labels and (name := labels[1].strip("`")) in frame.columns:
                dummies[expression] = len(
                    learn_variable(name, frame[name].astype("category"), n_observations).column_names
                )
        return sum(math.prod(dummies.get(factor.expr, 1) for factor in term.factors) for term in self.terms)

    def learn(self, frame: pd.DataFrame, n_observations: float) -> tuple[Encoder, Floats]:
        """The encoder and the model matrix of complete training rows, whose columns are `self.columns`."""
        frame, n_bare = _by_text(frame), len(self.bare)
        variables = learn_variables(frame.iloc[:, :n_bare], n_observations)
        variables += tuple(map(Variable, self.columns[n_bare:]))
        labels = {
            name for expression, names in self.reads.items() if expression[:2] == "C(" for name in names
        }
        as_is = frozenset(
            name
            for name in self.columns
            if name in labels or (name not in self.bare and not is_numeric(frame[name]))
        )
        check_size(len(frame), self._width(frame, variables, n_observations))

        def fitted(spec: Any) -> FittedFormula:
            return FittedFormula(self.text, _state(spec, self.context), as_is)

        # With an intercept always, since the columns are centred: a full set of dummies would be collinear.
        terms = SimpleFormula([Term([Factor("1", eval_method="literal")]), *self.terms])
        model_matrix = fitted(ModelSpec(terms, output="numpy", na_action="ignore")).evaluate(frame, variables)
        spec, matrix = model_matrix.model_spec, _without_intercept(model_matrix, self.text)
        if matrix.shape[1] == 0:
            raise ValueError(
                f"The terms of {self.text!r} are constant over the {count(len(frame), 'row')} used."
            )
        names = tuple(spec.column_names[1:])
        labels_of = [
            ":".join(f.expr for f in part.term.factors) for part in spec.structure for _ in part.columns
        ]
        formula = fitted(spec)
        if self.reads:
            formula = replace(formula, unrepeatable=_unrepeatable(formula, frame, variables, matrix, names))
        return Encoder(variables, names, tuple(labels_of[1:]), True, formula), matrix


def _unrepeatable(
    formula: FittedFormula,
    frame: pd.DataFrame,
    variables: Sequence[Variable],
    matrix: Floats,
    names: Sequence[str],
) -> tuple[str, ...]:
    """Score some training rows again apart from the others: ``x - x.mean()`` then gives itself away."""
    agrees = np.ones(len(names), dtype=bool)
    some = np.unique(np.linspace(0, len(frame) - 1, 40).astype(int))
    size = np.abs(np.nan_to_num(matrix[some], posinf=0, neginf=0)).max(axis=0)
    size[size == 0] = 1.0
    for rows in (some[::2], some[1::2], some[:2]):
        try:
            again = formula.matrix(frame.iloc[rows], variables)
        except ValueError:
            return (formula.text,)
        agrees &= np.isclose(again / size, matrix[rows] / size, rtol=0, atol=1e-8, equal_nan=True).all(axis=0)
    return tuple(name for name, ok in zip(names, agrees, strict=True) if not ok)
