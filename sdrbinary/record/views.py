"""The plots and the equation that a record holds, since making them needs the rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.formats.csv import as_csv
from sdrbinary.formats.latex import as_latex
from sdrbinary.formats.numbers import brief
from sdrbinary.formats.page import Page, TooComplexError
from sdrbinary.formats.text import as_text
from sdrbinary.record.encoding import Derived
from sdrbinary.reports.equation import EquationRecord
from sdrbinary.reports.plots.axis import MARGIN, Axis
from sdrbinary.reports.plots.biplot import Biplot
from sdrbinary.reports.plots.directions import Histograms, TransformCurves
from sdrbinary.reports.plots.nomogram import Nomogram
from sdrbinary.reports.plots.points import Scatter
from sdrbinary.reports.plots.risks import LinkCurve, LinkSurface
from sdrbinary.reports.plots.style import Message
from sdrbinary.reports.plots.terms import LevelEffects, TermPanels
from sdrbinary.reports.stability import StabilityRecord

DERIVED: Derived = {
    Axis: lambda axis: {
        "limits": axis.grid(2, MARGIN),
        "ticks": axis.ticks(),
        "tick_labels": tuple(map(brief, axis.ticks())),
    },
    LinkSurface: lambda surface: {"levels": surface.levels},
    LevelEffects: lambda table: {"limits": table.limits},
    Nomogram: lambda chart: {"limits": chart.limits},
    TermPanels: lambda terms: {"limits": terms.limits},
    StabilityRecord: lambda record: {"shown": record.shown + 1, "headline": record.headline},
}
"""What a record works out for its plot, so that R need not."""


@dataclass(frozen=True)
class Refusal:
    """Why a fit has no such view."""

    refusal: str


@dataclass(frozen=True)
class Formats:
    """A page as R prints it."""

    text: str
    latex: str
    csv: str

    @classmethod
    def of(cls, page: Page) -> "Formats":
        return cls(as_text(page), as_latex(page), as_csv(page))


@dataclass(frozen=True, eq=False, kw_only=True)
class EquationView(EquationRecord):
    formats: Formats


@dataclass(frozen=True, eq=False)
class ModelViews:
    """Of a refined fit, by the kind of plot. They hold no row."""

    terms: TermPanels | Message
    nomogram: Nomogram | Message | Refusal
    transforms: TransformCurves | Message
    equation: EquationView | Refusal


@dataclass(frozen=True, eq=False)
class RowViews:
    """The plots that show rows, by kind, and the rug of each panel of the terms."""

    scores: Scatter | Histograms | Message
    link: LinkCurve | LinkSurface | Message
    rugs: tuple[Floats, ...]
    biplot: Biplot | Scatter | Histograms | Message | None = None


def _or_refusal(make: Callable[[], Any]) -> Any:
    try:
        return make()
    except TooComplexError as refusal:
        return Refusal(str(refusal))


def _equation(fit: Any, offset: str | None) -> EquationView:
    record = replace(fit.equation()._record, offset=offset)
    return EquationView(**vars(record), formats=Formats.of(record.page))


def with_rugs(terms: Any, rugs: tuple[Floats, ...] | None) -> Any:
    """The plot of the terms with these rugs, or with none: their percentiles are single rows' values."""
    if not isinstance(terms, TermPanels):
        return terms
    pairs = zip(terms.panels, rugs or [np.empty(0)] * len(terms.panels), strict=True)
    return replace(terms, panels=tuple(replace(panel, quantiles=rug) for panel, rug in pairs))


def model_views(fit: Any, offset: str | None) -> ModelViews:
    return ModelViews(
        terms=with_rugs(fit.plot_data("terms"), None),
        nomogram=_or_refusal(lambda: fit.plot_data("nomogram")),
        transforms=fit.plot_data("transforms"),
        equation=_or_refusal(lambda: _equation(fit, offset)),
    )


def row_views(fit: Any, refined: bool, held_out: bool = False) -> RowViews:
    """A fit in R can ask for held-out scores when it draws them, so it stores only its training scores."""
    panels = getattr(fit.plot_data("terms"), "panels", ()) if refined else ()
    scores, link = (fit.plot_data(kind, held_out=held_out) for kind in ("scores", "link"))
    biplot = fit.plot_data("biplot") if held_out else None
    return RowViews(scores, link, tuple(panel.quantiles for panel in panels), biplot)
