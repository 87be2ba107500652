"""The weighted means and variances of columns with gaps, in a form that merges over partitions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.design.encoder import Scaled


@dataclass(frozen=True, eq=False)
class ColumnMoments:
    """Each is (columns,), and is of the cells that are there."""

    mass: Floats
    mean: Floats
    squares: Floats
    """About the mean, which keeps the digits of a shifted column."""

    @classmethod
    def of(cls, columns: Iterable[Floats], weight: Floats) -> "ColumnMoments":
        found = []
        for column in columns:
            known = np.isfinite(column)  # an infinite cell is refused by name elsewhere
            values, own = (column, weight) if known.all() else (column[known], weight[known])
            mass = own.sum()
            mean = own @ values / mass if mass else 0.0
            found.append((mass, mean, own @ (values - mean) ** 2))
        return cls(*np.array(found).reshape(-1, 3).T)

    @classmethod
    def joined(cls, parts: Iterable["ColumnMoments"]) -> "ColumnMoments":
        """Side by side."""
        return cls(*np.hstack([(part.mass, part.mean, part.squares) for part in parts]))

    def __add__(self, other: "ColumnMoments") -> "ColumnMoments":
        """Chan, Golub and LeVeque's update."""
        mass, step = self.mass + other.mass, other.mean - self.mean
        share = np.divide(other.mass, mass, out=np.zeros(len(mass)), where=mass > 0)
        return ColumnMoments(
            mass, self.mean + share * step, self.squares + other.squares + self.mass * share * step**2
        )


def rescaled(
    part: Scaled, coded: Floats, moments: ColumnMoments, total: float, unit_variance: bool
) -> Scaled:
    """With the fills, means and scales of the whole table, whose weight is `total`.

    `part` was learned from the gathered rows `coded`, and `moments` are those of the table's coded columns.
    """
    encoder = part.encoder
    if encoder.fill is not None:
        encoder = encoder.imputing(coded, np.ones(len(coded)), moments.mean)
        # Each column mixes the rows that have its term with those that have a gap.
        mass, mean, squares, gap = encoder.filled(np.array([*vars(moments).values(), moments.mean * np.nan]))
        mass[encoder.indicators] = mass[encoder.indicators - 1]
        moments = ColumnMoments(mass, mean, squares) + ColumnMoments(
            np.maximum(total - mass, 0), gap, 0 * gap
        )
    scales = np.where(part.kept & unit_variance, np.sqrt(moments.squares / total), 1.0)
    return Scaled(encoder, moments.mean, scales, part.kept)
