"""The summary and the plots."""

import re
from functools import partial

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from statsmodels.iolib.summary import Summary

import sdrbinary as sdr
from sdrbinary.reports.plots.data import Outcome
from sdrbinary.reports.plots.validation import Calibration
from tests.tables import mixed, noise, simulated

matplotlib.use("Agg")
KINDS = ["scores", "link", "loadings", "scree", "cv", "dimension", "ladle"]
NAMES = ["<b>&_%", r"$\nope{$", "two\nlines", "[âge]"]


@pytest.fixture(scope="module")
def awkward():
    y, frame = simulated()
    labels = y.map({0: "_$x^$", 1: "<script>"}).rename("a#b")
    return sdr.wopg(labels, frame.set_axis(NAMES, axis=1), d=2, select=False)


def drawn(plot, *arguments):
    ax = Figure().subplots()
    assert plot(*arguments, ax=ax) is ax
    ax.figure.draw_without_rendering()
    return ax


def test_the_summary_fits_a_screen_and_says_what_was_done():
    y, frame = simulated(200, 10)
    frame.iloc[:3, 4] = np.nan
    with pytest.warns(sdr.DataWarning):
        fit = sdr.wopg(y.map({0: "well", 1: "worse"}), frame)
    summary = fit.summary()
    lines, words = str(summary).splitlines(), " ".join(str(summary).split())
    assert isinstance(summary, Summary)
    assert len(lines) <= 50
    assert max(map(len, lines)) <= 80
    for phrase in [
        "Refined wOPG",
        "Event: worse",
        "Rows used: 197",
        "Rows dropped: 3",
        "1 (by evidence)",
        "Model: log odds = link(index);",
    ]:
        assert phrase in words
    assert "conditional on d and on the selected predictors" in words
    assert f"Sufficiency test: p = {fit.sufficiency_test().pvalue:.3f}" in words
    order = ["Model:", "Event:", "dir1: index 100.0%", "Loadings", "Eigenvalue", "Log evidence"]
    assert sorted(order, key=words.index) == order
    assert f"a {fit.loadings.iloc[0, 0]:.3f} ({fit.loadings_se.iloc[0, 0]:.3f})" in words


def test_an_unrefined_summary_has_tests_on_request_with_one_for_each_term():
    fit = sdr.sir("y ~ .", mixed(), d=1)
    assert "p-value" not in str(fit.summary())
    rows = {line.split()[0]: line.split() for line in str(fit.summary(tests=True)).splitlines()}
    assert (len(rows["g[T.v]"]), rows["g[T.v]"][5], len(rows["g[T.w]"])) == (7, "2", 4)
    assert rows["a"][-1] == "<0.001"


def test_a_wide_summary_shows_the_largest_loadings():
    y, x = noise(40, 300)
    fit = sdr.sir(y, x, d=1)
    assert len(str(fit.summary()).splitlines()) < 50
    assert f"\n{fit.loadings['dir1'].idxmax()} " in str(fit.summary())
    assert len(str(fit.summary(max_rows=None)).splitlines()) > 300


def words_of(fit):
    return " ".join(str(fit.summary()).split())


def test_the_summary_tells_how_the_study_was_read():
    y, frame = simulated(400, 6)
    weights = np.random.default_rng(0).lognormal(size=400)
    frame = frame.assign(id=np.arange(400) // 5, known=0.1 * frame["f"], c=frame["c"].mask(frame.index < 7))
    options = {"cluster": "id", "adjust": ["b"], "offset": "known", "missing": "impute"}
    fit = sdr.wopg(y, frame, weights=weights, **options)
    words, row = words_of(fit), fit.adjusted.loc["b"]
    for phrase in [
        "Weights: sampling (inferred)",
        f"Effective size: {weights.sum() ** 2 / (weights**2).sum():.0f}",
        "Clusters: 80",
        "Imputed cells: 7",
        "Offset: known",
        f"b {row['coef']:.3f} ({row['se']:.3f}) {row['odds_ratio']:.3f} {row['or_lower']:.3f}",
    ]:
        assert phrase in words
    counted = sdr.sir(y, frame[["a", "b"]], d=1, weights=np.full(400, 3), weight_type="frequency")
    assert "Weights: frequency (stated) Effective size: 1,200" in words_of(counted)


def test_a_fit_that_the_tests_contradict_says_so_before_its_loadings():
    fit = sdr.wopg(*simulated(300), d=0)
    words = words_of(fit)
    assert "unrelated" not in words
    assert (
        words.index("say more than the base rate")
        < words.index("response: 'a', 'b'")
        < words.index("p-value")
    )
    assert not any("say more" in note or "Left out" in note for note in fit.with_dimension(1).notes)


def test_evidence_and_not_skewness_prompts_monotone_marginals_whose_plot_undoes_the_skew():
    hint, prompted = 'marginals="monotone" is worth trying', []
    for seed in range(5):
        frame, noise = np.exp(simulated(300, 8, seed)[1]), np.random.default_rng(seed).logistic(size=300)
        linear, y = (0.7 * values.sum(axis=1) + noise > 0 for values in (frame - 1.6, np.log(frame)))
        prompted.append(hint in words_of(sdr.wopg(y, frame)))
        assert hint not in words_of(sdr.wopg(linear, frame))
    assert sum(prompted) >= 2
    fit = sdr.wopg(y, frame, marginals="monotone")
    assert hint not in words_of(fit)
    curve = next(line for line in drawn(fit.plot, "transforms").lines if line.get_label().strip() == "a")
    slopes = np.diff(curve.get_ydata()) / np.diff(curve.get_xdata())
    assert slopes[0] > 2 * slopes[-1] > 0


def test_dropped_predictors_are_shown_and_drawn_as_dropped():
    fit = sdr.wopg(*simulated(300, 12), d=1)
    n_dropped, ax = 12 - len(fit.selected), drawn(fit.plot, "loadings")
    assert len(re.findall(r"^\w +dropped ", str(fit.summary()), re.MULTILINE)) == n_dropped > 0
    assert [text.get_text() for text in ax.texts] == ["dropped"] * n_dropped
    assert len(ax.containers[0][0].get_xdata()) == len(fit.selected)


def test_the_link_and_the_effect_are_drawn_with_bands():
    fit = sdr.wopg("y ~ .", mixed(400), d=1, select=False)
    link, scores = drawn(fit.plot, "link"), fit.transform()["dir1"]
    np.testing.assert_allclose(np.interp(scores, *link.lines[0].get_data()), fit.predict(), atol=2e-3)
    assert len(link.collections) == 1
    effect, table = drawn(partial(fit.plot, term="a"), "effect"), fit.average_risk("a")
    np.testing.assert_allclose(effect.lines[0].get_xydata(), table["risk"].reset_index())
    band = effect.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == (table["lower"].min(), table["upper"].max())
    levels = drawn(partial(fit.plot, term="g"), "effect")
    assert [label.get_text() for label in levels.get_xticklabels()] == ["u", "v", "w"]
    for kind, term in [("effect", None), ("link", "a")]:
        with pytest.raises(ValueError, match="term"):
            fit.plot(kind, term=term)


@pytest.mark.parametrize("d", [1, 3])
def test_every_class_of_three_is_drawn_and_a_partial_view_says_so(d):
    y, frame = simulated(300)
    fit = sdr.wopg((y + (frame["c"] + frame["d"] ** 2 > 1)).map({0: "p", 1: "q", 2: "r"}), frame, d=d)
    for ax in (
        drawn(fit.plot, "scores"),
        drawn(fit.plot, "link"),
        drawn(partial(fit.plot, term="a"), "effect"),
    ):
        assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["p", "q", "r"]
        assert ("2 of 3 directions" in ax.get_xlabel()) == (d == 3 and ax.get_xlabel() != "a")
    assert "Classes (3): p:" in words_of(fit)


@pytest.mark.parametrize("kind", KINDS)
def test_every_plot_is_labelled_and_takes_any_name(awkward, kind):
    ax = drawn(awkward.plot, kind)
    assert ax.get_xlabel()
    assert ax.get_legend().get_texts()


def test_the_plots_show_the_fit(awkward):
    points = np.vstack([collection.get_offsets() for collection in drawn(awkward.plot, "scores").collections])
    scores = np.clip(awkward.transform(held_out=True).to_numpy(), points.min(axis=0), points.max(axis=0))
    np.testing.assert_allclose(np.sort(points, axis=0), np.sort(scores, axis=0))
    curve, choice = drawn(awkward.plot, "scree").lines
    np.testing.assert_array_equal(curve.get_ydata(), awkward.eigenvalues)
    assert choice.get_xdata()[0] == 2.5
    assert drawn(awkward.plot, "cv").lines[-1].get_xdata()[0] == awkward._working.tunings[0].chosen
    assert drawn(awkward.ladle().plot).lines[-1].get_xdata()[0] == awkward.ladle().d


@pytest.mark.parametrize("d", [0, 1, 3])
def test_plots_at_other_dimensions_draw_or_say_why_not(d):
    fit = sdr.dr(*simulated(), d=d)
    for kind in ("scores", "link", "loadings", "cv"):
        ax = drawn(fit.plot, kind)
        assert ax.has_data() == (d > 0 and kind != "cv") != bool(ax.texts)


def test_a_tall_table_is_thinned_and_says_so():
    ax = drawn(sdr.dr(*simulated(20_000), d=2).plot, "scores")
    assert sum(len(collection.get_offsets()) for collection in ax.collections) == 4000
    assert "2,000 of" in ax.get_legend().get_texts()[0].get_text()


def test_new_axes_by_default_and_an_error_for_an_unknown_kind(awkward):
    import matplotlib.pyplot as plt

    ax = awkward.plot()
    assert ax is plt.gca()
    plt.close(ax.figure)
    with pytest.raises(ValueError, match="'scores', 'link'"):
        awkward.plot("pairs")


def test_calibration_groups_hold_the_weighted_rates_of_equal_shares():
    rng = np.random.default_rng(0)
    risk, weight = rng.random(20_000), rng.lognormal(0, 0.5, 20_000)
    label = (rng.random(20_000) < risk).astype(int)
    models = {"true": np.column_stack([1 - risk, risk]), "_bold$": np.column_stack([1 - risk**2, risk**2])}
    true, bold, _ = drawn(Calibration.of(Outcome.of("y", (0, 1)), models, label, weight).plot).lines
    np.testing.assert_allclose(true.get_xdata(), np.linspace(0.05, 0.95, 10), atol=0.01)
    np.testing.assert_allclose(true.get_ydata(), true.get_xdata(), atol=0.04)
    np.testing.assert_allclose(bold.get_ydata(), np.sqrt(bold.get_xdata()), atol=0.04)
