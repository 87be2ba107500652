"""Rows as points: by class or by a colour of the user's, with new rows and with names."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from sdrbinary.core.sample import Floats, Ints, Mask
from sdrbinary.reports.plots.axis import Axis
from sdrbinary.reports.plots.data import Outcome
from sdrbinary.reports.plots.style import COLOURS, GREY, axes, legend_above, literal, set_axis

_MANY = 1000
"""More points are drawn smaller and paler."""
_MOST_NAMES = 300
"""No more are tried, since no more could have room."""
_FEW_NAMES = 40
"""So few may cover other points."""
_GAP = "#BBBBBB"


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

    @property
    def places(self) -> Floats:
        return np.column_stack([axis.held(each) for axis, each in zip(self.axes, self.scores.T, strict=True)])

    def new_only(self) -> "Scatter":
        """Of points that have no colours or names."""
        new = slice(len(self.label) - self.n_new, None)
        return replace(self, scores=self.scores[new], label=self.label[new], weight=self.weight[new])

    def plot(self, ax: Any) -> Any:
        return finish(scatter_axes(self, ax, 22), self)


def _colours(ax: Any, colour: Colouring) -> Floats:
    """(m, 4), after adding their key."""
    from matplotlib import cm, colors

    is_known, name = np.isfinite(colour.values), literal(colour.name, 30)
    if colour.levels:
        palette = colors.to_rgba_array(COLOURS)
        for level, each in zip(colour.levels, palette, strict=False):
            label = f" {literal(colour.name, 14)}: " * bool(name) + f" {literal(level, 16)}"
            ax.plot([], [], "s", color=each, label=label)
        found = palette[np.where(is_known, colour.values, 0).astype(int)]
    else:
        low, high = np.quantile(colour.values[is_known], [0.01, 0.99]) if is_known.any() else (0, 1)
        scale = cm.ScalarMappable(colors.Normalize(low, high) if low < high else None, "viridis")
        found = scale.to_rgba(np.ma.masked_invalid(colour.values))
        ax.figure.colorbar(scale, ax=ax, label=name)
    return np.where(is_known[:, None], found, colors.to_rgba(_GAP))


def draw_points(ax: Any, points: Scatter, size: float) -> None:
    """Under a colour of the user's, the markers alone tell the classes apart."""
    places, many = points.places, len(points.scores) > _MANY
    usual = np.median(points.weight) if len(places) else 1.0
    area = size * (0.4 if many else 1) * np.clip(points.weight / usual, 0.25, 9)
    is_new = np.arange(len(places)) >= len(places) - points.n_new
    colours = None if points.colour is None else _colours(ax, points.colour)

    def draw(rows: Mask, own: str, marker: str, label: str, *, is_open: bool, **look: Any) -> None:
        def paint(colour: Any) -> dict[str, Any]:
            return {"facecolors": "none", "edgecolors": colour} if is_open else {"c": colour}

        if colours is not None:
            ax.scatter([], [], marker=marker, label=label, **paint(GREY))
        colour, label = (own, label) if colours is None else (colours[rows], "")
        ax.scatter(*places[rows].T, marker=marker, label=label, **paint(colour), **look)

    for k, total in enumerate(points.class_rows):
        rows, label = (points.label == k) & ~is_new, points.outcome.label(k)
        label += f"\n ({rows.sum():,} of {total:,} shown)" * bool(rows.sum() < total)
        colour, marker, _ = points.outcome.style(k)
        # A cross has less ink than an outline, so it is drawn larger and darker.
        is_cross = marker == "+"
        look = {"s": area[rows] * (1 + 0.6 * is_cross), "linewidths": 0.8 + 0.2 * is_cross}
        if rows.any():
            alpha = 0.5 + 0.25 * is_cross if many or points.n_new else 0.9
            draw(rows, colour, marker, label, is_open=not is_cross, alpha=alpha, **look)
    label = "new rows" + f" ({points.n_incomplete:,} with gaps not shown)" * bool(points.n_incomplete)
    for k in np.unique(points.label[is_new]):
        colour = "black" if k < 0 else points.outcome.style(k).colour
        look = {"s": 70 if points.n_new < 100 else 30, "edgecolors": "black", "linewidths": 0.4, "zorder": 3}
        draw(is_new & (points.label == k), colour, "*", "", is_open=False, **look)
    if points.n_new or points.n_incomplete:
        ax.scatter([], [], marker="*", color="black", label=label)


def even_legend(ax: Any) -> None:
    for handle in ax.get_legend().legend_handles:
        if hasattr(handle, "set_sizes"):
            handle.set(sizes=[30], alpha=1)


def _place_name(text: Any, taken: list[Any], avoided: Floats, heights: tuple[int, ...]) -> bool:
    """At a corner of its point, where it covers none of the boxes `taken`, and no pixel `avoided`."""
    for up, right in product(heights, (1, -1)):
        text.set(position=(3 * right, up), ha=("right", "left")[right > 0], va=("top", "bottom")[up > 0])
        box = text.get_window_extent()
        is_inside = text.axes.bbox.count_contains(box.corners()) == 4
        if is_inside and not box.padded(2).count_overlaps(taken) and not box.count_contains(avoided):
            taken.append(box)
            return True
    return False


def name_points(ax: Any, points: Scatter, lines: Floats | None = None) -> None:
    """No name covers another. New rows come first, then the outermost; rows in a crowd may go without.

    `lines` (any, 2) are further places to keep clear.
    """
    named = np.flatnonzero([bool(name) for name in points.names])
    if not len(named):
        return
    places, label = points.places, ax.get_xlabel()
    ax.set_xlabel(f"{label}\n(names)")  # the room for a count, which the layout must know of
    ax.figure.draw_without_rendering()
    pixels, is_new = ax.transData.transform(places), named >= len(places) - points.n_new
    order = np.lexsort((-np.linalg.norm(pixels[named] - pixels.mean(axis=0), axis=1), ~is_new))
    taken, n_shown = [each.get_window_extent() for each in (*ax.texts, ax.get_legend())], 0
    avoided = pixels if lines is None else np.vstack([pixels, ax.transData.transform(lines)])
    for rank, row in enumerate(named[order][:_MOST_NAMES]):
        text = ax.annotate(
            literal(points.names[row], 20), places[row], (0, 0), textcoords="offset points", fontsize=7
        )
        is_wanted = rank < _FEW_NAMES and (len(named) <= _FEW_NAMES or is_new[order[rank]])
        if _place_name(text, taken, avoided, (2, -2)) or (
            is_wanted and _place_name(text, taken, pixels[:0], (2, -2, 8, -8))
        ):
            n_shown += 1
        else:
            text.remove()
    ax.set_xlabel(label + f"\n({n_shown:,} of {len(named):,} names have room)" * (n_shown < len(named)))


def scatter_axes(points: Scatter, ax: Any, size: float) -> Any:
    """The points on their axes, without a legend or names yet."""
    ax = axes(ax)
    draw_points(ax, points, size)
    for which, axis in zip("xy", points.axes, strict=True):
        set_axis(ax, which, axis)
    if points.lanes:
        ax.set_yticks(range(len(points.lanes)), [literal(lane, 20) for lane in points.lanes])
    return ax


def finish(ax: Any, points: Scatter) -> Any:
    legend_above(ax)
    even_legend(ax)
    name_points(ax, points)
    return ax
