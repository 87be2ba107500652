"""The adapter keeps scikit-learn's contract."""

import inspect
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import sdrbinary as sdr
from sdrbinary.design.arguments import SampleWeight
from tests.tables import mixed, noise, simulated


@pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")
@estimator_checks.parametrize_with_checks([sdr.WOPG()])
def test_check_estimator(estimator, check):
    if sklearn.__version__.startswith("1.6.") and "sample_weight_equivalence" in check.func.__name__:
        pytest.skip("in scikit-learn 1.6 this check gives its two fits different binary labels")
    check(estimator)


def test_it_is_the_same_fit_on_a_table_with_labels_and_weights():
    frame, weight = mixed().set_axis(range(300, 0, -2)), np.arange(150) % 3
    y, table = frame["y"].map({0: "no", 1: "yes"}), frame.drop(columns="y")
    model = sdr.WOPG(d=2).set_output(transform="pandas").fit(table, y, sample_weight=weight)
    direct = sdr.wopg(y, table, d=2, weights=SampleWeight(weight))
    pd.testing.assert_frame_equal(
        model.transform(table.iloc[:, ::-1]), direct.transform(table), check_column_type=False
    )
    np.testing.assert_allclose(model.predict_proba(table)[:, 1], direct.predict(table))
    assert model.predict(table).tolist() == np.where(direct.predict(table) > 0.5, "yes", "no").tolist()
    assert model.feature_names_in_.tolist() == ["a", "b", "c", "g"]
    with pytest.raises(ValueError, match="indexes"):
        model.fit(table, y[::-1])


def test_classes_are_sorted_as_scikit_learn_expects_whatever_the_categories():
    y, table = simulated(600)
    labels = pd.Series(pd.Categorical.from_codes(y, ["well", "ill"]))
    model = sdr.WOPG(d=1).fit(table, labels)
    assert model.classes_.tolist() == ["ill", "well"]
    assert model.score(table, labels) > 0.75


def test_a_pipeline_under_a_parallel_grid_search():
    y, table = simulated(600)
    pipeline = make_pipeline(sdr.WOPG(), LogisticRegression())
    search = GridSearchCV(pipeline, {"wopg__d": [0, 1]}, cv=2, n_jobs=2, error_score="raise").fit(table, y)
    assert search.best_params_ == {"wopg__d": 1}
    assert search.best_score_ > 0.75


def test_no_direction_leaves_a_pipeline_with_the_base_rate():
    y, x = noise()
    pipeline = make_pipeline(sdr.WOPG(), LogisticRegression()).set_output(transform="pandas").fit(x, y)
    assert pipeline[0].d_ == 0
    np.testing.assert_allclose(pipeline.predict_proba(x)[:, 1], y.mean(), atol=1e-3)


def test_missing_cells_in_new_rows():
    y, table = simulated()
    model, new = sdr.WOPG(d=1).fit(table, y), table[:2].assign(a=[np.nan, 1.0])
    assert np.isnan(model.transform(new)).ravel().tolist() == [True, False]
    with pytest.warns(sdr.DataWarning, match="base rate to 1 row"):
        assert model.predict_proba(new)[0, 1] == pytest.approx(y.mean())
    with pytest.raises(ValueError, match="NaN"):
        model.set_params(missing="raise").predict(new)


def test_its_parameters_are_the_options_of_wopg():
    options = set(inspect.signature(sdr.wopg).parameters) - {"y", "X", "data", "weights"}
    assert set(sdr.WOPG().get_params()) == options
    with pytest.raises(TypeError, match=r"no option 'clusters'. Did you mean 'cluster'"):
        sdr.WOPG(clusters="id")


def test_three_classes():
    y, table = simulated(240)
    labels = np.where(y == 0, "low", np.where(table["c"] > 0, "mid", "top"))
    model = sdr.WOPG().fit(table, labels)
    assert model.classes_.tolist() == ["low", "mid", "top"]
    np.testing.assert_allclose(model.predict_proba(table), sdr.wopg(labels, table).predict())
    assert model.score(table, labels) > 0.75


def test_the_options_of_a_study_by_name_and_by_value():
    y, table = simulated(240)
    table = table.assign(a=table["a"].mask(table.index < 20))
    visit, known = np.arange(240) // 4, table.pop("d").to_numpy() / 4
    options = {"adjust": "b", "keep": "c", "missing": "impute"}
    named = sdr.WOPG(cluster="visit", offset="known", **options).fit(
        whole := table.assign(visit=visit, known=known), y
    )
    by_value = sdr.WOPG(**options).fit(table, y, cluster=visit, offset=known)
    direct = sdr.wopg(y, table, cluster=visit, offset=known, **options).predict()
    np.testing.assert_allclose(named.predict_proba(whole)[:, 1], direct)
    np.testing.assert_allclose(by_value.predict_proba(table, offset=known)[:, 1], direct)
    with pytest.raises(ValueError, match="Give it once"):
        named.fit(whole, y, cluster=visit)


@pytest.mark.parametrize("dtype", ["category", object])
def test_a_rare_level_does_not_spoil_cross_validation(dtype):
    y, table = simulated()
    table["site"] = pd.Series(["abroad", *["north", "south"] * 74, "north"], dtype=dtype)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scores = cross_val_score(sdr.WOPG(keep="site"), table, y, cv=2, error_score="raise")
    assert scores.min() > 0.7
    assert sum("'abroad'" in str(warning.message) for warning in caught) == (dtype is object)


def test_a_fit_on_an_array_reads_a_frame_by_position_and_says_so():
    y, table = simulated(p=3)
    model = sdr.WOPG(d=1).fit(table.to_numpy(), y)
    with pytest.warns(UserWarning, match="fitted without feature names"):
        found = model.transform(table.set_axis(["x3", "x2", "x1"], axis=1))
    np.testing.assert_allclose(found, model.transform(table.to_numpy()))


def test_a_failed_fit_leaves_it_unfitted():
    y, table = simulated()
    model = sdr.WOPG(d=1).fit(table, y)
    with pytest.raises(ValueError, match="one class"):
        model.fit(table, 0 * y)
    with pytest.raises(NotFittedError):
        model.predict(table)


@pytest.mark.parametrize("convert", [np.asarray, lambda frame: frame.to_numpy().tolist()])
def test_an_array_of_objects_may_hold_text(convert):
    table = mixed()
    y, model = table.pop("y"), sdr.WOPG(d=1, select=False)
    expected = model.fit(table, y).predict_proba(table)
    np.testing.assert_allclose(model.fit(convert(table), y).predict_proba(convert(table)), expected)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_routed_offset_reaches_the_fit_and_the_score():
    rng = np.random.default_rng(0)
    x, known = rng.standard_normal((200, 2)), 4 * rng.standard_normal(200)
    y = x[:, 0] + known + rng.logistic(size=200) > 0
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(sdr.WOPG(), {"d": [0, 1]}, cv=2).fit(x, y, offset=known)
    assert search.cv_results_["mean_test_score"].min() > 0.75  # without the offset, about 0.55
    with pytest.raises(ValueError, match="name its column"):
        search.predict(x)


@pytest.mark.parametrize("kind", [float, object, "category"])
def test_imputing_survives_a_fold_in_which_a_column_is_empty(kind):
    frame = mixed()
    y = frame.pop("y")
    frame["rare"] = pd.Series([1.5, 2.5] if kind is float else ["p", "q"]).reindex(frame.index).astype(kind)
    with pytest.warns(sdr.DataWarning, match="Constant.*'rare'"):
        model = sdr.WOPG(missing="impute").fit(frame[50:], y[50:])
    assert model.score(frame[:50], y[:50]) > 0.7
