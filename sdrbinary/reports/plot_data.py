"""What each plot of a fit shows, as the plain records that Python and R draw."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from sdrbinary.core.linear_algebra import inverse_root
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.design import Design
from sdrbinary.formats.labels import leading_rows
from sdrbinary.formats.numbers import distinct
from sdrbinary.inference.estimates import Estimate, RefinedEstimate
from sdrbinary.inference.margins import Estimates
from sdrbinary.reports import description
from sdrbinary.reports.nomogram import nomogram
from sdrbinary.reports.parts import MOST_ROWS, Parts
from sdrbinary.reports.plots import data
from sdrbinary.reports.plots.axis import MARGIN, Axis
from sdrbinary.reports.term_panels import term_panels

_MOST_LOADINGS = 30
_MOST_DIRECTIONS = 4
_MOST_TRANSFORMS = 8
_CURVE_POINTS = 200
_SURFACE_POINTS = 60
_CLOSE = 0.02
"""Two scores fix the risk if they miss it by more than this for less than this share of the rows."""
_NEIGHBOURS = 40
_BANDWIDTH = 0.5
"""Of the shading's local mean, in standard deviations and times n^(−1/6): half of Scott's rule.
It widens where the rows are sparse."""
_REACH = 0.8
"""In standard deviations. Nothing is shaded further from every row."""
_NO_DIRECTION = data.Message("d = 0: there is no direction to show.")


def _neighbours(points: data.Scatter, grid: Floats) -> tuple[Floats, Ints]:
    """(grid, neighbours) twice: how far the nearest points are, as drawn and whitened, and which they are."""

    def drawn(scores: Floats) -> Floats:
        return np.column_stack([a.place(a.held(v)) for a, v in zip(points.axes, scores.T, strict=True)])

    places = drawn(points.scores)
    whitening = inverse_root(np.cov(places.T, aweights=points.weight, ddof=0))
    return KDTree(places @ whitening).query(drawn(grid) @ whitening, min(_NEIGHBOURS, len(places)))


class PlotData:
    """A method for each kind of plot."""

    def __init__(self, design: Design, estimate: Estimate, seed: int) -> None:
        self.design, self.estimate, self.seed, self.d = design, estimate, seed, estimate.basis.shape[1]
        self.outcome = data.Outcome(design.response, tuple(map(str, design.classes)))

    @cached_property
    def _parts(self) -> Parts:
        return description.parts_of(self.design, self.estimate.refined("A plot of the model's parts"))

    @cached_property
    def _rows(self) -> Sample:
        """They stand for all alike, whatever their class."""
        return self.design.sample.spread(MOST_ROWS)

    def _axis(self, k: int, rows: Sample, scores: Floats, *remarks: str) -> Axis:
        label = f"Direction {k + 1}"
        if isinstance(self.estimate, RefinedEstimate):
            curve = self._parts.curves.get(k)
            label += f": {curve.name}" if curve else f": {self._parts.direction_labels[k]}"
        # The classes count alike, or a rare one that lies in a tail would be cut off.
        axis = Axis.of(label, scores[:, k], rows.weight / rows.class_shares[rows.label])
        return axis.remarked(*axis.remarks(scores[:, k]), *remarks)

    def _scatter(self, rows: Sample, *remarks: str) -> data.Scatter:
        scores, partial = self.estimate.scores(rows.x)[:, :2], f"2 of {self.d} directions" * (self.d > 2)
        axes = self._axis(0, rows, scores, partial, *remarks), self._axis(1, rows, scores)
        return data.Scatter(self.outcome, axes, scores, rows.label, rows.weight, self.design.class_rows)

    def scores(self) -> data.Scatter | data.Histograms | data.Message:
        if self.d == 0:
            return _NO_DIRECTION
        sample = self.design.sample
        if self.d > 1:
            return self._scatter(sample.subsample(MOST_ROWS, np.random.default_rng(self.seed)))
        scores = self.estimate.scores(sample.x)
        axis, bins = self._axis(0, sample, scores), int(np.clip(np.sqrt(sample.total), 10, 60))
        values = distinct(held := axis.held(scores[:, 0]))
        edges = axis.grid(bins + 1)
        if 1 < len(values) <= bins:  # a bar at each value, since even bins would hold unequal numbers of them
            places = axis.place(values)
            edges = axis.value(np.add.outer(places, np.array([-0.4, 0.4]) * np.diff(places).min()).ravel())
        bin_of = np.clip(np.searchsorted(edges, held, side="right") - 1, 0, len(edges) - 2)
        mass = np.zeros((len(edges) - 1, sample.n_classes))
        np.add.at(mass, (bin_of, sample.label), sample.weight)
        return data.Histograms(self.outcome, axis, edges, mass / mass.sum(axis=0))

    def _band(self, scores: Floats) -> data.Band:
        estimate, risk = self.estimate, self.estimate.risk.probabilities_at(scores)
        if not isinstance(estimate, RefinedEstimate):
            return data.Band(risk)
        errors = estimate.risk_errors.at(estimate.risk, scores)
        return data.Band.of(Estimates.of_risks(risk, errors, self.design.sample.sampling.df))

    def link(self) -> data.LinkCurve | data.LinkSurface | data.Message:
        if self.d != 1:
            return self._link_surface() if self.d else _NO_DIRECTION
        sample = self.design.sample
        present = {"adjusting terms": sample.adjust, "offset": sample.offset}
        held = " and ".join(name for name, values in present.items() if values is not None)
        scores = self.estimate.scores(sample.x)
        axis = self._axis(0, sample, scores, held and f"{held} at the mean")
        grid, happened = axis.grid(_CURVE_POINTS), np.eye(sample.n_classes)[sample.label]
        groups = None if held else data.Groups.along(axis.held(scores[:, 0]), happened, sample.weight)
        return data.LinkCurve(self.outcome, axis, grid, self._band(grid[:, None]), groups)

    def _link_surface(self) -> data.LinkSurface:
        """The risk itself, if two scores fix it. Otherwise a slice at the mean of the rest would contradict
        the points, so the shading is the mean of the fitted risks of the rows nearby."""
        rows, risk = self._rows, self.estimate.risk
        fitted, is_exact = risk.probabilities(rows.covariates), False
        if self.d == 2:
            error = np.abs(risk.probabilities_at(self.estimate.scores(rows.x)) - fitted).max(axis=1)
            is_exact = bool(np.mean(error > _CLOSE) < _CLOSE)
        shading = "the likeliest class" if rows.n_classes > 2 else "the mean risk" * (not is_exact)
        points = self._scatter(rows, shading and f"shaded by {shading}" + " nearby" * (not is_exact))
        first, second = (axis.grid(_SURFACE_POINTS, MARGIN) for axis in points.axes)
        grid = np.column_stack([values.ravel() for values in np.meshgrid(first, second)])
        distance, nearest = _neighbours(points, grid)
        if is_exact:
            band = self._band(grid)
        else:
            width = np.maximum(
                _BANDWIDTH * rows.n_rows ** (-1 / 6), distance[:, :5].mean(axis=1, keepdims=True) / 1.5
            )
            kernel = softmax(np.log(rows.weight[nearest]) - (distance / width) ** 2 / 2, axis=1)
            band = data.Band(np.einsum("gn,gnk->gk", kernel, fitted[nearest]))
        is_empty = distance[:, :1] > _REACH
        shown = (np.where(is_empty, np.nan, values) for values in vars(band).values() if values is not None)
        return data.LinkSurface(points, first, second, data.Band(*shown))

    def terms(self) -> data.Terms | data.Message:
        estimate = self.estimate.refined('plot("terms")')
        return (
            term_panels(self._parts, estimate.risk_errors) if estimate.refinement.model.d else _NO_DIRECTION
        )

    def nomogram(self) -> data.Nomogram | data.Message:
        return (
            nomogram(self._parts)
            if self.estimate.refined('plot("nomogram")').refinement.model.d
            else _NO_DIRECTION
        )

    def loadings(self) -> data.Loadings | data.Message:
        if self.d == 0:
            return _NO_DIRECTION
        loadings = self.design.pad(self.estimate.basis)
        rows, limits = (
            leading_rows(loadings, _MOST_LOADINGS),
            description.loading_limits(self.design, self.estimate, data.ALPHA),
        )
        shown, lower, upper = (values[rows, :_MOST_DIRECTIONS] for values in (loadings, *limits))
        names = tuple(str(self.design.names[j]) for j in rows)
        return data.Loadings(names, shown, lower, upper, len(loadings), self.d)

    def scree(self) -> data.Scree:
        return data.Scree(description.eigenvalues(self.design, self.estimate), self.d)

    def evidence(self) -> data.Evidence | None:
        evidence = self.estimate.evidence
        return None if evidence is None else data.Evidence(evidence, self.d, self.estimate.d_rule == "given")

    def cv(self) -> data.CrossValidation | data.Message:
        tunings = self.estimate.working.tunings
        if not tunings:
            return data.Message("This fit has no cross-validation curve: nothing in it was tuned that way.")
        labels = self.outcome.classes if len(tunings) > 1 else ("",)
        return data.CrossValidation(
            {
                label: (t.grid, t.cost, t.standard_error, t.chosen)
                for label, t in zip(labels, tunings, strict=True)
            }
        )

    def transforms(self) -> data.Transforms | data.Message:
        risk, design = self.estimate.refined('plot("transforms")').risk, self.design
        if not risk.curves or not risk.monotone:
            reason = "none that it uses was transformed" if risk.monotone else 'see marginals="monotone"'
            return data.Message(f"This fit is linear in its predictors: {reason}.")
        x, names, curves = design.sample.x, np.flatnonzero(design.varies), {}
        spread = np.sqrt(design.sample.column_variances)
        bend = {
            j: 1 - np.corrcoef(x[:, j], np.interp(x[:, j], *curve))[0, 1] for j, curve in risk.curves.items()
        }
        for j in sorted(sorted(bend, key=bend.__getitem__, reverse=True)[:_MOST_TRANSFORMS]):
            knots, values = risk.curves[j]
            curves[str(design.names[names[j]])] = knots / spread[j], values / spread[j]
        return data.Transforms(curves, len(bend))
