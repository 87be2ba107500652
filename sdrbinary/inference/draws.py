"""Resamples as weights, and their spread over joblib's workers."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sdrbinary.core.checks import Run, whole
from sdrbinary.core.sample import Floats, Mask, Sample
from sdrbinary.core.threads import serial_blas, thread_map

Result = TypeVar("Result")
DEFAULT_RESAMPLES = 200
MAX_RESAMPLES = 100_000
_THREADED_CELLS = 3000
"""A smaller solve is mostly Python, and threads would only wait for each other."""
_TASKS = 25
"""A fit travels to a worker with every task, so resamples go in this many batches at most."""


def resample_count(n_boot: Any, default: int = DEFAULT_RESAMPLES) -> int:
    return default if n_boot is None else whole("n_boot", n_boot, 2, MAX_RESAMPLES, ", or None")


def classes_in_order(sample: Sample) -> tuple[Mask, Mask]:
    """The class of the first row goes first, so that draws do not depend on which class is the event."""
    return sample.y == sample.y[0], sample.y != sample.y[0]


def resample_weight(sample: Sample, seed: int, number: int) -> Floats:
    """How often resample `number` draws each row. Each class keeps its size, so none is ever empty."""
    rng, weight = np.random.default_rng([seed, 101, number]), np.zeros(len(sample.y))
    for rows in classes_in_order(sample):
        total = sample.weight[rows].sum()
        size = max(round(total), 2)
        weight[rows] = rng.multinomial(size, sample.weight[rows] / total) * (total / size)
    return weight


def _run_batch(task: Callable[[int], Result], threaded: bool, numbers: Sequence[int]) -> list[Result]:
    with serial_blas():
        return thread_map(task, numbers) if threaded else [task(number) for number in numbers]


def map_numbered(
    task: Callable[[int], Result], n_items: int, run: Run, label: str, threaded: bool = False
) -> list[Result]:
    """``[task(0), task(1), ...]`` through joblib. A task that seeds itself by its number ignores n_jobs."""
    from joblib import Parallel, delayed
    from tqdm import tqdm

    size = -(-n_items // _TASKS)
    batches = [range(start, min(start + size, n_items)) for start in range(0, n_items, size)]
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    shown = watched if run.progress is None else run.progress
    results: list[Result] = []
    with tqdm(
        total=n_items, desc=label, disable=not shown, delay=0 if run.progress else 1, leave=False
    ) as bar:
        job = delayed(partial(_run_batch, task, threaded))
        for batch in Parallel(run.n_jobs, return_as="generator")(map(job, batches)):
            results += batch
            bar.update(len(batch))
    return results


def map_resamples(
    task: Callable[[int], Result], sample: Sample, n_boot: int, run: Run, label: str
) -> list[Result]:
    """Unless n_jobs says otherwise, use the threads that BLAS was allowed: they take no time to start."""
    return map_numbered(task, n_boot, run, label, run.n_jobs is None and sample.x.size >= _THREADED_CELLS)
