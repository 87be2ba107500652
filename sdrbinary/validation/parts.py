"""What `validate` and `compare` share: fitting on a part of a table, and scoring the rest."""

import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pandas as pd

from sdrbinary.core.checks import Run
from sdrbinary.core.conditions import ConvergenceWarning, collected, warn
from sdrbinary.core.parallel import map_numbered
from sdrbinary.core.rounding import NEGLIGIBLE, ROUNDING
from sdrbinary.core.sample import Covariates, Floats, Ints, copies_of
from sdrbinary.core.weights import interpret
from sdrbinary.core.wording import show
from sdrbinary.design import Design, Table, build_design
from sdrbinary.design.build import canonical_order, merged_rows
from sdrbinary.design.canonical import standardized
from sdrbinary.design.grouping import without_lonely_strata
from sdrbinary.inference.estimates import Estimate
from sdrbinary.validation.rows import HeldOut

Result = TypeVar("Result")


def note_convergence(name: str, converged: bool) -> None:
    if not converged:
        warn(f"{name} stopped at an iteration cap.", ConvergenceWarning)


@dataclass(frozen=True, eq=False)
class Fitter:
    """One of this package's estimators with its options, to be repeated on parts of a table."""

    name: str
    standardize: bool
    missing: str
    seed: int
    estimate_of: Callable[[Design], Estimate]

    def __call__(self, trained: Design) -> Estimate:
        estimate = self.estimate_of(trained)
        note_convergence(self.name, estimate.converged)
        return estimate


def _has_full_rank(x: Floats) -> bool:
    values = np.linalg.eigvalsh(x.T @ x)
    return bool(values[0] > ROUNDING * values[-1])


@dataclass(frozen=True, eq=False)
class TableParts:
    """Parts of a design's table. A part is given as the share that it takes of each row of the sample."""

    design: Design
    given: Table | None = None
    """The rows that the design used, as the user gave them. By default they are rebuilt from the design."""

    @cached_property
    def table(self) -> Table:
        return self.given or self.design.table

    @cached_property
    def _table_rows(self) -> Ints:
        """For each row of the sample, one of the table's rows that were merged into it."""
        return np.unique(self.design.row_map, return_index=True)[1]

    @cached_property
    def _learns_coding(self) -> bool:
        """Whether an imputed value, or a transform such as a spline, depends on the other rows."""
        design, offsets = self.design, self.design.offsets
        encoders = design.encoder, design.adjusting.encoder, offsets.always, offsets.replaceable
        has_state = any(factor.state for encoder in encoders for factor in encoder.factors.values())
        return any(design.imputed.values()) or has_state or bool(design.encoder.unrepeatable)

    def trained(self, share: Floats, refit: Fitter, scored: Ints) -> tuple[Design, Covariates]:
        """The design of a part, and the `scored` rows of the sample as it would code them.

        Its weights are read as they were for the whole table.
        """
        sample = self.design.sample
        if not (present := np.bincount(sample.label, share) > 0).all():
            raise ValueError(
                f"The class {show(self.design.classes[present.argmin()])} occurs in so few clusters or rows "
                "that a split left none of it to train on. Merge it with another class, or leave it out."
            )
        # Counts stay weights. Under sampling weights, each independent draw is a row.
        draws = np.ones(len(share)) if sample.units is None else copies_of(sample.units * share)
        weights = sample.weight * share / draws
        weights = np.where(np.isclose(weights, np.rint(weights), atol=0), np.rint(weights), weights)
        rows = np.repeat(np.arange(len(share)), draws.astype(np.intp) * (share > 0))
        part = (rows, weights[rows], "frequency" if sample.units is None else "sampling", refit, scored)
        return (None if self._learns_coding else self._cut(*part)) or self._recoded(*part)

    def _recoded(
        self, rows: Ints, weights: Floats, weight_type: str, refit: Fitter, scored: Ints
    ) -> tuple[Design, Covariates]:
        table, scored = self.table.take(self._table_rows[rows]), self._table_rows[scored]
        table = replace(table, weights=pd.Series(weights, index=table.predictors.index))
        design = build_design(
            table, standardize=refit.standardize, missing=refit.missing, weight_type=weight_type
        )
        frame, every = self.table.predictors.take(scored), np.ones(design.sample.x.shape[1], dtype=bool)
        offset = None if self.table.offset is None else self.table.offset.take(scored)
        return design, design.covariates(frame, every, offset, new_levels=True, check_range=False)[0]

    def _cut(
        self, rows: Ints, weights: Floats, weight_type: str, refit: Fitter, scored: Ints
    ) -> tuple[Design, Covariates] | None:
        """The same from the columns that are coded already, or None if the part lacks a level or a column.

        On a small table, coding costs up to a quarter of a fit. Only the design's sample is the part's.
        """
        design, sample = self.design, self.design.sample
        part, new = sample.take(rows), sample.covariates.take(scored)
        units = design.scales[design.varies]
        x, means, scales, varies = standardized(part.x * units, weights, refit.standardize)
        if not varies.all():
            return None
        blocks = [x[:, part.term == term] for term in np.flatnonzero(np.bincount(part.term) > 1)]
        part = replace(part, x=x, weight=weights, survey=None)
        new = replace(new, x=(new.x * units - means) / scales)
        if part.adjust is not None and new.adjust is not None:
            adjust, means, scales, varies = standardized(part.adjust, weights, True)
            if not varies.all():
                return None
            part, new = replace(part, adjust=adjust), replace(new, adjust=(new.adjust - means) / scales)
            blocks.append(adjust)
        if not all(map(_has_full_rank, blocks)):
            return None
        order, row_map = canonical_order(part, design.adjust_terms)
        part = interpret(merged_rows(part, part.x[order], order, row_map), weight_type, False)[0]
        return replace(design, sample=without_lonely_strata(part)), new

    def coded(self, trained: Design) -> pd.DataFrame:
        """Every row of the sample, coded and imputed as `trained` learned to, in its own units."""
        frame, encoder = self.table.predictors.iloc[self._table_rows], trained.encoder
        matrix = encoder.code_new(frame, True)
        return pd.DataFrame(matrix, columns=list(map(str, encoder.names)))

    def by_table_row(self, shares: Floats) -> tuple[HeldOut, Ints, Ints]:
        """From (folds, n) shares: an entry for each of the table's rows in each fold that holds some of it.

        The rows that were merged into one of the sample's take their turns in the folds. Beside the entries
        are the place of each among the rows used, and among the sample's rows that the folds hold in turn.
        """
        row_map, weights = self.design.row_map, self.design.weights
        part = weights / np.bincount(row_map, weights)[row_map]
        end = pd.Series(part).groupby(row_map).cumsum().to_numpy()
        reach = np.cumsum(shares, axis=0)[:, row_map]
        overlap = np.minimum(end, reach) - np.maximum(end - part, reach - shares[:, row_map])
        fold, place = np.nonzero(overlap > NEGLIGIBLE * part)
        entry = (np.cumsum(shares > 0) - 1).reshape(shares.shape)[fold, row_map[place]]
        return HeldOut.of(self.design.sample, row_map[place], overlap[fold, place], fold), place, entry


def _with_warnings(task: Callable[[int], Result], number: int) -> tuple[Result, list[Warning]]:
    with collected() as caught:
        return task(number), caught


def map_parts(task: Callable[[int], Result], n_parts: int, run: Run, noun: str) -> list[Result]:
    """``[task(0), task(1), ...]`` through joblib. Each warning is given once, here, with its count."""
    # scikit-learn sets and restores the warning filters, which goes wrong when its threads overlap.
    with warnings.catch_warnings():
        outcomes = map_numbered(partial(_with_warnings, task), n_parts, run, noun.capitalize())
    counts = Counter(
        key for _, caught in outcomes for key in dict.fromkeys((type(each), str(each)) for each in caught)
    )
    for (category, message), times in counts.items():
        warn(f"In {times} of {n_parts} {noun}: {message}", category)
    return [result for result, _ in outcomes]
