"""Numbered tasks, such as resamples, spread over joblib's workers with a progress bar."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from sdrbinary.core.checks import Run
from sdrbinary.core.progress import progress_bar
from sdrbinary.core.resamples import check_clusters
from sdrbinary.core.sample import Sample
from sdrbinary.core.threads import serial_blas, thread_map

Result = TypeVar("Result")
_THREADED_CELLS = 3000
"""A smaller solve is mostly Python, and threads would only wait for each other."""
_TASKS = 25
"""A fit travels to a worker with every task, so resamples go in this many batches at most."""


def _run_batch(task: Callable[[int], Result], threaded: bool, numbers: Sequence[int]) -> list[Result]:
    with serial_blas():
        return thread_map(task, numbers) if threaded else [task(number) for number in numbers]


def map_numbered(
    task: Callable[[int], Result], n_items: int, run: Run, label: str, threaded: bool = False
) -> list[Result]:
    """``[task(0), task(1), ...]`` through joblib. A task that seeds itself by its number ignores n_jobs."""
    from joblib import Parallel, delayed

    size = -(-n_items // _TASKS)
    batches = [range(start, min(start + size, n_items)) for start in range(0, n_items, size)]
    results: list[Result] = []
    with progress_bar(label, run.progress, n_items) as bar:
        job = delayed(partial(_run_batch, task, threaded))
        for batch in Parallel(run.n_jobs, return_as="generator")(map(job, batches)):
            results += batch
            bar.advance(len(batch))
    return results


def map_resamples(
    task: Callable[[int], Result], sample: Sample, n_boot: int, run: Run, label: str
) -> list[Result]:
    """Unless n_jobs says otherwise, use the threads that BLAS was allowed: they take no time to start."""
    check_clusters(sample)
    return map_numbered(task, n_boot, run, label, run.n_jobs is None and sample.x.size >= _THREADED_CELLS)
