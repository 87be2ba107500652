"""The classifiers that validation sets beside a fit. Each tunes itself on folds of its training rows."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from sdrbinary.core.folds import dealt_shares
from sdrbinary.core.sample import Covariates, Floats, Sample
from sdrbinary.core.spectrum import Spectrum

_FOLDS = 4
_TALL_ROWS = 10_000
"""Past this many rows, one fold is enough to tune on."""
_PENALTIES = 10.0 ** np.arange(5, -4.1, -0.5)
_DEPTHS = (2, 5)
_ROUNDS = (50, 150, 450)
"""Boosting goes on to the next of these while the last quarter of its rounds gained a hundredth."""


def _held_out_weights(sample: Sample, rng: np.random.Generator) -> list[Floats]:
    """Of the inner folds that leave every class some rows to train on."""
    held = [share * sample.weight for share in dealt_shares(sample, _FOLDS, rng) if share.any()]
    held = [out for out in held if np.bincount(sample.label, sample.weight - out).all()]
    return held[: 1 if len(sample.label) > _TALL_ROWS else None]


def _columns(rows: Covariates) -> Floats:
    return rows.x if rows.adjust is None else np.hstack([rows.x, rows.adjust])


class Ridge:
    """Multinomial regression on standardised columns, with the penalty ‖β‖² / 2 over the classes' slopes.

    scikit-learn's has no offset, and would shrink the adjusting terms.
    """

    def __init__(self, sample: Sample) -> None:
        scale = np.sqrt(sample.column_variances)
        principal = Spectrum.of_factor(sample.x / scale * np.sqrt(sample.weight)[:, None])
        self.sample, self.axes = sample, principal.vectors / scale[:, None]
        self.design = self._design(sample.covariates)
        self.penalised = (np.arange(self.design.shape[1]) < len(principal.values))[:, None]
        self.spread = (
            (sample.weight @ self.design**2)[:, None] * sample.class_shares * (1 - sample.class_shares)
        )

    def _design(self, rows: Covariates) -> Floats:
        return np.column_stack(
            [rows.x @ self.axes, _columns(rows)[:, len(self.axes) :], np.ones(len(rows.x))]
        )

    @staticmethod
    def _log_risks(design: Floats, offset: Floats | None, coefficients: Floats) -> Floats:
        linear = coefficients.T @ design.T
        if offset is not None:
            linear[1] += offset
        return log_softmax(linear, axis=0)

    def solve(self, weight: Floats, penalty: float, start: Floats | None = None) -> Floats:
        """(columns, K). The other coefficients get the least penalty, which keeps them finite."""
        from scipy.optimize import minimize

        ridge = np.where(self.penalised, penalty, _PENALTIES[-1])
        unit = (self.spread + ridge) ** -0.5  # about the Hessian's diagonal, as the columns are orthogonal
        happened = (self.sample.label == np.arange(self.sample.n_classes)[:, None]) * weight

        def objective(scaled: Floats) -> tuple[float, Floats]:
            coefficients = scaled.reshape(unit.shape) * unit
            log_risks = self._log_risks(self.design, self.sample.offset, coefficients)
            gradient = ((weight * np.exp(log_risks) - happened) @ self.design).T + ridge * coefficients
            value = np.sum(ridge * coefficients**2) / 2 - np.vdot(happened, log_risks)
            return value, (gradient * unit).ravel()

        first = np.zeros(unit.size) if start is None else (start / unit).ravel()
        found = minimize(objective, first, jac=True, method="L-BFGS-B", options={"gtol": 1e-3, "ftol": 1e-9})
        return found.x.reshape(unit.shape) * unit

    def loss(self, coefficients: Floats, weight: Floats) -> float:
        log_risks = self._log_risks(self.design, self.sample.offset, coefficients)
        return float(-weight @ log_risks[self.sample.label, np.arange(len(weight))])

    def risks(self, coefficients: Floats, rows: Covariates) -> Floats:
        return np.exp(self._log_risks(self._design(rows), rows.offset, coefficients)).T


def logistic_risks(sample: Sample, rows: Covariates, rng: np.random.Generator) -> Floats:
    """(rows, K), at the penalty with the least held-out log loss."""
    model, held = Ridge(sample), _held_out_weights(sample, rng)
    fits: list[Any] = [None] * len(held)
    losses: list[float] = []
    for penalty in _PENALTIES:
        fits = [model.solve(sample.weight - out, penalty, fit) for out, fit in zip(held, fits, strict=True)]
        losses.append(sum(model.loss(fit, out) for out, fit in zip(held, fits, strict=True)))
        if losses[-1] > 1.05 * min(losses):
            break
    return model.risks(model.solve(sample.weight, _PENALTIES[np.argmin(losses)]), rows)


def _tree_columns(rows: Covariates) -> Floats:
    """scikit-learn's boosting takes no offset, so it gets it as one more column."""
    return _columns(rows) if rows.offset is None else np.column_stack([_columns(rows), rows.offset])


def _stages(model: Any, x: Floats) -> Iterator[Floats]:
    """The log risks after each round."""
    for raw in model.staged_decision_function(x):
        yield raw if raw.ndim == 2 and raw.shape[1] > 1 else np.column_stack([np.zeros(len(raw)), raw])


def _boosted(sample: Sample, held: list[Floats], depth: int) -> tuple[float, int, list[Any]]:
    """The least held-out log loss, the number of rounds that gives it, and a model for each fold."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    x, leaf = _tree_columns(sample.covariates), int(np.clip(len(sample.label) // 30, 1, 20))
    options = {"max_depth": depth, "min_samples_leaf": leaf, "l2_regularization": 1.0, "random_state": 0}
    if sample.n_classes > 2:  # each round grows a tree for every class
        held, options["learning_rate"] = held[:2], 0.2
    models = [HistGradientBoostingClassifier(early_stopping=False, warm_start=True, **options) for _ in held]
    for rounds in _ROUNDS:
        losses = np.zeros(rounds)
        for model, out in zip(models, held, strict=True):
            train, test = sample.weight > out, out > 0
            weight = (sample.weight - out)[train]
            model.set_params(max_iter=rounds)
            model.fit(x[train], sample.label[train], None if (weight == 1).all() else weight)
            own = np.arange(test.sum()), sample.label[test]
            losses -= [out[test] @ log_softmax(raw, axis=1)[own] for raw in _stages(model, x[test])]
        if losses[-1] > 0.99 * losses[: rounds * 3 // 4].min():
            break
    return float(losses.min()), int(np.argmin(losses)) + 1, models


def boosting_risks(sample: Sample, rows: Covariates, rng: np.random.Generator) -> Floats:
    """(rows, K): the mean of the inner folds' models, at the best depth and number of rounds."""
    import sklearn.ensemble  # noqa: F401  (its OpenMP must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    if not (held := _held_out_weights(sample, rng)):
        return np.tile(sample.class_shares, (len(rows.x), 1))
    with ThreadpoolController().select(user_api="openmp").limit(limits=1):
        _, rounds, models = min((_boosted(sample, held, depth) for depth in _DEPTHS), key=lambda fit: fit[0])
        last = [next(islice(_stages(model, _tree_columns(rows)), rounds - 1, None)) for model in models]
    return softmax(last, axis=2).mean(axis=0)
