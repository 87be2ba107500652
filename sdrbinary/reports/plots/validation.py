"""Plots of a validation, and the records that Python and R draw them from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.reports.plots.data import Groups, Outcome
from sdrbinary.reports.plots.style import GREY, axes, literal, risk_axis, risk_label, series_style


@dataclass(frozen=True, eq=False)
class Calibration:
    """Observed rates against held-out probabilities, for each model."""

    outcome: Outcome
    groups: dict[str, Groups]


def calibration(
    probabilities: dict[str, Floats], label: Ints, weight: Floats, response: str, classes: tuple[object, ...]
) -> Calibration:
    """`probabilities` are (n, K). With more than two classes, every class's are pooled."""
    outcome = Outcome(response, tuple(map(str, classes)))
    shown = list(outcome.shown)
    happened, weight = (label[:, None] == shown).reshape(-1, 1), np.repeat(weight, len(shown))
    return Calibration(
        outcome,
        {
            name: Groups.along(risk[:, shown].ravel(), happened, weight, 10)
            for name, risk in probabilities.items()
        },
    )


def plot_calibration(shown: Calibration, ax: Any = None) -> Any:
    ax = axes(ax, height=4.6, width=4.8)
    for k, (name, groups) in enumerate(shown.groups.items()):
        colour, marker, line = series_style(k)
        look = {"color": colour, "marker": marker, "linestyle": line, "markersize": 4, "linewidth": 1}
        ax.plot(groups.centres, groups.rates[:, 0], label=f" {literal(name, 20)}", **look)
    top = min(max(*ax.get_xlim(), *ax.get_ylim()), 1.0)
    ax.plot([0, top], [0, top], color=GREY, linewidth=0.8, zorder=0, label="calibrated")
    pooled = ", all classes pooled" if len(shown.outcome.shown) > 1 else ""
    ax.set(xlabel=f"Held-out {risk_label(shown.outcome)}{pooled}", xlim=(-0.03 * top, 1.03 * top))
    risk_axis(ax, "Observed rate")
    return ax
