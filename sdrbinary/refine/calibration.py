"""The link that predicts. Directions overfit the rows that chose them, so it sees held-out scores."""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import blas

from sdrbinary.core.blocks import over_blocks
from sdrbinary.core.rounding import NEGLIGIBLE
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.refine.model.additive import Name
from sdrbinary.refine.model.columns import Columns
from sdrbinary.refine.model.curves import Curve
from sdrbinary.refine.model.fitting import Model, fit_model, flat_point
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
"""Loadings for each row outside the largest class, past which the link is refitted to held-out scores."""
_MOST_ROWS = 20_000
"""A link has few parameters, so these many rows refit it well enough."""
_FAINTEST = 0.01
"""The share of its effect that a refuted direction keeps, so that it still has an order and a sign."""
_EDGE_ROWS = 5
"""The rows left beyond each end of a curved link: fewer could not hold a polynomial in place."""


def may_overfit(class_totals: Floats, n_parameters: float) -> bool:
    """With few parameters for the rows, holding a row out changes nothing that a link would notice."""
    return bool(n_parameters > OVERFITTING_RATIO * (class_totals.sum() - class_totals.max()))


def _times_root(rows: Floats, root: Floats, *, transposed: bool = False) -> Floats:
    """`rows` times a lower triangular `root`, or its transpose, in half the time of a full product."""
    return blas.dtrmm(1.0, root, rows, side=1, lower=1, trans_a=transposed)


def held_out_scores(laplace: Laplace, block: Block, own: Floats, cluster_effect: float) -> Floats:
    """(free, n): each row's scores along the directions and transforms that the others would give, (R13).

    `own` is the weight of one draw in each row.
    """
    point, local, root = laplace.point, Local(laplace.point, block), laplace.root
    outputs, own = len(point.coefficients), own * cluster_effect
    units = np.eye(outputs)[:, :, None] * np.ones(len(own))
    pulls = np.stack([_times_root(local.jacobian(unit).T, root, transposed=True) for unit in units], axis=1)
    leverage = (local.variance * own).transpose(2, 0, 1) @ (pulls @ pulls.transpose(0, 2, 1))
    remaining = (1 + np.sqrt(NEGLIGIBLE)) * np.eye(outputs) - leverage / cluster_effect
    residual = np.linalg.solve(remaining, (local.residual * own).T[:, :, None])
    change = _times_root((residual.transpose(0, 2, 1) @ pulls)[:, 0], root)[:, point.coefficients.size :]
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
    return fit_model(rows, point, prior, _evidence)


def _evidence(laplace: Laplace) -> float:
    return -laplace.expansion.loss - laplace.complexity


def risk_parts(point: Point, scores: Floats) -> tuple[Link, tuple[Curve, ...]]:
    """The link of a point whose rows have these `scores` (free, n), and its smooths."""
    form = point.form
    link = Link(form.link, point.coefficients[:, : form.link.size], *box_of(scores, form.link))
    return link, tuple(map(point.fitted, form.smooths))


def _balanced(laplace: Laplace) -> Laplace:
    """On a wide table: without the part of the ridge that only holds the scores' variance at one.

    That part is what the link is not charged with, times an axis's variance over the direction's. With it, a
    row of pure noise that is left out would keep a third of its score.
    """
    prior, space, directions = laplace.prior, laplace.point.form.space, laplace.point.directions
    if space.axes is None:
        return laplace
    counts = prior.loadings.counts
    uncharged = max(1 - (prior.coefficients.charge + len(counts)) / counts.sum(), 0.0)
    relative = np.minimum(np.median(space.covariance.diagonal()) * np.sum(directions**2, axis=0), 1.0)
    lighter = replace(prior.loadings, counts=counts * (1 - uncharged * relative))
    return Laplace(laplace.expansion, replace(prior, loadings=lighter), laplace.total)


def _held_out(problem: Problem, sample: Sample, model: Model) -> Floats:
    """(free, n): the scores that the link of `model` is refitted to."""
    if not model.point.moves:
        return np.empty((0, sample.n_rows))
    laplace = _balanced(model.laplace)

    def of_block(rows: slice) -> Floats:
        block = problem.rows(sample).block(some := sample.take(rows))
        return held_out_scores(laplace, block, block.weight / some.draws, problem.cluster_effect)

    return np.hstack(over_blocks(sample.n_rows, of_block))


def _unreversed(refitted: Predicted, fitted: Floats, weight: Floats) -> Point:
    """With an all but level link if the refitted one runs against that of the `fitted` coefficients.

    Leaving a row out tilts the directions away from its own class. Where they hold only noise, that tilt is
    all that the held-out scores show, and new rows would not share it.
    """
    point, link = refitted.point, slice(refitted.point.form.link.size)
    mean = np.average(refitted.features[link], axis=1, weights=weight)
    centred, coefficients = refitted.features[link] - mean[:, None], point.coefficients.copy()
    if np.vdot(coefficients[:, link] @ centred * weight, fitted[:, link] @ centred) >= 0:
        return point
    coefficients[:, link] = _FAINTEST * fitted[:, link]
    return replace(point, coefficients=coefficients).shifted(
        (point.coefficients - coefficients)[:, link] @ mean
    )


def _refitted(problem: Problem, sample: Sample, scores: Floats, model: Model, start: Floats) -> Predicted:
    """The link and the additive terms of `model` on other `scores`, with their values in these rows."""
    # The coded columns of the shifts join the table, as the scores will.
    shifts, q = model.form.shifts, sample.x.shape[1]
    table = replace(sample, x=np.hstack([sample.x, problem.columns(sample.x)[shifts.columns].T]))
    form = replace(model.form, shifts=replace(shifts, columns=q + np.arange(shifts.width)))
    intercept = flat_point(form, np.empty(0), start).coefficients
    coefficients, variances = model.point.coefficients + intercept, model.prior.coefficients.named
    point = fit_on_scores(table, scores, form, coefficients, variances).point
    x = np.hstack([table.x, np.clip(scores.T, *box_of(scores, form.link))])
    block = Block(x.T, replace(table, x=x).covariates)
    return Predicted(_unreversed(Predicted(point, block), coefficients, sample.weight), block)


def _with_classes_from(sample: Sample, probabilities: Floats) -> tuple[Sample, Ints]:
    """Each row once in every class, with its weight shared by `probabilities` (K, n); and each one's row.

    Its own class keeps a faint share, for the directions that those probabilities ignore.
    """
    label, rows = np.indices(probabilities.shape).reshape(2, -1)
    repeated = sample.take(rows)
    shares = (1 - _FAINTEST) * probabilities.ravel() + _FAINTEST * (label == repeated.label)
    return replace(repeated, label=label, weight=repeated.weight * shares), rows


def calibrated(
    problem: Problem, source: RowSource, model: Model, full: Model | None = None
) -> tuple[Point, Floats]:
    """The point to predict with, under the user's weights; and the scores (free, n) of the rows behind it.

    If `model` singles out a few columns where `full` does not, holding out a row cannot undo that choice.
    So its link is fitted to the held-out risks of `full`, which know nothing of the row's own class.
    """
    point, family, totals = model.point, problem.family, problem.rows(source).class_totals
    sample, teacher = source.subsample(_MOST_ROWS, np.random.default_rng(0)), full or model
    part = problem.rows(sample)
    # Holding a row out moves only its scores, but a choice among the terms may overfit any parameter.
    freedom = max(full.laplace.freedom, model.laplace.freedom) if full else model.laplace.score_freedom
    if not ((full or point.moves) and may_overfit(totals, freedom)):
        scores = Predicted(point, part.block(sample)).scores
        return point.shifted(family.predictor_of(source.class_shares / totals * totals.sum())), scores
    start = family.predictor_of(part.class_shares / totals * totals.sum())
    weighted, scores = sample.scaled_by_class(problem.class_scale), _held_out(problem, sample, teacher)
    refitted = _refitted(problem, weighted, scores, teacher, start)
    if full is not None:
        weighted, rows = _with_classes_from(weighted, np.exp(family.log_probabilities(refitted.eta)))
        is_wide = point.form.space.axes is not None
        scores = _held_out(problem, sample, model) if is_wide else Predicted(point, part.block(sample)).scores
        refitted = _refitted(problem, weighted, scores[:, rows], model, start)
    point = replace(point, coefficients=refitted.point.coefficients)
    return point.shifted(family.predictor_of(source.class_shares / part.class_shares)), scores
