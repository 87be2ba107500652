"""From a tree to a stored fit. Every field is checked as it is read, and nothing in it is run."""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats
from sdrbinary.record.encoding import FieldReader, RecordError, Tree
from sdrbinary.record.fields import FORMAT, FORMAT_VERSION
from sdrbinary.record.rebuilding import Recipe, read_factor, read_node
from sdrbinary.record.risk import read_errors, read_risk
from sdrbinary.record.stored import (
    Stored,
    StoredDesign,
    StoredEstimate,
    StoredOffset,
    StoredRows,
    StoredSample,
    StoredSampling,
    StoredScale,
    StoredWorking,
)
from sdrbinary.record.views import ModelViews, RowViews
from sdrbinary.reports.plots.nomogram import Nomogram
from sdrbinary.reports.plots.terms import TermPanels
from sdrbinary.reports.records import FitRecord
from sdrbinary.working.fit import Tuning
from sdrbinary.working.ladle import LadleCurves


def _labels(kinds: FieldReader, name: str, texts: tuple[str, ...]) -> tuple[Any, ...]:
    convert: Any = {"text": str, "integer": int, "number": float, "logical": lambda text: text == "True"}
    own = kinds.field(name, tuple[Literal["text", "integer", "number", "logical"], ...])
    kinds.require(len(own) == len(texts), name, f"a list of {len(texts)}")
    try:
        return tuple(convert[kind](text) for kind, text in zip(own, texts, strict=True))
    except ValueError:
        raise RecordError(f"label_kinds.{name} must be the kinds of those labels") from None


def _read_offset(fields: FieldReader, name: str | None) -> StoredOffset | None:
    fields.require(fields.has("offset") == (name is not None), "offset", "there if the summary names one")
    if name is None:
        return None
    parts = fields.part("offset")
    return StoredOffset(
        name,
        *(read_node(parts.part(key), ()) if parts.has(key) else None for key in ("always", "replaceable")),
    )


def _read_scaling(fields: FieldReader, length: int) -> tuple[Floats, Floats]:
    fields.require((fields.array("scale", length) > 0).all(), "scale", "positive")
    return fields.array("center", length), fields.array("scale", length)


def _read_design(fields: FieldReader, summary: FitRecord) -> StoredDesign:
    table, kinds, recipe = summary.data, fields.part("label_kinds"), fields.part("recipe")
    adjusting = summary.likelihood.adjusted.columns if summary.likelihood else ()
    p, a = len(table.columns), len(adjusting)
    fields.require(len(table.terms) == p and len(table.classes) > 1, "summary.data", "of one table")
    varies = np.zeros(p, dtype=bool)
    varies[fields.part("risk").places("columns", p)] = True
    factors = tuple(map(read_factor, recipe.parts("factors")))
    nodes = tuple(read_node(tree, factors) for tree in recipe.parts("columns"))
    position, has_tree = recipe.places("position", p + a, len(nodes)), np.zeros(p + a, dtype=bool)
    has_tree[position] = True
    is_ordered = (np.diff(position) > 0).all() and (has_tree[:p] <= varies).all()
    recipe.require(is_ordered and has_tree[p:].all(), "position", "those of the columns in use, in order")
    ranges, layouts = recipe.part("ranges"), recipe.field("layouts", list[tuple[Hashable, ...]])
    recipe.require(layouts, "layouts", "one or more")
    ranged = ranges.field("names", tuple[str, ...])
    means, scales = _read_scaling(fields, p)
    adjust_means, adjust_scales = _read_scaling(fields.part("adjusting"), a)
    df, size = fields.field("df", float), fields.part("likelihood").field("size", float)
    fields.require(df > 0 and size > 0, "df", "positive, as must the size of the sample")
    return StoredDesign(
        response=table.response,
        classes=_labels(kinds, "classes", table.classes),
        names=_labels(kinds, "columns", table.columns),
        terms=_labels(kinds, "terms", table.terms),
        means=means,
        scales=scales,
        varies=varies,
        adjust_names=_labels(kinds, "adjusting", adjusting),
        adjust_means=adjust_means,
        adjust_scales=adjust_scales,
        n_used=table.n_used,
        sample=StoredSample(len(table.classes), size, StoredSampling(df)),
        recipe=Recipe(nodes, factors),
        position=position,
        offset=_read_offset(fields, table.offset),
        layouts=layouts,
        named=recipe.field("named", bool),
        ranges=dict(zip(ranged, map(tuple, ranges.array("ends", len(ranged), 2).tolist()), strict=True)),
    )


def _read_tuning(fields: FieldReader) -> Tuning:
    grid = fields.array("lambda", None)
    cost, error = (fields.array(name, len(grid), finite=False) for name in ("cost", "se"))
    return Tuning(grid, cost, error, fields.field("chosen", float))


def _read_ladle(fields: FieldReader) -> LadleCurves:
    f = fields.array("f", None)
    about = fields.field("estimator", str), fields.field("n_boot", int), fields.field("rule", str)
    return LadleCurves(*about, f, fields.array("phi", len(f)))


def _read_estimate(fields: FieldReader, summary: FitRecord, design: StoredDesign) -> StoredEstimate:
    basis, likelihood, spreads = summary.loadings[design.varies], fields.part("likelihood"), None
    q, d = basis.shape
    risk = read_risk(fields.part("risk"), q, d, len(design.classes), len(design.adjust_names))
    is_made = np.isin(np.flatnonzero(design.varies)[risk.used], design.position).all()
    fields.require(is_made, "recipe.columns", "there for every column that the risk uses")
    if summary.inference:
        of_slopes = fields.part("inference").array("slopes_se", *summary.loadings.shape, finite=False)
        has_error = int(np.isfinite(summary.inference.loadings_se).sum())
        for name in filter(fields.part("inference").has, ("root", "slopes_root")):
            fields.part("inference").array(name, None, has_error)
        spreads = summary.inference.loadings_se[design.varies], of_slopes[design.varies]
    vectors = fields.array("eigenvectors", len(basis), None) if fields.has("eigenvectors") else None
    fields.require(vectors is None or vectors.shape[1] <= len(basis), "eigenvectors", "no wider than long")
    return StoredEstimate(
        summary,
        risk,
        read_errors(fields.part("risk").part("errors"), risk) if summary.likelihood else None,
        vectors,
        StoredWorking(tuple(map(_read_tuning, fields.parts("tunings")))),
        _read_ladle(fields.part("ladle")) if fields.has("ladle") else None,
        llf=likelihood.field("value", float),
        llnull=likelihood.field("null", float),
        freedom=likelihood.field("freedom", float),
        varies=design.varies,
        loadings=basis,
        loading_scale=StoredScale(fields.array("slope_bounds", len(design.names))[design.varies]),
        spreads=spreads,
    )


def _read_summary(fields: FieldReader) -> FitRecord:
    summary, own = fields.field("summary", FitRecord), fields.part("summary")
    shape = own.array("loadings", len(summary.data.columns), None).shape
    own.part("working").array("eigenvalues", shape[0])
    own.array("correlations", *shape, finite=False)
    if summary.inference:
        own.part("inference").array("loadings_se", *shape, finite=False)
        own.require(summary.inference.tests.keys() == set(summary.data.terms), "inference.tests", "by term")
    if summary.likelihood:
        own.part("likelihood").array("shares", shape[1])
        adjusted = own.part("likelihood").part("adjusted")
        a, outputs = len(summary.likelihood.adjusted.columns), len(summary.data.classes) - 1
        adjusted.array("covariance", a * outputs, a * outputs, finite=False)
        for name in ("centre", "error"):
            adjusted.part("estimates").array(name, a, outputs, finite=False)
    return summary


def _read_views(fields: FieldReader, outputs: int) -> ModelViews:
    views, own = fields.field("model_views", ModelViews), fields.part("model_views")
    for panel in own.part("terms").parts("panels") if isinstance(views.terms, TermPanels) else ():
        for name in ("log_odds", "lower", "upper"):
            panel.array(name, len(panel.array("grid", None)), outputs, finite=False)
    for ruler in own.part("nomogram").parts("rulers") if isinstance(views.nomogram, Nomogram) else ():
        for name in ("places", "below"):
            ruler.array(name, len(ruler.field("labels", tuple[str, ...])), finite=False)
        if ruler.has("curve"):
            ruler.array("curve", None, 2)
    return views


def _read_rows(fields: FieldReader, summary: FitRecord) -> StoredRows:
    def table(name: str, width: int) -> Floats:
        return fields.array(name, len(scores), width, finite=False)

    scores, n_classes = fields.array("scores", None, summary.d, finite=False), len(summary.data.classes)
    for name in ("class", "weights"):  # only R reads them, and keeps rows of weight zero, which may have gaps
        fields.array(name, len(scores), finite=False)
    names = fields.field("names", tuple[str, ...] | None)
    fields.require(names is None or len(names) == len(scores), "names", "one for each row")
    return StoredRows(
        pd.RangeIndex(len(scores)) if names is None else pd.Index(names),
        scores,
        table("held_out_scores", summary.d) if fields.has("held_out_scores") else None,
        table("risks", n_classes),
        table("logit_errors", n_classes) if summary.likelihood and fields.has("logit_errors") else None,
        fields.field("views", RowViews),
    )


def read_record(tree: Tree) -> Stored:
    """Raises a `RecordError` that names the first field which is not as a fit's would be."""
    fields = FieldReader(tree)
    if not (isinstance(tree.get("format"), str) and tree["format"] == FORMAT):
        raise RecordError("it is not a fit that sdrbinary saved")
    if (version := fields.field("format_version", int)) > FORMAT_VERSION:
        raise RecordError(
            f"it has format version {version}, from a newer sdrbinary, and this one reads version "
            f"{FORMAT_VERSION}. Upgrade the package"
        )
    fields.require(version == FORMAT_VERSION, "format_version", f"{FORMAT_VERSION}, the first to be JSON")
    fields.field("kind", Literal["fit"])
    summary = _read_summary(fields)
    design = _read_design(fields, summary)
    return Stored(
        tree,
        design,
        _read_estimate(fields, summary, design),
        _read_views(fields, len(design.classes) - 1) if summary.likelihood else None,
        _read_rows(fields.part("rows"), summary) if fields.has("rows") else None,
    )
