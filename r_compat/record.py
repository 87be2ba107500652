"""The fields that R's constructor turns into an object, the same for both bridges.

They are made of dicts, lists, text, scalars and packed doubles, which every version of rpy2 and of
reticulate converts correctly. NumPy arrays and missing values are not converted correctly by all.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sdrbinary.api.resampling import Ladle
from sdrbinary.api.results import Results
from sdrbinary.refine.hermite import CLIP_RADIUS
from sdrbinary.refine.link import Link
from sdrbinary.reports.account import inference_note

from .recipe import recipe_of

FORMAT_VERSION = 1
"""Raise it, here and in R/record.R, when an older R package would misread a record."""

Fields = dict[str, Any]


def packed(values: Any) -> bytearray:
    """Doubles in R's column-major order."""
    return bytearray(np.asarray(values, dtype=float).tobytes(order="F"))


def _text(values: Iterable[Any]) -> list[str]:
    return [str(value) for value in values]


def _link(link: Link) -> Fields:
    return {
        "centre": packed(link.centre),
        "whitening": packed(link.whitening),
        "dimension": int(link.basis.d),
        "clip_radius": float(CLIP_RADIUS),
        "gain": float(link.basis.gain),
        "powers": packed(link.basis.powers),
        "coefficients": packed(link.coefficients),
        "doubt": packed(link.doubt.T),
    }


def inference_fields(fit: Results, tests: bool) -> Fields:
    fields = {"se": packed(fit.bse), "note": inference_note(fit, tests=True)}
    if not tests:
        return fields
    table = fit.coordinate_tests()
    return {**fields, "terms": _text(table.index), "tests": packed(table[["statistic", "df", "pvalue"]])}


def ladle_fields(ladle: Ladle) -> Fields:
    return {
        "format_version": FORMAT_VERSION,
        "kind": "ladle",
        "estimator": ladle.name,
        "d": ladle.d,
        "n_boot": int(ladle.n_boot),
        "f": packed(ladle.f),
        "phi": packed(ladle.phi),
    }


def estimate_fields(fit: Results, tests: bool) -> Fields:
    """All that does not depend on which language read the table.

    A refined fit's standard errors cost next to nothing, so they always travel. Tests need refits.
    """
    design, tuning, evidence = fit.design, fit.working.tuning, fit.evidence
    labels, values = zip(*fit.facts, strict=True)
    return {
        "format_version": FORMAT_VERSION,
        "kind": "fit",
        "estimator": fit.name,
        "d": int(fit.d),
        "d_rule": fit.d_rule,
        "nobs": fit.nobs,
        "converged": fit.converged,
        "optimality": float(fit.optimality),
        "standardize": design.standardize,
        "response": design.response,
        "classes": _text(fit.classes),
        "columns": _text(design.names),
        "column_terms": _text(design.terms),
        "selected": _text(fit.selected),
        "center": packed(design.means),
        "scale": packed(design.scales),
        "loadings": packed(fit.loadings),
        "eigenvalues": packed(fit.eigenvalues),
        "link": _link(fit.link),
        "inference": inference_fields(fit, tests) if tests or fit.refinement else None,
        "evidence": None if evidence is None else packed([evidence.index, evidence]),
        "tuning": tuning and packed([tuning.grid, tuning.cost, tuning.standard_error]),
        "lambda": tuning and float(tuning.chosen),
        "ladle": fit.deciding_ladle and ladle_fields(fit.deciding_ladle),
        "fact_labels": _text(labels),
        "fact_values": _text(values),
        "notes": _text(fit.notes),
    }


def _table_fields(fit: Results) -> Fields:
    """The rows used, and how to read new ones. For a fit that R starts, R has these already."""
    design, place = fit.design, fit.design.row_map
    return {
        "scores": packed(fit.transform()),
        "row_names": _text(design.index),
        "event": packed(design.sample.y[place] > 0),
        "weight": packed((design.sample.weight / np.bincount(place))[place]),
        "recipe": recipe_of(design.encoder),
        "formula": design.formula,
    }


def fields_of(value: Results | Ladle) -> Fields:
    if isinstance(value, Ladle):
        return ladle_fields(value)
    if not isinstance(value, Results):
        raise TypeError(f"Only a fit or a ladle can go to R; got a {type(value).__name__}.")
    # A bootstrap can take minutes, so its errors travel only if they were asked for.
    tests = value.refinement is not None or "_default_bootstrap" in vars(value)
    return {**estimate_fields(value, tests), "table": _table_fields(value)}
