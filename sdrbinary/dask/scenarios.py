"""Effects over a table that stays in its partitions: the gathered rows are weighted to stand for all of it.

A plain sample would err by more than the estimate does. So one pass weighs the table in narrow cells of the
scores and the log odds, with which effects mostly vary, and the gathered rows in each cell share its weight.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.sample import Floats
from sdrbinary.core.source import RowSource
from sdrbinary.dask.build import PartitionedDesign
from sdrbinary.dask.reading import ChunkReader
from sdrbinary.dask.source import Coder
from sdrbinary.design.rows import RowSelection
from sdrbinary.effects import wording
from sdrbinary.effects.labels import Labelled, LabelledSample, Levels
from sdrbinary.effects.populations import Population, target_of
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.inference.estimates import Estimate
from sdrbinary.refine import RiskModel

_ROWS_OF_CELL = 8
_DIGITS = 8
"""Equal rows must fall in one cell, whichever process rounds their scores."""


@dataclass(frozen=True, eq=False)
class _Order:
    """A number for each row, which sorts them by group, by a grid on the scores, and by the log odds."""

    risk: RiskModel
    cuts: Floats
    """(leading scores, any)"""

    @property
    def span(self) -> int:
        """Of the numbers of one group. Rows in no group come first."""
        return int((self.cuts.shape[1] + 1) ** len(self.cuts))

    def __call__(self, rows: Labelled) -> Floats:
        place = rows.group + 1.0
        for cuts, scores in zip(self.cuts, self.risk.scores(rows.x).T, strict=False):
            place = place * (len(cuts) + 1) + np.searchsorted(cuts, scores.round(_DIGITS))
        return np.round(place + 0.5 + np.arctan(self.risk.log_odds(rows)[:, -1]) / 4, _DIGITS)


def _cell_weights(order: _Order, edges: Floats, block: Any) -> Sums:
    return (np.bincount(np.searchsorted(edges, order(block.covariates)), block.weight, len(edges) + 1),)


@dataclass(frozen=True, eq=False)
class _LabellingCoder:
    """Codes a partition's rows, and reads their levels and groups from its own columns."""

    coder: Coder
    levels: Levels | None
    groups: Levels | None

    @property
    def reader(self) -> ChunkReader:
        return self.coder.reader

    def __call__(self, chunk: RowSelection) -> LabelledSample:
        level, group = (
            np.zeros(len(chunk.frame), np.intp) if own is None else own(chunk.frame[own.name])
            for own in (self.levels, self.groups)
        )
        return LabelledSample.of(self.coder(chunk), level, group)


class PartitionedScenarios(Scenarios):
    design: PartitionedDesign

    def __init__(self, design: PartitionedDesign, estimate: Estimate, by: Any, data: Any = None) -> None:
        if by is not None and not np.isscalar(by):
            raise ValueError("For a Dask frame, by must be the name of a column that the fit reads.")
        super().__init__(design, estimate, design.variables, target := target_of(design, data, by), by)
        if target.is_table:
            self.target = replace(target, weight=self._calibrated(estimate.risk)[target.rows])
            # With half of the rows, few are taken twice, so neighbours show the spread's whole error.
            self.population = self.thinned(len(target.rows) // 2)

    def labelled(self, levels: Levels | None) -> tuple[RowSource, LabelledSample]:
        remote, rows = self.design.remote, super().labelled(levels)[1]
        assert remote is not None
        coder: Any = _LabellingCoder(remote.coder, levels, None if self.by is None else self.groups)
        # A gathered row stands for many, but is evidence as one.
        return replace(remote, coder=coder), replace(
            rows, weight=rows.weight / rows.draws.mean(), units=np.ones(rows.n_rows)
        )

    def _calibrated(self, risk: RiskModel) -> Floats:
        """The weights of the gathered rows."""
        sample = LabelledSample.of(self.design.sample, self._group, self._group)
        leading = risk.scores(sample.x)[:, :2].round(_DIGITS)
        n_cuts = round((sample.n_rows / _ROWS_OF_CELL) ** (1 / (leading.shape[1] + 1)))
        cuts = np.array([np.quantile(scores, np.arange(1, n_cuts) / n_cuts) for scores in leading.T])
        order = _Order(risk, cuts.reshape(leading.shape[1], n_cuts - 1))
        keys = order(sample.covariates)
        distinct = np.unique(keys)
        between, group = (distinct[1:] + distinct[:-1]) / 2, distinct // order.span
        is_border = np.diff(group) > 0
        between[is_border] = group[1:][is_border] * order.span
        step = max(_ROWS_OF_CELL * len(distinct) // len(keys), 1)
        edges = between[is_border | (np.arange(1, len(distinct)) % step == 0)]
        (weights,) = self.labelled(None)[0].sum(partial(_cell_weights, order, edges))
        cell = np.searchsorted(edges, keys)
        return np.asarray(sample.weight * (weights / np.bincount(cell, sample.weight))[cell])

    def thinned(self, most: int) -> Population:
        """Even all the gathered rows of a group are only some of the table's."""
        found = super().thinned(most)
        groups = tuple(replace(group, is_thinned=True) for group in found.groups)
        return replace(found, groups=groups) if self.target.is_table else found

    def rows_notes(self, what: str) -> list[str]:
        if not self.target.is_table:
            return super().rows_notes(what)
        return [
            wording.rows_note(
                what, len(self.population.weight), self.design.n_used, True, self.target.is_survey
            )
        ]
