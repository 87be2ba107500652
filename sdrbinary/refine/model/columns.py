"""The columns that the directions combine: the predictors within their fences, then their far tails."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.linear_algebra import inverse_root
from sdrbinary.core.rounding import NEGLIGIBLE, TINY
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.refine import control
from sdrbinary.refine.model.curves import Curve


def drawn_in(values: Floats) -> Floats:
    """Standard values, levelling off at the soft limit."""
    return control.SOFT_LIMIT * np.tanh(values / control.SOFT_LIMIT)


def numeric_columns(sample: Sample) -> Mask:
    """The columns with more than two values that are the only such column of their term."""
    x = sample.x
    many = ((x > x.min(axis=0)) & (x < x.max(axis=0))).any(axis=0)
    return many & (np.bincount(sample.term, many)[sample.term] == 1)


@dataclass(frozen=True, eq=False)
class Recoding:
    """From the q columns of a sample to q + f: each within its fences and transformed, then the tails.

    A missing-value code, a typing error and a true extreme look alike. So a cell beyond a fence counts as
    lying on it, and a tail, with loadings of its own, lets the likelihood say where such rows belong. The
    tail rises from 0 at the fence to 1 twice as far out, so the risk has no cliff.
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
        centre = np.median(x, axis=0)
        distance = np.sort(np.abs(x - centre), axis=0)
        ties = np.sum(distance <= NEGLIGIBLE * distance[-1], axis=0)
        spread = np.take_along_axis(distance, np.minimum((ties + len(x)) // 2, len(x) - 1)[None], axis=0)[0]
        reach = np.where(numeric & (spread > 0), control.FENCE * spread, np.inf)
        # A whole number can lie exactly on a fence, and rounding must not put it beyond.
        beyond = reach * (1 + np.sqrt(NEGLIGIBLE))
        rising, steps = np.array([0.0, 1.0]), np.array([1.0, 2.0])
        tails = [
            Curve(int(j), centre[j] - reach[j] * steps[::-1], rising[::-1])
            for j in np.flatnonzero(x.min(axis=0) < centre - beyond)
        ] + [
            Curve(int(j), centre[j] + reach[j] * steps, rising)
            for j in np.flatnonzero(x.max(axis=0) > centre + beyond)
        ]
        return cls(centre - reach, centre + reach, tuple(tails))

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
        """(q + f, n) from `x` (n, q)."""
        recoded = np.empty((x.shape[1] + len(self.tails), len(x)))
        np.clip(x.T, self.lower[:, None], self.upper[:, None], out=recoded[: x.shape[1]])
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
        cls,
        recoding: Recoding,
        centre: Floats,
        variances: Floats,
        blocks: list[tuple[Ints, Floats]],
        n_rows: int,
    ) -> "Columns":
        """`blocks` are the columns to be whitened together, with their covariance."""
        # A tail counts one more far cell, or one just past the fence would be scaled up without bound.
        spare = (np.arange(len(centre)) >= len(recoding.lower)) / n_rows
        scale, mixings = np.sqrt(variances + spare) + TINY, []
        centre, transformed = centre.copy(), [transform.column for transform in recoding.transforms]
        centre[transformed], scale[transformed] = 0.0, 1.0  # a transform standardises itself
        for columns, covariance in blocks:
            correlation = (covariance + np.diag(spare[columns])) / np.outer(scale[columns], scale[columns])
            mixings.append((columns, _whitening(correlation, columns >= len(recoding.lower))))
        return cls(recoding, centre, scale, tuple(mixings))

    def __call__(self, x: Floats) -> Floats:
        """(q + f, n) from `x` (n, q)."""
        recoded = self.recoding(x)
        recoded -= self.centre[:, None]
        return self.from_recoded(recoded)

    def from_recoded(self, centred: Floats) -> Floats:
        """(q + f, any), in place."""
        centred /= self.scale[:, None]
        for columns, mixing in self.mixings:
            centred[columns] = mixing.T @ centred[columns]
        return centred

    def to_recoded(self, loadings: Floats) -> Floats:
        """From loadings (q + f, …) on these columns to loadings on the recoded ones, with the same scores."""
        recoded = loadings.copy()
        for columns, mixing in self.mixings:
            recoded[columns] = np.tensordot(mixing, loadings[columns], 1)
        return (recoded.T / self.scale).T


def _whitening(correlation: Floats, is_tail: Mask) -> Floats:
    """The symmetric one, once the tails are regressed out, which keeps each column near itself."""
    residuals = np.eye(len(correlation))
    if is_tail.any():
        residuals[np.ix_(is_tail, ~is_tail)] = -np.linalg.lstsq(
            correlation[np.ix_(is_tail, is_tail)], correlation[np.ix_(is_tail, ~is_tail)], rcond=None
        )[0]
    whitening = residuals @ inverse_root(residuals.T @ correlation @ residuals)
    return whitening * np.where(is_tail, control.FAR_SCALE, 1.0)
