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

from sdrbinary.core.rounding import TINY, ranked
from sdrbinary.core.sample import Covariates, Floats, Ints, Sample
from sdrbinary.core.sampling import GroupSums
from sdrbinary.inference.basis import Basis, Functions
from sdrbinary.inference.linearised import effective_rows, total_variance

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
_PAIR_WORK = 1e9
"""Multiplications that screening all products may take. Past that, only the terms in use are paired."""
_WIDEST_PAIRED = 8
"""A term with more columns is in no product, and is regressed on none."""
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


def _evidence(squares: Floats, variances: Floats, df: Floats | Ints | int) -> Floats:
    """Minus the log of Chernoff's bound on the χ² tail of `df` scores, from the sums of their squares and of
    their variances. No rotation of the scores changes it."""
    ratio = np.maximum(squares / (variances + TINY), 1.0)
    return df * (ratio - 1 - np.log(ratio)) / 2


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

    def _paired(self, sizes: Ints) -> Ints:
        """The terms whose products there is time to screen, for regressands of these sizes."""
        n_regressands = sizes[sizes <= _WIDEST_PAIRED].sum()
        tangent, is_narrow = self.basis.tangent, self.sizes <= _WIDEST_PAIRED
        is_used = np.isin(np.arange(len(self.sizes)), tangent.terms)
        is_used[self.rows.term.max() + 1 :] = True
        for terms in (np.flatnonzero(is_narrow), np.flatnonzero(is_narrow & is_used)):
            if n_regressands * self.rows.n_rows * self.sizes[terms].sum() ** 2 <= _PAIR_WORK:
                return terms
        return np.arange(0)

    def _scores(self, pulls: Floats, starts: Ints, atoms: Ints) -> Floats:
        """(2, regressands, atoms): the squared sums of the atoms times the `pulls`, and their variances."""
        values = self.atoms[atoms].T
        both = np.array([(pulls @ values) ** 2, (pulls**2 / self.rows.draws) @ values**2])
        return np.add.reduceat(both, starts, axis=1)

    def _product_scores(self, pulls: Floats, atoms: Ints, starts: Ints) -> Floats:
        """(2, terms, terms): the same for one regressand and the products, of terms with these `starts`."""
        values, both = self.atoms[atoms], np.zeros((2, len(atoms), len(atoms)))
        for pull in pulls:
            both[0] += ((values * pull) @ values.T) ** 2
        rooted = values**2 * np.sqrt(np.sum(pulls**2, axis=0) / self.rows.draws)
        both[1] = rooted @ rooted.T
        return np.add.reduceat(np.add.reduceat(both, starts, axis=1), starts, axis=2)

    @cached_property
    def _scored_atoms(self) -> Ints:
        """(q + a,): each column's atom in a product, with its normal scores in the place of a skewed one."""
        basis, atoms = self.basis, 1 + np.arange(len(self.basis.term))
        scores, share = basis.curve_atoms[:, 0], self.rows.weight / self.rows.total
        products = (self.atoms[scores] * self.atoms[1 + basis.curved]) @ share
        is_skewed = (products**2 < 0.9 * (self.atoms[scores] ** 2 @ share)) & (
            self.sizes[basis.term[basis.curved]] == 1
        )
        atoms[basis.curved[is_skewed]] = scores[is_skewed]
        return atoms

    def _lines(self, pulls: Floats, regressands: Sequence[Regressand]) -> list[list[Ints]]:
        """For each regressand, the terms that are evidently related to its `pulls`, the clearest first."""
        term, sizes = self.basis.term, np.array([each.size for each in regressands])
        scores, found = self._scores(pulls, np.cumsum(sizes) - sizes, 1 + np.arange(len(term))), []
        for each, squares, variances in zip(regressands, *scores, strict=True):
            sums = np.array([np.bincount(term, squares), np.bincount(term, variances)])
            evidence = _evidence(sums[0], sums[1], self.sizes * each.size)
            evidence[each.terms] = 0
            clear = np.flatnonzero(evidence > np.log(len(self.sizes) + 1))
            found.append(
                [self.basis.lines(np.flatnonzero(term == k)).pairs for k in clear[ranked(evidence[clear])]]
            )
        return found

    def _curves(
        self, pulls: Floats, regressands: Sequence[Regressand], most: int = _GAINED
    ) -> list[list[Ints]]:
        """The same for at `most` so many curves and products."""
        basis, sizes = self.basis, np.array([each.size for each in regressands])
        starts, shapes = np.cumsum(sizes) - sizes, basis.curve_atoms[:, 1:]
        scores = self._scores(pulls, starts, shapes.ravel()).reshape(2, len(sizes), *shapes.shape)
        columns = basis.columns_of(paired := self._paired(sizes))
        columns, widths = columns[np.argsort(basis.term[columns], kind="stable")], self.sizes[paired]
        codings = np.unique([1 + columns, self._scored_atoms[columns]], axis=0)[: 2 * (len(paired) > 1)]
        first, (left, right) = np.cumsum(widths) - widths, np.triu_indices(len(paired), 1)
        threshold = np.log(shapes.size + len(codings) * len(left) + 1)
        found: list[list[Ints]] = []
        for each, start, squares, variances in zip(regressands, starts, *scores, strict=True):
            own, is_allowed = pulls[start : start + each.size], np.ones(len(self.sizes), dtype=bool)
            is_allowed[each.terms] = False
            evidence = [
                _evidence(squares, variances, each.size).max(axis=1, initial=0)
                * is_allowed[basis.term[basis.curved]]
            ]
            for atoms in codings if each.size <= _WIDEST_PAIRED else ():
                sums = self._product_scores(own, atoms, first)[:, left, right]
                df = widths[left] * widths[right] * each.size
                evidence.append(
                    _evidence(sums[0], sums[1], df) * is_allowed[paired[left]] * is_allowed[paired[right]]
                )
            every, blocks = np.concatenate(evidence), []
            clear = np.flatnonzero(every > threshold)
            for k in clear[ranked(every[clear])][:most]:
                if k < len(shapes):
                    halves = np.zeros(1, dtype=np.intp), shapes[k, squares[k] > _COMPANION * variances[k]]
                else:
                    coding, pair = divmod(k - len(shapes), len(left))
                    halves = tuple(
                        codings[coding][first[j] : first[j] + widths[j]] for j in (left[pair], right[pair])
                    )
                blocks.append(np.stack(np.meshgrid(*halves), axis=-1).reshape(-1, 2))
            found.append(
                [pairs for pairs in blocks if len(pairs) and self._holds_over_clusters(pairs, own, threshold)]
            )
        return found

    def _holds_over_clusters(self, pairs: Ints, pulls: Floats, threshold: float) -> bool:
        """Whether the evidence stands when the clusters, and not the rows, are taken as independent."""
        if self.rows.cluster is None:
            return True
        parts = (Functions(self.basis, pairs).of_atoms(self.atoms)[:, None] * pulls).reshape(
            -1, pulls.shape[1]
        )
        sums = GroupSums.of(self.rows.cluster, parts.T).parts[0][1]
        spread = np.sum((sums - sums.mean(axis=0)) ** 2) * len(sums) / max(len(sums) - 1, 1)
        df, bound = len(parts), np.sum(sums.sum(axis=0) ** 2)
        # Student's tail in place of the normal's, or a few clusters would pass by chance.
        return bool(len(sums) * np.log1p(2 * _evidence(bound, spread, df) / len(sums)) > 2 * threshold)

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
        functions = start.extended(np.zeros((1, 2), dtype=np.intp))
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
                blocks = [pairs for rank in zip_longest(*found) for pairs in rank if pairs is not None]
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
