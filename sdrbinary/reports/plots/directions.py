"""Plots of the directions: the scores, the link and the loadings."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sdrbinary.reports.labels import leading_rows
from sdrbinary.reports.plots.style import (
    BLUE,
    GREEN,
    GREY,
    PURPLE,
    VERMILION,
    axes,
    legend_above,
    literal,
    message,
)

if TYPE_CHECKING:
    from sdrbinary.api.results import Results

_MOST_POINTS = 4000
_MOST_ROWS = 30
_CLASSES = ((-1, VERMILION, "o"), (1, BLUE, "+"))
_DIRECTIONS = ((BLUE, "o"), (VERMILION, "s"), (GREEN, "^"), (PURPLE, "D"))


def _no_directions(fit: "Results", ax: Any) -> Any:
    rate = fit.design.sample.event_rate
    return message(ax, f"d = 0: there is no direction to show. Every row has the base rate, {rate:.3f}.")


def _class_label(fit: "Results", sign: int) -> str:
    # The leading space keeps a label that starts with an underscore in the legend.
    return f" {literal(fit.design.response)} = {literal(fit.classes[sign > 0])}"


def _probability_label(fit: "Results") -> str:
    return f"P({_class_label(fit, 1).strip()})"


def _scatter(fit: "Results", ax: Any, size: float) -> None:
    """Draw the first two scores by class, of a subsample if there are many."""
    whole = fit.design.sample
    sample = whole.subsample(_MOST_POINTS, np.random.default_rng(fit.run.seed))
    scores = sample.x @ fit._basis[:, :2]
    many = len(scores) > 1000
    area = size * (0.4 if many else 1) * np.clip(sample.weight / np.median(sample.weight), 0.25, 9)
    for sign, colour, marker in _CLASSES:
        rows, label = sample.y == sign, _class_label(fit, sign)
        if rows.sum() < (whole.y == sign).sum():
            label += f"\n ({rows.sum():,} of {(whole.y == sign).sum():,} shown)"
        paint = {"facecolors": "none", "edgecolors": colour} if marker == "o" else {"color": colour}
        opacity = 0.55 if many else 0.9
        ax.scatter(
            *scores[rows].T, s=area[rows], marker=marker, linewidths=0.8, alpha=opacity, label=label, **paint
        )
    of_d = f" of {fit.d}" if fit.d > 2 else ""
    ax.set(xlabel=f"Direction 1{of_d}", ylabel=f"Direction 2{of_d}")
    legend_above(ax)
    for handle in ax.get_legend().legend_handles:
        if hasattr(handle, "set_sizes"):
            handle.set(sizes=[30], alpha=1)


def plot_scores(fit: "Results", ax: Any) -> Any:
    if fit.d == 0:
        return _no_directions(fit, ax)
    ax, sample = axes(ax), fit.design.sample
    if fit.d > 1:
        _scatter(fit, ax, size=22)
        return ax
    scores = sample.x @ fit._basis[:, 0]
    edges = np.histogram_bin_edges(scores, bins=int(np.clip(np.sqrt(sample.total), 10, 60)))
    for sign, colour, _ in _CLASSES:
        rows = sample.y == sign
        density = np.histogram(scores[rows], edges, weights=sample.weight[rows], density=True)[0]
        line = "-" if sign > 0 else "--"
        ax.stairs(density, edges, color=colour, fill=True, alpha=0.2)
        ax.stairs(density, edges, color=colour, linestyle=line, linewidth=1.3, label=_class_label(fit, sign))
    ax.set(xlabel="Direction 1", ylabel="Density within the class")
    legend_above(ax)
    return ax


def _link_curve(fit: "Results", ax: Any) -> None:
    sample = fit.design.sample
    scores = sample.x @ fit._basis[:, 0]
    grid = np.linspace(scores.min(), scores.max(), 400)
    ax.plot(grid, fit.link.probability(grid[:, None]), color=BLUE, label="fitted")
    values, place = np.unique(scores, return_inverse=True)
    mass = np.bincount(place, sample.weight, len(values))
    n_bins = int(np.clip(sample.total / 20, 4, 20))
    bins = np.unique((n_bins * (np.cumsum(mass) - mass / 2) / sample.total).astype(int), return_inverse=True)[
        1
    ]
    totals = np.bincount(bins, mass)
    rates = np.bincount(bins[place], sample.weight * (sample.y > 0)) / totals
    centres = np.bincount(bins, mass * values) / totals
    ax.plot(centres, rates, "o", color=VERMILION, markersize=4, label=f"observed, in {len(totals)} groups")
    ax.set(
        xlabel="Direction 1", ylabel=_probability_label(fit), ylim=(-0.03, 1.03), yticks=np.linspace(0, 1, 6)
    )
    legend_above(ax)


def _link_surface(fit: "Results", ax: Any) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    _scatter(fit, ax, size=12)
    first, second = np.meshgrid(
        *(np.linspace(low, high, 120) for low, high in (ax.get_xlim(), ax.get_ylim()))
    )
    points = np.zeros((first.size, fit.d))
    points[:, 0], points[:, 1] = first.ravel(), second.ravel()
    surface = fit.link.probability(points).reshape(first.shape)
    pale = LinearSegmentedColormap.from_list("classes", ["#F0BD96", "#FFFFFF", "#96C5E0"])
    filled = ax.contourf(first, second, surface, levels=np.linspace(0, 1, 11), cmap=pale, zorder=0)
    others = ", other scores at 0" if fit.d > 2 else ""
    bar = ax.figure.colorbar(filled, ax=ax, label=_probability_label(fit) + others)
    if surface.min() < 0.5 < surface.max():
        bar.add_lines(ax.contour(first, second, surface, levels=[0.5], colors=GREY, linewidths=1))


def plot_link(fit: "Results", ax: Any) -> Any:
    if fit.d == 0:
        return _no_directions(fit, ax)
    ax = axes(ax)
    (_link_curve if fit.d == 1 else _link_surface)(fit, ax)
    return ax


def plot_loadings(fit: "Results", ax: Any) -> Any:
    if fit.d == 0:
        return _no_directions(fit, ax)
    shown_d, rows = min(fit.d, len(_DIRECTIONS)), leading_rows(fit.loadings.to_numpy(), _MOST_ROWS)
    loadings, errors = fit.loadings.to_numpy()[rows], fit.loadings_se.to_numpy()[rows]
    ax = axes(ax, height=max(2.5, 1.2 + len(rows) * (0.14 + 0.07 * shown_d)))
    ax.axvline(0, color=GREY, linewidth=0.8)
    for k, (colour, marker) in enumerate(_DIRECTIONS[:shown_d]):
        heights = np.arange(len(rows)) + 0.6 * (k - (shown_d - 1) / 2) / shown_d
        style = {"fmt": marker, "color": colour, "markersize": 4, "linewidth": 1.2}
        ax.errorbar(loadings[:, k], heights, xerr=1.96 * errors[:, k], label=f"Direction {k + 1}", **style)
    ax.set_yticks(range(len(rows)), [literal(fit.design.names[j]) for j in rows])
    for label, used in zip(ax.get_yticklabels(), loadings.any(axis=1), strict=True):
        label.set_alpha(1.0 if used else 0.5)
    n_columns = len(fit.design.names)
    which = f"\n(the {len(rows)} largest of {n_columns:,})" if len(rows) < n_columns else ""
    ax.set(xlabel=f"Loading, with 95% interval{which}", ylim=(len(rows) - 0.5, -0.5))
    legend_above(ax)
    return ax
