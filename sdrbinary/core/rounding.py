"""Guards against rounding. None of them is a statistical choice."""

import numpy as np
from numpy.typing import NDArray

TINY = 1e-300
"""Added to a denominator that may be zero."""
NEGLIGIBLE = 1e-10
"""A variance or an eigenvalue under this share of the largest is rounding error."""
ROUNDING = 100 * NEGLIGIBLE
"""The same after several steps of linear algebra."""
CERTAINTY = 1e-12
"""No probability counts as nearer than this to 0 or 1."""
_DIGITS = 6


def ranked(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """The places of `values` from the largest down. Those that differ by rounding keep their order."""
    finite = np.abs(values[np.isfinite(values)])
    return np.argsort(-np.round(values / (finite.max(initial=0.0) + TINY), _DIGITS), kind="stable")
