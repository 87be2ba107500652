"""What each plot shows, as arrays and text. Python and R draw from these same records."""

from dataclasses import dataclass, replace

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.formats.labels import shortened
from sdrbinary.formats.numbers import quantiles
from sdrbinary.inference.margins import Estimates
from sdrbinary.reports.plots.axis import Axis

ALPHA = 0.05
"""Of every band and interval that is drawn."""
LONGEST_MARK = 32
LEVEL_ARRAYS = ("log_odds", "errors", "lower", "upper")
_CHARACTER = 0.0108
_ROWS_IN_A_GROUP = 20
_MOST_STABLE_TERMS = 30


@dataclass(frozen=True)
class Message:
    """In place of a plot that has nothing to show."""

    text: str


@dataclass(frozen=True)
class Outcome:
    response: str
    classes: tuple[str, ...]

    @property
    def shown(self) -> range:
        """The classes whose risks are drawn: the event alone, or all of more than two."""
        return range(int(len(self.classes) == 2), len(self.classes))


@dataclass(frozen=True, eq=False)
class Band:
    """(m, K) risks, with their limits if the fit has any."""

    risk: Floats
    lower: Floats | None = None
    upper: Floats | None = None

    @classmethod
    def of(cls, estimates: Estimates) -> "Band":
        return cls(estimates.value, *estimates.interval(ALPHA))


@dataclass(frozen=True, eq=False)
class Groups:
    """Observed rates in g groups of about equal weight."""

    centres: Floats
    """(g,)"""
    rates: Floats
    """(g, columns)"""
    sizes: Floats
    """(g,): the sums of the weights."""

    @classmethod
    def along(cls, position: Floats, outcomes: Floats, weight: Floats, most: int = 20) -> "Groups":
        """`outcomes` is (n, columns) of 0 and 1. Rows at one position stay together."""
        values, place = np.unique(position, return_inverse=True)
        mass = np.bincount(place, weight)
        n_groups = int(np.clip(mass.sum() / _ROWS_IN_A_GROUP, 4, most))
        quantile = (np.cumsum(mass) - mass / 2) / mass.sum()
        group = np.unique((n_groups * quantile).astype(int), return_inverse=True)[1]
        sizes = np.bincount(group, mass).astype(float)
        events = np.column_stack([np.bincount(group[place], weight * column) for column in outcomes.T])
        return cls(np.bincount(group, mass * values) / sizes, events / sizes[:, None], sizes)


@dataclass(frozen=True, eq=False)
class Colouring:
    name: str
    values: Floats
    """(m,): numbers, or places among the `levels`. NaN is a gap."""
    levels: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Scatter:
    """The first two scores of m rows. Those beyond an axis are drawn at its end."""

    outcome: Outcome
    axes: tuple[Axis, Axis]
    scores: Floats
    label: Ints
    weight: Floats
    class_rows: Ints
    """(K,): the distinct rows of each class, of which fewer may be shown."""
    n_new: int = 0
    """So many of the last rows are new. The `label` of one is negative if its class is not known."""
    n_incomplete: int = 0
    """Further new rows, which have no scores."""
    colour: Colouring | None = None
    names: tuple[str, ...] = ()
    """One for each row, if any is named."""
    lanes: tuple[str, ...] = ()
    """The ticks 0, 1, ... of the second axis, if it holds the classes and no score."""

    def new_only(self) -> "Scatter":
        """Of points that have no colours or names."""
        new = slice(len(self.label) - self.n_new, None)
        return replace(self, scores=self.scores[new], label=self.label[new], weight=self.weight[new])


@dataclass(frozen=True, eq=False)
class Biplot:
    """The points, with arrows for k columns."""

    points: Scatter
    names: tuple[str, ...]
    correlations: Floats
    """(k, 2): with the two axes."""
    used: Mask
    """(k,): whether the fit uses each."""
    centre: Floats
    radius: Floats
    """(2,) each, as the axes place their values: the arrows' start, and the length of a correlation of 1."""


@dataclass(frozen=True, eq=False)
class TermPath:
    """The terms in their order of entry, and the share of the fit's gain that those so far keep."""

    terms: tuple[str, ...]
    kept: Floats


@dataclass(frozen=True, eq=False)
class Histograms:
    """The only score."""

    outcome: Outcome
    axis: Axis
    edges: Floats
    shares: Floats
    """(bins, K): of each class."""


@dataclass(frozen=True, eq=False)
class LinkCurve:
    outcome: Outcome
    axis: Axis
    grid: Floats
    band: Band
    observed: Groups | None
    """None if adjusting terms or an offset make the rows' rates incomparable with the curve."""
    points: Scatter | None = None
    """Rows that the user asked to see, on the curve."""


@dataclass(frozen=True, eq=False)
class LinkSurface:
    points: Scatter
    first: Floats
    """(a,)"""
    second: Floats
    """(b,)"""
    band: Band
    """(b × a, K), with `first` varying fastest. It is NaN where no row is near."""

    @property
    def levels(self) -> Floats:
        """Of the event's risk. They reach one if any risk is over a half."""
        top = np.nanmax(self.band.risk[:, 1])
        ticks = Axis("", 0.0, 1.0 if top > 0.5 else top).ticks(10)
        return ticks if ticks[-1] >= top else np.append(ticks, ticks[-1] + ticks[1])


@dataclass(frozen=True, eq=False)
class Loadings:
    """The leading rows and directions. The limits are NaN where a column is dropped."""

    names: tuple[str, ...]
    loadings: Floats
    lower: Floats
    upper: Floats
    n_columns: int
    d: int


@dataclass(frozen=True, eq=False)
class Scree:
    eigenvalues: Floats
    d: int


@dataclass(frozen=True, eq=False)
class Evidence:
    evidence: dict[int, float]
    d: int
    given: bool


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """A curve for each label: the λ tried, the mean cost, its standard error, and the λ chosen."""

    curves: dict[str, tuple[Floats, Floats, Floats, float]]


@dataclass(frozen=True, eq=False)
class EffectCurve:
    """The mean risk with one variable set to each of m values."""

    outcome: Outcome
    name: str
    values: Floats | tuple[str, ...]
    """Numbers, or the levels of a factor."""
    band: Band
    quantiles: Floats
    """Of a numeric variable, for a rug."""


@dataclass(frozen=True, eq=False)
class TransformCurves:
    """For the columns that bend most: their knots and the transforms there, on the standardised scale."""

    curves: dict[str, tuple[Floats, Floats]]
    n_curves: int


def percentiles(axis: Axis, values: Floats, weight: Floats) -> Floats:
    """Those that lie on the axis, for a rug."""
    found = quantiles(values, weight, np.arange(1, 100) / 100)
    return found[axis.held(found) == found]


@dataclass(frozen=True, eq=False)
class Panel:
    """One part of the model, at m values."""

    title: str
    meaning: str
    axis: Axis
    grid: Floats
    log_odds: Floats
    lower: Floats
    upper: Floats
    """(m, K − 1) each: against the first class."""
    slices: dict[str, Floats]
    """(m,) each: the same at other values of a second index."""
    quantiles: Floats


@dataclass(frozen=True, eq=False)
class LevelEffects:
    """What each level of a factor adds to the log odds, against the first of them."""

    name: str
    """It is empty for the table of the additive numbers, each of whose rows is a change in one of them."""
    levels: tuple[str, ...]
    log_odds: Floats
    errors: Floats
    lower: Floats
    upper: Floats
    """(levels, K − 1) each."""
    n_omitted: int = 0
    is_in_index: bool = False

    @property
    def limits(self) -> tuple[float, float]:
        """Of its axis. The interval of a very rare level is cut off, or it would flatten the others."""
        reach = self.upper - self.log_odds
        room = 1.5 * np.quantile(reach[reach > 0] if reach.any() else 0.0, 0.75)
        lower = min(max(self.lower.min(), self.log_odds.min() - room), 0.0)
        upper = max(min(self.upper.max(), self.log_odds.max() + room), 0.0)
        margin = 0.05 * (upper - lower) or 1.0
        return float(lower - margin), float(upper + margin)

    def labelled(self, longest: int = 200) -> "LevelEffects":
        """With the factor's name in each row, to stand among others. Two levels need only one row."""
        if not self.name:
            return self
        levels = tuple(f"{shortened(self.name, longest)}: {level}" for level in self.levels)
        if len(levels) > 2 or self.n_omitted:
            return replace(self, levels=levels)
        return replace(self._rows([-1]), levels=(f"{levels[-1]} vs {self.levels[0]}",))

    def _rows(self, kept: Ints | list[int]) -> "LevelEffects":
        arrays = {name: getattr(self, name)[kept] for name in LEVEL_ARRAYS}
        return replace(self, levels=tuple(self.levels[k] for k in kept), **arrays)

    def shortened(self, most: int) -> "LevelEffects":
        """With the reference, and the levels that differ from it most surely."""
        if len(self.levels) <= most:
            return self
        sureness = np.abs(self.log_odds / np.where(self.errors > 0, self.errors, 1.0)).max(axis=1)
        sureness[0] = np.inf if self.name else sureness[0]
        kept = np.sort(np.argsort(-sureness, kind="stable")[:most])
        return replace(self._rows(kept), n_omitted=len(self.levels) - most)


@dataclass(frozen=True, eq=False)
class TermPanels:
    title: str
    series: tuple[str, ...]
    """The classes but the first."""
    panels: tuple[Panel, ...]
    factors: tuple[LevelEffects, ...] = ()

    @property
    def limits(self) -> tuple[float, float]:
        """Of the vertical axes. A band that flares in a tail is cut off, or it would flatten every curve."""
        if not self.panels:
            return -1.0, 1.0
        lines = np.concatenate([np.ravel(v) for p in self.panels for v in (p.log_odds, *p.slices.values())])
        bands = np.concatenate([np.ravel(v) for p in self.panels for v in (p.lower, p.upper)])
        room = np.ptp(lines) / 2 or 1.0
        lower = min(lines.min(), max(bands.min(), lines.min() - room))
        upper = max(lines.max(), min(bands.max(), lines.max() + room))
        return float(lower - room / 8), float(upper + room / 8)


def mark_width(label: str) -> float:
    """That of a mark's label, with a space, on a nomogram of width one. A longer one is cut when drawn."""
    return _CHARACTER * (min(len(label), LONGEST_MARK) + 1)


@dataclass(frozen=True, eq=False)
class Ruler:
    """One line of a nomogram, whose width runs from 0 to 1."""

    label: str
    ends: tuple[float, float]
    places: Floats
    labels: tuple[str, ...]
    below: Mask
    """Whether each mark is written below the line."""
    is_scale: bool = False
    """Whether it holds points or risks, and not a predictor."""
    is_stacked: bool = False
    """Whether each mark has a line of its own, from the top down, with its label at the right."""
    curve: Floats | None = None
    """(any, 2): the graph of a number through such marks, as places and lines counted from zero."""

    @property
    def label_ends(self) -> Floats:
        halves = np.array([mark_width(label) / 2 for label in self.labels])
        if self.is_stacked:
            return np.array([self.ends[0], self.ends[1] + 2 * halves.max()])
        return np.r_[self.places - halves, self.places + halves]


@dataclass(frozen=True, eq=False)
class Nomogram:
    rulers: tuple[Ruler, ...]
    advice: str

    @property
    def limits(self) -> tuple[float, float]:
        """Of its width, with room for the labels that hang over either end."""
        ends = np.concatenate([ruler.label_ends for ruler in self.rulers])
        return float(ends.min() - 0.02), float(ends.max() + 0.01)


@dataclass(frozen=True, eq=False)
class StabilityRecord:
    """A fit with t terms, and its refits."""

    terms: tuple[str, ...]
    d: int
    d_given: bool
    in_fit: Mask
    curve_in_fit: Mask
    """(t,): whether the fit uses each term, and whether it gives it a curve."""
    dimensions: Ints
    """(refits,)"""
    selected: Floats
    smoothed: Floats
    """(t,): the shares of the refits that do."""
    distances: Floats
    """(refits,)"""
    share: float
    unit: str
    """Each refit has that share of these."""

    @property
    def dimension_shares(self) -> dict[int, float]:
        """The fit's own d is among them, even if no refit has it."""
        every = np.union1d(self.dimensions, [self.d]).tolist()
        return {d: float(np.mean(self.dimensions == d)) for d in every}

    @property
    def shown(self) -> Ints:
        """The fit's own terms and then the others, each from the most used down."""
        return np.lexsort((-self.selected, ~self.in_fit))[:_MOST_STABLE_TERMS]

    @property
    def headline(self) -> str:
        kept = "as given" if self.d_given else f"in {self.dimension_shares[self.d]:.0%}"
        return f"d = {self.d} {kept}; median distance {np.median(self.distances):.2f}"
