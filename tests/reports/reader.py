"""What a reader does with a figure: reads a nomogram with a ruler, and looks for labels that collide."""

from itertools import combinations

import numpy as np


def _lines(chart):
    """(name, is_scale, stretches), where a stretch holds the marks of a line and of its overflow."""
    lines = []
    for ruler in chart.rulers:
        if ruler.label not in ("", "(continued)"):
            lines.append((ruler.label, ruler.is_scale, []))
        if ruler.label:
            lines[-1][2].append([])
        lines[-1][2][-1] += zip(ruler.labels, ruler.places, strict=True)
    return lines


def _place(stretches, value):
    value = "missing" if value is None or value != value else value
    if (text := str(value)) in (marks := dict(sum(stretches, []))) and not isinstance(value, float):  # noqa: RUF017
        return marks[text]
    ordered = [sorted((float(label), at) for label, at in each if label != "missing") for each in stretches]
    own = next((each for each in ordered if value <= each[-1][0]), ordered[-1])
    return np.interp(value, *zip(*own, strict=True))


def read_risks(chart, frame):
    """For each row, by straight interpolation between the marks."""
    *lines, (_, _, [total]), (_, _, [risks]) = _lines(chart)
    to_place = np.polyfit([float(label) for label, _ in total], [at for _, at in total], 1)
    places, marked = zip(*sorted((at, float(label)) for label, at in risks), strict=True)
    found = []
    for row in frame.to_dict("records"):
        points = 0.0
        for name, is_scale, stretches in lines:
            if is_scale:
                row["Total index points"], points = points, 0.0
            else:
                points += 100 * _place(stretches, row[name])
        found.append(np.interp(np.polyval(to_place, points), places, marked))
    return np.array(found)


def collisions(figure):
    """The pairs of texts that overlap, and those that leave the figure."""
    figure.draw_without_rendering()
    texts = list(figure.texts)
    for ax in figure.axes:
        texts += [*ax.texts, ax.title, ax.xaxis.label, ax.yaxis.label]
        texts += ax.get_legend().get_texts() if ax.get_legend() else []
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=False)
            texts += [label for at, label in ticks if low <= at <= high]
    boxes = [
        (text.get_text(), text.get_window_extent().padded(-0.5)) for text in texts if text.get_text().strip()
    ]
    outside = [(text,) for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
    return outside + [(a, b) for (a, first), (b, second) in combinations(boxes, 2) if first.overlaps(second)]
