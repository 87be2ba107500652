"""The scores with an arrow for each of the most correlated variables."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.reports.plots.axis import MARGIN
from sdrbinary.reports.plots.points import Scatter, even_legend, name_points, scatter_axes
from sdrbinary.reports.plots.style import GREY, axes, legend_above, literal

_FONT = 8
_LINE = 12
"""The height that each name is given, in points."""
_LONGEST = 34
_DROPPED = "#777777"
_PAD = 0.1
"""From the outermost point or arrow on a side to the names, as a correlation."""
_SHAFT_POINTS = 60
"""Along an arrow: too close together for a row's name to fit between them."""
_MOST_ROOM = 0.36
"""Of the width, for the names on one side."""


def spread_out(heights: Floats, gap: float) -> Floats:
    """Near these heights, in the same order, and at least `gap` apart."""
    order, steps = np.argsort(heights), gap * np.arange(len(heights))
    slack, moved = heights[order] - steps, np.empty(len(heights))
    moved[order] = steps + (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    return moved


def _widened(ends: Floats, columns: Floats, widths: Floats) -> Floats:
    """The ends of an axis at which names fit outside their two `columns`. `widths` are shares of the axis."""
    for _ in range(20):
        reach = columns + np.array([-1, 1]) * np.minimum(widths, _MOST_ROOM) * np.ptp(ends)
        ends = np.array([min(ends[0], reach[0]), max(ends[1], reach[1])])
    return ends


@dataclass(frozen=True, eq=False)
class Biplot:
    """The points, with arrows for k columns."""

    points: Scatter
    names: tuple[str, ...]
    correlations: Floats
    """(k, 2): with the two axes."""
    used: Mask
    """(k,): whether the fit uses each."""
    centre: Floats
    radius: Floats
    """(2,) each, as the axes place their values: the arrows' start, and the length of a correlation of 1."""

    def plot(self, ax: Any) -> Any:
        """The names stand in a column on each side, beyond every point, so that they cover nothing."""
        from matplotlib.patches import FancyArrowPatch

        ax = scatter_axes(self.points, axes(ax, height=5.2, width=7.2), 18)
        across, up = self.points.axes

        def at(places: Floats) -> tuple[Any, Any]:
            return across.value(places[..., 0]), up.value(places[..., 1])

        angles = np.linspace(0, 2 * np.pi, 200)
        circle = self.centre + self.radius * np.column_stack([np.cos(angles), np.sin(angles)])
        ax.plot(*at(circle), color=GREY, linewidth=0.6, linestyle=":", label="correlation of 1")
        tips, is_right = self.centre + self.radius * self.correlations, self.correlations[:, 0] >= 0
        colours = np.where(self.used, "black", _DROPPED)
        if not self.used.all():
            ax.plot([], [], "--", color=_DROPPED, linewidth=1, label="dropped from the fit")
        for tip, colour, used in zip(tips, colours, self.used, strict=True):
            look = {"arrowstyle": "-|>", "color": colour, "linewidth": 0.9, "shrinkA": 0, "shrinkB": 0}
            look |= {"mutation_scale": 8, "linestyle": "-" if used else "--", "zorder": 4}
            ax.add_artist(FancyArrowPatch(at(self.centre), at(tip), **look))
        box = {"facecolor": "white", "alpha": 0.85, "edgecolor": "none", "pad": 0.8}
        look = {"fontsize": _FONT, "va": "center", "bbox": box, "zorder": 5}
        texts = [
            ax.text(0, 0, literal(name, _LONGEST), color=colour, ha="left" if right else "right", **look)
            for name, colour, right in zip(self.names, colours, is_right, strict=True)
        ]
        widths = np.array([text.get_window_extent().width for text in texts]) / ax.bbox.width + 0.01
        taken = np.r_[tips[:, 0], across.place(across.grid(2))]
        columns = np.array([taken.min(), taken.max()]) + np.array([-_PAD, _PAD]) * self.radius[0]
        ends = [
            np.r_[axis.place(axis.grid(2, MARGIN)), 1.04 * (circle[:, k] - self.centre[k]) + self.centre[k]]
            for k, axis in enumerate((across, up))
        ]
        x_ends, y_ends = (np.array([each.min(), each.max()]) for each in ends)
        x_ends = _widened(
            x_ends, columns, np.array([widths[side].max(initial=0) for side in (~is_right, is_right)])
        )
        ax.set(xlim=across.value(x_ends), ylim=up.value(y_ends))
        legend_above(ax)
        even_legend(ax)
        gap = _LINE * np.ptp(up.place(np.array(ax.get_ylim()))) / (72 * ax.bbox.height / ax.figure.dpi)
        for column, side in zip(columns, (~is_right, is_right), strict=True):
            heights = spread_out(tips[side, 1], gap)
            heights += max(y_ends[0] + gap / 2 - heights.min(initial=np.inf), 0)
            heights -= max(heights.max(initial=-np.inf) + gap / 2 - y_ends[1], 0)
            for k, height in zip(np.flatnonzero(side), heights, strict=True):
                texts[k].set_position(at(place := np.array([column, height])))
                ax.plot(*at(np.array([tips[k], place])), color=GREY, linewidth=0.4, zorder=4)
        shafts = np.linspace(self.centre, tips, _SHAFT_POINTS).reshape(-1, 2)
        name_points(ax, self.points, np.column_stack(at(shafts)))
        return ax
