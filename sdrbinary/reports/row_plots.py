"""What the plots of the rows show: their scores, alone, under the link, or with the variables' arrows."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from sdrbinary.core.linear_algebra import inverse_root
from sdrbinary.core.rounding import NEGLIGIBLE, TINY, ranked
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.formats.labels import readable, shortened
from sdrbinary.formats.numbers import distinct
from sdrbinary.inference.estimates import RefinedEstimate
from sdrbinary.inference.held_out import HeldOutScores
from sdrbinary.inference.margins import Estimates
from sdrbinary.reports.annotations import Annotations, NewRows
from sdrbinary.reports.parts import MOST_ROWS, ModelParts
from sdrbinary.reports.plots.axis import MARGIN, Axis
from sdrbinary.reports.plots.biplot import Biplot
from sdrbinary.reports.plots.data import Band, Groups, Outcome
from sdrbinary.reports.plots.directions import Histograms
from sdrbinary.reports.plots.points import Scatter
from sdrbinary.reports.plots.risks import LinkCurve, LinkSurface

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
_MOST_NAMED = 200
"""Named rows are all drawn, however tall the table, up to so many."""
_LONGEST_TITLE = 30
_MOST_ARROWS = 8
_SHORTEST_ARROW = 0.25
"""As a share of the longest."""
_FAR_OUT = 4.0
"""In standard deviations. A cell is held there, so that one outlier is not the principal component."""
_RADIUS = 2.5
"""A correlation of one is drawn as long as so many standard deviations of the points."""


def _neighbours(axes: tuple[Axis, Axis], scores: Floats, weight: Floats, grid: Floats) -> tuple[Floats, Ints]:
    """(grid, neighbours) twice: how far the nearest rows are, as drawn and whitened, and which they are."""

    def drawn(values: Floats) -> Floats:
        return np.column_stack([axis.place(axis.held(values[:, k])) for k, axis in enumerate(axes)])

    places = drawn(scores)
    whitening = inverse_root(np.cov(places.T, aweights=weight, ddof=0))
    return KDTree(places @ whitening).query(drawn(grid) @ whitening, min(_NEIGHBOURS, len(places)))


def _jitter(size: int) -> Floats:
    """Between ±1, and evenly spread."""
    return 2 * (np.arange(size) * (np.sqrt(5) - 1) / 2 % 1) - 1


def _arrowed(strength: Floats) -> Ints:
    """The columns with the largest `strength` (q, axes), by turns along each axis."""
    strength = strength / np.maximum(strength.max(axis=0), TINY)
    by_turns = np.column_stack([ranked(along) for along in strength.T]).ravel()
    chosen = np.array(list(dict.fromkeys(by_turns.tolist()))[:_MOST_ARROWS])
    return np.asarray(chosen[strength[chosen].max(axis=1) >= _SHORTEST_ARROW])


class RowPlots:
    """A method for each kind of plot, of a fit with a direction or more."""

    def __init__(self, held_out: HeldOutScores, added: Annotations, *, is_held_out: bool) -> None:
        self.design, self.estimate, self.added = added.design, held_out.estimate, added
        self.held_out, self.is_held_out, self.d = held_out, is_held_out, held_out.estimate.d
        self.outcome = Outcome.of(self.design.response, self.design.classes)

    @cached_property
    def _scores(self) -> tuple[Floats, str]:
        """(n, d), for the sample, and what a reader must know of them."""
        held_out = self.held_out
        if held_out.is_fair:
            return held_out.scores, "as good as held-out scores"
        if self.is_held_out and not held_out.obstacle:
            return held_out.scores, "held-out scores"
        why = f", as {held_out.obstacle}" if self.is_held_out else ""
        return self.estimate.scores(self.design.sample.x), f"training scores{why}: they flatter the fit"

    def _title(self, k: int) -> str:
        title = f"Direction {k + 1}"
        if not isinstance(self.estimate, RefinedEstimate):
            return title
        parts = ModelParts(self.design, self.estimate)
        if curve := parts.curves.get(k):
            scale = "standardised" if self.design.standardize else "centred"
            sign = "minus " * bool(self.estimate.basis[:, k].sum() < 0)
            return f"{title}: {sign}{shortened(curve.name, _LONGEST_TITLE)}, {scale}"
        name = parts.direction_labels[k]
        is_plain = name == f"index{k + 1}" or (name == "index" and self.d == 1)
        return title if is_plain else f"{title}: {shortened(name, _LONGEST_TITLE)}"

    def _axis(self, title: str, values: Floats, *remarks: str) -> Axis:
        """For the sample's `values`. Each class counts alike, lest a rare one be cut off."""
        sample = self.design.sample
        axis = Axis.of(title, values, sample.weight / sample.class_shares[sample.label])
        return axis.remarked(*remarks, n_beyond=int(np.count_nonzero(axis.held(values) != values)))

    def _first_axis(self, *remarks: str) -> Axis:
        scores, kind = self._scores
        partial_view = f"2 of {self.d} directions" * (self.d > 2)
        return self._axis(self._title(0), scores[:, 0], kind, partial_view, *remarks)

    def _shown(self, *, balanced: bool, names: np.ndarray | None) -> tuple[Ints, Ints, Floats]:
        """The points: their places among the rows used, and in the sample, and their weights.

        Identical rows are one point, unless they may differ in colour or name.
        """
        design, rows = self.design, replace(self.design.sample, x=self.design.sample.x[:, :0])
        if self.added.marks_rows:
            every, used = design.row_map, np.arange(len(design.row_map))
            rows = replace(rows.take(every), weight=design.weights, units=np.ones(len(every)))
        else:
            every, used = np.unique(design.row_map, return_index=True)
        numbered = replace(rows, x=np.arange(float(len(every)))[:, None])
        rng = np.random.default_rng(self.held_out.run.seed)
        some = (numbered.subsample(MOST_ROWS, rng) if balanced else numbered.spread(MOST_ROWS)).x[:, 0]
        named = np.empty(0) if names is None else np.flatnonzero(names[: len(every)] != "")
        kept = np.union1d(some, named[: len(named) * (len(named) <= _MOST_NAMED)]).astype(np.intp)
        return used[kept], every[kept], rows.weight[kept]

    def _points(
        self,
        axes: tuple[Axis, Axis],
        scores: Floats,
        new_scores: Floats,
        new: NewRows,
        *,
        balanced: bool = True,
    ) -> Scatter:
        """`scores` (n, 2) are the sample's, and `new_scores` those of the `new` rows."""
        _, index, complete = new
        colour, names = self.added.colouring(len(index)), self.added.names(index)
        used, rows, weight = self._shown(balanced=balanced, names=names)
        shown = np.r_[used, len(self.design.row_map) + np.flatnonzero(complete)]
        counts = self.design.class_rows
        if self.added.marks_rows and self.design.source is self.design.sample:
            counts = np.bincount(self.design.sample.label[self.design.row_map])
        return Scatter(
            self.outcome,
            axes,
            np.vstack([scores[rows], new_scores[complete]]),
            np.r_[self.design.sample.label[rows], self.added.new_classes(len(index))[complete]],
            np.r_[weight, np.full(complete.sum(), np.median(weight))],
            counts,
            n_new=int(complete.sum()),
            n_incomplete=int((~complete).sum()),
            colour=colour and replace(colour, values=colour.values[shown]),
            names=() if names is None else tuple(names[shown]),
        )

    def _scatter(self, *remarks: str, balanced: bool = True) -> Scatter:
        """Of the first two scores. An only score takes the place of both."""
        scores, used, second = self._scores[0], np.any(self.estimate.basis, axis=1), min(1, self.d - 1)
        axes = self._first_axis(*remarks), self._axis(self._title(second), scores[:, second])
        new = self.added.new_rows(used)
        return self._points(
            axes, scores[:, [0, second]], self.estimate.scores(new.x)[:, [0, second]], new, balanced=balanced
        )

    def _lanes(self) -> Scatter:
        """The only score, with a lane for each class, and one for new rows of no known class."""
        points = self._scatter()
        lanes = (*self.outcome.classes, *["not known"] * bool((points.label < 0).any()))
        heights = points.label % len(lanes) + 0.3 * _jitter(len(points.label))
        axes = points.axes[0], Axis(self.design.response, -0.4, len(lanes) - 0.6)
        return replace(points, axes=axes, scores=np.column_stack([points.scores[:, 0], heights]), lanes=lanes)

    def scores(self) -> Scatter | Histograms:
        if self.d > 1 or self.added.are_given:
            return self._scatter() if self.d > 1 else self._lanes()
        sample, axis = self.design.sample, self._first_axis()
        bins = int(np.clip(np.sqrt(sample.total), 10, 60))
        values = distinct(held := axis.held(self._scores[0][:, 0]))
        edges = axis.grid(bins + 1)
        if 1 < len(values) <= bins:  # a bar at each value, since even bins would hold unequal numbers of them
            places = axis.place(values)
            edges = axis.value(np.add.outer(places, np.array([-0.4, 0.4]) * np.diff(places).min()).ravel())
        bin_of = np.clip(np.searchsorted(edges, held, side="right") - 1, 0, len(edges) - 2)
        mass = np.zeros((len(edges) - 1, sample.n_classes))
        np.add.at(mass, (bin_of, sample.label), sample.weight)
        return Histograms(self.outcome, axis, edges, mass / mass.sum(axis=0))

    def _band(self, scores: Floats) -> Band:
        estimate, risk = self.estimate, self.estimate.risk.probabilities_at(scores)
        if not isinstance(estimate, RefinedEstimate):
            return Band(risk)
        errors = estimate.risk_errors.at(estimate.risk, scores)
        return Band.of(Estimates.of_risks(risk, errors, self.design.sample.sampling.df))

    def _on_curve(self) -> Scatter:
        """Each row on the curve of the event, or of its own class among more, or of its likeliest."""
        points = self._scatter(balanced=False)
        risks = self.estimate.risk.probabilities_at(points.axes[0].held(points.scores[:, :1]))
        curve = np.where(points.label < 0, risks.argmax(axis=1), points.label)
        heights = risks[:, 1] if risks.shape[1] == 2 else risks[np.arange(len(curve)), curve]
        scores = np.column_stack([points.scores[:, 0], heights])
        return replace(points, axes=(points.axes[0], Axis("", 0.0, 1.0)), scores=scores)

    def link(self) -> LinkCurve | LinkSurface:
        if self.d > 1:
            return self._link_surface()
        sample = self.design.sample
        present = {"adjusting terms": sample.adjust, "offset": sample.offset}
        held = " and ".join(name for name, values in present.items() if values is not None)
        axis = self._first_axis(held and f"{held} at the mean")
        grid, happened = axis.grid(_CURVE_POINTS), np.eye(sample.n_classes)[sample.label]
        groups = None if held else Groups.along(axis.held(self._scores[0][:, 0]), happened, sample.weight)
        points = self._on_curve() if self.added.are_given else None
        if points is not None and not self.added.marks_rows:
            points = points.new_only()
        return LinkCurve(self.outcome, axis, grid, self._band(grid[:, None]), groups, points)

    def _link_surface(self) -> LinkSurface:
        """The risk itself, if two scores fix it. Otherwise a slice at the mean of the rest would contradict
        the points, so the shading is the mean of the fitted risks of the rows nearby."""
        rows, risk = self.design.sample.spread(MOST_ROWS), self.estimate.risk
        fitted, own, is_exact = risk.probabilities(rows.covariates), self.estimate.scores(rows.x), False
        if self.d == 2:
            error = np.abs(risk.probabilities_at(own) - fitted).max(axis=1)
            is_exact = bool(np.mean(error > _CLOSE) < _CLOSE)
        shading = "the likeliest class" if rows.n_classes > 2 else "the mean risk" * (not is_exact)
        points = self._scatter(
            shading and f"shaded by {shading}" + " nearby" * (not is_exact), balanced=False
        )
        first, second = (axis.grid(_SURFACE_POINTS, MARGIN) for axis in points.axes)
        grid = np.column_stack([values.ravel() for values in np.meshgrid(first, second)])
        if is_exact:
            band = self._band(grid)
        else:
            distance, nearest = _neighbours(points.axes, own, rows.weight, grid)
            width = np.maximum(
                _BANDWIDTH * rows.n_rows ** (-1 / 6), distance[:, :5].mean(axis=1, keepdims=True) / 1.5
            )
            kernel = softmax(np.log(rows.weight[nearest]) - (distance / width) ** 2 / 2, axis=1)
            band = Band(np.einsum("gn,gnk->gk", kernel, fitted[nearest]))
        is_empty = _neighbours(points.axes, points.scores, points.weight, grid)[0][:, :1] > _REACH
        shown = (np.where(is_empty, np.nan, values) for values in vars(band).values() if values is not None)
        return LinkSurface(points, first, second, Band(*shown))

    def _beside_the_rest(self) -> tuple[Scatter, Floats] | None:
        """The only score against the first principal component of the columns' residuals from it, and the
        columns' (q,) correlations with that component. None if the score leaves nothing."""
        sample, rows = self.design.sample, self.design.sample.spread(MOST_ROWS)
        spreads, share = np.sqrt(sample.column_variances), rows.weight / rows.total

        def beside_score(x: Floats) -> tuple[Floats, Floats]:
            held = np.clip(x / spreads, -_FAR_OUT, _FAR_OUT)
            return held, np.column_stack([np.ones(len(x)), self.estimate.scores(x)])

        (x, score), root = beside_score(rows.x), np.sqrt(share)[:, None]
        slopes = np.linalg.lstsq(root * score, root * x, rcond=None)[0]
        spectrum = Spectrum.of_factor(root * (x - score @ slopes))
        if x.shape[1] == 1 or spectrum.values[0] < NEGLIGIBLE:
            return None
        direction = spectrum.basis(1)[:, 0]
        direction *= np.sign(direction[ranked(np.abs(direction))[0]])

        def component(x: Floats) -> Floats:
            held, score = beside_score(x)
            return held @ direction - score @ (slopes @ direction)

        rest, new = component(sample.x), self.added.new_rows(np.ones(len(spreads), dtype=bool))
        remark = "carries nothing about the response"
        axes = self._first_axis(), self._axis("First principal component of the rest", rest, remark)
        scores = np.column_stack([self._scores[0], rest])
        new_scores = np.column_stack([self.estimate.scores(new.x), component(new.x)])
        points = self._points(axes, scores, new_scores, new)
        share = sample.weight / sample.total
        rest = rest - share @ rest
        return points, (share * rest) @ sample.x / (spreads * np.sqrt(share @ rest**2))

    def biplot(self, correlations: Floats) -> Biplot | Scatter | Histograms:
        """`correlations` (p, d) are the columns' with the scores. A single column has only its scores."""
        arrows = np.nan_to_num(correlations[self.design.varies, :2])
        chosen = _arrowed(np.abs(arrows))
        if self.d > 1:
            points = self._scatter()
        elif (found := self._beside_the_rest()) is None:
            return self.scores()
        else:
            points, arrows = found[0], np.column_stack([arrows, found[1]])
        places = np.column_stack(
            [axis.place(v) for axis, v in zip(points.axes, points.places.T, strict=True)]
        )
        design, columns = self.design, np.flatnonzero(self.design.varies)[chosen]
        names = tuple(readable(str(design.names[j]), str(design.terms[j])) for j in columns)
        used, radius = np.any(self.estimate.basis[chosen], axis=1), _RADIUS * places.std(axis=0) + TINY
        return Biplot(points, names, arrows[chosen], used, places.mean(axis=0), radius)
