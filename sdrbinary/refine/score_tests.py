"""Score tests of terms that a model leaves out, (R7)."""

import numpy as np
from scipy.linalg import eigh

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.likelihood import linearise, sum_over_blocks
from sdrbinary.refine.model import Model
from sdrbinary.refine.space import Rows
from sdrbinary.refine.terms import term_scores


def _dispersion_correction(data: Rows, model: Model) -> Floats:
    """(d, d): rescales a score whose residuals are smaller, or larger, than the fitted probabilities imply.

    A shrunken link overstates the noise where the classes barely overlap, which would make tests too timid.
    """

    def of_block(rows: slice) -> tuple[Floats, ...]:
        local = linearise(data, model.point, rows)
        leverage = local.variance * np.einsum("kn,kn->n", model.covariance @ local.jacobian, local.jacobian)
        weighted = local.slope * local.weight
        expected = local.variance * np.maximum(1 - leverage, 0.01)
        return (weighted * expected) @ local.slope.T, (weighted * local.residual**2) @ local.slope.T

    if model.d == 0:
        return np.eye(1)
    expected, seen = sum_over_blocks(data.z.shape[1], of_block)
    floor = (1e-10 * np.trace(expected) + 1e-300) * np.eye(model.d)
    ratios, axes = eigh(seen + floor, expected + floor)
    return np.linalg.solve(axes.T, axes.T / np.sqrt(np.maximum(ratios, 0.01))[:, None])


def score_tests(data: Rows, model: Model, terms: Ints, mixing: Floats | None = None) -> tuple[Floats, Floats]:
    """The statistic and the degrees of freedom of each of `terms`, which must be in order."""
    correction = _dispersion_correction(data, model)
    statistic, df = np.empty((2, len(terms)))
    for scores in term_scores(data, model, terms, mixing):
        score = (scores.score.reshape(-1, len(correction)) @ correction.T).reshape(scores.score.shape)
        values, vectors = np.linalg.eigh(scores.variance)
        informative = values > 1e-8 * np.maximum(values[:, -1:], 1e-4)
        components, place = np.einsum("tij,ti->tj", vectors, score), np.searchsorted(terms, scores.terms)
        statistic[place] = np.sum(components**2 / np.where(informative, values, np.inf), axis=1)
        df[place] = np.maximum(informative.sum(axis=1), 1)
    return statistic, df
