"""What a fitted model has left out, as score statistics tell it: dropped terms, and transforms."""

from functools import partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import members_by_size
from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Floats
from sdrbinary.refine import control
from sdrbinary.refine.model.curves import Curve, Transforms
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.problem import Problem
from sdrbinary.refine.model.rows import Block, Rows
from sdrbinary.refine.search.scoring import Candidates, candidate_sums, term_sums


def omitted_effect(problem: Problem, rows: Rows, model: Model) -> float:
    """The squared length, in standard errors, of what the terms left out may still add to η, (R16).

    A term is dropped when its effect looks small, which is not the same as none. Each counts by how far its
    score statistic passes a threshold that rises with their number, so that many needless ones add little.
    """
    criterion = problem.criterion
    outside = np.setdiff1d(np.arange(len(criterion.design_effects)), criterion.terms_of(model.form))
    if len(outside) == 0:
        return 0.0
    groups = members_by_size(problem.term, outside)
    sums, excess = rows.sum(partial(term_sums, model.point, groups)), 0.0
    width, threshold = len(sums) // len(groups), 2 * max(np.log(len(outside)) - 2, 0.0)
    for k, columns in enumerate(groups):
        candidates = Candidates.of(model, sums[k * width : (k + 1) * width])
        size, effects = candidates.score.shape[1], criterion.design_effects[problem.term[columns[:, 0]]]
        statistics = 2 * candidates.gains(np.ones(size), np.array([control.FLAT_VARIANCE]))[0][:, 0]
        excess += np.maximum(statistics - effects * (threshold + size - 1), 0.0).sum()
    return float(excess)


def _shift_sums(point: Point, block: Block) -> Sums:
    """The information on a shift of every output, and on one of every free score."""
    local = Local(point, block)
    variance, slope = local.variance * local.weight, local.slope
    return np.einsum("aan->", variance), np.einsum("abn,akn,bkn->", variance, slope, slope)


def omitted_variances(problem: Problem, rows: Rows, model: Model) -> Floats:
    """(2,): the variance that the terms left out add to each output, and to each free score.

    New rows need not hold those terms. Half of their effect is taken to shift η, and half the scores.
    """
    effect, share = omitted_effect(problem, rows, model), 0.5 if model.form.free else 0.0
    information = np.array(rows.sum(partial(_shift_sums, model.point)))
    return effect * np.array([1 - share, share]) / (information + TINY)


def _normalising_sums(point: Point, changes: list[Curve], block: Block) -> Sums:
    local = Local(point, block)
    moved = point.loadings[[change.column for change in changes]].T @ np.array(
        [each(block.covariates.x) for each in changes]
    )
    multiplier = np.einsum("akn,kn->an", local.slope, moved)
    return candidate_sums(local, multiplier[:, None], np.ones((1, 1, multiplier.shape[1])))


def transform_evidence(problem: Problem, rows: Rows, model: Model) -> float:
    """The log Bayes factor that the score promises for moving the model's columns towards normal scores."""
    columns = model.form.space.columns[problem.numeric[model.form.space.columns]]
    if len(columns) == 0:
        return -np.inf
    transforms = Transforms.of(tuple(problem.grid(int(column)) for column in columns))
    normal, straight = (transforms.heights((), np.array([weight]))[0] for weight in (0.5, -0.5))
    changes = [transforms.curve(k, heights) for k, heights in enumerate(normal - straight)]
    candidates = Candidates.of(model, rows.sum(partial(_normalising_sums, model.point, changes)))
    # Only a move towards normality counts, and the whole way there has the prior variance of one.
    fit, occam = candidates.gains(np.ones(1), np.ones(1))
    return float(fit[0, 0] * (candidates.score[0, 0] > 0) - occam[0, 0])
