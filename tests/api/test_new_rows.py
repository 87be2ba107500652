"""Validation on another table, with its calibration, subgroups and decision curve."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy.special import expit, logit
from sklearn import metrics

import sdrbinary as sdr
from sdrbinary.core.sample import Sample
from sdrbinary.validation.calibration import calibration_curve
from sdrbinary.validation.rows import HeldOut
from tests.r_tools import rscript


def cohort(n, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((n, 4)), columns=["a", "b", "dose", "known"])
    log_odds = frame["a"] - frame["b"] + frame["dose"] / 2 + frame["known"] / 2 - 1 + shift
    return frame.assign(
        y=np.where(rng.logistic(size=n) < log_odds, "yes", "no"),
        w=rng.uniform(1, 4, n),
        region=np.arange(n) % 5,
        unit=np.arange(n) % 4,
        sex=rng.choice(["f", "m"], n),
    ).set_axis(np.arange(n) * 2)


FORMULA = "y ~ a + b + offset(known / 2)"
NEW = cohort(800, 1, shift=0.7)
EVENT = (NEW["y"] == "yes").to_numpy()


@pytest.fixture(scope="module")
def fit():
    return sdr.wopg(FORMULA, cohort(500, 0), adjust="dose")


def test_scores_match_val_prob(fit, tmp_path):
    found = fit.validate(data=NEW)
    pd.testing.assert_series_equal(found.predictions, fit.predict(NEW))
    pd.DataFrame({"p": found.predictions, "y": 1 * EVENT}).to_csv(tmp_path / "rows.csv")
    code = """rows <- read.csv("rows.csv")
    scores <- rms::val.prob(rows$p, rows$y, pl = FALSE)[c("C (ROC)", "Brier", "Intercept", "Slope")]
    writeLines(format(c(scores, coef(glm(y ~ offset(qlogis(p)), binomial, rows))), digits = 12), "out")"""
    rscript(code, tmp_path)
    names = ["auc", "brier", "joint_intercept", "calibration_slope", "calibration_intercept"]
    np.testing.assert_allclose(found.table.loc["wopg", names], np.loadtxt(tmp_path / "out"), atol=1e-4)


def test_a_surveys_scores_and_subgroups_match_the_survey_package(tmp_path):
    fit = sdr.wopg(FORMULA, cohort(500, 0), weights="w", cluster="unit", strata="region")
    new = NEW.assign(sex=NEW["sex"].where(NEW["unit"] > 0, "m"))  # the women lack some clusters
    found = fit.validate(data=new, by="sex")
    new.assign(p=found.predictions, y=1 * EVENT).to_csv(tmp_path / "rows.csv")
    code = """library(survey)
    women <- subset(svydesign(~unit, strata = ~region, weights = ~w, nest = TRUE, data = read.csv("rows.csv")), sex == "f")
    brier <- svymean(~I((p - y)^2), women)
    line <- svyglm(y ~ qlogis(p), women, family = quasibinomial)
    writeLines(format(c(brier, SE(brier), coef(line)[2], SE(line)[2]), digits = 12), "out")"""  # noqa: E501
    rscript(code, tmp_path)
    own = found.table.loc[("f", "wopg"), ["brier", "brier_se", "calibration_slope", "calibration_slope_se"]]
    np.testing.assert_allclose(own, np.loadtxt(tmp_path / "out"), rtol=1e-3)


def test_the_fits_weights_are_never_passed_over():
    fit = sdr.wopg(FORMULA, cohort(300, 0), weights="w")
    with pytest.raises(ValueError, match="given weights as 'w', which data lacks"):
        fit.validate(data=NEW.drop(columns="w"))
    for options, weight in (({}, NEW["w"]), ({"weights": None}, None)):
        auc = metrics.roc_auc_score(EVENT, fit.predict(NEW), sample_weight=weight)
        assert fit.validate(data=NEW, **options).table["auc"].item() == pytest.approx(auc)


def test_counts_are_scored_as_their_rows(fit):
    counts = 1 + np.arange(len(NEW)) % 3
    short = fit.validate(data=NEW, weights=counts, weight_type="frequency")
    long = fit.validate(data=NEW.iloc[np.repeat(np.arange(len(NEW)), counts)])
    pd.testing.assert_frame_equal(short.table, long.table)
    pd.testing.assert_frame_equal(short.calibration_curve, long.calibration_curve)
    with pytest.raises(ValueError, match="weight_type"):
        fit.validate(data=NEW, weights=counts)


def test_net_benefit_counts_true_and_false_positives(fit):
    found, risk = fit.validate(data=NEW), fit.predict(NEW).to_numpy()
    for threshold, row in found.net_benefit([0.1, 0.4, risk[0]]).iterrows():
        gains = np.where(EVENT, 1, -threshold / (1 - threshold))
        assert row.tolist() == pytest.approx([np.mean(gains * (risk >= threshold)), gains.mean()])
    assert found.plot(Figure().subplots(), kind="decision").get_ylabel() == "Net benefit"
    assert len(found.plot(Figure().subplots()).collections) == 2


def test_the_band_covers_a_bent_calibration():
    rng, covered, ones = np.random.default_rng(0), [], np.ones(1000)
    for _ in range(150):
        linear = rng.standard_normal(1000)
        label = 1 * (rng.logistic(size=1000) < linear - 0.2 * linear**2)
        sample = Sample(linear[:, None], label, ones, np.arange(1))
        rows = HeldOut(sample, np.zeros(1000, dtype=int), sample.sampling)
        grid, curve = calibration_curve(expit(np.outer(linear, [-1, 1])), rows)
        truth, (lower, upper) = expit(logit(grid) - 0.2 * logit(grid) ** 2), curve.interval(0.05)
        covered.append((lower < truth) & (truth < upper))
    assert 0.91 < np.concatenate(covered).mean() < 0.98


def test_gaps_are_left_out_and_other_responses_are_read(fit):
    new = NEW.assign(a=NEW["a"].where(NEW.index > 10), y=NEW["y"].where(NEW.index != 20))
    with pytest.warns(sdr.DataWarning, match="Dropped 7 of 800"):
        found = fit.validate(data=new)
    assert found.predictions.isna().sum() == 7
    pd.testing.assert_frame_equal(found.table, fit.validate(data=new.dropna()).table)
    old, x = cohort(300, 0), NEW[["a", "b"]]
    tables = [
        sdr.wopg("I(y == 'yes') ~ a + b", old).validate(data=NEW).table,
        sdr.wopg(old["y"], old[["a", "b"]]).validate(data=NEW).table,
        sdr.wopg(old["y"] == "yes", old[["a", "b"]].to_numpy())
        .validate(data=x.to_numpy(), y=1 * EVENT)
        .table,
    ]
    np.testing.assert_allclose(tables[1:], [tables[0]] * 2, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": NEW.drop(columns="y")}, "no column 'y' for the response"),
        ({"data": NEW.assign(y=1 * EVENT)}, "has not seen"),
        ({"data": NEW, "folds": 3}, "cannot use folds"),
        ({"data": NEW, "by": "a"}, "Cut a number"),
        ({"data": NEW, "cluster": "region", "strata": "region"}, "two sampling units"),
        ({"weights": "w"}, "cannot use weights"),
        ({"by": "colour"}, "pass its values"),
    ],
)
def test_what_cannot_be_honoured_is_refused(fit, options, message):
    with pytest.raises(ValueError, match=message):
        fit.validate(**options)


def test_several_classes_each_have_their_intercept():
    old, new = (
        rows.assign(y=rows["y"].where(rows["b"] + rows["dose"] < 1, "other"))
        for rows in (cohort(400, 0), NEW)
    )
    found = sdr.wopg("y ~ a + b", old).validate(data=new)
    expected = [
        sm.GLM(1 * (new["y"] == label), np.ones(800), sm.families.Binomial(), logit(risk)).fit().params.item()
        for label, risk in found.predictions.items()
    ]
    np.testing.assert_allclose(found.by_class["calibration_intercept"], expected, atol=1e-6)
    assert found.table["calibration_intercept"].item() == pytest.approx(max(expected, key=abs))
    with pytest.raises(ValueError, match="decision curve needs two classes"):
        found.plot(kind="decision")


def test_constant_risks_have_no_curve():
    found = sdr.wopg("y ~ a + b", cohort(200, 0), d=0).validate(data=NEW)
    assert found.calibration_curve.empty
    assert np.isnan(found.table[["calibration_slope", "joint_intercept"]]).all(axis=None)
    assert found.table["auc"].item() == pytest.approx(0.5)


def test_cross_validated_risks_reproduce_the_scores_of_each_subgroup():
    frame = NEW.round()  # so that rows repeat, and their copies fall in different folds and subgroups
    found = sdr.wopg("y ~ a + b", frame).validate(3, by=frame["sex"][::-1])
    expected = ((found.predictions - EVENT) ** 2).groupby(frame["sex"]).mean()
    np.testing.assert_allclose(found.table.xs("wopg", level=1)["brier"], expected)
