"""A page as statsmodels' `Summary`, whose own writers pass names through as markup."""

import sys
from typing import Any

from statsmodels.iolib.summary import Summary
from statsmodels.iolib.table import SimpleTable

from sdrbinary.formats.csv import as_csv, block_as_csv
from sdrbinary.formats.html import as_html, block_as_html
from sdrbinary.formats.latex import as_latex, block_as_latex
from sdrbinary.formats.page import Page, TextBlock
from sdrbinary.formats.text import as_text, block_as_text


class _BlockTable(SimpleTable):
    def __init__(self, block: TextBlock) -> None:
        self.block, width = block, max(map(len, block.rows))
        super().__init__([row + [""] * (width - len(row)) for row in block.rows], title=block.caption)

    def as_text(self, **_: Any) -> str:
        return block_as_text(self.block)

    def as_html(self, **_: Any) -> str:
        return block_as_html(self.block)

    def as_latex_tabular(self, *_: Any, **__: Any) -> str:
        return block_as_latex(self.block)

    def as_csv(self, **_: Any) -> str:
        return block_as_csv(self.block)


class PageSummary(Summary):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self.page, self.tables = page, list(map(_BlockTable, page.blocks))

    def add_extra_txt(self, etext: list[str]) -> None:
        """Add notes at the foot."""
        self.page = Page(self.page.title, self.page.blocks, [*self.page.notes, *etext])

    def as_text(self) -> str:
        return as_text(self.page)

    def as_html(self) -> str:
        return as_html(self.page)

    def as_latex(self) -> str:
        """Needs the booktabs package, as statsmodels' own summaries do."""
        return as_latex(self.page)

    def as_csv(self) -> str:
        return as_csv(self.page)

    def __str__(self) -> str:
        """The package's own words are ASCII. Names that the standard output cannot encode are escaped."""
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return self.as_text().encode(encoding, "backslashreplace").decode(encoding)

    __repr__ = __str__
