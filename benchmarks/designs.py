"""Simulated designs beyond the paper's five, each with a known central subspace."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sdrbinary.core.sample import Floats
from sdrbinary.datasets import Simulated

Predictors = Callable[[np.random.Generator, int, int], Floats]


def gaussian(rng: np.random.Generator, n: int, p: int) -> Floats:
    return rng.standard_normal((n, p))


def correlated(rng: np.random.Generator, n: int, p: int) -> Floats:
    lag = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    return gaussian(rng, n, p) @ np.linalg.cholesky(0.7**lag).T


def exponential(rng: np.random.Generator, n: int, p: int) -> Floats:
    return rng.exponential(size=(n, p)) - 1


def lognormal(rng: np.random.Generator, n: int, p: int) -> Floats:
    return (rng.lognormal(size=(n, p)) - 1.65) / 1.5


def student(rng: np.random.Generator, n: int, p: int) -> Floats:
    return gaussian(rng, n, p) / np.sqrt(rng.chisquare(3, (n, 1)) / 2)


def binary(rng: np.random.Generator, n: int, p: int) -> Floats:
    return rng.choice([-1.0, 1.0], (n, p))


@dataclass(frozen=True)
class Design:
    log_odds: Callable[..., Floats]
    """Of the d indexes."""
    d: int = 2
    n: int = 600
    p: int = 12
    predictors: Predictors = gaussian
    active: int | None = None
    """How many predictors the directions use; all by default."""
    flipped: float = 0.0
    """The share of labels changed at random."""
    garbled: float = 0.0
    """The share of cells multiplied by 100 after the labels were drawn."""

    def draw(self, rng: np.random.Generator) -> Simulated:
        x = self.predictors(rng, self.n, self.p)
        active = rng.permutation(self.p)[: self.active]
        basis = np.zeros((self.p, self.d))
        if self.active is None:
            basis[active] = np.linalg.qr(rng.standard_normal((self.p, self.d)))[0]
        else:
            for k, columns in enumerate(np.array_split(active, self.d)):
                basis[columns, k] = rng.choice([-1, 1], len(columns)) / np.sqrt(len(columns))
        event = rng.random(self.n) < expit(self.log_odds(*(x @ basis).T))
        event ^= rng.random(self.n) < self.flipped
        x[rng.random(x.shape) < self.garbled] *= 100
        return Simulated(event.astype(np.intp), x, basis)


def parabola(a: Floats, b: Floats) -> Floats:
    return 2 * a + 1.5 * (b**2 - 1)


DESIGNS = {
    "correlated, ρ = 0.7": Design(parabola, predictors=correlated),
    "skewed, exponential": Design(lambda a, b: a + 2 * a * b, predictors=exponential),
    "skewed, lognormal": Design(parabola, predictors=lognormal),
    "heavy tails, t₃": Design(lambda a, b: 3 * np.tanh(2 * a) + 3 * np.abs(b) - 2, predictors=student),
    "gross errors in 0.3% of cells": Design(parabola, garbled=0.003),
    "binary predictors": Design(lambda a, b: 2 * a + 3 * np.cos(2 * b), predictors=binary),
    "d = 1, linear": Design(lambda a: 1.5 * a, d=1),
    "d = 1, periodic": Design(lambda a: 3 * np.sin(2.5 * a), d=1),
    "d = 3": Design(lambda a, b, c: 2 * a + 2.5 * b * c, d=3),
    "exclusive or": Design(lambda a, b: 3 * np.tanh(3 * a) * np.tanh(3 * b)),
    "3 active of 10, linear": Design(lambda a: 2 * a, d=1, p=10, active=3),
    "4 active of 100": Design(parabola, p=100, active=4),
    "4 active of 100, correlated": Design(parabola, p=100, active=4, predictors=correlated),
    "4 active of 100, product": Design(lambda a, b: 3 * a * b, p=100, active=4),
    "6 active of 100, d = 3": Design(lambda a, b, c: 2 * a + 2.5 * b * c, d=3, n=1000, p=100, active=6),
    "16 active of 100": Design(lambda a, b: 2 * parabola(a, b), n=1000, p=100, active=16),
    "3 active of 300, n = 150": Design(lambda a: 4 * a, d=1, n=150, p=300, active=3),
    "60 weak predictors": Design(lambda a: 2 * a, d=1, p=60),
    "3% events": Design(lambda a, b: 2 * a + b**2 - 7, n=3000),
    "10% of labels flipped": Design(lambda a, b: 2.5 * parabola(a, b), flipped=0.1),
}
