"""Solvers for (13) and (18). They stop on a gradient norm or a duality gap, and report it."""

from dataclasses import replace

import numpy as np

from sdrbinary.core.threads import thread_map
from sdrbinary.losses import Hinge, Loss, Psi
from sdrbinary.solvers.hinge import MAX_ROUNDS, solve_dual
from sdrbinary.solvers.newton import MAX_STEPS, solve_newton
from sdrbinary.solvers.problem import MarginProblem, Solution

__all__ = ["MarginProblem", "Solution", "solve"]

_SPLIT_WORK = 10_000_000
"""Multiplications in one product with the design, above which halving the tasks pays for a second thread."""


def solve(
    problem: MarginProblem,
    loss: Loss,
    lam: float,
    *,
    tol: float,
    max_iter: int | None = None,
    start: Solution | None = None,
) -> Solution:
    """Minimise every task of `problem`. `max_iter` caps Newton steps, or rounds of up to 12 sweeps."""
    lam, tol = float(lam), float(tol)
    if isinstance(loss, Hinge | Psi):
        return solve_dual(problem, loss, lam, start, tol, int(max_iter or MAX_ROUNDS))

    def solve_tasks(tasks: slice) -> Solution:
        part = replace(problem, cost=np.ascontiguousarray(problem.cost[:, tasks]))
        return solve_newton(part, loss, lam, start and start.of_tasks(tasks), tol, max_iter or MAX_STEPS)

    # The split depends on the size alone, so the answer does not depend on the number of threads. With one
    # block the products are so thin that reading the features is all their cost, and each half would pay it.
    _, n_tasks, n_blocks = problem.shape
    if n_tasks == 1 or n_blocks == 1 or problem.features.size * n_tasks * n_blocks < _SPLIT_WORK:
        return solve_tasks(slice(None))
    parts = thread_map(solve_tasks, [slice(n_tasks // 2), slice(n_tasks // 2, None)])
    coefficients = np.concatenate([part.coefficients for part in parts], axis=1)
    return Solution(
        coefficients, max(part.optimality for part in parts), max(part.iterations for part in parts)
    )
