"""One more direction for a fitted model: among all terms, among a few promising ones, or both."""

import math

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.refine import control
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.space import Rows
from sdrbinary.refine.search.moves import Moves, best_of
from sdrbinary.refine.search.starts import Guesses, Residuals, interacting_terms, promising_terms


class Extension:
    """`leads` are the working matrix's eigenvectors. `rival` is the criterion that a model must beat."""

    def __init__(self, moves: Moves, parent: Model, leads: Floats, numeric: Mask, rival: float) -> None:
        self.moves, self.parent, self.leads, self.numeric, self.rival = moves, parent, leads, numeric, rival
        self.d, self.residuals = parent.free + 1, Residuals(parent)
        self.found: dict[int, Model] = {}
        """By the number of terms that it began with."""

    def models(self, finalists: int) -> list[Model]:
        """One for each set of terms that was tried; none if there is no room for another direction."""
        moves, space, every = self.moves, self.parent.space, np.arange(self.moves.predictors.n_terms)
        loadings, may_select = self.d * min(moves.sample.x.shape), moves.criterion.sets.optional.any()
        is_affordable = self.d == 1 or loadings <= control.MOST_LOADINGS
        is_costly = (
            loadings**2 * max(len(moves.sample.x) / control.SEARCH_ROWS, 1) > (control.MOST_LOADINGS / 2) ** 2
        )
        is_sparse = 0 < 2 * len(space.terms) <= len(every)
        if may_select and not space.is_everything and (is_sparse or is_costly):
            self._among(self._few_terms(), finalists)
            if not self.found or not (is_costly or self._has_won()) or (is_affordable and self._is_diffuse()):
                self._among(every, 1 if is_costly or self.d > 2 else finalists)
        else:
            if is_affordable or not may_select or self.rival == -math.inf:
                self._among(every, 1 if is_costly else finalists)
            if may_select and not space.is_everything and not self._has_won():
                self._among(self._few_terms(), finalists)
        # Among many strays, a race on all terms overlooks a faint signal in those that are correlated.
        if len(related := moves.criterion.sets.related):
            carried = space.terms if is_sparse else moves.sample.term[self.parent.point.basis.smoothed]
            if 2 * len(terms := np.union1d(related, carried)) <= len(every):
                self._among(terms, finalists)
        return list(self.found.values())

    def _has_won(self) -> bool:
        needed = max(self.rival, self.parent.criterion) + control.DECISIVE
        return any(model.criterion > needed for model in self.found.values())

    def _is_diffuse(self) -> bool:
        """Whether the terms outside the best model, taken together, say something about its residuals."""
        best = best_of([self.parent, *self.found.values()])
        return promising_terms(Residuals(best), self.numeric)[1] > control.MARGIN

    def _few_terms(self) -> Ints:
        """The parent's terms, those that must stay, and the most promising others."""
        required = np.flatnonzero(~self.moves.criterion.sets.optional)
        terms = [self.parent.space.terms, required, promising_terms(self.residuals, self.numeric)[0]]
        if self.d == 2 and len(self.numeric) <= control.MOST_PAIRED:
            terms.append(interacting_terms(self.residuals, self.numeric))
        return np.unique(np.concatenate(terms))

    def _among(self, terms: Ints, finalists: int) -> None:
        if len(terms) not in self.found and (data := self.moves.rows(terms)).space.holds(self.parent.d + 1):
            rival = max([self.rival, *(model.criterion for model in self.found.values())])
            self.found[len(terms)] = self.moves.with_best_terms(self.race(data, rival, finalists), rival)

    def race(self, data: Rows, rival: float, finalists: int) -> Model:
        """In the space of `data` alone."""
        moves, parent, space = self.moves, self.parent, data.space
        guesses = Guesses(self.residuals, data, space.from_columns(parent.free_loadings))
        straight = []
        if self.d == 1 and space.is_everything:  # a signal too faint and widely spread to pay for a curve
            is_wide = space.size > min(control.MOST_LOADINGS, len(data.sample.x)) / 2
            start = guesses.by_covariance() if is_wide else guesses.by_slope()
            straight.append(moves.race(data, [start], LinkBasis.of(1, curved=False), parent, rival))
            if space.size > control.MOST_LOADINGS / 2 or space.axes is not None:
                return straight[0]
            rival = max(rival, straight[0].criterion)
        starts = [
            *(model.point.directions for model in straight),
            guesses.by_slope(),
            *guesses.by_second_moments(),
        ]
        if self.leads.shape[1] >= self.d and space.is_everything:
            starts.append(space.from_columns(self.leads[:, : self.d]))
        basis = parent.point.basis.widened()
        return best_of([*straight, moves.race(data, starts, basis, parent, rival, finalists)])
