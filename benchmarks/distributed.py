"""Fits to Dask frames on a cluster of local processes: their agreement with memory, and their cost.

    python -m benchmarks.distributed [--only agreement,lost,interrupt,scale,workers] [--folder FOLDER]

The Parquet table, 3.2 GB at 40 million rows, is written to a temporary folder, or kept in the one given.
"""

import argparse
import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster
from scipy.special import expit
from threadpoolctl import threadpool_limits

import sdrbinary as sdr
from benchmarks.common import print_table
from sdrbinary.core.subspace import subspace_distance

FILE_ROWS = 500_000
MILLION = 1_000_000


def drawn(seed: int, number: int, n: int = FILE_ROWS) -> pd.DataFrame:
    """Twenty predictors, four of which make two indexes that interact."""
    rng = np.random.default_rng([seed, number])
    x = rng.standard_normal((n, 20), dtype=np.float32)
    first, second = x[:, 0] + x[:, 1] / 2, x[:, 2] + x[:, 3]
    y = rng.random(n) < expit(first + 0.7 * first * second - 1)
    return pd.DataFrame(x, columns=[f"x{j}" for j in range(1, 21)]).assign(y=y.astype(np.int8))


def registry(seed: int) -> pd.DataFrame:
    """A million rows with a factor, gaps, an exposure, weights, and clusters that share a risk."""
    rng, frame = np.random.default_rng([seed, MILLION]), drawn(seed, MILLION + 1, MILLION).iloc[:, :10]
    ward, site, arm = (rng.integers(levels, size=MILLION) for levels in (2000, 4, 2))
    log_odds = frame["x1"] - frame["x2"] / 2 + 0.3 * site + 0.5 * arm + rng.normal(0, 0.3, 2000)[ward] - 3.5
    return frame.assign(
        x2=frame["x2"].where(rng.random(MILLION) < 0.95),
        site=np.array(list("ABCD"))[site],
        arm=arm,
        ward=ward,
        w=rng.uniform(0.5, 2, MILLION),
        y=(rng.random(MILLION) < expit(log_odds)).astype(np.int8),
    )


def files_of(folder: Path, seed: int, n_rows: int) -> list[str]:
    paths = [folder / f"{seed}-{number}.parquet" for number in range(n_rows // FILE_ROWS)]
    for number, path in enumerate(paths):
        if not path.exists():
            drawn(seed, number).to_parquet(path, use_dictionary=False)
    return list(map(str, paths))


@contextmanager
def cluster_of(n_workers: int) -> Iterator[Client]:
    options = {"memory_limit": "1GB", "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}),
        LocalCluster(n_workers=n_workers, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        client.submit(int).result()
        client.run(_imported)
        yield client


def _imported() -> None:
    """So that no timing holds a worker's imports."""
    import dask.dataframe  # noqa: F401

    sdr.datasets.make_model("I")


def _partitionings(frame: pd.DataFrame) -> Iterator[tuple[str, list[pd.DataFrame]]]:
    def cut(rows: pd.DataFrame, ends: Any) -> list[pd.DataFrame]:
        return [rows.iloc[some] for some in np.split(np.arange(len(rows)), np.asarray(ends, dtype=int))]

    yield "4 even", cut(frame, np.arange(1, 4) * len(frame) / 4)
    yield "37, sorted by class", cut(frame.sort_values("y"), np.arange(1, 37) * len(frame) / 37)
    yield "7 uneven, 2 empty, sorted by x1", cut(frame.sort_values("x1"), [0, 1, 5000, 5000, 3e5, 7e5])


def agreement(folder: Path, seed: int) -> Iterator[list[Any]]:
    study = {"adjust": "arm", "weights": "w", "cluster": "ward", "missing": "impute"}
    with cluster_of(2):
        for name, frame, options in (
            ("two indexes", drawn(seed, 0, MILLION), {}),
            ("registry", registry(seed), study),
        ):
            whole = sdr.wopg("y ~ .", frame, **options)
            for how, parts in _partitionings(frame):
                with tempfile.TemporaryDirectory(dir=folder) as place:
                    paths = [f"{place}/{number}.parquet" for number in range(len(parts))]
                    for part, path in zip(parts, paths, strict=True):
                        part.to_parquet(path, index=False)
                    fit = sdr.wopg("y ~ .", dd.read_parquet(paths), **options)
                    passes, is_same = fit.n_passes, (fit.d, fit.selected) == (whole.d, whole.selected)
                    errors = np.nanmax(np.abs(fit.bse / whole.bse - 1)) if is_same else np.nan
                    distance = subspace_distance(fit.loadings, whole.loadings)
                yield [name, how, passes, "yes" if is_same else "no", f"{distance:.1g}", f"{errors:.1%}"]


def _when_in_pass(client: Client, seconds: float) -> None:
    """Return after so long, at a moment when the workers are busy."""
    time.sleep(seconds)
    while not any(client.processing().values()):
        time.sleep(0.01)


def _undisturbed(frame: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return sdr.wopg("y ~ .", frame), time.perf_counter() - start


def lost_worker(files: list[str]) -> list[Any]:
    frame = dd.read_parquet(files)
    with cluster_of(2) as client:
        (fit, seconds), (address, pid) = _undisturbed(frame), next(iter(client.run(os.getpid).items()))

        def kill() -> None:
            _when_in_pass(client, seconds / 2)
            os.kill(pid, signal.SIGKILL)

        threading.Thread(target=kill, daemon=True).start()
        again = sdr.wopg("y ~ .", frame)
        return [
            address not in client.nthreads(),
            fit.params.equals(again.params) and fit.bse.equals(again.bse),
        ]


def interrupted(files: list[str]) -> list[Any]:
    with cluster_of(2) as client:

        def interrupt() -> None:
            _when_in_pass(client, 2)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt, daemon=True).start()
        try:
            sdr.wopg("y ~ .", dd.read_parquet(files))
        except KeyboardInterrupt:
            start = time.perf_counter()
            while any(client.run(lambda dask_worker: len(dask_worker.state.tasks)).values()):
                time.sleep(0.01)
            left = client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
            return [f"{time.perf_counter() - start:.1f}", left]
    raise RuntimeError("The fit ended before it was interrupted.")


@contextmanager
def _peaks(pids: list[int]) -> Iterator[Any]:
    """The largest resident memory of each process, in GB, looked at ten times a second."""
    peaks, processes, done = np.zeros(len(pids)), list(map(psutil.Process, pids)), threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            np.maximum(peaks, [process.memory_info().rss / 1e9 for process in processes], out=peaks)

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def _measured(frame: Any, pids: list[int]) -> list[Any]:
    """`pids` are this process and then any workers."""

    def busy() -> Any:
        return np.array([sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids])

    before = busy()
    with _peaks(pids) as peaks:
        fit, seconds = _undisturbed(frame)
    workers = f"{peaks[1:].max():.2f}" if len(pids) > 1 else ""
    used = busy() - before
    # Other work on the machine stretches the clock's time far more than the processor's.
    costs = f"{used[0]:.1f}", f"{used[1:].max(initial=0):.1f}", f"{1e6 * used.sum() / fit.nobs:.1f}"
    return [fit.d, getattr(fit, "n_passes", ""), f"{seconds:.1f}", *costs, f"{peaks[0]:.2f}", workers]


def _run(files: list[str], n_workers: int) -> list[Any]:
    sdr.wopg("y ~ .", drawn(0, 0, 500))
    if n_workers:
        with cluster_of(n_workers) as client:
            return _measured(dd.read_parquet(files), [os.getpid(), *client.run(os.getpid).values()])
    with threadpool_limits(1):
        return _measured(pd.concat(map(pd.read_parquet, files), ignore_index=True), [os.getpid()])


def costs(folder: Path, seed: int, runs: list[tuple[int, int]]) -> Iterator[list[Any]]:
    """Of so many rows on so many workers, each in a fresh process, so that its memory is its own."""
    for n_rows, n_workers in runs:
        some = files_of(folder, seed, max(n_rows, FILE_ROWS))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            found = pool.submit(_run, some, n_workers).result()
        yield [f"{len(some) * FILE_ROWS:,}", n_workers or "in memory", *found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="agreement,lost,interrupt,scale,workers")
    parser.add_argument("--rows", type=int, default=40 * MILLION)
    parser.add_argument("--seed", type=int, default=2031)
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder, seed = options.folder or Path(temporary), options.seed
        if "agreement" in options.only:
            header = ["table", "partitions", "passes", "same d and terms", "distance", "errors differ by"]
            print_table("A million rows, against the fit in memory", header, agreement(folder, seed))
        if "lost" in options.only:
            rows = [lost_worker(files_of(folder, seed, 2 * MILLION))]
            print_table("A worker is killed", ["it was lost", "the same to the last digit"], rows)
        if "interrupt" in options.only:
            rows = [interrupted(files_of(folder, seed, options.rows))]
            print_table("Ctrl-C", ["seconds until the workers are idle", "tasks left"], rows)
        runs = [(MILLION, 0), (options.rows // 10, 2), (options.rows, 2)] * ("scale" in options.only)
        runs += [(options.rows // 5, 2), (options.rows // 5, 1)] * ("workers" in options.only)
        runs += [(options.rows // 4, 1), (options.rows, 1)] * ("single" in options.only)
        if runs:
            header = ["rows", "workers", "d", "passes", "seconds", "client CPU s", "worker CPU s"]
            header += ["CPU µs a row", "client GB", "worker GB"]
            print_table("Cost", header, costs(folder, seed, runs))


if __name__ == "__main__":
    main()
