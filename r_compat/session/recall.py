"""The fits that an R session has made, which it finds again by their numbers."""

import warnings
from dataclasses import replace

import numpy as np

from sdrbinary.api import estimators
from sdrbinary.api.results import Results
from sdrbinary.reports.records import FitRecord

from ..inputs import Request
from ..packing import Fields, unpacked

MOST_BYTES = 1 << 30
"""Of the fits that are remembered. The latest is, whatever its size."""
_remembered: list[tuple[Fields, Results]] = []
"""An R object holds no Python object, so a fit is found by its request. The one used last comes last."""


def _size(fields: Fields) -> int:
    """About what a fit keeps alive: a few copies of its model matrix, its kernels and its curvature."""
    return 4 * len(fields["x"]) + 64 * len(fields["y"]) + (4 << 20)


def remember(fields: Fields, result: Results) -> Results:
    _remembered[:] = [*(entry for entry in _remembered if entry[0] != fields), (fields, result)]
    while len(_remembered) > 1 and sum(_size(known) for known, _ in _remembered) > MOST_BYTES:
        del _remembered[0]
    return result


def fitted(request: Request) -> Results:
    return getattr(estimators, request.fields["estimator"])(
        request.response, request.matrix, **request.options
    )


def recalled(saved: Fields) -> Results:
    """The fit itself if this session remembers it, or else the same again from its numbers and its seed."""
    fields = saved["request"]
    result = next((result for known, result in reversed(_remembered) if known == fields), None)
    if result is None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # they were given the first time
            result = fitted(Request(fields))
    before, now = unpacked(saved["loadings"]), result.loadings.to_numpy().ravel("F")
    if before.shape != now.shape or not np.allclose(before, now, rtol=0, atol=1e-4):
        raise ValueError("This version of the Python package does not reproduce the saved fit. Fit it again.")
    return remember(fields, result)


def record_of(result: Results, fields: Fields, tests: bool | None) -> FitRecord:
    record = result.record(tests)
    return replace(record, data=replace(record.data, offset=fields["offset_name"]))
