"""The small rise in a variable from which its slope is read, whatever the formula does with it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Covariates, Floats

_STEP = 1e-6
"""Of the variable, in its standard deviations, unless that moves a column too far."""
_FAR = 1e-4
"""Of a column, in its own. Over a longer move a transform may not be straight."""
_NOISE = 1e-10
_SHORTENINGS = 6
"""Each is a thousandfold."""


@dataclass(frozen=True, eq=False)
class Rise:
    before: Covariates
    after: Covariates
    step: Floats
    """(n,): in the variable."""


def cells(covariates: Covariates) -> Floats:
    """(n, any): the predictors, the adjusting columns and the offset."""
    parts = covariates.x, covariates.adjust, covariates.offset
    return np.column_stack([part for part in parts if part is not None])


def _from_cells(values: Floats, like: Covariates) -> Covariates:
    q, a = like.x.shape[1], 0 if like.adjust is None else like.adjust.shape[1]
    return Covariates(
        values[:, :q], values[:, q : q + a] if a else None, None if like.offset is None else values[:, -1]
    )


def unit_rise(encode: Callable[[Floats], Covariates], values: Floats) -> Rise | None:
    """One more unit, or None if the formula is undefined there."""
    rise = Rise(encode(values), encode(values + 1), np.ones(len(values)))
    return rise if np.isfinite(cells(rise.after)).all() else None


def small_rise(encode: Callable[[Floats], Covariates], values: Floats, scale: Floats) -> Rise | str:
    """A rise without the jumps of terms such as ``I(age > 50)``, or the reason that there is no slope.

    `scale` has the standard deviation of each column of `cells`.
    """
    before, known = encode(values), np.nan_to_num(values)
    start, least = cells(before), 1000 * np.spacing(np.abs(known))
    step = first = np.maximum(_STEP * (np.nanstd(values) or 1.0), least)

    def moves(step: Floats) -> Floats:
        return (cells(encode(values + step)) - start) / scale

    move = moves(step)
    is_steep = far = ~(np.abs(move).max(axis=1) <= _FAR)
    if is_steep.any():
        for _ in range(_SHORTENINGS):
            if (far := far & (step > least)).any():
                step = np.where(far, np.maximum(step / 1000, least), step)
                move = moves(step)
                far = ~(np.abs(move).max(axis=1) <= _FAR)
        # Over twice the step, a smooth column moves twice as far, a jump no further, and a root in between.
        growth = np.divide(moves(2 * step), move, out=np.full_like(move, 2.0), where=np.abs(move) > _NOISE)
        jumps = (np.abs(growth - 1) < 0.1) & is_steep[:, None]
        if not np.isfinite(move).all() or np.any((growth < 1.9) & ~jumps & is_steep[:, None]):
            return "infinite slope"
        if jumps.any():
            step = np.where(jumps.any(axis=1), first, step)
            move = np.where(jumps, 0.0, moves(step))
    if not np.any(np.abs(move) > _NOISE * _FAR):
        return "steps"
    return Rise(before, _from_cells(start + move * scale, before), (known + step) - known)
