"""The search over models: d rises one step at a time, with all predictors and with a chosen few."""

import math
from dataclasses import dataclass

import numpy as np

from sdrbinary.refine.fitter import Fitter
from sdrbinary.refine.model import MAX_DIMENSION, Model, start_model
from sdrbinary.refine.selection import interacting_pair, screened_set
from sdrbinary.refine.starts import by_importance, extensions
from sdrbinary.sample import Floats, Sample

T = dict(margin=0.0, dcost=0.0)
_MAX_LOADINGS = 400
"""Past this many, a model with all predictors and d > 1 is fitted only where selection is off."""
_DECISIVE = 10.0
"""A gain in log evidence, on a subsample, that spares a dimension fresh starts on more rows."""


@dataclass(frozen=True, eq=False)
class Rung:
    """The best models found at one dimension: with all predictors, with a chosen few, and overall."""

    full: Model | None
    reduced: Model | None
    chosen: Model
    evidence: float


@dataclass(frozen=True, eq=False)
class Ladder:
    """A rung for each dimension from 0, all on the rows of `sample`."""

    sample: Sample
    rungs: list[Rung]

    @property
    def best(self) -> int:
        return int(np.argmax([rung.evidence for rung in self.rungs]))


class Search:
    """`leads` are the eigenvectors of the working matrix. `earlier` is a search of fewer rows."""

    def __init__(self, fitter: Fitter, leads: Floats, select: bool, earlier: Ladder | None = None) -> None:
        self.fitter, self.leads, self.earlier = fitter, leads, earlier
        self.select = select and fitter.n_terms > 1
        self.nothing = fitter.rows_of_terms(np.empty(0, dtype=np.intp))
        self.null = fitter.null_model(self.nothing)

    def climb(self, d: int | None) -> Ladder:
        """Up to `d`, or to one past the best."""
        fitter = self.fitter
        rungs = [Rung(fitter.null_model(fitter.everything), self.null, self.null, self.null.evidence)]
        ladder = Ladder(fitter.sample, rungs)
        top = min(fitter.everything.space.rank, MAX_DIMENSION, MAX_DIMENSION if d is None else d)
        # An interaction can hide from every single direction, so d = 2 is always tried.
        while len(rungs) <= top and (d is not None or len(rungs) <= max(2, ladder.best + 1)):
            rung = self._next_rung(rungs[-1], -math.inf if d is not None else rungs[ladder.best].evidence)
            if rung is None:
                break
            rungs.append(rung)
        if d is None and ladder.best > 1:
            rungs[ladder.best - 1] = self._stepped_down(rungs[ladder.best], rungs[ladder.best - 1])
        return ladder

    def _next_rung(self, below: Rung, rival: float) -> Rung | None:
        d, fitter = below.chosen.d + 1, self.fitter
        models: list[Model] = []
        known = self.earlier.rungs if self.earlier else []
        decided = d < len(known) and max(r.evidence for r in known[d:]) > known[d - 1].evidence + _DECISIVE
        if self.earlier and d < len(known):
            inherited = dict.fromkeys(filter(None, (known[d].full, known[d].reduced)))
            models += [fitter.adopt(model, self.earlier.sample) for model in inherited]
        if not decided:
            models += self._extend_full(below, rival)
        if self.select:
            models += [
                fitter.settle(m)
                for m in self._contenders(models)
                if m.directions[m.space.columns].size <= 1000
            ]
            if not decided:
                models += self._extend_reduced(below.reduced or below.chosen, rival)
        return self._rung(models)

    def _extend_full(self, below: Rung, rival: float) -> list[Model]:
        d, data = below.chosen.d + 1, self.fitter.everything
        wanted = d == 1 or d * data.space.rank <= _MAX_LOADINGS or not self.select
        if below.full is None or not wanted:
            return []
        frames = [data.space.frame(self.leads[:, :d])] if self.leads.shape[1] >= d else []
        return [self.fitter.race(data, frames + extensions(data, below.full), rival)]

    def _extend_reduced(self, parent: Model, rival: float) -> list[Model]:
        fitter = self.fitter
        if len(fitter.terms(parent)) == fitter.n_terms:
            return []
        terms = screened_set(fitter.rows(parent.space), parent, 3)
        if parent.d == 1:
            terms = np.union1d(terms, interacting_pair(self.nothing, self.null))
        data = fitter.rows_of_terms(terms)
        if data.space.rank <= parent.d:
            return []
        frames = extensions(data, fitter.transplant(parent, data, steps=0))
        return [fitter.settle(fitter.race(data, frames, rival))]

    def _stepped_down(self, upper: Rung, lower: Rung) -> Rung:
        """The last direction may have won only by rescuing a poor fit of the others. Try those alone."""
        data = self.fitter.rows(upper.chosen.space)
        model = start_model(data, data.space.frame(by_importance(data, upper.chosen)[:, :-1]))
        if self.select and self.fitter.evidence(model) > lower.evidence:
            model = self.fitter.settle(model)
        return self._rung([*filter(None, (lower.full, lower.reduced)), model]) or lower

    def _best(self, models: list[Model], *, full: bool) -> Model | None:
        kind = [model for model in models if (len(model.space.columns) == model.space.n_columns) == full]
        return max(kind, key=self.fitter.evidence, default=None)

    def _contenders(self, models: list[Model]) -> list[Model]:
        return list(filter(None, (self._best(models, full=True), self._best(models, full=False))))

    def _rung(self, models: list[Model]) -> Rung | None:
        full, reduced = self._best(models, full=True), self._best(models, full=False)
        chosen = full or reduced
        if chosen is None:
            return None
        if reduced is not None and self.fitter.evidence(reduced) > self.fitter.evidence(chosen) + T["margin"]:
            chosen = reduced
        return Rung(full, reduced, chosen, self.fitter.evidence(chosen) - T["dcost"] * chosen.d)
