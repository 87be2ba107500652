"""A page in HTML."""

from html import escape

from sdrbinary.formats.page import Page, TextBlock


def _escaped(text: str) -> str:
    return escape(text).replace("$", "<span>$</span>")  # or a notebook would typeset it


def _cell(block: TextBlock, i: int, j: int) -> str:
    row, grid = block.rows[i], block.kind == "grid"
    tag = "th" if {"grid": i * j == 0, "facts": j % 2 == 0, "cautions": False}[block.kind] else "td"
    span = ' colspan="3"' if block.kind == "facts" and len(row) == 2 and j == 1 else ""
    side = "right" if grid and j else "left"
    return f'<{tag}{span} style="text-align: {side}">{_escaped(row[j])}</{tag}>'


def block_as_html(block: TextBlock, caption: str = "") -> str:
    caption = caption or block.caption or ("Caution" if block.kind == "cautions" else "")
    lines = [f"<caption>{_escaped(caption)}</caption>"] if caption else []
    for i, row in enumerate(block.rows):
        lines.append(f"<tr>{''.join(_cell(block, i, j) for j in range(len(row)))}</tr>")
    return "\n".join(['<table class="simpletable">', *lines, "</table>"])


def as_html(page: Page) -> str:
    head, *rest = page.blocks
    items = [f"<li>{_escaped(note)}</li>" for note in page.notes]
    return "\n".join([block_as_html(head, page.title), *map(block_as_html, rest), "<ol>", *items, "</ol>"])
