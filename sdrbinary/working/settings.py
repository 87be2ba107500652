"""The options of wOPG, as the numerical core receives them: already checked."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Settings:
    """`sdrbinary.wopg` documents each field. None always means "choose from the data"."""

    loss: Any = "logistic"
    gradient: Literal["learned", "naive"] = "learned"
    lam: tuple[float, ...] | None = None
    pi: int | tuple[float, ...] = 9
    n_neighbors: int | Literal["all"] | None = None
    kernel_bandwidth: float | None = None
    smoothing_bandwidth: float | Literal["paper"] | None = None
    theta: tuple[float, ...] | None = None
    """q + 1 values: θ₀, then one for each column of the sample."""
    folds: int | None = None
    pi_weighting: bool = False
    rank: int | None = None
    tol: float | None = None
    max_iter: int | None = None
    seed: int = 0
