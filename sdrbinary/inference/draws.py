"""Resamples as weights, and their spread over joblib's workers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sdrbinary.core.checks import Run, whole
from sdrbinary.core.folds import classes_in_order, groups, most_folds
from sdrbinary.core.progress import progress_bar
from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.threads import serial_blas, thread_map

Result = TypeVar("Result")
DEFAULT_RESAMPLES = 200
MAX_RESAMPLES = 100_000
MIN_CLUSTERS = 3
_THREADED_CELLS = 3000
"""A smaller solve is mostly Python, and threads would only wait for each other."""
_TASKS = 25
"""A fit travels to a worker with every task, so resamples go in this many batches at most."""


def resample_count(n_boot: Any, default: int = DEFAULT_RESAMPLES) -> int:
    return default if n_boot is None else whole("n_boot", n_boot, 2, MAX_RESAMPLES, ", or None")


def degrees_of_freedom(sample: Sample) -> float:
    """Of a variance that resamples estimate: it rests on the clusters, however many rows they have."""
    return sample.sampling.df


def _check_clusters(sample: Sample) -> None:
    if sample.cluster is not None and (fewest := most_folds(sample)) < MIN_CLUSTERS:
        raise ValueError(
            f"The ladle and the bootstrap draw whole clusters, so each class must occur in {MIN_CLUSTERS} or "
            f"more; one occurs in {fewest}. Give d, and do without errors and tests, or use more clusters."
        )


def resample_weight(sample: Sample, seed: int, number: int) -> Floats:
    """(n,): the weights of the rows in resample `number`, which holds every class."""
    rng = np.random.default_rng([seed, 101, number])
    return _of_observations(sample, rng) if sample.cluster is None else _of_clusters(sample, rng)


def _of_observations(sample: Sample, rng: np.random.Generator) -> Floats:
    """Each class keeps its number of draws. A draw brings its own weight, and is no likelier for it."""
    drawn = np.zeros(len(sample.label))
    for label in classes_in_order(sample):
        rows = sample.label == label
        total = sample.draws[rows].sum()
        size = max(round(total), 2)
        drawn[rows] = rng.multinomial(size, sample.draws[rows] / total) * (total / size)
    return drawn * (sample.weight / sample.draws)


def _of_clusters(sample: Sample, rng: np.random.Generator) -> Floats:
    """One cluster fewer than there are, which makes the variance of a total unbiased (Rao and Wu)."""
    cluster = groups(sample)
    count = cluster.max() + 1
    while True:
        drawn = np.bincount(rng.integers(count, size=count - 1), minlength=count) * (count / (count - 1))
        weight = sample.weight * drawn[cluster]
        if np.bincount(sample.label, weight, sample.n_classes).all():
            return weight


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
    _check_clusters(sample)
    return map_numbered(task, n_boot, run, label, run.n_jobs is None and sample.x.size >= _THREADED_CELLS)
