"""Plots of the model, part by part: a panel for each index and curve, and a points chart."""

import math
from typing import Any

import numpy as np

from sdrbinary.formats.numbers import brief
from sdrbinary.reports.plots.axis import MARGIN, Axis
from sdrbinary.reports.plots.data import LONGEST_MARK, LevelEffects, Nomogram, Panel, Ruler, TermPanels
from sdrbinary.reports.plots.style import BLUE, GREY, axes, literal, rug, series_style, set_axis

_MOST_ACROSS = 3
_CHARACTERS = 26
"""Of the ticks' font, across a narrow panel."""
_TITLE = 32
_LEVEL = 40
_FEWEST_ROWS = 6
"""Fewer levels are drawn as close together as so many."""
_CHART_INCHES = 7.0
"""From 0 to 100 points, at which the marks are as far apart as their font needs."""
_MARK_FONT = 7.5
_STACKED = 0.32
"""From one stacked mark to the next, where 1 lies between two rulers."""
_SLICES = (":", "--")


def _panel_axes(ax: Any, terms: TermPanels) -> list[Any]:
    """New ones, or those given, which need hold only the curves. A single one that is given is divided."""
    fewest, count = len(terms.panels), len(terms.panels) + len(terms.factors)
    across = 2 if count == 4 else min(count, _MOST_ACROSS)
    down = math.ceil(count / across)
    if ax is None:
        import matplotlib.pyplot as plt

        longest = [0] * fewest + [min(max(map(len, table.levels)), _LEVEL) for table in terms.factors]
        names = sum(max(longest[column::across]) for column in range(across))
        figure = plt.figure(
            figsize=(1.0 + 3.2 * across + 0.06 * names, 0.5 + 3.3 * down), layout="constrained"
        )
        grid = figure.add_gridspec(down, across)
    elif len(given := list(np.ravel(ax))) >= count or len(given) >= max(fewest, 2):
        return given[:count]
    elif len(given) == 1 and given[0].get_subplotspec() is not None:
        figure, grid = given[0].figure, given[0].get_subplotspec().subgridspec(down, across)
        given[0].remove()
    else:
        raise ValueError(f'plot("terms") draws {count} panels here, so ax must hold as many axes, or one.')
    return [figure.add_subplot(grid[divmod(k, across)]) for k in range(count)]


def _few_ticks(ax: Any, axis: Axis) -> None:
    """As many as have room in a panel, however many digits they need."""
    for most in range(7, 1, -1):
        ticks = axis.ticks(most)
        labels, places = list(map(brief, ticks)), axis.place(ticks) / np.ptp(axis.place(axis.grid(2, MARGIN)))
        widths = np.array(list(map(len, labels)))
        if np.all(_CHARACTERS * np.diff(places) > (widths[1:] + widths[:-1]) / 2 + 1):
            break
    ax.set_xticks(ticks, [label.replace("-", "\N{MINUS SIGN}") for label in labels])


def _draw_panel(ax: Any, panel: Panel, names: tuple[str, ...]) -> None:
    for k, name in enumerate(names):
        colour, _, line = series_style(k + (len(names) > 1))
        label = f" {literal(name, 20)}" if len(names) > 1 else "fitted, with 95% band"
        ax.plot(panel.grid, panel.log_odds[:, k], line, color=colour, label=label)
        ax.fill_between(
            panel.grid, panel.lower[:, k], panel.upper[:, k], color=colour, alpha=0.18, linewidth=0
        )
    for (name, values), line in zip(panel.slices.items(), _SLICES, strict=False):
        ax.plot(panel.grid, values, line, color=BLUE, linewidth=1, label=name)
    ax.axhline(0, color=GREY, linewidth=0.5, zorder=0)
    rug(ax, panel.quantiles)
    set_axis(ax, "x", panel.axis)
    ax.set_ylabel(panel.meaning)
    ax.xaxis.label.set_fontsize("small" if "\n" in panel.axis.label else "medium")
    _few_ticks(ax, panel.axis)
    ax.set_title(literal(panel.title, _TITLE), fontsize="medium")


def _draw_levels(ax: Any, table: LevelEffects, names: tuple[str, ...]) -> None:
    rows = np.arange(len(table.levels))
    for k, name in enumerate(names):
        colour, marker, _ = series_style(k + (len(names) > 1))
        reach = np.abs([table.lower[:, k], table.upper[:, k]] - table.log_odds[:, k])
        heights = rows + 0.6 * (k - (len(names) - 1) / 2) / len(names)
        look = {"fmt": marker, "color": colour, "markersize": 4, "linewidth": 1.2}
        ax.errorbar(table.log_odds[:, k], heights, xerr=reach, label=f" {literal(name, 20)}", **look)
    ax.axvline(0, color=GREY, linewidth=0.5, zorder=0)
    ax.set_yticks(rows, [literal(level, _LEVEL) for level in table.levels], fontsize=8)
    remarks = ["part of the index"] * table.is_in_index
    remarks += [f"{table.n_omitted:,} more not shown"] * bool(table.n_omitted)
    label = "Added log odds, 95% interval" + f"\n({'; '.join(remarks)})" * bool(remarks)
    ax.set_xlabel(label, fontsize="small")
    spare = max(_FEWEST_ROWS - len(rows), 0) / 2
    ax.set(xlim=table.limits, ylim=(len(rows) - 0.5 + spare, -0.5 - spare))
    ax.locator_params("x", nbins=4)
    ax.set_title(literal(table.name, _TITLE) or "numeric terms", fontsize="medium")


def plot_terms(terms: TermPanels, ax: Any) -> Any:
    """It returns an array of axes. The curves share one vertical scale, so that they can be compared."""
    panels = list(map(axes, _panel_axes(ax, terms)))
    for place, (own, panel) in enumerate(zip(panels, terms.panels, strict=False)):
        _draw_panel(own, panel, terms.series)
        own.set_ylim(terms.limits)
        if place == 0 or panel.slices:
            own.legend(fontsize="small", frameon=False)
    for own, table in zip(panels[len(terms.panels) :], terms.factors, strict=False):
        _draw_levels(own, table, terms.series)
    if not terms.panels and len(terms.series) > 1:
        panels[0].legend(fontsize="small", frameon=False)
    if ax is None:
        panels[0].figure.suptitle(literal(terms.title, 100), fontsize="medium")
    return np.array(panels)


def _draw_ruler(ax: Any, ruler: Ruler, row: float) -> None:
    colour, labels = (
        "black" if ruler.is_scale else BLUE,
        [literal(each, LONGEST_MARK) for each in ruler.labels],
    )
    if ruler.is_stacked:
        lines, right = row + _STACKED * np.arange(len(labels)), ruler.ends[1] + 0.008
        ax.hlines(lines, ruler.ends[0], right, color=GREY, linewidth=0.4, alpha=0.5)
        ax.plot(ruler.places, lines, "o", color=colour, markersize=2.5)
        if ruler.curve is not None:
            ax.plot(ruler.curve[:, 0], row + _STACKED * ruler.curve[:, 1], color=colour, linewidth=1.2)
        for line, label in zip(lines, labels, strict=True):
            ax.text(right + 0.003, line, label, va="center", fontsize=_MARK_FONT)
        return
    sides = np.where(ruler.below, 1, -1)
    ax.plot(ruler.ends, [row, row], color=colour, linewidth=1.2)
    ax.vlines(ruler.places, row, row + 0.11 * sides, color=colour, linewidth=0.9)
    for place, label, side in zip(ruler.places, labels, sides, strict=True):
        ax.text(
            place,
            row + 0.13 * side,
            label,
            ha="center",
            va=("bottom", "top")[int(side > 0)],
            fontsize=_MARK_FONT,
        )


def plot_nomogram(chart: Nomogram, ax: Any) -> Any:
    names = [literal(ruler.label, 36) for ruler in chart.rulers]
    width = 0.4 + 0.085 * max(map(len, names)) + _CHART_INCHES * np.ptp(chart.limits)
    heights = [1 + _STACKED * (len(ruler.labels) - 1) * ruler.is_stacked for ruler in chart.rulers]
    *rows, bottom = np.cumsum([0, *heights])
    ax = axes(ax, height=1.1 + 0.42 * bottom, width=width)
    for row, ruler in zip(rows, chart.rulers, strict=True):
        _draw_ruler(ax, ruler, row)
    ax.set_yticks(rows, names)
    for label, ruler in zip(ax.get_yticklabels(), chart.rulers, strict=True):
        label.set_fontweight("bold" if ruler.is_scale else "normal")
    ax.set(xlim=chart.limits, ylim=(bottom - 0.4, -0.7), xticks=[])
    ax.set_xlabel(chart.advice, fontsize="small")
    ax.tick_params(left=False)
    ax.spines[:].set_visible(False)
    return ax
