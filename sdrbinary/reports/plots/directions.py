"""Plots of the directions: the scores, the loadings and the transforms that they combine."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.design import Design
from sdrbinary.formats.labels import DROPPED, leading_rows
from sdrbinary.inference.estimates import Estimate
from sdrbinary.inference.margins import critical_value
from sdrbinary.reports import description
from sdrbinary.reports.plots.axis import Axis
from sdrbinary.reports.plots.data import ALPHA, Outcome
from sdrbinary.reports.plots.style import (
    GREY,
    NO_DIRECTION,
    Message,
    axes,
    intervals,
    legend_above,
    literal,
    series_style,
    set_axis,
)

_MOST_LOADINGS = 30
_MOST_DIRECTIONS = 4
_MOST_TRANSFORMS = 8


@dataclass(frozen=True, eq=False)
class Histograms:
    """The only score."""

    outcome: Outcome
    axis: Axis
    edges: Floats
    shares: Floats
    """(bins, K): of each class."""

    def plot(self, ax: Any) -> Any:
        ax = axes(ax)
        for k, shares in enumerate(self.shares.T):
            (colour, _, line), label = self.outcome.style(k), self.outcome.label(k)
            ax.stairs(shares, self.edges, color=colour, fill=True, alpha=0.2)
            ax.stairs(shares, self.edges, color=colour, linestyle=line, linewidth=1.3, label=label)
        set_axis(ax, "x", self.axis)
        ax.set(xlim=(min(self.edges[0], ax.get_xlim()[0]), max(self.edges[-1], ax.get_xlim()[1])))
        ax.set_ylabel("Share of the class")
        legend_above(ax)
        return ax


@dataclass(frozen=True, eq=False)
class Loadings:
    """The leading rows and directions. The limits are NaN where a column is dropped."""

    names: tuple[str, ...]
    loadings: Floats
    lower: Floats
    upper: Floats
    n_columns: int
    d: int

    @classmethod
    def of(cls, design: Design, estimate: Estimate) -> "Loadings | Message":
        if not (d := estimate.basis.shape[1]):
            return NO_DIRECTION
        loadings = design.pad(estimate.loadings)
        errors = description.loading_errors(design, estimate)
        rows = leading_rows(loadings, _MOST_LOADINGS)
        margin = critical_value(ALPHA, design.sample.sampling.df) * errors
        # An entry of a unit vector lies within ±1, so cutting the limits there costs no coverage.
        limits = np.maximum(loadings - margin, -1.0), np.minimum(loadings + margin, 1.0)
        shown, lower, upper = (values[rows, :_MOST_DIRECTIONS] for values in (loadings, *limits))
        names = tuple(str(design.names[j]) for j in rows)
        return cls(names, shown, lower, upper, len(loadings), d)

    def plot(self, ax: Any) -> Any:
        (n_rows, shown_d), used = self.loadings.shape, self.loadings.any(axis=1)
        ax = axes(ax, height=max(2.5, 1.2 + n_rows * (0.14 + 0.07 * shown_d)))
        for k in range(shown_d):
            heights = np.flatnonzero(used) + 0.6 * (k - (shown_d - 1) / 2) / shown_d
            limits = self.lower[used, k], self.upper[used, k]
            intervals(ax, heights, self.loadings[used, k], limits, series_style(k), f"Direction {k + 1}")
        ax.plot([0, 0], [-0.5, n_rows - 0.5], color=GREY, linewidth=0.8, zorder=0)
        for row in np.flatnonzero(~used):
            look = {"color": GREY, "fontsize": "small", "style": "italic", "va": "center"}
            side = 1 if sum(ax.get_xlim()) > 0 else -1
            look |= {"textcoords": "offset points", "ha": "left" if side > 0 else "right"}
            ax.annotate(DROPPED, (0, row), (4 * side, 0), **look)
        ax.locator_params("x", nbins=6)
        ax.set_yticks(range(n_rows), list(map(literal, self.names)))
        cuts = [f"the {n_rows} largest of {self.n_columns:,}"] if n_rows < self.n_columns else []
        cuts += [f"{shown_d} of {self.d} directions"] if shown_d < self.d else []
        which = f"\n({'; '.join(cuts)})" if cuts else ""
        ax.set(xlabel=f"Loading, with 95% interval{which}", ylim=(n_rows - 0.5, -0.5))
        legend_above(ax)
        return ax


@dataclass(frozen=True, eq=False)
class TransformCurves:
    """For the columns that bend most: their knots and the transforms there, on the standardised scale."""

    curves: dict[str, tuple[Floats, Floats]]
    n_curves: int

    @classmethod
    def of(cls, design: Design, estimate: Estimate) -> "TransformCurves | Message":
        risk = estimate.refined('plot("transforms")').risk
        if not risk.curves or not risk.monotone:
            reason = "none that it uses was transformed" if risk.monotone else 'see marginals="monotone"'
            return Message(f"This fit is linear in its predictors: {reason}.")
        x, names, curves = design.sample.x, np.flatnonzero(design.varies), {}
        spread = np.sqrt(design.sample.column_variances)
        bend = {
            j: 1 - np.corrcoef(x[:, j], np.interp(x[:, j], *curve))[0, 1] for j, curve in risk.curves.items()
        }
        for j in sorted(sorted(bend, key=bend.__getitem__, reverse=True)[:_MOST_TRANSFORMS]):
            knots, values = risk.curves[j]
            curves[str(design.names[names[j]])] = knots / spread[j], values / spread[j]
        return cls(curves, len(bend))

    def plot(self, ax: Any) -> Any:
        ax = axes(ax)
        for k, (name, (knots, values)) in enumerate(self.curves.items()):
            colour, marker, line = series_style(k)
            look = {"color": colour, "marker": marker, "linestyle": line, "markersize": 3}
            ax.plot(knots, values, label=f" {literal(name, 20)}", **look)
        shown = len(self.curves)
        which = f"\n(the {shown} most bent of {self.n_curves})" * (shown < self.n_curves)
        ax.set(xlabel=f"Predictor, in standard deviations from its mean{which}", ylabel="Its transform")
        legend_above(ax)
        return ax
