"""The ladle estimator of the structural dimension (section 4.1; Luo and Li, 2016)."""

import math
import os
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.checks import Run
from sdrbinary.core.sample import Floats
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.threads import serial_blas
from sdrbinary.inference.association import association_pvalue
from sdrbinary.inference.draws import DEFAULT_RESAMPLES, map_resamples, resample_count, resample_weight
from sdrbinary.working.fit import WorkingFit

_NULL_EIGENVALUE = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Ladle:
    """The result of ``fit.ladle()``."""

    name: str
    """The estimator whose working matrix was resampled."""
    n_boot: int
    f: Floats
    """How much the k leading eigenvectors vary, for k = 0, 1, ..."""
    phi: Floats
    """How large the next eigenvalue is."""

    @property
    def d(self) -> int:
        """The k with the least f + φ."""
        return int(np.argmin(self.f + self.phi))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each k, with the columns ``f``, ``phi`` and ``ladle``, their sum."""
        columns = {"f": self.f, "phi": self.phi, "ladle": self.f + self.phi}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.f), name="k"), copy=True)

    def plot(self, ax: Any = None) -> Any:
        """Draw the ladle, with the choice marked, and return the axes."""
        from sdrbinary.reports.plots import plot_ladle

        return plot_ladle(self, ax)

    def to_r(self) -> Any:
        """This result as an object in the embedded R."""
        from sdrbinary.r_compat import to_r

        return to_r(self)

    def to_rds(self, path: str | os.PathLike[str]) -> None:
        """Save that object for R's ``readRDS``."""
        from sdrbinary.r_compat import to_rds

        to_rds(self, path)

    def __repr__(self) -> str:
        table = self.table.head(max(11, self.d + 2)).to_string(float_format="{:.3f}".format)
        return f"Ladle of {self.name}, {self.n_boot:,} resamples: d = {self.d}\n{table}"


def _rank(working: WorkingFit) -> int:
    values = working.spectrum.values
    rank = int(np.count_nonzero(values > _NULL_EIGENVALUE * values.max(initial=0)))
    return min(rank, working.max_dimension or rank)


def _largest_candidate(p: int) -> int:
    """The paper's k < ⌊p / log p⌋, but always up to two directions, and up to p for p ≤ 3."""
    return p if p <= 3 else max(2, math.floor(p / math.log(p)) - 1)


def _squared_changes(fitted: Spectrum, moved: Spectrum) -> tuple[float, float]:
    """‖M* − M‖²_F, and the same without its action on the first eigenvector. Neither matrix is formed."""
    cosines = (fitted.vectors.T @ moved.vectors) ** 2
    whole = (
        fitted.values @ fitted.values
        + moved.values @ moved.values
        - 2 * fitted.values @ cosines @ moved.values
    )
    along_first = cosines[0] @ (moved.values * (moved.values - 2 * fitted.values[0])) + fitted.values[0] ** 2
    return max(float(whole), 0.0), max(float(whole - along_first), 0.0)


def _one_resample(
    working: WorkingFit, most: int, seed: int, number: int
) -> tuple[Floats, tuple[float, float]]:
    moved = working.resolve(resample_weight(working.sample, seed, number))
    overlap = np.zeros((most, most))
    overlap[:, : moved.vectors.shape[1]] = working.spectrum.vectors[:, :most].T @ moved.vectors[:, :most]
    variation = [1 - min(abs(np.linalg.det(overlap[:k, :k])), 1.0) for k in range(most + 1)]
    return np.array(variation), _squared_changes(working.spectrum, moved)


def _phi(eigenvalues: Floats, noise: float, minor_noise: float, pvalue: float) -> Floats:
    """φ(k) for k = 0, ..., r, from the r positive eigenvalues.

    The paper divides by 1 + Σλ, which ties the answer to the arbitrary scale of M. Here the 1 gives way to a
    multiple of ‖M‖ that vanishes if M is stable under resampling or the classes clearly differ. Otherwise it
    flattens φ, and d = 0 wins. Past the last eigenvalue the noise stands in for the next one, since f(r) can
    be zero by construction and k = r would always win.
    """
    size = float(np.linalg.norm(eigenvalues))
    unit = size * min(32 * min(noise / size, 10.0) ** 4, 1000 * pvalue)
    return np.append(eigenvalues, minor_noise / 2 + unit / 6) / (unit + eigenvalues.sum())


def ladle_count(working: WorkingFit, n_boot: Any = None) -> int:
    """By default 200, and fewer past 10,000 rows, where each costs more and the choice is clearer."""
    return resample_count(n_boot, min(DEFAULT_RESAMPLES, max(25, 2_000_000 // len(working.sample.y))))


def run_ladle(working: WorkingFit, n_boot: int, run: Run) -> Ladle:
    rank = _rank(working)
    if rank == 0:
        return Ladle(working.name, n_boot, np.zeros(1), np.zeros(1))
    most = min(rank, _largest_candidate(working.sample.x.shape[1]))
    draws = map_resamples(
        partial(_one_resample, working, most, run.seed), working.sample, n_boot, run, "Ladle"
    )
    variation, squares = (np.mean(column, axis=0) for column in zip(*draws, strict=True))
    noise, minor_noise = np.sqrt(squares)
    with serial_blas():
        pvalue = association_pvalue(working.sample, run.seed)
    f = variation / (1 + variation.sum())
    phi = _phi(working.spectrum.values[:rank], noise, minor_noise, pvalue)[: most + 1]
    f.flags.writeable = phi.flags.writeable = False
    return Ladle(working.name, n_boot, f, phi)
