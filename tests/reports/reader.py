"""What a reader does with a figure: reads a nomogram with a ruler, and looks for labels that collide."""

from itertools import combinations

import numpy as np


def _place(ruler, value):
    value = "missing" if value is None or value != value else value
    marks = dict(zip(ruler.labels, ruler.places, strict=True))
    if str(value) in marks and not isinstance(value, float):
        return marks[str(value)]
    values, places = zip(
        *sorted((float(label), at) for label, at in marks.items() if label != "missing"), strict=True
    )
    if ruler.curve is None:
        return np.interp(value, values, places)
    return np.interp(np.interp(value, values, range(len(values))), ruler.curve[:, 1], ruler.curve[:, 0])


def read_risks(chart, frame):
    """For each row, by straight interpolation between the marks, and on a graph across to its curve."""
    *rulers, total, risks = chart.rulers
    to_place = np.polyfit(list(map(float, total.labels)), total.places, 1)
    found = []
    for row in frame.to_dict("records"):
        points = 0.0
        for ruler in rulers:
            if ruler.is_scale:
                row["Total index points"], points = points, 0.0
            else:
                points += 100 * _place(ruler, row[ruler.label])
        found.append(np.interp(np.polyval(to_place, points), risks.places, list(map(float, risks.labels))))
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
