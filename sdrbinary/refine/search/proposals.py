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
from sdrbinary.refine.search.promise import SCALES, promise, promise_of_features


def columns_by_size(term: Ints, terms: Ints) -> list[Ints]:
    """The columns of `terms`, as one (terms, columns) array for each size of term."""
    order, sizes = np.argsort(term, kind="stable"), np.bincount(term)
    first = np.cumsum(sizes) - sizes
    return [
        order[first[terms[sizes[terms] == size], None] + np.arange(size)] for size in np.unique(sizes[terms])
    ]


def _loading_variance(model: Model) -> Floats:
    """(d,)"""
    return np.sum(model.point.directions**2, axis=0) / np.minimum(
        model.prior.loadings + model.free - 1, model.space.size
    )


def smaller_sets(model: Model, criterion: Criterion) -> Iterator[Ints]:
    """The terms left by dropping the weakest families, and the weakest terms, where that promises a gain."""
    space, d, sets = model.space, model.free, criterion.sets
    smoothed = np.isin(space.terms, model.data.sample.term[model.point.basis.smoothed])
    optional = np.flatnonzero(sets.optional[space.terms] & ~smoothed)
    if space.axes is not None or not d < space.size <= control.MOST_LOADINGS / d or len(optional) == 0:
        return
    root = model.laplace.tilt_root.transpose(2, 1, 0)
    loadings, sizes = model.point.directions, np.bincount(space.group)
    effects, variance = criterion.design_effects[space.terms], _loading_variance(model)

    def covariance(columns: Ints) -> Floats:
        flat = root[columns].reshape(len(columns), -1, root.shape[2])
        return flat @ flat.transpose(0, 2, 1) + np.diag(np.tile(1e-9 * variance, columns.shape[1]))

    def best_prefix(weakest: Ints) -> Iterator[Ints]:
        """By the Savage–Dickey ratio."""
        room = space.is_predictor.sum() - model.d
        weakest = weakest[np.cumsum(np.bincount(space.group, space.is_predictor)[weakest]) <= room]
        if len(weakest) == 0:
            return
        order, ends = (
            np.concatenate([np.flatnonzero(space.group == g) for g in weakest]),
            np.cumsum(sizes[weakest]),
        )
        # In this order, one Cholesky factor gives each loading's distribution when the earlier ones are zero.
        factor, failed = lapack.dpotrf(covariance(order[None])[0], lower=1)
        if failed:
            return
        distance = solve_triangular(factor, loadings[order].ravel(), lower=True, check_finite=False)
        occam = -np.log(np.minimum(factor.diagonal().reshape(-1, d) ** 2 / variance, 1.0))
        ratio = np.cumsum(
            np.sum(effects[space.group[order], None] * occam - distance.reshape(-1, d) ** 2, axis=1)
        )
        prices = sets.prices(space.terms, space.terms[weakest], -1)
        prices[: 1 + len(space.terms) // 2] += sets.breadth_price(space.terms)
        # The loadings that stay are larger than the average, and gain from a prior of their own size.
        left = (space.size - ends)[:, None]
        larger = np.maximum(
            (np.sum(loadings**2, axis=0) - np.cumsum(loadings[order] ** 2, axis=0)[ends - 1])
            / variance
            / left,
            1.0,
        )
        gain = np.r_[0.0, ratio[ends - 1] + np.sum(left * (larger - 1 - np.log(larger)), axis=1)] / 2
        if count := int(np.argmax(gain - effects.mean() * prices)):
            yield np.delete(space.terms, weakest[:count])

    def need(unit: Ints) -> Floats:
        """By optional term: the Wald statistic of its `unit`, less twice its degrees of freedom."""
        excess, of_column = np.zeros(unit.max() + 1), unit[space.group]
        for columns in columns_by_size(of_column, np.unique(unit[optional])):
            values = loadings[columns].reshape(len(columns), -1, 1)
            wald = np.sum(values * np.linalg.solve(covariance(columns), values), (1, 2))
            excess[of_column[columns[:, 0]]] = (
                wald / effects[space.group[columns]].mean(axis=1) - 2 * values[0].size
            )
        return excess[unit[optional]]

    family, singly = sets.family[space.terms], need(np.arange(len(sizes)))
    if 1 < len(np.unique(family)) < len(family):
        yield from best_prefix(optional[np.lexsort((singly, family[optional], need(family)))])
    yield from best_prefix(optional[np.argsort(singly)])


def _term_promises(model: Model, outside: Ints) -> tuple[Floats, Floats]:
    """`promise` for the loadings of each outside term, net of what the model's own parameters can do."""
    data, d = model.data, model.free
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
    fit, occam = np.zeros((2, data.sample.term.max() + 1, len(SCALES)))
    first = 0
    for columns, information in zip(groups, own, strict=True):
        (count, size), part = columns.shape, slice(first, first := first + columns.size)
        information = information.reshape(d, d, count, size, size).transpose(2, 3, 0, 4, 1)
        shared = explained[part].reshape(count, size * d, -1)
        information = information.reshape(count, size * d, -1) - shared @ shared.transpose(0, 2, 1)
        terms = data.sample.term[columns[:, 0]]
        fit[terms], occam[terms] = promise(score[part].reshape(count, -1), information)
    return fit[outside], occam[outside]


def larger_sets(model: Model, criterion: Criterion) -> Iterator[Ints]:
    """Those that promise a gain of: the strongest outsiders added, whole families, and all terms."""
    inside = model.space.terms
    outside = np.setdiff1d(np.arange(len(criterion.sets.optional)), inside)
    if len(outside) == 0:
        return
    fit, occam = _term_promises(model, outside)
    ratio = fit - criterion.design_effects[outside, None] * occam
    sets, effect = criterion.sets, criterion.design_effects[inside].mean()
    # Correlated outsiders each claim the same gain, so the set grows by a bounded factor at a time.
    singly = ratio[:, :2].max(axis=1)
    best = np.argsort(-singly)[: len(inside) + control.SCREENED]
    prices = effect * sets.prices(inside, outside[best], 1)
    if count := int(np.argmax(np.r_[0.0, np.cumsum(singly[best])] - prices)):
        yield np.union1d(inside, outside[best[:count]])
    for terms in (sets.with_families(inside), np.arange(len(sets.family))):
        # Beside small loadings, the present ones lie far out in their t, and pay for that.
        together = np.max(ratio[np.isin(outside, terms)].sum(axis=0) + 2 * len(inside) * np.log(SCALES))
        is_small = model.free * np.isin(model.data.sample.term, terms).sum() <= control.MOST_LOADINGS
        if is_small and together + prices[0] > effect * sets.price(terms):
            yield terms


def promise_of_bumps(model: Model, basis: LinkBasis) -> tuple[float, float]:
    """The prior variance at which the bumps of `basis` promise most, and that gain."""
    only_bumps, usual = replace(basis, degree=0, smooths=()), np.exp(control.AMPLITUDE[0])

    def bumps(local: Local, _: slice) -> Floats:
        return only_bumps.features(local.scores)[None, basis.free + 1 :]

    gain = np.subtract(*promise_of_features(model, bumps, usual, control.AMPLITUDE))[0]
    return float(usual * SCALES[np.argmax(gain)]), float(gain.max())


def steepening(model: Model) -> Floats:
    """(free,): the rate at which the logarithm of the link's steepness rises along each score, roughly.

    If it rises at the rate s, the rows in doubt gather about −s, and the information from them about +s.
    """

    def of_block(rows: slice) -> tuple[Floats, Floats]:
        local = Local(model.data, model.point, rows)
        doubt = local.weight * local.variance
        weights = np.array([doubt, doubt * np.sum(local.slope**2, axis=(0, 1))])
        return weights @ local.scores.T, weights.sum(axis=1, keepdims=True) + 1e-300

    doubt, information = np.divide(*sum_over_blocks(len(model.data.sample.x), of_block))
    return (information - doubt) / 2
