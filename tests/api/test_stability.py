"""The working matrix, the ladle and the stability of a refined fit."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sdrbinary as sdr
from tests.tables import mixed, noise, simulated


@pytest.fixture(scope="module")
def fit():
    return sdr.wopg(*sdr.datasets.make_model("IV", 600, 5, rotate=True)[:2])


def test_the_working_matrix_is_the_outer_product_of_the_gradients_of_predict():
    y, frame = simulated(400, 3)
    fit = sdr.wopg(y + (frame["c"] ** 2 > 1), frame)
    steps = 1e-6 * np.diag(frame.std(ddof=0))
    slopes = np.array([(fit.predict(frame + step) - fit.predict(frame - step)) / 2e-6 for step in steps])
    expected = np.einsum("ink,jnk->ij", slopes, slopes) / len(frame)
    assert np.linalg.norm(fit.working_matrix - expected) < 0.1 * np.linalg.norm(expected)


def test_the_leading_eigenvectors_span_the_loadings(fit):
    values, vectors = np.linalg.eigh(fit.working_matrix)
    assert sdr.subspace_distance(vectors[:, -fit.d :], fit.loadings) < 1e-8
    assert np.count_nonzero(fit.eigenvalues) == fit.d == 2
    np.testing.assert_allclose(values[::-1], fit.eigenvalues, atol=1e-12)


def test_the_ladle_finds_d_whatever_d_was_given(fit):
    assert [each.ladle(4).d for each in (fit, fit.with_dimension(1), fit.with_dimension(3))] == [2, 2, 2]
    assert sdr.wopg(*noise(), d=0).ladle(4).d == 0
    assert fit.ladle(4, rule="paper").table["phi"][0] == pytest.approx(
        fit.eigenvalues[0] / (1 + fit.eigenvalues.sum())
    )


def test_the_ladle_and_stability_share_their_refits(monkeypatch):
    fit = sdr.wopg(*simulated(200))
    kind, made = type(fit._estimate.refinement), []
    refitted = kind.refitted
    monkeypatch.setattr(kind, "refitted", lambda *arguments: made.append(0) or refitted(*arguments))
    fit.ladle(3)
    distances = fit.stability(5).distances
    assert len(made) == 5
    monkeypatch.undo()
    np.testing.assert_allclose(
        sdr.wopg(*simulated(200)).stability(5, n_jobs=2).distances, distances, atol=1e-8
    )


def test_the_distance_is_about_the_error_over_fresh_draws():
    fits = [sdr.wopg(*simulated(400, 8, seed), select=False, d=1) for seed in range(12)]
    fresh = np.mean([sdr.subspace_distance(each.loadings, np.arange(8) < 2) for each in fits])
    assert 1 / 1.5 < np.mean([each.stability(8).distance for each in fits[:3]]) / fresh < 1.5


def test_the_shares_tell_firm_terms_from_noise_even_with_a_rare_level(capsys):
    frame = mixed(400).assign(rare=np.arange(400) == 0, id=np.arange(400) // 4)
    found = sdr.wopg("y ~ .", frame, cluster="id").stability(12, progress=True)
    assert "Stability" in capsys.readouterr().err
    assert list(found.selected.index) == ["a", "b", "c", "g", "rare"]
    assert found.selected[["a", "b"]].min() == 1 > found.selected[["c", "g", "rare"]].mean()
    assert found.dimension.sum() == pytest.approx(1)
    assert found.dimension.idxmax() == 1
    assert "75% of the clusters" in str(found.summary())
    bars = found.plot(Figure().subplots()).patches
    assert sorted(bar.get_width() for bar in bars) == sorted(found.selected)


def test_a_given_d_stays_and_an_unrefined_fit_is_refused(fit):
    pd.testing.assert_series_equal(
        fit.with_dimension(1).stability(2).dimension, pd.Series({1: 1.0}, name="share").rename_axis("d")
    )
    with pytest.raises(ValueError, match="stability needs the likelihood"):
        sdr.sir(*simulated(), d=1).stability()
    with pytest.raises(ValueError, match="n_draws must be a whole number"):
        fit.stability(1)


def test_the_bootstrap_has_the_fits_eigenvalues_and_says_what_it_holds_fixed(fit):
    found = fit.bootstrap(20)
    np.testing.assert_allclose(np.median(found.eigenvalues, axis=0), fit.eigenvalues, rtol=0.35)
    assert "stability()" in repr(found)
