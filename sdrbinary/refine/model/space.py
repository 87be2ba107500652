"""The columns that a model may use, and the rows that it is fitted on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sdrbinary.core.blocks import over_blocks as over_blocks
from sdrbinary.core.blocks import sum_over_blocks as sum_over_blocks
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.refine.model.family import Multinomial, family_of


@dataclass(frozen=True, eq=False)
class Space:
    """A set of terms. Its coordinates are their columns or principal axes.

    Axes serve where the columns outnumber the rows, and for a prior that depends on their lengths.
    """

    terms: Ints
    columns: Ints
    n_columns: int
    """Of the whole sample."""
    covariance: Floats
    """Of the coordinates."""
    group: Ints
    """The coordinates that share a prior variance: those of a term, or all of them."""
    is_predictor: Mask
    """By column: False for a mark of far cells, which cannot carry a direction of its own."""
    axes: Floats | None = None
    power: float = 0.0
    """If not zero, each axis has this power of its variance as the relative prior variance of its loading."""

    @property
    def size(self) -> int:
        return len(self.covariance)

    @property
    def is_everything(self) -> bool:
        return len(self.columns) == self.n_columns

    @cached_property
    def spectrum(self) -> Spectrum:
        """Of the covariance, without the axes of no variance."""
        whole = Spectrum.of_matrix(self.covariance)
        kept = whole.values > 1e-12 * whole.values.max(initial=0.0)
        return Spectrum(whole.values[kept], whole.vectors[:, kept])

    def principal(self, power: float) -> "Space":
        """The same terms along their principal axes."""
        values, vectors = self.spectrum.values, self.spectrum.vectors
        axes = vectors if self.axes is None else self.axes @ vectors
        return replace(self, covariance=np.diag(values), group=np.arange(len(values)), axes=axes, power=power)

    def holds(self, d: int) -> bool:
        """Whether it has room for d directions."""
        return self.is_predictor.sum() >= d and (self.size > 8 * d or len(self.spectrum.values) >= d)

    def coordinates(self, x: Floats) -> Floats:
        """(size, n)"""
        chosen = x.T if self.is_everything else x.T[self.columns]
        return np.ascontiguousarray(chosen) if self.axes is None else self.axes.T @ chosen

    def whitened(self, directions: Floats) -> Floats:
        """The nearest directions whose scores have unit covariance."""
        values, vectors = np.linalg.eigh(directions.T @ self.covariance @ directions)
        return directions @ (vectors / np.sqrt(np.maximum(values, 1e-300)) @ vectors.T)

    def from_columns(self, loadings: Floats) -> Floats:
        """Directions from `loadings`, which have a row for every column of the sample."""
        inside = loadings[self.columns] if self.axes is None else self.axes.T @ loadings[self.columns]
        directions = self.whitened(inside)
        if np.allclose(directions.T @ self.covariance @ directions, np.eye(inside.shape[1]), atol=1e-4):
            return directions
        # Some direction lay wholly outside the space, and a spare axis takes its place.
        root = np.sqrt(self.spectrum.values)[:, None]
        left, _, right = np.linalg.svd(root * (self.spectrum.vectors.T @ inside), full_matrices=False)
        return self.spectrum.vectors @ (left @ right / root)

    def to_columns(self, directions: Floats) -> Floats:
        loadings = np.zeros((self.n_columns, *directions.shape[1:]))
        loadings[self.columns] = directions if self.axes is None else np.tensordot(self.axes, directions, 1)
        return loadings


class Predictors:
    """The second moments of a centred sample, from which the space of any set of terms follows."""

    def __init__(self, sample: Sample, n_predictors: int | None = None) -> None:
        """The columns past `n_predictors` are marks."""
        self.sample, self.n_terms = sample, int(sample.term.max()) + 1
        self.n_predictors = n_predictors or len(sample.term)

    def _factor(self, rows: slice, columns: Ints | slice = slice(None)) -> Floats:
        return self.sample.x[rows, columns] * np.sqrt(self.sample.weight[rows, None] / self.sample.total)

    @cached_property
    def _covariance(self) -> Floats:
        def of_block(rows: slice) -> tuple[Floats]:
            factor = self._factor(rows)
            return (factor.T @ factor,)

        return sum_over_blocks(len(self.sample.x), of_block)[0]

    @cached_property
    def everything(self) -> Space:
        return self._space(np.arange(self.n_terms))

    def space(self, terms: Ints) -> Space:
        return self.everything if len(terms) == self.n_terms else self._space(terms)

    def _space(self, terms: Ints) -> Space:
        place = np.full(self.n_terms, -1)
        place[terms] = np.arange(len(terms))
        (n, q), columns = self.sample.x.shape, np.flatnonzero(place[self.sample.term] >= 0)
        group, is_predictor = place[self.sample.term[columns]], columns < self.n_predictors
        if q <= n:
            return Space(terms, columns, q, self._covariance[np.ix_(columns, columns)], group, is_predictor)
        factor = self._factor(slice(None), columns)
        if len(columns) <= n:
            return Space(terms, columns, q, factor.T @ factor, group, is_predictor)
        rows = Spectrum.of_matrix(factor @ factor.T)
        values = rows.values[rows.values > 1e-12 * rows.values[0]]
        axes = factor.T @ (rows.vectors[:, : len(values)] / np.sqrt(values))
        return Space(
            terms, columns, q, np.diag(values), np.zeros(len(values), dtype=np.intp), is_predictor, axes
        )


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a sample, seen through a space."""

    sample: Sample
    space: Space

    @property
    def family(self) -> Multinomial:
        return family_of(self.sample.n_classes)

    def principal(self, power: float) -> "Rows":
        return Rows(self.sample, self.space.principal(power)) if power else self

    @cached_property
    def _coordinates(self) -> Floats:
        return self.space.coordinates(self.sample.x)

    def coordinates(self, rows: slice) -> Floats:
        """(size, rows). A tall table is read a block at a time, and never copied."""
        if len(self.sample.x) <= 40_960:
            return self._coordinates[:, rows]
        return self.space.coordinates(self.sample.x[rows])
