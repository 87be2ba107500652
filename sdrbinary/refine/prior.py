"""The Gaussian priors on the link and the directions, (R4), and their update by evidence, (R6)."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.refine.hermite import HermiteBasis

INTERCEPT_PRECISION = 0.01

# Broad normal hyperpriors, as (mean, standard deviation), on the logs of: the variance of the quadratic
# terms; the factor by which it falls with each further power of a score; and the factor for terms without
# that score, which lets a link be mostly additive, or mostly an interaction.
_AMPLITUDE = (math.log(4.0), 3.0)
_DECAY = (math.log(0.4), 0.7)
_ABSENCE = (0.0, 2.5)


def rotation_precision(n_observations: float) -> float:
    """Four stands in for the uniform prior on an angle, whose distinct values span a quarter turn.

    A rotation of the frame, undone by the link, changes nothing but the penalty. With very many rows that
    valley is too narrow and curved for Newton's steps, and the penalty too slight to be worth following it.
    """
    return 4.0 * max(1.0, n_observations / 20_000) ** 2


@cache
def _hyperprior(basis: HermiteBasis) -> tuple[Floats, Floats, Floats]:
    """The map from shape to the log variances of the curved terms; the shape's mean and precision."""
    powers = basis.powers[1:]
    mean, deviation = np.transpose([_AMPLITUDE] + [_DECAY] * basis.d + [_ABSENCE] * basis.d)
    design = np.column_stack([np.ones(len(powers)), powers - 2 / max(basis.d, 1), powers == 0])
    return design, mean, deviation**-2


@dataclass(frozen=True, eq=False)
class Prior:
    linear_variance: float
    shape: Floats
    """Logs of the curved part's amplitude, of each direction's decay, and of each one's factor of absence."""
    freedom: Floats
    """(d,): how many of each direction's loadings the data determine."""

    @classmethod
    def initial(cls, basis: HermiteBasis, rank: int) -> "Prior":
        return cls(4.0, _hyperprior(basis)[1], np.full(basis.d, max(rank - basis.d, 1.0)))

    def link_precision(self, basis: HermiteBasis) -> Floats:
        precision = np.empty(basis.size)
        precision[: basis.d] = 1 / self.linear_variance
        precision[basis.d] = INTERCEPT_PRECISION
        precision[basis.d + 1 :] = np.exp(-(_hyperprior(basis)[0] @ self.shape))
        return precision

    def log_density(self, basis: HermiteBasis) -> float:
        _, mean, precision = _hyperprior(basis)
        return -0.5 * float(precision @ (self.shape - mean) ** 2)

    def updated(
        self, basis: HermiteBasis, coefficients: Floats, link_freedom: Floats, freedom: Floats, charge: float
    ) -> "Prior":
        """One fixed-point step towards each variance = coefficient² / its degrees of freedom.

        A steeper link pins the directions down more tightly, at a cost in evidence. So `charge` degrees of
        freedom are added to the link's own, shared among its terms by their size.
        """
        d, squares = basis.d, coefficients**2
        size = self.link_precision(basis) * squares
        size[d] = 0.0
        counted = link_freedom + charge * size / (size.sum() + 1e-300)
        design, mean, precision = _hyperprior(basis)
        excess, total = size[d + 1 :] - counted[d + 1 :], size[d + 1 :] + counted[d + 1 :]
        step = np.linalg.solve(
            0.25 * (design.T * total) @ design + np.diag(precision),
            0.5 * excess @ design - precision * (self.shape - mean),
        )
        linear_variance = (squares[:d].sum() + 1) / (counted[:d].sum() + 0.25)
        return Prior(linear_variance, self.shape + step / max(1.0, np.abs(step).max()), freedom + 1)

    def towards(self, other: "Prior", share: float) -> "Prior":
        if share == 1:
            return other
        return Prior(
            self.linear_variance * (other.linear_variance / self.linear_variance) ** share,
            self.shape + share * (other.shape - self.shape),
            self.freedom + share * (other.freedom - self.freedom),
        )
