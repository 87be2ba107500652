"""The summary and the plots."""

import html.parser
import re

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from statsmodels.iolib.summary import Summary
from tables import mixed, noise, simulated

import sdrbinary as sdr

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
    assert len(lines) <= 42
    assert max(map(len, lines)) <= 80
    for phrase in [
        "Refined wOPG",
        "Event: worse",
        "Rows used: 197",
        "Rows dropped: 3",
        "1 (by evidence)",
        "λ:",
    ]:
        assert phrase in words
    assert "conditional on d and on the selected predictors" in words
    assert f"{fit.eigenvalues[0] / fit.eigenvalues.sum():.1%}" in words
    assert f"a {fit.loadings.iloc[0, 0]:.3f} ({fit.loadings_se.iloc[0, 0]:.3f})" in words


def test_an_unrefined_summary_has_tests_on_request_with_one_for_each_term():
    fit = sdr.sir("y ~ .", mixed(), d=1)
    assert "p-value" not in str(fit.summary())
    rows = {line.split()[0]: line.split() for line in str(fit.summary(tests=True)).splitlines()}
    assert (len(rows["g[T.v]"]), rows["g[T.v]"][4], len(rows["g[T.w]"])) == (6, "2", 3)
    assert rows["a"][-1] == "<0.001"


def test_a_wide_summary_shows_the_largest_loadings():
    y, x = noise(40, 300)
    fit = sdr.sir(y, x, d=1)
    assert len(str(fit.summary()).splitlines()) < 50
    assert f"\n{fit.loadings['dir1'].idxmax()} " in str(fit.summary())
    assert len(str(fit.summary(max_rows=None)).splitlines()) > 300


def test_names_stay_text_in_html(awkward):
    tags, text, parser = set(), [], html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), text.append
    parser.feed(awkward.summary()._repr_html_() + awkward.summary().tables[-1]._repr_html_())
    assert tags <= {"table", "caption", "tr", "th", "td", "ol", "li", "span"}
    assert all(name in "".join(text) for name in ["<b>&_%", r"$\nope{$", "<script>"])


def test_names_stay_text_in_latex(awkward):
    latex = awkward.summary().as_latex()
    assert r"\textless{}b\textgreater{}\&\_\%" in latex
    assert r"\$\textbackslash{}nope\{\$" in latex
    assert not re.search(r"(?<!\\)[%#_]|[λπσ]", latex)


@pytest.mark.parametrize("kind", KINDS)
def test_every_plot_is_labelled_and_takes_any_name(awkward, kind):
    ax = drawn(awkward.plot, kind)
    assert ax.get_xlabel()
    assert ax.get_legend().get_texts()


def test_the_plots_show_the_fit(awkward):
    points = np.vstack([collection.get_offsets() for collection in drawn(awkward.plot, "scores").collections])
    np.testing.assert_allclose(np.sort(points, axis=0), np.sort(awkward.transform(), axis=0))
    curve, choice = drawn(awkward.plot, "scree").lines
    np.testing.assert_array_equal(curve.get_ydata(), awkward.eigenvalues)
    assert choice.get_xdata()[0] == 2.5
    assert drawn(awkward.plot, "cv").lines[-1].get_xdata()[0] == awkward.working.tuning.chosen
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
