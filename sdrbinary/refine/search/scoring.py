"""What more parameters, or fewer, would do to a model's criterion, by a quadratic approximation, (R12)."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import NEGLIGIBLE
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.rows import Block


def candidate_sums(local: Local, multipliers: Floats, *batches: Floats) -> Sums:
    """Three sums for each batch of features (G, W, n), which holds G groups of new parameters.

    These move η by `multipliers` (m, K, n) times their features, whose precision the sums have.
    """
    n, precision = multipliers.shape[2], batches[0].dtype
    weighted = np.einsum("abn,bkn->kan", local.variance * local.weight, multipliers)
    pulls = np.einsum("an,akn->kn", local.residual * local.weight, multipliers).astype(precision)
    curvatures = np.einsum("jan,akn->jkn", weighted, multipliers).astype(precision)
    flats = [features.reshape(-1, n).T for features in batches]
    jacobians = (local.jacobian(along, precision) for along in weighted)
    crosses = zip(*([jacobian @ flat for flat in flats] for jacobian in jacobians), strict=True)
    sums = list[Any]()
    for features, flat, cross in zip(batches, flats, crosses, strict=True):
        sums += pulls @ flat, cross, _information(features, curvatures)
    return tuple(np.asarray(each, dtype=float) for each in sums)


def _information(features: Floats, curvatures: Floats) -> Floats:
    """(G, K, W, K, W): the products of each group's `features`, summed under `curvatures` (K, K, n)."""
    (groups, width, n), count = features.shape, len(curvatures)
    if width == 1:
        return (np.square(features[:, 0]) @ curvatures.reshape(-1, n).T).reshape(groups, count, 1, count, 1)
    information = np.empty((groups, count, width, count, width))
    for j, k in itertools.combinations_with_replacement(range(count), 2):
        block = (features * curvatures[j, k]) @ features.transpose(0, 2, 1)
        information[:, j, :, k] = information[:, k, :, j] = block
    return information


def each_output(local: Local) -> Floats:
    """The multipliers of features that add to η, with a coefficient for each output."""
    outputs, n = local.eta.shape
    return np.eye(outputs)[:, :, None].repeat(n, axis=2)


def term_sums(point: Point, groups: list[Ints], block: Block) -> Sums:
    """`candidate_sums` for the loadings of terms outside the model. Each group is (terms, columns)."""
    local = Local.shared(point, block)
    return candidate_sums(local, local.slope, *(local.single[columns] for columns in groups))


def tried_scales(prior: tuple[float, float]) -> tuple[Floats, Floats]:
    """Variances a standard deviation apart under a normal prior on their logarithm, and the price of each."""
    deviations = np.arange(-2.0, 3.0)
    return np.exp(prior[0] + prior[1] * deviations), deviations**2 / 2


@dataclass(frozen=True, eq=False)
class Candidates:
    """G groups of F parameters each, net of what the model's own parameters can do."""

    score: Floats
    """(G, F)"""
    information: Floats
    """(G, F, F)"""
    shared: Floats
    """(G, P, F): the model's covariance root times the cross information."""

    @classmethod
    def of(cls, model: Model, sums: Sums) -> "Candidates":
        score, cross, information = sums
        groups, count, width, *_ = information.shape
        score = (score - model.laplace.step @ cross).reshape(count, groups, width).transpose(1, 0, 2)
        shared = (model.laplace.root @ cross).reshape(count, -1, groups, width).transpose(2, 1, 0, -1)
        shared = shared.reshape(groups, -1, count * width)
        information = information.reshape(groups, count * width, -1) - shared.transpose(0, 2, 1) @ shared
        return cls(score.reshape(groups, -1), information, shared)

    @classmethod
    def of_batches(cls, model: Model, sums: Sums) -> "list[Candidates]":
        """One for each batch that `candidate_sums` was given."""
        return [cls.of(model, batch) for batch in zip(sums[::3], sums[1::3], sums[2::3], strict=True)]

    def along(self, combinations: Floats) -> "Candidates":
        """With new parameters, which give the present ones through `combinations` (G, F, any)."""
        information = combinations.transpose(0, 2, 1) @ self.information @ combinations
        return Candidates((self.score[:, None] @ combinations)[:, 0], information, self.shared @ combinations)

    def gains(self, variances: Floats, scales: Floats) -> tuple[Floats, Floats]:
        """(G, scales) twice: the gain in fit and Occam's price, for prior `variances` (F,) at each scale."""
        deviations = np.sqrt(variances)
        values, vectors = np.linalg.eigh(self.information * np.outer(deviations, deviations))
        values = np.maximum(values, 0.0)[..., None] * scales
        squares = ((self.score * deviations)[:, None] @ vectors)[:, 0, :, None] ** 2 * scales
        return np.sum(squares / (1 + values), axis=1) / 2, np.log1p(values).sum(axis=1) / 2


def dropping_gain(values: Floats, covariance: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """By the Savage–Dickey ratio: the loss of fit on setting some parameters to zero, and the price saved.

    `values` and `covariance` may have leading axes, for a batch.
    """
    scaled = covariance / np.sqrt(np.outer(variances, variances)) + np.eye(len(variances)) * NEGLIGIBLE
    standard = (values / np.sqrt(variances))[..., None]
    loss = np.sum(standard * np.linalg.solve(scaled, standard), axis=(-2, -1)) / 2
    return loss, -np.linalg.slogdet(scaled)[1] / 2


def leaving_gains(
    model: Model, candidates: Candidates, columns: Ints, variances: Floats
) -> tuple[Floats, Floats]:
    """(G, variances) twice: `dropping_gain` for the loadings of each candidate's `columns` (G, any).

    It holds once that candidate is in the model, with each of `variances`. It is zero for other columns than
    the link's.
    """
    space, (loss, saved) = model.form.space, np.zeros((2, len(columns), len(variances)))
    inside = np.isin(columns[:, 0], space.columns)
    if inside.any() and space.axes is None and space.n_predictors > model.form.free:
        own = np.searchsorted(space.columns, columns[inside])
        root = model.laplace.tilt_root.transpose(2, 1, 0)[own].reshape(
            len(own), 1, -1, len(model.laplace.tilt_root)
        )
        pull = root @ candidates.shared[inside, None, -root.shape[-1] :]
        ridges = np.eye(pull.shape[-1]) / variances[:, None, None]
        moved = pull @ np.linalg.inv(candidates.information[inside, None] + ridges)
        change = (moved @ candidates.score[inside, None, :, None])[..., 0]
        loss[inside], saved[inside] = dropping_gain(
            model.point.directions[own].reshape(len(own), 1, -1) - change,
            root @ root.swapaxes(-2, -1) + moved @ pull.swapaxes(-2, -1),
            np.tile(loading_variances(model), columns.shape[1]),
        )
    return loss, saved


def loading_variances(model: Model) -> Floats:
    """(free,): the prior variance of a typical loading of each direction."""
    form = model.form
    return np.sum(model.point.directions**2, axis=0) / np.minimum(
        model.prior.loadings.counts + form.free - 1, form.space.size
    )
