"""What a fitted model says about each term: scores for those outside it, covariances for those inside."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.refine.likelihood import linearise, sum_over_blocks
from sdrbinary.refine.model import Model
from sdrbinary.refine.space import Rows
from sdrbinary.sample import Floats, Ints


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
        explained = (2 * cross - regression @ information).reshape(shape) @ regression.reshape(
            shape
        ).transpose(0, 2, 1)
        explained = (explained + explained.transpose(0, 2, 1)) / 2
        scores.append(Scores(data.sample.term[columns[:, 0]], net, variance - explained))
    return scores


def tilt_map(model: Model) -> Floats:
    """(columns, rank − d): how a tilt of a direction changes its loadings on the model's columns."""
    space = model.space
    return (space.axes / np.sqrt(space.variances)) @ model.point.axes[:, model.d :]


def loading_covariance(model: Model) -> Floats:
    """(columns, d, columns, d): the posterior covariance of the directions on the model's columns."""
    space, tilts, to_loadings = model.space, model.point.tilts, tilt_map(model)
    covariance = np.empty((len(space.columns), model.d) * 2)
    for k, first in enumerate(tilts):
        for j, second in enumerate(tilts):
            covariance[:, k, :, j] = to_loadings @ model.covariance[first, second] @ to_loadings.T
    # The data say nothing of combinations of collinear columns, which keep their prior variance.
    unseen = np.eye(len(space.columns)) - space.axes @ space.axes.T
    for k, variance in enumerate(loading_variance(model)):
        covariance[:, k, :, k] += variance * (unseen + 1e-9 * np.eye(len(unseen)))
    return covariance


def loading_variance(model: Model) -> Floats:
    """(d,): the prior variance of one loading of each direction."""
    return np.sum(model.directions**2, axis=0) / len(model.space.columns)


def wald_statistics(model: Model, term: Ints, covariance: Floats) -> Floats:
    """For each term of the sample: the Wald statistic for no loadings on it; zero if it has none."""
    columns = model.space.columns
    loadings, statistics = model.directions[columns], np.zeros(term.max() + 1)
    for group in columns_by_size(term[columns], np.unique(term[columns])):
        values = loadings[group].reshape(len(group), -1)
        entries = (group[:, :, None] * model.d + np.arange(model.d)).reshape(len(group), -1)
        blocks = covariance.reshape(loadings.size, -1)[entries[:, :, None], entries[:, None, :]]
        statistics[term[columns[group[:, 0]]]] = np.sum(
            values * np.linalg.solve(blocks, values[..., None])[..., 0], 1
        )
    return statistics
