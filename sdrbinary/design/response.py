"""The response, and the frequency weights."""

from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.core.wording import count, listing, show
from sdrbinary.design.columns import Variable, as_numbers, sorted_levels

MIN_PER_CLASS = 2


def class_listing(response: pd.Series, weight: Floats | None = None) -> str:
    """The values found, commonest first, with their counts."""
    codes, values = pd.factorize(response)
    totals = np.bincount(codes, weight)
    commonest = np.argsort(-totals, kind="stable")
    return listing(
        (f"{show(values[k])} ({count(totals[k], 'row')})" for k in commonest[:8]), total=len(values)
    )


def read_classes(response: pd.Series, weight: Floats) -> tuple[tuple[Any, Any], tuple[float, float], Floats]:
    """The two labels with the event second, how often each occurs, and the response as -1 and +1."""
    levels = sorted_levels(response)
    if np.inf in levels or -np.inf in levels:
        raise ValueError(f"The response is infinite in some rows: it has {class_listing(response, weight)}.")
    codes = Variable(response.name, tuple(levels)).codes(response)
    totals = np.bincount(codes, weight, len(levels))
    if len(levels) == 2 and totals.min() >= MIN_PER_CLASS:
        return (levels[0], levels[1]), (float(totals[0]), float(totals[1])), 2.0 * codes - 1.0

    found = class_listing(response, weight)
    if len(levels) == 1:
        raise ValueError(
            f"The response must have two classes, but the rows used have only one class: {found}."
        )
    if len(levels) == 2:
        hint = "" if (weight == 1).all() else " Weights are frequencies: do not scale them to sum to one."
        raise ValueError(
            f"Each class needs at least {MIN_PER_CLASS} rows, but the response has {found}.{hint}"
        )
    continuous = response.dtype.kind == "f" and len(levels) > 10
    remedy = "It looks continuous: cut it at a threshold." if continuous else "Recode or filter it."
    raise ValueError(f"The response must have two classes, but has {len(levels):,} values: {found}. {remedy}")


def read_weights(weights: pd.Series, complete: Mask) -> Floats:
    weight = as_numbers("weights", weights)
    invalid = (weight < 0) | np.isinf(weight) | (np.isnan(weight) & complete)
    if invalid.any():
        row = int(np.argmax(invalid))
        raise ValueError(
            "weights are frequencies, and must be finite and not negative; "
            f"row {show(weights.index[row])} has {weight[row]:g}."
        )
    if not (weight > 0).any():
        raise ValueError("The weights are all zero, so no row is left to fit.")
    return weight
