"""The moves of the search on one set of rows. Each returns a fitted model, and the criterion judges it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.refine import control
from sdrbinary.refine.model.basis import LinkBasis
from sdrbinary.refine.model.criterion import Criterion
from sdrbinary.refine.model.fitting import Model, at_point, fit_model, flat_point, slack, with_link
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.prior import Prior
from sdrbinary.refine.model.space import Predictors, Rows, Space
from sdrbinary.refine.search.proposals import bump_variance, larger_sets, smaller_sets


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
    report: Callable[[str], None]

    def on(self, sample: Sample) -> "Moves":
        return replace(self, sample=sample)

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

    def null_model(self) -> Model:
        data = self.rows(np.empty(0, dtype=np.intp))
        point = flat_point(data)
        return self.fit(data, point, Prior.initial(point.basis, data.space, self.tails))

    def on_terms(self, model: Model, data: Rows, rival: float = -math.inf) -> Model:
        """Refit `model` on other terms, from its own link and directions."""
        old, new, prior = model.space, data.space, model.prior
        relevance = np.ones(new.group.max() + 1)
        if old.axes is None and new.axes is None:
            relevance[:] = prior.relevance.min()
            relevance[np.isin(new.terms, old.terms)] = prior.relevance[np.isin(old.terms, new.terms)]
            relevance *= np.mean(1 / relevance)
        loadings = np.clip(prior.loadings + max(new.size - old.size, 0) / 2, 1.0, new.size - model.d + 1)
        point = replace(model.point, directions=new.from_columns(model.loadings))
        return self.fit(data, point, replace(prior, loadings=loadings, relevance=relevance), rival)

    def on_rows(self, model: Model, rival: float = -math.inf) -> Model:
        """Refit a model made on other rows. Sampling by class shifted only its intercept."""
        data = Rows(self.sample, model.space)
        shift = data.family.predictor_of(self.sample.class_shares / model.data.sample.class_shares)
        return self.fit(data, model.point.shifted(shift), model.prior, rival)

    def on_basis(self, model: Model, basis: LinkBasis, prior: Prior) -> Model:
        point, _ = with_link(model.data, model.point.directions, basis, prior, model)
        return self.fit(model.data, point, prior, model.criterion)

    def race(
        self, data: Rows, starts: list[Floats], basis: LinkBasis, guide: Model, rival: float, most: int
    ) -> Model:
        """Give the `most` starts whose first links fit best a few steps, and finish those that lead."""
        starts = [start for k, start in enumerate(starts) if is_new(start, starts[:k], data.space)]
        prior = Prior.initial(basis, data.space, self.tails)
        linked = sorted(
            (with_link(data, start, basis, prior, guide) for start in starts), key=lambda pair: -pair[1]
        )
        trials = [self.fit(data, point, prior, rival, control.TRIAL_STEPS) for point, _ in linked[:most]]
        trials.sort(key=lambda model: -model.criterion)
        finished = [fit_model(trials[0].laplace, self.criterion, rival=rival)]
        for trial in trials[1:2]:
            close = trial.criterion > trials[0].criterion - control.MARGIN
            if (
                close
                and finished[0].criterion > rival - control.MARGIN
                and is_new(trial.point.directions, [finished[0].point.directions], data.space)
            ):
                finished.append(
                    fit_model(trial.laplace, self.criterion, rival=max(rival, finished[0].criterion))
                )
        return best_of(finished)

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
        """Try a straight link for a curved one, or the reverse; then add bumps while the criterion rises."""
        basis = model.point.basis
        if model.d == 0:
            return model
        if (
            model.d <= len(model.point.link)
            and model.criterion > rival - control.DECISIVE
            and not len(basis.centres)
            and (
                not basis.degree
                or model.laplace.freedom.coefficients[model.d + 1 : basis.size].sum()
                < control.MARGIN * model.point.link[:, : model.d].size
            )
        ):
            other = LinkBasis.of(model.d, curved=not basis.degree)
            model = best_of([model, self.on_basis(model, other, model.prior.on_basis(other))])
        while True:
            basis = model.point.basis
            count = 2 * len(basis.centres) or control.BUMPS * min(model.d, 2)
            if count * len(model.point.link) > min(control.MOST_LOADINGS / 6, len(self.sample.x) / 4):
                return model
            scores = (self.sample.x[:: 1 + len(self.sample.x) // control.SEARCH_ROWS] @ model.loadings).T
            finer = LinkBasis.of(model.d, curved=True).with_bumps(scores, count)
            if (
                len(finer.centres) <= len(basis.centres)
                or (
                    variance := bump_variance(
                        model,
                        finer,
                        max(control.MARGIN * slack(model.data), (rival - model.criterion) / 2),
                    )
                )
                is None
            ):
                return model
            prior = model.prior.on_basis(finer)
            if not len(basis.centres):
                prior = replace(prior, shape=np.r_[prior.shape[:-1], math.log(variance)])
            trial = self.on_basis(model, finer, prior)
            if trial.criterion <= model.criterion:
                return model
            model = trial
