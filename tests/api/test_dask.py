"""A fit to a Dask frame answers as the fit in memory does, is lazy for rows, and refuses the rest."""

import os
import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import subspace_angles
from scipy.special import expit

import sdrbinary as sdr
from sdrbinary.dask import gathering
from sdrbinary.record.fields import fields_of

N = 60_000
FORMULA = "y ~ a + b + c + site"
STUDY = {"adjust": "arm", "weights": "w", "cluster": "ward", "offset": "known"}


def table(n=N):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((n, 4)), columns=["a", "b", "c", "known"])
    frame["site"], frame["arm"] = rng.choice(["north", "south"], n), rng.integers(2, size=n)
    frame["w"], frame["ward"] = rng.uniform(0.5, 2, n), rng.integers(200, size=n)
    log_odds = frame["a"] - frame["b"] + (frame["site"] == "south") + frame["arm"] + frame["known"] - 3
    return frame.assign(y=(rng.random(n) < expit(log_odds)).astype(int))


FRAME = table()
SMALL = FRAME.iloc[:1000]


@pytest.fixture(scope="module", autouse=True)
def local_scheduler():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def fits():
    """In partitions that are sorted by class, and in memory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gathering, "UNIFORM_ROWS", 20_000)
        patch.setattr(gathering, "BALANCED_ROWS", 20_000)
        lazy = sdr.wopg(FORMULA, dd.from_pandas(FRAME.sort_values("y"), 3, sort=False), **STUDY)
    assert lazy._design.sample.n_rows < N / 2
    return lazy, sdr.wopg(FORMULA, FRAME, **STUDY)


def test_the_fit_and_its_summary_are_those_of_every_row(fits):
    lazy, whole = fits
    assert (lazy.d, lazy.selected, lazy.nobs) == (whole.d, whole.selected, N)
    assert subspace_angles(lazy.params, whole.params).max() < 0.005
    np.testing.assert_allclose(lazy.bse, whole.bse, rtol=0.02)
    np.testing.assert_allclose(lazy.adjusted, whole.adjusted, rtol=0.02, atol=1e-6)
    np.testing.assert_allclose(
        lazy.coordinate_tests()["statistic"], whole.coordinate_tests()["statistic"], 0.05, 0.2
    )
    assert lazy.llnull == pytest.approx(whole.llnull) and lazy.aic == pytest.approx(whole.aic, abs=4)
    found, expected = (fit.record(tests=False).data for fit in fits)
    for name in ("n_used", "n_rows", "n_clusters", "class_counts", "class_sizes"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name)), name
    assert "60,000" in lazy.summary().as_text()


def test_effects_stand_for_the_whole_table(fits):
    for ask in (
        lambda fit: fit.contrast("arm", 0, 1, by="site"),
        lambda fit: fit.average_risk("a", [0, 1]),
    ):
        found, expected = map(ask, fits)
        assert (abs(found.iloc[:, 0] - expected.iloc[:, 0]) < expected["se"]).all()
        np.testing.assert_allclose(found["se"], expected["se"], rtol=0.3)  # of a subsample, so a little wider
        assert "all 60,000" in " ".join(str(found).split())


def test_the_plots_and_the_record_for_r_need_no_rows(fits):
    lazy, _ = fits
    assert lazy._design.class_rows.tolist() == np.bincount(FRAME["y"]).tolist()
    assert lazy.plot_data("link").grid.size and lazy.plot_data("scores") and lazy.equation().tables
    assert fields_of(lazy, rows=False)["summary"]["data"]["n_used"] == N


def test_predictions_are_lazy_and_match_those_in_memory(fits):
    fit, gappy = fits[0], SMALL.assign(a=SMALL["a"].where(SMALL.index > 2))
    frame, unread = dd.from_pandas(gappy, 3), dd.from_map(lambda _: 1 / 0, [0], meta=SMALL.iloc[:0])
    for method in (fit.predict, fit.transform):
        assert dask.is_dask_collection(method(unread))
        np.testing.assert_allclose(method(frame.loc[:599]).compute(), method(gappy.loc[:599]))
        assert len(method(frame[frame["b"] > 9]).compute()) == 0
        assert len(method().compute()) == N
    np.testing.assert_allclose(fit.predict(frame, offset=frame["c"]), fit.predict(gappy, offset=gappy["c"]))
    with pytest.raises(ValueError, match="lack 1 column: 'a'"):
        fit.predict(unread.drop(columns="a"))
    assert all(len(pickle.dumps(each._design.for_new_rows())) < 20_000 for each in fits)


@pytest.mark.parametrize("estimator", [sdr.wopg, sdr.sir])
def test_a_fit_in_memory_scores_a_dask_frame_lazily(estimator):
    fit = estimator("C(y + arm) ~ a + np.tanh(b) + site", SMALL, d=1)
    for method in (fit.predict, fit.transform):
        pd.testing.assert_frame_equal(method(dd.from_pandas(SMALL, 3)).compute(), method(SMALL))


def test_what_needs_every_row_is_refused_before_any_pass(fits):
    lazy, unread = fits[0], dd.from_map(lambda _: 1 / 0, [0], meta=SMALL.iloc[:0])
    before = lazy.n_passes
    refused = {
        **{
            name: getattr(lazy, name)
            for name in ("validate", "stability", "ladle", "bootstrap", "get_prediction")
        },
        **{
            name: lambda n=name: getattr(lazy, n) for name in ("resid_dev", "resid_pearson", "resid_response")
        },
        "to_rds": lambda: lazy.to_rds(os.devnull, rows=True),
        "data=": lambda: lazy.contrast("arm", 0, 1, data=FRAME["arm"] == 1),
        "compare": lambda: sdr.compare(FORMULA, unread),
        "pool": sdr.pool([lazy, lazy]).predict,
        "sir": lambda: sdr.sir(FORMULA, unread),
        "refine=False": lambda: sdr.wopg(FORMULA, unread, refine=False),
        "weights": lambda: sdr.wopg(FORMULA, unread, weights=np.ones(5)),
    }
    for name, call in refused.items():
        with pytest.raises(ValueError, match=f"{name}.*Dask|Dask.*{name}"):
            call()
    assert lazy.n_passes == before


def test_a_small_frame_gives_exactly_the_fit_in_memory_after_one_pass():
    frame, names = dd.from_pandas(SMALL, 4), ["a", "b", "site"]
    expected = sdr.wopg(SMALL["y"], SMALL[names], weights=SMALL["w"] / 2)
    fit = sdr.wopg(frame["y"], frame[names], weights=frame["w"] / 2)
    np.testing.assert_allclose(fit.bse, expected.bse, rtol=1e-6)
    assert fit.summary().as_text() == expected.summary().as_text() and fit.n_passes == 1
    assert "w" not in sdr.wopg("y ~ .", frame[["y", "a", "w"]], weights=frame["w"]).params.index


def test_a_pass_shows_a_bar_on_request(capsys):
    sdr.wopg("y ~ a + b", dd.from_pandas(SMALL, 4), progress=True)
    assert "Pass 1 over 4 partitions" in capsys.readouterr().err


def test_a_lost_worker_changes_nothing(tmp_path):
    distributed = pytest.importorskip("distributed")
    frame, fuse = table(150_000)[["a", "b"]], tmp_path / "fuse"
    # The link is straight, so the search has nothing more to find on every row, and takes few passes.
    frame = frame.assign(y=frame["a"] - frame["b"] > np.random.default_rng(1).logistic(size=len(frame)))
    dd.from_pandas(frame, 5).to_parquet(tmp_path / "table")

    def read(part):
        """The worker that reads the eighth partition, which is in the second pass, dies."""
        with fuse.open("a") as file:
            print(file=file, end=".", flush=True)
            is_due = file.tell() == 8
        if is_due and distributed.get_worker():
            os._exit(1)
        return part

    stored = dd.read_parquet(tmp_path / "table")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # or else parallel tests share port 8787
        silence_logs=50,
    )
    with cluster, distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        workers = set(client.nthreads())
        disturbed = sdr.wopg("y ~ .", stored.map_partitions(read, meta=stored._meta))
        client.wait_for_workers(2)  # so that the cluster is not closed while it starts the replacement
        assert len(workers - set(client.nthreads())) == 1
    fit = sdr.wopg("y ~ .", stored)
    assert fit.params.equals(disturbed.params) and fit.bse.equals(disturbed.bse)
    assert 1 < fit.n_passes <= 8
