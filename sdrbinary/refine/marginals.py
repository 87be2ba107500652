"""An increasing curve for each numeric predictor, learned with the likelihood, (R11)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.refine import control
from sdrbinary.refine.columns import Columns, Curves, Recoding
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.space import sum_over_blocks

_LEVELS = np.array([0, 1, 3, 8, 16, 27, 38, 50, 62, 73, 84, 92, 97, 99, 100]) / 100
"""The quantiles at which a curve may bend."""
_WAVES = np.arange(1, 5)


@dataclass(frozen=True, eq=False)
class Bend:
    """The log slope of each piece of one column's curve is ``shapes @ weights``, with weights N(0, 1)."""

    knots: Floats
    shapes: Floats
    """(pieces, 1 + waves): the one that makes the column normal, then cosines of the rank."""
    weights: Floats

    @classmethod
    def of(cls, column: Floats, weight: Floats) -> "Bend":
        values, place = np.unique(column, return_inverse=True)
        mass = np.bincount(place, weight) / weight.sum()
        rank = np.cumsum(mass) - mass / 2
        at = np.unique(np.minimum(np.searchsorted(rank, _LEVELS), len(rank) - 1))
        knots, rank = values[at], rank[at]
        to_normal = np.log(np.diff(ndtri(rank)) / np.diff(knots))
        waves = np.cos(np.pi * np.outer(rank[1:] + rank[:-1], _WAVES) / 2) / _WAVES
        shapes = np.column_stack([control.TO_NORMAL * to_normal, control.WAVINESS * waves])
        start = np.eye(1, shapes.shape[1])[0] * control.FIRST_BEND / control.TO_NORMAL
        return cls(knots, shapes - shapes.mean(axis=0), start)

    @property
    def rises(self) -> Floats:
        return np.diff(self.knots) * np.exp(self.shapes @ self.weights)


@dataclass(frozen=True, eq=False)
class Marginals:
    sample: Sample
    bends: dict[int, Bend]

    @classmethod
    def initial(cls, sample: Sample, columns: Columns) -> "Marginals":
        """Part of the way to normal columns, from where a search needs no directions to straighten them."""
        x = _fenced(sample.x, columns.recoding)
        return cls(sample, {int(j): Bend.of(x[:, j], sample.weight) for j in np.flatnonzero(columns.numeric)})

    @property
    def curves(self) -> Curves:
        """Each gives its column mean 0 and variance 1."""
        curves, share = {}, self.sample.weight / self.sample.total
        for column, bend in self.bends.items():
            values = np.r_[0.0, np.cumsum(bend.rises)]
            along = np.interp(self.sample.x[:, column], bend.knots, values)
            mean = share @ along
            curves[column] = bend.knots, (values - mean) / np.sqrt(share @ (along - mean) ** 2)
        return curves

    def improved(self, model: Model, columns: Columns) -> "Marginals":
        """After a Gauss–Newton step in the weights, net of what the model's own parameters can do.

        `model` is fitted to all rows in `columns`, which follow the present curves.
        """
        index, curves = columns.to_recoded(model.loadings), columns.recoding.curves
        size = np.sum(index**2, axis=1)
        moving: Ints = np.array([j for j in self.bends if size[j] > 0], dtype=np.intp)
        moving = moving[np.argsort(-size[moving])[: control.MOST_LOADINGS // 10]]
        if len(moving) == 0:
            return self

        def derivatives(column: int, rows: slice) -> Floats:
            bend, x = self.bends[column], self.sample.x[rows, column]
            rises = np.diff(curves[column][1])[:, None] * bend.shapes
            return np.array([np.interp(x, bend.knots, np.r_[0.0, np.cumsum(rise)]) for rise in rises.T])

        def of_block(rows: slice) -> tuple[Floats, ...]:
            local = Local(model.data, model.point, rows)
            changes = np.array([derivatives(column, rows) for column in moving])

            def jacobian(along: Floats) -> Floats:
                pull = index[moving] @ np.einsum("an,akn->kn", along, local.slope)
                return (changes * pull[:, None]).reshape(-1, len(local.weight))

            roots = (local.root * np.sqrt(local.weight)).transpose(1, 0, 2)
            own = [jacobian(root) for root in roots]
            return (
                jacobian(local.residual) @ local.weight,
                np.sum([part @ part.T for part in own], axis=0),
                np.sum(
                    [local.jacobian(root) @ part.T for root, part in zip(roots, own, strict=True)], axis=0
                ),
            )

        score, information, cross = sum_over_blocks(len(self.sample.x), of_block)
        shared = model.laplace.root @ cross
        weights = np.concatenate([self.bends[column].weights for column in moving])
        hessian = information - shared.T @ shared + np.eye(len(weights))
        step = np.linalg.solve(hessian, score - model.laplace.step @ cross - weights)
        moved = (weights + step / max(1.0, np.abs(step).max())).reshape(len(moving), -1)
        bends = {int(j): replace(self.bends[j], weights=new) for j, new in zip(moving, moved, strict=True)}
        return replace(self, bends=self.bends | bends)


def _fenced(x: Floats, recoding: Recoding) -> Floats:
    return np.clip(x, recoding.lower, recoding.upper)


def skewed_columns(sample: Sample, candidates: Ints) -> tuple[int, ...]:
    x = sample.x[:: 1 + len(sample.x) // (10 * control.SEARCH_ROWS), candidates]
    x = x - x.mean(axis=0)
    return tuple(candidates[np.abs(np.mean(x**3, axis=0)) > 1.5 * np.mean(x**2, axis=0) ** 1.5].tolist())
