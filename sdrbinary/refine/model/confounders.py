"""The terms that predict an adjusting column.

Dropping one would bias that column's coefficient, however little it adds to the fit. Keeping them is the
double selection of Belloni, Chernozhukov and Hansen (2014).
"""

import numpy as np
from scipy.special import chdtri

from sdrbinary.core.rounding import NEGLIGIBLE, ranked
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.refine.model.columns import drawn_in

_MOST_MULTIPLIED = 200
"""Products are sought among this many of the measurements, which bounds their cost."""


def _best_pair(values: Floats, target: Floats) -> Ints:
    """(2,): the two rows of `values` whose product covaries most with `target`."""
    products = np.abs(np.triu((values * target) @ values.T, 1))
    return np.array(np.unravel_index(ranked(products.ravel())[0], products.shape))


def confounding_terms(
    sample: Sample, coded: Floats, term: Ints, numeric: Mask, design_effects: Floats
) -> Ints:
    """By forward selection among the `coded` columns (q + f, n), their squares, and the likeliest product.

    A false choice is expected about once in as many tables as there are candidates.
    """
    if sample.adjust is None:
        return np.empty(0, dtype=np.intp)
    share, bounded, measured = sample.weight / sample.total, drawn_in(coded[numeric]), term[numeric]
    size, owner = sample.total**2 / np.sum(sample.weight**2 / sample.draws), np.r_[term, measured]
    threshold = chdtri(1, 1 / (len(owner) + 1) ** 2) * design_effects[owner] / size

    def centred(values: Floats) -> Floats:
        return (values - (values @ share)[:, None]) * np.sqrt(share)

    found, candidates = [], centred(np.vstack([coded, bounded**2]))
    for target in centred(sample.adjust.T):
        left = candidates.copy()
        for _ in range(int(np.sqrt(sample.n_rows))):
            squares = np.einsum("jn,jn->j", left, left) + NEGLIGIBLE
            explained = (left @ target) ** 2 / (squares * (target @ target + NEGLIGIBLE))
            best = ranked(explained / threshold)[0]
            if explained[best] < threshold[best]:
                break
            found.append(owner[best])
            axis = left[best] / np.sqrt(squares[best])
            target = target - axis * (axis @ target)
            left -= np.outer(left @ axis, axis)
        if len(bounded) > 1:
            pair = _best_pair(bounded[:_MOST_MULTIPLIED], target * np.sqrt(share))
            (product,) = centred(bounded[pair].prod(axis=0, keepdims=True))
            # Pairs are about as many as the square of the columns, which doubles the threshold.
            needed = (
                2 * threshold[len(term) + pair].max() * (product @ product) * (target @ target + NEGLIGIBLE)
            )
            found += measured[pair].tolist() if (product @ target) ** 2 > needed else []
    return np.unique(np.array(found, dtype=np.intp))
