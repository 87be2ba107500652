"""Each tuning number of the refinement has a table on which the fit is clearly worse without it.

A table shows that the number does something. Whether it pays on average is for benchmarks/ablation.py.
"""

import math
from functools import partial
from unittest import mock

import numpy as np
import pytest
from scipy.special import expit, xlogy

import sdrbinary as sdr
from benchmarks.common import data_folder
from benchmarks.designs import DESIGNS
from benchmarks.hazards import drawn
from benchmarks.robustness import STUDIES
from benchmarks.tables import several_classes
from sdrbinary.refine import control
from sdrbinary.refine.model.likelihood import Predicted


def excess_loss(log_odds, n, p, rng, record=lambda z: z, **options):
    """Per hundred new rows, beyond that of the true risks."""
    z = rng.standard_normal((n + 2000, p))
    X, truth = record(z), expit(log_odds(z[n:]))
    risk = sdr.wopg(drawn(log_odds(z[:n]), rng), X[:n], **options).predict(X[n:]).to_numpy()
    return 100 * np.mean(xlogy(truth, truth / risk) + xlogy(1 - truth, (1 - truth) / (1 - risk)))


def rotated(model, rng):
    y, X, basis = sdr.datasets.make_model(model, 500, 20, rotate=True, random_state=rng)
    return 3 * sdr.subspace_distance(sdr.wopg(y, X).params, basis)


def design(name, rng):
    y, X, basis = DESIGNS[name].draw(rng)
    return 3 * sdr.subspace_distance(sdr.wopg(y, X).params, basis)


def directions_in_noise(n, p, rng):
    return sdr.wopg(rng.random(n) < 0.5, rng.standard_normal((n, p))).d


def wrongly_chosen(slopes, n, rng, related=0):
    """The first `related` columns are correlated."""
    X = rng.standard_normal((n, len(slopes)))
    X[:, :related] += rng.standard_normal((n, 1))
    return np.sum(sdr.wopg(drawn(X @ slopes, rng), X).params.any(axis=1) != (np.array(slopes) != 0))


def work(n, p, rng, **options):
    """The multiplications spent on Hessians, in powers of 1.2."""
    X, count, outer_product = rng.standard_normal((n, p)), [], Predicted.outer_product

    def counted(local, root):
        count.append(root.shape[2] * local.point.size**2)
        return outer_product(local, root)

    with mock.patch.object(Predicted, "outer_product", counted):
        sdr.wopg(drawn(3 * X.sum(axis=1) / p**0.5 + X[:, 0] * X[:, 1], rng), X, **options)
    return math.log(sum(count), 1.2)


def rows_of_the_start(rng):
    X = rng.standard_normal((1500, 3))
    return len(sdr.wopg(drawn(X[:, 0], rng), X).working.sample.x)


def separated_exposure(rng):
    frame = {"x": rng.standard_normal(200), "exposed": np.arange(200) < 10}
    frame["y"] = np.maximum(drawn(frame["x"], rng), frame["exposed"])
    return sdr.wopg("y ~ x", frame, adjust="exposed").adjusted["se"].item()


def risk_of_a_typing_error(rng):
    X = rng.standard_normal((300, 3))
    y = drawn(3 * X[:, 0], rng)
    X[0], y[0] = [500, 0, 0], 1
    return 20 * sdr.wopg(y, X).predict(X[:1]).item()


def tails_of_a_step(rng):
    X = rng.standard_normal((400, 2))
    fit = sdr.wopg(drawn(2 * np.sign(X[:, 0] - 0.5), rng), X)
    return 10 * np.abs(fit.predict(np.array([[-9.0, 0], [9, 0]])) - expit([-2, 2])).max()


def classes_far_apart(_):
    """The loss per hundred new rows of the skin diseases, where most classes are beyond doubt."""
    if data_folder() is None:
        pytest.skip("SDRBINARY_DATA is not set")
    return 100 * several_classes("dermatology")[1]


def measured_often(rng):
    """Forty columns that are noisy mixtures of four things, of which two matter."""
    mixing = rng.standard_normal((4, 40))

    def record(z):
        return z[:, :4] @ mixing + 2 * z[:, 4:]

    return excess_loss(lambda z: 2 * z[:, 0] + 2 * (z[:, 1] ** 2 - 1), 150, 44, rng, record)


def directions(n, p, log_odds, rng):
    X = rng.standard_normal((n, p))
    return sdr.wopg(drawn(log_odds(X), rng), X).d


def directions_for_two_dates(rng):
    return sdr.wopg(*STUDIES["two dates"].draw(rng, 1000)).d


def coded(z):
    return np.where(z[:, -1:] > 1.7, np.array([999.0, 0, 0, 0]) + z, z)[:, :-1]


step = partial(excess_loss, lambda z: 3 * np.sign(z[:, 0] - 0.5), 1000, 2)
skewed = partial(excess_loss, lambda z: 1.5 * z.sum(axis=1), 800, 3, record=np.exp, marginals="monotone")
padded = partial(wrongly_chosen, [0.25] * 6 + [0] * 40, 300, related=6)
wavy = partial(excess_loss, lambda z: z[:, 1:].sum(axis=1) + 2 * np.sin(4 * z[:, 0]), 600, 4)
product = partial(design, "4 active of 100, product")

# By constant: a value that switches it off, a measure that should be small, and the seed of its table.
CASES = {
    "EXTRA_DEGREE": (0, partial(rotated, "II"), 0),
    "BUMPS": (10**6, step, 0),
    "TAPER": (1e-9, partial(rotated, "III"), 52),
    "WAVES": (2, wavy, 0),
    "FENCE": (math.inf, partial(excess_loss, lambda z: 2 * z[:, 0], 500, 4, record=coded), 17),
    "FAR_SCALE": (3.0, risk_of_a_typing_error, 3),
    "FLAT_VARIANCE": (1e12, separated_exposure, 3),
    "AMPLITUDE": ((0.0, 1e-3), partial(excess_loss, lambda z: 30 * z[:, 0], 300, 3), 3),
    "DECAY": ((2.0, 1e-3), partial(rotated, "I"), 12),
    "ABSENCE_SD": (1e-3, partial(rotated, "II"), 25),
    "SMOOTH_AMPLITUDE": ((-12.0, 0.1), wavy, 0),
    "FAVOUR": (0.0, measured_often, 0),
    "TERM_TAILS": (math.inf, partial(wrongly_chosen, [2] + [0.1] * 14, 3000), 4),
    "DIRECTION_PRICE": (0.0, partial(directions_in_noise, 100, 5), 18),
    "LATE_PRICE": (0.0, partial(design, "correlated, ρ = 0.7"), 0),
    "CROWDING": (0.0, partial(directions_in_noise, 60, 500), 0),
    "SUBSET_PRICE": (0.0, partial(wrongly_chosen, [1, 1] + [0.1] * 4, 600, related=6), 0),
    "SIZE_PRICE": (0.0, partial(wrongly_chosen, [2, 2] + [0] * 18, 300), 13),
    "FAMILY_ROWS": (1e-9, padded, 0),
    "MANY_FAMILIES": (10**6, padded, 16),
    "MANY_PRICE": (0.0, padded, 16),
    "START_ROWS": (10**6, rows_of_the_start, 0),
    "SEARCH_ROWS": (10**6, partial(work, 12_000, 8), 0),
    "MOST_DIRECTIONS": (11, partial(work, 150, 11, d=11), 0),
    "MOST_SMOOTHS": (8, partial(directions, 1500, 7, lambda z: np.sum(np.sin(3 * z) + z, axis=1)), 0),
    "MOST_LOADINGS": (10**6, partial(work, 700, 610), 0),
    "MOST_PAIRED": (0, product, 1),
    "SCREENED": (1, product, 3),
    "TAPER_GATE": (0.0, partial(work, 500, 10), 1),
    "DETERMINED": (math.inf, partial(work, 500, 10), 0),
    "CONTRAST": (math.inf, directions_for_two_dates, 0),
    "FINALISTS": (1, partial(rotated, "II"), 19),
    "TRIAL_STEPS": (0, partial(rotated, "II"), 66),
    "LINK_FLOOR": (1e-12, classes_far_apart, 0),
    "STEPS": (1, partial(rotated, "I"), 80),
    "TOLERANCE": (1e-9, partial(work, 500, 10), 0),
    "PATIENCE": (0.0, partial(rotated, "III"), 46),
    "MARGIN": (-100.0, partial(work, 500, 10), 16),
    "DECISIVE": (-1e3, partial(design, "d = 1, periodic"), 2),
    "COSTLY_HESSIAN": (math.inf, partial(work, 10_000, 30), 0),
    "FLATTERY": (math.inf, partial(excess_loss, lambda z: 2 * z.sum(axis=1) / 50**0.5, 120, 50, d=1), 9),
    "EDGE_ROWS": (0, tails_of_a_step, 3),
    "BEND": (0.0, skewed, 0),
    "BEND_PRICE": (-5.0, partial(excess_loss, lambda z: z.sum(axis=1) / 2, 150, 10, marginals="monotone"), 7),
    "BEND_STEPS": (
        0,
        partial(excess_loss, lambda z: 3 * np.sum(z**3, axis=1) / 3, 800, 3, marginals="monotone"),
        1,
    ),
}


def test_every_constant_has_a_case():
    assert set(CASES) == {name for name in vars(control) if name.isupper()}


@pytest.mark.filterwarnings("ignore::sdrbinary.ConvergenceWarning")
@pytest.mark.parametrize("name", CASES)
def test_the_fit_is_worse_without_it(name, monkeypatch):
    off, measure, seed = CASES[name]
    with_it = measure(np.random.default_rng(seed))
    monkeypatch.setattr(control, name, off)
    assert measure(np.random.default_rng(seed)) > with_it + 0.5
