"""Inputs that are easy to misread without a sign: other libraries' columns, neighbouring rows, contrasts."""

import dask.dataframe as dd
import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm

import sdrbinary as sdr
from tests.tables import assert_same_sample, design_of, model_matrix, simulated

Y, X = simulated(400, 3)
ROWS = np.arange(400)
WORDS = np.where(Y, "case", "control")


def test_a_dask_column_keeps_its_categories():
    y = pd.Series(pd.Categorical(WORDS, ["control", "case"]))
    assert design_of(dd.from_pandas(y, 3), dd.from_pandas(X, 2)).classes == ("control", "case")
    later_first = pd.Series(np.sort(WORDS)[::-1])
    assert design_of(dd.from_pandas(later_first, 4).astype("category"), X).classes == ("case", "control")


def test_dask_rows_are_paired_by_their_index():
    backwards = dd.from_pandas(X[::-1], 2, sort=False)
    for fit in (lambda: design_of(Y, backwards), lambda: sdr.WOPG().fit(backwards, Y)):
        with pytest.raises(ValueError, match="indexes of y and the predictors disagree"):
            fit()
    with pytest.raises(ValueError, match="indexes of weights"):
        design_of(Y, X, backwards["a"].abs())


@pytest.mark.parametrize("first", ["case", "control"])
def test_the_first_row_does_not_order_an_arrow_dictionary(first):
    words = pa.array([first, *WORDS[1:]]).dictionary_encode()
    table = pa.table({"y": words, "a": X["a"].to_numpy()})
    for y, x in ((words, X), ("y ~ a", table), ("y ~ a", table.to_pandas(types_mapper=pd.ArrowDtype))):
        assert design_of(y, x).classes == ("case", "control")


def test_categories_that_pandas_wrote_to_arrow_keep_their_order():
    table = pa.Table.from_pandas(X.assign(y=pd.Categorical(WORDS, ["control", "case"])))
    assert design_of("y ~ .", table).classes == ("control", "case")


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table])
def test_long_identifiers_beside_a_null_stay_distinct(library):
    ids = [None, *(2 * 10**16 + ROWS[1:] // 2).tolist()]
    table = library({"y": Y.to_numpy(), "a": X["a"].to_numpy(), "id": ids})
    for cluster in ("id", table["id"]):
        assert design_of("y ~ a", table, cluster=cluster).n_clusters == 200
    with pytest.raises(ValueError, match="lost their last digits"):
        design_of(Y, X, cluster=np.array(ids, dtype=float))


def test_a_nested_polars_column_matters_only_if_it_is_used():
    table = pl.DataFrame({"y": Y.to_numpy(), "a": X["a"].to_numpy(), "s": [{"u": 1, "v": 2}] * 400})
    assert_same_sample(design_of("y ~ a", table), design_of(Y, X[["a"]]))
    with pytest.raises(ValueError, match="'s' must hold one number or label"):
        design_of("y ~ .", table)


@pytest.mark.parametrize("gap", ["a", "b", "y"])
@pytest.mark.parametrize("term", ["lag(a)", "I(a.diff())", "I(a.rolling(3).mean())", "I(a.cumsum())"])
def test_a_term_that_reads_its_neighbours_has_formulaics_values(term, gap):
    frame = X.assign(y=Y)
    frame[gap] = frame[gap].mask(ROWS % 50 == 7)
    design = design_of(f"y ~ {term} + b", frame)
    expected = formulaic.model_matrix(f"y ~ 0 + {term} + b", frame).rhs
    assert design.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(model_matrix(design), expected, atol=1e-10)


def test_the_response_may_read_its_neighbours_too():
    frame = X.assign(y=Y.mask(ROWS == 7))
    design, expected = design_of("I(y.shift(-1)) ~ a", frame), frame["y"].shift(-1).dropna()
    assert design.index.tolist() == expected.index.tolist()
    assert design.sample.label[design.row_map].tolist() == expected.tolist()


def test_the_reference_class_of_the_response_is_honoured():
    frame = X.assign(y=WORDS)
    for written in ("Treatment('control')", "contr.treatment('control')", "contr.SAS"):
        assert design_of(f"C(y, {written}) ~ a", frame).classes == ("control", "case")
    with pytest.raises(ValueError, match="has contrasts"):
        design_of("C(y, contr.sum) ~ a", frame)


def test_the_null_model_keeps_the_offset():
    known, counts = X["a"].to_numpy() + X["b"].to_numpy(), ROWS % 3 + 1
    fit = sdr.wopg(Y, X[["c"]], offset=known, weights=counts, weight_type="frequency")
    null = sm.GLM(Y, np.ones(400), sm.families.Binomial(), offset=known, freq_weights=counts).fit()
    assert fit.llnull == pytest.approx(null.llf)
    assert abs(fit.prsquared) < 0.01
