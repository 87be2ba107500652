"""Effects over a table that stays in its partitions: the gathered rows are weighted to stand for all of it.

A plain sample would err by more than the estimate does. So one pass weighs the table in narrow cells of the
scores and the log odds, with which effects mostly vary, and the gathered rows in each cell share its weight.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.sample import Covariates, Floats, Ints, Sample
from sdrbinary.design import Design
from sdrbinary.effects import wording
from sdrbinary.effects.exposure import Patterns
from sdrbinary.effects.populations import Target
from sdrbinary.effects.scenarios import Averaged, Scenarios
from sdrbinary.inference.estimates import RefinedEstimate
from sdrbinary.refine import RiskModel

_ROWS_OF_CELL = 8
_DIGITS = 8
"""Equal rows must fall in one cell, whichever process rounds their scores."""


@dataclass(frozen=True, eq=False)
class _Order:
    """A number for each row, which sorts them by group, by a grid on the scores, and by the log odds."""

    risk: RiskModel
    groups: Patterns | None
    cuts: Floats
    """(leading scores, any)"""

    @property
    def span(self) -> int:
        """Of the numbers of one group. Rows in no group come first."""
        return int((self.cuts.shape[1] + 1) ** len(self.cuts))

    def __call__(self, rows: Covariates) -> Floats:
        place = np.zeros(len(rows.x)) if self.groups is None else self.groups(rows) + 1.0
        for cuts, scores in zip(self.cuts, self.risk.scores(rows.x).T, strict=False):
            place = place * (len(cuts) + 1) + np.searchsorted(cuts, scores.round(_DIGITS))
        return np.round(place + 0.5 + np.arctan(self.risk.log_odds(rows)[:, -1]) / 4, _DIGITS)


def _cell_weights(order: Callable[[Covariates], Floats], edges: Floats, block: Sample) -> Sums:
    return (np.bincount(np.searchsorted(edges, order(block.covariates)), block.weight, len(edges) + 1),)


class PartitionedScenarios(Scenarios):
    def __init__(self, design: Design, estimate: RefinedEstimate, by: Any) -> None:
        self.risk = estimate.risk
        super().__init__(design, estimate, design, Target.of_table(design, design), by)
        # With half of the rows, few are taken twice, so that neighbours show the whole error of the spread.
        self.averaged = self.thinned(len(self.target.rows) // 2)

    def _calibrated(self, groups: Patterns | None) -> Floats:
        """The weights of the gathered rows."""
        sample = self.design.sample
        leading = self.risk.scores(sample.x)[:, :2].round(_DIGITS)
        n_cuts = round((sample.n_rows / _ROWS_OF_CELL) ** (1 / (leading.shape[1] + 1)))
        cuts = np.array([np.quantile(scores, np.arange(1, n_cuts) / n_cuts) for scores in leading.T])
        order = _Order(self.risk, groups, cuts.reshape(leading.shape[1], n_cuts - 1))
        keys = order(sample.covariates)
        distinct = np.unique(keys)
        between, group = (distinct[1:] + distinct[:-1]) / 2, distinct // order.span
        is_border = np.diff(group) > 0
        between[is_border] = group[1:][is_border] * order.span
        step = max(_ROWS_OF_CELL * len(distinct) // len(keys), 1)
        edges = between[is_border | (np.arange(1, len(distinct)) % step == 0)]
        (weights,) = self.design.source.sum(partial(_cell_weights, order, edges))
        cell = np.searchsorted(edges, keys)
        return np.asarray(sample.weight * (weights / np.bincount(cell, sample.weight))[cell])

    def _grouped(self) -> tuple[Patterns | None, tuple[Any, ...], list[Ints]]:
        groups, labels, members = super()._grouped()
        self.target = replace(self.target, weight=self._calibrated(groups))
        return groups, labels, members

    def thinned(self, most: int) -> Averaged:
        """Even all the gathered rows of a group are only some of the table's."""
        averaged = super().thinned(most)
        return replace(averaged, is_spread=(True,) * len(averaged.is_spread))

    def rows_notes(self, what: str) -> list[str]:
        return [wording.rows_note(what, len(self.averaged.rows), self.design.n_used, True)]
