"""What refits on subsamples say of a refined fit: the ladle of its working matrix, and its spread."""

import numpy as np

from sdrbinary.core.checks import Run, choice
from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.subspace import subspace_distance
from sdrbinary.inference.refits import SUBSAMPLE_SHARE, FitOutline, Refits
from sdrbinary.working.ladle import RULES, LadleCurves, published_curves, variation

LADLE_REFITS = 10
"""By default. More seldom change the choice."""
_LADLE_UNIT = 0.1
"""A direction is faint to the ladle if the risk moves by less than this many standard deviations of the
response for each of its own."""
_LADLE_ROWS = 2000
"""Enough to compare the gradients of two fits."""


def _factor(spectrum: Spectrum) -> Floats:
    """(d, q): F with FᵀF the matrix."""
    return (spectrum.vectors * np.sqrt(spectrum.values)).T


def _whitened(refits: list[FitOutline], sample: Sample, x: Floats) -> list[Spectrum]:
    """Their gradients along uncorrelated scores of the columns `x` (q, n), in units of the response's spread.

    The eigenvectors are those scores, with an entry for each row, so that no q × q matrix is formed.
    """
    share, classes = sample.weight / sample.total, sample.class_shares
    root = (x - (x @ share)[:, None]) * np.sqrt(share / (1 - classes @ classes))
    return [Spectrum.of_factor(_factor(refit.spectrum) @ root) for refit in refits]


def _variation(own: Spectrum, others: list[Spectrum], most: int) -> Floats:
    """f⁰(k) for k = 0, ..., most. Past its own, the fit takes the directions that the refits add to it."""
    factor = np.vstack([_factor(other) for other in others])
    added = Spectrum.of_factor(factor - factor @ own.vectors @ own.vectors.T)
    vectors = np.hstack([own.vectors, added.vectors])
    return np.mean([variation(vectors, other.vectors, most) for other in others], axis=0)


def refined_ladle(refits: Refits, name: str, count: int, run: Run, rule: str) -> LadleCurves:
    """Luo and Li's ladle of the fitted classifier's gradients, on refits that each choose their own d."""
    is_paper = choice("rule", rule, RULES) == "paper"
    fits, q = [refits.own, *refits.first(count, None, run, "Ladle")], len(refits.sample.term)
    most = min(q, max(fit.d for fit in fits) + 1)
    if is_paper:
        own, *others = (fit.spectrum for fit in fits)
        f, phi = published_curves(_variation(own, others, min(most, q - 1)), own.values, q, own.values.size)
        return LadleCurves(name, count, rule, f, phi)
    rows = refits.sample.spread(_LADLE_ROWS)
    own, *others = _whitened(fits, rows, refits.refinement.risk.recoding(rows.x)[:q])
    roots = [np.pad(np.sqrt(each.values), (0, most + 1))[: most + 1] for each in (own, *others)]
    sizes = np.where(np.arange(most + 1) < fits[0].d, roots[0], np.mean(roots[1:], axis=0))
    moved = _variation(own, others, most)
    return LadleCurves(name, count, rule, moved / (1 + moved.sum()), sizes / (_LADLE_UNIT + sizes[0]))


def distance_at_full_size(own: FitOutline, refit: FitOutline) -> float:
    """‖P − P*‖_F between the fit's subspace and a refit's, widened to the error of a fit to all the rows.

    A refit shares most of its rows with the fit, so it strays by only (1 − s) / s of the fit's variance, as
    in the delete-d jackknife (Shao and Wu, 1989). Its departure is scaled back by that in the columns that
    both use. A column or a direction that only one of them has is a whole error already.
    """
    basis, moved = own.spectrum.vectors, refit.spectrum.vectors
    departure = moved - basis @ (basis.T @ moved)
    widening = (np.sqrt(1 / (1 / SUBSAMPLE_SHARE - 1)) - 1) * (own.used & refit.used)
    return subspace_distance(basis, moved + widening[:, None] * departure)
