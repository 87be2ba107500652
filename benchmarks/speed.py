"""The default fit against R's MAVE on one core, and the package's targets for time and memory.

    python -m benchmarks.speed

MAVE runs if R has it. colon_alon is read from the folder that SDRBINARY_DATA names.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import sdrbinary as sdr
from benchmarks import mave
from benchmarks.common import data_folder, print_table, read_table

SEED = 9000


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def peak_megabytes(work: Callable[[], Any]) -> float:
    """Beyond what was already held. Tracing slows Python down, so this is a run of its own."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def against_mave() -> None:
    def rows() -> Iterator[list[Any]]:
        for n, p, models in ((500, 10, "I II III IV V"), (1000, 20, "I II III IV V"), (5000, 20, "I IV")):
            figures = []
            for model in models.split():
                # MAVE takes as long for either, so it runs on one.
                for rotate in (False, True):
                    y, X, _ = sdr.datasets.make_model(model, n, p, rotate=rotate, random_state=SEED + n)
                    if not rotate:
                        theirs = mave.run(y, X, choose_d=True)[0] if mave.available() else np.nan
                    with threadpool_limits(1):
                        one_core = timed(partial(sdr.wopg, y, X))[0]
                    figures.append([theirs, one_core, timed(partial(sdr.wopg, y, X))[0]])
            theirs, one_core, all_cores = np.transpose(figures)
            seconds = (f"{column.mean():.2f}" for column in (theirs, one_core, all_cores))
            yield [n, p, *seconds, f"{theirs.sum() / one_core.sum():.1f}", f"{np.min(theirs / one_core):.1f}"]

    header = ["n", "p", "MAVE (s)", "one core (s)", "all cores (s)", "ratio on one core", "least ratio"]
    print_table("Against MAVE, with d chosen from the data", header, rows())


def large() -> None:
    def row(name: str, y: Any, X: Any, basis: Any = None, **options: Any) -> list[str]:
        seconds, fit = timed(partial(sdr.wopg, y, X, **options))
        error = "" if basis is None else f"{sdr.subspace_distance(fit.params, basis):.3f}"
        memory = f"{peak_megabytes(partial(sdr.wopg, y, X, **options)):,.0f}"
        return [name, f"{len(y):,} × {X.shape[1]:,}", f"{seconds:.1f}", memory, str(fit.d), error]

    def rows() -> Iterator[list[str]]:
        draw = partial(sdr.datasets.make_model, random_state=SEED)
        yield row("model I, rotated", *draw("I", 100_000, 20, rotate=True))
        yield row("model I, rotated", *draw("I", 1_000_000, 20, rotate=True))
        yield row("model IV, rotated", *draw("IV", 1_000_000, 20, rotate=True))
        yield row("model I", *draw("I", 2000, 500))
        yield row("model IV, rotated", *draw("IV", 2000, 500, rotate=True))
        if (folder := data_folder()) is not None:
            table = read_table(folder, "colon_alon")
            yield row("colon_alon", table.pop("y"), table)

    print_table(
        "The default fit on large tables", ["data", "size", "seconds", "peak MB", "d", "error"], rows()
    )


def scoring() -> None:
    y, X, _ = sdr.datasets.make_model("I", 1_000_000, 20, rotate=True, random_state=SEED)
    fit = sdr.wopg(y[:20_000], X[:20_000])
    rows = (
        [name, f"{1 / timed(partial(getattr(fit, name), X))[0]:.1f}"] for name in ("transform", "predict")
    )
    print_table("New rows of 20 predictors", ["method", "million rows a second"], rows)


_FIRST_USE = """
import time
start = time.perf_counter()
import sdrbinary
imported = time.perf_counter()
from sdrbinary import datasets, wopg
loaded = time.perf_counter()
wopg(*datasets.make_model("I")[:2])
print(imported - start, loaded - imported, time.perf_counter() - loaded)
"""


def start_up() -> None:
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        runs = [
            subprocess.check_output([sys.executable, "-c", _FIRST_USE], env=environment) for _ in range(5)
        ]
    seconds = np.median([list(map(float, output.split())) for output in runs], axis=0)
    header = ["import sdrbinary (s)", "loading wopg (s)", "first fit at (500, 10) (s)"]
    print_table(
        "A new process, with an empty compiler cache", header, [[f"{value:.3f}" for value in seconds]]
    )


def main() -> None:
    parts = {part.__name__: part for part in (against_mave, large, scoring, start_up)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    sdr.wopg(*sdr.datasets.make_model("I", 100)[:2])
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
