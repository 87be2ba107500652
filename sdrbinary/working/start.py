"""The wOPG working matrix that refinement starts from, solved in a metric learned without regard to axes.

The metric is M^¼ for the moments of the classes. With M^½, a weak direction collapses before it can be found.
"""

import numpy as np

from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.threads import serial_blas
from sdrbinary.working.classes import contrasts
from sdrbinary.working.fit import WorkingFit
from sdrbinary.working.published import fit_in_metric, fit_published
from sdrbinary.working.settings import Settings

MAX_AXES = 12
"""The rank of the working matrix."""
_PILOT_AXES = 40
_WIDE = 200
"""Past this many columns, no square matrix of their number is formed."""


def _residuals(sample: Sample) -> Floats:
    """(contrasts, n): the centred indicator of each class, times the row's share of the weight."""
    share = sample.weight / sample.total
    return np.array([share * (part.label - part.event_rate) for part in contrasts(sample)])


def _moment_spectrum(sample: Sample, rng: np.random.Generator) -> Spectrum:
    """Σ ββᵀ + c H² over the classes, with β = E(r x) and H = E(r xxᵀ): the outer product of gradients of a
    heavily penalised quadratic classifier. It sees what a kernel needs p² landmarks to see.
    """
    residuals, x, axes = _residuals(sample), sample.x, None
    if x.shape[1] > _WIDE:
        # The differences between the classes' means, and roughly the leading principal axes.
        spread = x[rng.permutation(len(x))[:_PILOT_AXES]] @ x.T * sample.weight
        axes = _leading(Spectrum.of_factor(np.vstack([residuals, spread / np.linalg.norm(spread)]) @ x))[0]
        x = x @ axes
    curvature = np.sqrt(0.3 / sample.column_variances.mean())
    hessians = [x.T @ (x * (curvature * residual)[:, None]) for residual in residuals]
    factor = np.vstack([residuals @ x, *hessians])
    return Spectrum.of_factor(factor if axes is None else factor @ axes.T)


def _leading(spectrum: Spectrum, most: int | None = None) -> tuple[Floats, Floats]:
    """The eigenvectors that are not null, and their eigenvalues as shares of the first."""
    share = spectrum.values[:most] / (spectrum.values[0] or 1.0)
    share = share[: max(1, np.count_nonzero(share > 1e-10))].clip(1e-10)
    return spectrum.vectors[:, : len(share)], share


@serial_blas()
def starting_fit(sample: Sample, settings: Settings, rng: np.random.Generator) -> WorkingFit:
    """For any number of classes, and quick on a sample of a few hundred rows."""
    if settings.theta is not None:  # a stated θ belongs to the predictors' own axes
        return fit_published(sample, settings, None)
    axes, share = _leading(_moment_spectrum(sample, rng), MAX_AXES)
    # As in section 4.2, θ is larger where the pilot sees less; here along its own axes, not the predictors.
    theta = np.r_[1.0, sample.column_variances.mean() / share]
    return fit_in_metric(sample, settings, axes, share**0.25, theta)
