"""An increasing curve for each numeric predictor, (R11), and what a fitted model says of its shape."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtri, softmax

from sdrbinary.core.sample import Floats, Ints, Sample, stride
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.refine import control
from sdrbinary.refine.columns import Columns, Curves
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.smooths import quantile_knots
from sdrbinary.refine.model.space import sum_over_blocks

_ORDERS = np.arange(1, 5)
_SHAPES = 2 + len(_ORDERS)


@dataclass(frozen=True, eq=False)
class Bend:
    """The log slope of each piece of one column's curve is ``shapes @ weights``."""

    knots: Floats
    shapes: Floats
    """(pieces, 6): the one that makes the column normal, the one from there to uniform, then cosines."""
    weights: Floats

    @classmethod
    def of(cls, column: Floats, weight: Floats, bent: float) -> "Bend":
        knots, rank = quantile_knots(column, weight)
        to_normal = np.log(np.diff(ndtri(rank)) / np.diff(knots))
        to_uniform = np.log(np.diff(rank) / np.diff(ndtri(rank)))
        cosines = np.cos(np.pi * np.outer(rank[1:] + rank[:-1], _ORDERS) / 2) / _ORDERS
        shapes = np.column_stack([to_normal, to_uniform, cosines])
        return cls(knots, shapes - shapes.mean(axis=0), bent * np.eye(_SHAPES)[0])

    def along(self, column: Floats, heights: Floats) -> Floats:
        """(any, n): the functions that have these `heights` (any, knots)."""
        return np.array([np.interp(column, self.knots, row) for row in heights])

    def derivatives(self, values: Floats, column: Floats, share: Floats) -> Floats:
        """(shapes, knots): of the curve's `values` in its weights, with its mean and variance held."""
        raw = np.pad(np.cumsum(np.diff(values) * self.shapes.T, axis=1), ((0, 0), (1, 0)))
        changes, curve = self.along(column, raw), np.interp(column, self.knots, values)
        return raw - (changes @ share)[:, None] - np.outer(changes @ (share * curve), values)


@dataclass(frozen=True, eq=False)
class Marginals:
    sample: Sample
    bends: dict[int, Bend]

    @classmethod
    def initial(cls, sample: Sample, columns: Columns, bent: float) -> "Marginals":
        """`bent` of the way from straight lines to the curves that make the columns normal."""
        x = np.clip(sample.x, columns.recoding.lower, columns.recoding.upper)
        return cls(
            sample, {int(j): Bend.of(x[:, j], sample.weight, bent) for j in np.flatnonzero(columns.numeric)}
        )

    @property
    def curves(self) -> Curves:
        """Each gives its column mean 0 and variance 1."""
        curves, share = {}, self.sample.weight / self.sample.total
        for column, bend in self.bends.items():
            values = np.r_[0.0, np.cumsum(np.diff(bend.knots) * np.exp(bend.shapes @ bend.weights))]
            along = np.interp(self.sample.x[:, column], bend.knots, values)
            mean = share @ along
            curves[column] = bend.knots, (values - mean) / np.sqrt(share @ (along - mean) ** 2)
        return curves

    def improved(self, model: Model, columns: Columns) -> "Marginals":
        """By a step towards the posterior mean, of at most one in any weight."""
        if (bending := Bending.of(self, model, columns)) is None:
            return self
        steps = bending.posterior(model)[0].reshape(-1, _SHAPES)
        steps /= max(1.0, np.abs(steps).max())
        moved = {
            int(j): replace(self.bends[j], weights=self.bends[j].weights + step)
            for j, step in zip(bending.moving, steps, strict=True)
        }
        return replace(self, bends=self.bends | moved)


@dataclass(frozen=True, eq=False)
class Bending:
    """The weights of the curves, as further parameters of a model."""

    marginals: Marginals
    moving: Ints
    """The columns in use, but for those with a smooth, which does all that their curve could."""
    index: Floats
    """(moving, free): their loadings."""
    derivatives: list[Floats]

    @classmethod
    def of(cls, marginals: Marginals, model: Model, columns: Columns) -> "Bending | None":
        index, sample = columns.to_recoded(model.free_loadings), marginals.sample
        size = np.sum(index**2, axis=1)
        size[model.point.basis.smoothed] = 0.0
        moving = np.array([j for j in marginals.bends if size[j] > 0], dtype=np.intp)
        moving = moving[np.argsort(-size[moving])[: control.MOST_LOADINGS // 10]]
        rows = slice(None, None, stride(len(sample.x), 10 * control.SEARCH_ROWS))
        share = sample.weight[rows] / sample.weight[rows].sum()
        derivatives = [
            marginals.bends[j].derivatives(columns.recoding.curves[j][1], sample.x[rows, j], share)
            for j in moving
        ]
        return cls(marginals, moving, index[moving], derivatives) if derivatives else None

    def changes(self, rows: slice) -> Floats:
        """(moving, shapes, rows): the derivatives of the curved columns."""
        x, bends = self.marginals.sample.x[rows], self.marginals.bends
        return np.array(
            [bends[j].along(x[:, j], each) for j, each in zip(self.moving, self.derivatives, strict=True)]
        )

    def jacobian(self, local: Local, changes: Floats, along: Floats) -> Floats:
        """(weights, rows): as `Local.jacobian`."""
        pull = self.index @ np.einsum("an,akn->kn", along, local.slope)
        return (changes * pull[:, None]).reshape(-1, len(local.weight))

    def posterior(self, model: Model) -> tuple[Floats, Floats]:
        """The step to the weights' mean, and the covariance's root for the model's parameters, then them."""

        def of_block(rows: slice) -> tuple[Floats, ...]:
            local, changes = Local(model.data, model.point, rows), self.changes(rows)
            roots = (local.root * np.sqrt(local.weight)).transpose(1, 0, 2)
            own = [self.jacobian(local, changes, root) for root in roots]
            return (
                self.jacobian(local, changes, local.residual) @ local.weight,
                np.sum([part @ part.T for part in own], axis=0),
                np.sum(
                    [local.jacobian(root) @ part.T for root, part in zip(roots, own, strict=True)], axis=0
                ),
            )

        score, information, cross = sum_over_blocks(len(model.data.sample.x), of_block)
        given, shared = model.laplace.root, model.laplace.root @ cross
        information -= shared.T @ shared
        weights = np.concatenate([self.marginals.bends[j].weights for j in self.moving])
        mean, root = _averaged(information, score - model.laplace.step @ cross + information @ weights)
        return mean - weights, np.block([[given, np.zeros_like(shared)], [-root @ shared.T @ given, root]])


def _averaged(information: Floats, target: Floats) -> tuple[Floats, Floats]:
    """The mean of the weights and their covariance's root, averaged over their prior scales by evidence.

    The first shape, or the first two, may have a weight that all columns share. Each column may add its own
    to the first, and to the cosines.
    """
    shape, fits = np.arange(len(target)) % _SHAPES, []
    scales = control.BEND * np.array([0, 1 / 3, 1])
    for common, own, cosines in itertools.product(range(3), scales, scales):
        alone = np.diag(np.select([shape == 0, shape > 1], [own, cosines]))
        root = np.column_stack([control.BEND * (shape[:, None] == np.arange(common)), alone])
        root = root.T[root.any(axis=0)]
        factor = np.linalg.cholesky(root @ information @ root.T + np.eye(len(root)))
        root = solve_triangular(factor, root, lower=True, check_finite=False) if root.size else root
        mean, price = (
            (root @ target) @ root,
            control.BEND_PRICE * np.count_nonzero([own, cosines, common > 1]),
        )
        fits.append((target @ mean / 2 - np.log(factor.diagonal()).sum() - price, mean, root))
    evidence, means, roots = zip(*fits, strict=True)
    shares = softmax(evidence)
    mean = shares @ np.array(means)
    parts = [
        np.sqrt(share) * np.vstack([root, own - mean])
        for share, own, root in zip(shares, means, roots, strict=True)
        if share > 1e-3
    ]
    spectrum = Spectrum.of_factor(np.vstack(parts))
    return mean, (spectrum.vectors * np.sqrt(spectrum.values)).T
