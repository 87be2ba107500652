"""The default estimator: wOPG's directions, refined with a smooth link by penalised likelihood."""

from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.refine import inference
from sdrbinary.refine.calibration import fit_link, held_out_scores
from sdrbinary.refine.fitter import Fitter
from sdrbinary.refine.link import Link
from sdrbinary.refine.model import Model, enriched, fit_model
from sdrbinary.refine.pilot import starting_fit
from sdrbinary.refine.search import Ladder, Search
from sdrbinary.refine.space import Predictors, Rows
from sdrbinary.refine.starts import by_importance
from sdrbinary.sample import Floats, Sample
from sdrbinary.settings import Settings
from sdrbinary.threads import serial_blas
from sdrbinary.working import WorkingFit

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
class Refinement:
    sample: Sample
    settings: Settings
    select: bool
    working: WorkingFit
    model: Model
    basis: Floats
    """(q, d), orthonormal, with zero rows for dropped columns."""
    link: Link
    evidence: dict[int, float]
    """The log evidence for each candidate d, relative to d = 0."""
    converged: bool
    optimality: float
    notes: tuple[str, ...]

    @serial_blas()
    def at_dimension(self, d: int) -> "Refinement":
        other = _refine(self.sample, self.settings, self.working, d, self.select)
        return replace(other, evidence=dict(sorted((other.evidence | self.evidence).items())))

    @serial_blas()
    def standard_errors(self) -> Floats:
        errors = np.full_like(self.basis, np.nan)
        errors[:, : self.model.d] = inference.standard_errors(self.model, self.basis[:, : self.model.d])
        return errors

    @serial_blas()
    def coordinate_tests(self) -> tuple[Floats, Floats, Floats]:
        return inference.coordinate_tests(Fitter(self.sample, Predictors(self.sample)), self.model)

    @serial_blas()
    def resolve(self, weight: Floats) -> Floats:
        """The basis under other weights, with d, the predictors and the penalties as they are."""
        data = Rows.of(self.sample.reweighted(weight), self.model.space)
        model = fit_model(data, self.model.point, self.model.prior)
        return _completed(by_importance(data, model), self.working, self.basis.shape[1])


@serial_blas()
def fit_refined(sample: Sample, settings: Settings, d: int | None, select: bool) -> Refinement:
    rng = np.random.default_rng(settings.seed)
    working = starting_fit(sample.subsample(START_ROWS, rng), settings, rng)
    return _refine(sample, settings, working, d, select)


def _refine(
    sample: Sample, settings: Settings, working: WorkingFit, d: int | None, select: bool
) -> Refinement:
    predictors, n_rows = Predictors(sample), len(sample.y)
    ladder: Ladder | None = None
    for size in (SEARCH_ROWS, CHOICE_ROWS)[: 1 + (n_rows > SEARCH_ROWS)]:
        fitter = Fitter(sample.subsample(size, np.random.default_rng(settings.seed)), predictors)
        ladder = Search(fitter, working.spectrum.vectors, select, ladder).climb(d)
    assert ladder is not None
    model = ladder.rungs[ladder.best if d is None else -1].chosen
    model = enriched(fitter.rows(model.space), model)
    if n_rows > CHOICE_ROWS:
        fitter = Fitter(sample, predictors)
        model = fitter.adopt(model, ladder.sample)
        model = fitter.settle(model) if select and model.d > 0 else model
    data, tol = fitter.rows(model.space), settings.tol or _TOLERANCE
    if model.decrement > tol:
        model = fit_model(
            data, model.point, model.prior, steps=settings.max_iter or _MAX_STEPS, tol=tol
        )
    basis = _completed(by_importance(data, model), working, model.d if d is None else d)
    return Refinement(
        sample,
        settings,
        select,
        working,
        model,
        basis,
        _link(data, model, basis),
        {k: rung.evidence - ladder.rungs[0].evidence for k, rung in enumerate(ladder.rungs)},
        working.converged and model.decrement <= tol,
        max(working.optimality, model.decrement),
        _notes(n_rows, model, basis.shape[1]),
    )


def _completed(fitted: Floats, working: WorkingFit, d: int) -> Floats:
    """Where fewer than d directions can be fitted, the working matrix supplies the rest."""
    if fitted.shape[1] < d:
        rest = working.spectrum.basis(d)
        rest -= fitted @ (fitted.T @ rest)
        fitted = np.hstack([fitted, np.linalg.svd(rest, full_matrices=False)[0][:, : d - fitted.shape[1]]])
    return fix_signs(fitted)


def _link(data: Rows, model: Model, basis: Floats) -> Link:
    whitening = basis.T @ model.directions
    # With few loadings for the rows, holding a row out changes nothing that a refit would notice.
    freedom = model.point.size - model.point.basis.size - len(model.point.planes)
    rate = data.sample.event_rate
    if freedom < 0.005 * min(rate, 1 - rate) * data.sample.total:
        return Link(np.zeros(basis.shape[1]), whitening, model.point.basis, model.point.coefficients)
    link = fit_link(held_out_scores(data, model), data.sample.y, data.sample.weight)
    return replace(link, centre=link.centre @ np.linalg.pinv(whitening), whitening=whitening @ link.whitening)


def _notes(n_rows: int, model: Model, d: int) -> tuple[str, ...]:
    notes = []
    if n_rows > START_ROWS:
        choice = f", and d was weighed on {CHOICE_ROWS:,}" if n_rows > CHOICE_ROWS else ""
        notes.append(
            f"The working matrix comes from {START_ROWS:,} rows sampled by class{choice}; "
            "the directions and the link use every row."
        )
    if model.d < d:
        notes.append(
            f"Only the first {model.d} directions could be refined; the rest come from the working matrix, "
            "and have no standard errors."
        )
    return tuple(notes)
