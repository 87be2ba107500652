"""The scores and risks of a Dask frame, as Dask objects that are computed a partition at a time."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.conditions import collected
from sdrbinary.core.sample import Covariates, Floats, Mask
from sdrbinary.core.threads import row_blocks, serial_blas
from sdrbinary.dask.arguments import is_aligned, with_column
from sdrbinary.dask.source import chunk_rows
from sdrbinary.design import Design
from sdrbinary.formats.labels import by_class, by_direction
from sdrbinary.inference.estimates import Estimate, scores_of

_OFFSET = "<offset>"
"""The column in which an offset travels with its partition."""


@dataclass(frozen=True, eq=False)
class _Scorer:
    """It goes to the workers, so it holds no training row."""

    design: Design
    used: Mask
    directions_only: bool
    values_of: Callable[[Covariates], Floats]
    labelled: Callable[[Floats, pd.Index], pd.Series | pd.DataFrame]

    def _values(self, frame: pd.DataFrame, offset: Any) -> Floats:
        covariates, _, incomplete = self.design.covariates(
            frame, self.used, offset, directions_only=self.directions_only
        )
        return np.where(incomplete[:, None], np.nan, self.values_of(covariates))

    @serial_blas()
    def __call__(self, frame: pd.DataFrame, offset: Any) -> pd.Series | pd.DataFrame:
        if offset == _OFFSET:
            frame, offset = frame.drop(columns=_OFFSET), frame[_OFFSET]
        with collected() as caught:
            values = [
                self._values(frame.iloc[rows], offset.iloc[rows] if isinstance(offset, pd.Series) else offset)
                for rows in row_blocks(max(len(frame), 1), chunk_rows(len(self.used)))
            ]
        for warning in caught:
            # A cluster's worker would only log it.
            getattr(sys.modules.get("distributed"), "warn", warnings.warn)(warning, type(warning))
        return self.labelled(np.vstack(values), frame.index)

    def lazily(self, frame: Any, offset: Any = None) -> Any:
        """A column that is lacking is found at once, and a bad cell when the result is computed."""
        if not (offset is None or np.isscalar(offset) or is_aligned(offset, frame)):
            raise ValueError(
                "With a Dask frame, offset must be one number, or a Dask series with the same partitions."
            )
        if is_aligned(offset, frame):
            frame, offset = with_column(frame, offset, _OFFSET, "offset"), _OFFSET
        return frame.map_partitions(self, offset, meta=self(frame._meta, offset), enforce_metadata=False)


def _of_predictors(function: Callable[[Floats], Floats], covariates: Covariates) -> Floats:
    return function(covariates.x)


def lazy_scores(design: Design, estimate: Estimate, frame: Any) -> Any:
    used, scores = np.asarray(estimate.basis.any(axis=1)), partial(_of_predictors, scores_of(estimate))
    return _Scorer(design.for_new_rows(), used, True, scores, by_direction).lazily(frame)


def lazy_risks(design: Design, estimate: Estimate, frame: Any, offset: Any) -> Any:
    used, labelled = (
        np.asarray(estimate.basis.any(axis=1)),
        partial(by_class, classes=design.classes, name="probability"),
    )
    return _Scorer(design.for_new_rows(), used, False, estimate.risk.probabilities, labelled).lazily(
        frame, offset
    )
