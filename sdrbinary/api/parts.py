"""A fitted risk taken apart for a reader: its indices, its link and its curves, in the original units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.design import Design
from sdrbinary.refine import RiskModel
from sdrbinary.reports.labels import index_names

MOST_ROWS = 4000
"""So many rows stand for a taller table in a report."""


def quantiles(values: Floats, weight: Floats, levels: Floats | list[float]) -> Floats:
    """Weighted, and each one of the values."""
    order = np.argsort(values, kind="stable")
    reached = np.cumsum(weight[order]) / weight.sum()
    # Rounding must not decide between two values that a level parts exactly.
    return values[order][np.searchsorted(reached, np.asarray(levels) - 1e-9)]


@dataclass(frozen=True, eq=False)
class Piece:
    """What one column of the model matrix adds to some sums: the indices, or the log odds."""

    name: str
    values: Floats
    """(n,): the column in the rows of the report, in its own units."""
    mean: float
    at: Callable[[Floats], Floats]
    """(any, sums), at these values."""
    knots: Floats | None = None
    """It is linear between them and level beyond. None if it is a straight line, which is zero at `mean`."""

    @property
    def slope(self) -> Floats:
        """(sums,): per unit, of a straight line."""
        step = abs(self.mean) + 1.0
        return self.at(np.array([self.mean + step]))[0] / step

    def times(self, matrix: Floats) -> "Piece":
        """What it adds to the sums times `matrix`."""
        return Piece(self.name, self.values, self.mean, lambda values: self.at(values) @ matrix, self.knots)


@dataclass(frozen=True, eq=False)
class Parts:
    """log odds = link(indices) + curves + adjusting terms + offset, for each class against the first.

    An index is the score of a direction that is no column with a curve, but for far cells.
    """

    design: Design
    risk: RiskModel
    places: Ints
    """(free,): the direction of each index."""

    @cached_property
    def rows(self) -> Sample:
        return self.design.sample.spread(MOST_ROWS)

    @cached_property
    def columns(self) -> Ints:
        """(q,): the sample's columns in the model matrix."""
        return np.flatnonzero(self.design.varies)

    @property
    def index_names(self) -> list[str]:
        return index_names(len(self.places))

    @property
    def is_straight(self) -> bool:
        return self.risk.link.basis.degree == 0

    @cached_property
    def to_log_odds(self) -> Floats:
        """(m, K − 1), from η."""
        contrasts = self.risk.family.contrasts
        return (contrasts[1:] - contrasts[0]).T

    @cached_property
    def _to_whitened(self) -> Floats:
        return self.risk.basis[:, self.places].T @ self.risk.index[: len(self.columns)]

    @cached_property
    def _loadings(self) -> Floats:
        """(q + f, free): of the indices, on the recoded columns."""
        return self.risk.index @ np.linalg.inv(self._to_whitened)

    @cached_property
    def indices(self) -> Floats:
        """(n, free): of the rows."""
        return self.risk.recoding(self.rows.x).T @ self._loadings

    def whitened(self, indices: Floats) -> Floats:
        return indices @ self._to_whitened - self.risk.centre @ self.risk.index

    def link(self, indices: Floats) -> Floats:
        """(any, K − 1): the log odds at these `indices` (any, free), with all else at its mean."""
        return self.risk.link(self.whitened(indices)).T @ self.to_log_odds

    @property
    def link_ends(self) -> Floats:
        """(2,): the values of the only index beyond which its curved link is level."""
        ends = np.r_[self.risk.link.lower, self.risk.link.upper] + self.risk.centre @ self.risk.index
        return np.sort(ends / self._to_whitened[0, 0])

    @property
    def link_slopes(self) -> Floats:
        """(free, K − 1): of a straight link."""
        free = len(self.places)
        return self.link(np.eye(free)) - self.link(np.zeros((1, free)))

    def standardized(self, column: int, values: Floats) -> Floats:
        """From the units of that column of the sample to the sample's own."""
        return (values - self.design.means[self.columns[column]]) / self.design.scales[self.columns[column]]

    def _piece(self, column: int, at: Callable[[Floats], Floats], knots: Floats | None) -> Piece:
        """`at` and `knots` are on the sample's scale."""
        j, design = self.columns[column], self.design
        return Piece(
            str(design.names[j]),
            design.means[j] + design.scales[j] * self.rows.x[:, column],
            float(design.means[j]),
            lambda values: at(self.standardized(column, values)),
            None if knots is None else design.means[j] + design.scales[j] * knots,
        )

    def _index_piece(self, column: int) -> Piece:
        recoding, q = self.risk.recoding, len(self.columns)
        tails = {q + k: tail for k, tail in enumerate(recoding.tails) if tail.column == column}
        transform = next((each for each in recoding.transforms if each.column == column), None)
        if transform is None and not tails:
            return self._piece(column, lambda values: np.outer(values, self._loadings[column]), None)
        fences = np.array([recoding.lower[column], recoding.upper[column]])

        def at(values: Floats) -> Floats:
            inside = np.clip(values, *fences) if transform is None else transform.at(values)
            recoded = np.column_stack([inside, *(tail.at(values) for tail in tails.values())])
            return recoded @ self._loadings[[column, *tails]]

        knots = [fences if transform is None else transform.knots, *(tail.knots for tail in tails.values())]
        return self._piece(column, at, np.unique(np.concatenate(knots)))

    @cached_property
    def index_pieces(self) -> dict[int, Piece]:
        """By column of the sample. They add up to the indices."""
        used = np.flatnonzero(self.risk.index[: len(self.columns)].any(axis=1)).tolist()
        return {column: self._index_piece(column) for column in used}

    def _curve(self, k: int) -> Piece:
        curve = self.risk.smooths[k]
        return self._piece(curve.column, lambda values: curve.at(values).T @ self.to_log_odds, curve.knots)

    @cached_property
    def curves(self) -> dict[int, Piece]:
        """By direction, in that order. They add to the log odds."""
        places = np.nonzero(self.risk.basis[self.risk.smoothed])[1]
        return {int(places[k]): self._curve(k) for k in np.argsort(places).tolist()}

    def _adjusting(self, k: int) -> Piece:
        design, slope = self.design, self.risk.adjust[:, k] @ self.to_log_odds
        mean, scale = float(design.adjust_means[k]), design.adjust_scales[k]
        assert self.rows.adjust is not None
        values = mean + scale * self.rows.adjust[:, k]
        return Piece(
            str(design.adjust_names[k]), values, mean, lambda at: np.outer((at - mean) / scale, slope)
        )

    @cached_property
    def adjusting(self) -> list[Piece]:
        """They add to the log odds too."""
        return [self._adjusting(k) for k in range(self.rows.n_adjusting)]
