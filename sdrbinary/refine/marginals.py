"""An increasing curve for each numeric predictor, learned with the likelihood, (R11)."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtri

from sdrbinary.core.progress import Report
from sdrbinary.core.sample import Floats, Ints, Sample, stride
from sdrbinary.refine import control
from sdrbinary.refine.columns import Columns, Curves
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.space import sum_over_blocks
from sdrbinary.refine.prepared import Found, Prepared

_LEVELS = np.array([0, 1, 3, 8, 16, 27, 38, 50, 62, 73, 84, 92, 97, 99, 100]) / 100
"""The quantiles at which a curve may bend."""
_WAVES = np.arange(1, 5)


@dataclass(frozen=True, eq=False)
class Bend:
    """The log slope of each piece of one column's curve is ``shapes @ weights``."""

    knots: Floats
    shapes: Floats
    """(pieces, 1 + waves): the one that makes the column normal, then cosines of the rank."""
    weights: Floats

    @classmethod
    def of(cls, column: Floats, weight: Floats, bent: float) -> "Bend":
        values, place = np.unique(column, return_inverse=True)
        mass = np.bincount(place, weight) / weight.sum()
        rank = np.cumsum(mass) - mass / 2
        at = np.unique(np.minimum(np.searchsorted(rank, _LEVELS), len(rank) - 1))
        knots, rank = values[at], rank[at]
        to_normal = np.log(np.diff(ndtri(rank)) / np.diff(knots))
        waves = np.cos(np.pi * np.outer(rank[1:] + rank[:-1], _WAVES) / 2) / _WAVES
        shapes = np.column_stack([to_normal, waves])
        return cls(knots, shapes - shapes.mean(axis=0), bent * np.eye(1, shapes.shape[1])[0])

    @property
    def rises(self) -> Floats:
        return np.diff(self.knots) * np.exp(self.shapes @ self.weights)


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
        information -= shared.T @ shared
        step = (
            _posterior_mean(information, score - model.laplace.step @ cross + information @ weights) - weights
        )
        moved = (weights + step / max(1.0, np.abs(step).max())).reshape(len(moving), -1)
        bends = {int(j): replace(self.bends[j], weights=new) for j, new in zip(moving, moved, strict=True)}
        return replace(self, bends=self.bends | bends)


def _posterior_mean(information: Floats, target: Floats) -> Floats:
    """Of weights with the log-likelihood targetᵀw − wᵀ information w / 2, under the prior of most evidence.

    The prior has three scales: of a move towards normality that all columns share, of each one's own, and of
    the waves. Where the data ask for no bend, all three are zero. The last two must win by a margin, since
    on a small table their many weights fit noise.
    """
    to_normal, candidates = np.arange(len(target)) % (1 + len(_WAVES)) == 0, []
    for common, own, waves in control.BEND * np.array(list(itertools.product([0, 1], *[[0, 1 / 3, 1]] * 2))):
        root = np.column_stack([common * to_normal, np.diag(np.where(to_normal, own, waves))])
        factor = cho_factor(root.T @ information @ root + np.eye(root.shape[1]), check_finite=False)
        mean = root @ cho_solve(factor, target @ root, check_finite=False)
        price = control.MARGIN * np.count_nonzero([own, waves])
        candidates.append((target @ mean / 2 - np.log(factor[0].diagonal()).sum() - price, mean))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def skewed_columns(sample: Sample, candidates: Ints) -> tuple[int, ...]:
    x = sample.x[:: stride(len(sample.x), 10 * control.SEARCH_ROWS), candidates]
    x = x - x.mean(axis=0)
    return tuple(candidates[np.abs(np.mean(x**3, axis=0)) > 1.5 * np.mean(x**2, axis=0) ** 1.5].tolist())


def search_with_curves(
    sample: Sample, prepared: Prepared, search: Callable[[Prepared], Found], report: Report
) -> tuple[Prepared, Found]:
    """Search along straight and along nearly normal columns, learn the curves from the better, and repeat.

    A search along straight columns spends directions on straightening them, and leaves the curves nothing.
    """

    def learned(marginals: Marginals, prepared: Prepared, model: Model) -> tuple[Marginals, Prepared, Model]:
        for _ in range(control.BEND_STEPS if model.d else 0):
            marginals = marginals.improved(model.refreshed(), prepared.columns)
            prepared = prepared.along(sample, marginals.curves)
            moves = prepared.moves(report).on(prepared.sample)
            model = moves.on_terms(model, moves.rows(model.space.terms))
        return marginals, prepared, model

    trials = []
    for bent in (0.0, control.BEND):
        marginals = Marginals.initial(sample, prepared.columns, bent)
        trials.append((marginals, along := prepared.along(sample, marginals.curves), search(along)))
    marginals, prepared, found = max(trials, key=lambda trial: trial[2].model.criterion)
    marginals, prepared, model = learned(marginals, prepared, found.model)
    again = search(prepared)
    if again.model.d != model.d or again.model.criterion > model.criterion:
        _, prepared, model = learned(marginals, prepared, again.model)
    return prepared, replace(again, model=model, best=model)
