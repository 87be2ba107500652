"""How many independent observations do the rows hold? docs/studies.md states the rule.

The user says what weights mean, but oversampled rows have no weights at all. Independent observations with
the same predictors disagree about the class as often as their risk implies, and copies never do.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from sdrbinary.core.sample import Floats, Ints, Sample, stride
from sdrbinary.core.spectrum import Spectrum

Kind = Literal["frequency", "sampling", "copies"]

_STANDARD_ERRORS = 2.5
"""A reading is rejected when the spread of the cells is this far from what it predicts."""
_MOST_INFLUENCE = 4.0
"""A cell counts as at most this many rows in the rough risks."""
_MOST_COPIES = 10.0
_BY_CHANCE = 0.1
"""Rows coincide by chance if they fill this share of the possible cells, or as many repeats are mixed."""
_OVERSAMPLING = 3.0
"""Where they do, the cells of an oversampled class must be this many times as large as another's."""
_MOST_CELLS = 4000
_MOST_AXES = 40


@dataclass(frozen=True)
class Reading:
    """How the weights, or the repeated rows, were read."""

    kind: Kind
    """With "copies", rows repeat, but each distinct one counts as a single draw with a sampling weight."""
    stated: bool
    scale: float
    """The sample's weights are the user's times this."""
    effective_size: float
    """The total of counts, or Kish's (Σw)² / Σw²."""


def are_whole(weights: Floats) -> bool:
    """Up to rounding, and gaps aside."""
    return np.allclose(weights, np.rint(weights), rtol=1e-9, atol=0, equal_nan=True)


def are_counts(weight_type: str | None, weights: Floats) -> bool:
    """Whether a weight is the number of observations in its row, as far as the weights themselves show."""
    return weight_type == "frequency" or (weight_type is None and are_whole(weights))


def interpret(sample: Sample, weight_type: str | None, is_repeated: bool) -> tuple[Sample, Reading]:
    """`sample.units` must hold (Σw)² / Σw² over the user's rows that were merged into each row.

    `is_repeated` says that the sample's weights are how often each row occurs in the table.
    """
    assert sample.units is not None
    kind: Kind = "sampling"
    units: Floats | None = sample.units
    if weight_type == "frequency":
        units = None
    elif weight_type is None and is_repeated:
        kind, units = "copies", _draws_among_copies(sample)
    if units is None:
        return replace(sample, units=None), Reading("frequency", weight_type is not None, 1.0, sample.total)
    share = sample.weight / sample.total
    size = float(1 / np.sum(share**2 / units))
    reading = Reading(kind, weight_type is not None, size / sample.total, size)
    return replace(sample, weight=share * size, units=units), reading


def _draws_among_copies(sample: Sample) -> Floats | None:
    """(n,): the independent draws in each row, or None if the repeats can all be independent."""
    if sample.weight.max() < 1.5:
        return None
    cell = _cell_of_rows(sample)
    is_mixed, size = np.bincount(cell)[cell] > 1, np.bincount(cell, sample.weight).astype(float)[cell]
    mixed_share = sample.weight[is_mixed].sum() / sample.weight[size > 1].sum()
    if mixed_share >= 0.5:
        return None
    if mixed_share > _BY_CHANCE or _fills_grid(sample, cell.max() + 1):
        usual_size = _class_medians(sample, size)
        if usual_size.max() < _OVERSAMPLING * usual_size.min():
            return None
    cells = _Cells(sample, cell)
    # A row that repeats far more often than the others of its class is a common value, not a copy.
    usual = _class_medians(sample, sample.weight)[sample.label]
    units = np.maximum(sample.weight / (_MOST_COPIES * usual), 1.0)
    if not (cells.too_spread_for_counts() and cells.spread_enough_for(units)):
        return None
    return np.where(is_mixed, sample.weight, units)


def _class_medians(sample: Sample, values: Floats) -> Floats:
    return np.array([np.median(values[sample.label == label]) for label in range(sample.n_classes)])


def _fills_grid(sample: Sample, n_cells: int) -> bool:
    """Whether the predictors take so few values, at the steps that they show, that rows must coincide."""
    possible = 1.0
    for term in np.unique(sample.term):
        gaps = [np.diff(np.unique(column)) for column in sample.x[:, sample.term == term].T]
        steps = [np.rint(gap.sum() / gap.min()) for gap in gaps]
        # The columns of one term are functions of one variable, such as the dummies of a factor.
        possible *= 1 + max(*steps, len(steps))
        if _BY_CHANCE * possible > n_cells:
            return False
    return True


def _cell_of_rows(sample: Sample) -> Ints:
    """Rows with the same covariates share a number."""
    others = (sample.adjust, sample.offset, sample.cluster, sample.stratum)
    columns = [sample.x, *(column for column in others if column is not None)]
    rng = np.random.default_rng(0)
    parts = (column.reshape(len(sample.x), -1) for column in columns)
    key = sum(np.einsum("nj,j->n", part, rng.standard_normal(part.shape[1])) for part in parts)
    return np.unique(key, return_inverse=True)[1]


class _Cells:
    """The cells of equal covariates, with each one's class shares and a rough estimate of its risks."""

    def __init__(self, sample: Sample, cell: Ints) -> None:
        n_classes = sample.n_classes
        first = np.unique(cell, return_index=True)[1]
        # The rows' own order is invariant, so it orders the cells too.
        order = np.argsort(first)
        size = np.bincount(cell, sample.weight)[order]
        repeated, single = order[size > 1], order[size == 1]
        kept = np.concatenate([c[:: stride(len(c), _MOST_CELLS)] for c in (repeated, single)])
        place = np.full(len(first), -1)
        place[kept] = np.arange(len(kept))
        self.rows = np.flatnonzero(place[cell] >= 0)
        self.cell, self.label = place[cell[self.rows]], sample.label[self.rows]
        self.weight = sample.weight[self.rows]
        self.size = np.bincount(self.cell, self.weight)
        counts = np.bincount(self.cell * n_classes + self.label, self.weight, len(kept) * n_classes)
        self.shares = counts.reshape(-1, n_classes) / self.size[:, None]
        # Of a subsample, each kind of cell stands for those left out.
        stands_for = np.where(
            self.size > 1, stride(len(repeated), _MOST_CELLS), stride(len(single), _MOST_CELLS)
        )
        x = sample.x if sample.adjust is None else np.hstack([sample.x, sample.adjust])
        self.risk = _rough_risks(
            x[first[kept]], self.shares, stands_for * np.minimum(self.size, _MOST_INFLUENCE)
        )
        self.repeats = self.size > 1
        self.spread = np.sum((self.shares - self.risk) ** 2, axis=1)[self.repeats]

    def too_spread_for_counts(self) -> bool:
        expected = ((1 - np.sum(self.risk**2, axis=1)) / self.size)[self.repeats]
        return _exceeds(self.spread - expected)

    def spread_enough_for(self, units: Floats) -> bool:
        errors = 1 - 2 * self.risk[self.cell, self.label] + np.sum(self.risk**2, axis=1)[self.cell]
        expected = np.bincount(self.cell, self.weight**2 / units[self.rows] * errors) / self.size**2
        return not _exceeds(np.round(expected[self.repeats] - self.spread, 12))


def _exceeds(differences: Floats) -> bool:
    """Whether independent differences have a mean above zero."""
    return bool(differences.sum() > _STANDARD_ERRORS * np.linalg.norm(differences))


def _rough_risks(x: Floats, shares: Floats, weight: Floats) -> Floats:
    """Each class's leave-one-cell-out risk, by ridge logistic regression on the leading principal axes."""
    x = x - x.mean(axis=0)
    axes = Spectrum.of_factor(x).vectors[:, : min(_MOST_AXES, max(len(x) // 5, 1))]
    scores = x @ axes
    features = np.column_stack([np.ones(len(x)), scores / np.sqrt(np.mean(scores**2) + 1e-300)])
    risks = np.empty_like(shares)
    for label, share in enumerate(shares.T):
        coefficients = np.zeros(features.shape[1])
        for _ in range(6):
            risk = expit(features @ coefficients)
            variance = weight * risk * (1 - risk)
            covariance = np.linalg.inv((features.T * variance) @ features + np.eye(len(coefficients)))
            coefficients += covariance @ (features.T @ (weight * (share - risk)) - coefficients)
        pull = np.sum(features @ covariance * features, axis=1)
        risks[:, label] = expit(
            features @ coefficients - pull * weight * (share - risk) / (1 - pull * variance)
        )
    return risks / risks.sum(axis=1, keepdims=True)
