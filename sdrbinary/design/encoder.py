"""From a table to the numeric model matrix, the same way for the training rows and for new ones."""

import itertools
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sdrbinary.core.limits import check_size
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.core.wording import quoted
from sdrbinary.design.columns import is_plain_number
from sdrbinary.design.factors import Columns, Factor, Values, evaluate
from sdrbinary.design.frames import pick
from sdrbinary.design.imputation import fill_values, filled
from sdrbinary.design.table import Term, columns_read


class Product(NamedTuple):
    """Columns of the model matrix: each column of one factor times each of the next, the first fastest."""

    term: Hashable
    factors: tuple[Factor, ...]
    reduced: tuple[bool, ...]
    """For each factor of labels, whether it has contrasts, or else a dummy for every level."""
    scale: float = 1.0

    @property
    def width(self) -> int:
        return math.prod(map(len, map(Factor.column_names, self.factors, self.reduced)))

    @property
    def names(self) -> tuple[Hashable, ...]:
        if len(self.factors) == 1:
            return self.factors[0].column_names(self.reduced[0])
        parts = list(map(Factor.column_names, self.factors, self.reduced))
        return tuple(":".join(map(str, names[::-1])) for names in itertools.product(*parts[::-1]))

    @property
    def is_column(self) -> bool:
        """Whether it is one of the table's columns of numbers, as it is."""
        first = self.factors[0]
        return len(self.factors) == self.scale == 1 and first.levels is first.source.expression is None

    def columns(self, values: Callable[[Factor], Values], new_levels: bool) -> Floats:
        def times(first: Floats, second: Floats) -> Floats:
            return (second[:, :, None] * first[:, None, :]).reshape(
                len(first), first.shape[1] * second.shape[1]
            )

        parts = (f.columns(values(f), r, new_levels) for f, r in zip(self.factors, self.reduced, strict=True))
        with np.errstate(all="ignore"):
            product = reduce(times, parts)
        return product if self.scale == 1 else self.scale * product


def products_of(
    terms: Iterable[Term], factors: Mapping[Hashable, Factor], spanned: set[frozenset[Hashable]]
) -> list[Product]:
    """Code each term so that it adds only what the terms before it, recorded in `spanned`, do not span.

    A factor of labels is a constant plus its contrasts, so a term is a sum of products of contrasts. Those
    that are new are kept, and two that differ by one factor merge into one with all of that factor's dummies.
    """
    products = []
    for term in terms:
        parts = tuple(factors[source.label] for source in term.sources)
        if len(parts) == 1 and parts[0].levels is None:
            spanned.add(frozenset([parts[0].label]))
            products.append(Product(term.label, parts, (True,), term.scale))
            continue
        numbers = frozenset(part.label for part in parts if part.levels is None)
        labels = [part.label for part in parts if part.levels is not None]
        codings: list[dict[Hashable, bool]] = []
        for size in range(len(labels) + 1):
            for subset in itertools.combinations(labels, size):
                if (key := numbers.union(subset)) and key not in spanned:
                    spanned.add(key)
                    _merge(codings, dict.fromkeys(subset, True))
        for coding in codings:
            present = tuple(part for part in parts if part.levels is None or part.label in coding)
            reduced = tuple(coding.get(part.label, True) for part in present)
            products.append(Product(term.label, present, reduced, term.scale))
    return products


def _merge(codings: list[dict[Hashable, bool]], new: dict[Hashable, bool]) -> None:
    for old in codings:
        extra = [label for label in new if label not in old]
        if len(extra) == 1 and new == {**old, extra[0]: True}:
            codings.remove(old)
            return _merge(codings, {**old, extra[0]: False})
    return codings.append(new)


@dataclass(frozen=True, eq=False)
class Encoder:
    """Coding gives NaN where a value is missing. Imputation, if asked for, then fills and marks it."""

    products: tuple[Product, ...]
    fill: Floats | None = None
    """For each coded column, its weighted mean in training; for a dummy that had gaps, its lower value."""
    marked: frozenset[Hashable] = frozenset()
    """The terms that had gaps. Each has an indicator of them after its last column."""
    unrepeatable: frozenset[Hashable] = frozenset()
    """The factors whose value in one row depends on the other rows."""

    @cached_property
    def coded_names(self) -> tuple[Hashable, ...]:
        return tuple(name for product in self.products for name in product.names)

    @cached_property
    def coded_terms(self) -> tuple[Hashable, ...]:
        return tuple(product.term for product in self.products for _ in product.names)

    @cached_property
    def marks(self) -> dict[Hashable, list[int]]:
        """The coded columns of each marked term, in the order of their indicators."""
        columns: dict[Hashable, list[int]] = {}
        for j, term in enumerate(self.coded_terms):
            if term in self.marked:
                columns[term] = [*columns.pop(term, ()), j]
        return columns

    @cached_property
    def indicators(self) -> Ints:
        """Their positions in the model matrix."""
        return np.array([columns[-1] + k for k, columns in enumerate(self.marks.values(), 1)], dtype=np.intp)

    def with_indicators(self, coded: Iterable[Any], indicators: Iterable[Any]) -> tuple[Any, ...]:
        """Something for each column of the model matrix."""
        merged = list(coded)
        for place, indicator in zip(self.indicators, indicators, strict=True):
            merged.insert(place, indicator)
        return tuple(merged)

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        """The columns of the model matrix."""
        return self.with_indicators(self.coded_names, (f"{term}[missing]" for term in self.marks))

    @cached_property
    def terms(self) -> tuple[Hashable, ...]:
        """The term that each belongs to."""
        return self.with_indicators(self.coded_terms, self.marks)

    @cached_property
    def factors(self) -> dict[Hashable, Factor]:
        return {factor.label: factor for product in self.products for factor in product.factors}

    @cached_property
    def reads(self) -> list[Hashable]:
        return columns_read(factor.source for factor in self.factors.values())

    def take(self, columns: Mask) -> "Encoder":
        """The encoder of these columns alone, which must be whole terms."""
        terms = set(itertools.compress(self.terms, columns))
        fill = None if self.fill is None else self.fill[[term in terms for term in self.coded_terms]]
        return replace(self, products=tuple(p for p in self.products if p.term in terms), fill=fill)

    def code(
        self, columns: Columns, n_rows: int, values: Callable[[Factor], Values], new_levels: bool = False
    ) -> Floats:
        """(rows, coded columns). The result may share memory with `columns`: do not write to it."""
        widths = [product.width for product in self.products]
        check_size(n_rows, sum(widths))
        at_once: list[int] = []
        if isinstance(columns, pd.DataFrame):  # taking thousands of columns out one by one is slow
            plain = set(itertools.compress(columns.columns.tolist(), map(is_plain_number, columns.dtypes)))
            at_once = [k for k, p in enumerate(self.products) if p.is_column and p.factors[0].label in plain]
            numbers = pick(columns, (self.products[k].factors[0].label for k in at_once)).to_numpy(float)
            if len(at_once) == len(widths):
                return numbers
        matrix, starts = np.empty((n_rows, sum(widths))), np.cumsum([0, *widths])
        if at_once:
            matrix[:, starts[at_once]] = numbers
        for k in sorted(set(range(len(widths))).difference(at_once)):
            matrix[:, starts[k] : starts[k + 1]] = self.products[k].columns(values, new_levels)
        return matrix

    def code_new(self, frame: pd.DataFrame, new_levels: bool = False) -> Floats:
        """The model matrix of new rows."""
        if unrepeatable := [label for label in self.unrepeatable if label in self.factors]:
            raise ValueError(
                f"New rows cannot be scored, because {quoted(unrepeatable)} depends on the other rows "
                "of the table. Use center(), scale() or poly(), which remember the training rows, or "
                "compute the column before fitting."
            )
        return self.filled(
            self.code(frame, len(frame), lambda f: evaluate(f.source, frame, f.state), new_levels)
        )

    def imputing(self, coded: Floats, weight: Floats, means: Floats | None = None) -> "Encoder":
        """With the rule for gaps that these training rows give."""
        fill, gappy = fill_values(coded, weight, means)
        return replace(self, fill=fill, marked=frozenset(itertools.compress(self.coded_terms, gappy)))

    def filled(self, coded: Floats) -> Floats:
        """(rows, columns): the model matrix. Without imputation it is `coded`, gaps and all."""
        if self.fill is None or not (self.marks or np.isnan(coded).any()):
            return coded
        return filled(coded, self.fill, list(self.marks.values()), self.indicators)


def is_repeatable(factor: Factor, frame: pd.DataFrame, values: Values) -> bool:
    """Evaluate some training rows again apart from the others: ``x - x.mean()`` then gives itself away."""
    some = np.unique(np.linspace(0, len(frame) - 1, 40).astype(int))
    for rows in (some[::2], some[1::2], some[:2]):
        try:
            again = factor.columns(evaluate(factor.source, frame.iloc[rows], factor.state), True)
        except ValueError:
            return False
        before = factor.columns(Values(values.cells.iloc[rows]), True)
        size = np.abs(before[np.isfinite(before)]).max(initial=0)
        if not np.allclose(again, before, rtol=0, atol=1e-8 * size, equal_nan=True):
            return False
    return True


@dataclass(frozen=True, eq=False)
class Scaled:
    """An encoder, with the way from its columns to those of the sample."""

    encoder: Encoder
    means: Floats
    scales: Floats
    kept: Mask
    """The columns that the sample holds."""

    def columns_of(self, terms: Collection[Hashable]) -> Mask:
        return np.array([term in terms for term in self.encoder.terms], dtype=bool)

    def only(self, terms: Collection[Hashable]) -> tuple["Scaled", Mask]:
        """The same for some terms, and which columns of the sample are theirs."""
        columns = self.columns_of(terms)
        part = Scaled(
            self.encoder.take(columns), self.means[columns], self.scales[columns], self.kept[columns]
        )
        return part, columns[self.kept]

    def __call__(self, matrix: Floats) -> Floats:
        """From the model matrix."""
        matrix = matrix - self.means
        matrix /= self.scales
        return matrix if self.kept.all() else matrix[:, self.kept]
