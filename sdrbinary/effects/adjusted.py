"""The coefficients of the adjusting columns, in their own units."""

import numpy as np
import pandas as pd

from sdrbinary.design import Design
from sdrbinary.effects.refits import effects_of
from sdrbinary.effects.wording import AdjustedRecord
from sdrbinary.formats.labels import as_index
from sdrbinary.inference.estimates import Estimate
from sdrbinary.inference.margins import Estimates


def adjusted_record(design: Design, estimate: Estimate, alpha: float = 0.05) -> AdjustedRecord:
    if design.sample.adjust is None:
        return AdjustedRecord((), Estimates.withheld((0, design.sample.n_classes - 1), ""), np.empty((0, 0)))
    effects, scales = effects_of(estimate.refined("adjusted")), design.adjust_scales[:, None]
    found, covariance = effects.adjusted(pd.factorize(as_index(design.adjust_terms))[0])
    per_unit = Estimates(found.centre / scales, found.error / scales, found.df, remark=found.remark)
    factors = np.where(np.isnan(found.centre), np.nan, 1 / scales).T.ravel()
    covariance = covariance.transpose(1, 0, 3, 2).reshape(len(factors), -1) * np.outer(factors, factors)
    names = tuple(map(str, design.adjust_names))
    return AdjustedRecord(names, per_unit, covariance, effects.adjusts_for_all, alpha)
