"""The chance of each level of an exposure, and the weights that make a level stand for a population, (E3)."""

from dataclasses import dataclass

import numpy as np

from sdrbinary.core.sample import Covariates, Floats, Ints, Sample
from sdrbinary.effects.labels import Labelled, LabelledSample, level_indicators
from sdrbinary.effects.populations import Population
from sdrbinary.inference.own_parts import SELECTION_ROWS, Regression, Selection
from sdrbinary.refine.model.family import family_of

_CALIBRATION_STEPS = 25
_CALIBRATED = 1e-4
"""Newton's method ends at a step this short, in squared standard errors."""
_RARE_CHANCE = 0.1
"""A row hardly ever has a level whose chance there is under this share of its usual one."""


@dataclass(frozen=True, eq=False)
class Propensity:
    """A logistic model of L labels on what the other predictors say of their indicators."""

    regression: Regression
    coefficients: Floats
    """(L − 1, L + 1): on those fitted values, and on the constant."""
    shares: Floats
    counts: Floats
    """(L,): of each label, its share of the weight, and its observations."""

    @classmethod
    def of(cls, selection: Selection, label: Ints, n_labels: int, terms: Ints) -> "Propensity":
        """From a `label` for each of the selection's rows, and from all terms but these."""
        rows, family = selection.rows, family_of(n_labels)
        # Half an observation keeps a label that these rows lack from having no chance at all.
        counts = np.bincount(label, rows.draws, n_labels) + 0.5
        shares = (np.bincount(label, rows.weight, n_labels) + 0.5) / (rows.total + n_labels / 2)
        indicators = ((label == np.arange(n_labels)[:, None]) - shares[:, None]) / np.sqrt(shares)[:, None]
        regression = selection.on_others(indicators, terms)
        design = np.vstack([regression(rows.covariates), np.ones(rows.n_rows)])
        coefficients = np.pad(family.predictor_of(shares)[:, None], ((0, 0), (n_labels, 0)))
        # The slopes' prior is worth a fraction of a row, which keeps them finite where labels separate.
        ridge = np.tile(np.r_[np.full(n_labels, 0.1), 1e-6], n_labels - 1)
        for _ in range(_CALIBRATION_STEPS * (len(regression.functions) > 1)):
            _, residual, variance = family.moments(coefficients @ design, label)
            score = ((residual * rows.weight) @ design.T).ravel() - ridge * coefficients.ravel()
            information = ((variance * rows.weight)[:, None] * design[:, None]) @ design.T
            step = np.linalg.solve(information.reshape(len(score), -1) + np.diag(ridge), score)
            gain = score @ step
            coefficients = coefficients + step.reshape(coefficients.shape) / (1 + np.sqrt(gain / rows.total))
            if gain < _CALIBRATED:
                break
        return cls(regression, coefficients, shares.astype(float), counts.astype(float))

    def _logs(self, rows: Covariates) -> Floats:
        eta = self.coefficients[:, :-1] @ self.regression(rows) + self.coefficients[:, -1:]
        return family_of(len(self.shares)).log_probabilities(eta) - np.log(self.shares)[:, None]

    def relative(self, rows: Covariates) -> Floats:
        """(L, n): each chance over the label's share, which is one where nothing foretells it."""
        return np.exp(self._logs(rows))

    def truncated(self, rows: Covariates) -> Floats:
        """The same, but at least 1 / √count, so that no weight dominates its level (Ionides, 2008)."""
        return np.maximum(self.relative(rows), 1 / np.sqrt(self.counts)[:, None])

    def log_odds(self, rows: Covariates) -> Floats:
        """(L, n), about their mean. An effect that varies with these is what would bias an average."""
        logs = self._logs(rows)
        return logs - logs.mean(axis=0)


@dataclass(frozen=True, eq=False)
class Shift:
    """The one combination of the predictors in which a population differs from the fitted table."""

    score: Regression
    """Its mean is zero in the table, and one in the population."""
    variance: float
    """Of the score in the table."""

    @classmethod
    def of(cls, selection: Selection, population: Population, terms: Ints) -> "Shift | None":
        """From all terms but these; or None if the two do not evidently differ."""
        own, step = selection.rows, slice(None, None, 1 + len(population.weight) // SELECTION_ROWS)
        others, weight = population.rows.take(step), population.weight[step]
        both = Sample(
            x=np.vstack([own.x, others.x]),
            label=np.repeat([0, 1], [own.n_rows, len(weight)]),
            weight=np.r_[own.weight, weight * (weight.sum() / (weight @ weight))],
            term=own.term,
            units=np.r_[own.draws, np.ones(len(weight))],
            adjust=None if others.adjust is None else np.vstack([np.asarray(own.adjust), others.adjust]),
        )
        stacked, is_other = Selection(selection.basis, both, both.weight), both.label[None].astype(float)
        regression = stacked.on_others(is_other, terms)
        if len(regression.functions) == 1:
            return None
        (fitted,) = regression(both.covariates)
        low, high = np.bincount(both.label, both.weight * fitted) / np.bincount(both.label, both.weight)
        coefficients = (regression.coefficients - low * np.eye(1, len(regression.functions))) / (high - low)
        variance = np.average(((fitted[: own.n_rows] - low) / (high - low)) ** 2, weights=own.weight)
        return cls(Regression(regression.functions, coefficients), float(variance))

    def density(self, rows: Covariates) -> Floats:
        """(n,): about the population's, relative to the table's."""
        return np.maximum(1 + self.score(rows)[0] / self.variance, 0)


@dataclass(frozen=True, eq=False)
class Balance:
    """Weights under which the rows at each level stand for the table."""

    n_levels: int
    propensity: Propensity
    """Any rows with a gap have its last label."""

    def __call__(self, rows: Labelled) -> Floats:
        """(levels, n), zero for the rows at other levels."""
        return level_indicators(self.n_levels, rows) / self.propensity.truncated(rows)[: self.n_levels]

    def efficiencies(self, sample: LabelledSample, shift: Shift | None) -> Floats:
        """(levels,): Kish's effective size of each level, as a share of its rows, for a population."""
        rows, draws = sample.covariates, sample.draws
        weights = self(rows) * sample.weight * (shift.density(rows) if shift else 1)
        counts = level_indicators(self.n_levels, rows) @ draws
        bound = counts * (weights**2 @ (1 / draws))
        return np.divide(weights.sum(axis=1) ** 2, bound, out=np.ones(self.n_levels), where=bound > 0)

    def unlikely(self, population: Population) -> Floats:
        """(levels,): the greatest share of a group's rows that hardly ever have the level."""
        is_rare = self.propensity.relative(population.rows)[: self.n_levels] < _RARE_CHANCE
        return np.max([is_rare[:, group.rows] @ group.share for group in population.groups], axis=0)
