"""A page in fixed-width text, never wider than a terminal."""

import textwrap

from sdrbinary.formats.page import WIDTH, Cells, Page, TextBlock

_MOST_GAP = 12


def _wrapped(prefix: str, text: str) -> list[str]:
    indents = {"initial_indent": prefix, "subsequent_indent": " " * len(prefix)}
    return textwrap.wrap(text, WIDTH, break_on_hyphens=False, **indents) or [prefix.rstrip()]  # type: ignore[arg-type]


def _widths(rows: Cells) -> list[int]:
    return [max(map(len, column)) for column in zip(*rows, strict=True)]


def _facts(rows: Cells) -> list[str]:
    label = max(len(row[0]) for row in rows) + 1
    pairs = [row for row in rows if len(row) == 4]
    _, value, other_label, other_value = _widths(pairs) if pairs else (0, 0, 0, 0)
    middle = min(max(label + value + 2, WIDTH // 2), WIDTH - other_label - 1 - other_value)
    lines = []
    for row in rows:
        left = row[0].ljust(label) + row[1]
        if len(row) == 4 and len(left) + 2 <= middle:
            lines.append(f"{left:{middle}}{row[2]:{other_label}} {row[3]}")
        else:
            for name, text in zip(row[::2], row[1::2], strict=True):
                lines += _wrapped(f"{name} ".ljust(label), text)
    return lines


def _grid(rows: Cells) -> list[str]:
    names, *widths = _widths(rows)
    gap = max(1, min((WIDTH - names - sum(widths)) // max(len(widths), 1), _MOST_GAP))
    room = min(WIDTH - sum(widths) - gap * len(widths), names + 2 * _MOST_GAP)
    lines = []
    for number, (name, *cells) in enumerate(rows):
        numbers = "".join(cell.rjust(width + gap) for cell, width in zip(cells, widths, strict=True))
        # A name may run on into the space before its first number. A longer one stands above its row.
        if len(name) < room + len(numbers) - len(numbers.lstrip()):
            lines.append((name + (" " * room + numbers)[len(name) :]).rstrip())
        else:
            lines += [*_wrapped("", name), (" " * room + numbers).rstrip()]
        if number == 0:
            lines.append("-" * WIDTH)
    return lines


def block_as_text(block: TextBlock) -> str:
    lines = _wrapped("", block.caption) if block.caption else []
    if block.kind == "cautions":
        return "\n".join(lines + [line for (caution,) in block.rows for line in _wrapped("! ", caution)])
    return "\n".join(lines + (_facts if block.kind == "facts" else _grid)(block.rows))


def as_text(page: Page) -> str:
    lines = [*(line.center(WIDTH).rstrip() for line in _wrapped("", page.title)), "=" * WIDTH]
    for block in page.blocks:
        lines += [block_as_text(block), "=" * WIDTH]
    for number, note in enumerate(page.notes, 1):
        lines += _wrapped(f"[{number}] ", note)
    return "\n".join(lines)
