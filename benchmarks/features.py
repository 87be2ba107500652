"""Every public feature through each interface, on simulated, mixed and real tables.

    python -m benchmarks.features [--release] [--tables small adult] [--only 'default|summary']

Times are in seconds, by the wall clock. The memory is the peak, in MB, through arrays, which hold the
dummy-coded table. R runs if it is installed, and the real tables are read from the folder that
SDRBINARY_DATA names. On the largest tables only the refined fit and its uses run, unless --only asks.
"""

import argparse
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import feature_timer, release
from benchmarks.common import data_folder, print_table, read_table
from benchmarks.designs import Design, parabola
from benchmarks.feature_timer import BY_ROW, FEATURES, FITS, INTERFACES, PLOTS, REFINED, RESAMPLES, USES
from vignettes.check_r import install_r_package, run_r

SEED = 9000
SINCE_RELEASE = {"few terms", "held-out scores", "term path", "save and load", "validate alone"}
ON_LARGE_TABLES = {*REFINED, *USES} - {"bootstrap", "validate", "validate alone", "stability"}
Cells = dict[str, dict[str, str]]
Table = tuple[pd.DataFrame, pd.DataFrame]
"""The predictors x1, x2, ... with the response y; and weights, clusters, an offset and four classes."""


def _simulated(design: Design) -> pd.DataFrame:
    y, X, _ = design.draw(np.random.default_rng(SEED))
    return pd.DataFrame(X).assign(y=y)


def _mixed(n: int = 5000) -> pd.DataFrame:
    """Numbers, mostly-zero amounts, and factors of up to 60 uneven levels, with d = 3."""
    rng = np.random.default_rng(SEED)
    x = rng.standard_normal((n, 8))
    amounts = rng.lognormal(size=(n, 4)) * (rng.random((n, 4)) < 0.07)
    codes = [(size * rng.random(n) ** 2).astype(int) for size in (3, 8, 25, 60)]
    score = x[:, 0] + rng.standard_normal(25)[codes[2]] + 2 * (amounts[:, 0] > 0) + 1.5 * x[:, 1] * x[:, 2]
    factors = {f"factor {k}": [f"level {code}" for code in each] for k, each in enumerate(codes)}
    return pd.DataFrame(np.hstack([x, amounts])).assign(**factors, y=score + rng.logistic(size=n) > 0)


def _four_or_five(a: Any, b: Any, c: Any, *others: Any) -> Any:
    return 2 * a + 2 * b * c + sum(1.5 * (-1) ** k * (u**2 - 1) for k, u in enumerate(others))


def _sparse(n: int, p: int) -> Callable[[], pd.DataFrame]:
    return partial(_simulated, Design(parabola, n=n, p=p, active=4))


SIMULATED: dict[str, Callable[[], pd.DataFrame]] = {
    "small": _sparse(300, 8),
    "tall": _sparse(20_000, 12),
    "wide": _sparse(150, 600),
    "mixed": _mixed,
    "d4": partial(_simulated, Design(_four_or_five, d=4, n=3000, p=12)),
    "d5": partial(_simulated, Design(_four_or_five, d=5, n=5000, p=15)),
    "near-square": _sparse(2000, 1500),
    "square": _sparse(3000, 3000),
}
REAL = ("german_credit", "mammography", "colon_alon", "adult")
LARGE = ("near-square", "square", "adult")


def _prepared(raw: pd.DataFrame) -> Table:
    """The first predictor is a number: the one that is adjusted for, kept or contrasted."""
    rng, y, n = np.random.default_rng(SEED), pd.factorize(raw["y"], sort=True)[0], len(raw)
    predictors = raw.drop(columns="y")
    numeric = list(predictors.select_dtypes("number"))
    predictors = predictors[numeric + [name for name in predictors if name not in numeric]]
    frame = predictors.set_axis([f"x{k + 1}" for k in range(predictors.shape[1])], axis=1)
    extras = {
        "weight": np.exp(0.7 * rng.standard_normal(n)),
        "cluster": rng.integers(max(n // 8, 30), size=n),
        "offset": 0.3 * rng.standard_normal(n),
        "four": 2 * y + (frame["x1"].rank(pct=True) + 0.2 * rng.standard_normal(n) > 0.5),
    }
    return frame.assign(y=y), pd.DataFrame(extras)


def _python_cells(
    table: Table, features: list[str], interfaces: list[str], memory: bool, root: Path
) -> Cells:
    """In a process of its own, which imports sdrbinary from `root`."""
    small = _prepared(_sparse(150, 4)())
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job.pickle"
        job.write_bytes(pickle.dumps((small, table, features, interfaces, memory)))
        output = subprocess.check_output(
            [sys.executable, feature_timer.__file__, job], env=os.environ | {"PYTHONPATH": str(root)}
        )
    return dict(map(json.loads, output.splitlines()))


def _r_fit(feature: str) -> str:
    def spelt(name: str, value: Any) -> str:
        return f"tables$extras${value}" if name in BY_ROW else "FALSE" if value is False else repr(value)

    estimator, options = FITS[feature]
    table = feature if feature in _OWN_TABLE else "default fit"
    arguments = ["y ~ .", f"tables[['{table}']]", "random_state = 0"]
    arguments += [f"{name} = {spelt(name, value)}" for name, value in options.items()]
    return f"sdrbinary::{estimator}({', '.join(arguments)})"


_OWN_TABLE = ("default fit", "impute", "four classes")
_R_USES = {
    "ladle": f"sdrbinary::ladle(fit, {RESAMPLES})",
    "summary": "capture.output(summary(fit))",
    "transform": "predict(fit, rows)",
    "predict": "predict(fit, rows, type = 'response')",
    "six plots": f"for (kind in c{PLOTS}) plot(fit, kind)",
    "marginal effects": "sdrbinary::marginal_effects(fit)",
    "contrast": "sdrbinary::risk_contrast(fit, 'x1', 0, 1)",
    "risk intervals": "predict(fit, rows, type = 'response', interval = 'confidence')",
    "sufficiency": "sdrbinary::sufficiency_test(fit)",
    "equation": "sdrbinary::equation(fit)",
    "stability": f"sdrbinary::stability(fit, {RESAMPLES})",
    "validate": "sdrbinary::cross_validate(fit)",
    "validate alone": "sdrbinary::cross_validate(fit, compare = FALSE)",
    "term path": "sdrbinary::term_path(fit)",
    "save and load": "{ sdrbinary::write_fit(fit, 'fit.json'); sdrbinary::read_fit('fit.json') }",
}
_R_START = """
options(warn = -1); png('plot.png')
read_set <- function(name) {
  files <- list.files(name, full.names = TRUE)
  setNames(lapply(files, read.csv, na.strings = ''), basename(files))
}
timed <- function(feature, work) {
  seconds <- tryCatch(sprintf('%.3f', system.time(work)[['elapsed']]), error = function(e) 'refused')
  cat(feature, seconds, sep = '\\t', fill = TRUE, file = 'seconds.tsv', append = TRUE)
}
"""


def _r_cells(table: Table, features: list[str], library: Path) -> Cells:
    """The small table goes first, to load and compile what the features need; its times are overwritten."""
    lines, features = [_R_START], [name for name in features if name in FITS or name in _R_USES]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for label, (frame, extras) in {"small": _prepared(_sparse(150, 4)()), "timed": table}.items():
            (folder / label).mkdir()
            extras.to_csv(folder / label / "extras", index=False)
            for feature in {"default fit", *features}.intersection(_OWN_TABLE):
                feature_timer.table_for(feature, frame, extras).to_csv(folder / label / feature, index=False)
            lines.append(f"tables <- read_set('{label}'); rows <- tables[['default fit']]")
            if any(feature in _R_USES for feature in features):
                lines.append(f"fit <- {_r_fit('default fit')}")
            lines += [f"timed('{each}', {_R_USES.get(each) or _r_fit(each)})" for each in features]
        (folder / "time.R").write_text("\n".join(lines))
        (folder / "seconds.tsv").touch()
        run_r("Rscript", "time.R", folder=folder, library=library)
        pairs = (line.split("\t") for line in (folder / "seconds.tsv").read_text().splitlines())
        return {feature: {"R": seconds} for feature, seconds in pairs}


def _print_features(name: str, table: Table, options: argparse.Namespace, library: Path | None) -> None:
    features = [
        feature
        for feature in FEATURES
        if re.search(options.only or "", feature)
        and not re.search(options.skip, feature)
        and (options.only or name not in LARGE or feature in ON_LARGE_TABLES)
    ]
    interfaces = [interface for interface in options.interfaces if interface != "R"]
    run = partial(_python_cells, table, interfaces=interfaces, memory=options.memory)
    now = run(features, root=Path(__file__).resolve().parent.parent)
    from_r = _r_cells(table, features, library) if library else {}
    old = [feature for feature in features if feature not in SINCE_RELEASE]
    before = run(old, root=release.unpacked()) if options.release else {}
    columns = [*interfaces, *["MB"] * options.memory]
    sources = [(column, column, now) for column in columns] + [("R", "R", from_r)] * bool(library)
    sources += [(f"0.3.0 {column}", column, before) for column in columns if options.release]
    print_table(
        f"{name}: {len(table[0]):,} × {table[0].shape[1] - 1:,}",
        ["feature", *(title for title, _, _ in sources)],
        ([each, *(cells.get(each, {}).get(column, "") for _, column, cells in sources)] for each in features),
    )


def main() -> None:
    tables = dict(SIMULATED)
    if (folder := data_folder()) is not None:
        tables |= {name: partial(read_table, folder, name) for name in REAL}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--interfaces", nargs="+", choices=[*INTERFACES, "R"], default=[*INTERFACES, "R"])
    parser.add_argument("--only", help="a regular expression for the features to run")
    parser.add_argument("--skip", default="^$", help="a regular expression for the features to leave out")
    parser.add_argument("--release", action="store_true", help="run release 0.3.0 too, through Python")
    parser.add_argument("--no-memory", dest="memory", action="store_false")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        library = Path(name) if "R" in options.interfaces and shutil.which("Rscript") else None
        if library:
            install_r_package(library)
        for table in options.tables:
            _print_features(table, _prepared(tables[table]()), options, library)


if __name__ == "__main__":
    main()
