"""Plots behind a choice: of d, of λ, of an estimator."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sdrbinary.reports.plots.style import (
    BLUE,
    GREEN,
    GREY,
    VERMILION,
    axes,
    legend_above,
    literal,
    mark_choice,
    message,
    whole_ticks,
)

if TYPE_CHECKING:
    from sdrbinary.api.comparison import Comparison
    from sdrbinary.api.results import Results
    from sdrbinary.api.resampling import Ladle

_MOST_POINTS = 20


def plot_scree(fit: "Results", ax: Any) -> Any:
    ax, values = axes(ax), fit.eigenvalues
    shown = values[: max(_MOST_POINTS, fit.d + 2)]
    ax.plot(np.arange(1, len(shown) + 1), shown, "o-", color=BLUE, clip_on=False)
    which = f" (first {len(shown)} of {len(values):,})" if len(shown) < len(values) else ""
    ax.set(xlabel=f"Direction{which}", ylabel="Eigenvalue of the working matrix", ylim=(0, None))
    whole_ticks(ax)
    mark_choice(ax, fit.d + 0.5, f"cut at d = {fit.d}")
    return ax


def plot_ladle(ladle: "Ladle", ax: Any) -> Any:
    ax, table = axes(ax), ladle.table.head(max(_MOST_POINTS, ladle.d + 2))
    ax.plot(table["ladle"], "o-", color=BLUE, label="f + φ", zorder=3, clip_on=False)
    ax.plot(table["f"], "^:", color=VERMILION, markersize=4, label="f: eigenvector variation", clip_on=False)
    ax.plot(table["phi"], "s:", color=GREEN, markersize=4, label="φ: next eigenvalue", clip_on=False)
    ax.set(xlabel="Dimension k", ylabel="Ladle", ylim=(0, None))
    whole_ticks(ax)
    mark_choice(ax, ladle.d, f"minimum at d = {ladle.d}")
    return ax


def plot_dimension(fit: "Results", ax: Any) -> Any:
    evidence = fit.evidence
    if evidence is None:
        return plot_ladle(fit.ladle(), ax)
    ax = axes(ax)
    ax.plot(evidence, "o-", color=BLUE)
    for d, value in evidence.items():  # close candidates cannot be told apart on the scale of the rise from 0
        side, offset = ("right", -4) if d <= evidence.idxmax() else ("left", 4)
        ax.annotate(
            f"{value:.1f}", (d, value), (offset, 6), textcoords="offset points", ha=side, fontsize="small"
        )
    ax.set(xlabel="Dimension d", ylabel="Log evidence, relative to d = 0")
    ax.margins(0.1)
    whole_ticks(ax)
    mark_choice(ax, fit.d, f"{'given' if fit.d_rule == 'given' else 'chosen'}: d = {fit.d}")
    return ax


def plot_cv(fit: "Results", ax: Any) -> Any:
    tuning = fit.working.tuning
    if tuning is None:
        return message(ax, "This fit has no cross-validation curve: nothing in it was tuned that way.")
    ax = axes(ax)
    ax.errorbar(
        tuning.grid,
        tuning.cost,
        tuning.standard_error,
        fmt="o-",
        color=BLUE,
        capsize=3,
        label="mean ± 1 s.e.",
    )
    ax.set(xscale="log", xlabel="Penalty λ", ylabel="Cross-validated misclassification cost")
    mark_choice(ax, tuning.chosen, f"chosen: λ = {tuning.chosen:.3g}")
    return ax


def plot_comparison(comparison: "Comparison", ax: Any) -> Any:
    errors = comparison.errors
    ax = axes(ax, width=max(5.5, 0.7 * errors.shape[1]))
    ax.boxplot(
        errors.to_numpy(),
        showmeans=True,
        medianprops={"color": BLUE, "linewidth": 2},
        meanprops={
            "marker": "D",
            "markersize": 4,
            "markerfacecolor": VERMILION,
            "markeredgecolor": VERMILION,
        },
        flierprops={"markersize": 3, "markeredgecolor": GREY},
    )
    ax.plot([], [], "D", color=VERMILION, markersize=4, label="mean")
    ax.axhline(errors.iloc[:, 0].mean(), color=GREY, linestyle=":", label="mean with no reduction")
    labels = [literal(name) for name in errors.columns]
    ax.set_xticks(range(1, len(labels) + 1), labels, rotation=30, ha="right", rotation_mode="anchor")
    ax.set_ylabel(f"Test error of {comparison.n_neighbors}-NN, {len(errors):,} splits")
    legend_above(ax)
    return ax
