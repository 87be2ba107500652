"""The grid of class weights π (section 4.2)."""

import numpy as np

from sdrbinary.core.sample import Floats

_BALANCED_LOG_ODDS = np.log(3.0)


def pi_grid(pi: int | tuple[float, ...], event_rate: float) -> Floats:
    """Explicit weights as given; for a count H, the paper's h / (H + 1), moved towards a rare class.

    Where no row's probability reaches π, the classifier is constant and its gradient says nothing. So once
    the classes are more uneven than 3 to 1, the grid's log odds follow the excess.
    """
    if isinstance(pi, tuple):
        return np.array(pi, dtype=float)
    grid = np.arange(1, pi + 1) / (pi + 1)
    log_odds = np.log(event_rate) - np.log1p(-event_rate)
    odds = np.exp(log_odds - np.clip(log_odds, -_BALANCED_LOG_ODDS, _BALANCED_LOG_ODDS))
    return grid * odds / (1 + grid * (odds - 1))


def class_costs(y: Floats, pis: Floats) -> Floats:
    """(n, H): w_π(y), which is 1 − π for an event and π otherwise."""
    return np.where(y[:, None] > 0, 1 - pis, pis)


def describe_grid(pis: Floats) -> str:
    return f"{pis[0]:.3g}" if len(pis) == 1 else f"{len(pis)} from {pis.min():.3g} to {pis.max():.3g}"
