"""Do the d directions carry all that the predictors say? A score test, (E7).

If they do, the residuals are uncorrelated with what the scores leave of the predictors: alone, times simple
functions of the scores, and in products.
"""

import numpy as np
from scipy.linalg import cho_solve

from sdrbinary.core.linear_algebra import cholesky
from sdrbinary.core.rounding import ROUNDING
from sdrbinary.core.sample import Floats, Mask
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.threads import serial_blas
from sdrbinary.inference.linearised import Linearised, effective_rows, total_variance
from sdrbinary.inference.quadratic import Scores, dispersion, quadratic_test, softened
from sdrbinary.refine import Refinement

_MOST_ROWS = 20_000
_MOST_FEATURES = 200
"""For two classes, and twice as many for more. Further ones cost time and power."""
_FEATURES_OF_ROW = 0.75
"""Of each informative row. With more, the statistic is far from χ²."""
_PRIOR_SHARE = 0.01
"""Of the fit's prior, which is kept so that its parameters stay determined."""


def _features(x: Floats, scores: Floats, eta: Floats, numeric: Mask, share: Floats, room: int) -> Floats:
    """(n, at most about `room`), from the columns (n, q), the scores (n, d) and η (m, n)."""
    known = np.column_stack([scores, np.ones(len(x))])

    def whitened(values: Floats, most: int | None = None) -> Floats:
        spectrum = Spectrum.of_factor(values * np.sqrt(share)[:, None])
        kept = np.flatnonzero(spectrum.values > ROUNDING)[:most]
        return values @ (spectrum.vectors[:, kept] / np.sqrt(spectrum.values[kept]))

    def unexplained(values: Floats) -> Floats:
        functions = whitened(known)
        return values - functions @ ((functions.T * share) @ values)

    sides = np.tanh(eta.T / 2) if len(eta) == 1 and scores.size else known[:, :0]
    modulators, left = whitened(np.hstack([known, sides])), unexplained(x)
    outside = whitened(left, max(room // (modulators.shape[1] + 1), 1))
    if not outside.size:
        return outside
    # Far rows are drawn in, or a few of them would make up each product.
    outside = unexplained(outside / np.sqrt(1 + np.mean((outside / 2) ** 2, axis=1, keepdims=True)))
    linear = (outside[:, :, None] * modulators[:, None, :]).reshape(len(x), -1)
    first, second = np.triu_indices(outside.shape[1])
    if linear.shape[1] + len(first) <= room:
        return np.hstack([linear, outside[:, first] * outside[:, second]])
    # Without room for all products: the squares of the columns themselves, or else of the leading axes.
    alone = left[:, numeric] if numeric.sum() <= room - linear.shape[1] else outside
    return np.hstack([linear, softened(alone / np.sqrt(share @ alone**2 + ROUNDING))])


@serial_blas()
def sufficiency_test(refinement: Refinement) -> tuple[float, int, float]:
    """The statistic, the degrees of freedom, which are 0 if nothing is left to test, and the p-value."""
    (tangent, source), (q, d) = refinement.tested, refinement.basis.shape
    if d == q:
        return 0.0, 0, 1.0
    part, family, sampling = (
        source.subsample(_MOST_ROWS, np.random.default_rng(0)),
        tangent.family,
        source.sampling,
    )
    local, outputs = tangent.at(part.covariates), family.n_outputs
    eta = local.eta + family.predictor_of(part.class_shares / source.class_shares)[:, None]
    _, residual, root = family.fit(eta, part.label)
    weight, x = part.weight * total_variance(root), tangent.bounded(part.x)
    size = effective_rows(weight, part.draws)
    room = int(min(_FEATURES_OF_ROW * size, sampling.df / 2, _MOST_FEATURES * min(outputs, 2)) / outputs)
    scores = np.hstack([local.scores.T, x[:, refinement.smoothed]])
    features = _features(x, scores, eta, tangent.numeric, weight / weight.sum(), room)
    if not features.size:
        return 0.0, 0, 1.0

    # The features' scores are taken net of the fit's own parameters, whose prior is all but lifted.
    rows, own = Linearised(tangent, part.covariates, features.T), len(tangent.precision)
    information = rows.information(root * np.sqrt(part.weight))
    factor = cholesky(information[:own, :own] + _PRIOR_SHARE * tangent.precision)
    net = np.hstack([-cho_solve((factor, True), information[:own, own:]).T, np.eye(len(information) - own)])
    if sampling.is_weighted:
        information = rows.information(root * (part.weight / np.sqrt(part.draws)))
    found = Scores.of(part, sampling, net @ rows.jacobian(residual * part.weight), net @ information @ net.T)
    # With this many features, the observed variance rests on too few rows to be used beyond its scale.
    ratio = dispersion(found.observed, found.expected) / max(1 - tangent.freedom / outputs / size, 0.5)
    statistic, df, pvalue = quadratic_test(found.total, *found.variance(sampling, ratio, observed=0))
    return float(statistic), int(df), float(pvalue)
