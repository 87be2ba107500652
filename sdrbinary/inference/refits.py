"""A refined fit made again on other rows: wholly on subsamples, or with its form fixed on resamples."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sdrbinary.core.checks import Run
from sdrbinary.core.parallel import map_numbered
from sdrbinary.core.resamples import as_table, check_units, subsample_of_units
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.core.spectrum import Spectrum
from sdrbinary.refine import Refinement
from sdrbinary.refine.model.fitting import fit_model
from sdrbinary.working.fit import WorkingFit

SUBSAMPLE_SHARE = 0.75
"""Of the units, in a subsample. With fewer it loses weak terms, and with more it repeats the fit."""


class FitOutline(NamedTuple):
    """What is kept of a fit, on the q columns of the whole sample."""

    spectrum: Spectrum
    """Of its working matrix, with d eigenvectors."""
    smoothed: Ints
    """The columns with a curve of their own."""
    used: Mask
    """(q,)"""

    @classmethod
    def of(cls, refinement: Refinement, columns: Mask) -> "FitOutline":
        """The refinement saw only these `columns`."""
        own = spectrum_of(refinement)
        vectors = np.zeros((len(columns), refinement.d))
        vectors[columns] = own.vectors
        smoothed = np.flatnonzero(columns)[refinement.smoothed]
        return cls(Spectrum(own.values, vectors), smoothed, np.asarray(vectors.any(axis=1)))

    @property
    def d(self) -> int:
        return len(self.spectrum.values)


def spectrum_of(refinement: Refinement) -> Spectrum:
    """Of the fitted classifier's gradients. It is zero along a direction that was not refined."""
    own = refinement.reduction.spectrum
    rest = refinement.loadings[:, len(own.values) :]
    return Spectrum(np.pad(own.values, (0, rest.shape[1])), np.hstack([own.vectors, rest]))


def _reweighted(refinement: Refinement, sample: Sample, weight: Floats) -> Spectrum:
    part, model, problem = as_table(sample.reweighted(weight)), refinement.model, refinement.problem
    moved = fit_model(problem.rows(part), model.point, model.prior, problem.criterion)
    return spectrum_of(replace(refinement, setup=replace(refinement.setup, source=part), model=moved))


def with_fixed_form(refinement: Refinement, sample: Sample, name: str) -> WorkingFit:
    """The fit's working matrix, whose resamples keep d, the terms, the curves and the kind of link."""
    return WorkingFit(name, spectrum_of(refinement), sample, partial(_reweighted, refinement, sample))


def with_varying_columns(part: Sample) -> tuple[Sample, Mask]:
    """Some rows can lack a rare level, whose column is then left out as in any fit."""
    varies = np.ptp(part.x, axis=0) > 0
    terms, term = np.unique(part.term[varies], return_inverse=True)
    keep = tuple(np.flatnonzero(np.isin(terms, part.keep)).tolist())
    return replace(part, x=part.x.compress(varies, axis=1), term=term, keep=keep), varies


def _refit(
    refinement: Refinement, sample: Sample, d: int | None, seed: int, first: int, number: int
) -> FitOutline:
    part, varies = with_varying_columns(subsample_of_units(sample, SUBSAMPLE_SHARE, seed, first + number))
    if not varies.any():
        return FitOutline(Spectrum(np.empty(0), np.empty((len(varies), 0))), np.arange(0), varies)
    return FitOutline.of(refinement.refitted(part, d and min(d, part.x.shape[1])), varies)


@dataclass(frozen=True, eq=False)
class Refits:
    """The whole fit on numbered subsamples. Each is made once, for the ladle and for `stability` alike."""

    refinement: Refinement
    sample: Sample
    _made: dict[tuple[int | None, int], list[FitOutline]] = field(default_factory=dict, init=False)

    @property
    def own(self) -> FitOutline:
        """The fit itself, in the same form."""
        return FitOutline.of(self.refinement, np.ones(len(self.sample.term), dtype=bool))

    def first(self, count: int, d: int | None, run: Run, label: str) -> list[FitOutline]:
        """With d None, each refit chooses its own."""
        check_units(self.sample)
        made = self._made.get((d, run.seed), [])
        if len(made) < count:
            task = partial(_refit, self.refinement, self.sample, d, run.seed, len(made))
            made = self._made[d, run.seed] = made + map_numbered(task, count - len(made), run, label)
        return made[:count]
