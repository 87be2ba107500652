"""Effects where selection, shrinkage or the model could mislead, against statsmodels and simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

import sdrbinary as sdr
from tests.inference.designs import assert_standard, drawn, errors_off, generators, normal, true_difference

pytestmark = pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")


def test_a_rare_marker_gets_the_risk_of_logistic_regression_whether_or_not_it_is_kept():
    rng = np.random.default_rng(0)
    table = normal(2000, 5, rng).assign(m=(np.arange(2000) < 20) * 1)
    table["y"] = np.r_[[1] * 4, [0] * 16, drawn(table["x1"][20:] - 3.5, rng)]
    witness = smf.logit("y ~ x1 + x2 + x3 + x4 + x5 + m", table).fit(disp=0).predict(table.assign(m=1)).mean()
    for options in ({}, {"keep": "m"}, {"adjust": "m"}):
        found = sdr.wopg("y ~ .", table, **options).average_risk("m").loc[1]
        assert abs(found["risk"] - witness) < 0.5 * found["se"]


def test_a_modified_effect_is_averaged_over_the_rows_asked_for():
    def log_odds(rows):
        return rows["x1"] + rows["t"] * (0.7 + 1.5 * rows["x1"] + 0.5 * rows["x2"])

    deviates = []
    for rng in generators(23, 10):
        table = normal(1500, 3, rng)
        table["t"] = drawn(1.5 * table["x1"] - 1.5, rng)
        fit = sdr.wopg(drawn(log_odds(table), rng), table, adjust="t")
        deviates.append(
            [
                errors_off(
                    fit.contrast("t", 0, 1, data=rows).iloc[0], true_difference(rows, log_odds, "t", 0, 1)
                )
                for rows in (table, table[table["t"] == 1], table[table["x2"] > 0.5])
            ]
        )
    assert_standard(deviates)


def test_a_right_model_of_the_exposure_makes_up_for_a_wrong_one_of_the_risk():
    rng = np.random.default_rng(1)
    table = normal(6000, 3, rng)
    table["t"] = drawn(table["x1"] * table["x2"], rng)
    table["y"] = drawn(table["x1"] * table["x2"] + table["x3"], rng)
    fit = sdr.wopg("y ~ x3 + I(x1 + x2) + I(x1 - x2)", table, adjust="t", d=0)
    found = fit.contrast("t", 0, 1).iloc[0]
    assert abs(found["estimate"]) < 3.5 * found["se"] < 0.06


def test_confounding_spread_over_more_columns_than_rows_widens_the_interval():
    """Without the combination of the other columns, the coefficient is off by over two errors."""
    deviates = []
    for rng in generators(24, 10):
        table = normal(150, 200, rng)
        confounder = 1.5 * table.iloc[:, :30].sum(axis=1) / np.sqrt(30)
        fit = sdr.wopg(drawn(confounder, rng), table.assign(t=drawn(confounder, rng)), adjust="t")
        deviates.append(errors_off(fit.adjusted.iloc[0], 0))
    assert_standard(deviates)


@pytest.mark.parametrize("weighted", [False, True])
def test_separation_gives_one_finite_answer_and_is_named(weighted):
    rng = np.random.default_rng(2)
    table = normal(600, 3, rng).assign(t=(np.arange(600) < 40) * 1)
    table["y"] = drawn(table["x1"] - 0.5, rng) * (1 - table["t"])
    fit = sdr.wopg("y ~ .", table, adjust="t", weights=rng.lognormal(0, 0.3, 600) if weighted else None)
    with pytest.warns(sdr.DataWarning, match="Separation"):
        contrast = fit.contrast("t", 0, 1)
    assert all(1e-6 < pvalue < 0.05 for pvalue in [*contrast["pvalue"], fit.adjusted["pvalue"].item()])
    assert 0.05 < fit.average_risk("t").loc[1, "upper"] < 0.3  # the exact limit for 0 of 40 is 0.088
    assert -0.5 < contrast["lower"].iloc[0] < contrast["upper"].iloc[0] < -0.1
    assert "Separation" in str(fit.summary())


def test_one_exposed_cluster_is_withheld_and_a_few_have_few_degrees_of_freedom():
    rng = np.random.default_rng(3)
    cluster = np.arange(1000) % 20
    table = normal(1000, 2, rng).assign(one=(cluster == 19) * 1, three=(cluster < 3) * 1)
    table["y"] = drawn(table["x1"] + rng.normal(0, 0.6, 20)[cluster], rng)
    fit = sdr.wopg("y ~ .", table, adjust=["one", "three", "x2"], cluster=cluster)
    assert fit.adjusted["coef"].isna().to_dict() == {"one": True, "three": False, "x2": False}
    assert 2 < fit.adjusted.loc["three", "df"] < 4
    assert 15 < fit.adjusted.loc["x2", "df"] <= 19
    assert "too few clusters" in " ".join(fit.notes)
    with pytest.warns(sdr.DataWarning, match="too few clusters"):
        assert fit.contrast("one", 0, 1).isna().all(axis=None)


def test_an_effect_that_the_other_predictors_fix_is_withheld():
    rng = np.random.default_rng(4)
    table = normal(500, 2, rng).eval("total = x1 + x2")
    fit = sdr.wopg(drawn(table["total"], rng), table)
    with pytest.warns(sdr.DataWarning, match="do not determine"):
        assert fit.contrast("x1", 0, 1).isna().all(axis=None)


@pytest.mark.parametrize(("strength", "is_poor"), [(0.5, False), (4, True)])
def test_the_table_says_when_the_levels_overlap_poorly(strength, is_poor):
    rng = np.random.default_rng(5)
    table = normal(800, 2, rng)
    table["t"] = drawn(strength * table["x1"], rng)
    found = sdr.wopg(drawn(table["x1"], rng), table, adjust="t").contrast("t", 0, 1)
    assert ("Poor overlap" in repr(found)) is is_poor


def grouped_study():
    rng = np.random.default_rng(6)
    table = normal(3000, 2, rng).assign(g=rng.choice(["a", "b"], 3000))
    table["t"] = drawn(0.5 * table["x1"], rng)
    table["y"] = drawn(table["x1"] + (table["g"] == "b") * (1.5 * table["t"] + 0.8 * table["x2"]), rng)
    return table, sdr.wopg("y ~ .", table, adjust="t")


def test_subgroup_effects_agree_with_a_logistic_fit_to_each():
    table, fit = grouped_study()
    marginal, contrast = fit.get_margeff(by="g").summary_frame(), fit.contrast("t", 0, 1, by="g")
    assert marginal.index.names[0] == contrast.index.names[0] == "g"
    for group, rows in table.groupby("g"):
        witness = smf.logit("y ~ x1 + x2 + t", rows).fit(disp=0).get_margeff(dummy=True).summary_frame()
        ours = marginal.loc[group].loc[witness.index]
        assert (abs(ours["dy/dx"] - witness["dy/dx"]) < witness["Std. Err."]).all()
        np.testing.assert_allclose(ours["Std. Err."], witness["Std. Err."], rtol=0.15)
        assert contrast.loc[(group, "risk difference"), "estimate"] == pytest.approx(ours.loc["t", "dy/dx"])
    assert (contrast["pvalue_equal"] < 1e-4).all()
    risks = fit.average_risk("t", by="g")["risk"]
    assert risks["b", 1] - risks["b", 0] == pytest.approx(contrast.loc[("b", "risk difference"), "estimate"])


def test_every_way_to_name_the_treated_gives_their_effect():
    table, fit = grouped_study()
    is_treated = table["t"] == 1
    first = fit.contrast("t", 0, 1, data=table[is_treated])
    for flags in (is_treated, is_treated.to_numpy(), is_treated.astype("boolean")[::-1], list(is_treated)):
        np.testing.assert_allclose(fit.contrast("t", 0, 1, data=flags), first, rtol=1e-6)
    by_itself = fit.contrast("t", 0, 1, by="t").loc[(1, "risk difference")]
    assert by_itself["estimate"] == pytest.approx(first["estimate"].iloc[0], abs=0.2 * by_itself["se"])
    observed = fit.average_risk("t", 1, data=is_treated)["risk"].item()
    assert observed == pytest.approx(table["y"][is_treated].mean(), abs=0.002)


def test_chosen_rows_keep_their_sampling_weights():
    rng = np.random.default_rng(7)
    table = normal(1000, 2, rng).assign(t=rng.integers(0, 2, 1000))
    table["y"], weights = drawn(2 * table["x1"], rng), np.exp(0.7 * table["x1"])
    fit, chosen = sdr.wopg("y ~ .", table, weights=weights), table["x2"] > 0
    truth = np.average(expit(2 * table["x1"][chosen]), weights=weights[chosen])
    for data in (chosen, table[chosen].reset_index(drop=True)):
        assert fit.average_risk("x2", 0.8, data=data)["risk"].item() == pytest.approx(truth, abs=0.07)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "x1"}, "over 50 values"),
        ({"by": "sex"}, "'sex', which is not a column"),
        ({"data": np.ones(7, dtype=bool)}, "7 flags"),
        ({"data": np.zeros(3000, dtype=bool)}, "none of the rows"),
        ({"data": pd.DataFrame({"x1": [0.0]})}, "lack"),
    ],
)
def test_bad_groups_and_rows_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        grouped_study()[1].contrast("t", 0, 1, **options)


def test_a_group_without_exposed_rows_is_withheld():
    table = grouped_study()[0][:800].query("g == 'b' or t == 0")
    found = sdr.wopg("y ~ .", table, adjust="t").contrast("t", 0, 1, by="g")
    assert found.loc["a", "estimate"].isna().all()
    assert found.loc["b", "estimate"].notna().all()
    assert "no row at one of its levels" in " ".join(found.attrs["notes"])


def test_counts_give_the_effects_of_the_rows_that_they_stand_for():
    rng = np.random.default_rng(8)
    table = pd.DataFrame(
        {"a": rng.integers(2, 9, 1500), "b": rng.integers(2, 6, 1500), "t": rng.integers(0, 2, 1500)}
    )
    table["y"] = drawn(0.4 * table["a"] + 0.5 * table["t"] - 2, rng)
    merged = table.value_counts().rename("count").reset_index()
    whole = sdr.wopg("y ~ .", table, adjust="t")
    counted = sdr.wopg("y ~ .", merged, adjust="t", weights="count", weight_type="frequency")
    np.testing.assert_allclose(counted.contrast("t", 0, 1), whole.contrast("t", 0, 1), rtol=1e-6)
    np.testing.assert_allclose(counted.get_margeff().margeff_se, whole.get_margeff().margeff_se, rtol=1e-4)


def test_weighted_errors_are_those_of_the_sandwich():
    rng = np.random.default_rng(9)
    table, weights = normal(1500, 3, rng), rng.lognormal(0, 0.7, 1500)
    y = drawn(table["x1"] + 0.4 * table["x3"], rng)
    witness = sm.GLM(y, sm.add_constant(table), sm.families.Binomial(), var_weights=weights).fit(
        cov_type="HC0"
    )
    assert sdr.wopg(y, table, adjust="x3", weights=weights).adjusted["se"].item() == pytest.approx(
        witness.bse["x3"], rel=0.05
    )


def test_setting_a_variable_sets_it_in_the_offset():
    rng = np.random.default_rng(10)
    table = normal(3000, 1, rng).assign(years=rng.uniform(0.5, 6, 3000))

    def log_odds(rows):
        return 0.6 * np.log(rows["years"]) + rows["x1"] - 1

    table["y"] = drawn(log_odds(table), rng)
    fit = sdr.wopg("y ~ x1 + np.log(years) + offset(np.log(years))", table)
    found = fit.contrast("years", 1, 5).iloc[0]
    assert abs(found["estimate"] - true_difference(table, log_odds, "years", 1, 5)) < 3.5 * found["se"]
    assert fit.get_margeff().summary_frame().loc["years", "z"] > 3


def test_a_fit_at_another_dimension_validates_that_dimension():
    rng = np.random.default_rng(11)
    table = normal(200, 3, rng)
    assert sdr.wopg(drawn(2 * table["x1"], rng), table).with_dimension(0).validate(2).dimensions == (0, 0)
