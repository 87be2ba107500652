"""The losses, and a user's own."""

import numpy as np
import pytest

from reference import convex, notation
from sdrbinary.losses import LUM, Exponential, Logistic, Psi, resolve_loss
from sdrbinary.working.published import fit_published
from sdrbinary.working.settings import Settings
from tests.samples import noisy_sample, relative_error


class SquaredHinge:
    def value(self, margin):
        return np.maximum(1 - margin, 0) ** 2

    def derivatives(self, margin):
        return -2 * np.maximum(1 - margin, 0), 2.0 * (margin < 1)


class Custom:
    def __init__(self, value, slope, curvature):
        self.value, self.derivatives = value, lambda m: (slope(m), curvature(m))


@pytest.mark.parametrize("loss", [Logistic(), Exponential(), LUM(), LUM(3, 0), LUM(0.5, 4)])
def test_derivatives_match_differences_and_stay_finite(loss):
    m, h = np.linspace(-4, 4, 40), 1e-6
    slope, curvature = loss.derivatives(m)
    np.testing.assert_allclose(slope, (loss.value(m + h) - loss.value(m - h)) / (2 * h), rtol=1e-5)
    change = loss.derivatives(m + h)[0] - loss.derivatives(m - h)[0]
    np.testing.assert_allclose(curvature, change / (2 * h), rtol=1e-5)
    extreme = np.array([-1e9, 1e9])
    assert np.isfinite([loss.value(extreme), *loss.derivatives(extreme)]).all()


def test_known_values():
    m = np.array([-2.0, 0.25, 2.0])
    np.testing.assert_allclose(LUM().value(m), [3, 0.75, 1 / 8])  # distance-weighted discrimination
    np.testing.assert_allclose(LUM(1, 1e9).value(m), [3, 0.75, 0], atol=1e-8)
    np.testing.assert_allclose(Psi().value(m), [1, 0.75, 0])


def test_a_loss_of_ones_own_matches_cvxpy():
    sample = noisy_sample(30, 3, 0)
    x, y = sample.x, sample.y
    sigma = notation.kernel_bandwidth(x, y)
    witness = convex.solve_naive(
        y, notation.kernel_matrix(x, sigma), 0.5, 0.01, lambda m: convex.hinge(m) ** 2
    )
    fit = fit_published(sample, Settings(SquaredHinge(), "naive", (0.01,), 1, tol=1e-8), 1)
    expected = notation.working_matrix([notation.naive_gradients(x, sigma, witness.alpha)])
    assert relative_error(fit.spectrum.matrix, expected) < 1e-4
    assert "SquaredHinge" in fit.name


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("hinged", "'logistic', 'hinge', 'exponential', 'lum', 'psi'"),
        (None, "must be one of"),
        (SquaredHinge, "must be one of"),
        (Custom(lambda m: np.exp(-m), lambda m: np.exp(-m), np.exp), "first derivative"),
        (Custom(lambda m: np.exp(-m), lambda m: -np.exp(-m), np.exp), "second derivative"),
        (Custom(lambda m: -np.sin(m), lambda m: -np.cos(m), np.sin), "not convex"),
        (Custom(np.exp, np.exp, np.exp), "must fall"),
        (Custom(lambda m: (1 - m) ** 2, lambda m: 2 * m - 2, lambda m: 2.0), "shaped like"),
    ],
)
def test_a_bad_loss_is_refused_with_the_cause(loss, message):
    with pytest.raises(ValueError, match=message):
        resolve_loss(loss)


@pytest.mark.parametrize(("a", "c"), [(0, 1), (1, -1), (np.inf, 1), (1, np.nan)])
def test_lum_checks_its_parameters(a, c):
    with pytest.raises(ValueError, match="a > 0"):
        LUM(a, c)
