"""The hinge loss by dual coordinate ascent, and the ψ loss by a sequence of hinge problems."""

from dataclasses import replace

import numpy as np

from sdrbinary.core.sample import Mask
from sdrbinary.core.threads import thread_map
from sdrbinary.losses import Psi
from sdrbinary.solvers.problem import Problem, Solution

MAX_ROUNDS = 2000
_MAX_TANGENTS = 100
_DAMPING = 0.1
"""The curvature that the proximal term lends the loss; the logistic loss has up to 0.25."""
_THREAD_WORK = 200_000


def solve_hinge(problem: Problem, lam: float, start: Solution | None, tol: float, max_iter: int) -> Solution:
    """Stop when the duality gap of (39) is at most `tol` times the objective."""
    return _solve_boxes(problem, np.zeros(problem.cost.shape, dtype=bool), lam, start, tol, max_iter)


def solve_psi(problem: Problem, lam: float, start: Solution | None, tol: float, max_iter: int) -> Solution:
    """ψ(m) = [1 − m]₊ − [−m]₊. Replacing the concave part by its tangent moves the box of each misclassified
    pair from [0, c] to [−c, 0]. Begin at the hinge solution, and repeat until no tangent is more than `tol`
    (relative to the objective) above ψ.
    """
    solution = solve_hinge(problem, lam, start, tol, max_iter)
    shifted = np.zeros(problem.cost.shape, dtype=bool)
    for _ in range(_MAX_TANGENTS):
        margins = problem.margins(solution.coefficients)
        slack = (problem.cost * np.abs(margins) * (shifted != (margins < 0))).sum(axis=(0, 2))
        objective = problem.objective(Psi(), lam, solution.coefficients)
        excess = float(np.max(slack / (objective + 1e-300)))
        if excess <= tol:
            break
        shifted = margins < 0
        solution = _solve_boxes(problem, shifted, lam, solution, tol, max_iter)
    return replace(solution, optimality=max(solution.optimality, excess))


def _solve_boxes(
    problem: Problem, shifted: Mask, lam: float, start: Solution | None, tol: float, max_iter: int
) -> Solution:
    from sdrbinary.solvers.ascent import ascend

    _, n_tasks, n_blocks = problem.shape
    features, offsets = np.ascontiguousarray(problem.features), np.ascontiguousarray(problem.offsets)
    ridge = lam * problem.penalised.ravel()
    damping = _DAMPING * problem.curvature(problem.cost)
    coefficients = np.zeros(problem.shape) if start is None else start.coefficients.copy()
    shares = np.zeros(problem.cost.shape)
    if start is not None and start.multipliers is not None:
        shares = np.clip(start.multipliers, 0.0 - shifted, 1.0 - shifted)
    pull = problem.adjoint(shares * problem.cost) + damping * coefficients
    squares = features**2

    def solve_task(task: int) -> tuple[float, int]:
        anchor, stiffness = coefficients[:, task].T.copy(), damping[:, task].T.copy()
        steps = 1 / (ridge + stiffness)
        weights = np.ascontiguousarray(pull[:, task].T * steps)
        cost = problem.cost[:, task]
        lower = -cost * shifted[:, task]
        boxes = np.stack([lower, shares[:, task] * cost, lower + cost], axis=2)
        state = features, offsets, boxes, weights, anchor, ridge, stiffness, steps
        outcome = ascend(*state, squares @ steps.T, np.flatnonzero(cost.any(axis=1)), tol, max_iter)
        coefficients[:, task] = weights.T
        shares[:, task] = np.divide(boxes[:, :, 1], cost, out=np.zeros(cost.shape), where=cost > 0)
        return outcome

    mapper = thread_map if features.size * n_blocks > _THREAD_WORK else map
    gaps, rounds = zip(*mapper(solve_task, range(n_tasks)), strict=True)
    return Solution(coefficients, max(gaps), max(rounds), shares)
