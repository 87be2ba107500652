"""One table gives one fit however it arrives, and one refusal names all that is wrong with it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sdrbinary as sdr
from sdrbinary.core.conditions import DataError
from tests.tables import assert_same_sample, design_of, encoded, mixed, real_file, simulated

Y, X = simulated()


def generated(seed, gaps):
    """Columns as lists, with None for a gap, and the levels of those that declare them."""
    rng, n = np.random.default_rng(seed), 80
    columns = {
        "real": rng.standard_normal(n),
        "small": rng.integers(-100, 100, n),
        "flag": rng.random(n) < 0.5,
        "text": rng.choice(["x y", "é", "b"], n),
        "grade": rng.choice(["low", "mid", "high"], n),
    }
    columns = {
        name: [None if gaps and rng.random() < 0.05 else value for value in values.tolist()]
        for name, values in columns.items()
    }
    columns["k"], columns["family"] = rng.integers(1, 4, n).tolist(), [f"f{i % 20}" for i in range(n)]
    columns["y"] = rng.choice(["control", "case"], n).tolist()
    return columns, {"grade": ["low", "none", "mid", "high"], "y": ["control", "case"]}


def in_pandas(columns, levels):
    return pd.DataFrame(columns | {name: pd.Categorical(columns[name], levels[name]) for name in levels})


def in_polars(columns, levels):
    types = {"small": pl.Int8, **{name: pl.Enum(known) for name, known in levels.items()}}
    return pl.DataFrame(columns, schema_overrides=types)


def in_arrow(columns, levels):
    def dictionary(name):
        codes = [None if value is None else levels[name].index(value) for value in columns[name]]
        return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), levels[name], ordered=True)

    whole = pa.table(columns | {name: dictionary(name) for name in levels})
    return pa.concat_tables([whole[:30], whole[30:]])


LIBRARIES = {
    "polars": in_polars,
    "arrow": in_arrow,
    "nullable pandas": lambda *table: in_pandas(*table).convert_dtypes(),
    "pandas on arrow": lambda *table: in_arrow(*table).to_pandas(types_mapper=pd.ArrowDtype),
    "dict of arrow": lambda *table: dict(zip(table[0], in_arrow(*table).columns, strict=True)),
}


@pytest.mark.parametrize("library", LIBRARIES)
@settings(max_examples=6, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32 - 1), st.booleans(), st.sampled_from(["drop", "impute"]), st.booleans())
def test_every_library_gives_the_same_design(library, seed, gaps, missing, by_value):
    frame, other = in_pandas(*generated(seed, gaps)), LIBRARIES[library](*generated(seed, gaps))
    expected = design_of("y ~ .", frame, "k", cluster="family", missing=missing, weight_type="frequency")
    weights, cluster = (other["k"], other["family"]) if by_value else ("k", "family")
    found = design_of("y ~ .", other, weights, cluster=cluster, missing=missing, weight_type="frequency")
    assert (found.names, found.classes) == (expected.names, ("control", "case"))
    assert_same_sample(found, expected)
    np.testing.assert_allclose(encoded(expected, other), encoded(expected, frame))
    assert design_of(other["y"], frame[["real"]]).classes == ("control", "case")


def test_lazy_frames_batches_and_arrays_give_the_same_fit():
    columns, levels = generated(0, True)
    frame, options = in_pandas(columns, levels), {"d": 1, "missing": "impute"}
    expected = sdr.sir("y ~ real + small + flag + text", frame, **options).predict().to_numpy()
    for table in (
        in_polars(columns, levels).lazy(),
        in_arrow(columns, levels).combine_chunks().to_batches()[0],
    ):
        fit = sdr.sir("y ~ real + small + flag + text", table, **options)
        np.testing.assert_allclose(fit.predict(table), expected)
    array = frame[["real", "small", "flag", "text"]].to_numpy()
    np.testing.assert_allclose(sdr.sir(frame["y"], array, **options).predict(array), expected)


def test_one_refusal_names_every_bad_column_and_one_correction_is_enough():
    rows = np.arange(150)
    frame = mixed().assign(
        PassengerId=rows + 1,
        name=[f"guest {k}" for k in rows],
        ticket=[f"PC {k}" if k % 4 == 0 else str(9000 + k) for k in rows],
        cabin=[f"C{k}" if k % 5 == 0 else None for k in rows],
        fare=[*map(str, rows[:-1] / 4), "?"],
        booked=pd.date_range("2020-01-01", periods=150),
        blank=np.nan,
        ratio=np.r_[np.inf, np.ones(149)],
        outcome=lambda table: table["y"].map({0: "lived", 1: "died"}),
    )
    with pytest.raises(DataError, match="9 problems") as caught:
        design_of("y ~ .", frame)
    kinds = {problem.column: problem.kind for problem in pickle.loads(pickle.dumps(caught.value)).problems}
    assert kinds == {
        "PassengerId": "named as identifier",
        **dict.fromkeys(["name", "ticket", "cabin"], "identifier"),
        "fare": "stray text",
        "booked": "dates",
        "blank": "empty",
        "ratio": "infinite",
        "outcome": "response in predictors",
    }
    mended = frame.drop(columns=list(kinds)).assign(fare=pd.to_numeric(frame["fare"], errors="coerce"))
    assert len(design_of("y ~ .", mended).rows) == 149


def test_the_culprit_is_quoted_even_from_a_dropped_row():
    with pytest.raises(DataError, match="'oops'"):
        design_of(Y.mask(Y.index == 0), X.assign(age=["oops", *map(str, range(149))]))


def test_a_nearly_empty_column_is_blamed_for_the_rows_that_it_costs():
    with pytest.raises(DataError, match=r"Only 1 of 150 rows are left \(note: 149") as caught:
        design_of(Y, X.assign(note=[0.0, *[np.nan] * 149]))
    assert caught.value.problems[-1].column == "note"


@pytest.mark.parametrize(
    ("y", "x"),
    [
        (Y, X.assign(y=Y)),
        (Y.to_numpy(), np.column_stack([X, 2 - Y])),
        (Y.map({0: "no", 1: "yes"}), pl.DataFrame({"a": X["a"].to_numpy(), "ill": Y.to_numpy() > 0})),
        (np.arange(150) % 3, X.assign(subtype=list("pqr") * 50)),
        ("y ~ .", X.assign(y=Y, label=Y.map({0: "no", 1: "yes"}))),
    ],
)
def test_the_response_left_among_the_predictors(y, x):
    with pytest.raises(DataError, match="is also a column"):
        design_of(y, x)


def test_a_column_may_follow_the_response_closely_or_by_chance():
    assert len(design_of(Y, X.assign(test=Y.mask(Y.index == 1, 1 - Y))).names) == 5
    assert len(design_of(np.arange(150) % 3, X.assign(last=np.arange(150) % 3 == 2)).names) == 5
    assert len(design_of([0, 0, 1, 1], [[0], [0], [1], [1]]).names) == 1


@pytest.mark.parametrize("counter", [np.arange(1.0, 151), np.arange(150)[::-1], np.arange(150) * 6 // 5])
def test_a_row_counter_draws_a_warning_in_an_array_too(counter):
    with pytest.warns(sdr.DataWarning, match="numbers the rows .* 'x5'") as caught:
        sdr.sir(Y, np.column_stack([X, counter]), d=1)
    assert caught[0].message.kind == "row counter"


def test_the_warning_says_when_the_dropped_rows_hold_many_of_the_events():
    x = simulated(1000)[1]
    y = np.arange(1000) < 100

    def caution(events):
        gaps = np.r_[:events, 100 : 140 - events]
        return design_of(y, x.assign(a=x["a"].mask(x.index.isin(gaps)))).cautions[0]

    assert "4% of the table and hold 16% of its events" in str(caution(16))
    assert (caution(16).kind, caution(5).kind) == ("dropped unevenly", "dropped")


@pytest.mark.parametrize("right", ["a + g", "a * g", "a + C(g, contr.sum)"])
@pytest.mark.parametrize("how", ["declared", "dropped", "weightless"])
def test_a_level_without_rows_gets_the_average_effect(right, how):
    frame, weight = mixed().astype({"g": object}), np.arange(150) % 3 + 1.0
    if how == "declared":
        frame["g"] = pd.Categorical(frame["g"], ["rare", "u", "v", "w"])
    else:
        frame.loc[0, ["g", "a"]], weight[0] = ("rare", np.nan if how == "dropped" else 0.0), how == "dropped"
    design = design_of(f"y ~ {right}", frame, weight, weight_type="frequency")
    shares = pd.Series(design.weights).groupby(design.frame["g"].astype(str).to_numpy()).sum()
    new = encoded(design, pd.DataFrame({"a": 1.5, "g": ["u", "v", "w", "rare"]}))
    np.testing.assert_allclose(new[3], np.average(new[:3], axis=0, weights=shares), atol=1e-12)


@pytest.mark.parametrize(
    ("known", "new", "is_slip"),
    [
        *((["north", "south"], new, True) for new in ("North", "north ", "nroth", "nort", "souht", "sooth")),
        ([1, 2], "1", True),
        (["north", "south"], "west", False),
        (["site 10", "site 22"], "site 11", False),
        (["type I", "type V"], "type II", False),
        (["siteA", "siteB"], "siteC", False),
    ],
)
def test_a_new_level_is_told_from_a_misspelling(known, new, is_slip):
    design, rows = design_of(Y, X.assign(g=pd.Categorical(known * 75))), X[:1].assign(g=new)
    with pytest.raises(DataError, match="not seen"):
        encoded(design, rows)
    if is_slip:
        with pytest.raises(DataError, match="meant to be"):
            encoded(design, rows, new_levels=True)
    else:
        with pytest.warns(sdr.DataWarning, match="average effect"):
            assert encoded(design, rows, new_levels=True)[0, -1] == pytest.approx(0)


@pytest.mark.parametrize("right", [".", "a + b + log(c + 9) + C(g)"])
def test_only_the_predictors_in_use_are_needed(right):
    frame = mixed(2000)
    fit = sdr.wopg(f"y ~ {right}", frame)
    assert fit.selected == ["a", "b"]
    for new in (frame[["b", "a"]], frame.assign(c=np.nan, g="new"), frame.assign(c="?")):
        np.testing.assert_allclose(fit.predict(new), fit.predict())
        np.testing.assert_allclose(fit.transform(new), fit.transform(), atol=1e-12)


def test_a_fit_on_an_array_does_not_take_names_from_zero_for_its_own():
    design = design_of(Y, X.to_numpy())
    used = np.array([True, True, False, False])
    for new in (X.set_axis(["x0", "x1", "x2", "x3"], axis=1), X[["b", "a"]].set_axis(["x2", "x1"], axis=1)):
        np.testing.assert_allclose(
            design.covariates(new, used)[0].x, encoded(design, None) * used, atol=1e-12
        )


def test_a_fit_does_not_change_with_the_table():
    values, weight, offset = X.to_numpy(copy=True), np.full(150, 2.0), np.linspace(0, 1, 150)
    values[:, 3] = values[:, 3] > 0
    frame, before = pd.DataFrame(values, columns=list("abcd"), copy=False), values.copy()
    design = design_of(Y, frame, weight, offset=offset, adjust="c", weight_type="frequency")
    values[:], weight[:], offset[:] = 7, 7, 7
    np.testing.assert_allclose(design.frame[list("abcd")], before, atol=1e-12)
    np.testing.assert_array_equal(design.frame["d"], before[:, 3])
    assert (design.weights.max(), design.table.offset.max()) == (2, 1)


@pytest.mark.parametrize(
    "rewrite", [lambda text: text.replace("\r", ""), lambda text: f"\ufeff{text}\r\n\r\n"]
)
def test_coimbra_is_read_with_other_line_endings(rewrite, tmp_path):
    text = real_file("coimbra").read_bytes().decode()
    (tmp_path / "copy.csv").write_bytes(rewrite(text).encode())
    assert sdr.datasets.fetch_coimbra(tmp_path / "copy.csv").shape == (116, 10)
    (tmp_path / "copy.csv").write_bytes(text.replace("23.5", "23.6", 1).encode())
    with pytest.raises(ValueError, match="not the Coimbra table"):
        sdr.datasets.fetch_coimbra(tmp_path / "copy.csv")
