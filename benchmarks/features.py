"""Every public feature through each interface, on a small, a tall and a wide table.

    python -m benchmarks.features

Times are in seconds. The memory is the peak, in MB, through arrays. R runs if it has reticulate.
"""

import argparse
import io
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import sdrbinary as sdr
from benchmarks.common import print_table
from benchmarks.designs import Design, parabola
from benchmarks.speed import SEED, peak_megabytes, timed
from vignettes.check_r import install_r_package, run_r

SHAPES = {"small": (300, 8), "tall": (20_000, 12), "wide": (150, 600)}
RESAMPLES = 20
PLOTS = ("scores", "link", "loadings", "scree", "cv", "dimension")
FITS: dict[str, tuple[str, dict[str, Any]]] = {
    "default fit": ("wopg", {}),
    **{
        f"published, {loss}": ("wopg", {"d": 2, "refine": False, "loss": loss})
        for loss in ("logistic", "hinge", "exponential", "lum", "psi")
    },
    "naive, logistic": ("wopg", {"d": 2, "refine": False, "gradient": "naive"}),
    **{name: (name, {"d": 1}) for name in ("sir", "save", "phd", "dr", "pre", "pwsvm")},
}
Work = dict[str, Callable[[], Any]]


def _draw_all(fit: Any) -> None:
    for kind in PLOTS:
        figure = Figure()
        fit.plot(kind, figure.add_subplot())
        figure.savefig(io.BytesIO(), format="png")


def _functions(data: tuple[Any, Any]) -> Work:
    work: Work = {
        name: partial(getattr(sdr, call), *data, **options) for name, (call, options) in FITS.items()
    }
    fit = work["default fit"]()
    return work | {
        "ladle": partial(fit.ladle, RESAMPLES),
        "bootstrap": partial(fit.bootstrap, RESAMPLES),
        "tests": lambda: replace(fit).coordinate_tests(),  # a copy, which has none cached
        "summary": lambda: str(replace(fit).summary()),
        "transform": partial(fit.transform, data[1]),
        "predict": partial(fit.predict, data[1]),
        "six plots": partial(_draw_all, fit),
        "compare": partial(sdr.compare, *data, methods=["wopg", "sir"], n_splits=2),
    }


def _scikit_learn(y: Any, X: Any) -> Work:
    fits = {name: options for name, (call, options) in FITS.items() if call == "wopg"}
    work: Work = {name: partial(sdr.WOPG(**options).fit, X, y) for name, options in fits.items()}
    model = work["default fit"]()
    return work | {"transform": partial(model.transform, X), "predict": partial(model.predict_proba, X)}


def _r_call(call: str, options: dict[str, Any]) -> str:
    values = (f"{name} = {'FALSE' if value is False else repr(value)}" for name, value in options.items())
    return f"sdrbinary::{call}({', '.join(['y ~ .', 'data', 'random_state = 0', *values])})"


def _r_seconds(frame: pd.DataFrame, skip: str) -> dict[str, float]:
    calls = {name: _r_call(*fit) for name, fit in FITS.items()} | {
        "ladle": f"sdrbinary::ladle(fit, {RESAMPLES})",
        "summary": "capture.output(summary(fit))",
        "transform": "predict(fit, data)",
        "predict": "predict(fit, data, type = 'response')",
        "six plots": f"for (kind in c{PLOTS}) plot(fit, kind)",
    }
    first_fit = calls["default fit"]
    calls = {name: call for name, call in calls.items() if not re.search(skip, name)}
    lines = [
        "data <- read.csv('table.csv'); png('plot.png')",
        f"fit <- {first_fit}",
        "warm <- sdrbinary::wopg(y ~ x0 + x1, head(data, 100), loss = 'hinge')",
        *(f"cat(system.time(suppressWarnings({call}))[['elapsed']], '\\n')" for call in calls.values()),
    ]
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as library:
        folder = Path(name)
        install_r_package(Path(library))
        frame.to_csv(folder / "table.csv", index=False)
        (folder / "time.R").write_text("\n".join(lines))
        output = run_r("Rscript", "time.R", folder=folder, library=Path(library))
    return dict(zip(calls, map(float, output.split()[-len(calls) :]), strict=True))


def rows(n: int, p: int, with_r: bool, skip: str) -> Iterator[list[str]]:
    y, X, _ = Design(parabola, n=n, p=p, active=4).draw(np.random.default_rng(SEED))
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    interfaces = [_functions((y, X)), _functions(("y ~ .", frame)), _scikit_learn(y, X)]
    from_r = _r_seconds(frame, skip) if with_r else {}
    for name, through_arrays in interfaces[0].items():
        if re.search(skip, name):
            continue
        memory = peak_megabytes(through_arrays)
        seconds = [timed(work[name])[0] if name in work else None for work in interfaces] + [from_r.get(name)]
        yield [name, *("" if value is None else f"{value:.3f}" for value in seconds), f"{memory:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--no-r", action="store_true")
    parser.add_argument("--skip", default="^$", help="a regular expression for the features to leave out")
    options = parser.parse_args()
    with_r = not options.no_r and shutil.which("Rscript") is not None
    for work in _functions(sdr.datasets.make_model("IV", 100, 3)[:2]).values():
        work()  # imports and compilation
    for shape in options.shapes:
        n, p = SHAPES[shape]
        header = ["feature", "arrays", "formula", "scikit-learn", "R", "MB"]
        print_table(f"{shape.capitalize()}: {n:,} × {p:,}", header, rows(n, p, with_r, options.skip))


if __name__ == "__main__":
    main()
