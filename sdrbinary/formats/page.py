"""A page of text cells, which every format of a summary is written from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Cells = list[list[str]]
WIDTH = 78
"""Of the page as text."""
_HALF_VALUE = 26
"""A longer value takes a line to itself."""
MODEL = "Model"
"""So does the fact with this label."""


class TooComplexError(ValueError):
    """The model has more parts than a chart or a table can show."""


def _one_line(text: str) -> str:
    """Control characters in a name would break the layout, or reach the terminal as commands."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda match: repr(match[0])[1:-1], text)


@dataclass
class TextBlock:
    """A row of "facts" has one or two (label, value) pairs, and a row of "cautions" a sentence.

    A "grid" has a header, a name in the first column of each row, and numbers in the others.
    """

    kind: Literal["facts", "cautions", "grid"]
    rows: Cells
    caption: str = ""
    name: str = ""
    """R draws "loadings" again from the numbers, and with them the "correlations"."""

    def __post_init__(self) -> None:
        self.rows = [[_one_line(cell) for cell in row] for row in self.rows]
        self.caption = _one_line(self.caption)

    @classmethod
    def of_facts(cls, facts: Iterable[tuple[str, str]], caption: str = "") -> "TextBlock":
        rows: Cells = []
        for label, value in facts:
            has_room = rows and len(rows[-1]) == 2 and rows[-1][0] != f"{MODEL}:"
            if has_room and max(len(rows[-1][1]), len(value)) <= _HALF_VALUE:
                rows[-1] += [f"{label}:", value]
            else:
                rows.append([f"{label}:", value])
        return cls("facts", rows, caption)


@dataclass
class Page:
    title: str
    blocks: list[TextBlock]
    notes: list[str]

    def __post_init__(self) -> None:
        self.title, self.notes = _one_line(self.title), list(map(_one_line, self.notes))
