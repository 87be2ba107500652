"""What ``plot("effect")`` shows."""

from typing import Any

import numpy as np

from sdrbinary.core.conditions import DataWarning, warn
from sdrbinary.effects.contrasts import average_risk
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.inference.margins import Estimates
from sdrbinary.reports.plots import data


def effect_curve(scenarios: Scenarios, term: Any) -> data.EffectCurve:
    """What the plot of a variable's effect shows."""
    name, design = scenarios.variable(term), scenarios.design
    values, outcome = scenarios.grid(name), data.Outcome(design.response, tuple(map(str, design.classes)))
    found = average_risk(scenarios, name, list(values))
    for caution in found.cautions:
        warn(caution, DataWarning)
    band = data.Band.of(Estimates.stacked([estimates.take(0) for estimates in found.estimates]))
    if isinstance(values, tuple):
        return data.EffectCurve(outcome, str(name), tuple(map(str, values)), band, np.empty(0))
    return data.EffectCurve(
        outcome, str(name), values, band, scenarios.quantiles(name, np.linspace(0.01, 0.99, 99))
    )
