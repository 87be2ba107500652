"""That each effect is the one asked for: of a number as of a level, over any rows, and in any group."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit

import sdrbinary as sdr
from sdrbinary.inference.sufficiency import interacting_columns
from tests.inference.designs import assert_standard, drawn, errors_off, generators, normal, true_difference

pytestmark = pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")


def mixed_table():
    """t follows a product with a factor, so that functions of that factor are chosen."""
    rng = np.random.default_rng(0)
    table = normal(500, 2, rng).assign(g=rng.choice(list("abc"), 500), site=rng.choice(list("uvw"), 500))
    table["dose"] = np.exp(0.5 * (table["x1"] * (table["g"] == "b") + rng.standard_normal(500)))
    table["t"] = drawn(2 * table["x2"] * (table["g"] == "c"), rng)
    y, psu = (
        drawn(table.eval("x1 + 0.5 * t + 0.4 * dose - 1") + (table["g"] == "a"), rng),
        np.arange(500) % 50,
    )
    return table.assign(
        y=y, grade=y + drawn(table["x2"], rng), w=rng.uniform(1, 3, 500), psu=psu, stratum=psu % 5
    )


DESIGNS = {"plain": {}, "a survey of three classes": {"weights": "w", "cluster": "psu", "strata": "stratum"}}


def findings(table, design, unit=1.0, shift=0.0):
    response = "grade" if DESIGNS[design] else "y"
    fit = sdr.wopg(f"{response} ~ x1 + x2 + g + dose", table, adjust=["t", "site"], **DESIGNS[design])
    tables = [
        fit.contrast("t", 0, 1, by="g").sort_index(key=lambda labels: labels.astype(str)),
        fit.contrast("g", "a", "c", data=table["x2"] > 0),
        fit.contrast("site", "u", "v"),
        fit.contrast("dose", unit + shift, 2 * unit + shift),
        fit.adjusted.filter(regex=r"\bt\b", axis=0),
        fit.coordinate_tests(),
        fit.get_margeff().summary_frame().filter(regex=r"\b(x1|dose|t)\b", axis=0)[["z"]],
    ]
    return np.concatenate([*(each.to_numpy().ravel() for each in tables), fit.sufficiency_test()])


@cache
def as_given(design):
    return findings(mixed_table(), design)


@pytest.mark.parametrize("design", DESIGNS)
@settings(max_examples=4, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.integers(0, 99), st.permutations("abc"), st.permutations("uvw"), st.sampled_from([1e-4, 3.0, 1e5]))
def test_no_finding_depends_on_the_order_of_rows_a_reference_level_or_units(
    design, seed, groups, sites, unit
):
    table = mixed_table().sample(frac=1, random_state=seed)
    table = table.assign(
        g=pd.Categorical(table["g"], groups),
        site=pd.Categorical(table["site"], sites),
        dose=unit * (table["dose"] + 7),
        x2=table["x2"] / unit,
    )
    np.testing.assert_allclose(
        findings(table, design, unit, 7 * unit), as_given(design), rtol=1e-3, atol=1e-4
    )


def test_a_group_is_read_from_its_column_whatever_pattern_the_rows_have():
    rng = np.random.default_rng(1)
    table = normal(20_000, 1, rng).assign(pre=1 - np.arange(20_000) % 2, g=rng.choice(["a", "b"], 20_000))
    table["t"], base = drawn(table["x1"], rng), table["x1"] + table["pre"] * (2 * (table["g"] == "b") - 1)
    table["y"] = drawn(base + 0.5 * table["t"], rng)
    stored, shuffled = (
        sdr.wopg("y ~ x1 + t + g*pre", rows).average_risk("t", [0], by="g")
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    np.testing.assert_allclose(stored, shuffled, rtol=1e-5)
    np.testing.assert_allclose(stored["risk"], expit(base).groupby(table["g"]).mean(), atol=0.025)


@pytest.mark.parametrize(
    "shape",
    ["x1 * x2", "x1 ** 2 - 1", "x1 * x2 * x3", "0.6 * x1 ** 2 * x2"],
)
def test_a_number_that_only_follows_what_acts_has_no_effect(shape):
    """With d = 0 the fit cannot have found what acts. Logistic regression is off by over four errors."""
    deviates = []
    for rng in generators(2, 12):
        table = normal(600, 4, rng)
        table["t"] = table.eval(shape) + 0.7 * rng.standard_normal(600)
        fit = sdr.wopg(drawn(0.65 * table.eval(shape), rng), table, adjust="t", d=0)
        rows = fit.adjusted.iloc[0], fit.contrast("t", -1, 1).iloc[0]
        deviates.append([*(errors_off(row, 0) for row in rows), fit.get_margeff().tvalues[-1]])
    assert_standard(deviates)


@pytest.mark.parametrize(
    ("n", "values", "effect", "ends"),
    [
        (
            1000,
            lambda rng, n: rng.integers(0, 2, n) * rng.lognormal(1, 1, n),
            lambda v: 0.8 * (v > 0),
            (0, 1),
        ),
        (600, lambda rng, n: rng.standard_t(1.5, n), lambda v: 0.4 * np.arcsinh(v), (-1, 1)),
        (5000, lambda rng, n: rng.uniform(30, 90, n), lambda v: 1.0 * (v > 65), (60, 70)),
        (500, lambda rng, n: rng.standard_normal(n), lambda v: 0.2 * v**2, (0, 2)),
    ],
    ids=["any against none", "heavy tails", "a step", "a faint curve"],
)
def test_a_number_may_act_through_a_shape_that_the_fit_missed(n, values, effect, ends):
    def log_odds(rows):
        return rows["x1"] + effect(rows["v"])

    deviates = []
    for rng in generators(3, 10):
        table = normal(n, 2, rng).assign(v=values(rng, n))
        row = sdr.wopg(drawn(log_odds(table), rng), table).contrast("v", *ends).iloc[0]
        deviates.append(errors_off(row, true_difference(table, log_odds, "v", *ends)))
    assert_standard(deviates)


def test_a_column_computed_from_another_is_adjusted_for_as_written():
    rng = np.random.default_rng(4)
    table = normal(2000, 2, rng).assign(age=rng.uniform(20, 80, 2000)).eval("square = (age / 10) ** 2")
    table["y"] = drawn(table.eval("x1 + 0.04 * square - 1"), rng)
    witness = smf.logit("y ~ x1 + x2 + age + square", table).fit(disp=0)
    found = sdr.wopg("y ~ .", table, adjust=["age", "square"]).adjusted
    np.testing.assert_allclose(found["se"], witness.bse[found.index], rtol=0.1)


@pytest.mark.parametrize("levels", [("no", "yes"), (0.0, 2.5)])
def test_a_row_with_a_gap_is_at_no_level(levels):
    rng = np.random.default_rng(5)
    table = normal(1000, 2, rng)
    table["t"] = pd.Series(np.where(drawn(table["x1"], rng), levels[1], levels[0])).mask(
        rng.random(1000) < 0.3
    )
    fit = sdr.wopg(drawn(table["x1"], rng), table, adjust="t", missing="impute")
    notes = " ".join(fit.contrast("t", *levels).attrs["notes"])
    assert all(f"of {count} at {level!r}" in notes for level, count in table["t"].value_counts().items())


def test_a_few_new_rows_that_are_odd_in_a_needless_column_get_the_usual_effect():
    def log_odds(rows):
        return rows["x1"] + 0.45 * rows["t"]

    errors, deviates = [], []
    for rng in generators(6, 12):
        table = normal(2005, 3, rng)
        table["t"] = drawn(table["x1"], rng)
        table, new = table[:2000], table[2000:].eval("x3 = x3 + 2.5")
        row = sdr.wopg(drawn(log_odds(table), rng), table, adjust="t").contrast("t", 0, 1, data=new).iloc[0]
        deviates.append(errors_off(row, true_difference(new, log_odds, "t", 0, 1)))
        errors.append(deviates[-1] * row["se"])
    assert np.mean(np.abs(errors)) < 0.04
    assert_standard(deviates)


def test_a_surveys_mean_risk_is_the_populations():
    """Were the predictors taken as fixed, the error would be under half of that of the plain mean."""
    rng = np.random.default_rng(7)
    cluster, table = np.arange(3000) // 100, normal(3000, 1, rng).assign(t=rng.integers(0, 2, 3000))
    table["x1"] += rng.standard_normal(30)[cluster]
    y, weights = drawn(1.5 * table["x1"], rng), rng.uniform(1, 3, 3000)
    found = sdr.wopg(y, table, adjust="t", weights=weights, cluster=cluster).average_risk("t")
    parts = np.bincount(cluster, weights * (y - np.average(y, weights=weights))) / weights.sum()
    np.testing.assert_allclose(found["se"], np.sqrt(30 * parts.var(ddof=1)), rtol=0.2)
    assert "their population" in found.attrs["notes"][0]


def test_groups_may_be_any_column_or_a_value_for_each_row():
    """Most rows have twins in the other group, which the fit has merged with them."""
    rng = np.random.default_rng(8)
    table = pd.DataFrame(
        {"a": rng.integers(0, 4, 3000), "t": rng.integers(0, 2, 3000), "old": rng.random(3000) < 0.4}
    )
    table["y"] = drawn(0.4 * table["a"] + 1.2 * table["t"] * table["old"] - 1, rng)
    fit = sdr.wopg("y ~ a", table, adjust="t")
    named = fit.contrast("t", 0, 1, by="old")
    for values in (table["old"], table["old"][::-1], table["old"].to_numpy(), list(table["old"])):
        np.testing.assert_allclose(fit.contrast("t", 0, 1, by=values), named)
    for group, rows in table.groupby("old"):
        witness = smf.logit("y ~ a + t", rows).fit(disp=0).get_margeff(dummy=True).summary_frame().loc["t"]
        found = named.loc[(group, "risk difference"), ["estimate", "se"]]
        np.testing.assert_allclose(found, witness.iloc[:2], atol=0.003)
    new = table.sample(200, random_state=0).reset_index(drop=True)
    assert fit.contrast("t", 0, 1, by="old", data=new).index.equals(named.index)
    with pytest.raises(ValueError, match="column of both"):
        fit.contrast("t", 0, 1, by=table["old"], data=new)


def test_groups_that_cut_the_variable_itself_share_its_curve():
    rng = np.random.default_rng(9)
    table = normal(1500, 2, rng)
    fit = sdr.wopg(drawn(table["x1"] + 0.5 * table["x2"], rng), table)
    errors = fit.contrast("x2", -1, 1, by=table["x2"] > 0).xs("risk difference", level=1)["se"]
    np.testing.assert_allclose(errors, fit.contrast("x2", -1, 1)["se"].iloc[0], rtol=0.1)


def test_terms_that_max_terms_cuts_are_still_allowed_for():
    rng = np.random.default_rng(10)
    table = normal(1000, 4, rng)
    table["t"] = drawn(table["x3"], rng)
    y = drawn(table.eval("1.5 * x1 + x2 + x3"), rng)
    small, whole = (sdr.wopg(y, table, adjust="t", max_terms=most) for most in (1, None))
    assert len(small.selected) == 1
    for ask in (
        lambda fit: fit.adjusted,
        lambda fit: fit.contrast("x3", 0, 1),
        lambda fit: fit.coordinate_tests(),
    ):
        np.testing.assert_allclose(ask(small), ask(whole), rtol=1e-6)
    assert small.sufficiency_test().pvalue < 1e-6


def test_a_factor_that_only_adds_to_a_product_has_the_effect_of_the_true_model():
    rng = np.random.default_rng(15)
    table = normal(3000, 2, rng).assign(g=rng.choice(list("abcdef"), 3000), h=rng.choice(list("uvw"), 3000))
    table["y"] = drawn(table["x1"] * table["x2"] + 0.3 * table["g"].map("abcdef".index) - 0.7, rng)
    fit, witness = sdr.wopg("y ~ .", table), smf.logit("y ~ x1 * x2 + g + h", table).fit(disp=0)
    assert "g" in fit.additive
    for name, a, b in (("g", "a", "f"), ("h", "u", "v")):
        low, high = (witness.predict(table.assign(**{name: level})).mean() for level in (a, b))
        assert abs(errors_off(fit.contrast(name, a, b).iloc[0], high - low)) < 0.5


def test_a_note_appears_only_where_it_applies():
    rng = np.random.default_rng(11)
    table = normal(1500, 1, rng).assign(t=rng.choice(["a", "b"], 1500))
    table.loc[table["x1"] + 0.05 * rng.logistic(size=1500) > 1, "t"] = "c"
    fit = sdr.wopg(drawn(table["x1"], rng), table, adjust="t")

    def notes(table):
        return " ".join(table.attrs["notes"])

    assert "'t' = 'c'" in notes(fit.contrast("t", "a", "c"))
    assert "'t' = 'c'" not in notes(fit.contrast("t", "a", "b"))
    assert "Report this" not in notes(fit.contrast("x1", 0, 1))
    assert "The fit dropped 'x1'" in notes(fit.with_dimension(0).contrast("x1", 0, 1))


def test_an_adjusting_column_that_interacts_is_told_from_a_missing_direction():
    rng = np.random.default_rng(12)
    table = normal(2000, 3, rng).assign(s=rng.integers(0, 2, 2000), t=rng.integers(0, 2, 2000))
    for log_odds, expected in (("x1 * (0.3 + 1.5 * t)", [1]), ("x1 + x2 * x3", [])):
        fit = sdr.wopg(drawn(table.eval(log_odds), rng), table, adjust=["s", "t"], d=1)
        assert interacting_columns(fit._estimate.refinement).tolist() == expected


def two_dates(rng):
    table = normal(1500, 1, rng).assign(first=rng.uniform(0, 3650, 1500))
    table["v"] = table["first"] + 3 * rng.standard_normal(1500)
    return table, table.eval("x1 + 0.3 * (v - first)")


def coded_gaps(rng):
    table = normal(1500, 1, rng).assign(v=np.r_[[9999] * 3, rng.standard_normal(1497)])
    return table, table.eval("x1 + 0.5 * v")


def a_ratio(rng):
    table = normal(1500, 1, rng).assign(height=rng.normal(1.7, 0.09, 1500), weight=rng.normal(75, 12, 1500))
    table["v"] = table["weight"] / table["height"] ** 2
    return table, table.eval("x1 + 0.12 * (v - 26)")


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("design", [two_dates, coded_gaps, a_ratio])
def test_the_weak_prior_is_weak_whatever_a_numbers_standard_deviation_hides(design):
    rng = np.random.default_rng(13)
    table, log_odds = design(rng)
    y = drawn(log_odds, rng)
    witness = smf.logit(f"y ~ {' + '.join(table)}", table.assign(y=y)).fit(disp=0)
    found = sdr.wopg(y, table, adjust="v").adjusted
    assert abs(errors_off(found.iloc[0], witness.params["v"])) < 0.5
    assert found["se"].item() == pytest.approx(witness.bse["v"], rel=0.1)
    assert ("straight effects" in str(found.attrs)) == (design is a_ratio)


def test_a_number_that_the_others_all_but_fix_is_set_only_in_rows_near_its_values():
    rng = np.random.default_rng(14)
    table = normal(1000, 3, rng).eval("x3 = x2 + 0.02 * x3")
    fit = sdr.wopg(drawn(table["x1"] + table["x2"], rng), table)
    with pytest.warns(sdr.DataWarning, match="all but fix its value"):
        assert fit.contrast("x3", -0.1, 0.1).isna().all(axis=None)
    assert abs(errors_off(fit.contrast("x3", -0.01, 0.01, data=table["x3"].abs() < 0.1).iloc[0], 0)) < 3.5
    assert abs(fit.get_margeff().tvalues[2]) < 3.5
