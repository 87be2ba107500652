"""Guards against rounding. None of them is a statistical choice."""

from typing import Any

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
SINGLE: Any = np.float32
"""The type of numbers that only screen, or that sampling error dwarfs."""
_LEVELS = 1e6
"""Values are ranked by this many steps of the largest."""


def ranked(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """The places of `values` from the largest down. Those that differ by rounding keep their order."""
    sizes = np.abs(values)
    largest = sizes.max(initial=TINY, where=sizes < np.inf)
    return np.rint(values / largest * -_LEVELS).argsort(kind="stable")
