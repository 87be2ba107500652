"""(13) and (18) as one linear classification problem, and its solution."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.losses import Loss


@dataclass(frozen=True, eq=False)
class MarginProblem:
    """For each task t, minimise over W (rank × blocks)

        Σ_jk cost[j, t, k] L(features[j] @ W @ offsets[j, k]) + λ/2 ‖W‖².

    With K = ΦΦᵀ, W = Φᵀα√θ and offsets[j, k] = yᵢ δᵢⱼ / √θ for the k-th neighbour i of centre j, this is
    (18). With one pair per centre, one block and an intercept, it is (13). Tasks share everything but their
    costs, so that all class weights and folds go through one matrix product.
    """

    features: Floats
    """(centres, rank)."""
    offsets: Floats
    """(centres, pairs, blocks), with the label's sign folded in."""
    cost: Floats
    """(centres, tasks, pairs): ω w_π(y), zero for a pair that the task leaves out."""
    intercept: bool = False
    """Whether the last feature is a constant free of the penalty. It needs a single block."""

    @classmethod
    def of_classifier(cls, features: Floats, y: Floats, cost: Floats) -> "MarginProblem":
        """(13), from `cost` of shape (rows, tasks). Centred features make it better conditioned."""
        with_constant = np.column_stack([features, np.ones(len(y))])
        return cls(with_constant, y[:, None, None].copy(), cost[:, :, None], intercept=True)

    @property
    def shape(self) -> tuple[int, int, int]:
        """(rank, tasks, blocks), the shape of the coefficients."""
        return self.features.shape[1], self.cost.shape[1], self.offsets.shape[2]

    @property
    def penalised(self) -> Floats:
        """(rank, 1, 1): one for a penalised feature, zero for the intercept."""
        mask = np.ones((self.features.shape[1], 1, 1))
        mask[-1] = not self.intercept
        return mask

    def values(self, coefficients: Floats) -> Floats:
        """(centres, tasks, blocks): each function at each centre."""
        rank, tasks, blocks = coefficients.shape
        return (self.features @ coefficients.reshape(rank, -1)).reshape(-1, tasks, blocks)

    def margins(self, coefficients: Floats) -> Floats:
        """(centres, tasks, pairs): (17), times the label."""
        values, offsets = self.values(coefficients), self.offsets.transpose(0, 2, 1)
        return values * offsets if offsets.shape[1] == 1 else values @ offsets

    def adjoint(self, per_pair: Floats) -> Floats:
        """The transpose of `margins`."""
        local = per_pair * self.offsets if self.offsets.shape[1] == 1 else per_pair @ self.offsets
        return (self.features.T @ local.reshape(len(local), -1)).reshape(-1, *local.shape[1:])

    @cached_property
    def squared_features(self) -> Floats:
        return self.features**2

    @cached_property
    def _squares(self) -> tuple[Floats, Floats]:
        mean_squares = np.einsum("jr,jr->r", self.features, self.features) / len(self.features)
        return mean_squares[:, None, None], self.offsets.reshape(-1, self.offsets.shape[2]) ** 2

    def curvature(self, per_pair: Floats) -> Floats:
        """About the Hessian's diagonal, if each pair's loss has this second derivative.

        The Hessian is close to (ΦᵀΦ) ⊗ C, with C the weighted outer product of the offsets, and the
        learners rotate both factors to be diagonal.
        """
        features, offsets = self._squares
        return features * (per_pair.transpose(1, 0, 2).reshape(per_pair.shape[1], -1) @ offsets)

    def objective(self, loss: Loss, lam: float, coefficients: Floats) -> Floats:
        """(tasks,)."""
        risk = task_dot(self.cost, loss.value(self.margins(coefficients)))
        return risk + 0.5 * lam * task_dot(coefficients, self.penalised * coefficients)


def task_dot(first: Floats, second: Floats) -> Floats:
    """The inner product within each task, of arrays whose middle axis is the task."""
    if first.shape[1] == 1:
        return np.array([np.vdot(first, second)])
    # Summing over the long axis first keeps einsum's inner loop long.
    columns = np.einsum("ic,ic->c", first.reshape(len(first), -1), second.reshape(len(first), -1))
    return columns.reshape(first.shape[1:]).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Solution:
    """Where a solver stopped; also a warm start for a nearby problem."""

    coefficients: Floats
    """(rank, tasks, blocks)."""
    optimality: float
    """The largest relative gradient norm or duality gap over the tasks."""
    iterations: int
    """How often the slowest task's optimality was measured: one more than its steps."""
    multipliers: Floats | None = None
    """(centres, tasks, pairs): the u of (39) as shares of their upper bounds, from the dual solver."""

    def of_centres(self, rows: Ints | Mask) -> "Solution":
        multipliers = None if self.multipliers is None else self.multipliers[rows]
        return replace(self, multipliers=multipliers)

    def of_tasks(self, tasks: Ints | slice) -> "Solution":
        multipliers = None if self.multipliers is None else self.multipliers[:, tasks]
        return replace(self, coefficients=self.coefficients[:, tasks], multipliers=multipliers)
