"""Tables 1 and 2 of the paper, with the default fit and the rotated models beside them.

    python -m benchmarks.simulation

Every finished fit is appended to the results file, so the same command resumes an interrupted run, and a
larger --replicates extends a finished one. Delete the file after changing an estimator.
"""

import argparse
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

import sdrbinary as sdr
from benchmarks.paper_tables import COLUMNS, PRINTED

_published = partial(sdr.wopg, refine=False)
METHODS: dict[str, Callable[..., Any]] = {
    "save": sdr.save,
    "phd": sdr.phd,
    "dr": sdr.dr,
    "pre": sdr.pre,
    "pwsvm": sdr.pwsvm,
    "naive_logistic": partial(_published, gradient="naive"),
    "naive_hinge": partial(_published, gradient="naive", loss="hinge"),
    "wopg_logistic": _published,
    "wopg_hinge": partial(_published, loss="hinge"),
    "default": sdr.wopg,
}
MODELS = ("I", "II", "III", "IV", "V")
SIZES = ((500, 10), (500, 20), (1000, 10), (1000, 20))
DESIGNS = ("plain", "rotated")
RESULTS = Path(__file__).parent / "results" / "simulation.csv"
SEED = 2022


class Job(NamedTuple):
    seed: int
    design: str
    model: str
    n: int
    p: int
    replicate: int
    method: str


_FIELDS = [*Job._fields, "error", "converged"]


def plan(
    replicates: int = 100,
    methods: Sequence[str] = tuple(METHODS),
    designs: Sequence[str] = DESIGNS,
    models: Sequence[str] = MODELS,
    sizes: Sequence[tuple[int, int]] = SIZES,
    seed: int = SEED,
) -> list[Job]:
    """Replicate by replicate, so that an interrupted run has covered every cell about equally."""
    return [
        Job(seed, design, model, n, p, replicate, method)
        for replicate in range(replicates)
        for design in designs
        for model in models
        for n, p in sizes
        for method in methods
    ]


def run_job(job: Job) -> tuple[Any, ...]:
    """The data depend on the cell and the replicate alone, so every method sees the same."""
    rng = np.random.default_rng([job.seed, MODELS.index(job.model), job.n, job.p, job.replicate])
    y, X, basis = sdr.datasets.make_model(
        job.model, job.n, job.p, rotate=job.design == "rotated", random_state=rng
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.ConvergenceWarning)  # recorded, and counted under the table
        fit = METHODS[job.method](y, X, d=2)
    return (*job, round(sdr.subspace_distance(fit.params, basis), 6), fit.converged)


def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path).set_index(list(Job._fields))


def run(jobs: Sequence[Job], path: Path, n_jobs: int = -1, progress: bool = True) -> pd.DataFrame:
    """Run, on joblib's active backend, the jobs that `path` lacks; return a row for each of `jobs`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        if not file.truncate(file.read().rfind(b"\n") + 1):  # an interruption can leave half a line
            file.write(",".join(_FIELDS).encode() + b"\n")
    done = set(_read(path).index)
    waiting = [job for job in jobs if job not in done]
    rows = Parallel(n_jobs, return_as="generator_unordered")(delayed(run_job)(job) for job in waiting)
    with path.open("a", buffering=1) as file:
        for row in tqdm(rows, total=len(jobs), initial=len(jobs) - len(waiting), disable=not progress):
            file.write(",".join(map(str, row)) + "\n")
    return recorded(jobs, path)


def recorded(jobs: Sequence[Job], path: Path) -> pd.DataFrame:
    results = _read(path)
    return results[results.index.isin(jobs) & ~results.index.duplicated()].reset_index()


def _entry(mean: float, standard_error: float, printed: float, digits: int) -> str:
    if np.isnan(mean):
        return "–"
    spread = "" if np.isnan(standard_error) else f" ± {standard_error:.{digits}f}"
    return f"{mean:.{digits}f}{spread}" + ("" if np.isnan(printed) else f" ({printed:.{digits}f})")


def table(results: pd.DataFrame, design: str) -> str:
    """Markdown: mean ± standard error, with the paper's figure in brackets where it has one."""
    results = results[results["design"] == design]
    methods = [method for method in METHODS if method in set(results["method"])]
    errors = results.groupby(["model", "n", "p", "method"])["error"]
    mean, spread, count = (part.unstack()[methods] for part in (errors.mean(), errors.sem(), errors.count()))
    printed = pd.DataFrame(PRINTED, index=COLUMNS).T.reindex(index=mean.index, columns=methods)
    if design != "plain":
        printed[:] = np.nan

    rows = [["model", "n", "p", *methods], ["---"] * (3 + len(methods))]
    for cell in mean.index:
        entries = map(partial(_entry, digits=2), mean.loc[cell], spread.loc[cell], printed.loc[cell])
        rows.append([*map(str, cell), *entries])
    pooled = np.sqrt((spread**2).sum(skipna=False)) / len(spread)
    means = map(partial(_entry, digits=3), mean.mean(skipna=False), pooled, printed.mean(skipna=False))
    rows.append(["**mean**", "", "", *means])
    counts = zip(count.fillna(0).min(), count.max(), strict=True)
    rows.append(["replicates", "", "", *(f"{a:.0f}" if a == b else f"{a:.0f}–{b:.0f}" for a, b in counts)])
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"{lines}\n\n{results['converged'].sum():,} of {len(results):,} fits converged."


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=DESIGNS)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--results", type=Path, default=RESULTS, help="the file that holds finished fits")
    parser.add_argument("--jobs", type=int, default=-1, help="workers, in joblib's convention")
    parser.add_argument(
        "--scheduler", help="the address of a Dask scheduler whose workers have this checkout"
    )
    parser.add_argument("--report", action="store_true", help="print what the file holds, and fit nothing")
    options = parser.parse_args(arguments)
    if options.report and not options.results.is_file():
        parser.error(f"{options.results} does not exist yet; run without --report first")

    jobs = plan(options.replicates, options.methods, options.designs, options.models, seed=options.seed)
    with ExitStack() as stack:
        if options.scheduler:
            from distributed import Client

            stack.enter_context(Client(options.scheduler))
            stack.enter_context(parallel_config("dask"))
        results = (
            recorded(jobs, options.results) if options.report else run(jobs, options.results, options.jobs)
        )
    for design in results["design"].sort_values().unique():
        print(f"\n### {design.capitalize()} models\n\n{table(results, design)}")


if __name__ == "__main__":
    main()
