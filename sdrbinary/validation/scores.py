"""How good held-out probabilities are, with standard errors from each row's influence."""

from collections.abc import Callable

import numpy as np

from sdrbinary.core.rounding import CERTAINTY
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.validation.calibration import calibration_intercept, calibration_slope
from sdrbinary.validation.rows import HeldOut

Score = Callable[[Floats, HeldOut], tuple[float, Floats]]
"""From (n, K) probabilities to a value, and each row's influence on it."""


def _mean(losses: Floats, rows: HeldOut) -> tuple[float, Floats]:
    mean = float(rows.share @ losses)
    return mean, rows.share * (losses - mean)


def log_loss(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    return _mean(-np.log(np.maximum(risks[np.arange(len(risks)), rows.label], CERTAINTY)), rows)


def brier(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    risk, happened = rows.events(risks)
    return _mean(np.sum((risk - happened) ** 2, axis=1), rows)


def error(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    """Misclassification, with ties broken by a fair draw: between two classes, half an error."""
    best = risks >= risks.max(axis=1, keepdims=True) - CERTAINTY
    return _mean(1 - best[np.arange(len(risks)), rows.label] / best.sum(axis=1), rows)


def _weight_below(rank: Ints, weight: Floats) -> Floats:
    """The weight at lower ranks than each row's, plus half of that at the same."""
    tied = np.bincount(rank, weight)
    return (np.cumsum(tied) - tied / 2)[rank]


def auc(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    """Over the pairs within a fold, averaged over the classes if there are more than two.

    Pairs across folds would compare the fits' base rates, which are lower where more events were held out.
    On noise that drags the AUC below one half.
    """
    values, influences = [], []
    for risk, happened in zip(*(part.T for part in rows.events(risks)), strict=True):
        won, played = np.zeros((2, len(risk)))
        for fold in np.unique(rows.fold):
            at = rows.fold == fold
            rank, event = np.unique(risk[at], return_inverse=True)[1], happened[at] > 0
            events, others = rows.share[at] * event, rows.share[at] * ~event
            won[at] = np.where(event, _weight_below(rank, others), events.sum() - _weight_below(rank, events))
            played[at] = np.where(event, others.sum(), events.sum())
        if (pairs := rows.share @ played) > 0:
            values.append(rows.share @ won / pairs)
            influences.append(2 * rows.share * (won - values[-1] * played) / pairs)
    if not values:
        return np.nan, np.full(len(risks), np.nan)
    return float(np.mean(values)), np.mean(influences, axis=0)


def roc(risk: Floats, event: Mask, rows: HeldOut, false_rates: Floats) -> Floats:
    """The true positive rate of `risk` (n,) at each of the `false_rates`.

    It is the mean of the folds' curves, weighted by their pairs, so the area under it is `auc`.
    """
    total, pairs = np.zeros(len(false_rates)), 0.0
    for fold in np.unique(rows.fold):
        at = rows.fold == fold
        rank = np.unique(risk[at], return_inverse=True)[1]
        true, false = (
            np.r_[0, np.bincount(rank, rows.share[at] * (event[at] == is_event))[::-1].cumsum()]
            for is_event in (True, False)
        )
        if true[-1] and false[-1]:
            total += false[-1] * np.interp(false_rates, false / false[-1], true)
            pairs += true[-1] * false[-1]
    return total / (pairs or np.nan)


def net_benefit(risk: Floats, rows: HeldOut, thresholds: Floats) -> Floats:
    """Of treating the rows whose `risk` (n,) reaches each threshold t (Vickers and Elkin, 2006).

    It is the share of true positives, less t / (1 − t) times the share of false ones.
    """
    reached = np.searchsorted(thresholds, risk + CERTAINTY)
    false, true = (
        np.bincount(reached, rows.share * (rows.label == k), len(thresholds) + 1)[:0:-1].cumsum()[::-1]
        for k in (0, 1)
    )
    return true - false * thresholds / (1 - thresholds)


SCORES: dict[str, Score] = {
    score.__name__: score for score in (error, log_loss, auc, brier, calibration_slope, calibration_intercept)
}
