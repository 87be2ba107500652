"""The plots of the rows, with new rows, colours, names and arrows; and that no label covers another."""

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

import sdrbinary as sdr
from tests.reports.reader import collisions
from tests.tables import mixed

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module", params=[1, 2])
def study(request):
    frame = mixed(160).assign(site=np.tile(["north", "south"], 80)).rename(index="id{}".format)
    frame.iloc[3, 0] = np.nan
    with pytest.warns(sdr.DataWarning):
        return frame[:150], frame[150:], sdr.dr("y ~ a + b + c + g", frame[:150], d=request.param)


def points_of(record):
    return getattr(record, "points", record)


@pytest.mark.parametrize("kind", ["scores", "link", "biplot"])
def test_each_point_has_its_own_held_out_score_colour_and_name(study, kind):
    old, new, fit = study
    points = points_of(fit.plot_data(kind, data=new, color="site", labels=True))
    rows, scores = pd.concat([old, new]).loc[list(points.names)], fit.transform(held_out=True)
    assert (len(rows), points.n_new) == (159, 10)
    np.testing.assert_allclose(
        points.scores[:, 0], pd.concat([scores, fit.transform(new)]).loc[rows.index, "dir1"]
    )
    assert [points.colour.levels[int(k)] for k in points.colour.values] == list(rows["site"])
    assert [fit.classes[k] for k in points.label] == list(rows["y"])
    ax = fit.plot(kind, data=new.drop(columns="y"), color=old["c"].to_numpy(), labels=True)
    assert "held-out scores" in ax.get_xlabel()
    assert "new rows" in [text.get_text() for text in ax.get_legend().get_texts()]
    assert sum(text.get_text().startswith("id") for text in ax.texts) > 8
    assert collisions(ax.figure) == []


def test_training_scores_are_drawn_on_request_and_say_that_they_flatter(study):
    points = study[2].plot_data("scores", labels=True, held_out=False)
    np.testing.assert_allclose(points.scores[:, 0], study[2].transform()["dir1"])
    assert "flatter" in points.axes[0].label


def test_some_rows_are_named_by_label_by_flag_or_by_value(study):
    old, new, fit = study
    flags = old.index.isin(["id5", "id9"])
    for labels in (["id9", "id5"], flags, old.index.to_series().where(flags)):
        assert sorted(text.get_text() for text in fit.plot(labels=labels).texts) == ["id5", "id9"]
    assert fit.plot_data(data=new, labels=list("abcdefghij")).names[-11:] == ("", *"abcdefghij")


def test_new_rows_alone_go_on_the_link_and_those_with_gaps_are_counted(study):
    _, new, fit = study
    ax = fit.plot("link", data=new.assign(a=new["a"].mask(new.index == "id150")))
    assert "new rows (1 with gaps not shown)" in [text.get_text() for text in ax.get_legend().get_texts()]
    if fit.d == 1:
        np.testing.assert_allclose(
            fit.plot_data("link", data=new).points.scores[:, 1], fit.predict(new), atol=0.02
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"color": [1, 2, 3]}, "color .* different lengths"),
        ({"color": "sight"}, "color names 'sight'"),
        ({"color": list(map(str, range(150)))}, "color has 149 levels"),
        ({"labels": ["id1", "nobody"]}, "labels .* different lengths"),
        ({"kind": "scree", "color": "site"}, "color is for the plots of the rows"),
        ({"kind": "loadings", "held_out": False}, "held_out is for the plots of the rows"),
    ],
)
def test_what_cannot_be_drawn_is_refused_by_name(study, options, message):
    with pytest.raises(ValueError, match=message):
        study[2].plot(**options)


@pytest.fixture(scope="module")
def assays():
    table = load_breast_cancer(as_frame=True)
    return table.data, sdr.wopg(table.target, table.data, d=1, max_terms=5)


def test_the_arrows_are_the_most_correlated_columns_and_the_second_axis_is_of_the_rest(assays):
    frame, fit = assays
    shown = fit.plot_data("biplot", labels=True)
    strongest = fit.correlations["dir1"].abs().nlargest(8).index
    assert shown.names == tuple(strongest)
    assert list(shown.used) == [name in fit.selected for name in strongest]
    rest = pd.Series(shown.points.scores[:, 1])
    expected = np.column_stack([fit.correlations.loc[strongest], frame[strongest].corrwith(rest)])
    np.testing.assert_allclose(shown.correlations, expected, atol=1e-9)
    score = np.column_stack([np.ones(len(frame)), fit.transform()])
    standard = ((frame - frame.mean()) / frame.std()).to_numpy()
    component = np.linalg.svd(
        standard - score @ np.linalg.lstsq(score, standard, rcond=None)[0], full_matrices=False
    )[0][:, 0]
    assert abs(np.corrcoef(component, rest)[0, 1]) > 0.98
    assert "carries nothing about the response" in shown.points.axes[1].label


def test_the_path_is_drawn_as_it_is_listed(assays):
    path, ax = assays[1].term_path(), assays[1].plot("path")
    assert [label.get_text().partition(". ")[2] for label in ax.get_yticklabels()] == list(path.index)
    assert [text.get_text() for text in ax.texts] == [f"{kept:.0%}" for kept in path["kept"]]


@pytest.fixture(scope="module")
def long_names():
    rng = np.random.default_rng(0)
    name = "Concentration of the marker {} in serum, micrograms per litre".format
    x = rng.standard_normal((700, 1)) + 0.6 * rng.standard_normal((700, 6))
    frame = pd.DataFrame(x * [1e5, -1e-4, 1, -1, 1, 1] + 1e3, columns=list(map(name, "ABCDEF")))
    code = rng.integers(9, size=700)
    frame["Hospital to which the patient was first referred"] = [f"Royal Infirmary number {k}" for k in code]
    log_odds = x[:, :4].sum(axis=1) / 3 + 1.5 * np.cos(2 * x[:, 5]) + (code - 4) / 3
    return sdr.wopg(log_odds + rng.logistic(size=700) > 0, frame, d=2)


@pytest.mark.parametrize("kind", ["biplot", "path", "terms", "nomogram"])
def test_no_label_covers_another(assays, long_names, kind):
    for fit in (assays[1], long_names):
        assert collisions(np.ravel(fit.plot(kind))[0].figure) == []


def test_no_arrow_has_its_name_on_a_point(assays, long_names):
    for fit in (assays[1], long_names):
        ax = fit.plot("biplot")
        ax.figure.draw_without_rendering()
        points = ax.transData.transform(np.vstack([each.get_offsets() for each in ax.collections]))
        assert len(points) == fit.nobs and len(ax.texts) > 3
        assert not any(text.get_window_extent().count_contains(points) for text in ax.texts)


def test_a_notebook_shows_the_fit_and_each_report(additive):
    fit = sdr.wopg("y ~ .", additive[0][:300].rename(columns={"a": "<a>"}))
    for report in (fit, fit.equation(), fit.stability(2)):
        assert report._repr_html_() == report.summary().as_html()
        assert "<table" in report._repr_html_()
        assert "&lt;a&gt;" in report._repr_html_()
