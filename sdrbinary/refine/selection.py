"""Proposals for changing a model's set of predictors, from quadratic approximations to its evidence."""

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.special import gammaln

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.likelihood import linearise
from sdrbinary.refine.model import Model
from sdrbinary.refine.space import Rows
from sdrbinary.refine.starts import weighted_residuals
from sdrbinary.refine.terms import LoadingCovariance, loading_variance, term_scores, wald_statistics

_MAX_LOADINGS = 1000
"""The largest model from which terms are dropped; a larger one is met by growing a small set."""


def log_set_prior(size: int | Ints, n_terms: int) -> Floats:
    """Relative to all terms, or none. Sets of one size are equally likely; sizes follow a power law."""
    sets = gammaln(n_terms + 1) - gammaln(size + 1) - gammaln(n_terms - size + 1)
    rarity = 3.5 * np.log(np.maximum(np.divide(size, 1.6), 1.0))
    return -sets - np.where(size < n_terms, rarity, 0.0)


def terms_of(model: Model, term: Ints) -> Ints:
    return np.unique(term[model.space.columns])


def smaller_set(model: Model, term: Ints) -> Ints | None:
    """The terms to keep, if dropping the weakest promises more evidence, by the Savage–Dickey ratio."""
    columns, d, terms = model.space.columns, model.d, terms_of(model, term)
    if len(terms) == 1 or len(columns) == d or len(columns) * d > _MAX_LOADINGS:
        return None
    covariance, sizes = LoadingCovariance(model), np.bincount(term)
    terms = terms[np.argsort((wald_statistics(model, term, covariance) - 2 * d * sizes)[terms])]
    place = np.empty(len(sizes), dtype=np.intp)
    place[terms] = np.arange(len(terms))
    order = np.argsort(place[term[columns]], kind="stable")[: len(columns) - d]
    # In this order, one Cholesky factor gives each loading's distribution when the earlier ones are zero.
    factor = lapack.dpotrf(covariance.blocks(order[None])[0], lower=1)[0]
    distance = solve_triangular(
        factor, model.directions[columns[order]].ravel(), lower=True, check_finite=False
    )
    spread = factor.diagonal().reshape(-1, d) ** 2 / loading_variance(model)
    ratio = np.cumsum(-0.5 * (distance.reshape(-1, d) ** 2 + np.log(np.minimum(spread, 1.0))).sum(axis=1))
    dropped = np.cumsum(sizes[terms])
    dropped = dropped[dropped <= len(order)]
    remaining = len(terms) - np.arange(len(dropped) + 1)
    gain = np.r_[0.0, ratio[dropped - 1]] + log_set_prior(remaining, len(sizes))
    count = int(np.argmax(gain))
    return np.sort(terms[count:]) if count > 0 else None


def larger_set(data: Rows, model: Model) -> Ints | None:
    """The terms to use, if adding the strongest outsiders promises more evidence."""
    term = data.sample.term
    inside, n_terms = terms_of(model, term), term.max() + 1
    if len(inside) == n_terms:
        return None
    ratio = np.full(n_terms, -np.inf)
    for group in term_scores(data, model, np.setdiff1d(np.arange(n_terms), inside)):
        deviation = np.tile(np.sqrt(loading_variance(model)), group.score.shape[1] // model.d)
        score = group.score * deviation
        precision = np.eye(len(deviation)) + group.variance * np.outer(deviation, deviation)
        fit = np.sum(score * np.linalg.solve(precision, score[..., None])[..., 0], axis=1)
        ratio[group.terms] = 0.5 * (fit - np.linalg.slogdet(precision)[1])
    # Correlated outsiders each claim the same gain, so the set grows by a bounded factor at a time.
    best = np.argsort(-ratio)[: min(n_terms - len(inside), len(inside) + 3)]
    gain = np.r_[0.0, np.cumsum(ratio[best])] + log_set_prior(len(inside) + np.arange(len(best) + 1), n_terms)
    count = int(np.argmax(gain))
    return np.union1d(inside, best[:count]) if count > 0 else None


def screened_set(data: Rows, model: Model, count: int) -> Ints:
    """The model's terms, and the `count` outsiders likeliest to carry a further direction.

    Each column is scored by the residuals' dependence on it and on its square, alone and with the scores.
    """
    term, x = data.sample.term, data.sample.x
    local = linearise(data, model.point, link_only=True)
    residuals = weighted_residuals(local)
    curvature = local.weight * local.variance
    curvature /= curvature.sum()
    known = np.vstack([np.ones(len(x)), data.z])
    coefficients = np.linalg.lstsq((known * curvature) @ known.T, (known * curvature) @ x, rcond=1e-10)[0]

    def standardised(values: Floats) -> Floats:
        values = values - curvature @ values
        return values / np.sqrt(curvature @ values**2 + 1e-12)

    linear = np.clip(standardised(x - known.T @ coefficients), -3, 3)
    statistic = np.sum((residuals @ linear) ** 2 + (residuals @ standardised(linear**2)) ** 2, axis=0)
    by_term = np.zeros(term.max() + 1)
    np.maximum.at(by_term, term, statistic)
    inside = terms_of(model, term)
    by_term[inside] = -np.inf
    return np.union1d(inside, np.argsort(-by_term)[:count])


def interacting_pair(data: Rows, null: Model) -> Ints:
    """The terms of the two columns whose product says most about the class: each alone may say nothing."""
    local, x = linearise(data, null.point, link_only=True), data.sample.x
    x = np.clip(x / np.sqrt(data.sample.column_variances + 1e-300), -3, 3)
    squares = x**2
    statistic = ((x.T * (local.weight * local.residual)) @ x) ** 2 / (
        (squares.T * local.weight) @ squares + 1e-300
    )
    np.fill_diagonal(statistic, -1.0)
    return np.unique(data.sample.term[list(np.unravel_index(np.argmax(statistic), statistic.shape))])
