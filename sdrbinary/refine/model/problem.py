"""A table made ready for the refinement: its coded columns, and the criterion that judges models of it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import gram
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.core.source import ClassScaled, RowSource, effective_scale
from sdrbinary.refine import control
from sdrbinary.refine.model import dependence
from sdrbinary.refine.model.additive import Shifts, Smooth
from sdrbinary.refine.model.columns import Columns, LoadingScale, Recoding, numeric_columns
from sdrbinary.refine.model.confounders import confounding_terms
from sdrbinary.refine.model.criterion import Criterion
from sdrbinary.refine.model.curves import Grid, Transforms
from sdrbinary.refine.model.family import Multinomial, family_of
from sdrbinary.refine.model.rows import Rows
from sdrbinary.refine.model.sets import SetPrior, correlated_families
from sdrbinary.refine.model.space import Moments


@dataclass(frozen=True, eq=False)
class Problem:
    """It holds no more than a summary of the rows."""

    summary: Sample
    """Rows that stand for the table, under the weights of the likelihood."""
    columns: Columns
    moments: Moments
    criterion: Criterion
    class_scale: Floats
    """(K,): from the user's weights to those of the likelihood, (R9)."""
    cluster_effect: float
    """The typical design effect of the clusters, by which `class_scale` was divided."""
    confounders: Ints
    select: bool
    transforms: Transforms | None
    mean_offset: float
    family: Multinomial
    allowed: Mask
    """By term: whether a model may use it."""
    _smooths: dict[int, Smooth] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, source: RowSource, *, select: bool, standardized: bool, monotone: bool = False) -> "Problem":
        class_scale = effective_scale(source)
        summary = ClassScaled(source).spread(control.SUMMARY_ROWS)
        numeric = numeric_columns(summary)
        # Judging cells column by column would tie the fit to the axes, which unscaled predictors must not.
        recoding = Recoding.of(summary.x, numeric) if standardized else Recoding.none(len(numeric))
        transforms = None
        if monotone and numeric.any():
            transforms = Transforms.of(
                tuple(_grid(summary, recoding, int(j)) for j in np.flatnonzero(numeric))
            )
            halfway = transforms.heights((), np.zeros(1))[0]
            recoding = replace(
                recoding, transforms=tuple(map(transforms.curve, range(len(halfway)), halfway))
            )
        term = np.r_[source.term, source.term[recoding.tailed]]
        numeric = np.pad(numeric, (0, len(recoding.tails)))
        columns, moments, mean_offset = _coding(source, recoding, term, class_scale, standardized)

        coded, n_clusters = columns(summary.x), source.sampling.n_clusters
        effects = np.ones(term.max() + 1)
        if n_clusters:
            sums = source.sum(partial(dependence.column_pair_sums, columns, class_scale))
            correlation = dependence.residual_correlation(summary, coded, n_clusters)
            effects = dependence.design_effects(sums, term, correlation, n_clusters)
        typical = float(np.exp(np.log(effects).mean()))
        confounders = confounding_terms(summary, coded, term, numeric, effects)
        optional = np.full(len(effects), select)
        optional[[*source.keep, *confounders]] = False
        families = np.arange(len(effects))
        if select:
            families = correlated_families(coded, term, numeric)
        criterion = Criterion(
            SetPrior(optional, families, np.flatnonzero(~optional), moments.is_wide),
            term,
            numeric,
            effects / typical,
        )
        scale = class_scale / typical
        return cls(
            summary,
            columns,
            moments,
            criterion,
            scale,
            typical,
            confounders,
            select,
            transforms,
            mean_offset,
            family_of(source.n_classes),
            np.ones(len(effects), dtype=bool),
        )

    @property
    def tails(self) -> float:
        """Of the loadings' Student's t. Without selection it is a normal, which no rotation changes."""
        return control.TERM_TAILS if self.select else math.inf

    @property
    def term(self) -> Ints:
        return self.criterion.term

    @cached_property
    def loading_scale(self) -> LoadingScale:
        return LoadingScale.of(self.columns, self.numeric)

    @cached_property
    def is_factor(self) -> Mask:
        """By term: whether it has several columns, none of which is a measurement."""
        return (np.bincount(self.term) > 1) & (np.bincount(self.term, self.numeric) == 0)

    @property
    def n_terms(self) -> int:
        return len(self.allowed)

    @property
    def numeric(self) -> Mask:
        return self.criterion.numeric

    def among(self, terms: Ints, keep: tuple[int, ...]) -> "Problem":
        """As if the table had only these `terms`, of which only `keep` must stay."""
        allowed, required = np.isin(np.arange(self.n_terms), terms), np.array(keep, dtype=np.intp)
        optional = allowed & ~np.isin(np.arange(self.n_terms), required)
        sets = replace(self.criterion.sets, optional=optional, required=required)
        return replace(self, allowed=allowed, criterion=replace(self.criterion, sets=sets))

    def requiring(self, terms: Ints) -> "Problem":
        """With the same prices, but only models that hold these `terms`."""
        sets = replace(self.criterion.sets, required=terms)
        return replace(self, criterion=replace(self.criterion, sets=sets))

    def rows(self, source: RowSource) -> Rows:
        """`source` is the table, or a subsample of it."""
        return Rows(source, self.columns, self.class_scale)

    def grid(self, column: int) -> Grid:
        return _grid(self.summary, self.columns.recoding, column)

    def smooth(self, column: int) -> Smooth:
        """The features of that column's own curve."""
        if column not in self._smooths:
            self._smooths[column] = Smooth(column, (grid := self.grid(column)).knots, grid.smooth)
        return self._smooths[column]

    def shifts(self, terms: Ints) -> Shifts:
        """Those `terms`, which are in ascending order, as terms that only add."""
        columns = np.flatnonzero(np.isin(self.term, terms))
        room = min(self.family.n_outputs, int(np.sum(columns < self.moments.n_predictors)))
        by_term = columns[np.argsort(self.term[columns], kind="stable")]
        return Shifts(terms, by_term, np.bincount(self.term)[terms], len(self.term), room)


def _grid(summary: Sample, recoding: Recoding, column: int) -> Grid:
    """A curve ends where a far tail does."""
    ends = [recoding.lower[column], recoding.upper[column]]
    ends += [end for tail in recoding.tails if tail.column == column for end in tail.knots]
    return Grid.of(int(column), np.clip(summary.x[:, column], min(ends), max(ends)), summary.weight)


def _moment_sums(recoding: Recoding, class_scale: Floats, is_wide: bool, block: Sample) -> Sums:
    weight, recoded = block.weight * class_scale[block.label], recoding(block.x)
    sums, offset = recoded @ weight, 0.0 if block.offset is None else weight @ block.offset
    recoded *= np.sqrt(weight)
    return weight.sum(), offset, sums, 0.0 if is_wide else gram(recoded)


def _coding(
    source: RowSource, recoding: Recoding, term: Ints, class_scale: Floats, standardized: bool
) -> tuple[Columns, Moments, float]:
    """The coded columns, their second moments, and the mean offset."""
    is_wide, q = source.n_rows < len(term), len(recoding.lower)
    total, offset, sums, products = source.sum(partial(_moment_sums, recoding, class_scale, is_wide))
    centre = sums / total
    if is_wide:
        sample = source.spread(source.n_rows)
        share = sample.weight * class_scale[sample.label] / total
        factor = (recoding(sample.x) - centre[:, None]) * np.sqrt(share)
        variances = np.einsum("jn,jn->j", factor, factor)
    else:
        covariance = products / total - np.outer(centre, centre)
        variances = covariance.diagonal()

    columns = Columns(recoding, centre, np.ones(len(term)))
    if standardized:
        mixed = np.arange(len(term)) < q
        mixed[[transform.column for transform in recoding.transforms]] = False
        several = np.flatnonzero(np.bincount(term, mixed) > 1)
        groups = [np.flatnonzero((term == number) & mixed) for number in several]
        blocks = [
            (own, factor[own] @ factor[own].T if is_wide else covariance[np.ix_(own, own)]) for own in groups
        ]
        columns = Columns.standardizing(recoding, centre, variances, blocks)
    if is_wide:
        matrix = columns.from_recoded(np.ascontiguousarray(factor)).T
    else:
        matrix = columns.from_recoded(columns.from_recoded(covariance).T.copy())
    return columns, Moments(term, q, matrix), float(offset / total)
