"""The search over d: the best model found at each dimension, from 0 upwards."""

import math
from dataclasses import dataclass, field

import numpy as np

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.refine import control
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.ordering import by_importance
from sdrbinary.refine.search.extension import Extension
from sdrbinary.refine.search.moves import Moves, best_of, is_new
from sdrbinary.refine.search.ripples import ripple_direction
from sdrbinary.refine.search.smoothing import Smoothing
from sdrbinary.refine.search.starts import Residuals


@dataclass(eq=False)
class Search:
    """On one set of rows."""

    moves: Moves
    leads: Floats
    """(q, any): the leading eigenvectors of the working matrix."""
    numeric: Mask
    is_first: bool
    """On more rows a step costs more and a start matters less, so only the first search races several."""
    models: list[Model] = field(default_factory=list)
    """By d."""
    smallest: Model | None = None
    """The model of fewest columns at the dimension that was tried last."""

    @property
    def best(self) -> Model:
        return best_of(self.models)

    def run(self, earlier: list[Model], d: int | None, is_last: bool) -> list[Model]:
        """Up to one past the best dimension, or one past `d`. `earlier` were found on fewer rows."""
        moves, known = self.moves, best_of(earlier).d if earlier else 0
        self.models = [moves.null_model]
        if known:
            leader = moves.with_best_terms(moves.on_rows(earlier[known]))
            self.models += [*(moves.on_rows(model, leader.criterion) for model in earlier[1:known]), leader]
            del self.models[self.best.d + 1 :]
        top = control.MOST_DIRECTIONS if d is None else min(max(d + 1, 2), control.MOST_DIRECTIONS)
        # An interaction can hide from every single direction, so d = 2 is always tried. Where
        # steps are costly, a direction that only just pays is the last to be tried.
        enough = control.MARGIN * np.clip(
            len(moves.sample.x) / control.SEARCH_ROWS - 1, 0, 2 * control.DECISIVE
        )
        while len(self.models) <= top and self._extend(rival := self.best.criterion):
            if len(self.models) > 2 and self.models[-1].criterion <= rival + enough:
                break
        if is_last and self.best.criterion < self.models[0].criterion + control.DECISIVE:
            self._try_ripples()
        leader = self.best
        for runner in self.models[leader.d + 1 : leader.d + 2]:
            if runner.criterion > leader.criterion - control.MARGIN:
                self.models[runner.d] = moves.with_taper(runner, leader.criterion)
        self._polish(known)
        self._settle_smooths(top)
        if is_last:
            self._favour_short_axes()
            self._favour_long_axes(top)
        if leader.d < self.best.d == len(self.models) - 1 < top:  # so that the evidence is seen to turn
            self._extend(self.best.criterion)
        return self.models

    @property
    def _chooses_links(self) -> bool:
        """On more rows than that, the last subsample has chosen them."""
        return len(self.moves.sample.x) <= 48 * control.SEARCH_ROWS

    def _offer(self, model: Model) -> None:
        self.models[model.d : model.d + 1] = [best_of([model, *self.models[model.d : model.d + 1]])]

    def reach(self, d: int) -> Model:
        """The best model at `d`, or at the highest dimension that there is room for. None is given up."""
        moves, tried, d = self.moves, self.models, min(d, control.MOST_DIRECTIONS)
        if d > self.best.d:
            self.models = tried[: self.best.d + 1]
            while len(self.models) <= d and self._extend(-math.inf):
                self.models[-1] = best_of([self.models[-1], *tried[len(self.models) - 1 : len(self.models)]])
            self.models += tried[len(self.models) :]
        model = self.models[min(d, len(self.models) - 1)]
        self.models[model.d] = moves.with_best_link(moves.with_best_terms(moves.on_rows(model)))
        return self.models[model.d]

    def _extend(self, rival: float) -> bool:
        parent = self.models[-1]
        # A direction that shows nothing is noise, and noise in a few terms is the better start.
        if (
            self.smallest
            and self.smallest.d == parent.d
            and parent.criterion < self.models[0].criterion + control.MARGIN
        ):
            parent = self.smallest
        found = Extension(self.moves, parent, self.leads, self.numeric, rival).models(
            control.FINALISTS if self.is_first else 1
        )
        if found:
            self.models.append(best_of(found))
            self.smallest = min(found, key=lambda model: model.space.size)
        return bool(found)

    def _settle_smooths(self, top: int) -> None:
        """Drop the leader's smooths that a later direction made needless; add some to it and below it."""
        smoothing, leader = Smoothing(self.moves), self.best
        while (fewer := smoothing.with_one_fewer(self.best)) and fewer.criterion > self.best.criterion:
            self._offer(fewer)
        for model in self.models[max(self.best.d, 1) : 0 : -1] if self._chooses_links else ():
            while model.d < top and (larger := smoothing.with_one_more(model, self.best.criterion)):
                self._offer(model := larger)
            if model.criterion < self.best.criterion - control.DECISIVE:
                break
        if self.best is not leader:
            self._offer(self.moves.with_best_link(self.moves.with_best_terms(self.best)))

    def _favour_short_axes(self) -> None:
        """A ridge overprices a difference of near-duplicates, and a needless direction could dodge that."""
        for model in self.models[1 : self.best.d + 1]:
            if model.space.axes is None and np.abs(model.point.directions).max() > control.CONTRAST:
                self._offer(self.moves.on_terms(model, model.data.principal(-1.0)))

    def _favour_long_axes(self, top: int) -> None:
        """Try the leader under that prior, which may also make a further direction affordable."""
        moves, model = self.moves, best_of(self.models[1:] or self.models)
        if not model.is_refinable or not 0 < model.d < model.space.size - 1:
            return
        loadings = model.free * (model.space.size - model.free)
        if model.laplace.freedom.directions.sum() > control.DETERMINED * loadings:
            return
        self._offer(model := moves.on_terms(model, model.data.principal(control.FAVOUR), model.criterion))
        has_room = (
            model.d < top and model.space.holds(model.d + 2) and model.point.size <= control.MOST_LOADINGS / 4
        )
        if has_room and model.criterion > (rival := self.best.criterion) - control.MARGIN:
            extension = Extension(moves, model, self.leads, self.numeric, rival)
            self._offer(extension.race(model.data, rival, control.FINALISTS))

    def _try_ripples(self) -> None:
        moves, null, (n, q) = self.moves, self.models[0], self.moves.sample.x.shape
        if len(self.models) == 1 or q > 2 * math.log2(n):  # past that, no row has a near neighbour
            return
        if (start := ripple_direction(Residuals(null), moves.everything)) is not None:
            scores = moves.sample.x @ moves.everything.space.to_columns(start)
            basis = LinkBasis.of(1, curved=True).with_bumps(scores.T, control.BUMPS)
            model = moves.race(moves.everything, [start], basis, null, -math.inf)
            self.models[1] = best_of([self.models[1], moves.with_best_terms(model)])

    def _polish(self, known: int) -> None:
        """Give the leader its best link, and then d − 1 its due. `known` led on fewer rows, and had both."""
        moves, polished = self.moves, set()
        while (leader := best_of(self.models[1:] or self.models)).d not in polished:
            polished.add(leader.d)
            if leader.d != known or self._chooses_links:
                self.models[leader.d] = moves.with_best_link(leader)
            if leader.d > max(known, 1):
                lower = self.models[known] if leader.d == known + 1 else self._narrowed(self.models[leader.d])
                self.models[lower.d] = moves.with_best_link(lower, leader.criterion)

    def _narrowed(self, upper: Model) -> Model:
        """The last direction may have won only by mending a poor fit of the others, so try those alone."""
        moves, space, lower = self.moves, upper.space, self.models[upper.d - 1]
        if upper.point.basis.smooths:
            return lower
        start = space.from_columns(by_importance(upper, upper.loadings)[:, :-1])
        if not is_new(start, [space.from_columns(lower.loadings)], space):
            return lower
        trial = moves.race(upper.data, [start], LinkBasis.of(lower.d, curved=True), upper, lower.criterion)
        return moves.with_best_terms(trial) if trial.criterion > lower.criterion else lower
