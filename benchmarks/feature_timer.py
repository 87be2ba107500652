"""Times features through Python's interfaces, for benchmarks.features, which runs it as a script.

It uses the public interface alone, so the same file times this checkout and release 0.3.0.
"""

import io
import json
import pickle
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import sdrbinary as sdr

INTERFACES = ("arrays", "formula", "scikit-learn")
RESAMPLES = 20
PLOTS = ("scores", "link", "loadings", "scree", "cv", "dimension")
BY_ROW = ("weights", "cluster", "offset")
"""Options whose value below names a column of the table of extras."""
REFINED: dict[str, dict[str, Any]] = {
    "default fit": {},
    "sampling weights": {"weights": "weight", "weight_type": "sampling"},
    "clusters": {"cluster": "cluster"},
    "adjust": {"adjust": "x1"},
    "keep": {"keep": "x1"},
    "offset": {"offset": "offset"},
    "impute": {"missing": "impute"},
    "monotone": {"marginals": "monotone"},
    "four classes": {},
    "few terms": {"max_terms": 3},
}
FITS: dict[str, tuple[str, dict[str, Any]]] = {
    **{name: ("wopg", options) for name, options in REFINED.items()},
    **{
        f"published, {loss}": ("wopg", {"d": 2, "refine": False, "loss": loss})
        for loss in ("logistic", "hinge", "exponential", "lum", "psi")
    },
    "naive, logistic": ("wopg", {"d": 2, "refine": False, "gradient": "naive"}),
    **{name: (name, {"d": 1}) for name in ("sir", "save", "phd", "dr", "pre", "pwsvm")},
}


def _draw_all(fit: Any, _: Any) -> None:
    for kind in PLOTS:
        figure = Figure()
        fit.plot(kind, figure.add_subplot())
        figure.savefig(io.BytesIO(), format="png")


def _save_and_load(fit: Any, _: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        fit.save(path := Path(folder, "fit.json"))
        sdr.load(path)


USES: dict[str, Callable[[Any, Any], Any]] = {
    "ladle": lambda fit, _: fit.ladle(RESAMPLES),
    "bootstrap": lambda fit, _: fit.bootstrap(RESAMPLES),
    "tests": lambda fit, _: fit.coordinate_tests(),
    "summary": lambda fit, _: str(fit.summary()),
    "transform": lambda fit, X: fit.transform(X),
    "predict": lambda fit, X: fit.predict(X),
    "six plots": _draw_all,
    "marginal effects": lambda fit, _: fit.get_margeff().summary_frame(),
    "contrast": lambda fit, _: fit.contrast("x1", 0, 1),
    "risk intervals": lambda fit, X: fit.get_prediction(X).conf_int(),
    "sufficiency": lambda fit, _: fit.sufficiency_test(),
    "validate": lambda fit, _: fit.validate(),
    "validate alone": lambda fit, _: fit.validate(compare=False),
    "held-out scores": lambda fit, _: fit.transform(held_out=True),
    "term path": lambda fit, _: fit.term_path(),
    "save and load": _save_and_load,
    "equation": lambda fit, _: str(fit.equation()),
    "stability": lambda fit, _: fit.stability(RESAMPLES),
}
"""Of the default fit and the table's predictors."""
FEATURES = (*FITS, *USES, "compare")


def table_for(feature: str, frame: pd.DataFrame, extras: pd.DataFrame) -> pd.DataFrame:
    if feature == "four classes":
        return frame.assign(y=extras["four"])
    if feature == "impute":
        gaps = np.random.default_rng(0).random(frame.shape) < 0.1 * (frame.columns != "y")
        return frame.mask(gaps)
    return frame


def _arguments(interface: str, frame: pd.DataFrame) -> tuple[Any, Any]:
    if interface == "formula":
        return "y ~ .", frame
    return frame["y"].to_numpy(), pd.get_dummies(frame.drop(columns="y"), drop_first=True).to_numpy(float)


def _fitting(feature: str, interface: str, frame: pd.DataFrame, extras: pd.DataFrame) -> Any:
    y, X = _arguments(interface, table_for(feature, frame, extras))
    estimator, stated = FITS[feature]
    options = {name: value for name, value in stated.items() if name not in BY_ROW}
    by_row = {name: extras[value].to_numpy() for name, value in stated.items() if name in BY_ROW}
    if interface != "scikit-learn":
        return partial(getattr(sdr, estimator), y, X, **options, **by_row)
    weights = by_row.pop("weights", None)
    return partial(sdr.WOPG(**options).fit, X, y, weights, **by_row) if estimator == "wopg" else None


class Timer:
    def __init__(self, frame: pd.DataFrame, extras: pd.DataFrame) -> None:
        self.frame, self.extras = frame, extras
        self.pickled_fits: dict[str, bytes] = {}

    def _work(self, feature: str, interface: str) -> Callable[[], Any] | None:
        """None if the interface has no such feature. A use gets a fit that has cached nothing."""
        if feature in FITS:
            return _fitting(feature, interface, self.frame, self.extras)
        if interface == "scikit-learn" and feature not in ("transform", "predict"):
            return None
        y, X = _arguments(interface, self.frame)
        if feature == "compare":
            return partial(sdr.compare, y, X, methods=["wopg", "sir"], n_splits=2)
        if interface not in self.pickled_fits:
            self.pickled_fits[interface] = pickle.dumps(self._work("default fit", interface)())
        return partial(USES[feature], pickle.loads(self.pickled_fits[interface]), X)

    def seconds(self, feature: str, interface: str) -> str:
        if (work := self._work(feature, interface)) is None:
            return ""
        start = time.perf_counter()
        try:
            work()
        except (ValueError, MemoryError) as refusal:
            print(f"{feature}, through {interface}: {refusal}", file=sys.stderr)
            return "refused"
        return f"{time.perf_counter() - start:.3f}"

    def megabytes(self, feature: str) -> str:
        """Tracing slows Python down, so this is a run of its own."""
        work = self._work(feature, "arrays")
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return f"{peak / 1e6:.0f}"


def main() -> None:
    """From a pickled job to a line of JSON for each feature."""
    warnings.simplefilter("ignore", sdr.DataWarning)
    small, table, features, interfaces, with_memory = pickle.loads(Path(sys.argv[1]).read_bytes())
    warm, timer = Timer(*small), Timer(*table)
    for feature in features:
        for interface in interfaces:
            warm.seconds(feature, interface)  # imports and compilation
        cells = {interface: timer.seconds(feature, interface) for interface in interfaces}
        if with_memory and "refused" not in cells.values():
            cells["MB"] = timer.megabytes(feature)
        print(json.dumps([feature, cells]), flush=True)


if __name__ == "__main__":
    main()
