"""The methods of a fit that keep it, or hand it to R."""

import os
from typing import TYPE_CHECKING, Any

from sdrbinary.api.likelihood import Fitted

if TYPE_CHECKING:
    pass


class SavingMethods(Fitted):
    def to_r(self, *, rows: bool = True, row_names: bool = False) -> Any:
        """This fit as an object of class ``sdrbinary`` in the embedded R.

        `rows` includes each row's scores, class and weight, and `row_names` its label.
        """
        from sdrbinary.r_compat.export import to_r

        return to_r(self, rows=rows, row_names=row_names)

    def to_rds(self, path: str | os.PathLike[str], *, rows: bool = True, row_names: bool = False) -> None:
        """Save that object for R's ``readRDS``."""
        from sdrbinary.r_compat.export import to_rds

        to_rds(self, path, rows=rows, row_names=row_names)
