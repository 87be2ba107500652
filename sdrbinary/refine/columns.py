"""The columns that the directions combine: the predictors along their curves, and marks of far cells."""

from dataclasses import dataclass, field, replace

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Mask, Sample, stride
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.refine import control

Curves = dict[int, tuple[Floats, Floats]]
"""By column: the knots and the values of an increasing, piecewise linear function, level beyond its ends."""


def along_curves(x: Floats, curves: Curves) -> Floats:
    """`x` itself if no cell moves."""
    moved = x
    for column, (knots, values) in curves.items():
        moved = x.copy() if moved is x else moved
        moved[:, column] = np.interp(x[:, column], knots, values)
    return moved


def soft_squares(values: Floats) -> Floats:
    """Of standard values: their squares, levelling off so that no row dominates."""
    squares = values * values
    return squares / (1 + squares / 8)


@dataclass(frozen=True, eq=False)
class Recoding:
    """From the q columns of a sample to q + f: each within its fences and along its curve, then the marks.

    A missing-value code, a typing error and a true extreme look alike. So a cell beyond a fence counts as
    lying on it, and a mark with loadings of its own lets the likelihood say where such rows belong.
    """

    lower: Floats
    upper: Floats
    """(q,): the fences."""
    marked: Ints
    """(f,): the column of each mark."""
    side: Floats
    """(f,): +1 for a mark of cells above the upper fence, and -1 for one of cells below the lower."""
    curves: Curves = field(default_factory=dict)

    @classmethod
    def none(cls, q: int) -> "Recoding":
        return cls(np.full(q, -np.inf), np.full(q, np.inf), np.empty(0, dtype=np.intp), np.empty(0))

    @classmethod
    def of(cls, x: Floats, numeric: Mask) -> "Recoding":
        centre, spread = _robust_scale(x[:: stride(len(x), 2 * control.SEARCH_ROWS)])
        reach = np.where(numeric, control.FENCE * spread, np.inf)
        lower, upper = centre - reach, centre + reach
        below, above = np.flatnonzero(x.min(axis=0) < lower), np.flatnonzero(x.max(axis=0) > upper)
        return cls(lower, upper, np.r_[below, above], np.repeat([-1.0, 1.0], [len(below), len(above)]))

    def marks(self, x: Floats) -> Floats:
        fence = np.where(self.side > 0, self.upper[self.marked], self.lower[self.marked])
        return ((x[:, self.marked] - fence) * self.side > 0).astype(float)

    def __call__(self, x: Floats) -> Floats:
        inside = along_curves(np.clip(x, self.lower, self.upper), self.curves)
        return np.hstack([inside, self.marks(x)]) if len(self.marked) else inside


def _robust_scale(x: Floats) -> tuple[Floats, Floats]:
    """The median, and a spread that ignores cells equal to it, so that a mostly-zero column has one.

    It is from the 90th centile of the distances, which allows for a long tail, unless a code in over a tenth
    of the cells has put that centile far beyond their median.
    """
    centre = np.median(x, axis=0)
    distance = np.sort(np.abs(x - centre), axis=0)
    ties = np.sum(distance <= 1e-13 * distance[-1], axis=0)
    position = np.minimum(ties + (np.array([[0.5], [0.9]]) * (len(x) - 1 - ties)).astype(int), len(x) - 1)
    median, high = np.take_along_axis(distance, position, axis=0)
    spread = np.minimum(high / 1.645, 3 * median)
    return centre, np.where(spread > 0, spread, np.inf)


def numeric_columns(sample: Sample) -> Mask:
    """The columns with more than two values that are the only such column of their term."""
    x = sample.x[:: stride(len(sample.x), 10 * control.SEARCH_ROWS)]
    many = ((x > x.min(axis=0)) & (x < x.max(axis=0))).any(axis=0)
    return many & (np.bincount(sample.term, many)[sample.term] == 1)


@dataclass(frozen=True, eq=False)
class Columns:
    """The recoded columns, centred and whitened within each term, so that no coding of a term matters."""

    recoding: Recoding
    centre: Floats
    scale: Floats
    mixings: tuple[tuple[Ints, Floats], ...]
    """For each term of several columns: those columns, and the matrix that whitens them once scaled."""
    numeric: Mask
    term: Ints

    @classmethod
    def of(cls, sample: Sample, curves: Curves, standardized: bool) -> tuple["Columns", Sample]:
        """Also the sample in these columns. Columns that were not standardised are only centred."""
        numeric, q = numeric_columns(sample), sample.x.shape[1]
        recoding = Recoding.of(sample.x, numeric) if standardized else Recoding.none(q)
        recoding = replace(recoding, curves=curves)
        term = np.r_[sample.term, sample.term[recoding.marked]]
        sizes = np.bincount(term)
        if sizes.max() == 1 and not curves and abs(sample.weight @ sample.x).max() < 1e-9 * sample.total:
            return cls(
                recoding, np.zeros(q), np.ones(q), (), numeric, term
            ), sample  # a tall table is not copied
        x, share = recoding(sample.x), sample.weight / sample.total
        centre = share @ x
        x -= centre
        scale = np.sqrt(np.einsum("n,nj,nj->j", share, x, x)) if standardized else np.ones(q)
        x /= scale
        mixings = []
        for columns in (
            np.flatnonzero(term == number) for number in np.flatnonzero((sizes > 1) & standardized)
        ):
            part = x[:, columns]
            mixings.append((columns, _whitening((part.T * share) @ part, columns >= q)))
            x[:, columns] = part @ mixings[-1][1]
        numeric = np.pad(numeric, (0, len(term) - q))
        return cls(recoding, centre, scale, tuple(mixings), numeric, term), replace(sample, x=x, term=term)

    def __call__(self, x: Floats) -> Floats:
        coded = (self.recoding(x) - self.centre) / self.scale
        for columns, mixing in self.mixings:
            coded[:, columns] = coded[:, columns] @ mixing
        return coded

    def to_recoded(self, loadings: Floats) -> Floats:
        """From loadings (q + f, …) on these columns to loadings on the recoded ones, with the same scores."""
        recoded = loadings.copy()
        for columns, mixing in self.mixings:
            recoded[columns] = np.tensordot(mixing, loadings[columns], 1)
        return (recoded.T / self.scale).T


def _whitening(covariance: Floats, is_mark: Mask) -> Floats:
    """The symmetric one, once the marks are regressed out, which keeps each column near itself."""
    residuals = np.eye(len(covariance))
    residuals[np.ix_(is_mark, ~is_mark)] = -np.linalg.lstsq(
        covariance[np.ix_(is_mark, is_mark)], covariance[np.ix_(is_mark, ~is_mark)], rcond=None
    )[0]
    spectrum = Spectrum.of_matrix(residuals.T @ covariance @ residuals)
    kept = spectrum.values > 1e-12
    vectors = spectrum.vectors[:, kept]
    return (
        residuals
        @ (vectors / np.sqrt(spectrum.values[kept]))
        @ vectors.T
        * np.where(is_mark, control.FAR_SCALE, 1.0)
    )
