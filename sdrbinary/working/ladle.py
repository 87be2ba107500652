"""The ladle estimator of the structural dimension (section 4.1; Luo and Li, 2016)."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sdrbinary.core.checks import Run, choice
from sdrbinary.core.parallel import map_resamples
from sdrbinary.core.resamples import DEFAULT_RESAMPLES, resample_count, resample_weight
from sdrbinary.core.sample import Floats
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.threads import serial_blas
from sdrbinary.working.association import association_pvalue
from sdrbinary.working.fit import WorkingFit

RULES = ("scaled", "paper")
_NULL_EIGENVALUE = 1e-12
ALWAYS_REACHED = 9
"""Luo and Li try every k < p up to ten columns, and more columns should not allow fewer directions."""


@dataclass(frozen=True, eq=False)
class LadleCurves:
    """The two parts of a ladle.

    Attributes
    ----------
    name : str
        The estimator whose working matrix was resampled.
    n_boot : int
        The number of resamples.
    rule : str
        "scaled" or "paper".
    f : ndarray
        How much the k leading eigenvectors vary, for k = 0, 1 and so on.
    phi : ndarray
        How large the next eigenvalue is.
    """

    name: str
    n_boot: int
    rule: str
    f: Floats
    phi: Floats

    def __post_init__(self) -> None:
        self.f.flags.writeable = self.phi.flags.writeable = False

    @property
    def d(self) -> int:
        """The k with the least f + φ."""
        return int(np.argmin(self.f + self.phi))


def _rank(working: WorkingFit) -> int:
    values = working.spectrum.values
    rank = int(np.count_nonzero(values > _NULL_EIGENVALUE * values.max(initial=0)))
    return min(rank, working.max_dimension or rank)


def _paper_candidates(p: int) -> int:
    """How many k there are below ⌊p / log p⌋; all of them where that is p or more."""
    return p if p <= 2 else math.floor(p / math.log(p))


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


def variation(fitted: Floats, moved: Floats, most: int) -> Floats:
    """1 − |det(VₖᵀVₖ*)| for k = 0, ..., most, between sets of eigenvectors. It is 1 past either's last."""
    overlap, known = np.zeros((most, most)), fitted[:, :most].T @ moved[:, :most]
    overlap[: len(known), : known.shape[1]] = known
    return np.array([1 - min(abs(np.linalg.det(overlap[:k, :k])), 1.0) for k in range(most + 1)])


def _one_resample(
    working: WorkingFit, most: int, seed: int, number: int
) -> tuple[Floats, tuple[float, float]]:
    moved = working.resolve(resample_weight(working.sample, seed, number))
    return variation(working.spectrum.vectors, moved.vectors, most), _squared_changes(working.spectrum, moved)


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


def _resampled(working: WorkingFit, most: int, n_boot: int, run: Run) -> tuple[Floats, Floats]:
    """f⁰(k) for k = 0, ..., most, and the root mean squares of `_squared_changes`."""
    task = partial(_one_resample, working, most, run.seed)
    moved, squares = zip(*map_resamples(task, working.sample, n_boot, run, "Ladle"), strict=True)
    return np.mean(moved, axis=0), np.sqrt(np.mean(squares, axis=0))


def _scaled(working: WorkingFit, n_boot: int, run: Run) -> tuple[Floats, Floats]:
    p, values = working.sample.x.shape[1], working.spectrum.values[: _rank(working)]
    if len(values) == 0:
        return np.zeros(1), np.zeros(1)
    usual = p if p <= 3 else max(2, _paper_candidates(p) - 1)
    furthest = min(len(values), max(usual, min(p - 1, ALWAYS_REACHED)))
    moved, (noise, minor_noise) = _resampled(working, furthest, n_boot, run)
    # Past the paper's range a direction must stand out of the noise. As k nears p, f falls to zero anyway.
    count = 1 + max(usual, np.count_nonzero(values > minor_noise / 2))
    with serial_blas():
        pvalue = association_pvalue(working.sample, run.seed)
    phi = _phi(values, noise, minor_noise, pvalue)
    moved = moved[:count]
    return moved / (1 + moved.sum()), phi[: len(moved)]


def published_curves(moved: Floats, values: Floats, p: int, rank: int) -> tuple[Floats, Floats]:
    """Section 4.1 to the letter: k < ⌊p / log p⌋, f⁰ summed up to p − 1, and a unit of one.

    `moved` is f⁰ as far as the matrix has eigenvectors. Further ones would be arbitrary, with f⁰ = 1.
    """
    count = min(rank + 1, _paper_candidates(p))
    phi = np.append(values, 0.0) / (1 + values.sum())
    return moved[:count] / (1 + moved.sum() + p - len(moved)), phi[:count]


def _as_published(working: WorkingFit, n_boot: int, run: Run) -> tuple[Floats, Floats]:
    p, values = working.sample.x.shape[1], working.spectrum.values
    moved = _resampled(working, min(p - 1, len(values)), n_boot, run)[0]
    return published_curves(moved, values, p, _rank(working))


def run_ladle(working: WorkingFit, n_boot: int, run: Run, rule: str = "scaled") -> LadleCurves:
    curves = _as_published if choice("rule", rule, RULES) == "paper" else _scaled
    return LadleCurves(working.name, n_boot, rule, *curves(working, n_boot, run))
