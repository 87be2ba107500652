"""From a solved learner to the working matrix (11), on the sample and on its resamples."""

from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.threads import row_blocks
from sdrbinary.losses import Hinge, Loss, Psi
from sdrbinary.solvers import MarginProblem, Solution, solve
from sdrbinary.working.published.learners import GradientLearner, Learner

_ROUGH_CENTRES = 2000
_ROUGH_TOL = 0.05


@dataclass(frozen=True, eq=False)
class TunedLearner:
    """A learner with its tuning settled."""

    learner: Learner
    loss: Loss
    pis: Floats
    lam: float
    tol: float
    max_iter: int | None = None
    weighting_dimension: int | None = None
    """The d of the weights u(π) of section 2.1, or None for the plain mean (11)."""
    start: Solution | None = None

    def run(self, weight: Floats) -> tuple[Spectrum, Solution]:
        drawn = weight[self.learner.centres] > 0
        centres = self.learner.centres[drawn]
        problem = self.learner.problem(weight[None, :], self.pis, centres)
        start = self.start.of_centres(drawn) if self.start else self._rough_solution(problem)
        solution = solve(problem, self.loss, self.lam, tol=self.tol, max_iter=self.max_iter, start=start)

        to_columns = self.learner.to_columns
        roots = np.sqrt(weight[centres] / weight[centres].sum())
        by_pi = np.zeros((len(self.pis), to_columns.shape[1], to_columns.shape[1]))
        for block in row_blocks(len(centres), 1024):
            gradients = self.learner.gradients(problem, solution.coefficients, centres, block)
            gradients = (gradients * roots[block, None, None]).transpose(1, 0, 2)
            by_pi += gradients.transpose(0, 2, 1) @ gradients  # (10)
        if self.weighting_dimension:
            for matrix in by_pi:
                values = _in_columns(matrix, to_columns).values
                matrix *= values[: self.weighting_dimension].sum() / max(values.sum(), 1e-300)
        return _in_columns(by_pi.mean(axis=0), to_columns), solution

    def _rough_solution(self, problem: MarginProblem) -> Solution | None:
        """A warm start for a tall problem, from some of its centres."""
        step = len(problem.features) // _ROUGH_CENTRES
        if step < 4:
            return None
        parts = problem.features[::step], problem.offsets[::step], problem.cost[::step] * step
        loss = Hinge() if isinstance(self.loss, Psi) else self.loss
        rough = solve(
            MarginProblem(*parts, problem.intercept), loss, self.lam, tol=_ROUGH_TOL, max_iter=self.max_iter
        )
        return replace(rough, multipliers=None)

    def resolve(self, weight: Floats) -> Spectrum:
        return self.run(np.asarray(weight, dtype=float))[0]

    def for_resamples(self, solution: Solution, tol: float, rank: int) -> "TunedLearner":
        """Warm-started, and no more precise than the noise of resampling calls for."""
        learner = self.learner
        if isinstance(learner, GradientLearner):
            learner = replace(learner, features=learner.features.truncated(rank))
            multipliers = None if learner.pairs.nearest is None else solution.multipliers  # or n² of them
            solution = replace(solution, coefficients=solution.coefficients[:rank], multipliers=multipliers)
        return replace(self, learner=learner, start=solution, tol=tol)


def _in_columns(matrix: Floats, to_columns: Floats) -> Spectrum:
    """The spectrum of A M Aᵀ, through a factor, which stays thin for wide tables."""
    inner = Spectrum.of_matrix(matrix)
    return Spectrum.of_factor((to_columns @ (inner.vectors * np.sqrt(inner.values))).T)
