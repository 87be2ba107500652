"""From a table to the numeric model matrix, the same way for the training rows and for new ones."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sdrbinary.core.limits import check_size
from sdrbinary.core.sample import Floats, Mask
from sdrbinary.core.wording import count, quoted, show
from sdrbinary.design.canonical import blocks_of
from sdrbinary.design.columns import Variable, as_numbers, is_identifier_name, learn_variable
from sdrbinary.design.frames import as_frame, check_unique, has_names

if TYPE_CHECKING:
    from sdrbinary.design.formula import FittedFormula


def _plain_numbers(frame: pd.DataFrame) -> bool:
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(frame.dtypes))


def learn_variables(frame: pd.DataFrame, n_observations: float) -> tuple[Variable, ...]:
    # Floats need no inspection, and taking thousands of columns out of a frame is slow.
    return tuple(
        Variable(name)
        if dtype.kind == "f" and not is_identifier_name(name)
        else learn_variable(name, frame.iloc[:, j], n_observations)
        for j, (name, dtype) in enumerate(frame.dtypes.items())
    )


@dataclass(frozen=True, eq=False)
class Encoder:
    variables: tuple[Variable, ...]
    """The columns that are read from a table."""
    names: tuple[Hashable, ...]
    """The columns of the model matrix."""
    terms: tuple[Hashable, ...]
    """The term that each of those belongs to."""
    named: bool
    """Whether the training table had column names."""
    formula: "FittedFormula | None" = None
    """Present only where there are transforms or interactions."""

    @classmethod
    def of_variables(cls, variables: Sequence[Variable], named: bool) -> "Encoder":
        pairs = [(name, variable.name) for variable in variables for name in variable.column_names]
        names, terms = zip(*pairs, strict=True)
        return cls(tuple(variables), names, terms, named)

    def match(self, table: Any) -> pd.DataFrame:
        """The columns of new data that the fit reads, in its order."""
        wanted = [str(variable.name) for variable in self.variables]
        if isinstance(table, pd.Series) and (len(wanted) > 1 or wanted[0] in table.index):
            table = table.to_frame().T.infer_objects()  # a row of a frame
        frame = as_frame(table, "X")
        if has_names(table):
            position = {str(name): j for j, name in enumerate(frame.columns)}
            absent = [name for name in wanted if name not in position]
            if not absent:
                needed = set(wanted)
                check_unique(name for name in frame.columns if str(name) in needed)
                columns = [position[name] for name in wanted]
                return frame if columns == list(range(frame.shape[1])) else frame.iloc[:, columns]
            if self.named:
                raise ValueError(f"The new data lack {count(len(absent), 'column')}: {quoted(absent)}.")
        elif frame.shape == (len(wanted), 1) and len(np.shape(table)) == 1:
            return frame.T.reset_index(drop=True)  # a single row
        if frame.shape[1] != len(wanted):
            raise ValueError(
                f"The new data have {count(frame.shape[1], 'column')}, but the fit reads {len(wanted):,}: "
                f"{quoted(wanted)}."
            )
        return frame

    def matrix(self, frame: pd.DataFrame) -> Floats:
        """NaN marks what is missing. The result may share memory with `frame`: do not write to it."""
        if self.formula is not None:
            return self.formula.matrix(frame, self.variables)
        if _plain_numbers(frame) and all(variable.levels is None for variable in self.variables):
            if set(frame.dtypes) != {np.dtype(float)}:
                check_size(*frame.shape)
            return frame.to_numpy(dtype=float)
        check_size(len(frame), len(self.names))
        matrix, start = np.zeros((len(frame), len(self.names)), order="F"), 0
        for variable, (_, column) in zip(self.variables, frame.items(), strict=True):
            if variable.levels is None:
                matrix[:, start] = as_numbers(variable.name, column)
            else:
                codes = variable.codes(column)
                rows = np.flatnonzero(codes > 0)
                matrix[rows, start + codes[rows] - 1] = 1.0
                matrix[codes < 0, start] = np.nan
            start += len(variable.column_names)
        return matrix

    def incomplete_rows(self, matrix: Floats, index: pd.Index) -> Mask:
        """The rows with a missing cell. An infinity is an error."""
        incomplete = np.zeros(len(matrix), dtype=bool)
        for rows in blocks_of(matrix):
            if np.isfinite(matrix[rows]).all():
                continue
            for row, column in np.argwhere(np.isinf(matrix[rows]))[:1]:
                raise ValueError(
                    f"Column {show(self.names[column])} is infinite in row {show(index[rows.start + row])}. "
                    "Replace infinite values with finite ones, or with NaN to mark them as missing."
                )
            incomplete[rows] = np.isnan(matrix[rows]).any(axis=1)
        return incomplete
