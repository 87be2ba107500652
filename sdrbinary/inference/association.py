"""Do the classes differ at all? The ladle asks, in order to answer d = 0."""

import numpy as np

from sdrbinary.core.sample import Sample
from sdrbinary.working.kernels import between_class_distance, squared_distances

_MOST_ROWS = 1000


def association_pvalue(sample: Sample, seed: int) -> float:
    """A Gaussian-kernel score test of "y is independent of x", on at most 1,000 rows.

    The statistic rᵀKr, with r the centred response, is a weighted sum of χ²₁ under the hypothesis. A shifted
    χ² with the same first three cumulants gives the tail.
    """
    from scipy.special import chdtrc

    part = sample.subsample(_MOST_ROWS, np.random.default_rng(seed))
    share = part.weight / part.total
    kernel = np.exp(-squared_distances(part.x, part.x) / (2 * between_class_distance(part) ** 2))
    kernel -= share @ kernel
    kernel -= (kernel @ share)[:, None]
    root, residual = np.sqrt(share), part.y - share @ part.y
    kernel *= root * root[:, None]
    statistic = part.total * (root * residual) @ kernel @ (root * residual) / (share @ residual**2)
    first, second, third = np.trace(kernel), np.sum(kernel**2), np.sum((kernel @ kernel) * kernel)
    if third <= 0:
        return 1.0
    df = second**3 / third**2
    return float(chdtrc(df, max(df + (statistic - first) * second / third, 0.0)))
