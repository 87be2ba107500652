"""What every report shares: one page, shown in a terminal, a notebook or a paper."""

from typing import TYPE_CHECKING

from sdrbinary.formats.html import as_html
from sdrbinary.formats.page import Page

if TYPE_CHECKING:
    from sdrbinary.formats.statsmodels import PageSummary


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
        from sdrbinary.formats.statsmodels import PageSummary

        return PageSummary(self._page)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return as_html(self._page)
