"""What ``fit.stability()`` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.design import Design
from sdrbinary.formats.labels import as_index
from sdrbinary.formats.page import Page, TextBlock
from sdrbinary.formats.printed import Printed
from sdrbinary.inference.refits import SUBSAMPLE_SHARE, FitOutline
from sdrbinary.inference.stability import distance_at_full_size
from sdrbinary.reports.plots.style import BLUE, GREY, VERMILION, axes, legend_above, literal

_MOST_STABLE_TERMS = 30


@dataclass(frozen=True, eq=False)
class StabilityRecord:
    """A fit with t terms, and its refits."""

    terms: tuple[str, ...]
    d: int
    d_given: bool
    in_fit: Mask
    curve_in_fit: Mask
    """(t,): whether the fit uses each term, and whether it gives it a curve."""
    dimensions: Ints
    """(refits,)"""
    selected: Floats
    smoothed: Floats
    """(t,): the shares of the refits that do."""
    distances: Floats
    """(refits,)"""
    share: float
    unit: str
    """Each refit has that share of these."""

    @property
    def dimension_shares(self) -> dict[int, float]:
        """The fit's own d is among them, even if no refit has it."""
        every = np.union1d(self.dimensions, [self.d]).tolist()
        return {d: float(np.mean(self.dimensions == d)) for d in every}

    @property
    def shown(self) -> Ints:
        """The fit's own terms and then the others, each from the most used down."""
        return np.lexsort((-self.selected, ~self.in_fit))[:_MOST_STABLE_TERMS]

    @property
    def headline(self) -> str:
        kept = "as given" if self.d_given else f"in {self.dimension_shares[self.d]:.0%}"
        return f"d = {self.d} {kept}; median distance {np.median(self.distances):.2f}"

    @property
    def page(self) -> Page:
        shares, (lower, median, upper) = self.dimension_shares, np.quantile(self.distances, [0.1, 0.5, 0.9])
        spread = f"mean {self.distances.mean():.2f}; four in five lie from {lower:.2f} to {upper:.2f}"
        facts = [
            ("Refits", f"{len(self.distances):,}"),
            ("Each on", f"{self.share:.0%} of the {self.unit}"),
            ("The fit's d", f"{self.d}" + " (given, and so in all)" * self.d_given),
            ("Median distance", f"{median:.2f}"),
            ("Distances", spread),
        ]
        dimensions = [["Dimension d", *map(str, shares)], ["Refits", *(f"{v:.0%}" for v in shares.values())]]
        terms = [["Predictor", "in the fit", "refits that use it", "with a curve"]]
        for j in self.shown:
            role = "curve" if self.curve_in_fit[j] else "index" if self.in_fit[j] else "dropped"
            terms.append([self.terms[j], role, f"{self.selected[j]:.0%}", f"{self.smoothed[j]:.0%}"])
        notes = [
            "A distance is that between a refit's subspace and the fit's, widened to the error of a fit to "
            "all the rows. It is 0 for the same subspace, and at least 1 where a direction is gained or "
            "lost.",
            f"A refit has fewer {self.unit} than the fit, so it drops a weak term somewhat more often "
            "than a fresh sample would.",
        ]
        if len(self.shown) < len(self.terms):
            notes.append(f"Shown are {len(self.shown)} of {len(self.terms):,} predictors; selected has all.")
        blocks = [TextBlock.of_facts(facts), TextBlock("grid", dimensions), TextBlock("grid", terms)]
        return Page("Stability of the fit", blocks, notes)

    def plot(self, ax: Any) -> Any:
        shown = self.shown
        ax, rows = axes(ax, height=max(2.5, 1.4 + 0.22 * len(shown))), np.arange(len(shown))
        for inside, colour, label in ((True, BLUE, "in the fit"), (False, GREY, "not in the fit")):
            if (own := self.in_fit[shown] == inside).any():
                ax.barh(rows[own], self.selected[shown][own], 0.7, color=colour, alpha=0.6, label=label)
        if (curved := self.smoothed[shown] > 0).any():
            look = {"color": VERMILION, "markersize": 5, "clip_on": False}
            ax.plot(self.smoothed[shown][curved], rows[curved], "D", label="with a curve", **look)
        ax.set_yticks(rows, [literal(self.terms[j]) for j in shown])
        label = f"Share of {len(self.distances):,} refits that use the predictor\n({self.headline})"
        ax.set(xlabel=label, xlim=(0, 1), ylim=(len(shown) - 0.5, -0.5))
        legend_above(ax)
        return ax


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Printed):
    """The result of ``fit.stability()``: what stays the same when the whole fit is made on other rows."""

    _record: StabilityRecord
    _terms: tuple[Hashable, ...]

    @property
    def n_draws(self) -> int:
        """The number of refits."""
        return len(self._record.distances)

    @property
    def dimension(self) -> pd.Series:
        """The share of the refits with each d."""
        return pd.Series(self._record.dimension_shares, name="share").rename_axis("d")

    @property
    def selected(self) -> pd.Series:
        """The share of the refits that use each term."""
        return pd.Series(self._record.selected, as_index(self._terms), name="share", copy=True)

    @property
    def smooths(self) -> pd.Series:
        """The share of the refits in which each term has a curve of its own."""
        return pd.Series(self._record.smoothed, as_index(self._terms), name="share", copy=True)

    @property
    def distances(self) -> Floats:
        """(n_draws,): of each refit's subspace from the fit's, widened to the error of the whole fit."""
        return self._record.distances.copy()

    @property
    def distance(self) -> float:
        """Their median: about how far a fit like this lies from its target, in `subspace_distance`."""
        return float(np.median(self._record.distances))

    @property
    def _page(self) -> Page:
        return self._record.page

    def plot(self, ax: Any = None) -> Any:
        """Draw how often each term is used.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default, on a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return self._record.plot(ax)


def stability_of(design: Design, own: FitOutline, refits: list[FitOutline], d_given: bool) -> Stability:
    term_of_column, terms = pd.factorize(as_index(design.terms))

    def by_term(columns: Any) -> Mask:
        return np.isin(np.arange(len(terms)), term_of_column[design.varies][columns])

    record = StabilityRecord(
        terms=tuple(map(str, terms)),
        d=own.d,
        d_given=d_given,
        in_fit=by_term(own.used),
        curve_in_fit=by_term(own.smoothed),
        dimensions=np.array([refit.d for refit in refits]),
        selected=np.mean([by_term(refit.used) for refit in refits], axis=0),
        smoothed=np.mean([by_term(refit.smoothed) for refit in refits], axis=0),
        distances=np.array([distance_at_full_size(own, refit) for refit in refits]),
        share=SUBSAMPLE_SHARE,
        unit="rows" if design.sample.cluster is None else "clusters",
    )
    return Stability(record, tuple(terms))
