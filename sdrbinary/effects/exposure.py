"""The model of an exposure with a few levels, and the weights that make each level stand for a population."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sdrbinary.core.rounding import ROUNDING
from sdrbinary.core.sample import Covariates, Floats, Ints, Mask, Sample
from sdrbinary.core.source import RowSource
from sdrbinary.inference.features import Added, joined
from sdrbinary.refine import RiskModel, control, fit_refined
from sdrbinary.working.settings import Settings


@dataclass(frozen=True, eq=False)
class Patterns:
    """Recognises rows by their values in some columns, such as the levels of a variable by their coding."""

    columns: Ints
    keys: Floats
    """A combination of those values for each pattern."""

    @staticmethod
    def _keys(values: Floats) -> Floats:
        return values @ np.random.default_rng(0).standard_normal(values.shape[1])

    @classmethod
    def of_rows(cls, rows: Covariates) -> "Patterns":
        values = joined(rows)
        return cls(np.arange(values.shape[1]), cls._keys(values))

    @classmethod
    def of_levels(cls, scenarios: Iterable[Covariates]) -> "Patterns | None":
        """From the same rows set to each level, or None if no columns of its own tell the levels apart."""
        codes, is_constant = [], np.array(True)
        for values in map(joined, scenarios):
            codes.append(values[0].copy())
            is_constant = is_constant & (np.ptp(values, axis=0) <= ROUNDING)
        columns = np.flatnonzero(is_constant & (np.ptp(codes, axis=0) > ROUNDING))
        keys = cls._keys(np.array(codes)[:, columns])
        return cls(columns, keys) if np.all(np.diff(np.sort(keys)) > 2 * ROUNDING) else None

    def __len__(self) -> int:
        return len(self.keys)

    def __call__(self, covariates: Covariates) -> Ints:
        """(n,): the first pattern that each row has, or -1."""
        q = covariates.x.shape[1]
        adjust = (
            None if covariates.adjust is None else covariates.adjust[:, self.columns[self.columns >= q] - q]
        )
        keys = self._keys(joined(Covariates(covariates.x[:, self.columns[self.columns < q]], adjust)))
        order = np.argsort(self.keys, kind="stable")
        nearest = order[np.minimum(np.searchsorted(self.keys[order], keys - ROUNDING), len(order) - 1)]
        return np.where(np.abs(self.keys[nearest] - keys) <= ROUNDING, nearest, -1)

    def indicators(self, covariates: Covariates) -> Floats:
        """(patterns, n)"""
        return (self(covariates) == np.arange(len(self))[:, None]).astype(float)

    def class_counts(self, source: RowSource) -> Floats:
        """(patterns, K): the observations of each class."""
        return np.asarray(source.sum(self._class_counts)[0])

    def _class_counts(self, block: Sample) -> tuple[Floats]:
        cells = (self(block.covariates) + 1) * block.n_classes + block.label
        counts = np.bincount(cells, block.draws, (len(self) + 1) * block.n_classes)
        return (counts.reshape(-1, block.n_classes)[1:].astype(float),)


@dataclass(frozen=True, eq=False)
class Chances:
    """The chance of each of some labels given some of the columns, from the default fit itself."""

    columns: Ints
    mean: Floats
    scale: Floats
    model: RiskModel | None
    """None if nothing foretells the labels."""
    shares: Floats
    counts: Floats
    """Of each label: its share of the weight, and its observations."""

    @classmethod
    def of(cls, rows: Sample, label: Ints, n_labels: int, allowed: Mask) -> "Chances":
        """From the `rows` whose `label` is not -1, and the `allowed` ones of their q + a columns."""
        rows, label = rows.take(label >= 0), label[label >= 0]
        share, counts = rows.weight / rows.total, np.bincount(label, rows.draws, n_labels).astype(float)
        values = joined(rows.covariates)
        mean = share @ values
        scale = np.sqrt(share @ (values - mean) ** 2)
        columns = np.flatnonzero(allowed & (scale > ROUNDING))
        mean, scale, model = mean[columns], scale[columns], None
        modelled = counts >= control.FEW
        if len(columns) and modelled.sum() > 1:
            term = np.r_[rows.term, rows.term.max() + 1 + np.arange(rows.n_adjusting)][columns]
            # Labels too rare to model are counted with the commonest.
            merged = np.where(modelled[label], label, counts.argmax())
            sample = Sample(
                (values[:, columns] - mean) / scale,
                _numbered(merged),
                rows.weight,
                _numbered(term),
                int(modelled.sum()),
                rows.units,
                None if rows.cluster is None else _numbered(rows.cluster),
            )
            fit = fit_refined(sample, Settings(), None, select=True, standardized=True)
            model = fit.risk if fit.basis.size else None
        return cls(columns, mean, scale, model, np.bincount(label, share, n_labels).astype(float), counts)

    def relative(self, covariates: Covariates) -> Floats:
        """(labels, n): each chance over the label's share, which is one where nothing foretells it."""
        ratios = np.ones((len(self.shares), len(covariates.x)))
        if self.model is not None:
            x, modelled = (
                (joined(covariates)[:, self.columns] - self.mean) / self.scale,
                self.counts >= control.FEW,
            )
            ratios[modelled] = self.model.probabilities(Covariates(x)).T / self.shares[modelled, None]
        return ratios

    def truncated(self, covariates: Covariates) -> Floats:
        """The same, but at least 1 / √count, so that no weight dominates its level (Ionides, 2008)."""
        return np.maximum(self.relative(covariates), 1 / np.sqrt(np.maximum(self.counts, 1))[:, None])

    def _log_ratios(self, covariates: Covariates) -> Floats:
        logs = np.log(self.relative(covariates))
        return logs - logs.mean(axis=0)

    def modifiers(self) -> list[Added]:
        """The log odds of the labels. An effect that varies with these is what would bias an average."""
        return [] if self.model is None else [Added.standard(self._log_ratios, len(self.shares))]


def _numbered(values: Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def resemblance(rows: Sample, target: Covariates, weight: Floats, allowed: Mask) -> Chances:
    """The chance that a row is one of `rows` (label 0) or of the `target` (label 1), with its `weight`."""

    def both(own: Floats | None, theirs: Floats | None) -> Floats | None:
        return None if own is None or theirs is None else np.concatenate([own, theirs])

    weight = weight * (weight.sum() / (weight @ weight))
    together = Sample(
        np.vstack([rows.x, target.x]),
        np.repeat([0, 1], [rows.n_rows, len(weight)]),
        np.r_[rows.weight, weight],
        rows.term,
        units=both(rows.units, np.ones(len(weight))),
        adjust=both(rows.adjust, target.adjust),
    )
    return Chances.of(together, together.label, 2, allowed)


@dataclass(frozen=True, eq=False)
class Balance:
    """Weights under which the rows at each of L levels stand for each of G groups of a population."""

    levels: Patterns
    chances: Chances
    present: Mask
    """(G, L): the levels that occur in each group. Of the treated, that is one level."""
    groups: Patterns | None
    """None if there is one group, or the groups are the levels."""
    likeness: Chances | None
    """If the population is not the table's own: its `resemblance` to the rows at the levels present."""

    def __call__(self, covariates: Covariates) -> Floats:
        """(G, L, n), zero for the rows at other levels."""
        chances = self.chances.truncated(covariates)
        density = (self.present * self.chances.shares) @ chances
        if self.groups is not None:
            density = density * self.groups.indicators(covariates)
        if self.likeness is not None:
            density = density * self.likeness.relative(covariates)[1] / self.likeness.truncated(covariates)[0]
        return density[:, None] * (self.levels.indicators(covariates) / chances)
