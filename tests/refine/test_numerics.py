"""The refinement's pieces against independent witnesses: NumPy's polynomials, differences, statsmodels."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.polynomial import hermite_e
from scipy import optimize, stats
from scipy.special import logsumexp

from sdrbinary.core.sample import Covariates
from sdrbinary.refine import control
from sdrbinary.refine.calibration import held_out_scores
from sdrbinary.refine.columns import Columns
from sdrbinary.refine.curves import Bend, Marginals
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.fitting import at_point, converged, fit_model
from sdrbinary.refine.model.information import design_effects
from sdrbinary.refine.model.likelihood import Local, Predicted, expand
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.sets import SetPrior
from sdrbinary.refine.model.smooths import Smooth
from sdrbinary.refine.model.space import Predictors, Rows
from sdrbinary.refine.prepared import Prepared
from sdrbinary.refine.unrefined import best_link
from tests.samples import noisy_sample, relative_error, repeated, sample_of


def rows_of(sample):
    return Rows(sample, Predictors(sample).everything)


def random_point(data, d, smoothed=(), taper=0.0):
    rng, sample = np.random.default_rng(0), data.sample
    smooths = tuple(Smooth.of(column, sample.x[:, column], sample.weight) for column in smoothed)
    basis = LinkBasis.of(d, curved=True, smooths=smooths).with_bumps(rng.standard_normal((d, 50)), 5)
    basis = replace(basis, taper=taper)
    width = basis.size + (0 if data.sample.adjust is None else data.sample.adjust.shape[1])
    coefficients = 0.2 * rng.standard_normal((data.family.n_outputs, width))
    return Point(basis, coefficients, data.space.whitened(rng.standard_normal((data.space.size, d))))


def fitted(sample, columns):
    moves = Prepared.of(sample, select=False, standardized=False).moves(lambda _: None)
    start = moves.everything.space.from_columns(np.eye(sample.x.shape[1])[:, columns])
    basis = LinkBasis.of(len(columns), curved=True)
    return moves, moves.race(moves.everything, [start], basis, moves.null_model, -math.inf, 1)


def test_the_features_are_normalised_hermite_products():
    basis, scores = LinkBasis.of(2, curved=True), 2 * np.random.default_rng(0).standard_normal((2, 30))
    drawn = basis.gain * scores / np.sqrt(1 + (scores**2).sum(axis=0) / basis.radius**2)
    expected = [
        np.prod(
            [hermite_e.hermeval(v, np.eye(9)[k]) / math.sqrt(math.factorial(k)) for v, k in pairs], axis=0
        )
        for pairs in (zip(drawn, power, strict=True) for power in basis.powers)
    ]
    assert len(expected) == math.comb(basis.degree + 2, 2)
    np.testing.assert_allclose(basis.features(scores), np.vstack([scores, expected]), atol=1e-12)


def test_a_taper_multiplies_all_but_the_intercept():
    basis, scores = LinkBasis.of(2, curved=True), np.random.default_rng(0).standard_normal((2, 30))
    plain, tapered = basis.features(scores), replace(basis, taper=0.8).features(scores)
    drawn = plain[2 + basis.powers.tolist().index([0, 1])]
    np.testing.assert_allclose(np.delete(tapered, 2, 0), np.delete(plain, 2, 0) * np.exp(0.8 * drawn))
    assert np.all(tapered[2] == 1)


def test_the_waves_are_cosines_and_every_slope_matches_finite_differences():
    point = random_point(rows_of(noisy_sample(60, 4, 1)), 2, smoothed=(3, 0), taper=0.8)
    basis, scores = point.basis, 2 * np.random.default_rng(1).standard_normal((4, 30))
    orders = np.arange(1, control.WAVES + 1)[:, None]
    expected = np.cos(orders * basis.smooths[1].position(scores[3])) / orders**1.5
    np.testing.assert_allclose(basis.features(scores)[basis.of_smooth(1)[1:]], expected, atol=1e-12)
    found = Predicted(replace(point, directions=np.eye(2)), scores[:2], Covariates(scores.T), scores[2:])
    steps = 1e-6 * np.eye(4)[:, :, None]
    slopes = [point.link @ (basis.features(scores + step) - basis.features(scores - step)) for step in steps]
    assert relative_error(found.every_slope, np.stack(slopes, axis=1) / 2e-6) < 1e-7


@pytest.mark.parametrize(
    ("p", "d", "classes", "link"),
    [(4, 1, 2, {}), (5, 2, 2, {"taper": 0.8}), (4, 3, 3, {}), (2, 2, 4, {}), (5, 2, 3, {"smoothed": (4, 1)})],
)
def test_the_gradient_and_the_jacobian_match_finite_differences(p, d, classes, link):
    sample = replace(noisy_sample(40, p, 1), label=np.arange(40) % classes, n_classes=classes)
    data = rows_of(replace(sample, adjust=np.cos(sample.x[:, :2])))
    point = random_point(data, d, **link)

    def at(step):
        link, directions = np.split(step, [point.coefficients.size])
        coefficients = point.coefficients + link.reshape(classes - 1, -1)
        return Local(data, Point(point.basis, coefficients, point.directions + directions.reshape(d, p).T))

    pairs, along = (
        [(at(step), at(-step)) for step in 1e-6 * np.eye(point.size)],
        np.sin(np.arange(40.0 * (classes - 1))).reshape(-1, 40),
    )
    jacobian = [np.sum(along * (up.eta - down.eta), axis=0) / 2e-6 for up, down in pairs]
    assert relative_error(Local(data, point).jacobian(along), np.array(jacobian)) < 1e-7
    gradient = [np.sum(up.loss - down.loss) / 2e-6 for up, down in pairs]
    assert relative_error(expand(data, point).gradient, np.array(gradient)) < 1e-6


def test_the_expansion_in_the_link_is_that_of_a_binomial_glm_with_an_offset():
    weight = np.random.default_rng(0).integers(1, 4, 9000)  # enough rows for several blocks, and threads
    data = rows_of(replace(noisy_sample(9000, 3, 2, weight), offset=np.linspace(-1, 1, 9000)))
    point = replace(random_point(data, 2), directions_fixed=True)
    features, (coefficients,) = Local(data, point).features.T, point.coefficients
    glm = sm.GLM(data.sample.label, features, sm.families.Binomial(), data.sample.offset, freq_weights=weight)
    found = expand(data, point)
    assert found.loss == pytest.approx(-glm.loglike(coefficients), rel=1e-7)
    assert relative_error(found.gradient, -glm.score(coefficients)) < 1e-7
    assert relative_error(found.information, -glm.hessian(coefficients)) < 1e-7


def test_with_three_classes_it_is_that_of_a_multinomial_logit():
    data = rows_of(replace(noisy_sample(200, 3, 2), label=np.arange(200) % 3, n_classes=3))
    point = replace(random_point(data, 1), directions_fixed=True)
    logit = sm.MNLogit(data.sample.label, Local(data, point).features.T, check_rank=False)
    to_first = np.kron(data.family.contrasts[1:] - data.family.contrasts[0], np.eye(point.basis.size))
    found, parameters = expand(data, point), to_first @ point.coefficients.ravel()
    assert found.loss == pytest.approx(-logit.loglike(parameters), rel=1e-9)
    assert relative_error(found.information, -to_first.T @ logit.hessian(parameters) @ to_first) < 1e-7


def test_the_fit_is_a_stationary_point_of_the_stated_objective():
    model = converged(fitted(noisy_sample(400, 4, 3), [0, 3])[1], 1e-8, 500)[0]
    precision = model.prior.precision(model.point)

    def objective(step):
        point = model.point.moved(step, model.space)
        penalty = precision @ point.coefficients[0] ** 2 + model.prior.loadings @ np.log(
            np.sum(point.directions**2, axis=0)
        )
        return np.logaddexp(0, -model.data.sample.y * Local(model.data, point).eta[0]).sum() + penalty / 2

    origin = np.zeros(model.point.size)
    assert np.abs(model.point.coefficients).max() > 1
    assert objective(origin) - optimize.minimize(objective, origin).fun < 1e-3


def test_a_step_never_goes_uphill():
    laplace = fitted(noisy_sample(200, 3, 3), [0])[1].laplace
    laplace.step, laplace.decrement = np.full(len(laplace.step), 5.0), 1.0
    assert laplace.objective(laplace.descend()) <= laplace.objective(laplace.expansion)


def test_the_criterion_of_a_link_matches_importance_sampling():
    sample = noisy_sample(500, 1, 4)
    model = converged(best_link(sample, sample.x), 1e-8, 50)[0]
    features, root = Local(model.data, model.point).features, model.laplace.root
    proposal = stats.multivariate_t(model.point.coefficients[0], root.T @ root, df=10, seed=0)
    draws = proposal.rvs(5000)
    log_prior = stats.norm.logpdf(draws, scale=model.prior.precision(model.point) ** -0.5).sum(axis=1)
    log_likelihood = -np.logaddexp(0, -sample.y * (draws @ features)).sum(axis=1)
    integral = logsumexp(log_prior + log_likelihood - proposal.logpdf(draws)) - np.log(len(draws))
    hyperprior = model.prior.log_density(model.point.basis)
    assert model.point.basis.degree > 0
    assert model.criterion - hyperprior == pytest.approx(integral, abs=0.5)


def test_held_out_scores_match_leaving_each_row_out():
    sample = noisy_sample(120, 5, 5)
    model = converged(fitted(sample, [0])[1], 1e-8, 100)[0]
    exact = []
    for row in np.eye(120, dtype=bool)[:40]:
        refit = replace(
            model, laplace=at_point(Rows(sample.take(~row), model.space), model.point, model.prior)
        )
        exact.append(sample.x[row] @ (converged(refit, 1e-8, 100)[0].loadings - model.loadings))
    found = (held_out_scores(model, 1.0) - sample.x @ model.loadings)[:40]
    assert relative_error(found, np.concatenate(exact)) < 0.35


def test_a_curves_derivatives_match_finite_differences():
    sample = noisy_sample(300, 1, 5)
    sample = replace(sample, x=np.exp(sample.x))
    bend = Bend.of(sample.x[:, 0], sample.weight, 0.5)

    def values(step):
        return Marginals(sample, {0: replace(bend, weights=bend.weights + step)}).curves[0][1]

    expected = np.array([values(step) - values(-step) for step in 1e-6 * np.eye(6)]) / 2e-6
    assert relative_error(bend.derivatives(values(0), sample.x[:, 0], sample.weight / 300), expected) < 1e-6


def test_counts_give_the_criterion_of_repeated_rows():
    weighted = noisy_sample(150, 4, 6, np.random.default_rng(6).integers(1, 4, 150))
    (moves, first), (_, second) = (fitted(sample, [0, 3]) for sample in (weighted, repeated(weighted)))
    assert first.criterion == pytest.approx(second.criterion, rel=1e-7)
    assert fit_model(first.laplace, moves.criterion).criterion == pytest.approx(first.criterion, abs=0.5)


def test_the_prices_along_a_path_are_those_of_its_sets():
    sets = SetPrior(np.arange(9) != 4, np.array([0, 0, 0, 1, 1, 2, 3, 3, 4]))
    terms, path = np.array([0, 4, 6]), np.array([7, 1, 8, 3, 2, 5])
    expected = [sets.price(np.r_[terms, path[:k]]) for k in range(7)]
    np.testing.assert_allclose(sets.prices(terms, path, 1), expected, atol=1e-12)
    np.testing.assert_allclose(sets.prices(np.arange(9), path[::-1], -1), expected[::-1], atol=1e-12)
    assert expected[-1] == 0 < min(expected[:-1])


def test_design_effects_are_the_variance_ratios_of_a_simulation():
    rng, cluster = np.random.default_rng(7), np.repeat(np.arange(400), 10)
    x = np.column_stack([rng.standard_normal(400)[cluster], rng.standard_normal(4000)])
    labels = rng.standard_normal((500, 400))[:, cluster] + rng.logistic(size=(500, 4000)) > 0
    sample = replace(sample_of(x, labels[0]), cluster=cluster)
    ratios = np.var(labels @ sample.x, axis=0) / (np.sum(sample.x**2, axis=0) / 4)
    np.testing.assert_allclose(design_effects(sample), ratios, rtol=0.2)
    assert ratios[0] > 2


def test_only_far_cells_are_marked_and_new_rows_are_coded_alike():
    rng = np.random.default_rng(7)
    x = np.column_stack(
        [rng.standard_normal(500), np.arange(500) < 2, (np.arange(500) < 30) * rng.random(500)]
    )
    for wild, marks in ((0.0, []), (1e8, [0])):
        x[100, 0] = wild
        sample = sample_of(x / x.std(axis=0), rng.standard_normal(500))
        columns, coded = Columns.of(sample, {}, standardized=True)
        assert columns.recoding.marked.tolist() == marks
        np.testing.assert_allclose(columns(sample.x), coded.x, atol=1e-6)
        for first, second in itertools.pairwise([x[:100, 0], coded.x[:100, 0]]):
            assert np.std(second) == pytest.approx(np.std(first), rel=0.1)


def test_more_bumps_than_rows_are_as_many_as_fit():
    basis = LinkBasis.of(1, curved=True).with_bumps(np.arange(10.0)[None], 24)
    assert 1 <= len(basis.centres) <= 10
