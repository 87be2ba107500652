"""Where to look for one more direction: cheap guesses from the residuals of a fitted model."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.refine import control
from sdrbinary.refine.model.fitting import Model
from sdrbinary.refine.model.likelihood import Local
from sdrbinary.refine.model.sets import sum_by_term
from sdrbinary.refine.model.space import Rows, over_blocks, sum_over_blocks


class Residuals:
    """What a model leaves unexplained, row by row."""

    def __init__(self, model: Model) -> None:
        data = model.data

        def of_block(rows: slice) -> tuple[Floats, ...]:
            local = Local(data, model.point, rows)
            expected = data.family.contrasts.T[:, data.sample.label[rows]] - local.residual
            return local.scores, local.weight * local.residual, local.weight * local.variance, expected

        self.model, self.sample = model, data.sample
        parts = zip(*over_blocks(len(data.sample.x), of_block), strict=True)
        self.scores, self.residual, self.variance, expected = (
            np.concatenate(part, axis=-1) for part in parts
        )
        self.surprise = np.maximum(-np.einsum("an,an->n", self.residual, expected), 0.0)
        """(n,): positive in the rows that the model gets wrong."""
        functions = np.vstack([np.ones(len(self.variance)), self.scores, expected])
        values, vectors = np.linalg.eigh((functions * self.variance) @ functions.T)
        kept = values > 1e-3 * values[-1]
        self._functions = (vectors[:, kept] / np.sqrt(values[kept])).T @ functions

    def modulated(self, rows: slice) -> Floats:
        """(any, rows): the residuals times simple functions of the scores.

        Under the model, their sums of products with any one standard variable are about independent N(0, 1).
        """
        residual = self.residual[:, rows]
        return (self._functions[:, None, rows] * residual).reshape(-1, residual.shape[1])


class Guesses:
    """Further directions within the space of `data`, which holds the directions `known`."""

    def __init__(self, residuals: Residuals, data: Rows, known: Floats) -> None:
        self.residuals, self.data, self.known = residuals, data, known
        self.dual = data.space.covariance @ known
        self.covariance = data.space.covariance - self.dual @ self.dual.T
        """Of what the known scores leave of the coordinates."""
        self.floor = np.trace(data.space.covariance) / data.space.size * np.eye(data.space.size)

    def _outside(self, rows: slice) -> Floats:
        coordinates = self.data.coordinates(rows)
        return coordinates - self.dual @ (self.known.T @ coordinates)

    def _extended(self, guess: Floats) -> Floats:
        guess = guess - self.known @ (self.dual.T @ guess)
        length = np.sqrt(np.maximum(guess @ self.data.space.covariance @ guess, 1e-300))
        return self.data.space.from_columns(
            self.data.space.to_columns(np.column_stack([self.known, guess / length]))
        )

    def _first_moments(self) -> Floats:
        def of_block(rows: slice) -> tuple[Floats]:
            return (self._outside(rows) @ self.residuals.modulated(rows).T,)

        return sum_over_blocks(len(self.data.sample.x), of_block)[0]

    def by_covariance(self) -> Floats:
        """Where a heavy ridge would point. On a wide table, `by_slope` fits the noise."""
        return self._extended(np.linalg.svd(self._first_moments(), full_matrices=False)[0][:, 0])

    def by_slope(self) -> Floats:
        """The direction that most shifts or rescales the link, by the score statistic."""
        moments = self._first_moments()
        solved = cho_solve(cho_factor(self.covariance + 1e-10 * self.floor, check_finite=False), moments)
        return self._extended(solved @ np.linalg.eigh(moments.T @ solved)[1][:, -1])

    def by_second_moments(self) -> Iterator[Floats]:
        """The residuals' principal Hessian direction; and that in which the surprising rows gather most."""
        residual, surprise = self.residuals.residual, self.residuals.surprise

        def of_block(rows: slice) -> tuple[Floats, ...]:
            outside, wrong = self._outside(rows), surprise[rows] > 0
            surprising = outside[:, wrong] * surprise[rows][wrong]
            hessians = np.array([(outside * output) @ outside.T for output in residual[:, rows]])
            return hessians, surprising.sum(axis=1), surprising @ outside[:, wrong].T

        hessians, first, second = sum_over_blocks(len(surprise), of_block)
        floor, last = 1e-6 * self.floor, [self.data.space.size - 1] * 2
        total = self.covariance + floor
        curvature = np.sum(hessians @ np.linalg.solve(total, hessians), axis=0)
        yield self._extended(eigh(curvature, total, subset_by_index=last, check_finite=False)[1][:, 0])
        if self.known.shape[1] > 0 and surprise.any():
            centre = first / surprise.sum()
            scatter = second / surprise.sum() - np.outer(centre, centre) + floor
            gathered = eigh(
                total + np.outer(centre, centre), scatter, subset_by_index=last, check_finite=False
            )
            yield self._extended(gathered[1][:, 0])


def promising_terms(residuals: Residuals, numeric: Mask) -> tuple[Ints, float]:
    """The outside terms likeliest to carry a further direction, and a z-score for all of them together.

    Each column is scored by the residuals' dependence on it and, if it is `numeric`, on its square.
    """
    sample, model, variance = residuals.sample, residuals.model, residuals.variance
    regression = (residuals.scores * sample.weight) @ sample.x / sample.total
    spread = np.sqrt(np.maximum(sample.column_variances - np.sum(regression**2, axis=0), 1e-12))
    limit = np.where(numeric, 3.0, np.inf)
    scale = np.where(numeric, spread, 1.0)

    def of_block(rows: slice) -> tuple[Floats, ...]:
        linear = np.clip((sample.x[rows] - residuals.scores[:, rows].T @ regression) / scale, -limit, limit)
        squares = linear * linear
        weights = np.vstack([residuals.modulated(rows), variance[rows] / variance.sum()])
        return weights @ linear, weights @ squares, weights[-1] @ (squares * squares), weights.sum(axis=1)

    first, second, fourth, totals = sum_over_blocks(len(variance), of_block)

    def by_term(sums: Floats, mean_square: Floats, used: Mask) -> Floats:
        score = np.sum((sums[:-1] - np.outer(totals[:-1], sums[-1])) ** 2, axis=0)
        noise = np.bincount(sample.term, used * (mean_square - sums[-1] ** 2)) + 1e-12
        return np.bincount(sample.term, used * score) / noise * np.bincount(sample.term, used)

    statistic = by_term(first, second[-1], np.ones_like(numeric)) + by_term(second, fourth, numeric)
    df = (len(first) - 1) * np.bincount(sample.term, 1 + numeric)
    outside = np.setdiff1d(np.arange(len(df)), model.space.terms)
    excess, df = (statistic - df)[outside], df[outside]
    best = np.argsort(-excess / np.sqrt(df))[: control.SCREENED]
    # A factor of many levels is costly to carry through a race, so it must show more than its price.
    best = outside[best[(df[best] <= 2 * len(first)) | (excess[best] > df[best])]]
    return best, float(excess.sum() / np.sqrt(2 * df.sum() + 1e-300))


def interacting_terms(residuals: Residuals, numeric: Mask) -> Ints:
    """The terms whose products in pairs say most about the residuals: each alone may say nothing."""
    sample = residuals.sample
    limit = np.where(numeric, 3.0, np.inf).astype(np.float32)
    scale = np.sqrt(np.where(numeric, sample.column_variances + 1e-300, 1.0))

    def of_block(rows: slice) -> tuple[Floats]:
        x = np.clip(
            (sample.x[rows] / scale).astype(np.float32), -limit, limit
        )  # a ranking needs no more digits
        return (np.array([(x.T * output) @ x for output in residuals.residual[:, rows].astype(np.float32)]),)

    sizes, squares = (
        np.bincount(sample.term),
        np.sum(sum_over_blocks(len(sample.x), of_block)[0] ** 2, axis=0),
    )
    squares = sum_by_term(squares, sample.term) / np.outer(sizes, sizes)
    pairs = np.triu(squares, 1).ravel()
    best = np.argpartition(pairs, -min(control.SCREENED, len(pairs)))[-control.SCREENED :]
    return np.unique(np.unravel_index(best, squares.shape))
