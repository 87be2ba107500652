"""Fit one model, a dimension and a set of predictors, by damped Gauss–Newton, and weigh its evidence."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.refine.hermite import hermite_basis
from sdrbinary.refine.likelihood import Expansion, Point, expand
from sdrbinary.refine.posterior import Posterior
from sdrbinary.refine.prior import Prior
from sdrbinary.refine.space import Rows, Space

DEGREES = (1, 9, 6, 4, 4, 3, 3, 2, 2)
"""The link's degree for each d: from 10 to 84 products."""
MAX_DIMENSION = len(DEGREES) - 1
_SEARCH_TOL = 0.05
_SETTLED = 0.05
_UNDAMPED_STEPS = 20
"""After these, the prior's updates shrink, which ends the cycles that they can fall into."""
_PATIENCE = 8
"""A trailing model may hope to repeat the gain of its last two steps this many times."""
_MAX_DEGREE = 15
_MAX_TERMS = 170


@dataclass(frozen=True, eq=False)
class Model:
    space: Space
    point: Point
    prior: Prior
    evidence: float
    """The Laplace approximation to the log marginal likelihood, (R5)."""
    loss: float
    covariance: Floats
    """Of the parameters, under the Laplace approximation."""
    link_freedom: Floats
    decrement: float
    """The squared length, in standard errors, of the step that remains."""

    @property
    def d(self) -> int:
        return self.point.basis.d

    @cached_property
    def directions(self) -> Floats:
        """(q, d), with scores of unit covariance."""
        return self.space.directions(self.point.frame)


def fit_model(
    data: Rows,
    point: Point,
    prior: Prior,
    *,
    steps: int = 30,
    tol: float = _SEARCH_TOL,
    rival: float = -math.inf,
) -> Model:
    """Climb from `point`, updating the prior after each step. Give up if `rival` is out of reach."""
    return _climb(data, expand(data, point), prior, steps, tol, rival)


def start_model(data: Rows, frame: Floats, *, steps: int = 30, linear: bool = False) -> Model:
    """Fit a link from nothing along `frame`, then let both move."""
    rank, d = frame.shape
    basis = hermite_basis(d, 0 if linear else DEGREES[d])
    prior, coefficients = Prior.initial(basis, rank), np.zeros(basis.size)
    coefficients[d] = data.sample.log_odds
    expansion = expand(data, Point(frame, basis, coefficients), link_only=True)
    for link_only in (True, False):
        expansion = Posterior(expansion, prior, data).descend(data, link_only=link_only)
    return _climb(data, expansion, prior, steps, _SEARCH_TOL, -math.inf)


def _wide_allowance(space: Space) -> float:
    """Many more uncorrelated columns than rows fit every labelling alike, and (R5) reads about 2 too high."""
    if space.rank == len(space.columns):
        return 0.0
    evenness = space.variances.mean() ** 2 / np.mean(space.variances**2)
    return 2.5 * float(evenness) * (1 - space.rank / len(space.columns))


def _climb(data: Rows, expansion: Expansion, prior: Prior, steps: int, tol: float, rival: float) -> Model:
    """The prior adapts to the end: under a fixed one, a small table is fitted ever more steeply."""
    posterior, drift = Posterior(expansion, prior, data), math.inf
    history: list[float] = []
    for step in range(steps):
        if posterior.decrement <= tol and drift < _SETTLED:
            break
        if rival > -math.inf:
            history.append(posterior.evidence())
            if step >= 2 and history[-1] + _PATIENCE * abs(history[-1] - history[-3]) < rival - 1:
                break
        expansion = posterior.descend(data)
        point = expansion.point
        # Doubling the link multiplies the information on the directions by 2^(2 − saturation).
        share = min(max(1 - expansion.saturation / 2, 0.5), 1.0) if point.basis.degree else 1.0
        charge = share * posterior.freedom.sum()
        target = prior.updated(
            point.basis, point.coefficients, posterior.link_freedom, posterior.freedom, charge
        )
        updated = prior.towards(target, min(1.0, (_UNDAMPED_STEPS / (step + 1)) ** 2))
        drift, prior = np.abs(updated.shape - prior.shape).max() if point.basis.d else 0.0, updated
        posterior = Posterior(expansion, prior, data)
    return Model(
        data.space,
        expansion.point,
        prior,
        posterior.evidence() - _wide_allowance(data.space) * (len(expansion.point.basis.powers) > 1),
        expansion.loss,
        posterior.covariance,
        posterior.link_freedom,
        posterior.decrement,
    )


def enriched(data: Rows, model: Model) -> Model:
    """Raise the link's degree while the data determine its highest terms and the evidence rises."""
    while len(model.point.basis.powers) > 1:
        basis, degree = model.point.basis, model.point.basis.degree + (2 if model.d <= 2 else 1)
        highest = model.link_freedom[basis.d :][basis.powers.sum(axis=1) == basis.degree]
        if highest.mean() < 0.2 or degree > _MAX_DEGREE or math.comb(degree + basis.d, degree) > _MAX_TERMS:
            break
        richer = hermite_basis(basis.d, degree)
        coefficients = np.pad(model.point.coefficients, (0, richer.size - basis.size))
        trial = fit_model(data, Point(model.point.frame, richer, coefficients), model.prior)
        if trial.evidence < model.evidence + 1:
            break
        model = trial
    return model
