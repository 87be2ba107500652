"""The move that changes the link: between straight and curved, and to more bumps."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import NEGLIGIBLE, SINGLE, ranked
from sdrbinary.core.sample import Floats
from sdrbinary.refine import control
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.rows import Block
from sdrbinary.refine.search import limits
from sdrbinary.refine.search.proposal import Move, Proposal, Summand
from sdrbinary.refine.search.scoring import Candidates, candidate_sums, each_output, tried_scales
from sdrbinary.working.kernels import squared_distances

FIRST_BUMPS = 24
"""For one direction; twice as many for more; then doubled while that pays. Polynomials miss steps."""
_MOST_BUMPS = 200
"""Over all the outputs. More would cost most of a fit's time."""
_ROWS_PER_BUMP = 5
"""Fewer rows could not tell a bump from noise."""
_IDLE_BUMPS = 0.2
"""Bumps with fewer degrees of freedom than this each may not be worth their price."""


def with_bumps(scores: Floats, count: int) -> LinkBasis:
    """A curved link with bumps spread over `scores` (free, n), by Lloyd's algorithm."""
    points = scores.T
    # Without the outermost rows, on which the farthest points would be spent.
    inner = points[ranked(-np.einsum("nk,nk->n", points, points))[: max(len(points) - count // 2, 1)]]
    # Rounding must not decide between rows that are equally far, as those of a designed experiment are.
    preference = 1 - np.sqrt(NEGLIGIBLE) * np.linspace(0, 1, len(inner))
    chosen, distance, across = list[int](), np.full(len(inner), np.inf), inner.T.copy()
    while len(chosen) < count and distance[farthest := int((distance * preference).argmax())] > NEGLIGIBLE:
        chosen.append(farthest)
        np.minimum(distance, np.square(across - across[:, farthest, None]).sum(axis=0), out=distance)
    centres = inner[chosen]
    for _ in range(2):
        nearest = (squared_distances(points, centres) + NEGLIGIBLE * np.arange(len(centres))).argmin(axis=1)
        sums = np.column_stack([np.bincount(nearest, column, len(centres)) for column in points.T])
        centres = (sums + centres) / (np.bincount(nearest, minlength=len(centres)) + 1)[:, None]
    gaps = np.sort(squared_distances(centres, centres), axis=1)[:, min(1, len(centres) - 1)]
    return replace(
        LinkBasis.of(len(scores), curved=True), centres=centres, width=math.sqrt(np.median(gaps)) or 1.0
    )


def _bump_sums(point: Point, link: LinkBasis, block: Block) -> Sums:
    local = Local.shared(point, block)
    return candidate_sums(local, each_output(local), link.bumps(local.scores, SINGLE)[None])


class ChangeLink(Move):
    def applies(self, leader: Model) -> bool:
        """A further direction may only be mending this link."""
        is_near = super().applies(leader) or 0 <= leader.d - self.model.d <= 1
        is_small = self.model.point.size <= limits.MOST_PARAMETERS
        return is_near and self.model.form.free > 0 and is_small and self.stage.seeks_curves

    @cached_property
    def _has_idle_bumps(self) -> bool:
        """Dropping bumps saves little more than their degrees of freedom, and loses what they fit."""
        link, outputs = self.model.form.link, len(self.model.point.coefficients)
        freedom = self.model.laplace.usage.freedom[link.size - len(link.centres) : link.size]
        return bool(freedom.sum() < _IDLE_BUMPS * len(link.centres) * outputs)

    @cached_property
    def _bumpier(self) -> LinkBasis | None:
        point, rows = self.model.point, self.stage.rows
        present = len(point.form.link.centres)
        count = 2 * present or FIRST_BUMPS * min(point.form.free, 2)
        room = min(_MOST_BUMPS, rows.source.n_rows / _ROWS_PER_BUMP) / len(point.coefficients)
        if count > room or self._has_idle_bumps:
            return None
        link = with_bumps(Local.shared(point, self.stage.few_rows).scores, count)
        return link if len(link.centres) > present else None

    def summand(self) -> Summand | None:
        return None if self._bumpier is None else partial(_bump_sums, self.model.point, self._bumpier)

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        model, form = self.model, self.model.form
        link, outputs = form.link, len(model.point.coefficients)
        polynomial = LinkBasis.of(form.free, curved=True)
        is_polynomial = link.degree == polynomial.degree and not len(link.centres)
        plainer = LinkBasis.of(form.free, curved=False) if is_polynomial else polynomial
        curvature = model.laplace.usage.freedom[form.free + 1 : link.size].sum()
        could_be_straight = form.free <= outputs and curvature < self.stage.margin * outputs * form.free
        could_be_polynomial = self.stage.is_first or self._has_idle_bumps or not len(link.centres)
        if needed < self.stage.margin and (could_be_polynomial if plainer.degree else could_be_straight):
            yield Proposal.of(model, self.stage.form(form, link=plainer))
        if self._bumpier is not None:
            candidates, (scales, prices) = Candidates.of(model, sums), tried_scales(control.AMPLITUDE)
            fit, occam = candidates.gains(np.ones(candidates.score.shape[1]), scales)
            gains = fit[0] - occam[0] - prices
            # The first bumps also let the directions move, which has often gained as much again. Further
            # ones replace those that the model has, and gain less than they promise.
            promise = gains.max() - self.stage.margin if len(link.centres) else 2 * gains.max()
            if promise > max(needed, self.stage.least_gain):
                variance = {} if len(link.centres) else {("bumps", 0): np.log(scales[gains.argmax()])}
                yield Proposal.of(model, replace(form, link=self._bumpier), variances=variance)
