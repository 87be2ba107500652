"""The ladle estimator of the structural dimension (section 4.1; Luo and Li, 2016)."""

import math
import os
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.options import Run
from sdrbinary.resampling.draws import map_numbered, resample_weight
from sdrbinary.sample import Floats
from sdrbinary.working import Spectrum, WorkingFit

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
        from sdrbinary.plots import plot_ladle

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
    """The paper's k < ⌊p / log p⌋, but never so few that a small table cannot have three directions."""
    return p if p <= 3 else max(3, math.floor(p / math.log(p)) - 1)


def _distance_squared(first: Spectrum, second: Spectrum) -> float:
    """‖M₁ − M₂‖²_F without forming either."""
    cross = first.values @ (first.vectors.T @ second.vectors) ** 2 @ second.values
    return max(float(first.values @ first.values + second.values @ second.values - 2 * cross), 0.0)


def _one_resample(working: WorkingFit, most: int, seed: int, number: int) -> tuple[Floats, float]:
    moved = working.resolve(resample_weight(working.sample, seed, number))
    overlap = np.zeros((most, most))
    overlap[:, : moved.vectors.shape[1]] = working.spectrum.vectors[:, :most].T @ moved.vectors[:, :most]
    variation = [1 - min(abs(np.linalg.det(overlap[:k, :k])), 1.0) for k in range(most + 1)]
    return np.array(variation), _distance_squared(working.spectrum, moved)


def ladle_curves(eigenvalues: Floats, variation: Floats, noise: float) -> tuple[Floats, Floats]:
    """f and φ from the positive eigenvalues, f⁰, and the root mean square of ‖M* − M‖_F.

    The paper's φ has 1 + Σλ below the line, which makes it depend on the arbitrary scale of M. Here the
    resampling noise sets that unit: it vanishes beside a real signal, and flattens φ when there is none.
    Past the last eigenvalue the noise stands in for the next one, or the largest k would always win.
    """
    following = np.append(eigenvalues, noise)[: len(variation)]
    unit = 4 * noise
    return variation / (1 + variation.sum()), following / (unit + eigenvalues.sum())


def run_ladle(working: WorkingFit, n_boot: int, run: Run) -> Ladle:
    rank = _rank(working)
    if rank == 0:
        return Ladle(working.name, n_boot, np.zeros(1), np.zeros(1))
    most = min(rank, _largest_candidate(working.sample.x.shape[1]))
    draws = map_numbered(partial(_one_resample, working, most, run.seed), n_boot, run, "Ladle")
    variation, squares = (np.mean(column, axis=0) for column in zip(*draws, strict=True))
    return Ladle(
        working.name, n_boot, *ladle_curves(working.spectrum.values[:rank], variation, np.sqrt(squares))
    )
