"""Changes of a model's terms or basis that promise a higher criterion, by quadratic approximations to it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack, solve_triangular

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine import control
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.criterion import Criterion
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.space import sum_over_blocks

_SCALES = 10.0 ** -np.arange(4.0)
"""The prior variances at which new parameters are tried, relative to the usual one."""


def columns_by_size(term: Ints, terms: Ints) -> list[Ints]:
    """The columns of `terms`, as one (terms, columns) array for each size of term."""
    order, sizes = np.argsort(term, kind="stable"), np.bincount(term)
    first = np.cumsum(sizes) - sizes
    return [
        order[first[terms[sizes[terms] == size], None] + np.arange(size)] for size in np.unique(sizes[terms])
    ]


def _loading_variance(model: Model) -> Floats:
    """(d,)"""
    return np.sum(model.point.directions**2, axis=0) / len(model.space.columns)


def _promise(score: Floats, information: Floats) -> tuple[Floats, Floats]:
    """For parameters of unit prior variance at each of the scales: the gain in fit, and Occam's price."""
    values, vectors = np.linalg.eigh(information)
    values = np.maximum(values, 0.0)[..., None] * _SCALES
    squares = np.einsum("...ij,...i->...j", vectors, score)[..., None] ** 2 * _SCALES
    return 0.5 * np.sum(squares / (1 + values), axis=-2), 0.5 * np.log1p(values).sum(axis=-2)


def smaller_set(model: Model, criterion: Criterion) -> Ints | None:
    """The terms to keep, if dropping the weakest promises a gain, by the Savage–Dickey ratio."""
    space, d = model.space, model.d
    optional = np.flatnonzero(criterion.optional[space.terms])
    if space.axes is not None or not d < space.size <= control.MOST_LOADINGS / d or len(optional) == 0:
        return None
    root = model.laplace.tilt_root.transpose(2, 1, 0)
    loadings, sizes = model.point.directions, np.bincount(space.group)
    effects, variance = criterion.design_effects[space.terms], _loading_variance(model)

    def covariance(columns: Ints) -> Floats:
        flat = root[columns].reshape(len(columns), -1, root.shape[2])
        return flat @ flat.transpose(0, 2, 1) + np.diag(np.tile(1e-9 * variance, columns.shape[1]))

    wald = np.zeros(len(sizes))
    for columns in columns_by_size(space.group, optional):
        values = loadings[columns].reshape(len(columns), -1, 1)
        wald[space.group[columns[:, 0]]] = np.sum(
            values * np.linalg.solve(covariance(columns), values), (1, 2)
        )
    weakest = optional[np.argsort((wald / effects - 2 * d * sizes)[optional])]
    weakest = weakest[
        np.cumsum(np.bincount(space.group, space.is_predictor)[weakest]) <= space.is_predictor.sum() - d
    ]
    if len(weakest) == 0:
        return None
    order = np.concatenate([np.flatnonzero(space.group == group) for group in weakest])
    # In this order, one Cholesky factor gives each loading's distribution when the earlier ones are zero.
    factor, failed = lapack.dpotrf(covariance(order[None])[0], lower=1)
    if failed:
        return None
    distance = solve_triangular(factor, loadings[order].ravel(), lower=True, check_finite=False)
    spread = np.minimum(factor.diagonal().reshape(-1, d) ** 2 / variance, 1.0)
    ratio = -0.5 * (distance.reshape(-1, d) ** 2 + effects[space.group[order], None] * np.log(spread)).sum(
        axis=1
    )
    gain = np.r_[0.0, np.cumsum(ratio)[np.cumsum(sizes[weakest]) - 1]]
    count = int(np.argmax(gain - effects.mean() * criterion.set_price(len(optional) - np.arange(len(gain)))))
    return np.delete(space.terms, weakest[:count]) if count else None


def _term_promises(model: Model, outside: Ints) -> tuple[Floats, Floats]:
    """`_promise` for the loadings of each outside term, net of what the model's own parameters can do."""
    data, d = model.data, model.d
    groups = columns_by_size(data.sample.term, outside)
    every = np.concatenate([columns.ravel() for columns in groups])
    deviation = np.sqrt(_loading_variance(model))[:, None]

    def of_block(rows: slice) -> tuple[Floats, ...]:
        local, x = Local(data, model.point, rows), data.sample.x[rows][:, every]
        slope = local.slope * deviation
        rooted = np.einsum("abn,akn->bkn", local.root, slope)
        weighted = np.einsum("abn,bkn->kan", local.root, rooted) * local.weight
        curvature = np.einsum("kan,aln->kln", weighted, slope).reshape(d * d, -1)
        sums = [
            np.einsum("an,akn->kn", local.residual * local.weight, slope) @ x,
            np.array([local.jacobian(along) @ x for along in weighted]),
        ]
        for columns, part in zip(
            groups, np.split(x, np.cumsum([c.size for c in groups])[:-1], axis=1), strict=True
        ):
            if columns.shape[1] == 1:
                sums.append((curvature @ (part * part))[:, :, None, None])
            else:
                part = part.T.reshape(*columns.shape, -1)
                sums.append(np.array([(part * weight) @ part.transpose(0, 2, 1) for weight in curvature]))
        return tuple(sums)

    score, cross, *own = sum_over_blocks(len(data.sample.x), of_block)
    score, explained = (score - model.laplace.step @ cross).T, (model.laplace.root @ cross).transpose(2, 0, 1)
    fit, occam = np.zeros((2, data.sample.term.max() + 1, len(_SCALES)))
    first = 0
    for columns, information in zip(groups, own, strict=True):
        (count, size), part = columns.shape, slice(first, first := first + columns.size)
        information = information.reshape(d, d, count, size, size).transpose(2, 3, 0, 4, 1)
        shared = explained[part].reshape(count, size * d, -1)
        information = information.reshape(count, size * d, -1) - shared @ shared.transpose(0, 2, 1)
        terms = data.sample.term[columns[:, 0]]
        fit[terms], occam[terms] = _promise(score[part].reshape(count, -1), information)
    return fit[outside], occam[outside]


def larger_sets(model: Model, criterion: Criterion) -> Iterator[Ints]:
    """The model's terms with the strongest outsiders, and with all of them, where that promises a gain."""
    inside = model.space.terms
    outside = np.setdiff1d(np.arange(len(criterion.optional)), inside)
    if len(outside) == 0:
        return
    fit, occam = _term_promises(model, outside)
    ratio = fit - criterion.design_effects[outside, None] * occam
    size = int(criterion.optional[inside].sum()) + np.arange(len(outside) + 1)
    price = criterion.design_effects[inside].mean() * criterion.set_price(size)
    # Correlated outsiders each claim the same gain, so the set grows by a bounded factor at a time.
    singly = ratio[:, :2].max(axis=1)
    best = np.argsort(-singly)[: len(inside) + control.SCREENED]
    count = int(np.argmax(np.r_[0.0, np.cumsum(singly[best])] - price[: len(best) + 1]))
    if count:
        yield np.union1d(inside, outside[best[:count]])
    together = np.max(ratio.sum(axis=0) + 2 * np.log(_SCALES))
    if together + price[0] > 0 and model.d * model.space.n_columns <= control.MOST_LOADINGS:
        yield np.union1d(inside, outside)


def bump_variance(model: Model, basis: LinkBasis) -> float | None:
    """The prior variance at which the bumps of `basis` promise most, if they promise a gain."""
    data, outputs = model.data, len(model.point.link)
    only_bumps = replace(basis, degree=0)

    def of_block(rows: slice) -> tuple[Floats, ...]:
        local = Local(data, model.point, rows)
        bumps = only_bumps.features(local.scores)[basis.d + 1 :]
        weighted = np.einsum("abn,cbn->acn", local.root, local.root) * local.weight
        return (
            (local.residual * local.weight) @ bumps.T,
            np.array([local.jacobian(along) @ bumps.T for along in weighted]),
            np.array([(bumps * weighted[output, output]) @ bumps.T for output in range(outputs)]),
        )

    score, cross, information = sum_over_blocks(len(data.sample.x), of_block)
    shared, usual = model.laplace.root @ cross, np.exp(control.AMPLITUDE[0])
    information -= shared.transpose(0, 2, 1) @ shared
    fit, occam = _promise((score - model.laplace.step @ cross) * np.sqrt(usual), information * usual)
    gain = np.sum(fit - occam, axis=0) - 0.5 * (np.log(_SCALES) / control.AMPLITUDE[1]) ** 2
    return float(usual * _SCALES[np.argmax(gain)]) if gain.max() > -control.BUMP_HOPE else None
