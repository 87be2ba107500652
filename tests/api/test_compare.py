"""The validation study, and the Coimbra table."""

import hashlib
import warnings
from functools import partial
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pooch
import pytest
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import sdrbinary as sdr
from tests.tables import mixed, noise, real_file, simulated


def spy(seen):
    """A method that keeps the first column, and records what it is shown."""

    def method(y, train):
        seen.append({"y": y, "train": train})
        return SimpleNamespace(transform=lambda x: x.iloc[:, :1])

    return method


def test_errors_agree_with_scikit_learn_on_the_same_disjoint_splits():
    (y, frame), seen = simulated(), []
    result = sdr.compare(y, frame, methods={"first": spy(seen)}, n_splits=3, train_size=100)
    label = dict(zip(frame["a"], y, strict=True))
    for split, (_, errors) in zip(seen, result.errors.iterrows(), strict=True):
        train, test = split["train"], frame[~frame["a"].isin(split["train"]["a"])]
        assert (len(train), len(test)) == (100, 50)
        assert split["y"].sum() == round(100 * y.mean())
        baseline = make_pipeline(StandardScaler(), KNeighborsClassifier(5)).fit(train, split["y"])
        reduced = KNeighborsClassifier(5).fit(train[["a"]], split["y"])
        truth = test["a"].map(label)
        np.testing.assert_allclose(
            1 - errors, [baseline.score(test, truth), reduced.score(test[["a"]], truth)]
        )


def test_transforms_learn_from_the_training_rows_and_a_rare_level_is_no_error():
    frame, seen = mixed(), []
    frame.loc[0, "g"] = "rare"
    with pytest.warns(sdr.DataWarning, match=r"In \d+ of 14 splits.*rare"):
        sdr.compare("y ~ center(a) + g + bs(b, df=4)", frame, methods=[spy(seen), "sir"], n_splits=14)
    assert all(abs(split["train"].iloc[:, 0].mean()) < 1e-12 for split in seen)


def test_classifiers_and_scores_agree_with_scikit_learn():
    (y, frame), seen = simulated(), []
    methods = {"first": spy(seen), "all": LogisticRegression(), "svm": SVC()}
    run = partial(sdr.compare, y, frame, classifier=LogisticRegression(), n_splits=1)
    ranks = run(methods=methods, scoring=["auc", "error"]).table
    table = run(methods=[spy(seen)], scoring=["log_loss", "brier"]).table.iloc[1]
    train, label = seen[0]["train"], seen[0]["y"]
    held = ~frame["a"].isin(train["a"])
    risk = LogisticRegression().fit(train[["a"]], label).predict_proba(frame.loc[held, ["a"]])[:, 1]
    assert table["log_loss"] == pytest.approx(metrics.log_loss(y[held], risk))
    assert table["brier"] == pytest.approx(metrics.brier_score_loss(y[held], risk))
    for name in ("all", "svm"):
        model = methods[name].fit(train, label)
        auc = metrics.roc_auc_score(y[held], model.decision_function(frame[held]))
        np.testing.assert_allclose(
            ranks.loc[name, ["auc", "error"]], [auc, 1 - model.score(frame[held], y[held])]
        )


def test_several_classes_leave_out_the_methods_for_two():
    x = np.random.default_rng(0).standard_normal((120, 4))
    table = sdr.compare(np.array(["c", "a", "b"])[x[:, :3].argmax(axis=1)], x, n_splits=1).table
    assert table.index.tolist() == ["no reduction", "wopg", "wopg-lr", "wopg-svm", "sir", "save", "dr"]
    assert table.loc["sir", "d"] == 2
    assert table.loc[["wopg", "sir"], "error"].max() < 0.25


def test_whole_clusters_are_held_out():
    y, frame = noise(60)
    rows = np.repeat(np.arange(60), 6)
    x = frame[rows] + 0.01 * np.random.default_rng(0).standard_normal((360, frame.shape[1]))
    run = partial(sdr.compare, np.asarray(y)[rows], x, methods=["sir"], n_splits=10)
    assert run().table["error"].iloc[0] < 0.25
    assert run(cluster=rows).table["error"].iloc[0] > 0.35


def test_sampling_weights_reach_every_method_and_the_score():
    y, frame = noise(200)
    methods = [partial(sdr.sir, d=0), PCA(1), LogisticRegression(), KNeighborsClassifier(25)]
    weight = np.where(y, 9.5, 0.5)
    errors = sdr.compare(y, frame, methods=methods, weights=weight, n_splits=3).table["error"]
    assert errors.max() < 0.3  # a method that saw no weights would err on most of the weight
    assert errors.iloc[1] == pytest.approx(1 - np.average(y, weights=weight), abs=0.01)


def test_threads_leave_the_warning_filters_alone():
    before = list(warnings.filters)
    with joblib.parallel_config(backend="threading"):
        sdr.compare(*simulated(), methods=["sir", PCA(1)], n_splits=20, n_jobs=4)
    assert warnings.filters == before


def test_a_method_that_separates_noise_in_training_gains_nothing():
    assert 0.4 < sdr.compare(*noise(100, 40), methods=["sir"], n_splits=20).table.loc["sir", "error"] < 0.6


def test_every_kind_of_method_and_the_plot():
    y, x, _ = sdr.datasets.make_model("V", 300, 6)
    methods = ["wopg-lr", sdr.sir, partial(sdr.save, d=3), PCA(1)]
    result = sdr.compare(y, x, methods=methods, n_splits=2)
    assert result.table["d"].to_dict() == {
        "no reduction": 6,
        "wopg-lr": 2,
        "sir": 1,
        "save(d=3)": 3,
        "PCA(n_components=1)": 1,
    }
    assert result.table.loc["wopg-lr", "change"] < -0.05
    labels = result.plot(Figure().subplots()).get_xticklabels()
    assert [label.get_text() for label in labels] == result.table.index.tolist()


def test_weights_are_repeats_and_no_direction_is_the_majority_class():
    (y, frame), weight = simulated(), np.arange(150) % 3
    rows = frame.index.repeat(weight)[::-1]
    run = partial(sdr.compare, methods=["dr", partial(sdr.dr, d=0)], n_splits=3, weight_type="frequency")
    result = run(y, frame, weights=weight)
    pd.testing.assert_frame_equal(result.errors, run(y[rows], frame.loc[rows]).errors)
    assert result.table["error"].iloc[2] == pytest.approx(min(y[rows].mean(), 1 - y[rows].mean()), abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["mave"]}, "'wopg', 'wopg-lr'"),
        ({"methods": ["sir", "sir"]}, "its own name"),
        ({"train_size": 1.5}, "train_size"),
        ({"train_size": 0.01}, "to train on"),
        ({"scoring": "accuracy"}, "'error', 'log_loss'"),
        ({"classifier": SVC(), "scoring": "brier"}, "has no predict_proba"),
        ({"classifier": PCA()}, "not a scikit-learn classifier"),
        ({"classifier": SVC(), "n_neighbors": 3}, "n_neighbors belongs"),
        ({"methods": [partial(sdr.wopg, keep=["a"])]}, "cannot set keep"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        sdr.compare(*simulated(), **options)


@pytest.fixture
def downloads(monkeypatch):
    """Stands in for pooch's downloader, so that no test reaches the network."""
    content = b"Age,Classification\n48,1\n"
    state = SimpleNamespace(content=content, count=0)

    def download(self, url, output_file, *_, **__):
        state.count += 1
        if state.content is None:
            raise ConnectionError("no route")
        with open(output_file, "wb") as file:
            file.write(state.content)

    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", download)
    monkeypatch.setattr(sdr.datasets, "COIMBRA_SHA256", hashlib.sha256(content).hexdigest())
    monkeypatch.setattr(sdr.datasets, "COIMBRA_CELLS_SHA256", hashlib.sha256(content).hexdigest())
    cells = sdr.datasets.cells_checksum(pd.DataFrame({"Age": [48], "Classification": [1]}))
    monkeypatch.setattr(sdr.datasets, "COIMBRA_CELLS_SHA256", cells)
    monkeypatch.delenv("SDRBINARY_DATA", raising=False)
    return state


def test_coimbra_is_downloaded_once_and_can_be_a_local_copy(downloads, tmp_path, monkeypatch):
    first = sdr.datasets.fetch_coimbra(cache=tmp_path)
    copies = [
        sdr.datasets.fetch_coimbra(cache=tmp_path),
        *map(sdr.datasets.fetch_coimbra, (tmp_path, tmp_path / "coimbra.csv")),
    ]
    monkeypatch.setenv("SDRBINARY_DATA", str(tmp_path))
    copies.append(sdr.datasets.fetch_coimbra(cache=tmp_path / "unused"))
    assert first.to_dict("list") == {"Age": [48], "Classification": [1]}
    assert all(copy.equals(first) for copy in copies)
    assert downloads.count == 1


def test_a_wrong_or_absent_coimbra_file_is_refused(downloads, tmp_path):
    downloads.content = b"something else"
    with pytest.raises(ValueError, match="SHA256"):
        sdr.datasets.fetch_coimbra(cache=tmp_path)
    downloads.content = None
    with pytest.raises(OSError, match="pass its path"):
        sdr.datasets.fetch_coimbra(cache=tmp_path)
    with pytest.raises(FileNotFoundError):
        sdr.datasets.fetch_coimbra(tmp_path)
    (tmp_path / "other.csv").write_text("a\n1\n")
    with pytest.raises(ValueError, match="not the Coimbra table"):
        sdr.datasets.fetch_coimbra(tmp_path / "other.csv")


def test_the_real_coimbra_file_has_the_recorded_checksum():
    assert sdr.datasets.fetch_coimbra(real_file("coimbra")).shape == (116, 10)


def test_a_comparison_holds_its_classifier():
    result = sdr.compare(*simulated(), methods="sir", n_splits=2, n_neighbors=7)
    assert result.classifier.n_neighbors == 7
    assert "7-NN" in repr(result)
