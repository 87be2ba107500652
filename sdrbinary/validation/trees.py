"""One round of gradient boosting on binned columns, with Newton's leaves (Chen and Guestrin, 2016, 2.2).

scikit-learn's boosting spends more on the overhead of a hundred rounds than wOPG does on a whole small fit.
"""

import numpy as np
from numpy.typing import NDArray

from sdrbinary.core.compiling import compiled
from sdrbinary.core.sample import Floats, Ints

Bins = NDArray[np.uint8]

_MOST_BINS = 64
_ROWS_IN_A_BIN = 4
_LEAF_PENALTY = 1.0
"""λ of their equation (5), which shrinks the value of a leaf with little curvature."""
_TIE = 1 + 1e-9
"""A split must beat the best so far by this factor, so that rounding does not choose between equal ones."""


def binned(x: Floats, n_known: int) -> tuple[Bins, Ints]:
    """(p, n) codes by the quantiles of the first `n_known` rows, and the number of bins in each column."""
    codes, sizes = np.empty(x.shape[::-1], dtype=np.uint8), np.empty(x.shape[1], dtype=np.intp)
    n_edges = int(np.clip(n_known // _ROWS_IN_A_BIN, 2, _MOST_BINS - 1))
    ranks = np.linspace(0, n_known - 1, n_edges, endpoint=False).astype(np.intp)
    for j, ordered in enumerate(np.sort(x[:n_known].T, axis=1)):
        # An edge lies halfway to the next value, so that no rounding moves a new row across it.
        above = np.unique(ordered.searchsorted(ordered[ranks], "right"))
        above = above[above < n_known]
        codes[j] = (ordered[above - 1] / 2 + ordered[above] / 2).searchsorted(x[:, j])
        sizes[j] = len(above) + 1
    return codes, sizes


@compiled
def _best_split(
    bins: Bins, sizes: Ints, columns: Ints, rows: Ints, slopes: Floats, leaf: int, sums: Floats
) -> tuple[int, int]:
    """The column and the last bin on the left, by their equation (7), or -1. `slopes` (n, 2) are g and h."""
    total, curvature = 0.0, 2 * _LEAF_PENALTY
    for i in rows:
        total, curvature = total + slopes[i, 0], curvature + slopes[i, 1]
    best, found = total**2 / (curvature - _LEAF_PENALTY), (-1, -1)
    for j in columns:
        sums[: sizes[j]] = 0.0
        codes = bins[j]
        for i in rows:
            code = codes[i]
            sums[code, 0] += slopes[i, 0]
            sums[code, 1] += slopes[i, 1]
            sums[code, 2] += 1.0
        g, h, n_left = 0.0, _LEAF_PENALTY, 0.0
        for code in range(sizes[j] - 1):
            g, h, n_left = g + sums[code, 0], h + sums[code, 1], n_left + sums[code, 2]
            if n_left > len(rows) - leaf:
                break
            gain = g**2 * (curvature - h) + (total - g) ** 2 * h
            if n_left >= leaf and gain > _TIE * best * h * (curvature - h):
                best, found = gain / (h * (curvature - h)), (j, code)
    return found


@compiled
def _parted(rows: Ints, codes: Bins, last: int, spare: Ints) -> int:
    """Move the rows whose code is at most `last` to the front, in their order, and count them."""
    n_left = n_right = 0
    for i in rows:
        rows[n_left] = spare[n_right] = i
        is_left = int(codes[i] <= last)
        n_left, n_right = n_left + is_left, n_right + 1 - is_left
    for k in range(n_right):
        rows[n_left + k] = spare[k]
    return n_left


@compiled
def add_tree(
    bins: Bins,
    sizes: Ints,
    columns: Ints,
    order: Ints,
    n_train: int,
    slopes: Floats,
    depth: int,
    leaf: int,
    rate: float,
    scores: Floats,
) -> None:
    """Grow a tree on the first `n_train` rows of `order`, and add `rate` times it to the `scores` of all."""
    order, spare, sums = order.copy(), np.empty(len(order), np.intp), np.empty((_MOST_BINS, 3))
    # A node is a run of the training rows in `order`, a run of the others, and its depth.
    nodes = [(0, n_train, n_train, len(order), 0)]
    while nodes:
        start, stop, first, end, level = nodes.pop()
        train, others, column, last = order[start:stop], order[first:end], -1, -1
        if level < depth and len(train) >= 2 * leaf:
            column, last = _best_split(bins, sizes, columns, train, slopes, leaf, sums)
        if column >= 0:
            middle = start + _parted(train, bins[column], last, spare)
            between = first + _parted(others, bins[column], last, spare)
            nodes.append((start, middle, first, between, level + 1))
            nodes.append((middle, stop, between, end, level + 1))
            continue
        total, curvature = 0.0, _LEAF_PENALTY
        for i in train:
            total, curvature = total + slopes[i, 0], curvature + slopes[i, 1]
        for i in train:
            scores[i] -= rate * total / curvature
        for i in others:
            scores[i] -= rate * total / curvature
