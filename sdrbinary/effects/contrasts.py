"""One variable's effect: the mean risks at some of its values, and the contrast of two."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataWarning, warn
from sdrbinary.core.sample import Floats
from sdrbinary.effects import wording
from sdrbinary.effects.averages import MEASURES, equality_pvalues
from sdrbinary.effects.findings import EffectTable, checked_alpha, reported_table
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.inference.margins import Estimates


@dataclass(frozen=True, eq=False)
class Finding:
    """Estimates on the scales on which they are normal, before they become a table."""

    rows: pd.Index
    estimates: tuple[Estimates, ...]
    """For each row, (groups, K)."""
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    by: Hashable
    groups: tuple[Any, ...]
    covariances: tuple[Floats, ...] = ()
    """Of a contrast: for each row, (groups, K, groups, K)."""
    missing: Floats | None = None
    """If it is pooled: the shares of missing information, (rows, groups, K)."""

    @classmethod
    def of(
        cls,
        scenarios: Scenarios,
        name: Hashable,
        rows: pd.Index,
        estimates: Sequence[Estimates],
        notes: list[str],
        cautions: list[str],
        covariances: Sequence[Floats] = (),
    ) -> "Finding":
        every = Estimates.stacked(list(estimates))
        notes += [*wording.width_notes(scenarios.models.adjusts_for_all), *wording.df_notes(every)]
        cautions += wording.remark_notes([name] * len(rows), every)
        notes += [wording.dropped_note(name)] * (scenarios.is_dropped(name) and not cautions)
        groups = scenarios.by, scenarios.group_labels
        return cls(rows, tuple(estimates), tuple(notes), tuple(cautions), *groups, tuple(covariances))

    def table(self, classes: Sequence[Any], alpha: float) -> pd.DataFrame:
        """That of a contrast has tests. The cautions are also given as warnings."""
        alpha, is_contrast = checked_alpha(alpha), bool(self.covariances)
        names = ["estimate" if is_contrast else "risk", "se", "lower", "upper", *["pvalue"] * is_contrast]
        parts = np.array([(e.value, e.se, *e.interval(alpha), e.pvalue) for e in self.estimates])
        columns = dict(zip(names, parts.transpose(1, 2, 0, 3), strict=False))
        if is_contrast:  # the first measure is the difference of two risks
            columns["lower"][:, 0], columns["upper"][:, 0] = (
                columns[end][:, 0].clip(-1, 1) for end in ("lower", "upper")
            )
        if is_contrast and self.groups:
            equal = np.array(list(map(equality_pvalues, self.estimates, self.covariances)))
            columns["pvalue_equal"] = np.broadcast_to(equal, columns["se"].shape)
        if self.missing is not None:
            columns["df"] = np.swapaxes(Estimates.stacked(list(self.estimates)).df, 0, 1)
            columns["fmi"] = self.missing.swapaxes(0, 1)
        for caution in self.cautions:
            warn(caution, DataWarning)
        table = reported_table(columns, self.rows, classes, self.by, self.groups)
        return EffectTable.of(table, (*self.cautions, *self.notes))


def contrast(scenarios: Scenarios, name: Any, a: Any, b: Any) -> Finding:
    name = scenarios.variable(name)
    estimator, risks, notes, cautions = scenarios.risks(name, [a, b])
    pairs = list(zip(*risks, strict=True))
    estimates, covariances = zip(*estimator.compared(pairs, list(MEASURES.values())), strict=True)
    notes = [*scenarios.rows_notes(wording.contrast_question(name, a, b)), *notes]
    notes += [wording.EQUALITY] * (scenarios.by is not None)
    return Finding.of(scenarios, name, pd.Index(list(MEASURES)), estimates, notes, cautions, covariances)


def average_risk(scenarios: Scenarios, name: Any, values: Any) -> Finding:
    name = scenarios.variable(name)
    values = list(scenarios.grid(name) if values is None else values if np.ndim(values) else [values])
    if not values:
        raise ValueError("values must hold at least one value.")
    estimator, risks, notes, cautions = scenarios.risks(name, values)
    found = estimator.estimates([risk.on("logit") for by_group in risks for risk in by_group], "logit")[0]
    estimates = [found.take(rows) for rows in np.arange(len(found.centre)).reshape(len(values), -1)]
    notes = [*scenarios.rows_notes(wording.risk_question(name)), *notes]
    return Finding.of(scenarios, name, pd.Index(values, name=name), estimates, notes, cautions)
