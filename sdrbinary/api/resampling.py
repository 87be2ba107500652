"""What ``fit.ladle()`` and ``fit.bootstrap()`` return."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats
from sdrbinary.design import Design
from sdrbinary.effects.findings import checked_alpha
from sdrbinary.formats.labels import by_direction
from sdrbinary.formats.printed import OneTable
from sdrbinary.inference.bootstrap import Resamples
from sdrbinary.inference.estimates import Estimate
from sdrbinary.reports.description import where_used
from sdrbinary.reports.plots.choices import plot_ladle
from sdrbinary.working.ladle import LadleCurves

_FIXED_STRUCTURE = (
    "This holds d, the predictors and the curves fixed, so it understates how much\n"
    "the fit can move. stability() chooses them again."
)


@dataclass(frozen=True, eq=False, repr=False)
class Ladle(OneTable, LadleCurves):
    """The result of ``fit.ladle()``."""

    @property
    def table(self) -> pd.DataFrame:
        """A row for each k, with the columns ``f``, ``phi`` and ``ladle``, their sum."""
        columns = {"f": self.f, "phi": self.phi, "ladle": self.f + self.phi}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.f), name="k"), copy=True)

    def plot(self, ax: Any = None) -> Any:
        """Draw the ladle, with the choice marked.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plot_ladle(self, ax)

    def to_r(self) -> Any:
        """Hand this result to the embedded R.

        Returns
        -------
        rpy2.robjects.ListVector
        """
        from sdrbinary.r_compat.export import to_r

        return to_r(self)

    def to_rds(self, path: str | os.PathLike[str]) -> None:
        """Save this result for R's ``readRDS``.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        """
        from sdrbinary.r_compat.export import to_rds

        to_rds(self, path)

    def _shown(self) -> tuple[str, pd.DataFrame, str]:
        head = f"Ladle of {self.name}, {self.n_boot:,} resamples: d = {self.d}"
        return head, self.table.head(max(11, self.d + 2)).map("{:.3f}".format), ""


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(OneTable):
    """The result of ``fit.bootstrap()``. The arrays have a resample in each row."""

    _design: Design
    _estimate: Estimate
    _resamples: Resamples

    @property
    def _is_refined(self) -> bool:
        return self._estimate.n_boot is None

    @property
    def n_boot(self) -> int:
        """The number of resamples."""
        return len(self.distances)

    @property
    def distances(self) -> Floats:
        """(n_boot,): how far each resampled subspace is from the fitted one, on the standardised scale."""
        return self._resamples.distances

    @property
    def eigenvalues(self) -> Floats:
        """(n_boot, p): the eigenvalues of each resampled working matrix."""
        return np.pad(
            self._resamples.eigenvalues, ((0, 0), (0, len(self._design.names) - len(self._estimate.basis)))
        )

    @property
    def loadings(self) -> Floats:
        """(n_boot, p, d): each resampled basis, rotated within its span to lie nearest to the fit's."""
        return self._design.pad(self._resamples.bases.swapaxes(0, 1)).swapaxes(0, 1)

    @property
    def loadings_se(self) -> pd.DataFrame:
        """The standard deviation of the aligned loadings; NaN for a column that the fit does not use."""
        errors = self._resamples.bases.std(axis=0, ddof=1)
        return by_direction(where_used(self._design, self._estimate.basis, errors), self._design.names)

    @property
    def bse(self) -> pd.DataFrame:
        """The same, per unit of the original predictors: the standard errors of ``params``."""
        slopes = self._estimate.loading_scale.slopes(self._resamples.bases.swapaxes(0, 1))
        errors = where_used(self._design, self._estimate.basis, slopes.std(axis=1, ddof=1))
        return by_direction(errors / self._design.scales[:, None], self._design.names)

    def summary(self, alpha: float = 0.05) -> pd.DataFrame:
        """Tabulate the distance and the leading eigenvalues.

        Parameters
        ----------
        alpha : float, default 0.05
            One less the share of the resamples that the range holds.

        Returns
        -------
        DataFrame
            The mean, the standard deviation and the percentile range of each.
        """
        alpha = checked_alpha(alpha)
        leading = self.eigenvalues[:, : self._estimate.basis.shape[1] + 2 * (not self._is_refined)]
        draws = np.column_stack([self.distances, leading])
        lower, upper = np.quantile(draws, [alpha / 2, 1 - alpha / 2], axis=0)
        return pd.DataFrame(
            {"mean": draws.mean(axis=0), "sd": draws.std(axis=0, ddof=1), "lower": lower, "upper": upper},
            index=["subspace distance", *(f"eigenvalue {k + 1}" for k in range(leading.shape[1]))],
        )

    def _shown(self) -> tuple[str, pd.DataFrame, str]:
        head = f"Bootstrap at d = {self._estimate.basis.shape[1]}, {self.n_boot:,} resamples, 95% ranges"
        return head, self.summary().map("{:.3g}".format), _FIXED_STRUCTURE * self._is_refined
