"""The link that predicts. Directions overfit the rows that chose them, so it sees held-out scores."""

import math
from dataclasses import replace

import numpy as np

from sdrbinary.core.blocks import over_blocks
from sdrbinary.core.rounding import NEGLIGIBLE
from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.refine import control
from sdrbinary.refine.model.additive import Name
from sdrbinary.refine.model.columns import Columns
from sdrbinary.refine.model.curves import Curve
from sdrbinary.refine.model.fitting import Model, fit_model
from sdrbinary.refine.model.laplace import Laplace
from sdrbinary.refine.model.likelihood import Local, Predicted
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.model.parameters import Form, Point
from sdrbinary.refine.model.prior import CoefficientPrior, Prior
from sdrbinary.refine.model.problem import Problem
from sdrbinary.refine.model.rows import Block, Rows
from sdrbinary.refine.model.space import Space
from sdrbinary.refine.risk import Link

OVERFITTING_RATIO = 0.005
"""Parameters for each row outside the largest class, past which the link is refitted to held-out scores."""
_EDGE_ROWS = 5
"""The rows left beyond each end of a curved link: fewer could not hold a polynomial in place."""


def may_overfit(class_totals: Floats, n_parameters: float) -> bool:
    """With few parameters for the rows, holding a row out changes nothing that a link would notice."""
    return bool(n_parameters > OVERFITTING_RATIO * (class_totals.sum() - class_totals.max()))


def held_out_scores(laplace: Laplace, block: Block, own: Floats, cluster_effect: float) -> Floats:
    """(free, n): each row's scores along the directions and transforms that the others would give, (R13).

    `own` is the weight of one draw in each row.
    """
    point, local, root = laplace.point, Local(laplace.point, block), laplace.root
    outputs, own = len(point.coefficients), own * cluster_effect
    units = np.eye(outputs)[:, :, None] * np.ones(len(own))
    pulls = np.stack([local.jacobian(unit).T @ root.T for unit in units], axis=1)
    leverage = (local.variance * own).transpose(2, 0, 1) @ (pulls @ pulls.transpose(0, 2, 1))
    remaining = (1 + np.sqrt(NEGLIGIBLE)) * np.eye(outputs) - leverage / cluster_effect
    residual = np.linalg.solve(remaining, (local.residual * own).T[:, :, None])
    change = (residual.transpose(0, 2, 1) @ pulls)[:, 0] @ root[:, point.coefficients.size :]
    tilts = change[:, : point.directions.size].reshape(len(own), point.form.free, -1)
    shift = np.einsum("nkj,jn->kn", tilts, local.coordinates - laplace.dual @ local.scores)
    if len(point.bends):
        shift += np.einsum("nb,bkn->kn", change[:, point.directions.size :], local.score_changes)
    return local.scores - shift


def box_of(scores: Floats, basis: LinkBasis) -> tuple[Floats, Floats]:
    """Where a curved link ends: before the last few `scores` (free, n), which could not hold it in place."""
    if not basis.degree:
        return np.full(basis.free, -np.inf), np.full(basis.free, np.inf)
    edge = min(_EDGE_ROWS, math.isqrt(scores.shape[1]) // 2)
    lower, upper = np.partition(scores, (edge, scores.shape[1] - 1 - edge), axis=1)[:, [edge, -1 - edge]].T
    return lower, upper


def fit_on_scores(
    sample: Sample, scores: Floats, form: Form, coefficients: Floats, variances: dict[Name, float]
) -> Model:
    """The link and the additive terms of `form` on `scores` (free, n), from `coefficients` and `variances`.

    The shifts of `form` name columns of `sample`.
    """
    free, q = form.free, sample.x.shape[1]
    # The scores join the table as further columns, and the directions pick them out.
    sample = replace(sample, x=np.hstack([sample.x, np.clip(scores.T, *box_of(scores, form.link))]))
    space = replace(Space.identity(free), columns=q + np.arange(free), n_columns=q + free)
    form = replace(form, space=space, transforms=None, bent=())
    point = Point(form, coefficients, np.eye(free), np.empty(0), scores_fixed=True)
    prior = replace(Prior.of(form, np.inf), coefficients=CoefficientPrior.of(form, variances))
    rows = Rows(sample, Columns.none(q + free), np.ones(sample.n_classes))
    return fit_model(rows, point, prior, _evidence, control.TOLERANCE, control.STEPS)


def _evidence(laplace: Laplace) -> float:
    return -laplace.expansion.loss - laplace.complexity


def risk_parts(point: Point, scores: Floats) -> tuple[Link, tuple[Curve, ...]]:
    """The link of a point whose rows have these `scores` (free, n), and its smooths."""
    form = point.form
    link = Link(form.link, point.coefficients[:, : form.link.size], *box_of(scores, form.link))
    return link, tuple(map(point.fitted, form.smooths))


def calibrated(problem: Problem, source: RowSource, model: Model) -> tuple[Point, Floats]:
    """The point to predict with, under the user's weights; and the scores (free, n) of the rows behind it."""
    point, family, totals = model.point, problem.family, problem.rows(source).class_totals
    sample = source.subsample(control.SUMMARY_ROWS, np.random.default_rng(0))
    part = problem.rows(sample)
    if not (point.moves and may_overfit(totals, model.laplace.freedom)):
        scores = Predicted(point, part.block(sample)).scores
        return point.shifted(family.predictor_of(source.class_shares / totals * totals.sum())), scores

    def of_block(rows: slice) -> Floats:
        block = part.block(some := sample.take(rows))
        return held_out_scores(model.laplace, block, block.weight / some.draws, problem.cluster_effect)

    scores = np.hstack(over_blocks(sample.n_rows, of_block))
    start = point.shifted(family.predictor_of(part.class_shares / totals * totals.sum())).coefficients
    weighted = sample.scaled_by_class(problem.class_scale)
    # The coded columns of the shifts join the table, as the scores will.
    shifts, q = point.form.shifts, sample.x.shape[1]
    weighted = replace(weighted, x=np.hstack([sample.x, problem.columns(sample.x)[shifts.columns].T]))
    form = replace(point.form, shifts=replace(shifts, columns=q + np.arange(shifts.width)))
    refitted = fit_on_scores(weighted, scores, form, start, model.prior.coefficients.named)
    point = replace(point, coefficients=refitted.point.coefficients)
    return point.shifted(family.predictor_of(source.class_shares / part.class_shares)), scores
