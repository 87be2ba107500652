"""The paper's simulation models and its real table."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sdrbinary.sample import Floats, Ints

_MODELS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "I": lambda a, b: a / (0.5 + (b + 1) ** 2),
    "II": lambda a, b: (a + 0.5) * (b - 0.5) ** 2,
    "III": lambda a, b: np.sin(a) / np.exp(b),
    "IV": lambda a, b: a * (a + b + 1),
    "V": lambda a, b: np.hypot(a, b) * np.log(np.hypot(a, b)),
}


class Simulated(NamedTuple):
    """A simulated data set, in the order of ``wopg(y, X)``, with a basis of its central subspace."""

    y: Ints
    X: Floats
    basis: Floats


def make_model(
    model: str,
    n: int = 500,
    p: int = 10,
    *,
    rotate: bool = False,
    random_state: int | np.random.Generator | None = 0,
) -> Simulated:
    """Draw y = sign{f(x) + 0.2ε} from model "I" to "V" of section 5; `rotate` turns X at random."""
    if model not in _MODELS:
        raise ValueError(f"model must be one of {', '.join(map(repr, _MODELS))}; got {model!r}.")
    if n < 1 or p < 2:
        raise ValueError(f"The models need n ≥ 1 and p ≥ 2; got n = {n}, p = {p}.")
    rng = np.random.default_rng(random_state)
    x = rng.standard_normal((n, p))
    y = np.where(_MODELS[model](x[:, 0], x[:, 1]) + 0.2 * rng.standard_normal(n) > 0, 1, -1)
    basis = np.eye(p, 2)
    if rotate:
        q, r = np.linalg.qr(rng.standard_normal((p, p)))
        rotation = q * np.sign(np.diag(r))  # the signs make it uniform
        x, basis = x @ rotation.T, rotation @ basis
    return Simulated(y, x, basis)
