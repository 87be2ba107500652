"""Plots of the model, part by part: a panel for each index and curve, and a points chart."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.formats.labels import shortened
from sdrbinary.formats.numbers import brief
from sdrbinary.reports.plots.axis import MARGIN, Axis
from sdrbinary.reports.plots.style import (
    BLUE,
    GREY,
    axes,
    intervals,
    literal,
    rug,
    series_style,
    set_axis,
    shade,
)

LEVEL_ARRAYS = ("log_odds", "errors", "lower", "upper")
_MOST_ACROSS = 3
_CHARACTERS = 26
"""Of the ticks' font, across a narrow panel."""
_TITLE = 32
_LEVEL = 40
_FEWEST_ROWS = 6
"""Fewer levels are drawn as close together as so many."""
_SLICES = (":", "--")


@dataclass(frozen=True, eq=False)
class Panel:
    """One part of the model, at m values."""

    title: str
    meaning: str
    axis: Axis
    grid: Floats
    log_odds: Floats
    lower: Floats
    upper: Floats
    """(m, K − 1) each: against the first class."""
    slices: dict[str, Floats]
    """(m,) each: the same at other values of a second index."""
    quantiles: Floats


@dataclass(frozen=True, eq=False)
class LevelEffects:
    """What each level of a factor adds to the log odds, against the first of them."""

    name: str
    """It is empty for the table of the additive numbers, each of whose rows is a change in one of them."""
    levels: tuple[str, ...]
    log_odds: Floats
    errors: Floats
    lower: Floats
    upper: Floats
    """(levels, K − 1) each."""
    n_omitted: int = 0
    is_in_index: bool = False

    @property
    def limits(self) -> tuple[float, float]:
        """Of its axis. The interval of a very rare level is cut off, or it would flatten the others."""
        reach = self.upper - self.log_odds
        room = 1.5 * np.quantile(reach[reach > 0] if reach.any() else 0.0, 0.75)
        lower = min(max(self.lower.min(), self.log_odds.min() - room), 0.0)
        upper = max(min(self.upper.max(), self.log_odds.max() + room), 0.0)
        margin = 0.05 * (upper - lower) or 1.0
        return float(lower - margin), float(upper + margin)

    def labelled(self, longest: int = 200) -> "LevelEffects":
        """With the factor's name in each row, to stand among others. Two levels need only one row."""
        if not self.name:
            return self
        levels = tuple(f"{shortened(self.name, longest)}: {level}" for level in self.levels)
        if len(levels) > 2 or self.n_omitted:
            return replace(self, levels=levels)
        return replace(self._rows([-1]), levels=(f"{levels[-1]} vs {self.levels[0]}",))

    def _rows(self, kept: Ints | list[int]) -> "LevelEffects":
        arrays = {name: getattr(self, name)[kept] for name in LEVEL_ARRAYS}
        return replace(self, levels=tuple(self.levels[k] for k in kept), **arrays)

    def shortened(self, most: int) -> "LevelEffects":
        """With the reference, and the levels that differ from it most surely."""
        if len(self.levels) <= most:
            return self
        sureness = np.abs(self.log_odds / np.where(self.errors > 0, self.errors, 1.0)).max(axis=1)
        sureness[0] = np.inf if self.name else sureness[0]
        kept = np.sort(np.argsort(-sureness, kind="stable")[:most])
        return replace(self._rows(kept), n_omitted=len(self.levels) - most)


@dataclass(frozen=True, eq=False)
class TermPanels:
    title: str
    series: tuple[str, ...]
    """The classes but the first."""
    panels: tuple[Panel, ...]
    factors: tuple[LevelEffects, ...] = ()

    @property
    def limits(self) -> tuple[float, float]:
        """Of the vertical axes. A band that flares in a tail is cut off, or it would flatten every curve."""
        if not self.panels:
            return -1.0, 1.0
        lines = np.concatenate([np.ravel(v) for p in self.panels for v in (p.log_odds, *p.slices.values())])
        bands = np.concatenate([np.ravel(v) for p in self.panels for v in (p.lower, p.upper)])
        room = np.ptp(lines) / 2 or 1.0
        lower = min(lines.min(), max(bands.min(), lines.min() - room))
        upper = max(lines.max(), min(bands.max(), lines.max() + room))
        return float(lower - room / 8), float(upper + room / 8)

    def plot(self, ax: Any) -> Any:
        """It returns an array of axes. The curves share one vertical scale, so that they can be compared."""
        panels = list(map(axes, _panel_axes(ax, self)))
        for place, (own, panel) in enumerate(zip(panels, self.panels, strict=False)):
            _draw_panel(own, panel, self.series)
            own.set_ylim(self.limits)
            if place == 0 or panel.slices:
                own.legend(fontsize="small", frameon=False)
        for own, table in zip(panels[len(self.panels) :], self.factors, strict=False):
            _draw_levels(own, table, self.series)
        if not self.panels and len(self.series) > 1:
            panels[0].legend(fontsize="small", frameon=False)
        if ax is None:
            panels[0].figure.suptitle(literal(self.title, 100), fontsize="medium")
        return np.array(panels)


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
        shade(ax, panel.grid, panel.lower[:, k], panel.upper[:, k], colour)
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
        heights = rows + 0.6 * (k - (len(names) - 1) / 2) / len(names)
        limits = (table.lower[:, k], table.upper[:, k])
        style = series_style(k + (len(names) > 1))
        intervals(ax, heights, table.log_odds[:, k], limits, style, f" {literal(name, 20)}")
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
