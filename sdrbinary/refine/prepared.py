"""A sample prepared for the search, and the search of it on ever more rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.progress import Report
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.refine import control
from sdrbinary.refine.columns import Columns
from sdrbinary.refine.confounders import confounding_terms
from sdrbinary.refine.curves import Marginals
from sdrbinary.refine.model.criterion import Criterion
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.information import design_effects, with_effective_classes
from sdrbinary.refine.model.sets import SetPrior, correlated_families
from sdrbinary.refine.model.space import Predictors
from sdrbinary.refine.search.dimensions import Search
from sdrbinary.refine.search.moves import Moves, best_of


@dataclass(frozen=True, eq=False)
class Found:
    model: Model
    """At the dimension that was asked for."""
    best: Model
    """At any dimension."""
    evidence: dict[int, float]
    """The criterion at each dimension that was tried, relative to d = 0."""


@dataclass(frozen=True, eq=False)
class Prepared:
    columns: Columns
    sample: Sample
    """In those columns, with weights that say how much each row tells."""
    cluster_effect: float
    """The typical design effect of the clusters, by which those weights were divided."""
    criterion: Criterion
    confounders: Ints
    tails: float
    marginals: Marginals | None = None

    @classmethod
    def of(cls, sample: Sample, *, select: bool, standardized: bool) -> "Prepared":
        effective = with_effective_classes(sample)
        # Judging cells column by column would tie the fit to the axes, which unscaled predictors must not.
        columns, coded = Columns.of(effective, {}, standardized)
        effects = design_effects(coded)
        typical = float(np.exp(np.log(effects).mean()))
        confounders = confounding_terms(coded, columns.numeric, effects)
        optional = np.full(len(effects), select)
        optional[[*sample.keep, *confounders]] = False
        families = correlated_families(coded, columns.numeric) if select else np.arange(len(effects))
        criterion = Criterion(SetPrior(optional, families), effects / typical, columns.numeric & select)
        tails = control.TERM_TAILS if select else math.inf
        return cls(columns, coded.scaled(1 / typical), typical, criterion, confounders, tails)

    def along(self, marginals: Marginals) -> "Prepared":
        """The same with the columns along these curves."""
        columns, coded = Columns.of(with_effective_classes(marginals.sample), marginals.curves, True)
        return replace(
            self, columns=columns, sample=coded.scaled(1 / self.cluster_effect), marginals=marginals
        )

    def moves(self, report: Report) -> Moves:
        predictors = Predictors(self.sample, len(self.columns.recoding.lower))
        return Moves(self.sample, predictors, self.criterion, self.tails, report)

    def search(self, leads: Floats, d: int | None, seed: int, report: Report) -> Found:
        moves, n_rows = self.moves(report), len(self.sample.x)
        leads = np.pad(leads, ((0, self.sample.x.shape[1] - len(leads)), (0, 0)))
        # Each stage has four times the rows of the last, and is skipped if it would be most of the table.
        sizes = [size for size in (k * control.SEARCH_ROWS for k in (1, 4, 16)) if 1.5 * size < n_rows]
        sizes = [size for size in sizes if size == control.SEARCH_ROWS or 3 * size < n_rows]
        models: list[Model] = []
        for size in (*sizes, n_rows):
            part = self.sample.subsample(size, np.random.default_rng(seed))
            search = Search(moves.on(part), leads, self.columns.numeric, is_first=not models)
            models = search.run(models, d, is_last=size == n_rows)
        best = best_of(models[1:] if self.sample.keep else models)
        model = best if d is None or d == best.d else search.reach(d)
        return Found(model, best, {other.d: other.criterion - models[0].criterion for other in search.models})
