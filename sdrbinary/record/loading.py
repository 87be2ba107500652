"""From a tree to a stored fit. Every field is checked as it is read, and nothing in it is run."""

from typing import Literal

import pandas as pd

from sdrbinary.core.sample import Floats
from sdrbinary.record.encoding import FieldReader, RecordError, Tree
from sdrbinary.record.fields import FORMAT, FORMAT_VERSION
from sdrbinary.record.stored import StoredDesign, StoredEstimate
from sdrbinary.record.views import ModelViews, RowViews
from sdrbinary.reports.plots.nomogram import Nomogram
from sdrbinary.reports.plots.terms import TermPanels
from sdrbinary.reports.records import FitRecord


def _read_summary(fields: FieldReader) -> FitRecord:
    summary, own = fields.field("summary", FitRecord), fields.part("summary")
    shape = own.array("loadings", len(summary.data.columns), None).shape
    own.part("working").array("eigenvalues", shape[0])
    own.array("correlations", *shape, finite=False)
    if summary.inference:
        own.part("inference").array("loadings_se", *shape, finite=False)
        own.require(summary.inference.tests.keys() == set(summary.data.terms), "inference.tests", "by term")
        is_tested = summary.likelihood is None or summary.inference.sufficiency is not None
        own.require(is_tested, "inference.sufficiency", "there for a refined fit")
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


class StoredRows:
    """What ``rows=True`` kept of the n rows used."""

    def __init__(self, fields: FieldReader, summary: FitRecord) -> None:
        self.scores = fields.array("scores", None, summary.d, finite=False)
        n, n_classes = len(self.scores), len(summary.data.classes)

        def table(name: str, width: int) -> Floats | None:
            return fields.array(name, n, width, finite=False) if fields.has(name) else None

        for name in ("class", "weights"):  # only R reads them, and its rows of weight zero may have gaps
            fields.array(name, n, finite=False)
        names = fields.field("names", tuple[str, ...] | None)
        fields.require(names is None or len(names) == n, "names", "one for each row")
        self.index = pd.RangeIndex(n) if names is None else pd.Index(names)
        self.risks, self.views = (
            fields.array("risks", n, n_classes, finite=False),
            fields.field("views", RowViews),
        )
        self.held_out_scores, self.logit_errors = (
            table("held_out_scores", summary.d),
            table("logit_errors", n_classes),
        )


class Stored:
    """Raises a `RecordError` that names the first field which is not as a fit's would be."""

    def __init__(self, tree: Tree) -> None:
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
        self.tree, self.summary, self.design = tree, summary, StoredDesign.read(fields, summary)
        self.estimate = StoredEstimate(fields, summary, self.design)
        self.views = _read_views(fields, len(self.design.classes) - 1) if summary.likelihood else None
        self.rows = StoredRows(fields.part("rows"), summary) if fields.has("rows") else None
