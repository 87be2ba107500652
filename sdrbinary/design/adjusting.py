"""Each adjusting column gets a coefficient, so each must add something to all the other columns."""

from collections.abc import Hashable, Sequence

import numpy as np

from sdrbinary.core.conditions import DataProblem
from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.core.wording import quoted, show

_UNEXPLAINED = 1e-10
"""The share of a column's variance under which it is taken for a combination of others."""
_MOST_PREDICTORS = 1000
_MANY_LEVELS = 10
_LEAST_ROWS_OF_LEVEL = 12
"""A coefficient for every m rows inflates the others by about 1 / (m − 1), however many rows there are."""


def independent_columns(gram: Floats, order: Ints) -> Mask:
    """Those that the columns before them in `order` do not explain. `gram` has a unit diagonal."""
    kept, root = np.zeros(len(gram), dtype=bool), np.zeros((len(gram), len(gram)))
    for step, j in enumerate(order):
        rest = gram[j] - root[:step, j] @ root[:step]
        if rest[j] > _UNEXPLAINED:
            kept[j], root[step] = True, rest / np.sqrt(rest[j])
    return kept


def collinear_columns(
    z: Floats,
    names: Sequence[Hashable],
    term: Ints,
    optional: Mask,
    x: Floats,
    predictors: Sequence[Hashable],
) -> tuple[Mask, list[DataProblem]]:
    """Which of the centred columns z to keep, and a problem for each other one that is not `optional`.

    The predictors x count only where they are too few to explain any column whatever.
    """
    a, q = z.shape[1], x.shape[1] if x.shape[1] <= min(len(x) // 2, _MOST_PREDICTORS) else 0
    x, cross = x[:, :q], z.T @ x[:, :q]
    gram = np.block([[z.T @ z, cross], [cross.T, x.T @ x]])
    gram /= np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    required, labels = np.flatnonzero(~optional), [*names, *predictors]
    kept = independent_columns(gram, np.r_[a + np.arange(q), required])
    problems = []
    for j in required[~kept[required]]:
        others = np.flatnonzero(kept)
        coefficients = np.linalg.solve(gram[np.ix_(others, others)], gram[others, j])
        others = others[np.abs(coefficients) > 1e-4]
        if others.max() < a and (term[others] == term[j]).all():
            continue  # a basis that sums to one, as that of cr(), loses nothing with its last column
        partners = quoted(labels[k] for k in others)
        facts = (
            f"The adjusting column {show(names[j])} is collinear with {partners}, so it has no coefficient."
        )
        problems.append(DataProblem("collinear adjusting", names[j], facts, "Leave one of them out."))
    return independent_columns(gram[:a, :a], np.r_[required, np.flatnonzero(optional)]), problems


def constant_column(name: Hashable) -> DataProblem:
    facts = f"The adjusting column {show(name)} is constant over the rows used, so it has no coefficient."
    return DataProblem("constant adjusting", name, facts, "Leave it out of adjust.")


def matched_sets(matrix: Floats, terms: Sequence[Hashable], n_observations: float) -> list[DataProblem]:
    """The adjusting factors with a few rows to a level, in any coding. Loose dummies count as one factor."""
    columns_of: dict[Hashable, list[int]] = {}
    for j, term in enumerate(terms):
        columns_of.setdefault(term, []).append(j)
    alone = [columns[0] for columns in columns_of.values() if len(columns) == 1]
    dummies = [j for j in alone if np.isin(matrix[:, j], (0, 1)).all()]
    problems = []
    for columns in (*columns_of.values(), dummies):
        most_levels = len(columns) + 1
        if most_levels < _MANY_LEVELS or n_observations >= _LEAST_ROWS_OF_LEVEL * most_levels:
            continue
        n_levels = len(np.unique(matrix[:, columns], axis=0))
        if n_levels <= most_levels:
            facts = (
                f"Adjusting for {quoted(dict.fromkeys(terms[j] for j in columns))} gives each of "
                f"{n_levels:,} levels a coefficient, from about {n_observations / n_levels:.0f} rows. That "
                "inflates every odds ratio. Matched sets need conditional logistic regression, which this "
                "package does not fit."
            )
            remedy = "Use statsmodels' ConditionalLogit. If the levels are not matched sets, pass cluster."
            problems.append(DataProblem("matched sets", terms[columns[0]], facts, remedy))
    return problems
