"""The sampling design: which rows are independent, and so how much a sum over them varies.

The independent units are the clusters, or without any the draws that each row holds. They were drawn with
replacement within strata, as survey software supposes by default.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class GroupSums:
    """Sums of rows by group, which `+` gathers over blocks in time linear in the rows."""

    parts: tuple[tuple[Ints, Floats], ...]
    """The groups that occur in some blocks, and a row of sums for each."""

    @classmethod
    def of(cls, group: Ints, values: Floats) -> "GroupSums":
        """From `values` (n, any)."""
        from scipy.sparse import csr_array

        present, place = np.unique(group, return_inverse=True)
        members = csr_array((np.ones(len(group)), (place, np.arange(len(group)))), (len(present), len(group)))
        return cls(((present, members @ values),))

    def __add__(self, other: "GroupSums") -> "GroupSums":
        parts = self.parts + other.parts
        # Merging only once the later parts outgrow the first keeps the total work linear.
        if sum(len(groups) for groups, _ in parts[1:]) < len(parts[0][0]):
            return GroupSums(parts)
        return GroupSums.of(*map(np.concatenate, zip(*parts, strict=True)))

    def dense(self, n_groups: int) -> Floats:
        """(n_groups, any)"""
        sums = np.zeros((n_groups, self.parts[0][1].shape[1]))
        for groups, values in self.parts:
            sums[groups] += values
        return sums


@dataclass(frozen=True, eq=False)
class Totals:
    """What the variance of k sums needs to know of some rows. `+` gathers it over blocks."""

    by_group: GroupSums
    """The sums in each cluster, or without clusters in each stratum."""
    products: Floats
    """(…, k, k): the sums of products over the draws. With clusters its last axis is empty."""

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(self.by_group + other.by_group, self.products + other.products)


@dataclass(frozen=True, eq=False)
class Survey:
    """What a survey's documentation says of each stratum, which the rows at hand cannot show."""

    drawn: Floats
    """(strata,): the units that were sampled, of which a subgroup may lack some."""
    fraction: Floats
    """(strata,): their share of the population's units, or zero for sampling with replacement."""


@dataclass(frozen=True, eq=False)
class Sampling:
    """The design of a whole table. A subgroup keeps it, and its other rows contribute zeros."""

    sizes: Floats
    """(strata,): the independent units in each. A table without strata has one."""
    cluster_stratum: Ints | None = None
    """(clusters,): the stratum of each cluster, or None without clusters."""
    is_weighted: bool = False
    """Whether the weights are sampling weights, and not counts."""
    n_absent: float = 0.0
    """How many of the units have no row, because the table is a subgroup of a survey."""
    fraction: Floats | float = 0.0
    """(strata,): the sampling fractions f, which multiply a variance by 1 − f."""

    def within(self, survey: Survey) -> "Sampling":
        """The design of the whole `survey`. Its absent clusters come last, and their sums are zero."""
        absent = np.maximum(np.rint(survey.drawn - self.sizes), 0).astype(np.intp)
        stratum = self.cluster_stratum
        if stratum is not None:
            stratum = np.r_[stratum, np.repeat(np.arange(self.n_strata), absent)]
        return Sampling(self.sizes + absent, stratum, self.is_weighted, float(absent.sum()), survey.fraction)

    @property
    def n_clusters(self) -> int:
        """Zero without clusters."""
        return 0 if self.cluster_stratum is None else len(self.cluster_stratum)

    @property
    def n_strata(self) -> int:
        return len(self.sizes)

    @property
    def is_simple(self) -> bool:
        """Whether the rows are a plain random sample, so that a likelihood's curvature is its variance."""
        return not (self.is_weighted or self.n_clusters or self.n_strata > 1)

    @property
    def is_survey(self) -> bool:
        """Whether the rows were drawn to stand for a population, by sampling weights or within strata."""
        return self.is_weighted or self.n_strata > 1

    @property
    def df(self) -> float:
        """Student's degrees of freedom for a variance: units less strata, or infinite for a plain sample."""
        if self.n_clusters or self.n_strata > 1:
            return max(float(self.sizes.sum() - self.n_absent - self.n_strata), 1.0)
        return math.inf

    def centred(self, sums: Floats) -> Floats:
        """U with UᵀU the variance, from each cluster's `sums` (clusters, k) less its stratum's mean."""
        assert self.cluster_stratum is not None
        stratum = self.cluster_stratum
        means = GroupSums.of(stratum, sums).dense(self.n_strata) / self.sizes[:, None]
        return (sums - means[stratum]) * np.sqrt(self._correction)[stratum, None]

    def by_cluster(self, totals: Totals) -> Floats:
        """(clusters, k): that root U."""
        return self.centred(totals.by_group.dense(self.n_clusters))

    def variance(self, totals: Totals) -> Floats:
        """(…, k, k): of the sums, Σ_h n_h / (n_h − 1) Σ_i (t_hi − mean_h)(t_hi − mean_h)ᵀ."""
        if self.n_clusters:
            root = self.by_cluster(totals)
        else:
            root = totals.by_group.dense(self.n_strata) * np.sqrt(self._correction / self.sizes)[:, None]
        root = np.moveaxis(root.reshape(len(root), *totals.products.shape[:-1]), 0, -1)
        products = root @ root.swapaxes(-1, -2)
        return products if self.n_clusters else totals.products - products

    def small_sample(self, expected: Floats, absorbed: Floats) -> tuple[Floats, float]:
        """Bell and McCaffrey's (2002) correction, for one sum of a fit's residuals.

        Each cluster's part of the sum has the variance `expected` (clusters,) before the fit, and after it
        the parts have the correlations I − AAᵀ, with A `absorbed` (clusters, any). The result is the factor
        on each part that makes the variance unbiased, and Satterthwaite's degrees of freedom.
        """
        assert self.cluster_stratum is not None
        if np.any(self.fraction):  # it scales the variance, and is no bias to be corrected
            return replace(self, fraction=0.0).small_sample(expected, absorbed)
        if not expected.any():
            return np.ones(len(expected)), self.df
        stratum, expected = self.cluster_stratum, expected / expected.sum()
        # A cluster that the fit matches exactly has no residual left to scale.
        squares = 1 / np.maximum(1 - np.sum(absorbed**2, axis=1), 1 / self.n_clusters)
        own = expected * squares * (self.sizes > 1)[stratum]
        # With C the centring, the corrected parts have the covariance C diag(own) C − SSᵀ.
        shared = self.centred(absorbed * np.sqrt(own)[:, None])
        trace = own.sum() - np.sum(shared**2)
        sums, sums_of_squares = (np.bincount(stratum, values, self.n_strata) for values in (own, own**2))
        within = (1 - 2 / self.sizes) * sums_of_squares + (sums / self.sizes) ** 2
        gram = shared.T @ shared if len(shared) > shared.shape[1] else shared @ shared.T
        crossed = own @ np.sum(self.centred(shared) ** 2, axis=1)
        trace_of_square = self._correction**2 @ within - 2 * crossed + np.sum(gram**2)
        if min(trace, trace_of_square) <= 0:
            return np.ones(len(expected)), 1.0
        return np.sqrt(squares / trace), float(np.clip(trace**2 / trace_of_square, 1, self.df))

    def totals(
        self, contributions: Floats, draws: Floats, cluster: Ints | None, stratum: Ints | None
    ) -> Totals:
        """Of one block. `contributions` (…, k, n) are what each row adds to the sums, weights included."""
        flat = contributions.reshape(-1, len(draws)).T
        if cluster is not None:
            return Totals(GroupSums.of(cluster, flat), np.empty((*contributions.shape[:-1], 0)))
        stratum = np.zeros(len(draws), dtype=np.intp) if stratum is None else stratum
        scaled = contributions * np.sqrt(self._correction[stratum] / draws)
        return Totals(GroupSums.of(stratum, flat), scaled @ scaled.swapaxes(-1, -2))

    @property
    def _correction(self) -> Floats:
        return (1 - self.fraction) * self.sizes / np.maximum(self.sizes - 1, 1)
