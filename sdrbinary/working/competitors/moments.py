"""SIR, SAVE, pHd and DR, with the classes as the slices."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.core.threads import serial_blas
from sdrbinary.core.whitening import Whitened, Whitener
from sdrbinary.working.classes import require_two_classes
from sdrbinary.working.fit import WorkingFit


def between_slices(data: Whitened, slices: np.ndarray) -> Floats:
    """Cov E(z | slice), the working matrix of SIR (Li, 1991)."""
    members = (slices == np.unique(slices)[:, None]) * data.share
    sums = members @ data.z
    return sums.T @ (sums / members.sum(axis=1)[:, None])


def _classes(data: Whitened) -> Iterator[tuple[float, Floats, Floats]]:
    """For each class: its share, E(z | y), and E(zzᵀ | y) − E(zzᵀ). The last term is I without a ridge."""
    members = [data.label == label for label in np.unique(data.label)]
    seconds = [data.moment(member * 1.0) for member in members]
    for member, second in zip(members, seconds, strict=True):
        share = float(data.share @ member)
        yield share, (data.share * member) @ data.z / share, second / share - sum(seconds)


def _sir(data: Whitened) -> Floats:
    return between_slices(data, data.label)


def _save(data: Whitened) -> Floats:
    """E{I − Cov(z | y)}² (Cook and Weisberg, 1991)."""
    gaps = [(share, excess - np.outer(mean, mean)) for share, mean, excess in _classes(data)]
    return np.sum([share * gap @ gap for share, gap in gaps], axis=0)


def _phd(residuals: bool, data: Whitened) -> Floats:
    """The square of E(r zzᵀ) (Li, 1992), with r the centred 0/1 response or its least-squares residual."""
    response = data.label - data.share @ data.label
    if residuals:
        response = response - data.z @ ((data.share * response) @ data.z)
    hessian = data.moment(response)
    return hessian @ hessian


def _dr(data: Whitened) -> Floats:
    """2 E{E(zzᵀ − I | y)²} + 2 V² + 2 tr(V) V, with V the matrix of SIR (Li and Wang, 2007)."""
    between = _sir(data)
    within = np.sum([share * excess @ excess for share, _, excess in _classes(data)], axis=0)
    return 2 * (within + between @ between + np.trace(between) * between)


def _spectrum(working_matrix: Callable[[Whitened], Floats], whitener: Whitener, weight: Floats) -> Spectrum:
    data = whitener(weight)
    return data.spectrum(working_matrix(data))


@serial_blas()
def _fit(name: str, working_matrix: Callable[[Whitened], Floats], sample: Sample) -> WorkingFit:
    whitener = Whitener.of(sample)
    resolve = partial(_spectrum, working_matrix, whitener)
    return WorkingFit(name, resolve(sample.weight), sample, resolve, notes=whitener.notes)


def fit_sir(sample: Sample) -> WorkingFit:
    fit = _fit("SIR", _sir, sample)
    most = sample.n_classes - 1
    note = (
        "With two classes SIR can give only one direction, that of linear discriminant analysis."
        if most == 1
        else f"With {most + 1} classes SIR can give only {most} directions, the linear discriminants."
    )
    return replace(fit, max_dimension=most, notes=(note, *fit.notes))


def fit_save(sample: Sample) -> WorkingFit:
    return _fit("SAVE", _save, sample)


def fit_phd(sample: Sample, *, residuals: bool = True) -> WorkingFit:
    """The residual-based form is the one that reproduces the paper's column."""
    require_two_classes(sample, "phd")
    fit = _fit("pHd", partial(_phd, residuals), sample)
    return replace(fit, settings=(("Based on", "residuals" if residuals else "the response"),))


def fit_dr(sample: Sample) -> WorkingFit:
    return _fit("DR", _dr, sample)
