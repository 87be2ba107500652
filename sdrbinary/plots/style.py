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
    ax.axvline(position, color=GREY, linestyle="--", linewidth=1, label=label, zorder=1)
    legend_above(ax)


def legend_above(ax: Any) -> None:
    """Outside the axes, where it cannot hide a point."""
    spacing = {"borderaxespad": 0.2, "columnspacing": 1.2, "handletextpad": 0.4}
    ax.legend(frameon=False, fontsize="small", ncols=2, loc="lower left", bbox_to_anchor=(0, 1), **spacing)


def whole_ticks(ax: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
