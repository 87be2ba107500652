"""A refined fit part by part: in the summary, in the panels, in the nomogram and behind the shading."""

from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import logit

import sdrbinary as sdr
from sdrbinary.reports.notes import notes_of
from sdrbinary.reports.plots.axis import Axis
from sdrbinary.reports.records import RivalRecord

matplotlib.use("Agg")


def test_the_summary_states_the_model_and_each_part_unrotated(additive):
    _, fit = additive
    lines = [" ".join(line.split()) for line in str(fit.summary()).splitlines()]
    assert "Model: log odds = link(index) + curve(age); straight link" in lines
    assert fit.smooths == ["age"]
    np.testing.assert_array_equal(fit.loadings["dir2"].abs(), fit.loadings.index == "age")
    assert fit.loadings.loc["age", "dir1"] == 0
    assert fit.shares.sum() == pytest.approx(1)
    assert fit.shares.is_monotonic_decreasing
    assert any(line.startswith("age curve ") for line in lines)
    row = next(k for k, line in enumerate(lines) if line.startswith("dir2: curve(age)"))
    ages, added = (np.array(lines[k].split()[-5:], dtype=float) for k in (row, row + 1))
    np.testing.assert_allclose(ages, [23, 35, 50, 65, 77], atol=2)
    np.testing.assert_allclose(added, 1.5 * np.cos((ages - 20) / 10), atol=0.45)


def test_the_summary_names_a_model_that_is_nearly_as_likely(additive):
    record = additive[1].record()
    rival = RivalRecord(1, ("noise",), ("age",), (), (), 0.5)
    close, distant = (
        replace(record, likelihood=replace(record.likelihood, rivals=(each,)))
        for each in (rival, rival._replace(behind=5.0))
    )
    assert "the model with d = 1 and without 'age' and with 'noise'." in " ".join(notes_of(close))
    assert "Nearly" not in " ".join(notes_of(distant))
    assert any(each.straightened == ("age",) or each.lost == ("age",) for each in record.likelihood.rivals)


def test_the_panels_add_up_to_the_log_odds_and_their_bands_hold_the_truth(bent):
    frame, fit = bent
    values = {
        "link(index)": fit.transform()[fit.loadings.loc["a"].abs().idxmax()],
        "curve(age)": frame["age"],
    }
    panels = {panel.title: panel for panel in fit.plot_data("terms").panels}
    total = sum(np.interp(values[name], panel.grid, panel.log_odds[:, 0]) for name, panel in panels.items())
    assert np.quantile(np.abs(total - logit(fit.predict())), 0.99) < 0.02
    curve, mean = panels["curve(age)"], np.mean(1.5 * np.cos((frame["age"] - 20) / 10))
    truth = 1.5 * np.cos((curve.grid - 20) / 10) - mean
    assert np.mean((curve.lower[:, 0] < truth) & (truth < curve.upper[:, 0])) > 0.6
    assert np.median(curve.upper - curve.lower) < 0.8


def test_the_panels_go_on_the_axes_given_or_divide_one(additive):
    fit, figure = additive[1], Figure()
    given = figure.subplots(1, 2)
    assert list(fit.plot("terms", given)) == list(given)
    panels = fit.plot("terms", Figure().subplots())
    assert [ax.get_title() for ax in panels] == ["link(index)", "curve(age)", "additive terms"]
    assert all(len(ax.collections) == 1 for ax in panels)
    panels[0].figure.draw_without_rendering()


def test_an_axis_shows_the_bulk_despite_outliers_and_skew():
    rng, weight = np.random.default_rng(0), np.ones(2000)
    normal = rng.standard_normal(2000)
    mostly_zero = np.exp(2 * normal) * (rng.random(2000) < 0.3)
    for values in (np.r_[normal[:-5], [9999.0] * 5], np.exp(2.5 * normal), mostly_zero):
        axis = Axis.of("", values, weight)
        places = axis.place(axis.held(values))
        assert np.ptp(np.quantile(places[values != 0], [0.1, 0.9])) > 0.25 * np.ptp(places)
        assert np.mean(axis.held(values) != values) < 0.03
        assert len(axis.ticks()) >= 3
    assert Axis.of("", normal, weight).is_linear


def test_a_score_with_few_values_gets_a_bar_at_each():
    rng = np.random.default_rng(0)
    count = rng.choice([0, 1, 2, 7], 2000)
    fit = sdr.wopg(count + rng.logistic(size=2000) > 2, pd.DataFrame({"count": count}), d=1)
    shown = fit.plot_data("scores")
    np.testing.assert_allclose(shown.edges.reshape(-1, 2).mean(axis=1), np.unique(fit.transform().round(9)))
    np.testing.assert_allclose(shown.shares.sum(axis=0), 1)


def test_the_shading_agrees_with_its_points_when_directions_are_hidden():
    """The classes lie on a bent curve, so a slice at the mean of the third direction would miss them."""
    rng = np.random.default_rng(0)
    label = rng.integers(5, size=1000)
    centres = np.column_stack([np.cos(label * 1.2), np.sin(label * 1.2), label % 2, label == 2]) * [
        6,
        5,
        4,
        4,
    ]
    shown = sdr.wopg(label, centres + rng.standard_normal((1000, 4)), d=3).plot_data("link")
    across, down = (
        np.abs(scores[:, None] - grid).argmin(axis=1)
        for scores, grid in zip(shown.points.scores.T, (shown.first, shown.second), strict=True)
    )
    shaded = shown.band.risk[down * len(shown.first) + across]
    assert np.isfinite(shaded).all()
    assert np.mean(shaded.argmax(axis=1) == shown.points.label) > 0.85
