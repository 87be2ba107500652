"""A row's interval covers its risk, and says something."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

import sdrbinary as sdr

pytestmark = pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")


def drawn(log_odds, n, p, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((n, p))).add_prefix("x")
    truth = frame.eval(log_odds).to_numpy()
    return truth + rng.logistic(size=n) > 0, frame, expit(truth)


def widths(fit, rows=None):
    return np.diff(fit.get_prediction(rows).conf_int())[:, 0]


@pytest.mark.parametrize("log_odds", ["x0 - x1 + 0.5 * x2", "1.5 * sin(x0 + x1) + 0.25 * x2"])
def test_the_intervals_cover_within_twice_the_width_of_the_model_given(log_odds):
    covered, ratios = [], []
    for seed in range(24):
        y, frame, risk = drawn(log_odds, 800, 6, seed)
        fit = sdr.wopg(y, frame)
        lower, upper = fit.get_prediction().conf_int().T
        covered.append(np.mean((lower <= risk) & (risk <= upper)))
        if seed < 8:
            given = sdr.wopg(y, frame[fit.selected], d=fit.d, select=False)
            ratios.append(np.median(upper - lower) / np.median(widths(given)))
    assert 0.9 < np.mean(covered) < 0.995 and np.median(ratios) < 2


def test_the_intervals_cover_effects_planted_among_correlated_columns():
    table, covered = load_diabetes().data, []
    for rng in map(np.random.default_rng, range(40)):
        x = rng.permutation(table / table.std(axis=0), axis=1)
        log_odds = x[:, :3] @ [1, 0.7, -0.5] - 0.5
        lower, upper = sdr.wopg(log_odds > rng.logistic(size=len(x)), x).get_prediction().conf_int().T
        covered.append(np.mean((lower <= expit(log_odds)) & (expit(log_odds) <= upper)))
    assert 0.91 < np.mean(covered) < 0.985


def test_idle_factors_of_many_levels_leave_the_intervals_those_of_logit():
    ratios = []
    for seed in range(3):
        y, frame, _ = drawn("x0 - x1", 800, 2, seed)
        levels = pd.DataFrame(np.random.default_rng(seed + 9).integers(0, 20, (len(y), 10)), dtype="category")
        logit = sm.Logit(y, sm.add_constant(frame)).fit(disp=0).get_prediction().conf_int()
        ratios.append(
            np.median(widths(sdr.wopg(y, frame.join(levels.add_prefix("f")))) / np.diff(logit)[:, 0])
        )
    assert 0.9 < np.median(ratios) < 1.3


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_no_interval_of_a_sure_risk_reaches_a_half(load):
    frame, y = load(return_X_y=True, as_frame=True)
    prediction = sdr.wopg(y, frame).get_prediction()
    sure = np.asarray(prediction.predicted) > 0.999
    assert sure.sum() > 10 and prediction.conf_int()[:, 0][sure].min() > 0.5


def test_beyond_the_rows_a_curved_link_has_the_interval_of_its_edge():
    y, frame, _ = drawn("3 * x0 + x0 ** 3", 600, 1, 0)
    fit = sdr.wopg(y, frame.assign(x1=frame["x0"] + np.sin(np.arange(600)) / 2), d=1)
    far = pd.DataFrame({"x0": [4.0, 5.0], "x1": [4.0, 5.0]})
    assert (fit.predict(far) > 0.999).all() and (fit.get_prediction(far).conf_int()[:, 0] > 0.5).all()


def test_with_a_limit_on_the_terms_the_interval_is_for_the_risk_given_those_kept():
    y, frame, _ = drawn("x0 - x1 + 0.8 * x2", 1500, 4, 0)
    fit = sdr.wopg(y, frame, max_terms=2)
    logit = sm.Logit(y, sm.add_constant(frame[fit.selected])).fit(disp=0).get_prediction().conf_int()
    assert np.median(widths(fit) / np.diff(logit)[:, 0]) == pytest.approx(1, abs=0.1)
