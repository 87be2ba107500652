"""The ladle and the bootstrap: how often they are right, and how long they take.

python -m benchmarks.ladle corpus   # the default fit's ladle and eigenvectors; needs SDRBINARY_DATA
python -m benchmarks.ladle rotated  # its choice of d on the paper's models, rotated
python -m benchmarks.ladle hits     # the choice of d for the published estimator
python -m benchmarks.ladle tests    # the level and coverage of the bootstrap for unrefined fits
python -m benchmarks.ladle times    # SDRBINARY_DATA or a download supplies Coimbra
"""

import argparse
import time
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import sdrbinary as sdr
from benchmarks.reading import corpus_fit, over_corpus
from sdrbinary.core.checks import Run
from sdrbinary.core.parallel import map_numbered
from sdrbinary.core.subspace import aligned

N, P = 500, 10
TRUE_D = {"I": 2, "II": 2, "III": 2, "IV": 2, "V": 2, "linear": 1, "noise": 0}


def draw(model: str, seed: int) -> sdr.datasets.Simulated:
    if model not in ("linear", "noise"):
        return sdr.datasets.make_model(model, N, P, random_state=seed)
    rng = np.random.default_rng(seed)
    x, slopes = rng.standard_normal((N, P)), np.eye(P, 2).sum(axis=1) * (model == "linear")
    y = (x @ slopes + rng.logistic(size=N) > 0).astype(np.intp)
    return sdr.datasets.Simulated(y, x, slopes[:, None] / np.sqrt(2))


def choice(model: str, first_seed: int, n_boot: int, number: int) -> int:
    y, x, _ = draw(model, first_seed + number)
    # d = 2 is the provisional dimension that the ladle works from when d is not given.
    return sdr.wopg(y, x, refine=False, d=2).ladle(n_boot).d


def hits(arguments: argparse.Namespace) -> pd.DataFrame:
    rows = {}
    for model, d in TRUE_D.items():
        task = partial(choice, model, arguments.seed, arguments.n_boot)
        ladle = np.array(map_numbered(task, arguments.replicates, Run(0, arguments.n_jobs), model))
        rows[model] = {
            "true d": d,
            "ladle right": np.mean(ladle == d),
            "too few": np.mean(ladle < d),
            "too many": np.mean(ladle > d),
        }
    return pd.DataFrame(rows).T


def of_table(name: str) -> dict[str, float]:
    fit = corpus_fit(name)
    leading = np.linalg.eigh(fit.working_matrix)[1][:, ::-1][:, : fit.d]
    return {"d": fit.d, "ladle": fit.ladle().d, "distance": sdr.subspace_distance(leading, fit.loadings)}


def corpus(arguments: argparse.Namespace) -> pd.DataFrame:
    found = over_corpus(of_table, arguments.n_jobs)
    # The ladle's form was chosen on every fourth table.
    parts = {"all": found, "not used in development": found[np.arange(len(found)) % 4 > 0]}
    rows = {
        name: {
            "tables": len(part),
            "the fit's d": np.mean(part["ladle"] == part["d"]),
            "fewer": np.mean(part["ladle"] < part["d"]),
            "more": np.mean(part["ladle"] > part["d"]),
            "eigenvectors span loadings": np.mean(part["distance"] < 1e-6),
        }
        for name, part in parts.items()
    }
    return pd.DataFrame(rows).T


def rotated_choices(model: str, first_seed: int, number: int) -> tuple[bool, bool]:
    y, x, _ = sdr.datasets.make_model(model, 1000, P, rotate=True, random_state=first_seed + number)
    fit = sdr.wopg(y, x)
    return fit.ladle().d == TRUE_D[model], fit.d == TRUE_D[model]


def rotated(arguments: argparse.Namespace) -> pd.DataFrame:
    rows, run = {}, Run(0, arguments.n_jobs)
    for model in ("I", "II", "III", "IV", "V"):
        task = partial(rotated_choices, model, arguments.seed)
        rows[model] = np.mean(map_numbered(task, arguments.replicates, run, model), axis=0)
    return pd.DataFrame(rows, index=["ladle right", "evidence right"]).T


def inference(method: Any, model: str, first_seed: int, number: int) -> list[float]:
    y, x, truth = draw(model, first_seed + number)
    fit = method(y, x, d=truth.shape[1])
    rejected = fit.coordinate_tests()["pvalue"].to_numpy() < 0.05
    target = aligned(np.linalg.qr(truth * x.std(axis=0)[:, None])[0], fit.loadings.to_numpy())
    covered = np.abs(fit.loadings.to_numpy() - target) <= 1.96 * fit.loadings_se.to_numpy()
    return [rejected[2:].mean(), rejected[:2].mean(), covered.mean()]


def tests(arguments: argparse.Namespace) -> pd.DataFrame:
    published = partial(sdr.wopg, refine=False)
    cases = [("wopg", published, "I"), ("wopg", published, "linear"), ("sir", sdr.sir, "linear")]
    cases += [("dr", sdr.dr, "I"), ("dr", sdr.dr, "IV"), ("save", sdr.save, "V")]
    rows = {}
    for name, method, model in cases:
        task = partial(inference, method, model, arguments.seed)
        rows[name, model] = np.mean(
            map_numbered(task, arguments.replicates, Run(0, arguments.n_jobs), name), axis=0
        )
    return pd.DataFrame(rows, index=["null rejected", "active rejected", "coverage"]).T


def times(_: argparse.Namespace) -> pd.DataFrame:
    tables = {f"model {model}": draw(model, 0)[:2] for model in ("I", "IV", "V")}
    tables["Coimbra"] = ("Classification ~ .", sdr.datasets.fetch_coimbra())
    rows = {}
    for name, table in tables.items():
        for refine in (False, True):
            fit = sdr.wopg(*table, d=2, refine=refine)
            wall, cpu = time.perf_counter(), time.process_time()
            fit.ladle()
            rows[name, f"refine={refine}"] = time.perf_counter() - wall, time.process_time() - cpu
    return pd.DataFrame(rows, index=["seconds", "CPU seconds"]).T


def main() -> None:
    studies = {"corpus": corpus, "rotated": rotated, "hits": hits, "tests": tests, "times": times}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=studies)
    parser.add_argument("--replicates", type=int, default=30)
    parser.add_argument("--n-boot", type=int, default=200, help="resamples for each ladle in `hits`")
    parser.add_argument("--seed", type=int, default=70_000)
    parser.add_argument("--n-jobs", type=int)
    arguments = parser.parse_args()
    print(studies[arguments.study](arguments).round(3).to_string())


if __name__ == "__main__":
    main()
