"""The terms that predict an adjusting column.

Dropping one would bias that column's coefficient, however little it adds to the fit. Keeping them is the
double selection of Belloni, Chernozhukov and Hansen (2014).
"""

import numpy as np
from scipy.special import chdtri

from sdrbinary.core.rounding import NEGLIGIBLE, ranked
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.refine.model.columns import drawn_in


def confounding_terms(
    sample: Sample, coded: Floats, term: Ints, numeric: Mask, design_effects: Floats
) -> Ints:
    """By forward selection among the `coded` columns (q + f, n) and their squares.

    A false choice is expected about once in as many tables as there are candidates.
    """
    if sample.adjust is None:
        return np.empty(0, dtype=np.intp)
    share, term = sample.weight / sample.total, np.r_[term, term[numeric]]
    size = sample.total**2 / np.sum(sample.weight**2 / sample.draws)
    threshold = chdtri(1, 1 / (len(term) + 1) ** 2) * design_effects[term] / size

    def centred(values: Floats) -> Floats:
        return (values - (values @ share)[:, None]) * np.sqrt(share)

    found, candidates = [], centred(np.vstack([coded, drawn_in(coded[numeric]) ** 2]))
    for target in centred(sample.adjust.T):
        left = candidates.copy()
        for _ in range(int(np.sqrt(sample.n_rows))):
            squares = np.einsum("jn,jn->j", left, left) + NEGLIGIBLE
            explained = (left @ target) ** 2 / (squares * (target @ target + NEGLIGIBLE))
            best = ranked(explained / threshold)[0]
            if explained[best] < threshold[best]:
                break
            found.append(term[best])
            axis = left[best] / np.sqrt(squares[best])
            target = target - axis * (axis @ target)
            left -= np.outer(left @ axis, axis)
    return np.unique(np.array(found, dtype=np.intp))
