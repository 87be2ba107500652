"""The covariance of a model's parameters under the sampling design, (R14)."""

from functools import partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import matrix_root
from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.sampling import Sampling
from sdrbinary.core.source import RowSource
from sdrbinary.refine.model.columns import Columns
from sdrbinary.refine.model.laplace import Laplace
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.problem import Problem
from sdrbinary.refine.model.rows import Block


def _score_totals(
    point: Point, columns: Columns, class_scale: Floats, sampling: Sampling, block: Sample
) -> Sums:
    local = Local(point, Block.of(block, columns, class_scale))
    return block.totals(sampling, local.jacobian(local.residual * local.weight)), block.draws.sum()


def covariance_root(problem: Problem, source: RowSource, laplace: Laplace) -> Floats:
    """R with RᵀR = C (V + Λ) C, where C = (H + Λ)⁻¹, and V is the variance of the score."""
    root, sampling = laplace.root, source.sampling
    if sampling.is_simple:
        return root
    totals, draws = source.sum(
        partial(_score_totals, laplace.point, problem.columns, problem.class_scale, sampling)
    )
    # The fit has taken its degrees of freedom out of the residuals.
    variance = sampling.variance(totals) * draws / max(draws - laplace.freedom, draws / 2)
    return matrix_root(np.eye(len(root)) + root @ (variance - laplace.expansion.information) @ root.T) @ root


def shrinkage_root(laplace: Laplace) -> Floats:
    """R with RᵀR = C Λ C: the mean square of the bias that the prior causes, if the prior is right."""
    root = laplace.root
    return matrix_root(np.eye(len(root)) - root @ laplace.expansion.information @ root.T) @ root
