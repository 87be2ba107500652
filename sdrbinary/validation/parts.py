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
from sdrbinary.core.rounding import NEGLIGIBLE
from sdrbinary.core.sample import Covariates, Floats, Ints
from sdrbinary.core.wording import show
from sdrbinary.design import Design, Table, build_design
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


@dataclass(frozen=True, eq=False)
class TableParts:
    """Parts of a design's table. A part is given as the share that it takes of each row of the sample."""

    design: Design
    table: Table
    """The rows that the design used."""

    @cached_property
    def _table_rows(self) -> Ints:
        """For each row of the sample, one of the table's rows that were merged into it."""
        return np.unique(self.design.row_map, return_index=True)[1]

    def trained(self, share: Floats, refit: Fitter) -> Design:
        """The design of a part. Its weights are read as they were for the whole table."""
        sample = self.design.sample
        if not (present := np.bincount(sample.label, share) > 0).all():
            raise ValueError(
                f"The class {show(self.design.classes[present.argmin()])} occurs in so few clusters or rows "
                "that a split left none of it to train on. Merge it with another class, or leave it out."
            )
        # Counts stay weights. Under sampling weights, each independent draw is a row.
        draws = 1 if sample.units is None else np.maximum(np.rint(sample.units * share), 1).astype(np.intp)
        rows = np.repeat(np.arange(len(share)), draws * (share > 0))
        part = self.table.take(self._table_rows[rows])
        weights = (sample.weight * share / draws)[rows]
        whole = np.rint(weights)
        weights = np.where(np.isclose(weights, whole, atol=0), whole, weights)
        return build_design(
            replace(part, weights=pd.Series(weights, index=part.predictors.index)),
            standardize=refit.standardize,
            missing=refit.missing,
            weight_type="frequency" if sample.units is None else "sampling",
        )

    def covariates(self, trained: Design, rows: Ints) -> Covariates:
        """Those rows of the sample, with every column coded, imputed and scaled as `trained` learned to."""
        rows, every = self._table_rows[rows], np.ones(trained.sample.x.shape[1], dtype=bool)
        frame = self.table.predictors.take(rows)
        offset = None if self.table.offset is None else self.table.offset.take(rows)
        return trained.covariates(frame, every, offset, new_levels=True, check_range=False)[0]

    def coded(self, trained: Design) -> pd.DataFrame:
        """Every row of the sample, coded and imputed as `trained` learned to, in its own units."""
        frame, encoder = self.table.predictors.iloc[self._table_rows], trained.encoder
        matrix = encoder.filled(encoder.code_new(frame, len(frame), True))
        return pd.DataFrame(matrix, columns=list(map(str, encoder.names)))

    def held_out(self, shares: Floats) -> HeldOut:
        """From (folds, n) shares: the rows that each fold holds, fold after fold."""
        fold, rows = np.nonzero(shares)
        return HeldOut.of(self.design.sample, rows, shares[fold, rows], fold)

    def by_table_row(self, shares: Floats) -> tuple[HeldOut, Ints, Ints]:
        """As `held_out`, but with an entry for each of the table's rows in each fold that holds some of it.

        The rows that were merged into one of the sample's take their turns in the folds. Beside the entries
        are the place of each among the rows used, and among the entries of `held_out`.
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
