"""All that the summary and the notes know of a fit: text, numbers and arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.core.weights import Reading
from sdrbinary.effects.adjusted import AdjustedRecord
from sdrbinary.inference.margins import Test
from sdrbinary.reports.plots.terms import LevelEffects

Facts = tuple[tuple[str, str], ...]
"""(label, value) lines."""
INSUFFICIENT = 0.01
"""The level at which the summary remarks on the test of sufficiency."""


@dataclass(frozen=True, eq=False)
class DataRecord:
    """The table, as it was read. Its model matrix has p columns."""

    response: str
    classes: tuple[str, ...]
    """Of two, the event is the second."""
    class_counts: tuple[float, ...]
    """Sums of the user's weights."""
    class_sizes: tuple[float, ...]
    """The independent observations in each class, clusters aside."""
    n_used: int
    n_missing: int
    """Rows dropped for a missing cell. The remaining ones of `n_rows` have weight zero."""
    n_rows: int
    columns: tuple[str, ...]
    terms: tuple[str, ...]
    """The term of each column."""
    standardize: bool
    wide: bool
    """Whether there are no more distinct rows than columns."""
    weighted: bool
    reading: Reading
    n_clusters: int | None
    offset: str | None
    imputed: dict[str, int]
    """The cells filled in, by variable."""
    notes: tuple[str, ...]
    n_strata: int | None = None
    ordered: bool = False
    """Whether the classes came with an order."""


@dataclass(frozen=True, eq=False)
class WorkingRecord:
    """The working matrix. The name and the settings of a refined fit's are those of its start."""

    name: str
    eigenvalues: Floats
    """(p,), descending."""
    settings: Facts
    ladle: Floats | None
    """f + φ for k = 0, 1, ..., if the ladle chose d."""
    most_directions: int


PROFILE_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True, eq=False)
class PartRecord:
    """One direction of a refined fit: an index, a column with a curve, or the sum of the additive terms."""

    label: str
    """Such as "index" or "curve(age)"."""
    column: int | None
    """The column of the model matrix whose curve this is."""
    values: Floats
    """Its quantiles at `PROFILE_LEVELS`, a column's in its own units. Empty for a direction not refined."""
    log_odds: Floats
    """There, for the last class: the link with any other index at its median, or what the part adds."""
    is_additive: bool = False


class RivalRecord(NamedTuple):
    """How another model that the search fitted differs from the fit, by name."""

    d: int
    gained: tuple[str, ...]
    lost: tuple[str, ...]
    curved: tuple[str, ...]
    straightened: tuple[str, ...]
    behind: float
    """In log evidence."""


@dataclass(frozen=True, eq=False)
class LikelihoodRecord:
    """What only a refined fit has."""

    shares: Floats
    """(d,): how much each direction moves the risks."""
    evidence: dict[int, float]
    llf: float
    freedom: float
    aic: float
    adjusted: AdjustedRecord
    monotone: bool
    monotone_evidence: float
    """The approximate log Bayes factor for monotone marginals."""
    parts: tuple[PartRecord, ...]
    """By direction."""
    indices: tuple[str, ...]
    """The names of those that the link sees."""
    is_straight: bool
    """Whether the link is."""
    rivals: tuple[RivalRecord, ...]
    """The likeliest first."""
    additive: tuple[str, ...] = ()
    """The terms that only add to the log odds."""
    levels: tuple[LevelEffects, ...] = ()


@dataclass(frozen=True, eq=False)
class InferenceRecord:
    loadings_se: Floats
    """(p, d), NaN where a column is dropped."""
    tests: dict[str, Test]
    """By term."""
    n_boot: int | None
    """The resamples behind these, or None if they come from the likelihood."""
    sufficiency: Test | None
    interacting: tuple[str, ...] = ()
    """If that test rejects: the adjusting terms whose effects it has found to depend on the predictors."""


@dataclass(frozen=True, eq=False)
class FitRecord:
    name: str
    d_rule: str
    """How d was set: "given", "evidence" or "ladle"."""
    loadings: Floats
    """(p, d), with zero rows for the columns that are dropped."""
    converged: bool
    optimality: float
    separated: bool
    """Whether the first direction tells the classes apart without an error."""
    notes: tuple[str, ...]
    """The estimator's own."""
    data: DataRecord
    working: WorkingRecord
    likelihood: LikelihoodRecord | None
    inference: InferenceRecord | None
    correlations: Floats
    """(p, d): of each column with each score. NaN for a constant column."""
    max_terms: int | None = None

    @property
    def d(self) -> int:
        return self.loadings.shape[1]

    @property
    def smoothed(self) -> list[int]:
        """The columns with a curve of their own."""
        parts = self.likelihood.parts if self.likelihood else ()
        return [part.column for part in parts if part.column is not None]

    @property
    def additive_places(self) -> list[int]:
        """The directions of the terms that add to the log odds beside the link."""
        parts = self.likelihood.parts if self.likelihood else ()
        return [k for k, part in enumerate(parts) if part.is_additive]

    @property
    def added(self) -> list[int]:
        """The columns of those terms."""
        return np.flatnonzero(self.loadings[:, self.additive_places].any(axis=1)).tolist()

    @property
    def combinations(self) -> list[int]:
        """The other directions, whose loadings are worth printing."""
        apart = self.loadings[self.smoothed + self.added].any(axis=0)
        return np.flatnonzero(~apart).tolist()

    @property
    def selected(self) -> list[str]:
        return list(dict.fromkeys(self.data.terms[j] for j in np.flatnonzero(self.loadings.any(axis=1))))
