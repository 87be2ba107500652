"""How far a fit moves under resampling, and the tests that follow for fits without a likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from sdrbinary.design import Design
from sdrbinary.design.limits import check_size
from sdrbinary.labels import by_direction
from sdrbinary.options import Run, positive
from sdrbinary.resampling.draws import map_numbered, resample_weight
from sdrbinary.sample import Floats
from sdrbinary.subspace import subspace_distance
from sdrbinary.working import Spectrum, WorkingFit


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


def aligned(basis: Floats, target: Floats) -> Floats:
    """Orthogonal Procrustes: only the span of a basis is estimated, so its rotation is not variation."""
    left, _, right = np.linalg.svd(basis.T @ target)
    return basis @ left @ right


def _one_resample(
    design: Design,
    working: WorkingFit,
    basis: Floats,
    refit: Callable[[Floats], Floats] | None,
    seed: int,
    number: int,
) -> tuple[float, Floats, Floats]:
    spectrum: Spectrum = working.resolve(resample_weight(working.sample, seed, number))
    d = basis.shape[1]
    if d == 0:
        moved = basis
    elif refit is None:
        moved = aligned(spectrum.basis(d), basis)
    else:
        moved = aligned(refit(resample_weight(design.sample, seed, number)), basis)
    eigenvalues = np.pad(spectrum.values, (0, len(design.names) - len(spectrum.values)))
    return subspace_distance(moved, basis), eigenvalues, design.pad(moved)


def run_bootstrap(
    design: Design,
    working: WorkingFit,
    basis: Floats,
    refit: Callable[[Floats], Floats] | None,
    n_boot: int,
    run: Run,
) -> Bootstrap:
    """`refit` gives the basis under other weights, where that is not the working matrix's own."""
    check_size(n_boot * (basis.shape[1] + 1), len(design.names))
    task = partial(_one_resample, design, working, basis, refit, run.seed)
    arrays = [np.array(column) for column in zip(*map_numbered(task, n_boot, run, "Bootstrap"), strict=True)]
    for array in arrays:
        array.flags.writeable = False
    return Bootstrap(design, design.pad(basis), *arrays)


def wald_tests(bootstrap: Bootstrap) -> tuple[Floats, Floats, Floats]:
    """For each term of the sample: are its loadings all zero? Hotelling's form allows for a finite n_boot."""
    from scipy.special import fdtrc

    design, n_boot = bootstrap.design, bootstrap.n_boot
    estimate, draws = bootstrap.estimate[design.varies], bootstrap.loadings[:, design.varies]
    results = []
    for term in range(design.sample.term.max() + 1):
        rows = design.sample.term == term
        value = estimate[rows].ravel()
        moves = draws[:, rows].reshape(n_boot, len(value)) - value
        df = len(value)
        if not value.any():
            results.append((0.0, df, 1.0))
            continue
        covariance = moves.T @ moves / n_boot + 1e-16 * np.eye(df)
        statistic = float(value @ np.linalg.solve(covariance, value))
        spare = n_boot - df + 1
        results.append((statistic, df, fdtrc(df, spare, statistic * spare / (df * n_boot))))
    statistics, dfs, pvalues = np.array(results).T
    return statistics, dfs, pvalues
