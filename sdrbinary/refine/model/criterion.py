"""The one criterion, (R7), that chooses d, the terms and the link."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.refine import control
from sdrbinary.refine.model.laplace import Laplace


@dataclass(frozen=True, eq=False)
class Criterion:
    """The log posterior probability of a model, up to a constant."""

    optional: Mask
    """By term: whether selection may drop it."""
    design_effects: Floats
    """By term: the variance of its score, relative to what the likelihood supposes. One without clusters."""

    @classmethod
    def without_selection(cls, n_terms: int) -> "Criterion":
        return cls(np.zeros(n_terms, dtype=bool), np.ones(n_terms))

    def set_price(self, size: int | Ints) -> Floats:
        """Minus the log prior of a set with `size` optional terms, relative to all of them."""
        total = int(self.optional.sum())
        sets = gammaln(total + 1) - gammaln(size + 1) - gammaln(total - size + 1)
        price = sets + control.SUBSET_PRICE + control.SIZE_POWER * np.log(np.maximum(size, 1))
        return np.where(size < total, price, 0.0)

    def __call__(self, laplace: Laplace) -> float:
        point, space = laplace.expansion.point, laplace.data.space
        if not laplace.moves:
            return -laplace.expansion.loss - laplace.complexity()
        price = laplace.complexity() + control.DIRECTION_PRICE * point.basis.d
        price += float(self.set_price(int(self.optional[space.terms].sum())))
        return -laplace.expansion.loss - self._design_effect(laplace) * price

    def _design_effect(self, laplace: Laplace) -> float:
        """The mean over the parameters. A link inherits those of the terms in its directions."""
        space, freedom = laplace.data.space, laplace.freedom
        effects = self.design_effects[space.terms]
        if space.axes is not None or np.ptp(effects) == 0:
            return float(effects.mean())
        squares = laplace.expansion.point.directions**2
        of_link = np.mean(effects[space.group] @ squares / squares.sum(axis=0))
        link = freedom.coefficients.sum()
        return float((effects @ freedom.groups + of_link * link) / (freedom.groups.sum() + link))
