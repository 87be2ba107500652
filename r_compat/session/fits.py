"""The actions that check a table and fit it."""

import numpy as np
import pandas as pd

from sdrbinary.api.estimators import options_of
from sdrbinary.design.arguments import read_arguments
from sdrbinary.design.learning import CodedTable
from sdrbinary.design.screening import screen
from sdrbinary.record.encoding import encode
from sdrbinary.record.fields import estimate_fields, inference_fields, scored

from ..inputs import Request, column_of
from ..packing import Fields, unpacked
from .recall import fitted, recalled, record_of, remember


def fit(fields: Fields, kept: bytearray, tests: bool | None) -> Fields:
    """`kept` numbers the rows to score. As in glm, those of weight zero are among them."""
    request = Request(fields)
    result = remember(fields, fitted(request))
    design, rows = result._design, unpacked(kept).astype(int) - 1
    same = len(rows) == len(design.rows)
    covariates = design.sample.covariates.take(design.row_map) if same else request.covariates(design, rows)
    return {
        **estimate_fields(result, record_of(result, fields, tests)),
        "scored": scored(result, covariates),
    }


def screen_columns(
    columns: list[Fields], weights: bytearray | None, index: bytearray, weight_type: str | None
) -> None:
    """Refuse a table by the design step's rules, before R makes its dummies. The response comes first."""
    labels = pd.Index(unpacked(index).astype(int))
    response, *predictors = (column_of(column).set_axis(labels) for column in columns)
    frame, weight = (
        pd.concat(predictors, axis=1),
        None if weights is None else np.nan_to_num(unpacked(weights)),
    )
    has_empty = frame.isna().all().any()  # R cannot code such a factor, even to impute it
    if has_empty or screen(frame, len(frame) if weight is None else max(len(frame), weight.sum())):
        # This names every other fault too.
        table = read_arguments(response, frame, weights=weight)
        CodedTable(table, "drop" if has_empty else "impute", weight_type)


def inference(saved: Fields) -> Fields:
    result = recalled(saved)
    record = record_of(result, saved["request"], True)
    return {"inference": inference_fields(result, record), "summary": encode(record.inference)}


def is_refined(options: Fields) -> bool:
    return options_of("wopg", **options).refine


ACTIONS = (is_refined, fit, screen_columns, inference)
