"""A fit as the fields of its record. docs/saving.md describes each, and `stored` reads them back."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from sdrbinary.core import checks
from sdrbinary.core.sample import Covariates, Floats
from sdrbinary.core.wording import quoted
from sdrbinary.design import Design
from sdrbinary.formats.text import block_as_text
from sdrbinary.inference.errors import loading_root
from sdrbinary.inference.risk_errors import compact, reveals_rows
from sdrbinary.record.encoding import Tree, encode, positions
from sdrbinary.record.recipe import offset_fields, recipe_fields, supplied_in
from sdrbinary.record.risk import risk_fields
from sdrbinary.record.views import DERIVED, model_views, row_views
from sdrbinary.reports.description import where_used
from sdrbinary.reports.notes import model_line, notes_of
from sdrbinary.reports.records import FitRecord
from sdrbinary.reports.summary import summary_of
from sdrbinary.working.ladle import LadleCurves

FORMAT = "sdrbinary"
FORMAT_VERSION = 5
"""Raise it, here and in R/record.R, when an older release would misread a record."""
_MOST_WORKING_COLUMNS = 200
"""Past it, an unrefined fit's p × p working matrix would be most of the file, and is left out."""


Fit = Any
"""The results of an estimator, whose class lies in a later folder."""


def _page(record: FitRecord) -> Tree:
    """The summary's blocks as lines of text. The loadings have none: R draws them from the numbers."""
    page = summary_of(record, None)
    texts = (
        "" if block.name == "loadings" else block_as_text(block)
        for block in page.blocks
        if block.name != "correlations"
    )
    return {"blocks": [tuple(text.splitlines()) for text in texts], "notes": tuple(page.notes)}


def _kinds(labels: Iterable[Any]) -> tuple[str, ...]:
    """With these, the labels come back from their text. One of any other type comes back as text."""
    kinds = ((bool | np.bool_, "logical"), (Integral, "integer"), (float, "number"))
    return tuple(next((name for kind, name in kinds if isinstance(label, kind)), "text") for label in labels)


def _reveals_rows(fit: Fit, record: FitRecord) -> bool:
    """Whether its square matrices would. An unrefined fit builds them from the moments of each class."""
    used, source, sample = fit._estimate.used, fit._design.source, fit._design.sample
    if record.likelihood:
        return reveals_rows(used.sum(), source.n_rows, source.total)
    return reveals_rows(len(used), np.bincount(sample.label).min(), sample.effective_sizes.min())


def inference_fields(fit: Fit, record: FitRecord) -> Tree | None:
    """Beside the summary's errors and tests: those of the slopes, and the covariances.

    The slopes differ from the loadings only for a factor. Without one, they have no root of their own.
    """
    design, estimate = fit._design, fit._estimate
    if record.inference is None:
        return None
    has_error = ~np.isnan(record.inference.loadings_se[design.varies])

    def root(as_slopes: bool) -> Floats:
        """A column for each loading that has an error, direction after direction."""
        if estimate.n_boot is None:
            whole = loading_root(estimate.refinement, as_slopes=as_slopes)
        else:
            bases = estimate.resamples.bases
            whole = (bases - bases.mean(axis=0)) / np.sqrt(len(bases) - 1)
        return compact(whole.transpose(0, 2, 1)[:, has_error.T])

    return {
        "slopes_se": where_used(design, estimate.basis, estimate.basis_errors),
        "root": root(as_slopes=False),
        "slopes_root": root(as_slopes=True) if estimate.loading_scale.blocks else None,
        "page": _page(record),
    }


def ladle_fields(ladle: LadleCurves) -> Tree:
    return {
        "kind": "ladle",
        "estimator": ladle.name,
        "d": int(ladle.d),
        "n_boot": int(ladle.n_boot),
        "rule": ladle.rule,
        "f": ladle.f,
        "phi": ladle.phi,
    }


def _working_fields(fit: Fit, record: FitRecord) -> Tree:
    """The working matrix, and the curves by which d and λ were chosen."""
    estimate = fit._estimate
    is_kept = record.likelihood or len(estimate.basis) <= _MOST_WORKING_COLUMNS
    return {
        "eigenvectors": estimate.spectrum.vectors if is_kept else None,
        "ladle": estimate.ladle and ladle_fields(estimate.ladle),
        "tunings": [
            {"lambda": each.grid, "cost": each.cost, "se": each.standard_error, "chosen": float(each.chosen)}
            for each in estimate.working.tunings
        ],
    }


def estimate_fields(fit: Fit, record: FitRecord) -> Tree:
    """All that does not depend on which language read the table."""
    design, estimate, likelihood = fit._design, fit._estimate, record.likelihood
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "kind": "fit",
        "summary": encode(record),
        "max_terms": fit._options.max_terms,
        "label_kinds": {
            "classes": _kinds(design.classes),
            "columns": _kinds(design.names),
            "terms": _kinds(design.terms),
            "adjusting": _kinds(design.adjust_names),
        },
        "center": design.means,
        "scale": design.scales,
        "slope_bounds": design.pad(estimate.slope_bounds),
        "adjusting": {"center": design.adjust_means, "scale": design.adjust_scales},
        "recipe": recipe_fields(design, estimate.used),
        "risk": risk_fields(estimate.risk, estimate.row_errors if likelihood else None, design.varies),
        "df": float(design.sample.sampling.df),
        "likelihood": {
            "value": fit.llf,
            "null": fit.llnull,
            "freedom": float(estimate.freedom),
            "size": float(design.source.total),
            "weight_scale": float(record.data.reading.scale),
        },
        **_working_fields(fit, record),
        "model_views": likelihood and encode(model_views(fit, record.data.offset), DERIVED),
        "inference": inference_fields(fit, record),
        "reveals_rows": _reveals_rows(fit, record),
        "model_line": likelihood and model_line(record.data, likelihood),
        "page": _page(replace(record, inference=None)),
        "notes": tuple(notes_of(record)),
    }


def scored(fit: Fit, covariates: Covariates, held_out: bool = False) -> Tree:
    """What a fit holds only with its rows."""
    risks: Floats = fit._estimate.risk.probabilities(covariates)
    return {
        "scores": fit._estimate.scores(covariates.x),
        "risks": risks,
        "views": encode(row_views(fit, fit._estimate.evidence is not None, held_out), DERIVED),
    }


def _row_fields(fit: Fit, refined: bool, row_names: bool) -> Tree:
    design, estimate = fit._design, fit._estimate
    covariates = design.covariates(None, estimate.used)[0]
    is_stuck = fit._held_out.obstacle and not fit._held_out.is_fair
    return {
        **scored(fit, covariates, held_out=True),
        "held_out_scores": None if is_stuck else fit._held_out.scores[design.row_map],
        "logit_errors": estimate.row_errors(estimate.risk, covariates) if refined else None,
        "class": positions(design.sample.label[design.row_map]),
        "weights": design.weights,
        "names": tuple(map(str, design.index)) if row_names else None,
    }


def without_rows(fields: Tree) -> Tree:
    """The record with nothing that belongs to a row, or spans the rows. R/saving.R does the same."""
    fields = fields | {"rows": None}
    if fields.get("reveals_rows") is True:
        if isinstance(fields.get("inference"), dict):
            fields["inference"] = fields["inference"] | {"root": None, "slopes_root": None}
        if fields["summary"].get("likelihood") is None:  # a refined fit's working matrix has rank d
            fields["eigenvectors"] = None
    return fields


def fields_of(fit: Fit, rows: bool, row_names: bool = False) -> Tree:
    """The record of a fit made in Python. `rows` adds each row's scores, risks, class and weight."""
    if checks.flag("row_names", row_names) > checks.flag("rows", rows):
        raise ValueError("row_names=True labels the rows, which rows=False leaves out.")
    # A bootstrap can take minutes, so its errors are kept only if they were asked for.
    record = fit.record(fit._estimate.errors_at_hand)
    fields = {
        **estimate_fields(fit, record),
        "python_formula": fit._design.asked.formula,
        "offset": offset_fields(fit._design),
    }
    if not rows:
        return without_rows(fields)
    return fields | {"rows": _row_fields(fit, record.likelihood is not None, row_names)}


def require_expressed(fields: Tree, design: Design) -> None:
    """Refuse a record that could not score new rows, by the names of the terms at fault."""
    terms = dict(
        zip(map(str, design.names + design.adjust_names), design.terms + design.adjust_terms, strict=True)
    )
    trees = [*fields["recipe"]["columns"], *filter(None, (fields["offset"] or {}).values())]
    if refused := dict.fromkeys(terms.get(name, name) for tree in trees for name in supplied_in(tree)):
        raise ValueError(
            f"A saved fit holds no code, so it cannot express {quoted(refused)}. Compute "
            f"{'it as a column' if len(refused) == 1 else 'them as columns'} of the table, and fit again."
        )
