"""Do the d directions carry all that the predictors say? A score test, (T3).

If they do, the residuals are uncorrelated with what the scores leave of the predictors: alone, times simple
functions of the scores, and in products.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_solve

from sdrbinary.core.linear_algebra import cholesky, inverse_root
from sdrbinary.core.rounding import ROUNDING
from sdrbinary.core.sample import Floats, Ints, Mask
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
_INTERACTION_LEVEL = 0.01
"""Shared between the adjusting columns, of the tests that say which of them interact with the predictors."""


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


class _Residuals:
    """Those of the fit that the summary describes, on a subsample, ready to be tested against features."""

    def __init__(self, refinement: Refinement) -> None:
        described = replace(refinement, supported=refinement.model) if refinement.full else refinement
        self.tangent, source = described.tested
        self.rows, self.sampling = source.subsample(_MOST_ROWS, np.random.default_rng(0)), source.sampling
        rows, family, local = self.rows, self.tangent.family, self.tangent.at(self.rows.covariates)
        self.eta = local.eta + family.predictor_of(rows.class_shares / source.class_shares)[:, None]
        _, self.residual, self.root = family.fit(self.eta, rows.label)
        weight, self.x = rows.weight * total_variance(self.root), self.tangent.bounded(rows.x)
        self.share, self.size = weight / weight.sum(), effective_rows(weight, rows.draws)
        most = min(_FEATURES_OF_ROW * self.size, self.sampling.df / 2, _MOST_FEATURES * min(len(self.eta), 2))
        self.room = int(most / len(self.eta))
        added = self.x @ refinement.basis[:, refinement.reduction.additive_places]
        self.scores = np.hstack([local.scores.T, self.x[:, refinement.smoothed], added])
        for term in np.flatnonzero(np.bincount(rows.term) > 1):  # so that no coding of a factor matters
            own = self.x[:, rows.term == term]
            self.x[:, rows.term == term] = own @ inverse_root(np.cov(own.T, aweights=self.share, ddof=0))

    def test(self, features: Floats) -> tuple[float, int, float]:
        """Of `features` (n, any), net of the fit's own parameters, whose prior is all but lifted."""
        if not features.size:
            return 0.0, 0, 1.0
        tangent, part, sampling, own = self.tangent, self.rows, self.sampling, len(self.tangent.precision)
        rows = Linearised(tangent, part.covariates, features.T)
        information = rows.information(self.root * np.sqrt(part.weight))
        factor = cholesky(information[:own, :own] + _PRIOR_SHARE * tangent.precision)
        net = np.hstack(
            [-cho_solve((factor, True), information[:own, own:]).T, np.eye(len(information) - own)]
        )
        if sampling.is_weighted:
            information = rows.information(self.root * (part.weight / np.sqrt(part.draws)))
        contributions = net @ rows.jacobian(self.residual * part.weight)
        found = Scores.of(part, sampling, contributions, net @ information @ net.T)
        # With this many features, the observed variance rests on too few rows to be used beyond its scale.
        left = max(1 - tangent.freedom / len(self.eta) / self.size, 0.5)
        variance = found.variance(sampling, dispersion(found.observed, found.expected) / left, observed=0)
        statistic, df, pvalue = quadratic_test(found.total, *variance)
        return float(statistic), int(df), float(pvalue)


@serial_blas()
def sufficiency_test(refinement: Refinement) -> tuple[float, int, float]:
    """The statistic, the degrees of freedom, which are 0 if nothing is left to test, and the p-value."""
    q, d = refinement.basis.shape
    if d == q:
        return 0.0, 0, 1.0
    fit = _Residuals(refinement)
    return fit.test(_features(fit.x, fit.scores, fit.eta, fit.tangent.numeric, fit.share, fit.room))


@serial_blas()
def interacting_columns(refinement: Refinement) -> Ints:
    """The adjusting columns whose effect evidently depends on the predictors, or on the scores of many.

    The test of sufficiency may reject for that reason, and then no further direction would help.
    """
    fit = _Residuals(refinement)
    assert fit.rows.adjust is not None
    modifiers = fit.x if fit.x.shape[1] <= fit.room else fit.scores
    pvalues = [fit.test(modifiers * column[:, None])[2] for column in fit.rows.adjust.T]
    return np.flatnonzero(np.array(pvalues) < _INTERACTION_LEVEL / len(pvalues))
