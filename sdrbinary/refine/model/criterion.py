"""The one criterion, (R7), that chooses d, the terms and the link."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.refine import control
from sdrbinary.refine.model.laplace import Laplace
from sdrbinary.refine.model.sets import SetPrior
from sdrbinary.refine.model.space import Space


@dataclass(frozen=True, eq=False)
class Criterion:
    """The log posterior probability of a model, up to a constant."""

    sets: SetPrior
    design_effects: Floats
    """By term: the variance of its score, relative to what the likelihood supposes. One without clusters."""
    smoothable: Mask
    """By column: whether it may have a smooth."""
    null: float = math.inf
    """The criterion at d = 0, on the same rows."""
    null_complexity: float = 0.0
    """That of the intercept and the adjusting columns, which every model pays whatever its terms."""

    @classmethod
    def without_selection(cls, n_terms: int) -> "Criterion":
        none = np.zeros(n_terms, dtype=bool)
        return cls(SetPrior(none, np.arange(n_terms)), np.ones(n_terms), none)

    def on(self, space: Space) -> Callable[[Laplace], float]:
        """The criterion of the models on these terms."""
        set_price, effects = self.sets.price(space.terms), self.design_effects[space.terms]
        breadth_price = self.sets.breadth_price(space.terms)
        choices = int(self.smoothable[space.columns].sum())
        is_uniform = space.axes is not None or len(effects) == 0 or np.ptp(effects) == 0
        mean_effect = float(effects.mean()) if len(effects) else 1.0

        def judge(laplace: Laplace) -> float:
            price = laplace.complexity()
            if laplace.moves:
                basis = laplace.expansion.point.basis
                price += (
                    set_price
                    + control.DIRECTION_PRICE * basis.d
                    + control.LATE_PRICE * max(basis.free - 2, 0)
                )
                price += math.log(math.comb(choices, len(basis.smooths)))
                effect = mean_effect if is_uniform else _design_effect(laplace, effects)
                price += (effect - 1) * (price - self.null_complexity)
            value = -laplace.expansion.loss - price
            # Capped, so that it weighs against fewer terms and hardly against d = 0.
            return value - min(breadth_price, max(0.75 * (value - self.null), control.MARGIN / 2))

        return judge


def _design_effect(laplace: Laplace, effects: Floats) -> float:
    """The mean over the parameters. A link inherits those of the terms in its directions."""
    freedom, point, space = laplace.freedom, laplace.expansion.point, laplace.data.space
    basis, squares = point.basis, point.directions**2
    of_link = np.mean(effects[space.group] @ squares / squares.sum(axis=0))
    of_features = np.full(len(freedom.coefficients), of_link)
    for k, column in enumerate(basis.smoothed):
        of_features[basis.of_smooth(k)] = effects[space.group[np.searchsorted(space.columns, column)]]
    shares = np.r_[freedom.groups, freedom.coefficients]
    return float(shares @ np.r_[effects, of_features] / shares.sum())
