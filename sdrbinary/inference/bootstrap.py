"""How far a fit moves under resampling, and the tests that follow for fits without a likelihood."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sdrbinary.core.checks import Run
from sdrbinary.core.limits import check_size
from sdrbinary.core.parallel import map_resamples
from sdrbinary.core.resamples import resample_weight
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.subspace import aligned, subspace_distance
from sdrbinary.working.fit import WorkingFit


@dataclass(frozen=True, eq=False)
class Resamples:
    """The arrays have a resample in each row."""

    distances: Floats
    """(n_boot,): the distance of each resampled subspace from the fitted one."""
    eigenvalues: Floats
    """(n_boot, q): the eigenvalues of each resampled working matrix."""
    bases: Floats
    """(n_boot, q, d): each resampled basis, rotated within its span to lie nearest to the fit's."""
    roots: Floats
    """(n_boot, q, d): likewise V Λ^½ of the working matrix, for the tests."""
    df: float
    """Student's degrees of freedom for intervals: those of the sampling design."""


def _root(spectrum: Spectrum, d: int) -> Floats:
    """(q, d): the leading directions, each scaled by the root of its eigenvalue."""
    root = spectrum.vectors[:, :d] * np.sqrt(spectrum.values[:d])
    root = root if spectrum.unwhiten is None else spectrum.unwhiten @ root
    return np.pad(root, ((0, 0), (0, d - root.shape[1])))


def _one_resample(
    working: WorkingFit, basis: Floats, seed: int, number: int
) -> tuple[float, Floats, Floats, Floats]:
    spectrum, d = working.resolve(resample_weight(working.sample, seed, number)), basis.shape[1]
    moved = aligned(spectrum.basis(d), basis)
    eigenvalues = np.pad(spectrum.values, (0, len(basis) - len(spectrum.values)))
    root = aligned(_root(spectrum, d), _root(working.spectrum, d))
    return subspace_distance(moved, basis), eigenvalues, moved, root


def run_bootstrap(sample: Sample, working: WorkingFit, basis: Floats, n_boot: int, run: Run) -> Resamples:
    """`basis` (q, d) spans the leading eigenvectors of `working`, which may rest on part of `sample`."""
    check_size(n_boot * (2 * basis.shape[1] + 1), len(basis))
    task = partial(_one_resample, working, basis, run.seed)
    distances, eigenvalues, bases, roots = arrays = [
        np.array(column)
        for column in zip(*map_resamples(task, working.sample, n_boot, run, "Bootstrap"), strict=True)
    ]
    for array in arrays:
        array.flags.writeable = False
    return Resamples(distances, eigenvalues, bases, roots, sample.sampling.df)


def wald_tests(resamples: Resamples, spectrum: Spectrum, term: Ints) -> tuple[Floats, Floats, Floats]:
    """For each term of the sample: are its rows of V Λ^½ all zero?

    The loadings V would do if the directions were strong. Scaled by the eigenvalues, the rows also keep their
    level when a direction is noise, and still say something at d = p. Hotelling's form of the p-value allows
    for estimating the covariance from finitely many resamples and clusters.
    """
    from scipy.special import fdtrc

    n_boot, _, d = resamples.roots.shape
    freedom = min(n_boot, resamples.df)
    estimate = _root(spectrum, d)
    rounding = 1e-16 * np.sum(estimate**2)
    results = np.tile([0.0, 0.0, 1.0], (term.max() + 1, 1))
    for number in range(len(results)):
        value = estimate[term == number].ravel()
        df, spare = len(value), freedom - len(value) + 1
        results[number, 1] = df
        if spare < 1:
            results[number, [0, 2]] = np.nan  # more loadings than resamples or clusters
        elif value.any():
            moves = resamples.roots[:, term == number].reshape(n_boot, df) - value
            statistic = value @ np.linalg.solve(moves.T @ moves / n_boot + rounding * np.eye(df), value)
            results[number, [0, 2]] = statistic, fdtrc(df, spare, statistic * spare / (df * freedom))
    return results[:, 0], results[:, 1], results[:, 2]
