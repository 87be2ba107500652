"""The solvers against cvxpy, which is given the paper's problems in α and the full K."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from reference import appendix_b, convex, notation
from sdrbinary.core.subspace import subspace_distance
from sdrbinary.losses import LUM, Exponential, Hinge, Logistic, Psi
from sdrbinary.solvers import solve
from sdrbinary.working.published import fit_in_metric, fit_published
from sdrbinary.working.published.fits import published_study
from sdrbinary.working.settings import Settings
from tests.samples import model_sample, noisy_sample, relative_error, repeated

LOSSES = {
    "logistic": (Logistic(), convex.logistic),
    "hinge": (Hinge(), convex.hinge),
    "exponential": (Exponential(), convex.exponential),
    "lum": (LUM(), convex.lum()),
    "lum(2, 5)": (LUM(2, 5), convex.lum(2, 5)),
    "lum(0.5, 0)": (LUM(0.5, 0), convex.lum(0.5, 0)),
}
TIGHT = 1e-9


class Case:
    """A seeded random problem, in the paper's variables and in the solvers'."""

    def __init__(self, seed, k=5, lam=1e-2):
        rng = np.random.default_rng(seed)
        n, p = (16 if k is None else int(rng.integers(25, 35))), int(rng.integers(3, 6))
        self.sample = noisy_sample(n, p, seed)
        self.x, self.y = self.sample.x, self.sample.y
        self.pi, self.lam, self.theta = rng.uniform(0.25, 0.75), lam, np.exp(rng.uniform(-1.5, 1.5, p + 1))
        self.options = {"n_neighbors": k or "all", "smoothing_bandwidth": rng.uniform(1, 2)}
        self.sigma = notation.kernel_bandwidth(self.x, self.y)
        self.K = notation.kernel_matrix(self.x, self.sigma)
        self.omega = notation.smoothing_weights(self.x, self.options["smoothing_bandwidth"], k)
        self.study = published_study(self.sample, Settings(**self.options))

    def paper(self, pi=None):
        return self.x, self.y, self.K, self.omega, pi or self.pi, self.lam, self.theta

    def learner(self):
        return self.study.gradient_learner(self.sample, np.diag(self.theta[1:] ** -0.5), self.theta[0])

    def problem(self, learner):
        return learner.problem(self.sample.weight[None, :], np.array([self.pi]), np.arange(len(self.y)))

    def solved(self, learner, loss):
        """The objective, and the gradient at every row."""
        problem = self.problem(learner)
        solution = solve(problem, loss, self.lam, tol=TIGHT)
        assert solution.optimality <= TIGHT
        gradients = learner.gradients(problem, solution.coefficients, np.arange(len(self.y)), slice(None))
        return problem.objective(loss, self.lam, solution.coefficients)[0], gradients[
            :, 0
        ] @ learner.to_columns.T

    def settings(self, **more):
        return Settings(lam=(self.lam,), theta=tuple(self.theta), tol=TIGHT, **self.options, **more)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(
    ("seed", "k", "lam"), [(0, 3, 1e-1), (1, 5, 1e-2), (2, 10, 1e-3), (3, None, 3e-3), (4, 4, 1e-4)]
)
def test_gradient_learning_matches_cvxpy(name, seed, k, lam):
    case, (loss, formula) = Case(seed, k, lam), LOSSES[name]
    witness = convex.solve_learned(*case.paper(), formula)
    objective, gradients = case.solved(case.learner(), loss)
    assert objective == pytest.approx(witness.objective, rel=1e-6)
    assert relative_error(gradients, notation.learned_gradients(case.K, witness.alpha)) < 1e-3


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(("seed", "lam"), [(5, 1e-2), (6, 1e-3), (7, 1e-4)])
def test_naive_classifier_matches_cvxpy(name, seed, lam):
    case, (loss, formula) = Case(seed, lam=lam), LOSSES[name]
    witness = convex.solve_naive(case.y, case.K, case.pi, lam, formula)
    objective, gradients = case.solved(case.study.classifier(case.sample), loss)
    assert objective == pytest.approx(witness.objective, rel=1e-6)
    assert relative_error(gradients, notation.naive_gradients(case.x, case.sigma, witness.alpha)) < 1e-3


@pytest.mark.parametrize(("seed", "k", "lam"), [(8, 4, 1e-2), (9, None, 1e-3)])
def test_hinge_matches_the_dual(seed, k, lam):
    case = Case(seed, k, lam)
    witness = convex.solve_hinge_dual(*case.paper())
    objective, gradients = case.solved(case.learner(), Hinge())
    assert objective == pytest.approx(witness.objective, rel=1e-6)
    assert relative_error(gradients, notation.learned_gradients(case.K, witness.alpha)) < 1e-3


@pytest.mark.parametrize("tol", [1e-1, 1e-2, 1e-4])
def test_the_reported_gap_bounds_the_distance_to_the_optimum(tol):
    case = Case(10, lam=1e-3)
    problem, optimum = case.problem(case.learner()), convex.solve_hinge_dual(*case.paper()).objective
    solution = solve(problem, Hinge(), case.lam, tol=tol)
    objective = problem.objective(Hinge(), case.lam, solution.coefficients)[0]
    assert 0 < 1 - optimum / objective <= solution.optimality <= tol


@pytest.mark.parametrize("name", ["logistic", "hinge"])
@pytest.mark.parametrize("gradient", ["learned", "naive"])
def test_working_matrices_match_cvxpy(name, gradient):
    case, (loss, formula), pis = Case(11, lam=3e-3), LOSSES[name], (0.25, 0.5, 0.75)
    if gradient == "learned":
        alphas = [convex.solve_learned(*case.paper(pi), formula).alpha for pi in pis]
        gradients = [notation.learned_gradients(case.K, alpha) for alpha in alphas]
    else:
        alphas = [convex.solve_naive(case.y, case.K, pi, case.lam, formula).alpha for pi in pis]
        gradients = [notation.naive_gradients(case.x, case.sigma, alpha) for alpha in alphas]
    for d in (None, 1):
        settings = case.settings(loss=loss, gradient=gradient, pi=3, pi_weighting=d is not None)
        fit = fit_published(case.sample, settings, d)
        assert fit.converged
        assert relative_error(fit.spectrum.matrix, notation.working_matrix(gradients, d)) < 1e-3


def test_a_wide_table_matches_cvxpy():
    sample, theta = noisy_sample(12, 20, 0), np.linspace(0.5, 5, 21)
    x, y = sample.x, sample.y
    K = notation.kernel_matrix(x, notation.kernel_bandwidth(x, y))
    omega = notation.smoothing_weights(x, 5.0, 4)
    alpha = convex.solve_learned(x, y, K, omega, 0.5, 0.1, theta, convex.logistic).alpha
    settings = Settings(
        lam=(0.1,), pi=(0.5,), n_neighbors=4, smoothing_bandwidth=5.0, theta=tuple(theta), tol=TIGHT
    )
    expected = notation.working_matrix([notation.learned_gradients(K, alpha)])
    assert relative_error(fit_published(sample, settings, 2).spectrum.matrix, expected) < 1e-3


def test_a_fit_in_a_metric_matches_cvxpy():
    case = Case(12)
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((case.x.shape[1], 3)))[0]
    stretch, theta, z = np.array([2.0, 1.0, 0.5]), np.array([0.7, 1.0, 3.0, 9.0]), case.x @ axes
    K = notation.kernel_matrix(z * stretch, notation.kernel_bandwidth(z * stretch, case.y))
    omega = notation.smoothing_weights(z * stretch, case.options["smoothing_bandwidth"], 5)
    alpha = convex.solve_learned(z, case.y, K, omega, 0.5, case.lam, theta, convex.logistic).alpha
    expected = notation.working_matrix([notation.learned_gradients(K, alpha) @ axes.T])
    fit = fit_in_metric(case.sample, case.settings(pi=(0.5,), rank=40), axes, stretch, theta)
    assert relative_error(fit.spectrum.matrix, expected) < 1e-3


@pytest.mark.parametrize("gradient", ["learned", "naive"])
def test_weights_match_cvxpy_on_repeated_rows(gradient):
    sample = noisy_sample(12, 3, 1, weight=[1, 2, 1, 3] * 3)
    x, y, theta = repeated(sample).x, repeated(sample).y, np.ones(4)
    sigma = notation.kernel_bandwidth(x, y)
    K = notation.kernel_matrix(x, sigma)
    if gradient == "learned":
        alpha = convex.solve_hinge_dual(x, y, K, notation.smoothing_weights(x, 1.5), 0.5, 0.01, theta).alpha
        gradients = notation.learned_gradients(K, alpha)
    else:
        gradients = notation.naive_gradients(
            x, sigma, convex.solve_naive(y, K, 0.5, 0.01, convex.hinge).alpha
        )
    settings = Settings(
        "hinge", gradient, (0.01,), 1, "all", smoothing_bandwidth=1.5, theta=tuple(theta), tol=TIGHT
    )
    fit = fit_published(sample, settings, 1)
    assert relative_error(fit.spectrum.matrix, notation.working_matrix([gradients])) < 1e-3


def test_psi_improves_on_the_hinge_and_stops_at_a_local_minimum():
    case = Case(2, 10, 1e-2)
    problem = case.problem(case.learner())
    hinge, psi = (solve(problem, loss, case.lam, tol=TIGHT) for loss in (Hinge(), Psi()))
    assert psi.optimality <= TIGHT

    def objective(coefficients):
        return problem.objective(Psi(), case.lam, coefficients)[0]

    assert objective(psi.coefficients) < 0.99 * objective(hinge.coefficients)
    for nudge in np.random.default_rng(0).standard_normal((200, *problem.shape)):
        assert objective(psi.coefficients + 1e-5 * nudge) > objective(psi.coefficients) - 1e-10


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [("logistic", appendix_b.blockwise_newton), ("hinge", appendix_b.coordinate_ascent)],
)
def test_appendix_b_reaches_the_same_optimum(name, algorithm):
    case, (loss, formula) = Case(13, 3, 3e-2), LOSSES[name]
    alpha = next(itertools.islice(algorithm(*case.paper()), 300, None))
    expected = convex.solve_learned(*case.paper(), formula).objective
    assert appendix_b.objective(*case.paper(), loss.value, alpha) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
@pytest.mark.parametrize("model", ["I", "V"])
def test_the_default_rank_and_tolerance_cost_under_a_hundredth(loss, model):
    sample, _ = model_sample(model, 500, 10)
    default = fit_published(sample, Settings(loss), 2)
    exact = fit_published(sample, Settings(loss, lam=(default.tuning.chosen,), rank=500, tol=1e-7), 2)
    assert exact.converged
    assert 0 < subspace_distance(default.spectrum.basis(2), exact.spectrum.basis(2)) < 0.01


def test_the_reference_is_independent():
    code = "import sys, reference.convex, reference.appendix_b; sys.exit('sdrbinary' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], check=True)
