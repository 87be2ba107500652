"""The user's columns as they were at the fit, whatever happens to their table later."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats, Ints
from sdrbinary.design.encoder import Scaled
from sdrbinary.design.frames import pick

_GLANCE = 64


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Measurements that the sample holds as they are need no copy: they come back from it, up to rounding.

    Rounding would matter to a column that is used as labels, or that an expression compares with a number.
    """

    names: tuple[Hashable, ...]
    copied: pd.DataFrame
    recovered: dict[Hashable, tuple[int, bool]]
    """The column of the model matrix, and whether it holds whole numbers."""

    @classmethod
    def of(cls, frame: pd.DataFrame, predictors: Scaled, exact: Collection[Hashable]) -> "Snapshot":
        """`exact` are the columns that must be copied."""
        encoder, kinds = (
            predictors.encoder,
            dict(zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)),
        )
        coded = np.delete(np.arange(len(encoder.names)), encoder.indicators)
        starts = accumulate((product.width for product in encoder.products), initial=0)
        places = {
            label: int(coded[start])
            for product, start in zip(encoder.products, starts, strict=False)
            if product.is_column and (label := product.factors[0].label) not in exact
        }
        places = {name: j for name, j in places.items() if predictors.kept[j] and kinds[name].kind in "iuf"}
        head = pick(frame.iloc[:_GLANCE], places).to_numpy(float)
        many = ((head > head.min(axis=0)) & (head < head.max(axis=0))).any(axis=0)
        recovered = {
            name: (j, kinds[name].kind != "f")
            for (name, j), ok in zip(places.items(), many, strict=True)
            if ok
        }
        copied = pick(frame, (name for name in kinds if name not in recovered)).copy(deep=True)
        copied.index = frame.index.copy(deep=True)
        return cls(tuple(kinds), copied, recovered)

    def frame(self, predictors: Scaled, x: Floats, row_map: Ints) -> pd.DataFrame:
        """`x` is the sample's, and `row_map` the place in it of each row."""
        places = np.array([j for j, _ in self.recovered.values()], dtype=np.intp)
        values = x[np.ix_(row_map, (np.cumsum(predictors.kept) - 1)[places])]
        values *= predictors.scales[places]
        values += predictors.means[places]
        np.rint(
            values, out=values, where=np.array([whole for _, whole in self.recovered.values()], dtype=bool)
        )
        names = pd.Index(list(self.recovered), dtype=object, tupleize_cols=False)
        numbers = pd.DataFrame(values, self.copied.index, names, copy=False)
        return pick(pd.concat([numbers, self.copied], axis=1), self.names)
