"""Scores that do not flatter, and their correlations with the columns."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import sdrbinary as sdr
from sdrbinary.api import scoring_methods
from sdrbinary.inference.held_out import on_axes
from tests.tables import mixed, simulated


def aucs(fit, y):
    """Of the training scores, whichever way round they separate the classes, and of the held-out ones."""
    own, held_out = (roc_auc_score(y, fit.transform(held_out=each)["dir1"]) for each in (False, True))
    return [max(own, 1 - own), held_out]


def noise(seed, n=80, p=40):
    return np.arange(n) % 2, np.random.default_rng(seed).standard_normal((n, p))


@pytest.mark.parametrize(("estimator", "draws"), [(sdr.sir, 20), (sdr.pwsvm, 6), (sdr.wopg, 6)])
def test_noise_is_not_separated(estimator, draws):
    own, held_out = np.mean([aucs(estimator(*noise(k), d=1), noise(k)[0]) for k in range(draws)], axis=0)
    assert own > 0.6
    assert abs(held_out - 0.5) < 0.27 / np.sqrt(draws)


def test_the_held_out_scores_separate_as_new_rows_do():
    gaps = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.standard_normal((2200, 60))
        y = x[:, :4].sum(axis=1) + rng.logistic(size=2200) > 0
        fit = sdr.sir(y[:200], x[:200], d=1)
        gaps.append(np.array(aucs(fit, y[:200])) - roc_auc_score(y[200:], fit.transform(x[200:])["dir1"]))
    own, held_out = np.mean(gaps, axis=0)
    assert own > 0.1
    assert -0.07 < held_out < 0.03  # each refit has a fifth fewer rows


@pytest.mark.parametrize("repeated", ["clusters", "weights", "duplicates"])
def test_no_row_is_scored_by_a_fit_that_saw_its_like(repeated):
    found = []
    for seed in range(8):
        y, x = noise(seed)
        if repeated == "weights":
            fit = sdr.sir(y, x, d=1, weights=np.full(80, 50), weight_type="frequency")
        else:
            y, x = np.tile(y, 4), np.tile(x, (4, 1))
            options = {"weight_type": "frequency"}
            if repeated == "clusters":
                x, options = x + 0.05 * noise(seed + 99, 320)[1], {"cluster": np.arange(320) % 80}
            fit = sdr.sir(y, x, d=1, **options)
        found.append(aucs(fit, y))
    own, held_out = np.mean(found, axis=0)
    assert own > 0.85
    assert abs(held_out - 0.5) < 0.1


def test_a_table_of_counts_is_not_pushed_the_wrong_way():
    cells, found = np.tile(np.indices((2, 2, 2)).reshape(3, -1).T, (2, 1)), []
    for seed in range(100):
        y, counts = np.repeat([0, 1], 8), np.random.default_rng(seed).poisson(20, 16)
        scores = sdr.sir(y, cells, d=1, weights=counts, weight_type="frequency").transform(held_out=True)
        found.append(roc_auc_score(y, scores["dir1"], sample_weight=counts))
    assert 0.45 < np.mean(found) < 0.52


def test_they_lie_on_the_axes_of_the_fit_with_its_index(additive):
    frame = additive[0].iloc[:900].set_index(np.arange(900)[::-1] * 3)
    fit = sdr.wopg("y ~ .", frame)
    own, held_out = fit.transform(), fit.transform(held_out=True)
    pd.testing.assert_index_equal(held_out.index, frame.index)
    assert 0 < (held_out - own).std().max() < 0.3
    assert fit.smooths == ["age"]


def test_the_map_undoes_any_change_of_basis_from_the_training_rows_alone():
    rng = np.random.default_rng(0)
    target, weight = (
        rng.standard_normal((50, 2)) @ [[2, 1], [0, 1]] + 3,
        rng.random(50) * (np.arange(50) < 40),
    )
    spoiled = np.where(weight[:, None] > 0, target, 1e6)
    np.testing.assert_allclose(on_axes(target @ rng.standard_normal((2, 2)) - 1, spoiled, weight), target)


def test_refits_are_made_once_and_a_tall_table_needs_none(monkeypatch):
    calls, estimate_of = [], scoring_methods.estimate_of
    monkeypatch.setattr(scoring_methods, "estimate_of", lambda *given: calls.append(1) or estimate_of(*given))
    tall = sdr.wopg(*simulated(5000), d=1)
    pd.testing.assert_frame_equal(tall.transform(held_out=True), tall.transform())
    assert not calls
    small = sdr.sir(*simulated(), d=1)
    for kind in ("scores", "link", "biplot"):
        small.plot_data(kind)
    assert len(calls) == 5
    sdr.sir(*noise(0, 5000), d=1).transform(held_out=True)
    assert len(calls) == 10


def test_every_option_is_repeated_and_a_rare_level_does_no_harm():
    frame = mixed(300).assign(id=np.arange(300) // 3, w=np.linspace(1, 2, 300))
    frame.loc[0, "g"] = "rare"
    frame["y"] = frame["y"].astype(str) + np.where(frame["a"] > 1, "+", "")
    options = {"cluster": "id", "weights": "w", "adjust": ["c"], "keep": ["g"], "max_terms": 1}
    fit = sdr.wopg("y ~ a + b + c + g", frame[frame["y"].map(frame["y"].value_counts()) > 15], d=1, **options)
    assert fit.transform(held_out=True)["dir1"].corr(fit.transform()["dir1"]) > 0.7


def test_what_cannot_be_held_out_is_refused_by_name():
    y, x = simulated()
    with pytest.raises(ValueError, match=r"held_out=True .* takes no X"):
        sdr.sir(y, x, d=1).transform(x, held_out=True)
    with pytest.raises(ValueError, match="held_out"):
        sdr.sir(y, x, d=1).transform(held_out="yes")
    scarce = sdr.sir(np.arange(len(y)) < 2, x, d=1)
    with pytest.raises(ValueError, match=r"held_out=True .* fewer than 3 distinct rows"):
        scarce.transform(held_out=True)
    assert "training scores" in scarce.plot_data("scores").axis.label
    assert sdr.wopg(y, x, d=0).transform(held_out=True).shape == (len(y), 0)


@pytest.mark.parametrize("options", [{}, {"marginals": "monotone"}, {"refine": False, "standardize": False}])
def test_correlations_are_those_of_every_column_with_every_score(options):
    frame, weights = mixed(200).assign(same=1.0), np.random.default_rng(0).lognormal(size=200)
    with pytest.warns(sdr.DataWarning, match="same"):
        fit = sdr.wopg("y ~ .", frame, d=2, weights=weights, **options)
    columns = pd.get_dummies(frame.drop(columns=["y", "same"]), drop_first=True, dtype=float)
    covariance = np.cov(np.column_stack([columns, fit.transform()]).T, aweights=weights)
    expected = (covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal())))[:-2, -2:]
    np.testing.assert_allclose(fit.correlations.drop("same"), expected, atol=1e-9)
    assert fit.correlations.loc["same"].isna().all()


def test_a_dropped_twin_shows_its_correlation_beside_its_missing_loading():
    y, frame = simulated(2000)
    fit = sdr.wopg(y, frame.assign(twin=frame["a"] + noise(1, 2000, 1)[1][:, 0]), max_terms=2, d=1)
    line = next(line.split() for line in str(fit.summary()).splitlines() if line.startswith("twin "))
    assert line[1:3] == ["dropped", f"{fit.correlations.loc['twin', 'dir1']:.2f}"]
    assert float(line[2]) > 0.3


def test_a_table_in_parts_has_the_correlations_of_all_its_rows():
    y, frame = simulated(250_000)
    fit = sdr.wopg("y ~ .", dd.from_pandas(frame.assign(y=y), npartitions=3), d=1)
    scores = fit.transform(held_out=True).compute()["dir1"]
    np.testing.assert_allclose(fit.correlations["dir1"], frame.corrwith(scores), atol=1e-9)
    passes = fit.n_passes
    assert "as good as held-out" in fit.plot_data("biplot", color="a").points.axes[0].label
    assert fit.n_passes == passes
