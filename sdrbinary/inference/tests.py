"""Is a term needed, given the rest? A generalised covariance measure (Shah and Peters, 2020), (T1).

Each term is split into what the other predictors foretell and its own part. The test is that the residuals
of the fit without that part are uncorrelated with it. The level holds if either the fit without the term or
that split is about right.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import principal_axes
from sdrbinary.core.rounding import ROUNDING, ranked
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.core.sampling import Sampling
from sdrbinary.core.source import RowSource
from sdrbinary.core.threads import serial_blas
from sdrbinary.inference.basis import Basis, Functions
from sdrbinary.inference.linearised import curvature_weights
from sdrbinary.inference.own_parts import SELECTION_ROWS, Regressand, Selection, ridge_coefficients
from sdrbinary.inference.quadratic import Scores, dispersion, softened, two_part_test
from sdrbinary.refine import Refinement
from sdrbinary.refine.model.family import RowFit
from sdrbinary.refine.model.likelihood import slope_moments
from sdrbinary.refine.tangent import Tangent

_MOST_LINES = 600
"""Past this many columns, "the rest" means the terms that the fit uses."""
_VARYING_SHARE = 0.1
"""A slope of the link is tested if this share of its mean square is variation between rows."""
_BATCH_TERMS = 200
"""The terms that are tested at once, which bounds the memory."""


def leading_terms(refinement: Refinement, terms: Ints, most_columns: float) -> Ints:
    """As many of `terms` as have that many columns: those that the user kept, and then by their loadings."""
    source, sizes = refinement.source, np.bincount(refinement.source.term)
    order = terms[ranked(np.bincount(source.term, np.sum(refinement.basis**2, axis=1))[terms].astype(float))]
    order = order[np.argsort(~np.isin(order, source.keep), kind="stable")]
    order = order[sizes[order] <= most_columns]
    return order[np.cumsum(sizes[order]) <= most_columns]


class _OwnParts:
    """Of all the q columns, from regressions on every row."""

    def __init__(self, source: RowSource, selection: Selection) -> None:
        self.tangent, basis, term = selection.basis.tangent, selection.basis, source.term
        is_line = np.isin(term, basis.tangent.terms) | (len(term) <= _MOST_LINES)
        is_line &= is_line.sum() <= _MOST_LINES
        lines = basis.lines(np.flatnonzero(np.r_[is_line, np.ones(source.n_adjusting, dtype=bool)]))
        start = lines.extended(selection.omitted.factors)
        # The other terms are in no function, so they can be regressed on all of them.
        read = np.intersect1d(basis.atom_terms[start.factors], term)
        order = np.argsort(np.where(np.isin(term, read), term, len(term)), kind="stable")
        regressands = [
            Regressand(size, k[None]) for k, size in zip(read, np.bincount(term)[read], strict=True)
        ]
        values = selection.atoms[1 + order[: np.isin(term, read).sum()]]
        chosen = selection.regression(values, regressands, start)
        unread = np.setdiff1d(basis.term[basis.curved], np.r_[read, basis.term[len(term) :]])
        self.functions = functions = chosen.functions.take(~chosen.functions.reads(unread))
        gram, cross, squares = source.sum(partial(_first_sums, functions))
        n_rows = selection.n_rows * source.total / selection.rows.total

        def solved(sums: Floats) -> Floats:
            ordered = ridge_coefficients(functions, gram, sums[order], chosen.regressands, n_rows)
            return ordered[np.argsort(order)]

        self.coefficients = solved(cross)
        left = squares - np.sum(self.coefficients * (2 * cross - self.coefficients @ gram), axis=1)
        self.scale = np.sqrt(np.maximum(left, ROUNDING * (squares + gram[0, 0])) / gram[0, 0])
        """(q,): the standard deviation of each own part."""
        self.square_coefficients = solved(source.sum(partial(_square_sums, self))[0])
        """(q, functions): for the softened squares of the own parts."""

    def at(self, block: Sample) -> tuple[Floats, Floats]:
        """The standardised own parts (q, n), and the functions."""
        functions = self.functions(block.covariates)
        return (self.tangent.bounded(block.x).T - self.coefficients @ functions) / self.scale[
            :, None
        ], functions


def _first_sums(functions: Functions, block: Sample) -> Sums:
    tangent = functions.basis.tangent
    root = np.sqrt(curvature_weights(tangent, block))
    values, x = functions(block.covariates) * root, tangent.bounded(block.x).T * root
    return values @ values.T, x @ values.T, np.sum(x**2, axis=1)


def _square_sums(parts: _OwnParts, block: Sample) -> Sums:
    own, functions = parts.at(block)
    return ((softened(own) * curvature_weights(parts.tangent, block)) @ functions.T,)


class _Slopes:
    """The combinations of the link's slopes that vary enough between rows to be worth degrees of freedom."""

    def __init__(self, tangent: Tangent, spread: Sample) -> None:
        slope, weight = tangent.at(spread.covariates).slope, curvature_weights(tangent, spread)
        self.mean, varying = slope_moments(slope, weight)
        values, vectors = principal_axes(varying + self.mean.T @ self.mean)
        whitening = vectors / np.sqrt(values)
        shares, vectors = np.linalg.eigh(whitening.T @ varying @ whitening)
        self.combinations = whitening @ vectors[:, shares > _VARYING_SHARE]
        """(free, any)"""

    def times(self, slope: Floats, along: Floats) -> Floats:
        """(m + any, n): `along` (m, n) times each way in which η could respond to a term: by a constant, or
        through a direction."""
        pull = np.einsum("akn,an->kn", slope, along) - self.mean.T @ along
        return np.vstack([along, self.combinations.T @ pull])


@dataclass(frozen=True, eq=False)
class _Batch:
    """Terms that are tested against the same fit, and have as many columns and squares."""

    terms: Ints
    columns: Ints
    """(terms, any)"""
    squared: Ints
    is_used: bool


def _batches(term: Ints, used_terms: Ints, numeric: Mask) -> list[_Batch]:
    """Each of the `used_terms` is a batch by itself."""
    columns = np.split(np.argsort(term, kind="stable"), np.cumsum(np.bincount(term))[:-1])
    used = set(used_terms.tolist())
    alike: dict[tuple[int, ...], list[int]] = {}
    for number, own in enumerate(columns):
        key = (number,) if number in used else (len(own), numeric[own].sum(), number // _BATCH_TERMS)
        alike.setdefault(key, []).append(number)
    batches = []
    for terms in alike.values():
        own = np.array([columns[number] for number in terms])
        squared = own[numeric[own]].reshape(len(own), -1)
        batches.append(_Batch(np.array(terms), own, squared, terms[0] in used))
    return batches


def _scores(
    parts: _OwnParts, slopes: _Slopes, batches: list[_Batch], sampling: Sampling, block: Sample
) -> Sums:
    """For each batch its `Scores`, and then what its dispersion needs."""
    tangent, (own, functions) = parts.tangent, parts.at(block)
    squares = softened(own) - parts.square_coefficients @ functions
    whole, scale = tangent.at(block.covariates), block.weight / np.sqrt(block.draws)
    whole_fit, x = tangent.family.fit(whole.eta, block.label), tangent.bounded(block.x).copy()

    def without(columns: Ints, share: float) -> tuple[Floats, Floats]:
        """η and the slope, with this share of the columns' own parts taken out."""
        before = x[:, columns]
        x[:, columns] = before - share * own[columns].T * parts.scale[columns]
        local = tangent.at(replace(block.covariates, x=x))
        found = local.eta, local.slope
        x[:, columns] = before
        return found

    def features(batch: _Batch, slope: Floats, along: Floats) -> Floats:
        """(terms, features, n): each times `along` (m, n). The own parts themselves come first."""
        both = (
            own[batch.columns][:, None] * slopes.times(slope, along)[:, None],
            squares[batch.squared][:, :, None] * along,
        )
        return np.concatenate([part.reshape(len(part), -1, block.n_rows) for part in both], axis=1)

    def variances(slope: Floats, fit: RowFit) -> Floats:
        """The observed and the expected variance of the residuals times the multipliers alone."""
        observed, *roots = (
            slopes.times(slope, along * scale) for along in (fit.residual, *fit.root.swapaxes(0, 1))
        )
        return np.array([observed @ observed.T, np.sum([root @ root.T for root in roots], axis=0)])

    found: list[Scores | Floats] = []
    for batch in batches:
        fit, slope = whole_fit, whole.slope
        if batch.is_used:
            fit = tangent.family.fit(without(batch.columns[0], 1)[0], block.label)
            if slopes.combinations.size:  # half way it is about the secant, however fast the link turns
                slope = without(batch.columns[0], 0.5)[1]
        roots = (features(batch, slope, column * scale) for column in fit.root.swapaxes(0, 1))
        expected = np.sum([part @ part.swapaxes(1, 2) for part in roots], axis=0)
        contributions = features(batch, slope, fit.residual * block.weight)
        found += [Scores.of(block, sampling, contributions, expected), variances(slope, fit)]
    return tuple(found)


@serial_blas()
def coordinate_tests(refinement: Refinement) -> tuple[Floats, Floats, Floats]:
    """The statistic, the degrees of freedom and the p-value of each term."""
    tangent, source = refinement.tested
    spread, used = source.spread(SELECTION_ROWS), tangent.terms
    selection = Selection(Basis(tangent, spread, np.zeros(source.n_adjusting, dtype=np.intp)), spread)
    if len(used) > max(selection.n_rows, _BATCH_TERMS):
        # With more terms than rows, all but the leading ones add so little that the fit is the same without.
        used = leading_terms(refinement.full or refinement, used, selection.n_rows)
    parts, batches = _OwnParts(source, selection), _batches(source.term, used, tangent.numeric)
    sums = source.sum(partial(_scores, parts, _Slopes(tangent, spread), batches, source.sampling))
    results = np.empty((source.term.max() + 1, 3))
    for batch, found, variances in zip(batches, sums[::2], sums[1::2], strict=True):
        variance, df = found.variance(source.sampling, dispersion(*variances))
        n_straight = batch.columns.shape[1] * tangent.family.n_outputs
        results[batch.terms] = np.transpose(two_part_test(found.total, variance, df, n_straight))
    return results[:, 0], results[:, 1], results[:, 2]
