"""The user's columns as they were at the fit, whatever happens to their table later."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.design.columns import as_labels
from sdrbinary.design.encoder import Scaled
from sdrbinary.design.frames import pick

_GLANCE = 64


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Measurements that the sample holds as they are need no copy: they come back from it, up to rounding.

    Rounding would matter to a column that is used as labels, or that an expression compares with a number.
    """

    names: tuple[Hashable, ...]
    index: pd.Index
    copied: dict[Hashable, pd.Series]
    recovered: dict[Hashable, int]
    """The column of the model matrix that holds each."""
    whole: frozenset[Hashable]
    """Those of them that are integers."""

    @classmethod
    def of(
        cls, frame: pd.DataFrame, predictors: Scaled, matrix: Floats, exact: Collection[Hashable]
    ) -> "Snapshot":
        """`matrix` is the model matrix of `frame`, and `exact` are the columns that must be copied."""
        names, encoder, head = frame.columns.tolist(), predictors.encoder, matrix[:_GLANCE]
        kinds = {name: dtype.kind for name, dtype in zip(names, frame.dtypes.tolist(), strict=True)}
        measured = predictors.kept & ((head > head.min(axis=0)) & (head < head.max(axis=0))).any(axis=0)
        as_is = {p.factors[0].label for p in encoder.products if p.is_column and p.term not in encoder.marked}
        as_is.difference_update(exact)
        recovered = {
            name: j
            for j, name in enumerate(encoder.names)
            if name in as_is and measured[j] and kinds[name] in "iuf"
        }
        copied = {name: frame[name].copy(deep=True) for name in names if name not in recovered}
        whole = frozenset(name for name in recovered if kinds[name] != "f")
        return cls(tuple(names), frame.index.copy(deep=True), copied, recovered, whole)

    def frame(self, predictors: Scaled, x: Floats, row_map: Ints) -> pd.DataFrame:
        """`x` is the sample's, and `row_map` the place in it of each row."""
        places = np.array(list(self.recovered.values()), dtype=np.intp)
        values = x[np.ix_(row_map, (np.cumsum(predictors.kept) - 1)[places])]
        values *= predictors.scales[places]
        values += predictors.means[places]
        np.rint(
            values, out=values, where=np.array([name in self.whole for name in self.recovered], dtype=bool)
        )
        numbers = pd.DataFrame(values, self.index, as_labels(self.recovered), copy=False)
        others = (column.set_axis(self.index).rename(name) for name, column in self.copied.items())
        frame = pick(pd.concat([numbers, *others], axis=1), self.names)
        # A copy has one block for each type, from which rows are quick to take.
        return frame.copy() if self.copied else frame
