"""The test that some sums of residuals have mean zero, (R15)."""

import numpy as np
from scipy.special import betainc, chdtrc

from sdrbinary.core.sample import Floats, Sample
from sdrbinary.refine.model.scores import ScoreVariance

_OBSERVED = 1 / 3
"""The weight of the observed variance beside the expected, with which a score statistic matches the
likelihood ratio to third order. Either alone is fooled by a rare category with one event, or with none."""


def informative_rows(sample: Sample, variance: Floats) -> float:
    """Kish's effective size under the weights of the likelihood: only rows in doubt tell anything."""
    weight = sample.weight * (variance + 1e-12)
    return float(weight.sum() ** 2 / (weight @ (weight / sample.draws)))


def score_test(score: Floats, variance: ScoreVariance) -> tuple[Floats, Floats, Floats]:
    """The statistic, its degrees of freedom and its p-value, for scores (…, k) with variances (…, k, k)."""
    count = variance.by_cluster.shape[-2]
    excess = (1 - _OBSERVED) * (variance.expected - variance.observed)
    if count:
        values, vectors = np.linalg.eigh(excess)
        excess = (vectors * np.maximum(values, 0.0)[..., None, :]) @ vectors.swapaxes(-1, -2)
    total = excess + (
        variance.by_cluster.swapaxes(-1, -2) @ variance.by_cluster if count else variance.observed
    )
    values, vectors = np.linalg.eigh(total)
    informative = values > 1e-8 * np.maximum(values[..., -1:], 1e-4)
    components = np.einsum("...ij,...i->...j", vectors, score)
    statistic = np.sum(components**2 / np.where(informative, values, np.inf), axis=-1)
    df = np.maximum(informative.sum(axis=-1), 1.0)
    if not count:
        return statistic, df, chdtrc(df, statistic)
    # Hotelling's distribution: with uncentred variances, the statistic cannot exceed the number of clusters.
    tail = betainc(np.maximum(count - df, 1) / 2, df / 2, np.maximum(1 - statistic / count, 0.0))
    return statistic, df, np.where(df < count, tail, np.nan)
