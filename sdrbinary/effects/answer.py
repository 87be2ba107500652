"""The answer to any question about effects, from one table or pooled over several imputed ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataWarning, warn
from sdrbinary.core.sample import Floats
from sdrbinary.core.wording import quoted
from sdrbinary.effects import wording
from sdrbinary.effects.averages import equality_pvalues
from sdrbinary.effects.findings import EffectTable, MarginalEffects, checked_alpha, reported_table
from sdrbinary.effects.rubin import pooled, pooled_covariance
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.inference.margins import Estimates


@dataclass(frozen=True, eq=False)
class Answer:
    """Estimates on the scales on which they are normal, before they become a table."""

    scenarios: Scenarios
    rows: pd.Index
    estimates: Sequence[Estimates]
    """For each row, (groups, K)."""
    notes: Sequence[str]
    cautions: Sequence[str]
    covariances: Sequence[Floats] = ()
    """Of a contrast: for each row, (groups, K, groups, K)."""
    n_tables: int = 1
    missing: Floats | float = 0.0
    """The shares of missing information, (rows, groups, K)."""

    @classmethod
    def pooled(cls, answers: Iterable["Answer"]) -> "Answer":
        """By Rubin's rules, if there are several."""
        first, *others = parts = list(answers)
        if not others:
            return first
        _check_alike("levels of by", [part.scenarios.group_labels for part in parts])
        _check_alike("effects", [part.rows.tolist() for part in parts])
        by_row = list(zip(*(part.estimates for part in parts), strict=True))
        estimates, missing = zip(*map(pooled, by_row), strict=True)
        covariances = [
            pooled_covariance([each.centre for each in row], own)
            for row, *own in zip(by_row, *(part.covariances for part in parts), strict=False)
        ]
        notes, cautions = _shared([part.notes for part in parts]), _shared([part.cautions for part in parts])
        joint = first.scenarios, first.rows, estimates, notes, cautions, covariances
        return cls(*joint, n_tables=len(parts), missing=np.array(missing))

    @property
    def stacked(self) -> Estimates:
        """(rows, groups, K)"""
        return Estimates.stacked(list(self.estimates))

    @property
    def _notes(self) -> tuple[str, ...]:
        width = wording.width_notes(self.scenarios.models.adjusts_for_all)
        return *self.notes, *width, *wording.df_notes(self.stacked, self.n_tables, self.missing)

    def table(self, alpha: float) -> pd.DataFrame:
        """That of a contrast has tests. The cautions are also given as warnings."""
        alpha, is_contrast = checked_alpha(alpha), bool(self.covariances)
        scenarios, design = self.scenarios, self.scenarios.design
        names = ["estimate" if is_contrast else "risk", "se", "lower", "upper", *["pvalue"] * is_contrast]
        parts = np.array([(e.value, e.se, *e.interval(alpha), e.pvalue) for e in self.estimates])
        parts[0, 2:4] = parts[0, 2:4].clip(-1, 1)  # the first row is a risk, or a difference of two
        columns = dict(zip(names, parts.transpose(1, 2, 0, 3), strict=False))
        if is_contrast and scenarios.group_labels:
            equal = np.array(list(map(equality_pvalues, self.estimates, self.covariances)))
            columns["pvalue_equal"] = np.broadcast_to(equal, columns["se"].shape)
        if self.n_tables > 1:
            columns |= {"df": np.swapaxes(self.stacked.df, 0, 1), "fmi": np.swapaxes(self.missing, 0, 1)}
        for caution in self.cautions:
            warn(caution, DataWarning)
        table = reported_table(columns, self.rows, design.classes, scenarios.by, scenarios.group_labels)
        return EffectTable.of(table, (*self.cautions, *self._notes))

    def margins(self) -> MarginalEffects:
        """As statsmodels' users know them: the effects of each group in turn."""
        scenarios, design, every = self.scenarios, self.scenarios.design, self.stacked
        groups, rows = np.indices(every.centre.shape[1::-1]).reshape(2, -1)
        missing = np.broadcast_to(self.missing, every.centre.shape)[rows, groups]
        notes = (*self._notes, *self.cautions, wording.AGAINST_TESTS)
        about = design.response, design.classes, notes, scenarios.by, scenarios.group_labels
        return MarginalEffects(tuple(self.rows), every.take((rows, groups)), *about, missing)


def _check_alike(what: str, labels: Sequence[Sequence[Any]]) -> None:
    for k, own in enumerate(labels):
        if list(own) != list(labels[0]):
            raise ValueError(
                f"The {what} differ between the imputed tables: {quoted(labels[0])} in the first, and "
                f"{quoted(own)} in table {k + 1}. They must be the same to be pooled."
            )


def _shared(notes: Sequence[Sequence[str]]) -> list[str]:
    """What holds for every table, and then the other notes of the first table that has the most."""
    common = [note for note in notes[0] if all(note in own for own in notes)]
    k = int(np.argmax([len(own) for own in notes]))
    return [*common, *(f"In imputed table {k + 1}: {note}" for note in notes[k] if note not in common)]
