"""The rows that are scored, with the sampling design that gives a score its error."""

from dataclasses import dataclass, replace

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
    def of(cls, sample: Sample, rows: Ints, share: Floats, fold: Ints) -> "HeldOut":
        """These `rows` of a sample, each with a `share` of its weight. A row may occur more than once."""
        part = replace(sample, x=sample.x[:, :0], adjust=None, offset=None).take(rows)
        part = replace(part, weight=part.weight * share, units=part.draws * share)
        return cls(part, fold, sample.sampling)

    @property
    def label(self) -> Ints:
        return self.sample.label

    @property
    def share(self) -> Floats:
        return self.sample.weight / self.sample.total

    @property
    def undefined(self) -> tuple[float, Floats]:
        """A score that these rows cannot give, with its influences."""
        return np.nan, np.full(len(self.label), np.nan)

    def take(self, rows: Mask) -> "HeldOut":
        return HeldOut(self.sample.take(rows), self.fold[rows], self.sampling)

    def events(self, risks: Floats) -> tuple[Floats, Floats]:
        """Risks and indicators: (n, 1) of the event, or (n, K) of each of more classes against the rest."""
        labels = np.arange(risks.shape[1])[int(risks.shape[1] == 2) :]
        return risks[:, labels], (self.label[:, None] == labels).astype(float)

    def covariance(self, influences: Floats) -> Floats:
        """(k, k): of estimates whose errors are the sums of `influences` (k, n), given the fits."""
        return self.sampling.variance(self.sample.totals(self.sampling, influences))

    def standard_error(self, influence: Floats) -> float:
        """NaN if the rows lie within one sampling unit, which shows no spread."""
        cluster = self.sample.cluster
        if self.sample.draws.sum() <= 1 or (cluster is not None and (cluster == cluster[0]).all()):
            return np.nan
        return float(np.sqrt(np.maximum(self.covariance(influence[None]).item(), 0)))


def log_odds_of(risk: Floats) -> Floats:
    return logit(risk.clip(CERTAINTY, 1 - CERTAINTY))
