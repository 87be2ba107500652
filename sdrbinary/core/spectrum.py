"""A symmetric matrix as its eigenvalues and eigenvectors."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Floats

_TIE = 1e-9
"""Eigenvalues this close, relative to their size, are equal but for rounding, as in a symmetric design."""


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

    def _leading(self, d: int) -> Floats:
        """(q, at most d). Equal eigenvalues leave their vectors to rounding, so fixed probes choose them."""
        leading, first = self.vectors[:, :d].copy(), 0
        while first < leading.shape[1] and self.values[first] > _TIE * self.values[0]:
            size = int(np.count_nonzero(self.values[first:] > (1 - _TIE) * self.values[first]))
            if size > 1:
                space = self.vectors[:, first : first + size]
                probes = np.random.default_rng(0).standard_normal(space.shape)
                leading[:, first : first + size] = (space @ np.linalg.qr(space.T @ probes)[0])[:, : d - first]
            first += size
        return leading

    def basis(self, d: int) -> Floats:
        """(q, d), orthonormal: the first k columns span the k leading directions, for every k."""
        leading = self._leading(d)
        if self.unwhiten is not None:
            leading = self.unwhiten @ leading
        mode = "reduced" if leading.shape[1] == d else "complete"
        return np.linalg.qr(leading, mode=mode)[0][:, :d]  # type: ignore[call-overload]
