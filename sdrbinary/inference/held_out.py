"""Scores that do not flatter: each row's from a whole refit without it, put on the axes of the fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from sdrbinary.core.checks import Run
from sdrbinary.core.folds import dealt_shares, groups, whole_draws
from sdrbinary.core.linear_algebra import inverse_root
from sdrbinary.core.parallel import map_numbered
from sdrbinary.core.resamples import FEWEST_UNITS, as_table
from sdrbinary.core.sample import Floats, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.core.subspace import polar
from sdrbinary.core.threads import serial_blas
from sdrbinary.inference.estimates import Estimate
from sdrbinary.inference.refits import with_varying_columns

FOLDS = 5
"""As many as `validate` has by default, so that the two agree."""
_ALWAYS_REFITTED = 2000
"""Refits of so few independent rows or clusters are too cheap to be worth avoiding."""
_HARMLESS_SHARE = 0.025
"""Each free loading adds about one to twice the gain in log-likelihood, by chance alone. Where all that could
be added is under this share of the gain, the fitted rows' own scores overstate an AUC by less than 0.01."""

Refitter = Callable[[Sample, Mask], Estimate]
"""The whole fit, with d given, to some rows that hold only these columns of the sample."""


def _parted(sample: Sample) -> Sample:
    """The same rows, whose `draws` are the observations that may go to different folds.

    A row is held out whole, whatever its weight. But where its predictors occur in another class too, as in
    a table of counts, that would leave its twin to push the score the wrong way. Those rows are dealt out.
    """
    if sample.cluster is not None or (whole_draws(sample) == 1).all():
        return replace(sample, units=np.ones(sample.n_rows))
    cell = np.unique(sample.x, axis=0, return_inverse=True)[1].ravel()
    pair = cell * sample.n_classes + sample.label
    rows_of_class = np.bincount(pair)[pair]
    return replace(sample, units=np.where(np.bincount(cell)[cell] > rows_of_class, sample.draws, 1.0))


def on_axes(scores: Floats, target: Floats, weight: Floats) -> Floats:
    """(n, d): the affine image of `scores` (n, any) that lies nearest to `target`, with the same spread.

    The map is learned on the rows of positive `weight`. It is a rotation between the two whitened sets, so a
    direction that both hold is reproduced exactly. A regression would shrink each fold by another amount.
    """
    share = weight / weight.sum()
    centre = share @ target
    own, wanted = scores - share @ scores, target - centre
    spread = wanted.T * share @ wanted
    own, whitening = own @ inverse_root(own.T * share @ own), inverse_root(spread)
    return centre + own @ polar(own.T * share @ wanted @ whitening) @ (spread @ whitening)


def _refit_scores(sample: Sample, own: Floats, refit: Refitter, held: Floats, fold: int) -> Floats:
    """(n, d): every row's scores, from the fit without one fold."""
    share = np.where(held[fold] < 1, 1 - held[fold], 0.0)
    units = None if sample.units is None else sample.units * share
    part = as_table(replace(sample, units=units, stratum=None).reweighted(sample.weight * share))
    part, varies = with_varying_columns(part)
    if not varies.any():
        return np.tile(sample.weight @ own / sample.total, (len(own), 1))
    means = part.weight @ part.x / part.total
    scores = refit(replace(part, x=part.x - means), varies).scores(sample.x[:, varies] - means)
    return on_axes(scores, own, sample.weight * share)


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    """Of the rows of `sample`, which are all those of `source` unless the table is held in parts."""

    sample: Sample
    source: RowSource
    estimate: Estimate
    refit: Refitter
    run: Run

    @cached_property
    def _units(self) -> Sample:
        return _parted(self.sample)

    @cached_property
    def is_fair(self) -> bool:
        """Whether the rows are so many for the loadings that their own scores are as good as held out."""
        estimate, source, (q, d) = self.estimate, self.source, self.estimate.basis.shape
        if not d:
            return True
        if self.sample.cluster is not None:
            n_units = float(source.sampling.n_clusters)
        else:
            n_units = source.n_rows if source.n_rows > _ALWAYS_REFITTED else float(self._units.draws.sum())
        if n_units <= _ALWAYS_REFITTED:
            return False
        if estimate.evidence is not None:
            gain = estimate.evidence[max(k for k in estimate.evidence if k <= d)]
        else:
            gain = estimate.llf - source.total * float(source.class_shares @ np.log(source.class_shares))
        return bool(d * (q - d) < _HARMLESS_SHARE * 2 * gain * min(n_units / source.total, 1.0))

    @cached_property
    def obstacle(self) -> str:
        """Why the table cannot be refitted in folds. It is empty if it can."""
        sample = self.sample
        if self.source is not sample:
            return "the table is held in parts"
        if sample.cluster is None:
            unit, sizes = "rows", np.bincount(sample.label, whole_draws(self._units))
        else:
            pairs = np.unique(groups(sample) * sample.n_classes + sample.label)
            unit, sizes = "clusters", np.bincount(pairs % sample.n_classes)
        return f"a class has fewer than {FEWEST_UNITS} distinct {unit}" * bool(sizes.min() < FEWEST_UNITS)

    @cached_property
    @serial_blas()
    def scores(self) -> Floats:
        """(n, d). A row that was dealt out to several folds has the mean of its scores in them."""
        own = self.estimate.scores(self.sample.x)
        if self.is_fair:
            return own
        if self.obstacle:
            raise ValueError(f"held_out=True refits the table in folds, but {self.obstacle}.")
        held = dealt_shares(self._units, FOLDS, np.random.default_rng([self.run.seed, 107]))
        held = held[held.any(axis=1)]
        task = partial(_refit_scores, self.sample, own, self.refit, held)
        return np.einsum("fn,fnd->nd", held, map_numbered(task, len(held), self.run, "Held-out scores"))
