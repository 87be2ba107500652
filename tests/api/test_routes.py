"""A table means the same by every route, and new rows unlike the fitted ones are pointed out."""

import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sdrbinary as sdr
from tests.tables import design_of

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.standard_normal((400, 2)), columns=["a", "noise"]).assign(
    nodes=RNG.integers(0, 35, 400),
    flag=RNG.random(400) < 0.5,
    w=RNG.uniform(1, 3, 400),
    ward=np.arange(400) // 8,
)
FRAME["y"] = (FRAME["a"] + FRAME["nodes"] / 8 + 2 * FRAME["flag"] + RNG.logistic(size=400) > 3).astype(int)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("firsts", [("yes", "yes"), ("yes", "no"), ("no", "no")])
@pytest.mark.parametrize("writer", ["polars", "arrow"])
def test_labels_from_files_do_not_depend_on_the_first_rows(tmp_path, writer, firsts):
    text = FRAME.assign(y=np.where(FRAME["y"], "yes", "no"), g=np.where(FRAME["flag"], "v", "u"))
    for k, first in enumerate(firsts):
        part = text[k::2].sort_values(["y", "g"], ascending=first == "no")
        if writer == "polars":
            pl.from_pandas(part).cast({"y": pl.Categorical, "g": pl.Categorical}).write_parquet(
                tmp_path / f"{k}.parquet"
            )
        else:
            labels = {name: pa.array(part[name].tolist()).dictionary_encode() for name in "yg"}
            pq.write_table(pa.table({"a": part["a"].to_numpy(), **labels}), tmp_path / f"{k}.parquet")
    lazy = dd.read_parquet(tmp_path)
    fits = [
        sdr.wopg("y ~ a + g", table, d=1)
        for table in (lazy, pl.scan_parquet(tmp_path), pq.read_table(tmp_path))
    ]
    fits += [
        sdr.wopg(lazy["y"], lazy[["a", "g"]], d=1),
        sdr.WOPG(d=1).fit(lazy[["a", "g"]], lazy["y"]).results_,
    ]
    assert {(fit.classes, *fit.loadings.index) for fit in fits} == {(("no", "yes"), "a", "g[T.v]")}


@pytest.mark.filterwarnings("ignore::sdrbinary.DataWarning")
@pytest.mark.parametrize("term", ["flag", "C(flag)", "I(flag == True)", "flag:a"])
def test_flags_with_gaps_are_scored_alike_in_pandas_and_in_dask(term):
    frame = FRAME.assign(flag=FRAME["flag"].astype(object).mask(FRAME.index % 9 == 0, None))
    fit = sdr.wopg(f"y ~ a + {term}", frame, select=False, d=1)
    np.testing.assert_allclose(fit.predict(dd.from_pandas(frame, 3)).compute(), fit.predict(frame))


def test_partitions_that_dask_would_fuse_stay_paired(tmp_path):
    wide = FRAME.join(pd.DataFrame(RNG.standard_normal((400, 20))).add_prefix("x"))
    dd.from_pandas(wide, 8).to_parquet(tmp_path, write_index=False)
    y, x = dd.read_parquet(tmp_path, columns=["y"])["y"], dd.read_parquet(tmp_path).drop(columns="y")
    assert y.optimize().npartitions < x.optimize().npartitions
    assert sdr.wopg(y, x).selected == sdr.wopg("y ~ .", wide).selected
    fit = sdr.wopg("y ~ a", wide, offset="w")
    np.testing.assert_allclose(
        fit.predict(x, offset=x["noise"]).compute(), fit.predict(wide, offset=wide["noise"])
    )


def test_a_predictor_may_equal_the_response_only_where_chance_can_explain_it():
    few = FRAME[:24].assign(y=np.arange(24) < 2)
    assert "copy" in design_of("y ~ a + copy", few.assign(copy=few["y"])).names
    with pytest.raises(ValueError, match="also a column of the predictors"):
        design_of("y ~ a + copy", FRAME[:40].assign(copy=FRAME["y"]))


def test_a_rescaled_or_relabelled_column_of_the_design_leaves_the_dot():
    names = design_of("y ~ .", FRAME, FRAME["w"] / 2, cluster=FRAME["ward"].astype(str)).names
    assert names == ("a", "noise", "nodes", "flag")
    assert "a" in design_of("y ~ .", FRAME, np.exp(FRAME["a"])).names


@pytest.mark.parametrize("left", ["Surv(nodes, y)", "survival::Surv(nodes, event=y)"])
def test_a_censored_time_is_refused_with_the_recipe(left):
    for table in (FRAME, dd.from_pandas(FRAME, 2)):
        with pytest.raises(ValueError, match="censoring weights as sampling weights"):
            sdr.wopg(f"{left} ~ .", table)
    with pytest.raises(ValueError, match="censoring weights as sampling weights"):
        sdr.wopg(np.rec.fromarrays([FRAME["flag"], FRAME["w"]]), FRAME[["a"]])


@pytest.mark.parametrize("term", ["nodes", "np.log1p(nodes)", "bs(nodes, df=3)"])
def test_rows_far_outside_the_table_are_named_by_column(term):
    fit, new = sdr.wopg(f"y ~ a + {term}", FRAME), FRAME[:3].assign(nodes=[51, 60, 36], noise=99.0)
    for score in (
        fit.predict,
        fit.get_prediction,
        lambda rows: fit.predict(dd.from_pandas(rows, 1)).compute(),
    ):
        with pytest.warns(sdr.DataWarning, match=r": 'nodes' in 2 rows \(up to 60; fitted 0 to 34\)\.$"):
            score(new)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fit.predict(new[2:])


def test_the_estimator_warns_of_far_rows_in_an_array():
    model = sdr.WOPG().fit(FRAME[["nodes", "a"]].to_numpy(), FRAME["y"])
    with pytest.warns(sdr.DataWarning, match=r"'x2' in 1 row \(down to -20;") as caught:
        model.predict_proba([[3, -20]])
    assert caught[0].message.kind == "outside range"
