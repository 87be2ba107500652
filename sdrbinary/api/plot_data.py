"""What each plot of a fit shows, as the plain records that Python and R draw."""

import numpy as np

from sdrbinary.api import description
from sdrbinary.api.estimates import Estimate, RefinedEstimate
from sdrbinary.core.sample import Floats
from sdrbinary.design import Design
from sdrbinary.inference.margins import Estimates
from sdrbinary.reports.labels import leading_rows
from sdrbinary.reports.plots import data

_MOST_POINTS = 4000
_MOST_ROWS = 30
_MOST_DIRECTIONS = 4
_MOST_TRANSFORMS = 8
_CURVE_POINTS = 200
_SURFACE_POINTS = 60
_NO_DIRECTION = data.Message("d = 0: there is no direction to show.")


class PlotData:
    """A method for each kind of plot."""

    def __init__(self, design: Design, estimate: Estimate, seed: int) -> None:
        self.design, self.estimate, self.seed, self.d = design, estimate, seed, estimate.basis.shape[1]
        self.outcome = data.Outcome(design.response, tuple(map(str, design.classes)))

    def _scatter(self) -> data.Scatter:
        whole = self.design.sample
        sample = whole.subsample(_MOST_POINTS, np.random.default_rng(self.seed))
        scores = self.estimate.scores(sample.x)[:, :2]
        return data.Scatter(
            self.outcome, self.d, scores, sample.label, sample.weight, np.bincount(whole.label)
        )

    def scores(self) -> data.Scatter | data.Histograms | data.Message:
        if self.d != 1:
            return self._scatter() if self.d else _NO_DIRECTION
        sample = self.design.sample
        scores = self.estimate.scores(sample.x)[:, 0]
        edges = np.histogram_bin_edges(scores, bins=int(np.clip(np.sqrt(sample.total), 10, 60)))
        density = [
            np.histogram(scores, edges, weights=sample.weight * (sample.label == k), density=True)[0]
            for k in range(sample.n_classes)
        ]
        return data.Histograms(self.outcome, edges, np.column_stack(density))

    def _band(self, scores: Floats) -> data.Band:
        estimate, risk = self.estimate, self.estimate.risk.probabilities_at(scores)
        if not isinstance(estimate, RefinedEstimate):
            return data.Band(risk)
        errors = estimate.risk_errors.at(estimate.risk, scores)
        return data.Band.of(Estimates.of_risks(risk, errors, self.design.sample.sampling.df))

    def link(self) -> data.LinkCurve | data.LinkSurface | data.Message:
        if self.d == 0:
            return _NO_DIRECTION
        sample = self.design.sample
        present = {
            "other directions": self.d > 2,
            "adjusting terms": sample.adjust is not None,
            "offset": sample.offset is not None,
        }
        fixed = [name for name, is_present in present.items() if is_present]
        held = f"{' and '.join(fixed)} at the mean" if fixed else ""
        scores = self.estimate.scores(sample.x)
        if self.d == 1:
            grid = np.linspace(scores.min(), scores.max(), _CURVE_POINTS)
            happened = np.eye(sample.n_classes)[sample.label]
            groups = None if fixed else data.Groups.along(scores[:, 0], happened, sample.weight)
            return data.LinkCurve(self.outcome, grid, self._band(grid[:, None]), groups, held)
        points = self._scatter()
        margin = 0.04 * np.ptp(points.scores, axis=0)
        low, high = points.scores.min(axis=0) - margin, points.scores.max(axis=0) + margin
        first, second = np.linspace(low, high, _SURFACE_POINTS).T
        places = np.tile(sample.weight @ scores / sample.total, (_SURFACE_POINTS**2, 1))
        places[:, 0], places[:, 1] = (axis.ravel() for axis in np.meshgrid(first, second))
        return data.LinkSurface(points, first, second, self._band(places), held)

    def loadings(self) -> data.Loadings | data.Message:
        if self.d == 0:
            return _NO_DIRECTION
        loadings = self.design.pad(self.estimate.basis)
        rows, limits = (
            leading_rows(loadings, _MOST_ROWS),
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
