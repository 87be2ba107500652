"""The default fit against R's MAVE and release 0.3.0, on large tables, and with each option.

    python -m benchmarks.speed

MAVE runs if R has it. The real tables are read from the folder that SDRBINARY_DATA names.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import sdrbinary as sdr
from benchmarks import classes, mave, release, tables
from benchmarks.common import data_folder, print_table, read_table
from benchmarks.designs import Design

SEED = 9730
MAVE_CELLS = [(500, 10, "I II III IV V", 14), (1000, 20, "I II III IV V", 45), (5000, 20, "I IV", 120)]
"""The rows, the columns, the models, and the least that MAVE's time over ours should be."""
MAVE_DRAWS = 4
"""Of each model, plain and rotated, since the search takes longer on some draws than on others."""
RELEASE_DRAWS = 3
"""Of each large table, for the same reason."""
FACTOR_TARGET = 4
"""The most that our time over LogisticRegressionCV's should be."""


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
        for n, p, models, target in MAVE_CELLS:
            figures = []
            for model in models.split():
                # MAVE takes as long for any of the draws, so it runs on the first.
                for draw, rotate in enumerate((False, True) * MAVE_DRAWS):
                    y, X, _ = sdr.datasets.make_model(
                        model, n, p, rotate=rotate, random_state=SEED + n + draw
                    )
                    if draw == 0:
                        theirs = mave.run(y, X, choose_d=True)[0] if mave.available() else np.nan
                    with threadpool_limits(1):
                        figures.append([theirs, np.median([timed(partial(_fit, y, X))[0] for _ in range(3)])])
            theirs, ours = np.mean(figures, axis=0)
            yield [n, p, f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}", f"at least {target}"]

    header = ["n", "p", "MAVE (s)", "sdrbinary (s)", "ratio", "target"]
    print_table("Against MAVE on one core, with d chosen from the data", header, rows())


_FIT_ALL = """
import pickle, sys, time, tracemalloc, warnings
import sdrbinary as sdr
warnings.simplefilter("ignore")
sdr.wopg(*sdr.datasets.make_model("I", 100)[:2])
tables, seconds, d = pickle.load(open(sys.argv[1], "rb")), 0.0, 0
for y, X in tables:
    start = time.perf_counter()
    fit = sdr.wopg(y, X)
    fit.predict(X[:1])
    if len(fit.classes) > 2:
        str(fit.summary())
    seconds, d = seconds + time.perf_counter() - start, d + fit.d
if sys.argv[2] == "True":
    tracemalloc.start()
    sdr.wopg(y, X).predict(X[:1])
print(seconds / len(tables), d / len(tables), tracemalloc.get_traced_memory()[1] / 1e6)
"""


def _both_releases(tables: list[tuple[Any, Any]], threads: int, traced: bool) -> list[list[float]]:
    """Today's code, then 0.3.0, each in a new process: the mean seconds and d, and peak MB if `traced`."""
    with tempfile.NamedTemporaryFile() as file:
        pickle.dump(tables, file)
        file.flush()
        command = [sys.executable, "-c", _FIT_ALL, file.name, str(traced)]
        environment = os.environ | {"OMP_NUM_THREADS": str(threads), "PYTHONPATH": ""}
        outputs = (
            subprocess.check_output(command, cwd=root, env=environment) for root in (None, release.unpacked())
        )
        return [list(map(float, output.split())) for output in outputs]


def _dense_linear(n: int, p: int, seed: int) -> tuple[Any, Any]:
    return Design(lambda a: 4 * a, d=1, n=n, p=p).draw(np.random.default_rng(seed))[:2]


def _many_classes(seed: int) -> tuple[Any, Any]:
    """Their log odds are linear in three directions."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((2000, 10))
    log_odds = X @ np.linalg.qr(rng.standard_normal((10, 3)))[0] @ rng.normal(0, 1.5, (3, 20))
    return np.argmax(log_odds + rng.gumbel(size=log_odds.shape), axis=1), X


def against_release() -> None:
    seeds = range(SEED, SEED + RELEASE_DRAWS)

    def model(name: str, n: int, p: int, rotate: bool = False) -> list[tuple[Any, Any]]:
        return [sdr.datasets.make_model(name, n, p, rotate=rotate, random_state=seed)[:2] for seed in seeds]

    work: dict[str, tuple[Callable[[], list[tuple[Any, Any]]], int, str]] = {
        "20 classes, 2,000 × 10, with the summary": (lambda: list(map(_many_classes, seeds)), 1, ""),
        "model I, 2,000 × 1,500": (partial(model, "I", 2000, 1500), 2, "0.5"),
        "every column matters, 2,000 × 1,500": (
            lambda: [_dense_linear(2000, 1500, seed) for seed in seeds],
            2,
            "0.5",
        ),
        "model I rotated, 1,000,000 × 20": (partial(model, "I", 1_000_000, 20, True), 2, "0.67"),
        "model IV rotated, 1,000,000 × 20": (partial(model, "IV", 1_000_000, 20, True), 2, "0.67"),
    }
    if data_folder() is not None:
        names = tables.reference("corpus").index
        work["a split of a corpus table"] = (
            lambda: [next(tables.splits(n))[:2] for n in names],
            1,
            "",
        )

    def rows() -> Iterator[list[Any]]:
        for name, (make, threads, target) in work.items():
            (now, d, memory), (then, old_d, old_memory) = _both_releases(make(), threads, bool(target))
            times = f"{now:.3f}", f"{then:.3f}", f"{now / then:.2f}", target and f"at most {target}"
            yield [
                name,
                threads,
                *times,
                f"{d:.3g}, {old_d:.3g}",
                target and f"{memory:.0f}, {old_memory:.0f}",
            ]

    header = ["data", "cores", "seconds", "0.3.0", "ratio", "target", "d", "peak MB"]
    print_table("Against 0.3.0", header, rows())


def _with_factors(n: int, levels: tuple[int, ...], interacts: bool = False) -> pd.DataFrame:
    """Five numbers, two of which interact, and factors whose levels are uneven. One may change a slope."""
    rng = np.random.default_rng(SEED)
    frame = pd.DataFrame(rng.standard_normal((n, 5)), columns=list("abcde"))
    log_odds = frame.eval("a + b * c")
    for size in levels:
        codes = (size * rng.random(n) ** 2).astype(int)
        frame[f"of{size}"], log_odds = (
            pd.Categorical(codes),
            log_odds + rng.normal(0, 0.5, size)[codes],
        )
    if interacts:
        log_odds += frame["d"] * rng.normal(0, 0.8, levels[1])[frame[f"of{levels[1]}"].astype(int)]
    return frame.assign(y=log_odds + rng.logistic(size=n) > 0)


def _beside_logistic(table: pd.DataFrame) -> tuple[float, float]:
    """Our seconds, and those of LogisticRegressionCV on the dummy-coded table."""
    dummies = scale(pd.get_dummies(table.drop(columns="y"), drop_first=True))
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ours = timed(partial(_fit, table["y"], table.drop(columns="y")))[0]
        return ours, timed(partial(LogisticRegressionCV().fit, dummies, table["y"]))[0]


def factors() -> None:
    frames = {
        "25,000 rows, factors of 4 to 30 levels": _with_factors(25_000, (4, 8, 12, 20, 30)),
        "the same, and one of them changes a slope": _with_factors(25_000, (4, 8, 12, 20, 30), True),
        "2,000 rows, factors of 4 to 12 levels": _with_factors(2000, (4, 8, 12)),
        "5,000 rows, factors of 25 and 60 levels": _with_factors(5000, (25, 60)),
        "10,000 rows, a factor of 500 levels": _with_factors(10_000, (500,)),
    }
    if (folder := data_folder()) is not None:
        frames["adult"] = read_table(folder, "adult")

    def rows() -> Iterator[list[str]]:
        for name, table in frames.items():
            ours, theirs = _beside_logistic(table)
            yield [name, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.1f}", f"at most {FACTOR_TARGET}"]

    print_table(
        "Factors, on one core", ["data", "seconds", "LogisticRegressionCV", "ratio", "target"], rows()
    )
    if folder is not None:
        corpus = (read_table(folder, name).dropna() for name in tables.reference("corpus").index)
        mixed = (table for table in corpus if table.drop(columns="y").select_dtypes(exclude="number").size)
        ratios = np.array([np.divide(*_beside_logistic(table)) for table in mixed])
        print(
            f"\nOn {len(ratios)} corpus tables with factors, the median ratio is {np.median(ratios):.1f}."
            f" {np.sum(ratios > FACTOR_TARGET)} are over the target, and the worst is {ratios.max():.1f}."
        )


def _fit(*data: Any, **options: Any) -> Any:
    """With the risk, which is made on first use."""
    return sdr.wopg(*data, **options)._estimate.risk


def _study(n: int, option: str, seed: int = SEED) -> Callable[[], Any]:
    rng = np.random.default_rng(seed)
    y, X, _ = classes.draw("a curved grid, 4 classes", rng, n, 20)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y if option == "four classes" else y // 2)
    if option == "impute":
        frame.iloc[:, :20] = np.where(rng.random(X.shape) < 0.1, np.nan, X)
    options = {
        "clusters": {"cluster": rng.integers(n // 10, size=n)},
        "sampling weights": {"weights": rng.lognormal(0, 0.5, n)},
        "strata": {"strata": rng.integers(20, size=n)},
        "adjust, keep and offset": {"adjust": ["x19"], "keep": ["x18"], "offset": X[:, 0] / 4},
        "impute": {"missing": "impute"},
        "monotone": {"marginals": "monotone"},
    }
    return partial(_fit, "y ~ .", frame, **options.get(option, {}))


def options() -> None:
    def rows() -> Iterator[list[str]]:
        plain = 0.0
        for option in (
            "none",
            "clusters",
            "sampling weights",
            "strata",
            "adjust, keep and offset",
            "impute",
            "monotone",
            "four classes",
        ):
            small = np.mean([timed(_study(1000, option, SEED + k))[0] for k in range(8)])
            plain, works = plain or small, [_study(n, option) for n in (20_000, 200_000)]
            (tall, taller), (memory, more) = (timed(work)[0] for work in works), map(peak_megabytes, works)
            yield [
                option,
                f"{small:.2f}",
                f"{small / plain:.1f}",
                f"{tall:.1f}",
                f"{taller / tall:.1f}",
                f"{more / memory:.1f}",
            ]

    header = [
        "option",
        "seconds at 1,000 rows",
        "against none",
        "at 20,000",
        "200,000 against that: time",
        "memory",
    ]
    print_table("Options, with 20 columns", header, rows())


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
    parts = {
        part.__name__: part for part in (against_mave, against_release, factors, options, scoring, start_up)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    sdr.wopg(*sdr.datasets.make_model("I", 100)[:2])
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
