"""The ladle, the bootstrap and the tests that rest on it."""

import dataclasses
import math

import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import threadpoolctl

import sdrbinary as sdr
from sdrbinary.core.checks import Run
from sdrbinary.core.resamples import resample_weight, subsample_of_units
from sdrbinary.core.sampling import Survey
from sdrbinary.inference.bootstrap import run_bootstrap, wald_tests
from sdrbinary.inference.estimates import unrefined_estimate
from sdrbinary.working.association import association_pvalue
from sdrbinary.working.competitors import fit_dr, fit_sir
from sdrbinary.working.ladle import run_ladle
from tests.samples import repeated, sample_of
from tests.tables import design_of, mixed, noise, simulated


@pytest.fixture(scope="module")
def fit():
    return sdr.wopg(*sdr.datasets.make_model("IV", 300, 6)[:2], d=2, refine=False)


def transcribed_ladle(matrix, resampled, pvalue):
    """TextBlock 4.1 on full matrices, as printed if `pvalue` is None, and else as the docs state."""
    p = len(matrix)
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(matrix))
    others = [np.linalg.eigh(other)[1][:, ::-1] for other in resampled]
    f0 = np.array(
        [np.mean([1 - abs(np.linalg.det(vectors[:, :k].T @ v[:, :k])) for v in others]) for k in range(p + 1)]
    )
    count = math.floor(p / math.log(p))
    if pvalue is None:
        return f0[:count] / (1 + f0[:p].sum()), values[:count] / (1 + values.sum())

    def noise_on(columns):
        return np.sqrt(np.mean([np.sum(((other - matrix) @ columns) ** 2) for other in resampled]))

    size = np.linalg.norm(matrix)
    unit = size * min(32 * (noise_on(vectors) / size) ** 4, 1000 * pvalue)
    following = [*values, noise_on(vectors[:, 1:]) / 2 + unit / 6]
    count = max(p + 1 if p <= 3 else max(3, count), 1 + np.sum(values > noise_on(vectors[:, 1:]) / 2))
    return f0[:count] / (1 + f0[:count].sum()), np.array(following[:count]) / (unit + values.sum())


@pytest.mark.parametrize("case", ["signal", "noise", "three columns"])
def test_the_table_agrees_with_a_transcription(fit, case):
    if case != "signal":
        fit = sdr.dr(*(noise(p=12) if case == "noise" else simulated(p=3)), d=1)
    working, table = fit._working, fit.ladle(15).table
    resampled = [working.resolve(resample_weight(working.sample, 0, k)).matrix for k in range(15)]
    f, phi = transcribed_ladle(working.spectrum.matrix, resampled, association_pvalue(working.sample, 0))
    np.testing.assert_allclose(table, np.column_stack([f, phi, f + phi]), atol=1e-8)
    assert fit.ladle(15).d == {"signal": 2, "noise": 0, "three columns": 1}[case]
    paper = fit.ladle(15, rule="paper").table[["f", "phi"]]
    np.testing.assert_allclose(
        paper.T, transcribed_ladle(working.spectrum.matrix, resampled, None), atol=1e-8
    )


@pytest.mark.parametrize("estimator", [sdr.save, sdr.dr, sdr.phd])
def test_the_ladle_passes_the_papers_range_for_clear_directions_only(estimator):
    x = np.random.default_rng(0).standard_normal((2000, 6))
    fit = estimator(np.sum(x[:, :3] ** 2, axis=1) > 2.37, x, d=1)
    assert (fit.ladle(30).d, len(fit.ladle(2, rule="paper").table)) == (3, 3)
    assert estimator(*sdr.datasets.make_model("IV", 500, 10)[:2], d=1).ladle(30).d <= 2
    with pytest.raises(ValueError, match="rule must be one of 'scaled', 'paper'"):
        fit.ladle(rule="other")


def test_the_scale_of_the_working_matrix_does_not_matter(fit):
    def scaled(spectrum):
        return dataclasses.replace(spectrum, values=1e-6 * spectrum.values)

    for working in (fit._working, sdr.dr(*noise(), d=1)._working):
        small = dataclasses.replace(
            working, spectrum=scaled(working.spectrum), resolve=lambda w, f=working.resolve: scaled(f(w))
        )
        np.testing.assert_allclose(run_ladle(small, 5, Run()).phi, run_ladle(working, 5, Run()).phi)


@pytest.mark.parametrize(("model", "p", "d"), [("V", 2, 2), ("V", 3, 2), ("linear", 1, 1), ("linear", 2, 1)])
def test_a_tiny_table_can_use_all_its_columns_and_need_not(model, p, d):
    data = simulated(300, p) if model == "linear" else sdr.datasets.make_model(model, 300, p)[:2]
    fit = sdr.dr(*data)
    assert fit.d == fit.ladle().d == d
    assert f"{d} (by the ladle)" in str(fit.summary())


def test_the_association_test_keeps_its_level_and_matches_permutations():
    pvalues = np.array([association_pvalue(design_of(*noise(60, 3, seed)).sample, 0) for seed in range(200)])
    assert 0.01 <= (pvalues < 0.05).mean() <= 0.1
    assert 0.4 < pvalues.mean() < 0.6
    sample = design_of(*noise(60, 3, int(np.argmin(np.abs(pvalues - 0.1))))).sample
    distances = np.linalg.norm(sample.x[:, None] - sample.x, axis=2)
    kernel = np.exp(-((distances / np.median(distances[sample.y > 0][:, sample.y < 0])) ** 2) / 2)
    centring = np.eye(60) - 1 / 60
    kernel = centring @ kernel @ centring
    kernel = sum(each / np.linalg.norm(each) for each in (kernel, centring @ kernel**2 @ centring))
    np.fill_diagonal(kernel, 0.0)
    centred = sample.y - sample.y.mean()
    shuffled = np.random.default_rng(0).permuted(np.tile(centred, (4000, 1)), axis=1)
    exact = np.mean(np.sum((shuffled @ kernel) * shuffled, axis=1) >= centred @ kernel @ centred)
    assert association_pvalue(sample, 0) == pytest.approx(exact, abs=0.025)


def study_sample(kind, seed, effect=0.0):
    """Weights, or 40 unequal clusters that share much of their risk and of their predictors."""
    rng = np.random.default_rng(seed)
    x, cluster = rng.standard_normal((200, 3)), np.sort(np.r_[:40, rng.integers(40, size=160)])
    score = rng.logistic(size=200)
    if kind == "clusters":
        x, score = x / 2 + rng.standard_normal((40, 3))[cluster], score + 2 * rng.standard_normal(40)[cluster]
        return dataclasses.replace(sample_of(x, score + effect * x[:, 0]), cluster=cluster)
    weight = np.exp(rng.standard_normal(200))
    sample = sample_of(x, score + effect * x[:, 0], weight * weight.sum() / (weight @ weight))
    return dataclasses.replace(sample, units=np.ones(200))


@pytest.mark.parametrize("kind", ["clusters", "weights"])
def test_noise_with_clusters_or_sampling_weights_has_no_direction(kind):
    samples = [study_sample(kind, seed) for seed in range(400)]
    assert 0.01 <= np.mean([association_pvalue(sample, 0) < 0.05 for sample in samples]) <= 0.1
    assert np.mean([run_ladle(fit_dr(sample), 20, Run()).d > 0 for sample in samples]) <= 0.1
    assert run_ladle(fit_sir(study_sample(kind, 0, effect=3)), 20, Run()).d == 1


def test_counts_are_tested_as_the_rows_that_they_stand_for():
    sample = study_sample("weights", 0).take(np.arange(30))
    sample = dataclasses.replace(sample, weight=1.0 + np.arange(30) % 3, units=None)
    assert association_pvalue(sample, 0) == pytest.approx(association_pvalue(repeated(sample), 0))


@pytest.mark.parametrize("kind", ["clusters", "weights"])
def test_bootstrap_tests_match_the_sandwich_of_least_squares(kind):
    sample = study_sample(kind, 1, effect=0.4)
    working = fit_sir(sample)
    resamples = run_bootstrap(sample, working, working.spectrum.basis(1), 1000, Run())
    sandwich = {"cov_type": "cluster", "cov_kwds": {"groups": sample.cluster}}
    witness = sm.WLS(sample.y, sm.add_constant(sample.x), sample.weight).fit(
        use_t=True, **(sandwich if kind == "clusters" else {"cov_type": "HC1"})
    )
    statistic = wald_tests(resamples, working.spectrum, sample.term)[0]
    np.testing.assert_allclose(np.sqrt(statistic), np.abs(witness.tvalues[1:]), rtol=0.25, atol=0.1)
    assert resamples.df == (witness.df_resid_inference if kind == "clusters" else np.inf)


def test_resamples_take_whole_clusters_and_refuse_too_few():
    sample = study_sample("clusters", 0)
    weight = resample_weight(sample, 0, 0)
    assert len(set(zip(sample.cluster, weight, strict=True))) == len(set(sample.cluster))
    assert 0 in weight
    with pytest.raises(ValueError, match=r"whole clusters.*one occurs in 2"):
        run_ladle(fit_sir(dataclasses.replace(sample, cluster=sample.cluster % 2)), 5, Run())


def test_resamples_draw_observations_and_keep_the_class_sizes():
    y, frame = simulated(30)
    sample = design_of(y, frame, np.arange(30) % 5, weight_type="frequency").sample
    draws = np.array([resample_weight(sample, 0, k) for k in range(2000)])
    assert (draws @ sample.y == sample.weight @ sample.y).all()
    np.testing.assert_allclose(draws.mean(axis=0), sample.weight, rtol=0.1)
    np.testing.assert_allclose(draws.var(axis=0), sample.weight, rtol=0.3)


def test_bootstrap_tests_for_sir_match_least_squares():
    """SIR's direction is the linear discriminant, whose coefficients regression on the labels tests."""
    frame = mixed(600)
    tests = sdr.sir("y ~ .", frame, d=1).coordinate_tests()
    regression = sm.OLS.from_formula("y ~ a + b + c + g", frame).fit(cov_type="HC0")
    witness = regression.wald_test_terms(scalar=True).table.loc[tests.index]
    assert tests["df"].tolist() == [1, 1, 1, 2]
    np.testing.assert_allclose(tests["pvalue"], witness["pvalue"].astype(float), atol=0.07)


def test_standard_errors_match_the_spread_over_fresh_samples():
    def draw(seed):
        y, frame = simulated(400, 3, seed)
        return sdr.sir(y, frame * [1, 1, 50], d=1)

    spread, fit = np.std([draw(seed).params for seed in range(1, 101)], axis=0), draw(0)
    np.testing.assert_allclose(fit.bse, spread, rtol=0.35)
    lower, upper = fit.conf_int(0.1)
    np.testing.assert_allclose(upper - lower, 2 * 1.644854 * fit.bse, rtol=1e-6)
    np.testing.assert_allclose(upper + lower, 2 * fit.params)


def test_resampled_bases_are_aligned_when_the_eigenvalues_are_tied():
    fit = sdr.save(*sdr.datasets.make_model("V", 500, 5)[:2], d=2)
    result = fit.bootstrap(30)
    assert (result.loadings.shape, result.eigenvalues.shape) == ((30, 5, 2), (30, 5))
    assert result.loadings_se.to_numpy().max() < 0.1
    assert result.distances[0] == pytest.approx(sdr.subspace_distance(result.loadings[0], fit.loadings))
    assert result.summary().loc["subspace distance", "mean"] == pytest.approx(result.distances.mean())


def test_the_bootstrap_of_a_refined_fit_agrees_with_its_likelihood():
    fit = sdr.wopg(*simulated(500), d=1, select=False)
    np.testing.assert_allclose(fit.bootstrap(60).bse, fit.bse, rtol=0.4)


def answers(fit, **options):
    comparison = sdr.compare(*simulated(), methods=["sir"], n_splits=3, **options)
    return fit.ladle(4, **options).table, fit.bootstrap(4, **options).loadings, comparison.errors


def assert_same_answers(first, second):
    for ours, theirs in zip(first, second, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-10)


def test_the_same_answers_for_any_n_jobs(fit):
    assert_same_answers(answers(fit), answers(fit, n_jobs=2))
    assert not fit.ladle(4).table.equals(fit.ladle(4, random_state=1).table)


def test_the_same_answers_on_threads():
    fit = sdr.wopg(*simulated(400, 10), d=1, refine=False)
    with threadpoolctl.threadpool_limits(2):
        pd.testing.assert_frame_equal(fit.ladle(50).table, fit.ladle(50, n_jobs=1).table, check_exact=True)


def test_the_same_answers_on_a_dask_cluster(fit):
    distributed = pytest.importorskip("distributed")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        with joblib.parallel_config(backend="dask"):
            remote = answers(fit)
        assert any(client.run(lambda: "sdrbinary.inference" in __import__("sys").modules).values())
    assert_same_answers(answers(fit), remote)


def test_an_interrupt_leaves_the_fit_usable():
    fit, calls = sdr.sir(*simulated(), d=1), []

    def resolve(weight):
        calls.append(None)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return fit._working.resolve(weight)

    working = dataclasses.replace(fit._working, resolve=resolve)
    fragile = dataclasses.replace(fit, _estimate=unrefined_estimate(working.sample, working, 1, fit._run))
    with pytest.raises(KeyboardInterrupt):
        fragile.conf_int()
    pd.testing.assert_frame_equal(fragile.bse, fit.bse)


def test_a_bar_only_when_asked_for_or_watched(fit, capsys):
    fit.ladle(2)
    assert capsys.readouterr().err == ""
    fit.ladle(2, progress=True)
    assert "Ladle" in capsys.readouterr().err
    with pytest.raises(ValueError, match="n_boot must be a whole number from 2"):
        fit.bootstrap(1)


@pytest.mark.parametrize("survey", [None, Survey(np.full(20, 8.0), np.full(20, 0.4))])
@pytest.mark.parametrize("clustered", [False, True])
def test_resamples_within_strata_have_the_variance_of_the_design(clustered, survey):
    rng = np.random.default_rng(0)
    stratum, weight = np.arange(120) // 6, rng.uniform(1, 3, 120)
    sample = dataclasses.replace(
        sample_of(rng.standard_normal((120, 1)) + stratum[:, None], rng.standard_normal(120), weight),
        stratum=stratum,
        units=np.ones(120),
        survey=survey,
        cluster=np.arange(120) // 3 if clustered else None,
    )
    totals = [resample_weight(sample, 0, k) @ sample.x[:, 0] for k in range(1000)]
    expected = sample.sampling.variance(sample.totals(sample.sampling, sample.x.T * weight))
    assert np.var(totals) == pytest.approx(expected[0, 0], rel=0.15)


def test_a_subsample_takes_whole_clusters_once_and_thins_counts():
    sample = study_sample("clusters", 0)
    part = subsample_of_units(sample, 0.75, 0, 0)
    kept = np.isin(sample.x[:, 0], part.x[:, 0])
    assert not set(sample.cluster[kept]) & set(sample.cluster[~kept])
    assert set(part.weight) == {1.0}
    assert (
        part.sampling.n_clusters
        == len(set(part.cluster))
        == pytest.approx(0.75 * len(set(sample.cluster)), abs=1)
    )
    counted = sample_of(sample.x[:10], np.arange(10) % 2, np.full(10, 40))
    thinned = subsample_of_units(counted, 0.75, 0, 0).weight
    assert (thinned.sum(), len(thinned), np.ptp(thinned) > 0) == (300, 10, True)
