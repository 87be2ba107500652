"""What the plots share. The colours are Okabe and Ito's, and markers repeat every distinction of colour."""

import textwrap
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.formats.numbers import brief
from sdrbinary.reports.plots.axis import MARGIN, Axis

BLUE, VERMILION, GREEN, PURPLE, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#555555"
COLOURS = (
    *(BLUE, VERMILION, GREEN, PURPLE, "#E69F00", "#56B4E9", "#000000"),
    *("#882255", "#999933", "#332288", "#44AA99", "#AA4499"),
)
"""Okabe and Ito's, and then five from Paul Tol's muted scheme."""
_MARKERS = "os^Dv<>pPX*h"
_LETTER = 4.8
"""The width of a letter in a legend, in points."""
_KEY_WIDTH = 6
"""That of a legend's symbol, in letters."""
_LINES = ("-", "--", "-.", ":")


class Style(NamedTuple):
    colour: str
    marker: str
    line: str


def series_style(k: int) -> Style:
    return Style(COLOURS[k % len(COLOURS)], _MARKERS[k % len(_MARKERS)], _LINES[k % len(_LINES)])


def axes(ax: Any, height: float = 4.0, width: float = 5.5) -> Any:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(value: Any, longest: int = 40) -> str:
    """Users' text, which matplotlib would otherwise read as mathematics between dollar signs."""
    text = " ".join(str(value).split())
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def set_axis(ax: Any, which: str, axis: Axis) -> None:
    """`which` is "x" or "y"."""
    if not axis.is_linear:
        getattr(ax, f"set_{which}scale")("function", functions=(axis.place, axis.value))
        getattr(ax, f"set_{which}ticks")(axis.ticks(), list(map(brief, axis.ticks())))
    label = "\n".join(literal(line, 70) for line in axis.label.split("\n"))
    ax.set(**{f"{which}label": label, f"{which}lim": axis.grid(2, MARGIN)})


def shade(ax: Any, grid: Floats, lower: Any, upper: Any, colour: str) -> None:
    ax.fill_between(grid, lower, upper, color=colour, alpha=0.18, linewidth=0)


def intervals(ax: Any, rows: Any, values: Floats, limits: Any, style: Style, label: str) -> None:
    """Points with their two `limits`, each on its row."""
    look = {"fmt": style.marker, "color": style.colour, "markersize": 4, "linewidth": 1.2}
    ax.errorbar(values, rows, xerr=np.abs(limits - values), label=label, **look)


def rug(ax: Any, values: Floats) -> None:
    ax.plot(values, [0.012] * len(values), "|", color=GREY, alpha=0.5, transform=ax.get_xaxis_transform())


@dataclass(frozen=True)
class Message:
    """In place of a plot that has nothing to show."""

    text: str

    def plot(self, ax: Any) -> Any:
        ax = axes(ax)
        ax.text(0.5, 0.5, textwrap.fill(self.text, 45), ha="center", va="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax


NO_DIRECTION = Message("d = 0: there is no direction to show.")


def mark_choice(ax: Any, position: float, label: str) -> None:
    line = ax.axvline(position, color=GREY, linestyle="--", linewidth=1, label=label, zorder=1)
    line.set_ydata([0, legend_above(ax)])


def legend_above(ax: Any) -> float:
    """Put the legend in room made above the data, and return the share of the height that the data keep."""
    labels = ax.get_legend_handles_labels()[1]
    widths = np.array([max(map(len, label.split("\n"))) + _KEY_WIDTH for label in labels])
    room = 72 * ax.bbox.width / ax.figure.dpi / _LETTER
    fitting = (k for k in range(len(labels), 0, -1) if sum(map(max, np.array_split(widths, k))) <= room)
    columns = next(fitting, 1)
    spacing = {"borderaxespad": 0.2, "columnspacing": 1.2, "handletextpad": 0.4}
    ax.legend(fontsize="small", ncols=columns, loc="upper center", edgecolor="none", **spacing)
    lines = -(-len(labels) // columns) * max(label.count("\n") + 1 for label in labels)
    kept = max(0.5, 1 - (13 * lines + 8) / (72 * ax.bbox.height / ax.figure.dpi))
    scale = ax.yaxis.get_transform()
    bottom, top = scale.transform(np.array(ax.get_ylim()))
    ax.set_ylim(scale.inverted().transform(np.array([bottom, bottom + (top - bottom) / kept])))
    return kept


def risk_axis(ax: Any, label: str) -> None:
    """From zero to a little over the largest risk drawn, with the legend above and no tick past one."""
    top = min(ax.get_ylim()[1], 1.0)
    ax.set(ylabel=label, ylim=(-0.03 * top, 1.03 * top))
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= 1.03 * top])
    legend_above(ax)


def whole_ticks(ax: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
