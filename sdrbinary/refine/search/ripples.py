"""A start for a link that oscillates too fast for any moment of the predictors to show its direction."""

import numpy as np

from sdrbinary.core.sample import Floats, stride
from sdrbinary.refine import control
from sdrbinary.refine.model.space import Rows
from sdrbinary.refine.search.starts import Residuals
from sdrbinary.working.kernels import nearest_neighbours


def ripple_direction(residuals: Residuals, data: Rows) -> Floats | None:
    """(size, 1): the direction of the highest peak of |Σ r exp(i ωᵀz)|, if noise would not give that peak.

    The peak is narrow. Like (18), the guess at it needs no basis: the residuals of neighbours agree least
    when they lie apart along the direction.
    """
    rows = slice(None, None, stride(len(data.sample.x), 3 * control.SEARCH_ROWS))
    spectrum = data.space.spectrum
    whitening = spectrum.vectors / np.sqrt(spectrum.values)
    z, residual = data.coordinates(rows).T @ whitening, residuals.residual[:, rows]
    nearest = nearest_neighbours(z, min(10, len(z) - 1), np.arange(len(z)), np.random.default_rng(0))[:, 1:]
    offsets = (z[nearest] - z[:, None]).reshape(-1, z.shape[1])
    # Only their bearings, since neighbours more than half a wave apart would otherwise count most.
    offsets /= np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-12
    agreement = np.einsum("an,ank->nk", residual, residual[:, nearest]).ravel()
    axes = np.linalg.eigh((offsets.T * (agreement - agreement.mean())) @ offsets)[1]
    waves = np.hstack([axes[:, [0, -1]] * frequency for frequency in np.arange(2.0, 10.0)])
    points = z.astype(np.float32)
    for _ in range(10):
        phase = points @ waves.astype(np.float32)
        cosines, sines = np.cos(phase), np.sin(phase)
        real, imaginary = residual @ cosines, residual @ sines
        power = np.sum(real**2 + imaginary**2, axis=0)
        best = waves[:, np.argmax(power)]
        # For Gaussian z the log of the power is a quadratic of unit curvature, and this is Newton's step.
        step = z.T @ ((residual.T @ imaginary) * cosines - (residual.T @ real) * sines) / (power + 1e-300)
        waves = waves + step / np.maximum(np.linalg.norm(step, axis=0), 1.0)
    if power.max() < (2 * z.shape[1] + control.MARGIN) * np.sum(residual**2) or not best.any():
        return None
    return data.space.whitened(whitening @ best[:, None])
