"""The known part of the log odds, for new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sdrbinary.core.sample import Floats
from sdrbinary.design.columns import as_numbers
from sdrbinary.design.encoder import Encoder
from sdrbinary.design.frames import paired_column


@dataclass(frozen=True, eq=False)
class Offsets:
    """The offset is the sum of the columns of both encoders."""

    name: str | None
    always: Encoder
    replaceable: Encoder
    """What the `offset` of new rows stands for: the option's column, or without the option the formula's."""
    supplied: bool
    """Whether the option gave values, so that they must come with new rows too."""

    def to_read(self, offset: Any) -> list[Encoder]:
        """What new rows must hold, beside the `offset` that came with them."""
        if offset is None and self.supplied:
            raise ValueError("The fit has an offset, so new rows need theirs: pass offset=, or 0 for none.")
        if offset is not None and self.name is None:
            raise ValueError("offset was given for new rows, but the fit has no offset.")
        parts = [self.always, self.replaceable] if offset is None else [self.always]
        return [part for part in parts if part.names]

    def total(self, frame: pd.DataFrame, offset: Any, labelled: Any) -> Floats | None:
        """With NaN where missing. `offset` is None, one number, or a column paired with `labelled`."""
        parts = [part.code_new(frame).sum(axis=1) for part in self.to_read(offset)]
        if offset is not None:
            values = np.full(len(frame), offset) if np.isscalar(offset) else offset
            parts.append(as_numbers("offset", paired_column(values, "offset", len(frame), labelled)))
        return np.sum(parts, axis=0) if parts else None
