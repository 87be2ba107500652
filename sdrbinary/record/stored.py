"""A record, read and checked, in place of the design and the estimate that a fresh fit computes from."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import DataError, warn_of
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.design import Design
from sdrbinary.design.columns import as_labels, as_numbers
from sdrbinary.design.containers import computed
from sdrbinary.design.frames import matched, paired_column
from sdrbinary.design.ranges import Ranges, far_outside
from sdrbinary.design.screening import infinite_columns
from sdrbinary.inference.estimates import TermTests
from sdrbinary.inference.margins import Test
from sdrbinary.inference.risk_errors import RiskErrors
from sdrbinary.record.encoding import Reader, RecordError, Tree
from sdrbinary.record.fields import FORMAT, FORMAT_VERSION
from sdrbinary.record.rebuilding import Node, Recipe, read_factor, read_node
from sdrbinary.record.risk import read_errors, read_risk
from sdrbinary.record.views import ModelViews, RowViews
from sdrbinary.refine import RiskModel
from sdrbinary.reports.records import FitRecord
from sdrbinary.working.fit import Tuning
from sdrbinary.working.ladle import LadleCurves


def needs_refit(what: str) -> ValueError:
    return ValueError(f"{what} needs the rows of the table, which a loaded fit does not have. Fit it again.")


def needs_errors() -> ValueError:
    return ValueError(
        "This fit was saved without its standard errors and tests. Fit it again, and before saving read "
        "fit.bse in Python, or pass tests = TRUE in R."
    )


class StoredSampling(NamedTuple):
    df: float


class StoredSample(NamedTuple):
    """What is left of the rows: their sizes."""

    n_classes: int
    total: float
    sampling: StoredSampling


class StoredScale(NamedTuple):
    """What is left of a `LoadingScale`."""

    largest_slopes: Floats

    def bounds(self, q: int) -> Floats:
        return self.largest_slopes


@dataclass(frozen=True, eq=False)
class StoredOffset:
    name: str
    always: Node | None
    replaceable: Node | None
    """What the argument `offset` stands for. None if the fit was given values."""


@dataclass(frozen=True, eq=False)
class StoredDesign:
    """The part of a `Design` that describes the model matrix and reads new rows."""

    response: str
    classes: tuple[Any, ...]
    names: tuple[Hashable, ...]
    terms: tuple[Hashable, ...]
    means: Floats
    scales: Floats
    varies: Mask
    adjust_names: tuple[Hashable, ...]
    adjust_means: Floats
    adjust_scales: Floats
    n_used: int
    sample: StoredSample
    recipe: Recipe
    position: Ints
    """Of each of the recipe's columns, among those of the model matrix and then the adjusting ones."""
    offset: StoredOffset | None
    layouts: list[tuple[Hashable, ...]]
    named: bool
    ranges: Ranges

    terms_of, pad, per_unit = Design.terms_of, Design.pad, Design.per_unit

    @property
    def source(self) -> StoredSample:
        return self.sample

    @property
    def offset_name(self) -> str | None:
        return None if self.offset is None else self.offset.name

    def for_new_rows(self) -> "StoredDesign":
        return self

    @cached_property
    def _of_directions(self) -> Recipe:
        nodes = compress(self.recipe.nodes, self.position < len(self.names))
        return Recipe(tuple(nodes), self.recipe.factors)

    def _offset_recipe(self, offset: Any) -> Recipe:
        """What new rows must hold, beside the `offset` that came with them."""
        if self.offset is None:
            if offset is not None:
                raise ValueError("offset was given for new rows, but the fit has no offset.")
            return Recipe((), ())
        if offset is None and self.offset.replaceable is None:
            raise ValueError("The fit has an offset, so new rows need theirs: pass offset=, or 0 for none.")
        parts = self.offset.always, self.offset.replaceable if offset is None else None
        return Recipe(tuple(part for part in parts if part is not None), ())

    def _warn_of_ranges(self, frame: pd.DataFrame, matrix: Floats, names: list[Hashable]) -> None:
        """A fit made in R knows the ranges of its model matrix, and not those of its variables."""
        made = [name in self.ranges and name not in frame.columns for name in names] if self._has_made else []
        if any(made):
            columns = pd.DataFrame(matrix[:, made], frame.index, as_labels(compress(names, made)))
            frame = pd.concat([frame, columns], axis=1)
        for problem in far_outside(frame, self.ranges):
            warn_of(problem)

    @cached_property
    def _has_made(self) -> bool:
        return not self.ranges.keys() <= set(self.recipe.reads)

    def covariates(
        self,
        table: Any,
        used: Mask,
        offset: Any = None,
        *,
        directions_only: bool = False,
        check_range: bool = True,
    ) -> tuple[Covariates, pd.Index, Mask]:
        """As `Design.covariates`, for new rows. The recipe has only the columns that are `used`."""
        if table is None:
            raise ValueError("A loaded fit has no rows of its own to score. Pass new ones.")
        table, p = computed(table), len(self.names)
        recipe = self._of_directions if directions_only else self.recipe
        offsets = Recipe((), ()) if directions_only else self._offset_recipe(offset)
        frame = matched(table, list(dict.fromkeys(recipe.reads + offsets.reads)), self.layouts, self.named)
        position, every = self.position[: len(recipe.nodes)], self.names + self.adjust_names
        matrix, names, total = recipe(frame), [every[j] for j in position.tolist()], None
        if self.offset is not None and not directions_only:
            given = np.full(len(frame), offset or 0.0) if offset is None or np.isscalar(offset) else offset
            total = offsets(frame).sum(axis=1) + as_numbers(
                "offset", paired_column(given, "offset", len(frame), table)
            )
        problems = infinite_columns(matrix, tuple(names), frame.index)
        if problems := problems or (
            total is not None and infinite_columns(total[:, None], ("offset",), frame.index)
        ):
            raise DataError(problems)
        if check_range and not directions_only:
            self._warn_of_ranges(frame, matrix, names)
        standard = matrix - np.concatenate([self.means, self.adjust_means])[position]
        standard /= np.concatenate([self.scales, self.adjust_scales])[position]
        incomplete = np.isnan(standard).any(axis=1) | (total is not None and np.isnan(total))
        standard[incomplete] = 0.0
        places = (np.cumsum(self.varies) - 1)[position[position < p]]
        x, adjust = standard[:, : len(places)], standard[:, len(places) :]
        if len(places) < len(used):
            x = np.zeros((len(frame), len(used)))
            x[:, places] = standard[:, : len(places)]
        total = None if total is None else np.where(incomplete, 0.0, total)
        return Covariates(x, adjust if adjust.shape[1] else None, total), frame.index, incomplete


@dataclass(frozen=True, eq=False)
class StoredEstimate:
    """The part of an `Estimate` that needs no rows."""

    summary: FitRecord
    risk: RiskModel
    errors: RiskErrors | None
    eigenvectors: Floats | None
    tunings: tuple[Tuning, ...]
    ladle: LadleCurves | None
    llf: float
    llnull: float
    freedom: float
    varies: Mask
    loadings: Floats
    loading_scale: StoredScale
    spreads: tuple[Floats, Floats] | None
    """The errors (q, d) of the loadings and of the slopes."""

    @property
    def name(self) -> str:
        return self.summary.name

    @property
    def basis(self) -> Floats:
        return self.risk.basis

    @property
    def d_rule(self) -> str:
        return self.summary.d_rule

    @property
    def converged(self) -> bool:
        return self.summary.converged

    @property
    def optimality(self) -> float:
        return self.summary.optimality

    @property
    def evidence(self) -> dict[int, float] | None:
        return self.summary.likelihood.evidence if self.summary.likelihood else None

    @property
    def spectrum(self) -> Spectrum:
        if self.eigenvectors is None:
            raise needs_refit("The working matrix of so many columns")
        return Spectrum(self.summary.working.eigenvalues[: self.eigenvectors.shape[1]], self.eigenvectors)

    def _spread(self, of_slopes: bool) -> Floats:
        if self.spreads is None:
            raise needs_errors()
        return self.spreads[of_slopes]

    @property
    def loading_errors(self) -> Floats:
        return self._spread(of_slopes=False)

    @property
    def basis_errors(self) -> Floats:
        return self._spread(of_slopes=True)

    @property
    def risk_errors(self) -> RiskErrors:
        assert self.errors is not None
        return self.errors

    @property
    def tests(self) -> TermTests:
        """Of the terms that vary."""
        if self.summary.inference is None:
            raise needs_errors()
        terms = dict.fromkeys(compress(self.summary.data.terms, self.varies))
        statistic, df, pvalue = np.reshape([self.summary.inference.tests[term] for term in terms], (-1, 3)).T
        return statistic, df, pvalue

    @property
    def sufficiency(self) -> Test:
        if self.summary.inference is None or self.summary.inference.sufficiency is None:
            raise needs_errors()
        return self.summary.inference.sufficiency

    def scores(self, x: Floats) -> Floats:
        return self.risk.scores(x)

    def refined(self, purpose: str) -> "StoredEstimate":
        if self.errors is None:
            raise ValueError(
                f"{purpose} needs the likelihood of a refined fit, and {self.name} has none. "
                "Fit with wopg, and leave refine at its default."
            )
        return self


@dataclass(frozen=True, eq=False)
class StoredRows:
    """What ``rows=True`` kept of the n rows used."""

    index: pd.Index
    scores: Floats
    held_out_scores: Floats | None
    risks: Floats
    logit_errors: Floats | None
    views: RowViews


@dataclass(frozen=True, eq=False)
class Stored:
    tree: Tree
    design: StoredDesign
    estimate: StoredEstimate
    views: ModelViews | None
    rows: StoredRows | None


def _labels(kinds: Reader, name: str, texts: tuple[str, ...]) -> tuple[Any, ...]:
    convert: Any = {"text": str, "integer": int, "number": float, "logical": lambda text: text == "True"}
    own = kinds.field(name, tuple[Literal["text", "integer", "number", "logical"], ...])
    kinds.require(len(own) == len(texts), name, f"a list of {len(texts)}")
    try:
        return tuple(convert[kind](text) for kind, text in zip(own, texts, strict=True))
    except ValueError:
        raise RecordError(f"label_kinds.{name} must be the kinds of those labels") from None


def _read_offset(fields: Reader, name: str | None) -> StoredOffset | None:
    fields.require(fields.has("offset") == (name is not None), "offset", "there if the summary names one")
    if name is None:
        return None
    parts = fields.part("offset")
    return StoredOffset(
        name,
        *(read_node(parts.part(key), ()) if parts.has(key) else None for key in ("always", "replaceable")),
    )


def _read_scaling(fields: Reader, length: int) -> tuple[Floats, Floats]:
    fields.require((fields.array("scale", length) > 0).all(), "scale", "positive")
    return fields.array("center", length), fields.array("scale", length)


def _read_design(fields: Reader, summary: FitRecord) -> StoredDesign:
    data, kinds, recipe = summary.data, fields.part("label_kinds"), fields.part("recipe")
    adjusting = summary.likelihood.adjusted.columns if summary.likelihood else ()
    p, a = len(data.columns), len(adjusting)
    fields.require(len(data.terms) == p and len(data.classes) > 1, "summary.data", "of one table")
    varies = np.zeros(p, dtype=bool)
    varies[fields.part("risk").places("columns", p)] = True
    factors = tuple(map(read_factor, recipe.parts("factors")))
    nodes = tuple(read_node(tree, factors) for tree in recipe.parts("columns"))
    position, has_tree = recipe.places("position", p + a, len(nodes)), np.zeros(p + a, dtype=bool)
    has_tree[position] = True
    is_whole = has_tree[p:].all() and (summary.loadings.any(axis=1) <= has_tree[:p]).all()
    is_ordered = (np.diff(position) > 0).all() and (has_tree[:p] <= varies).all()
    recipe.require(is_whole and is_ordered, "position", "those of the columns in use, in order")
    ranges, layouts = recipe.part("ranges"), recipe.field("layouts", list[tuple[Hashable, ...]])
    recipe.require(layouts, "layouts", "one or more")
    ranged = ranges.field("names", tuple[str, ...])
    means, scales = _read_scaling(fields, p)
    adjust_means, adjust_scales = _read_scaling(fields.part("adjusting"), a)
    df, size = fields.field("df", float), fields.part("likelihood").field("size", float)
    fields.require(df > 0 and size > 0, "df", "positive, as must the size of the sample")
    return StoredDesign(
        response=data.response,
        classes=_labels(kinds, "classes", data.classes),
        names=_labels(kinds, "columns", data.columns),
        terms=_labels(kinds, "terms", data.terms),
        means=means,
        scales=scales,
        varies=varies,
        adjust_names=_labels(kinds, "adjusting", adjusting),
        adjust_means=adjust_means,
        adjust_scales=adjust_scales,
        n_used=data.n_used,
        sample=StoredSample(len(data.classes), size, StoredSampling(df)),
        recipe=Recipe(nodes, factors),
        position=position,
        offset=_read_offset(fields, data.offset),
        layouts=layouts,
        named=recipe.field("named", bool),
        ranges=dict(zip(ranged, map(tuple, ranges.array("ends", len(ranged), 2).tolist()), strict=True)),
    )


def _read_tuning(fields: Reader) -> Tuning:
    grid = fields.array("lambda", None)
    cost, error = (fields.array(name, len(grid), finite=False) for name in ("cost", "se"))
    return Tuning(grid, cost, error, fields.field("chosen", float))


def _read_ladle(fields: Reader) -> LadleCurves:
    f = fields.array("f", None)
    about = fields.field("estimator", str), fields.field("n_boot", int), fields.field("rule", str)
    return LadleCurves.of(*about, f, fields.array("phi", len(f)))


def _read_estimate(fields: Reader, summary: FitRecord, design: StoredDesign) -> StoredEstimate:
    basis, likelihood, spreads = summary.loadings[design.varies], fields.part("likelihood"), None
    risk = read_risk(fields.part("risk"), *basis.shape, len(design.classes), len(design.adjust_names))
    is_same = np.array_equal(risk.used, basis.any(axis=1))
    fields.require(is_same, "risk.basis", "zero for the columns that the loadings drop")
    if summary.inference:
        of_slopes = fields.part("inference").array("slopes_se", *summary.loadings.shape, finite=False)
        spreads = summary.inference.loadings_se[design.varies], of_slopes[design.varies]
    vectors = fields.array("eigenvectors", len(basis), None) if fields.has("eigenvectors") else None
    fields.require(vectors is None or vectors.shape[1] <= len(basis), "eigenvectors", "no wider than long")
    return StoredEstimate(
        summary,
        risk,
        read_errors(fields.part("risk").part("errors"), risk) if summary.likelihood else None,
        vectors,
        tuple(map(_read_tuning, fields.parts("tunings"))),
        _read_ladle(fields.part("ladle")) if fields.has("ladle") else None,
        *(float(likelihood.array(name, 1)[0]) for name in ("value", "null", "freedom")),
        varies=design.varies,
        loadings=basis,
        loading_scale=StoredScale(fields.array("slope_bounds", len(design.names))[design.varies]),
        spreads=spreads,
    )


def _read_summary(fields: Reader) -> FitRecord:
    summary, own = fields.field("summary", FitRecord), fields.part("summary")
    shape = own.array("loadings", len(summary.data.columns), None).shape
    own.part("working").array("eigenvalues", shape[0])
    if summary.inference:
        own.part("inference").array("loadings_se", *shape, finite=False)
        own.require(summary.inference.tests.keys() == set(summary.data.terms), "inference.tests", "by term")
    if summary.likelihood:
        own.part("likelihood").array("shares", shape[1])
    return summary


def _read_rows(fields: Reader, summary: FitRecord) -> StoredRows:
    def table(name: str, width: int) -> Floats:
        return fields.array(name, len(scores), width, finite=False)

    scores, n_classes = fields.array("scores", None, summary.d, finite=False), len(summary.data.classes)
    fields.places("class", n_classes, len(fields.array("weights", len(scores))))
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
    fields = Reader(tree)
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
        fields.field("model_views", ModelViews) if summary.likelihood else None,
        _read_rows(fields.part("rows"), summary) if fields.has("rows") else None,
    )
