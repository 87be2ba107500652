"""The rows that are scored, with the sampling design that gives a score its error."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from sdrbinary.core.rounding import CERTAINTY
from sdrbinary.core.sample import Floats, Ints, Mask, Sample
from sdrbinary.core.sampling import Sampling


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows that were predicted without being trained on."""

    sample: Sample
    """Their classes, weights, clusters and strata, without predictors."""
    fold: Ints
    """(n,): which fit predicted each row."""
    sampling: Sampling
    """The design of the whole table, which a subgroup keeps."""

    @classmethod
    def of(cls, sample: Sample, rows: Ints, share: Floats, fold: Ints | int = 0) -> "HeldOut":
        """These `rows` of a sample, each with a `share` of its weight. A row may occur more than once."""
        part = replace(sample, x=sample.x[:, :0], adjust=None, offset=None).take(rows)
        part = replace(part, weight=part.weight * share, units=part.draws * share)
        return cls(part, np.broadcast_to(fold, len(rows)), sample.sampling)

    @property
    def label(self) -> Ints:
        return self.sample.label

    @cached_property
    def share(self) -> Floats:
        return self.sample.weight / self.sample.total

    def take(self, rows: Mask) -> "HeldOut":
        return HeldOut(self.sample.take(rows), self.fold[rows], self.sampling)

    def events(self, risks: Floats) -> tuple[Floats, Floats]:
        """Risks and indicators: (n, 1) of the event, or (n, K) of each of more classes against the rest."""
        labels = np.arange(risks.shape[1])[int(risks.shape[1] == 2) :]
        return risks[:, labels], (self.label[:, None] == labels).astype(float)

    def covariance(self, influences: Floats) -> Floats:
        """(k, k): of estimates whose errors are the sums of `influences` (k, n), given the fits."""
        return self.sampling.variance(self.sample.totals(self.sampling, influences))

    def shows_spread(self, rows: Mask | slice = slice(None)) -> bool:
        """Whether these rows lie in more than one sampling unit."""
        if self.sample.cluster is None:
            return bool(self.sample.draws[rows].sum() > 1.5)
        cluster = self.sample.cluster[rows]
        return bool((cluster != cluster[:1]).any())

    @cached_property
    def has_lone_class(self) -> bool:
        """Whether some class has one sampling unit, so that nothing shows how its risks vary."""
        return not all(self.shows_spread(self.label == label) for label in np.unique(self.label))

    def standard_errors(self, influences: Floats) -> Floats:
        """(k,), or NaN if the rows lie within one sampling unit."""
        variances = np.maximum(self.covariance(influences).diagonal(), 0)
        return np.sqrt(variances) if self.shows_spread() else np.full(len(variances), np.nan)


def log_odds_of(risk: Floats) -> Floats:
    return logit(risk.clip(CERTAINTY, 1 - CERTAINTY))
