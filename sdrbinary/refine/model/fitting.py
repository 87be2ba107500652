"""Fit one model by damped Gauss–Newton, with the prior's variances updated after each step."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.refine import control
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.criterion import Criterion
from sdrbinary.refine.model.laplace import Laplace
from sdrbinary.refine.model.likelihood import Expansion, Predicted, expand, is_costly
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.prior import Prior
from sdrbinary.refine.model.space import Rows, Space, sum_over_blocks


@dataclass(frozen=True, eq=False)
class Model:
    laplace: Laplace
    criterion: float

    @property
    def data(self) -> Rows:
        return self.laplace.data

    @property
    def space(self) -> Space:
        return self.laplace.data.space

    @property
    def point(self) -> Point:
        return self.laplace.expansion.point

    @property
    def prior(self) -> Prior:
        return self.laplace.prior

    @property
    def loss(self) -> float:
        return self.laplace.expansion.loss

    @property
    def d(self) -> int:
        return self.point.basis.d

    @property
    def free(self) -> int:
        return self.point.basis.free

    @property
    def is_refinable(self) -> bool:
        """Whether it is on its own columns, and small enough to try smooths and other priors on."""
        return self.space.axes is None and self.point.size <= control.MOST_LOADINGS / 2

    def refreshed(self) -> "Model":
        """With the exact Hessian of its own point, which errors need, and so do sums netted against it."""
        if self.laplace.expansion.age == 0:
            return self
        return Model(Laplace(expand(self.data, self.point), self.prior, self.data), self.criterion)

    @cached_property
    def free_loadings(self) -> Floats:
        """(q, free), with scores of unit covariance."""
        return self.space.to_columns(self.point.directions)

    @cached_property
    def loadings(self) -> Floats:
        """(q, d): those, then the column of each smooth."""
        columns = np.arange(self.space.n_columns)[:, None] == self.point.basis.smoothed
        return np.hstack([self.free_loadings, columns])


def slack(data: Rows) -> float:
    """How many times more coarsely than on a small table the search may work: a step costs that much more."""
    return max(
        1.0, len(data.sample.x) / control.SEARCH_ROWS, (6 * data.space.size / control.MOST_LOADINGS) ** 1.5
    )


def fit_model(
    start: Laplace, criterion: Criterion, *, steps: int | None = None, rival: float = -math.inf
) -> Model:
    """Climb from `start`, and give up once the criterion `rival` is out of reach."""
    laplace, data, judge = start, start.data, criterion.on(start.data.space)
    value, gain, tolerance = judge(laplace), laplace.decrement / 2, control.TOLERANCE * slack(data)
    for step in range(control.STEPS if steps is None else steps):
        if step > 0 and gain <= tolerance and laplace.decrement <= control.PATIENCE * tolerance:
            break
        # Before the first step, the prior's variances have all their gain still to come.
        if value + control.PATIENCE * gain + (control.MARGIN if step else control.DECISIVE) < rival:
            break
        expansion = laplace.descend() if laplace.decrement > tolerance else laplace.expansion
        prior = laplace.prior.updated(expansion.point, data.space, laplace.freedom, laplace.charge)
        laplace = Laplace(expansion, prior, data)
        gain, value = abs((new := judge(laplace)) - value), new
    return Model(laplace, value)


def converged(model: Model, tolerance: float, steps: int) -> tuple[Model, float]:
    """The fit under the prior as it stands, and its gap: the squared step that remains, in standard errors.

    Where Gauss–Newton understates the curvature, twice the last step's actual gain is the better measure.
    """
    laplace, gap = model.laplace, model.laplace.decrement
    for _ in range(steps):
        if gap <= tolerance:
            break
        expansion = laplace.descend()
        gain = laplace.objective(laplace.expansion) - laplace.objective(expansion)
        laplace = Laplace(expansion, laplace.prior, laplace.data)
        gap = min(laplace.decrement, 2 * gain)
    return Model(laplace, model.criterion), gap


def at_point(data: Rows, point: Point, prior: Prior) -> Laplace:
    return Laplace(expand(data, point, rough=is_costly(data, point)), prior, data)


def flat_point(data: Rows) -> Point:
    """No direction, and the base rates."""
    sample = data.sample
    coefficients = np.zeros(
        (data.family.n_outputs, 1 + (0 if sample.adjust is None else sample.adjust.shape[1]))
    )
    coefficients[:, 0] = data.family.predictor_of(sample.class_shares)
    if sample.offset is not None:
        coefficients[:, 0] -= sample.weight @ sample.offset / sample.total
    return Point(LinkBasis.of(0, curved=False), coefficients, np.empty((data.space.size, 0)))


def first_links(
    data: Rows, starts: list[Floats], basis: LinkBasis, prior: Prior, guide: Model
) -> list[Point]:
    """A link along each start, by one weighted least-squares step from the fit of `guide`; the best first."""
    sample, (outputs, n_adjusting) = data.sample, guide.point.adjust.shape
    blanks = [Point(basis, np.zeros((outputs, basis.size + n_adjusting)), start, True) for start in starts]

    def of_block(rows: slice) -> tuple[Floats, ...]:
        covariates, weight = sample.covariates.take(rows), sample.weight[rows]
        eta = Predicted(guide.point, guide.data.coordinates(rows), covariates).eta
        # The floor holds the link near the guide's in rows of which that is sure, where it could run wild.
        _, residual, root = data.family.fit(eta, sample.label[rows], control.LINK_FLOOR)
        along = [Predicted(blank, data.coordinates(rows), covariates) for blank in blanks]
        working = residual + np.einsum("abn,bn->an", root, np.einsum("abn,an->bn", root, eta - along[0].eta))
        return (
            np.array([-local.summed(weight * working) for local in along]),
            np.array([local.outer_product(root * np.sqrt(weight)) for local in along]),
        )

    sums = zip(blanks, *sum_over_blocks(len(sample.x), of_block), strict=True)
    steps = [
        Laplace(Expansion(blank, 0.0, gradient, information, 0.0), prior, data)
        for blank, gradient, information in sums
    ]
    steps.sort(key=lambda laplace: -laplace.decrement)
    return [
        replace(laplace.expansion.point.moved(laplace.step, data.space), directions_fixed=False)
        for laplace in steps
    ]
