"""What every estimator returns: a working matrix, and a way to recompute it on a resample."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sdrbinary.sample import Floats, Sample


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A working matrix, held as its eigendecomposition so that wide tables stay cheap."""

    values: Floats
    """(r,), descending, with r ≤ q. The other q - r eigenvalues are zero."""
    vectors: Floats
    """(q, r), orthonormal."""
    unwhiten: Floats | None = None
    """(q, q): maps the eigenvectors of a matrix built on whitened predictors back to the sample's."""

    @classmethod
    def of_matrix(cls, matrix: Floats, unwhiten: Floats | None = None) -> "Spectrum":
        values, vectors = np.linalg.eigh(matrix)
        return cls(np.maximum(values[::-1], 0.0), np.ascontiguousarray(vectors[:, ::-1]), unwhiten)

    @classmethod
    def of_factor(cls, factor: Floats, unwhiten: Floats | None = None) -> "Spectrum":
        """The spectrum of ``factor.T @ factor``."""
        if factor.shape[0] >= factor.shape[1]:
            return cls.of_matrix(factor.T @ factor, unwhiten)
        vectors, singular, _ = np.linalg.svd(factor.T, full_matrices=False)
        return cls(singular**2, vectors, unwhiten)

    @property
    def matrix(self) -> Floats:
        return (self.vectors * self.values) @ self.vectors.T

    def basis(self, d: int) -> Floats:
        """(q, d), orthonormal: the first k columns span the k leading directions, for every k."""
        leading = self.vectors[:, :d]
        if self.unwhiten is not None:
            leading = self.unwhiten @ leading
        mode = "reduced" if leading.shape[1] == d else "complete"
        return np.linalg.qr(leading, mode=mode)[0][:, :d]  # type: ignore[call-overload]


@dataclass(frozen=True, eq=False)
class Tuning:
    """A cross-validation curve."""

    grid: Floats
    cost: Floats
    standard_error: Floats
    chosen: float


@dataclass(frozen=True, eq=False)
class WorkingFit:
    """An estimator's answer on one sample. Every field pickles, and none is an n × n array."""

    name: str
    """Which estimator ran, as the summary prints it."""
    spectrum: Spectrum
    sample: Sample
    """The rows behind `spectrum`: the whole sample, unless a note says otherwise."""
    resolve: Callable[[Floats], Spectrum]
    """The spectrum under other weights (zeros allowed) for the rows of `sample`, with tuning, features
    and solution reused."""
    at_dimension: Callable[[int], "WorkingFit"] | None = None
    """The fit for a stated d, where the working matrix depends on d."""
    max_dimension: int | None = None
    """The most directions that the estimator can give, where that is fewer than q."""
    tuning: Tuning | None = None
    converged: bool = True
    optimality: float = 0.0
    """The largest relative gradient norm or duality gap at which a solve stopped."""
    iterations: int = 0
    """How often the final solve checked for convergence; zero for a closed form."""
    settings: tuple[tuple[str, str], ...] = ()
    """(label, value) lines for the head of the summary."""
    notes: tuple[str, ...] = ()
    """Sentences for the foot of the summary: approximations, and causes for doubt."""
