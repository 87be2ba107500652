"""All that the summary and the notes know of a fit: text, numbers and arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sdrbinary.core.sample import Floats
from sdrbinary.core.weights import Reading
from sdrbinary.reports.effects import AdjustedRecord

Facts = tuple[tuple[str, str], ...]
"""(label, value) lines."""


class Test(NamedTuple):
    """The result of a test. With nothing to test, `df` is zero."""

    statistic: float
    df: float
    pvalue: float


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


@dataclass(frozen=True, eq=False)
class WorkingRecord:
    """The working matrix: the estimator's own, or the one that a refinement started from."""

    name: str
    eigenvalues: Floats
    """(p,), descending."""
    settings: Facts
    ladle: Floats | None
    """f + φ for k = 0, 1, ..., if the ladle chose d."""
    most_directions: int


@dataclass(frozen=True, eq=False)
class LikelihoodRecord:
    """What only a refined fit has."""

    shares: Floats
    """(d,): the part of the explained variation along each direction."""
    evidence: dict[int, float]
    llf: float
    freedom: float
    aic: float
    adjusted: AdjustedRecord
    monotone: bool
    skewed: tuple[str, ...]
    """The columns for which monotone marginals are worth trying."""
    smoothed: tuple[str, ...]
    """The columns that lie in the subspace by themselves, each with a curve that adds to the link."""


@dataclass(frozen=True, eq=False)
class InferenceRecord:
    loadings_se: Floats
    """(p, d), NaN where a column is dropped."""
    tests: dict[str, Test]
    """By term."""
    n_boot: int | None
    """The resamples behind these, or None if they come from the likelihood."""
    sufficiency: Test | None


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

    @property
    def d(self) -> int:
        return self.loadings.shape[1]

    @property
    def selected(self) -> list[str]:
        return list(dict.fromkeys(self.data.terms[j] for j in np.flatnonzero(self.loadings.any(axis=1))))
