"""Mean risks under scenarios, and estimates made from them by the delta method.

A scenario is a population's rows with one variable set. Its risk is the refit's, averaged over those rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.blocks import over_blocks
from sdrbinary.core.rounding import TINY
from sdrbinary.core.sample import Floats, Mask
from sdrbinary.core.source import RowSource
from sdrbinary.effects.influence import uncertainty
from sdrbinary.effects.labels import Labelled
from sdrbinary.effects.populations import Group
from sdrbinary.effects.refit import Refit
from sdrbinary.inference.margins import SCALES, Estimates, inside
from sdrbinary.inference.quadratic import quadratic_test

_SPARSE = 5
"""A level with fewer observations of some class gives estimates that are far from normal."""
MEASURES = {"risk difference": "identity", "risk ratio": "log", "odds ratio": "logit"}
"""The scale on which each is a difference of two mean risks."""


@dataclass(frozen=True, eq=False)
class Linear:
    """A value for each of K classes, with its influence function."""

    value: Floats
    steps: Floats
    """(K, parameters): its gradient, `solved`. It errs by these times the refit's score."""
    deviations: Floats
    """(K, rows of the group): what each of the rows that were averaged adds to it, about their mean."""
    group: Group | None = None
    fewest: float = np.inf
    """The observations of the rarest class at the levels that it rests on."""
    remark: str = ""
    """See `Estimates`."""

    def __sub__(self, other: "Linear") -> "Linear":
        parts = self.value - other.value, self.steps - other.steps, self.deviations - other.deviations
        return Linear(*parts, self.group, min(self.fewest, other.fewest), max(self.remark, other.remark))

    def counted(self, class_counts: Floats) -> "Linear":
        """Resting on a level with these observations of each class."""
        return replace(self, fewest=class_counts.min(), remark=self.remark if class_counts.any() else "empty")

    def on(self, scale: str) -> "Linear":
        """A risk, on that scale."""
        risk = inside(self.value)
        value, slope = SCALES[scale].forward(risk), SCALES[scale].slope(risk)[:, None]
        return replace(self, value=value, steps=slope * self.steps, deviations=slope * self.deviations)


def _totals(refit: Refit, scenario: Labelled, weight: Floats) -> tuple[Floats, Floats]:
    """Before the refit's last step: each row's risks times its `weight`, and the gradient of their sum."""
    family = refit.tangent.family

    def of_block(block: slice) -> tuple[Floats, Floats]:
        rows = refit.at(scenario.take(block))
        risks = np.exp(family.log_probabilities(rows.eta(refit.point)))
        weighted = risks * weight[block]
        slopes = (family.contrasts[:, :, None] - family.contrasts.T @ risks) * weighted[:, None]
        gradients = np.array([rows.summed(slope) for slope in slopes[1:]])
        return weighted, np.vstack([-gradients.sum(axis=0), gradients])

    risks, gradients = zip(*over_blocks(len(weight), of_block), strict=True)
    return np.hstack(risks), np.sum(gradients, axis=0)


def _mean(refit: Refit, parts: Floats, gradient: Floats, share: Floats, group: Group) -> Linear:
    total = parts.sum(axis=1)
    return Linear(
        total, refit.solved(gradient.T).T, parts - total[:, None] * share, group, remark=refit.remark
    )


def mean_risk(refit: Refit, scenario: Labelled, group: Group) -> Linear:
    """Over one group of a scenario's rows."""
    found = _mean(refit, *_totals(refit, scenario.take(group.rows), group.share), group.share, group)
    # The last step is taken in the logarithms, so that a small risk stays positive.
    before = inside(found.value)
    logs = np.log(before) + found.steps @ refit.score / before
    risk = np.exp(logs - np.logaddexp.reduce(logs))
    slope = (np.diag(risk) - np.outer(risk, risk)) / before
    return replace(found, value=risk, steps=slope @ found.steps)


def mean_slope(
    refit: Refit, before: Labelled, after: Labelled, rise: Floats, known: Mask, group: Group
) -> Linear:
    """The mean change in risk per unit over the `known` rows, where a variable has had that `rise` (n,)."""
    share = group.share * known[group.rows] / (group.share @ known[group.rows])
    first, second = (
        _totals(refit, rows.take(group.rows), share / rise[group.rows]) for rows in (before, after)
    )
    found = _mean(refit, second[0] - first[0], second[1] - first[1], share, group)
    return replace(found, value=found.value + found.steps @ refit.score)


@dataclass(frozen=True, eq=False)
class Estimator:
    """Gives values from one refit their errors."""

    source: RowSource
    refit: Refit

    def estimates(self, parts: Sequence[Linear], scale: str = "identity") -> tuple[Estimates, Floats]:
        """Estimates (parts, K), and the covariance (parts, K, parts, K) of their centres."""
        centre, steps = np.array([part.value for part in parts]), np.vstack([part.steps for part in parts])
        fewest = np.repeat([part.fewest for part in parts], centre.shape[1])
        remark = np.repeat([part.remark for part in parts], centre.shape[1])
        covariance, df, few_clusters = uncertainty(self.source, self.refit, steps.T, fewest < _SPARSE)
        of_rows = [part.group.variances(part.deviations) for part in parts if part.group]
        thinning, sampled = np.hstack(of_rows) if of_rows else np.zeros((2, len(steps)))
        covariance, most = covariance + np.diag(thinning + sampled), self.source.sampling.df
        if sampled.any() and np.isfinite(most):  # Satterthwaite's, for the sum of two variances
            share = sampled / (covariance.diagonal() + TINY)
            df = np.minimum(1 / ((1 - share) ** 2 / df + share**2 / most), most)
        causes = remark == "empty", self.refit.undetermined(steps.T), few_clusters, fewest == 0
        remarks = np.select(causes, [remark, "undetermined", "few clusters", "separated"], remark)
        error = np.sqrt(covariance.diagonal()).reshape(shape := centre.shape)
        estimates = Estimates(centre, error, df.reshape(shape), scale)
        return estimates.remarked(remarks.reshape(shape)), covariance.reshape(shape * 2)

    def compared(
        self, pairs: Sequence[tuple[Linear, Linear]], scales: Sequence[str]
    ) -> list[tuple[Estimates, Floats]]:
        """For each scale, the second risk of each pair against the first; and its covariance.

        Where a level has few rows of some class, only the odds ratio is near enough to normal. It then gives
        the test of every measure, and the interval of the difference, about the risk of the fuller level.
        """
        is_sparse = np.array([min(a.fewest, b.fewest) < _SPARSE for a, b in pairs])
        every = list(dict.fromkeys([*scales, *["logit"] * bool(is_sparse.any())]))
        found, covariance = self.estimates([b.on(scale) - a.on(scale) for scale in every for a, b in pairs])
        rows = {scale: slice(k * len(pairs), (k + 1) * len(pairs)) for k, scale in enumerate(every)}
        if "identity" in rows:
            # A difference of two risks that errs by over a half could be anything.
            is_vague = np.tile(found.error[rows["identity"]] > 0.5, (len(every), 1))
            found = found.remarked(np.where(is_vague, "undetermined", found.remark))
        compared = []
        for scale in scales:
            own = replace(found.take(rows[scale]), scale="identity" if scale == "identity" else "log")
            if is_sparse.any():
                odds = found.take(rows["logit"])
                blank = np.where(is_sparse[:, None] & np.isfinite(own.centre), 1, np.nan)
                fuller = np.array([a.value if a.fewest >= b.fewest else 1 - b.value for a, b in pairs])
                anchor = inside(fuller) * blank if scale == "identity" else np.nan
                own = replace(own, log_odds_ratio=odds.centre * blank, odds_error=odds.error, anchor=anchor)
            compared.append((own, covariance[rows[scale], :, rows[scale]]))
        return compared


def equality_pvalues(estimates: Estimates, covariance: Floats) -> Floats:
    """(K,): Wald's test that the estimates (groups, K) are equal, among the groups that have one."""
    pvalues = np.full(estimates.centre.shape[1], np.nan)
    for k, centre in enumerate(estimates.centre.T):
        known = np.isfinite(centre)
        if known.sum() > 1:
            differences = np.diff(np.eye(len(centre))[known], axis=0)
            variance = differences @ covariance[:, k, :, k] @ differences.T
            df = np.mean(estimates.take((known, k)).df) + known.sum() - 2
            pvalues[k] = quadratic_test(np.diff(centre[known]), variance, float(df))[2]
    return pvalues
