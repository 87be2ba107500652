"""What an R session sends: a model matrix with its options, and columns to screen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Covariates, Floats, Ints
from sdrbinary.design import Design, ModelMatrix
from sdrbinary.design.arguments import SurveyStrata
from sdrbinary.design.r_frames import column_values, factor_of

from .packing import Fields, unpacked


def column_of(fields: Fields) -> pd.Series:
    """From what `flatten_column` of R/columns.R gave."""
    values = column_values(fields["kind"], unpacked(fields["values"]), fields["levels"])
    return pd.Series(values, name=fields["name"])


@dataclass(frozen=True, eq=False)
class Request:
    """What `python_request` of R/fit.R wrote. It has every row, with NaN where a value is missing."""

    fields: Fields

    def _column(self, values: Any, name: str) -> pd.Series:
        return pd.Series(values, unpacked(self.fields["index"]).astype(int), name=name)

    @cached_property
    def matrix(self) -> ModelMatrix:
        names = self.fields["columns"]
        values = unpacked(self.fields["x"]).reshape(-1, len(names), order="F")
        sent = self.fields.get("term_variables") or ()
        variables = {term: column_of(each) for each in sent for term in each["terms"]}
        return ModelMatrix(values, names, self.fields["terms"], variables)

    @property
    def response(self) -> pd.Series:
        y: Any = unpacked(self.fields["y"])
        if levels := self.fields["levels"]:
            y = factor_of(y, levels, self.fields.get("ordered", False))
        elif np.array_equal(y, np.clip(y.round(), -1e15, 1e15), equal_nan=True):
            y = pd.array(y, dtype="Int64")  # so that the event is "1", as R prints it
        return self._column(y, self.fields["response"])

    @cached_property
    def design_columns(self) -> dict[str, pd.Series]:
        """The weights, the cluster, the strata and the offset, where given."""
        given = {name: unpacked(values) for name, values in (self.fields["design"] or {}).items()}
        if "strata" in given:
            given["strata"] = column_values("factor", given["strata"], self.fields["strata_labels"])
        return {name: self._column(values, name) for name, values in given.items()}

    @property
    def options(self) -> dict[str, Any]:
        terms = {name: self.fields[name] for name in ("adjust", "keep") if self.fields[name]}
        options = {**self.fields["options"], **self.design_columns, **terms}
        if survey := self.fields.get("survey"):
            known = {name: unpacked(values) for name, values in survey.items()}
            table = pd.DataFrame(known, index=self.fields["strata_labels"])
            options["strata"] = SurveyStrata(options["strata"], table)
        return options

    def covariates(self, design: Design, rows: Ints) -> Covariates:
        """Of these rows, with NaN where undefined."""
        offset = self.design_columns.get("offset")
        return self.coded(
            design, self.matrix.values[rows], None if offset is None else offset.to_numpy()[rows]
        )

    def coded(self, design: Design, matrix: Floats, offset: Floats | None) -> Covariates:
        """The same, from any rows' model matrix and offset."""
        covariates, _, incomplete = design.covariates(
            pd.DataFrame(matrix, columns=self.matrix.names, copy=False),
            np.ones(design.sample.x.shape[1], dtype=bool),
            offset,
            check_range=False,
        )
        covariates.x[incomplete] = np.nan
        return covariates
