"""The accuracy benchmark on real tables: 80 of the corpus and 7 wide ones, and how firm their fits are.

    python -m benchmarks.corpus

The tables are read from the folder that SDRBINARY_DATA names. The reference losses of ridge regression and
boosting are those of the default splits; `--seed` draws fresh ones. Judge a change to the estimator on this
and on `python -m benchmarks.accuracy` together.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks import tables
from benchmarks.common import print_table
from sdrbinary.refine import fit_refined

Figures = dict[str, float]
EFFORT = 10


def losses(name: str, seed: int, marginals: tuple[str, ...], count: int | None = None) -> Figures:
    """Means over the splits: the test log loss, d, and the processor time of a fit with its predictions."""
    rows = []
    for split in tables.splits(name, seed=seed, count=count):
        row = {}
        for kind in marginals:
            start = time.process_time()
            fit, loss = tables.fitted(split, marginals=kind)
            row |= {f"{kind}: log loss": loss, f"{kind}: d": fit.d, f"{kind}: s": time.process_time() - start}
        rows.append(row)
    return dict(pd.DataFrame(rows).mean())


def firmness(name: str, seed: int) -> Figures:
    """On one split: whether more effort, another seed, or 1% fewer rows changes the answer."""
    y, X, *test = next(tables.splits(name, seed=seed))
    fit = tables.fitted((y, X, *test))[0]
    own, risk = fit._estimate.refinement, fit.predict(X)
    harder = fit_refined(own.source, own.setup.settings, None, select=True, standardized=True, effort=EFFORT)
    reseeded = tables.fitted((y, X, *test), random_state=seed + 1)[0]
    kept = np.random.default_rng(seed).permutation(len(y))[len(y) // 100 :]
    thinned = tables.fitted((y[kept], X[kept], *test))[0]
    return {
        f"{EFFORT} times the effort gains over 1": harder.model.criterion > own.model.criterion + 1,
        "it gains over 3": harder.model.criterion > own.model.criterion + 3,
        "another seed moves a risk by over 0.1": np.abs(reseeded.predict(X) - risk).max() > 0.1,
        "1% fewer rows move one by over 0.2": np.abs(thinned.predict(X) - risk).max() > 0.2,
        "their mean change in risk": np.abs(thinned.predict(X) - risk).mean(),
    }


def _report(
    title: str, reference: pd.DataFrame, measure: Callable[[str], Figures], options: argparse.Namespace
) -> None:
    rows = Parallel(options.jobs)(map(delayed(measure), reference.index))
    table = pd.DataFrame(rows, reference.index, dtype=float)
    if options.seed == tables.REFERENCE_SEED:
        table = table.join(reference)
    shown = [*(table.iterrows() if options.each else ()), ("**mean**", table.mean())]
    print_table(title, ["table", *table], ([name, *(f"{value:.4f}" for value in row)] for name, row in shown))


def main() -> None:
    parts = ["corpus", "wide", "firmness"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seed", type=int, default=tables.REFERENCE_SEED, help="of the splits")
    parser.add_argument("--each", action="store_true", help="print every table, and not only the means")
    parser.add_argument("--jobs", type=int, default=-1)
    options, corpus = parser.parse_args(), tables.reference("corpus")
    if "corpus" in options.parts:
        measure = partial(losses, seed=options.seed, marginals=("linear", "monotone"))
        _report("The corpus", corpus[["ridge", "boost"]], measure, options)
    if "wide" in options.parts:
        measure = partial(losses, seed=options.seed, marginals=("linear",), count=tables.MOST_SPLITS)
        _report("Wide tables", tables.reference("wide")[["ridge"]], measure, options)
    if "firmness" in options.parts:
        _report("How firm a fit is", corpus[[]], partial(firmness, seed=options.seed), options)


if __name__ == "__main__":
    main()
