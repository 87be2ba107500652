"""How good held-out probabilities are, with standard errors from each row's influence."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from sdrbinary.core.sample import Floats, Ints

_CERTAINTY = 1e-12
"""No probability counts as nearer than this to 0 or 1."""
_MOST_STEPS = 50


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows that were predicted without being trained on."""

    label: Ints
    weight: Floats
    draws: Floats
    """How many independent observations share each row's weight."""
    fold: Ints
    """Which fit predicted each row."""
    cluster: Ints | None = None

    @property
    def share(self) -> Floats:
        return self.weight / self.weight.sum()

    def standard_error(self, influence: Floats) -> float:
        """Of an estimate whose error is the sum of `influence`. The fits are taken as given."""
        if self.cluster is None:
            squares, count = np.sum(influence**2 / self.draws).item(), float(self.draws.sum())
        else:
            squares, count = (
                float(np.sum(np.bincount(self.cluster, influence) ** 2)),
                len(np.unique(self.cluster)),
            )
        return float(np.sqrt(squares * count / (count - 1))) if count > 1 else np.nan


Score = Callable[[Floats, HeldOut], tuple[float, Floats]]
"""From (n, K) probabilities to a value, and each row's influence on it."""


def _mean(losses: Floats, rows: HeldOut) -> tuple[float, Floats]:
    mean = float(rows.share @ losses)
    return mean, rows.share * (losses - mean)


def _events(risks: Floats, rows: HeldOut) -> tuple[Floats, Floats]:
    """The risks and indicators of the event; with more than two classes, of each against the rest."""
    labels = np.arange(risks.shape[1])[int(risks.shape[1] == 2) :]
    return risks[:, labels], (rows.label[:, None] == labels).astype(float)


def log_loss(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    return _mean(-np.log(np.maximum(risks[np.arange(len(risks)), rows.label], _CERTAINTY)), rows)


def brier(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    risk, happened = _events(risks, rows)
    return _mean(np.sum((risk - happened) ** 2, axis=1), rows)


def error(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    """Misclassification, with ties broken by a fair draw: between two classes, half an error."""
    best = risks >= risks.max(axis=1, keepdims=True) - _CERTAINTY
    return _mean(1 - best[np.arange(len(risks)), rows.label] / best.sum(axis=1), rows)


def _weight_below(risk: Floats, weight: Floats) -> Floats:
    """The weight at lower risks than each row's, plus half of that at the same."""
    rank = np.unique(risk, return_inverse=True)[1]
    tied = np.bincount(rank, weight)
    return (np.cumsum(tied) - tied / 2)[rank]


def auc(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    """Over the pairs within a fold, averaged over the classes if there are more than two.

    Pairs across folds would compare the fits' base rates, which are lower where more events were held out.
    On noise that drags the AUC below one half.
    """
    values, influences = [], []
    for risk, happened in zip(*(part.T for part in _events(risks, rows)), strict=True):
        won, played = np.zeros((2, len(risk)))
        for fold in np.unique(rows.fold):
            at = rows.fold == fold
            events, others, event = (
                rows.share[at] * happened[at],
                rows.share[at] * (1 - happened[at]),
                happened[at] > 0,
            )
            won[at] = np.where(event, _weight_below(risk[at], others), _weight_below(-risk[at], events))
            played[at] = np.where(event, others.sum(), events.sum())
        if (pairs := rows.share @ played) > 0:
            values.append(rows.share @ won / pairs)
            influences.append(2 * rows.share * (won - values[-1] * played) / pairs)
    if not values:
        return _undefined(rows)
    return float(np.mean(values)), np.mean(influences, axis=0)


def _undefined(rows: HeldOut) -> tuple[float, Floats]:
    return np.nan, np.full(len(rows.label), np.nan)


def calibration_slope(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    """The slope of a logistic regression on the log odds, with an intercept for each fold (and class).

    Under 1, the risks are too extreme. It is undefined if they are constant or separate the classes.
    """
    risk, happened = _events(risks, rows)
    log_odds = logit(risk.clip(_CERTAINTY, 1 - _CERTAINTY))
    cell = rows.fold[:, None] * risk.shape[1] + np.arange(risk.shape[1])

    def totals(values: Floats) -> Floats:
        return np.bincount(cell.ravel(), values.ravel())[cell]

    share = np.broadcast_to(rows.share[:, None], risk.shape)
    rate = totals(share * happened) / totals(share)
    share = share * ((rate > 0) & (rate < 1))  # a fold of one class says nothing
    slope, fitted = 0.0, logit(rate.clip(_CERTAINTY, 1 - _CERTAINTY))
    for _ in range(_MOST_STEPS):
        residual, variance = share * (happened - expit(fitted)), share * expit(fitted) * expit(-fitted)
        mass = totals(variance) + 1e-300
        centred = log_odds - totals(variance * log_odds) / mass
        information = np.sum(variance * centred**2)
        if information < _CERTAINTY:
            break
        influence = np.sum(residual * centred, axis=1) / information
        change = totals(residual) / mass + influence.sum() * centred
        if np.abs(change).max() < 1e-8:
            return slope, influence
        # With rare events a full Newton step can overshoot.
        length = 1 / max(1.0, np.sqrt(np.sum(variance * change**2) / variance.sum()))
        slope, fitted = slope + length * influence.sum(), fitted + length * change
    return _undefined(rows)


SCORES: dict[str, Score] = {
    score.__name__: score for score in (error, log_loss, auc, brier, calibration_slope)
}
