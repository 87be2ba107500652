"""The public estimators, their options, and the fit that they return."""

import dataclasses
import inspect
import pickle
import subprocess
import sys
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest

import sdrbinary as sdr
from sdrbinary.working.settings import Settings
from tests.tables import mixed, noise, simulated

Y, X = simulated()
FRAME = mixed().assign(a=lambda frame: 100 + 10 * frame["a"]).set_axis([f"r{k}" for k in range(150)])
ESTIMATORS = {
    "refined": sdr.wopg,
    "published": partial(sdr.wopg, refine=False),
    **{name: getattr(sdr, name) for name in ("sir", "save", "phd", "dr", "pre", "pwsvm")},
}
BOTH = pytest.mark.parametrize("refine", [True, False])


@cache
def fitted(name):
    return ESTIMATORS[name]("y ~ .", FRAME, d=1 if name == "sir" else 2)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_parts_of_a_fit_agree(name):
    fit = fitted(name)
    dummies = pd.get_dummies(FRAME.drop(columns="y"), drop_first=True, dtype=float).to_numpy()
    loadings = fit.loadings.to_numpy()
    assert fit.loadings.index.tolist() == ["a", "b", "c", "g[T.v]", "g[T.w]"]
    assert (fit.nobs, loadings.shape[1]) == (150, fit.d)
    np.testing.assert_allclose(loadings.T @ loadings, np.eye(fit.d), atol=1e-10)
    plain = slice(3 if name == "refined" else None)  # a refined fit whitens a factor's columns together
    np.testing.assert_allclose(fit.params[plain], (loadings / dummies.std(axis=0)[:, None])[plain])
    np.testing.assert_allclose(fit.transform(), (dummies - dummies.mean(axis=0)) @ fit.params, atol=1e-10)
    np.testing.assert_allclose(fit.eigenvalues, np.linalg.eigvalsh(fit.working_matrix)[::-1], atol=1e-9)
    pd.testing.assert_frame_equal(fit.transform(FRAME), fit.transform())
    assert fit.predict().index.equals(FRAME.index)
    assert abs(fit.predict().mean() - FRAME["y"].mean()) < 0.05


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_pickled_fit_scores_and_resamples_alike(name):
    fit = fitted(name)
    restored = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_series_equal(restored.predict(FRAME[:3]), fit.predict(FRAME[:3]))
    pd.testing.assert_frame_equal(restored.ladle(2).table, fit.ladle(2).table)


def test_a_fit_cannot_be_changed_through_what_it_returns():
    fit = fitted("refined")
    before = str(fit.summary())
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.d = 3
    for table in (
        fit.loadings,
        fit.params,
        fit.bse,
        fit.loadings_se,
        fit.working_matrix,
        fit.coordinate_tests(),
    ):
        table.iloc[0, 0] = 99.0
    fit.eigenvalues[0] = 99.0
    assert str(fit.summary()) == before


@BOTH
def test_probabilities_are_of_the_second_class_and_missing_where_a_cell_is(refine):
    fit = sdr.wopg(Y.map({0: "no", 1: "yes"}), X, d=1, refine=refine)
    new = pd.DataFrame({"a": [-2, 2, np.nan], "b": [-2, 2, 0], "c": 0, "d": 0})
    low, high, missing = fit.predict(new)
    assert fit.classes == ("no", "yes")
    assert low < 0.1 < 0.9 < high
    assert np.isnan(missing)
    assert fit.transform(new).isna().to_numpy().tolist() == [[False], [False], [True]]


@pytest.mark.parametrize("name", ["refined", "published", "sir", "dr"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_risk_rises_along_a_direction_even_if_its_largest_loading_is_negative(name, sign):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((600, 3))
    y = sign * (-2 * x[:, 0] + 1.5 * x[:, 1]) + rng.logistic(size=600) > 0
    loadings = ESTIMATORS[name](y, x, d=1).loadings["dir1"]
    assert sign * loadings["x1"] < 0 < sign * loadings["x2"]


def test_a_dropped_predictor_has_no_error_and_no_interval():
    fit = sdr.wopg(*simulated(300, 12), d=1)
    dropped = ~fit.loadings.index.isin(fit.selected)
    assert 0 < dropped.sum() <= 10
    for table in (fit.bse, fit.loadings_se, *fit.conf_int(), fit.bootstrap(2).bse):
        assert table["dir1"].isna().tolist() == dropped.tolist()


@BOTH
def test_intervals_stay_within_a_unit_vector(refine):
    fit = sdr.wopg(Y[:40], X[:40].drop(columns="b"), d=1, refine=refine, select=False)
    lower, upper = (limit.mul(X[:40].std(ddof=0)[limit.index], axis=0) for limit in fit.conf_int(1e-6))
    assert (fit.loadings + 4.89 * fit.loadings_se).max(axis=None) > 1
    assert upper.max(axis=None) == pytest.approx(1)
    assert lower.min(axis=None) >= -1 - 1e-12


@BOTH
def test_with_dimension_is_the_fit_at_that_dimension(refine):
    fit = sdr.wopg(Y, X, d=1, refine=refine)
    for d in (0, 2):
        direct = sdr.wopg(Y, X, d=d, refine=refine)
        np.testing.assert_allclose(fit.with_dimension(d).loadings, direct.loadings, atol=1e-6)
    assert fit.d == 1
    with pytest.raises(ValueError, match="from 0 to 4"):
        fit.with_dimension(5)


@BOTH
@pytest.mark.parametrize(("p", "d"), [(1, 1), (2, 1), (2, 2), (4, 4.0)])
def test_exactly_d_columns(refine, p, d):
    fit = sdr.wopg(Y, X.iloc[:, :p], d=d, refine=refine)
    assert fit.transform(X[:p]).shape == fit.params.shape == (p, d)
    assert np.linalg.matrix_rank(fit.loadings) == d


@pytest.mark.parametrize("name", ["refined", "published", "dr"])
def test_an_unrelated_response_gives_no_direction(name):
    y, x = noise()
    fit = ESTIMATORS[name](y, x)
    assert (fit.d, fit.selected) == (0, [])
    assert fit.transform(x).shape == (200, 0)
    assert fit.bse.shape == fit.conf_int()[0].shape == (5, 0)
    assert len(fit.coordinate_tests()) == 5
    np.testing.assert_allclose(fit.predict(x), y.mean(), atol=1e-12)
    assert "no direction was found" in str(fit.summary())


@BOTH
def test_a_constant_column_changes_nothing_else(refine):
    with pytest.warns(sdr.DataWarning, match="'flat'") as caught:
        fit = sdr.wopg(Y, X.assign(flat=3.0), d=1, refine=refine, theta=[1, 1, 1, 2, 2, 5])
    assert caught[0].filename == __file__
    assert fit.loadings.loc["flat"].tolist() == [0.0]
    assert fit.bootstrap(2).bse.loc["flat"].isna().all()
    assert "flat" not in fit.selected
    assert len(fit.eigenvalues) == 5
    without = sdr.wopg(Y, X, d=1, refine=refine, theta=[1, 1, 1, 2, 2])
    np.testing.assert_allclose(fit.params[:4], without.params, atol=1e-8)


def hard_tables():
    rng, x = np.random.default_rng(1), X.to_numpy()
    yield "collinear", Y, np.column_stack([x, x[:, 0], x[:, 0] + x[:, 1]])
    yield "wide", Y[:30], np.column_stack([x[:30], rng.standard_normal((30, 60))])
    yield "mostly one row", Y, x * (np.arange(150) >= 100)[:, None]
    yield "constant in some folds", Y, np.column_stack([x, np.arange(150) == 0])
    yield "separated", x[:, 0] > 0, x
    yield "heavy tails", Y, np.column_stack([x[:, :2], rng.standard_cauchy((150, 2))])
    yield "three events", x[:, 0] > np.sort(x[:, 0])[-4], x


@BOTH
@pytest.mark.parametrize(("y", "x"), [pytest.param(y, x, id=name) for name, y, x in hard_tables()])
def test_hard_tables_give_finite_fits_that_rank_the_classes(refine, y, x):
    fit, event = sdr.wopg(y, x, d=1, refine=refine), np.asarray(y, dtype=bool)
    probability = fit.predict().to_numpy()
    assert np.isfinite(fit.params).all(axis=None)
    assert probability[event].mean() > probability[~event].mean()
    assert np.isfinite(fit.bootstrap(3).bse[fit.loadings.any(axis=1)]).all(axis=None)


@BOTH
def test_an_iteration_cap_is_reported(refine):
    with pytest.warns(sdr.ConvergenceWarning, match=r"gap.* of \d"):
        fit = sdr.wopg(Y, X, d=1, refine=refine, max_iter=1, tol=1e-12)
    assert not fit.converged
    assert "iteration cap" in " ".join(fit.notes)


@pytest.mark.parametrize(
    ("option", "values", "valid"),
    [
        ("d", [-1, 5, 2.5, True, "2", np.nan], "from 0 to 4"),
        ("loss", ["svm", 3], "'logistic', 'hinge'"),
        ("gradient", ["exact"], "'learned', 'naive'"),
        ("missing", ["omit"], "'drop', 'raise'"),
        ("refine", ["no", 0], "True or False"),
        ("select", [None], "True or False"),
        ("standardize", ["yes"], "True or False"),
        ("pi_weighting", [2], "True or False"),
        ("progress", ["bar"], "True or False"),
        ("lam", [0, [], [1e-3, -1], "cv", np.inf], "positive"),
        ("pi", [0, 1.5, [0.5, 1], [], 10**6], "between 0 and 1"),
        ("n_neighbors", [0, "every"], "at least 1, 'all'"),
        ("kernel_bandwidth", [-1], "positive"),
        ("smoothing_bandwidth", ["median"], "'paper'"),
        ("theta", [[1, 1], [1, 1, 1, 1, 0], [1, *[np.inf] * 4], "adaptive"], "5 positive"),
        ("folds", [1], "at least 2"),
        ("rank", [0], "at least 1"),
        ("tol", [0, 2], "between 0 and 1"),
        ("max_iter", [0], "at least 1"),
        ("random_state", [-1, "seed"], "at least 0"),
        ("n_jobs", [0, 1.5], "-1"),
    ],
)
def test_an_invalid_option_lists_the_valid_values(option, values, valid):
    for value in values:
        with pytest.raises(ValueError, match=f"{option} must be .*{valid}"):
            sdr.wopg(Y, X, **{option: value})


def test_a_misspelt_option_lists_the_options():
    with pytest.raises(TypeError, match=r"Did you mean 'standardize'.*refine, select"):
        sdr.wopg(Y, X, standardise=True)
    with pytest.raises(TypeError, match="no option 'loss'"):
        sdr.sir(Y, X, loss="hinge")
    with pytest.raises(ValueError, match="SIR can give only one direction"):
        sdr.sir(Y, X, d=2)


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("phd", {"residuals": False}),
        ("pre", {"C": 30}),
        ("pre", {"kernel_bandwidth": 1}),
        ("pwsvm", {"lam": 1}),
    ],
)
def test_the_options_of_the_competitors_reach_them(name, option):
    assert not np.allclose(
        ESTIMATORS[name]("y ~ .", FRAME, d=2, **option).eigenvalues, fitted(name).eigenvalues
    )


def test_every_setting_is_an_option_of_both_interfaces():
    options = set(inspect.signature(sdr.wopg).parameters)
    assert {field.name for field in dataclasses.fields(Settings)} - {"seed"} <= options
    defaults = {name: parameter.default for name, parameter in inspect.signature(sdr.wopg).parameters.items()}
    assert sdr.WOPG().get_params() == {
        name: defaults[name] for name in options - {"y", "X", "data", "weights"}
    }


def test_the_global_generator_is_left_alone():
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    for seed in (0, None, np.random.default_rng(1), np.random.RandomState(1)):
        sdr.wopg(Y, X, d=1, refine=False, random_state=seed).bootstrap(2)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_a_plain_fit_imports_nothing_slow():
    script = """
import sys, sdrbinary as sdr
assert "numpy" not in sys.modules
assert all(hasattr(sdr, name) for name in sdr.__all__ if name != "WOPG")
import pandas as pd
y, X, _ = sdr.datasets.make_model("I", 100, 3)
sdr.wopg("y ~ .", pd.DataFrame(X).assign(y=y, g=["u", "v"] * 50)).predict()
slow = {"statsmodels", "formulaic", "sklearn", "numba", "matplotlib", "pooch", "scipy.stats", "rpy2"}
print(sorted(slow & set(sys.modules)))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stdout == "[]\n", result.stderr
