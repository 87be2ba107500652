"""Each term's own part: what a regression on flexible functions of the other predictors leaves of it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from sdrbinary.core.rounding import ROUNDING
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.inference.features import distribution
from sdrbinary.inference.linearised import doubts
from sdrbinary.inference.quadratic import softened
from sdrbinary.refine import control
from sdrbinary.refine.control import MOST_PARAMETERS, SUMMARY_ROWS
from sdrbinary.refine.tangent import Tangent


@dataclass(frozen=True, eq=False)
class _Functions:
    """The constant, the adjusting columns, some predictors, and the normal scores of the numeric ones among
    them, alone and in products."""

    linear: Ints
    normal_scores: dict[int, tuple[Floats, Floats]]
    """By column: the knots and the values of an interpolation."""
    pairs: Ints
    """(2, products): places among the normal scores."""

    @classmethod
    def of(cls, spread: Sample, tangent: Tangent) -> "_Functions":
        used, numeric, most = np.isin(spread.term, tangent.terms), tangent.numeric, MOST_PARAMETERS // 2

        def widest(fits: Mask, among: Mask) -> Mask:
            """All of `among` if they fit, or else those that the model uses, or else none."""
            return among if fits[among.sum()] else among & used & fits[(among & used).sum()]

        counts = np.arange(len(used) + 1)
        linear = widest(counts <= most, np.ones_like(used))
        curved = widest(2 * counts <= control.LARGE_MODEL, numeric & linear)
        paired = widest(counts * (counts - 1) / 2 <= control.LARGE_MODEL, curved)[curved]
        normal_scores = {}
        for column in np.flatnonzero(curved):
            values, shares = distribution(spread.x[:, column], spread.weight)
            # A few hundred knots keep the interpolation quick.
            scores = np.linspace(ndtri(shares[0]), ndtri(shares[-1]), control.LARGE_MODEL)
            normal_scores[int(column)] = np.interp(scores, ndtri(shares), values), scores
        pairs = np.nonzero(np.triu(np.outer(paired, paired)) | np.eye(len(paired), dtype=bool))
        return cls(np.flatnonzero(linear), normal_scores, np.array(pairs))

    def __call__(self, x: Floats, adjust: Floats | None) -> Floats:
        """(functions, n)"""
        scores = np.array([np.interp(x[:, j], *curve) for j, curve in self.normal_scores.items()])
        scores, fixed = scores.reshape(-1, len(x)), [] if adjust is None else [adjust.T]
        products = scores[self.pairs[0]] * scores[self.pairs[1]]
        return np.vstack([np.ones(len(x)), *fixed, x.T[self.linear], scores, products])

    def terms(self, term: Ints, n_adjusting: int) -> Ints:
        """(2, functions): the terms that each function reads, or -1."""
        curved = term[list(self.normal_scores)]
        alone = np.r_[np.full(1 + n_adjusting, -1), term[self.linear], curved]
        return np.hstack([[alone, alone], curved[self.pairs]])


@dataclass(frozen=True, eq=False)
class OwnParts:
    """Ridge regressions under the weights of the likelihood, each on the functions of the other terms."""

    tangent: Tangent
    functions: _Functions
    coefficients: Floats
    """(q, functions)"""
    scale: Floats
    """(q,): the standard deviation of each own part."""
    square_coefficients: Floats
    """(q, functions): the same for the softened squares of the own parts."""
    informative_rows: float

    @classmethod
    def of(cls, source: RowSource, tangent: Tangent) -> "OwnParts":
        functions = _Functions.of(source.spread(SUMMARY_ROWS), tangent)
        gram, cross, squares, doubt_squared = source.sum(partial(_first_sums, tangent, functions))
        total, reads = gram[0, 0], functions.terms(source.term, source.n_adjusting)
        size = total**2 / doubt_squared
        # The prior is that the columns each foretell much of a term, and that their curves share out more.
        is_curve = np.arange(len(gram)) > source.n_adjusting + len(functions.linear)
        ridge = (
            np.where(is_curve, control.SMALL_SHARE * is_curve.sum(), (reads[0] >= 0) * 1.0) / size + ROUNDING
        )
        precision = np.linalg.inv(gram + np.diag(ridge * gram.diagonal() + ROUNDING * total))

        def solved(sums: Floats) -> Floats:
            coefficients = sums @ precision
            for term in np.unique(reads[reads >= 0]):
                own, rows = np.flatnonzero((reads == term).any(axis=0)), source.term == term
                without = np.linalg.solve(precision[np.ix_(own, own)], precision[own])
                coefficients[rows] -= coefficients[rows][:, own] @ without
            return coefficients

        coefficients = solved(cross)
        left = squares - np.sum(coefficients * (2 * cross - coefficients @ gram), axis=1)
        scale = np.sqrt(np.maximum(left, ROUNDING * (squares + total)) / total)
        parts = cls(tangent, functions, coefficients, scale, coefficients, size)
        return replace(parts, square_coefficients=solved(source.sum(partial(_square_sums, parts))[0]))

    def at(self, block: Sample) -> tuple[Floats, Floats]:
        """Each (q, n): the standardised own parts, and the own parts of their squares."""
        x = self.tangent.bounded(block.x)
        functions = self.functions(x, block.adjust)
        own = (x.T - self.coefficients @ functions) / self.scale[:, None]
        return own, softened(own) - self.square_coefficients @ functions


def _first_sums(tangent: Tangent, of: _Functions, block: Sample) -> tuple[Floats, ...]:
    x, doubt = tangent.bounded(block.x), doubts(tangent, block)
    root = np.sqrt(doubt)
    functions, x = of(x, block.adjust) * root, x.T * root
    return functions @ functions.T, x @ functions.T, np.sum(x**2, axis=1), doubt @ (doubt / block.draws)


def _square_sums(parts: OwnParts, block: Sample) -> tuple[Floats]:
    x = parts.tangent.bounded(block.x)
    functions = parts.functions(x, block.adjust)
    own = (x.T - parts.coefficients @ functions) / parts.scale[:, None]
    return ((softened(own) * doubts(parts.tangent, block)) @ functions.T,)
