"""What each plot of a model shows, as the plain records that Python and R draw."""

from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataWarning, warn
from sdrbinary.design import Design
from sdrbinary.effects.contrasts import average_risk
from sdrbinary.effects.scenarios import Scenarios
from sdrbinary.formats.labels import leading_rows
from sdrbinary.inference.estimates import Estimate
from sdrbinary.inference.margins import critical_value
from sdrbinary.reports import description
from sdrbinary.reports.nomogram import nomogram
from sdrbinary.reports.parts import ModelParts
from sdrbinary.reports.plots import data
from sdrbinary.reports.term_panels import term_panels

_MOST_LOADINGS = 30
_MOST_DIRECTIONS = 4
_MOST_TRANSFORMS = 8
NO_DIRECTION = data.Message("d = 0: there is no direction to show.")


def path_of(table: pd.DataFrame) -> data.TermPath | data.Message:
    """From what `term_path` gives."""
    if table.empty:
        return data.Message("No term gains anything over the base rate.")
    return data.TermPath(tuple(map(str, table.index)), table["kept"].to_numpy(float))


def effect_curve(scenarios: Scenarios, term: Any) -> data.EffectCurve:
    """The mean risk as one variable is set to each value of a grid."""
    name, design = scenarios.variable(term), scenarios.design
    values, outcome = scenarios.grid(name), data.Outcome(design.response, tuple(map(str, design.classes)))
    found = average_risk([scenarios], name, list(values))
    for caution in found.cautions:
        warn(caution, DataWarning)
    band = data.Band.of(found.stacked.take((slice(None), 0)))
    if isinstance(values, tuple):
        return data.EffectCurve(outcome, str(name), tuple(map(str, values)), band, np.empty(0))
    return data.EffectCurve(
        outcome, str(name), values, band, scenarios.quantiles(name, np.linspace(0.01, 0.99, 99))
    )


class ModelPlots:
    """A method for each kind of plot that shows no rows."""

    def __init__(self, design: Design, estimate: Estimate) -> None:
        self.design, self.estimate, self.d = design, estimate, estimate.basis.shape[1]

    def terms(self) -> data.TermPanels | data.Message:
        estimate = self.estimate.refined('plot("terms")')
        return term_panels(ModelParts(self.design, estimate)) if estimate.refinement.model.d else NO_DIRECTION

    def nomogram(self) -> data.Nomogram | data.Message:
        estimate = self.estimate.refined('plot("nomogram")')
        return nomogram(ModelParts(self.design, estimate)) if estimate.refinement.model.d else NO_DIRECTION

    def loadings(self) -> data.Loadings | data.Message:
        if self.d == 0:
            return NO_DIRECTION
        loadings = self.design.pad(self.estimate.loadings)
        errors = description.loading_errors(self.design, self.estimate)
        rows = leading_rows(loadings, _MOST_LOADINGS)
        margin = critical_value(data.ALPHA, self.design.sample.sampling.df) * errors
        # An entry of a unit vector lies within ±1, so cutting the limits there costs no coverage.
        limits = np.maximum(loadings - margin, -1.0), np.minimum(loadings + margin, 1.0)
        shown, lower, upper = (values[rows, :_MOST_DIRECTIONS] for values in (loadings, *limits))
        names = tuple(str(self.design.names[j]) for j in rows)
        return data.Loadings(names, shown, lower, upper, len(loadings), self.d)

    def scree(self) -> data.Scree:
        return data.Scree(description.eigenvalues(self.design, self.estimate), self.d)

    def evidence(self) -> data.Evidence | None:
        evidence = self.estimate.evidence
        return (
            None
            if evidence is None
            else data.Evidence(dict(evidence), self.d, self.estimate.d_rule == "given")
        )

    def cv(self) -> data.CrossValidation | data.Message:
        tunings = self.estimate.working.tunings
        if not tunings:
            return data.Message("This fit has no cross-validation curve: nothing in it was tuned that way.")
        labels = tuple(map(str, self.design.classes)) if len(tunings) > 1 else ("",)
        return data.CrossValidation(
            {
                label: (t.grid, t.cost, t.standard_error, t.chosen)
                for label, t in zip(labels, tunings, strict=True)
            }
        )

    def transforms(self) -> data.TransformCurves | data.Message:
        risk, design = self.estimate.refined('plot("transforms")').risk, self.design
        if not risk.curves or not risk.monotone:
            reason = "none that it uses was transformed" if risk.monotone else 'see marginals="monotone"'
            return data.Message(f"This fit is linear in its predictors: {reason}.")
        x, names, curves = design.sample.x, np.flatnonzero(design.varies), {}
        spread = np.sqrt(design.sample.column_variances)
        bend = {
            j: 1 - np.corrcoef(x[:, j], np.interp(x[:, j], *curve))[0, 1] for j, curve in risk.curves.items()
        }
        for j in sorted(sorted(bend, key=bend.__getitem__, reverse=True)[:_MOST_TRANSFORMS]):
            knots, values = risk.curves[j]
            curves[str(design.names[names[j]])] = knots / spread[j], values / spread[j]
        return data.TransformCurves(curves, len(bend))
