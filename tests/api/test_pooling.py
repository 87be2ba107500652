"""Rubin's rules over fits to imputed tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import sdrbinary as sdr
from sdrbinary.effects.rubin import pooled
from sdrbinary.inference.margins import Estimates
from tests.r_tools import rscript

FORMULA = "y ~ x + z + sex"


def imputed_tables(seed, n=400, m=3):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((n, 2)), columns=["x", "z"])
    frame["sex"], frame["trt"] = rng.choice(["f", "m"], n), 1 * (rng.logistic(size=n) < frame["x"])
    frame["y"] = 1 * (rng.logistic(size=n) < frame["x"] + frame["z"] - frame["trt"])
    return [frame.assign(x=frame["x"] + (frame.index < n / 3) * rng.standard_normal(n)) for _ in range(m)]


TABLES = imputed_tables(0)


@pytest.fixture(scope="module")
def fits():
    return [sdr.wopg(FORMULA, table, adjust="trt", d=d) for table, d in zip(TABLES, (1, 1, 2), strict=True)]


def rubin(centres, errors):
    m = len(centres)
    between = np.var(centres, axis=0, ddof=1)
    return np.mean(centres, axis=0), np.sqrt(np.mean(np.square(errors), axis=0) + (1 + 1 / m) * between)


@pytest.mark.parametrize("df", [12.0, np.inf])
def test_the_rules_match_mice(df, tmp_path):
    centres, errors = np.random.default_rng(0).uniform(0.5, 1, (2, 5))
    np.savetxt(tmp_path / "in", np.column_stack([centres, errors]))
    code = f"""x <- read.table("in"); p <- mice::pool.scalar(x[[1]], x[[2]]^2, n = {str(df + 1).title()})
    writeLines(format(c(p$qbar, sqrt(p$t), p$df, p$fmi), digits = 12), "out")"""
    rscript(code, tmp_path)
    found, missing = pooled(
        [Estimates(c, e, df) for c, e in zip(centres[:, None], errors[:, None], strict=True)]
    )
    np.testing.assert_allclose(
        np.ravel([found.centre, found.error, found.df, missing]), np.loadtxt(tmp_path / "out")
    )


def test_what_one_table_withholds_is_withheld_with_its_reason():
    separated = Estimates(np.ones(1), np.ones(1), np.inf, remark=np.array("separated"))
    found = pooled([separated, Estimates.withheld((1,), "empty")])[0]
    assert np.isnan(found.centre).all()
    assert found.remark.tolist() == ["empty"]


def test_each_effect_is_pooled_on_its_own_scale(fits):
    pool = sdr.pool(fits)
    expected = rubin(*np.array([fit.adjusted.loc["trt", ["coef", "se"]] for fit in fits]).T)
    np.testing.assert_allclose(pool.adjusted.loc["trt", ["coef", "se"]], expected)

    tables = [fit.contrast("trt", 0, 1, by="sex") for fit in fits]
    ratios = np.array([table.loc["m"].iloc[1][["estimate", "se"]] for table in tables])
    centre, error = rubin(np.log(ratios[:, 0]), ratios[:, 1] / ratios[:, 0])
    found = pool.contrast("trt", 0, 1, by="sex")
    np.testing.assert_allclose(
        found.loc["m"].iloc[1][["estimate", "se"]], np.exp(centre) * np.array([1, error])
    )
    share, row = 1 - np.mean((ratios[:, 1] / ratios[:, 0]) ** 2) / error**2, found.loc["m"].iloc[1]
    assert row["df"] == pytest.approx(2 / share**2)
    assert row["fmi"] == pytest.approx(share + (1 - share) * 2 / (row["df"] + 3))
    twice = sdr.pool([fits[0]] * 2).contrast("trt", 0, 1, by="sex")
    np.testing.assert_allclose(twice["pvalue_equal"], tables[0]["pvalue_equal"])

    treated = [table[table["trt"] == 1] for table in TABLES]
    risks = [fit.average_risk("trt", data=rows)["risk"] for fit, rows in zip(fits, treated, strict=True)]
    np.testing.assert_allclose(
        logit(pool.average_risk("trt", data=treated)["risk"]), logit(risks).mean(axis=0)
    )

    effects, found = [fit.get_margeff() for fit in fits], pool.get_margeff()
    expected = rubin([each.margeff for each in effects], [each.margeff_se for each in effects])
    np.testing.assert_allclose([found.margeff, found.margeff_se], expected)
    least = 1 - np.mean([each.margeff_se**2 for each in effects], axis=0) / found.margeff_se**2
    assert np.all((least <= found.fmi) & (found.fmi < 1))
    assert "Rubin" in str(found.summary())


def test_risks_are_averaged_and_a_grid_is_shared(fits):
    pool = sdr.pool(fits)
    pd.testing.assert_series_equal(pool.predict(TABLES[0]), sum(fit.predict(TABLES[0]) for fit in fits) / 3)
    pd.testing.assert_series_equal(pool.predict(), pool.predict(TABLES))
    prediction = pool.get_prediction()
    np.testing.assert_allclose(prediction.predicted, pool.predict())
    assert prediction.se[:133].mean() > 1.5 * prediction.se[134:].mean()
    assert pool.average_risk("x").index.equals(fits[0].average_risk("x").index)


def test_the_summary_counts_each_d_and_term(fits):
    pool = sdr.pool(fits)
    assert pool.dimension.to_dict() == pytest.approx({1: 2 / 3, 2: 1 / 3})
    assert pool.selected.to_dict() == {
        t: np.mean([t in fit.selected for fit in fits]) for t in ("x", "z", "sex")
    }
    text = pool.summary().as_text()
    assert "d = 1 in 67%" in text
    assert f"{pool.adjusted['fmi'].item():.2f}" in text


def test_clusters_weights_and_several_classes_bound_the_degrees_of_freedom():
    rng = np.random.default_rng(1)
    label, weight = TABLES[0]["y"] + (rng.random(400) < 0.4), rng.uniform(1, 2, 400)
    design = {"weights": weight, "cluster": np.arange(400) % 20}
    fits = [sdr.wopg(FORMULA, table.assign(y=label), adjust="trt", **design) for table in TABLES[:2]]
    pool = sdr.pool(fits)
    np.testing.assert_allclose(pool.adjusted["coef"], sum(fit.adjusted["coef"] for fit in fits) / 2)
    assert (pool.adjusted["df"] < fits[0].adjusted["df"]).all()
    assert pool.contrast("trt", 0, 1)["df"].between(1, 19).tolist() == [True] * 9
    np.testing.assert_allclose(pool.predict().sum(axis=1), 1)


def test_fits_to_a_subset_that_an_imputed_column_defines_are_pooled():
    fits = [sdr.wopg(FORMULA, table[table["x"] > -0.5], adjust="trt") for table in TABLES]
    pool, sizes = sdr.pool(fits), sorted(fit.nobs for fit in fits)
    assert sizes[0] < sizes[-1]
    expected = rubin(*np.array([fit.contrast("trt", 0, 1).iloc[0, :2] for fit in fits]).T)
    np.testing.assert_allclose(pool.contrast("trt", 0, 1).iloc[0, :2], expected)
    assert f"{sizes[0]} to {sizes[-1]}" in pool._repr_html_()
    with pytest.raises(ValueError, match="or one table, as X"):
        pool.predict()


def test_fits_without_adjusting_terms_are_pooled():
    pool = sdr.pool(sdr.wopg("y ~ x + z", table) for table in TABLES[:2])
    assert pool.adjusted.empty
    assert "chosen in" in pool.summary().as_text()


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: sdr.wopg(FORMULA, TABLES[1]), "adjusting columns differ"),
        (lambda: sdr.wopg("y ~ x", TABLES[1], adjust="trt"), "predictors differ"),
        (lambda: sdr.wopg(FORMULA, TABLES[1][:150], adjust="trt"), "from 150 to 400 rows"),
        (lambda: sdr.wopg(FORMULA, imputed_tables(1)[0], adjust="trt"), "shares no measurement"),
        (lambda: sdr.sir(FORMULA, TABLES[1], d=1), "refine"),
        (lambda: TABLES[1], "got a DataFrame"),
    ],
)
def test_fits_that_do_not_belong_together_are_refused(fits, other, message):
    with pytest.raises(ValueError, match=message):
        sdr.pool([fits[0], other()])
    with pytest.raises(ValueError, match="two imputed tables or more"):
        sdr.pool(fits[0])
