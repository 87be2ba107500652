"""The default fit where its model is wrong: rough links, and columns as studies have them.

    python -m benchmarks.robustness

In every design the first three columns matter, and the other five do not, given those.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import sdrbinary as sdr
from benchmarks.common import print_table, replicate, replication_parser
from sdrbinary.core.sample import Floats

P, ACTIVE, TEST_ROWS = 8, 3, 4000
Recorded = Callable[[Floats, np.random.Generator], Floats]


def index(z: Floats) -> Floats:
    return z[:, :ACTIVE] @ np.array([0.7, -0.5, 0.5])


def linear(z: Floats) -> Floats:
    return 1.8 * index(z)


def coded(share: float, columns: list[int], code: float = 999.0) -> Recorded:
    def record(z: Floats, rng: np.random.Generator) -> Floats:
        return np.where(np.isin(np.arange(P), columns) & (rng.random(z.shape) < share), code, z)

    return record


def proxies(z: Floats, rng: np.random.Generator) -> Floats:
    """A skewed measure of each cause, and a needless noisy copy of it that is not skewed."""
    return np.hstack(
        [np.exp(z[:, :ACTIVE]), z[:, :ACTIVE] + z[:, ACTIVE : 2 * ACTIVE] / 2, z[:, 2 * ACTIVE :]]
    )


def two_dates(z: Floats, rng: np.random.Generator) -> Floats:
    """The first two columns matter through their small difference."""
    day = rng.uniform(0, 3650, len(z))
    return np.column_stack([day, day + 15 + 3 * z[:, 0], z[:, 2:]])


def mostly_zero(z: Floats) -> Floats:
    return np.where(z > 1.2, np.exp(z - 1), 0.0)


@dataclass(frozen=True)
class Study:
    log_odds: Callable[[Floats], Floats] = linear
    """Of the causes z, which are standard normal."""
    recorded: Recorded = lambda z, _: z
    """What the table holds."""
    d: int | None = 1
    """None where no few directions are exact."""
    n: int = 1000
    correlation: float = 0.0

    def draw(self, rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
        z = rng.standard_normal((n, P)) * np.sqrt(1 - self.correlation)
        z += rng.standard_normal((n, 1)) * np.sqrt(self.correlation)
        return 1 * (rng.random(n) < expit(self.log_odds(z))), self.recorded(z, rng)


STUDIES = {
    "linear": Study(),
    "linear, n = 150": Study(n=150),
    "3% events": Study(lambda z: linear(z) - 4.8, n=2000),
    "nearly separated": Study(lambda z: 10 * linear(z), n=500),
    "a step": Study(lambda z: 2 * np.sign(index(z) - 0.5), correlation=0.5),
    "a staircase": Study(lambda z: 1.5 * np.round(1.5 * index(z)), correlation=0.5),
    "a band": Study(lambda z: 4.0 * (np.abs(index(z)) < 0.6) - 2),
    "a sawtooth": Study(lambda z: 5 * (index(z) % 2 - 1) / 2),
    "a kink and a square": Study(lambda z: 2 * np.abs(z[:, 0] + z[:, 1]) - z[:, 2] ** 2 - 1, d=2),
    "thresholds on each cause": Study(
        lambda z: 1.5 * np.sum(z[:, :ACTIVE] > 0.3, axis=1) - 1.7, d=None, correlation=0.5
    ),
    "lognormal columns": Study(lambda z: index(np.exp(z)) - 1, lambda z, _: np.exp(z)),
    "linear in the logarithms": Study(recorded=lambda z, _: np.exp(z), d=None, correlation=0.5),
    "skewed causes with proxies": Study(recorded=proxies, d=None),
    "heavy tails": Study(lambda z: index(np.sinh(1.5 * z)), lambda z, _: np.sinh(1.5 * z)),
    "999 in needless columns": Study(recorded=coded(0.05, [4, 6])),
    "999 in a cause": Study(recorded=coded(0.04, [0])),
    "−99 in a fifth of a cause": Study(recorded=coded(0.2, [1], -99.0)),
    "typing errors": Study(recorded=lambda z, rng: z * np.where(rng.random(z.shape) < 0.003, 100, 1)),
    "scores from 1 to 5": Study(
        lambda z: linear(np.clip(z.round(), -2, 2)), lambda z, _: np.clip(z.round(), -2, 2)
    ),
    "rare indicators": Study(
        lambda z: 3 * index(1.0 * (z > 1.5)) - 1, lambda z, _: 1.0 * (z > np.r_[[1.5] * 5, [2.1] * 3])
    ),
    "mostly-zero amounts": Study(lambda z: 1.5 * index(mostly_zero(z)), lambda z, _: mostly_zero(z)),
    "near-duplicate noise": Study(
        recorded=lambda z, _: np.column_stack([z[:, :6], z[:, [0, 4]] + 0.05 * z[:, 6:]]), n=3000
    ),
    "two dates": Study(lambda z: 1.5 * z[:, 0] + z[:, 2], two_dates),
}


def trial(study: Study) -> Callable[[np.random.Generator], list[float]]:
    def run(rng: np.random.Generator) -> list[float]:
        (y, X), (y_new, X_new) = study.draw(rng, study.n), study.draw(rng, TEST_ROWS)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            fit, scale = sdr.wopg(y, X), X.std(axis=0) + 1e-12
            logistic = LogisticRegression(C=1e8, solver="newton-cholesky").fit(X / scale, y)
            risks = fit.predict(X_new)
        rejected = fit.coordinate_tests()["pvalue"].to_numpy() < 0.05
        return [
            rejected[ACTIVE:].mean(),
            rejected[:ACTIVE].mean(),
            np.nan if study.d is None else fit.d == study.d,
            log_loss(y_new, risks),
            log_loss(y_new, logistic.predict_proba(X_new / scale)),
        ]

    return run


def main() -> None:
    options = replication_parser(__doc__, replicates=60).parse_args()

    def cells(figures: Floats) -> list[str]:
        shares = [
            "" if np.isnan(share) else f"{share:.{digits}%}"
            for share, digits in zip(figures, (1, 0, 0), strict=False)
        ]
        return [*shares, *(f"{loss:.3f}" for loss in figures[3:])]

    def rows() -> Iterator[list[Any]]:
        means = []
        for key, (name, study) in enumerate(STUDIES.items()):
            means.append(replicate(options, 500 + key, trial(study)).mean(axis=0))
            yield [name, study.n, *cells(means[-1])]
        yield ["**mean**", "", *cells(np.nanmean(means, axis=0))]

    print_table("Robustness", ["design", "n", "level", "power", "d right", "log loss", "logistic's"], rows())


if __name__ == "__main__":
    main()
