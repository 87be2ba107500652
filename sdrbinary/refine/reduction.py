"""The fitted risk as a reduction: a basis that a reader can use, and the outer product of its gradients."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.rounding import TINY, ranked
from sdrbinary.core.sample import Covariates, Floats, Ints, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.refine.model.columns import LoadingScale
from sdrbinary.refine.risk import RiskModel


def rising_signs(scores: Floats, values: Floats, weight: Floats) -> Floats:
    """(d,): the signs with which the least-squares fit of `values` rises along each of `scores` (n, d)."""
    root = np.sqrt(weight)
    centred = (scores - np.average(scores, axis=0, weights=weight)) * root[:, None]
    return np.where(np.linalg.lstsq(centred, values * root, rcond=None)[0] < 0, -1.0, 1.0)


def _span(slopes: Floats) -> Floats:
    """Orthonormal axes for `slopes` (columns, m), the steepest first; or the columns, if it needs all."""
    return (
        np.eye(len(slopes))
        if len(slopes) <= slopes.shape[1]
        else np.linalg.svd(slopes, full_matrices=False)[0]
    )


@dataclass(frozen=True, eq=False)
class Reduction:
    loadings: Floats
    """(q, d), orthonormal, in the order of `shares`. A column with a smooth is a direction by itself."""
    shares: Floats
    """(d,): how far the risks move when a score is given another row's value, as a share of the sum."""
    gradient_moment: Floats
    """(d, d): the paper's (10), as E Σ ∇p ∇pᵀ over the classes, in the scores of `loadings`."""
    free_places: Ints
    """The places of the free directions in `loadings`."""
    additive_places: Ints
    """Those of the directions that span the slopes of the shifts: at most one for two classes."""

    @classmethod
    def of(cls, risk: RiskModel, sample: Sample, scale: LoadingScale) -> "Reduction":
        """`sample` stands for the table. The basis of `risk` is not read."""
        q, free, share = sample.x.shape[1], risk.free, sample.weight / sample.total
        whitened, eta = risk.whitened(sample.x), risk.predictor(sample.covariates)
        probabilities = risk.probabilities_of(eta).T
        deviations = risk.family.contrasts[:, :, None] - risk.family.contrasts.T @ probabilities

        index, additive = scale.loadings(risk.index[:q]), scale.loadings(risk.additive[:q])
        used = index.any(axis=1)
        axes, triangle = np.linalg.qr(index[used])
        shifted = additive.any(axis=1)
        shift_axes = _span(additive[shifted])
        shift_slopes = (shift_axes.T @ additive[shifted]).T
        slopes = np.concatenate(
            [
                np.einsum("jk,akn->ajn", triangle, risk.link.slope(whitened)),
                *(each.slope(sample.x)[:, None] for each in risk.smooths),
                np.broadcast_to(shift_slopes[:, :, None], (*shift_slopes.shape, sample.n_rows)),
            ],
            axis=1,
        )
        gradients = np.einsum("can,akn->kcn", deviations * probabilities[:, None], slopes)
        flat = (gradients * np.sqrt(share)).reshape(len(gradients), len(probabilities) * len(share))
        moment, rotation = flat @ flat.T, np.eye(len(gradients))
        # Directions that span all their columns are easiest to read as those columns.
        rotation[:free, :free] = (
            axes.T if used.sum() == free else np.linalg.eigh(moment[:free, :free])[1][:, ::-1]
        )
        basis = np.zeros((q, len(gradients)))
        basis[used, :free], basis[risk.smoothed, free + np.arange(len(risk.smooths))] = axes, 1.0

        first_shift = free + len(risk.smooths)
        basis[shifted, first_shift:] = shift_axes
        # A fixed shuffle, since neighbours in the rows' own order are alike.
        other = np.random.default_rng(0).permutation(len(share))
        to_whitened = rotation[:free, :free].T @ triangle
        scores, link = whitened @ np.linalg.inv(to_whitened), risk.link(whitened)
        changes = [
            risk.link(whitened + np.outer(score[other] - score, along)) - link
            for score, along in zip(scores.T, to_whitened, strict=True)
        ] + [(values := each(sample.x))[:, other] - values for each in risk.smooths]
        shift_scores = (
            scale.slopes(basis[:, first_shift:]).T @ risk.recoding(sample.x)[:q] if shifted.any() else ()
        )
        for score, slope in zip(shift_scores, shift_slopes.T, strict=True):
            changes.append(np.outer(slope, score[other] - score))
        moves = (
            np.array(
                [
                    share @ np.sum((risk.probabilities_of(eta + change) - probabilities.T) ** 2, axis=1)
                    for change in changes
                ]
            )
            + TINY
        )
        order = ranked(moves)
        rotation = rotation[:, order]
        shares = np.sort(moves)[::-1] / moves.sum()
        basis = basis @ rotation
        if used.sum() == free:
            basis[used] = np.round(basis[used])
        last = risk.probabilities(Covariates(sample.x))[:, -1]
        signs = rising_signs(risk.recoding(sample.x)[:q].T @ scale.slopes(basis), last, sample.weight)
        basis, rotation = basis * signs, rotation * signs
        return cls(
            basis + 0.0,
            shares,
            rotation.T @ moment @ rotation,
            np.flatnonzero(order < free),
            np.flatnonzero(order >= first_shift),
        )

    @property
    def spectrum(self) -> Spectrum:
        """Of the working matrix on the q columns. Its d eigenvectors span `loadings`."""
        inner = Spectrum.of_matrix(self.gradient_moment)
        return Spectrum(inner.values, self.loadings @ inner.vectors)
