"""The stability of a fit, as a record and as a page."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.formats.page import Block, Page

_MOST_TERMS = 30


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
        return np.lexsort((-self.selected, ~self.in_fit))[:_MOST_TERMS]

    @property
    def headline(self) -> str:
        kept = "as given" if self.d_given else f"in {self.dimension_shares[self.d]:.0%}"
        return f"d = {self.d} {kept}; median distance {np.median(self.distances):.2f}"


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
        [Block.of_facts(facts), Block("grid", dimensions), Block("grid", terms)],
        notes,
    )
