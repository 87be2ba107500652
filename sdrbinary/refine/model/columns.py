"""The columns that the directions combine: the predictors within their fences, then their far tails."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sdrbinary.core.linear_algebra import inverse_root
from sdrbinary.core.rounding import NEGLIGIBLE, TINY
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.refine import control
from sdrbinary.refine.model.curves import Curve


def drawn_in(values: Floats) -> Floats:
    """Standard values, levelling off at the soft limit."""
    drawn = values / control.SOFT_LIMIT
    np.tanh(drawn, out=drawn)
    drawn *= control.SOFT_LIMIT
    return drawn


def numeric_columns(sample: Sample) -> Mask:
    """The columns with more than two values that are the only such column of their term."""
    x = sample.x
    many = ((x > x.min(axis=0)) & (x < x.max(axis=0))).any(axis=0)
    return many & (np.bincount(sample.term, many)[sample.term] == 1)


@dataclass(frozen=True, eq=False)
class Recoding:
    """From the q columns of a sample to q + f: each within its fences and transformed, then the tails.

    A missing-value code, a typing error and a true extreme look alike. So a far cell counts as the last
    ordinary one, which is the fence, and a tail with loadings of its own lets the likelihood move such rows
    from there. The tail rises from 0 at the fence, so the risk has no cliff, and is level past the last row.
    """

    lower: Floats
    upper: Floats
    """(q,): the fences."""
    tails: tuple[Curve, ...] = ()
    transforms: tuple[Curve, ...] = ()

    @classmethod
    def none(cls, q: int) -> "Recoding":
        return cls(np.full(q, -np.inf), np.full(q, np.inf))

    @classmethod
    def of(cls, x: Floats, numeric: Mask) -> "Recoding":
        """The spread ignores cells equal to the median, so that a mostly-zero column has one."""
        ordered = np.array(x.T, order="C")
        ordered.sort()  # quicker than selecting, along contiguous columns
        centre = (ordered[:, len(x) // 2] + ordered[:, (len(x) - 1) // 2]) / 2
        distance = ordered - centre[:, None]
        np.abs(distance, out=distance).sort()
        ties = np.count_nonzero(distance <= NEGLIGIBLE * distance[:, -1:], axis=1)
        spread = distance[np.arange(len(centre)), np.minimum((ties + len(x)) // 2, len(x) - 1)]
        reach = np.where(numeric & (spread > 0), control.FENCE * spread, np.inf)
        # A whole number can lie exactly on a fence, and rounding must not put it beyond.
        beyond = reach * (1 + np.sqrt(NEGLIGIBLE))
        fences, tails = {-1: centre - reach, 1: centre + reach}, []
        for side, outermost in ((-1, ordered[:, 0]), (1, ordered[:, -1])):
            for j in np.flatnonzero(side * (outermost - centre) > beyond).tolist():
                out = side * (ordered[j] - centre[j])
                fence, end = out[out <= beyond[j]].max(), min(out.max(), 2 * reach[j])
                heights = np.array([0.0, (end - fence) / (2 * reach[j] - fence)])
                fences[side][j] = centre[j] + side * fence
                tails.append(Curve(j, (centre[j] + side * np.array([fence, end]))[::side], heights[::side]))
        return cls(fences[-1], fences[1], tuple(tails))

    @property
    def tailed(self) -> Ints:
        """(f,): the column of each tail."""
        return np.array([tail.column for tail in self.tails], dtype=np.intp)

    def transformed(self, x: Floats) -> Floats:
        """(n, q): `x` itself if there are no transforms."""
        moved = x.copy() if self.transforms else x
        for transform in self.transforms:
            moved[:, transform.column] = transform(x)
        return moved

    def __call__(self, x: Floats) -> Floats:
        """(q + f, n) from `x` (n, q). It lies in memory as `x` does, since transposing is slow."""
        recoded = np.empty((len(x), x.shape[1] + len(self.tails))).T
        np.clip(x, self.lower, self.upper, out=recoded[: x.shape[1]].T)
        for transform in self.transforms:
            recoded[transform.column] = transform(x)
        for row, tail in enumerate(self.tails, x.shape[1]):
            recoded[row] = tail(x)
        return recoded


def bulk_scales(source: RowSource) -> Floats:
    """(q,): for a column with far cells, the standard deviation of its other cells; for the rest, one."""
    summary, scales = source.spread(control.SUMMARY_ROWS), np.ones(len(source.term))
    recoding = Recoding.of(summary.x, numeric_columns(summary))
    for column in np.unique(recoding.tailed):
        values = summary.x[:, column]
        is_far = np.any(
            [tail.at(values) > np.sqrt(NEGLIGIBLE) for tail in recoding.tails if tail.column == column],
            axis=0,
        )
        scales[column] = np.sqrt(np.cov(values[~is_far], aweights=summary.weight[~is_far], ddof=0))
    return scales


@dataclass(frozen=True, eq=False)
class Columns:
    """The recoded columns, centred and whitened within each term, so that no coding of a term matters."""

    recoding: Recoding
    centre: Floats
    scale: Floats
    """(q + f,) each."""
    mixings: tuple[tuple[Ints, Floats], ...] = ()
    """For each term of several columns: those columns, and the matrix that whitens them once scaled."""

    @classmethod
    def none(cls, q: int) -> "Columns":
        return cls(Recoding.none(q), np.zeros(q), np.ones(q))

    @classmethod
    def standardizing(
        cls, recoding: Recoding, centre: Floats, variances: Floats, blocks: list[tuple[Ints, Floats]]
    ) -> "Columns":
        """`blocks` are the columns to be whitened together, with their covariance."""
        scale = np.sqrt(variances) + TINY
        # A tail is not standardised, or the fewer its rows, the freer they would be.
        scale[len(recoding.lower) :] = 1 / control.FAR_SCALE
        centre, transformed = centre.copy(), [transform.column for transform in recoding.transforms]
        centre[transformed], scale[transformed] = 0.0, 1.0  # a transform standardises itself
        mixings = ((own, inverse_root(block / np.outer(scale[own], scale[own]))) for own, block in blocks)
        return cls(recoding, centre, scale, tuple(mixings))

    def __call__(self, x: Floats) -> Floats:
        """(q + f, n) from `x` (n, q)."""
        return self.from_recoded(np.subtract(self.recoding(x), self.centre[:, None], order="C"))

    def from_recoded(self, centred: Floats) -> Floats:
        """(q + f, any), in place."""
        centred /= self.scale[:, None]
        for columns, mixing in self.mixings:
            centred[columns] = mixing.T @ centred[columns]
        return centred

    def to_recoded(self, loadings: Floats) -> Floats:
        """From loadings (q + f, …) on these columns to loadings on the recoded ones, with the same scores."""
        return (_by_block(loadings, self.mixings).T / self.scale).T


@dataclass(frozen=True, eq=False)
class LoadingScale:
    """The columns that reported loadings are for: the sample's, with each factor's whitened among themselves.

    A factor's loadings then have the same length under every coding, so they leave the others' alone.
    """

    blocks: tuple[tuple[Ints, Floats], ...] = ()
    """A factor's columns, and the matrix from its loadings to its slopes on them."""

    @classmethod
    def of(cls, columns: Columns, numeric: Mask) -> "LoadingScale":
        factors = ((own, mixing) for own, mixing in columns.mixings if not numeric[own].any())
        return cls(tuple((own, mixing / columns.scale[own, None]) for own, mixing in factors))

    def slopes(self, loadings: Floats) -> Floats:
        """(q, …): on the sample's columns, with the same scores as `loadings` (q, …)."""
        return _by_block(loadings, self.blocks)

    def loadings(self, slopes: Floats) -> Floats:
        """The reverse."""
        return _by_block(slopes, self._inverses)

    def bounds(self, q: int) -> Floats:
        """(q,): the largest slope on each column that loadings of unit length can have."""
        bounds = np.ones(q)
        for own, matrix in self.blocks:
            bounds[own] = np.linalg.norm(matrix, axis=1)
        return bounds

    @cached_property
    def _inverses(self) -> tuple[tuple[Ints, Floats], ...]:
        return tuple(
            (own, np.asarray(np.linalg.pinv(matrix, NEGLIGIBLE), float)) for own, matrix in self.blocks
        )


def _by_block(values: Floats, blocks: tuple[tuple[Ints, Floats], ...]) -> Floats:
    """With each block's rows multiplied by its matrix."""
    mixed = values.copy()
    for rows, matrix in blocks:
        mixed[rows] = np.tensordot(matrix, values[rows], 1)
    return mixed
