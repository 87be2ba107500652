"""The compiled loops of dual coordinate ascent, (39) and (40). Importing this module loads Numba.

Plain ascent needs sweeps in proportion to 1 / λ, because the kernel's leading features make Ψ badly
conditioned. So each sweep works on the problem plus Σ damping (W − anchor)² / 2, which evens the features
out, and then moves the anchor to W. The term vanishes at the solution, and the gap is that of (39) itself.
Ψ is never formed: W = (Σ u y δ φ + damping · anchor) / (ridge + damping) carries (37).
"""

import numpy as np

from sdrbinary.core.compiling import compiled
from sdrbinary.core.sample import Floats, Ints

_RUNS = 2048
"""More centres than this are visited in runs of neighbours in memory, or the time goes on fetching them."""


@compiled
def _evaluate(weights: Floats, feature: Floats, values: Floats) -> None:
    in_fours = len(values) // 4 * 4  # which share each load of a feature
    for block in range(0, in_fours, 4):
        first = second = third = fourth = 0.0
        for a in range(len(feature)):
            first += weights[block, a] * feature[a]
            second += weights[block + 1, a] * feature[a]
            third += weights[block + 2, a] * feature[a]
            fourth += weights[block + 3, a] * feature[a]
        values[block], values[block + 1], values[block + 2], values[block + 3] = first, second, third, fourth
    for block in range(in_fours, len(values)):
        total = 0.0
        for a in range(len(feature)):
            total += weights[block, a] * feature[a]
        values[block] = total


@compiled
def _shortfall(offsets: Floats, centre: int, pair: int, values: Floats) -> float:
    """1 − margin, the dual's derivative in that pair's multiplier."""
    total = 1.0
    for block in range(len(values)):
        total -= offsets[centre, pair, block] * values[block]
    return total


@compiled
def _shuffle(order: Ints, count: int, run: int, state: int) -> int:
    """Fisher–Yates over runs of `run` entries, on a private Lehmer generator: threads cannot matter."""
    for last in range(count // run - 1, 0, -1):
        state = state * 48271 % 2147483647
        other = (state * (last + 1)) >> 31
        for step in range(run):
            first, second = last * run + step, other * run + step
            order[first], order[second] = order[second], order[first]
    return state


@compiled
def _anchor_gap(weights: Floats, anchor: Floats, ridge: Floats, damping: Floats) -> float:
    """The gap that is due to (37) not holding yet; for an intercept, the violation of Σ u y = 0."""
    total = 0.0
    for block in range(len(weights)):
        for a in range(len(ridge)):
            residual = damping[block, a] * (weights[block, a] - anchor[block, a])
            total += 0.5 * residual**2 / ridge[a] if ridge[a] > 0 else abs(residual)
    return total


@compiled
def measure(
    features: Floats,
    offsets: Floats,
    boxes: Floats,
    weights: Floats,
    anchor: Floats,
    ridge: Floats,
    damping: Floats,
    centres: Ints,
    loose: Ints,
    margins: Floats,
) -> tuple[float, float, int]:
    """The duality gap and the objective. Fills `margins`, and lists in `loose` the centres that can move.

    `boxes` is (centres, pairs, 3): lower bound, multiplier, upper bound. `weights`, `anchor` and `damping`
    are (blocks, rank).
    """
    values = np.empty(len(weights))
    gap, objective, count = _anchor_gap(weights, anchor, ridge, damping), 0.0, 0
    for block in range(len(weights)):
        for a in range(len(ridge)):
            objective += 0.5 * ridge[a] * weights[block, a] ** 2
    for j in centres:
        _evaluate(weights, features[j], values)
        settled = True
        for k in range(offsets.shape[1]):
            low, u, high = boxes[j, k, 0], boxes[j, k, 1], boxes[j, k, 2]
            shortfall = _shortfall(offsets, j, k, values)
            bound = high if shortfall > 0 else low
            gap += (bound - u) * shortfall
            objective += bound * shortfall - low
            margins[j, k] = 1.0 - shortfall
            settled &= u == bound
        if not settled:
            loose[count] = j
            count += 1
    return gap, objective, count


@compiled
def _sweep(
    features: Floats,
    offsets: Floats,
    boxes: Floats,
    weights: Floats,
    steps: Floats,
    reach: Floats,
    active: Ints,
    shrink: bool,
) -> tuple[float, int]:
    """Visit each active centre: evaluate (f, g) there once, update its pairs, push the change back once.

    Returns the gap met on the way, and how many centres, moved to the front of `active`, stay in play.
    """
    n_blocks, rank = weights.shape
    values, push = np.empty(n_blocks), np.empty(n_blocks)
    gap, kept = 0.0, 0
    for position in range(len(active)):
        j = active[position]
        _evaluate(weights, features[j], values)
        push[:] = 0.0
        moved = False
        for k in range(offsets.shape[1]):
            low, u, high = boxes[j, k, 0], boxes[j, k, 1], boxes[j, k, 2]
            shortfall = _shortfall(offsets, j, k, values)
            bound = high if shortfall > 0 else low
            if u == bound:
                continue
            gap += (bound - u) * shortfall
            diagonal = 1e-100
            for block in range(n_blocks):
                diagonal += reach[j, block] * offsets[j, k, block] ** 2
            boxes[j, k, 1] = min(max(u + shortfall / diagonal, low), high)  # (40)
            for block in range(n_blocks):
                change = (boxes[j, k, 1] - u) * offsets[j, k, block]
                push[block] += change
                values[block] += change * reach[j, block]
            moved = True
        if moved:
            feature = features[j]
            for block in range(n_blocks):
                scale, row, step = push[block], weights[block], steps[block]
                for a in range(rank):
                    row[a] += scale * feature[a] * step[a]
        if moved or not shrink:
            active[kept] = j
            kept += 1
    return gap, kept


@compiled
def sweep_until(
    features: Floats,
    offsets: Floats,
    boxes: Floats,
    weights: Floats,
    anchor: Floats,
    ridge: Floats,
    damping: Floats,
    steps: Floats,
    reach: Floats,
    active: Ints,
    shrink: bool,
    goal: float,
    sweeps: int,
    state: int,
) -> tuple[int, int]:
    """Improve the multipliers and `weights` in place, until the gap met is `goal` or the sweeps run out.

    `steps` is 1 / (ridge + damping), and `reach` = features² @ stepsᵀ gives Ψ's diagonal. Returns how many
    centres at the front of `active` are worth more sweeps, and the generator's state.
    """
    count = len(active)
    for _ in range(sweeps):
        state = _shuffle(active, count, 1 + count // _RUNS, state)
        gap, count = _sweep(features, offsets, boxes, weights, steps, reach, active[:count], shrink)
        if gap + _anchor_gap(weights, anchor, ridge, damping) <= goal:
            return 0, state
        for block in range(len(weights)):
            for a in range(len(ridge)):
                move = weights[block, a] - anchor[block, a]
                anchor[block, a] = weights[block, a]
                weights[block, a] += damping[block, a] * steps[block, a] * move
        if count == 0:
            break
    return count, state
