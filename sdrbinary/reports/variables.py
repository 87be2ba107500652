"""The user's own variables behind the coded columns: a dose behind its logarithm, labels behind dummies."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Covariates, Floats, Ints, Mask
from sdrbinary.design import Design
from sdrbinary.design.columns import as_numbers, is_numeric, level_codes

_MOST_VALUES = 8000
"""So many of a number's distinct values trace any curve in it."""


@dataclass(frozen=True, eq=False)
class SourceVariable:
    """A column of the user's table, with a row of the sample at each of its values."""

    name: str
    terms: tuple[str, ...]
    """Those that are functions of it alone."""
    values: Floats | tuple[str, ...]
    """Ascending numbers, or the levels of a factor."""
    rows: Ints
    """One for each value, and then one with a gap if any was imputed."""


def columns_in_units(design: Design, covariates: Covariates, used: Mask) -> dict[str, Floats]:
    """By name: the `used` columns of the sample, and the adjusting ones, as the model matrix has them."""
    places = np.flatnonzero(design.varies)[used]
    values = design.means[places] + design.scales[places] * covariates.x[:, used]
    columns = dict(zip((str(design.names[j]) for j in places), values.T, strict=True))
    if covariates.adjust is not None:
        values = design.adjust_means + design.adjust_scales * covariates.adjust
        columns |= zip(map(str, design.adjust_names), values.T, strict=True)
    return columns


def _columns_by_term(design: Design, terms: Collection[str]) -> dict[str, pd.Series]:
    """Over the rows used. A column that a term turns into labels one for one is categorical."""
    if design.asked.is_coded:
        return {term: column for term, column in design.term_variables.items() if term in terms}
    reads: dict[str, set[Hashable]] = {}
    n_levels: dict[Hashable, int] = {}
    for encoder in (design.encoder, design.adjusting.encoder):
        for product in (product for product in encoder.products if str(product.term) in terms):
            for factor in product.factors:
                reads.setdefault(str(product.term), set()).update(factor.source.reads)
                n_levels |= dict.fromkeys(
                    factor.source.reads if factor.levels else (), len(factor.levels or ())
                )
    found = {}
    for term, (name, *others) in reads.items():
        # The snapshot has no copy of a plain measurement, which is its own coded column.
        column = design.snapshot.copied.get(name)
        if not others and column is not None and column.dtype.kind not in "mM":
            is_labelled = name in n_levels and is_numeric(column) and column.nunique() == n_levels[name]
            found[term] = (column.astype("category") if is_labelled else column).rename(str(name))
    return found


def _variable(design: Design, column: pd.Series, terms: list[str]) -> SourceVariable:
    values: Floats | tuple[str, ...]
    if is_numeric(column):
        numbers = as_numbers(column.name, column)
        known = np.isfinite(numbers)
        values, first = np.unique(numbers[known], return_index=True)
        evenly = np.searchsorted(values, np.linspace(values[0], values[-1], _MOST_VALUES // 2))
        kept = np.union1d(np.linspace(0, len(values) - 1, _MOST_VALUES // 2).round().astype(int), evenly)
        values, first = values[kept], first[kept]
    else:
        codes, levels = level_codes(column.name, column)
        known = codes >= 0
        present, first = np.unique(codes[known], return_index=True)
        values = tuple(str(levels[k]) for k in present)
    rows = np.r_[np.flatnonzero(known)[first], np.flatnonzero(~known)[:1]]
    return SourceVariable(str(column.name), tuple(terms), values, design.row_map[rows])


def source_variables(design: Design, terms: Collection[str]) -> list[SourceVariable]:
    """Those behind these terms. A term that reads several variables has none, nor need a plain column."""
    columns, terms_of = _columns_by_term(design, terms), dict[Hashable, list[str]]()
    for term, column in columns.items():
        terms_of.setdefault(column.name, []).append(term)
    return [_variable(design, columns[own[0]], own) for own in terms_of.values()]
