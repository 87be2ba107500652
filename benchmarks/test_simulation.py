"""The simulation study resumes, reports, and runs unchanged on Dask."""

import pandas as pd
import pytest
from joblib import parallel_config

from benchmarks import simulation

JOBS = simulation.plan(2, ["dr", "wopg_logistic"], models=["V"], sizes=[(80, 3)])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    path = tmp_path_factory.mktemp("simulation") / "results.csv"
    return simulation.run(JOBS, path, 1, progress=False), path.read_text()


def test_an_interrupted_run_does_only_what_is_left(finished, tmp_path, monkeypatch):
    results, text = finished
    path, ran, run_job = tmp_path / "results.csv", [], simulation.run_job
    path.write_text(text[:-12])
    monkeypatch.setattr(simulation, "run_job", lambda job: ran.append(job) or run_job(job))
    pd.testing.assert_frame_equal(simulation.run(JOBS, path, 1, progress=False), results)
    assert ran == JOBS[-1:]


def test_the_command_prints_means_beside_the_papers(tmp_path, capsys):
    path = tmp_path / "results.csv"
    simulation.main(
        ["--results", str(path), *["--replicates", "2", "--methods", "save", "--models", "V", "--jobs", "1"]]
    )
    errors = pd.read_csv(path).query("design == 'plain' and n == 500 and p == 10")["error"]
    plain, rotated = capsys.readouterr().out.split("Rotated")
    assert f"| V | 500 | 10 | {errors.mean():.2f} ± {errors.sem():.2f} (0.27) |" in plain
    assert errors.mean() == pytest.approx(0.27, abs=0.1)
    assert "(" not in rotated


def test_a_dask_cluster_gives_the_same_answers(finished, tmp_path):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, distributed.Client(cluster), parallel_config("dask"):
        results = simulation.run(JOBS, tmp_path / "results.csv", progress=False)
    keys = list(simulation.Job._fields)
    pd.testing.assert_frame_equal(*(each.set_index(keys).sort_index() for each in (results, finished[0])))
