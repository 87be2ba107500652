"""The weighted means and variances of columns with gaps, in a form that merges over partitions."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.design.encoder import Scaled


@dataclass(frozen=True, eq=False)
class Moments:
    """Each is (columns,), and is of the cells that are there."""

    mass: Floats
    mean: Floats
    squares: Floats
    """About the mean, which keeps the digits of a shifted column."""

    @classmethod
    def of(cls, columns: Iterable[Floats], weight: Floats) -> "Moments":
        found = []
        for column in columns:
            known = np.isfinite(column)  # an infinite cell is refused by name elsewhere
            values, own = (column, weight) if known.all() else (column[known], weight[known])
            mass = own.sum()
            mean = own @ values / mass if mass else 0.0
            found.append((mass, mean, own @ (values - mean) ** 2))
        return cls(*np.array(found).reshape(-1, 3).T)

    @classmethod
    def joined(cls, parts: Iterable["Moments"]) -> "Moments":
        """Side by side."""
        return cls(*np.hstack([(part.mass, part.mean, part.squares) for part in parts]))

    def __add__(self, other: "Moments") -> "Moments":
        """Chan, Golub and LeVeque's update."""
        mass, step = self.mass + other.mass, other.mean - self.mean
        share = np.divide(other.mass, mass, out=np.zeros(len(mass)), where=mass > 0)
        return Moments(
            mass, self.mean + share * step, self.squares + other.squares + self.mass * share * step**2
        )


def rescaled(part: Scaled, coded: Floats, moments: Moments, total: float, unit_variance: bool) -> Scaled:
    """With the fills, means and scales of the whole table, whose weight is `total`.

    `part` was learned from the gathered rows `coded`, and `moments` are those of the table's coded columns.
    """
    encoder = part.encoder
    if encoder.fill is not None:
        # A dummy's gaps take its lower value, and those of any other column its mean.
        fill = np.where(encoder.fill == np.fmin.reduce(coded), encoder.fill, moments.mean)
        encoder, lacking = replace(encoder, fill=fill), np.maximum(total - moments.mass, 0)
        moments += Moments(lacking, fill, np.zeros(len(fill)))
        before = encoder.indicators - np.arange(len(encoder.indicators))
        gaps = lacking[before - 1]
        marks = np.full(len(gaps), total), gaps / total, gaps * (1 - gaps / total)
        moments = Moments(
            *(np.insert(own, before, mark) for own, mark in zip(vars(moments).values(), marks, strict=True))
        )
    scales = np.where(part.kept & unit_variance, np.sqrt(moments.squares / total), 1.0)
    return Scaled(encoder, moments.mean, scales, part.kept)
