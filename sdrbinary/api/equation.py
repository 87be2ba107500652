"""What ``fit.equation()`` returns."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from sdrbinary.core.sample import Covariates, Floats, Mask
from sdrbinary.design import Design
from sdrbinary.formats.labels import by_class
from sdrbinary.formats.numbers import quantiles
from sdrbinary.formats.page import Page
from sdrbinary.reports.equation import Tables, equation_page, log_odds
from sdrbinary.reports.parts import Parts
from sdrbinary.reports.tabulation import tabulated

if TYPE_CHECKING:
    from sdrbinary.formats.statsmodels import PageSummary

_CLOSE = 0.008
"""The error in risk that 99% of the rows stay within. It leaves room under 0.01 for new rows."""
_FINENESS = (1, 2, 3)


@dataclass(frozen=True, eq=False, repr=False)
class Equation:
    """The result of ``fit.equation()``: the model as tables of rounded numbers, in the original units."""

    tables: Tables
    """By name: "index", "link", "linear", "curve(x)" and so on, as the summary prints them."""
    design: Design
    """It only reads new rows into columns."""
    used: Mask
    offset: str | None
    """Its name."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, parts: Parts) -> "Equation":
        """The shortest tables that are close enough on the fit's own rows."""
        design, covariates = parts.design, parts.rows.covariates
        risks = parts.risk.probabilities(covariates)
        for fineness in _FINENESS:
            equation = cls(tabulated(parts, fineness), design, parts.risk.used, design.offset_name)
            error = np.abs(equation._risks(covariates) - risks).max(axis=1)
            if (bound := quantiles(error, parts.rows.draws, [0.99])[0]) <= _CLOSE:
                break
        notes = [
            f"The risks are within {np.ceil(1000 * bound) / 1000:.3f} of the fit's own for 99% of its rows. "
            "Do not use the tables far outside the range of those rows."
        ]
        if any("[" in str(name) for table in equation.tables.values() for name in table.index):
            notes.append("A column such as g[T.b] is 1 where g is b, and 0 elsewhere.")
        if parts.adjusting:
            notes.append("These coefficients are for prediction. Report an effect from the fit's summary.")
        return replace(equation, notes=tuple(notes))

    def _risks(self, covariates: Covariates) -> Floats:
        design, used = self.design, np.flatnonzero(self.design.varies)[self.used]
        values = design.means[used] + design.scales[used] * covariates.x[:, self.used]
        columns = dict(zip((str(design.names[j]) for j in used), values.T, strict=True))
        if covariates.adjust is not None:
            values = design.adjust_means + design.adjust_scales * covariates.adjust
            columns |= zip(map(str, design.adjust_names), values.T, strict=True)
        total = log_odds(self.tables, columns, len(values))
        if covariates.offset is not None:
            total += covariates.offset[:, None]
        return softmax(np.pad(total, ((0, 0), (1, 0))), axis=1)

    def predict(self, X: Any = None, *, offset: Any = None) -> pd.Series | pd.DataFrame:
        """As the fit's `predict`, but with the risks that `tables` give."""
        covariates, index, incomplete = self.design.covariates(X, self.used, offset)
        risks = np.where(incomplete[:, None], np.nan, self._risks(covariates))
        return by_class(risks, index, self.design.classes, "probability")

    @property
    def page(self) -> Page:
        design, classes = self.design, tuple(map(str, self.design.classes))
        return equation_page(self.tables, design.response, classes, self.offset, list(self.notes))

    def summary(self) -> "PageSummary":
        """The tables and their use, with ``as_text()``, ``as_html()``, ``as_latex()`` and ``as_csv()``."""
        from sdrbinary.formats.statsmodels import PageSummary

        return PageSummary(self.page)

    def __repr__(self) -> str:
        return str(self.summary())
