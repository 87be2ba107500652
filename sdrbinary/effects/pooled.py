"""The effects of several imputed tables, combined."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.core.wording import quoted
from sdrbinary.effects.contrasts import Finding, average_risk
from sdrbinary.effects.findings import MarginalEffects
from sdrbinary.effects.rubin import pooled, pooled_covariance
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.effects.wording import AdjustedRecord, df_notes, rubin_note
from sdrbinary.inference.margins import Estimates


def _check_alike(what: str, labels: Sequence[Sequence[Any]]) -> None:
    for k, own in enumerate(labels):
        if list(own) != list(labels[0]):
            raise ValueError(
                f"The {what} differ between the imputed tables: {quoted(labels[0])} in the first, and "
                f"{quoted(own)} in table {k + 1}. They must be the same to be pooled."
            )


def _shared_notes(notes: Sequence[Sequence[str]], estimates: Sequence[Estimates]) -> tuple[str, ...]:
    """What holds for every table, and then the other notes of the first table that has the most.

    The tables' own degrees of freedom no longer apply, so their notes on those are left out.
    """
    kept = [
        [note for note in own if note not in df_notes(e)] for own, e in zip(notes, estimates, strict=True)
    ]
    common = [note for note in kept[0] if all(note in own for own in kept)]
    k = int(np.argmax([len(own) for own in kept]))
    return *common, *(f"In imputed table {k + 1}: {note}" for note in kept[k] if note not in common)


def pooled_finding(parts: Sequence[Finding]) -> Finding:
    _check_alike("levels of by", [part.groups for part in parts])
    _check_alike("values", [part.rows.tolist() for part in parts])
    by_row = list(zip(*(part.estimates for part in parts), strict=True))
    estimates, missing = zip(*map(pooled, by_row), strict=True)
    covariances = tuple(
        pooled_covariance([each.centre for each in by_row[row]], [part.covariances[row] for part in parts])
        for row in range(len(parts[0].covariances))
    )
    own = [Estimates.stacked(list(part.estimates)) for part in parts]
    return replace(
        parts[0],
        estimates=estimates,
        covariances=covariances,
        notes=(
            *_shared_notes([part.notes for part in parts], own),
            rubin_note(len(parts), np.array(missing)),
        ),
        cautions=_shared_notes([part.cautions for part in parts], own),
        missing=np.array(missing),
    )


def average_risks(tables: Iterable[Scenarios], name: Any, values: Any) -> list[Finding]:
    """Those of each table, at the same values. By default these are the first table's."""
    parts = []
    for scenarios in tables:
        parts.append(average_risk(scenarios, name, values))
        values = parts[0].rows.tolist()
    return parts


def pooled_margins(parts: Sequence[MarginalEffects]) -> MarginalEffects:
    _check_alike("levels of by", [part.groups for part in parts])
    _check_alike("effects", [part.names for part in parts])
    own = [part._estimates for part in parts]
    estimates, missing = pooled(own)
    notes = (*_shared_notes([part.notes for part in parts], own), rubin_note(len(parts), missing))
    return replace(parts[0], _estimates=estimates, notes=notes, _missing=missing)


def pooled_record(parts: Sequence[AdjustedRecord]) -> tuple[AdjustedRecord, Floats]:
    """With the share of missing information, (adjusting columns, K − 1)."""
    estimates, missing = pooled([part.estimates for part in parts])
    covariance = pooled_covariance([part.coef.ravel() for part in parts], [part.covariance for part in parts])
    for_all = all(part.adjusts_for_all for part in parts)
    return replace(parts[0], estimates=estimates, covariance=covariance, adjusts_for_all=for_all), missing
