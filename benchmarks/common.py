"""What the benchmarks share: replication, the real tables, and Markdown output."""

import argparse
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

from sdrbinary.core.sample import Floats

Generator = np.random.Generator
Figures = dict[str, float]


def drawn(log_odds: Floats, rng: Generator) -> Floats:
    return 1 * (rng.random(len(log_odds)) < expit(log_odds))


def rejected(fit: Any, columns: Any) -> float:
    """The share of those columns' tests that reject at 5%."""
    return float(np.mean(fit.coordinate_tests()["pvalue"].to_numpy()[columns] < 0.05))


def data_folder() -> Path | None:
    return Path(os.environ["SDRBINARY_DATA"]) if os.environ.get("SDRBINARY_DATA") else None


def read_table(folder: Path, name: str) -> pd.DataFrame:
    """With the response in the column y."""
    return pd.read_csv(next(folder.rglob(f"{name}.csv*"))).rename(columns={"Classification": "y"})


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def replication_parser(description: str, replicates: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replicates", type=int, default=replicates)
    parser.add_argument("--seed", type=int, default=2029)
    parser.add_argument("--jobs", type=int, default=-1, help="workers, in joblib's convention")
    return parser


def replicate(
    options: argparse.Namespace, key: int, trial: Callable[[np.random.Generator], Any], factor: float = 1
) -> Floats:
    """A row of figures for each of `factor` times the replicates asked for."""
    return np.array(_replicates(options, key, trial, factor), dtype=float)


def _replicates(
    options: argparse.Namespace, key: int, trial: Callable[[np.random.Generator], Any], factor: float
) -> list[Any]:
    count = max(2, round(factor * options.replicates))
    generators = (np.random.default_rng([options.seed, key, number]) for number in range(count))
    return list(Parallel(options.jobs)(map(delayed(trial), generators)))


def mean_and_error(values: Floats, digits: int = 3) -> str:
    return f"{values.mean():.{digits}f} ± {values.std(ddof=1) / np.sqrt(len(values)):.{digits}f}"


Trials = dict[str, tuple[Callable[[np.random.Generator], dict[str, float]], float]]
"""By name: a trial that returns named figures, and its share of the replicates."""


def run_trials(description: str, title: str, trials: Trials, first_key: int, replicates: int) -> None:
    """A command that prints the mean of each figure of each trial."""
    parser = replication_parser(description, replicates)
    parser.add_argument("--only", default="", help="a regular expression for the names of the trials")
    options = parser.parse_args()

    def rows() -> Iterable[list[Any]]:
        for key, (name, (trial, share)) in enumerate(trials.items(), first_key):
            if re.search(options.only, name):
                figures = pd.DataFrame(_replicates(options, key, trial, share), dtype=float)
                yield [
                    name,
                    len(figures),
                    "; ".join(f"{what}: {mean:.3f}" for what, mean in figures.mean().items()),
                ]

    print_table(title, ["design", "draws", "means"], rows())
