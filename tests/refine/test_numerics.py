"""The pieces of the criterion, each against a witness that shares no code with it."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.polynomial import hermite_e
from scipy.special import expit, log_expit, logsumexp
from scipy.stats import norm

from sdrbinary.core.sample import Sample
from sdrbinary.refine import control
from sdrbinary.refine.model.curves import Curve, Grid
from sdrbinary.refine.model.family import family_of
from sdrbinary.refine.model.fitting import converged, expansions, fit_model, flat_point
from sdrbinary.refine.model.likelihood import Predicted
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.model.parameters import NO_ADJUSTING, Form
from sdrbinary.refine.model.prior import Prior
from sdrbinary.refine.model.problem import Problem
from sdrbinary.refine.model.sets import SetPrior
from tests.samples import classes_sample, noisy_sample, sample_of


def any_point(problem, rng, *, bumps=3):
    """Two free directions on three columns, a shift, a smooth, and a bent column if monotone."""
    link = replace(LinkBasis.of(2, curved=True), centres=rng.standard_normal((bumps, 2)))
    space, bent = problem.moments.space(np.arange(3)), (1,) if problem.transforms else ()
    shifts = problem.shifts(np.array([3]))
    form = Form(
        problem.family, space, link, (problem.smooth(4),), shifts, NO_ADJUSTING, problem.transforms, bent
    )
    directions = space.whitened(rng.standard_normal((space.size, 2)))
    point = flat_point(form, directions, np.zeros(problem.family.n_outputs))
    coefficients = 0.3 * rng.standard_normal(point.coefficients.shape)
    return replace(point, coefficients=coefficients, bends=0.3 * rng.standard_normal(form.n_bends))


def nudged(point, step):
    """Unlike `Point.moved`, it leaves the scores unwhitened, so that it is a straight line."""
    moved = point.moved(step)
    change = step[point.direction_block].reshape(point.form.free, -1).T
    return replace(moved, directions=point.directions + change)


def test_the_products_are_normalised_hermite_polynomials():
    basis, scores = LinkBasis.of(2, curved=True), np.random.default_rng(0).standard_normal((2, 50))
    drawn = scores * np.sqrt((basis.radius**2 + 4) / (basis.radius**2 + np.sum(scores**2, axis=0)))
    expected = [
        np.prod(
            [
                hermite_e.HermiteE.basis(k)(v) / math.sqrt(math.factorial(k))
                for k, v in zip(powers, drawn, strict=True)
            ],
            0,
        )
        for powers in basis.powers
    ]
    assert len(expected) == math.comb(2 + basis.degree, 2)
    np.testing.assert_allclose(basis.features(scores)[2:], expected, atol=1e-12)


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("sample", [noisy_sample(150, 5, 1), classes_sample(150, 5, 2)], ids=["two", "four"])
def test_the_gradient_and_the_information_match_finite_differences(sample, monotone):
    problem, rng = (
        Problem.of(sample, select=True, standardized=True, monotone=monotone),
        np.random.default_rng(3),
    )
    point, rows, size = any_point(problem, rng), problem.rows(sample), 1e-6
    (expansion,), block = expansions(rows, [point]), rows.block(sample)
    assert bool(len(point.bends)) == monotone
    for step in rng.standard_normal((4, point.size)):
        ahead, behind = (nudged(point, sign * size * step) for sign in (1, -1))
        high, low = expansions(rows, [ahead, behind])
        assert expansion.gradient @ step == pytest.approx((high.loss - low.loss) / (2 * size), rel=1e-5)
        # Fisher's information is the variance of the score, here summed over the classes that could occur.
        at, up, down = (
            problem.family.log_probabilities(Predicted(each, block).eta) for each in (point, ahead, behind)
        )
        fisher = np.sum(block.weight * np.exp(at) * ((up - down) / (2 * size)) ** 2)
        assert step @ expansion.information @ step == pytest.approx(fisher, rel=1e-5)


def straight_fit(sample):
    problem = Problem.of(sample, select=False, standardized=True)
    space, rows = problem.moments.space(np.unique(sample.term)), problem.rows(sample)
    form = Form(problem.family, space, LinkBasis.of(1, curved=False))
    point = flat_point(form, space.whitened(np.ones((space.size, 1))), np.zeros(1))
    model = fit_model(rows, point, Prior.of(form, np.inf), problem.criterion, 1e-6)
    return converged(rows, model, problem.criterion, 1e-10, 1.0, 50), rows


def test_with_many_rows_a_straight_link_is_logistic_regression():
    rng = np.random.default_rng(4)
    x = rng.standard_normal((20_000, 3))
    sample = sample_of(x, x @ [1.0, -0.5, 0.3] + rng.logistic(size=len(x)) - 1)
    (model, rows), logit = straight_fit(sample), sm.Logit(sample.label, sm.add_constant(x)).fit(disp=0)
    np.testing.assert_allclose(
        expit(Predicted(model.point, rows.block(sample)).eta[0]), logit.predict(), atol=2e-3
    )
    assert model.laplace.expansion.loss == pytest.approx(-logit.llf, abs=0.01)
    assert model.laplace.freedom == pytest.approx(4, abs=0.01)


def test_the_evidence_is_the_marginal_likelihood_by_quadrature():
    """One column and a straight link leave the intercept, the slope and its log variance to integrate."""
    rng = np.random.default_rng(5)
    x = rng.standard_normal((300, 1))
    sample = sample_of(x, 1.2 * x[:, 0] + rng.logistic(size=300))
    model, rows = straight_fit(sample)
    z, sign = rows.block(sample).coded[0], 2 * sample.label - 1
    intercept, slope, log_variance = np.linspace(-1, 1, 81), np.linspace(-3, 3, 241), np.linspace(-8, 12, 201)
    likelihood = log_expit(sign * (intercept[:, None, None] + slope[:, None] * z)).sum(axis=2)
    of_slope = logsumexp(
        norm.logpdf(slope[:, None], scale=np.exp(log_variance / 2))
        + norm.logpdf(log_variance, *control.AMPLITUDE),
        axis=1,
    )
    prior = norm.logpdf(intercept, scale=math.sqrt(control.FLAT_VARIANCE))[:, None] + of_slope
    cell = np.prod([grid[1] - grid[0] for grid in (intercept, slope, log_variance)])
    expected = logsumexp(likelihood + prior) + math.log(cell)
    assert -model.laplace.expansion.loss - model.laplace.complexity == pytest.approx(expected, abs=0.25)


def test_the_prior_on_sets_of_terms_sums_to_one_beside_the_further_chance_of_all():
    prior = SetPrior(np.ones(6, dtype=bool), np.array([0, 0, 0, 1, 1, 2]), np.arange(0))
    subsets = [np.array(some) for size in range(1, 7) for some in itertools.combinations(range(6), size)]
    assert sum(math.exp(-prior.price(terms)) for terms in subsets) == pytest.approx(
        1 + math.exp(-prior._dense_price)
    )


@pytest.mark.parametrize(("changed", "sign"), [([5, 1, 4, 2], 1), ([3], -1)])
def test_the_running_change_in_that_price_is_its_difference(changed, sign):
    prior, terms = (
        SetPrior(np.ones(6, dtype=bool), np.array([0, 0, 0, 1, 1, 2]), np.arange(0)),
        np.array([0, 3]),
    )
    expected = [prior.price(np.setxor1d(terms, changed[: k + 1])) for k in range(len(changed))]
    np.testing.assert_allclose(prior.changes(terms, np.array(changed), sign) + prior.price(terms), expected)


def test_a_smooth_has_mean_zero_and_mirrors_with_its_column():
    values, weight = np.random.default_rng(6).lognormal(size=(2, 500))
    grids = {side: Grid.of(0, side * values, weight) for side in (1, -1)}
    features, mirrored = (Curve(0, grid.knots, grid.smooth).at(side * values) for side, grid in grids.items())
    np.testing.assert_allclose(features @ weight / weight.sum(), 0, atol=1e-12)
    np.testing.assert_allclose(np.abs(features), np.abs(mirrored), atol=1e-9)


def test_a_transform_rises_and_has_unit_variance():
    sample = noisy_sample(400, 5, 7)
    problem = Problem.of(replace(sample, x=np.exp(sample.x)), select=True, standardized=True, monotone=True)
    point = any_point(problem, np.random.default_rng(8))
    for k, heights in enumerate(point.transforms[0]):
        curve = problem.transforms.curve(k, heights)
        assert np.all(np.diff(curve.heights) > 0)
        assert curve(np.exp(sample.x)).std() == pytest.approx(1)


def test_no_class_is_a_reference():
    family, eta = family_of(4), np.random.default_rng(9).standard_normal((3, 5))
    gaps = np.linalg.norm(family.contrasts[:, None] - family.contrasts, axis=2)
    np.testing.assert_allclose(gaps, 1 - np.eye(4), atol=1e-12)
    np.testing.assert_allclose(np.exp(family.log_probabilities(eta)).sum(axis=0), 1)


def clustered(rng, shared, slope=0.0):
    """Forty clusters of 30. The first column is the clusters' own, and the second varies within them."""
    cluster = np.repeat(np.arange(40), 30)
    x = np.column_stack([rng.standard_normal(40)[cluster], rng.standard_normal(1200)])
    latent = slope * x[:, 0] + shared * rng.standard_normal(40)[cluster] + rng.logistic(size=1200)
    return Sample(
        x - x.mean(axis=0), (latent > 0).astype(np.intp), np.ones(1200), np.arange(2), cluster=cluster
    )


def design_effects(sample):
    problem = Problem.of(sample, select=True, standardized=True)
    return problem.criterion.design_effects * problem.cluster_effect


def test_a_design_effect_is_the_variance_of_the_score_over_draws():
    samples = [clustered(np.random.default_rng([10, k]), 1.0) for k in range(300)]
    scores = [sample.x.T @ (sample.label - sample.label.mean()) / math.sqrt(1200 / 4) for sample in samples]
    found = np.mean([design_effects(sample) for sample in samples[:20]], axis=0)
    np.testing.assert_allclose(found, np.var(scores, axis=0), rtol=0.35)


def test_a_cluster_level_cause_is_not_taken_for_dependence():
    found = [design_effects(clustered(np.random.default_rng([11, k]), 0.0, slope=2.0)) for k in range(10)]
    assert np.mean(found, axis=0).max() < 1.5
