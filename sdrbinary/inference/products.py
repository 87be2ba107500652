"""The screening of products: of two terms, of their curves, and of three columns."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from sdrbinary.core.rounding import TINY, ranked
from sdrbinary.core.sample import Floats, Ints, Sample
from sdrbinary.inference.basis import Basis

WIDEST_PAIRED = 8
"""A term with more columns is in no product, and is regressed on none."""
_WORK = 1e9
"""Multiplications that screening the products of all terms may take. Past that, only those in use enter."""
_RICH_WORK = 1e8
"""The same for the products of curves, and for those of three columns, which are seldom needed."""
_SHAPES = np.array([1, 3, 4, 5])
"""Of a curve's atoms, those that are like the powers from two to five."""
_SHAPE_PRICE = np.log(2 * len(_SHAPES))
"""The further evidence that a shape needs, so that they all have half the prior chance of their line."""
_SKEWED = 0.9
"""A column's normal scores enter too, if it explains less than this share of them."""
_COMPANION = 4.0
"""Once one product of two terms is chosen, so are their others whose χ² on each df passes this."""


def evidence(squares: Floats, variances: Floats, df: Floats | Ints | int) -> Floats:
    """Minus the log of Chernoff's bound on the χ² tail of `df` scores, from the sums of their squares and of
    their variances. No rotation of the scores changes it."""
    ratio = np.maximum(squares / (variances + TINY), 1.0)
    return df * (ratio - 1 - np.log(ratio)) / 2


class Products:
    """Those that there is time to screen for so many regressands, on `rows` with these `atoms`.

    A *part* of a product is all of a term's columns, or one atom of a number's curve.
    """

    def __init__(self, basis: Basis, rows: Sample, atoms: Floats, n_regressands: int) -> None:
        sizes, work, share = np.bincount(basis.term), n_regressands * rows.n_rows, rows.weight / rows.total
        terms = np.flatnonzero(sizes <= WIDEST_PAIRED)
        if work * sizes[terms].sum() ** 2 > _WORK:
            terms = terms[np.isin(terms, basis.tangent.terms) | (terms > rows.term.max())]
            terms = terms[: len(terms) * (work * sizes[terms].sum() ** 2 <= _WORK)]
        is_number = np.isin(basis.term[basis.curved], single := terms[sizes[terms] == 1])
        scores, shapes = basis.curve_atoms[is_number, 0], basis.curve_atoms[is_number][:, _SHAPES]
        explained = ((atoms[scores] * atoms[1 + basis.curved[is_number]]) @ share) ** 2
        skewed = scores[explained < _SKEWED * (atoms[scores] ** 2 @ share)]
        plain = [*(1 + np.flatnonzero(basis.term == k) for k in terms), *skewed[:, None]]
        while shapes.size and work * (sizes[terms].sum() + shapes.size) ** 2 > _RICH_WORK:
            shapes = shapes[:, :-2]
        self.parts, self.draws = [*plain, *shapes.reshape(-1, 1)], rows.draws
        self.count = len(plain) * (len(plain) - 1) // 2
        self.price = _SHAPE_PRICE * (np.arange(len(self.parts)) >= len(plain))
        self.widths = np.array(list(map(len, self.parts)), dtype=np.intp)
        self.term = basis.atom_terms[[part[0] for part in self.parts]]
        self.values = atoms[np.concatenate([np.arange(0), *self.parts])]
        self.singles = 1 + basis.columns_of(single[: len(single) * (work * len(single) ** 3 <= _RICH_WORK)])
        self.single_values, self.single_terms = atoms[self.singles], basis.atom_terms[self.singles]
        self.left, self.right = np.triu_indices(len(self.singles), 1)
        self.twos = self.single_values[self.left] * self.single_values[self.right]
        self.squared_twos = self.twos**2

    def clear(self, pulls: Floats, barred: Ints, threshold: float, most: int) -> list[tuple[float, Ints]]:
        """The evidence and the functions of the products that clearly go with one regressand's `pulls`."""
        if len(pulls) > WIDEST_PAIRED or self.count == 0:
            return []
        variance = np.sum(pulls**2, axis=0) / self.draws
        screens = self._of_two, self._of_three
        return [
            found for screen in screens for found in islice(screen(pulls, variance, barred, threshold), most)
        ]

    def _of_two(
        self, pulls: Floats, variance: Floats, barred: Ints, least: float
    ) -> Iterator[tuple[float, Ints]]:
        rooted, starts = self.values**2 * np.sqrt(variance), np.cumsum(self.widths) - self.widths
        both = np.array(
            [sum(((self.values * pull) @ self.values.T) ** 2 for pull in pulls), rooted @ rooted.T]
        )
        squares, variances = np.add.reduceat(np.add.reduceat(both, starts, axis=1), starts, axis=2)
        size = evidence(squares, variances, np.outer(self.widths, self.widths) * len(pulls))
        is_free = ~np.isin(self.term, barred)
        size = (
            (size - self.price - self.price[:, None])
            * (self.term[:, None] < self.term)
            * np.outer(is_free, is_free)
        )
        while size.max() > least:
            cells = np.flatnonzero(size > least)
            first, second = divmod(cells[ranked(size.flat[cells])[0]], len(size))
            is_own = np.outer(self.term == self.term[first], self.term == self.term[second])
            chosen = np.argwhere(is_own & ((squares > _COMPANION * variances) | (size > least)))
            atoms = [each for i, j in chosen for each in product([0], self.parts[i], self.parts[j])]
            yield size[first, second], np.array(atoms)
            size[is_own] = 0

    def _of_three(
        self, pulls: Floats, variance: Floats, barred: Ints, least: float
    ) -> Iterator[tuple[float, Ints]]:
        values, is_free = self.single_values, ~np.isin(self.single_terms, barred)
        squares = np.sum([(self.twos @ (values * pull).T) ** 2 for pull in pulls], axis=0)
        size = evidence(squares, self.squared_twos @ (values**2 * variance).T, len(pulls)) - np.log1p(
            len(values)
        )
        size *= np.outer(is_free[self.left] & is_free[self.right], is_free) * (
            self.right[:, None] < np.arange(len(values))
        )
        cells = np.argwhere(size > least)
        for pair, third in cells[ranked(size[size > least])]:
            yield size[pair, third], self.singles[[self.left[pair], self.right[pair], third]][None]
