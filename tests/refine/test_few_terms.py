"""`max_terms`, and the path of terms behind it."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

import sdrbinary as sdr
from tests.refine.designs import drawn, normal


def assays(n, rng):
    """Thirty correlated columns, of which three drive the outcome."""
    table = normal(n, 30, rng) + rng.standard_normal((n, 1))
    return drawn(table.eval("1.5 * x3 - 1.2 * x11 + 0.9 * x20"), rng), table


def test_the_path_starts_with_the_causes_and_then_levels_off():
    y, table = assays(1000, np.random.default_rng(80))
    kept = sdr.wopg(y, table, select=False).term_path(8)["kept"]
    assert set(kept.index[:3]) == {"x3", "x11", "x20"}
    assert kept.iloc[1] < 0.9 < kept.iloc[2] and len(kept) == 8
    assert kept.is_monotonic_increasing and kept.max() <= 1


def test_a_few_terms_predict_as_well_as_the_many_that_they_were_chosen_from():
    y, table = assays(4400, np.random.default_rng(81))
    full, small = (sdr.wopg(y[:400], table[:400], max_terms=k) for k in (None, 3))
    assert small.selected == ["x3", "x11", "x20"]
    assert (
        log_loss(y[400:], small.predict(table[400:])) < log_loss(y[400:], full.predict(table[400:])) + 0.005
    )


def test_two_terms_that_act_only_through_their_product_come_before_weak_ones():
    rng = np.random.default_rng(82)
    table = normal(2000, 8, rng)
    y = drawn(table.eval("2 * x0 * x1 + 0.35 * (x2 + x3 + x4)"), rng)
    assert sdr.wopg(y, table, max_terms=2).selected == ["x0", "x1"]


def test_the_terms_that_keep_and_adjust_name_do_not_count():
    y, table = assays(800, np.random.default_rng(83))
    assert sdr.wopg(y, table, max_terms=2, keep=["x7"], adjust=["x20"]).selected == ["x3", "x7", "x11"]


def test_terms_chosen_from_a_wide_table_give_no_false_certainty():
    rng = np.random.default_rng(84)
    factor = rng.standard_normal((2060, 1))
    X, y = 0.5 * factor + rng.standard_normal((2060, 500)), drawn(2 * factor[:, 0], rng)
    fit = sdr.wopg(y[:60], X[:60], max_terms=5)
    assert 0 < len(fit.selected) <= 5
    assert log_loss(y[60:], fit.predict(X[60:])) < np.log(2) + 0.03


@pytest.mark.parametrize("study", ["weights", "clusters", "classes", "monotone"])
def test_the_limit_works_with_other_options(study):
    rng = np.random.default_rng(85)
    y, table = assays(900, rng)
    options = {
        "weights": {"weights": rng.uniform(0.5, 2, 900)},
        "clusters": {"cluster": rng.integers(90, size=900)},
        "monotone": {"marginals": "monotone"},
    }
    y = y + (study == "classes") * drawn(table.eval("2 * x3 - 2 * x11"), rng)
    assert sdr.wopg(y, table, max_terms=2, **options.get(study, {})).selected == ["x3", "x11"]


def test_more_directions_than_the_terms_can_hold_are_refused():
    y, table = assays(300, np.random.default_rng(86))
    with pytest.raises(ValueError, match="max_terms"):
        sdr.wopg(y, table, max_terms=1, d=2)
