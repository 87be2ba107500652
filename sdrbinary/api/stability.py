"""What ``fit.stability()`` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.design import Design
from sdrbinary.formats.labels import as_index
from sdrbinary.inference.refits import Refit
from sdrbinary.inference.stability import distance_at_full_size
from sdrbinary.refine import control
from sdrbinary.reports.plots import draw
from sdrbinary.reports.stability import StabilityRecord, stability_page

if TYPE_CHECKING:
    from sdrbinary.formats.statsmodels import PageSummary


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """The result of ``fit.stability()``: what stays the same when the whole fit is made on other rows."""

    record: StabilityRecord
    terms: tuple[Hashable, ...]

    @classmethod
    def of(cls, design: Design, own: Refit, refits: list[Refit], d_given: bool) -> "Stability":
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
            share=control.SUBSAMPLE_SHARE,
            unit="rows" if design.sample.cluster is None else "clusters",
        )
        return cls(record, tuple(terms))

    @property
    def n_draws(self) -> int:
        return len(self.record.distances)

    @property
    def dimension(self) -> pd.Series:
        """The share of the refits with each d."""
        return pd.Series(self.record.dimension_shares, name="share").rename_axis("d")

    @property
    def selected(self) -> pd.Series:
        """The share of the refits that use each term."""
        return pd.Series(self.record.selected, as_index(self.terms), name="share", copy=True)

    @property
    def smooths(self) -> pd.Series:
        """The share of the refits in which each term has a curve of its own."""
        return pd.Series(self.record.smoothed, as_index(self.terms), name="share", copy=True)

    @property
    def distances(self) -> Floats:
        """(n_draws,): of each refit's subspace from the fit's, widened to the error of the whole fit."""
        return self.record.distances.copy()

    @property
    def distance(self) -> float:
        """Their median: about how far a fit like this lies from its target, in `subspace_distance`."""
        return float(np.median(self.record.distances))

    def summary(self) -> "PageSummary":
        """A statsmodels summary, with ``as_text()``, ``as_html()``, ``as_latex()`` and ``as_csv()``."""
        from sdrbinary.formats.statsmodels import PageSummary

        return PageSummary(stability_page(self.record))

    def plot(self, ax: Any = None) -> Any:
        """Draw how often each term is used, and return the axes."""
        return draw(self.record, ax)

    def __repr__(self) -> str:
        return str(self.summary())
