"""What a fitted model has left out, as score statistics tell it: dropped terms, and transforms."""

import itertools
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import members_by_size
from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine import control
from sdrbinary.refine.model.curves import Curve, Transforms
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.parameters import Form, Point
from sdrbinary.refine.model.problem import Problem
from sdrbinary.refine.model.rows import Block, Rows
from sdrbinary.refine.search.scoring import Candidates, candidate_sums, each_output

_FREE_CANDIDATES = np.exp(2.0)
"""Past about this many, the threshold rises, so that the sum for pure noise stays near five."""
_LEAST_THRESHOLD = 0.5
"""About the median statistic of an idle column. With none, a few idle columns give 98% coverage."""


class _Scores(NamedTuple):
    """For each candidate: one way in which a term could enter the model, and does not."""

    term: Ints
    way: Ints
    """0 for adding to η, and 1 for joining the free directions."""
    statistic: Floats
    """Its score statistic, over the term's design effect."""
    freedom: Floats


def _candidate_sums(point: Point, ways: list[tuple[int, Ints]], block: Block) -> Sums:
    """The information on a shift of η and on one of the scores, then the sums of each group of candidates."""
    local = Local(point, block)
    variance, multipliers = local.variance * local.weight, (each_output(local), local.slope)
    information = np.array([np.einsum("abn,akn,bkn->", variance, each, each) for each in multipliers])
    sums = (candidate_sums(local, multipliers[way], local.coded[columns]) for way, columns in ways)
    return information, *itertools.chain.from_iterable(sums)


def _ways(problem: Problem, form: Form, terms: Ints) -> list[tuple[int, Ints]]:
    """Groups of (terms, columns). Beside a straight link of full rank, adding is the same as joining."""
    terms = np.setdiff1d(terms, problem.term[list(form.smoothed)])
    can_add = form.link.degree or form.free < form.family.n_outputs
    adding = np.setdiff1d(terms, form.shifts.terms) if can_add else terms[:0]
    joining = np.setdiff1d(terms, form.space.terms) if form.free else terms[:0]
    return [
        (way, columns)
        for way, own in enumerate((adding, joining))
        for columns in members_by_size(problem.term, own)
    ]


def _scores(problem: Problem, way: int, columns: Ints, candidates: Candidates) -> _Scores:
    term = problem.term[columns[:, 0]]
    values, vectors = np.linalg.eigh(candidates.information)
    values = np.maximum(values, 0.0)
    # A combination that the model's own parameters can already make has no information, and does not count.
    precision = values + 1 / control.FLAT_VARIANCE
    statistic = np.sum((candidates.score[:, None] @ vectors)[:, 0] ** 2 / precision, axis=1)
    effects = problem.criterion.design_effects[term]
    return _Scores(term, np.full(len(term), way), statistic / effects, np.sum(values / precision, axis=1))


def _excess(scores: _Scores) -> Floats:
    """How far each statistic passes its threshold: its effect's squared length, in standard errors.

    A factor's threshold has the tail probability of a single column's, among that many times more columns.
    """
    freedom, n_candidates = np.maximum(scores.freedom, 1.0), max(np.minimum(scores.freedom, 1.0).sum(), 1.0)
    of_one = np.maximum(2 * np.log(n_candidates * freedom / _FREE_CANDIDATES), _LEAST_THRESHOLD)
    threshold = np.maximum(chdtri(freedom, chdtrc(1, of_one)), freedom - 1)
    return np.maximum(scores.statistic - threshold, 0.0)


def omitted_variances(problem: Problem, rows: Rows, model: Model, terms: Ints) -> Floats:
    """(2,): the variance that these `terms` may still add to each output, and to each free score.

    A term is left out when its effect looks small, which is not the same as none. New rows need not hold it,
    so every row is allowed its mean square.
    """
    if not (ways := _ways(problem, model.form, terms)):
        return np.zeros(2)
    information, *sums = rows.sum(partial(_candidate_sums, model.point, ways))
    batches = Candidates.of_batches(model, tuple(sums))
    groups = (_scores(problem, *way, batch) for way, batch in zip(ways, batches, strict=True))
    scores = _Scores(*map(np.concatenate, zip(*groups, strict=True)))
    lengths = _excess(scores) * problem.criterion.design_effects[scores.term]
    return np.bincount(scores.way, lengths, 2) / (information + TINY)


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
