"""Standard errors and coordinate tests from the likelihood of a refined fit."""

import numpy as np
from scipy.special import chdtrc

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.fitter import Fitter
from sdrbinary.refine.model import Model, start_model
from sdrbinary.refine.score_tests import score_tests
from sdrbinary.refine.terms import LoadingCovariance, wald_statistics

_REFIT_BUDGET = 4e9
"""Rows × parameters² × terms. Past this, tests of selected terms use Wald's statistic and no refits."""
_MAX_REFITS = 100
_DECISIVE = 1e-5


def standard_errors(model: Model, basis: Floats, scale: Floats) -> Floats:
    """(q, d): the root-mean-square error of each entry of `basis`, an orthonormal basis of the model.

    It is for columns `scale` times the model's. A subspace does not fix its basis, so the error is
    measured from the true subspace's nearest basis.
    """
    columns = model.space.columns
    inside, scale = basis[columns], scale[columns]
    to_basis = np.linalg.inv(inside.T @ (model.directions[columns] / scale[:, None]))
    covariance = LoadingCovariance(model)
    root = to_basis.T @ covariance.root / scale[:, None, None]
    root -= np.tensordot(inside, np.tensordot(inside.T, root, 1), 1)
    unseen = (
        np.maximum(1 - np.sum(covariance.axes**2, axis=1), 0.0) * (model.space.rank < len(columns)) / scale**2
    )
    prior = (to_basis.T * covariance.prior_variance) @ to_basis
    variance = np.sum(root**2, axis=2) + np.outer(unseen, prior.diagonal())
    stray = np.tensordot(root, root, ((0, 2), (0, 2))) + unseen.sum() * prior
    # Two terms of second order, (R8). A weak direction looks better determined than it is, since noise has
    # steepened its link; and a loading near ±1 has no error of first order, but shrinks as the others stray.
    variance *= 1 + np.minimum(stray.diagonal(), 1.0)
    shrinkage = 0.5 * inside @ stray
    errors = np.zeros_like(basis)
    errors[columns] = np.sqrt(np.minimum(variance + shrinkage**2, 1.0))
    return errors


def _own_parts(fitter: Fitter) -> Floats | None:
    """Maps the columns to their residuals on all other terms, where the rows are enough to find those.

    Testing only that part keeps a term from standing in for a correlated one that selection dropped.
    """
    space, (n, q) = fitter.predictors.everything, fitter.sample.x.shape
    if space.rank < q or n < 2 * q:
        return None
    precision = (space.axes / space.variances) @ space.axes.T
    return precision / np.sqrt(precision.diagonal())


def _without(fitter: Fitter, model: Model, terms: Ints) -> Model:
    data = fitter.rows_of_terms(terms)
    if data.space.rank >= model.d:
        return fitter.transplant(model, data)
    return start_model(data, np.eye(data.space.rank))


def coordinate_tests(fitter: Fitter, model: Model) -> tuple[Floats, Floats, Floats]:
    """The statistic, degrees of freedom and p-value of "not needed, given the rest", for each term.

    Each is a score test in a fit that leaves the term out, so it does not matter whether the term was
    selected, or how well the directions are determined. That test can miss a term without which the link
    changes shape, so a decisive likelihood ratio takes its place.
    """
    term, inside = fitter.sample.term, fitter.terms(model)
    mixing = _own_parts(fitter)
    statistic, df = np.zeros(fitter.n_terms), max(model.d, 1) * np.bincount(term).astype(float)

    def record_scores(null: Model, terms: Ints) -> None:
        statistic[terms], df[terms] = score_tests(fitter.rows(null.space), null, terms, mixing)

    refitted = inside
    if len(fitter.sample.y) * model.point.size**2 * len(inside) > _REFIT_BUDGET or len(inside) > _MAX_REFITS:
        statistic[:] = wald_statistics(model, term, LoadingCovariance(model))
        refitted = inside[model.space.rank - np.bincount(term)[inside] < model.d]
    if len(inside) < fitter.n_terms:
        record_scores(model, np.setdiff1d(np.arange(fitter.n_terms), inside))
    for tested in refitted:
        null = _without(fitter, model, inside[inside != tested])
        ratio = 2 * (null.loss - model.loss)
        lost = max(
            df[tested], np.ceil(model.link_freedom.sum() - null.link_freedom.sum()) * (null.d < model.d)
        )
        if chdtrc(lost, max(ratio, 0.0)) < _DECISIVE:
            statistic[tested], df[tested] = ratio, lost
        else:
            record_scores(null, np.array([tested]))
    return statistic, df, chdtrc(df, statistic)
