"""One variable's effect: the mean risks at some of its values, and the contrast of two.

Each question is put to the `tables`, which are one, or the imputations of one.
"""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.wording import show
from sdrbinary.effects import wording
from sdrbinary.effects.answer import Answer
from sdrbinary.effects.averages import MEASURES
from sdrbinary.effects.scenarios import Scenarios


def _noted(found: Answer, name: Hashable, setting: str) -> Answer:
    scenarios = found.scenarios
    question = f"The risk with {show(name)} set to {setting}, and all else as it is"
    cautions = [*found.cautions, *wording.remark_notes([name] * len(found.rows), found.stacked)]
    dropped = [wording.DROPPED.format(show(name))] * (scenarios.is_dropped(name) and not cautions)
    return replace(found, notes=[*scenarios.rows_notes(question), *found.notes, *dropped], cautions=cautions)


def contrast(tables: Iterable[Scenarios], name: Any, a: Any, b: Any) -> Answer:
    parts = []
    for scenarios in tables:
        estimator, risks, notes, cautions = scenarios.risks(name := scenarios.variable(name), [a, b])
        pairs = list(zip(*risks, strict=True))
        estimates, covariances = zip(*estimator.compared(pairs, list(MEASURES.values())), strict=True)
        notes += [wording.EQUALITY] * (scenarios.by is not None)
        found = Answer(scenarios, pd.Index(list(MEASURES)), estimates, notes, cautions, covariances)
        parts.append(_noted(found, name, f"{show(b)} against {show(a)}"))
    return Answer.pooled(parts)


def average_risk(tables: Iterable[Scenarios], name: Any, values: Any) -> Answer:
    """The default values are those of the first table."""
    parts = []
    for scenarios in tables:
        name = scenarios.variable(name)
        values = list(scenarios.grid(name) if values is None else values if np.ndim(values) else [values])
        if not values:
            raise ValueError("values must hold at least one value.")
        estimator, risks, notes, cautions = scenarios.risks(name, values)
        every = estimator.estimates([risk.on("logit") for by_group in risks for risk in by_group], "logit")[0]
        estimates = [every.take(rows) for rows in np.arange(len(every.centre)).reshape(len(values), -1)]
        found = Answer(scenarios, pd.Index(values, name=name), estimates, notes, cautions)
        parts.append(_noted(found, name, "each value"))
    return Answer.pooled(parts)
