"""Sufficient dimension reduction for a binary response.

Start with `wopg`, which finds the few directions of the predictors that carry the information on the
response, and returns `Results`. `sir`, `save`, `phd`, `dr`, `pre` and `pwsvm` are its competitors, and `WOPG`
is its form for scikit-learn. `load` reads a fit that `Results.save` wrote.

Names are imported on first use, so that ``import sdrbinary`` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sdrbinary import datasets, losses
    from sdrbinary.api.adapter import WOPG
    from sdrbinary.api.comparison import Comparison, compare
    from sdrbinary.api.estimators import dr, phd, pre, pwsvm, save, sir, wopg
    from sdrbinary.api.loaded import LoadedFit, load
    from sdrbinary.api.pooling import Pooled, pool
    from sdrbinary.api.resampling import Bootstrap, Ladle
    from sdrbinary.api.results import Results
    from sdrbinary.core.conditions import ConvergenceWarning, DataWarning
    from sdrbinary.core.subspace import subspace_distance
    from sdrbinary.reports.equation import Equation
    from sdrbinary.reports.stability import Stability
    from sdrbinary.validation.scoring import Validation

_HOMES = {
    "api.adapter": ("WOPG",),
    "api.comparison": ("Comparison", "compare"),
    "core.conditions": ("ConvergenceWarning", "DataWarning"),
    "reports.equation": ("Equation",),
    "api.estimators": ("dr", "phd", "pre", "pwsvm", "save", "sir", "wopg"),
    "api.loaded": ("LoadedFit", "load"),
    "api.pooling": ("Pooled", "pool"),
    "api.resampling": ("Bootstrap", "Ladle"),
    "api.results": ("Results",),
    "validation.scoring": ("Validation",),
    "reports.stability": ("Stability",),
    "core.subspace": ("subspace_distance",),
}

__all__ = [
    "WOPG",
    "Bootstrap",
    "Comparison",
    "ConvergenceWarning",
    "DataWarning",
    "Equation",
    "Ladle",
    "LoadedFit",
    "Pooled",
    "Results",
    "Stability",
    "Validation",
    "compare",
    "datasets",
    "dr",
    "load",
    "losses",
    "phd",
    "pool",
    "pre",
    "pwsvm",
    "save",
    "sir",
    "subspace_distance",
    "wopg",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    if name in ("datasets", "losses"):
        return import_module(f"{__name__}.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
