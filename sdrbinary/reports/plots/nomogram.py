"""A points chart: a ruler for each variable, and the scales that lead from their total to the risk."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.reports.plots.style import BLUE, GREY, axes, literal

_LONGEST_MARK = 32
_CHARACTER = 0.0108
_CHART_INCHES = 7.0
"""From 0 to 100 points, at which the marks are as far apart as their font needs."""
_MARK_FONT = 7.5
_STACKED = 0.32
"""From one stacked mark to the next, where 1 lies between two rulers."""


def mark_width(label: str) -> float:
    """That of a mark's label, with a space, on a nomogram of width one. A longer one is cut when drawn."""
    return _CHARACTER * (min(len(label), _LONGEST_MARK) + 1)


@dataclass(frozen=True, eq=False)
class Ruler:
    """One line of a nomogram, whose width runs from 0 to 1."""

    label: str
    ends: tuple[float, float]
    places: Floats
    labels: tuple[str, ...]
    below: Mask
    """Whether each mark is written below the line."""
    is_scale: bool = False
    """Whether it holds points or risks, and not a predictor."""
    is_stacked: bool = False
    """Whether each mark has a line of its own, from the top down, with its label at the right."""
    curve: Floats | None = None
    """(any, 2): the graph of a number through such marks, as places and lines counted from zero."""

    @property
    def label_ends(self) -> Floats:
        halves = np.array([mark_width(label) / 2 for label in self.labels])
        if self.is_stacked:
            return np.array([self.ends[0], self.ends[1] + 2 * halves.max()])
        return np.r_[self.places - halves, self.places + halves]

    def plot(self, ax: Any, row: float) -> None:
        colour = "black" if self.is_scale else BLUE
        labels = [literal(each, _LONGEST_MARK) for each in self.labels]
        if self.is_stacked:
            lines, right = row + _STACKED * np.arange(len(labels)), self.ends[1] + 0.008
            ax.hlines(lines, self.ends[0], right, color=GREY, linewidth=0.4, alpha=0.5)
            ax.plot(self.places, lines, "o", color=colour, markersize=2.5)
            if self.curve is not None:
                ax.plot(self.curve[:, 0], row + _STACKED * self.curve[:, 1], color=colour, linewidth=1.2)
            for line, label in zip(lines, labels, strict=True):
                ax.text(right + 0.003, line, label, va="center", fontsize=_MARK_FONT)
            return
        sides = np.where(self.below, 1, -1)
        ax.plot(self.ends, [row, row], color=colour, linewidth=1.2)
        ax.vlines(self.places, row, row + 0.11 * sides, color=colour, linewidth=0.9)
        for place, label, side in zip(self.places, labels, sides, strict=True):
            edge = "top" if side > 0 else "bottom"
            ax.text(place, row + 0.13 * side, label, ha="center", va=edge, fontsize=_MARK_FONT)


@dataclass(frozen=True, eq=False)
class Nomogram:
    rulers: tuple[Ruler, ...]
    advice: str

    @property
    def limits(self) -> tuple[float, float]:
        """Of its width, with room for the labels that hang over either end."""
        ends = np.concatenate([ruler.label_ends for ruler in self.rulers])
        return float(ends.min() - 0.02), float(ends.max() + 0.01)

    def plot(self, ax: Any) -> Any:
        names = [literal(ruler.label, 36) for ruler in self.rulers]
        width = 0.4 + 0.085 * max(map(len, names)) + _CHART_INCHES * np.ptp(self.limits)
        heights = [1 + _STACKED * (len(ruler.labels) - 1) * ruler.is_stacked for ruler in self.rulers]
        *rows, bottom = np.cumsum([0, *heights])
        ax = axes(ax, height=1.1 + 0.42 * bottom, width=width)
        for row, ruler in zip(rows, self.rulers, strict=True):
            ruler.plot(ax, row)
        ax.set_yticks(rows, names)
        for label, ruler in zip(ax.get_yticklabels(), self.rulers, strict=True):
            label.set_fontweight("bold" if ruler.is_scale else "normal")
        ax.set(xlim=self.limits, ylim=(bottom - 0.4, -0.7), xticks=[])
        ax.set_xlabel(self.advice, fontsize="small")
        ax.tick_params(left=False)
        ax.spines[:].set_visible(False)
        return ax
