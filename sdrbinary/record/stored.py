"""A record, read and checked, in place of the design and the estimate that a fresh fit computes from."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Covariates, Floats, Ints, Mask
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.design import Design
from sdrbinary.design.columns import as_labels
from sdrbinary.design.containers import computed
from sdrbinary.design.frames import matched
from sdrbinary.design.offsets import check_offset, given_offset
from sdrbinary.design.prepared import completed
from sdrbinary.design.ranges import Ranges, warn_if_far
from sdrbinary.design.screening import finite
from sdrbinary.inference.estimates import TermTests
from sdrbinary.inference.margins import Test
from sdrbinary.inference.risk_errors import RiskErrors
from sdrbinary.record.encoding import Tree
from sdrbinary.record.rebuilding import Node, Recipe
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
    adjust: None = None


class StoredWorking(NamedTuple):
    tunings: tuple[Tuning, ...]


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
        check_offset(offset, bool(self.offset), self.offset is not None and self.offset.replaceable is None)
        if self.offset is None:
            return Recipe((), ())
        parts = self.offset.always, self.offset.replaceable if offset is None else None
        return Recipe(tuple(part for part in parts if part is not None), ())

    @cached_property
    def _recipe_names(self) -> tuple[Hashable, ...]:
        every = self.names + self.adjust_names
        return tuple(every[j] for j in self.position.tolist())

    @cached_property
    def _ranged_columns(self) -> list[bool]:
        """A fit made in R knows the ranges of its model matrix, and not those of its variables."""
        read = set(self.recipe.reads)
        return [name in self.ranges and name not in read for name in self._recipe_names]

    def _warn_of_ranges(self, frame: pd.DataFrame, matrix: Floats) -> None:
        if any(made := self._ranged_columns):
            columns = pd.DataFrame(
                matrix[:, made], frame.index, as_labels(compress(self._recipe_names, made))
            )
            frame = pd.concat([frame, columns], axis=1)
        warn_if_far(frame, self.ranges)

    def _on_sample_scale(self, matrix: Floats) -> tuple[Floats, Mask, Floats | None]:
        """From the first columns of the recipe: the predictors, their places, and the adjusting columns."""
        position = self.position[: matrix.shape[1]]
        standard = matrix - np.concatenate([self.means, self.adjust_means])[position]
        standard /= np.concatenate([self.scales, self.adjust_scales])[position]
        places = np.isin(np.flatnonzero(self.varies), position)
        x, adjust = np.split(standard, [places.sum()], axis=1)
        return x, places, adjust if adjust.shape[1] else None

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
        table, recipe = computed(table), self._of_directions if directions_only else self.recipe
        offsets = Recipe((), ()) if directions_only else self._offset_recipe(offset)
        frame = matched(table, list(dict.fromkeys(recipe.reads + offsets.reads)), self.layouts, self.named)
        matrix, total = finite(recipe(frame), self._recipe_names[: len(recipe.nodes)], frame.index), None
        if self.offset is not None and not directions_only:
            total = offsets(frame).sum(axis=1) + given_offset(offset, len(frame), table)
        covariates, incomplete = completed(*self._on_sample_scale(matrix), total, frame.index)
        if check_range and not directions_only:
            self._warn_of_ranges(frame, matrix)
        return covariates, frame.index, incomplete


@dataclass(frozen=True, eq=False)
class StoredEstimate:
    """The part of an `Estimate` that needs no rows."""

    summary: FitRecord
    risk: RiskModel
    errors: RiskErrors | None
    eigenvectors: Floats | None
    working: StoredWorking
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
    def row_errors(self) -> RiskErrors:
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
