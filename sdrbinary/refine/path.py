"""The order in which terms best repeat a model's risks, by projection (Piironen et al., 2020), (R18).

A small model is fitted to the full one's risks, and not to the classes, so noise plays no second part.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve

from sdrbinary.core.linear_algebra import cholesky, members_by_size
from sdrbinary.core.rounding import ROUNDING, TINY, ranked
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.model.likelihood import Local, slope_moments
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.problem import Problem

_MOST_ROWS = 3000
"""The risks hold no noise, so these many rows stand for a taller table."""
_NEWTON_STEPS = 8
"""At most, for each term. A projection starts from the last, and usually needs two or three."""
_HALVINGS = 20
"""Of a step that overshoots, as it does where the risks are all but certain."""
_PRODUCT_SHARE = 0.05
"""The share of the link's curvature that a term is credited with, for what it tells of the scores."""
_SETTLED = 1e-3
"""A projection ends at a step that gains less than this share of the divergence."""


class Step(NamedTuple):
    term: int
    kept: float
    """The share of the full model's gain that this term and the earlier ones keep."""


class _Projection:
    """Logistic models of a fit's own risks."""

    def __init__(self, full: Local) -> None:
        self.family, self.weight, covariates = full.family, full.weight, full.block.covariates
        self.logs = self.family.log_probabilities(full.eta)
        self.target, self.label = full.expected, full.block.label
        self.observed = full.block.observed(self.family)
        self.offset = 0.0 if covariates.offset is None else covariates.offset
        self.eta = np.zeros_like(full.eta) + self.offset

    def divergence(self, eta: Floats) -> float:
        """Kullback and Leibler's, from the full fit."""
        change = self.logs - self.family.log_probabilities(eta)
        return float(self.weight @ np.sum(np.exp(self.logs) * change, axis=0))

    def moments(self) -> tuple[Floats, Floats]:
        """The weighted residuals (m, n) and variances (m, m, n) of the present model."""
        _, residual, variance = self.family.moments(self.eta, self.label)
        expected = self.observed - residual
        return (self.target - expected) * self.weight, variance * self.weight

    def fit(self, features: Floats) -> float:
        """Move to the best model on these `features` (any, n), and return its divergence."""
        outputs, divergence = len(self.eta), self.divergence(self.eta)
        for _ in range(_NEWTON_STEPS):
            residual, variance = self.moments()
            working = residual + np.einsum("abn,bn->an", variance, self.eta - self.offset)
            hessian = np.block([[(features * each) @ features.T for each in row] for row in variance])
            hessian[np.diag_indices_from(hessian)] += ROUNDING * hessian.diagonal().max()
            slopes = cho_solve((cholesky(hessian), True), (working @ features.T).ravel())
            step = slopes.reshape(outputs, -1) @ features + self.offset - self.eta
            for _ in range(_HALVINGS):
                if (gain := divergence - self.divergence(self.eta + step)) > 0:
                    self.eta, divergence = self.eta + step, divergence - gain
                    break
                step /= 2
            if gain <= _SETTLED * divergence:
                break
        return divergence


def _features(problem: Problem, full: Local, terms: Ints) -> tuple[Floats, Ints]:
    """The columns of these terms, and for a number also its smooth or a V; and the term of each."""
    form, columns = full.point.form, np.flatnonzero(np.isin(problem.term, terms))
    bent = np.setdiff1d(columns[problem.numeric[columns]], form.smoothed)
    features = [
        full.coded[columns],
        np.abs(full.coded[bent] - np.median(full.coded[bent], axis=1, keepdims=True)),
        *(full.point.fitted(smooth)(full.block.covariates.x) for smooth in form.smooths),
    ]
    smoothed = np.repeat(np.array(form.smoothed, dtype=np.intp), len(full.eta))
    return np.vstack(features), problem.term[np.r_[columns, bent, smoothed]]


def _net_of(known: Floats, values: Floats, weight: Floats) -> Floats:
    """(any, n): what a weighted regression on the rows of `known` leaves of the rows of `values`."""
    weighted = known * weight
    return (
        values
        - (values @ weighted.T) @ np.linalg.pinv(weighted @ known.T, ROUNDING**1.5, hermitian=True) @ known
    )


def _explained(left: Floats, groups: list[Ints], weight: Floats, pulls: Floats) -> Floats:
    """For each of the `groups` of rows of `left`: the score statistic of `pulls` (any, n) against them."""
    scores, statistics = left @ pulls.T, []
    for rows in groups:
        information = (left[rows] * weight) @ left[rows].transpose(0, 2, 1)
        information += np.eye(rows.shape[1]) * ROUNDING * weight.sum()
        statistics.append(np.sum(scores[rows] * np.linalg.solve(information, scores[rows]), axis=(1, 2)))
    return np.concatenate(statistics)


def _curvature_root(full: Local) -> Floats:
    """(free, free): R such that ‖R δ‖² is what the link's curvature makes an error δ in the scores cost."""
    values, vectors = np.linalg.eigh(slope_moments(full.slope, full.weight * full.mean_variance)[1])
    return (vectors * np.sqrt(np.maximum(values, 0.0))).T


def term_path(problem: Problem, point: Point, first: tuple[int, ...]) -> Iterator[Step]:
    """The model's terms in their order of entry, after those that must come `first`."""
    if point.form.d == 0:
        return
    sample = problem.summary.spread(_MOST_ROWS)
    block = problem.rows(sample).block(sample)
    full, link, terms = Local(point, block), point.form.link, problem.criterion.terms_of(point.form)
    features, term = _features(problem, full, terms)
    groups = members_by_size(term, terms)
    order = np.concatenate([term[rows[:, 0]] for rows in groups])
    known = np.vstack([np.ones(sample.n_rows), full.features[point.form.additive[point.form.adjusting]]])
    projection, is_in = _Projection(full), np.zeros(len(order), dtype=bool)
    whole, root = projection.fit(known), _curvature_root(full)
    for place in range(len(order)):
        residual, variance = projection.moments()
        weight = np.einsum("aan->n", variance) / len(variance)
        # Two terms that act through their product add nothing alone, so each gets credit in advance.
        unknown = root @ _net_of(known, full.scores, weight) * (weight * np.sqrt(_PRODUCT_SHARE))
        gains = _explained(_net_of(known, features, weight), groups, weight, np.vstack([residual, unknown]))
        best = (
            np.flatnonzero(order == first[place])[0]
            if place < len(first)
            else ranked(np.where(is_in, -np.inf, gains))[0]
        )
        is_in[best], known = True, np.vstack([known, features[term == order[best]]])
        expected = full.scores - _net_of(known, full.scores, full.weight)
        curves = link.features(expected)[link.free + 1 :] if link.degree else known[:0]
        divergence = projection.fit(np.vstack([known, curves]))
        yield Step(int(order[best]), max(1 - divergence / (whole + TINY), 0.0))
