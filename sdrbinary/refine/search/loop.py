"""The one loop of the search: moves make proposals, a race fits them, and whatever is better is kept."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sdrbinary.core.progress import Report
from sdrbinary.core.sample import Floats, Ints
from sdrbinary.core.source import RowSource
from sdrbinary.refine.model.additive import Adjusting
from sdrbinary.refine.model.fitting import Judge, Model, flat_point
from sdrbinary.refine.model.link import LinkBasis
from sdrbinary.refine.model.parameters import Form
from sdrbinary.refine.model.prior import Prior
from sdrbinary.refine.model.problem import Problem
from sdrbinary.refine.model.rows import Rows
from sdrbinary.refine.search import limits
from sdrbinary.refine.search.curves import AddBends, AddSmooths, DropCurve
from sdrbinary.refine.search.directions import AddDirection, DropDirection, Restart
from sdrbinary.refine.search.links import ChangeLink
from sdrbinary.refine.search.oscillation import Oscillation
from sdrbinary.refine.search.proposal import Move, Proposal, Stage
from sdrbinary.refine.search.race import race
from sdrbinary.refine.search.shifts import AddShifts, DropShifts
from sdrbinary.refine.search.terms import AddTerms, DropTerms

_STAGE_GROWTH = 4
"""Each stage has this many times the rows of the last, so together they cost little beside the last."""
_MOST_CARRIED = 200
"""A model with more parameters goes on to more rows only if it is close to the leader."""

Kind = Callable[[Stage, Model], Move]
TERM_MOVES: tuple[Kind, ...] = (DropTerms, AddTerms, DropShifts)
"""These are cheap, and make the others cheaper, so every new model gets them first."""
MOVES: tuple[Kind, ...] = (
    *TERM_MOVES,
    AddBends,
    AddShifts,
    AddDirection,
    AddSmooths,
    ChangeLink,
    DropCurve,
    DropDirection,
    Oscillation,
)
"""In the order in which a model gets them, from the one that made it."""


class Start(NamedTuple):
    """The paper's estimate, as a further start. It seldom adds to a clear find, and is then not computed."""

    leads: Callable[[], Floats]
    """Gives its directions, (q + f, any)."""
    is_asked_for: bool


@dataclass(eq=False)
class Search:
    """On one set of rows. It keeps the best model for each number of free directions and of smooths."""

    stage: Stage
    judge: Judge
    report: Report
    cells: dict[tuple[int, int, bool], Model] = field(default_factory=dict)
    fitted: dict[Hashable, Model] = field(default_factory=dict)
    """The best fit of every form that was tried."""
    _pending: dict[Model, list[Move]] = field(default_factory=dict)

    def _cell(self, model: Model) -> tuple[int, int, bool]:
        criterion = self.stage.problem.criterion
        is_broad = 2 * len(criterion.terms_of(model.form)) > len(criterion.design_effects)
        return model.form.free, model.d, is_broad

    @property
    def null(self) -> Model:
        return self.cells[0, 0, False]

    def best(self, d: int | None = None) -> Model | None:
        """At that dimension, or of all. A kept predictor rules out d = 0."""
        least = int(bool(self.stage.rows.source.keep))
        models = [model for model in self.cells.values() if model.d == d or (d is None and model.d >= least)]
        return max(models, key=lambda model: model.criterion, default=None)

    @property
    def is_faint(self) -> bool:
        """Whether the best model gains little over none, or a d that was asked for over the one below."""
        model = self.best(self.stage.wanted)
        below = (
            self.null if model is None or self.stage.wanted is None else self.best(model.d - 1) or self.null
        )
        return model is None or model.criterion < below.criterion + self.stage.margin

    def supported_terms(self, d: int) -> Ints:
        """If the best model has fewer than `d` directions: its terms, or those of a close wide one."""
        leader = self.best() or self.null
        if not 0 < leader.d < d:
            return np.empty(0, dtype=np.intp)
        bar = leader.criterion - self.stage.margin
        wide = (each for each in self.cells.values() if each.form.space.axes is not None and each.d < d)
        supported = next((each for each in wide if each.criterion > bar), leader)
        return self.stage.problem.criterion.terms_of(supported.form)

    def ladder(self, rows: Rows) -> Iterator[Model]:
        """The best at each d that is worth taking to more `rows`: up to one past the leader's, if cheap."""
        leader = self.best() or self.null
        for d in range(1, max(leader.d + 1, self.stage.wanted or 0) + 1):
            if (model := self.best(d)) is not None:
                is_close = model.criterion > leader.criterion - self.stage.wide_margin
                is_cheap = model.point.size <= _MOST_CARRIED and (d < leader.d or not rows.is_tall)
                if is_close or is_cheap or d == self.stage.wanted:
                    yield model

    def ranking(self) -> list[Model]:
        """Every form's fit, the best first. None is above the model that leads its cell."""
        leaders = {model.form.key: model for model in self.cells.values()}
        others = [model for key, model in self.fitted.items() if key not in leaders]
        others = [
            replace(model, criterion=min(model.criterion, self.cells[self._cell(model)].criterion))
            for model in others
        ]
        return sorted([*leaders.values(), *others], key=lambda model: -model.criterion)

    def _leader_for(self, model: Model) -> Model:
        """Up to a dimension that was asked for, a model competes only with those of its own."""
        return self.best(model.d if self.stage.is_wanted(model.d) else None) or model

    def _bar(self, model: Model, rivals: list[Model]) -> float:
        if model.d == 0:  # all evidence is measured from it, so it is never given up
            return model.criterion
        is_apart = self.stage.is_wanted(model.d)
        rivals = [rival for rival in rivals if rival.d == model.d or (not is_apart and rival.d > 0)]
        return max(rival.criterion for rival in (self._leader_for(model), *rivals))

    def race(self, proposals: list[Proposal], first_move: int = 0) -> None:
        required = self.stage.problem.criterion.sets.required
        terms_of = self.stage.problem.criterion.terms_of
        proposals = [
            each
            for each in proposals
            if not (len(required) and each.point.form.d) or np.isin(required, terms_of(each.point.form)).all()
        ]
        if not proposals:
            return
        # On many rows the leader takes the same steps, or a proposal could win by finishing its coarse fit.
        leader = self.best() if self.stage.coarseness > _STAGE_GROWTH else None
        known, resumed = list(self.cells.values()), [] if leader is None else [leader]
        for model in race(self.stage, proposals, self.judge, self._bar, known, resumed):
            cell, key = self._cell(model), model.form.key
            if key not in self.fitted or model.criterion > self.fitted[key].criterion:
                self.fitted[key] = model
            former = self.cells.get(cell)
            if former is None or model.criterion > former.criterion + self.stage.least_gain:
                self.cells[cell] = model
                kinds = self._moves_after(model, former, first_move)
                self._pending[model] = [kind(self.stage, model) for kind in kinds]

    def _moves_after(self, model: Model, former: Model | None, first_move: int) -> list[Kind]:
        """For a model that replaces the `former` one, through the move at the place `first_move`."""
        in_turn = MOVES[first_move:] + MOVES[:first_move]
        kinds = [*TERM_MOVES, *(kind for kind in in_turn if kind not in TERM_MOVES)]
        if former is None:
            return kinds
        left, stage = {type(move) for move in self._pending.pop(former, [])}, self.stage
        if model.criterion >= former.criterion + stage.margin * stage.coarseness / stage.effort:
            return kinds
        # So small a gain would not change what the other moves have found.
        again = {in_turn[0], *(TERM_MOVES if model.form.term_key != former.form.term_key else ())}
        return [kind for kind in kinds if kind in left | again]

    def _due(self) -> Iterator[Move]:
        """The moves that are still to be made, those of the best model first."""
        ahead: dict[tuple[int, int], float] = {}
        for model in sorted(self._pending, key=lambda model: -model.criterion):
            leader = self._leader_for(model)
            best = ahead.setdefault((model.form.free, model.d), model.criterion)
            # Of a narrow and a broad model with the same directions, one far behind can only shed terms.
            is_behind = model is not leader and model.criterion < best - self.stage.margin
            moves = (move for move in self._pending[model] if move.sheds or not is_behind)
            yield from (move for move in moves if move.applies(leader))

    def make(self, moves: list[Move]) -> None:
        """In one pass and one race."""
        stage, model = self.stage, moves[0].model
        self.report(
            f"d = {model.d}, {len(model.form.space.terms):,} terms, {stage.rows.source.n_rows:,} rows"
        )
        summands = {move: summand for move in moves if (summand := move.summand())}
        sums = dict(zip(summands, stage.rows.sum_each(list(summands.values())), strict=True))
        proposals = []
        for move in moves:
            needed = self._leader_for(move.model).criterion - move.model.criterion - stage.slack
            proposals += [
                each
                for each in move.proposals(sums.get(move, ()), needed)
                if each.point.form.key not in self.fitted or each.is_fresh
            ]
        kinds = [kind for kind in MOVES if kind is type(moves[0])]
        self.race(proposals, MOVES.index(kinds[0]) if kinds else 0)

    def run(self) -> None:
        while (first := next(due := self._due(), None)) is not None:
            # A pass over a tall table is costly, so there all the moves that are due share one.
            moves = [first, *due] if self.stage.rows.is_tall else [first]
            for move in moves:
                self._pending[move.model].remove(move)
            self.make(moves)


def _null_proposal(stage: Stage) -> Proposal:
    problem, rows = stage.problem, stage.rows
    nothing, link = np.empty(0, dtype=np.intp), LinkBasis.of(0, curved=False)
    additive = (), problem.shifts(nothing), Adjusting(rows.source.n_adjusting)
    form = Form(problem.family, problem.moments.space(nothing), link, *additive, problem.transforms)
    intercept = problem.family.predictor_of(rows.class_shares) - problem.mean_offset
    return Proposal(flat_point(form, np.empty((0, 0)), intercept), Prior.of(form, problem.tails))


def _stage_sources(source: RowSource) -> list[RowSource]:
    """Ever more rows, each set drawn from the next, and much smaller than the table."""
    sizes, size, least = list[int](), limits.SEARCH_ROWS, 2 * limits.SEARCH_ROWS
    while least < source.n_rows and size <= limits.MOST_SAMPLED:
        sizes.append(size)
        size *= _STAGE_GROWTH
        least = size * _STAGE_GROWTH
    sources = [source]
    for size in reversed(sizes):
        sources.append(sources[-1].subsample(size, np.random.default_rng(0)))
    return sources[::-1]


def search(
    problem: Problem, source: RowSource, d: int | None, start: Start, report: Report, effort: int = 1
) -> Search:
    """On ever more rows."""
    earlier: Search | None = None
    for rows in map(problem.rows, _stage_sources(source)):
        stage = Stage(problem, rows, earlier is None, d, effort)
        if earlier is None:
            carried = [_null_proposal(stage)]
        else:
            # Sampling by class shifted only the intercept.
            shift = problem.family.predictor_of(rows.class_shares / earlier.stage.rows.class_shares)
            carried = [
                Proposal(model.point.shifted(shift), model.prior)
                for model in (earlier.null, *earlier.ladder(rows))
            ]
        current = Search(stage, problem.criterion, report)
        if problem.criterion.has_design_effects:
            current.race(carried[:1])
            current.judge = partial(problem.criterion, null_complexity=current.null.laplace.complexity)
        current.race(carried)
        current.run()
        if earlier is None and (start.is_asked_for or current.is_faint):
            current.make([Restart(stage, current.best(d) or current.best() or current.null, start.leads())])
            current.run()
        earlier = current
    assert earlier is not None
    return earlier
