"""The rows that an effect is averaged over: those used, some of them, or another table's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.rounding import ROUNDING
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask, Sample
from sdrbinary.design import Design
from sdrbinary.design.frames import as_frame, has_index
from sdrbinary.design.variables import Variables
from sdrbinary.effects.labels import Labelled
from sdrbinary.inference.basis import joined

_LEAST_ROWS = 50
"""Of each group, when rows are thinned."""


@dataclass(frozen=True, eq=False)
class Target:
    """Some rows of a `frame`, with their weights."""

    variables: Variables
    frame: pd.DataFrame
    rows: Ints
    weight: Floats
    covariates: Covariates
    place: Ints
    """Of each of the rows among the `covariates`."""
    sample: Sample | None = None
    """The fit's, if these are rows that it used. It then has the `covariates`."""
    notes: tuple[str, ...] = ()

    @property
    def is_table(self) -> bool:
        """Whether these are all the rows used."""
        return self.sample is not None and len(self.rows) == len(self.frame)

    @property
    def is_survey(self) -> bool:
        """Whether they were sampled to stand for a population, whose effect is then the one estimated."""
        return self.sample is not None and self.sample.sampling.is_survey

    @classmethod
    def of_table(cls, design: Design, variables: Variables, chosen: Mask | None = None) -> "Target":
        """The rows used, or the `chosen` ones of them, in an order that does not depend on the table's."""
        rows = np.arange(len(design.rows)) if chosen is None else np.flatnonzero(chosen)
        if not len(rows):
            raise ValueError("data chooses none of the rows that the fit used.")
        rows, sample = rows[np.argsort(design.row_map[rows], kind="stable")], design.sample
        weight, place = design.weights[rows], design.row_map[rows]
        return cls(variables, variables.frame, rows, weight, sample.covariates, place, sample)

    @classmethod
    def of_others(
        cls,
        design: Design,
        variables: Variables,
        frame: pd.DataFrame,
        covariates: Covariates,
        incomplete: Mask,
    ) -> "Target":
        """Another table's rows. If they all occur in the fitted table, they keep their weights."""
        rows, notes = np.flatnonzero(~incomplete), []
        if not len(rows):
            raise ValueError("data has no complete row to average over.")
        if incomplete.any():
            notes.append(f"Left out {incomplete.sum():,} of the rows given, for missing values.")
        weight = _fitted_weights(design, covariates.take(rows)) if design.weighted else np.ones(len(rows))
        if weight is None:
            notes.append("The rows given are not all the fitted table's, so they count equally.")
            weight = np.ones(len(rows))
        covariates = replace(covariates, x=np.nan_to_num(covariates.x))
        return cls(variables, frame, rows, weight, covariates, rows, None, tuple(notes))


def _fitted_weights(design: Design, rows: Covariates) -> Floats | None:
    """For each row, the mean weight of the fitted rows with its covariates, or None if one has none."""
    combination = np.random.default_rng(0).standard_normal(joined(rows).shape[1])
    own, keys = (joined(design.sample.covariates) @ combination)[design.row_map], joined(rows) @ combination
    order = np.argsort(own)
    first, last = (np.searchsorted(own[order], keys + side * ROUNDING) for side in (-1, 1))
    mass = np.r_[0, np.cumsum(design.weights[order])]
    return (mass[last] - mass[first]) / (last - first) if np.all(last > first) else None


def _chosen(design: Design, mask: Any) -> Mask:
    """For the rows used, from a flag for each row of the user's table. A missing flag is false."""
    is_aligned = has_index(mask) and design.index.isin(mask.index).all()
    if not is_aligned and len(mask) != design.n_rows:
        raise ValueError(f"data has {len(mask):,} flags, but the fitted table has {design.n_rows:,} rows.")
    return design.column(mask, "data").astype("boolean").to_numpy(bool, na_value=False)


def target_of(design: Design, data: Any, by: Any) -> Target:
    """`data` is None, a table, or a flag for each row of the fitted table."""
    if data is None:
        return Target.of_table(design, design.variables)
    if len(getattr(data, "shape", ())) < 2 and pd.api.types.infer_dtype(np.ravel(data)) == "boolean":
        return Target.of_table(design, design.variables, _chosen(design, data))
    if design.offsets.supplied:
        raise ValueError(
            "The fit's offset was given as values, which data lacks. Give data as a flag for each row of the "
            "fitted table, or name the offset's column when fitting."
        )
    covariates, index, incomplete = design.covariates(data, np.ones(design.sample.x.shape[1], dtype=bool))
    if design.source is design.sample and index.is_unique and design.index.is_unique:
        # A part of the fitted table is those very rows, with their weights, clusters and strata.
        rows = design.index.get_indexer(index[~incomplete])
        own, given = design.sample.covariates.take(design.row_map[rows]), covariates.take(~incomplete)
        pairs = zip(vars(own).values(), vars(given).values(), strict=True)
        if rows.size and rows.min() >= 0 and all(a is None or np.allclose(a, b) for a, b in pairs):
            return Target.of_table(design, design.variables, np.isin(np.arange(len(design.rows)), rows))
    frame = design.columns_of(data)
    if np.isscalar(by) and by not in frame and by in (given_frame := as_frame(data, "data")):
        frame = pd.concat([frame, given_frame[by]], axis=1)
    return Target.of_others(design, design.variables, frame, covariates, incomplete)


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
    step = mass[-1] / most
    return order[np.searchsorted(mass, (np.arange(most) + 0.5) * step)], np.full(most, step)


@dataclass(frozen=True, eq=False)
class Group:
    """Some of a population's rows, which have a mean of their own."""

    rows: slice
    share: Floats
    """Of the group's weight, for each row."""
    is_thinned: bool
    """Whether the rows are only some of the target's."""
    survey: Sample | None
    """The rows with their design, if they were sampled from the population that the effect is of."""

    def variances(self, deviations: Floats) -> Floats:
        """(2, K): what thinning the rows, and what sampling them from a population, add to a mean's variance.

        `deviations` (K, rows) are the rows' own values less the mean, times their shares. The second variance
        is Graubard and Korn's (1999).
        """
        variances, survey = np.zeros((2, len(deviations))), self.survey
        if self.is_thinned:
            # Neighbours in an even spread differ about as much as each does from the rows that it stands for.
            variances[0] = np.sum(np.diff(deviations)[:, ::2] ** 2, axis=1)
        if survey is not None:
            variances[1] = survey.sampling.variance(survey.totals(survey.sampling, deviations)).diagonal()
            if self.is_thinned and survey.cluster is not None:  # their sums vary by the thinning too
                variances[1] -= deviations**2 @ np.maximum(1 - 1 / survey.draws, 0)
        return np.maximum(variances, 0)


@dataclass(frozen=True, eq=False)
class Population:
    """The rows that stand for a target, group after group."""

    frame: pd.DataFrame
    rows: Labelled
    weight: Floats
    groups: tuple[Group, ...]
    encode: Callable[..., Covariates]

    @classmethod
    def of(cls, target: Target, group: Ints, order: tuple[Floats, Floats], most: int) -> "Population":
        """With about `most` of the target's rows at most. `order` has their scores and their log odds."""
        (scores, log_odds), chosen, weights, groups = order, [], [], []
        room, start = max(most // (group.max() + 1), _LEAST_ROWS), 0
        for members in (np.flatnonzero(group == k) for k in range(group.max() + 1)):
            kept, weight = spread_rows(scores[members], log_odds[members], target.weight[members], room)
            place, survey = target.place[members[kept]], None
            if target.is_survey and (sample := target.sample) is not None:
                draws = sample.draws[place] * weight / np.bincount(target.place, target.weight)[place]
                survey = replace(sample.take(place), units=draws, table_sampling=sample.sampling)
            rows = slice(start, start := start + len(kept))
            groups.append(Group(rows, weight / weight.sum(), len(kept) < len(members), survey))
            chosen.append(members[kept])
            weights.append(weight)
        kept = np.concatenate(chosen)
        frame, base = target.frame.iloc[target.rows[kept]], target.covariates.take(target.place[kept])
        labelled = Labelled(**vars(base), level=np.zeros_like(kept), group=group[kept])
        return cls(
            frame, labelled, np.concatenate(weights), tuple(groups), target.variables.setter(frame, base)
        )

    def moved(self, covariates: Covariates, level: int = 0) -> Labelled:
        """The rows, once a variable has been set to that level, or to a value that gives these covariates."""
        return replace(self.rows, **vars(covariates), level=np.full_like(self.rows.level, level))
