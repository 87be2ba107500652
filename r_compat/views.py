"""What the plots, the equation and the stability of a fit show, for R to draw and to print."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from sdrbinary.formats.csv import as_csv
from sdrbinary.formats.latex import as_latex
from sdrbinary.formats.numbers import brief
from sdrbinary.formats.page import Page, TooComplexError
from sdrbinary.formats.text import as_text
from sdrbinary.reports.plots import data
from sdrbinary.reports.plots.axis import MARGIN, Axis
from sdrbinary.reports.stability import StabilityRecord, stability_page

from .packing import Fields, numbers, strings

_DERIVED: dict[type, Callable[[Any], Fields]] = {
    Axis: lambda axis: {
        "limits": axis.grid(2, MARGIN),
        "ticks": axis.ticks(),
        "tick_labels": tuple(map(brief, axis.ticks())),
    },
    data.LinkSurface: lambda surface: {"levels": surface.levels},
    data.Terms: lambda terms: {"limits": terms.limits},
    StabilityRecord: lambda record: {"shown": record.shown + 1, "headline": record.headline},
}
"""What a record works out for its plot, so that R need not."""


def packed(value: Any) -> Any:
    """A record of a plot, with its records as lists. No key of a dict in it may be a user's text."""
    if is_dataclass(value):
        own = {field.name: getattr(value, field.name) for field in fields(value)}
        return packed(own | _DERIVED.get(type(value), lambda _: {})(value))
    if isinstance(value, dict):
        return {name: packed(part) for name, part in value.items()} or None
    if isinstance(value, tuple) and value and is_dataclass(value[0]):
        return list(map(packed, value))
    if isinstance(value, tuple) and all(isinstance(part, str) for part in value):
        return strings(value)
    if isinstance(value, tuple | np.ndarray):
        return numbers(value)
    return value.item() if isinstance(value, np.generic) else value


def _formats(page: Page) -> Fields:
    return {"text": as_text(page), "latex": as_latex(page), "csv": as_csv(page)}


def _equation(fit: Any, offset: str | None) -> Fields:
    equation = fit.equation()
    tables = [
        {
            "name": name,
            "key": table.index.name,
            "rows": numbers(table.index) if table.index.dtype.kind == "f" else strings(table.index),
            "columns": strings(table.columns),
            "values": numbers(table),
        }
        for name, table in equation.tables.items()
    ]
    return {"tables": tables, "formats": _formats(replace(equation, offset=offset).page)}


def _terms(fit: Any) -> Any:
    """Without the rugs, whose percentiles are single rows' values."""
    terms = fit.plot_data("terms")
    if isinstance(terms, data.Terms):
        terms = replace(terms, panels=tuple(replace(panel, quantiles=np.empty(0)) for panel in terms.panels))
    return packed(terms)


def _or_refusal(make: Callable[[], Any]) -> Any:
    try:
        return make()
    except TooComplexError as refusal:
        return {"refusal": str(refusal)}


def model_views(fit: Any, offset: str | None) -> Fields:
    """Of a refined fit. They hold no row."""
    return {
        "terms": _terms(fit),
        "nomogram": _or_refusal(lambda: packed(fit.plot_data("nomogram"))),
        "equation": _or_refusal(lambda: _equation(fit, offset)),
    }


def row_views(fit: Any, refined: bool) -> Fields:
    """The plots that show rows, and the rug of each panel of the terms."""
    panels = getattr(fit.plot_data("terms"), "panels", ()) if refined else ()
    views = {kind: packed(fit.plot_data(kind)) for kind in ("scores", "link")}
    return views | {"rugs": [numbers(panel.quantiles) for panel in panels]}


def stability_fields(record: StabilityRecord) -> Fields:
    shares = record.dimension_shares
    dimension = {"d": numbers(list(shares)), "share": numbers(list(shares.values()))}
    return {**packed(record), "dimension": dimension, "formats": _formats(stability_page(record))}
