"""The classifiers that validation sets beside a fit. Each tunes itself on folds of its training rows."""

from itertools import product

import numpy as np

from sdrbinary.core.folds import dealt_shares
from sdrbinary.core.sample import Covariates, Floats, Sample
from sdrbinary.core.spectrum import Spectrum

_FOLDS = 4
_TALL_ROWS = 10_000
"""Past this many rows, one fold is enough to tune on."""
_PENALTIES = 10.0 ** np.arange(5, -4.1, -0.5)
_DEPTHS = (2, 5)
_RATE = 0.15
_MOST_ROUNDS = 400
_PATIENCE = 10
"""Boosting stops when this many rounds have gained under a thousandth of the first held-out log loss."""
_ALL_COLUMNS = 30
"""Of more columns than this, each tree sees a random part: the geometric mean of the two numbers."""
_SMALL_ROUND = 20_000
"""If the trees of one round read more cells than this, boosting tunes on two folds."""


def _held_out_weights(sample: Sample, rng: np.random.Generator) -> Floats:
    """(folds, n): of the inner folds that leave every class some rows to train on."""
    held = [share * sample.weight for share in dealt_shares(sample, _FOLDS, rng) if share.any()]
    held = [out for out in held if np.bincount(sample.label, sample.weight - out).all()]
    return np.array(held[: 1 if len(sample.label) > _TALL_ROWS else None])


def _normalised(scores: Floats) -> Floats:
    """The log risks of (fits, K, rows) scores."""
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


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
        self.penalised = np.arange(self.design.shape[1]) < len(principal.values)
        self.happened = sample.label == np.arange(sample.n_classes)[:, None]
        self.spread = np.outer(
            sample.class_shares * (1 - sample.class_shares), sample.weight @ self.design**2
        )

    def _design(self, rows: Covariates) -> Floats:
        return np.column_stack(
            [rows.x @ self.axes, _columns(rows)[:, len(self.axes) :], np.ones(len(rows.x))]
        )

    @staticmethod
    def _log_risks(design: Floats, offset: Floats | None, coefficients: Floats) -> Floats:
        """(fits, K, rows)"""
        linear = (coefficients.reshape(-1, design.shape[1]) @ design.T).reshape(*coefficients.shape[:2], -1)
        if offset is not None:
            linear[:, 1] += offset
        return _normalised(linear)

    def solve(self, weights: Floats, penalty: float, start: Floats | None = None) -> Floats:
        """(fits, K, columns), for each row of `weights` (fits, n). One search serves them all.

        The coefficients that are not shrunk get the least penalty, which keeps them finite.
        """
        from scipy.optimize import minimize

        ridge = np.where(self.penalised, penalty, _PENALTIES[-1])
        unit = (self.spread + ridge) ** -0.5  # about the Hessian's diagonal, as the columns are orthogonal
        happened, shape = self.happened * weights[:, None], (len(weights), *unit.shape)

        def objective(scaled: Floats) -> tuple[float, Floats]:
            coefficients = scaled.reshape(shape) * unit
            log_risks = self._log_risks(self.design, self.sample.offset, coefficients)
            residuals = (weights[:, None] * np.exp(log_risks) - happened).reshape(-1, len(self.design))
            gradient = (residuals @ self.design).reshape(shape) + ridge * coefficients
            value = np.sum(ridge * coefficients**2) / 2 - np.vdot(happened, log_risks)
            return value, (gradient * unit).ravel()

        first = np.zeros(shape) if start is None else start / unit
        # The gradient is in standard errors, so a search that only ranks penalties can stop early.
        options = {"gtol": 1e-3 if len(weights) == 1 else 2e-2, "ftol": 1e-9}
        return (
            minimize(objective, first.ravel(), jac=True, method="L-BFGS-B", options=options).x.reshape(shape)
            * unit
        )

    def loss(self, coefficients: Floats, weights: Floats) -> float:
        log_risks = self._log_risks(self.design, self.sample.offset, coefficients)
        return float(-np.vdot(self.happened * weights[:, None], log_risks))

    def risks(self, coefficients: Floats, rows: Covariates) -> Floats:
        return np.exp(self._log_risks(self._design(rows), rows.offset, coefficients)[0]).T


def logistic_risks(sample: Sample, rows: Covariates, rng: np.random.Generator) -> Floats:
    """(rows, K), at the penalty with the least held-out log loss."""
    model, held = Ridge(sample), _held_out_weights(sample, rng)
    fits, best, least = None, (_PENALTIES[0], None), np.inf
    for penalty in _PENALTIES if len(held) else ():
        fits = model.solve(sample.weight - held, penalty, fits)
        if (loss := model.loss(fits, held)) < least:
            best, least = (penalty, fits.mean(axis=0, keepdims=True)), loss
        elif loss > 1.05 * least or penalty < best[0] / 50:
            break
    return model.risks(model.solve(sample.weight[None], *best), rows)


def _n_seen(n_columns: int) -> int:
    return min(n_columns, int(np.sqrt(_ALL_COLUMNS * n_columns)))


class _Booster:
    """A boosted model for each inner fold. The trees score the new rows as they grow, so none is kept."""

    def __init__(self, sample: Sample, rows: Covariates, held: Floats) -> None:
        from sdrbinary.validation.trees import binned

        self.n_known, n_classes = sample.n_rows, sample.n_classes
        self.bins, self.sizes = binned(np.vstack([_columns(sample.covariates), _columns(rows)]), self.n_known)
        self.weights, self.happened = sample.weight - held, sample.label == np.arange(n_classes)[:, None]
        self.tested = self.happened * held[:, None]
        is_trained = np.pad(self.weights > 0, ((0, 0), (0, len(rows.x))))
        self.orders, self.n_trained = np.argsort(~is_trained, axis=1, kind="stable"), is_trained.sum(axis=1)
        # Of two classes, the first keeps a score of zero.
        self.grown = range(int(n_classes == 2), n_classes)
        self.start = np.log(self.weights @ self.happened.T)[:, :, None] + np.zeros(self.bins.shape[1])
        if sample.offset is not None and rows.offset is not None:
            self.start[:, 1] += np.r_[sample.offset, rows.offset] - np.average(
                sample.offset, weights=sample.weight
            )

    def run(self, depth: int, rng: np.random.Generator) -> tuple[float, Floats]:
        """The least held-out log loss of any round, and the scores (folds, K, new rows) after that round."""
        from sdrbinary.validation.trees import add_tree

        scores, n_columns, losses = self.start.copy(), len(self.bins), [np.inf]
        leaf, n_seen = int(np.clip(self.n_known // 30, 1, 20)), _n_seen(n_columns)
        columns, slopes = np.arange(n_columns), np.empty((*self.tested.shape, 2))
        log_risks = _normalised(scores[:, :, : self.n_known])
        for _ in range(_MOST_ROUNDS):
            risks = np.exp(log_risks)
            slopes[..., 0] = self.weights[:, None] * (risks - self.happened)
            slopes[..., 1] = self.weights[:, None] * risks * (1 - risks)
            for fold, k in product(range(len(scores)), self.grown):
                if n_seen < n_columns:
                    columns = rng.choice(n_columns, n_seen, replace=False)
                rows = self.orders[fold], self.n_trained[fold], slopes[fold, k]
                add_tree(self.bins, self.sizes, columns, *rows, depth, leaf, _RATE, scores[fold, k])
            log_risks = _normalised(scores[:, :, : self.n_known])
            if (loss := float(-np.vdot(self.tested, log_risks))) < losses[-1]:
                best = scores[:, :, self.n_known :].copy()
            losses.append(min(loss, losses[-1]))
            if len(losses) > _PATIENCE and losses[-_PATIENCE - 1] - losses[-1] < 1e-3 * losses[1]:
                break
        return losses[-1], best


def boosting_risks(sample: Sample, rows: Covariates, rng: np.random.Generator) -> Floats:
    """(rows, K): the mean of the inner folds' models, at the best depth and number of rounds."""
    if not len(held := _held_out_weights(sample, rng)):
        return np.tile(sample.class_shares, (len(rows.x), 1))
    cells = sample.n_rows * _n_seen(sample.x.shape[1]) * (1 if sample.n_classes == 2 else sample.n_classes)
    booster = _Booster(sample, rows, held[: 2 if cells > _SMALL_ROUND else None])
    scores = min((booster.run(depth, rng) for depth in _DEPTHS), key=lambda outcome: outcome[0])[1]
    return np.exp(_normalised(scores)).mean(axis=0).T
