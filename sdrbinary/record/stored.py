"""A record, read and checked, in place of the design and the estimate that a fresh fit computes from."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Mask
from sdrbinary.design.coding import Coding
from sdrbinary.design.columns import as_labels
from sdrbinary.design.encoder import Scaled
from sdrbinary.design.offsets import Offsets
from sdrbinary.design.ranges import warn_if_far
from sdrbinary.inference.estimates import Estimate, TermTests
from sdrbinary.inference.margins import Test
from sdrbinary.record.encoding import FieldReader, RecordError
from sdrbinary.record.rebuilding import Node, Recipe, read_factor, read_node
from sdrbinary.record.risk import read_errors, read_risk
from sdrbinary.reports.records import FitRecord, InferenceRecord
from sdrbinary.working.fit import Tuning
from sdrbinary.working.ladle import LadleCurves


def needs_refit(what: str) -> ValueError:
    return ValueError(f"{what} needs the rows of the table, which a loaded fit does not have. Fit it again.")


def needs_errors() -> ValueError:
    return ValueError(
        "This fit was saved without its standard errors and tests. Fit it again, and before saving read "
        "fit.bse in Python, or pass tests = TRUE in R."
    )


def _labels(fields: FieldReader, name: str, texts: tuple[str, ...]) -> tuple[Any, ...]:
    convert: Any = {"text": str, "integer": int, "number": float, "logical": lambda text: text == "True"}
    kinds = fields.part("label_kinds")
    own = kinds.field(name, tuple[Literal["text", "integer", "number", "logical"], ...])
    kinds.require(len(own) == len(texts), name, f"a list of {len(texts)}")
    try:
        return tuple(convert[kind](text) for kind, text in zip(own, texts, strict=True))
    except ValueError:
        raise RecordError(f"label_kinds.{name} must be the kinds of those labels") from None


def _read_offsets(fields: FieldReader, name: str | None) -> Offsets:
    fields.require(fields.has("offset") == (name is not None), "offset", "there if the summary names one")

    def recipe(key: str) -> Any:
        has_tree = name is not None and fields.part("offset").has(key)
        nodes = [read_node(fields.part("offset").part(key), ())] if has_tree else []
        return Recipe(tuple(nodes), (name,) * has_tree, (name,) * has_tree, ())

    replaceable = recipe("replaceable")
    return Offsets(name, recipe("always"), replaceable, supplied=name is not None and not replaceable.nodes)


def _read_scaled(fields: FieldReader, recipe: Any, kept: Mask) -> Scaled:
    fields.require((fields.array("scale", len(kept)) > 0).all(), "scale", "positive")
    return Scaled(recipe, fields.array("center", len(kept)), fields.array("scale", len(kept)), kept)


@dataclass(frozen=True, eq=False)
class StoredDesign(Coding):
    """A coding whose encoders are recipes."""

    n_used: int
    sample: Any
    source: Any
    """What is left of the rows: their sizes."""

    @classmethod
    def read(cls, fields: FieldReader, summary: FitRecord) -> "StoredDesign":
        table, recipe = summary.data, fields.part("recipe")
        adjusting = _labels(
            fields, "adjusting", summary.likelihood.adjusted.columns if summary.likelihood else ()
        )
        names, terms = _labels(fields, "columns", table.columns), _labels(fields, "terms", table.terms)
        p, a = len(names), len(adjusting)
        fields.require(len(terms) == p and len(table.classes) > 1, "summary.data", "of one table")
        varies = np.isin(np.arange(p), fields.part("risk").places("columns", p))
        factors = tuple(map(read_factor, recipe.parts("factors")))
        trees = [read_node(tree, factors) for tree in recipe.parts("columns")]
        by_place = dict(zip(recipe.places("position", p + a, len(trees)).tolist(), trees, strict=True))
        needed = [*np.flatnonzero(varies & summary.loadings.any(axis=1)), *range(p, p + a)]
        recipe.require(by_place.keys() >= set(needed), "columns", "there for every column in use")
        nodes = tuple(by_place.get(j, Node("number", constants=0.0)) for j in range(p + a))
        ranged = recipe.part("ranges").field("names", tuple[str, ...])
        ends = recipe.part("ranges").array("ends", len(ranged), 2)
        recipe.require(
            layouts := recipe.field("layouts", list[tuple[Hashable, ...]]), "layouts", "one or more"
        )
        df, size = fields.field("df", float), fields.part("likelihood").field("size", float)
        fields.require(df > 0 and size > 0, "df", "positive, as must the size of the sample")
        return cls(
            _read_scaled(fields, Recipe(nodes[:p], names, terms, factors), varies),
            _read_scaled(
                fields.part("adjusting"), Recipe(nodes[p:], adjusting, adjusting, factors), np.ones(a, bool)
            ),
            _read_offsets(fields, table.offset),
            table.response,
            _labels(fields, "classes", table.classes),
            layouts,
            recipe.field("named", bool),
            ranges=dict(zip(ranged, map(tuple, ends.tolist()), strict=True)),
            n_used=table.n_used,
            sample=SimpleNamespace(
                n_classes=len(table.classes), sampling=SimpleNamespace(df=df), adjust=None
            ),
            source=SimpleNamespace(total=size),
        )

    @cached_property
    def _ranged_columns(self) -> list[Recipe]:
        """A fit made in R knows the ranges of its model matrix, and not those of its variables."""
        recipes: list[Any] = [self.encoder, self.adjusting.encoder]
        made = self.ranges.keys() - {name for recipe in recipes for name in recipe.reads}
        chosen = (recipe.take([name in made for name in recipe.names]) for recipe in recipes)
        return [recipe for recipe in chosen if recipe.reads]

    def _warn_if_far(self, frame: pd.DataFrame) -> None:
        for recipe in self._ranged_columns:
            columns = pd.DataFrame(recipe.code_new(frame), frame.index, as_labels(recipe.names))
            frame = pd.concat([frame, columns], axis=1)
        warn_if_far(frame, self.ranges)


def _read_tuning(fields: FieldReader) -> Tuning:
    grid = fields.array("lambda", None)
    cost, error = (fields.array(name, len(grid), finite=False) for name in ("cost", "se"))
    return Tuning(grid, cost, error, fields.field("chosen", float))


def _read_ladle(fields: FieldReader) -> LadleCurves:
    f = fields.array("f", None)
    about = fields.field("estimator", str), fields.field("n_boot", int), fields.field("rule", str)
    return LadleCurves(*about, f, fields.array("phi", len(f)))


class StoredEstimate:
    """The part of an `Estimate` that needs no rows."""

    def __init__(self, fields: FieldReader, summary: FitRecord, design: StoredDesign) -> None:
        self.summary, self.varies, self.loadings = summary, design.varies, summary.loadings[design.varies]
        self.name, self.d, self.d_rule = summary.name, summary.d, summary.d_rule
        self.converged, self.optimality = summary.converged, summary.optimality
        self.evidence = summary.likelihood.evidence if summary.likelihood else None
        likelihood, q = fields.part("likelihood"), len(self.loadings)
        self.llf, self.llnull, self.freedom = (
            likelihood.field(name, float) for name in ("value", "null", "freedom")
        )
        self.risk = read_risk(fields.part("risk"), q, self.d, len(design.classes), len(design.adjust_names))
        self.basis, self.used, self.scores = self.risk.basis, self.risk.used, self.risk.scores
        if summary.likelihood:
            self.row_errors = read_errors(fields.part("risk").part("errors"), self.risk)
        self.slopes_se = None
        if summary.inference:
            errors, n_errors = fields.part("inference"), int(np.isfinite(summary.inference.loadings_se).sum())
            self.slopes_se = errors.array("slopes_se", *summary.loadings.shape, finite=False)
            for name in filter(errors.has, ("root", "slopes_root")):
                errors.array(name, None, n_errors)
        self.slope_bounds = fields.array("slope_bounds", len(design.names))[design.varies]
        vectors = fields.array("eigenvectors", q, None) if fields.has("eigenvectors") else None
        rank = q if vectors is None else vectors.shape[1]
        fields.require(rank <= q, "eigenvectors", "no wider than long")
        self.spectrum: Any = SimpleNamespace(values=summary.working.eigenvalues[:rank], vectors=vectors)
        self.working = SimpleNamespace(tunings=tuple(map(_read_tuning, fields.parts("tunings"))))
        self.ladle = _read_ladle(fields.part("ladle")) if fields.has("ladle") else None

    @property
    def _inference(self) -> InferenceRecord:
        if self.summary.inference is None:
            raise needs_errors()
        return self.summary.inference

    @property
    def loading_errors(self) -> Floats:
        return self._inference.loadings_se[self.varies]

    @property
    def basis_errors(self) -> Floats:
        if self.slopes_se is None:
            raise needs_errors()
        return self.slopes_se[self.varies]

    @property
    def tests(self) -> TermTests:
        """Of the terms that vary."""
        terms = dict.fromkeys(compress(self.summary.data.terms, self.varies))
        statistic, df, pvalue = np.reshape([self._inference.tests[term] for term in terms], (-1, 3)).T
        return statistic, df, pvalue

    @property
    def sufficiency(self) -> Test | None:
        return self._inference.sufficiency

    def refined(self, purpose: str) -> Any:
        return self if self.summary.likelihood else Estimate.refined(self, purpose)  # type: ignore[arg-type]
