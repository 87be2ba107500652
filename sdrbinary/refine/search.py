"""The search over models: d rises one step at a time, with all predictors and with a chosen few."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.sample import Floats, Sample
from sdrbinary.refine.calibration import held_out_loss
from sdrbinary.refine.fitter import Fitter
from sdrbinary.refine.model import MAX_DIMENSION, Model, start_model
from sdrbinary.refine.selection import interacting_pair, screened_set
from sdrbinary.refine.starts import by_importance, extensions

_MAX_LOADINGS = 1200
"""Past this many, a model with all predictors and d > 1 is fitted only if nothing else can answer."""
_MAX_PAIRED_COLUMNS = 3000
"""Past this many, the products of pairs are too many to screen."""
_OUT_OF_REACH = 20.0
_DECISIVE = 10.0
"""Gaps in log evidence: a model so far behind is not refitted on more rows, and a dimension so far ahead
needs no fresh starts there."""


@dataclass(frozen=True, eq=False)
class Rung:
    """The best models found at one dimension: with all predictors, with a chosen few, and overall."""

    full: Model | None
    reduced: Model | None
    chosen: Model
    evidence: float

    @property
    def contenders(self) -> list[Model]:
        """The curved models that more rows might yet favour."""
        models = (model for model in (self.full, self.reduced) if model and model.point.basis.degree > 0)
        return [
            model
            for model in models
            if model is self.chosen or model.evidence > self.evidence - _OUT_OF_REACH
        ]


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
            rival = rungs[ladder.best].evidence if d is None else -math.inf
            rung = self._judge(self._candidates(rungs[-1], rival), rungs)
            if rung is None:
                break
            rungs.append(rung)
        if d is None and (best := ladder.best) > 1:
            lower = rungs[best - 1]
            models = [*filter(None, (lower.full, lower.reduced)), self._narrowed(rungs[best], lower)]
            rungs[best - 1] = self._judge(models, rungs[: best - 1]) or lower
        return ladder

    def _candidates(self, below: Rung, rival: float) -> list[Model]:
        d, fitter = below.chosen.d + 1, self.fitter
        models, decided = [], False
        if self.earlier and d < len(known := self.earlier.rungs):
            gain = max(rung.evidence for rung in known[d:]) - known[d - 1].evidence
            # A direction that fewer rows did not support is most likely noise, and no help as a start.
            models = [fitter.adopt(model, self.earlier.sample) for model in known[d].contenders if gain > 0]
            decided = gain > _DECISIVE and bool(models)
        if not decided:
            models += self._extend_full(below, rival)
        if self.select:
            models += [fitter.settle(model) for model in self._best_of_each_kind(models) if model]
            parent = below.chosen if below.reduced is None else below.reduced
            # Past half of the terms, the way down from all of them is the shorter.
            if not decided and (not models or 2 * len(fitter.terms(parent)) < fitter.n_terms):
                models += self._extend_reduced(parent, rival)
        if d == 1 and not decided:
            models += self._linear(below, models)
        return models

    def _linear(self, null: Rung, curved: list[Model]) -> list[Model]:
        """Ridge logistic regression, for a signal too faint and too widely spread to pay for a curved link.

        Its evidence is on a kinder scale than that of curved links, so it counts only up to a decisive lead.
        """
        ceiling, data = null.evidence + _DECISIVE, self.fitter.everything
        if null.full is None or any(
            model.space.is_everything and model.evidence > ceiling for model in curved
        ):
            return []
        model = start_model(data, extensions(data, null.full)[0], linear=True)
        return [replace(model, evidence=min(model.evidence, ceiling))]

    def _extend_full(self, below: Rung, rival: float) -> list[Model]:
        d, data = below.chosen.d + 1, self.fitter.everything
        cheap = d == 1 or d * data.space.rank <= _MAX_LOADINGS
        needed = not self.select or (below.chosen is below.full and rival == -math.inf)
        if below.full is None or not (cheap or needed):
            return []
        frames = [data.space.frame(self.leads[:, :d])] if self.leads.shape[1] >= d else []
        return [self.fitter.race(data, frames + extensions(data, below.full), rival)]

    def _extend_reduced(self, parent: Model, rival: float) -> list[Model]:
        fitter = self.fitter
        terms = screened_set(fitter.rows(parent.space), parent, 3)
        if parent.d == 1 and fitter.sample.x.shape[1] <= _MAX_PAIRED_COLUMNS:
            terms = np.union1d(terms, interacting_pair(self.nothing, self.null))
        data = fitter.rows_of_terms(terms)
        if data.space.rank <= parent.d:
            return []
        frames = extensions(data, fitter.transplant(parent, data, steps=0))
        return [fitter.settle(fitter.race(data, frames, rival))]

    def _narrowed(self, upper: Rung, lower: Rung) -> Model:
        """The last direction may have won only by rescuing a poor fit of the others. Try those alone."""
        fitter, wider = self.fitter, upper.chosen
        data = fitter.rows(wider.space)
        model = start_model(data, data.space.frame(by_importance(data, wider, wider.directions)[:, :-1]))
        return fitter.settle(model) if self.select and fitter.evidence(model) > lower.evidence else model

    def _best_of_each_kind(self, models: list[Model]) -> tuple[Model | None, Model | None]:
        ranked = sorted(models, key=self.fitter.evidence, reverse=True)
        full = next((model for model in ranked if model.space.is_everything), None)
        return full, next((model for model in ranked if not model.space.is_everything), None)

    def _judge(self, models: list[Model], lower: list[Rung]) -> Rung | None:
        full, reduced = self._best_of_each_kind(models)
        rivals = filter(None, [full, *(rung.full for rung in lower[1:])])
        standard = max(rivals, key=self.fitter.evidence, default=None)
        if reduced is not None:
            evidence = self.fitter.evidence(reduced)
            if standard is None or self._may_drop(reduced, standard):
                return Rung(full, reduced, reduced, evidence)
            if full is None:
                return Rung(None, reduced, reduced, min(evidence, standard.evidence - 1))
        return None if full is None else Rung(full, reduced, full, full.evidence)

    def _may_drop(self, reduced: Model, full: Model) -> bool:
        """Where small effects add up, the evidence alone drops too many, so held-out loss has a vote."""
        fitter = self.fitter
        gain = fitter.evidence(reduced) - full.evidence
        if gain <= 0 or full.evidence < self.null.evidence:
            return gain > 0
        saved = held_out_loss(fitter.everything, full) - held_out_loss(fitter.rows(reduced.space), reduced)
        # The set was chosen on the rows that judge it, so a saving proves little, but a loss is telling. And
        # the more sets there are to choose from, the further ahead the best of them gets by luck.
        return gain + min(saved, 0.0) > 1 + math.log(max(fitter.n_terms, 10))
