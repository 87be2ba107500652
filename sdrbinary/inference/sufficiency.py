"""Do the d directions carry all that the predictors say? A score test, (R16).

If they do, the residuals are uncorrelated with what the scores leave of the predictors: alone, times simple
functions of the scores, and in products.
"""

from dataclasses import replace

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.threads import serial_blas
from sdrbinary.inference.quadratic import score_test
from sdrbinary.refine import Refinement
from sdrbinary.refine.model.laplace import Laplace
from sdrbinary.refine.model.likelihood import Local, expand
from sdrbinary.refine.model.scores import ScoreVariance, n_clusters
from sdrbinary.refine.model.space import Rows

_MOST_FEATURES = 300
_MOST_ROWS = 50_000


def _features(local: Local, x: Floats, numeric: Floats, room: int) -> Floats:
    """(n, at most about `room`)"""
    share = local.weight * local.variance
    share /= share.sum()
    d, known = len(local.scores), np.vstack([local.scores, np.ones(len(x))])

    def unexplained(values: Floats, functions: Floats) -> Floats:
        root = np.sqrt(share)[:, None]
        return values - functions.T @ np.linalg.lstsq(functions.T * root, values * root, rcond=1e-6)[0]

    def whitened(values: Floats, most: int) -> Floats:
        spectrum = Spectrum.of_factor(values * np.sqrt(share)[:, None])
        kept = np.flatnonzero(spectrum.values > 1e-8)[:most]
        return values @ (spectrum.vectors[:, kept] / np.sqrt(spectrum.values[kept]))

    modulators = whitened(
        np.vstack([known, np.tanh(local.eta[:1] / 2) if len(local.eta) == 1 else known[:0]]).T, d + 2
    )
    outside = whitened(unexplained(x, known), max(room // (modulators.shape[1] + 1), 1))
    outside /= np.sqrt(1 + np.mean(outside**2, axis=1, keepdims=True) / 4) if outside.size else 1.0
    outside = unexplained(outside, local.features)
    linear = (outside[:, :, None] * modulators[:, None, :]).reshape(len(x), -1)
    first, second = np.triu_indices(outside.shape[1])
    if linear.shape[1] + len(first) <= room:
        return np.hstack([linear, outside[:, first] * outside[:, second]])
    # Without room for all products, the squares of the columns themselves, or else of the leading axes.
    alone = unexplained(x[:, numeric > 0], known) if numeric.sum() <= room - linear.shape[1] else outside
    alone = alone**2 / (share @ alone**2 + 1e-12)
    return np.hstack([linear, alone / (1 + alone / 8)])


@serial_blas()
def sufficiency_test(refinement: Refinement) -> tuple[float, int, float]:
    """The statistic, the degrees of freedom, which are 0 if nothing is left to test, and the p-value."""
    model, prepared = refinement.model, refinement.prepared
    sample, point = prepared.sample.scaled(prepared.cluster_effect), model.point
    part = sample.subsample(_MOST_ROWS, np.random.default_rng(0))
    point = point.shifted(model.data.family.predictor_of(part.class_shares / sample.class_shares))
    local, outputs = Local(Rows(part, model.space), point), len(point.link)
    weight = local.weight * local.variance
    informative = min(
        weight.sum() ** 2 / (weight @ (weight / part.draws) + 1e-300), (n_clusters(sample) or np.inf) * 2 / 3
    )
    features = _features(
        local, part.x, prepared.columns.numeric * 1.0, int(min(informative * 0.75, _MOST_FEATURES) / outputs)
    )
    if features.shape[1] == 0 or refinement.basis.shape[0] == refinement.basis.shape[1]:
        return 0.0, 0, 1.0

    # The features enter as adjusting columns, and their scores are taken net of the model's own parameters.
    data = Rows(
        replace(part, adjust=np.hstack([*([] if part.adjust is None else [part.adjust]), features])),
        model.space,
    )
    width = point.coefficients.shape[1]
    enlarged = replace(point, coefficients=np.pad(point.coefficients, ((0, 0), (0, features.shape[1]))))
    is_new = np.zeros(enlarged.size, dtype=bool)
    is_new[: enlarged.coefficients.size] = np.tile(
        np.arange(enlarged.coefficients.shape[1]) >= width, outputs
    )
    expansion = expand(data, enlarged)
    own = replace(
        expansion,
        point=point,
        gradient=expansion.gradient[~is_new],
        information=expansion.information[np.ix_(~is_new, ~is_new)],
    )
    weak = replace(model.prior, loadings=1e-3 * model.prior.loadings)
    root = Laplace(own, weak, data, 1e-3 * model.prior.precision(point)).root
    net = np.eye(enlarged.size)[is_new]
    net[:, ~is_new] = -expansion.information[np.ix_(is_new, ~is_new)] @ root.T @ root
    whole = ScoreVariance.of(data, enlarged)
    variance = ScoreVariance(
        net @ whole.expected @ net.T, net @ whole.observed @ net.T, whole.by_cluster @ net.T
    )
    statistic, df, pvalue = score_test(net @ expansion.gradient, variance)
    return float(statistic), int(df), float(pvalue)
