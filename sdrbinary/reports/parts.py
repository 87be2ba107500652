"""A fitted risk taken apart for a reader: its indices, its link and its curves, in the original units."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Sample, stride
from sdrbinary.design import Design
from sdrbinary.formats.numbers import quantiles
from sdrbinary.inference.estimates import RefinedEstimate
from sdrbinary.inference.margins import critical_value
from sdrbinary.refine import RiskModel
from sdrbinary.reports.plots.data import ALPHA
from sdrbinary.reports.variables import SourceVariable, source_variables

MOST_ROWS = 4000
"""So many rows stand for a taller table in a report."""
ADDITIVE = "additive terms"


@dataclass(frozen=True, eq=False)
class Piece:
    """What one column of the model matrix adds to some sums: the indices, or the log odds."""

    name: str
    term: str
    values: Floats
    """(n,): the column in the rows of the report, in its own units."""
    at: Callable[[Floats], Floats]
    """(any, sums), at these values."""
    knots: Floats | None = None
    """Of a curve, which is linear between them and level beyond. None for a straight line."""
    tails: tuple[Floats, ...] = ()
    """Where a straight line ends. Each is a fence, and a value further out at which the piece levels off."""

    def times(self, matrix: Floats) -> "Piece":
        """What it adds to the sums times `matrix`."""
        return replace(self, at=lambda values: self.at(values) @ matrix)


@dataclass(frozen=True, eq=False)
class ModelParts:
    """log odds = link(indices) + curves + additive terms + adjusting terms + offset, against the first class.

    An index is the score of a direction that the link sees, but for far cells.
    """

    design: Design
    estimate: RefinedEstimate

    @property
    def risk(self) -> RiskModel:
        return self.estimate.risk

    @cached_property
    def places(self) -> Ints:
        """(free,): the direction of each index."""
        return self.estimate.refinement.reduction.free_places

    @cached_property
    def additive_places(self) -> Ints:
        """The directions that span the slopes of the additive terms."""
        return self.estimate.refinement.reduction.additive_places

    @cached_property
    def rows(self) -> Sample:
        """Evenly spaced ones, and those where a column is least or greatest, so that no level is missed."""
        sample = self.design.sample
        columns = [sample.x, *([] if sample.adjust is None else [sample.adjust])]
        extremes = [find(values, axis=0) for values in columns for find in (np.argmin, np.argmax)]
        spaced = np.arange(0, sample.n_rows, stride(sample.n_rows, MOST_ROWS))
        return sample.take(np.unique(np.concatenate([spaced, *extremes])))

    @cached_property
    def columns(self) -> Ints:
        """(q,): the sample's columns in the model matrix."""
        return np.flatnonzero(self.design.varies)

    @cached_property
    def column_terms(self) -> list[str]:
        """(q,): the term of each of the sample's columns."""
        return [str(self.design.terms[j]) for j in self.columns]

    @cached_property
    def additive_terms(self) -> list[str]:
        """Those that only add to the log odds. Under a straight link, the terms of the index do too."""
        pieces = self.additive_pieces | (self.index_pieces if self.is_straight else {})
        return list(dict.fromkeys(pieces[column].term for column in sorted(pieces)))

    def factors(self, terms: Collection[str]) -> list[SourceVariable]:
        """Those behind any of these terms."""
        return [each for each in source_variables(self.design, set(terms)) if isinstance(each.values, tuple)]

    @property
    def index_names(self) -> list[str]:
        return ["index"] if len(self.places) == 1 else [f"index{k + 1}" for k in range(len(self.places))]

    @cached_property
    def direction_labels(self) -> list[str]:
        """What each direction is: an index, which may be a single column; a curve; or the additive terms."""
        labels = ["not refined"] * self.risk.basis.shape[1]
        for k, (place, name) in enumerate(zip(self.places, self.index_names, strict=True)):
            only = self.only_column(k)
            labels[place] = name if only is None else f"{name}, of {only.name}"
        for place, curve in self.curves.items():
            labels[place] = f"curve({curve.name})"
        for place in self.additive_places:
            labels[place] = ADDITIVE
        return labels

    @property
    def is_straight(self) -> bool:
        return self.risk.link.basis.degree == 0

    @cached_property
    def to_log_odds(self) -> Floats:
        """(m, K − 1), from η."""
        contrasts = self.risk.family.contrasts
        return (contrasts[1:] - contrasts[0]).T

    def log_odds_errors(self, root: Floats) -> Floats:
        """(n, K − 1): standard errors, from a `root` (any, m, n) of the covariance of η."""
        return np.linalg.norm(root.transpose(0, 2, 1) @ self.to_log_odds, axis=0)

    def limits(self, log_odds: Floats, errors: Floats) -> tuple[Floats, Floats]:
        margin = critical_value(ALPHA, self.design.sample.sampling.df) * errors
        return log_odds - margin, log_odds + margin

    @cached_property
    def _to_whitened(self) -> Floats:
        return np.linalg.pinv(self.risk.basis)[self.places] @ self.risk.index[: len(self.columns)]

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

    def only_column(self, k: int) -> Piece | None:
        """That of the k-th index, if it has no other."""
        columns = np.flatnonzero(self.risk.basis[:, self.places[k]])
        return self.index_pieces[int(columns[0])] if len(columns) == 1 else None

    def readings(self, k: int) -> Floats:
        """(n,): the k-th index of the rows, or its only column in that column's units."""
        return self.indices[:, k] if (only := self.only_column(k)) is None else only.values

    def along_index(self, k: int, readings: Floats) -> Floats:
        """(any, free): the k-th index at these `readings`, and the others at their medians."""
        medians = [quantiles(index, self.rows.weight, [0.5])[0] for index in self.indices.T]
        indices = np.tile(medians, (len(readings), 1))
        indices[:, k] = readings if (only := self.only_column(k)) is None else only.at(readings)[:, k]
        return indices

    @property
    def link_at_zero(self) -> Floats:
        """(K − 1,)"""
        return self.link(np.zeros((1, len(self.places))))[0]

    @property
    def link_axes(self) -> Floats:
        """(free, free): turns the indices to the axes of the box outside which a curved link is level."""
        return self._to_whitened if len(self.places) > 1 else np.ones((1, 1))

    @property
    def link_ends(self) -> Floats:
        """(2, free): of that box, along those axes."""
        ends = np.array([self.risk.link.lower, self.risk.link.upper]) + self.risk.centre @ self.risk.index
        return np.sort(ends @ np.linalg.solve(self._to_whitened, self.link_axes), axis=0)

    @property
    def link_slopes(self) -> Floats:
        """(free, K − 1): of a straight link."""
        return self.link(np.eye(len(self.places))) - self.link_at_zero

    def standardized(self, column: int | Ints, values: Floats) -> Floats:
        """From the units of that column of the sample to the sample's own."""
        return (values - self.design.means[self.columns[column]]) / self.design.scales[self.columns[column]]

    def _in_units(self, column: int, values: Floats) -> Floats:
        return self.design.means[self.columns[column]] + self.design.scales[self.columns[column]] * values

    def _piece(self, column: int, at: Callable[[Floats], Floats], knots: Floats | None = None) -> Piece:
        """`at` and `knots` are on the sample's scale."""
        return Piece(
            str(self.design.names[self.columns[column]]),
            str(self.design.terms[self.columns[column]]),
            self._in_units(column, self.rows.x[:, column]),
            lambda values: at(self.standardized(column, values)),
            None if knots is None else self._in_units(column, knots),
        )

    def _recoded_piece(self, column: int, slopes: Floats, centre: Floats) -> Piece:
        """With these `slopes` (q + f, sums) on the recoded columns, less their `centre` (q + f,)."""
        recoding, q = self.risk.recoding, len(self.columns)
        tails = {q + k: tail for k, tail in enumerate(recoding.tails) if tail.column == column}
        transform = next((each for each in recoding.transforms if each.column == column), None)

        def at(values: Floats) -> Floats:
            inside = np.clip(values, recoding.lower[column], recoding.upper[column])
            first = inside if transform is None else transform.at(values)
            recoded = np.column_stack([first, *(tail.at(values) for tail in tails.values())])
            return (recoded - centre[[column, *tails]]) @ slopes[[column, *tails]]

        if transform is not None:
            knots = [transform.knots, *(tail.knots for tail in tails.values())]
            return self._piece(column, at, np.unique(np.concatenate(knots)))
        ends = (self._in_units(column, tail.knots[np.argsort(tail.heights)]) for tail in tails.values())
        return replace(self._piece(column, at), tails=tuple(ends))

    @cached_property
    def index_pieces(self) -> dict[int, Piece]:
        """By column of the sample. They add up to the indices."""
        used = np.flatnonzero(self.risk.index[: len(self.columns)].any(axis=1)).tolist()
        origin = np.zeros(len(self.risk.centre))
        return {column: self._recoded_piece(column, self._loadings, origin) for column in used}

    @cached_property
    def additive_pieces(self) -> dict[int, Piece]:
        """By column of the sample. They add to the log odds, beside the link."""
        slopes = self.risk.additive @ self.to_log_odds
        used = np.flatnonzero(slopes[: len(self.columns)].any(axis=1)).tolist()
        return {column: self._recoded_piece(column, slopes, self.risk.centre) for column in used}

    @property
    def beside_link(self) -> list[Piece]:
        """All that adds to the log odds outside the link, but for an offset."""
        return [*self.curves.values(), *self.additive_pieces.values(), *self.adjusting]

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
        name, term = str(design.adjust_names[k]), str(design.adjust_terms[k])
        return Piece(name, term, values, lambda at: np.outer((at - mean) / scale, slope))

    @cached_property
    def adjusting(self) -> list[Piece]:
        """They add to the log odds too."""
        return [self._adjusting(k) for k in range(self.rows.n_adjusting)]
