"""The moves that give a column a curve, as a smooth or as a transform, and that take one away."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import ranked
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.refine import control
from sdrbinary.refine.model.curves import Curve
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.model.parameters import Form, Point
from sdrbinary.refine.model.rows import Block
from sdrbinary.refine.search import limits
from sdrbinary.refine.search.proposal import Move, Proposal, Summand
from sdrbinary.refine.search.scoring import (
    Candidates,
    candidate_sums,
    dropping_gain,
    each_output,
    leaving_gains,
    tried_scales,
)

_CURVES_TO_COME = 6
"""One curve uncovers the next, so a model that trails may hope for this many like the first."""


class _AddCurves(Move):
    """The most promising columns get a curve: the best alone, and as many together as promise most."""

    kind: ClassVar[str]
    """The name of a curve's log variance."""

    def applies(self, leader: Model) -> bool:
        """A model with fewer directions than the leader, or fewer free ones, may lack only curves."""
        form = self.model.form
        has_fewer = form.free < leader.form.free or form.d < leader.d
        is_near = super().applies(leader) or (self.stage.is_first and form.free > 0 and has_fewer)
        is_small = 2 * self.model.point.size <= limits.MOST_PARAMETERS
        return is_near and is_small and self.stage.seeks_curves and len(self._columns) > 0

    @cached_property
    def _columns(self) -> Ints:
        """The candidates. Of too many, those with the largest loadings."""
        columns, point = self._eligible(), self.model.point
        most = limits.MOST_PARAMETERS // (1 + control.WAVES) // len(point.coefficients)
        return np.sort(columns[ranked(np.sum(point.loadings[columns] ** 2, axis=1))[:most]])

    @abstractmethod
    def _eligible(self) -> Ints: ...
    @abstractmethod
    def _with(self, columns: list[int]) -> Form: ...

    def _candidates(self, sums: Sums) -> Candidates:
        return Candidates.of(self.model, sums)

    def _further_gains(self, candidates: Candidates, variances: Floats) -> Floats | float:
        return 0.0

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        stage, criterion, candidates = self.stage, self.stage.problem.criterion, self._candidates(sums)
        needed = min(needed, needed / _CURVES_TO_COME)
        scales, prices = tried_scales(control.CURVE_AMPLITUDE)
        fit, occam = candidates.gains(np.ones(candidates.score.shape[1]), scales)
        by_scale = fit - criterion.design_effects[criterion.term[self._columns], None] * (occam + prices)
        gains, variances = by_scale.max(axis=1), scales[by_scale.argmax(axis=1)]
        if (is_hopeful := gains > min(needed, 0.0)).any():
            further = np.broadcast_to(self._further_gains(candidates, scales), by_scale.shape)
            gains += is_hopeful * further[np.arange(len(gains)), by_scale.argmax(axis=1)]
        best = [k for k in ranked(gains)[: 2 * stage.breadth].tolist() if gains[k] > min(needed, 0.0)]
        logs = {(self.kind, int(self._columns[k])): math.log(variances[k]) for k in best}

        def promise(chosen: list[int]) -> tuple[float, Form]:
            form = self._with(self._columns[chosen].tolist())
            return gains[chosen].sum() - criterion.price(form) + criterion.price(self.model.form), form

        singly = [promise([k]) for k in best[: 1 + stage.effort]]
        together = [promise(best[:count]) for count in range(2, len(best) + 1)]
        for gain, form in singly + sorted(together, key=lambda each: -each[0])[: stage.effort]:
            if (
                gain > needed
                and form.n_features * len(self.model.point.coefficients) <= limits.MOST_PARAMETERS
            ):
                yield Proposal.of(self.model, form, variances=logs)


def _smooth_sums(point: Point, smooths: list[Curve], block: Block) -> Sums:
    local = Local.shared(point, block)
    features = np.array([block.features(smooth) for smooth in smooths])
    return candidate_sums(local, each_output(local), features)


class AddSmooths(_AddCurves):
    """A column leaves the free directions, or joins the model, with a curve that adds to the link."""

    kind = "smooth"

    def _with(self, columns: list[int]) -> Form:
        return self.stage.form(self.model.form, smoothed=np.array([*self.model.form.smoothed, *columns]))

    def _eligible(self) -> Ints:
        problem, form = self.stage.problem, self.model.form
        is_eligible = problem.numeric & problem.select & problem.allowed[problem.term]
        is_eligible[list(form.smoothed)] = False
        if form.space.n_predictors == form.free > 1:  # a column would take its direction with it
            is_eligible[form.space.columns] = False
        return np.flatnonzero(is_eligible)

    def summand(self) -> Summand:
        return partial(_smooth_sums, self.model.point, [self.stage.sketch(int(j)) for j in self._columns])

    def _further_gains(self, candidates: Candidates, variances: Floats) -> Floats | float:
        """Of taking each candidate out of the free directions, once it has its smooth."""
        loss, saved = leaving_gains(self.model, candidates, self._columns[:, None], variances)
        return saved - loss


def _bend_sums(point: Point, columns: Ints, block: Block) -> Sums:
    local = Local.shared(point, block)
    return candidate_sums(local, local.slope, local.transform_changes(columns))


class AddBends(_AddCurves):
    """With monotone marginals, the transforms of some columns get weights of their own."""

    kind = "bend"

    def _with(self, columns: list[int]) -> Form:
        return replace(self.model.form, bent=tuple(sorted([*self.model.form.bent, *columns])))

    def _eligible(self) -> Ints:
        form = self.model.form
        if form.transforms is None:
            return np.empty(0, dtype=np.intp)
        return np.setdiff1d(np.intersect1d(form.transforms.columns, form.space.columns), form.bent)

    def summand(self) -> Summand:
        return partial(_bend_sums, self.model.point, self._columns)

    def _candidates(self, sums: Sums) -> Candidates:
        """One set of weights moves every score, each by the column's loading."""
        loadings, unit = self.model.point.loadings[self._columns], np.eye(1 + control.WAVES)
        return Candidates.of(self.model, sums).along(
            np.array([np.kron(row[:, None], unit) for row in loadings])
        )


class DropCurve(Move):
    """A smoothed column goes back into the free directions, or a bent one loses its own weights."""

    def _gain(self, places: Ints, values: Floats, precision: Floats, smaller: Form) -> float:
        root, criterion = self.model.laplace.root[:, places.ravel()], self.stage.problem.criterion
        loss, saved = dropping_gain(
            values.ravel(), root.T @ root, 1 / np.broadcast_to(precision, values.shape).ravel()
        )
        return float(saved - loss) + criterion.price(self.model.form) - criterion.price(smaller)

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        stage, model, point, form = self.stage, self.model, self.model.point, self.model.form
        weakest = []
        for k, column in enumerate(form.smoothed):
            own = form.of_smooth(k)
            waves, terms = (
                slice(own.start + 1, own.stop),
                np.union1d(form.space.terms, stage.problem.term[column]),
            )
            link = form.link if form.free else LinkBasis.of(1, curved=False)
            smaller = stage.form(form, terms, link, np.delete(form.smoothed, k))
            # The link can take over a part of the curve, which this ratio does not see.
            gain = self._gain(
                point.places(waves), point.coefficients[:, waves], model.laplace.precision[waves], smaller
            )
            if gain + stage.margin > needed:
                weakest.append((-gain, k, smaller))
        for _, k, smaller in sorted(weakest)[: stage.effort]:
            yield Proposal.of(model, smaller, self._with_column(k))
        if weakest and form.link.degree and len(weakest) + len(form.shifts.terms) > 1:
            straight = [form.smoothed[k] for _, k, _ in weakest]
            shifted = np.r_[form.shifts.terms, stage.problem.term[straight]]
            yield Proposal.of(
                model, stage.form(form, smoothed=np.setdiff1d(form.smoothed, straight), shifted=shifted)
            )
        if weakest and form.free == form.space.n_predictors == 1:
            yield from self._exchanged([form.smoothed[k] for _, k, _ in weakest])
        width = 1 + control.WAVES
        for k in range(len(form.bent)):
            own = slice(1 + k * width, 1 + (k + 1) * width)
            places = np.arange(point.direction_block.stop, point.size)[own]
            smaller = replace(form, bent=form.bent[:k] + form.bent[k + 1 :])
            if self._gain(places, point.bends[own], model.laplace.bend_precision[own], smaller) > needed:
                yield Proposal.of(model, smaller)

    def _exchanged(self, straight: list[int]) -> Iterator[Proposal]:
        """A link of one column is that column's curve. It becomes one, and these take the direction."""
        problem, point, form = self.stage.problem, self.model.point, self.model.form
        if problem.numeric[column := int(form.space.columns[0])]:
            smoothed = np.setdiff1d([*form.smoothed, column], straight)
            other = self.stage.form(
                form, np.sort(problem.term[straight]), LinkBasis.of(1, curved=False), smoothed
            )
            loadings = np.zeros_like(point.loadings)
            for j in straight:
                loadings[j] = point.coefficients[0, form.of_smooth(form.smoothed.index(j)).start]
            yield Proposal.of(self.model, other, loadings)

    def _with_column(self, k: int) -> Floats:
        """The loadings with the k-th smoothed column among them, so as to keep its mean slope."""
        point, problem = self.model.point, self.stage.problem
        form, block = point.form, self.stage.few_rows
        column, local = form.smoothed[k], Local.shared(point, block)
        loadings = point.loadings.copy() if form.free else np.eye(len(problem.term), 1, -column)
        if form.free:
            weight, own = local.weight * local.mean_variance, form.of_smooth(k)
            values = block.coded[column] - np.average(block.coded[column], weights=weight)
            slope = (
                point.coefficients[:, own] @ local.features[own] @ (weight * values) / (weight @ values**2)
            )
            pulls = (local.slope * np.sqrt(weight)).transpose(1, 0, 2).reshape(form.free, -1)
            loadings[column] = np.linalg.lstsq(pulls.T, np.outer(slope, np.sqrt(weight)).ravel(), rcond=None)[
                0
            ]
        return loadings
