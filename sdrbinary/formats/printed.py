"""What every report shares: one page, shown in a terminal, a notebook or a paper."""

from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from sdrbinary.formats.html import as_html, block_as_html
from sdrbinary.formats.labels import row_names
from sdrbinary.formats.page import Page, TextBlock

if TYPE_CHECKING:
    from sdrbinary.formats.statsmodels import PageSummary


def as_summary(page: Page) -> "PageSummary":
    from sdrbinary.formats.statsmodels import PageSummary  # statsmodels is slow to import

    return PageSummary(page)


class Printed:
    """A report that prints the page which its `_page` gives."""

    @property
    def _page(self) -> Page:
        raise NotImplementedError

    def summary(self) -> "PageSummary":
        """Lay the report out as tables with notes.

        Returns
        -------
        statsmodels.iolib.summary.Summary
            It has ``as_text()``, ``as_html()``, ``as_latex()`` and ``as_csv()``.
        """
        return as_summary(self._page)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return as_html(self._page)


class OneTable:
    """A result that prints a single table."""

    def _shown(self) -> tuple[str, pd.DataFrame, str]:
        """A heading, a table of text, and any note."""
        raise NotImplementedError

    def __repr__(self) -> str:
        head, table, note = self._shown()
        return f"{head}\n{table.to_string()}\n{note}".rstrip()

    def _repr_html_(self) -> str:
        head, table, note = self._shown()
        rows = [[name, *cells] for name, cells in zip(row_names(table), table.to_numpy(), strict=True)]
        block = TextBlock("grid", [[str(table.index.names[0] or ""), *table.columns], *rows], head)
        return block_as_html(block) + f"<p>{escape(note)}</p>" * bool(note)
