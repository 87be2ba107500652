"""Whitening that survives collinear columns and tables with more columns than rows."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.limits import refuse_above_memory_limit
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.spectrum import Spectrum

_RANK_CUT = 1e-11


@dataclass(frozen=True, eq=False)
class Whitened:
    """The rows of positive weight, in the principal axes of their correlation matrix."""

    z: Floats
    label: Ints
    share: Floats
    """The weights, summing to one."""
    axes: Floats
    to_columns: Floats
    """z = (x − mean) @ to_columns."""

    def moment(self, factor: Floats) -> Floats:
        """E(factor · zzᵀ)."""
        return self.z.T @ (self.z * (self.share * factor)[:, None])

    def spectrum(self, matrix: Floats) -> Spectrum:
        """Of a working matrix in z, turned back from the principal axes so that resamples are comparable."""
        inner = Spectrum.of_matrix(matrix)
        return Spectrum(inner.values, self.axes @ inner.vectors, self.to_columns @ self.axes.T)


@dataclass(frozen=True, eq=False)
class Whitener:
    """The choices that are made once, on the sample, and kept for its resamples."""

    sample: Sample
    scale: Floats
    ridge: float
    notes: tuple[str, ...]

    @classmethod
    def of(cls, sample: Sample) -> "Whitener":
        n_rows, n_columns = sample.x.shape
        refuse_above_memory_limit(2 * n_columns**2, f"whitening {n_columns:,} predictors", "wopg")
        scale = np.sqrt(sample.column_variances)
        if n_columns < sample.total - 1:
            return cls(sample, scale, 0.0, ())
        # Whitened in full, such rows form a regular simplex, whatever the data.
        note = (
            "With no more rows than predictors the covariance is singular, so its mean non-zero eigenvalue "
            "was added to its diagonal."
        )
        return cls(sample, scale, n_columns / min(n_rows - 1, n_columns), (note,))

    def __call__(self, weight: Floats) -> Whitened:
        rows = self.sample.reweighted(np.asarray(weight, dtype=float))
        share = rows.weight / rows.total
        centred = (rows.x - share @ rows.x) / self.scale
        correlation = Spectrum.of_factor(centred * np.sqrt(share)[:, None])
        kept = correlation.values > _RANK_CUT * correlation.values[0]
        axes = correlation.vectors[:, kept]
        whiten = axes / np.sqrt(correlation.values[kept] + self.ridge)
        return Whitened(centred @ whiten, rows.label, share, axes, whiten / self.scale[:, None])
