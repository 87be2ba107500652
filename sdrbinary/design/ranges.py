"""The range of each numeric column in the fitted rows, and the new rows that lie far outside it."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataProblem, warn_of
from sdrbinary.core.sample import Floats
from sdrbinary.core.wording import count, listing, show
from sdrbinary.design.columns import as_matrix, as_numbers, is_numeric, is_plain_number
from sdrbinary.design.encoder import Encoder
from sdrbinary.design.frames import pick

Ranges = dict[Hashable, tuple[float, float]]
"""The least and the greatest value, by the name of a column of the user's table."""

FAR = 0.4
"""A cell is far outside a range if it lies beyond it by this share of its width. Fresh rows from the same
population pass the ends now and then, but seldom by so much."""


def ranges_of(frame: pd.DataFrame, encoder: Encoder, low: Floats, high: Floats) -> Ranges:
    """Of the columns that vary. `low` and `high` are the extremes of the encoder's model matrix."""
    as_is = {product.factors[0].label for product in encoder.products if product.is_column}
    extremes = zip(encoder.names, zip(low.tolist(), high.tolist(), strict=True), strict=True)
    ranges = {name: ends for name, ends in extremes if name in as_is}
    for name in frame.columns.tolist():
        if name not in ranges and is_numeric(column := frame[name]):
            values = as_numbers(name, column)
            ranges[name] = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return {name: ends for name, ends in ranges.items() if ends[0] < ends[1]}


def warn_if_far(frame: pd.DataFrame, ranges: Ranges) -> None:
    """One warning names each column of these new rows with cells far outside its range."""
    columns = zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
    names = [
        name
        for name, dtype in columns
        if name in ranges and (is_plain_number(dtype) or is_numeric(frame[name]))
    ]
    if not names or frame.empty:
        return
    values = as_matrix(pick(frame, names))
    low, high = np.array([ranges[name] for name in names]).T
    least, greatest, margin = np.fmin.reduce(values), np.fmax.reduce(values), FAR * high - FAR * low
    below, above = low - least, greatest - high
    if not len(far := np.flatnonzero(np.maximum(below, above) > margin)):
        return

    def described(j: int) -> str:
        n_rows = int(np.sum(np.maximum(low[j] - values[:, j], values[:, j] - high[j]) > margin[j]))
        worst = f"up to {greatest[j]:g}" if above[j] >= below[j] else f"down to {least[j]:g}"
        return f"{show(names[j])} in {count(n_rows, 'row')} ({worst}; fitted {low[j]:g} to {high[j]:g})"

    where = listing(map(described, far.tolist()))
    facts = f"Far outside the range of the fitted rows, so the risk is a guess there: {where}."
    warn_of(DataProblem("outside range", names[far[0]], facts))
