"""The hinge loss by dual coordinate ascent, and the ψ loss by a sequence of hinge problems."""

import numpy as np

from sdrbinary.sample import Floats
from sdrbinary.solvers.problem import Problem, Solution
from sdrbinary.threads import thread_map

MAX_SWEEPS = 5000
_MAX_ROUNDS = 100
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
    for _ in range(_MAX_ROUNDS):
        margins = problem.margins(solution.coefficients)
        slack = (problem.cost * np.abs(margins) * (shifted != (margins < 0))).sum(axis=(0, 2))
        objective = (problem.cost * np.clip(1 - margins, 0, 1)).sum(axis=(0, 2))
        objective += 0.5 * lam * (problem.penalised * solution.coefficients**2).sum(axis=(0, 2))
        excess = float(np.max(slack / (objective + 1e-300)))
        if excess <= tol:
            break
        shifted = margins < 0
        solution = _solve_boxes(problem, shifted, lam, solution, tol, max_iter)
    return Solution(solution.coefficients, max(solution.optimality, excess), lam, solution.multipliers)


def _solve_boxes(
    problem: Problem, shifted: np.ndarray, lam: float, start: Solution | None, tol: float, max_iter: int
) -> Solution:
    from sdrbinary.solvers.ascent import ascend

    rank, n_tasks, n_blocks = problem.shape
    features, offsets = np.ascontiguousarray(problem.features), np.ascontiguousarray(problem.offsets)
    penalised = features[:, : rank - problem.intercept]
    reach = np.einsum("jr,jr->j", penalised, penalised) / lam + 1e-12
    intercept_step = 0.1 * float(reach.mean()) if problem.intercept else 0.0
    reach += intercept_step
    lengths = np.einsum("jkb,jkb->jk", offsets, offsets) + 1e-100

    shares = np.zeros(problem.cost.shape)
    if start is not None and start.multipliers is not None:
        # Scaling by the ratio of the λ's leaves the classifier of (37) where it was.
        shares = np.clip(start.multipliers * min(1.0, lam / start.lam), 0.0 - shifted, 1.0 - shifted)
    coefficients = problem.adjoint(shares * problem.cost) * problem.penalised / lam
    if start is not None and problem.intercept:
        coefficients[-1] = start.coefficients[-1]

    def solve_task(task: int) -> float:
        cost = np.ascontiguousarray(problem.cost[:, task])
        lower: Floats = -cost * shifted[:, task]
        multipliers, weights = shares[:, task] * cost, coefficients[:, task].T.copy()
        boxes = lower, lower + cost, multipliers
        gap = ascend(features, offsets, reach, lengths, *boxes, weights, lam, intercept_step, tol, max_iter)
        coefficients[:, task] = weights.T
        shares[:, task] = np.divide(multipliers, cost, out=np.zeros_like(cost), where=cost > 0)
        return gap

    tasks = range(n_tasks)
    gaps = (
        thread_map(solve_task, tasks) if features.size * n_blocks > _THREAD_WORK else map(solve_task, tasks)
    )
    return Solution(coefficients, max(gaps), lam, shares)
