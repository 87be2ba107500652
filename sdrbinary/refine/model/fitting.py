"""Fit a model by damped Gauss–Newton, with the prior's variances updated after each step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import NEGLIGIBLE
from sdrbinary.core.sample import Floats
from sdrbinary.refine.model.laplace import Laplace
from sdrbinary.refine.model.likelihood import Expansion, expansion_sums
from sdrbinary.refine.model.parameters import Form, Point
from sdrbinary.refine.model.prior import Prior
from sdrbinary.refine.model.rows import Block, Rows

SETTLED_GAIN = 0.25
"""A fit has settled at a step that gains less than this, which seldom changes the order of two models."""
MOST_STEPS = 100
"""A fit that has not settled by then is creeping along a valley."""

Judge = Callable[[Laplace], float]


@dataclass(frozen=True, eq=False)
class Model:
    """A model on its way to the fit. It holds no row."""

    laplace: Laplace
    criterion: float
    gain: float
    """What the last step added to the criterion; before any, what the first is expected to gain."""
    steps: int = 0
    length: float = 1.0
    """The share of the Gauss–Newton step to try next."""
    pace: float = 1.0
    """The share of their step that the variances take. It halves at each fall, or two can swing for ever."""

    @classmethod
    def at(cls, expansion: Expansion, prior: Prior, total: float, judge: Judge) -> "Model":
        laplace = Laplace(expansion, prior, total)
        return cls(laplace, judge(laplace), laplace.decrement / 2)

    @property
    def point(self) -> Point:
        return self.laplace.point

    @property
    def form(self) -> Form:
        return self.laplace.point.form

    @property
    def prior(self) -> Prior:
        return self.laplace.prior

    @cached_property
    def d(self) -> int:
        return self.form.d

    @property
    def gap(self) -> float:
        """The squared length of the step that remains, in standard errors."""
        return self.laplace.decrement * self.length

    def trial(self) -> Point:
        return self.point.moved(self.length * self.laplace.step)

    def stepped(self, trial: Expansion | None, judge: Judge, *, learn: bool = True) -> "Model":
        """At `trial` if it lowers the objective, or else with a shorter step to try. None stays in place.

        With `learn`, the prior's variances move too.
        """
        laplace = self.laplace
        if trial is not None:
            start = laplace.objective(laplace.expansion)
            rise = laplace.objective(trial) - start
            if not rise < NEGLIGIBLE * abs(start):
                # The minimum of the parabola through the slope and the two values, within reason.
                shorter = self.gap / (self.gap + (rise if rise < self.gap else self.gap)) / 2
                return replace(self, gain=self.gain / 2, length=self.length * shorter, steps=self.steps + 1)
        expansion = trial or laplace.expansion
        prior = laplace.updated_prior(expansion.point, self.pace) if learn else laplace.prior
        moved = Laplace(expansion, prior, laplace.total)
        criterion = judge(moved)
        gain, length = criterion - self.criterion, min(2 * self.length, 1.0)
        pace = self.pace / 2 if gain < -SETTLED_GAIN else self.pace
        return Model(moved, criterion, gain, self.steps + 1, length, pace)


def expansions(rows: Rows, points: list[Point]) -> list[Expansion]:
    """At each of the points, in one pass."""
    functions: list[Callable[[Block], Sums]] = [partial(expansion_sums, point) for point in points]
    return list(map(Expansion.of, points, rows.sum_each(functions)))


def step_all(rows: Rows, models: list[Model], judge: Judge, tolerances: list[float]) -> list[Model]:
    """One step of each, in one pass. Where the step is under its tolerance, only the variances move."""
    moving = [model for model, tolerance in zip(models, tolerances, strict=True) if model.gap > tolerance]
    trials = dict(zip(moving, expansions(rows, [model.trial() for model in moving]), strict=True))
    return [model.stepped(trials.get(model), judge) for model in models]


def is_settled(model: Model, tolerance: float) -> bool:
    return model.steps > 0 and abs(model.gain) <= tolerance and model.gap <= 2 * tolerance


def fit_model(rows: Rows, point: Point, prior: Prior, judge: Judge, tolerance: float = SETTLED_GAIN) -> Model:
    """From one start, until a step moves the criterion by under `tolerance`."""
    model = Model.at(expansions(rows, [point])[0], prior, rows.total, judge)
    while model.steps < MOST_STEPS and not is_settled(model, tolerance):
        (model,) = step_all(rows, [model], judge, [tolerance])
    return model


def remaining_gap(model: Model, coarseness: float) -> float:
    """The model's gap over `coarseness`; or if more, the mean squared step of a loading in standard errors.

    So a tall table's loadings are as exact as their errors, while its link need not creep along a valley.
    """
    laplace, point, gap = model.laplace, model.point, model.gap / coarseness
    if not point.moves or point.form.space.size == point.form.free:
        return gap
    step = laplace.step[point.direction_block].reshape(point.form.free, -1)
    tilt = step - step @ laplace.dual @ point.directions.T
    return max(
        gap, model.length * float(np.mean(tilt**2 / (np.sum(laplace.tilt_root**2, axis=0) + NEGLIGIBLE**2)))
    )


def converged(
    rows: Rows, model: Model, judge: Judge, tolerance: float, coarseness: float, steps: int
) -> Model:
    """The fit under the prior as it stands, until its `remaining_gap` is under `tolerance`."""
    for _ in range(steps):
        if remaining_gap(model, coarseness) <= tolerance:
            break
        model = model.stepped(expansions(rows, [model.trial()])[0], judge, learn=False)
    return model


def flat_point(form: Form, directions: Floats, intercept: Floats) -> Point:
    """With a level link."""
    coefficients = np.zeros((len(intercept), form.n_features))
    coefficients[:, form.free] = intercept
    return Point(form, coefficients, directions, np.zeros(form.n_bends))
