"""The covariance of estimates from a refit, through their influence functions and the sampling design, (E5).

To first order an estimate errs by Σ wᵢ cᵢ · rᵢ, where rᵢ is a row's residual and cᵢ is its loading.
"""

import math
from functools import partial

import numpy as np

from sdrbinary.core.blocks import Sums
from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Floats, Mask, Sample
from sdrbinary.core.sampling import GroupSums, Sampling
from sdrbinary.core.source import RowSource
from sdrbinary.effects.refit import Refit
from sdrbinary.inference.linearised import variance_times

_MATCHED = 0.75
"""A cluster with more leverage than this cannot show its own error. An effect is withheld if such clusters
hold more than the rest of its variance."""
_MOST_HAT_CELLS = 1_500_000
"""Of the hat matrices of all the estimates together."""


def _sums(refit: Refit, sampling: Sampling, steps: Floats, exact: bool, block: Sample) -> Sums:
    rows, weight = refit.at(block.covariates), block.weight
    _, residual, root = refit.fit(rows, block)
    loadings = rows.change(steps)
    scaled = np.einsum("abn,akn->kbn", root, loadings)
    flat = (scaled * (weight / np.sqrt(block.draws))).reshape(len(scaled), -1)
    residual = residual - variance_times(root, rows.change(refit.step[:, None])[:, 0])
    totals = block.totals(sampling, np.einsum("akn,an->kn", loadings, residual * weight))
    if block.cluster is None:
        return flat @ flat.T, totals
    curvature = np.einsum("kbn,kbn->kn", scaled, scaled) * weight
    parts = [curvature * (weight / block.draws), curvature]
    sums = [GroupSums.of(block.cluster, part.T) for part in parts]
    for loading in loadings.swapaxes(0, 1) if exact else ():
        sums.append(GroupSums.of(block.cluster, rows.jacobian(variance_times(root, loading * weight)).T))
    return flat @ flat.T, totals, *sums


def _by_cluster(refit: Refit, sampling: Sampling, sums: Sums) -> tuple[Floats, Floats, Mask]:
    """The covariance with Bell and McCaffrey's correction, its degrees of freedom, and where it fails."""
    totals, expected, curvature, *pulls = (
        part.dense(sampling.n_clusters) for part in (sums[0].by_group, *sums[1:])
    )
    df, few = np.empty(totals.shape[1]), np.empty(totals.shape[1], dtype=bool)
    for k, (variance, own) in enumerate(zip(expected.T, curvature.T + TINY, strict=True)):
        # Where the whole hat matrix would be too large, the estimate's own direction stands for it.
        absorbed = refit.whitened(pulls[k].T).T if pulls else own[:, None] / np.sqrt(own.sum())
        absorbed /= np.sqrt(own)[:, None]
        matched = np.sum(absorbed**2, axis=1) > _MATCHED
        few[k] = variance[matched].sum() > (1 - _MATCHED) * variance.sum()
        factors, df[k] = sampling.small_sample(variance, absorbed)
        totals[:, k] *= factors
    root = sampling.centred(totals)
    return root.T @ root, df, few


def uncertainty(
    source: RowSource, refit: Refit, steps: Floats, separated: Mask
) -> tuple[Floats, Floats, Mask]:
    """The covariance of k estimates, their df, and which rest on clusters too few to show their error.

    `steps` (parameters, k) are their gradients, `solved`.

    A plain sample gets the variance that the refit expects, and any other design that of its residuals. The
    residuals of a `separated` level all vanish, so there the expected variance is the least that is allowed.
    """
    sampling, prior = source.sampling, steps.T @ refit.precision @ steps / refit.information_scale
    df, few = np.full(len(prior), sampling.df), np.zeros(len(prior), dtype=bool)
    if sampling.is_simple:
        root = refit.factor.T @ steps
        covariance = expected = root.T @ root - prior
    else:
        exact = sampling.n_clusters * steps.size <= _MOST_HAT_CELLS
        expected, *sums = source.sum(partial(_sums, refit, sampling, steps, exact))
        if sampling.n_clusters:
            covariance, df, few = _by_cluster(refit, sampling, tuple(sums))
        else:
            size = sampling.sizes.sum()
            covariance = sampling.variance(sums[0]) * size / max(size - refit.freedom, math.sqrt(size))
    shortfall = separated * np.maximum(expected.diagonal() - covariance.diagonal(), 0)
    return covariance + prior + np.diag(shortfall), df, few
