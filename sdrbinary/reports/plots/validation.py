"""Plots of a validation, and the records that Python and R draw them from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.reports.plots.data import Band, Groups, Outcome
from sdrbinary.reports.plots.style import GREY, axes, legend_above, literal, risk_axis, series_style, shade


@dataclass(frozen=True, eq=False)
class Calibration:
    """Observed rates against held-out probabilities, for each model."""

    outcome: Outcome
    groups: dict[str, Groups]
    curve: tuple[Floats, Band] | None = None
    """Of the first model: predicted risks, and the smoothed rates at them."""

    @classmethod
    def of(cls, outcome: Outcome, risks: dict[str, Floats], label: Ints, weight: Floats) -> "Calibration":
        """The `risks` are (n, K). With more than two classes, every class's are pooled."""
        shown = list(outcome.shown)
        rows = (label[:, None] == shown).reshape(-1, 1), np.repeat(weight, len(shown))
        return cls(
            outcome, {name: Groups.along(own[:, shown].ravel(), *rows, 10) for name, own in risks.items()}
        )

    def plot(self, ax: Any) -> Any:
        ax = axes(ax, height=4.6, width=4.8)
        for k, (name, groups) in enumerate(self.groups.items()):
            colour, marker, line = series_style(k)
            look = {"color": colour, "marker": marker, "linestyle": line, "markersize": 4, "linewidth": 1}
            label = f" {literal(name, 20)}"
            if k or self.curve is None:
                ax.plot(groups.centres, groups.rates[:, 0], label=label, **look)
                continue
            grid, band = self.curve
            ax.scatter(groups.centres, groups.rates[:, 0], 16, colour, marker=marker, label=label, zorder=3)
            ax.plot(grid, band.risk, color=colour, label="observed, with 95% band")
            shade(ax, grid, band.lower, band.upper, colour)
        top = min(max(*ax.get_xlim(), *ax.get_ylim()), 1.0)
        ax.plot([0, top], [0, top], color=GREY, linewidth=0.8, zorder=0, label="calibrated")
        pooled = ", all classes pooled" if len(self.outcome.shown) > 1 else ""
        ax.set(xlabel=f"Held-out {self.outcome.risk_label}{pooled}", xlim=(-0.03 * top, 1.03 * top))
        risk_axis(ax, "Observed rate")
        return ax


@dataclass(frozen=True, eq=False)
class Decision:
    """Net benefits at the thresholds that are worth drawing."""

    outcome: Outcome
    thresholds: Floats
    models: dict[str, Floats]
    treat_all: Floats

    @property
    def limits(self) -> tuple[float, float]:
        """No rule gains more than the event rate, and how far one falls below zero is of no interest."""
        top = max(0.0, self.treat_all.max(), *(benefit.max() for benefit in self.models.values())) or 1.0
        return -0.15 * top, 1.05 * top

    def plot(self, ax: Any) -> Any:
        ax = axes(ax)
        for k, (name, benefit) in enumerate(self.models.items()):
            colour, _, line = series_style(k)
            ax.plot(self.thresholds, benefit, line, color=colour, label=f" {literal(name, 20)}")
        ax.plot(self.thresholds, self.treat_all, ":", color=GREY, linewidth=1, label="treat all")
        ax.axhline(0, color=GREY, linewidth=0.8, label="treat none")
        ax.set(xlabel=f"Threshold of {self.outcome.risk_label}", ylabel="Net benefit", ylim=self.limits)
        ax.set_xlim(0, self.thresholds[-1])
        legend_above(ax)
        return ax


def plot_roc(false_rates: Floats, curves: dict[str, Floats], ax: Any = None) -> Any:
    ax = axes(ax, height=4.6, width=4.8)
    for k, (name, true_rates) in enumerate(curves.items()):
        colour, _, line = series_style(k)
        ax.plot(
            np.r_[0, false_rates], np.r_[0, true_rates], line, color=colour, label=f" {literal(name, 20)}"
        )
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, zorder=0, label="chance")
    ax.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    legend_above(ax)
    return ax
