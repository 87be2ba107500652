"""The marginal effect of a number, whatever the formula does with it, against logistic regression."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import sdrbinary as sdr

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "age": RNG.uniform(20, 80, 2000),
        "visits": RNG.poisson(0.8, 2000),
        "load": np.exp(8 + 3 * RNG.standard_normal(2000)),
        "spent": RNG.lognormal(size=2000) * RNG.integers(0, 2, 2000),
        "gear": RNG.integers(3, 6, 2000),
    }
)
LOG_ODDS = TABLE.eval("0.04 * (age - 50) + 0.8 * sqrt(visits) + 0.25 * (log(load) - 8) - 0.5")
TABLE["y"] = (RNG.logistic(size=2000) < LOG_ODDS) * 1


def effect(formula, name):
    return sdr.wopg(formula, TABLE).get_margeff().summary_frame().loc[name]


@pytest.mark.parametrize(
    ("formula", "name", "step"),
    [
        ("y ~ age + np.sqrt(visits)", "visits", 1),
        ("y ~ age + np.log(load)", "load", 1e-6 * TABLE["load"]),
    ],
)
def test_a_count_gets_one_more_unit_and_a_skewed_logarithm_its_slope(formula, name, step):
    witness, found = smf.logit(formula, TABLE).fit(disp=0), effect(formula, name)
    change = witness.predict(TABLE.assign(**{name: TABLE[name] + step})) - witness.predict(TABLE)
    assert abs(found["dy/dx"] - np.mean(change / step)) < 1.5 * found["Std. Err."]


@pytest.mark.parametrize(
    ("term", "name", "reason"),
    [
        ("I(age // 10)", "age", "only through steps"),
        ("np.sqrt(spent)", "spent", "infinite"),
        ("I(age.rank() / 7)", "age", "across rows"),
    ],
)
def test_where_there_is_no_slope_the_others_are_still_given(term, name, reason):
    found = sdr.wopg(f"y ~ {term} + visits", TABLE).get_margeff()
    assert found.summary_frame()["dy/dx"].isna().to_dict() == {name: True, "visits": False}
    assert reason in " ".join(found.notes)


def test_centring_in_the_formula_changes_no_slope():
    centred, plain = (effect(f"y ~ {term} + visits", "age") for term in ("I(age - age.mean())", "age"))
    np.testing.assert_allclose(centred, plain, rtol=1e-3, atol=1e-9)


def test_a_number_made_into_labels_has_levels():
    made, usual = (
        effect(f"y ~ age + {term}", "gear[T.5]") for term in ('I(gear.astype("category"))', "C(gear)")
    )
    np.testing.assert_allclose(made, usual, rtol=1e-6)
