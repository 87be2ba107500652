"""The log-likelihood of (R1), and its expansion (R5) in all the parameters together."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import gram
from sdrbinary.core.rounding import CERTAINTY, SINGLE, TINY
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.rows import Block


def along_transforms(heights: Floats, piece: Ints, fraction: Floats) -> Floats:
    """(N, n): each of N columns along its own curve, from `heights` (N, knots) and the cells' places."""
    flat = piece + heights.shape[1] * np.arange(len(heights))[:, None]
    below = heights.take(flat)
    return below + fraction * (heights.take(flat + 1) - below)


class Predicted:
    """The linear predictors of some rows at a point, and their derivatives."""

    def __init__(self, point: Point, block: Block) -> None:
        form, covariates = point.form, block.covariates
        self.point, self.block, self.coded = point, block, block.coded
        """(q + f, n), along the point's own transforms."""
        if form.transforms is not None and form.free:
            self.coded = block.coded.copy()
            located = block.located(form.transforms)
            self.coded[form.transforms.columns] = along_transforms(point.transforms[0], *located)
            self.coordinates = form.space.coordinates(self.coded)
        else:
            self.coordinates = block.coordinates(form.space)
        self.scores = point.directions.T @ self.coordinates
        """(free, n)"""
        self.features = form.link.features(self.scores, form.n_features - form.link.size, block.precision)
        for term, own in form.additive.items():
            if term.width:
                self.features[own] = term.features(block)
        self.eta = point.coefficients @ self.features
        """(m, n)"""
        if covariates.offset is not None:
            self.eta += covariates.offset
        self._slope: Floats | None = None
        self._score_changes: Floats | None = None

    @property
    def slope(self) -> Floats:
        """(m, free, n): the gradient of the link."""
        if self._slope is None:
            self._slope = self.point.form.link.gradient(self.point.coefficients, self.scores, self.features)
        return self._slope

    def transform_changes(self, columns: Ints) -> Floats:
        """(columns, shapes, n): the derivatives of those columns' transforms in their own weights."""
        transforms = self.point.form.transforms
        assert transforms is not None
        places = np.searchsorted(transforms.columns, columns)
        derivatives = self.point.transforms[1][places]
        (piece, fraction), each = self.block.located(transforms), places.repeat(transforms.n_shapes)
        flat = along_transforms(derivatives.reshape(-1, derivatives.shape[2]), piece[each], fraction[each])
        return flat.reshape(len(places), transforms.n_shapes, piece.shape[1])

    @property
    def score_changes(self) -> Floats:
        """(bends, free, n): the derivatives of the scores in the weights of the transforms."""
        if self._score_changes is None:
            point, transforms, bent = self.point, self.point.form.transforms, np.array(self.point.form.bent)
            assert transforms is not None
            shared = along_transforms(point.transforms[1][:, 0].copy(), *self.block.located(transforms))
            changes = [(point.loadings[transforms.columns].T @ shared)[None]]
            if len(bent):
                own = self.transform_changes(bent)[:, :, None] * point.loadings[bent][:, None, :, None]
                changes.append(own.reshape(-1, *self.scores.shape))
            self._score_changes = np.concatenate(changes)
        return self._score_changes

    def _pull(self, along: Floats) -> Floats:
        """(free, n): the gradient of along · η in the scores."""
        return along * self.slope[0] if len(along) == 1 else np.einsum("an,akn->kn", along, self.slope)

    def _fill_inner(self, along: Floats, out: Floats) -> Floats:
        """The rows of the Jacobian for the directions and the bends."""
        if self.point.moves:
            pull, size = self._pull(along), self.point.directions.size
            np.multiply(pull[:, None], self.coordinates, out=out[:size].reshape(len(pull), -1, out.shape[1]))
            if len(out) > size:
                out[size:] = np.einsum("bkn,kn->bn", self.score_changes, pull)
        return out

    def jacobian(self, along: Floats, precision: Any = float) -> Floats:
        """(parameters, n): the gradient of along · η, with `along` (m, n), in that floating-point type."""
        size, out = self.point.coefficients.size, np.empty((self.point.size, self.eta.shape[1]), precision)
        np.multiply(along[:, None], self.features, out=out[:size].reshape(len(along), *self.features.shape))
        self._fill_inner(along, out[size:])
        return out

    def summed(self, along: Floats) -> Floats:
        """(parameters,): `jacobian` summed over the rows, without forming it."""
        sums = [(along @ self.features.T).ravel()]
        if self.point.moves:
            pull = self._pull(along)
            sums.append((pull @ self.coordinates.T).ravel())
            if len(self.point.bends):
                sums.append(np.tensordot(self.score_changes, pull, 2))
        return np.concatenate(sums)

    def outer_product(self, root: Floats) -> Floats:
        """Σ Jᵀ V J, from a root (m, m, n) of V."""
        if len(root) == 1:
            return gram(self.jacobian(root[0]))
        return self.weighted_square(np.einsum("abn,cbn->acn", root, root))

    def weighted_square(self, variance: Floats) -> Floats:
        """Σ Jᵀ V J, from V (m, m, n). Each output's coefficients move that output alone, which saves work."""
        if len(variance) == 1:
            return self.outer_product(np.sqrt(variance))
        point, (width, n), link = self.point, self.features.shape, self.point.coefficients.size
        total, inner = np.zeros((point.size, point.size)), np.empty((point.size - link, n))
        for output, unit in enumerate(np.eye(len(variance))):
            own = slice(output * width, (output + 1) * width)
            later = (variance[output, output:, None] * self.features).reshape(-1, n)
            total[own, own.start : link] = self.features @ later.T
            total[own, link:] = self.features @ self._fill_inner(variance[output], inner).T
            total[link:, link:] += (
                self._fill_inner(np.outer(unit, np.ones(n)), np.empty_like(inner)) @ inner.T
            )
        return np.triu(total) + np.triu(total, 1).T


class Local(Predicted):
    """The same for rows of known class. `loss`, `residual` and `variance` are for one observation."""

    def __init__(self, point: Point, block: Block, floor: float = CERTAINTY) -> None:
        """`floor` is added to the variances."""
        super().__init__(point, block)
        self.weight, self.family = block.weight, point.form.family
        self.loss, self.residual, self.variance = self.family.moments(self.eta, block.label, floor)

    @classmethod
    def shared(cls, point: Point, block: Block) -> "Local":
        """The block keeps the last one, since several moves look at the same model in turn."""
        if not (block.latest and block.latest[0].point is point):
            block.latest[:] = [cls(point, replace(block, latest=[]))]
        return block.latest[0]

    @cached_property
    def expected(self) -> Floats:
        """(m, n): the mean of the class's contrasts."""
        return self.block.observed(self.family) - self.residual

    @cached_property
    def single(self) -> Floats:
        """`coded` in single precision, which is twice as fast, and enough to choose what is worth a fit."""
        return self.coded.astype(SINGLE)

    @property
    def mean_variance(self) -> Floats:
        """(n,): the residuals' variance, averaged over the outputs."""
        return np.einsum("aan->n", self.variance) / len(self.variance)


def slope_moments(slope: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The weighted mean (m, free) of a link's `slope` (m, free, n), and its covariance (free, free)."""
    mean = np.average(slope, axis=2, weights=weight)
    varying = slope - mean[:, :, None]
    return mean, np.einsum("ajn,akn->jk", varying * (weight / weight.sum()), varying)


@dataclass(frozen=True, eq=False)
class Expansion:
    """The negative log-likelihood at a point, with its gradient and Gauss–Newton Hessian."""

    point: Point
    loss: float
    gradient: Floats
    information: Floats
    saturation: float = 0.0
    """How fast the information on the directions falls as the link steepens: 0 if flat, 1 for a step."""

    @classmethod
    def of(cls, point: Point, sums: Sums) -> "Expansion":
        """From the sum of `expansion_sums` over the rows."""
        (loss, saturation, steepness), gradient, information = sums
        return cls(point, float(loss), gradient, information, float(saturation / (steepness + TINY)))


def expansion_sums(point: Point, block: Block) -> Sums:
    local = Local(point, block)
    sums, variance = np.array([local.weight.dot(local.loss), 0.0, 0.0]), local.variance * local.weight
    if point.moves:
        # The mean of η · tanh(η / 2) over the rows that inform the directions.
        pulled = np.einsum("abn,bkn->akn", variance, local.slope) * local.slope
        steepness = pulled.reshape(-1, len(local.loss))
        sums[1:] = 2 * steepness.dot((local.eta * local.expected).T).sum(), steepness.sum()
    return sums, -local.summed(local.weight * local.residual), local.weighted_square(variance)
