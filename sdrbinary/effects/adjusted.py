"""The coefficients of the adjusting columns, in their own units."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats
from sdrbinary.design import Design
from sdrbinary.effects.averages import Estimator, Linear
from sdrbinary.effects.findings import EffectTable, class_table
from sdrbinary.effects.models import Models, models_of
from sdrbinary.effects.rubin import pooled, pooled_covariance
from sdrbinary.effects.wording import df_notes, remark_notes, width_notes
from sdrbinary.formats.labels import pvalue_text, row_names
from sdrbinary.formats.page import TextBlock
from sdrbinary.inference.estimates import Estimate
from sdrbinary.inference.margins import Estimates


def _number(value: float) -> str:
    """Three decimals where that shows the value, else three digits."""
    return f"{value:.3f}" if value == 0 or 0.01 <= abs(value) < 1000 else f"{value:.3g}"


@dataclass(frozen=True, eq=False)
class AdjustedRecord:
    """The a adjusting columns, in log odds per unit, against the first class."""

    columns: tuple[str, ...]
    estimates: Estimates
    """(a, K − 1)"""
    covariance: Floats
    """Of those, class after class. It is NaN where an estimate is withheld."""
    adjusts_for_all: bool = True
    n_tables: int = 1
    missing: Floats | float = 0.0
    """(a, K − 1): the shares of missing information, if it is pooled over several tables."""

    @property
    def cautions(self) -> tuple[str, ...]:
        """Separation, and the reasons for which effects are withheld."""
        return tuple(remark_notes(self.columns, self.estimates)) if self.columns else ()

    @property
    def notes(self) -> tuple[str, ...]:
        """What the block's numbers answer."""
        if not self.columns:
            return ()
        question = (
            "An adjusted odds ratio compares rows that are otherwise alike, and supposes that it is the "
            "same for all. For the effect on the risk, which does not suppose that, report a contrast."
        )
        df = df_notes(self.estimates, self.n_tables, self.missing)
        return question, *width_notes(self.adjusts_for_all), *df

    def table(self, names: Sequence[Hashable], classes: Sequence[Any], has_df: bool = False) -> pd.DataFrame:
        found = self.estimates
        lower, upper = found.interval(0.05)
        columns = {
            "coef": found.centre,
            "se": found.error,
            "lower": lower,
            "upper": upper,
            "pvalue": found.pvalue,
        }
        with np.errstate(over="ignore"):  # a column in tiny units has a vast ratio per unit
            columns |= {
                "odds_ratio": np.exp(found.centre),
                "or_lower": np.exp(lower),
                "or_upper": np.exp(upper),
            }
        if has_df or self.n_tables > 1:
            columns["df"] = np.broadcast_to(found.df, lower.shape)
        if self.n_tables > 1:
            columns["fmi"] = np.asarray(self.missing)
        return EffectTable.of(class_table(columns, names, classes[1:]), (*self.cautions, *self.notes))

    def block(self, classes: Sequence[Any]) -> TextBlock:
        table, is_pooled = self.table(self.columns, classes), self.n_tables > 1
        title = "Adjusted" if len(classes) == 2 else f"Adjusted, against {classes[0]}"
        rows = [[title, "coef", "(s.e.)", "odds ratio", "[0.025", "0.975]", "p-value", *["fmi"] * is_pooled]]
        for name, row in zip(row_names(table), table.itertuples(), strict=True):
            ratios = map(_number, (row.odds_ratio, row.or_lower, row.or_upper))
            cells = [_number(row.coef), f"({_number(row.se)})", *ratios, pvalue_text(row.pvalue)]
            cells += [f"{row.fmi:.2f}"] if is_pooled else []
            rows.append([name, *(["withheld", *[""] * (len(cells) - 1)] if np.isnan(row.coef) else cells)])
        return TextBlock("grid", rows)


def _coefficients(models: Models) -> tuple[Estimates, Floats]:
    """The log odds (a, K − 1) against the first class, per unit of each standardised column, and their
    covariance."""
    tangent, parts = models.tangent, {}
    contrasts = tangent.family.contrasts[1:] - tangent.family.contrasts[0]
    for term, refit in zip(models.adjusting_terms, models.of_adjusting, strict=True):
        columns = np.flatnonzero(models.basis.term == term)
        for j, separates in zip(columns - models.q, models.columns.separates(columns), strict=True):
            gradient = contrasts @ (tangent.adjusting[:, j, None] == np.arange(len(refit.point)))
            steps = refit.solved(gradient.T).T
            converged = contrasts @ tangent.adjusting_coefficients[:, j] + gradient @ refit.point
            value = converged + steps @ refit.score
            parts[j] = Linear(value, steps, steps[:, :0], None, 0 if separates else np.inf, refit.remark)
    return Estimator(models.source, models.of_adjusting[0]).estimates([parts[j] for j in sorted(parts)])


def adjusted_record(design: Design, estimate: Estimate) -> AdjustedRecord:
    if design.sample.adjust is None:
        return AdjustedRecord((), Estimates.withheld((0, design.sample.n_classes - 1), ""), np.empty((0, 0)))
    models, scales = models_of(design, estimate, "adjusted"), design.adjust_scales[:, None]
    found, covariance = _coefficients(models)
    per_unit = Estimates(found.centre / scales, found.error / scales, found.df, remark=found.remark)
    factors = np.where(np.isnan(found.centre), np.nan, 1 / scales).T.ravel()
    covariance = covariance.transpose(1, 0, 3, 2).reshape(len(factors), -1) * np.outer(factors, factors)
    names = tuple(map(str, design.adjust_names))
    return AdjustedRecord(names, per_unit, covariance, models.adjusts_for_all)


def pooled_record(parts: Sequence[AdjustedRecord]) -> AdjustedRecord:
    estimates, missing = pooled([part.estimates for part in parts])
    centres = [part.estimates.centre.ravel("F") for part in parts]
    covariance = pooled_covariance(centres, [part.covariance for part in parts])
    for_all = all(part.adjusts_for_all for part in parts)
    return AdjustedRecord(parts[0].columns, estimates, covariance, for_all, len(parts), missing)
