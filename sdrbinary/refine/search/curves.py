"""The moves that give a column a curve, as a smooth or as a transform, and that take one away."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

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
from sdrbinary.refine.search.proposal import Move, Proposal, Summand
from sdrbinary.refine.search.scoring import (
    Candidates,
    candidate_sums,
    dropping_gain,
    each_output,
    loading_variances,
    tried_scales,
)


class _AddCurve(Move):
    def applies(self, leader: Model) -> bool:
        """A model one direction short may lack only a curve."""
        is_near = super().applies(leader) or self.model.d == leader.d - 1 > 0
        return is_near and 2 * self.model.point.size <= control.MOST_PARAMETERS and len(self._columns) > 0

    @cached_property
    def _columns(self) -> Ints:
        """The candidates. Of too many, those with the largest loadings."""
        columns = self._eligible()
        most = control.MOST_PARAMETERS // 2 // (1 + control.WAVES)
        return np.sort(columns[ranked(np.sum(self.model.point.loadings[columns] ** 2, axis=1))[:most]])

    def _eligible(self) -> Ints:
        raise NotImplementedError

    def _gains(self, candidates: Candidates) -> tuple[Floats, Floats]:
        """By candidate: the gain at its best prior variance, and that variance."""
        problem, (scales, prices) = self.stage.problem, tried_scales(control.CURVE_AMPLITUDE)
        fit, occam = candidates.gains(np.ones(candidates.score.shape[1]), scales)
        gains = fit - problem.criterion.design_effects[problem.term[self._columns], None] * (occam + prices)
        return gains.max(axis=1), scales[gains.argmax(axis=1)]

    def _dearer(self, form: Form) -> float:
        criterion = self.stage.problem.criterion
        return criterion.price(form) - criterion.price(self.model.form)


def _smooth_sums(point: Point, smooths: list[Curve], block: Block) -> Sums:
    local = Local(point, block)
    return candidate_sums(local, each_output(local), np.array([block.features(smooth) for smooth in smooths]))


class AddSmooth(_AddCurve):
    """A column leaves the free directions, or joins the model, with a curve that adds to the link."""

    def _eligible(self) -> Ints:
        problem = self.stage.problem
        return np.setdiff1d(np.flatnonzero(problem.numeric & problem.select), self.model.form.smoothed)

    def summand(self) -> Summand:
        return partial(
            _smooth_sums, self.model.point, [self.stage.problem.smooth(int(j)) for j in self._columns]
        )

    def _leaving_gain(self, candidates: Candidates, k: int, variance: float) -> float:
        """Of taking the k-th candidate out of the free directions, once it has its smooth."""
        model, space = self.model, self.model.form.space
        own = np.flatnonzero(space.columns == self._columns[k])
        if len(own) == 0 or space.axes is not None or space.n_predictors <= model.form.free:
            return 0.0
        root = model.laplace.tilt_root[:, :, own[0]]
        pull = root.T @ candidates.shared[k, -len(root) :]
        covariance = np.linalg.inv(candidates.information[k] + np.eye(pull.shape[1]) / variance)
        loadings = model.point.directions[own[0]] - pull @ covariance @ candidates.score[k]
        loss, saved = dropping_gain(
            loadings, root.T @ root + pull @ covariance @ pull.T, loading_variances(model)
        )
        return saved - loss

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        stage, form, candidates = self.stage, self.model.form, Candidates.of(self.model, sums)
        gains, variances = self._gains(candidates)
        for k in np.flatnonzero(gains > needed):
            gains[k] += self._leaving_gain(candidates, int(k), variances[k])
        for k in ranked(gains)[: 2 * stage.effort]:
            if gains[k] > needed:
                column = int(self._columns[k])
                larger = stage.form(form, smoothed=np.array([*form.smoothed, column]))
                if gains[k] - self._dearer(larger) > needed:
                    yield Proposal.of(
                        self.model, larger, variances={("smooth", column): np.log(variances[k])}
                    )


def _bend_sums(point: Point, columns: Ints, block: Block) -> Sums:
    local = Local(point, block)
    return candidate_sums(local, local.slope, local.transform_changes(columns))


class AddBends(_AddCurve):
    """With monotone marginals, the transforms of some columns get weights of their own."""

    def _eligible(self) -> Ints:
        form = self.model.form
        if form.transforms is None:
            return np.empty(0, dtype=np.intp)
        return np.setdiff1d(np.intersect1d(form.transforms.columns, form.space.columns), form.bent)

    def summand(self) -> Summand:
        return partial(_bend_sums, self.model.point, self._columns)

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        form, loadings = self.model.form, self.model.point.loadings[self._columns]
        # One set of weights moves every score, each by the column's loading.
        combinations = np.array([np.kron(row[:, None], np.eye(1 + control.WAVES)) for row in loadings])
        gains, variances = self._gains(Candidates.of(self.model, sums).along(combinations))
        best = ranked(gains)[: self.stage.breadth]
        forms = [
            replace(form, bent=tuple(sorted([*form.bent, *self._columns[best[: k + 1]].tolist()])))
            for k in range(len(best))
        ]
        totals = np.cumsum(gains[best]) - np.array([self._dearer(larger) for larger in forms])
        logs = {("bend", int(self._columns[k])): np.log(variances[k]) for k in best}
        for count in ranked(totals)[: self.stage.effort]:
            if totals[count] > needed:
                yield Proposal.of(self.model, forms[count], variances=logs)


class DropCurve(Move):
    """A smoothed column goes back into the free directions, or a bent one loses its own weights."""

    def _gain(self, places: Ints, values: Floats, precision: Floats, smaller: Form) -> float:
        root, criterion = self.model.laplace.root[:, places.ravel()], self.stage.problem.criterion
        loss, saved = dropping_gain(
            values.ravel(), root.T @ root, 1 / np.broadcast_to(precision, values.shape).ravel()
        )
        return saved - loss + criterion.price(self.model.form) - criterion.price(smaller)

    def proposals(self, sums: Sums, needed: float) -> Iterator[Proposal]:
        stage, model, point, form = self.stage, self.model, self.model.point, self.model.form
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
                yield Proposal.of(model, smaller, self._with_column(k))
        width = 1 + control.WAVES
        for k in range(len(form.bent)):
            own = slice(1 + k * width, 1 + (k + 1) * width)
            places = np.arange(point.direction_block.stop, point.size)[own]
            smaller = replace(form, bent=form.bent[:k] + form.bent[k + 1 :])
            if self._gain(places, point.bends[own], model.laplace.bend_precision[own], smaller) > needed:
                yield Proposal.of(model, smaller)

    def _with_column(self, k: int) -> Floats:
        """The loadings with the k-th smoothed column among them, so as to keep its mean slope."""
        point, problem = self.model.point, self.stage.problem
        form, block = point.form, self.stage.rows.block(problem.summary.spread(control.SEARCH_ROWS))
        column, local = form.smoothed[k], Local(point, block)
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
