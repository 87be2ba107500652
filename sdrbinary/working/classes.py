"""More than two classes: the working matrices of each class against the rest, summed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.working.fit import WorkingFit


def contrasts(sample: Sample) -> list[Sample]:
    """Each class against the rest. Of two classes, one says all."""
    if sample.n_classes == 2:
        return [sample]
    return [sample.against_rest(label) for label in range(sample.n_classes)]


def total_spectrum(spectra: Sequence[Spectrum]) -> Spectrum:
    if len(spectra) == 1:
        return spectra[0]
    return Spectrum.of_factor(np.vstack([(each.vectors * np.sqrt(each.values)).T for each in spectra]))


def summed(sample: Sample, fits: Sequence[WorkingFit]) -> WorkingFit:
    """One fit from those of `contrasts(sample)`."""
    if len(fits) == 1:
        return fits[0]
    lines = [
        same[0] if len(set(same)) == 1 else (same[0][0], "differs by class")
        for same in zip(*(fit.settings for fit in fits), strict=True)
    ]
    at_dimension = [fit.at_dimension for fit in fits if fit.at_dimension]
    return replace(
        fits[0],
        spectrum=total_spectrum([fit.spectrum for fit in fits]),
        sample=sample,
        resolve=partial(_resolve, [fit.resolve for fit in fits]),
        at_dimension=partial(_at_dimension, sample, at_dimension) if at_dimension else None,
        tunings=tuple(tuning for fit in fits for tuning in fit.tunings),
        converged=all(fit.converged for fit in fits),
        optimality=max(fit.optimality for fit in fits),
        iterations=max(fit.iterations for fit in fits),
        settings=(("Summed over", "each class against the rest"), *lines),
        notes=tuple(dict.fromkeys(note for fit in fits for note in fit.notes)),
    )


def _resolve(resolvers: list[Callable[[Floats], Spectrum]], weight: Floats) -> Spectrum:
    return total_spectrum([resolve(weight) for resolve in resolvers])


def _at_dimension(sample: Sample, refits: list[Callable[[int], WorkingFit]], d: int) -> WorkingFit:
    return summed(sample, [refit(d) for refit in refits])


def require_two_classes(sample: Sample, estimator: str) -> None:
    if sample.n_classes > 2:
        raise ValueError(
            f"{estimator} has no form for more than two classes, and the response has {sample.n_classes}. "
            "Use wopg, sir, save or dr, or fit one class against the rest."
        )
