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
from sdrbinary.refine.model.likelihood import Expansion, Local, expand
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

    @cached_property
    def loadings(self) -> Floats:
        """(q, d), with scores of unit covariance."""
        return self.space.to_columns(self.point.directions)


def fit_model(
    start: Laplace,
    criterion: Criterion,
    *,
    steps: int | None = None,
    tol: float | None = None,
    rival: float = -math.inf,
) -> Model:
    """Climb from `start`, and give up once the criterion `rival` is out of reach."""
    laplace, tol, data = start, tol or control.TOLERANCE, start.data
    judge = criterion.on(data.space)
    value, gain = judge(laplace), 0.0
    for step in range(control.STEPS if steps is None else steps):
        if step > 0 and laplace.decrement <= tol and gain <= control.TOLERANCE:
            break
        hope = control.PATIENCE * max(gain, laplace.decrement / 2) + control.MARGIN * (3 if step == 0 else 1)
        if value + hope < rival:
            break
        expansion = laplace.descend() if laplace.decrement > tol / 10 else laplace.expansion
        # The updates can fall into cycles, which end as they shrink.
        damping = min(1.0, (control.STEPS / (step + 1)) ** 2)
        prior = laplace.prior.updated(expansion.point, data.space, laplace.freedom, laplace.charge, damping)
        laplace = Laplace(expansion, prior, data)
        gain, value = abs((new := judge(laplace)) - value), new
    return Model(laplace, value)


def at_point(data: Rows, point: Point, prior: Prior) -> Laplace:
    return Laplace(expand(data, point), prior, data)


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


def with_link(
    data: Rows, directions: Floats, basis: LinkBasis, prior: Prior, guide: Model
) -> tuple[Point, float]:
    """A first link along `directions`, by one weighted least-squares step from the fit of `guide`.

    Also the fall in the penalised loss that the step promises, up to a constant of the guide's.
    """
    blank = Point(
        basis, np.zeros((len(guide.point.link), basis.size + guide.point.adjust.shape[1])), directions, True
    )

    def of_block(rows: slice) -> tuple[Floats, ...]:
        known, local = Local(guide.data, guide.point, rows), Local(data, blank, rows)
        local.root, gap = known.root, known.eta - local.eta
        working = known.residual + np.einsum(
            "abn,bn->an", known.root, np.einsum("abn,an->bn", known.root, gap)
        )
        return -local.summed(known.weight * working), local.information(known.weight)

    gradient, information = sum_over_blocks(len(data.sample.x), of_block)
    laplace = Laplace(Expansion(blank, 0.0, gradient, information, 0.0), prior, data)
    return replace(blank.moved(laplace.step, data.space), directions_fixed=False), laplace.decrement / 2
