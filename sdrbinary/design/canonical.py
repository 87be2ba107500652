"""Standardise, merge identical rows, and put the rows in an order that depends on nothing arbitrary."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.core.threads import row_blocks

_BLOCK_CELLS = 1 << 16
_SIDE_BY_SIDE = 128
_TIE = 1e-6
"""Keys closer than this, relative to their size, may differ by rounding alone: a shift of 1e9 leaves 1e-7."""
_ROUNDS = 16
_WHITENING_ROWS = 2048
_RANK_CUT = 1e-10


def blocks_of(matrix: Floats) -> list[slice]:
    """Row blocks that fit the cache."""
    return row_blocks(len(matrix), max(16, _BLOCK_CELLS // max(1, matrix.shape[1])))


def is_varying(low: Floats, high: Floats) -> Mask:
    """Whether the extremes of columns differ by more than rounding."""
    with np.errstate(invalid="ignore"):
        return high - low > 4 * np.finfo(float).eps * np.maximum(np.abs(low), np.abs(high))


def extremes(x: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest of each column."""
    # NumPy reduces a row at a time, which is slow if rows are short. So several are laid side by side.
    fold = _SIDE_BY_SIDE if x.flags.c_contiguous and len(x) > _SIDE_BY_SIDE > x.shape[1] else 1
    body, rest = x[: len(x) - len(x) % fold].reshape(-1, fold * x.shape[1]), x[len(x) - len(x) % fold :]
    low, high = (np.vstack([end.reshape(fold, -1), rest]) for end in (body.min(axis=0), body.max(axis=0)))
    return low.min(axis=0), high.max(axis=0)


def standardized(
    x: Floats, weight: Floats, unit_variance: bool, ends: tuple[Floats, Floats] | None = None
) -> tuple[Floats, Floats, Floats, Mask]:
    """A centred copy of the columns that vary, with the means and scales of all, and which ones vary."""
    low, high = ends or extremes(x)
    varies = is_varying(low, high)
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


def _first_copy(parts: Sequence[Floats]) -> Ints:
    """For each row, the first row that is identical to it in all these matrices."""
    rng, own = np.random.default_rng(0), np.arange(len(parts[0]))
    digest = np.zeros(len(own), dtype=np.uint64)
    for part in parts:
        multipliers = rng.integers(2**64, size=part.shape[1], dtype=np.uint64) | np.uint64(1)
        for rows in blocks_of(part):
            bits = (part[rows] + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
            digest[rows] += (bits ^ (bits >> np.uint64(31))) @ multipliers
    if np.diff(np.sort(digest)).all():  # as is usual, and sorting is much quicker than a hash table
        return own
    codes = pd.factorize(digest)[0]
    first = own[np.r_[True, np.diff(np.maximum.accumulate(codes)) > 0]][codes]
    copies = own[first != own]
    for some in row_blocks(len(copies), 4096):
        suspects = copies[some]
        differ = [(part[suspects] != part[first[suspects]]).any(axis=1) for part in parts]
        collided = suspects[np.logical_or.reduce(differ)]
        first[collided] = collided
    return first


class _Whitened:
    """Inner products of centred rows once each term is whitened, which no recoding of a term changes.

    The whitened matrix itself is never formed, since that would be one more copy of the table.
    """

    def __init__(self, z: Floats, term: Ints, share: Floats) -> None:
        groups = [np.flatnonzero(term == number) for number in np.flatnonzero(np.bincount(term) > 1)]
        blocks = row_blocks(len(z), _WHITENING_ROWS) if groups else []
        covariances = [np.zeros((len(columns), len(columns))) for columns in groups]
        for rows in blocks:
            weighted = z[rows].T * np.sqrt(share[rows])
            for columns, covariance in zip(groups, covariances, strict=True):
                covariance += (part := weighted[columns]) @ part.T
        inverses = (np.linalg.pinv(covariance, _RANK_CUT, hermitian=True) for covariance in covariances)
        self.z, self.inverses = z, list(zip(groups, inverses, strict=True))
        self.squares = np.einsum("ij,ij->i", z, z)
        for rows in blocks:
            self.squares[rows] = np.einsum("ij,ij->i", self.dual(z[rows]), z[rows])

    def dual(self, rows: Floats) -> Floats:
        """Vectors whose plain inner products with z are the whitened ones of these rows."""
        columns = rows.T.copy()
        for place, inverse in self.inverses:
            columns[place] = inverse @ columns[place]
        return columns.T

    def pulls(self, mark: Floats, label: Ints) -> Floats:
        """For each row, the marked sum of its inner products with the rows; its class counts more."""
        classes, blocks = np.arange(label.max() + 1)[:, None], blocks_of(self.z)
        sums = np.zeros((len(classes), self.z.shape[1]))
        for rows in blocks:
            sums += ((label[rows] == classes) * mark[rows]) @ self.z[rows]
        vectors = self.dual(sums.sum(axis=0) + np.sqrt(2) * sums)
        return np.concatenate(
            [((vectors @ self.z[rows].T) * (label[rows] == classes)).sum(axis=0) for rows in blocks]
        )

    def squared_pulls(self, mark: Floats, label: Ints, rows: Ints) -> Floats:
        """For these rows, the marked sum of squared inner products with the rows of their class."""
        pulls = np.empty(len(rows))
        for k in np.unique(label[rows]):
            asked, members = self.dual(self.z[rows[label[rows] == k]]), self.z[label == k]
            weighted = np.linalg.multi_dot([asked, members.T * mark[label == k], members])
            pulls[label[rows] == k] = np.einsum("ij,ij->i", weighted, asked)
        return pulls


def _invariant_order(
    parts: Sequence[_Whitened], label: Ints, groupings: Sequence[Ints], weight: Floats
) -> Ints:
    """Order the rows of positive weight by norm, and break ties by inner products with the other rows.

    Each key is a function of inner products between rows, and of which rows share a class or a group. So
    permuting or rotating the columns, recoding a term, or renaming classes or groups leaves it as it was.
    Ties that outlast two rounds are taken for a symmetry of the table, which maps the tied rows to each
    other, so any of them may go first. The earliest in the table does, since rounding must not choose.
    """
    share = weight / weight.sum()
    squares = sum((part.squares for part in parts[1:]), parts[0].squares)
    unit = (share @ squares) / sum(part.z.shape[1] for part in parts)
    key = signature = np.sqrt(squares / unit)
    order = np.flatnonzero(weight)
    tied = np.arange(len(order))  # places in `order`
    group = np.zeros(len(order), dtype=np.intp)
    stalls = 0
    for _ in range(_ROUNDS):
        rows = order[tied]
        keys = key[rows]
        by_key = np.argsort(group + keys / (4 * np.abs(keys).max() + 1))  # within each group, in one sort
        order[tied], keys = rows[by_key], keys[by_key]
        tolerance = _TIE * max(1.0, np.sqrt(share @ key**2))
        starts = np.r_[True, (np.diff(group) != 0) | (np.diff(keys) > tolerance)]
        stalls = stalls + 1 if starts.sum() == 1 + np.count_nonzero(np.diff(group)) else 0
        alone = starts & np.r_[starts[1:], True]
        tied, group = tied[~alone], np.cumsum(starts)[~alone]
        order[tied] = np.sort(group * len(label) + order[tied]) - group * len(label)
        if len(tied) == 0:
            break
        # A smooth mark, unlike a rank, changes little when rounding moves another row.
        mark = share * (1.5 + np.cos(3 * signature))
        if stalls > 1:
            mark[order[tied[0]]] += 1 / np.e
        key = np.bincount(label, mark)[label] / np.pi + sum(part.pulls(mark, label) for part in parts) / unit
        for codes in groupings:
            key += np.log(np.bincount(codes, mark)[codes])
        if stalls == 1:  # squared inner products cost more, and see the interactions of a designed experiment
            key[order[tied]] += parts[0].squared_pulls(mark, label, order[tied]) / unit**2
        signature = signature + key
    return order


def canonical_rows(
    parts: Sequence[tuple[Floats, Ints]], label: Ints, groupings: Sequence[Ints], weight: Floats
) -> tuple[Ints, Ints]:
    """The distinct rows in order, and the place of every row among them.

    Each of the `parts` is a centred matrix with the term of each of its columns. Rows that differ in one of
    the `groupings`, such as the clusters or the strata, are never merged.
    """
    codes = np.column_stack([label, *groupings]).astype(float)
    first = _first_copy([*(z for z, _ in parts), codes])
    merged = np.asarray(np.bincount(first, weight, len(label)), dtype=float)
    whitened = [_Whitened(z, term, weight / weight.sum()) for z, term in parts]
    order = _invariant_order(whitened, label, groupings, merged)
    place = np.empty(len(label), dtype=np.intp)
    place[order] = np.arange(len(order))
    return order, place[first]
