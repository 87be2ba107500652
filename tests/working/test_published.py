"""The published estimator: tuning, resampling, invariances and awkward samples."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from sdrbinary.core.folds import stratified_folds
from sdrbinary.core.subspace import subspace_distance
from sdrbinary.losses import Logistic
from sdrbinary.solvers import solve
from sdrbinary.working.published import fit_in_metric, fit_published, working_matrix
from sdrbinary.working.published.class_weights import pi_grid
from sdrbinary.working.published.fits import published_study
from sdrbinary.working.settings import Settings
from tests.samples import model_sample, noisy_sample, relative_error, sample_of

BOTH = pytest.mark.parametrize("loss", ["logistic", "hinge"])
SEEDED = hypothesis_settings(max_examples=4, deadline=None, derandomize=True, database=None)


def error(fit, basis):
    assert fit.converged
    return subspace_distance(fit.spectrum.basis(basis.shape[1]), basis)


@pytest.mark.parametrize("loss", ["logistic", "hinge", "exponential", "lum", "psi"])
def test_every_loss_finds_a_symmetric_boundary(loss):
    sample, basis = model_sample("V", 250, 5)
    assert error(fit_published(sample, Settings(loss), 2), basis) < 0.2
    assert error(fit_published(sample, Settings(loss, "naive"), 2), basis) < 0.4


def test_the_grid_is_the_papers_until_a_class_is_rare():
    for rate in (0.26, 0.5, 0.74):
        np.testing.assert_allclose(pi_grid(9, rate), np.arange(1, 10) / 10)
    assert pi_grid(9, 0.02)[0] < 0.02 < pi_grid(9, 0.02)[4] < 0.1
    np.testing.assert_allclose(pi_grid(9, 0.02), 1 - pi_grid(9, 0.98)[::-1])
    np.testing.assert_array_equal(pi_grid((0.3, 0.6), 0.02), [0.3, 0.6])


def test_the_cost_is_that_of_refitting_without_the_held_out_rows():
    sample, lam, pi = noisy_sample(45, 3, 0), 1e-3, 0.4
    options = {"n_neighbors": "all", "smoothing_bandwidth": 1.0, "kernel_bandwidth": 2.0, "folds": 3}
    settings = Settings(lam=(lam, 1.0), pi=(pi,), theta=(1.0,) * 4, **options)
    fold, cost = stratified_folds(sample, 3, np.random.default_rng(0)), 0.0
    for held in range(3):
        train, test = sample.take(fold != held), sample.take(fold == held)
        learner = published_study(train, settings).gradient_learner(train, np.eye(3), 1.0)
        problem = learner.problem(train.weight[None, :], np.array([pi]), np.arange(len(train.y)))
        scores = learner.features(test.x) @ solve(problem, Logistic(), lam, tol=1e-8).coefficients[:, 0, 0]
        cost += np.where(test.y > 0, 1 - pi, pi) @ (scores * test.y < 0) / len(sample.y)
    assert cost > 0
    assert fit_published(sample, settings, 1).tuning.cost[0] == pytest.approx(cost)


def test_the_path_goes_on_until_the_best_value_is_inside():
    tuning = fit_published(model_sample("V", 300, 5)[0], Settings(gradient="naive"), 2).tuning
    assert tuning.grid[0] < tuning.chosen < 10**-3.5
    assert tuning.cost[tuning.grid == tuning.chosen] == tuning.cost.min()


def test_theta_comes_from_the_pilot_at_the_stated_dimension():
    sample, _ = model_sample()
    naive = fit_published(sample, Settings(gradient="naive"), None)
    pilot = fit_published(sample, Settings(gradient="naive", lam=(naive.tuning.chosen / 10,)), None)
    provisional = fit_published(sample, Settings(), None)
    for d in (1, 3):
        theta = (1.0, *(sample.x.var(axis=0).mean() / np.sum(pilot.spectrum.basis(d) ** 2, axis=1)))
        expected = fit_published(sample, Settings(theta=theta), d).spectrum.matrix
        assert relative_error(provisional.at_dimension(d).spectrum.matrix, expected) < 1e-6


def test_an_infinite_theta_removes_a_predictor():
    matrix = fit_published(noisy_sample(60, 3, 0), Settings(theta=(1, 1, np.inf, 1)), 1).spectrum.matrix
    assert np.abs(matrix[1]).max() < 1e-12 * matrix[0, 0]


@BOTH
@pytest.mark.parametrize("gradient", ["learned", "naive"])
def test_a_resample_is_a_fit_under_other_weights(loss, gradient):
    sample = noisy_sample(40, 3, 0)
    settings = Settings(loss, gradient, (1e-3,), (0.3, 0.6), "all", 2.0, 1.5, (1.0,) * 4, tol=1e-9)
    weight = np.random.default_rng(0).poisson(1, 40).astype(float)
    fit = pickle.loads(pickle.dumps(fit_published(sample, settings, 1)))
    expected = fit_published(sample.reweighted(weight), settings, 1).spectrum.matrix
    assert relative_error(fit.resolve(weight).matrix, expected) < 1e-3


@BOTH
@SEEDED
@given(seed=st.integers(0, 1000))
def test_classes_and_columns_are_treated_alike(loss, seed):
    sample, order = noisy_sample(70, 4, seed), np.random.default_rng(seed).permutation(4)
    matrix = fit_published(sample, Settings(loss), 2).spectrum.matrix
    turned = fit_published(replace(sample, x=sample.x[:, order], label=1 - sample.label), Settings(loss), 2)
    assert relative_error(turned.spectrum.matrix, matrix[np.ix_(order, order)]) < 1e-4


@BOTH
@SEEDED
@given(seed=st.integers(0, 1000))
def test_a_fit_in_a_metric_turns_with_the_predictors(loss, seed):
    sample = noisy_sample(90, 4, seed)
    axes, rotation = np.linalg.qr(np.random.default_rng(seed).standard_normal((2, 4, 4)))[0]
    metric = np.array([1.0, 0.6, 0.3]), np.array([1.0, 1.0, 2.0, 5.0])
    matrix = fit_in_metric(sample, Settings(loss), axes[:, :3], *metric).spectrum.matrix
    turned = fit_in_metric(
        replace(sample, x=sample.x @ rotation.T), Settings(loss), rotation @ axes[:, :3], *metric
    )
    assert relative_error(turned.spectrum.matrix, rotation @ matrix @ rotation.T) < 1e-6


def awkward(kind):
    """A sample, and its one direction."""
    rng = np.random.default_rng(0)
    n, p = {"rare": (1500, 4), "wide": (40, 100), "one column": (60, 1)}.get(kind, (150, 4))
    x, weight, basis = rng.standard_normal((n, p)), np.ones(n), np.eye(p, 1)
    score = x[:, 0] + (kind != "separable") * 0.2 * rng.standard_normal(n) - 2.1 * (kind == "rare")
    if kind == "wide":
        x[:, 0] += 4 * np.sign(score)
    if kind == "collinear":
        x[:, 3] = x[:, 1] + x[:, 2]
    if kind == "one heavy row":
        weight[0] = 300
    if kind == "heavy tails":
        x[:, 1:] = rng.standard_cauchy((n, 3))
    return sample_of(x / x.std(axis=0) if kind != "wide" else x, score, weight), basis


@BOTH
@pytest.mark.parametrize(
    "kind", ["rare", "wide", "one column", "separable", "collinear", "one heavy row", "heavy tails"]
)
def test_awkward_samples_give_the_direction(loss, kind):
    sample, basis = awkward(kind)
    assert error(fit_published(sample, Settings(loss), 1), basis) < 0.2


def test_few_events_mean_fewer_folds_or_none():
    x = np.random.default_rng(0).standard_normal((30, 2))
    three = fit_published(sample_of(x, np.arange(30) < 3), Settings(), 1)
    assert "3-fold" in dict(three.settings)["lambda"]
    one = fit_published(sample_of(x, np.arange(30) < 1), Settings(), 1)
    assert one.tuning is None
    assert "could not be cross-validated" in one.notes[0]


@BOTH
def test_a_cap_is_reported(loss):
    fit = fit_published(noisy_sample(80, 3, 0), Settings(loss, lam=(1e-5,), max_iter=1), 1)
    assert not fit.converged
    assert fit.optimality > 1e-3


def test_the_papers_bandwidth_is_flagged_where_it_isolates_rows():
    fit = fit_published(noisy_sample(50, 40, 0), Settings(smoothing_bandwidth="paper"), 1)
    assert any("no neighbour of any weight" in note for note in fit.notes)


def test_a_tall_sample_uses_every_row_and_stays_small():
    sample, basis = model_sample("IV", 5000, 3)
    fit = fit_published(sample, Settings(pi=3, rank=40), 2)
    assert error(fit, basis) < 0.05
    assert len(fit.sample.y) == 5000
    assert any("tuned on 2,000 rows" in note for note in fit.notes)
    assert len(pickle.dumps(fit)) < 500 * 5000


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_a_warm_start_from_some_centres_leads_to_the_same_answer(loss, monkeypatch):
    sample, settings = noisy_sample(400, 3, 0), Settings(loss, lam=(1e-4,), pi=1, theta=(1.0,) * 4, rank=30)
    cold = fit_published(sample, settings, 2)
    monkeypatch.setattr(working_matrix, "_ROUGH_CENTRES", 100)
    warm = fit_published(sample, settings, 2)
    assert 0 < subspace_distance(warm.spectrum.basis(2), cold.spectrum.basis(2)) < 0.02


def test_all_pairs_of_a_tall_sample_are_refused():
    with pytest.raises(MemoryError, match=r"400,000,000 pairs.*n_neighbors"):
        fit_published(model_sample("I", 20_000, 3)[0], Settings(n_neighbors="all"), 2)
