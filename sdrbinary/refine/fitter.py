"""Fitting on one set of rows: from several starts, and over neighbouring sets of predictors."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.refine.likelihood import Point
from sdrbinary.refine.model import Model, fit_model, start_model
from sdrbinary.refine.score_tests import score_tests
from sdrbinary.refine.selection import larger_set, log_set_prior, smaller_set, terms_of
from sdrbinary.refine.space import Predictors, Rows, Space
from sdrbinary.refine.starts import is_new

_COSTLY_STEP = 4e8
"""Rows × loadings². Past this, a heat lasts one step."""
_HEAT_STEPS = 3
_CLOSE = 3.0
_HOPELESS = 4.0
"""In log evidence: how far a runner-up may trail in the heat, and how far the winner may finish behind its
rival, for the runner-up to get a turn."""
_OVERWHELMING = 1e-6
_MAX_JOINT_LOADINGS = 400


class Fitter:
    """`sample` holds some or all of the rows of `predictors`."""

    def __init__(self, sample: Sample, predictors: Predictors) -> None:
        self.sample, self.predictors = sample, predictors
        self.n_terms = int(sample.term.max()) + 1

    @cached_property
    def everything(self) -> Rows:
        return Rows.of(self.sample, self.predictors.everything)

    def rows(self, space: Space) -> Rows:
        return self.everything if space.is_everything else Rows.of(self.sample, space)

    def rows_of_terms(self, terms: Ints) -> Rows:
        return self.rows(self.predictors.space(np.flatnonzero(np.isin(self.sample.term, terms))))

    def terms(self, model: Model) -> Ints:
        return terms_of(model, self.sample.term)

    def evidence(self, model: Model) -> float:
        """With the prior on the set of predictors."""
        return model.evidence + float(log_set_prior(len(self.terms(model)), self.n_terms))

    def null_model(self, data: Rows) -> Model:
        return start_model(data, np.empty((data.space.rank, 0)))

    def transplant(self, model: Model, data: Rows, steps: int = 30) -> Model:
        """Refit `model` on other predictors, from its own link and directions."""
        point = Point(data.space.frame(model.directions), model.point.basis, model.point.coefficients)
        freedom = np.maximum(model.prior.freedom + data.space.rank - model.space.rank, 1.0)
        return fit_model(data, point, replace(model.prior, freedom=freedom), steps=steps)

    def adopt(self, model: Model, fitted_on: Sample) -> Model:
        """Refit a model made on a subsample. Sampling by class shifted only its intercept."""
        coefficients = model.point.coefficients.copy()
        coefficients[model.d] += self.sample.log_odds - fitted_on.log_odds
        point = replace(model.point, coefficients=coefficients)
        return fit_model(self.rows(model.space), point, model.prior)

    def race(self, data: Rows, frames: list[Floats], rival: float = -math.inf) -> Model:
        """Give each start a few steps, and finish those that are still in the running."""
        frames = [frame for k, frame in enumerate(frames) if is_new(frame, frames[:k])]
        steps = 1 if len(self.sample.y) * frames[0].size ** 2 > _COSTLY_STEP else _HEAT_STEPS
        heat = sorted((start_model(data, frame, steps=steps) for frame in frames), key=lambda m: -m.evidence)
        leaders = [model for model in heat if model.evidence > heat[0].evidence - _CLOSE]
        finished: list[Model] = []
        for model in leaders:
            if len(finished) < 2 and is_new(model.point.frame, [other.point.frame for other in finished]):
                finished.append(fit_model(data, model.point, model.prior, rival=rival))
                if finished[-1].evidence < rival - _HOPELESS:
                    break
                rival = max(rival, finished[-1].evidence)
        return max(finished, key=lambda model: model.evidence)

    def settle(self, model: Model) -> Model:
        """Drop and add terms while the evidence rises."""
        moves: list[Callable[[Model], Ints | None]] = [
            lambda model: smaller_set(model, self.sample.term),
            lambda model: larger_set(self.rows(model.space), model),
        ]
        tried, idle = {self.terms(model).tobytes()}, 0
        for turn in range(16):
            terms = moves[turn % 2](model)
            idle += 1
            if terms is not None and terms.tobytes() not in tried:
                tried.add(terms.tobytes())
                data = self.rows_of_terms(terms)
                trial = self.transplant(model, data) if data.space.rank >= model.d else model
                if self.evidence(trial) > self.evidence(model):
                    model, idle = trial, 0
            if idle == 2:
                break
        return model

    def restore(self, model: Model) -> Model:
        """Take back dropped terms that are needed beyond doubt, singly or all together.

        Beside one dominant predictor, the prior expects large loadings, and the evidence can overlook a
        factor with many levels, or many small effects, however significant.
        """
        while model.d > 0 and not model.space.is_everything:
            data, inside = self.rows(model.space), self.terms(model)
            outside = np.setdiff1d(np.arange(self.n_terms), inside)
            statistic, df = score_tests(data, model, outside)
            wanted = outside[chdtrc(df, statistic) < _OVERWHELMING / len(outside)]
            if len(wanted) == 0 and self._needed_together(data, model, outside):
                wanted = outside
            if len(wanted) == 0:
                break
            trial = self.transplant(model, self.rows_of_terms(np.union1d(inside, wanted)))
            # One event in a rare category can fool a score test, but not the likelihood ratio.
            added = max(model.d * (trial.space.rank - model.space.rank), 1)
            if chdtrc(added, max(2 * (model.loss - trial.loss), 0.0)) > math.sqrt(_OVERWHELMING):
                break
            model = trial
        return model

    def _needed_together(self, data: Rows, model: Model, outside: Ints) -> bool:
        dropped = np.isin(self.sample.term, outside)
        if model.d * dropped.sum() > _MAX_JOINT_LOADINGS:
            return False
        as_one_term = replace(data, sample=replace(self.sample, term=dropped.astype(np.intp)))
        statistic, df = score_tests(as_one_term, model, np.array([1]))
        return bool(chdtrc(df, statistic)[0] < _OVERWHELMING)
