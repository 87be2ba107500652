"""The default estimator: wOPG's directions, refined with a smooth link by penalised likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sdrbinary.core.progress import Report
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.core.source import Levelled, RowSource
from sdrbinary.core.threads import serial_blas
from sdrbinary.core.wording import count
from sdrbinary.refine import control
from sdrbinary.refine.calibration import calibrated, risk_parts
from sdrbinary.refine.covariance import covariance_root
from sdrbinary.refine.model.fitting import Model, converged, remaining_gap
from sdrbinary.refine.model.parameters import Point
from sdrbinary.refine.model.problem import Problem
from sdrbinary.refine.omissions import omitted_effect, transform_evidence
from sdrbinary.refine.reduction import Reduction
from sdrbinary.refine.risk import RiskModel
from sdrbinary.refine.search.loop import search
from sdrbinary.refine.tangent import Tangent
from sdrbinary.refine.unrefined import oriented
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.settings import Settings
from sdrbinary.working.start import starting_fit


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
    working: WorkingFit
    """The paper's working matrix, which gives the search one of its starts."""
    standardized: bool
    effort: int = 1

    @property
    def tolerance(self) -> float:
        return self.settings.tol or control.TOLERANCE**2


@dataclass(frozen=True, eq=False)
class Refinement:
    setup: Setup
    model: Model
    supported: Model
    """The same, or a better one if d was set too high. Tests use it: a needless direction is fitted noise."""
    d: int
    """More than the model's only where that many directions cannot be refined."""
    rivals: tuple[Rival, ...]
    """The best first. One that the search gave up has a lower bound for its evidence."""
    gap: float
    """The squared step that the last fit left, in standard errors."""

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
        return self.working.converged and self.gap <= self.setup.tolerance

    @property
    def optimality(self) -> float:
        return max(self.working.optimality, self.gap)

    @property
    def evidence(self) -> dict[int, float]:
        """The criterion of each d that was tried, relative to d = 0."""
        return dict(sorted({rival.d: rival.evidence for rival in reversed(self.rivals)}.items()))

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
        levelled = Levelled(self.source)
        return Tangent.of(self.problem, self.supported, self.source, levelled.class_shares), levelled

    @cached_property
    @serial_blas()
    def covariance_root(self) -> Floats:
        """R with RᵀR the covariance of the model's parameters."""
        return covariance_root(self.problem, self.source, self.model.laplace)

    @cached_property
    @serial_blas()
    def omitted_effect(self) -> float:
        return omitted_effect(self.problem, self.problem.rows(self.source), self.model)

    @cached_property
    @serial_blas()
    def calibration(self) -> tuple[Point, Floats]:
        """The point that predicts, and the scores that its link was fitted to."""
        return calibrated(self.problem, self.source, self.model)

    def _risk_at(self, point: Point, scores: Floats) -> RiskModel:
        """Without its reported directions."""
        problem, columns = self.problem, self.problem.columns
        recoding, index = columns.recoding, columns.to_recoded(point.loadings)
        if (transforms := problem.transforms) is not None:
            heights = point.transforms[0] if point.form.free else np.empty(0)
            used = np.flatnonzero(np.isin(transforms.columns, point.form.space.columns))
            recoding = replace(recoding, transforms=tuple(transforms.curve(k, heights[k]) for k in used))
        link, smooths = risk_parts(point.shifted(np.array(problem.mean_offset)), scores)
        return RiskModel(
            problem.family,
            recoding,
            columns.centre,
            index,
            link,
            smooths,
            np.zeros((len(index), problem.family.n_outputs)),
            point.adjust,
            problem.mean_offset,
            np.empty(0),
            self.model.laplace.freedom,
        )

    @cached_property
    @serial_blas()
    def reduction(self) -> Reduction:
        """Of the directions that were refined."""
        return Reduction.of(self._risk_at(*self.calibration), self.source.spread(control.SUMMARY_ROWS))

    def _completed(self, basis: Floats) -> Floats:
        """The paper's working matrix supplies any directions past the model's."""
        if basis.shape[1] == self.d:
            return basis
        rest = self.working.spectrum.basis(self.d)
        rest = np.linalg.svd(rest - basis @ (basis.T @ rest), full_matrices=False)[0][
            :, : self.d - basis.shape[1]
        ]
        return np.hstack([basis, oriented(self.problem.summary, rest)])

    @cached_property
    def basis(self) -> Floats:
        """(q, d), orthonormal, with zero rows for dropped columns."""
        return self._completed(self.reduction.basis)

    @property
    def shares(self) -> Floats:
        return np.pad(self.reduction.shares, (0, self.d - self.model.d))

    @cached_property
    def risk(self) -> RiskModel:
        return replace(self._risk_at(*self.calibration), basis=self.basis)

    @cached_property
    @serial_blas()
    def monotone_evidence(self) -> float:
        """About the log Bayes factor for marginals="monotone"; minus infinity where that does not apply."""
        if self.problem.transforms is not None or not self.setup.standardized:
            return -np.inf
        return transform_evidence(self.problem, self.problem.rows(self.source), self.model)

    @property
    def notes(self) -> tuple[str, ...]:
        notes, recoding = [], self.problem.columns.recoding
        tails = [tail for tail in recoding.tails if self.risk.index[tail.column].any()]
        if tails:
            (far,) = self.source.sum(
                lambda block: (np.any([tail(block.x) > 0 for tail in tails], axis=0).sum(),)
            )
            notes.append(
                f"Cells over {control.FENCE:g} median distances from their column's median (in "
                f"{count(far, 'distinct row')}) have an effect of their own in the risk. "
                "Check that they are not codes or errors."
            )
        if self.model.d < self.d < len(self.basis):
            notes.append(
                f"Only {self.model.d} of the directions could be refined; the rest come from the paper's "
                "working matrix, and have no standard errors."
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
        """The whole fit again on other rows, but for the start from the paper's working matrix."""
        setup, problem = self.setup, self.problem
        again = Problem.of(
            sample,
            select=problem.select,
            standardized=setup.standardized,
            monotone=problem.transforms is not None,
        )
        return _refine(replace(setup, source=sample, problem=again), d, restart=False)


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
    report: Report | None = None,
    effort: int = 1,
) -> Refinement:
    """`effort` multiplies the work of the search, to check that it finds the criterion's maximum."""
    problem = Problem.of(source, select=select, standardized=standardized, monotone=monotone)
    rng, q = np.random.default_rng(settings.seed), len(source.term)
    part = Levelled(source).subsample(control.START_ROWS, rng)
    part = replace(part, x=problem.columns(part.x)[:q].T.copy())
    setup = Setup(source, problem, settings, starting_fit(part, settings, rng), standardized, effort)
    return _refine(setup, d, report or _silent)


def _refine(setup: Setup, d: int | None, report: Report = _silent, *, restart: bool = True) -> Refinement:
    source, problem = setup.source, setup.problem
    if d == 0 and source.keep:
        raise ValueError("keep names predictors that stay in the directions, but d = 0 leaves no direction.")
    leads = setup.working.spectrum.vectors
    leads = np.pad(leads, ((0, len(problem.term) - len(leads)), (0, 0)))
    found = search(problem, source, d, leads if restart else None, report, setup.effort)
    best = found.best() or found.null
    chosen = best if d is None else next(model for k in range(d, -1, -1) if (model := found.best(k)))
    steps = setup.settings.max_iter or control.STEPS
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
