"""R calling Python, through reticulate. R/python.R is the only caller."""

import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.api import estimators
from sdrbinary.api.results import Results
from sdrbinary.core.library_path import own_libraries_first
from sdrbinary.core.sample import Floats
from sdrbinary.design import ModelMatrix
from sdrbinary.design.columns import learn_variable

from .record import Fields, estimate_fields, inference_fields, ladle_fields, packed

_PANDAS_REMEDY = re.compile(r"(?<=\.) (Drop it|Read the file)\b[^']*('category'[^']*)?$")
_latest: dict[str, Any] = {}
"""The last fit, since a summary or a ladle of it usually comes next."""


def _matrix(request: Fields) -> Floats:
    return np.frombuffer(request["x"]).reshape(-1, len(request["columns"]), order="F")


def _fit(request: Fields) -> Results:
    levels = request["levels"]
    y: Any = np.frombuffer(request["y"])
    if levels:
        y = pd.Categorical.from_codes(y.astype(int) - 1, levels)
    elif np.array_equal(y, np.clip(y.round(), -1e15, 1e15)):
        y = y.astype(int)  # so that the event is "1", as R prints it
    weights = request["weights"] and np.frombuffer(request["weights"])
    return getattr(estimators, request["estimator"])(
        pd.Series(y, name=request["response"]),
        ModelMatrix(_matrix(request), request["columns"], request["terms"]),
        weights=weights,
        **(request["options"] or {}),
    )


def fit(request: Fields, n_omitted: int, tests: bool) -> Fields:
    """`n_omitted` counts the rows that R's na.action removed, so that the summary reports them."""
    result = _fit(request)
    _latest.update(request=request, result=result)
    design = result.design
    design = replace(design, n_rows=design.n_rows + n_omitted, n_missing=design.n_missing + n_omitted)
    scores = result.transform(_matrix(request))  # rows of weight zero too, as glm gives them fitted values
    return {**estimate_fields(replace(result, design=design), tests), "scores": packed(scores)}


def _refit(request: Fields, loadings: bytearray) -> Results:
    """An R object holds no Python object, so the fit is made again from the same numbers and seed."""
    if _latest.get("request") == request:
        return _latest["result"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # they were given the first time
        result = _fit(request)
    before, now = np.frombuffer(loadings), np.frombuffer(packed(result.loadings))
    if before.shape != now.shape or not np.allclose(before, now, rtol=0, atol=1e-4):
        raise ValueError("This version of the Python package does not reproduce the saved fit. Fit it again.")
    _latest.update(request=request, result=result)
    return result


def ladle(request: Fields, loadings: bytearray, options: Fields) -> Fields:
    return ladle_fields(_refit(request, loadings).ladle(**options))


def inference(request: Fields, loadings: bytearray) -> Fields:
    return inference_fields(_refit(request, loadings), tests=True)


def screen(columns: list[Fields], n_observations: float) -> None:
    """Refuse identifiers and numbers as text by the design step's rules, before R makes their dummies."""
    for column in columns:
        values = column["values"]
        values = np.frombuffer(values).astype(int) if column["kind"] == "integer" else values
        series = pd.Series(pd.Categorical(values, values) if column["kind"] == "factor" else values)
        try:
            learn_variable(column["name"], series, n_observations)
        except ValueError as error:
            remedy = "Leave it out of the formula, or convert it with as.numeric() or factor()."
            raise ValueError(f"{_PANDAS_REMEDY.sub('', str(error))} {remedy}") from error


def answer(action: str, *arguments: Any) -> Fields:
    """Run an action, and return its warnings and any error as data, for R to signal as conditions."""
    value, problem = None, None
    with own_libraries_first(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            value = _ACTIONS[action](*arguments)
        except Exception as error:
            problem = {"class": type(error).__name__, "message": str(error)}
    heard = [{"class": item.category.__name__, "message": str(item.message)} for item in caught]
    return {"value": value, "warnings": heard, "error": problem}


_ACTIONS: dict[str, Any] = {"fit": fit, "ladle": ladle, "inference": inference, "screen": screen}
