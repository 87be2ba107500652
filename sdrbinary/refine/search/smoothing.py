"""The moves that add and drop a direction that is a single column, with a smooth of its own."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from sdrbinary.core.sample import Floats, Ints, stride
from sdrbinary.refine import control
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.smooths import Smooth, waves
from sdrbinary.refine.search.moves import Moves
from sdrbinary.refine.search.promise import SCALES, promise_of_features
from sdrbinary.refine.search.starts import Residuals, promising_terms

_MOST_CANDIDATES = 60
_WIDEST = 10.0
"""The largest prior variance at which a new smooth is tried."""


@dataclass(frozen=True, eq=False)
class Smoothing:
    moves: Moves
    known: dict[int, Smooth] = field(default_factory=dict)

    def _smooth(self, column: int) -> Smooth:
        if column not in self.known:
            sample = self.moves.predictors.sample
            rows = slice(None, None, stride(len(sample.x), 10 * control.SEARCH_ROWS))
            self.known[column] = Smooth.of(column, sample.x[rows, column], sample.weight[rows])
        return self.known[column]

    def _candidates(self, model: Model) -> Ints:
        """Of too many, those with the largest loadings and the most promising outside the model."""
        numeric, term = self.moves.criterion.smoothable, self.moves.sample.term
        is_inside = np.isin(term, model.space.terms)
        columns = np.flatnonzero(numeric & (~is_inside | model.space.holds(model.d + 1)))
        if len(columns) > _MOST_CANDIDATES:
            inside = columns[is_inside[columns]]
            largest = inside[np.argsort(-np.sum(model.loadings[inside] ** 2, axis=1))[:_MOST_CANDIDATES]]
            promising = np.isin(term, promising_terms(Residuals(model), numeric)[0])
            columns = np.r_[largest, np.flatnonzero(numeric & promising)]
        return np.setdiff1d(columns, model.point.basis.smoothed)

    def _price_of_another(self, model: Model, present: int) -> float:
        left = self.moves.criterion.smoothable[model.space.columns].sum() - present
        return control.DIRECTION_PRICE + math.log(max(left, 1) / (present + 1))

    def with_one_more(self, model: Model, rival: float) -> Model | None:
        """None if no column promises to pay for a smooth, or to bring the criterion near `rival`."""
        moves, present = self.moves, len(model.point.basis.smooths)
        if not model.is_refinable or present >= control.MOST_SMOOTHS or not moves.criterion.smoothable.any():
            return None
        if not (smooths := [self._smooth(int(column)) for column in self._candidates(model)]):
            return None

        def features(_: Local, rows: slice) -> Floats:
            return waves(np.array([each.position(moves.sample.x[rows, each.column]) for each in smooths]))

        fit, occam = promise_of_features(model, features, _WIDEST, control.SMOOTH_AMPLITUDE)
        terms = moves.sample.term[[smooth.column for smooth in smooths]]
        is_outside = ~np.isin(terms, model.space.terms)
        gains = fit - moves.criterion.design_effects[terms, None] * occam
        gains -= math.log(len(smooths)) * is_outside[:, None]
        best, scale = np.unravel_index(gains.argmax(), gains.shape)
        gain = gains.max() - self._price_of_another(model, present)
        if gain < -1 or model.criterion + control.PATIENCE * max(gain, 0) + control.MARGIN < rival:
            return None
        if is_outside[best]:
            model = moves.on_terms(model, moves.rows(np.union1d(model.space.terms, terms[best])))
        if not model.space.holds(model.d + 1):
            return None
        point = model.point.with_smooth(smooths[best])
        logs = np.r_[model.prior.smooth_variances, math.log(_WIDEST * SCALES[scale])]
        found = moves.fit(model.data, point, model.prior.with_smooth_variances(logs))
        return moves.with_best_link(found) if point.basis.degree and found.free == 1 else found

    def with_one_fewer(self, model: Model) -> Model | None:
        """Without the weakest smooth, where the Savage–Dickey ratio says that it may not be missed."""
        point, basis = model.point, model.point.basis
        root = model.laplace.root[:, : point.coefficients.size].reshape(-1, *point.coefficients.shape)

        def need(k: int) -> float:
            own = basis.of_smooth(k)
            scale = np.sqrt(model.laplace.precision[own])
            values, part = (
                (point.link[:, own] * scale).ravel(),
                (root[:, :, own] * scale).reshape(len(root), -1),
            )
            covariance = part.T @ part
            return float(values @ np.linalg.solve(covariance, values) + np.linalg.slogdet(covariance)[1]) / 2

        needs = [need(k) for k in range(len(basis.smooths))]
        if not needs or min(needs) > self._price_of_another(model, len(needs) - 1):
            return None
        weakest = int(np.argmin(needs))
        fewer = replace(basis, smooths=basis.smooths[:weakest] + basis.smooths[weakest + 1 :])
        prior = model.prior.with_smooth_variances(np.delete(model.prior.smooth_variances, weakest))
        return self.moves.on_basis(model, fewer, prior)
