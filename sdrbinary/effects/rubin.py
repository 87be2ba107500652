"""Rubin's (1987) rules for m imputed tables, with Barnard and Rubin's (1999) degrees of freedom."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Floats
from sdrbinary.inference.margins import Estimates


def _combined(centres: Floats, errors: Floats, df: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Over the first axis: the mean, its error, its degrees of freedom and the share of missing information.

    With U the mean variance and B that between tables, T = U + (1 + 1/m) B and λ = 1 − U / T.
    """
    m = len(centres)
    added = (1 + 1 / m) * centres.var(axis=0, ddof=1)
    total = np.mean(errors**2, axis=0) + added
    share, complete = added / (total + TINY), df.mean(axis=0)
    with np.errstate(divide="ignore"):
        # 1/ν = λ² / (m − 1) + 1/ν_obs, where ν_obs = ν_com (1 − λ) (ν_com + 1) / (ν_com + 3).
        observed = complete * np.maximum(1 - share, TINY) * (1 - 2 / (complete + 3))
        pooled_df = 1 / (share**2 / (m - 1) + 1 / observed)
    return centres.mean(axis=0), np.sqrt(total), pooled_df, share + (1 - share) * 2 / (pooled_df + 3)


def pooled(parts: Sequence[Estimates]) -> tuple[Estimates, Floats]:
    """The estimates on their own scale, and the share of the information about each that is missing.

    What any table withholds is withheld. Where every table tests by the odds ratio, so does the result.
    """
    every = Estimates.stacked(list(parts))
    each_df = np.asarray(every.df)
    own = _combined(every.centre, every.error, each_df)
    odds = _combined(np.asarray(every.log_odds_ratio), np.asarray(every.odds_error), each_df)
    is_sparse = np.isfinite(odds[0])
    gravest = np.argmax(2 * np.isnan(every.centre) + (every.remark != ""), axis=0)
    estimates = replace(
        every,
        centre=own[0],
        error=own[1],
        df=np.where(is_sparse, odds[2], own[2]),
        remark=np.take_along_axis(every.remark, gravest[None], axis=0)[0],
        log_odds_ratio=odds[0],
        odds_error=odds[1],
        anchor=np.mean(every.anchor, axis=0),
    )
    return estimates, own[3]


def pooled_covariance(centres: Sequence[Floats], covariances: Sequence[Floats]) -> Floats:
    """T, from each table's estimates, of any shape, and their covariance, of that shape twice."""
    m, deviations = len(centres), np.array(centres) - np.mean(centres, axis=0)
    between = np.tensordot(deviations, deviations, (0, 0)) / (m - 1)
    return np.mean(covariances, axis=0) + (1 + 1 / m) * between
