"""Is a term needed, given the rest? A generalised covariance measure (Shah and Peters, 2020), (E4).

Each term is split into what the other predictors foretell and its own part. The test is that the residuals
of the fit without that part are uncorrelated with it. The level holds if either the fit without the term or
that split is about right.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.linear_algebra import principal_axes
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.core.sampling import Sampling
from sdrbinary.core.threads import serial_blas
from sdrbinary.inference.features import leading_terms
from sdrbinary.inference.linearised import doubts
from sdrbinary.inference.own_parts import OwnParts
from sdrbinary.inference.quadratic import Scores, dispersion
from sdrbinary.refine import Refinement, control
from sdrbinary.refine.control import SUMMARY_ROWS
from sdrbinary.refine.model.family import RowFit
from sdrbinary.refine.tangent import Tangent


@dataclass(frozen=True, eq=False)
class _Slopes:
    """The combinations of the link's slopes that vary enough between rows to be worth degrees of freedom."""

    mean: Floats
    """(m, free)"""
    combinations: Floats
    """(free, any)"""

    @classmethod
    def of(cls, tangent: Tangent, spread: Sample) -> "_Slopes":
        local = tangent.at(spread.covariates)
        share = doubts(tangent, spread)
        mean = local.slope @ (share / share.sum())
        centred = local.slope - mean[:, :, None]
        varying = np.einsum("akn,aln->kl", centred * (share / share.sum()), centred)
        values, vectors = principal_axes(varying + mean.T @ mean)
        whitening = vectors / np.sqrt(values)
        shares, vectors = np.linalg.eigh(whitening.T @ varying @ whitening)
        return cls(mean, whitening @ vectors[:, shares > control.SMALL_SHARE])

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
        key = (number,) if number in used else (len(own), numeric[own].sum(), number // control.LARGE_MODEL)
        alike.setdefault(key, []).append(number)
    batches = []
    for terms in alike.values():
        own = np.array([columns[number] for number in terms])
        batches.append(
            _Batch(np.array(terms), own, own[numeric[own]].reshape(len(own), -1), terms[0] in used)
        )
    return batches


def _scores(
    parts: OwnParts, slopes: _Slopes, batches: list[_Batch], sampling: Sampling, block: Sample
) -> Sums:
    """For each batch its `Scores`, and then what its dispersion needs."""
    tangent, (own, squares) = parts.tangent, parts.at(block)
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
        """(terms, features, n): each times `along` (m, n)."""
        both = (
            own[batch.columns][:, :, None] * slopes.times(slope, along),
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
    parts, used = OwnParts.of(source, tangent), tangent.terms
    if len(used) > max(parts.informative_rows, control.LARGE_MODEL):
        # With more terms than rows, all but the leading ones add so little that the fit is the same without.
        used = leading_terms(refinement, used, parts.informative_rows)
    batches = _batches(source.term, used, tangent.numeric)
    slopes = _Slopes.of(tangent, source.spread(SUMMARY_ROWS))
    sums = source.sum(partial(_scores, parts, slopes, batches, source.sampling))
    results = np.empty((source.term.max() + 1, 3))
    for batch, found, variances in zip(batches, sums[::2], sums[1::2], strict=True):
        results[batch.terms] = np.transpose(found.test(source.sampling, dispersion(*variances)))
    return results[:, 0], results[:, 1], results[:, 2]
