"""The response of new rows, errors that few events cannot give, the curves, and the boosted baseline."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier

import sdrbinary as sdr
from sdrbinary.validation.baselines import boosting_risks
from sdrbinary.validation.trees import add_tree, binned
from tests.tables import design_of


def table(n, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((n, 2)), columns=["a", "b"]).assign(g=rng.choice(list("uvw"), n))
    frame["stay"] = np.exp((frame["a"] + rng.logistic(size=n) + shift) / 3)
    return frame.assign(y=(frame["stay"] > 1).astype(int), luck=rng.logistic(size=n))


OLD, NEW = table(501, 0), table(400, 1, shift=1.5)
FIT = sdr.wopg("y ~ a + b", OLD)


@pytest.mark.parametrize(
    ("left", "cut"),
    [
        ("I(stay > stay.median())", OLD["stay"].median()),
        ("I(np.log(stay) > np.quantile(np.log(stay), 0.75))", OLD["stay"].quantile(0.75)),
        ("I(center(stay) > 0)", OLD["stay"].mean()),
        ("pd.cut(stay, [0, stay.mean(), np.inf], labels=False)", OLD["stay"].mean()),
        ("pd.qcut(stay, 2, labels=False)", np.sort(OLD["stay"])[250:252].mean()),
        ("I(stay.rank() > 100)", np.sort(OLD["stay"])[99:101].mean()),
    ],
)
def test_new_rows_are_cut_where_the_fitted_rows_were(left, cut):
    fit = sdr.wopg(f"{left} ~ a + b", OLD)
    expected = fit.validate(data=NEW, y=np.array(fit.classes)[1 * (NEW["stay"] > cut)])
    pd.testing.assert_frame_equal(fit.validate(data=NEW).table, expected.table)


@pytest.mark.parametrize(
    "left", ["pd.qcut(stay + a, 2, labels=False)", "I(np.sin(stay).rank(pct=True) > 0.5)"]
)
def test_a_cut_that_cannot_be_kept_is_refused(left):
    with pytest.raises(ValueError, match=r"cut afresh.*as y="):
        sdr.wopg(f"{left} ~ a + b", OLD).validate(data=NEW)


def test_a_few_risks_get_their_observed_rates():
    frame = table(1500, 2)
    frame["y"] = frame["g"].map({"u": -1.5, "v": 0.0, "w": 1.5}) > frame["luck"]
    fit, rates = sdr.wopg("y ~ g", frame), frame.groupby("g")["y"].mean()
    for found in (fit.validate(data=frame), fit.validate(compare=False)):
        curve = found.calibration_curve
        np.testing.assert_allclose(curve["observed"], rates)
        width = 2 * 1.96 * np.sqrt(rates * (1 - rates) / frame["g"].value_counts())
        np.testing.assert_allclose(curve["upper"] - curve["lower"], width, rtol=0.02)


def test_nothing_is_drawn_between_two_clumps_of_risks():
    frame = table(3000, 3)
    frame["y"] = np.where(frame["g"] == "u", 1.5, -1.5) + 0.02 * frame["a"] > frame["luck"]
    curve = sdr.wopg("y ~ g + a", frame, d=1, select=False).validate(data=frame).calibration_curve
    assert not curve["predicted"].between(0.35, 0.65).any()
    assert (curve["observed"] - curve["predicted"]).abs().max() < 0.08


@pytest.mark.parametrize(("events", "cluster"), [(1, None), (199, None), (4, np.arange(200) // 4)])
def test_a_class_of_one_unit_gives_no_error_for_the_auc(events, cluster):
    y = 1 * (np.arange(200) < events)
    scores = FIT.validate(data=OLD[:200], y=y, cluster=cluster).table.iloc[0]
    assert scores[["auc_se", "calibration_slope_se"]].isna().all()
    assert scores[["auc", "log_loss_se"]].notna().all()


def test_the_roc_curve_is_scikit_learns_and_has_the_tables_area():
    false, true, _ = metrics.roc_curve(NEW["y"], FIT.predict(NEW))
    curve = FIT.validate(data=NEW).roc_curve["wopg"]
    np.testing.assert_allclose(curve.iloc[1::2], np.interp(curve.index[1::2], false, true), atol=0.02)
    found = FIT.validate(3)
    for name, rates in found.roc_curve.items():
        assert metrics.auc(rates.index, rates) == pytest.approx(found.table.loc[name, "auc"], abs=0.003)
    assert len(found.plot(kind="roc").lines) == 4
    plt.close("all")


def test_the_fit_alone_has_the_same_scores():
    alone, beside = FIT.validate(2, compare=False).table, FIT.validate(2).table
    pd.testing.assert_frame_equal(alone, beside.loc[["wopg"], alone.columns])
    with pytest.raises(ValueError, match="cannot use compare with data"):
        FIT.validate(data=NEW, compare=True)


def test_the_decision_curve_of_a_rare_event_fills_its_axes():
    frame = table(20_000, 4)
    frame["y"] = frame["a"] - 6 > frame["luck"]
    ax = sdr.wopg("y ~ a", frame, d=1).validate(data=frame).plot(kind="decision")
    assert 2 * frame["y"].mean() <= ax.get_xlim()[1] < 10 * frame["y"].mean()
    assert ax.lines[0].get_ydata().max() > 0.8 * ax.get_ylim()[1]
    plt.close("all")


def test_a_notebook_gets_tables_in_which_names_stay_text():
    html = FIT.validate(2, compare=False, by=OLD["g"].radd("<b>"))._repr_html_()
    assert "&lt;b&gt;u: wopg" in html and "<b>" not in html
    html = sdr.compare("y ~ a + b", OLD, methods={"<i>": "sir"}, n_splits=2)._repr_html_()
    assert "&lt;i&gt;" in html and html.count("<tr>") == 3


def test_a_tree_is_scikit_learns():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 6, (600, 3)).astype(float)
    y = x[:, 0] - 2 * (x[:, 1] > 2) * (x[:, 2] < 3) + rng.logistic(size=600) > 2
    options = {"max_iter": 1, "max_depth": 3, "min_samples_leaf": 20, "l2_regularization": 1.0}
    witness, rate = HistGradientBoostingClassifier(**options).fit(x[:500], y[:500]), y[:500].mean()
    slopes = np.column_stack([rate - y[:500], np.full(500, rate * (1 - rate))])
    scores = np.full(600, np.log(rate / (1 - rate)))
    add_tree(*binned(x, 500), np.arange(3), np.arange(600), 500, slopes, 3, 20, 0.1, scores)
    np.testing.assert_allclose(scores, witness.decision_function(x), atol=1e-6)


def test_boosting_learns_an_interaction_beside_an_offset():
    frame = table(6000, 5)
    log_odds = 2 * np.sign(frame["a"]) * (frame["g"] == "u") + frame["b"]
    design = design_of("y ~ a + g + offset(b)", frame.assign(y=log_odds > frame["luck"])[:5000])
    rows = design.covariates(frame[5000:], np.ones(3, dtype=bool), check_range=False)[0]
    risks = boosting_risks(design.sample, rows, np.random.default_rng(0))
    assert np.abs(risks[:, 1] - expit(log_odds[5000:])).mean() < 0.05
