"""The results of a fit to a Dask frame: what is lazy there, and what is refused."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn

from sdrbinary.api.findings import Prediction
from sdrbinary.api.lazy import lazy_risks, lazy_scores
from sdrbinary.api.partitioned_scenarios import PartitionedScenarios
from sdrbinary.api.results import Results
from sdrbinary.api.scenarios import Scenarios
from sdrbinary.api.validation import Validation
from sdrbinary.core import checks
from sdrbinary.core.blocks import Sums
from sdrbinary.core.sample import Sample
from sdrbinary.design.containers import is_dask_frame
from sdrbinary.design.partitioned import PartitionedDesign, needs_memory
from sdrbinary.refine import RiskModel
from sdrbinary.reports.records import FitRecord

_GIVE_ROWS = "Give it a pandas frame, such as frame.sample(frac=0.01).compute()."


def _first_scores(risk: RiskModel, block: Sample) -> Sums:
    """Lists, which `+` joins, of each class's extremes."""
    scores = risk.scores(block.x)[:, 0]
    return tuple([own.min(), own.max()] if len(own := scores[block.label == k]) else [] for k in range(2))


@dataclass(frozen=True, eq=False, repr=False)
class PartitionedResults(Results):
    """A fit whose rows stay in their partitions. Its tests and effects each make a few more passes."""

    design: PartitionedDesign

    @property
    def nobs(self) -> int:
        return self.design.n_used

    @property
    def n_passes(self) -> int:
        """How often the table has been read so far, for the fit and for all that was asked of it."""
        return self.design.partitioned.partitions.n_passes

    def record(self, tests: bool | None = None) -> FitRecord:
        record = super().record(tests)
        if record.separated:  # so far, in the gathered rows
            low, high = sorted(self.design.source.sum(partial(_first_scores, self.estimate.risk)), key=min)
            record = replace(record, separated=bool(max(low) < min(high)))
        return replace(record, data=replace(record.data, n_used=self.nobs))

    def _scenarios(self, by: Hashable = None, data: Any = None) -> Scenarios:
        if data is not None and (
            is_dask_frame(data) or len(getattr(data, "shape", ())) == 1 or isinstance(data, list)
        ):
            raise needs_memory("data= as flags or as a Dask frame", _GIVE_ROWS)
        if data is None and self.design.remote:
            return PartitionedScenarios(self.design, self.estimate.refined("An effect on the risk"), by)
        return super()._scenarios(by, data)

    # New rows

    def transform(self, X: Any = None) -> Any:
        """As `Results.transform`. By default it is lazy, and has every row of the Dask frame."""
        X = self.design.partitioned.frame if X is None else X
        return lazy_scores(self.design, self.estimate, X) if is_dask_frame(X) else super().transform(X)

    def predict(self, X: Any = None, *, offset: Any = None) -> Any:
        """As `Results.predict`. By default it is lazy, and has every row of the Dask frame."""
        X = self.design.partitioned.frame if X is None and offset is None else X
        if is_dask_frame(X):
            return lazy_risks(self.design, self.estimate, X, offset)
        return super().predict(X, offset=offset)

    def get_prediction(self, X: Any = None, *, offset: Any = None) -> Prediction:
        """As `Results.get_prediction`, for rows in memory."""
        if X is None or is_dask_frame(X):
            raise needs_memory("get_prediction", _GIVE_ROWS)
        return super().get_prediction(X, offset=offset)

    def validate(self, folds: int | None = None, *, data: Any = None, **options: Any) -> Validation:  # type: ignore[override]
        """As `Results.validate`, for new rows in memory."""
        if data is None or is_dask_frame(data):
            raise needs_memory("validate", "Pass held-out rows in a pandas frame as data=, or fit a sample.")
        return super().validate(folds, data=data, **options)

    # R

    def to_r(self, *, rows: bool = False, row_names: bool = False) -> Any:
        """As `Results.to_r`, without the rows."""
        _refuse_rows("to_r", rows, row_names)
        return super().to_r(rows=False)

    def to_rds(self, path: str | os.PathLike[str], *, rows: bool = False, row_names: bool = False) -> None:
        """As `Results.to_rds`, without the rows."""
        _refuse_rows("to_rds", rows, row_names)
        super().to_rds(path, rows=False)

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


def _refuse_rows(method: str, rows: bool, row_names: bool) -> None:
    if checks.flag("rows", rows) or checks.flag("row_names", row_names):
        raise needs_memory(f"{method} with rows or row_names", "Leave them out.")
