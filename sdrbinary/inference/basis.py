"""The functions of the columns that tests and effects may allow for: lines, curves and products.

Columns are numbered over the q predictors and then the a adjusting ones. Each function is the product of
three *atoms*: the constant, a column, or one shape of a numeric column's curve.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from sdrbinary.core.linear_algebra import inverse_root
from sdrbinary.core.rounding import ROUNDING
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask, Sample
from sdrbinary.refine.model.curves import interpolated, located
from sdrbinary.refine.tangent import Tangent

_KNOT_SCORES = np.linspace(-3.2, 3.2, 33)
"""A curve is straight between the quantiles of these normal scores, which follow a square within 0.1%."""
_WAVES = np.arange(2, 8)
"""Half periods of the cosines that take up a column's bumps and steps."""
_SHAPES = 3 + len(_WAVES)
"""A square, the normal scores, a cube and the cosines."""
_MOST_CURVED = 128
"""Past this many numeric columns, only those that the fit uses get a curve."""


def joined(covariates: Covariates) -> Floats:
    """(n, q + a): the predictors, then the adjusting columns."""
    return covariates.x if covariates.adjust is None else np.hstack([covariates.x, covariates.adjust])


def bounded(tangent: Tangent, covariates: Covariates) -> Floats:
    """The same, with the predictors' far cells drawn in."""
    return joined(Covariates(tangent.bounded(covariates.x), covariates.adjust))


def quantile_knots(values: Floats, weight: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The values at these shares of the weight, and the share below each, with half of its own."""
    distinct, place = np.unique(values, return_inverse=True)
    mass = np.bincount(place, weight) / weight.sum()
    below = np.cumsum(mass)
    # Where a share falls exactly between two values, rounding must not choose.
    found = np.minimum(np.searchsorted(below, shares - ROUNDING), len(distinct) - 1)
    return distinct[found], (below - mass / 2)[found]


def _curve_heights(knots: Floats, ranks: Floats) -> Floats:
    """(columns, 1 + shapes, knots): the normal scores, then shapes that are orthonormal to a line."""
    mass, scores = np.exp(-(_KNOT_SCORES**2) / 2), ndtri(ranks)
    mass /= mass.sum()
    # In the ranks alone the waves would be too slow in the tails, and in the scores too slow in the middle.
    position = (2 * ranks + 1 + scores / _KNOT_SCORES[-1]) / 4
    waves = np.cos(np.pi * _WAVES[:, None, None] * position)
    axes = [np.ones_like(knots)]
    for shape in (knots, knots**2, scores, knots**3, *waves):
        left = shape
        for axis in axes:
            left = left - axis * ((left * axis) @ mass)[:, None]
        variance = left**2 @ mass  # a column with few values has no room for the later shapes
        axes.append(left / np.sqrt(np.where(variance > ROUNDING, variance, np.inf))[:, None])
    return np.stack([scores, *axes[2:]], axis=1)


class Basis:
    """Atom 0 is the constant, 1 + j is column j, and the curves' atoms follow. It holds no row."""

    def __init__(self, tangent: Tangent, rows: Sample, adjusting_terms: Ints) -> None:
        """`rows` stand for the table, and `adjusting_terms` (a,) says which of those columns are one term."""
        self.tangent, share, values = tangent, rows.weight / rows.total, bounded(tangent, rows.covariates)
        self.term = term = np.r_[rows.term, rows.term.max() + 1 + adjusting_terms]
        """(q + a,): the adjusting terms follow the predictors'."""
        self.mean = share @ values
        self.scale = np.sqrt(share @ (values - self.mean) ** 2) + ROUNDING
        values = (values - self.mean) / self.scale
        several = (np.flatnonzero(term == number) for number in np.flatnonzero(np.bincount(term) > 1))
        self.mixings = [(own, inverse_root(values[:, own].T * share @ values[:, own])) for own in several]
        """The columns of each term that has several, and what whitens them, so that no coding matters."""
        adjusting = values[:, len(rows.term) :]
        many = ((adjusting > adjusting.min(axis=0)) & (adjusting < adjusting.max(axis=0))).any(axis=0)
        self.numeric = np.r_[
            tangent.numeric, many & (np.bincount(adjusting_terms, many)[adjusting_terms] == 1)
        ]
        """(q + a,): the columns that are measurements, and so could act through a curve."""
        curved = np.flatnonzero(self.numeric)
        if len(curved) > _MOST_CURVED:
            curved = curved[np.isin(term[curved], tangent.terms) | (curved >= len(rows.term))]
            curved = curved[: len(curved) * (len(curved) <= _MOST_CURVED)]
        found = [quantile_knots(values[:, j], share, ndtr(_KNOT_SCORES)) for j in curved]
        self.knots, ranks = np.reshape(found, (len(curved), 2, len(_KNOT_SCORES))).swapaxes(0, 1)
        self.curved, self.heights = curved, _curve_heights(self.knots, ranks)
        self.curve_atoms = 1 + len(term) + np.arange(len(curved) * (1 + _SHAPES)).reshape(-1, 1 + _SHAPES)
        """(curved, 1 + shapes): the normal scores come first."""
        self.atom_terms = np.r_[-1, term, term[curved].repeat(1 + _SHAPES)]
        """The term that each atom reads, or -1."""

    def columns_of(self, terms: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.term, terms))

    def atoms(self, covariates: Covariates, wanted: Mask | None = None) -> Floats:
        """(atoms, n). Those that are not `wanted` may be left at zero."""
        wanted = np.ones(len(self.atom_terms), dtype=bool) if wanted is None else wanted
        raw, values = bounded(self.tangent, covariates).T, np.zeros((len(wanted), len(covariates.x)))
        values[0], columns = 1.0, np.flatnonzero(wanted[1 : 1 + len(raw)])
        values[1 + columns] = (raw[columns] - self.mean[columns, None]) / self.scale[columns, None]
        for own, mixing in self.mixings:
            if wanted[1 + own[0]]:
                values[1 + own] = mixing @ values[1 + own]
        for k in np.flatnonzero(wanted[self.curve_atoms].any(axis=1)):
            j, shapes = self.curved[k], wanted[self.curve_atoms[k]]
            places = located(self.knots[k], (raw[j] - self.mean[j]) / self.scale[j])
            values[self.curve_atoms[k, shapes]] = interpolated(self.heights[k, shapes], *places)
        return values

    def lines(self, columns: Ints) -> "Functions":
        """These columns, which must be whole terms."""
        return Functions(self, np.outer(1 + columns, [0, 0, 1]))


@dataclass(frozen=True, eq=False)
class Functions:
    """Some functions of a `Basis`."""

    basis: Basis
    factors: Ints
    """(functions, 3): the atoms of each, in rising order."""

    def __len__(self) -> int:
        return len(self.factors)

    def __call__(self, covariates: Covariates) -> Floats:
        """(functions, n)"""
        wanted = np.bincount(self.factors.ravel(), minlength=len(self.basis.atom_terms)) > 0
        return self.of_atoms(self.basis.atoms(covariates, wanted))

    def of_atoms(self, atoms: Floats) -> Floats:
        values, is_product = atoms[self.factors[:, 2]], self.is_product
        values[is_product] *= atoms[self.factors[is_product, 0]] * atoms[self.factors[is_product, 1]]
        return values

    @property
    def is_product(self) -> Mask:
        return self.factors[:, 1] > 0

    @property
    def is_line(self) -> Mask:
        """Whether each is the constant or a column."""
        return ~self.is_product & (self.factors[:, 2] <= len(self.basis.term))

    def reads(self, terms: Ints) -> Mask:
        """Whether each depends on one of these terms."""
        return np.asarray((self.basis.atom_terms[self.factors][..., None] == terms).any(axis=(1, 2)))

    def take(self, chosen: Mask) -> "Functions":
        return Functions(self.basis, self.factors[chosen])

    def extended(self, *factors: Ints) -> "Functions":
        """With these too, in order of their atoms and without repeats."""
        return Functions(self.basis, np.unique(np.sort(np.vstack([self.factors, *factors]), axis=1), axis=0))
