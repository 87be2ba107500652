"""Fisher-consistent losses L(m) of the margin m = y f(x) (sections 3.2 and 7).

Pass a name or an object as ``loss``: ``wopg(y, X, loss=LUM(a=2, c=5))``. For a loss of your own, see
`SmoothLoss`.
"""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from sdrbinary.core.sample import Floats

__all__ = [
    "LUM",
    "Exponential",
    "Hinge",
    "Logistic",
    "Loss",
    "Psi",
    "SmoothLoss",
]


@runtime_checkable
class SmoothLoss(Protocol):
    """A convex, differentiable loss that falls at zero. Any object with these two methods will do.

    Both work elementwise on an array of any shape, and leave it unchanged. An optional ``name`` attribute
    is what the summary prints::

        class SquaredHinge:
            name = "squared hinge"

            def value(self, margin):
                return np.maximum(1 - margin, 0) ** 2

            def derivatives(self, margin):
                return -2 * np.maximum(1 - margin, 0), 2.0 * (margin < 1)
    """

    def value(self, margin: Floats) -> Floats:
        """L(m)."""

    def derivatives(self, margin: Floats) -> tuple[Floats, Floats]:
        """L′(m) and L″(m). Where L′ has a kink, either side's L″ will do."""


@dataclass(frozen=True)
class Logistic:
    """log(1 + exp(−m)): wOPG-LR."""

    name = "logistic"

    def value(self, margin: Floats) -> Floats:
        return np.logaddexp(0.0, -margin)

    def derivatives(self, margin: Floats) -> tuple[Floats, Floats]:
        slope = -1.0 / (1.0 + np.exp(np.minimum(margin, 100.0)))
        return slope, slope * (-1.0 - slope)


@dataclass(frozen=True)
class Exponential:
    """exp(−m), the loss of boosting."""

    name = "exponential"

    def value(self, margin: Floats) -> Floats:
        # Only a trial step of a line search reaches the clip, and it must not overflow.
        return np.exp(-np.clip(margin, -100.0, 100.0))

    def derivatives(self, margin: Floats) -> tuple[Floats, Floats]:
        value = self.value(margin)
        return -value, value


@dataclass(frozen=True)
class LUM:
    """The large-margin unified loss (Liu, Zhang and Wu, 2011).

    It is 1 − m below m = c / (1 + c), and {a / ((1 + c) m − c + a)}^a / (1 + c) above. The defaults give
    the loss of distance-weighted discrimination.

    Parameters
    ----------
    a : float, default 1
        How fast the tail decays. It is positive.
    c : float, default 1
        From a soft classifier, at 0, towards the hinge, at infinity.
    """

    a: float = 1.0
    c: float = 1.0

    def __post_init__(self) -> None:
        if not (0 < self.a < np.inf and 0 <= self.c < np.inf):
            raise ValueError(f"LUM needs finite a > 0 and c ≥ 0; got a = {self.a}, c = {self.c}.")

    @property
    def name(self) -> str:
        return f"LUM(a={self.a:g}, c={self.c:g})"

    def value(self, margin: Floats) -> Floats:
        excess = (1 + self.c) * margin - self.c
        tail = (self.a / (self.a + np.maximum(excess, 0.0))) ** self.a
        return (tail - np.minimum(excess, 0.0)) / (1 + self.c)

    def derivatives(self, margin: Floats) -> tuple[Floats, Floats]:
        excess = (1 + self.c) * margin - self.c
        ratio = self.a / (self.a + np.maximum(excess, 0.0))
        fall = ratio ** (self.a + 1)
        return -fall, (excess >= 0) * fall * ratio * ((self.a + 1) * (1 + self.c) / self.a)


@dataclass(frozen=True)
class Hinge:
    """max(0, 1 − m): wOPG-SVM."""

    name = "hinge"

    def value(self, margin: Floats) -> Floats:
        return np.maximum(1.0 - margin, 0.0)


@dataclass(frozen=True)
class Psi:
    """min(1, max(0, 1 − m)), the truncated hinge of ψ-learning. It is not convex: fits are local minima."""

    name = "psi"

    def value(self, margin: Floats) -> Floats:
        return np.clip(1.0 - margin, 0.0, 1.0)


Loss = SmoothLoss | Hinge | Psi

_BY_NAME: dict[str, Loss] = {
    "logistic": Logistic(),
    "hinge": Hinge(),
    "exponential": Exponential(),
    "lum": LUM(),
    "psi": Psi(),
}


def loss_name(loss: Loss) -> str:
    return str(getattr(loss, "name", type(loss).__name__))


def resolve_loss(loss: Any) -> Loss:
    """The loss that a name or an object stands for."""
    if isinstance(loss, str) and loss in _BY_NAME:
        return _BY_NAME[loss]
    if isinstance(loss, Logistic | Hinge | Exponential | LUM | Psi):
        return loss
    if isinstance(loss, SmoothLoss) and not isinstance(loss, type):
        _check_smooth(loss)
        return loss
    raise ValueError(
        f"loss must be one of {', '.join(map(repr, _BY_NAME))}, or an object with the methods value(margin) "
        f"and derivatives(margin) (see sdrbinary.losses.SmoothLoss); got {loss!r}."
    )


def _check_smooth(loss: SmoothLoss) -> None:
    """A slip in a hand-written derivative would give a quietly different model, so compare differences."""
    margin, step = np.linspace(-3.0, 3.0, 14) + 0.0137, 1e-6  # off the round numbers where kinks sit
    above, below = margin + step, margin - step
    slope, curvature = loss.derivatives(margin)
    if not np.shape(slope) == np.shape(curvature) == np.shape(loss.value(margin)) == margin.shape:
        fault = "its methods must return arrays shaped like the margin"
    elif not np.allclose(slope, (loss.value(above) - loss.value(below)) / (2 * step), 1e-3, 1e-5):
        fault = "the first derivative is not the derivative of its value"
    elif not np.allclose(
        curvature, (loss.derivatives(above)[0] - loss.derivatives(below)[0]) / (2 * step), 1e-3, 1e-5
    ):
        fault = "the second derivative is not the derivative of the first"
    elif np.any(curvature < 0):
        fault = "it is not convex"
    elif not loss.derivatives(np.zeros(1))[0][0] < 0:
        fault = "it must fall at margin 0 to be Fisher consistent"
    else:
        return
    raise ValueError(f"The loss {loss_name(loss)!r} cannot be used: {fault}.")
