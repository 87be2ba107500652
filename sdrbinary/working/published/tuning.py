"""λ by stratified cross-validation on the weighted misclassification cost (section 4.2)."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.folds import stratified_folds
from sdrbinary.core.sample import Floats
from sdrbinary.losses import Loss
from sdrbinary.solvers import Solution, solve
from sdrbinary.working.fit import Tuning
from sdrbinary.working.published.class_weights import class_costs
from sdrbinary.working.published.learners import Learner


@dataclass(frozen=True)
class TuningPlan:
    """How thoroughly to cross-validate. The grid's values are powers of ten, given by their exponents."""

    folds: int
    n_pis: int
    first: float
    step: float
    patience: int
    """Stop after this many values in a row that are no better than the best."""
    at_least: float
    """Go down this far regardless: large values all give a constant classifier, and so the same cost."""
    lowest: float
    highest: float


def cross_validate(
    learner: Learner,
    loss: Loss,
    pis: Floats,
    grid: tuple[float, ...] | None,
    search: TuningPlan,
    tol: float,
    seed: int,
) -> Tuning:
    """The cost along `grid`, or along a path that goes on until the best value is inside it."""
    sample = learner.sample
    if len(pis) > search.n_pis:
        pis = np.quantile(pis, (np.arange(search.n_pis) + 0.5) / search.n_pis, method="hazen")
    fold = stratified_folds(sample, search.folds, np.random.default_rng(seed))
    rows = learner.centres
    # Weight zero removes a held-out row both as a centre and as a neighbour.
    problem = learner.problem(sample.weight * (fold != np.arange(search.folds)[:, None]), pis, rows)
    judged, fold = sample.take(rows), fold[rows]
    stakes, shares = class_costs(judged.y, pis), judged.weight / judged.total
    curve: dict[float, tuple[float, float]] = {}

    def visit(lam: float, start: Solution | None) -> Solution:
        solution = solve(problem, loss, lam, tol=tol, start=start)
        scores = problem.values(solution.coefficients[:, :, :1]).reshape(len(rows), search.folds, -1)
        costs = (stakes * (scores[np.arange(len(rows)), fold] * judged.y[:, None] <= 0)).mean(axis=1)
        mean = float(shares @ costs)
        curve[lam] = round(mean, 12), float(np.sqrt(shares @ (costs - mean) ** 2 / judged.total))
        return solution

    def best() -> float:
        return min(curve, key=lambda lam: (curve[lam][0], -lam))

    solution = None
    if grid is not None:
        for lam in sorted(set(grid), reverse=True):
            solution = visit(lam, solution)
    else:
        unit = lam_unit(sample.y, sample.weight, pis)
        for exponent in np.arange(search.first, search.lowest - 1e-9, -search.step):
            solution = visit(unit * 10**exponent, solution)
            if exponent <= search.at_least and sum(lam < best() for lam in curve) >= search.patience:
                break
        for exponent in np.arange(search.first + search.step, search.highest + 1e-9, search.step):
            if best() < max(curve):
                break
            visit(unit * 10**exponent, None)
    values = sorted(curve)
    cost, standard_error = np.array([curve[lam] for lam in values]).T
    return Tuning(np.array(values), cost, standard_error, float(best()))


def lam_unit(y: Floats, weight: Floats, pis: Floats) -> float:
    """One for the paper's grid. It shrinks with the total of the class weights, as λ must for rare events."""
    return float(f"{2 * np.average(class_costs(y, pis).mean(axis=1), weights=weight):.6g}")
