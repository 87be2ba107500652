"""What the other predictors say of a variable, and so its own part, which is what they leave, (E1).

Tests and effects both rest on the own part alone. The regression behind it has the curves and products for
which there is evidence, in the variable or in the fit's residuals: the double selection of Belloni,
Chernozhukov and Hansen (2014). Where there is none it is linear, and costs no precision.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, zip_longest

import numpy as np

from sdrbinary.core.rounding import ranked
from sdrbinary.core.sample import Covariates, Floats, Ints, Sample
from sdrbinary.core.sampling import GroupSums
from sdrbinary.inference.basis import Basis, Functions
from sdrbinary.inference.linearised import effective_rows, total_variance
from sdrbinary.inference.products import WIDEST_PAIRED, Products, evidence

SELECTION_ROWS = 10_000
"""Functions are chosen on at most this many rows."""
_ROUNDS = 4
"""Of screening and refitting."""
_GAINED = 2
"""The curves or products that a variable may gain in one round."""
_MOST_OMITTED = 6
"""The terms, curves and products that are taken for their bearing on the fit's residuals."""
_ROWS_OF_FUNCTION = 8
"""Each function takes about one row's worth of the own part, so the errors grow by 7% at most."""
_ROOM = (24, 200)
"""The least and the most functions that there is room for, whatever the rows."""
_COMPANION = 2.0
"""Once one shape of a curve is chosen, so are its others whose χ² on each degree of freedom passes this."""
_DERIVED = (0.01, 0.001)
"""A variable was computed from the others, as x² is from x, if their curves and products leave under the
first share of what lines leave, or the second of its variance. It is then held against their lines alone."""


@dataclass(frozen=True, eq=False)
class Regressand:
    """Some functions of one variable, which are to be regressed on the terms that do not read it."""

    size: int
    terms: Ints
    """Those that do read it."""
    is_derived: bool = False


def ridge_coefficients(
    functions: Functions, gram: Floats, cross: Floats, regressands: Sequence[Regressand], n_rows: float
) -> Floats:
    """(r, functions), from the functions' weighted products with themselves and with the r regressands.

    The first function is the constant. The ridge is worth one row, which keeps a wide table solvable.
    """
    ridge = gram[0, 0] * np.r_[0, np.full(len(gram) - 1, 1 / n_rows)]
    precision = np.linalg.inv(gram + np.diag(ridge))
    coefficients, start, is_curve = cross @ precision, 0, ~functions.is_line
    for each in regressands:
        rows, start = coefficients[start : start + each.size], start + each.size
        barred = np.flatnonzero(functions.reads(each.terms) | (is_curve & each.is_derived))
        if len(barred):
            rows -= rows[:, barred] @ np.linalg.solve(precision[np.ix_(barred, barred)], precision[barred])
            rows[:, barred] = 0.0
    return coefficients


@dataclass(frozen=True, eq=False)
class Regression:
    functions: Functions
    coefficients: Floats
    """(r, functions)"""
    regressands: Sequence[Regressand] = ()

    def __call__(self, covariates: Covariates) -> Floats:
        """(r, n): the fitted values."""
        return self.coefficients @ self.functions(covariates)


class Selection:
    """Chooses functions on some rows that stand for the table, under the weights of the likelihood."""

    def __init__(self, basis: Basis, rows: Sample, weight: Floats | None = None) -> None:
        """A `weight` takes the place of the likelihood's."""
        self.basis, self.rows, self.atoms = basis, rows, basis.atoms(rows.covariates)
        self.weight = rows.weight * total_variance(self._fit[1]) if weight is None else weight
        self.n_rows, self.sizes = effective_rows(self.weight, rows.draws), np.bincount(basis.term)

    @cached_property
    def _fit(self) -> tuple[Floats, Floats]:
        tangent = self.basis.tangent
        return tangent.family.fit(tangent.at(self.rows.covariates).eta, self.rows.label)[1:]

    def _scores(self, pulls: Floats, starts: Ints, atoms: Ints) -> Floats:
        """(2, regressands, atoms): the squared sums of the atoms times the `pulls`, and their variances."""
        values = self.atoms[atoms].T
        both = np.array([(pulls @ values) ** 2, (pulls**2 / self.rows.draws) @ values**2])
        return np.add.reduceat(both, starts, axis=1)

    def _lines(self, pulls: Floats, regressands: Sequence[Regressand]) -> list[list[Ints]]:
        """For each regressand, the terms that are evidently related to its `pulls`, the clearest first."""
        term, sizes = self.basis.term, np.array([each.size for each in regressands])
        scores, found = self._scores(pulls, np.cumsum(sizes) - sizes, 1 + np.arange(len(term))), []
        for each, squares, variances in zip(regressands, *scores, strict=True):
            sums = np.array([np.bincount(term, squares), np.bincount(term, variances)])
            size = evidence(sums[0], sums[1], self.sizes * each.size)
            size[each.terms] = 0
            clear = np.flatnonzero(size > np.log(len(self.sizes) + 1))
            found.append(
                [self.basis.lines(np.flatnonzero(term == k)).factors for k in clear[ranked(size[clear])]]
            )
        return found

    def _curves(
        self, pulls: Floats, regressands: Sequence[Regressand], most: int = _GAINED
    ) -> list[list[Ints]]:
        """The same for `at most` so many curves and products."""
        basis, sizes = self.basis, np.array([each.size for each in regressands])
        starts, shapes = np.cumsum(sizes) - sizes, basis.curve_atoms[:, 1:]
        scores = self._scores(pulls, starts, shapes.ravel()).reshape(2, len(sizes), *shapes.shape)
        products = Products(basis, self.rows, self.atoms, sizes[sizes <= WIDEST_PAIRED].sum())
        threshold, found = np.log(shapes.size + products.count + 1), []
        for each, start, squares, variances in zip(regressands, starts, *scores, strict=True):
            own, clear = pulls[start : start + each.size], []
            best = evidence(squares, variances, each.size).max(axis=1, initial=0)
            for k in np.flatnonzero((best > threshold) & ~np.isin(basis.term[basis.curved], each.terms)):
                clear.append(
                    (best[k], np.outer(shapes[k, squares[k] > _COMPANION * variances[k]], [0, 0, 1]))
                )
            clear += products.clear(own, each.terms, threshold, most)
            blocks = [clear[k][1] for k in ranked(np.array([size for size, _ in clear]))[:most]]
            found.append([block for block in blocks if self._holds_over_clusters(block, own, threshold)])
        return found

    def _holds_over_clusters(self, factors: Ints, pulls: Floats, threshold: float) -> bool:
        """Whether the evidence stands when the clusters, and not the rows, are taken as independent."""
        if self.rows.cluster is None:
            return True
        parts = (Functions(self.basis, factors).of_atoms(self.atoms)[:, None] * pulls).reshape(
            -1, pulls.shape[1]
        )
        sums = GroupSums.of(self.rows.cluster, parts.T).parts[0][1]
        spread = np.sum((sums - sums.mean(axis=0)) ** 2) * len(sums) / max(len(sums) - 1, 1)
        df, bound = len(parts), np.sum(sums.sum(axis=0) ** 2)
        # Student's tail in place of the normal's, or a few clusters would pass by chance.
        return bool(len(sums) * np.log1p(2 * evidence(bound, spread, df) / len(sums)) > 2 * threshold)

    @cached_property
    def omitted(self) -> Functions:
        """The terms, curves and products that the fit's residuals call for."""
        pulls = self._fit[0] * self.rows.weight
        response = [Regressand(len(pulls), np.arange(0))]
        lines = self._lines(pulls, response)[0][:_MOST_OMITTED]
        curves = self._curves(pulls, response, _MOST_OMITTED)[0]
        return self.basis.lines(np.arange(0)).extended(*lines, *curves)

    def regression(
        self, values: Floats, regressands: Sequence[Regressand], start: Functions, add_lines: bool = False
    ) -> Regression:
        """Of `values` (r, n), on the functions of `start` and on the curves and products that are chosen.

        With `add_lines`, terms are chosen too, and before those. The result marks the derived regressands.
        """
        functions = start.extended(np.zeros((1, 3), dtype=np.intp))
        owner = np.repeat(np.arange(len(regressands)), [each.size for each in regressands])
        derived = [each for each in regressands if each.is_derived]
        barred = np.concatenate([np.arange(0), *(each.terms for each in derived)])
        screened = [replace(each, terms=np.r_[each.terms, barred]) for each in regressands]
        fitted, left = self._fitted(functions, values, regressands)
        for screen in [self._lines] * add_lines + [self._curves]:
            room = len(functions) + np.clip(self.n_rows / _ROWS_OF_FUNCTION, *_ROOM)
            active = [k for k, each in enumerate(regressands) if not each.is_derived]
            straight = np.bincount(owner, left**2 @ self.weight)
            for _ in range(_ROUNDS if active else 0):
                found = screen(left[np.isin(owner, active)] * self.weight, [screened[k] for k in active])
                # Where room is short, each variable's clearest comes before any one's second.
                blocks = [factors for rank in zip_longest(*found) for factors in rank if factors is not None]
                grown = functions.extended(
                    *compress(blocks, np.cumsum(list(map(len, blocks))) <= room - len(functions))
                )
                if len(grown) == len(functions):
                    break
                functions, active = grown, list(compress(active, found))
                fitted, left = self._fitted(functions, values, regressands)
        whole = np.bincount(owner, values**2 @ self.weight - (values @ self.weight) ** 2 / self.weight.sum())
        least = np.maximum(_DERIVED[0] * straight, _DERIVED[1] * whole)
        is_derived = (np.bincount(owner, left**2 @ self.weight) < least) & (not functions.is_line.all())
        marked = [
            replace(each, is_derived=each.is_derived or bool(flag))
            for each, flag in zip(regressands, is_derived, strict=True)
        ]
        if sum(each.is_derived for each in marked) > len(derived):
            return self.regression(values, marked, start, add_lines)
        return fitted

    def on_others(self, values: Floats, terms: Ints) -> Regression:
        """The regression of one variable's `values` on what is chosen of all but its own `terms`."""
        regressands = [Regressand(len(values), terms)] if len(values) else []
        return self.regression(values, regressands, self.basis.lines(np.arange(0)), add_lines=True)

    def _fitted(
        self, functions: Functions, values: Floats, regressands: Sequence[Regressand]
    ) -> tuple[Regression, Floats]:
        """The regression and what it leaves."""
        design = functions.of_atoms(self.atoms)
        weighted = design * self.weight
        coefficients = ridge_coefficients(
            functions, weighted @ design.T, values @ weighted.T, regressands, self.n_rows
        )
        return Regression(functions, coefficients, regressands), values - coefficients @ design
