"""The coefficients of the adjusting columns, in their own units."""

from collections.abc import Sequence

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.design import Design
from sdrbinary.effects.averages import Estimator, Linear
from sdrbinary.effects.models import Models, models_of
from sdrbinary.effects.rubin import pooled, pooled_covariance
from sdrbinary.effects.wording import AdjustedRecord
from sdrbinary.inference.estimates import Estimate
from sdrbinary.inference.margins import Estimates


def _coefficients(models: Models) -> tuple[Estimates, Floats]:
    """The log odds (a, K − 1) against the first class, per unit of each standardised column, and their
    covariance."""
    tangent, parts = models.tangent, {}
    contrasts = tangent.family.contrasts[1:] - tangent.family.contrasts[0]
    for term, refit in zip(models.adjusting_terms, models.of_adjusting, strict=True):
        columns = np.flatnonzero(models.basis.term == term)
        for j, separates in zip(columns - models.q, models.columns.separates(columns), strict=True):
            gradient = contrasts @ (tangent.adjusting[:, j, None] == np.arange(len(refit.point)))
            steps = refit.solved(gradient.T).T
            value = (
                contrasts @ tangent.adjusting_coefficients[:, j]
                + gradient @ refit.point
                + steps @ refit.score
            )
            parts[j] = Linear(value, steps, steps[:, :0], None, 0 if separates else np.inf, refit.remark)
    return Estimator(models.source, models.of_adjusting[0]).estimates([parts[j] for j in sorted(parts)])


def adjusted_record(design: Design, estimate: Estimate, alpha: float = 0.05) -> AdjustedRecord:
    if design.sample.adjust is None:
        return AdjustedRecord((), Estimates.withheld((0, design.sample.n_classes - 1), ""), np.empty((0, 0)))
    models, scales = models_of(design, estimate, "adjusted"), design.adjust_scales[:, None]
    found, covariance = _coefficients(models)
    per_unit = Estimates(found.centre / scales, found.error / scales, found.df, remark=found.remark)
    factors = np.where(np.isnan(found.centre), np.nan, 1 / scales).T.ravel()
    covariance = covariance.transpose(1, 0, 3, 2).reshape(len(factors), -1) * np.outer(factors, factors)
    names = tuple(map(str, design.adjust_names))
    return AdjustedRecord(names, per_unit, covariance, models.adjusts_for_all, alpha)


def pooled_record(parts: Sequence[AdjustedRecord]) -> AdjustedRecord:
    estimates, missing = pooled([part.estimates for part in parts])
    covariance = pooled_covariance([part.coef.ravel() for part in parts], [part.covariance for part in parts])
    for_all = all(part.adjusts_for_all for part in parts)
    return AdjustedRecord(
        parts[0].columns, estimates, covariance, for_all, n_tables=len(parts), missing=missing
    )
