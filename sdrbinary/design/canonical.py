"""Standardise, merge identical rows, and put the rows in an order that depends on nothing arbitrary."""

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.core.threads import row_blocks

_BLOCK_CELLS = 1 << 16
_TIE = 1e-6
"""Keys closer than this, relative to their size, may differ by rounding alone: a shift of 1e9 leaves 1e-7."""
_ROUNDS = 16


def blocks_of(matrix: Floats) -> list[slice]:
    """Row blocks that fit the cache."""
    return row_blocks(len(matrix), max(16, _BLOCK_CELLS // max(1, matrix.shape[1])))


def standardized(x: Floats, weight: Floats, unit_variance: bool) -> tuple[Floats, Floats, Floats, Mask]:
    """A centred copy of the columns that vary, with the means and scales of all, and which ones vary."""
    low, high = x.min(axis=0), x.max(axis=0)
    varies = high - low > 4 * np.finfo(float).eps * np.maximum(np.abs(low), np.abs(high))
    # Working on (x - low) / range keeps the digits of a shifted column, and the squares of any from overflow.
    span = (high - low)[varies] if unit_variance else np.ones(varies.sum())
    z = np.empty((len(x), len(span)))
    share, centre, variance = weight / weight.sum(), np.zeros(len(span)), np.zeros(len(span))
    columns = slice(None) if varies.all() else varies
    for rows in blocks_of(x):
        np.subtract(x[rows][:, columns], low[columns], out=z[rows])
        z[rows] /= span
        centre += share[rows] @ z[rows]
    for rows in blocks_of(z):
        z[rows] -= centre
        variance += share[rows] @ z[rows] ** 2
    means, scales = low.copy(), np.ones(len(low))
    means[varies] += centre * span
    if unit_variance:
        z /= np.sqrt(variance)
        scales[varies] = np.sqrt(variance) * span
    return z, means, scales, varies


def _first_copy(z: Floats, y: Floats) -> Ints:
    """For each row, the first row identical to it."""
    multipliers = np.random.default_rng(0).integers(2**64, size=z.shape[1], dtype=np.uint64) | np.uint64(1)
    digest = (y > 0).astype(np.uint64)
    for rows in blocks_of(z):
        bits = (z[rows] + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
        digest[rows] += (bits ^ (bits >> np.uint64(31))) @ multipliers
    codes = pd.factorize(digest)[0]
    own = np.arange(len(z))
    first = own[np.r_[True, np.diff(np.maximum.accumulate(codes)) > 0]][codes]
    copies = own[first != own]
    for part in row_blocks(len(copies), 4096):
        suspects = copies[part]
        collided = (z[suspects] != z[first[suspects]]).any(axis=1) | (y[suspects] != y[first[suspects]])
        first[suspects[collided]] = suspects[collided]
    return first


def _invariant_order(z: Floats, y: Floats, weight: Floats) -> Ints:
    """Order the rows of positive weight by norm, and break ties by inner products with the other rows.

    Each key is a function of inner products between rows and of products of labels, so permuting or
    rotating the columns, or swapping the classes, leaves it as it was. Ties that outlast two rounds are
    taken for a symmetry of the table, which maps the tied rows to each other, so any of them may go first.
    """
    share = weight / weight.sum()
    squares = np.einsum("ij,ij->i", z, z)
    unit = (share @ squares) / z.shape[1]
    key = signature = np.sqrt(squares / unit)
    order = np.flatnonzero(weight)
    tied = np.arange(len(order))  # places in `order`
    group = np.zeros(len(order), dtype=np.intp)
    stalls = 0
    for _ in range(_ROUNDS):
        rows = order[tied]
        by_key = np.argsort(key[rows])
        rows = order[tied] = rows[by_key[np.argsort(group[by_key], kind="stable")]]
        tolerance = _TIE * max(1.0, np.sqrt(share @ key**2))
        starts = np.r_[True, (np.diff(group) != 0) | (np.diff(key[rows]) > tolerance)]
        stalls = stalls + 1 if starts.sum() == 1 + np.count_nonzero(np.diff(group)) else 0
        alone = starts & np.r_[starts[1:], True]
        tied, group = tied[~alone], np.cumsum(starts)[~alone]
        if len(tied) == 0:
            break
        # A smooth mark, unlike a rank, changes little when rounding moves another row.
        mark = share * (1.5 + np.cos(3 * signature))
        if stalls > 1:
            mark[order[tied[0]]] += 1 / np.e
        pulls = z @ (np.stack([mark, mark * y]) @ z / unit).T
        key = pulls[:, 0] + y * (pulls[:, 1] / np.sqrt(2) + (mark @ y) / np.pi)
        if stalls == 1:  # squared inner products cost more, and see the interactions of a designed experiment
            key += y * np.einsum("ij,ij->i", np.linalg.multi_dot([z, z.T * (mark * y), z]), z) / unit**2
        signature = signature + key
    return order


def canonical_rows(z: Floats, y: Floats, weight: Floats) -> tuple[Ints, Floats, Ints]:
    """The distinct rows in order, their total weights, and the place of every row among them."""
    first = _first_copy(z, y)
    merged = np.asarray(np.bincount(first, weight, len(z)), dtype=float)
    order = _invariant_order(z, y, merged)
    place = np.empty(len(z), dtype=np.intp)
    place[order] = np.arange(len(order))
    return order, merged[order], place[first]
