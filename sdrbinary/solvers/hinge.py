"""The hinge loss by dual coordinate ascent, and the ψ loss by a sequence of hinge problems."""

import numpy as np

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.core.threads import stop_if_interrupted, thread_map
from sdrbinary.losses import Hinge, Psi
from sdrbinary.solvers.problem import MarginProblem, Solution

MAX_ROUNDS = 2000
_MAX_TANGENTS = 500
_FIRST_GAP = 1e-2
_SWEEPS_PER_ROUND = 12
_DAMPING = 0.1
"""The curvature that the proximal term lends the loss; the logistic loss has up to 0.25."""
_THREAD_WORK = 200_000
_UNINTERRUPTED_WORK = 20_000_000
"""Multiplications in a sweep, above which each returns to Python so that Ctrl-C is heard."""


class _Ascent:
    """One task's multipliers and coefficients, as the loops of `ascent` improve them."""

    def __init__(
        self, problem: MarginProblem, task: int, ridge: Floats, damping: Floats, anchor: Floats, pull: Floats
    ) -> None:
        self.features = np.ascontiguousarray(problem.features)
        self.offsets = np.ascontiguousarray(problem.offsets)
        self.cost = np.ascontiguousarray(problem.cost[:, task])
        self.centres = np.flatnonzero(self.cost.any(axis=1))
        self.boxes = np.zeros((*self.cost.shape, 3))
        self.boxes[:, :, 2] = self.cost
        self.margins = np.zeros(self.cost.shape)
        anchor, damping, pull = (each[:, task].T.copy() for each in (anchor, damping, pull))
        self.steps = 1 / (ridge + damping)
        self.weights = pull * self.steps
        self.arrays = self.features, self.offsets, self.boxes, self.weights, anchor, ridge, damping
        self.reach = problem.squared_features @ self.steps.T
        self.objective, self.rounds, self.state = np.inf, 0, 1

    def hinge(self, tol: float, max_rounds: int) -> float:
        """Go on until the duality gap of (39) is at most `tol` times the objective; return that ratio."""
        from sdrbinary.solvers.ascent import measure, sweep_until

        active, best = np.empty_like(self.centres), np.inf
        at_once = 1 if self.weights.size * len(active) > _UNINTERRUPTED_WORK else _SWEEPS_PER_ROUND
        for done in range(max_rounds + 1):
            gap, self.objective, count = measure(*self.arrays, self.centres, active, self.margins)
            self.rounds += 1
            if gap <= tol * self.objective or done == max_rounds:
                break
            # Skipping settled centres lets W drift past them. If that has cost ground, sweep them all.
            shrink, best = gap <= best, min(gap, best)
            if not shrink:
                active[:], count = self.centres, len(active)
            goal = max(0.1 * gap, 0.5 * tol * self.objective)
            for _ in range(_SWEEPS_PER_ROUND // at_once):
                stop_if_interrupted()
                count, self.state = sweep_until(
                    *self.arrays, self.steps, self.reach, active[:count], shrink, goal, at_once, self.state
                )
                if count == 0:
                    break
        return gap / max(self.objective, 1e-300)

    def psi(self, tol: float, max_rounds: int) -> float:
        """ψ(m) = [1 − m]₊ − [−m]₊. Replacing the concave part by its tangent moves the box of each
        misclassified pair from [0, c] to [−c, 0]. Begin at the hinge solution, and repeat until no tangent is
        more than `tol` (relative to the objective) above ψ. While they are far above, rough solves will do.
        """
        inner = max(tol, _FIRST_GAP)
        for _ in range(_MAX_TANGENTS):
            gap = self.hinge(inner, max_rounds)
            stale = np.nonzero(((self.boxes[:, :, 0] < 0) != (self.margins < 0)) & (self.cost > 0))
            slack = float(self.cost[stale] @ np.abs(self.margins[stale]))
            excess = slack / max(self.objective - slack, 1e-300)
            if gap > inner or max(gap, excess) <= tol:
                break
            if excess > tol:
                self._move_boxes(*stale)
            inner = max(tol, min(inner, excess))
        return max(gap, excess)

    def _move_boxes(self, centre: Ints, pair: Ints) -> None:
        """Zero is all that a pair's two boxes share, so its multiplier goes there."""
        released = self.boxes[centre, pair, 1, None] * self.offsets[centre, pair]
        moved, first = np.unique(centre, return_index=True)
        self.weights -= (np.add.reduceat(released, first).T @ self.features[moved]) * self.steps
        cost = self.cost[centre, pair]
        lower = -cost * (self.margins[centre, pair] < 0)
        self.boxes[centre, pair] = np.column_stack([lower, np.zeros(len(cost)), lower + cost])


def solve_dual(
    problem: MarginProblem, loss: Hinge | Psi, lam: float, start: Solution | None, tol: float, max_iter: int
) -> Solution:
    _, n_tasks, n_blocks = problem.shape
    ridge = lam * problem.penalised.ravel()
    damping = _DAMPING * problem.curvature(problem.cost)
    coefficients = np.zeros(problem.shape) if start is None else start.coefficients.copy()
    shares, pull = np.zeros(problem.cost.shape), damping * coefficients
    if start is not None and start.multipliers is not None:
        shares = np.clip(start.multipliers, 0.0, 1.0)
        pull += problem.adjoint(shares * problem.cost)

    def solve_task(task: int) -> tuple[float, int]:
        ascent = _Ascent(problem, task, ridge, damping, coefficients, pull)
        ascent.boxes[:, :, 1] = shares[:, task] * ascent.cost
        gap = (ascent.hinge if isinstance(loss, Hinge) else ascent.psi)(tol, max_iter)
        coefficients[:, task] = ascent.weights.T
        shares[:, task] = ascent.boxes[:, :, 1] / np.where(ascent.cost > 0, ascent.cost, 1.0)
        return gap, ascent.rounds

    mapper = thread_map if problem.squared_features.size * n_blocks > _THREAD_WORK else map
    gaps, rounds = zip(*mapper(solve_task, range(n_tasks)), strict=True)
    return Solution(coefficients, max(gaps), max(rounds), shares)
