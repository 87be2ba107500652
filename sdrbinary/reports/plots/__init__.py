"""Plots. Each draws a record of `data` on the axes that it is given, or on new ones, and returns them."""

from collections.abc import Callable
from typing import Any

from sdrbinary.reports.plots import data
from sdrbinary.reports.plots.biplot import plot_biplot
from sdrbinary.reports.plots.choices import (
    plot_comparison,
    plot_cv,
    plot_evidence,
    plot_ladle,
    plot_path,
    plot_scree,
    plot_stability,
)
from sdrbinary.reports.plots.directions import plot_histograms, plot_loadings, plot_transforms
from sdrbinary.reports.plots.points import plot_scatter
from sdrbinary.reports.plots.risks import plot_effect, plot_link_curve, plot_link_surface
from sdrbinary.reports.plots.style import plot_message
from sdrbinary.reports.plots.terms import plot_nomogram, plot_terms
from sdrbinary.working.ladle import LadleCurves

__all__ = ["draw", "plot_comparison", "plot_ladle"]

_PLOTS: dict[type, Callable[[Any, Any], Any]] = {
    data.Message: plot_message,
    data.Scatter: plot_scatter,
    data.Biplot: plot_biplot,
    data.TermPath: plot_path,
    data.Histograms: plot_histograms,
    data.LinkCurve: plot_link_curve,
    data.LinkSurface: plot_link_surface,
    data.TermPanels: plot_terms,
    data.Nomogram: plot_nomogram,
    data.Loadings: plot_loadings,
    data.TransformCurves: plot_transforms,
    data.EffectCurve: plot_effect,
    data.Scree: plot_scree,
    data.Evidence: plot_evidence,
    data.CrossValidation: plot_cv,
    LadleCurves: plot_ladle,
    data.StabilityRecord: plot_stability,
}


def draw(record: Any, ax: Any) -> Any:
    return next(_PLOTS[kind] for kind in type(record).__mro__ if kind in _PLOTS)(record, ax)
