"""What a fitted model says about each term: scores for those outside it, covariances for those inside."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.likelihood import linearise, sum_over_blocks
from sdrbinary.refine.model import Model
from sdrbinary.refine.space import Rows


def columns_by_size(term: Ints, terms: Ints) -> list[Ints]:
    """The columns of `terms`, as one (terms, columns) array for each size of term."""
    order, sizes = np.argsort(term, kind="stable"), np.bincount(term)
    first = np.cumsum(sizes) - sizes
    return [
        order[first[terms[sizes[terms] == size], None] + np.arange(size)] for size in np.unique(sizes[terms])
    ]


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores for giving loadings to some terms of equal size, net of the model's parameters, (R7)."""

    terms: Ints
    score: Floats
    """(terms, loadings)"""
    variance: Floats
    """(terms, loadings, loadings)"""


def term_scores(data: Rows, model: Model, terms: Ints, mixing: Floats | None = None) -> list[Scores]:
    """With `mixing` (q, q), the columns of x @ mixing stand in for those of x."""
    groups = columns_by_size(data.sample.term, terms)

    def of_block(rows: slice) -> tuple[Floats, ...]:
        local = linearise(data, model.point, rows)
        residual, curvature = local.weight * local.residual, local.weight * local.variance
        slope = local.slope if model.d > 0 else np.ones((1, len(residual)))
        x, weighted_jacobian = data.sample.x[rows], (local.jacobian * curvature).T
        sums = [local.jacobian @ residual, local.jacobian @ weighted_jacobian]
        for columns in groups:
            values = x.T[columns.ravel()] if mixing is None else mixing[:, columns.ravel()].T @ x.T
            flat = (values[:, None, :] * slope).reshape(-1, len(x))
            added = flat.reshape(len(columns), -1, len(x))
            sums += [
                flat @ residual,
                (added * curvature) @ added.transpose(0, 2, 1),
                flat @ weighted_jacobian,
            ]
        return tuple(sums)

    own_score, information, *sums = sum_over_blocks(len(data.sample.y), of_block)
    scores = []
    for columns, score, variance, cross in zip(groups, sums[::3], sums[1::3], sums[2::3], strict=True):
        # Take out what a change in the model's own parameters could explain. As those are shrunk, their
        # score is not zero, and what is left has a sandwich variance.
        regression = cross @ model.covariance
        shape = (len(columns), -1, len(own_score))
        net = (score - regression @ own_score).reshape(len(columns), -1)
        adjusted = (2 * cross - regression @ information).reshape(shape)
        explained = adjusted @ regression.reshape(shape).transpose(0, 2, 1)
        explained = (explained + explained.transpose(0, 2, 1)) / 2
        scores.append(Scores(data.sample.term[columns[:, 0]], net, variance - explained))
    return scores


def loading_variance(model: Model) -> Floats:
    """(d,): the prior variance of one loading of each direction."""
    return np.sum(model.directions**2, axis=0) / len(model.space.columns)


class LoadingCovariance:
    """The posterior covariance of a model's directions, in factors, since the columns can be thousands."""

    def __init__(self, model: Model) -> None:
        space, point = model.space, model.point
        tilts = slice(point.basis.size, point.size - len(point.planes))
        values, vectors = np.linalg.eigh(model.covariance[tilts, tilts])
        root = (vectors * np.sqrt(np.maximum(values, 0.0))).reshape(
            model.d, space.rank - model.d, len(values)
        )
        to_loadings = (space.axes / np.sqrt(space.variances)) @ point.axes[:, model.d :]
        self.root = (to_loadings @ root).transpose(1, 0, 2)
        """(columns, d, tilts)"""
        self.axes, self.prior_variance = space.axes, loading_variance(model)

    def blocks(self, groups: Ints) -> Floats:
        """The covariance of the loadings on each row of `groups`, which holds positions among the columns."""
        count, size = groups.shape
        root, axes = self.root[groups].reshape(count, size * self.root.shape[1], -1), self.axes[groups]
        # The data say nothing of combinations of collinear columns, which keep their prior variance.
        unseen = (1 + 1e-9) * np.eye(size) - axes @ axes.transpose(0, 2, 1)
        return root @ root.transpose(0, 2, 1) + np.kron(unseen, np.diag(self.prior_variance))


def wald_statistics(model: Model, term: Ints, covariance: LoadingCovariance) -> Floats:
    """For each term of the sample: the Wald statistic for no loadings on it; zero if it has none."""
    inside = term[model.space.columns]
    loadings, statistics = model.directions[model.space.columns], np.zeros(term.max() + 1)
    for groups in columns_by_size(inside, np.unique(inside)):
        values = loadings[groups].reshape(len(groups), -1, 1)
        statistics[inside[groups[:, 0]]] = np.sum(
            values * np.linalg.solve(covariance.blocks(groups), values), (1, 2)
        )
    return statistics
