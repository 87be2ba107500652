"""Newton's method with conjugate gradients for smooth losses, on all tasks at once."""

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.core.threads import stop_if_interrupted
from sdrbinary.losses import SmoothLoss
from sdrbinary.solvers.problem import MarginProblem, Solution, task_dot

MAX_STEPS = 100
_MAX_PRODUCTS = 200
_MAX_BACKTRACKS = 40
_TINY = 1e-300


def solve_newton(
    problem: MarginProblem, loss: SmoothLoss, lam: float, start: Solution | None, tol: float, max_iter: int
) -> Solution:
    """Stop when the gradient, in the preconditioner's norm, is at most `tol` times the coefficients.

    That ratio estimates the relative error of the coefficients, whatever the scale of λ and the costs.
    """
    ridge = lam * problem.penalised
    if start is None:
        coefficients, margins = np.zeros(problem.shape), np.zeros(problem.cost.shape)
    else:
        coefficients = start.coefficients.copy()
        margins = problem.margins(coefficients)
    negligible = 1e-12 * problem.cost.sum(axis=0).sum(axis=1)  # lets a solution of zero converge
    slope, curvature = loss.derivatives(margins)
    error = np.ones(problem.shape[1])
    for step in range(max_iter + 1):
        pull = problem.cost * slope
        gradient = problem.adjoint(pull) + ridge * coefficients
        # A floor that fades with the error keeps steps finite where the loss is linear, as LUM is at zero.
        stiffness = np.maximum(problem.cost * curvature, pull * (-0.2 * np.minimum(error, 1.0)[:, None]))
        diagonal = problem.curvature(stiffness) + ridge + 1e-9 * lam
        size = task_dot(coefficients, diagonal * coefficients) + negligible
        error = np.sqrt(task_dot(gradient, gradient / diagonal) / (size + _TINY))
        if error.max() <= tol or step == max_iter:
            break
        # Solve roughly while far away, and never more finely than the tolerance needs.
        forcing = np.maximum(np.minimum(0.3, np.sqrt(error)), 0.5 * tol / np.maximum(error, 0.5 * tol))
        direction, shift = _conjugate_gradients(problem, stiffness, ridge, diagonal, -gradient, forcing)

        # The line search uses slopes alone: they are needed next anyway, and keep their precision.
        descent = -task_dot(gradient, direction)
        weighted_shift, weighted_direction = problem.cost * shift, ridge * direction
        length = np.ones(len(error))
        for _ in range(_MAX_BACKTRACKS):
            trial = coefficients + length[:, None] * direction
            trial_margins = margins + shift
            slope, curvature = loss.derivatives(trial_margins)
            rise = task_dot(slope, weighted_shift) + task_dot(trial, weighted_direction)
            overshot = ~(rise <= 0.25 * descent)
            if not overshot.any():
                break
            shrink = np.where(overshot, np.fmax(descent / (descent + np.abs(rise) + _TINY), 0.2), 1.0)
            length *= shrink
            shift *= shrink[:, None]
        coefficients, margins = trial, trial_margins
    return Solution(coefficients, float(error.max()), step + 1)


def _conjugate_gradients(
    problem: MarginProblem,
    stiffness: Floats,
    ridge: Floats,
    diagonal: Floats,
    residual: Floats,
    forcing: Floats,
) -> tuple[Floats, Floats]:
    """The Newton direction of each task, and the change that it makes in the margins."""
    direction, shift = np.zeros_like(residual), np.zeros_like(stiffness)
    search = residual / diagonal
    energy = task_dot(residual, search)
    target = forcing**2 * energy
    for _ in range(_MAX_PRODUCTS):
        moving = energy > target
        if not moving.any():
            break
        stop_if_interrupted()
        change = problem.margins(search)
        product = problem.adjoint(stiffness * change) + ridge * search
        length = (moving * energy / (task_dot(search, product) + _TINY))[:, None]
        direction += length * search
        change *= length
        shift += change
        residual -= length * product
        preconditioned = residual / diagonal
        energy, previous = task_dot(residual, preconditioned), energy
        search = preconditioned + (moving * energy / (previous + _TINY))[:, None] * search
    return direction, shift
