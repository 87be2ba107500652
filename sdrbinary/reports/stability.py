"""What ``fit.stability()`` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.design import Design
from sdrbinary.formats.labels import as_index
from sdrbinary.formats.page import Page, TextBlock
from sdrbinary.formats.printed import Printed
from sdrbinary.inference.refits import SUBSAMPLE_SHARE, FitOutline
from sdrbinary.inference.stability import distance_at_full_size
from sdrbinary.reports.plots import draw
from sdrbinary.reports.plots.data import StabilityRecord


def stability_page(record: StabilityRecord) -> Page:
    shares, (lower, median, upper) = record.dimension_shares, np.quantile(record.distances, [0.1, 0.5, 0.9])
    facts = [
        ("Refits", f"{len(record.distances):,}"),
        ("Each on", f"{record.share:.0%} of the {record.unit}"),
        ("The fit's d", f"{record.d}" + " (given, and so in all)" * record.d_given),
        ("Median distance", f"{median:.2f}"),
        (
            "Distances",
            f"mean {record.distances.mean():.2f}; four in five lie from {lower:.2f} to {upper:.2f}",
        ),
    ]
    dimensions = [["Dimension d", *map(str, shares)], ["Refits", *(f"{v:.0%}" for v in shares.values())]]
    terms = [["Predictor", "in the fit", "refits that use it", "with a curve"]]
    for j in record.shown:
        role = "curve" if record.curve_in_fit[j] else "index" if record.in_fit[j] else "dropped"
        terms.append([record.terms[j], role, f"{record.selected[j]:.0%}", f"{record.smoothed[j]:.0%}"])
    notes = [
        "A distance is that between a refit's subspace and the fit's, widened to the error of a fit to all "
        "the rows. It is 0 for the same subspace, and at least 1 where a direction is gained or lost.",
        f"A refit has fewer {record.unit} than the fit, so it drops a weak term somewhat more often than a "
        "fresh sample would.",
    ]
    if len(record.shown) < len(record.terms):
        notes.append(f"Shown are {len(record.shown)} of {len(record.terms):,} predictors; selected has all.")
    return Page(
        "Stability of the fit",
        [TextBlock.of_facts(facts), TextBlock("grid", dimensions), TextBlock("grid", terms)],
        notes,
    )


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
        return stability_page(self._record)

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
        return draw(self._record, ax)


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
