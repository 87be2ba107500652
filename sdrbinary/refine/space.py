"""A set of predictors in whitened coordinates, where directions are orthonormal frames."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.subspace import polar
from sdrbinary.core.threads import row_blocks, thread_map

MAX_RANK = 2500
"""A step costs the cube of the rank, so a larger space keeps only its leading axes."""


@dataclass(frozen=True, eq=False)
class Space:
    """The principal axes of some columns, without those of no variance."""

    columns: Ints
    n_columns: int
    """Of the whole sample."""
    axes: Floats
    variances: Floats

    @property
    def rank(self) -> int:
        return len(self.variances)

    @property
    def is_everything(self) -> bool:
        return len(self.columns) == self.n_columns

    def frame(self, directions: Floats) -> Floats:
        """The frame nearest to `directions`, which have a row for every column of the sample."""
        return polar(np.sqrt(self.variances)[:, None] * (self.axes.T @ directions[self.columns]))

    def directions(self, frame: Floats) -> Floats:
        """The inverse of `frame`: directions whose scores have unit covariance."""
        directions = np.zeros((self.n_columns, frame.shape[1]))
        directions[self.columns] = self.axes @ (frame / np.sqrt(self.variances)[:, None])
        return directions


class Predictors:
    """The second moments of a centred sample, from which the space of any set of columns follows."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    def _factor(self, rows: slice, columns: Ints | slice = slice(None)) -> Floats:
        return self.sample.x[rows, columns] * np.sqrt(self.sample.weight[rows, None] / self._total)

    @cached_property
    def _total(self) -> float:
        return self.sample.total

    @cached_property
    def _covariance(self) -> Floats:
        def of_block(rows: slice) -> Floats:
            factor = self._factor(rows)
            return factor.T @ factor

        return np.sum(thread_map(of_block, row_blocks(len(self.sample.y), 65536)), axis=0)

    @cached_property
    def everything(self) -> Space:
        return self._decompose(np.arange(self.sample.x.shape[1]))

    def space(self, columns: Ints) -> Space:
        return self.everything if len(columns) == self.sample.x.shape[1] else self._decompose(columns)

    def _decompose(self, columns: Ints) -> Space:
        n, q = self.sample.x.shape
        if n >= q:
            spectrum = Spectrum.of_matrix(self._covariance[np.ix_(columns, columns)])
        else:
            spectrum = Spectrum.of_factor(self._factor(slice(None), columns))
        kept = np.flatnonzero(spectrum.values > 1e-12 * spectrum.values.max(initial=0.0))[:MAX_RANK]
        return Space(columns, q, spectrum.vectors[:, kept], spectrum.values[kept])


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a sample in the coordinates of a space."""

    sample: Sample
    space: Space
    z: Floats
    """(rank, n)"""

    @classmethod
    def of(cls, sample: Sample, space: Space) -> "Rows":
        x = sample.x if space.is_everything else sample.x[:, space.columns]
        return cls(sample, space, (space.axes / np.sqrt(space.variances)).T @ x.T)
