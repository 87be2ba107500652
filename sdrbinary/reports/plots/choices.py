"""Plots behind a choice: of d, of the terms, of λ, of an estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats
from sdrbinary.design import Design
from sdrbinary.inference.estimates import Estimate
from sdrbinary.reports import description
from sdrbinary.reports.plots.style import (
    BLUE,
    GREEN,
    GREY,
    VERMILION,
    Message,
    axes,
    legend_above,
    literal,
    mark_choice,
    series_style,
    whole_ticks,
)
from sdrbinary.working.ladle import LadleCurves

_MOST_POINTS = 20


@dataclass(frozen=True, eq=False)
class Scree:
    eigenvalues: Floats
    d: int

    @classmethod
    def of(cls, design: Design, estimate: Estimate) -> "Scree":
        return cls(description.eigenvalues(design, estimate), estimate.basis.shape[1])

    def plot(self, ax: Any) -> Any:
        ax, values = axes(ax), self.eigenvalues
        shown = values[: max(_MOST_POINTS, self.d + 2)]
        ax.plot(np.arange(1, len(shown) + 1), shown, "o-", color=BLUE, clip_on=False)
        which = f" (first {len(shown)} of {len(values):,})" if len(shown) < len(values) else ""
        ax.set(xlabel=f"Direction{which}", ylabel="Eigenvalue of the working matrix", ylim=(0, None))
        whole_ticks(ax)
        mark_choice(ax, self.d + 0.5, f"cut at d = {self.d}")
        return ax


def plot_ladle(ladle: LadleCurves, ax: Any) -> Any:
    ax, shown = axes(ax), slice(max(_MOST_POINTS, ladle.d + 2))
    f, phi = ladle.f[shown], ladle.phi[shown]
    ax.plot(f + phi, "o-", color=BLUE, label="f + φ", zorder=3, clip_on=False)
    ax.plot(f, "^:", color=VERMILION, markersize=4, label="f: eigenvector variation", clip_on=False)
    ax.plot(phi, "s:", color=GREEN, markersize=4, label="φ: next eigenvalue", clip_on=False)
    ax.set(xlabel="Dimension k", ylabel="Ladle", ylim=(0, None))
    whole_ticks(ax)
    mark_choice(ax, ladle.d, f"minimum at d = {ladle.d}")
    return ax


@dataclass(frozen=True, eq=False)
class Evidence:
    evidence: dict[int, float]
    d: int
    given: bool

    @classmethod
    def of(cls, estimate: Estimate) -> "Evidence | None":
        if estimate.evidence is None:
            return None
        return cls(dict(estimate.evidence), estimate.basis.shape[1], estimate.d_rule == "given")

    def plot(self, ax: Any) -> Any:
        ax, evidence = axes(ax), dict(sorted(self.evidence.items()))
        ax.plot(list(evidence), list(evidence.values()), "o-", color=BLUE)
        best = max(evidence, key=evidence.__getitem__)
        # Close candidates cannot be told apart on the scale of the rise from 0.
        for d, value in evidence.items():
            side, offset = ("right", -4) if d <= best else ("left", 4)
            ax.annotate(
                f"{value:.1f}", (d, value), (offset, 6), textcoords="offset points", ha=side, fontsize="small"
            )
        ax.set(xlabel="Dimension d", ylabel="Log evidence, relative to d = 0")
        ax.margins(0.1)
        whole_ticks(ax)
        mark_choice(ax, self.d, f"{'given' if self.given else 'chosen'}: d = {self.d}")
        return ax


@dataclass(frozen=True, eq=False)
class TermPath:
    """The terms in their order of entry, and the share of the fit's gain that those so far keep."""

    terms: tuple[str, ...]
    kept: Floats

    @classmethod
    def of(cls, table: pd.DataFrame) -> "TermPath | Message":
        """From what `term_path` gives."""
        if table.empty:
            return Message("No term gains anything over the base rate.")
        return cls(tuple(map(str, table.index)), table["kept"].to_numpy(float))

    def plot(self, ax: Any) -> Any:
        rows, top = np.arange(len(self.terms)), max(1.0, self.kept.max())
        names = [f"{k + 1}. {literal(term, 48)}" for k, term in enumerate(self.terms)]
        ax = axes(ax, height=max(2.5, 1.2 + 0.22 * len(rows)), width=4.5 + 0.08 * max(map(len, names)))
        before = np.r_[0.0, self.kept[:-1]]
        ax.barh(rows, np.minimum(before, self.kept), 0.65, color=BLUE, alpha=0.25, label="the terms above")
        ax.barh(rows, self.kept - before, 0.65, left=before, color=BLUE, label="added by this term")
        for row, kept in zip(rows, self.kept, strict=True):
            ax.text(1.02 * top, row, f"{kept:.0%}", va="center", fontsize="small")
        ax.plot([1, 1], [-0.5, len(rows) - 0.5], color=GREY, linewidth=0.8, linestyle=":")
        ax.set_yticks(rows, names)
        ax.set_xticks(np.linspace(0, 1, 5), [f"{share:.0%}" for share in np.linspace(0, 1, 5)])
        label = "Share kept of the full fit's gain\nover the base rate"
        ax.set(xlabel=label, xlim=(min(0.0, self.kept.min()), 1.15 * top), ylim=(len(rows) - 0.4, -0.5))
        legend_above(ax)
        return ax


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """A curve for each label: the λ tried, the mean cost, its standard error, and the λ chosen."""

    curves: dict[str, tuple[Floats, Floats, Floats, float]]

    @classmethod
    def of(cls, design: Design, estimate: Estimate) -> "CrossValidation | Message":
        curves = [
            (each.grid, each.cost, each.standard_error, each.chosen) for each in estimate.working.tunings
        ]
        if not curves:
            return Message("This fit has no cross-validation curve: nothing in it was tuned that way.")
        return cls(dict(zip(map(str, design.classes) if len(curves) > 1 else [""], curves, strict=True)))

    def plot(self, ax: Any) -> Any:
        ax, alone = axes(ax), len(self.curves) == 1
        for k, (name, (grid, cost, error, chosen)) in enumerate(self.curves.items()):
            colour, marker, line = series_style(k)
            label = "mean ± 1 s.e." if alone else f" {literal(name, 20)}: λ = {chosen:.3g}"
            ax.errorbar(grid, cost, error, fmt=marker + line, color=colour, capsize=3, label=label)
        ax.set(xscale="log", xlabel="Penalty λ", ylabel="Cross-validated misclassification cost")
        if alone:
            mark_choice(ax, chosen, f"chosen: λ = {chosen:.3g}")
        else:
            legend_above(ax)
        return ax


def plot_comparison(scores: pd.DataFrame, label: str, ax: Any = None) -> Any:
    """`scores` has a row for each split and a column for each method, after the one with no reduction."""
    ax = axes(ax, width=max(5.5, 0.7 * scores.shape[1]))
    mean = {"marker": "D", "markersize": 4, "markerfacecolor": VERMILION, "markeredgecolor": VERMILION}
    ax.boxplot(
        scores.to_numpy(),
        showmeans=True,
        medianprops={"color": BLUE, "linewidth": 2},
        meanprops=mean,
        flierprops={"markersize": 3, "markeredgecolor": GREY},
    )
    ax.plot([], [], "D", color=VERMILION, markersize=4, label="mean")
    ax.axhline(scores.iloc[:, 0].mean(), color=GREY, linestyle=":", label="mean with no reduction")
    names = [literal(name) for name in scores.columns]
    ax.set_xticks(range(1, len(names) + 1), names, rotation=30, ha="right", rotation_mode="anchor")
    ax.set_ylabel(label)
    legend_above(ax)
    return ax
