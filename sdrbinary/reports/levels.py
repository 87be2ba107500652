"""The terms that only add to the log odds, as small tables of what each level adds."""

import numpy as np

from sdrbinary.core.sample import Covariates, Floats
from sdrbinary.formats.labels import MISSING
from sdrbinary.formats.numbers import brief, quantiles, rounded
from sdrbinary.reports.parts import ModelParts, Piece
from sdrbinary.reports.plots.terms import LevelEffects
from sdrbinary.reports.variables import SourceVariable


def _effects(parts: ModelParts, name: str, levels: list[str], x: Floats, base: Floats) -> LevelEffects:
    """Of a change from each row of `base` to that of `x`, both (levels, q)."""
    log_odds = parts.risk.log_odds(Covariates(x)) - parts.risk.log_odds(Covariates(base))
    errors = parts.log_odds_errors(parts.estimate.risk_errors.of_change(parts.risk, x, base))
    return LevelEffects(name, tuple(levels), log_odds, errors, *parts.limits(log_odds, errors))


def _factor_effects(parts: ModelParts, factor: SourceVariable) -> LevelEffects:
    """Against the level that is coded as zeros, or else the first."""
    own = np.isin(parts.column_terms, factor.terms)
    x = parts.design.sample.x[factor.rows] * own
    is_zero = np.isclose(x[:, own], parts.standardized(np.flatnonzero(own), np.zeros(1))).all(axis=1)
    order = np.argsort(~is_zero, kind="stable")
    levels = [*map(str, factor.values), MISSING]
    return _effects(parts, factor.name, [levels[k] for k in order], x[order], x[[order[0]] * len(x)])


def _number_effects(parts: ModelParts, pieces: dict[int, Piece]) -> LevelEffects:
    """From each column's lower quartile to its upper, or from end to end if those are one value."""
    base, x = np.zeros((2, len(pieces), len(parts.columns)))
    levels = []
    for k, (column, piece) in enumerate(pieces.items()):
        ends = quantiles(piece.values, parts.rows.weight, [0.25, 0.75])
        ends = ends if ends[0] < ends[1] else np.array([piece.values.min(), piece.values.max()])
        base[k, column], x[k, column] = parts.standardized(column, ends)
        low, high = map(brief, rounded(ends, np.ptp(ends) / 20))
        levels.append(f"{piece.name}: {low} to {high}")
    return _effects(parts, "", levels, x, base)


def level_effects(parts: ModelParts, most_numbers: int = 0) -> tuple[LevelEffects, ...]:
    """A table for each additive factor, and one without a name for the other additive columns.

    Under a straight link the terms of the index only add too. Its numbers can be read from their loadings,
    so they are listed only if there are no more than `most_numbers`.
    """
    factors = parts.factors(parts.additive_terms)
    tabled = {term for factor in factors for term in factor.terms}
    numbers, in_index = (
        {column: piece for column, piece in pieces.items() if piece.term not in tabled}
        for pieces in (parts.additive_pieces, parts.index_pieces if parts.is_straight else {})
    )
    numbers |= in_index if len(in_index) <= most_numbers else {}
    tables = [_factor_effects(parts, factor) for factor in factors]
    return (*tables, *([_number_effects(parts, numbers)] if numbers else []))
