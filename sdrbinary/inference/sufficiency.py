"""Do the d directions carry all that the predictors say? A score test, (R16).

If they do, the residuals are uncorrelated with what the scores leave of the predictors: alone, times simple
functions of the scores, and in products.
"""

from dataclasses import replace

import numpy as np

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.threads import serial_blas
from sdrbinary.inference.quadratic import informative_rows, score_test
from sdrbinary.refine import Refinement
from sdrbinary.refine.columns import soft_squares
from sdrbinary.refine.model.laplace import Laplace
from sdrbinary.refine.model.likelihood import Expansion, Local
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.scores import ScoreVariance, n_clusters
from sdrbinary.refine.model.space import Rows

_MOST_FEATURES = 150
_ROWS = (3000, 50_000)
"""The test takes a fifth of the rows, within these limits, so that it costs less than the fit."""


def _features(local: Local, x: Floats, numeric: Mask, room: int) -> Floats:
    """(n, at most about `room`)"""
    share = local.weight * local.variance + 1e-300
    share /= share.sum()
    known = np.vstack([local.every_score, np.ones(len(x))]).T

    def whitened(values: Floats, most: int | None = None) -> Floats:
        spectrum = Spectrum.of_factor(values * np.sqrt(share)[:, None])
        kept = np.flatnonzero(spectrum.values > 1e-8)[:most]
        return values @ (spectrum.vectors[:, kept] / np.sqrt(spectrum.values[kept]))

    def unexplained(values: Floats, functions: Floats) -> Floats:
        functions = whitened(functions)
        return values - functions @ ((functions.T * share) @ values)

    sides = np.tanh(local.eta.T / 2) if len(local.eta) == 1 and len(local.scores) else known[:, :0]
    modulators = whitened(np.hstack([known, sides]))
    left = unexplained(x, known)
    outside = whitened(left, max(room // (modulators.shape[1] + 1), 1))
    # Far rows are drawn in, or a few of them would make up each product.
    outside /= np.sqrt(1 + np.sum(outside**2, axis=1, keepdims=True) / (4 * outside.shape[1] + 1))
    outside = unexplained(outside, local.features.T)
    linear = (outside[:, :, None] * modulators[:, None, :]).reshape(len(x), -1)
    first, second = np.triu_indices(outside.shape[1])
    if linear.shape[1] + len(first) <= room:
        return np.hstack([linear, outside[:, first] * outside[:, second]])
    # Without room for all products: the squares of the columns themselves, or else of the leading axes.
    alone = left[:, numeric] if numeric.sum() <= room - linear.shape[1] else outside
    return np.hstack([linear, soft_squares(alone / np.sqrt(share @ alone**2 + 1e-12))])


@serial_blas()
def sufficiency_test(refinement: Refinement) -> tuple[float, int, float]:
    """The statistic, the degrees of freedom, which are 0 if nothing is left to test, and the p-value."""
    model, prepared, (q, d) = refinement.supported, refinement.prepared, refinement.basis.shape
    sample = prepared.sample.scaled(prepared.cluster_effect)
    part = sample.subsample(int(np.clip(len(sample.x) // 5, *_ROWS)), np.random.default_rng(0))
    point = model.point.shifted(model.data.family.predictor_of(part.class_shares / sample.class_shares))
    local, outputs = Local(Rows(part, model.space), point), len(point.link)
    size = informative_rows(part, local.variance)
    room = int(min(0.75 * size, 0.5 * n_clusters(sample) or np.inf, _MOST_FEATURES * outputs) / outputs)
    features = _features(local, part.x[:, :q], prepared.columns.numeric[:q], room)
    if features.shape[1] == 0 or d == q:
        return 0.0, 0, 1.0

    # The features enter as adjusting columns, and their scores are taken net of the model's own parameters.
    adjust = features if part.adjust is None else np.hstack([part.adjust, features])
    data = Rows(replace(part, adjust=adjust), model.space)
    enlarged = Point(
        point.basis, np.pad(point.coefficients, ((0, 0), (0, features.shape[1]))), point.directions
    )
    is_new = np.zeros(enlarged.size, dtype=bool)
    is_new[: enlarged.coefficients.size].reshape(outputs, -1)[:, -features.shape[1] :] = True
    score, information, whole = ScoreVariance.with_moments(data, enlarged)
    own = Expansion(point, 0.0, -score[~is_new], information[np.ix_(~is_new, ~is_new)], 0.0)
    weak = replace(model.prior, loadings=1e-3 * model.prior.loadings)
    root = Laplace(own, weak, data, 1e-3 * model.prior.precision(point)).root
    net = np.eye(enlarged.size)[is_new]
    net[:, ~is_new] = -information[np.ix_(is_new, ~is_new)] @ root.T @ root
    expected, observed = net @ whole.expected @ net.T, net @ whole.observed @ net.T
    # A shrunken link overstates the noise where the classes barely overlap, so only its pattern is taken.
    inverse = np.linalg.pinv(expected, 1e-8, hermitian=True)
    dispersion = np.sum(inverse * observed) / max(np.sum(inverse * expected), 1e-300)
    # With this many features, the observed variance would rest on too few rows to be used beyond its scale.
    expected *= dispersion
    variance = ScoreVariance(
        expected, observed if len(whole.by_cluster) else expected, whole.by_cluster @ net.T
    )
    kept = max(1 - model.laplace.freedom.total / outputs / size, 0.5)
    statistic, df, pvalue = score_test(np.sqrt(kept) * (net @ score), variance)
    return float(statistic), int(df), float(pvalue)
