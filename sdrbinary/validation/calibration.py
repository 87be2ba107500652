"""Logistic regressions of what happened on the predicted log odds (Cox, 1958; Van Calster et al., 2016)."""

from functools import partial

import numpy as np
from scipy.special import expit

from sdrbinary.core.linear_algebra import principal_axes
from sdrbinary.core.rounding import CERTAINTY, NEGLIGIBLE, TINY
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.formats.numbers import quantiles
from sdrbinary.inference.margins import Estimates
from sdrbinary.validation.rows import HeldOut, log_odds_of

_MOST_STEPS = 50
_SETTLED = 1e-8
"""The change in every log odds at which Newton's method stops."""
_KNOTS = ((0.05, 0.35, 0.65, 0.95), (0.1, 0.5, 0.9), (0.0, 1.0))
"""Quantiles for the curve's natural spline (Harrell, 2015). The first set that the rows support is used."""
_EVENTS_FOR_A_KNOT = 10
_KNOT_SPACING = 0.05
"""Knots closer than this share of their span lie in one clump of risks, and would fit its noise."""
_FEW_RISKS = 10
"""With no more distinct risks than this, the rate is counted at each, and no curve is fitted."""
_DRAWN = (0.01, 0.99)
"""The curve spans these quantiles of the risks."""


def _regression(
    columns: Floats, fitted: Floats, happened: Floats, share: Floats, cell: Ints | None = None
) -> tuple[Floats, Floats]:
    """The coefficients (k,) and each row's influence on them (k, n), or NaN if no maximum is unique.

    `columns` is (k, n, c). The others are (n, c), as each row has c outcomes, and `fitted` is the offset.
    Each `cell` has an intercept too. Those are eliminated from Newton's steps, as they may be very many.
    """

    def cell_means(weighted: Floats, variance: Floats) -> Floats | float:
        if cell is None:
            return 0.0
        sums, mass = (np.bincount(cell.ravel(), each.ravel()) for each in (weighted, variance))
        return (sums / (mass + TINY))[cell]

    size, coefficients = len(columns), np.zeros(len(columns))
    for _ in range(_MOST_STEPS):
        residual, variance = share * (happened - expit(fitted)), share * expit(fitted) * expit(-fitted)
        centred = np.array([column - cell_means(variance * column, variance) for column in columns])
        values, axes = principal_axes(np.tensordot(centred * variance, centred, ((1, 2), (1, 2))))
        if len(values) < size or values[-1] < CERTAINTY:
            break
        influence = (axes / values) @ axes.T @ np.sum(centred * residual, axis=2)
        step = influence.sum(axis=1)
        change = np.tensordot(step, centred, 1) + cell_means(residual, variance)
        if np.abs(change).max() < _SETTLED:
            return coefficients, influence
        # With rare events a full step can overshoot, so the log odds typically move by at most one.
        length = 1 / max(1.0, np.sqrt(np.sum(variance * change**2) / variance.sum()))
        coefficients, fitted = coefficients + length * step, fitted + length * change
    return np.full(size, np.nan), np.full((size, len(share)), np.nan)


def calibration_slope(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    """The slope of a logistic regression on the log odds, with an intercept for each fold (and class).

    Under 1, the risks are too extreme. It is undefined if they are constant or separate the classes.
    """
    risk, happened = rows.events(risks)
    cell = rows.fold[:, None] * risk.shape[1] + np.arange(risk.shape[1])
    share = np.broadcast_to(rows.share[:, None], risk.shape)
    events, totals = (np.bincount(cell.ravel(), each.ravel())[cell] for each in (share * happened, share))
    share = share * ((events > 0) & (events < totals))  # a fold of one class says nothing
    value, influence = _regression(
        log_odds_of(risk)[None], log_odds_of(events / totals), happened, share, cell
    )
    return value.item(), influence[0]


def calibration_intercept(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    """What must be added to the log odds for the mean risk to be right. Under 0, the risks are too high.

    Of more than two classes, each has its own against the rest, and this is the one farthest from zero.
    """
    risk, happened = rows.events(risks)
    ones, log_odds, share = np.ones((1, len(risk), 1)), log_odds_of(risk), rows.share[:, None]
    fits = [_regression(ones, log_odds[:, [k]], happened[:, [k]], share) for k in range(risk.shape[1])]
    value, influence = fits[int(np.argmax([abs(value.item()) for value, _ in fits]))]
    return value.item(), influence[0]


def joint_intercept(risks: Floats, rows: HeldOut) -> tuple[float, Floats]:
    """Of two classes and one fit: the intercept of the line whose slope is the calibration slope."""
    risk, happened = rows.events(risks)
    columns = np.array([np.ones(risk.shape), log_odds_of(risk)])
    value, influence = _regression(columns, np.zeros(risk.shape), happened, rows.share[:, None])
    return float(value[0]), influence[0]


def _natural_spline(knots: Floats, at: Floats) -> Floats:
    """(knots, *at.shape): a basis that holds the constant, and is linear beyond the outer knots."""
    from scipy.interpolate import CubicSpline

    spline, inside = CubicSpline(knots, np.eye(len(knots)), bc_type="natural"), at.clip(knots[0], knots[-1])
    return np.moveaxis(spline(inside) + spline(inside, 1) * (at - inside)[..., None], -1, 0)


def _rates(risk: Floats, happened: Floats, rows: HeldOut, n_levels: int) -> tuple[Floats, Estimates]:
    """The observed rate at each of a few risks. The folds' versions of one risk are counted together."""
    values, place = np.unique(log_odds_of(risk), return_inverse=True)
    starts = np.sort(np.argsort(-np.diff(values), kind="stable")[: n_levels - 1])
    level = np.searchsorted(starts, place.reshape(risk.shape))
    weight = (level == np.arange(level.max() + 1)[:, None, None]) * rows.share[:, None]
    weight /= weight.sum(axis=(1, 2), keepdims=True)
    predicted, observed = (np.sum(weight * each, axis=(1, 2)) for each in (risk, happened))
    variance = rows.covariance(np.sum(weight * (happened - observed[:, None, None]), axis=2)).diagonal()
    spread = observed * (1 - observed)
    error = np.sqrt(variance.clip(0)) / np.where(spread > NEGLIGIBLE, spread, np.nan)
    return predicted, Estimates(log_odds_of(observed), error, rows.sampling.df, "logit")


def calibration_curve(risks: Floats, rows: HeldOut, points: int = 50) -> tuple[Floats, Estimates] | None:
    """Predicted risks (points,), and the rates observed at them. More than two classes are pooled.

    There is none if the risks are constant, or if a curve is fitted and they separate the classes.
    """
    risk, happened = rows.events(risks)
    log_odds = log_odds_of(risk)
    n_levels = max(len(np.unique(log_odds[rows.fold == fold].round(9))) for fold in np.unique(rows.fold))
    # A few rows have few risks too, but then no risk is shared by enough of them to give a rate.
    if n_levels <= min(_FEW_RISKS, rows.sample.draws.sum() / (rows.fold.max() + 1) / 3):
        return _rates(risk, happened, rows, n_levels) if n_levels > 1 else None
    at_levels = partial(quantiles, log_odds.ravel(), np.repeat(rows.share, risk.shape[1]))
    fewest = np.bincount(rows.label, rows.sample.draws, risks.shape[1]).min()
    for knots in map(at_levels, _KNOTS):
        is_crowded = np.diff(knots).min() < max(_SETTLED, _KNOT_SPACING * np.ptp(knots))
        if is_crowded or (len(knots) > 2 and fewest < _EVENTS_FOR_A_KNOT * len(knots)):
            continue
        columns = _natural_spline(knots, log_odds)
        coefficients, influence = _regression(columns, np.zeros(risk.shape), happened, rows.share[:, None])
        if np.isfinite(coefficients).all():
            low, high = at_levels(_DRAWN)
            # Each point moves up to a risk that occurs, so nothing is claimed of a gap between them.
            ordered = np.sort(risk, axis=None)
            above = np.searchsorted(ordered, np.linspace(expit(low), expit(high), points) - CERTAINTY)
            grid = np.unique(ordered[above.clip(max=len(ordered) - 1)])
            basis = _natural_spline(knots, log_odds_of(grid))
            variance = np.sum(basis * (rows.covariance(influence) @ basis), axis=0)
            return grid, Estimates(coefficients @ basis, np.sqrt(variance.clip(0)), rows.sampling.df, "logit")
    return None
