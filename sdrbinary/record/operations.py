"""The operations of a recipe: all that a saved fit can do to a column. R/recipe.R has the same list.

A recipe is data. Each name leads to a function of this module, and nothing is parsed or evaluated.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from sdrbinary.core.sample import Floats

MOST_DEPTH = 100
"""Of the operations inside one another. It keeps a crafted file from exhausting the stack."""


class Operation(NamedTuple):
    function: Callable[..., Floats]
    least: int
    most: float
    """The number of its arguments."""


def _any_missing(*values: Floats) -> Floats:
    return reduce(np.logical_or, map(np.isnan, values))


def _both(a: Floats, b: Floats) -> Floats:
    """R's "and", in which false beside a missing value is false."""
    return np.where((a == 0) | (b == 0), 0.0, np.where(_any_missing(a, b), np.nan, 1.0))


def _negated(a: Floats) -> Floats:
    return np.where(np.isnan(a), np.nan, a == 0)


def _chosen(test: Floats, a: Floats, b: Floats) -> Floats:
    return np.where(test != 0, a, b)


def _filled(value: Floats, fill: Floats) -> Floats:
    return np.where(np.isnan(value), fill, value)


UNARY = (
    *("log", "log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "abs", "sign", "floor", "ceil"),
    *("sin", "cos", "tan", "tanh", "arcsin", "arctan", "arcsinh"),
)
"""They have NumPy's names, and its meanings."""
_BINARY: dict[str, Callable[..., Floats]] = {
    **{"*": np.multiply, "/": np.divide, "^": np.power, "mod": np.mod, "div": np.floor_divide},
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
    **{"==": np.equal, "!=": np.not_equal, "and": np.multiply, "or": np.maximum},
    **{"minimum": np.minimum, "maximum": np.maximum, "both": _both},
    "either": lambda a, b: _negated(_both(_negated(a), _negated(b))),
    "filled": _filled,
}
OPERATIONS = {
    **{name: Operation(getattr(np, name), 1, 1) for name in UNARY},
    **{name: Operation(function, 2, 2) for name, function in _BINARY.items()},
    "+": Operation(lambda *values: reduce(np.add, values), 1, 2),
    "-": Operation(lambda a, b=None: -a if b is None else a - b, 1, 2),
    "not": Operation(lambda a: 1 - a, 1, 1),
    "where": Operation(_chosen, 3, 3),
    "given": Operation(lambda value, *read: np.where(_any_missing(value, *read), np.nan, value), 1, np.inf),
    "absent": Operation(_any_missing, 1, np.inf),
}


def piecewise(x: Floats, edges: Floats, coefficients: Floats) -> Floats:
    """A polynomial between each two `edges`, in a variable that runs from −1 to 1 there.

    `coefficients` has a row for each piece, the constant first. The first and the last piece go on for ever.
    """
    piece = np.searchsorted(edges[1:-1], x, side="right")
    place = (2 * x - (edges[1:] + edges[:-1])[piece]) / np.diff(edges)[piece]
    return reduce(lambda total, power: total * place + power[piece], coefficients.T[::-1], 0 * place)
