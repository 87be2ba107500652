"""The rule for missing cells: a constant in their place, and an indicator with a loading of its own."""

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.design.canonical import blocks_of


def fill_values(coded: Floats, weight: Floats, means: Floats | None) -> tuple[Floats, Mask]:
    """The value for each column's gaps, and which have any. Rows from a larger table bring its `means`."""
    low, high = np.fmin.reduce(coded), np.fmax.reduce(coded)
    total, mass = np.zeros((2, coded.shape[1]))
    gappy, between = np.zeros((2, coded.shape[1]), dtype=bool)
    for rows in blocks_of(coded):
        part = coded[rows]
        known = ~np.isnan(part)
        total += weight[rows] @ np.where(known, part, 0.0)
        mass += weight[rows] @ known
        gappy |= ~known.all(axis=0)
        between |= ((part > low) & (part < high)).any(axis=0)
    if means is None:
        means = np.divide(total, mass, out=np.zeros(len(mass)), where=mass > 0)
    # A dummy stays one, so that the gaps of a factor are simply one more level.
    return np.where(gappy & ~between, np.nan_to_num(low), means), gappy


def filled(coded: Floats, fill: Floats, marks: list[list[int]], places: Ints) -> Floats:
    """Each of the `marks` lists some coded columns. The indicators of their gaps go to `places`."""
    matrix = np.empty((len(coded), len(fill) + len(places)))
    # Each column of the result is taken from a block that holds the values, and then the indicators.
    order = np.argsort(np.r_[np.delete(np.arange(matrix.shape[1]), places), places])
    grouped = np.array([j for columns in marks for j in columns], dtype=np.intp)
    starts = np.cumsum([0, *map(len, marks)])[:-1]
    for rows in blocks_of(coded):
        gaps = np.isnan(coded[rows])
        indicators = np.logical_or.reduceat(gaps[:, grouped], starts, axis=1)
        matrix[rows] = np.hstack([np.where(gaps, fill, coded[rows]), indicators])[:, order]
    return matrix
