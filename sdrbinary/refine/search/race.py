"""Fit proposals side by side, a step of each in one pass over the rows, and give up those that trail."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import ranked
from sdrbinary.refine import control
from sdrbinary.refine.model.fitting import Judge, Model, expansions, is_settled, step_all
from sdrbinary.refine.model.laplace import Laplace
from sdrbinary.refine.model.likelihood import Expansion, Local, Predicted
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.rows import Block
from sdrbinary.refine.search.proposal import Proposal, Stage


def is_new(point: Point, others: Iterable[Point]) -> bool:
    """Whether none of `others` has the same form and much the same scores."""
    dual = (point.form.space.covariance @ point.directions).T
    alike = (other for other in others if other.form.key == point.form.key)
    return all(np.sum((dual @ other.directions) ** 2) < len(dual) - control.SAME_SCORES for other in alike)


def _least_squares_sums(guide: Point, blanks: list[Point], block: Block) -> Sums:
    # The floor holds a link near the guide's in rows of which that is sure, where it could run wild.
    fit, sums = Local(guide, block, control.LINK_FLOOR), []
    variance = fit.variance * fit.weight
    for blank in blanks:
        along = Predicted(blank, block)
        working = fit.residual * fit.weight + np.einsum("abn,bn->an", variance, fit.eta - along.eta)
        sums += [-along.summed(working), along.weighted_square(variance)]
    return tuple(sums)


def _with_links(stage: Stage, proposals: list[Proposal]) -> list[Proposal]:
    """Each gets coefficients by a least-squares step from its guide. Of one form, the best stay."""
    by_guide: dict[Point, list[Proposal]] = {}
    for proposal in proposals:
        if proposal.guide is not None:
            by_guide.setdefault(proposal.guide, []).append(proposal)
    blanks = {
        guide: [replace(each.point, scores_fixed=True) for each in some] for guide, some in by_guide.items()
    }
    sums = stage.rows.sum_each([partial(_least_squares_sums, guide, some) for guide, some in blanks.items()])
    linked, fits = [], []
    for (guide, some), own in zip(by_guide.items(), sums, strict=True):
        for proposal, blank, gradient, information in zip(
            some, blanks[guide], own[::2], own[1::2], strict=True
        ):
            laplace = Laplace(Expansion(blank, 0.0, gradient, information), proposal.prior, stage.rows.total)
            linked.append(Proposal(replace(blank.moved(laplace.step), scores_fixed=False), proposal.prior))
            fits.append(laplace.decrement)
    kept, counts = [proposal for proposal in proposals if proposal.guide is None], Counter[Hashable]()
    for proposal in (linked[k] for k in ranked(np.array(fits))):
        counts[key := proposal.point.form.key] += 1
        # A step of a large model costs as much as the rest of the race.
        is_small = (
            proposal.point.size * stage.rows.source.n_rows
            <= control.MOST_PARAMETERS * control.SEARCH_ROWS / control.SCREENED
        )
        if counts[key] <= (stage.breadth if is_small else stage.effort):
            kept.append(proposal)
    return kept


def race(
    stage: Stage, proposals: list[Proposal], judge: Judge, bar: Callable[[Model, list[Model]], float]
) -> list[Model]:
    """Every model as it stood when it settled or was given up.

    `bar` is the criterion that a model must be able to reach, given the others in the race.
    """
    rows, tolerance = stage.rows, stage.tolerance
    proposals = [
        each
        for k, each in enumerate(proposals)
        if is_new(each.point, (other.point for other in proposals[:k]))
    ]
    proposals = _with_links(stage, proposals)
    starts = expansions(rows, [proposal.point for proposal in proposals])
    running = [
        Model.at(start, proposal.prior, rows.total, judge)
        for start, proposal in zip(starts, proposals, strict=True)
    ]
    finished: list[Model] = []
    while running:
        running = [running[k] for k in ranked(np.array([model.criterion for model in running]))]
        rivals, going = running + finished, list[Model]()
        for place, model in enumerate(running):
            # Before the first step, the prior's variances have all their gain still to come.
            hope = control.PATIENCE * model.gain + (stage.margin if model.steps else control.MARGIN * stage.margin)
            is_over = (
                is_settled(model, tolerance / stage.effort) or model.steps >= control.STEPS * stage.effort
            )
            if not is_new(model.point, (other.point for other in running[:place])):
                continue
            (finished if is_over or model.criterion + hope < bar(model, rivals) else going).append(model)
        running = step_all(rows, going, judge, tolerance / stage.effort)
    return finished
