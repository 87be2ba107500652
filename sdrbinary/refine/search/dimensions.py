"""The search over d: the best model found at each dimension, from 0 upwards."""

import math
from dataclasses import dataclass, field

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.refine import control
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.fitting import Model, slack
from sdrbinary.refine.model.ordering import by_importance
from sdrbinary.refine.model.space import Rows
from sdrbinary.refine.search.moves import Moves, best_of, is_new
from sdrbinary.refine.search.ripples import ripple_direction
from sdrbinary.refine.search.starts import Guesses, Residuals, interacting_terms, promising_terms


@dataclass(eq=False)
class Search:
    """On one set of rows."""

    moves: Moves
    leads: Floats
    """(q, any): the leading eigenvectors of the working matrix."""
    numeric: Mask
    finalists: int
    models: list[Model] = field(default_factory=list)
    """By d."""

    @property
    def best(self) -> Model:
        return best_of(self.models)

    def run(self, earlier: list[Model], d: int | None, is_last: bool) -> list[Model]:
        """Up to one past the best dimension, or at least up to `d`. `earlier` were found on fewer rows."""
        moves = self.moves
        self.models = [moves.null_model()]
        known = best_of(earlier).d if earlier else 0
        if known:
            leader = earlier[known]
            adopted = moves.with_best_terms(moves.on_rows(leader))
            self.models += [moves.on_rows(model, adopted.criterion) for model in earlier[1 : leader.d]]
            self.models.append(adopted)
            if self.best.d < leader.d:
                del self.models[self.best.d + 1 :]
        top = min(control.MOST_DIRECTIONS, control.MOST_DIRECTIONS if d is None else max(d + 1, 2))
        # An interaction can hide from every single direction, so d = 2 is always tried.
        while len(self.models) <= min(top, max(2, self.best.d + 1)):
            if not self._add_dimension(self.best.criterion):
                break
        if is_last and self.best.criterion < self.models[0].criterion + control.DECISIVE:
            self._try_ripples()
        self._polish(known)
        return self.models

    def reach(self, d: int) -> Model:
        """The best model at `d`, or at the highest dimension that there is room for."""
        d = min(d, control.MOST_DIRECTIONS)
        if d > self.best.d:
            known, self.models = self.models, self.models[: self.best.d + 1]
            while len(self.models) <= d and self._add_dimension(-math.inf):
                self.models[-1] = best_of([self.models[-1], *known[len(self.models) - 1 : len(self.models)]])
            self.models += known[len(self.models) :]
        d = min(d, len(self.models) - 1)
        if self.models[d] is not self.best:
            moves = self.moves
            self.models[d] = moves.with_best_link(moves.with_best_terms(moves.on_rows(self.models[d])))
        return self.models[d]

    def _add_dimension(self, rival: float) -> bool:
        """Extend the last model by a direction among all terms, or among a few promising ones, or both."""
        moves, parent = self.moves, self.models[-1]
        d, (n, q), may_select = parent.d + 1, moves.sample.x.shape, moves.criterion.sets.optional.any()
        residuals, loadings = Residuals(parent), d * min(n, q)
        is_costly = loadings**2 * slack(moves.everything) > (control.MOST_LOADINGS / 2) ** 2
        is_sparse = may_select and (
            2 * len(parent.space.terms) <= moves.predictors.n_terms
            or (is_costly and not parent.space.is_everything)
        )
        found: list[Model] = []
        tried: set[int] = set()

        def among(terms: Ints, rival: float, finalists: int) -> None:
            if len(terms) not in tried and (data := moves.rows(terms)).space.holds(d):
                tried.add(len(terms))
                found.append(moves.with_best_terms(self._race(data, residuals, rival, finalists), rival))

        def has_won() -> bool:
            return bool(found) and found[0].criterion > max(rival, parent.criterion) + control.DECISIVE

        every = np.arange(moves.predictors.n_terms)
        is_affordable = d == 1 or loadings <= control.MOST_LOADINGS
        if is_sparse and (d > 1 or is_costly):
            among(self._few_terms(residuals), rival, self.finalists)
            if not found:
                among(every, rival, 1)
            elif not (is_costly or has_won()) or (
                is_affordable and self._is_diffuse(best_of([parent, *found]))
            ):
                among(
                    every,
                    max(rival, found[0].criterion),
                    1 if is_costly or not has_won() and d > 2 else self.finalists,
                )
        else:
            if is_affordable or not may_select or rival == -math.inf:
                among(every, rival, 1 if is_costly else self.finalists)
            if may_select and not parent.space.is_everything and not has_won():
                among(self._few_terms(residuals), rival, self.finalists)
        if found:
            self.models.append(best_of(found))
        return bool(found)

    def _few_terms(self, residuals: Residuals) -> Ints:
        """The model's terms, those that must stay, and the most promising others."""
        parent, required = residuals.model, np.flatnonzero(~self.moves.criterion.sets.optional)
        terms = [parent.space.terms, required, promising_terms(residuals, self.numeric)[0]]
        if parent.d == 1 and len(self.numeric) <= control.MOST_PAIRED:
            terms.append(interacting_terms(residuals, self.numeric))
        return np.unique(np.concatenate(terms))

    def _is_diffuse(self, model: Model) -> bool:
        """Whether the terms outside a model, taken together, say something about its residuals."""
        return promising_terms(Residuals(model), self.numeric)[1] > control.MARGIN

    def _race(self, data: Rows, residuals: Residuals, rival: float, finalists: int) -> Model:
        moves, parent, space = self.moves, residuals.model, data.space
        d = parent.d + 1
        guesses = Guesses(residuals, data, space.from_columns(parent.loadings))
        starts, found = [guesses.by_slope(control.TRUST)], []
        if d == 1 and space.is_everything:  # a signal too faint and widely spread to pay for a curved link
            found.append(moves.race(data, starts, LinkBasis.of(d, curved=False), parent, rival, 1))
            if space.size > control.MOST_LOADINGS / 2 or space.axes is not None:
                return found[0]
            starts = [found[0].point.directions]
        starts += [guesses.by_slope(1e-11), *guesses.by_second_moments()]
        if self.leads.shape[1] >= d and space.is_everything:
            starts.append(space.from_columns(self.leads[:, :d]))
        rival = max([rival, *(model.criterion for model in found)])
        return best_of(
            [*found, moves.race(data, starts, LinkBasis.of(d, curved=True), parent, rival, finalists)]
        )

    def _try_ripples(self) -> None:
        moves, null = self.moves, self.models[0]
        n, q = moves.sample.x.shape
        if (
            len(self.models) > 1
            and q <= 2 * math.log2(n)
            and (start := ripple_direction(Residuals(null), moves.everything)) is not None
        ):
            scores = (moves.sample.x @ moves.everything.space.to_columns(start)).T
            basis = LinkBasis.of(1, curved=True).with_bumps(scores, control.BUMPS)
            model = moves.race(moves.everything, [start], basis, null, -math.inf, 1)
            self.models[1] = best_of([self.models[1], moves.with_best_terms(model)])

    def _polish(self, known: int) -> None:
        """Give the leader its best link. It may lead only by mending a poor fit at d − 1, so retry there,
        unless it led on fewer rows too, where its dimension was `known`.
        """
        moves, polished = self.moves, set()
        while (leader := best_of(self.models[1:] or self.models)).d not in polished:
            polished.add(leader.d)
            rival = leader.criterion
            if leader.d != known or len(moves.sample.x) <= 64 * control.SEARCH_ROWS:
                leader = self.models[leader.d] = moves.with_best_link(leader)
            if leader.d > max(known, 1):
                lower = self.models[leader.d - 1]
                start = leader.space.from_columns(by_importance(leader, leader.loadings)[:, :-1])
                if (
                    is_new(start, [leader.space.from_columns(lower.loadings)], leader.space)
                    or leader.criterion < lower.criterion + control.MARGIN
                ):
                    basis = LinkBasis.of(lower.d, curved=True)
                    narrowed = moves.race(leader.data, [start], basis, leader, lower.criterion, 1)
                    lower = (
                        moves.with_best_terms(narrowed)
                        if narrowed.criterion > lower.criterion + control.MARGIN
                        else lower
                    )
                self.models[lower.d] = moves.with_best_link(lower, rival)
