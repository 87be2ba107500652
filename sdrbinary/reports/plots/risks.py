"""Plots of risks: along the directions, and against one variable."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sdrbinary.core.conditions import DataWarning, warn
from sdrbinary.core.sample import Floats
from sdrbinary.effects.contrasts import average_risk
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.reports.plots.axis import Axis
from sdrbinary.reports.plots.data import Band, Groups, Outcome
from sdrbinary.reports.plots.points import (
    Scatter,
    draw_points,
    even_legend,
    finish,
    name_points,
    scatter_axes,
)
from sdrbinary.reports.plots.style import (
    GREY,
    VERMILION,
    axes,
    literal,
    risk_axis,
    rug,
    series_style,
    set_axis,
    shade,
)


@dataclass(frozen=True, eq=False)
class LinkCurve:
    outcome: Outcome
    axis: Axis
    grid: Floats
    band: Band
    observed: Groups | None
    """None if adjusting terms or an offset make the rows' rates incomparable with the curve."""
    points: Scatter | None = None
    """Rows that the user asked to see, on the curve."""

    def plot(self, ax: Any) -> Any:
        ax, outcome = axes(ax), self.outcome
        _curves(ax, outcome, self.grid, self.band)
        if (groups := self.observed) and len(outcome.shown) == 1:
            label = f"observed, in {len(groups.sizes)} groups"
            ax.plot(groups.centres, groups.rates[:, 1], "o", color=VERMILION, markersize=4, label=label)
        elif groups:
            for k in outcome.shown:
                colour, marker, _ = outcome.style(k)
                ax.plot(groups.centres, groups.rates[:, k], marker, color=colour, markersize=3)
        if self.points:
            draw_points(ax, self.points, 22)
        set_axis(ax, "x", self.axis)
        risk_axis(ax, outcome.risk_label)
        if self.points:
            even_legend(ax)
            name_points(ax, self.points)
        return ax


@dataclass(frozen=True, eq=False)
class LinkSurface:
    points: Scatter
    first: Floats
    """(a,)"""
    second: Floats
    """(b,)"""
    band: Band
    """(b × a, K), with `first` varying fastest. It is NaN where no row is near."""

    @property
    def levels(self) -> Floats:
        """Of the event's risk. They reach one if any risk is over a half."""
        top = np.nanmax(self.band.risk[:, 1])
        ticks = Axis("", 0.0, 1.0 if top > 0.5 else top).ticks(10)
        return ticks if ticks[-1] >= top else np.append(ticks, ticks[-1] + ticks[1])

    def plot(self, ax: Any) -> Any:
        ax, shape = scatter_axes(self.points, ax, 12), (len(self.second), len(self.first))
        (_event_surface if len(self.points.outcome.classes) == 2 else _likeliest_classes)(ax, self, shape)
        return finish(ax, self.points)


@dataclass(frozen=True, eq=False)
class EffectCurve:
    """The mean risk with one variable set to each of m values."""

    outcome: Outcome
    name: str
    values: Floats | tuple[str, ...]
    """Numbers, or the levels of a factor."""
    band: Band
    quantiles: Floats
    """Of a numeric variable, for a rug."""

    @classmethod
    def of(cls, scenarios: Scenarios, term: Any) -> "EffectCurve":
        name = scenarios.variable(term)
        outcome = Outcome.of(scenarios.design.response, scenarios.design.classes)
        found = average_risk([scenarios], name, list(values := scenarios.grid(name)))
        for caution in found.cautions:
            warn(caution, DataWarning)
        band = Band.of(found.stacked.take((slice(None), 0)))
        if isinstance(values, tuple):
            return cls(outcome, str(name), tuple(map(str, values)), band, np.empty(0))
        return cls(outcome, str(name), values, band, scenarios.quantiles(name, np.linspace(0.01, 0.99, 99)))

    def plot(self, ax: Any) -> Any:
        ax = axes(ax)
        if isinstance(self.values, tuple):
            _levels(ax, self)
        else:
            _curves(ax, self.outcome, self.values, self.band)
            rug(ax, self.quantiles)
        ax.set_xlabel(literal(self.name))
        risk_axis(ax, f"Mean {self.outcome.risk_label}")
        return ax


def _curves(ax: Any, outcome: Outcome, grid: Floats, band: Band) -> None:
    alone = len(outcome.shown) == 1
    for k in outcome.shown:
        colour, _, line = outcome.style(k)
        fitted = "fitted" if band.lower is None else "fitted, with 95% band"
        ax.plot(grid, band.risk[:, k], line, color=colour, label=fitted if alone else outcome.label(k))
        if band.lower is not None and band.upper is not None:
            shade(ax, grid, band.lower[:, k], band.upper[:, k], colour)


def _event_surface(ax: Any, link: LinkSurface, shape: tuple[int, int]) -> None:
    """The shading has a class's colour only where that class is the likelier."""
    from matplotlib.colors import LinearSegmentedColormap

    grid, risk, levels = (link.first, link.second), link.band.risk[:, 1].reshape(shape), link.levels
    colours = ["#F0BD96", "#FFFFFF", "#96C5E0"] if levels[-1] > 0.5 else ["#E59A5F", "#FFF8F2"]
    filled = ax.contourf(
        *grid, risk, levels=levels, cmap=LinearSegmentedColormap.from_list("", colours), zorder=0
    )
    label, middle = link.points.outcome.risk_label, levels[len(levels) // 2]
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
            colour = link.points.outcome.style(k).colour
            ax.contourf(link.first, link.second, lead, levels=[0, 2], colors=[colour], alpha=0.14, zorder=0)


def _levels(ax: Any, effect: EffectCurve) -> None:
    band, shown, places = effect.band, effect.outcome.shown, np.arange(len(effect.values))
    for k in shown:
        colour, marker, _ = series_style(k - shown[0])
        reach = np.abs(np.array([band.lower, band.upper])[:, :, k] - band.risk[:, k])
        label = "fitted, with 95% interval" if len(shown) == 1 else effect.outcome.label(k)
        beside = 0.5 * (k - np.mean(shown)) / len(shown)
        ax.errorbar(places + beside, band.risk[:, k], reach, fmt=marker, color=colour, capsize=3, label=label)
    labels = [literal(level, 20) for level in effect.values]
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if len("".join(labels)) > 40 else {}
    ax.set_xticks(places, labels, **slant)
    ax.set_xlim(-0.5, len(places) - 0.5)
