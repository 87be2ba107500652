"""The default estimator: wOPG's directions, refined with a smooth link by penalised likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from sdrbinary.core.progress import Report
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.source import ClassScaled, RowSource
from sdrbinary.core.threads import serial_blas
from sdrbinary.refine import control
from sdrbinary.refine.calibration import calibrated, risk_parts
from sdrbinary.refine.covariance import covariance_root
from sdrbinary.refine.model.fitting import Model, converged, remaining_gap
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.problem import Problem
from sdrbinary.refine.omissions import transform_evidence
from sdrbinary.refine.path import Step, term_path
from sdrbinary.refine.reduction import Reduction
from sdrbinary.refine.risk import RiskModel
from sdrbinary.refine.search.loop import Start, search
from sdrbinary.refine.tangent import Tangent
from sdrbinary.refine.unrefined import oriented
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.settings import Settings
from sdrbinary.working.start import starting_fit

_DEFAULT_TOL = 0.0625
"""The last fit goes on until its step is shorter than a quarter of a standard error."""
_DEFAULT_MAX_ITER = 100
"""It usually needs a few steps, so one that has taken these will not converge."""
_START_ROWS = 300
"""For the paper's working matrix, whose cost grows quickly with them."""


class Rival(NamedTuple):
    """A model that the search fitted."""

    d: int
    terms: tuple[int, ...]
    smoothed: tuple[int, ...]
    """The columns with a curve of their own."""
    evidence: float
    """Its criterion, less that of d = 0."""


@dataclass(frozen=True, eq=False)
class Setup:
    """All of a refinement that does not depend on d."""

    source: RowSource
    problem: Problem
    settings: Settings
    standardized: bool
    effort: int = 1
    max_terms: int | None = None

    @property
    def tolerance(self) -> float:
        return self.settings.tol or _DEFAULT_TOL

    @property
    def asks_for_start(self) -> bool:
        """Whether an option of the paper's estimator was set."""
        return replace(self.settings, tol=None, max_iter=None, seed=0) != Settings()

    @cached_property
    @serial_blas()
    def working(self) -> WorkingFit:
        """The paper's working matrix, on a few rows."""
        rng, q = np.random.default_rng(self.settings.seed), len(self.source.term)
        part = ClassScaled(self.source).subsample(_START_ROWS, rng)
        return starting_fit(replace(part, x=self.problem.columns(part.x)[:q].T.copy()), self.settings, rng)

    def leads(self) -> Floats:
        """(q + f, any): its eigenvectors, as a start for the search."""
        vectors = self.working.spectrum.vectors
        return np.pad(vectors, ((0, len(self.problem.term) - len(vectors)), (0, 0)))


@dataclass(frozen=True, eq=False)
class Refinement:
    setup: Setup
    model: Model
    supported: Model
    """The same, or a better one if d was set too high or `max_terms` too low. Tests and effects use it."""
    d: int
    """More than the model's only where that many directions cannot be refined."""
    rivals: tuple[Rival, ...]
    """The best first. One that the search gave up has a lower bound for its evidence."""
    gap: float
    """The squared step that the last fit left, in standard errors."""
    full: "Refinement | None" = None
    """If `max_terms` has cut terms: the fit before that."""

    @property
    def source(self) -> RowSource:
        return self.setup.source

    @property
    def problem(self) -> Problem:
        return self.setup.problem

    @property
    def working(self) -> WorkingFit:
        return self.setup.working

    @property
    def converged(self) -> bool:
        return self.gap <= self.setup.tolerance

    @property
    def evidence(self) -> dict[int, float]:
        """The criterion of each d that was tried, relative to d = 0."""
        return dict(sorted({rival.d: rival.evidence for rival in reversed(self.rivals)}.items()))

    @property
    def terms(self) -> Ints:
        """Those that the model uses."""
        return self.problem.criterion.terms_of(self.model.form)

    @property
    def additive(self) -> Ints:
        """The terms that only add to the log odds: the shifts, or those of a straight link."""
        form = self.model.form
        return form.shifts.terms if form.link.degree else form.space.terms

    @serial_blas()
    def path(self, length: int) -> list[Step]:
        """The first terms in the order that best repeats the risks of the fit without `max_terms`."""
        return list(
            islice(term_path(self.problem, (self.full or self).model.point, self.source.keep), length)
        )

    @property
    def smoothed(self) -> Ints:
        """The columns with a curve of their own."""
        return np.array(self.model.form.smoothed, dtype=np.intp)

    @cached_property
    def tangent(self) -> Tangent:
        return Tangent.of(self.problem, self.model, self.source, self.source.class_shares)

    @cached_property
    def tested(self) -> tuple[Tangent, RowSource]:
        """The model and the rows that the tests see.

        Scaling a class's weights changes no hypothesis, and the variance that a model expects of its
        residuals is right only if the weights do not depend on the class.
        """
        scaled = ClassScaled(self.source)
        return Tangent.of(self.problem, self.supported, self.source, scaled.class_shares), scaled

    @cached_property
    @serial_blas()
    def covariance_root(self) -> Floats:
        """R with RᵀR the covariance of the model's parameters."""
        return covariance_root(self.problem, self.source, self.model.laplace)

    @property
    def _follows_supported(self) -> bool:
        """Whether a d that is too high has picked columns of a wide table, which chance alone would offer."""
        form = (self.full or self).model.form
        picks_columns = form.space.axes is None or form.d > form.free
        return self.problem.moments.is_wide and self.supported.d < form.d and picks_columns

    @cached_property
    @serial_blas()
    def calibration(self) -> tuple[Point, Floats]:
        """The point that predicts, and the scores that its link was fitted to."""
        full = self.supported if self._follows_supported else self.full.model if self.full else None
        return calibrated(self.problem, self.source, self.model, full)

    def _risk_at(self, point: Point, scores: Floats) -> RiskModel:
        """Without its reported directions."""
        problem, columns, form = self.problem, self.problem.columns, point.form
        recoding, index = columns.recoding, columns.to_recoded(point.loadings)
        if (transforms := problem.transforms) is not None:
            heights = point.transforms[0] if point.form.free else np.empty(0)
            # A term that only adds keeps the transform that the columns were coded with.
            kept = tuple(
                transforms.curve(k, heights[k]) if coded.column in form.space.columns else coded
                for k, coded in enumerate(recoding.transforms)
                if coded.column in form.space.columns or coded.column in form.shifts.columns
            )
            recoding = replace(recoding, transforms=kept)
        link, smooths = risk_parts(point.shifted(np.array(problem.mean_offset)), scores)
        return RiskModel(
            problem.family,
            recoding,
            columns.centre,
            index,
            link,
            smooths,
            columns.to_recoded(point.fitted(form.shifts)),
            point.adjust,
            problem.mean_offset,
            np.empty(0),
            self.model.laplace.freedom,
        )

    @cached_property
    def predictor(self) -> RiskModel:
        """All that a risk needs. The reported directions cost more, and a fold does without them."""
        return self._risk_at(*self.calibration)

    @cached_property
    @serial_blas()
    def reduction(self) -> Reduction:
        """Of the directions that were refined."""
        return Reduction.of(
            self.predictor,
            self.source.spread(control.SUMMARY_ROWS),
            self.problem.loading_scale,
        )

    @cached_property
    def loadings(self) -> Floats:
        """(q, d), orthonormal. The paper's working matrix supplies any directions past the model's."""
        refined, scale = self.reduction.loadings, self.problem.loading_scale
        if refined.shape[1] == self.d:
            return refined
        rest = scale.loadings(self.working.spectrum.basis(self.d))
        if (used := np.isin(self.source.term, self.terms)).sum() >= self.d:
            rest = rest * used[:, None]
        rest = np.linalg.svd(rest - refined @ (refined.T @ rest), full_matrices=False)[0]
        rest = scale.slopes(rest[:, : self.d - refined.shape[1]])
        rest[~used] *= used.sum() < self.d  # the decomposition leaves rounding there
        return np.hstack([refined, scale.loadings(oriented(self.problem.summary, rest))])

    @cached_property
    def basis(self) -> Floats:
        """(q, d): the same directions on the sample's columns, with zero rows for dropped ones."""
        return self.problem.loading_scale.slopes(self.loadings)

    @property
    def shares(self) -> Floats:
        return np.pad(self.reduction.shares, (0, self.d - self.model.d))

    @cached_property
    def risk(self) -> RiskModel:
        return replace(self.predictor, basis=self.basis)

    @cached_property
    @serial_blas()
    def monotone_evidence(self) -> float:
        """About the log Bayes factor for marginals="monotone"; minus infinity where that does not apply."""
        if self.problem.transforms is not None or not self.setup.standardized:
            return -np.inf
        return transform_evidence(self.problem, self.problem.rows(self.source), self.model)

    @cached_property
    def far_cells(self) -> tuple[Ints, int]:
        """The columns whose far cells have an effect of their own, and how many rows have such a cell."""
        risk, tails = self.risk, self.problem.columns.recoding.tails
        tails = tuple(
            tail for tail in tails if risk.index[tail.column].any() or risk.additive[tail.column].any()
        )
        if not tails:
            return np.empty(0, dtype=np.intp), 0
        (rows,) = self.source.sum(lambda block: (np.any([tail(block.x) > 0 for tail in tails], 0).sum(),))
        return np.unique([tail.column for tail in tails]), int(rows)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = list(self.working.notes) if self.setup.asks_for_start else []
        if self.model.d < self.d < len(self.basis):
            notes.append(
                f"Only {self.model.d} of the directions could be refined; the rest come from the paper's "
                "working matrix, and have no standard errors."
            )
        if self._follows_supported:
            notes.append(
                f"The data support only d = {self.supported.d}, and among so many columns some would add to "
                "it by chance. So the risks follow that model, and further directions hardly move them."
            )
        return tuple(notes)

    @serial_blas()
    def at_dimension(self, d: int) -> "Refinement":
        other = _refine(self.setup, d)
        tried = set(self.evidence) - {d}
        rivals = [rival for rival in other.rivals if rival.d not in tried] + [
            rival for rival in self.rivals if rival.d != d
        ]
        return replace(other, rivals=tuple(sorted(rivals, key=lambda rival: -rival.evidence)))

    @serial_blas()
    def refitted(self, sample: Sample, d: int | None = None) -> "Refinement":
        """The whole fit again on other rows, without the start's options, since a column may be gone."""
        setup, problem = self.setup, self.problem
        again = Problem.of(
            sample,
            select=problem.select,
            standardized=setup.standardized,
            monotone=problem.transforms is not None,
        )
        plain = Settings(tol=setup.settings.tol, max_iter=setup.settings.max_iter, seed=setup.settings.seed)
        return _refine(replace(setup, source=sample, problem=again, settings=plain), d)


def _silent(_: str) -> None:
    """A `Report` for nobody."""


@serial_blas()
def fit_refined(
    source: RowSource,
    settings: Settings,
    d: int | None,
    *,
    select: bool,
    standardized: bool,
    monotone: bool = False,
    max_terms: int | None = None,
    report: Report | None = None,
    effort: int = 1,
) -> Refinement:
    """`effort` multiplies the work of the search, to check that it finds the criterion's maximum."""
    problem = Problem.of(source, select=select, standardized=standardized, monotone=monotone)
    setup = Setup(source, problem, settings, standardized, effort, max_terms)
    return _refine(setup, d, report or _silent)


def _refine(setup: Setup, d: int | None, report: Report = _silent) -> Refinement:
    """With `max_terms`, the terms are the first on the path of a fit without that limit."""
    keep = setup.source.keep
    if d == 0 and keep:
        raise ValueError("keep names predictors that stay in the directions, but d = 0 leaves no direction.")
    fit = _searched(setup, setup.problem, d, report)
    if setup.max_terms is None:
        return fit
    if len(fit.terms) > (most := setup.max_terms + len(keep)):
        chosen = np.array([step.term for step in fit.path(most)])
        small = _searched(setup, setup.problem.among(chosen, keep), d, report)
        fit = replace(small, supported=fit.supported, full=fit)
    if np.isin(setup.source.term, fit.terms).sum() < fit.d:
        raise ValueError(f"max_terms={setup.max_terms} leaves too few columns for d={d} directions.")
    return fit


def _searched(setup: Setup, problem: Problem, d: int | None, report: Report) -> Refinement:
    found = search(problem, setup.source, d, Start(setup.leads, setup.asks_for_start), report, setup.effort)
    best = found.best() or found.null
    chosen = best if d is None else next(model for k in range(d, -1, -1) if (model := found.best(k)))
    supported = found.supported_terms(chosen.d)
    if not np.isin(supported, problem.criterion.terms_of(chosen.form)).all():
        # Directions that the data do not support must not cost the terms that they do.
        return _searched(setup, problem.requiring(supported), d, report)
    steps = setup.settings.max_iter or _DEFAULT_MAX_ITER
    model = converged(found.stage.rows, chosen, found.judge, setup.tolerance, found.stage.coarseness, steps)
    null = found.null.criterion
    rivals = [
        Rival(
            each.d,
            tuple(problem.criterion.terms_of(each.form).tolist()),
            each.form.smoothed,
            each.criterion - null,
        )
        for each in found.ranking()
    ]
    return Refinement(
        setup,
        model,
        best if best.d < model.d else model,
        model.d if d is None else d,
        tuple(rivals),
        remaining_gap(model, found.stage.coarseness),
    )
