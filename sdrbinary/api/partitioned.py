"""The results of a fit to a Dask frame: what is lazy there, and what is refused."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from sdrbinary.api.results import Results
from sdrbinary.api.validation_methods import Validation
from sdrbinary.core import checks
from sdrbinary.dask import PartitionedDesign, needs_memory
from sdrbinary.design.containers import is_dask_frame
from sdrbinary.effects.findings import Prediction
from sdrbinary.effects.scenarios import Scenarios

_GIVE_ROWS = "Give it a pandas frame, such as frame.sample(frac=0.01).compute()."


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedResults(Results):
    """A fit whose rows stay in their partitions. Its tests and effects each make a few more passes.

    By default `transform` and `predict` are lazy, and have every row of the Dask frame. `get_prediction` and
    `validate` take new rows in memory, and a saved fit holds no rows.
    """

    _design: PartitionedDesign

    @property
    def n_passes(self) -> int:
        """How often the table has been read so far, for the fit and for all that was asked of it."""
        return self._design.partitioned.partitions.n_passes

    def _scenarios(self, by: Hashable = None, data: Any = None) -> Scenarios:
        if data is not None and (
            is_dask_frame(data) or len(getattr(data, "shape", ())) == 1 or isinstance(data, list)
        ):
            raise needs_memory("data= as flags or as a Dask frame", _GIVE_ROWS)
        if np.isscalar(by) and by not in self._design.snapshot.names:
            raise ValueError(f"For a Dask frame, by must name a column that the fit reads; got {by!r}.")
        return super()._scenarios(by, data)

    # New rows

    def transform(self, X: Any = None, *, held_out: bool = False) -> Any:
        if checks.flag("held_out", held_out) and X is None:
            if not self._design.remote:
                return super().transform(held_out=True)
            if not self._held_out.is_fair:
                raise needs_memory("transform(held_out=True)")
            held_out = False  # the rows are so many that leaving one out changes nothing
        return super().transform(self._design.partitioned.frame if X is None else X, held_out=held_out)

    def predict(self, X: Any = None, *, offset: Any = None) -> Any:
        X = self._design.partitioned.frame if X is None and offset is None else X
        return super().predict(X, offset=offset)

    def get_prediction(self, X: Any = None, *, offset: Any = None) -> Prediction:
        if X is None or is_dask_frame(X):
            raise needs_memory("get_prediction", _GIVE_ROWS)
        return super().get_prediction(X, offset=offset)

    def validate(self, folds: int | None = None, *, data: Any = None, **options: Any) -> Validation:  # type: ignore[override]
        if data is None or is_dask_frame(data):
            raise needs_memory("validate", "Pass held-out rows in a pandas frame as data=, or fit a sample.")
        return super().validate(folds, data=data, **options)

    # Saving

    def _fields(self, rows: bool, row_names: bool = False) -> Any:
        if checks.flag("rows", rows) or checks.flag("row_names", row_names):
            raise needs_memory("save, to_r or to_rds with rows or row_names", "Leave them out.")
        return super()._fields(rows, row_names)

    def to_r(self, *, rows: bool = False, row_names: bool = False) -> Any:
        return super().to_r(rows=rows, row_names=row_names)

    def to_rds(self, path: str | os.PathLike[str], *, rows: bool = False, row_names: bool = False) -> None:
        super().to_rds(path, rows=rows, row_names=row_names)

    # What needs every row at once

    def ladle(self, *args: Any, **options: Any) -> NoReturn:
        """Refused, since it refits the table."""
        raise needs_memory("ladle")

    def stability(self, *args: Any, **options: Any) -> NoReturn:
        """Refused, since it refits the table."""
        raise needs_memory("stability")

    def bootstrap(self, *args: Any, **options: Any) -> NoReturn:
        """Refused, since it refits the table. `loadings_se` has the errors."""
        raise needs_memory("bootstrap")

    def _residuals_of(self, name: str) -> NoReturn:
        raise needs_memory(name, "Compute residuals from predict(), which is lazy.")
