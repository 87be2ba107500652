"""The equation: a reader with the printed tables gets the fit's risks."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import sdrbinary as sdr
from tests.tables import mixed, noise, simulated, varying_slope_and_wave


def errors(fit, *rows, **options):
    return np.abs(fit.equation().predict(*rows, **options) - fit.predict(*rows, **options)).to_numpy()


def spreadsheet(summary):
    """The numbers in each table of the CSV, by the name in its caption."""
    tables, lines = {}, list(csv.reader(io.StringIO(summary.as_csv())))
    for k, line in enumerate(lines[:-2]):
        if ": " in line[0] and not any(lines[k - 1]) and any(lines[k + 1][1:]):
            end = next(j for j in range(k, len(lines)) if not any(lines[j]))
            tables[line[0].partition(": ")[0]] = {row[0]: float(row[1]) for row in lines[k + 2 : end]}
    return tables


def test_a_reader_gets_the_risk_from_the_csv_alone(bent):
    frame, fit = bent
    tables = spreadsheet(fit.equation().summary())
    columns = frame.assign(**{"(constant)": 1, "g[T.v]": frame["g"] == "v", "g[T.w]": frame["g"] == "w"})
    index = sum(columns[name] * value for name, value in tables["index"].items())

    def looked_up(name, values):
        return np.interp(values, list(map(float, tables[name])), list(tables[name].values()))

    risk = expit(looked_up("link", index) + looked_up("curve(age)", frame["age"]))
    np.testing.assert_allclose(risk, fit.equation().predict(frame), atol=1e-9)
    assert np.quantile(np.abs(risk - fit.predict()), 0.99) < 0.01
    np.testing.assert_allclose(index, fit.transform()[fit.loadings.loc["a"].abs().idxmax()], atol=0.02)
    assert sum(map(len, tables.values())) <= 70


def test_a_straight_link_is_a_logistic_regression_in_the_original_units(additive):
    tables = additive[1].equation().tables
    assert list(tables) == ["linear", "curve(age)"]
    np.testing.assert_allclose(tables["linear"].loc[["a", "b"], "log odds"], [1 / 50, -1000], rtol=0.2)


def test_predict_reads_the_tables(additive):
    equation = additive[1].equation()
    before = equation.predict()
    equation.tables["linear"].iloc[0] += 1.0
    np.testing.assert_allclose(equation.predict(), expit(np.log(before / (1 - before)) + 1))


@pytest.mark.parametrize("classes", [2, 3])
def test_two_indices_with_a_curve_and_an_adjusting_term(classes):
    fit = sdr.wopg("y ~ .", varying_slope_and_wave(classes, 1000), adjust=["e"], d=3)
    assert list(fit.equation().tables["index"]) == ["index1", "index2"]
    found = errors(fit, varying_slope_and_wave(classes, 1000, seed=1))
    assert np.quantile(found, 0.99) < 0.01


def test_a_grid_of_two_indices_is_right_far_beyond_the_rows_too():
    rng = np.random.default_rng(0)
    x, wider = rng.standard_normal((1500, 4)), 2 * rng.standard_normal((5000, 4))
    fit = sdr.wopg(2 * (x[:, 0] + x[:, 1]) * (x[:, 2] - x[:, 3]) + rng.logistic(size=1500) > 0, x, d=2)
    with pytest.warns(sdr.DataWarning, match="outside the range"):
        found = errors(fit, wider)
    assert errors(fit).max() < 0.02
    assert found.max() < 0.02
    assert fit.equation().tables["link"].size < 1000


@pytest.mark.parametrize("marginals", ["linear", "monotone"])
def test_far_cells_gaps_and_an_offset(marginals):
    frame = mixed(600)
    frame.loc[:14, "a"], frame.loc[15:29, "b"] = np.linspace(10, 40, 15), np.nan
    options = {"marginals": marginals} if marginals == "monotone" else {}
    fit = sdr.wopg("y ~ .", frame, missing="impute", offset="c", adjust=["g"], **options)
    assert "gaps" in fit.equation().tables
    assert np.quantile(errors(fit), 0.99) < 0.01
    assert errors(fit).max() < 0.02
    assert errors(fit, frame, offset=1.0).max() < 0.02


def test_no_direction_gives_the_base_rate_and_a_missing_cell_no_risk(additive):
    y, x = noise()
    np.testing.assert_allclose(sdr.wopg(y, x, d=0).equation().predict(x), y.mean(), atol=0.003)
    frame, fit = additive
    assert fit.equation().predict(frame.head(2).assign(age=[np.nan, 50])).isna().tolist() == [True, False]


def test_what_no_table_can_hold_is_refused():
    x = np.random.default_rng(0).standard_normal((1500, 3))
    with pytest.raises(ValueError, match="two indices at most; this fit has 3"):
        sdr.wopg(x.prod(axis=1) > 0, x, d=3).equation()
    with pytest.raises(ValueError, match="equation needs the likelihood"):
        sdr.sir(*simulated(), d=1).equation()


def test_names_stay_text():
    y, frame = simulated(200, 2)
    summary = sdr.wopg(y, pd.DataFrame({"=a_$": frame["a"], "<b>": frame["b"]})).equation().summary()
    assert r"=a\_\$" in summary.as_latex()
    assert "&lt;b&gt;" in summary.as_html()
    assert "\n'=a_$," in summary.as_csv()
