"""Effects, risk intervals and the likelihood, against statsmodels and against the definitions."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, softmax

import sdrbinary as sdr
from sdrbinary.effects.populations import spread_rows


def true_risk(frame):
    log_odds = frame.eval("0.04 * (age - 50) - 0.8 * dose + 0.7 * treated") + 0.8 * (frame["site"] == "west")
    return expit(log_odds)


def study(n=1500, seed=0):
    """Logistic in every column but `noise`, on scales far from the standard one."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 80, n),
            "dose": rng.lognormal(0, 0.5, n),
            "treated": rng.integers(0, 2, n),
            "site": rng.choice(["east", "north", "west"], n),
            "noise": rng.standard_normal(n),
        }
    )
    return frame.assign(y=(rng.random(n) < true_risk(frame)).astype(int))


FRAME = study()


@cache
def plain():
    return sdr.wopg("y ~ .", FRAME, adjust=["treated"])


@cache
def logit():
    return smf.logit("y ~ age + dose + treated + site + noise", FRAME).fit(disp=0)


def by_hand(fit, frame, name, a, b):
    return [fit.predict(frame.assign(**{name: value})).mean() for value in (a, b)]


def test_marginal_effects_agree_with_statsmodels_on_logistic_data():
    effects, witness = plain().get_margeff(), logit().get_margeff(dummy=True).summary_frame()
    table = effects.summary_frame()
    assert sorted(table.index) == sorted(witness.index)
    assert list(table.columns) == list(witness.columns)
    witness = witness.loc[table.index]
    # Now and then a variable gets a curve by chance, which the witness cannot have.
    assert (abs(table["dy/dx"] - witness["dy/dx"]) > 0.4 * witness["Std. Err."]).sum() <= 1
    assert (abs(effects.margeff_se / witness["Std. Err."] - 1) > 0.05).sum() <= 1
    np.testing.assert_allclose(
        effects.conf_int(0.1)[:, 1], effects.margeff + 1.6449 * effects.margeff_se, atol=1e-5
    )
    assert f"{table.loc['treated', 'dy/dx']:.4f}" in str(effects.summary())


def test_a_two_valued_number_gets_its_change_or_on_request_its_slope():
    fit = sdr.wopg("y ~ .", FRAME.assign(treated=10 * FRAME["treated"]), keep=["treated"])
    change, slope = (fit.get_margeff(dummy=d).summary_frame().loc["treated", "dy/dx"] for d in (True, False))
    assert change == pytest.approx(fit.contrast("treated", 0, 10).loc["risk difference", "estimate"])
    assert slope == pytest.approx(change / 10, rel=0.1)


def test_effects_are_of_the_variables_behind_transforms_and_interactions():
    logged = study(20_000)
    frame, risk = logged.assign(dose=np.exp(logged["dose"])), true_risk(logged)
    fit = sdr.wopg("y ~ np.log(dose) + age * treated + I(age ** 2) + C(site)", frame, d=1, select=False)
    table = fit.get_margeff().summary_frame()
    assert sorted(table.index) == ["age", "dose", "site[T.north]", "site[T.west]", "treated"]
    for name, by_row in [
        ("dose", -0.8 / frame["dose"] * risk * (1 - risk)),
        ("age", 0.04 * risk * (1 - risk)),
        ("treated", true_risk(logged.assign(treated=1)) - true_risk(logged.assign(treated=0))),
    ]:
        assert table.loc[name, "dy/dx"] == pytest.approx(by_row.mean(), rel=0.25)


def test_a_threshold_has_no_slope_even_for_rows_that_sit_on_it():
    both = sdr.wopg("y ~ age + I(age > 50) + dose", FRAME, d=1, select=False).get_margeff()
    assert 0 < both.summary_frame().loc["age", "dy/dx"] < 0.02
    only = sdr.wopg("y ~ I(age > 50) + dose", FRAME, d=1, select=False)
    assert np.isnan(only.get_margeff().summary_frame().loc["age"]).all()
    assert "use contrast" in " ".join(only.get_margeff().notes)
    assert only.contrast("age", 40, 60).loc["risk difference", "lower"] > 0.1


def test_effects_follow_the_units_and_ignore_a_vast_shift():
    moved = sdr.wopg(
        "y ~ .", FRAME.assign(age=FRAME["age"] + 1e12, dose=FRAME["dose"] / 1000), adjust=["treated"]
    )
    table, before = moved.get_margeff().summary_frame(), plain().get_margeff().summary_frame()
    np.testing.assert_allclose(
        table.loc[["age", "dose"], "dy/dx"] / [1, 1000], before["dy/dx"][:2], rtol=2e-3
    )


def test_a_contrast_compares_the_average_risks():
    fit = plain()
    table, risks = fit.contrast("site", "east", "west"), fit.average_risk("site")
    a, b = risks.loc[["east", "west"], "risk"]
    np.testing.assert_allclose(table["estimate"], [b - a, b / a, b / (1 - b) * (1 - a) / a])
    np.testing.assert_allclose([a, b], by_hand(logit(), FRAME, "site", "east", "west"), atol=0.01)
    ratios = table.loc[["risk ratio", "odds ratio"]]
    np.testing.assert_allclose(ratios["lower"] * ratios["upper"], ratios["estimate"] ** 2)
    back = fit.contrast("site", "west", "east")
    np.testing.assert_allclose(back.loc["risk ratio", "upper"], 1 / table.loc["risk ratio", "lower"])


@pytest.mark.parametrize(("name", "values", "most"), [("treated", (0, 1), 1.1), ("age", (35, 64), 1.4)])
def test_the_errors_of_a_contrast_match_draws_from_the_logistic_fit(name, values, most):
    """A number may act through a curve, which costs some precision across its quartiles."""
    draws = np.random.default_rng(0).multivariate_normal(logit().params, logit().cov_params(), 2000)
    exog, column = logit().model.exog.copy(), logit().model.exog_names.index(name)
    risks = []
    for value in values:
        exog[:, column] = value
        risks.append(expit(exog @ draws.T).mean(axis=0))
    a, b = risks
    spread = np.std([b - a, b / a, b / (1 - b) * (1 - a) / a], axis=1)
    assert (plain().contrast(name, *values)["se"] / spread).between(0.9, most).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("weight", 0, 1), "'weight' is not a variable.*'age'"),
        (("site", "east", "south"), "no level 'south'.*'north'"),
        (("age", "young", 60), "numeric.*'young'"),
        (("age", np.nan, 60), "numeric.*nan"),
        (("dose", -1, 1), "undefined where 'dose' is -1"),
    ],
)
def test_a_bad_contrast_names_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        sdr.wopg("y ~ age + np.log(dose) + site", FRAME[:200], d=1).contrast(*arguments)


def test_adjusted_terms_are_in_their_own_units():
    table = sdr.wopg("y ~ .", FRAME, adjust=["age", "site"]).adjusted
    assert table.index.tolist() == ["age", "site[T.north]", "site[T.west]"]
    assert (abs(table["coef"] - logit().params[table.index]) < 0.5 * table["se"]).all()
    np.testing.assert_allclose(table["se"], logit().bse[table.index], rtol=0.15)
    np.testing.assert_allclose(
        table[["odds_ratio", "or_lower", "or_upper"]], np.exp(table[["coef", "lower", "upper"]])
    )
    assert sdr.sir("y ~ .", FRAME, d=1).adjusted.empty


def test_predictions_carry_intervals_and_need_only_the_predictors_in_use():
    wide = FRAME.join(
        pd.DataFrame(np.random.default_rng(1).standard_normal((len(FRAME), 10))).add_prefix("n")
    )
    fit = sdr.wopg("y ~ .", wide, adjust=["treated"])
    new = wide[:50][[*fit.selected, "treated"]].set_axis(range(100, 150))
    new.loc[100, "dose"] = np.nan
    assert len(fit.selected) < 14
    found = fit.get_prediction(new)
    table, (lower, upper) = found.summary_frame(), found.conf_int().T
    np.testing.assert_allclose(found.predicted, fit.predict(new))
    assert table.index.equals(new.index)
    assert table.isna().all(axis=1).tolist() == [True] + [False] * 49
    assert ((lower > 0) & (lower < found.predicted) & (found.predicted < upper) & (upper < 1))[1:].all()
    witness = logit().get_prediction(FRAME[1:50]).se
    assert 0.7 < np.median(found.se[1:] / witness) < 2


def test_the_likelihood_and_the_residuals_are_those_of_statsmodels_at_the_same_risks():
    counts = np.random.default_rng(0).integers(1, 4, len(FRAME))
    fit = sdr.wopg("y ~ .", FRAME, weights=counts, weight_type="frequency", d=1)
    y, risk, family = FRAME["y"].to_numpy(), fit.predict().to_numpy(), sm.families.Binomial()
    assert fit.llf == pytest.approx(family.loglike(y, risk, freq_weights=counts))
    assert fit.llnull == pytest.approx(family.loglike(y, np.average(y, weights=counts), freq_weights=counts))
    np.testing.assert_allclose(fit.resid_dev, family.resid_dev(y, risk))
    np.testing.assert_allclose(fit.resid_response, y - risk)
    np.testing.assert_allclose(fit.resid_pearson, (y - risk) / np.sqrt(family.variance(risk)))
    assert fit.bic - fit.aic == pytest.approx((np.log(counts.sum()) - 2) * (fit.df_model + 1))
    assert plain().aic == pytest.approx(logit().aic, abs=6)
    assert plain().df_model == pytest.approx(logit().df_model, abs=3)


def test_effects_are_averaged_with_the_weights():
    weights = np.where(FRAME["age"] > 65, 20.5, 1.0)
    fit = sdr.wopg("y ~ .", FRAME, weights=weights, d=1, select=False)
    weighted = np.average(fit.predict(FRAME.assign(treated=1)), weights=weights)
    assert fit.average_risk("treated", 1)["risk"].item() == pytest.approx(weighted, abs=0.02)
    assert weighted > fit.predict(FRAME.assign(treated=1)).mean() + 0.1


def test_a_slope_is_averaged_over_the_rows_that_have_the_value():
    gaps = FRAME.assign(age=FRAME["age"].mask(FRAME.index % 2 == 0))
    effect = sdr.wopg("y ~ .", gaps, missing="impute").get_margeff().summary_frame()
    assert effect.loc["age", "dy/dx"] == pytest.approx(plain().get_margeff().margeff[0], rel=0.25)


def test_an_offset_stays_in_effects_and_predictions():
    frame = FRAME.assign(known=0.04 * (FRAME["age"] - 50)).drop(columns="age")
    fit = sdr.wopg("y ~ .", frame, offset="known")
    assert "known" not in fit.get_margeff().summary_frame().index
    risks = fit.average_risk("treated")["risk"]
    np.testing.assert_allclose(risks, by_hand(logit(), FRAME, "treated", 0, 1), atol=0.02)
    assert (fit.get_prediction(frame.assign(known=2.0)).predicted > fit.predict()).all()


def test_a_spread_of_rows_stands_for_a_tall_table_and_owns_its_error(monkeypatch):
    y, x, _ = sdr.datasets.make_model("IV", 9000, 3)
    fit = sdr.wopg(y, x, d=2, weights=np.random.default_rng(0).lognormal(0, 0.5, 9000))

    def findings():
        contrast = fit.contrast("x1", -1, 0).iloc[0]
        effects = fit.get_margeff()
        return np.r_[effects.margeff, contrast["estimate"]], np.r_[effects.margeff_se, contrast["se"]]

    whole, whole_se = findings()
    monkeypatch.setattr("sdrbinary.effects.scenarios._AVERAGED_ROWS", (800, 800))
    part, part_se = findings()
    assert (abs(part - whole) < 3.5 * np.sqrt(np.abs(part_se**2 - whole_se**2))).all()
    assert part_se[0] > 1.2 * whole_se[0]
    assert "800 rows spread over all 9,000" in fit.get_margeff().notes[0]


def test_spread_rows_beat_a_random_sample_where_the_effect_varies_along_a_contour():
    rng, errors = np.random.default_rng(0), []
    for _ in range(10):
        scores, weight = rng.standard_normal((20_000, 2)), rng.lognormal(0, 0.5, 20_000)
        log_odds = scores.prod(axis=1)
        slopes = scores[:, 1] * expit(log_odds) * expit(-log_odds)
        rows, _ = spread_rows(scores, log_odds, weight, most=1000)
        errors.append((slopes[rows].mean() - np.average(slopes, weights=weight)) / slopes.std())
    assert np.sqrt(np.mean(np.square(errors))) < 0.4 / np.sqrt(1000)


def test_a_wide_table_has_effects_only_for_the_predictors_that_it_keeps():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((80, 400))
    fit = sdr.wopg(3 * x[:, 0] + rng.logistic(size=80) > 0, x, keep=["x2"])
    effects = fit.get_margeff().summary_frame()["dy/dx"]
    assert {"x1", "x2"} <= set(effects.dropna().index)
    dropped = fit.contrast(effects.index[effects.isna()][0], 0, 1)
    assert dropped.notna().all(axis=None)
    assert "too wide" in repr(dropped)


def test_every_finding_has_a_form_for_three_classes():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.standard_normal((1200, 3)), columns=["a", "b", "z"])
    risks = softmax(frame.to_numpy() @ [[0, 1, 0], [0, 0, -1], [0, 0.5, -0.5]], axis=1)
    y = pd.Series(np.array(["p", "q", "r"])[(rng.random((1200, 1)) > risks.cumsum(axis=1)).sum(axis=1)])
    fit, witness = sdr.wopg(y, frame, adjust=["z"]), sm.MNLogit(y, sm.add_constant(frame)).fit(disp=0)
    assert fit.predict().columns.tolist() == ["p", "q", "r"]
    effects, known = fit.get_margeff(), witness.get_margeff()
    assert (abs(effects.margeff - known.margeff) < known.margeff_se).all()
    np.testing.assert_allclose(effects.margeff_se, known.margeff_se, rtol=0.25)
    assert effects.summary_frame().loc[("r", "b"), "dy/dx"] == effects.margeff[1, 2]
    assert effects.conf_int().shape == known.conf_int().shape
    np.testing.assert_allclose(
        fit.adjusted.loc[[("q", "z"), ("r", "z")], "coef"], witness.params.loc["z"], atol=0.05
    )
    assert fit.contrast("a", 0, 1).xs("risk difference", level=1)["estimate"].sum() == pytest.approx(
        0, abs=1e-9
    )
    table = fit.get_prediction(frame[:5]).summary_frame()
    pd.testing.assert_frame_equal(table["predicted"], fit.predict(frame[:5]))
    assert (table["ci_lower"] < table["predicted"]).all(axis=None)
    assert fit.llf == pytest.approx(witness.llf, abs=8)
    assert (fit.resid_dev**2).sum() == pytest.approx(fit.deviance)


@pytest.mark.parametrize("method", ["get_margeff", "get_prediction", "sufficiency_test"])
def test_a_fit_without_a_likelihood_refuses_by_name(method):
    with pytest.raises(ValueError, match=r"refined fit, and SIR has none"):
        getattr(sdr.sir("y ~ .", FRAME, d=1), method)()


def test_a_fit_that_has_given_effects_still_pickles():
    effects = plain().get_margeff()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(plain())).get_margeff().margeff, effects.margeff)
