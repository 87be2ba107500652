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


def slack(data: Rows) -> float:
    """How many times more coarsely than on a small table the search may work: a step costs that much more."""
    return max(1.0, len(data.sample.x) / control.SEARCH_ROWS)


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


def converged(model: Model, tolerance: float, steps: int) -> Model:
    """Under the prior as it stands, until the squared step, in standard errors, is below `tolerance`."""
    laplace = model.laplace
    for _ in range(steps):
        if laplace.decrement <= tolerance or (expansion := laplace.descend()) is laplace.expansion:
            break
        laplace = Laplace(expansion, laplace.prior, laplace.data)
    return Model(laplace, model.criterion)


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
        # The floor holds the link near the guide's in rows of which that is sure, where it could run wild.
        local.root, gap = (
            known.root + control.LINK_FLOOR * np.eye(len(known.root))[:, :, None],
            known.eta - local.eta,
        )
        working = known.residual + np.einsum(
            "abn,bn->an", local.root, np.einsum("abn,an->bn", local.root, gap)
        )
        return -local.summed(known.weight * working), local.information(known.weight)

    gradient, information = sum_over_blocks(len(data.sample.x), of_block)
    laplace = Laplace(Expansion(blank, 0.0, gradient, information, 0.0), prior, data)
    return replace(blank.moved(laplace.step, data.space), directions_fixed=False), laplace.decrement / 2
