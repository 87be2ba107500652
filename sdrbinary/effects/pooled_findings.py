"""The effects of several imputed tables, combined."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats
from sdrbinary.core.wording import quoted
from sdrbinary.effects.contrasts import Finding, average_risk
from sdrbinary.effects.findings import MarginalEffects, reported, reported_table
from sdrbinary.effects.pooled_page import rubin_note, shared_notes
from sdrbinary.effects.rubin import pooled, pooled_covariance
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.effects.wording import AdjustedRecord
from sdrbinary.inference.margins import Estimates


@dataclass(frozen=True, eq=False)
class PooledFinding(Finding):
    missing: Floats = field(kw_only=True)
    """(rows, groups, K)"""

    def table(self, classes: Sequence[Any], alpha: float) -> pd.DataFrame:
        table = super().table(classes, alpha)
        columns = {"df": np.asarray(Estimates.stacked(list(self.estimates)).df), "fmi": self.missing}
        by_group = {name: values.swapaxes(0, 1) for name, values in columns.items()}
        for name, column in reported_table(by_group, self.rows, classes, self.by, self.groups).items():
            table[name] = column.to_numpy()
        return table


@dataclass(frozen=True, eq=False, repr=False)
class PooledMarginalEffects(MarginalEffects):
    missing: Floats = field(kw_only=True)

    @property
    def fmi(self) -> Floats:
        """The share of missing information, shaped as `margeff`."""
        return reported(self.missing)


def _check_alike(what: str, labels: Sequence[Sequence[Any]]) -> None:
    for k, own in enumerate(labels):
        if list(own) != list(labels[0]):
            raise ValueError(
                f"The {what} differ between the imputed tables: {quoted(labels[0])} in the first, and "
                f"{quoted(own)} in table {k + 1}. They must be the same to be pooled."
            )


def pooled_finding(parts: Sequence[Finding]) -> PooledFinding:
    _check_alike("levels of by", [part.groups for part in parts])
    _check_alike("values", [part.rows.tolist() for part in parts])
    by_row = list(zip(*(part.estimates for part in parts), strict=True))
    estimates, missing = zip(*map(pooled, by_row), strict=True)
    covariances = tuple(
        pooled_covariance([each.centre for each in by_row[row]], [part.covariances[row] for part in parts])
        for row in range(len(parts[0].covariances))
    )
    own = [Estimates.stacked(list(part.estimates)) for part in parts]
    doubts = tuple(shared_notes([part.doubts for part in parts], own))
    notes = (*shared_notes([part.notes for part in parts], own), rubin_note(len(parts), np.array(missing)))
    found = replace(parts[0], estimates=estimates, covariances=covariances, notes=notes, doubts=doubts)
    return PooledFinding(**vars(found), missing=np.array(missing))


def average_risks(tables: Iterable[Scenarios], name: Any, values: Any) -> list[Finding]:
    """Those of each table, at the same values. By default these are the first table's."""
    parts = []
    for scenarios in tables:
        parts.append(average_risk(scenarios, name, values))
        values = parts[0].rows.tolist()
    return parts


def pooled_margins(parts: Sequence[MarginalEffects]) -> PooledMarginalEffects:
    _check_alike("levels of by", [part.groups for part in parts])
    _check_alike("effects", [part.names for part in parts])
    own = [part.estimates for part in parts]
    estimates, missing = pooled(own)
    notes = (*shared_notes([part.notes for part in parts], own), rubin_note(len(parts), missing))
    return PooledMarginalEffects(**vars(replace(parts[0], estimates=estimates, notes=notes)), missing=missing)


def pooled_record(parts: Sequence[AdjustedRecord]) -> tuple[AdjustedRecord, Floats]:
    """With the share of missing information, (adjusting columns, K − 1)."""
    estimates, missing = pooled([part.estimates for part in parts])
    covariance = pooled_covariance([part.coef.ravel() for part in parts], [part.covariance for part in parts])
    adjusts_for_all = all(part.adjusts_for_all for part in parts)
    return replace(
        parts[0], estimates=estimates, covariance=covariance, adjusts_for_all=adjusts_for_all
    ), missing
