"""The competitors against statsmodels, scikit-learn, cvxpy and their definitions."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import eigh, fractional_matrix_power
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC
from statsmodels.regression import dimred

from reference import convex, notation
from sdrbinary.core.subspace import subspace_distance
from sdrbinary.working.competitors import fit_dr, fit_phd, fit_pre, fit_pwsvm, fit_save, fit_sir
from tests.samples import noisy_sample, relative_error, repeated, sample_of

EVERY = pytest.mark.parametrize("fit", [fit_sir, fit_save, fit_phd, fit_dr, fit_pre, fit_pwsvm])


def correlated(n=120, weight=None):
    sample = noisy_sample(n, 4, 0)
    return sample_of(sample.x @ (np.eye(4) + 0.4) * [1, 2, 3, 0.5], sample.y, weight)


def sorted_and_even():
    """statsmodels slices by size, so it is a witness only on sorted classes of equal size."""
    sample = correlated(400)
    rows = np.concatenate([np.flatnonzero(sample.y == label)[:150] for label in (-1, 1)])
    return sample_of(sample.x[rows], sample.y[rows])


def distance(fit, directions, d):
    return subspace_distance(fit.spectrum.basis(d), np.asarray(directions)[:, :d])


def test_sir_matches_statsmodels_and_discriminant_analysis():
    sample = sorted_and_even()
    assert distance(fit_sir(sample), dimred.SIR(sample.y, sample.x).fit(slice_n=150).params, 1) < 1e-8
    sample = correlated().take(np.arange(100))
    fit = fit_sir(sample)
    assert distance(fit, LinearDiscriminantAnalysis().fit(sample.x, sample.y).coef_.T, 1) < 1e-8
    assert fit.max_dimension == 1
    assert "only one direction" in fit.notes[0]


def test_save_matches_statsmodels():
    sample = sorted_and_even()
    witness = dimred.SAVE(sample.y, sample.x).fit(slice_n=150)
    assert distance(fit_save(sample), witness.params, 2) < 0.02  # it divides by n − 1 within a slice


@pytest.mark.parametrize("residuals", [True, False])
def test_phd_matches_statsmodels(residuals):
    sample = correlated()
    witness = dimred.PHD(sample.y, sample.x).fit(resid=residuals)
    assert distance(fit_phd(sample, residuals=residuals), witness.params, 2) < 1e-8


def test_save_and_dr_match_their_definitions():
    sample = correlated()
    root = fractional_matrix_power(np.cov(sample.x.T, bias=True), -0.5)
    classes = [sample.x[sample.y == label] @ root for label in (-1, 1)]
    save, dr = np.zeros((2, 4, 4))
    for first in classes:
        gap = np.eye(4) - np.cov(first.T, bias=True)
        save += len(first) / 120 * gap @ gap
        for second in classes:  # E[2I − E{(z − z̃)(z − z̃)ᵀ | y, ỹ}]², over every pair of rows
            differences = (first[:, None] - second[None]).reshape(-1, 4)
            gap = 2 * np.eye(4) - differences.T @ differences / len(differences)
            dr += len(differences) / 120**2 * gap @ gap
    for fit, matrix in ((fit_save(sample), save), (fit_dr(sample), dr)):
        values, vectors = eigh(matrix)
        np.testing.assert_allclose(fit.spectrum.values, values[::-1])
        assert distance(fit, root @ vectors[:, ::-1], 2) < 1e-8


@pytest.mark.parametrize("lam", [100.0, 5.0])
def test_pwsvm_matches_cvxpy(lam):
    sample = correlated()
    normals = np.array([convex.solve_pwsvm(sample.x, sample.y, h / 10, lam) for h in range(1, 10)])
    assert relative_error(fit_pwsvm(sample, lam=lam).spectrum.matrix, normals.T @ normals) < 1e-3


def test_pre_matches_libsvm_followed_by_sir():
    sample = correlated()
    x, y = sample.x, sample.y
    machine = SVC(C=3, gamma=0.5 / notation.kernel_bandwidth(x, y) ** 2, tol=1e-8)
    votes = sum(machine.fit(x, y, notation.class_weights(y, h / 10)).predict(x) < 0 for h in range(1, 10))
    assert len(set(votes)) > 3
    means = np.array([x[votes == vote].mean(axis=0) for vote in votes])
    values, vectors = eigh(means.T @ means, x.T @ x)
    fit = fit_pre(sample, C=3, tol=1e-8)
    np.testing.assert_allclose(fit.spectrum.values, values[::-1], atol=1e-8)
    assert distance(fit, vectors[:, ::-1], 2) < 1e-6


@EVERY
def test_weights_are_repeats_and_classes_are_alike(fit):
    sample = correlated(60, weight=[1, 3, 2] * 20)
    expected = fit(sample).spectrum.matrix
    assert relative_error(fit(repeated(sample)).spectrum.matrix, expected) < 1e-3
    assert relative_error(fit(replace(sample, label=1 - sample.label)).spectrum.matrix, expected) < 1e-3


@pytest.mark.parametrize("fit", [fit_sir, fit_save, fit_phd, fit_dr, fit_pwsvm])
def test_a_resample_is_a_fit_under_other_weights(fit):
    sample, weight = correlated(), np.random.default_rng(0).poisson(1, 120).astype(float)
    moved = pickle.loads(pickle.dumps(fit(sample))).resolve(weight)
    assert distance(fit(sample.reweighted(weight)), moved.basis(1), 1) < 1e-3


@EVERY
def test_a_column_that_is_constant_in_a_resample_gets_no_loading(fit):
    sample, first = correlated(), np.arange(120) == 0
    direction = fit(sample_of(np.column_stack([sample.x, first]), sample.y)).resolve(1.0 - first).basis(1)
    assert abs(direction[-1, 0]) < 1e-8


@pytest.mark.parametrize("fit", [fit_sir, fit_save, fit_phd, fit_dr, fit_pwsvm])
def test_a_duplicated_column_leaves_the_scores_alone(fit):
    sample = correlated()
    twice = sample_of(sample.x[:, [0, 1, 2, 3, 0]], sample.y)
    assert subspace_distance(*(each.x @ fit(each).spectrum.basis(1) for each in (sample, twice))) < 0.05


@pytest.mark.parametrize("fit", [fit_sir, fit_dr, fit_pre, fit_pwsvm])
def test_a_wide_table_is_shrunk_and_predicts_new_rows(fit):
    rng = np.random.default_rng(0)
    y = np.tile([-1, 1], 120)
    x = rng.standard_normal((240, 100)) + np.outer(y, np.arange(100) < 15)
    result = fit(sample_of(x[:40], y[:40]))
    assert abs(np.corrcoef(x[40:] @ result.spectrum.basis(1)[:, 0], y[40:])[0, 1]) > 0.8
    assert any("singular" in note for note in result.notes)
