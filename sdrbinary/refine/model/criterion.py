"""The one criterion, (R11), that chooses d, the terms, the curves and the link."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.refine import control
from sdrbinary.refine.model.laplace import Laplace
from sdrbinary.refine.model.link import MOST_DIRECTIONS
from sdrbinary.refine.model.parameters import Form
from sdrbinary.refine.model.sets import SetPrior, beta_binomial_price


@dataclass(frozen=True, eq=False)
class Criterion:
    """The log posterior probability of a model, up to a constant."""

    sets: SetPrior
    term: Ints
    """(q + f,): of each coded column."""
    numeric: Mask
    """(q + f,): the columns that may have a curve."""
    design_effects: Floats
    """By term: the variance of its score, relative to what the weights suppose. One without clusters."""
    _prices: dict[Hashable, float] = field(default_factory=dict, init=False)

    @cached_property
    def has_design_effects(self) -> bool:
        return bool(np.ptp(self.design_effects) > 0)

    def terms_of(self, form: Form) -> Ints:
        """Those of the free directions, of the smooths and of the shifts."""
        if not (form.smooths or form.shifts.width):
            return form.space.terms
        return np.sort(np.concatenate([form.space.terms, self.term[list(form.smoothed)], form.shifts.terms]))

    def price(self, form: Form) -> float:
        """Minus the log prior of a form, relative to that of d = 0."""
        if form.key not in self._prices:
            inside, smooths = int(self.numeric[form.space.columns].sum()), len(form.smooths)
            shifts, straight = len(form.shifts.terms), int(self.numeric[form.shifts.columns].sum())
            # The directions of a straight link, or of the shifts, are one linear model, and count as one.
            parts = smooths + (form.free if form.link.degree else min(form.free, 1)) + min(shifts, 1)
            price = control.DIMENSION_PRICE * max(parts - 1, 0) + self.sets.price(self.terms_of(form))
            if self.sets.is_wide and form.d:
                most = min(form.family.n_outputs, MOST_DIRECTIONS)
                price += control.MISSING_RANK_PRICE * max(most - form.d, 0)
            for size, total in (
                (smooths, inside + straight + smooths),
                (len(form.bent), inside),
                (shifts, shifts + len(form.space.terms)),
            ):
                if size:
                    price += float(beta_binomial_price(size, total, 1.0) - beta_binomial_price(0, total, 1.0))
            self._prices[form.key] = float(price)
        return self._prices[form.key]

    def __call__(self, laplace: Laplace, null_complexity: float = 0.0) -> float:
        """`null_complexity` is that of d = 0, which every model pays whatever its terms."""
        form = laplace.point.form
        price = laplace.complexity + self.price(form)
        if self.has_design_effects and form.d:
            price += (self._design_effect(laplace) - 1) * (price - null_complexity)
        return -laplace.expansion.loss - price

    def _design_effect(self, laplace: Laplace) -> float:
        """The mean over the parameters. A link inherits those of the terms in its directions."""
        point, form, freedom = laplace.point, laplace.point.form, laplace.usage.freedom
        effects = [self.design_effects[self.term[column]] for column in form.smoothed]
        shares = [freedom[form.of_smooth(k)].sum() for k in range(len(effects))]
        effects += self.design_effects[self.term[form.shifts.columns]].tolist()
        shares += freedom[form.additive[form.shifts]].tolist()
        if form.free:
            of_columns, squares = self.design_effects[self.term], point.loadings**2
            of_terms = of_columns[form.space.columns]
            by_column = (
                np.ones(len(of_terms)) if form.space.has_plain_ridge else laplace.loading_freedom.by_column
            )
            effects += [
                np.mean(of_columns @ squares / squares.sum(axis=0)),
                np.average(of_terms, weights=by_column + TINY),
            ]
            shares += [
                freedom @ laplace.prior.coefficients.layout.is_link,
                laplace.loading_freedom.total,
            ]
        return float(np.average(effects, weights=np.array(shares) + TINY))
