"""Plots of risks: along the directions, and against one variable."""

from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.reports.plots.data import Band, EffectCurve, LinkCurve, LinkSurface, Outcome
from sdrbinary.reports.plots.points import draw_points, even_legend, finish, name_points, scatter_axes
from sdrbinary.reports.plots.style import (
    GREY,
    VERMILION,
    axes,
    class_label,
    class_style,
    literal,
    risk_axis,
    risk_label,
    rug,
    series_style,
    set_axis,
)


def _curves(ax: Any, outcome: Outcome, grid: Floats, band: Band) -> None:
    alone = len(outcome.shown) == 1
    for k in outcome.shown:
        colour, _, line = class_style(outcome, k)
        fitted = "fitted" if band.lower is None else "fitted, with 95% band"
        ax.plot(grid, band.risk[:, k], line, color=colour, label=fitted if alone else class_label(outcome, k))
        if band.lower is not None and band.upper is not None:
            ax.fill_between(grid, band.lower[:, k], band.upper[:, k], color=colour, alpha=0.18, linewidth=0)


def plot_link_curve(link: LinkCurve, ax: Any) -> Any:
    ax, outcome = axes(ax), link.outcome
    _curves(ax, outcome, link.grid, link.band)
    if (groups := link.observed) and len(outcome.shown) == 1:
        label = f"observed, in {len(groups.sizes)} groups"
        ax.plot(groups.centres, groups.rates[:, 1], "o", color=VERMILION, markersize=4, label=label)
    elif groups:
        for k in outcome.shown:
            colour, marker, _ = class_style(outcome, k)
            ax.plot(groups.centres, groups.rates[:, k], marker, color=colour, markersize=3)
    if link.points:
        draw_points(ax, link.points, 22)
    set_axis(ax, "x", link.axis)
    risk_axis(ax, risk_label(outcome))
    if link.points:
        even_legend(ax)
        name_points(ax, link.points)
    return ax


def _event_surface(ax: Any, link: LinkSurface, shape: tuple[int, int]) -> None:
    """The shading has a class's colour only where that class is the likelier."""
    from matplotlib.colors import LinearSegmentedColormap

    grid, risk, levels = (link.first, link.second), link.band.risk[:, 1].reshape(shape), link.levels
    colours = ["#F0BD96", "#FFFFFF", "#96C5E0"] if levels[-1] > 0.5 else ["#E59A5F", "#FFF8F2"]
    filled = ax.contourf(
        *grid, risk, levels=levels, cmap=LinearSegmentedColormap.from_list("", colours), zorder=0
    )
    label, middle = risk_label(link.points.outcome), levels[len(levels) // 2]
    bar = ax.figure.colorbar(filled, ax=ax, label=label)
    if not np.nanmin(risk) < middle < np.nanmax(risk):
        return
    bar.add_lines(ax.contour(*grid, risk, levels=[middle], colors=GREY, linewidths=1))
    for limit in (link.band.lower, link.band.upper):
        if limit is not None and np.nanmin(limit[:, 1]) < middle < np.nanmax(limit[:, 1]):
            look = {"colors": GREY, "linewidths": 0.8, "linestyles": ":"}
            ax.contour(*grid, limit[:, 1].reshape(shape), levels=[middle], **look)
            bar.set_label(f"{label}\n(dotted: 95% band of the line)")


def _likeliest_classes(ax: Any, link: LinkSurface, shape: tuple[int, int]) -> None:
    risk = link.band.risk
    for k in link.points.outcome.shown:
        lead = (risk[:, k] - np.delete(risk, k, axis=1).max(axis=1)).reshape(shape)
        if np.nanmax(lead) > 0:
            colour = class_style(link.points.outcome, k).colour
            ax.contourf(link.first, link.second, lead, levels=[0, 2], colors=[colour], alpha=0.14, zorder=0)


def plot_link_surface(link: LinkSurface, ax: Any) -> Any:
    ax, shape = scatter_axes(link.points, ax, 12), (len(link.second), len(link.first))
    (_event_surface if len(link.points.outcome.classes) == 2 else _likeliest_classes)(ax, link, shape)
    return finish(ax, link.points)


def _levels(ax: Any, effect: EffectCurve) -> None:
    band, shown, places = effect.band, effect.outcome.shown, np.arange(len(effect.values))
    for k in shown:
        colour, marker, _ = series_style(k - shown[0])
        reach = np.abs(np.array([band.lower, band.upper])[:, :, k] - band.risk[:, k])
        label = "fitted, with 95% interval" if len(shown) == 1 else class_label(effect.outcome, k)
        beside = 0.5 * (k - np.mean(shown)) / len(shown)
        ax.errorbar(places + beside, band.risk[:, k], reach, fmt=marker, color=colour, capsize=3, label=label)
    labels = [literal(level, 20) for level in effect.values]
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if len("".join(labels)) > 40 else {}
    ax.set_xticks(places, labels, **slant)
    ax.set_xlim(-0.5, len(places) - 0.5)


def plot_effect(effect: EffectCurve, ax: Any) -> Any:
    ax = axes(ax)
    if isinstance(effect.values, tuple):
        _levels(ax, effect)
    else:
        _curves(ax, effect.outcome, effect.values, effect.band)
        rug(ax, effect.quantiles)
    ax.set_xlabel(literal(effect.name))
    risk_axis(ax, f"Mean {risk_label(effect.outcome)}")
    return ax
