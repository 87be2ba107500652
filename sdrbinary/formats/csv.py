"""A page in CSV, with as many fields in every line."""

import csv
import io
import re

from sdrbinary.formats.page import Cells, Page, TextBlock

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")


def _inert(cell: str) -> str:
    """A spreadsheet would run text that starts like a formula. The apostrophe is its own mark for text."""
    return (
        f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell) else cell
    )


def _rows(block: TextBlock) -> Cells:
    rows = block.rows
    if block.kind == "grid":
        # A spreadsheet reads a number in parentheses as negative.
        rows = [[name, *(cell.strip("()[]") for cell in cells)] for name, *cells in rows]
    return [[block.caption], *rows] if block.caption else rows


def _written(rows: Cells) -> str:
    stream, width = io.StringIO(), max(map(len, rows))
    csv.writer(stream, lineterminator="\n").writerows(
        [*map(_inert, row), *[""] * (width - len(row))] for row in rows
    )
    return stream.getvalue()


def block_as_csv(block: TextBlock) -> str:
    return _written(_rows(block))


def as_csv(page: Page) -> str:
    body = [row for block in page.blocks for row in (*_rows(block), [])]
    return _written([[page.title], *body, *([note] for note in page.notes)])
