"""Plots. Each draws on the axes that it is given, or on new ones, and returns them."""

from typing import TYPE_CHECKING, Any

from sdrbinary.core.checks import choice
from sdrbinary.reports.plots.choices import plot_comparison, plot_cv, plot_dimension, plot_ladle, plot_scree
from sdrbinary.reports.plots.directions import plot_link, plot_loadings, plot_scores

if TYPE_CHECKING:
    from sdrbinary.api.results import Results

__all__ = ["plot_comparison", "plot_fit", "plot_ladle"]

_KINDS = {
    "scores": plot_scores,
    "link": plot_link,
    "loadings": plot_loadings,
    "scree": plot_scree,
    "cv": plot_cv,
    "dimension": plot_dimension,
    "ladle": lambda fit, ax: plot_ladle(fit.ladle(), ax),
}


def plot_fit(fit: "Results", kind: str, ax: Any) -> Any:
    return _KINDS[choice("kind", kind, list(_KINDS))](fit, ax)
