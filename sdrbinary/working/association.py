"""Do the classes differ at all? The ladle asks, in order to answer d = 0."""

import numpy as np

from sdrbinary.core.folds import groups
from sdrbinary.core.sample import Floats, Sample
from sdrbinary.working.kernels import between_class_distance, squared_distances

_MOST_ROWS = 1000


def association_pvalue(sample: Sample, seed: int) -> float:
    """A kernel score test of "y is independent of x", on at most 1,000 rows.

    The statistic sums K(xᵢ, xⱼ) rᵢᵀrⱼ, with r the weighted and centred class indicators, over the pairs that
    are independent: rows of different clusters, or different draws. It is judged against random signs for
    those, through a shifted χ² with the same first three cumulants.
    """
    from scipy.special import chdtrc

    part = sample.subsample(_MOST_ROWS, np.random.default_rng(seed))
    products, copies = _products(part)
    own, spread = np.diag(products), products * copies
    squares = products**2 @ copies
    statistic = copies @ products @ copies - copies @ own
    second = copies @ (squares - own**2)
    third = np.sum((spread @ spread) * spread.T) - copies @ (3 * own * squares - 2 * own**3)
    if second <= 1e-12 * (copies @ squares):
        return 1.0
    df = second**3 / max(third, 1e-4 * second**1.5) ** 2
    return float(chdtrc(df, max(df + statistic * np.sqrt(df / second), 0.0)))


def _kernel(sample: Sample) -> Floats:
    """A centred Gaussian kernel, which mostly sees means, plus its square, which sees spreads."""
    share = sample.weight / sample.total

    def centred(kernel: Floats) -> Floats:
        kernel -= share @ kernel
        kernel -= (kernel @ share)[:, None]
        return kernel / np.sqrt(share @ kernel**2 @ share or 1.0)

    squared = squared_distances(sample.x, sample.x)
    gaussian = centred(np.exp(-squared / (2 * between_class_distance(sample) ** 2)))
    return gaussian + centred(gaussian**2)


def _products(sample: Sample) -> tuple[Floats, Floats]:
    """The statistic's terms between the kinds of independent unit, and how many there are of each kind."""
    share = sample.weight / sample.total
    copies = np.maximum(sample.draws, 1.0) if sample.cluster is None else np.ones(len(share))
    residuals = (np.eye(sample.n_classes)[sample.label] - sample.class_shares) * (share / copies)[:, None]
    group = groups(sample)
    independent = np.outer(share, share) * (1 - (group == group[:, None]) / copies)
    # Centring leaves both the kernel and the residuals a little negative between independent units.
    kernel = _kernel(sample)
    kernel -= np.vdot(independent, kernel) / (independent.sum() or 1.0)
    products = kernel * (residuals @ residuals.T)
    if sample.cluster is None:
        return products, copies
    members = np.eye(group.max() + 1)[group]
    return members.T @ products @ members, np.ones(members.shape[1])
