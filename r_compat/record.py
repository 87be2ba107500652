"""The fields that R's constructor turns into an object, the same for both bridges."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from sdrbinary.core import checks
from sdrbinary.core.sample import Covariates, Floats
from sdrbinary.design import Design
from sdrbinary.formats.text import block_as_text
from sdrbinary.inference.errors import loading_root
from sdrbinary.reports import account
from sdrbinary.reports.records import FitRecord
from sdrbinary.reports.summary import summary_of
from sdrbinary.working.ladle import LadleCurves

from .packing import Fields, numbers, positions, strings
from .recipe import offset_recipe, recipe_of
from .risk import compact, risk_fields
from .views import model_views, row_views

FORMAT_VERSION = 4
"""Raise it, here and in R/record.R, when an older R package would misread a record."""


class Fit(Protocol):
    """What is read of the results of an estimator."""

    @property
    def _design(self) -> Design: ...
    @property
    def _estimate(self) -> Any: ...
    @property
    def llf(self) -> float: ...
    def record(self, tests: bool | None = None) -> FitRecord: ...
    def plot_data(self, kind: str) -> Any: ...
    def equation(self) -> Any: ...


def _page(record: FitRecord) -> Fields:
    """The summary's blocks as lines of text. The loadings have none: R draws them from the numbers."""
    page = summary_of(record, None)
    texts = ("" if block.name == "loadings" else block_as_text(block) for block in page.blocks)
    return {"blocks": [strings(text.splitlines()) for text in texts], "notes": strings(page.notes)}


def inference_fields(fit: Fit, record: FitRecord) -> Fields | None:
    inference, design = record.inference, fit._design
    if inference is None:
        return None
    if inference.n_boot is None:
        root = loading_root(fit._estimate.refinement)
    else:
        bases = fit._estimate.resamples.bases
        root = (bases - bases.mean(axis=0)) / np.sqrt(len(bases) - 1)
    # A column for each loading that has an error, direction after direction.
    has_error = ~np.isnan(inference.loadings_se[design.varies])
    return {
        "se": numbers(inference.loadings_se / design.scales[:, None]),
        "root": numbers(compact(root.transpose(0, 2, 1)[:, has_error.T])),
        "terms": strings(inference.tests),
        "tests": numbers(list(inference.tests.values())),
        "sufficiency": inference.sufficiency and numbers(inference.sufficiency),
        "page": _page(record),
    }


def ladle_fields(ladle: LadleCurves) -> Fields:
    return {
        "kind": "ladle",
        "estimator": ladle.name,
        "d": int(ladle.d),
        "n_boot": int(ladle.n_boot),
        "f": numbers(ladle.f),
        "phi": numbers(ladle.phi),
    }


def _adjusting(fit: Fit, record: FitRecord) -> Fields:
    design, adjusted = fit._design, record.likelihood and record.likelihood.adjusted
    return {
        "columns": strings(design.adjust_names),
        "center": numbers(design.adjust_means),
        "scale": numbers(design.adjust_scales),
        "coefficients": numbers(adjusted.coef.T if adjusted else np.empty((0, 0))),
        "covariance": numbers(adjusted.covariance if adjusted else np.empty((0, 0))),
        "df": numbers(adjusted.df.T if adjusted else []),
    }


def _choices(fit: Fit, record: FitRecord) -> Fields:
    """What the plots of d, of λ and of the transforms show."""
    estimate, evidence = fit._estimate, fit._estimate.evidence
    bent = fit.plot_data("transforms").curves if estimate.risk.curves else {}
    return {
        "eigenvalues": numbers(record.working.eigenvalues),
        "shares": record.likelihood and numbers(record.likelihood.shares),
        "evidence": evidence and {"d": numbers(list(evidence)), "evidence": numbers(list(evidence.values()))},
        "ladle": estimate.ladle and ladle_fields(estimate.ladle),
        "tunings": [
            {
                "lambda": numbers(tuning.grid),
                "cost": numbers(tuning.cost),
                "se": numbers(tuning.standard_error),
                "chosen": float(tuning.chosen),
            }
            for tuning in estimate.working.tunings
        ],
        "transforms": [
            {"name": name, "knots": numbers(knots), "values": numbers(values)}
            for name, (knots, values) in bent.items()
        ],
    }


def estimate_fields(fit: Fit, record: FitRecord) -> Fields:
    """All that does not depend on which language read the table. None of it belongs to a single row."""
    design, estimate, data = fit._design, fit._estimate, record.data
    return {
        "format_version": FORMAT_VERSION,
        "kind": "fit",
        "estimator": record.name,
        "d": record.d,
        "d_rule": record.d_rule,
        "nobs": data.n_used,
        "converged": bool(record.converged),
        "optimality": float(record.optimality),
        "standardize": data.standardize,
        "response": data.response,
        "classes": strings(data.classes),
        "columns": strings(data.columns),
        "column_terms": strings(data.terms),
        "selected": strings(record.selected),
        "smooths": strings(data.columns[j] for j in record.smoothed),
        "model_line": record.likelihood and account.model_line(data, record.likelihood),
        "model_views": record.likelihood and model_views(fit, data.offset),
        "center": numbers(design.means),
        "scale": numbers(design.scales),
        "loadings": numbers(record.loadings),
        "adjusting": _adjusting(fit, record),
        "recipe": recipe_of(design, estimate.basis.any(axis=1)),
        "risk": risk_fields(
            estimate.risk, estimate.risk_errors if record.likelihood else None, design.varies
        ),
        "df": float(design.sample.sampling.df),
        "likelihood": {
            "value": fit.llf,
            "freedom": float(estimate.freedom),
            "size": design.sample.total,
            "weight_scale": float(data.reading.scale),
        },
        "inference": inference_fields(fit, record),
        "page": _page(replace(record, inference=None)),
        "notes": strings(account.notes(record)),
        **_choices(fit, record),
    }


def scored(fit: Fit, covariates: Covariates) -> Fields:
    """What a fit holds only with its rows."""
    risks: Floats = fit._estimate.risk.probabilities(covariates)
    return {
        "scores": numbers(fit._estimate.scores(covariates.x)),
        "risks": numbers(risks),
        "views": row_views(fit, fit._estimate.evidence is not None),
    }


def _rows(fit: Fit, refined: bool, row_names: bool) -> Fields:
    design, estimate = fit._design, fit._estimate
    covariates = design.sample.covariates.take(design.row_map)
    return {
        **scored(fit, covariates),
        "logit_errors": numbers(estimate.risk_errors(estimate.risk, covariates)) if refined else None,
        "class": positions(design.sample.label[design.row_map]),
        "weights": numbers(design.weights),
        "names": strings(design.index) if row_names else None,
    }


def fields_of(value: Fit | LadleCurves, rows: bool = True, row_names: bool = False) -> Fields:
    """For an export from Python. `rows` adds each row's scores, risks, class and weight."""
    if isinstance(value, LadleCurves):
        return ladle_fields(value)
    if checks.flag("row_names", row_names) > checks.flag("rows", rows):
        raise ValueError("row_names=True labels the rows, which rows=False leaves out.")
    # A bootstrap can take minutes, so its errors travel only if they were asked for.
    record = value.record(value._estimate.errors_at_hand)
    return {
        **estimate_fields(value, record),
        "python_formula": value._design.formula,
        "offset": offset_recipe(value._design),
        "rows": _rows(value, record.likelihood is not None, row_names) if rows else None,
    }
