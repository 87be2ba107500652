"""The moves of the search on one set of rows. Each returns a fitted model, and the criterion judges it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sdrbinary.core.progress import Report
from sdrbinary.core.sample import Floats, Ints, Sample, stride
from sdrbinary.refine import control
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.criterion import Criterion
from sdrbinary.refine.model.fitting import Model, at_point, first_links, fit_model, flat_point, slack
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.prior import Prior
from sdrbinary.refine.model.space import Predictors, Rows, Space
from sdrbinary.refine.search.proposals import larger_sets, promise_of_bumps, smaller_sets, steepening


def best_of(models: Iterable[Model]) -> Model:
    return max(models, key=lambda model: model.criterion)


def is_new(directions: Floats, others: Iterable[Floats], space: Space) -> bool:
    """Whether none of `others` gives much the same scores."""
    dual = (space.covariance @ directions).T
    return all(np.sum((dual @ other) ** 2) < len(dual) - 0.1 for other in others)


@dataclass(frozen=True, eq=False)
class Moves:
    sample: Sample
    """Some or all of the rows of `predictors`."""
    predictors: Predictors
    criterion: Criterion
    tails: float
    report: Report

    def on(self, sample: Sample) -> "Moves":
        """For these rows, and with their own null model as the criterion's origin."""
        null = replace(self, sample=sample).null_model
        criterion = replace(self.criterion, null=null.criterion, null_complexity=null.laplace.complexity())
        return replace(self, sample=sample, criterion=criterion)

    @cached_property
    def everything(self) -> Rows:
        return Rows(self.sample, self.predictors.everything)

    def rows(self, terms: Ints) -> Rows:
        if len(terms) == self.predictors.n_terms:
            return self.everything
        return Rows(self.sample, self.predictors.space(terms))

    def fit(
        self, data: Rows, point: Point, prior: Prior, rival: float = -math.inf, steps: int | None = None
    ) -> Model:
        self.report(f"d = {point.basis.d}, {len(data.space.terms):,} terms, {len(self.sample.x):,} rows")
        return fit_model(at_point(data, point, prior), self.criterion, rival=rival, steps=steps)

    @cached_property
    def null_model(self) -> Model:
        data = self.rows(np.empty(0, dtype=np.intp))
        point = flat_point(data)
        return self.fit(data, point, Prior.initial(point.basis, data.space, self.tails))

    def on_terms(self, model: Model, data: Rows, rival: float = -math.inf) -> Model:
        """Refit `model` on other terms, from its own link and directions."""
        old, new, prior = model.space, data.space, model.prior
        fresh = Prior.initial(model.point.basis, new, self.tails)
        relevance = fresh.relevance
        if old.axes is None and new.axes is None:
            relevance[:] = prior.relevance.min()
            relevance[np.isin(new.terms, old.terms)] = prior.relevance[np.isin(old.terms, new.terms)]
            relevance *= np.mean(1 / relevance)
        loadings = np.clip(prior.loadings + max(new.size - old.size, 0) / 2, 1.0, new.size - model.free + 1)
        point = replace(model.point, directions=new.from_columns(model.free_loadings))
        return self.fit(
            data, point, replace(prior, loadings=loadings, relevance=relevance, tails=fresh.tails), rival
        )

    def on_rows(self, model: Model, rival: float = -math.inf) -> Model:
        """Refit a model made on other rows. Sampling by class shifted only its intercept."""
        data = Rows(self.sample, model.space)
        shift = data.family.predictor_of(self.sample.class_shares / model.data.sample.class_shares)
        return self.fit(data, model.point.shifted(shift), model.prior, rival)

    def on_basis(self, model: Model, basis: LinkBasis, prior: Prior) -> Model:
        (point,) = first_links(model.data, [model.point.directions], basis, prior, model)
        return self.fit(model.data, point, prior, model.criterion)

    def race(
        self,
        data: Rows,
        starts: list[Floats],
        basis: LinkBasis,
        guide: Model,
        rival: float,
        finalists: int = 1,
    ) -> Model:
        """Give the starts whose first links fit best a few steps, and finish the one that then leads.

        Where that leaves the choice of d open, the other finalists are finished too.
        """
        starts = [start for k, start in enumerate(starts) if is_new(start, starts[:k], data.space)]
        prior = Prior.initial(basis, data.space, self.tails)
        if basis.smooths:
            prior = prior.with_smooth_variances(guide.prior.smooth_variances)
        if len(guide.point.basis.centres):
            prior = prior.with_bump_variance(guide.prior.bump_variance).on_basis(basis)
        points = first_links(data, starts, basis, prior, guide)[:finalists]
        trials = [self.fit(data, point, prior, rival, control.TRIAL_STEPS) for point in points]
        first, *others = sorted(trials, key=lambda model: -model.criterion)
        done = [fit_model(first.laplace, self.criterion, rival=rival)]
        if basis.free > 1 and abs(done[0].criterion - rival) < control.DECISIVE:
            for trial in others:
                if is_new(trial.point.directions, [model.point.directions for model in done], data.space):
                    rival = max(rival, best_of(done).criterion)
                    done.append(fit_model(trial.laplace, self.criterion, rival=rival))
        return best_of(done)

    def with_best_terms(self, model: Model, rival: float = -math.inf) -> Model:
        """Drop and add terms while the criterion rises."""
        tried = {model.space.terms.tobytes()}

        def proposals(model: Model) -> Iterable[Ints]:
            yield from smaller_sets(model, self.criterion)
            yield from larger_sets(model, self.criterion)

        def improved(model: Model) -> Model | None:
            for terms in proposals(model):
                if terms.tobytes() not in tried:
                    tried.add(terms.tobytes())
                    data = self.rows(terms)
                    if data.space.holds(model.d):
                        trial = self.on_terms(model, data, max(model.criterion, rival))
                        if trial.criterion > model.criterion:
                            return trial
            return None

        while model.d and self.criterion.sets.optional.any() and (better := improved(model)):
            model = better
            if model.criterion < rival - control.DECISIVE:
                break
        return model

    def with_best_link(self, model: Model, rival: float = -math.inf) -> Model:
        """Try a straight link for a curved one, or the reverse; then more bumps while the criterion rises."""
        if not 0 < model.point.directions.size <= control.MOST_LOADINGS:
            return model
        basis, slopes = model.point.basis, model.point.link[:, : model.free]
        curvature = model.laplace.freedom.coefficients[model.d + 1 : basis.first_wave].sum()
        could_be_straight = model.free <= len(slopes) and curvature < control.MARGIN * slopes.size
        if could_be_straight and model.criterion > rival - control.DECISIVE:
            other = LinkBasis.of(model.free, curved=not basis.degree, smooths=basis.smooths)
            model = best_of([model, self.on_basis(model, other, model.prior.on_basis(other))])
        model = self.with_taper(model, rival)
        while (
            finer := self._with_more_bumps(model, rival)
        ) and finer.criterion > model.criterion + control.MARGIN * (slack(model.data) - 1):
            model = finer
        return model

    def with_taper(self, model: Model, rival: float) -> Model:
        """Try a link that steepens along one direction, as where the noise's spread varies along it."""
        basis = model.point.basis
        if model.free < 2 or not basis.degree or basis.taper or len(basis.centres):
            return model
        rise = steepening(model)
        if np.linalg.norm(rise) < control.TAPER_GATE:
            return model
        turn = np.linalg.svd(rise[:, None])[0][:, ::-1]
        start = model.point.directions @ (turn * np.sign(turn[:, -1] @ rise))
        trial = self.race(
            model.data, [start], replace(basis, taper=control.TAPER), model, max(model.criterion, rival)
        )
        return best_of([model, trial])

    def _with_more_bumps(self, model: Model, rival: float) -> Model | None:
        present, n_rows = len(model.point.basis.centres), len(self.sample.x)
        count = 2 * present or control.BUMPS * min(model.free, 2)
        if count * len(model.point.link) > min(control.MOST_LOADINGS / 6, n_rows / 4):
            return None
        scores = self.sample.x[:: stride(n_rows, control.SEARCH_ROWS)] @ model.free_loadings
        basis = LinkBasis.of(model.free, curved=True, smooths=model.point.basis.smooths)
        basis = basis.with_bumps(scores.T, count)
        if len(basis.centres) <= present:
            return None
        variance, gain = promise_of_bumps(model, basis)
        if gain < max(control.MARGIN * slack(model.data), (rival - model.criterion) / 2):
            return None
        prior = model.prior.on_basis(basis)
        return self.on_basis(model, basis, prior if present else prior.with_bump_variance(variance))
