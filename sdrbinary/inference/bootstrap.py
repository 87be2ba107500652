"""How far a fit moves under resampling, and the tests that follow for fits without a likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from sdrbinary.core.checks import Run, positive
from sdrbinary.core.limits import check_size
from sdrbinary.core.sample import Floats
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.subspace import aligned, subspace_distance
from sdrbinary.design import Design
from sdrbinary.inference.draws import map_resamples, resample_weight
from sdrbinary.reports.labels import by_direction
from sdrbinary.working.fit import WorkingFit


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The result of ``fit.bootstrap()``. The arrays have a resample in each row."""

    design: Design
    estimate: Floats
    """(p, d): the loadings of the fit."""
    distances: Floats
    """(n_boot,): the distance of each resampled subspace from the fitted one, on the standardised scale."""
    eigenvalues: Floats
    """(n_boot, p): the eigenvalues of each resampled working matrix."""
    loadings: Floats
    """(n_boot, p, d): each resampled basis, rotated within its span to lie nearest to the fit's."""
    roots: Floats
    """(n_boot, q, d): likewise V Λ^½ of the working matrix, without constant columns, for the tests."""

    @property
    def n_boot(self) -> int:
        return len(self.distances)

    @property
    def loadings_se(self) -> pd.DataFrame:
        """The standard deviation of the aligned loadings."""
        return by_direction(self.loadings.std(axis=0, ddof=1), self.design.names)

    @property
    def bse(self) -> pd.DataFrame:
        """The same, per unit of the original predictors: the standard errors of ``params``."""
        return self.loadings_se.div(self.design.scales, axis=0)

    def summary(self, alpha: float = 0.05) -> pd.DataFrame:
        """The mean, spread and percentile range of the distance and of the leading eigenvalues."""
        alpha = positive("alpha", alpha, below=1)
        leading = self.eigenvalues[:, : self.estimate.shape[1] + 2]
        draws = np.column_stack([self.distances, leading])
        lower, upper = np.quantile(draws, [alpha / 2, 1 - alpha / 2], axis=0)
        return pd.DataFrame(
            {"mean": draws.mean(axis=0), "sd": draws.std(axis=0, ddof=1), "lower": lower, "upper": upper},
            index=["subspace distance", *(f"eigenvalue {k + 1}" for k in range(leading.shape[1]))],
        )

    def __repr__(self) -> str:
        table = self.summary().to_string(float_format="{:.3g}".format)
        return f"Bootstrap at d = {self.estimate.shape[1]}, {self.n_boot:,} resamples, 95% ranges\n{table}"


def _root(spectrum: Spectrum, d: int) -> Floats:
    """(q, d): the leading directions, each scaled by the root of its eigenvalue."""
    root = spectrum.vectors[:, :d] * np.sqrt(spectrum.values[:d])
    root = root if spectrum.unwhiten is None else spectrum.unwhiten @ root
    return np.pad(root, ((0, 0), (0, d - root.shape[1])))


def _one_resample(
    design: Design,
    working: WorkingFit,
    basis: Floats,
    refit: Callable[[Floats], Floats] | None,
    seed: int,
    number: int,
) -> tuple[float, Floats, Floats, Floats]:
    spectrum, d = working.resolve(resample_weight(working.sample, seed, number)), basis.shape[1]
    if refit is None or d == 0:
        moved = aligned(spectrum.basis(d), basis)
    else:
        moved = aligned(refit(resample_weight(design.sample, seed, number)), basis)
    eigenvalues = np.pad(spectrum.values, (0, len(design.names) - len(spectrum.values)))
    root = aligned(_root(spectrum, d), _root(working.spectrum, d))
    return subspace_distance(moved, basis), eigenvalues, design.pad(moved), root


def run_bootstrap(
    design: Design,
    working: WorkingFit,
    basis: Floats,
    refit: Callable[[Floats], Floats] | None,
    n_boot: int,
    run: Run,
) -> Bootstrap:
    """`refit` gives the basis under other weights, where that is not the working matrix's own."""
    check_size(n_boot * (2 * basis.shape[1] + 1), len(design.names))
    task = partial(_one_resample, design, working, basis, refit, run.seed)
    arrays = [
        np.array(column)
        for column in zip(*map_resamples(task, working.sample, n_boot, run, "Bootstrap"), strict=True)
    ]
    for array in arrays:
        array.flags.writeable = False
    return Bootstrap(design, design.pad(basis), *arrays)


def wald_tests(bootstrap: Bootstrap, spectrum: Spectrum) -> tuple[Floats, Floats, Floats]:
    """For each term of the sample: are its rows of V Λ^½ all zero?

    The loadings V would do if the directions were strong. Scaled by the eigenvalues, the rows also keep their
    level when a direction is noise, and still say something at d = p. Hotelling's form of the p-value allows
    for estimating the covariance from finitely many resamples.
    """
    from scipy.special import fdtrc

    term, n_boot = bootstrap.design.sample.term, bootstrap.n_boot
    estimate = _root(spectrum, bootstrap.estimate.shape[1])
    rounding = 1e-16 * np.sum(estimate**2)
    results = np.tile([0.0, 0.0, 1.0], (term.max() + 1, 1))
    for number in range(len(results)):
        value = estimate[term == number].ravel()
        df, spare = len(value), n_boot - len(value) + 1
        results[number, 1] = df
        if spare < 1:
            results[number, [0, 2]] = np.nan  # more loadings than resamples
        elif value.any():
            moves = bootstrap.roots[:, term == number].reshape(n_boot, df) - value
            statistic = value @ np.linalg.solve(moves.T @ moves / n_boot + rounding * np.eye(df), value)
            results[number, [0, 2]] = statistic, fdtrc(df, spare, statistic * spare / (df * n_boot))
    return results[:, 0], results[:, 1], results[:, 2]
