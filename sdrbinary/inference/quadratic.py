"""The test that some sums of residuals have mean zero, (T1). Coordinate tests and sufficiency share it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, chdtrc, chdtri, xlogy

from sdrbinary.core.rounding import ROUNDING
from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.sampling import Sampling, Totals
from sdrbinary.refine.model.columns import drawn_in

_OBSERVED = 1 / 3
"""The weight of the observed variance beside the expected, with which a score statistic matches the
likelihood ratio to third order. Either alone is fooled by a rare category with one event, or with none."""
_SURPRISE = 0.08
"""A term's curve counts against the null hypothesis only in so far as its own p-value is under this. A higher
value finds more curves, and fewer straight effects."""


def softened(values: Floats) -> Floats:
    """Of standard values: like their squares near zero, but levelling off so that no row dominates."""
    return drawn_in(values) ** 2


def dispersion(observed: Floats, expected: Floats) -> float:
    """The typical ratio of an observed variance (k, k) to the expected one.

    A shrunken link overstates the noise where the classes barely overlap, so only its pattern is taken.
    """
    inverse = np.linalg.pinv(expected, ROUNDING, hermitian=True)
    return float(np.sum(inverse * observed) / max(np.sum(inverse * expected), 1))


def quadratic_test(score: Floats, variance: Floats, error_df: float) -> tuple[Floats, Floats, Floats]:
    """The statistic, its degrees of freedom and its p-value, for scores (…, k) with variances (…, k, k).

    A variance with finite degrees of freedom `error_df` gives Hotelling's distribution, or NaN if k exceeds
    them.
    """
    values, vectors = np.linalg.eigh(variance)
    informative = values > ROUNDING * values[..., -1:]
    components = np.einsum("...ij,...i->...j", vectors, score)
    statistic = np.sum(components**2 / np.where(informative, values, np.inf), axis=-1)
    df = np.maximum(informative.sum(axis=-1), 1.0)
    return statistic, df, _tail(statistic, df, error_df)


def _tail(statistic: Floats, df: Floats, error_df: float | Floats) -> Floats:
    if np.all(np.isinf(error_df)):
        return chdtrc(df, statistic)
    left = error_df - df + 1
    return betainc(np.where(left > 0, left, np.nan) / 2, df / 2, error_df / (error_df + statistic))


def two_part_test(score: Floats, variance: Floats, error_df: float, n_first: int) -> tuple[Floats, ...]:
    """As `quadratic_test`, with nearly all the power of a test of the first `n_first` scores alone.

    The p-value of the other scores, given those, is independent of theirs. It multiplies theirs where it is
    small, and the product has a known distribution, (T2). The statistic is the χ² with the same p-value.
    """
    first, df, pvalue = quadratic_test(score[..., :n_first], variance[..., :n_first, :n_first], error_df)
    whole, whole_df, _ = quadratic_test(score, variance, error_df)
    more_df, excess = whole_df - df, np.maximum(whole - first, 0)
    if np.isfinite(error_df):  # Rao's test for additional information
        excess = excess * np.maximum(error_df - df, 0) / (error_df + first)
    has_more = (more_df > 0) & (error_df >= whole_df)
    more = _tail(excess, np.maximum(more_df, 1), np.maximum(error_df - df, 1))
    product = pvalue * np.minimum(more / _SURPRISE, 1)
    pvalue = np.where(has_more, product - _SURPRISE * xlogy(product, product), pvalue)
    return np.where(pvalue == 0, whole, chdtri(df, pvalue)), df, pvalue


@dataclass(frozen=True, eq=False)
class Scores:
    """Sums (…, k) of residuals times features, and what their variance needs. `+` gathers it over blocks."""

    total: Floats
    expected: Floats
    """(…, k, k): their variance if the model is right and the rows are independent."""
    observed: Floats
    """The same from the residuals."""
    by_cluster: Totals | None

    @classmethod
    def of(cls, block: Sample, sampling: Sampling, contributions: Floats, expected: Floats) -> "Scores":
        """From what each row adds to the sums, (…, k, n)."""
        observed = (contributions / block.draws) @ contributions.swapaxes(-1, -2)
        by_cluster = block.totals(sampling, contributions) if sampling.n_clusters else None
        return cls(contributions.sum(axis=-1), expected, observed, by_cluster)

    def __add__(self, other: "Scores") -> "Scores":
        by_cluster = self.by_cluster and other.by_cluster and self.by_cluster + other.by_cluster
        sums = self.total + other.total, self.expected + other.expected, self.observed + other.observed
        return Scores(*sums, by_cluster)

    def variance(self, sampling: Sampling, ratio: float, observed: float = _OBSERVED) -> tuple[Floats, float]:
        """The variance of `total`, and its degrees of freedom.

        The expected variance is taken times `ratio`, and the rows' own has the weight `observed`.
        """
        excess = (1 - observed) * (ratio * self.expected - self.observed)
        if self.by_cluster is None:
            return self.observed + excess, np.inf
        # Only its positive part is added. That is taken on whitened scores, so that no coding matters.
        sizes, axes = np.linalg.eigh(self.expected)
        roots = np.sqrt(np.where(sizes > ROUNDING * sizes[..., -1:], sizes, 0))[..., None, :]
        whitening = axes / np.where(roots > 0, roots, np.inf)
        values, vectors = np.linalg.eigh(whitening.swapaxes(-1, -2) @ excess @ whitening)
        root = (axes * roots) @ vectors * np.sqrt(np.maximum(values, 0))[..., None, :]
        return sampling.variance(self.by_cluster) + root @ root.swapaxes(-1, -2), sampling.df
