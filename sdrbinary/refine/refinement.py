"""The default estimator: wOPG's directions, refined with a smooth link by penalised likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sdrbinary.core.progress import Report
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.core.threads import serial_blas
from sdrbinary.core.wording import count
from sdrbinary.refine import control
from sdrbinary.refine.calibration import box_of, fit_on_scores, held_out_scores, is_flattered, moderated_link
from sdrbinary.refine.correction import Correction
from sdrbinary.refine.curves import Bending
from sdrbinary.refine.marginals import search_with_curves, skewed_columns
from sdrbinary.refine.model.fitting import Model, at_point, converged, fit_model
from sdrbinary.refine.model.ordering import by_importance
from sdrbinary.refine.model.space import Rows
from sdrbinary.refine.prepared import Found, Prepared
from sdrbinary.refine.risk import Link, RiskModel
from sdrbinary.refine.tangent import Tangent
from sdrbinary.refine.unrefined import best_link, oriented
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.settings import Settings
from sdrbinary.working.start import starting_fit

_TOLERANCE = 0.05
_MAX_STEPS = 200
"""The defaults of `tol` and `max_iter`, for the last fit."""


@dataclass(frozen=True, eq=False)
class Start:
    """All of a refinement that does not depend on d."""

    sample: Sample
    settings: Settings
    prepared: Prepared
    monotone: bool
    working: WorkingFit

    @property
    def tolerance(self) -> float:
        return self.settings.tol or _TOLERANCE * max(1.0, len(self.sample.x) / (25 * control.SEARCH_ROWS))

    def basis(self, prepared: Prepared, model: Model, d: int) -> Floats:
        """On the sample's own columns. The working matrix supplies any directions past the model's."""
        basis = by_importance(model, prepared.columns.to_recoded(model.loadings)[: self.sample.x.shape[1]])
        if model.d < d:
            rest = self.working.spectrum.basis(d)
            rest = np.linalg.svd(rest - basis @ (basis.T @ rest), full_matrices=False)[0][:, : d - model.d]
            basis = np.hstack([basis, oriented(self.sample, rest)])
        return basis


@dataclass(frozen=True, eq=False)
class Refinement:
    start: Start
    prepared: Prepared
    model: Model
    supported: Model
    """The same, or a better one if d was set too high. Tests use it: a needless direction is fitted noise."""
    basis: Floats
    """(q, d), orthonormal, with zero rows for dropped columns."""
    evidence: dict[int, float]
    """The criterion of each d that was tried, relative to d = 0."""
    gap: float

    @property
    def working(self) -> WorkingFit:
        return self.start.working

    @property
    def converged(self) -> bool:
        return self.working.converged and self.gap <= self.start.tolerance

    @property
    def optimality(self) -> float:
        return max(self.working.optimality, self.gap)

    @cached_property
    @serial_blas()
    def exact(self) -> Model:
        return self.model.refreshed()

    @cached_property
    def correction(self) -> Correction:
        with serial_blas():
            return Correction.of(self.prepared, self.model, self.start.sample)

    @property
    def source(self) -> RowSource:
        return self.start.sample

    @property
    def smoothed(self) -> Ints:
        """The columns with a curve of their own."""
        return self.model.point.basis.smoothed

    @cached_property
    def tangent(self) -> Tangent:
        return Tangent.of(self.prepared, self.exact, self.source)

    @cached_property
    def supported_tangent(self) -> Tangent:
        """The same, or that of a better model if d was set too high, since a needless direction is noise."""
        if self.supported is self.model:
            return self.tangent
        return Tangent.of(self.prepared, self.supported.refreshed(), self.source)

    def _held_out_scores(self) -> Floats:
        model, prepared = self.exact, self.prepared
        bending = Bending.of(prepared.marginals, model, prepared.columns) if prepared.marginals else None
        return held_out_scores(model, prepared.cluster_effect, bending)

    @cached_property
    @serial_blas()
    def risk(self) -> RiskModel:
        model, sample, columns = self.model, self.prepared.sample, self.prepared.columns
        point, freedom = model.point, model.laplace.freedom
        adjust = (
            point.adjust if sample.adjust is None else self.correction.adjusting(point.adjust.shape[1])[0]
        )
        mean_offset = 0.0 if sample.offset is None else float(sample.weight @ sample.offset / sample.total)
        point, flattered = (
            point.shifted(np.array(mean_offset)),
            model.d > 0 and is_flattered(sample, freedom.total),
        )
        scores = self._held_out_scores() if flattered else sample.x @ model.loadings
        if flattered or sample.adjust is not None:
            known = (
                np.zeros((len(scores), 1)) if sample.offset is None else sample.offset[:, None] - mean_offset
            )
            known = known if sample.adjust is None else known + sample.adjust @ adjust.T
            alone = replace(sample, adjust=None, offset=known)
            link = moderated_link(fit_on_scores(alone, scores, point.basis, point.link, model.prior))
        else:
            link = Link(point.basis, point.link, *box_of(scores, point.basis))
        family, index = model.data.family, columns.to_recoded(model.loadings)
        link = replace(link, shift=family.predictor_of(self.start.sample.class_shares / sample.class_shares))
        return RiskModel(
            family,
            columns.recoding,
            columns.centre,
            index,
            link,
            adjust,
            mean_offset,
            self.basis,
            freedom.total,
        )

    @cached_property
    @serial_blas()
    def shares(self) -> Floats:
        """(d,): the part of the explained deviance that each direction adds to those before it."""
        model, d = self.model, self.basis.shape[1]
        if d <= 1:
            return np.ones(d)
        part = self.prepared.sample.subsample(2 * control.SEARCH_ROWS, np.random.default_rng(0))
        # A triangular whitening, so that the first k scores span the first k reported directions.
        reported = self.basis[:, : model.d].T @ self.risk.index[: len(self.basis)]
        scores = part.x @ (model.loadings @ np.linalg.pinv(reported))
        triangle = np.linalg.qr(scores * np.sqrt(part.weight / part.total)[:, None], mode="r")
        scores = scores @ np.linalg.pinv(triangle)
        losses = np.minimum.accumulate([best_link(part, scores[:, :k]).loss for k in range(model.d + 1)])
        gains = np.pad(-np.diff(losses), (0, d - model.d)) + 1e-300
        return gains / gains.sum()

    @property
    def skewed(self) -> tuple[int, ...]:
        """The columns in use for which a curve is worth trying."""
        candidates = np.flatnonzero(self.prepared.columns.numeric[: len(self.basis)] & self.basis.any(axis=1))
        return () if self.start.monotone else skewed_columns(self.start.sample, candidates)

    @property
    def notes(self) -> tuple[str, ...]:
        notes, recoding, x = [], self.prepared.columns.recoding, self.start.sample.x
        if len(x) > control.START_ROWS:
            notes.append(
                f"The working matrix comes from {control.START_ROWS:,} rows sampled by class; d, the "
                "directions and the link use every row."
            )
        if far := int(recoding.marks(x)[:, self.risk.used[recoding.marked]].any(axis=1).sum()):
            notes.append(
                f"Cells over {control.FENCE:g} robust standard deviations from their median (in "
                f"{count(far, 'distinct row')}) have an effect of their own in the risk. "
                "Check that they are not codes or errors."
            )
        if self.model.d < self.basis.shape[1] < len(self.basis):
            notes.append(
                f"Only {self.model.d} of the directions could be refined; the rest come from the working "
                "matrix, and have no standard errors."
            )
        return tuple(notes)

    @serial_blas()
    def at_dimension(self, d: int) -> "Refinement":
        other = _refine(self.start, d, _silent)
        return replace(other, evidence=dict(sorted((other.evidence | self.evidence).items())))

    @serial_blas()
    def resolve(self, weight: Floats) -> Floats:
        """The basis under other weights for the sample, with d and the predictors as they are."""
        model, sample = self.model, self.prepared.sample
        data = Rows(sample.reweighted(weight * (sample.weight / self.start.sample.weight)), model.space)
        refitted = fit_model(at_point(data, model.point, model.prior), self.prepared.criterion)
        return self.start.basis(self.prepared, refitted, self.basis.shape[1])


def _silent(_: str) -> None:
    """A `Report` for nobody."""


@serial_blas()
def fit_refined(
    sample: Sample,
    settings: Settings,
    d: int | None,
    *,
    select: bool,
    standardized: bool,
    monotone: bool = False,
    report: Report | None = None,
) -> Refinement:
    prepared = Prepared.of(sample, select=select, standardized=standardized)
    rng = np.random.default_rng(settings.seed)
    part = prepared.sample.subsample(control.START_ROWS, rng).scaled(prepared.cluster_effect)
    working = starting_fit(replace(part, x=part.x[:, : sample.x.shape[1]], term=sample.term), settings, rng)
    return _refine(Start(sample, settings, prepared, monotone, working), d, report or _silent)


def _refine(start: Start, d: int | None, report: Report) -> Refinement:
    if d == 0 and start.sample.keep:
        raise ValueError("keep names predictors that stay in the directions, but d = 0 leaves no direction.")

    def search(prepared: Prepared) -> Found:
        return prepared.search(start.working.spectrum.vectors, d, start.settings.seed, report)

    if start.monotone:
        prepared, found = search_with_curves(start.sample, start.prepared, search, report)
    else:
        prepared, found = start.prepared, search(start.prepared)
    model, gap = converged(found.model, start.tolerance, start.settings.max_iter or _MAX_STEPS)
    basis = start.basis(prepared, model, model.d if d is None else d)
    return Refinement(
        start, prepared, model, found.best if found.best.d < model.d else model, basis, found.evidence, gap
    )
