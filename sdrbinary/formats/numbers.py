"""Numbers for a reader: typical values, round ones, and their text."""

import numpy as np
from numpy.typing import ArrayLike

from sdrbinary.core.rounding import NEGLIGIBLE
from sdrbinary.core.sample import Floats


def quantiles(values: Floats, weight: Floats, levels: ArrayLike) -> Floats:
    """Weighted, and each one of the values."""
    order = np.argsort(values, kind="stable")
    reached = np.cumsum(weight[order]) / weight.sum()
    # Rounding must not decide between two values that a level parts exactly.
    return values[order][np.searchsorted(reached, np.asarray(levels) - NEGLIGIBLE)]


def distinct(values: Floats) -> Floats:
    """Ascending. Those that differ by rounding count as one."""
    values = np.unique(values)
    return values[np.r_[True, np.diff(values) > np.sqrt(NEGLIGIBLE) * np.ptp(values)]]


def rounded(values: Floats, steps: Floats | float) -> Floats:
    """Each to the largest power of ten that is within its step."""
    decimals = np.broadcast_to(-np.floor(np.log10(steps) + NEGLIGIBLE), values.shape).astype(int)
    pairs = zip(values.ravel().tolist(), decimals.ravel().tolist(), strict=True)
    return np.reshape([round(value, digits) + 0.0 for value, digits in pairs], values.shape)


def plain(value: float) -> str:
    """With all its digits, and no exponent."""
    return np.format_float_positional(value + 0.0, trim="-")


def aligned(values: Floats) -> list[str]:
    """With as many decimals each."""
    decimals = max(len(plain(value).partition(".")[2]) for value in values)
    return [f"{value + 0.0:.{decimals}f}" for value in values]


def brief(value: float) -> str:
    """As `plain`, with an exponent where that is much shorter."""
    return plain(value) if len(plain(value)) <= 8 else f"{value:.6g}"
