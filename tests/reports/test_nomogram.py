"""The nomogram: one axis for each variable, in its own units, from which a reader gets the fit's risk."""

import numpy as np
import pandas as pd
import pytest

import sdrbinary as sdr
from tests.reports.reader import collisions, read_risks
from tests.tables import simulated


def clinic(seed, n=1500):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "dose": rng.lognormal(2, 1, n),
            "age": rng.uniform(20, 80, n),
            "site": rng.choice(["north", "south", "west"], n),
            "visits": rng.poisson(3, n),
            "marker": rng.normal(50, 10, n),
        }
    )
    gap = rng.random(n) < 0.2
    log_odds = np.log(frame["dose"]) + ((frame["age"] - 50) / 20) ** 2 + (frame["site"] == "west") - 4.5
    log_odds += 0.3 * frame["visits"] + np.where(gap, 1.5, (frame["marker"] - 50) / 15)
    return frame.assign(marker=frame["marker"].mask(gap), y=(log_odds + rng.logistic(size=n) > 0) * 1)


@pytest.fixture(scope="module")
def coded():
    formula = "y ~ np.log(dose) + bs(age, df=4) + C(site, Sum) + visits + marker"
    return sdr.wopg(formula, clinic(0), missing="impute", select=False, d=1)


def test_each_variable_has_one_axis_in_its_own_units(coded):
    rulers = coded.plot_data("nomogram").rulers[1:-2]
    marks = {ruler.label: ruler.labels for ruler in rulers}
    assert sorted(ruler.label for ruler in rulers) == ["age", "dose", "marker", "site", "visits"]
    assert next(ruler for ruler in rulers if ruler.label == "age").curve is not None  # it turns back
    assert sorted(marks["site"]) == ["north", "south", "west"]
    assert max(map(float, marks["dose"])) > 100
    assert all(label.isdigit() for label in marks["visits"])
    assert [name for name, labels in marks.items() if "missing" in labels] == ["marker"]


def test_a_reader_gets_the_risk_of_new_rows_through_transforms_and_gaps(coded):
    fitted, new = clinic(0), clinic(1, 400)
    numbers = ["dose", "age", "visits", "marker"]
    new[numbers] = new[numbers].clip(fitted[numbers].min(), fitted[numbers].max(), axis=1)
    assert np.abs(read_risks(coded.plot_data("nomogram"), new) - coded.predict(new)).max() < 0.02


@pytest.mark.parametrize("case", ["additive", "bent", "shifted"])
def test_a_reader_gets_the_risk_whatever_the_link(request, case):
    frame, fit = request.getfixturevalue(case)
    assert np.abs(read_risks(fit.plot_data("nomogram"), frame[:400]) - fit.predict()[:400]).max() < 0.02


def test_a_step_far_cells_an_adjusting_factor_and_an_offset():
    frame = clinic(2).assign(offset=np.linspace(-1, 1, 1500), marker=lambda f: f["marker"].fillna(9999))
    fit = sdr.wopg("y ~ dose + I(age > 65) + marker + site", frame, adjust=["site"], offset="offset", d=1)
    assert np.abs(read_risks(fit.plot_data("nomogram"), frame) - fit.predict()).max() < 0.02


def test_levels_too_close_for_one_line_are_stacked_and_stay_legible():
    frame = clinic(3).dropna()
    frame["ward"] = [f"the ward numbered {k % 12}" for k in range(len(frame))]
    fit = sdr.wopg("y ~ dose + bs(age, df=4) + ward", frame, select=False, d=1)
    chart = fit.plot_data("nomogram")
    assert [len(ruler.labels) for ruler in chart.rulers if ruler.label == "ward" and ruler.is_stacked] == [12]
    assert np.abs(read_risks(chart, frame) - fit.predict()).max() < 0.02
    assert collisions(fit.plot("nomogram").figure) == []


def test_what_no_chart_can_hold_is_refused_with_a_remedy():
    with pytest.raises(ValueError, match=r"a link of 2 indices.*with_dimension\(1\)"):
        sdr.wopg(*sdr.datasets.make_model("IV", 400, 4, rotate=True)[:2], d=2).plot("nomogram")
    x = np.random.default_rng(0).standard_normal((300, 35))
    with pytest.raises(ValueError, match=r"uses 35\. Fit with max_terms"):
        sdr.wopg(x.sum(axis=1) > 0, x, d=1, select=False).plot("nomogram")
    with pytest.raises(ValueError, match=r'plot\("terms"\) needs the likelihood'):
        sdr.sir(*simulated(), d=1).plot("terms")
