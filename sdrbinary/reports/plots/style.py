"""What the plots share. The colours are Okabe and Ito's, and markers repeat every distinction of colour."""

import textwrap
from typing import Any

BLUE, VERMILION, GREEN, PURPLE, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#555555"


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


def message(ax: Any, text: str) -> Any:
    """In place of a plot that has nothing to show."""
    ax = axes(ax)
    ax.text(0.5, 0.5, textwrap.fill(text, 45), ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def mark_choice(ax: Any, position: float, label: str) -> None:
    line = ax.axvline(position, color=GREY, linestyle="--", linewidth=1, label=label, zorder=1)
    line.set_ydata([0, legend_above(ax)])


def legend_above(ax: Any) -> float:
    """Put the legend in room made above the data, and return the share of the height that the data keep."""
    spacing = {"borderaxespad": 0.2, "columnspacing": 1.2, "handletextpad": 0.4}
    legend = ax.legend(fontsize="small", ncols=2, loc="upper center", edgecolor="none", **spacing)
    labels = [text.get_text() for text in legend.get_texts()]
    lines = -(-len(labels) // 2) * max(label.count("\n") + 1 for label in labels)
    kept = max(0.5, 1 - (13 * lines + 8) / (72 * ax.bbox.height / ax.figure.dpi))
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, bottom + (top - bottom) / kept)
    return kept


def whole_ticks(ax: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
