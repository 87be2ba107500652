"""Cross-validation of whole fits, its scores and its baselines."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy.special import expit, logit, softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import sdrbinary as sdr
from sdrbinary.api.fitting import refit_of
from sdrbinary.core.sample import Sample
from sdrbinary.validation import scores
from sdrbinary.validation.baselines import Ridge
from sdrbinary.validation.parts import TableParts
from sdrbinary.validation.rows import HeldOut
from tests.samples import classes_sample, noisy_sample
from tests.tables import mixed


def held_out(label, weight, fold, cluster=None):
    ones = np.ones(len(label))
    sample = Sample(ones[:, None], label, weight, np.arange(1), label.max() + 1, ones, cluster)
    return HeldOut(sample, fold, sample.sampling)


def predictions(n_classes, seed, n=200, folds=1):
    rng = np.random.default_rng(seed)
    linear = rng.standard_normal((n, n_classes)).round(1)
    label, weight = (linear + rng.gumbel(size=linear.shape)).argmax(axis=1), rng.uniform(0.5, 3, n)
    return softmax(1.5 * linear, axis=1), held_out(label, weight, np.arange(n) % folds)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_match_scikit_learn(n_classes):
    risks, rows = predictions(n_classes, 0)
    weights = {"sample_weight": rows.share}
    each = [(rows.label == k, risks[:, k]) for k in range(n_classes == 2, n_classes)]
    expected = {
        "log_loss": metrics.log_loss(rows.label, risks, **weights),
        "auc": np.mean([metrics.roc_auc_score(*pair, **weights) for pair in each]),
        "brier": sum(metrics.brier_score_loss(*pair, **weights) for pair in each),
    }
    assert {name: scores.SCORES[name](risks, rows)[0] for name in expected} == pytest.approx(expected)


def test_the_slope_and_its_clustered_error_match_statsmodels():
    risks, rows = predictions(2, 0, folds=3)
    rows = held_out(rows.label, np.ones(200), rows.fold, np.arange(200) // 4)
    columns = np.column_stack([logit(risks[:, 1]), np.eye(3)[rows.fold]])
    witness = sm.Logit(rows.label, columns).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": rows.sample.cluster}
    )
    slope, influence = scores.calibration_slope(risks, rows)
    assert slope == pytest.approx(witness.params[0])
    assert rows.standard_errors(influence[None]).item() == pytest.approx(witness.bse[0], rel=0.01)


@pytest.mark.parametrize("name", scores.SCORES)
def test_standard_errors_match_the_spread_over_fresh_rows(name):
    outcomes = []
    for seed in range(150):
        risks, rows = predictions(2 if name == "calibration_intercept" else 3, seed, folds=2)
        value, influence = scores.SCORES[name](risks, rows)
        outcomes.append((value, rows.standard_errors(influence[None]).item()))
    values, errors = np.transpose(outcomes)
    assert errors.mean() == pytest.approx(values.std(), rel=0.15)


def test_the_base_rates_of_the_folds_are_no_discrimination():
    _, rows = predictions(2, 0, n=30, folds=5)
    rate = np.array([rows.label[rows.fold != fold].mean() for fold in rows.fold])
    risks = np.column_stack([1 - rate, rate])
    assert metrics.roc_auc_score(rows.label, rate) < 0.45
    assert scores.auc(risks, rows)[0] == pytest.approx(0.5)
    assert np.isnan(scores.calibration_slope(risks, rows)[0])


def test_ridge_matches_scikit_learn():
    sample = classes_sample(150, 4, 0).reweighted(1.0 + np.arange(150) % 3)
    z = sample.x / np.sqrt(sample.column_variances)
    witness = LogisticRegression(C=0.2, tol=1e-8).fit(z, sample.label, sample.weight).predict_proba(z)
    model = Ridge(sample)
    np.testing.assert_allclose(
        model.risks(model.solve(sample.weight[None], 5.0), sample.covariates), witness, atol=1e-3
    )


def test_ridge_shrinks_neither_the_offset_nor_the_adjusting_terms():
    whole = noisy_sample(200, 4, 0)
    sample = replace(whole, x=whole.x[:, 2:], adjust=whole.x[:, :1], offset=whole.x[:, 1])
    witness = sm.GLM(
        sample.label, sm.add_constant(sample.adjust), sm.families.Binomial(), sample.offset
    ).fit()
    model = Ridge(sample)
    risks = model.risks(model.solve(sample.weight[None], 1e9), sample.covariates)
    np.testing.assert_allclose(risks[:, 1], witness.fittedvalues, atol=1e-3)


def test_a_curved_boundary_favours_the_fit_and_boosting(capsys):
    result = sdr.wopg(*sdr.datasets.make_model("V", 300, 4)[:2]).validate(3, progress=True)
    table = pickle.loads(pickle.dumps(result)).table
    assert table.index.tolist() == ["wopg", "logistic", "boosting"]
    assert (
        table.loc["wopg", "log_loss"]
        < table.loc["boosting", "log_loss"]
        < 0.4
        < table.loc["logistic", "log_loss"]
    )
    np.testing.assert_allclose(table["log_loss_change"], table["log_loss"] - table["log_loss"].iloc[0])
    assert result.dimensions == (2, 2, 2)
    assert f"{table.loc['wopg', 'auc']:.3f} ({table.loc['wopg', 'auc_se']:.3f})" in repr(result)
    assert len(result.plot(Figure().subplots()).lines) == 4
    assert "Folds" in capsys.readouterr().err


def test_noise_with_more_columns_than_rows_has_an_auc_of_one_half():
    rng, aucs = np.random.default_rng(0), []
    for _ in range(4):
        fit = sdr.wopg(np.arange(61) % 2, rng.standard_normal((61, 100)), d=1)
        aucs.append(fit.validate(3).table["auc"])
    np.testing.assert_allclose(np.mean(aucs, axis=0), 0.5, atol=0.12)


def test_a_cluster_is_never_on_both_sides():
    rng, cluster = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    x = rng.standard_normal((60, 50))[cluster] + 0.05 * rng.standard_normal((300, 50))
    apart, together = (sdr.sir(cluster % 2, x, d=1, cluster=c).validate(3).table for c in (None, cluster))
    assert apart["auc"].min() > 0.9
    assert together["auc"].max() < 0.7
    assert (together["auc_se"] > 0.05).all()


def test_an_aggregated_table_is_validated_as_its_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(900, 2)), columns=["a", "b"])
    frame["y"] = rng.random(900) < expit(frame["a"] - frame["b"])
    cells = frame.value_counts().reset_index()
    table = sdr.wopg("y ~ a + b", cells, weights="count", weight_type="frequency").validate(3).table
    pd.testing.assert_frame_equal(table, sdr.wopg("y ~ a + b", frame).validate(3).table, atol=1e-5)
    assert table.loc["wopg", "log_loss"] == pytest.approx(
        -sm.Logit.from_formula("y ~ a + b", frame * 1).fit(disp=0).llf / 900, abs=0.01
    )


def test_the_scale_of_sampling_weights_does_not_matter():
    frame = mixed(200)
    weight = np.where(frame["y"], 0.3, 2.0)
    small, large = (
        sdr.wopg("y ~ .", frame, weights=weight * scale).validate(3).table for scale in (1, 999.5)
    )
    pd.testing.assert_frame_equal(small, large, atol=1e-4)
    rate = np.average(frame["y"], weights=weight)
    assert small["brier"].max() < 1.05 * rate * (1 - rate)


def test_offsets_adjusting_terms_gaps_and_a_rare_level_go_through():
    frame, rng = mixed(240), np.random.default_rng(1)
    frame["known"], frame["dose"] = 2 * rng.standard_normal((2, 240))
    frame["y"] = rng.random(240) < expit(frame["known"] + frame["dose"])
    frame.loc[::9, "b"], frame.loc[0, "g"] = np.nan, "rare"
    fit = sdr.wopg("y ~ a + b + g + offset(known)", frame, adjust=["dose"], missing="impute")
    with pytest.warns(sdr.DataWarning, match="In 1 of 2 folds.*rare"):
        table = fit.validate(2).table
    assert table["auc"].min() > metrics.roc_auc_score(frame["y"], frame["dose"]) + 0.03


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"standardize": False, "adjust": "dose", "offset": "known"},
        {"weights": "weight", "weight_type": "sampling", "cluster": "site", "strata": "region"},
    ],
)
def test_a_fold_is_the_design_of_its_rows_alone(options):
    frame, rng = mixed(240), np.random.default_rng(1)
    frame["known"], frame["dose"], frame["weight"] = rng.uniform(0.5, 2, (3, 240))
    frame["site"], frame["region"] = np.arange(240) // 4, np.arange(240) // 80
    is_held = frame["site"].to_numpy() % 3 == 0
    whole, alone = (sdr.wopg("y ~ a + b + g", rows, **options) for rows in (frame, frame[~is_held]))
    design = whole._design
    share = np.bincount(design.row_map, ~is_held)
    trained, scored = TableParts(design).trained(share, refit_of(whole._options), design.row_map[is_held])
    expected = alone._design.covariates(frame[is_held], np.ones(len(design.names), dtype=bool))[0]
    for found, wanted in ((trained.sample, alone._design.sample), (scored, expected)):
        for name in vars(wanted).keys() & {"x", "label", "weight", "adjust", "offset", "cluster", "stratum"}:
            assert getattr(found, name) == pytest.approx(getattr(wanted, name)), name


def test_several_classes_and_any_number_of_workers():
    sample = classes_sample(160, 3, 0)
    fit = sdr.wopg(np.array(list("dbca"))[sample.label], sample.x, d=2)
    table = fit.validate(2).table
    assert table["auc"].min() > 0.8
    pd.testing.assert_frame_equal(fit.validate(2, n_jobs=2).table, table)


def test_more_folds_than_events_are_refused():
    fit = sdr.sir(np.arange(40) < 4, np.random.default_rng(0).standard_normal((40, 2)), d=1)
    with pytest.raises(ValueError, match="from 2 to 4, the observations that hold the scarcest class"):
        fit.validate()
