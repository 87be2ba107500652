"""What cross-validation costs, in fits of the same table: python -m benchmarks.validation

Times are processor times on one core, and each is the least of the replicates. The real tables are read from
the folder that SDRBINARY_DATA names.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import sdrbinary as sdr
from benchmarks.common import data_folder, print_table, read_table


def tables(seed: int) -> Iterator[tuple[str, Any, Any]]:
    for model, n, p in (("I", 100, 5), ("IV", 500, 10), ("V", 5000, 20)):
        yield f"model {model}", *sdr.datasets.make_model(model, n, p, random_state=seed)[:2]
    if folder := data_folder():
        genes = sorted(path.name.split(".")[0] for path in (folder / "wide").iterdir())
        for name in ("saheart", "german_credit", "sonar", *genes):
            table = read_table(folder, name)
            yield name, table["y"], table.drop(columns="y")


def least_seconds(job: Callable[[], Any], replicates: int) -> float:
    times = []
    for _ in range(replicates):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def costs(y: Any, X: Any, seed: int, replicates: int) -> list[str]:
    fit = sdr.wopg(y, X, random_state=seed)
    jobs = (lambda: sdr.wopg(y, X), lambda: fit.validate().table, lambda: fit.validate(compare=False).table)
    one, beside, alone = (least_seconds(job, replicates) for job in jobs)
    return [" × ".join(map(str, np.shape(X))), f"{one:.3f}", f"{beside / one:.1f}", f"{alone / one:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1)
    parser.add_argument("--seed", type=int, default=7741)
    options = parser.parse_args()
    warnings.simplefilter("ignore", sdr.DataWarning)
    with threadpool_limits(1):
        sdr.wopg(*sdr.datasets.make_model("I")[:2]).validate(2)  # loads what is loaded on first use
        rows = ([name, *costs(y, X, options.seed, options.replicates)] for name, y, X in tables(options.seed))
        header = ["table", "size", "fit, s", "validate (target 15)", "compare=False (target 6)"]
        print_table("Cross-validation, in fits", header, rows)


if __name__ == "__main__":
    main()
