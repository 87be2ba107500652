"""The working matrices of several classes, and the start of the refinement."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from sdrbinary.core.checks import Run
from sdrbinary.core.subspace import subspace_distance
from sdrbinary.datasets import make_model
from sdrbinary.working.competitors import fit_dr, fit_phd, fit_pre, fit_pwsvm, fit_save, fit_sir
from sdrbinary.working.ladle import run_ladle
from sdrbinary.working.published import fit_published
from sdrbinary.working.settings import Settings
from sdrbinary.working.start import starting_fit
from tests.samples import classes_sample, model_sample, relative_error, sample_of


def start(sample, **options):
    return starting_fit(sample, Settings(**options), np.random.default_rng(0))


def test_the_published_matrix_sums_each_class_against_the_rest():
    sample, weight = classes_sample(120, 4, 0), np.random.default_rng(0).poisson(1, 120).astype(float)
    fit = pickle.loads(pickle.dumps(fit_published(sample, Settings(pi=3), None))).at_dimension(3)
    parts = [fit_published(sample.against_rest(label), Settings(pi=3), 3) for label in range(4)]
    assert relative_error(fit.spectrum.matrix, sum(part.spectrum.matrix for part in parts)) < 1e-9
    assert relative_error(fit.resolve(weight).matrix, sum(p.resolve(weight).matrix for p in parts)) < 1e-9
    assert [curve.chosen for curve in fit.tunings] == [part.tuning.chosen for part in parts]


def test_sir_is_discriminant_analysis():
    sample = classes_sample(200, 5, 0)
    fit, witness = fit_sir(sample), LinearDiscriminantAnalysis().fit(sample.x, sample.label).scalings_
    assert subspace_distance(fit.spectrum.basis(2), witness[:, :2]) < 1e-8
    assert fit.max_dimension == 3


def test_save_and_dr_slice_by_class():
    sample = classes_sample(80, 3, 0)
    z = sample.x @ fractional_matrix_power(np.cov(sample.x.T, bias=True), -0.5)
    classes = [z[sample.label == label] for label in range(4)]
    pairs = [(first[:, None] - second).reshape(-1, 3) for first in classes for second in classes]
    square = partial(np.linalg.matrix_power, n=2)
    save = sum(len(rows) / 80 * square(np.eye(3) - np.cov(rows.T, bias=True)) for rows in classes)
    dr = sum(len(rows) / 80**2 * square(2 * np.eye(3) - rows.T @ rows / len(rows)) for rows in pairs)
    for fit, matrix in ((fit_save, save), (fit_dr, dr)):
        np.testing.assert_allclose(fit(sample).spectrum.values, np.linalg.eigvalsh(matrix)[::-1])


@pytest.mark.parametrize(("name", "fit"), [("phd", fit_phd), ("pre", fit_pre), ("pwsvm", fit_pwsvm)])
def test_estimators_with_no_such_form_say_so(name, fit):
    with pytest.raises(ValueError, match=f"{name} has no form for more than two classes"):
        fit(classes_sample(40, 3, 0))


@pytest.mark.parametrize("fit", [fit_dr, start, lambda sample: fit_published(sample, Settings(pi=3), 2)])
def test_the_order_of_the_classes_does_not_matter(fit):
    sample = classes_sample(300, 4, 1)
    first, second = fit(sample), fit(replace(sample, label=np.array([2, 0, 3, 1])[sample.label]))
    assert subspace_distance(first.spectrum.basis(2), np.eye(4, 2)) < 0.3
    assert relative_error(second.spectrum.matrix, first.spectrum.matrix) < 1e-6
    ladles = [run_ladle(each, 6, Run()) for each in (first, second)]
    np.testing.assert_allclose(ladles[0].f + ladles[0].phi, ladles[1].f + ladles[1].phi, atol=1e-6)


def test_the_start_finds_rotated_directions():
    y, x, basis = make_model("V", 1000, 10, rotate=True, random_state=0)
    fit = start(sample_of(x, y))
    assert fit.converged
    assert subspace_distance(fit.spectrum.basis(2), basis) < 0.6


@pytest.mark.parametrize("p", [6, 250])
def test_the_start_turns_with_the_predictors_and_treats_the_classes_alike(p):
    sample, _ = model_sample("I", 150, p)
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((p, p)))[0]
    turned = start(replace(sample, x=sample.x @ rotation.T, label=1 - sample.label))
    assert (
        relative_error(turned.spectrum.matrix, rotation @ start(sample).spectrum.matrix @ rotation.T) < 1e-5
    )


def test_the_start_of_a_wide_table_keeps_the_difference_of_the_means():
    y = np.tile([-1, 1], 100)
    x = np.random.default_rng(0).standard_normal((200, 400)) + np.outer(y, np.arange(400) < 9)
    assert np.sum(start(sample_of(x, y)).spectrum.basis(1)[:9] ** 2) > 0.3


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "hinge"},
        {"gradient": "naive"},
        {"lam": (0.1,)},
        {"pi": 2},
        {"theta": (1.0,) * 5},
        {"rank": 5},
        {"n_neighbors": 3},
        {"kernel_bandwidth": 0.5},
        {"smoothing_bandwidth": 0.1},
        {"pi_weighting": True},
    ],
    ids=lambda options: next(iter(options)),
)
def test_the_start_honours_the_options(options):
    sample = classes_sample(100, 4, 0)
    assert relative_error(start(sample, **options).spectrum.matrix, start(sample).spectrum.matrix) > 1e-5


def test_the_start_cross_validates_once_for_all_classes():
    fit = start(classes_sample(150, 4, 0), folds=4, lam=(1e-4, 1e-3, 10.0))
    assert fit.tuning.grid.tolist() == [1e-4, 1e-3, 10.0]
    assert dict(fit.settings)["lambda"] == f"{fit.tuning.chosen:.3g} (4-fold CV)"
    assert fit.tuning.chosen < 10
