"""Fit proposals side by side, a step of each in one pass over the rows, and give up those that trail."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import ranked
from sdrbinary.refine.model.fitting import MOST_STEPS, Judge, Model, expansions, is_settled, step_all
from sdrbinary.refine.model.laplace import Laplace
from sdrbinary.refine.model.likelihood import Expansion, Local, Predicted
from sdrbinary.refine.model.link import MOST_DIRECTIONS
from sdrbinary.refine.model.parameters import Form, Point
from sdrbinary.refine.model.rows import Block
from sdrbinary.refine.search.proposal import Proposal, Stage

_SAME_SCORES = 0.1
"""Fits of one form whose scores differ by less than this variance are on their way to one maximum."""
_LINK_FLOOR = 0.002
"""Added to each row's variance in fitting a first link."""
_PATIENCE = 6.0
"""A trailing model may hope to repeat its last gain this many times."""
_MOST_RESTARTED = 200
"""A form with more parameters gets only its best start."""
_MOST_FINELY_FITTED = 200
"""With more parameters, the gain at which a fit has settled grows in proportion, as the cost does."""


def is_new(point: Point, others: Iterable[Point]) -> bool:
    """Whether none of `others` has the same form and much the same scores."""
    dual = (point.form.space.covariance @ point.directions).T
    alike = (other for other in others if other.form.key == point.form.key)
    return all(np.sum((dual @ other.directions) ** 2) < len(dual) - _SAME_SCORES for other in alike)


def _least_squares_sums(guide: Point, blanks: list[Point], block: Block) -> Sums:
    """What the guide's own η would gain over none, then the gradient and the curvature for each blank."""
    # The floor holds a link near the guide's in rows of which that is sure, where it could run wild.
    fit = Local(guide, block, _LINK_FLOOR)
    variance, eta = (
        fit.variance * fit.weight,
        fit.eta - (0.0 if block.covariates.offset is None else block.covariates.offset),
    )
    pull = np.einsum("abn,bn->an", variance, eta)
    working = fit.residual * fit.weight + pull
    sums = [np.vdot(eta, working - pull / 2)]
    for blank in blanks:
        along = Predicted(blank, block)
        sums += [-along.summed(working), along.weighted_square(variance)]
    return tuple(sums)


def _linked(stage: Stage, proposals: list[Proposal]) -> Iterator[tuple[Proposal, Laplace, float]]:
    """Each with the least-squares problem of imitating its guide, and the gain that this promises."""
    by_guide: dict[Point | None, list[Proposal]] = {}
    for proposal in proposals:
        by_guide.setdefault(proposal.guide, []).append(proposal)
    blanks = {
        guide: [replace(each.point, scores_fixed=True) for each in some]
        for guide, some in by_guide.items()
        if guide
    }
    sums = stage.rows.sum_each([partial(_least_squares_sums, guide, some) for guide, some in blanks.items()])
    for (guide, some), (origin, *own) in zip(blanks.items(), sums, strict=True):
        for proposal, blank, gradient, information in zip(
            by_guide[guide], some, own[::2], own[1::2], strict=True
        ):
            laplace = Laplace(Expansion(blank, 0.0, gradient, information), proposal.prior, stage.rows.total)
            yield proposal, laplace, laplace.decrement / 2 - origin


def _started(proposal: Proposal, laplace: Laplace) -> Proposal:
    """With the coefficients of its least-squares problem, and variances that suit them. It needs no pass."""
    blank = laplace.point
    laplace = Laplace(laplace.expansion, laplace.updated_prior(blank.moved(laplace.step)), laplace.total)
    coefficients = replace(laplace.prior.coefficients, charge=proposal.prior.coefficients.charge)
    point = replace(blank.moved(laplace.step), scores_fixed=False)
    return replace(
        proposal, point=point, prior=replace(proposal.prior, coefficients=coefficients), guide=None
    )


def _cost(stage: Stage, point: Point) -> float:
    """What new directions must gain: their price, and what they would gain by fitting noise."""
    by_chance = point.directions.size / (1 + point.form.space.size / stage.rows.source.n_rows) / 2
    return by_chance + stage.problem.criterion.price(point.form)


def _is_baseline(stage: Stage, form: Form) -> bool:
    """With more columns than rows, or at a d that was asked for, a straight link is the model to beat."""
    return not form.link.degree and (form.space.axes is not None or stage.is_wanted(form.d))


def _entrants(stage: Stage, proposals: list[Proposal]) -> list[Proposal]:
    """Those that are worth a fit, each with its coefficients."""
    entrants, counts = [proposal for proposal in proposals if proposal.guide is None], Counter[Hashable]()
    linked = list(_linked(stage, proposals))
    promises = np.array(
        [gain - _cost(stage, each.point) if each.is_fresh else np.inf for each, _, gain in linked]
    )
    best = max(promises[np.isfinite(promises)], default=0.0)
    for k in ranked(promises):
        point = linked[k][0].point
        counts[point.form.key] += 1
        # Its own price is forgiven, since it may yet drop most of its terms.
        hope = promises[k] + stage.problem.criterion.price(point.form)
        is_promising = hope >= min(best, best / (1 + stage.effort)) - stage.wide_margin
        has_one_start = point.size > stage.effort * _MOST_RESTARTED or hope < -stage.wide_margin
        most = stage.effort if has_one_start else stage.breadth
        if (is_promising or _is_baseline(stage, point.form)) and counts[point.form.key] <= most:
            entrants.append(_started(*linked[k][:2]))
    return entrants


def _is_running(stage: Stage, model: Model, bar: float) -> bool:
    """Whether it is still moving, and can hope to reach the `bar`."""
    # Before the first step, the prior's variances have all their gain still to come.
    margin = stage.margin if model.steps else stage.wide_margin
    hope = max(_PATIENCE * model.gain, model.gap / 2) + margin
    # The first steps of a full ridge on a wide table swing too widely to tell.
    form, most = model.form, min(model.form.family.n_outputs, MOST_DIRECTIONS)
    is_erratic = form.space.axes is not None and not form.link.degree and form.d == most
    tolerance = stage.tolerance * max(1.0, model.point.size / _MOST_FINELY_FITTED)
    return not is_settled(model, tolerance) and (model.criterion + hope >= bar or is_erratic)


def _is_undecided(stage: Stage, model: Model, bar: float) -> bool:
    """A coarse fit must not decide a race: whether it trails by less than its remaining step would gain."""
    return model.gap / 2 > max(bar - model.criterion, stage.least_gain) and bar > model.criterion


def race(
    stage: Stage,
    proposals: list[Proposal],
    judge: Judge,
    bar: Callable[[Model, list[Model]], float],
    known: list[Model],
    resumed: list[Model],
) -> list[Model]:
    """Every model as it stood when it settled or was given up, the best first.

    `bar` is the criterion that a model must be able to reach, given the others in the race. One on its
    way to a better model, among those or the `known` ones, is left out. The `resumed` ones run again.
    """
    rows = stage.rows
    distinct = [
        each
        for k, each in enumerate(proposals)
        if is_new(each.point, (other.point for other in proposals[:k]))
    ]
    entrants = _entrants(stage, distinct)
    starts = expansions(rows, [proposal.point for proposal in entrants])
    models = [
        Model.at(start, proposal.prior, rows.total, judge)
        for start, proposal in zip(starts, entrants, strict=True)
    ]
    models += [Model.at(model.laplace.expansion, model.prior, rows.total, judge) for model in resumed]
    while True:
        models = [models[k] for k in ranked(np.array([model.criterion for model in models]))]
        resting, going, tolerances = list[Model](), list[Model](), list[float]()
        for place, model in enumerate(models):
            ahead = (other.point for other in models[:place] + known if other.criterion > model.criterion)
            if not is_new(model.point, ahead):
                continue
            needed = bar(model, models)
            is_undecided, has_steps = (
                _is_undecided(stage, model, needed),
                model.steps < MOST_STEPS * stage.effort,
            )
            if has_steps and (is_undecided or _is_running(stage, model, needed)):
                going.append(model)
                tolerances.append(0.0 if is_undecided else stage.tolerance)
            else:
                resting.append(model)
        if not going:
            return resting
        models = resting + step_all(rows, going, judge, tolerances)
