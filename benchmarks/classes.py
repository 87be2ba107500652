"""Several classes: designs with curved boundaries, rotated among the first eight columns.

python -m benchmarks.classes
"""

from collections.abc import Callable
from functools import partial

import numpy as np

import sdrbinary as sdr
from benchmarks.common import Figures, Generator, rejected, run_trials
from sdrbinary.core.sample import Floats
from sdrbinary.datasets import Simulated

N, P, ACTIVE = 1000, 12, 8
DESIGNS: dict[str, tuple[int, Callable[..., list[Floats]]]] = {
    "bands that recur, 3 classes": (1, lambda a: [3 * np.cos(2.5 * a + shift) for shift in (0, 2.1, 4.2)]),
    "a spiral, 3 classes": (
        2,
        lambda a, b: [4 * np.cos(np.arctan2(b, a) + 2.5 * np.hypot(a, b) + shift) for shift in (0, 2.1, 4.2)],
    ),
    "rings, 3 classes": (
        2,
        lambda a, b: [6 * k * np.hypot(a, b) - cut for k, cut in enumerate((0, 5.4, 14.4))],
    ),
    "a curved grid, 4 classes": (
        2,
        lambda a, b: [
            2.5 * (s * (a + np.sin(2 * b)) + t * (b**2 - 0.7 + a / 2)) for s in (-1, 1) for t in (-1, 1)
        ],
    ),
    "saddles, 5 classes": (
        3,
        lambda a, b, c: [0 * a, 3 * a * b, 3 * b * c - 1, 3 * np.sin(2 * c), 2 * a**2 - 3],
    ),
}
"""By name: d, and each class's log odds along the directions."""


def draw(design: str, rng: Generator, n: int = N, p: int = P) -> Simulated:
    d, log_odds = DESIGNS[design]
    X, basis = rng.standard_normal((n, p)), np.zeros((p, d))
    basis[:ACTIVE] = np.linalg.qr(rng.standard_normal((ACTIVE, d)))[0]
    logits = np.array(log_odds(*(X @ basis).T))
    return Simulated(np.argmax(logits + rng.gumbel(size=logits.shape), axis=0), X, basis)


def trial(design: str, rng: Generator) -> Figures:
    y, X, basis = draw(design, rng)
    fit, d = sdr.wopg(y, X), basis.shape[1]
    given = fit if fit.d == d else fit.with_dimension(d)
    return {
        "error": sdr.subspace_distance(given.params, basis),
        "best of SIR, SAVE and DR": min(
            sdr.subspace_distance(rival(y, X, d=d).params, basis) for rival in (sdr.sir, sdr.save, sdr.dr)
        ),
        "d right": fit.d == d,
        "noise is rejected": rejected(fit, slice(ACTIVE, None)),
    }


if __name__ == "__main__":
    run_trials(__doc__, "Several classes", {name: (partial(trial, name), 1) for name in DESIGNS}, 800, 40)
