"""Plots of the directions: the scores, the loadings and the transforms that they combine."""

from typing import Any

import numpy as np

from sdrbinary.formats.labels import DROPPED
from sdrbinary.reports.plots.data import Histograms, Loadings, TransformCurves
from sdrbinary.reports.plots.style import (
    GREY,
    axes,
    class_label,
    class_style,
    legend_above,
    literal,
    series_style,
    set_axis,
)


def plot_histograms(scores: Histograms, ax: Any) -> Any:
    ax = axes(ax)
    for k, shares in enumerate(scores.shares.T):
        (colour, _, line), label = class_style(scores.outcome, k), class_label(scores.outcome, k)
        ax.stairs(shares, scores.edges, color=colour, fill=True, alpha=0.2)
        ax.stairs(shares, scores.edges, color=colour, linestyle=line, linewidth=1.3, label=label)
    set_axis(ax, "x", scores.axis)
    ax.set(xlim=(min(scores.edges[0], ax.get_xlim()[0]), max(scores.edges[-1], ax.get_xlim()[1])))
    ax.set_ylabel("Share of the class")
    legend_above(ax)
    return ax


def plot_loadings(shown: Loadings, ax: Any) -> Any:
    (n_rows, shown_d), used = shown.loadings.shape, shown.loadings.any(axis=1)
    ax = axes(ax, height=max(2.5, 1.2 + n_rows * (0.14 + 0.07 * shown_d)))
    for k in range(shown_d):
        colour, marker, _ = series_style(k)
        heights = np.flatnonzero(used) + 0.6 * (k - (shown_d - 1) / 2) / shown_d
        value = shown.loadings[used, k]
        reach = np.abs([value - shown.lower[used, k], shown.upper[used, k] - value])
        look = {"fmt": marker, "color": colour, "markersize": 4, "linewidth": 1.2}
        ax.errorbar(value, heights, xerr=reach, label=f"Direction {k + 1}", **look)
    ax.plot([0, 0], [-0.5, n_rows - 0.5], color=GREY, linewidth=0.8, zorder=0)
    for row in np.flatnonzero(~used):
        look = {"color": GREY, "fontsize": "small", "style": "italic", "va": "center"}
        side = 1 if sum(ax.get_xlim()) > 0 else -1
        look |= {"textcoords": "offset points", "ha": "left" if side > 0 else "right"}
        ax.annotate(DROPPED, (0, row), (4 * side, 0), **look)
    ax.locator_params("x", nbins=6)
    ax.set_yticks(range(n_rows), list(map(literal, shown.names)))
    limits = [f"the {n_rows} largest of {shown.n_columns:,}"] if n_rows < shown.n_columns else []
    limits += [f"{shown_d} of {shown.d} directions"] if shown_d < shown.d else []
    which = f"\n({'; '.join(limits)})" if limits else ""
    ax.set(xlabel=f"Loading, with 95% interval{which}", ylim=(n_rows - 0.5, -0.5))
    legend_above(ax)
    return ax


def plot_transforms(shown: TransformCurves, ax: Any) -> Any:
    ax = axes(ax)
    for k, (name, (knots, values)) in enumerate(shown.curves.items()):
        colour, marker, line = series_style(k)
        look = {"color": colour, "marker": marker, "linestyle": line, "markersize": 3}
        ax.plot(knots, values, label=f" {literal(name, 20)}", **look)
    which = f"\n(the {len(shown.curves)} most bent of {shown.n_curves})" * (
        len(shown.curves) < shown.n_curves
    )
    ax.set(xlabel=f"Predictor, in standard deviations from its mean{which}", ylabel="Its transform")
    legend_above(ax)
    return ax
