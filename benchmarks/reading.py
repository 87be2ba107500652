"""What a reader is given: how true the held-out scores, the equation, the nomogram and stability are.

python -m benchmarks.reading scores       # on the real tables in the folder that SDRBINARY_DATA names
python -m benchmarks.reading noise        # held-out scores where there is nothing to find
python -m benchmarks.reading equation     # and the nomogram, on the corpus in that folder
python -m benchmarks.reading stability    # with a planted truth
"""

import contextlib
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

import sdrbinary as sdr
from benchmarks.common import (
    data_folder,
    mean_and_error,
    print_table,
    read_table,
    replicate,
    replication_parser,
)
from sdrbinary.core.sample import Floats
from sdrbinary.formats.page import TooComplexError
from tests.reports.reader import read_risks

PAGE = 60
"""The rows of tables that fit on a page."""
REFITS = 20
Draw = tuple[Any, Floats, Floats, dict[str, Any]]
"""The response, the predictors, the true basis and the options of the fit."""


def corpus_fit(name: str) -> sdr.Results:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.DataWarning)
        return sdr.wopg("y ~ .", read_table(data_folder(), name))


def over_corpus(measure: Callable[[str], dict[str, float]], jobs: int | None) -> pd.DataFrame:
    if (folder := data_folder()) is None:
        raise SystemExit("Set SDRBINARY_DATA to the folder of real tables.")
    names = sorted(path.name.partition(".csv")[0] for path in (folder / "corpus").iterdir())
    return pd.DataFrame(Parallel(jobs)(map(delayed(measure), names)), names)


def _tables(folder: Path, kind: str) -> list[str]:
    """The gene tables, or the tables of two classes with at most a thousand rows."""
    if kind == "genes":
        return ["colon_alon", *sorted(path.name.partition(".")[0] for path in (folder / "wide").iterdir())]
    reference = pd.read_csv(folder / "binary_reference.csv")
    return list(reference["name"][reference["train_rows"] <= 700])


def aucs_of(name: str, seed: int) -> dict[str, float]:
    """With d = 1, so that one score stands for the fit. Of more classes, the largest against the rest."""
    frame = read_table(data_folder(), name).dropna()
    y = frame.pop("y").pipe(lambda labels: labels == labels.mode()[0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sdr.DataWarning)
        clock = [time.process_time()]
        fit = sdr.wopg(y, frame, d=1, random_state=seed)
        clock.append(time.process_time())
        fit.transform(held_out=True)
        clock.append(time.process_time())
        fit.term_path()
        clock.append(time.process_time())
        validated = roc_auc_score(y, fit.validate(compare=False, random_state=seed + 1).predictions)
    own, held_out = (roc_auc_score(y, fit.transform(held_out=each)["dir1"]) for each in (False, True))
    _, refits, path = np.diff(clock) / (clock[1] - clock[0])
    return {
        "own": max(own, 1 - own),
        "held out": held_out,
        "validated": validated,
        "refits": refits,
        "path": path,
    }


def score_rows(jobs: int, seed: int) -> Iterator[list[Any]]:
    if (folder := data_folder()) is None:
        raise SystemExit("Set SDRBINARY_DATA to the folder of real tables.")
    for kind in ("genes", "small"):
        found = pd.DataFrame(Parallel(jobs)(delayed(aucs_of)(name, seed) for name in _tables(folder, kind)))
        gap = (found["held out"] - found["validated"]).abs()
        means = (f"{value:.3f}" for value in (*found.mean()[:3], gap.mean(), gap.max()))
        yield [kind, len(found), *means, f"{found['refits'].median():.1f}", f"{found['path'].max():.1f}"]


def noise_aucs(
    estimator: Callable[..., sdr.Results], n: int, p: int, rng: np.random.Generator
) -> list[float]:
    fit = estimator(y := rng.random(n) < 0.4, rng.standard_normal((n, p)), d=1)
    own, held_out = (roc_auc_score(y, fit.transform(held_out=each)["dir1"]) for each in (False, True))
    return [max(own, 1 - own), held_out]  # a plot separates the classes whichever way round they lie


def noise_rows(options: Any) -> Iterator[list[Any]]:
    paper = partial(sdr.wopg, refine=False)
    cases = [("wopg", sdr.wopg, 100, 20), ("wopg", sdr.wopg, 60, 1000), ("unrefined", paper, 100, 20)]
    for key, (name, estimator, n, p) in enumerate([*cases, ("sir", sdr.sir, 100, 20)], 100):
        found = replicate(options, key, partial(noise_aucs, estimator, n, p), 2.5)
        yield [name, f"{n} × {p:,}", len(found), *map(mean_and_error, found.T)]


def equation_of(name: str) -> dict[str, float]:
    fit = corpus_fit(name)
    likelihood, risks = fit.record(False).likelihood, fit.predict()
    figures = {"indices": 1 if likelihood.is_straight else min(len(likelihood.indices), 3)}
    with contextlib.suppress(TooComplexError):
        error = np.abs((equation := fit.equation()).predict() - risks)
        rows = sum(map(len, equation.tables.values()))
        figures |= {"99%": error.quantile(0.99), "largest": error.max(skipna=False), "rows": rows}
        frame = read_table(data_folder(), name).loc[risks.index[:500]]
        figures["chart"] = np.abs(read_risks(fit.plot_data("nomogram"), frame) - risks[:500]).max()
    return figures


def equation_rows(jobs: int) -> Iterator[list[Any]]:
    for indices, part in over_corpus(equation_of, jobs).groupby("indices"):
        errors = (f"{part[column].max():.4f}" for column in ("99%", "largest"))
        sizes = f"{part['rows'].median():.0f}", (part["rows"] <= PAGE).sum()
        charts = part["chart"].notna().sum(), f"{part['chart'].max():.4f}", (part["chart"] <= 0.02).sum()
        yield [indices, len(part), part["rows"].notna().sum(), *errors, *sizes, *charts]


def _planted(n: int, p: int, kind: str, rng: np.random.Generator) -> Draw:
    x, basis, options = rng.standard_normal((n, p)), np.eye(p)[:, :3].sum(axis=1, keepdims=True), {}
    if kind == "dense":
        x, basis = (x + 0.7 * rng.standard_normal((n, 1))), np.linspace(0.1, 0.5, p)[:, None]
    log_odds = (x @ basis)[:, 0]
    if kind == "curve":
        log_odds, basis = log_odds + 1.5 * np.cos(2 * x[:, -1]), np.column_stack([basis, np.eye(p)[:, -1]])
    if kind == "clusters":
        options["cluster"] = cluster = np.arange(n) // 10
        x = (x + rng.standard_normal((n, p))[cluster]) / np.sqrt(2)
        log_odds = (x @ basis)[:, 0] + rng.standard_normal(n)[cluster]
    return log_odds + rng.logistic(size=n) > 0, x, basis, options


def _of_paper(model: str, rng: np.random.Generator) -> Draw:
    return (*sdr.datasets.make_model(model, 1000, 10, rotate=True, random_state=rng), {})


DESIGNS: dict[str, Callable[[np.random.Generator], Draw]] = {
    "3 of 10 columns, n = 500": partial(_planted, 500, 10, "sparse"),
    "10 correlated columns, n = 500": partial(_planted, 500, 10, "dense"),
    "an index and a curve, n = 1,000": partial(_planted, 1000, 8, "curve"),
    "100 clusters of 10": partial(_planted, 1000, 8, "clusters"),
    "model I, rotated, n = 1,000": partial(_of_paper, "I"),
    "model IV, rotated, n = 1,000": partial(_of_paper, "IV"),
}


def spread(design: Callable[[np.random.Generator], Draw], refits: int, rng: np.random.Generator) -> float:
    """The fit's distance from the truth, or with `refits` what stability makes of it."""
    y, x, basis, options = design(rng)
    fit = sdr.wopg(y, x, **options)
    if refits:
        return fit.stability(refits).distance
    return sdr.subspace_distance(fit.loadings, basis * x.std(axis=0)[:, None])


def stability_rows(options: Any) -> Iterator[list[Any]]:
    for key, (name, design) in enumerate(DESIGNS.items()):
        fresh = replicate(options, key, partial(spread, design, 0), 5).mean()
        told = replicate(options, key, partial(spread, design, REFITS))
        within = np.mean(np.abs(np.log(told / fresh)) < np.log(1.5))
        yield [name, f"{fresh:.3f}", f"{told.mean():.3f}", f"{told.mean() / fresh:.2f}", f"{within:.0%}"]


def main() -> None:
    parser = replication_parser(__doc__, 12)
    parser.add_argument("study", choices=["scores", "noise", "equation", "stability"])
    options = parser.parse_args()
    if options.study == "scores":
        header = ["tables", "count", "training", "held out", "`validate`", "mean gap", "largest gap"]
        header += ["median cost of the scores, in fits", "largest cost of the path"]
        print_table("The AUC of the score", header, score_rows(options.jobs, options.seed))
    elif options.study == "noise":
        print_table(
            "The AUC on noise", ["fit", "table", "draws", "training", "held out"], noise_rows(options)
        )
    elif options.study == "equation":
        header = ["indices", "tables", "with an equation", "worst 99th percentile", "worst row"]
        header += ["median rows", "on a page", "with a nomogram", "worst row read", "within 0.02"]
        print_table("The equation", header, equation_rows(options.jobs))
    else:
        header = ["design", "from the truth", "`distance`", "ratio", "single fits within a factor of 1.5"]
        print_table("Stability", header, stability_rows(options))


if __name__ == "__main__":
    main()
