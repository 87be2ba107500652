"""The compiled loops of dual coordinate ascent, (39) and (40). Importing this module loads Numba."""

import numpy as np
from numba import njit

from sdrbinary.sample import Floats, Ints

_compiled = njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


@_compiled
def _evaluate(weights: Floats, feature: Floats, values: Floats) -> None:
    for block in range(len(values)):
        total = 0.0
        for a in range(len(feature)):
            total += weights[block, a] * feature[a]
        values[block] = total


@_compiled
def _shortfall(offsets: Floats, centre: int, pair: int, values: Floats) -> float:
    """1 − margin, the dual's derivative in that pair's multiplier."""
    total = 1.0
    for block in range(len(values)):
        total -= offsets[centre, pair, block] * values[block]
    return total


@_compiled
def _shuffle(order: Ints, count: int, state: int) -> int:
    """Fisher–Yates on a private Lehmer generator, so that threads and earlier calls cannot matter."""
    for last in range(count - 1, 0, -1):
        state = state * 48271 % 2147483647
        other = (state * (last + 1)) >> 31
        order[last], order[other] = order[other], order[last]
    return state


@_compiled
def ascend(
    features: Floats,
    offsets: Floats,
    reach: Floats,
    lengths: Floats,
    lower: Floats,
    upper: Floats,
    multipliers: Floats,
    weights: Floats,
    lam: float,
    intercept_step: float,
    tol: float,
    max_sweeps: int,
) -> float:
    """Improve `multipliers` and `weights` (blocks × rank) in place; return the relative duality gap.

    Ψ is never formed: `weights` carries (37), and the diagonal of Ψ is reach[j] * lengths[j, k]. A positive
    `intercept_step` makes the last feature an intercept. Its constraint Σ u y = 0 is met by the method of
    multipliers, and what is left of the violation is added to the gap.
    """
    n_centres, n_pairs, n_blocks = offsets.shape
    n_penalised = features.shape[1] - (intercept_step > 0)
    values, push = np.empty(n_blocks), np.empty(n_blocks)
    active = np.empty(n_centres, dtype=np.intp)
    state, visits = 1, 0
    while True:
        # Measure the gap over all centres, and keep for the sweeps those that can still move.
        gap = imbalance = 0.0
        primal = 0.5 * lam * np.sum(weights[:, :n_penalised] ** 2)
        count = 0
        for j in range(n_centres):
            if not upper[j].sum() > lower[j].sum():
                continue
            _evaluate(weights, features[j], values)
            loose = False
            for k in range(n_pairs):
                u, low, high = multipliers[j, k], lower[j, k], upper[j, k]
                shortfall = _shortfall(offsets, j, k, values)
                bound = high if shortfall > 0 else low
                gap += (bound - u) * shortfall
                primal += bound * shortfall - low
                imbalance += u * offsets[j, k, 0]
                loose |= u != bound
            if loose:
                active[count] = j
                count += 1
        if intercept_step > 0:
            gap += abs(imbalance)
        if gap <= tol * primal or visits >= max_sweeps * n_centres:
            return gap / primal if gap > 0 else 0.0

        goal, deadline = max(0.1 * gap, 0.5 * tol * primal), visits + 5 * n_centres
        while visits < deadline:
            state = _shuffle(active, count, state)
            visits += count + 1 + n_centres // 100
            gap, kept = 0.0, 0
            for position in range(count):
                j = active[position]
                feature = features[j]
                _evaluate(weights, feature, values)
                push[:] = 0.0
                moved = False
                for k in range(n_pairs):
                    u, low, high = multipliers[j, k], lower[j, k], upper[j, k]
                    if low == high:
                        continue
                    shortfall = _shortfall(offsets, j, k, values)
                    bound = high if shortfall > 0 else low
                    if u == bound:
                        continue
                    gap += (bound - u) * shortfall
                    multipliers[j, k] = min(
                        max(u + shortfall / (reach[j] * lengths[j, k]), low), high
                    )  # (40)
                    change = multipliers[j, k] - u
                    for block in range(n_blocks):
                        push[block] += change * offsets[j, k, block]
                        values[block] += change * reach[j] * offsets[j, k, block]
                    moved = True
                if moved:
                    for block in range(n_blocks):
                        scale = push[block] / lam
                        for a in range(n_penalised):
                            weights[block, a] += scale * feature[a]
                    weights[0, -1] += intercept_step * push[0]
                    imbalance += push[0]
                    active[kept] = j
                    kept += 1
            count = kept
            if intercept_step > 0:
                weights[0, -1] += intercept_step * imbalance
                gap += abs(imbalance)
            if gap <= goal or count == 0:
                break
