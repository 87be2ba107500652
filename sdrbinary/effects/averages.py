"""Mean risks under scenarios, and estimates made from them by the delta method.

A scenario is the covariates of some rows with one variable changed. Its risk is averaged over those rows,
which are taken as fixed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sdrbinary.core.blocks import over_blocks
from sdrbinary.core.sample import Covariates, Floats, Ints
from sdrbinary.core.source import RowSource
from sdrbinary.effects.influence import uncertainty
from sdrbinary.effects.refit import Refit
from sdrbinary.effects.targeting import Targeting
from sdrbinary.inference.margins import SCALES, Estimates, inside
from sdrbinary.inference.quadratic import quadratic_test
from sdrbinary.refine import control

MEASURES = {"risk difference": "identity", "risk ratio": "log", "odds ratio": "logit"}
"""The scale on which each is a difference of two mean risks."""


def spread_rows(scores: Floats, log_odds: Floats, weight: Floats, most: int) -> tuple[Ints, Floats]:
    """The rows to average over and their weights: all, or `most` at even steps through the weight.

    The steps run through a grid on the leading `scores` (n, d), and in each cell along the `log_odds` (n,).
    Effects vary mostly with those, so these rows stand for the table far better than a random sample.
    """
    if len(weight) <= most:
        return np.arange(len(weight)), weight
    leading = scores[:, :2].T
    cuts = np.linspace(0, 1, round(most ** (1 / (len(leading) + 1))) + 1)[1:-1]
    order = np.lexsort([log_odds, *(np.searchsorted(np.quantile(score, cuts), score) for score in leading)])
    mass = np.cumsum(weight[order])
    return order[np.searchsorted(mass, (np.arange(most) + 0.5) * mass[-1] / most)], np.ones(most)


@dataclass(frozen=True, eq=False)
class Linear:
    """A value for each of K classes, with what its error needs."""

    value: Floats
    gradient: Floats
    """(K, any): in the refit's parameters, and then in the scores of the targeted cells."""
    noise: Floats
    """(K, any): a root of the covariance that comes from averaging over only some of the rows."""
    fewest: float = np.inf
    """The observations of the rarest class at the levels that it rests on."""
    is_empty: bool = False
    """Whether its group has no row at one of those levels."""

    def __sub__(self, other: "Linear") -> "Linear":
        parts = self.value - other.value, self.gradient - other.gradient, self.noise - other.noise
        return Linear(*parts, min(self.fewest, other.fewest), self.is_empty or other.is_empty)

    def counted(self, class_counts: Floats) -> "Linear":
        """Resting on a level with these observations of each class."""
        return replace(self, fewest=class_counts.min(), is_empty=not class_counts.any())

    def on(self, scale: str) -> "Linear":
        """A risk, on that scale."""
        risk = inside(self.value)
        slope = SCALES[scale].slope(risk)[:, None]
        return replace(
            self, value=SCALES[scale].forward(risk), gradient=slope * self.gradient, noise=slope * self.noise
        )


@dataclass(frozen=True, eq=False)
class Averages:
    """What one refit says, with its targeted step if it has one."""

    source: RowSource
    refit: Refit
    targeting: Targeting | None = None

    def _total(self, scenario: Covariates, weight: Floats, is_spread: bool, cell: int | None) -> Linear:
        """The sum of the risks times `weight`, before the refit's last step."""
        refit, family, targeting = self.refit, self.refit.tangent.family, self.targeting
        shift = 0 if targeting is None or cell is None else targeting.shifts[cell][:, None]

        def of_block(block: slice) -> tuple[Floats, Floats, Floats]:
            rows = refit.at(scenario.take(block))
            risks = np.exp(family.log_probabilities(rows.eta(refit.point) + shift))
            weighted = risks * weight[block]
            slopes = (family.contrasts[:, :, None] - family.contrasts.T @ risks) * weighted[:, None]
            gradients = np.array([rows.summed(slope) for slope in slopes[1:]])
            return weighted, np.vstack([-gradients.sum(axis=0), gradients]), slopes.sum(axis=2)

        risks, gradients, slopes = zip(*over_blocks(len(weight), of_block), strict=True)
        weighted, gradient = np.hstack(risks), np.sum(gradients, axis=0)
        if targeting is not None:
            by_cell = np.zeros((len(gradient), *targeting.shifts.shape))
            if cell is not None:
                by_cell[:, cell] = np.sum(slopes, axis=0) @ targeting.inverse[cell]
                gradient -= by_cell[:, cell] @ targeting.pull[cell]
            gradient = np.hstack([gradient, by_cell.reshape(len(gradient), -1)])
        # Neighbours in an even spread differ about as much as each does from the rows that it stands for.
        noise = np.diff(weighted[:, : is_spread * len(weight)])[:, ::2]
        return Linear(weighted.sum(axis=1), gradient, noise)

    def _stepped(self, total: Linear) -> Floats:
        return total.gradient[:, : len(self.refit.step)] @ self.refit.step

    def risk(self, scenario: Covariates, weight: Floats, is_spread: bool, group: int = 0) -> Linear:
        """The mean risk over these rows of a group. With a targeted step they must all be at one level."""
        cell, targeting = None, self.targeting
        if targeting is not None:
            levels = targeting.balance.levels
            cell = group * len(levels) + int(levels(scenario.take(slice(1)))[0])
        total = self._total(scenario, weight / weight.sum(), is_spread, cell)
        # The last step is taken in the logarithms, so that a small risk stays positive.
        before = inside(total.value)
        logs = np.log(before) + self._stepped(total) / before
        risk = np.exp(logs - np.logaddexp.reduce(logs))
        slope = (np.diag(risk) - np.outer(risk, risk)) / before
        found = Linear(risk, slope @ total.gradient, total.noise)
        return found if targeting is None else found.counted(targeting.counts[cell])

    def slope(
        self, before: Covariates, after: Covariates, step: Floats, weight: Floats, is_spread: bool
    ) -> Linear:
        """The mean change in risk per unit, from rows in which a variable has risen by `step` (n,)."""
        first, second = (
            self._total(rows, weight / weight.sum() / step, is_spread, None) for rows in (before, after)
        )
        change = second - first
        return replace(change, value=change.value + self._stepped(change))

    def estimates(self, parts: Sequence[Linear], scale: str = "identity") -> tuple[Estimates, Floats]:
        """Estimates (parts, K), and the covariance (parts, K, parts, K) of their centres."""
        centre, size = np.array([part.value for part in parts]), len(self.refit.step)
        gradients = np.vstack([part.gradient for part in parts])
        fewest, is_empty = (
            np.repeat([getattr(part, name) for part in parts], centre.shape[1])
            for name in ("fewest", "is_empty")
        )
        further = None
        if self.targeting is not None:
            by_cell = gradients[:, size:].reshape(-1, *self.targeting.shifts.shape)
            further = partial(self.targeting.loadings, by_cell)
        found = uncertainty(self.source, self.refit, gradients[:, :size], fewest < control.FEW, further)
        covariance = found.covariance + np.diag(np.ravel([np.sum(part.noise**2, axis=1) for part in parts]))
        withheld = {
            "empty": is_empty,
            "undetermined": found.undetermined,
            "few clusters": found.few_clusters,
        }
        remark = np.select([*withheld.values(), fewest == 0], [*withheld, "separated"], "")
        blank = np.where(np.any(list(withheld.values()), axis=0), np.nan, 1).reshape(centre.shape)
        error, df = (
            values.reshape(centre.shape) * blank for values in (np.sqrt(covariance.diagonal()), found.df)
        )
        estimates = Estimates(centre * blank, error, df, scale, remark=remark.reshape(centre.shape))
        return estimates, covariance.reshape(centre.shape * 2)

    def compared(
        self, pairs: Sequence[tuple[Linear, Linear]], scales: Sequence[str]
    ) -> list[tuple[Estimates, Floats]]:
        """For each scale, the second risk of each pair against the first; and its covariance.

        Where a level has few rows of some class, only the odds ratio is near enough to normal. It then gives
        the test of every measure, and the interval of the difference, about the risk of the fuller level.
        """
        is_sparse = np.array([min(a.fewest, b.fewest) < control.FEW for a, b in pairs])
        every = list(dict.fromkeys([*scales, *["logit"] * bool(is_sparse.any())]))
        found, covariance = self.estimates([b.on(scale) - a.on(scale) for scale in every for a, b in pairs])
        rows = {scale: slice(k * len(pairs), (k + 1) * len(pairs)) for k, scale in enumerate(every)}
        if "identity" in rows:
            # A difference of two risks that errs by over a half could be anything.
            is_vague = np.tile(found.error[rows["identity"]] > 0.5, (len(every), 1))
            blank, remark = np.where(is_vague, np.nan, 1), np.where(is_vague, "undetermined", found.remark)
            found = replace(found, centre=found.centre * blank, error=found.error * blank, remark=remark)
        compared = []
        for scale in scales:
            own = replace(found.take(rows[scale]), scale="identity" if scale == "identity" else "log")
            if is_sparse.any():
                odds, blank = (
                    found.take(rows["logit"]),
                    np.where(is_sparse[:, None] & np.isfinite(own.centre), 1, np.nan),
                )
                anchor = inside(
                    np.array([a.value if a.fewest >= b.fewest else 1 - b.value for a, b in pairs])
                )
                anchor = anchor * blank if scale == "identity" else anchor * np.nan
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
