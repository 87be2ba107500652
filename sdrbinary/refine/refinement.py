"""The default estimator: wOPG's directions, refined with a smooth link by penalised likelihood."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.threads import serial_blas
from sdrbinary.refine import inference
from sdrbinary.refine.calibration import refined_link
from sdrbinary.refine.fitter import Fitter
from sdrbinary.refine.link import Link
from sdrbinary.refine.model import Model, enriched, fit_model
from sdrbinary.refine.outliers import FENCE, Tamed, tame
from sdrbinary.refine.search import Ladder, Search
from sdrbinary.refine.space import MAX_RANK, Predictors, Rows
from sdrbinary.refine.starts import by_importance
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.settings import Settings
from sdrbinary.working.start import starting_fit

START_ROWS = 1000
SEARCH_ROWS = 2000
CHOICE_ROWS = 20_000
"""The most rows for the working matrix, for the search from many starts, and for the choice of d."""

_TOLERANCE = 1e-2
_MAX_STEPS = 200


def fix_signs(basis: Floats) -> Floats:
    """Make the entry of largest magnitude in each column positive."""
    largest = np.take_along_axis(basis, np.abs(basis).argmax(axis=0)[None], axis=0)
    return basis * np.where(largest < 0, -1.0, 1.0) + 0.0  # adding zero clears the sign of −0


@dataclass(frozen=True, eq=False)
class Start:
    """All of a refinement that does not depend on d."""

    tamed: Tamed
    settings: Settings
    select: bool
    working: WorkingFit

    def basis(self, data: Rows, model: Model, d: int) -> Floats:
        """On the scale of the original sample. The working matrix supplies directions past the model's."""
        scale = self.tamed.scale[:, None]
        basis = by_importance(data, model, model.directions / scale)
        if model.d < d:
            rest = self.working.spectrum.basis(d) / scale
            rest -= basis @ (basis.T @ rest)
            basis = np.hstack([basis, np.linalg.svd(rest, full_matrices=False)[0][:, : d - model.d]])
        return fix_signs(basis)

    def link(self, data: Rows, model: Model, basis: Floats) -> Link:
        """On the scores along `basis`."""
        link, whitening = refined_link(data, model), basis.T @ (model.directions / self.tamed.scale[:, None])
        centre = self.tamed.centre @ basis + link.centre @ np.linalg.pinv(whitening)
        return replace(link, centre=centre, whitening=whitening @ link.whitening)


@dataclass(frozen=True, eq=False)
class Refinement:
    start: Start
    model: Model
    basis: Floats
    """(q, d), orthonormal, with zero rows for dropped columns."""
    link: Link
    evidence: dict[int, float]
    """The log evidence for each candidate d, relative to d = 0."""
    evidence_rows: int

    @property
    def working(self) -> WorkingFit:
        return self.start.working

    @property
    def converged(self) -> bool:
        return self.working.converged and self.model.decrement <= (self.start.settings.tol or _TOLERANCE)

    @property
    def optimality(self) -> float:
        return max(self.working.optimality, self.model.decrement)

    @property
    def notes(self) -> tuple[str, ...]:
        tamed, notes = self.start.tamed, []
        if len(tamed.sample.y) > START_ROWS:
            rows = self.evidence_rows
            choice = f", and d was weighed on {rows:,}" if rows < len(tamed.sample.y) else ""
            notes.append(
                f"The working matrix comes from {START_ROWS:,} rows sampled by class{choice}; "
                "the directions and the link use every row."
            )
        if tamed.n_drawn_in:
            notes.append(
                f"Rows with a cell over {FENCE:g} robust standard deviations from its median "
                f"({tamed.n_drawn_in:,} of them) were drawn in to that distance for fitting."
            )
        if len(self.model.space.columns) > self.model.space.rank == MAX_RANK:
            notes.append(f"The directions were sought among the {MAX_RANK:,} leading principal components.")
        if self.model.d < self.basis.shape[1] < len(self.basis):
            notes.append(
                f"Only {self.model.d} of the directions could be refined; the rest come from the working "
                "matrix, and have no standard errors."
            )
        return tuple(notes)

    @serial_blas()
    def at_dimension(self, d: int) -> "Refinement":
        other = _refine(self.start, d)
        return replace(other, evidence=dict(sorted((other.evidence | self.evidence).items())))

    @serial_blas()
    def standard_errors(self) -> Floats:
        if self.basis.shape[0] == self.basis.shape[1]:
            return np.zeros_like(self.basis)  # the whole space is not an estimate
        errors, fitted = np.full_like(self.basis, np.nan), slice(self.model.d)
        errors[:, fitted] = inference.standard_errors(
            self.model, self.basis[:, fitted], self.start.tamed.scale
        )
        return errors

    @serial_blas()
    def coordinate_tests(self) -> tuple[Floats, Floats, Floats]:
        sample = self.start.tamed.sample
        return inference.coordinate_tests(Fitter(sample, Predictors(sample)), self.model)

    @serial_blas()
    def resolve(self, weight: Floats) -> Floats:
        """The basis under other weights, with d and the predictors as they are."""
        data = Rows.of(self.start.tamed.sample.reweighted(weight), self.model.space)
        return self.start.basis(
            data, fit_model(data, self.model.point, self.model.prior), self.basis.shape[1]
        )


@serial_blas()
def fit_refined(
    sample: Sample, settings: Settings, d: int | None, select: bool, standardized: bool
) -> Refinement:
    # Judging cells column by column would tie the fit to the axes, which unscaled predictors must not.
    tamed = tame(sample) if standardized else Tamed.unchanged(sample)
    rng = np.random.default_rng(settings.seed)
    working = starting_fit(tamed.sample.subsample(START_ROWS, rng), settings, rng)
    return _refine(Start(tamed, settings, select, working), d)


def _means_differ(predictors: Predictors) -> bool:
    """The score test of logistic regression, at 1%: all rows may show what a subsample was too small to."""
    sample, space = predictors.sample, predictors.everything
    rate = sample.event_rate
    score = (sample.weight * ((sample.y > 0) - rate)) @ sample.x @ space.axes
    return bool(
        chdtrc(space.rank, score**2 @ (1 / space.variances) / (sample.total * rate * (1 - rate))) < 0.01
    )


def _refine(start: Start, d: int | None) -> Refinement:
    sample, settings = start.tamed.sample, start.settings
    predictors = Predictors(sample)

    def search(size: int, earlier: Ladder | None) -> tuple[Fitter, Ladder]:
        fitter = Fitter(sample.subsample(size, np.random.default_rng(settings.seed)), predictors)
        return fitter, Search(fitter, start.working.spectrum.vectors, start.select, earlier).climb(d)

    fitter, ladder = search(SEARCH_ROWS, None)
    if len(sample.y) > SEARCH_ROWS:
        fitter, ladder = search(CHOICE_ROWS, ladder)
    if len(sample.y) > CHOICE_ROWS and d is None and ladder.best == 0 and _means_differ(predictors):
        fitter, ladder = search(len(sample.y), ladder)
    model = ladder.rungs[ladder.best if d is None else -1].chosen
    model = enriched(fitter.rows(model.space), model)
    if len(sample.y) > len(ladder.sample.y):
        fitter = Fitter(sample, predictors)
        model = fitter.adopt(model, ladder.sample)
        if model.d > 0 and not model.space.is_everything:
            model = fitter.settle(model)
    model = fitter.restore(model)
    data, tol = fitter.rows(model.space), settings.tol or _TOLERANCE
    if model.decrement > tol:
        model = fit_model(data, model.point, model.prior, steps=settings.max_iter or _MAX_STEPS, tol=tol)
    basis = start.basis(data, model, model.d if d is None else d)
    evidence = {k: rung.evidence - ladder.rungs[0].evidence for k, rung in enumerate(ladder.rungs)}
    return Refinement(start, model, basis, start.link(data, model, basis), evidence, len(ladder.sample.y))
