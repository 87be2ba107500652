"""What every estimator returns: a working matrix, and a way to recompute it on a resample."""

from collections.abc import Callable
from dataclasses import dataclass

from sdrbinary.core.sample import Floats, Sample
from sdrbinary.core.spectrum import Spectrum


@dataclass(frozen=True, eq=False)
class Tuning:
    """A cross-validation curve."""

    grid: Floats
    cost: Floats
    standard_error: Floats
    chosen: float


@dataclass(frozen=True, eq=False)
class WorkingFit:
    """An estimator's answer on one sample. Every field pickles, and none is an n × n array."""

    name: str
    """Which estimator ran, as the summary prints it."""
    spectrum: Spectrum
    sample: Sample
    """The rows behind `spectrum`: the whole sample, unless a note says otherwise."""
    resolve: Callable[[Floats], Spectrum]
    """The spectrum under other weights (zeros allowed) for the rows of `sample`, with tuning, features
    and solution reused."""
    at_dimension: Callable[[int], "WorkingFit"] | None = None
    """The fit for a stated d, where the working matrix depends on d."""
    max_dimension: int | None = None
    """The most directions that the estimator can give, where that is fewer than q."""
    tunings: tuple[Tuning, ...] = ()
    """The curve that chose λ; with more than two classes, one for each. Empty if λ was fixed."""
    converged: bool = True
    optimality: float = 0.0
    """The largest relative gradient norm or duality gap at which a solve stopped."""
    iterations: int = 0
    """How often the final solve checked for convergence; zero for a closed form."""
    settings: tuple[tuple[str, str], ...] = ()
    """(label, value) lines for the head of the summary."""
    notes: tuple[str, ...] = ()
    """Sentences for the foot of the summary: approximations, and causes for doubt."""

    @property
    def tuning(self) -> Tuning | None:
        """The curve, if there is just one."""
        return self.tunings[0] if len(self.tunings) == 1 else None
