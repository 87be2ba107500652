"""A factor that only adds to the log odds is a small table of its levels, in every report."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import logit

import sdrbinary as sdr
from tests.tables import mixed, simulated


def lines_of(report):
    return [" ".join(line.split()) for line in str(report).splitlines()]


def changes(fit, frame):
    """What each level of g adds to the first row's log odds, against the first level."""
    rows = frame.iloc[[0] * frame["g"].nunique()].assign(g=sorted(frame["g"].unique()))
    log_odds = logit(fit.predict(rows).to_numpy())
    return log_odds - log_odds[0]


def test_the_summary_gives_the_factor_one_line_and_a_table(shifted):
    frame, fit = shifted
    lines = lines_of(fit.summary())
    assert fit.additive == ["g"]
    assert "Model: log odds = link(index) + additive terms; curved link" in lines
    assert [line.split()[:2] for line in lines if line.startswith(("g ", "g["))] == [["g", "adds"]]
    first = next(k for k, line in enumerate(lines) if line.startswith("Additive terms")) + 2
    assert lines[first] == "g: u reference"
    printed = [float(line.split()[2]) for line in lines[first + 1 : first + 6]]
    np.testing.assert_allclose(printed, changes(fit, frame)[1:], atol=0.006)
    np.testing.assert_allclose(printed, [1.5, 0, -1, 0.5, 0], atol=0.5)


def test_the_panels_of_the_terms_add_up_to_the_log_odds(shifted):
    frame, fit = shifted
    terms = fit.plot_data("terms")
    (link,), (table,) = terms.panels, terms.factors
    index = fit.transform()[fit.loadings.loc["a"].abs().idxmax()]
    levels = frame["g"].map(dict(zip(table.levels, table.log_odds[:, 0], strict=True)))
    total = np.interp(index, link.grid, link.log_odds[:, 0]) + levels - levels.mean()
    assert np.quantile(np.abs(total - logit(fit.predict())), 0.99) < 0.03


def test_the_equation_prints_the_levels_and_keeps_the_risks(shifted):
    frame, fit = shifted
    equation = fit.equation()
    np.testing.assert_allclose(equation.levels["g"]["log odds"], changes(fit, frame), atol=0.02)
    assert "Log odds: link(index) + linear + levels(g)" in lines_of(equation)
    assert "g[T." not in str(equation)
    assert np.abs(equation.predict() - fit.predict()).max() < 0.02


@pytest.mark.parametrize("term", ["g", "C(g, Sum)"])
def test_under_a_straight_link_the_levels_are_those_of_logistic_regression(term):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.standard_normal(4000), "g": rng.choice(list("uvw"), 4000)})
    frame["y"] = (frame["a"] + frame["g"].map({"u": 0, "v": 1, "w": -1}) + rng.logistic(size=4000) > 0) * 1
    (table,) = sdr.wopg(f"y ~ a + {term}", frame, d=1).plot_data("terms").factors
    witness = smf.logit("y ~ a + g", frame).fit(disp=0)
    assert table.levels[:3] == ("g: u", "g: v", "g: w")
    per_row = np.array([1, 1, np.ptp(frame["a"].quantile([0.25, 0.75]))])
    np.testing.assert_allclose(table.log_odds[1:, 0], witness.params[1:] * per_row, atol=0.04)
    np.testing.assert_allclose(table.errors[1:, 0], witness.bse[1:] * per_row, rtol=0.15)


def test_the_gaps_of_a_factor_are_one_more_level():
    frame = mixed(600)
    frame = frame.assign(g=frame["g"].mask(frame.index % 6 == 0))
    fit = sdr.wopg("y ~ .", frame, missing="impute", adjust=["g"])
    assert list(fit.equation().levels["g"].index) == ["u", "v", "w", "missing"]


def test_the_summary_says_that_an_order_of_three_classes_is_ignored():
    y, frame = simulated()
    grade = y + (frame["a"] > 1)
    for labels, ordered, said in [(grade, True, True), (grade, False, False), (y, True, False)]:
        fit = sdr.sir(pd.Series(pd.Categorical(labels, ordered=ordered)), frame, d=1)
        assert any("ignores that order" in note for note in fit.notes) == said


def test_an_interaction_with_an_adjusting_term_is_named_and_no_larger_d_is_advised():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((2000, 2)), columns=["a", "b"])
    frame["t"] = (frame["b"] + rng.standard_normal(2000) > 0) * 1
    frame["y"] = frame["a"] * (0.5 + 2 * frame["t"]) + rng.logistic(size=2000) > 0
    notes = " ".join(sdr.wopg("y ~ .", frame, adjust=["t"], d=1).notes)
    assert "The effect of 't' seems to depend on the predictors" in notes
    assert "Look at the fit with d" not in notes


def test_a_number_that_only_adds_keeps_its_far_values_apart_from_the_index():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((1500, 5)), columns=["a", "b", "i", "j", "k"])
    frame.loc[:5, "k"], frame.loc[6:11, "a"] = 3, 3
    log_odds = (frame["a"] + frame["b"]) ** 2 - 2 + 0.5 * frame[["i", "j", "k"]].sum(axis=1)
    frame.loc[:5, "k"], frame.loc[6:11, "a"] = 99, 99
    fit = sdr.wopg(log_odds + rng.logistic(size=1500) > 0, frame)
    assert "k" in fit.additive
    assert {"far values", "far values, linear"} <= set(fit.equation().tables)
    assert np.abs(fit.equation().predict() - fit.predict()).max() < 0.02
    assert any(line.startswith("k: -0.") for line in lines_of(fit.summary()))
