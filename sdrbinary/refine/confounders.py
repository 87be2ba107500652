"""The terms that predict an adjusting column. Dropping one would bias that column's coefficient, however
little it adds to the fit: this is the double selection of Belloni, Chernozhukov and Hansen (2014)."""

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Mask, Sample, stride
from sdrbinary.refine import control
from sdrbinary.refine.columns import soft_squares


def confounding_terms(sample: Sample, numeric: Mask, design_effects: Floats) -> Ints:
    """By forward selection among the columns and their squares, at Bonferroni's threshold."""
    if sample.adjust is None:
        return np.empty(0, dtype=np.intp)
    part = sample.take(np.arange(0, len(sample.x), stride(len(sample.x), 10 * control.SEARCH_ROWS)))
    assert part.adjust is not None
    share = part.weight / part.total
    term = np.r_[sample.term, sample.term[numeric]]
    size = part.total**2 / np.sum(part.weight**2 / part.draws)
    threshold = (2 * np.log(len(term)) + 2 * control.MARGIN) * design_effects[term] / size

    def centred(values: Floats) -> Floats:
        return (values - share @ values) * np.sqrt(share)[:, None]

    found = []
    for target in centred(part.adjust).T:
        left = centred(np.hstack([part.x, soft_squares(part.x[:, numeric])]))
        for _ in range(len(part.x) // 10):
            squares = np.einsum("nj,nj->j", left, left) + 1e-9
            explained = (target @ left) ** 2 / (squares * (target @ target + 1e-9))
            best = int(np.argmax(explained / threshold))
            if explained[best] < threshold[best]:
                break
            found.append(term[best])
            axis = left[:, best] / np.sqrt(squares[best])
            target = target - axis * (axis @ target)
            left -= np.outer(axis, axis @ left)
    return np.unique(np.array(found, dtype=np.intp))
