"""The refinement's pieces against independent witnesses: NumPy's polynomials, differences, statsmodels."""

import math
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.polynomial import hermite_e
from scipy import optimize, stats
from scipy.special import expit, logsumexp

from sdrbinary.core.subspace import polar
from sdrbinary.refine.calibration import held_out_loss
from sdrbinary.refine.fitter import Fitter
from sdrbinary.refine.hermite import CLIP_RADIUS, hermite_basis
from sdrbinary.refine.inference import coordinate_tests
from sdrbinary.refine.likelihood import Point, expand, linearise
from sdrbinary.refine.model import fit_model, start_model
from sdrbinary.refine.outliers import tame
from sdrbinary.refine.space import Predictors, Rows
from tests.samples import noisy_sample, relative_error, repeated, sample_of


def rows_of(sample):
    return Rows.of(sample, Predictors(sample).everything)


def random_point(rank, d, seed=0):
    rng, basis = np.random.default_rng(seed), hermite_basis(d, 4)
    return Point(polar(rng.standard_normal((rank, d))), basis, 0.3 * rng.standard_normal(basis.size))


def test_the_features_are_normalised_hermite_products():
    basis, scores = hermite_basis(2, 5), 2 * np.random.default_rng(0).standard_normal((2, 30))
    features = np.empty((basis.size, 30))
    basis.fill(scores, features)
    clipped = basis.gain * scores / np.sqrt(1 + (scores**2).sum(axis=0) / CLIP_RADIUS**2)
    expected = [
        np.prod(
            [hermite_e.hermeval(v, np.eye(6)[k]) / math.sqrt(math.factorial(k)) for v, k in pairs], axis=0
        )
        for pairs in (zip(clipped, power, strict=True) for power in basis.powers)
    ]
    assert len(expected) == math.comb(7, 2)
    np.testing.assert_allclose(features, np.vstack([scores, expected]), atol=1e-12)


@pytest.mark.parametrize(("rank", "d"), [(4, 1), (5, 2), (4, 3), (2, 2)])
def test_the_jacobian_matches_finite_differences(rank, d):
    data, point = rows_of(noisy_sample(40, rank, 1)), random_point(rank, d)
    differences = [
        (linearise(data, point.moved(step)).log_odds - linearise(data, point.moved(-step)).log_odds) / 2e-6
        for step in 1e-6 * np.eye(point.size)
    ]
    assert relative_error(linearise(data, point).jacobian, np.array(differences)) < 1e-7


def test_the_expansion_in_the_link_is_that_of_a_binomial_glm():
    weight = np.random.default_rng(0).integers(1, 4, 9000)  # enough rows for several blocks, and threads
    data, point = rows_of(noisy_sample(9000, 3, 2, weight)), random_point(3, 2)
    features = linearise(data, point, link_only=True).jacobian.T
    glm = sm.GLM(1.0 * (data.sample.y > 0), features, sm.families.Binomial(), freq_weights=weight)
    found = expand(data, point, link_only=True)
    assert found.loss == pytest.approx(-glm.loglike(point.coefficients), rel=1e-7)
    assert relative_error(found.gradient, -glm.score(point.coefficients)) < 1e-7
    assert relative_error(found.information, -glm.hessian(point.coefficients)) < 1e-7


def test_the_fit_is_a_stationary_point_of_the_stated_objective():
    data = rows_of(noisy_sample(400, 4, 3))
    model = start_model(data, data.space.frame(np.eye(4)[:, [0, 3]]))
    model = fit_model(data, model.point, model.prior, steps=200, tol=1e-8)
    precision = model.prior.link_precision(model.point.basis)

    def objective(step):
        point = model.point.moved(step)
        lengths = np.sum(data.space.directions(point.frame) ** 2, axis=0)
        penalty = precision @ point.coefficients**2 + model.prior.freedom @ np.log(lengths)
        return np.logaddexp(0, -data.sample.y * linearise(data, point).log_odds).sum() + penalty / 2

    origin = np.zeros(model.point.size)
    assert np.abs(model.point.coefficients).max() > 1
    assert objective(origin) - optimize.minimize(objective, origin).fun < 1e-3


def test_the_evidence_matches_importance_sampling():
    data = rows_of(noisy_sample(500, 1, 4))
    model = start_model(data, np.eye(1))
    features = linearise(data, model.point).jacobian
    proposal = stats.multivariate_t(model.point.coefficients, model.covariance, df=10, seed=0)
    draws = proposal.rvs(5000)
    log_prior = stats.norm.logpdf(draws, scale=model.prior.link_precision(model.point.basis) ** -0.5).sum(
        axis=1
    )
    log_likelihood = -np.logaddexp(0, -data.sample.y * (draws @ features)).sum(axis=1)
    integral = logsumexp(log_prior + log_likelihood - proposal.logpdf(draws)) - np.log(len(draws))
    assert model.evidence - model.prior.log_density(model.point.basis) + model.d == pytest.approx(
        integral, abs=0.3
    )


def test_held_out_loss_matches_leaving_each_row_out():
    sample = noisy_sample(120, 3, 5)
    data = rows_of(sample)
    model = start_model(data, data.space.frame(np.eye(3, 1)))
    exact = 0.0
    for row in np.eye(120, dtype=bool):
        refit = fit_model(Rows.of(sample.take(~row), data.space), model.point, model.prior, tol=1e-4)
        exact += linearise(Rows.of(sample.take(row), data.space), refit.point).loss[0]
    assert exact - model.loss > 3
    assert held_out_loss(data, model) - model.loss == pytest.approx(exact - model.loss, rel=0.3)


def test_weights_give_the_evidence_and_tests_of_repeated_rows():
    weighted = noisy_sample(150, 4, 6, np.random.default_rng(6).integers(1, 4, 150))
    answers = []
    for sample in (weighted, repeated(weighted)):
        fitter = Fitter(sample, Predictors(sample))
        data = fitter.rows_of_terms(np.array([0, 1, 3]))
        model = start_model(data, data.space.frame(np.eye(4)[:, [0, 3]]))
        answers.append([model.evidence, held_out_loss(data, model), *coordinate_tests(fitter, model)[0]])
    np.testing.assert_allclose(*answers, rtol=1e-6)


def test_only_wild_cells_are_drawn_in():
    rng = np.random.default_rng(7)
    x = np.column_stack(
        [rng.standard_normal(500), np.arange(500) < 2, (np.arange(500) < 30) * rng.random(500)]
    )
    sample = sample_of(x, expit(x[:, 0]) - rng.random(500))
    assert tame(sample).sample is sample
    x[100, 0] = 1e8
    tamed = tame(replace(sample, x=x))
    assert tamed.n_drawn_in == 1
    assert np.abs(tamed.sample.x[:, 0]).max() < 11
    np.testing.assert_allclose(
        np.delete(tamed.sample.x * tamed.scale + tamed.centre - x, 100, 0), 0, atol=1e-12
    )
