"""Which estimator a call asks for, which class is the event, and how many terms a fit may use."""

import inspect
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import sdrbinary as sdr
from sdrbinary.api import fitting
from sdrbinary.api.estimators import options_of

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((240, 4)), columns=list("abcd"))
Y = pd.Series(np.where(X @ [2, 1.5, 1.2, 0] + RNG.logistic(size=240) > 0, "ill", "well"), name="y")
FRAME = X.assign(y=Y)
PAPER = {
    "loss": "logistic",
    "gradient": "learned",
    "lam": 0.1,
    "pi": 9,
    "n_neighbors": 5,
    "kernel_bandwidth": 2.0,
    "smoothing_bandwidth": "paper",
    "theta": [1, 1, 1, 1, 1],
    "folds": 3,
    "pi_weighting": False,
    "rank": 20,
}


@pytest.mark.parametrize("name", PAPER)
def test_naming_an_option_of_the_paper_asks_for_its_estimator(name):
    assert not options_of("wopg", **{name: PAPER[name]}).refine
    assert options_of("wopg", refine=True, **{name: PAPER[name]}).refine
    assert options_of("wopg", tol=1e-4, max_iter=50, **{name: None}).refine


def test_the_papers_estimator_is_the_same_by_every_route():
    paper = sdr.wopg(Y, X, d=1, loss="hinge", refine=False)
    model = clone(sdr.WOPG(d=1, loss="hinge")).fit(X, Y)
    for fit in (sdr.wopg("y ~ .", FRAME, d=1, loss="hinge"), model.results_):
        pd.testing.assert_frame_equal(fit.loadings, paper.loadings)
    assert "hinge" in paper.name
    assert "hinge" not in sdr.wopg(Y, X, loss="hinge", refine=True).name
    methods = ["wopg", "wopg-lr", partial(sdr.wopg, loss="logistic")]
    losses = sdr.compare(Y, X, methods=methods, d=1, n_splits=2, scoring="log_loss").table["log_loss"]
    assert losses.iloc[3] == losses["wopg-lr"] != losses["wopg"]


def test_a_clone_tells_a_named_loss_from_none():
    for model, is_refined in ((sdr.WOPG(d=1), True), (sdr.WOPG(d=1).set_params(loss="logistic"), False)):
        assert (clone(model).fit(X, Y).results_.evidence is not None) == is_refined


def test_the_estimator_has_the_options_of_the_function():
    own = {name: each.default for name, each in inspect.signature(sdr.wopg).parameters.items()}
    assert sdr.WOPG().get_params() == {k: v for k, v in own.items() if k not in ("y", "X", "data", "weights")}


@pytest.mark.parametrize(
    ("formula", "options", "name"),
    [
        ("y ~ .", {"adjust": "a"}, "adjust"),
        ("y ~ .", {"max_terms": 2}, "max_terms"),
        ("y ~ .", {"select": False}, "select"),
        ("y ~ .", {"marginals": "monotone"}, "marginals"),
        ("y ~ a + offset(b)", {}, "offset"),
    ],
)
def test_options_of_both_estimators_are_refused_with_both_readings(formula, options, name):
    with pytest.raises(ValueError, match=f"names lam, .* {name}, .*refine=True.*leave out {name}"):
        sdr.wopg(formula, FRAME, lam=1.0, **options)


def test_a_dask_frame_says_which_option_asked_for_the_paper():
    with pytest.raises(ValueError, match=r"which loss asked for, needs every row in memory"):
        sdr.wopg("y ~ .", dd.from_pandas(FRAME, 2), loss="hinge")


def test_the_event_is_the_one_named():
    usual = sdr.wopg(Y, X)
    for table in (FRAME, dd.from_pandas(FRAME, 2)):
        fit = sdr.wopg("y ~ .", table, event="ill")
        assert fit.classes == ("well", "ill")
        np.testing.assert_allclose(fit.predict(X), 1 - usual.predict(X), atol=1e-3)
    assert sdr.sir(Y == "ill", X, d=1, event=False).classes == (True, False)
    model = sdr.WOPG(event="ill").fit(X, Y)
    assert (model.results_.classes[1], model.classes_.tolist()) == ("ill", ["ill", "well"])
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], usual.predict(X), atol=1e-3)


def test_the_event_holds_in_folds_and_splits():
    held_out = sdr.wopg(Y, X, event="ill").validate(2, compare=False).predictions
    assert held_out[Y == "ill"].mean() > 0.6 > held_out[Y == "well"].mean()
    options = {"methods": "sir", "n_splits": 2, "scoring": "calibration_intercept"}
    first, second = (sdr.compare(Y, X, event=k, **options).table.iloc[:, 0] for k in ("ill", "well"))
    np.testing.assert_allclose(first, -second, atol=1e-6)


@pytest.mark.parametrize(
    ("y", "message"), [(Y, "one of the classes, .*'well'"), (np.arange(240) % 3, "needs a response of two")]
)
def test_an_event_that_is_none_of_two_classes_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        sdr.wopg(y, X, event="sick")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(
            ({"max_terms": value}, "max_terms must be a whole number of at least 1")
            for value in (0, 1.5, True)
        ),
        ({"max_terms": 2, "select": False}, "max_terms drops terms"),
        ({"max_terms": 2, "refine": False}, "cannot honour max_terms"),
    ],
)
def test_max_terms_is_checked(options, message):
    with pytest.raises(ValueError, match=message):
        sdr.wopg(Y, X, **options)


def test_max_terms_needs_the_refined_fit():
    with pytest.raises(ValueError, match="sir has no likelihood, so it cannot honour max_terms"):
        sdr.sir(Y, X, max_terms=2)
    with pytest.raises(ValueError, match="none of the methods"):
        sdr.compare(Y, X, methods=["sir", "wopg-lr"], max_terms=2)


def test_max_terms_limits_every_fold_and_split(monkeypatch):
    sizes, estimate_of = [], fitting.estimate_of

    def counted(*arguments):
        estimate = estimate_of(*arguments)
        sizes.append(estimate.basis.any(axis=1).sum())
        return estimate

    monkeypatch.setattr(fitting, "estimate_of", counted)
    sdr.wopg(Y, X, max_terms=1).validate(2, compare=False)
    sdr.compare(Y, X, methods="wopg", d=1, max_terms=1, n_splits=2)
    assert sizes == [1] * 4


def test_a_search_tunes_max_terms():
    search = GridSearchCV(sdr.WOPG(), {"max_terms": [1, 3]}, scoring="neg_log_loss", cv=2).fit(X, Y)
    assert search.best_estimator_.results_.selected == ["a", "b", "c"]


def test_an_order_of_the_classes_is_recorded():
    grade = pd.cut(X["a"], [-9, -0.5, 0.5, 9], labels=["low", "middle", "high"])
    model = sdr.WOPG(d=1).fit(X[["b", "c"]].assign(a=X["a"] + X["d"] / 3), grade)
    assert model.results_._design.ordered
    assert model.classes_.tolist() == ["high", "low", "middle"]
    assert model.score(X.assign(a=X["a"] + X["d"] / 3), grade) > 0.7
    assert not sdr.sir(grade.cat.as_unordered(), X[["b", "c"]], d=1)._design.ordered
