"""What people bring gives the same prepared data, or an error that names the cause."""

import datetime
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

from sdrbinary.design import ModelMatrix, read_arguments
from tests.tables import assert_same_sample, design_of, encoded, mixed, model_matrix, simulated

Y, X = simulated()
PLAIN = design_of(Y, X)
WORDS = Y.map({0: "no", 1: "yes"})


@pytest.mark.parametrize(
    ("y", "event"),
    [
        (Y + 1, 2),
        (2 * Y.to_numpy() - 1, 1),
        (Y.astype(float), 1.0),
        (Y.to_numpy(dtype=">i4"), 1),
        (Y.astype(bool), True),
        (Y.astype("boolean"), True),
        (Y.astype("Int64"), 1),
        (WORDS, "yes"),
        (WORDS.astype("string"), "yes"),
        (WORDS.tolist(), "yes"),
        (WORDS.to_numpy(dtype=str), "yes"),
        (pd.Categorical.from_codes(2 * Y, ["z", "unused", "a"]), "a"),
        (Y.to_frame(), 1),
        (Y.to_numpy()[:, None], 1),
        (pl.Series("y", WORDS.tolist()), "yes"),
        (pl.Series("y", Y.map({0: "z", 1: "a"}).tolist(), dtype=pl.Enum(["z", "a"])), "a"),
    ],
)
def test_any_two_labels(y, event):
    design = design_of(y, X)
    assert_same_sample(design, PLAIN)
    assert design.classes[1] == event


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 150, r"one class: 'a' \(150 rows\)"),
        (
            ["Yes"] * 100 + ["yes "] * 1 + ["No"] * 49,
            r"'Yes' \(100 rows\), 'No' \(49 rows\), 'yes ' \(1 row\)",
        ),
        (np.linspace(0, 1, 150), r"^The response has 150 values: 0.0 \(1 row\).*continuous"),
        ([0] * 149 + [1], r"0 \(149 rows\), 1 \(1 row\)"),
        ([np.nan] * 150, "wholly empty"),
        (np.r_[Y[:-1], np.inf], "inf"),
        (np.r_[np.zeros(75), np.full(75, np.inf)], "infinite"),
        (Y[:-1], "149 and 150"),
        (Y[::-1], "indexes .* disagree"),
        (np.ones((150, 2)), "single column"),
    ],
)
def test_a_bad_response_is_described(y, message):
    with pytest.raises(ValueError, match=message):
        design_of(y, X)


@pytest.mark.parametrize(
    ("first", "second"), [(X, Y), (X.to_numpy(), Y.tolist()), (X["a"], Y), (mixed(), "y ~ .")]
)
def test_swapped_arguments(first, second):
    with pytest.raises(ValueError, match="swapped"):
        design_of(first, second)


def test_the_table_is_passed_once():
    assert read_arguments("y ~ .", None, data=mixed()).predictors.shape == (150, 4)
    for arguments in [("y ~ .", None), ("y ~ .", mixed(), mixed()), (Y, None, X)]:
        with pytest.raises(TypeError):
            read_arguments(*arguments)


WHOLE = np.rint(X.to_numpy() * 10)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.int8),
        lambda x: x.astype(np.float32),
        lambda x: x.astype(object),
        np.asfortranarray,
        read_only,
        np.ma.masked_invalid,
        lambda x: x.tolist(),
        lambda x: dict(zip("abcd", x.T, strict=True)),
        lambda x: pd.DataFrame(x).to_records(index=False),
        lambda x: pd.DataFrame(x).astype("Int64"),
        lambda x: pd.DataFrame(x).map(Decimal),
        lambda x: pd.DataFrame(x).astype(pd.SparseDtype(float, 0.0)),
        lambda x: pl.DataFrame(x, orient="row"),
        scipy.sparse.csr_matrix,
        scipy.sparse.coo_array,
    ],
)
def test_any_container(convert):
    source = WHOLE.copy()
    design = design_of(Y, convert(source))
    assert_same_sample(design, design_of(Y, WHOLE))
    np.testing.assert_allclose(encoded(design, convert(source)), encoded(design, None), atol=1e-12)
    np.testing.assert_array_equal(source, WHOLE)


@pytest.mark.parametrize("change", [lambda a: a + 1e9, lambda a: a * 1e-200, lambda a: a * 1e200])
def test_extreme_units(change):
    assert_same_sample(design_of(Y, X.assign(a=change(X["a"]))), PLAIN, atol=1e-6)


def test_missing_cells_drop_rows_and_are_counted():
    frame = mixed().astype({"a": "Float64", "y": float})
    frame.loc[3, "a"], frame.loc[5, "g"], frame.loc[7, "y"] = pd.NA, None, np.nan
    frame.loc[9] = None
    design = design_of("y ~ .", frame)
    assert_same_sample(design, design_of("y ~ .", mixed().drop([3, 5, 7, 9])))
    assert design.n_missing == 4
    assert "Dropped 4 of 150 rows" in design.notes[0]
    assert np.flatnonzero(np.isnan(encoded(design, frame)[:, 0])).tolist() == [3, 5, 9]
    with pytest.raises(ValueError, match=r"4 rows \(y: 2, a: 2, g: 2"):
        design_of("y ~ .", frame, missing="raise")


def test_polars_nulls_and_categories():
    frame = mixed().astype({"g": object})
    frame.loc[5, "g"] = None
    polars = pl.DataFrame({name: column.tolist() for name, column in frame.items()})
    polars = polars.with_columns(pl.col("g").cast(pl.Categorical))
    assert_same_sample(design_of("y ~ .", polars), design_of("y ~ .", frame))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.nan, "Every value is missing .* 'odd'"),
        (None, "Every value is missing .* 'odd'"),
        ([*range(149), -np.inf], "'odd' is infinite in row 149"),
        ([str(k % 9) for k in range(149)] + ["?"], r"'odd' holds numbers .* '\?'"),
        ([*range(149), "n.d."], r"'odd' holds numbers .* 'n.d.'"),
        ([f"{k % 7},5" for k in range(150)], "'odd' holds numbers .* '0,5'"),
        (pd.Categorical([str(k % 30) for k in range(149)] + ["?"]), r"'odd' holds numbers .* '\?'"),
        ([f"P{k:03}" for k in range(150)], "'odd' looks like an identifier.* 'P000'"),
        (pd.Categorical([f"P{k:03}" for k in range(150)]), "'odd' looks like an identifier"),
        (pd.date_range("2020-01-01", periods=150), "'odd' holds dates .*2020-01-01"),
        (pd.to_timedelta(range(150), unit="D"), "'odd' holds dates or times"),
        ([datetime.date(2020, 1, 1 + k % 3) for k in range(150)], "'odd' holds dates"),
        ([f"0{1 + k % 3}/02/2020" for k in range(150)], "'odd' holds dates .*/02/2020"),
        (np.arange(150) * 1j, "'odd' holds complex"),
        ([[k % 2] for k in range(150)], "'odd' must hold one number or label"),
    ],
)
def test_a_column_that_is_no_predictor_is_named(values, message):
    with pytest.raises(ValueError, match=message):
        design_of(Y, X.assign(odd=values))


def test_whole_number_identifiers_are_told_from_measurements():
    for name in ("id", "patient_ID", "PassengerId", "Unnamed: 0"):
        with pytest.raises(ValueError, match="identifier"):
            design_of(Y, X.assign(**{name: range(150)}))
    with pytest.raises(ValueError, match="identifier"):
        design_of(Y, X.assign(id=[np.nan, *range(149)]))
    assert design_of(Y, X.assign(acid=range(0, 300, 2), site_id=np.arange(150) % 3, index=X["a"])).notes == ()
    assert "'subject'" in design_of(Y, X.assign(subject=range(150, 0, -1))).notes[0]


def test_many_levels_need_the_categorical_dtype():
    y, frame = simulated(600)
    labels = [f"town {k % 120}" for k in range(600)]
    with pytest.raises(ValueError, match=r"120 different values.*astype\('category'\)"):
        design_of(y, frame.assign(town=labels))
    assert len(design_of(y, frame.assign(town=pd.Categorical(labels))).names) == 4 + 119


def test_categories_become_dummies_of_one_term():
    frame = mixed().assign(doors=["2", "3", "5more"] * 50)
    frame["g"] = pd.Categorical(frame["g"], ["w", "unused", "u", "v"])
    design = design_of("y ~ .", frame)
    assert design.names == ("a", "b", "c", "g[T.u]", "g[T.v]", "doors[T.3]", "doors[T.5more]")
    assert design.sample.term.tolist() == [0, 1, 2, 3, 3, 4, 4]
    np.testing.assert_allclose(design.means[3], (frame["g"] == "u").mean())
    assert_same_sample(design, design_of(frame["y"], frame.drop(columns="y")))


def test_constant_columns_are_set_aside_by_name():
    rounding = np.where(Y == 1, 0.1 + 0.2, 0.3)
    design = design_of(Y, X.assign(one=1, word="same", rounding=rounding))
    assert_same_sample(design, PLAIN)
    assert "'one', 'word', 'rounding'" in design.notes[0]
    with pytest.raises(ValueError, match="Every predictor is constant"):
        design_of(Y, np.ones((150, 2)))


@pytest.mark.parametrize("names", [["a", "b", "a", "c"], [1, "1", 2, 3]])
def test_duplicate_names(names):
    with pytest.raises(ValueError, match="Duplicate column names"):
        design_of(Y, X.set_axis(names, axis=1))


def test_new_data_are_matched_by_name():
    frame = mixed()
    design = design_of("y ~ .", frame)
    expected = encoded(design, None)
    for new in (frame.iloc[:5, ::-1].assign(extra="?"), frame[:1], frame.iloc[0], frame.iloc[0].to_dict()):
        scores = encoded(design, new)
        np.testing.assert_allclose(scores, expected[: len(scores)])
    assert encoded(design, frame[:0]).shape == (0, 5)
    for new, message in [
        (frame.drop(columns="b"), "lack 1 column: 'b'"),
        (frame.assign(g="new"), "'g' has levels .* 'new'"),
        (frame.assign(a="?"), r"'a' must hold numbers, but it holds '\?'"),
        (frame.assign(c=np.inf), "'c' is infinite"),
        (pd.concat([frame, frame["a"]], axis=1), "Duplicate"),
        (np.zeros((3, 7)), "7 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            encoded(design, new)


def test_a_flat_vector_is_one_row_unless_there_is_one_predictor():
    assert encoded(PLAIN, np.zeros(4)).shape == (1, 4)
    assert encoded(PLAIN, np.zeros((4, 4))).shape == (4, 4)
    assert encoded(design_of(Y, X["a"]), X["a"][:4]).shape == (4, 1)


def test_weights_are_repeats_however_they_are_passed():
    weight = np.arange(150) % 3
    repeated = design_of(Y.repeat(weight), X.loc[X.index.repeat(weight)], weight_type="frequency")
    frame = X.assign(y=Y, w=weight)
    for arguments in (
        (Y, X, weight),
        (Y, X, pd.Series(weight)),
        (Y, X.assign(w=weight), "w"),
        ("y ~ .", frame, "w"),
        ("y ~ .", frame, frame["w"]),
    ):
        design = design_of(*arguments, weight_type="frequency")
        assert_same_sample(design, repeated)
        assert design.index.tolist() == np.flatnonzero(weight).tolist()


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (-np.ones(150), "not negative"),
        (np.r_[np.inf, np.ones(149)], "finite"),
        (np.zeros(150), "all zero"),
        (np.ones(149), "149 and 150"),
        (Y.to_numpy(), "one class"),
        (pd.Series(1.0, index=range(1, 151)), "indexes"),
        ("w", "not a column"),
        (2, "one value per row"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        design_of(Y, X, weights)


def test_a_model_matrix_keeps_its_terms():
    design = design_of(Y, ModelMatrix(X.to_numpy(), ["a", "gv", "gw", "b"], ["a", "g", "g", "b"]))
    np.testing.assert_allclose(model_matrix(design), X, atol=1e-12)
    assert design.sample.term.tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize(
    "table",
    [scipy.sparse.coo_array((10**6, 10**4)), np.broadcast_to(0.0, (100, 10**7))],
    ids=["tall", "wide"],
)
def test_too_large_a_table_is_refused_before_it_is_copied(table):
    y = np.arange(table.shape[0]) % 2
    tracemalloc.start()
    try:
        with pytest.raises(MemoryError, match=r"too large.* GB"):
            design_of(y, table)
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()


def test_preparing_a_table_holds_about_two_copies():
    y, frame = simulated(50_000, 20)
    tracemalloc.start()
    try:
        design_of(y, frame)
        assert tracemalloc.get_traced_memory()[1] < 2.6 * frame.to_numpy().nbytes
    finally:
        tracemalloc.stop()
